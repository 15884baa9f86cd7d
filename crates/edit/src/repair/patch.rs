//! Replacement values for a frame range of one track, applied to a clip without side effects.

use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

use gambol_motion::math::smoothstep;
use gambol_motion::{Clip, Quat};
use nalgebra::Vector4;

use super::discontinuity::{Discontinuity, compute_roughness};
use super::interpolation::interpolate_gaps;
use super::track::{TrackValue, expand_range, read_track, write_track};

/// Number of unchanged frames on each side over which a patch is also evaluated.
const MARGIN_FRAMES: usize = 2;
/// Maximum ratio of the roughness with a patch to the roughness without it.
const MAX_ROUGHNESS_RATIO: f32 = 0.4;
/// Maximum ratio, with a flip removed to without, of the deviation from the mean of the surrounding frames.
const MAX_DEVIATION_RATIO: f32 = 0.5;
/// Maximum factor by which a patch may raise the positional roughness of the subtree. It exceeds 1 because a
/// twist hardly moves the descendants.
const MAX_SUBTREE_ROUGHNESS_RATIO: f32 = 1.2;
/// Additional absolute tolerance in square metres: a step of a few millimetres in a limb's joints.
const SUBTREE_ROUGHNESS_TOLERANCE: f32 = 5e-4;

/// A proposed change to one track.
pub(super) struct Patch<V> {
    /// The frames that change.
    pub frames: Range<usize>,
    /// `frames` and the margins.
    window: Range<usize>,
    /// The new values over `window`.
    values: Vec<V>,
}

impl<V: TrackValue> Patch<V> {
    fn new(track: &[V], frames: Range<usize>, replacement_at: impl Fn(usize) -> V) -> Self {
        let window = expand_range(&frames, MARGIN_FRAMES, track.len());
        let value_at =
            |frame: usize| if frames.contains(&frame) { replacement_at(frame) } else { track[frame] };
        Self { values: window.clone().map(value_at).collect(), frames, window }
    }

    /// Replaces `frames` by minimum-acceleration interpolation.
    pub fn interpolate_frames(track: &[V], frames: Range<usize>, frame_rate: f64) -> Self {
        let mut patch = Self::new(track, frames, |frame| track[frame]);
        interpolate_gaps(
            &mut patch.values,
            |index| patch.frames.contains(&(patch.window.start + index)),
            frame_rate,
        );
        patch
    }

    /// Subtracts the offset from the frames between `onset` and `recovery`, which preserves their motion.
    /// Returns `None` if `recovery` does not cancel `onset`, or cancels it only approximately and the frames
    /// are already consistent with their surroundings.
    pub fn remove_flip(track: &[V], onset: &Discontinuity, recovery: &Discontinuity) -> Option<Self> {
        let (first, last) = (track[onset.frame], track[recovery.frame - 1]);
        // Steps inside a flip are about flipped axes, so the adjacent step outside it is the better estimate,
        // unless that step is large too.
        let estimate_step_into = |frame: usize, discontinuity: &Discontinuity| {
            let pair = track.get(frame.saturating_sub(1)..=frame).filter(|pair| pair.len() == 2);
            let step = pair.map(|pair| pair[0].delta_to(pair[1]));
            step.filter(|step| step.norm() < 0.1 * discontinuity.magnitude)
                .unwrap_or(discontinuity.expected_step)
        };
        let entry_offset =
            first.delta_to(track[onset.frame - 1].add_delta(estimate_step_into(onset.frame - 1, onset)));
        let exit_offset =
            last.delta_to(track[recovery.frame].add_delta(-estimate_step_into(recovery.frame + 1, recovery)));
        let mismatch = first.add_delta(entry_offset).delta_to(first.add_delta(exit_offset)).norm();
        // No joint rotates 90° in one frame, so two such discontinuities may pair regardless of their
        // mismatch.
        let magnitude = onset.magnitude.min(recovery.magnitude);
        if mismatch > 0.5 * magnitude && !(V::IS_ROTATION && magnitude > FRAC_PI_2) {
            return None;
        }
        let frames = onset.frame..recovery.frame;
        let patch = Self::new(track, frames.clone(), |frame| {
            let t = smoothstep((frame - frames.start) as f32 / frames.len() as f32);
            let (entry_corrected, exit_corrected) =
                (track[frame].add_delta(entry_offset), track[frame].add_delta(exit_offset));
            entry_corrected.add_delta(entry_corrected.delta_to(exit_corrected) * t)
        });

        if mismatch < 0.15 * magnitude {
            return Some(patch);
        }
        let context_frames =
            expand_range(&frames, frames.len(), track.len()).filter(|frame| !frames.contains(frame));
        let coordinates = context_frames
            .clone()
            .map(|frame| track[frame].align_with(track[onset.frame - 1]).to_coordinates());
        let mean = V::from_coordinates(coordinates.sum::<Vector4<f32>>() / context_frames.count() as f32);
        let sum_deviations =
            |values: &[V]| values.iter().map(|&value| mean.delta_to(value).norm()).sum::<f32>();
        (sum_deviations(&patch.values) < MAX_DEVIATION_RATIO * sum_deviations(&track[patch.window.clone()]))
            .then_some(patch)
    }

