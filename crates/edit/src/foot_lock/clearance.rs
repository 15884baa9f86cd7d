//! Removal of floor penetration by a foot.

use gambol_motion::math::{project_to_ground, unproject_from_ground};
use gambol_motion::{Clip, Quat, Vec3};

use super::envelope::compute_envelope;
use super::foot::FootTrajectory;

/// Duration over which a correction fades in and out.
const FADE_SECONDS: f32 = 0.25;
/// Maximum pitch corrections, in radians. Deeper penetration is removed by raising the foot.
const MAX_ANKLE_PITCH: f32 = 0.2;
const MAX_TOE_PITCH: f32 = 0.6;

/// Pitches the foot up about the ankle where its ball penetrates the floor, then the toes where their tip
/// does.
pub(super) fn pitch_above_floor(foot: &mut FootTrajectory<'_>, clip: &mut Clip, floor_height: f32) {
    let (leg, skeleton) = (foot.leg, clip.skeleton().clone());
    let Some(ball) = leg.ball else { return };
    for (pivot, effector, max_pitch) in
        [(leg.end, Some(ball), MAX_ANKLE_PITCH), (ball, leg.tip, MAX_TOE_PITCH)]
    {
        let (Some(pivot_column), Some(effector_column)) =
            (foot.find_column(pivot), effector.and_then(|joint| foot.find_column(joint)))
        else {
            continue;
        };
        let is_descendant: Vec<bool> =
            leg.extremity.iter().map(|&joint| skeleton.is_descendant_of(joint, pivot)).collect();
        let min_angles = (0..foot.len()).map(|frame| {
            let (pivot, effector) = (foot.points[frame][pivot_column], foot.points[frame][effector_column]);
            let (bone, depth) = (effector - pivot, floor_height.min(pivot.y) - effector.y);
            // Pitching cannot raise a point directly below the pivot, so the angle is damped near that
            // singularity.
            let lever_arm = project_to_ground(bone).norm();
            (depth * lever_arm / (lever_arm * lever_arm + 0.25 * bone.y * bone.y).max(1e-12))
                .clamp(0.0, max_pitch)
        });
        let angles = compute_envelope(min_angles.collect(), FADE_SECONDS * foot.frame_rate);
        for (frame, &angle) in angles.iter().enumerate().filter(|&(_, &angle)| angle > 0.0) {
            let centre = foot.points[frame][pivot_column];
            let bone = foot.points[frame][effector_column] - centre;
            // The axis is scaled down as the bone passes through vertical, where it changes sign.
            let horizontal = unproject_from_ground(project_to_ground(bone), 0.0);
            let pitch = Quat::from_scaled_axis(
                horizontal.cross(&Vec3::y()) * angle / horizontal.norm().max(0.6 * bone.norm()),
            );
            for (point, _) in
                foot.points[frame].iter_mut().zip(&is_descendant).filter(|&(_, &is_descendant)| is_descendant)
            {
                *point = centre + pitch * (*point - centre);
            }
            if pivot == leg.end {
                foot.targets[frame].rotation = pitch * foot.targets[frame].rotation;
            } else {
                let toe_transform = foot.targets[frame]
                    * crate::two_bone::compute_relative_transform(
                        &skeleton,
                        clip.pose(frame),
                        leg.end,
                        pivot,
                    );
                clip.pose_mut(frame).rotations[pivot] *=
                    toe_transform.rotation.inverse() * pitch * toe_transform.rotation;
            }
        }
    }
}

/// Raises the foot by the remaining penetration depth. The knee absorbs the offset; the pelvis does not move.
pub(super) fn raise_above_floor(foot: &mut FootTrajectory<'_>, floor_height: f32) {
    let depths = (0..foot.len()).map(|frame| (floor_height - foot.find_min_height(frame)).max(0.0)).collect();
    let heights = compute_envelope(depths, FADE_SECONDS * foot.frame_rate);
    foot.apply_offsets(heights.into_iter().map(|height| Vec3::y() * height));
}
