//! The poses that a body model is fitted to, and statistics over them.

use super::attachment::AttachmentFrame;
use crate::math::{any_orthonormal_vector, median};
use crate::{PoseRef, Quat, Rig, Skeleton, Transform, Vec3};

/// The minimum cosine between a mean direction and the joint axis that it is snapped to.
const MIN_SNAP_COSINE: f32 = 0.85;

/// Every joint's world transform in one pose.
pub(super) type WorldPose = [Transform];

/// At least one pose, in world space.
pub(super) struct PoseSamples(Vec<Vec<Transform>>);

impl PoseSamples {
    pub fn new<'a>(skeleton: &Skeleton, rig: &Rig, poses: impl IntoIterator<Item = PoseRef<'a>>) -> Self {
        let is_finite = |world: &Vec<Transform>| {
            rig.body_joints.iter().all(|&joint| world[joint].transform_point(Vec3::x()).sum().is_finite())
        };
        let mut poses: Vec<_> =
            poses.into_iter().map(|pose| skeleton.compute_world_transforms(pose)).filter(is_finite).collect();
        if poses.is_empty() {
            poses.push(skeleton.compute_world_transforms(skeleton.rest_pose()));
        }
        Self(poses)
    }

    pub fn iter(&self) -> impl Iterator<Item = &WorldPose> {
        self.0.iter().map(Vec::as_slice)
    }

    pub fn compute_median(&self, measure: impl Fn(&WorldPose) -> f32) -> f32 {
        median(self.iter().map(measure)).unwrap_or(0.0)
    }

    pub fn compute_median_distance(&self, from: usize, to: usize) -> f32 {
        self.compute_median(|world| (world[to].position - world[from].position).norm())
    }

    /// Computes the mean of a world-space `vector` in the local space of `joint`.
    pub fn compute_local_mean(&self, joint: usize, vector: impl Fn(&WorldPose) -> Vec3) -> Vec3 {
        self.iter().map(|world| world[joint].rotation.inverse() * vector(world)).sum::<Vec3>()
            / self.0.len() as f32
    }

    /// Computes the mean position of `target_joint` in the local space of `joint`.
    pub fn compute_local_position(&self, joint: usize, target_joint: usize) -> Vec3 {
        self.compute_local_mean(joint, |world| world[target_joint].position - world[joint].position)
    }

    /// Computes the normalised mean of a world-space `vector` in the local space of `joint`.
    pub fn fit_direction(&self, joint: usize, vector: impl Fn(&WorldPose) -> Vec3) -> Vec3 {
        self.compute_local_mean(joint, vector).try_normalize(1e-9).unwrap_or_else(Vec3::y)
    }

    /// Fits a frame on `joint` to the mean of `measure`, which returns a world position, an up direction (Y)
    /// and a left direction (X).
    pub fn fit_frame(&self, joint: usize, measure: impl Fn(&WorldPose) -> [Vec3; 3]) -> AttachmentFrame {
        let position = self.compute_local_mean(joint, |world| measure(world)[0] - world[joint].position);
        let [up, left] =
            [1, 2].map(|index| snap_to_axis(self.fit_direction(joint, |world| measure(world)[index])));
        AttachmentFrame { joint: Some(joint), local: Transform { rotation: orient_axes(left, up), position } }
    }
}

/// Returns the rotation that maps Y to the unit vector `up`, and X as close as possible to `left`.
pub(super) fn orient_axes(left: Vec3, up: Vec3) -> Quat {
    let forward = left.cross(&up).try_normalize(1e-6).unwrap_or_else(|| any_orthonormal_vector(up));
    Quat::face_towards(&forward, &up)
}

/// Bones are almost always aligned with a joint axis, so a small deviation is the actor's posture.
fn snap_to_axis(direction: Vec3) -> Vec3 {
    let axis = direction.iamax();
    if direction[axis].abs() > MIN_SNAP_COSINE {
        Vec3::ith(axis, direction[axis].signum())
    } else {
        direction
    }
}
