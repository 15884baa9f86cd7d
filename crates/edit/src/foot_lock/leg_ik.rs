//! Two-bone IK to the foot targets, without knee popping.

use std::ops::Range;

use gambol_motion::math::{BandedLeastSquares, project_to_ground, smoothstep};
use gambol_motion::{Clip, Rig, Transform, Vec3, find_runs};
use nalgebra::Vector1;

use super::envelope::compute_envelope;
use super::foot::FootTrajectory;
use crate::parallel;
use crate::two_bone::TwoBone;

/// Fraction of its captured bend angle that a knee may lose before the pelvis is lowered instead.
const MAX_STRAIGHTENING_FRACTION: f32 = 0.35;
/// Maximum lowering of the pelvis, in metres at the reference body height.
const MAX_PELVIS_DROP: f32 = 0.04;
/// Duration over which the pelvis offset fades in and out.
const PELVIS_FADE_SECONDS: f32 = 0.4;
/// Duration of the weight transfer at each end of a stance.
const LOADING_SECONDS: f32 = 0.12;
/// Smoothing time constant for the bend correction of a nearly straight knee.
const KNEE_SMOOTHING_SECONDS: f64 = 0.02;

pub(super) fn solve_leg_ik(
    clip: &mut Clip,
    rig: &Rig,
    feet: &[FootTrajectory<'_>],
    floor_height: Option<f32>,
) {
    let mut min_pelvis_drops = vec![0.0f32; clip.frame_count()];
    for foot in feet {
        for stance in find_runs(foot.is_planted.iter().copied()) {
            for frame in stance.clone() {
                let pelvis_drop = compute_pelvis_drop(&foot.leg_poses[frame], foot.targets[frame].position);
                let pelvis_drop = pelvis_drop.min(MAX_PELVIS_DROP * rig.scale())
                    * compute_load_weight(foot, &stance, frame);
                min_pelvis_drops[frame] = min_pelvis_drops[frame].max(pelvis_drop);
            }
        }
    }
    let pelvis_drops = compute_envelope(min_pelvis_drops, PELVIS_FADE_SECONDS * clip.frame_rate() as f32);
    // The leg poses were measured before the pelvis is lowered, so their targets are raised instead.
    let target_at = |foot: &FootTrajectory<'_>, frame: usize| {
        foot.targets[frame].position + Vec3::y() * pelvis_drops[frame]
    };
    let bend_angles = parallel::map(clip.frame_count(), feet, |foot| {
        compute_smooth_bend_angles(foot, |frame| target_at(foot, frame))
    });
    let skeleton = clip.skeleton().clone();
    parallel::for_each_pose(clip, |frame, pose| {
        for (foot, bend_angles) in feet.iter().zip(&bend_angles) {
            let leg_pose = &foot.leg_poses[frame];
            let clearance = floor_height
                .map_or(f32::INFINITY, |floor_height| (foot.find_min_height(frame) - floor_height).max(0.0));
            let (bend_angle, position) =
                resolve_ankle_target(leg_pose, bend_angles[frame], target_at(foot, frame), clearance);
            leg_pose.apply_to_pose(foot.leg, pose, bend_angle, Transform { position, ..foot.targets[frame] });
        }
        if pelvis_drops[frame] > 0.0 {
            rig.translate_pelvis(&skeleton, pose, -Vec3::y() * pelvis_drops[frame]);
        }
    });
}

/// Returns a weight that is 0 at the ends of `stance` and 1 within it. A foot that is out of reach at an end
/// lands slightly later or lifts slightly earlier, which is less visible than lowering the pelvis.
fn compute_load_weight(foot: &FootTrajectory<'_>, stance: &Range<usize>, frame: usize) -> f32 {
    let elapsed_frames = if stance.start == 0 { usize::MAX } else { frame - stance.start };
    let remaining_frames = if stance.end == foot.len() { usize::MAX } else { stance.end - 1 - frame };
    smoothstep(elapsed_frames.min(remaining_frames) as f32 / (LOADING_SECONDS * foot.frame_rate))
}

fn compute_max_reach(leg_pose: &TwoBone) -> f32 {
    leg_pose.compute_span(leg_pose.bend * (1.0 - MAX_STRAIGHTENING_FRACTION))
}

/// Returns how far the hip must be lowered for the leg to reach `target`; zero unless the leg points down.
fn compute_pelvis_drop(leg_pose: &TwoBone, target: Vec3) -> f32 {
    let (to_target, reach) = (target - leg_pose.upper.position, compute_max_reach(leg_pose));
    let vertical_reach = (reach * reach - project_to_ground(to_target).norm_squared()).max(0.0).sqrt();
    (-to_target.y - vertical_reach).max(0.0) * compute_downward_weight(to_target)
}

/// Returns 1 for a leg that points down, and 0 for a horizontal or raised one.
fn compute_downward_weight(leg_vector: Vec3) -> f32 {
    smoothstep((-leg_vector.y / leg_vector.norm().max(1e-9) - 0.4) / 0.3)
}

/// Returns the knee's bend angle in each frame. Near full extension, 1 mm of reach moves the knee by 1 cm, so
/// there the correction is smoothed at the cost of that reach error.
fn compute_smooth_bend_angles(foot: &FootTrajectory<'_>, target_at: impl Fn(usize) -> Vec3) -> Vec<f32> {
    let mut system = BandedLeastSquares::<1>::new(foot.len(), 3);
    system.add_second_difference_penalty((KNEE_SMOOTHING_SECONDS * f64::from(foot.frame_rate)).powi(4));
    for (frame, leg_pose) in foot.leg_poses.iter().enumerate() {
        let bend_angle = leg_pose.compute_bend(
            (target_at(frame) - leg_pose.upper.position).norm().min(compute_max_reach(leg_pose)),
        );
        let reach_derivative = (bend_angle / 2.0).sin();
        let weight = f64::from(reach_derivative * reach_derivative) + 0.002;
        system.add_term(weight, frame, &[1.0], Vector1::new(f64::from(bend_angle - leg_pose.bend)));
    }
    system
        .solve()
        .into_iter()
        .zip(&foot.leg_poses)
        .map(|(delta, leg_pose)| leg_pose.bend + delta.x as f32)
        .collect()
}

/// Returns the bend angle and ankle position to apply. A downward leg absorbs a small reach error vertically,
/// where it is less visible than horizontally, but the ankle is lowered by at most `clearance`.
fn resolve_ankle_target(leg_pose: &TwoBone, bend_angle: f32, target: Vec3, clearance: f32) -> (f32, Vec3) {
    let (to_target, reach) = (target - leg_pose.upper.position, leg_pose.compute_span(bend_angle));
    let vertical_reach = (reach * reach - project_to_ground(to_target).norm_squared()).max(0.0).sqrt();
    let height_offset = (-vertical_reach - to_target.y) * compute_downward_weight(to_target);
    let position = target + Vec3::y() * height_offset.max(-clearance);
    if height_offset < -clearance {
        (leg_pose.compute_bend((position - leg_pose.upper.position).norm()), position)
    } else {
        (bend_angle, position)
    }
}
