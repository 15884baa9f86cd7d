//! Ground alignment: reproduces the source's floor contacts on the target.

use gambol_motion::math::{BandedLeastSquares, smoothstep, to_rotation_vector};
use gambol_motion::{Clip, Contacts, Limb, LimbKind, Quat, Vec3};
use nalgebra::Vector1;

use super::analysis::RetargetRig;
use super::transfer::PoseTransfer;
use crate::foot_lock::{FootLockOptions, lock_feet};
use crate::two_bone::solve_two_bone_ik;

/// Time scale for smoothing the pelvis height correction.
const HEIGHT_SMOOTHING_SECONDS: f64 = 0.06;
/// Time scale for smoothing the toe rotation.
const TOE_SMOOTHING_SECONDS: f64 = 0.05;
/// A knee, hip, shoulder or head below this height supports the body; in metres for a body of reference
/// height.
const MAX_SUPPORT_HEIGHT: f32 = 0.15;
/// Height at which the floor constraint starts to act on a hand, in the same units.
const HAND_FLOOR_MARGIN: f32 = 0.04;

impl PoseTransfer<'_> {
    /// Offsets the body vertically to match the source's support points, and locks the feet.
    pub fn align_to_ground(&self, source_clip: &Clip, clip: &mut Clip, contacts: &Contacts) {
        let (skeleton, rig) = (&self.target.skeleton, &self.target.rig);
        rig.legs().filter_map(|leg| leg.ball).for_each(|ball| smooth_toe_rotation(clip, ball));
        let height_offsets = self.compute_height_offsets(source_clip, clip, contacts);
        for (mut pose, offset) in clip.poses_mut().zip(height_offsets) {
            rig.translate_pelvis(skeleton, &mut pose, Vec3::y() * offset);
        }
        lock_feet(
            clip,
            rig,
            contacts,
            &FootLockOptions {
                sole_height: Some(self.target.anatomy.sole_height),
                ..FootLockOptions::default()
            },
        );
        for arm in rig.limbs.iter().filter(|limb| limb.kind == LimbKind::Arm) {
            self.resolve_hand_penetration(clip, arm);
        }
    }

    /// Lifts the hand by two-bone IK where a proportionally long arm would penetrate the floor.
    fn resolve_hand_penetration(&self, clip: &mut Clip, arm: &Limb) {
        let points: Vec<usize> = arm.contact_joints().collect();
        let margin = HAND_FLOOR_MARGIN * self.target.rig.scale();
        for (frame, height) in compute_min_heights(clip, &points, &[0.0; 3]).into_iter().enumerate() {
            // Ease in quadratically, because the first millimetres bend a straight elbow by a large angle.
            let margin_depth = (margin - height).clamp(0.0, 2.0 * margin);
            let lift = margin_depth * margin_depth / (4.0 * margin) + (-margin - height).max(0.0);
            if lift > 0.0 {
                let mut goal = self.target.skeleton.compute_world_transform(clip.pose(frame), arm.end);
                goal.position.y += lift;
                solve_two_bone_ik(&self.target.skeleton, arm, &mut clip.pose_mut(frame), goal);
            }
        }
    }

    /// Computes the smooth vertical offset that compensates, in the least-squares sense, for the height
    /// errors that different proportions cause.
    fn compute_height_offsets(&self, source_clip: &Clip, clip: &Clip, contacts: &Contacts) -> Vec<f32> {
        let (source, target) = (self.source, self.target);
        let mut system = BandedLeastSquares::<1>::new(clip.frame_count(), 3);
        system.add_second_difference_penalty((HEIGHT_SMOOTHING_SECONDS * clip.frame_rate()).powi(4));
        let mut add_constraint = |weight: f32, frame: usize, offset: f32| {
            system.add_term(weight.into(), frame, &[1.0], Vector1::new(offset.into()));
        };
        (0..clip.frame_count()).for_each(|frame| add_constraint(0.005, frame, 0.0));

        for (foot, (source_leg, target_leg)) in source.rig.legs().zip(target.rig.legs()).enumerate() {
            let (source_heights, target_heights) = (
                source.compute_foot_heights(source_clip, source_leg),
                target.compute_foot_heights(clip, target_leg),
            );
            for frame in contacts.stances(foot).into_iter().flatten() {
                add_constraint(
                    1.0,
                    frame,
                    (source_heights[frame] - source.floor_height()) * self.leg_length_ratio
                        - target_heights[frame],
                );
            }
        }
        let trunk_heights = source
            .compute_min_trunk_heights(source_clip)
            .into_iter()
            .zip(target.compute_min_trunk_heights(clip));
        for (frame, (source_height, target_height)) in trunk_heights.enumerate() {
            let height = source_height - source.floor_height();
            let weight = 4.0 * smoothstep(2.0 * (1.0 - height / (MAX_SUPPORT_HEIGHT * source.rig.scale())));
            add_constraint(
                weight,
                frame,
                height.max(0.0) * target.rig.height / source.rig.height - target_height,
            );
        }
        system.solve().into_iter().map(|offset| offset.x as f32).collect()
    }
}

/// Captured toes straighten abruptly at toe-off. That is unnoticeable on a short toe, but not on a long one.
fn smooth_toe_rotation(clip: &mut Clip, ball: usize) {
    let Some(first) = clip.rotations().column(ball).next() else { return };
    let mut system = BandedLeastSquares::<3>::new(clip.frame_count(), 3);
    system.add_second_difference_penalty((TOE_SMOOTHING_SECONDS * clip.frame_rate()).powi(4));
    for (frame, rotation) in clip.rotations().column(ball).enumerate() {
        system.add_term(1.0, frame, &[1.0], to_rotation_vector(first.inverse() * rotation).cast());
    }
    for (pose, bend) in clip.poses_mut().zip(system.solve()) {
        pose.rotations[ball] = first * Quat::from_scaled_axis(bend.cast::<f32>());
    }
}

impl RetargetRig {
    /// Computes, per frame, the height of a foot above its flat pose on y = 0: the minimum over heel and
    /// ball.
    fn compute_foot_heights(&self, clip: &Clip, leg: &Limb) -> Vec<f32> {
        let points: Vec<usize> = leg.contact_joints().take(2).collect();
        // A paw has no heel contact.
        let flat_height = |&joint: &usize| {
            if self.rig.is_quadruped() { self.anatomy.sole_height } else { self.anatomy.position(joint).y }
        };
        compute_min_heights(clip, &points, &points.iter().map(flat_height).collect::<Vec<_>>())
    }

    /// Computes, per frame, the minimum height of the knees, hips, shoulders and head.
    fn compute_min_trunk_heights(&self, clip: &Clip) -> Vec<f32> {
        let (legs, arms) = self.rig.limbs.split_at(2);
        let legs = legs.iter().flat_map(|leg| [leg.upper, leg.middle]);
        let points: Vec<usize> = legs.chain(arms.iter().map(|arm| arm.upper)).chain(self.rig.head).collect();
        compute_min_heights(clip, &points, &vec![0.0; points.len()])
    }
}

/// Computes, per frame, the minimum height of `joints`, each relative to its entry in `base_heights`.
fn compute_min_heights(clip: &Clip, joints: &[usize], base_heights: &[f32]) -> Vec<f32> {
    let min_height = |points: &[Vec3]| {
        points
            .iter()
            .zip(base_heights)
            .map(|(point, base_height)| point.y - base_height)
            .fold(f32::INFINITY, f32::min)
    };
    clip.compute_joint_positions(joints).iter().map(min_height).collect()
}
