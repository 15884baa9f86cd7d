//! The skeleton to fit, and the neutral pose from which the fit starts.

use std::sync::Arc;

use gambol_motion::math::{align_hemisphere, median};
use gambol_motion::{Pose, Quat, Rig, Skeleton, Take, Transform, Vec3};

use super::tracks::SAMPLE_COUNT;

/// A skeleton in metres with Y up.
pub(super) struct FitModel {
    pub skeleton: Arc<Skeleton>,
    pub rig: Arc<Rig>,
    /// A natural pose. A joint that no point constrains keeps its rotation from this pose.
    pub neutral_pose: Pose,
    /// The world transforms of `neutral_pose`.
    pub world_transforms: Vec<Transform>,
    /// For each joint, whether its translation is solved instead of being a fixed bone offset.
    has_free_translation: Vec<bool>,
}

impl FitModel {
    /// In many files identity rotations give no natural pose, so the neutral pose is derived from the motion.
    pub fn from_take(take: &Take) -> Self {
        let (clip, skeleton) = (&take.clip, take.clip.skeleton().clone());
        let poses: Vec<_> = clip
            .sample_frame_indices(SAMPLE_COUNT)
            .map(|frame| clip.pose(frame))
            .filter(|pose| pose.is_finite())
            .collect();
        let mut neutral_pose = poses.first().copied().unwrap_or(skeleton.rest_pose()).to_pose();
        for joint in 0..skeleton.joint_count() {
            let (first_rotation, offset) = (neutral_pose.rotations[joint], neutral_pose.translations[joint]);
            let sum =
                poses.iter().map(|pose| align_hemisphere(pose.rotations[joint], first_rotation).into_inner());
            neutral_pose.rotations[joint] = match take.has_rest_frame {
                true => clip.rotations()[0][joint],
                false => {
                    Quat::new_normalize(sum.fold(first_rotation.into_inner(), |sum, rotation| sum + rotation))
                }
            };
            neutral_pose.translations[joint] = Vec3::from_fn(|axis, _| {
                median(poses.iter().map(|pose| pose.translations[joint][axis])).unwrap_or(offset[axis])
            });
        }
        let rig = take.rig.clone();
        let is_translated = |joint: usize| {
            let (offset, is_prop) = (neutral_pose.translations[joint], !rig.body_joints.contains(&joint));
            let is_animated =
                poses.iter().any(|pose| (pose.translations[joint] - offset).norm() > 0.01 * rig.height);
            let is_anchor =
                |ancestor: usize| ancestor != rig.pelvis && skeleton.is_descendant_of(rig.pelvis, ancestor);
            skeleton.parent(joint).is_none_or(is_anchor)
                || skeleton.is_descendant_of(rig.pelvis, joint)
                || rig.root_motion_joints.contains(&joint)
                || is_animated
                    && (is_prop || skeleton.children(joint).iter().all(|&child| skeleton.is_end(child)))
        };
        let has_free_translation = (0..skeleton.joint_count()).map(is_translated).collect();
        Self {
            world_transforms: skeleton.compute_world_transforms(neutral_pose.view()),
            has_free_translation,
            skeleton,
            rig,
            neutral_pose,
        }
    }

    /// Replaces the skeleton by one with the same joints and other offsets, whose rest pose becomes the
    /// neutral pose.
    pub fn with_skeleton(self, skeleton: Skeleton) -> Self {
        let neutral_pose = skeleton.rest_pose().to_pose();
        Self {
            world_transforms: skeleton.compute_world_transforms(neutral_pose.view()),
            skeleton: Arc::new(skeleton),
            neutral_pose,
            ..self
        }
    }

    /// Returns the world-space vector from joint `from` to joint `to` in the neutral pose.
    #[inline]
    pub fn neutral_offset(&self, from: usize, to: usize) -> Vec3 {
        self.world_transforms[to].position - self.world_transforms[from].position
    }

    /// Whether the translation of `joint` is solved instead of being a fixed bone offset.
    pub fn has_free_translation(&self, joint: usize) -> bool {
        self.has_free_translation[joint]
    }
}
