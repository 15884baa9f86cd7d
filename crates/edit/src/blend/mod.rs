//! Motion blending: weighted interpolation of time-aligned clips.
//!
//! The clips are time-warped to corresponding poses and aligned on the ground frame by frame, as with
//! registration curves. Their playback speeds, root motion, poses and contacts are then averaged, additive
//! layers are applied, and the feet are locked.

mod additive;
mod blender;
mod input;
mod mask;
#[cfg(test)]
mod tests;
mod timeline;
mod weights;

use gambol_motion::{Frames, Take, Time};

use self::blender::Blender;
pub use self::input::BlendLayer;
use self::input::{BlendInput, resolve_layers};
use self::timeline::Timeline;
use self::weights::WeightSchedule;
pub use self::weights::{KeyTime, WeightKey};
use crate::normalize::{FootLockMode, FrameTime, NormalizedInputs, SynthesisError, TimeMapping};
use crate::transition::MotionSegment;
use crate::warp::PoseTrack;

/// Options of [`blend`].
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BlendOptions {
    /// Weight keys in time order. If empty, all clips have equal weight, and a masked clip overrides the
    /// joints in its mask.
    pub weights: Vec<WeightKey>,
    /// Corresponding times in increasing order, each with one time per non-additive clip. If empty, the clips
    /// are aligned by dynamic time warping.
    pub match_times: Vec<Vec<Time>>,
    /// One per clip, or empty.
    pub layers: Vec<BlendLayer>,
    /// Whether the feet are locked afterwards.
    pub foot_lock: FootLockMode,
}

impl BlendOptions {
    /// Creates the options for constant `weights`, one per clip.
    pub fn from_weights(weights: impl Into<Vec<f32>>) -> Self {
        Self { weights: vec![WeightKey::fixed(weights)], ..Self::default() }
    }
}

/// The result of [`blend`].
#[derive(Clone, Debug)]
pub struct BlendResult {
    /// The motion, on the first clip's skeleton and at its frame rate. It covers the interval in which every
    /// non-additive clip has frames.
    pub take: Take,

    /// The time warp of each non-additive clip, in input order.
    pub timings: Vec<ClipTiming>,
}

/// The time warp that a blend applied to one clip.
#[derive(Clone, Debug)]
pub struct ClipTiming {
    /// The points on which the pose distance was computed, at the result's frame rate.
    pub track: PoseTrack,
    /// The fractional frame of `track` that is sampled for each frame of the result.
    pub source_frames: Vec<f64>,
    time_mapping: TimeMapping,
}

impl ClipTiming {
    /// The clip's name.
    pub fn name(&self) -> &str {
        &self.time_mapping.name
    }

    /// Converts a fractional frame of `track` to a time in the clip's file.
    pub fn to_file_time(&self, frame: f64) -> FrameTime {
        self.time_mapping.to_file_time(frame)
    }
}

/// Blends two or more clips.
pub fn blend(sources: &[Take], options: &BlendOptions) -> Result<BlendResult, SynthesisError> {
    if sources.len() < 2 {
        return Err(SynthesisError::TooFewClips);
    }
    let normalized = NormalizedInputs::new(sources)?;
    let rig = &*normalized.reference.rig;
    let inputs = resolve_layers(&normalized, &options.layers)?;
    let mut schedule = WeightSchedule::new(&options.weights, &inputs)?;

    let warped_inputs: Vec<&BlendInput<'_>> = inputs.iter().filter(|input| !input.is_additive()).collect();
    let joints = rig.select_feature_joints(&inputs[0].motion.clip.compute_bone_lengths());
    let create_track = |input: &&BlendInput<'_>| {
        PoseTrack::new(input.motion.clip.compute_joint_positions(&joints), normalized.frame_rate())
    };
    let tracks: Vec<PoseTrack> = warped_inputs.iter().map(create_track).collect();
    let timeline = match options.match_times.as_slice() {
        [] => Timeline::from_time_warps(&warped_inputs, &tracks)?,
        match_times => Timeline::from_match_times(match_times, &warped_inputs)?,
    };
    let source_frames: Frames<f64> = timeline.resample(&mut schedule, &warped_inputs, rig.pelvis)?;
    let time_mapping = TimeMapping::for_result(source_frames.len(), normalized.frame_rate());
    schedule.validate_key_times(&time_mapping)?;

    let blender = Blender {
        inputs: &warped_inputs,
        tracks: &tracks,
        source_frames: &source_frames,
        schedule: &schedule,
        rig,
    };
    let mut motion = MotionSegment { clip: blender.blend_motion(), contacts: blender.blend_contacts() };
    let mut layer_starts = Vec::new();
    for input in &inputs {
        if let Some(start) = input.additive_start {
            let start_frame = time_mapping
                .to_nearest_frame(start, format!("the start of the layer {}", input.time_mapping.name))?;
            additive::apply_layer(&mut motion.clip, input, start_frame, &schedule, rig);
            layer_starts.push((input, start_frame));
        }
    }
    normalized.apply_foot_lock(&mut motion, options.foot_lock);

    let timings =
        tracks.into_iter().zip(&warped_inputs).enumerate().map(|(column, (track, input))| ClipTiming {
            track,
            source_frames: source_frames.column(column).collect(),
            time_mapping: input.time_mapping.clone(),
        });
    let frame_count = motion.clip.frame_count();
    let take = normalized.build_output(motion, |frame| {
        // Faces and props follow the head's weights, so that a mask of the upper body includes them.
        let weights = schedule.evaluate(frame as f64);
        let get_weight = |input: &BlendInput<'_>| weights(input.index, rig.head.unwrap_or(rig.pelvis));
        let warped_samples = warped_inputs.iter().zip(&source_frames[frame]).map(|(input, &source_frame)| {
            normalized.create_sample(input.index, source_frame, get_weight(input))
        });
        let layer_samples = layer_starts.iter().flat_map(|&(layer, start_frame)| {
            let layer_frame =
                frame.checked_sub(start_frame).filter(|&index| index < layer.motion.clip.frame_count());
            let samples = layer_frame.map(|layer_frame| {
                let weight = get_weight(layer)
                    * additive::compute_fade(&layer.motion.clip, start_frame, frame_count, layer_frame);
                [(layer_frame as f64, weight), (0.0, -weight)]
                    .map(|(frame, weight)| normalized.create_sample(layer.index, frame, weight))
            });
            samples.into_iter().flatten()
        });
        warped_samples.chain(layer_samples).collect()
    });
    Ok(BlendResult { take, timings: timings.collect() })
}
