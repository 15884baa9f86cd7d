//! Foot locking between two keys in which a foot has the same transform.
//!
//! Interpolating joint angles alone would move the foot through the floor, for example into a crouch.

use gambol_motion::math::{angle_between, slerp};
use gambol_motion::{Limb, PoseMut, PoseRef, Skeleton, Take, Transform, Vec3};

use crate::two_bone::{TwoBone, solve_two_bone_ik};

/// A foot whose transform differs by less between two keys is stationary: metres at the reference body
/// height, and radians.
const STATIONARY_TOLERANCES: [f32; 2] = [0.015, 0.1];

/// A smaller error is not corrected, since rounding would bend a straight knee: metres and radians.
const CORRECTION_THRESHOLDS: [f32; 2] = [5e-6, 1e-4];

pub(super) struct PlantedFoot<'a> {
    pub leg: &'a Limb,
    /// The ankle's world transform at both keys.
    ankles: [Transform; 2],
}

impl<'a> PlantedFoot<'a> {
    /// Returns the feet that have the same transform in both `poses`.
    pub fn find_all(take: &'a Take, poses: [PoseRef<'_>; 2]) -> Vec<Self> {
        let detect = |leg: &'a Limb| {
            let ankles = poses.map(|pose| take.clip.skeleton().compute_world_transform(pose, leg.end));
            is_within_tolerance(
                ankles,
                [STATIONARY_TOLERANCES[0] * take.rig.scale(), STATIONARY_TOLERANCES[1]],
            )
            .then_some(Self { leg, ankles })
        };
        take.rig.legs().filter_map(detect).collect()
    }

    /// The smallest hip translation that makes the ankle target reachable. Spline overshoot can move the hip
    /// out of range.
    pub fn compute_hip_correction(&self, skeleton: &Skeleton, pose: PoseRef<'_>, t: f32) -> Vec3 {
        let bones = TwoBone::from_pose(skeleton, self.leg, pose);
        let to_goal = self.interpolate_ankle(t).position - bones.upper.position;
        to_goal - to_goal.cap_magnitude(bones.compute_span(0.0))
    }

    pub fn apply_lock(&self, skeleton: &Skeleton, pose: &mut PoseMut<'_>, t: f32) {
        let goal = self.interpolate_ankle(t);
        if !is_within_tolerance(
            [skeleton.compute_world_transform(pose.view(), self.leg.end), goal],
            CORRECTION_THRESHOLDS,
        ) {
            solve_two_bone_ik(skeleton, self.leg, pose, goal);
        }
    }

    fn interpolate_ankle(&self, t: f32) -> Transform {
        let [from, to] = self.ankles;
        Transform {
            position: from.position.lerp(&to.position, t),
            rotation: slerp(from.rotation, to.rotation, t),
        }
    }
}

fn is_within_tolerance([a, b]: [Transform; 2], [distance, angle]: [f32; 2]) -> bool {
    (a.position - b.position).norm() < distance && angle_between(a.rotation, b.rotation) < angle
}