    /// Distributes `discontinuity` over `radius` frames on each side with a smoothstep.
    pub fn smooth_discontinuity(track: &[V], discontinuity: &Discontinuity, radius: usize) -> Self {
        let offset = track[discontinuity.frame - 1]
            .add_delta(discontinuity.expected_step)
            .delta_to(track[discontinuity.frame]);
        Self::new(
            track,
            expand_range(&(discontinuity.frame..discontinuity.frame), radius, track.len()),
            |frame| {
                let t =
                    smoothstep((frame as f32 - discontinuity.frame as f32 + 0.5) / (2 * radius) as f32 + 0.5);
                track[frame].add_delta(offset * (t - f32::from(frame >= discontinuity.frame)))
            },
        )
    }

    /// Converts the patch to clip frame indices, given that its track starts at `first_frame`.
    pub fn offset_frames(self, first_frame: usize) -> Self {
        let offset_range = |frames: Range<usize>| frames.start + first_frame..frames.end + first_frame;
        Self { frames: offset_range(self.frames), window: offset_range(self.window), ..self }
    }

    /// Whether the patch reduces the roughness of `track` to below `MAX_ROUGHNESS_RATIO` times the original.
    pub fn reduces_roughness(&self, track: &[V]) -> bool {
        compute_roughness(&self.values) < MAX_ROUGHNESS_RATIO * compute_roughness(&track[self.window.clone()])
    }

    /// Writes the patch into `track`.
    pub fn apply_to_track(&self, track: &mut [V]) {
        track[self.window.clone()].copy_from_slice(&self.values);
    }

    /// Writes the patch into `clip` and returns whether it was accepted. It is rejected if it does not smooth
    /// the joint's world rotation (as for toes that stay flat while the foot rotates quickly over them), or
    /// if it raises the positional roughness of the subtree.
    pub fn try_apply_to_clip(&self, clip: &mut Clip, joint: usize) -> bool {
        let before = clip.slice(self.window.clone());
        let mut after = before.clone();
        write_track(&mut after, joint, 0, &self.values);
        if V::IS_ROTATION {
            let [old, new] = [&before, &after].map(|clip| {
                clip.poses()
                    .map(|pose| clip.skeleton().compute_world_transform(pose, joint).rotation)
                    .collect::<Vec<Quat>>()
            });
            if compute_roughness(&new) > MAX_ROUGHNESS_RATIO * compute_roughness(&old) {
                return false;
            }
            let compensations: Vec<Quat> =
                new.iter().zip(&old).map(|(new, old)| new.inverse() * old).collect();
            preserve_child_world_rotations(&mut after, joint, &compensations);
        }
        if compute_subtree_roughness(&after, joint)
            > MAX_SUBTREE_ROUGHNESS_RATIO * compute_subtree_roughness(&before, joint)
                + SUBTREE_ROUGHNESS_TOLERANCE
        {
            return false;
        }
        self.window.clone().zip(after.poses()).for_each(|(frame, pose)| clip.pose_mut(frame).copy_from(pose));
        true
    }
}

/// Returns the roughness of the world positions of `joint` and its descendants, in square metres.
fn compute_subtree_roughness(clip: &Clip, joint: usize) -> f32 {
    let skeleton = clip.skeleton();
    let subtree: Vec<usize> = (joint..skeleton.joint_count())
        .filter(|&descendant| skeleton.is_descendant_of(descendant, joint))
        .collect();
    let points = clip.compute_joint_positions(&subtree);
    (0..subtree.len()).map(|point| compute_roughness(&points.column(point).collect::<Vec<_>>())).sum()
}

/// A capture solver that misrotates a joint often counter-rotates a descendant, so that the end effector
/// stays fixed. Such a descendant keeps its original world rotation; `compensations` holds the required
/// rotation per frame, in the local space of `joint`.
fn preserve_child_world_rotations(clip: &mut Clip, joint: usize, compensations: &[Quat]) {
    let skeleton = clip.skeleton().clone();
    for &child in skeleton.children(joint).iter().filter(|&&child| !skeleton.is_end(child)) {
        let original = read_track::<Quat>(clip, child, 0..clip.frame_count());
        let compensated = multiply_elementwise(compensations, &original);
        if compute_roughness(&compensated) < compute_roughness(&original) {
            write_track(clip, child, 0, &compensated);
        } else {
            let child_compensations: Vec<Quat> = original
                .iter()
                .zip(&compensated)
                .map(|(original, compensated)| original.inverse() * compensated)
                .collect();
            preserve_child_world_rotations(clip, child, &child_compensations);
        }
    }
}

fn multiply_elementwise(left: &[Quat], right: &[Quat]) -> Vec<Quat> {
    left.iter().zip(right).map(|(left, right)| left * right).collect()
}
