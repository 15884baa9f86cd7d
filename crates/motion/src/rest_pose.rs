//! Rebasing a clip onto another rest pose.

use std::sync::Arc;

use crate::{Clip, Joint, PoseRef, Quat, Skeleton, SkeletonError};

impl Clip {
    /// Reorients every joint's local axes so that `rest` becomes the rest pose, with identity rotations.
    /// World-space joint positions are preserved. Scales are baked into the translations.
    pub fn with_rest_pose(&self, rest: PoseRef<'_>) -> Result<Self, SkeletonError> {
        let skeleton = self.skeleton();
        let rest_rotations: Vec<Quat> =
            skeleton.compute_world_transforms(rest).iter().map(|world| world.rotation).collect();
        let get_parent_rotation =
            |parent: &Option<usize>| parent.map_or(Quat::identity(), |parent| rest_rotations[parent]);
        let parent_rotations: Vec<Quat> = skeleton.parents().iter().map(get_parent_rotation).collect();
        let rebased_skeleton = Skeleton::new(skeleton.joints().enumerate().map(|(index, joint)| Joint {
            offset: parent_rotations[index] * rest.translations[index],
            rotation: Quat::identity(),
            ..joint
        }))?;
        let clip = self.without_scales().into_owned();
        let mut clip = clip.with_skeleton(Arc::new(rebased_skeleton)).expect("the joint count is unchanged");
        for pose in clip.poses_mut() {
            for joint in 0..rest_rotations.len() {
                pose.rotations[joint] =
                    parent_rotations[joint] * pose.rotations[joint] * rest_rotations[joint].inverse();
                pose.translations[joint] = parent_rotations[joint] * pose.translations[joint];
            }
        }
        Ok(clip)
    }
}
