//! Distinguishes a foot that carries the body from one that is merely at rest.

use std::ops::Range;

use crate::math::project_to_ground;
use crate::{Clip, Limb, Rig, Vec2, Vec3};

// Lengths are fractions of the leg's length.

/// A hip this far above its ankle is standing. That of a seated body is at about 0.5.
const MIN_STANDING_RISE: f32 = 0.8;
/// A lower hip is standing if the hips are within `MAX_BALANCE_OFFSET` of the midpoint of the ankles.
const MIN_BALANCED_RISE: f32 = 0.6;
const MAX_BALANCE_OFFSET: f32 = 0.25;
/// A hip that travels `MIN_STEP_LENGTH` over its foot, at least `MIN_STEPPING_RISE` above it, takes a step.
const MIN_STEP_LENGTH: f32 = 0.3;
const MIN_STEPPING_RISE: f32 = 0.25;
/// An ankle whose height varies by more than this, together with its hip, hovers.
const MIN_HOVER_AMPLITUDE: f32 = 0.025;
/// The interval at which a stance is sampled.
const SAMPLE_SECONDS: f32 = 0.25;
/// The duration on each side of a stance in which hovering is detected, and the number of samples.
const HOVER_MARGIN_SECONDS: f32 = 1.0;
const HOVER_SAMPLE_COUNT: usize = 23;

/// Whether `leg` carries the body during the non-empty frame range `stance` of a `clip` in metres with Y up:
/// the body stands on it or steps over it. The still foot of a seated, lying or hovering body does not.
pub fn is_weight_bearing(clip: &Clip, rig: &Rig, leg: &Limb, stance: &Range<usize>) -> bool {
    let compute_position = |frame: usize, joint: usize| {
        clip.skeleton().compute_world_transform(clip.pose(frame), joint).position
    };
    let compute_hip_and_ankle =
        |frame: usize| [leg.upper, leg.end].map(|joint| compute_position(frame, joint));
    let compute_rise = |[hip, ankle]: [Vec3; 2]| (hip.y - ankle.y) / leg.length;

    let [first, last] = [stance.start, stance.end - 1].map(compute_hip_and_ankle);
    let [hip_distance, ankle_distance] =
        [0, 1].map(|point| project_to_ground(last[point] - first[point]).norm() / leg.length);
    if hip_distance - ankle_distance > MIN_STEP_LENGTH
        && compute_rise(first).min(compute_rise(last)) > MIN_STEPPING_RISE
    {
        return true;
    }

    let is_balanced = |frame: usize| {
        let compute_offset = |leg: &Limb| {
            project_to_ground(compute_position(frame, leg.upper) - compute_position(frame, leg.end))
        };
        let mean_offset = rig.legs().map(compute_offset).sum::<Vec2>() / rig.legs().count() as f32;
        mean_offset.norm() < MAX_BALANCE_OFFSET * leg.length
    };
    let is_standing = |frame: usize| {
        let rise = compute_rise(compute_hip_and_ankle(frame));
        rise > MIN_STANDING_RISE || (rise > MIN_BALANCED_RISE && is_balanced(frame))
    };
    if !stance.clone().step_by(clip.seconds_to_frames(SAMPLE_SECONDS)).any(is_standing) {
        return false;
    }

    // On the ground, a change of the hip's height bends the leg. In the air it moves the foot.
    let margin_frames = clip.seconds_to_frames(HOVER_MARGIN_SECONDS);
    let window =
        stance.start.saturating_sub(margin_frames)..clip.frame_count().min(stance.end + margin_frames);
    let samples = Vec::from_fn(HOVER_SAMPLE_COUNT, |index| {
        compute_hip_and_ankle(window.start + index * window.len() / HOVER_SAMPLE_COUNT)
    });
    let ankle_amplitude = compute_extent(samples.iter().map(|[_, ankle]| ankle.y / leg.length));
    let rise_amplitude = compute_extent(samples.iter().copied().map(compute_rise));
    ankle_amplitude < MIN_HOVER_AMPLITUDE || rise_amplitude > (0.3 * ankle_amplitude).min(0.1)
}

/// Returns the difference between the maximum and the minimum of `values`.
fn compute_extent(values: impl Iterator<Item = f32> + Clone) -> f32 {
    values.clone().fold(f32::NEG_INFINITY, f32::max) - values.fold(f32::INFINITY, f32::min)
}
