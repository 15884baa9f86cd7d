//! Blend weights per clip and joint, keyframed over time.

use gambol_motion::math::smoothstep;
use gambol_motion::{Frames, Time};

use super::input::BlendInput;
use crate::normalize::{SynthesisError, TimeMapping};

/// Maximum gain of an additive layer.
const MAX_ADDITIVE_WEIGHT: f32 = 10.0;

/// The time of a weight key in the result.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyTime {
    /// An absolute time from the start of the result.
    Time(Time),
    /// A percentage of the result's duration, from 0 to 100.
    Percent(f64),
}

/// The clip weights at one time. Weights are interpolated between keys with smoothstep, and are constant
/// before the first key and after the last.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct WeightKey {
    /// The time at which the weights apply.
    pub time: KeyTime,
    /// One per clip. Weights of non-additive clips are normalized; the weight of an additive layer is its
    /// gain.
    pub weights: Vec<f32>,
}

impl WeightKey {
    /// Creates the single key of a blend with constant weights.
    pub fn fixed(weights: impl Into<Vec<f32>>) -> Self {
        Self { time: KeyTime::Percent(0.0), weights: weights.into() }
    }
}

/// Weight keys resolved to a weight per clip and joint.
pub(super) struct WeightSchedule {
    key_times: Vec<KeyTime>,
    /// The result frame of each key, valid once the result's length is known.
    key_frames: Vec<f64>,
    /// For each key, a row per clip and a column per joint.
    joint_weights: Vec<Frames<f32>>,
}

impl WeightSchedule {
    pub fn new(keys: &[WeightKey], inputs: &[BlendInput<'_>]) -> Result<Self, SynthesisError> {
        // By default, a masked clip overrides the joints in its mask.
        let has_mask = |input: &BlendInput<'_>| input.joint_mask.contains(&false);
        let has_masked_clip = inputs.iter().any(|input| !input.is_additive() && has_mask(input));
        let default_weights =
            inputs.iter().map(|input| f32::from(!has_masked_clip || input.is_additive() || has_mask(input)));
        let default_keys = [WeightKey::fixed(default_weights.collect::<Vec<_>>())];
        let keys = if keys.is_empty() { &default_keys } else { keys };

        let mut joint_weights = Vec::new();
        for (index, key) in keys.iter().enumerate() {
            validate_weights(&key.weights, inputs, &describe_key(index, keys.len()))?;
            joint_weights.push(normalize_joint_weights(&key.weights, inputs));
        }
        Ok(Self {
            key_times: keys.iter().map(|key| key.time).collect(),
            key_frames: vec![0.0; keys.len()],
            joint_weights,
        })
    }

    /// Converts the key times to frames of a result that ends at `last_frame`.
    pub fn resolve_key_frames(&mut self, last_frame: f64, frame_rate: f64) {
        for (frame, key_time) in self.key_frames.iter_mut().zip(&self.key_times) {
            *frame = match *key_time {
                KeyTime::Time(time) => time.to_frames(frame_rate),
                KeyTime::Percent(percent) => last_frame * percent / 100.0,
            };
        }
    }

    /// Checks that the key times are inside the result and increasing.
    pub fn validate_key_times(&self, time_mapping: &TimeMapping) -> Result<(), SynthesisError> {
        for (index, key_time) in self.key_times.iter().enumerate() {
            let parameter = describe_key(index, self.key_times.len());
            match *key_time {
                KeyTime::Time(time) => time_mapping.to_fractional_frame(time, &parameter).map(drop)?,
                KeyTime::Percent(0.0..=100.0) => {}
                KeyTime::Percent(percent) => {
                    return Err(SynthesisError::PercentOutOfRange { parameter, percent });
                }
            }
            if index > 0 && self.key_frames[index] <= self.key_frames[index - 1] {
                return Err(SynthesisError::OutOfOrder {
                    parameter,
                    previous: describe_key(index - 1, self.key_times.len()),
                });
            }
        }
        Ok(())
    }

    /// Returns the function `(clip_index, joint) -> weight` at `frame` of the result.
    pub fn evaluate(&self, frame: f64) -> impl Fn(usize, usize) -> f32 {
        let next = self.key_frames.partition_point(|&key| key <= frame);
        let (from, to) = (next.saturating_sub(1), next.min(self.key_frames.len() - 1));
        let t = smoothstep(
            ((frame - self.key_frames[from]) / (self.key_frames[to] - self.key_frames[from]).max(1e-9))
                as f32,
        );
        let (from, to) = (&self.joint_weights[from], &self.joint_weights[to]);
        move |clip, joint| from[clip][joint] + (to[clip][joint] - from[clip][joint]) * t
    }
}

fn describe_key(index: usize, key_count: usize) -> String {
    if key_count == 1 { "the weight key".to_owned() } else { format!("weight key {}", index + 1) }
}

fn validate_weights(
    weights: &[f32],
    inputs: &[BlendInput<'_>],
    parameter: &str,
) -> Result<(), SynthesisError> {
    let parameter = parameter.to_owned();
    if weights.len() != inputs.len() {
        return Err(SynthesisError::CountMismatch {
            parameter,
            actual: weights.len(),
            expected: inputs.len(),
            item: "clip",
        });
    }
    for (&weight, input) in weights.iter().zip(inputs) {
        let (max_weight, valid_range) = if input.is_additive() {
            (MAX_ADDITIVE_WEIGHT, "between 0 and 10")
        } else {
            (f32::MAX, "finite and non-negative")
        };
        if !(0.0..=max_weight).contains(&weight) {
            return Err(SynthesisError::InvalidWeight {
                parameter,
                clip: input.time_mapping.name.clone(),
                weight,
                valid_range,
            });
        }
    }
    let has_weight = weights.iter().zip(inputs).any(|(&weight, input)| weight > 0.0 && !input.is_additive());
    has_weight.ok_or(SynthesisError::ZeroTotalWeight { parameter })
}

/// Normalizes the weights per joint over the non-additive clips whose masks include it; if all of those are
/// 0, they become equal. A joint in no mask follows the first clip. Additive weights are unchanged.
fn normalize_joint_weights(weights: &[f32], inputs: &[BlendInput<'_>]) -> Frames<f32> {
    let mut joint_weights = Frames::from_element(inputs.len(), inputs[0].joint_mask.len(), 0.0);
    for joint in 0..joint_weights.width() {
        let covering = (0..inputs.len()).filter(|&clip| inputs[clip].joint_mask[joint]);
        let (additive_clips, blended_clips): (Vec<usize>, Vec<usize>) =
            covering.partition(|&clip| inputs[clip].is_additive());
        additive_clips.iter().for_each(|&clip| joint_weights[clip][joint] = weights[clip]);
        let total: f64 = blended_clips.iter().map(|&clip| f64::from(weights[clip])).sum();
        joint_weights[0][joint] = f32::from(blended_clips.is_empty());
        for &clip in &blended_clips {
            let weight =
                if total > 0.0 { f64::from(weights[clip]) / total } else { 1.0 / blended_clips.len() as f64 };
            joint_weights[clip][joint] = weight as f32;
        }
    }
    joint_weights
}
