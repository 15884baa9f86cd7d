//! Skeleton statistics: the input of the rig analysis.

use std::ops::Range;

use crate::math::quantile;
use crate::{Clip, Frames, Skeleton, Transform, Vec3};

/// The number of sampled poses. More do not change the result, and a library has thousands of clips.
const POSE_SAMPLE_COUNT: usize = 32;

/// Bone lengths and sampled poses, in the clip's coordinate system.
pub(super) struct SkeletonStatistics<'a> {
    pub skeleton: &'a Skeleton,
    /// Each joint's distance from its parent.
    pub bone_lengths: Vec<f32>,
    /// The maximum displacement of each joint's local translation from the first sampled pose.
    pub translation_ranges: Vec<f32>,
    /// The length of the longest chain that starts at each joint's parent and passes through the joint.
    pub chain_lengths: Vec<f32>,
    /// The number of joints in each joint's subtree.
    pub subtree_sizes: Vec<usize>,
    /// World transforms of the sampled poses; never empty.
    pub world_transforms: Frames<Transform>,
    /// World transforms of the rest pose.
    pub rest_transforms: Vec<Transform>,
    /// Whether the poses were sampled from the clip. If not, the rest pose is the only sample.
    pub has_motion: bool,
    /// Whether position channels shrink much of the skeleton to zero length, as they do when they were meant
    /// to be added to the offsets. No body can be detected in such a skeleton.
    pub is_collapsed: bool,
}

impl<'a> SkeletonStatistics<'a> {
    pub fn from_clip(clip: &'a Clip) -> Self {
        let skeleton = &**clip.skeleton();
        let mut samples = clip.to_empty();
        samples.reserve(POSE_SAMPLE_COUNT);
        for pose in clip
            .sample_frame_indices(POSE_SAMPLE_COUNT)
            .map(|frame| clip.pose(frame))
            .filter(|pose| pose.is_finite())
        {
            samples.push(pose);
        }
        let has_motion = !samples.is_empty();
        if !has_motion {
            samples.push(skeleton.rest_pose());
        }
        let translation_ranges = (0..skeleton.joint_count()).map(|joint| {
            let track = samples.translations().column(joint);
            track
                .map(|translation| (translation - samples.translations()[0][joint]).norm())
                .fold(0.0, f32::max)
        });
        let bone_lengths = samples.compute_bone_lengths();
        let (mut chain_lengths, mut subtree_sizes) = (bone_lengths.clone(), vec![1; skeleton.joint_count()]);
        for (joint, parent) in skeleton.parents().iter().enumerate().rev() {
            if let Some(parent) = *parent {
                chain_lengths[parent] =
                    chain_lengths[parent].max(bone_lengths[parent] + chain_lengths[joint]);
                subtree_sizes[parent] += subtree_sizes[joint];
            }
        }
        let length_ratios = skeleton
            .rest_pose()
            .translations
            .iter()
            .zip(&bone_lengths)
            .map(|(offset, length)| length / offset.norm());
        let length_ratios = length_ratios.filter(|ratio| ratio.is_finite());
        let intact_ratio = quantile(length_ratios.clone(), 0.9).unwrap_or(1.0);
        let collapsed_count = length_ratios.filter(|&ratio| ratio < 0.01 * intact_ratio).count();
        Self {
            skeleton,
            translation_ranges: translation_ranges.collect(),
            is_collapsed: 3 * collapsed_count > skeleton.joint_count(),
            bone_lengths,
            chain_lengths,
            subtree_sizes,
            world_transforms: samples.compute_world_transforms(),
            rest_transforms: skeleton.compute_world_transforms(skeleton.rest_pose()),
            has_motion,
        }
    }

    pub fn pose_indices(&self) -> Range<usize> {
        0..self.world_transforms.len()
    }

    pub fn position(&self, pose: usize, joint: usize) -> Vec3 {
        self.world_transforms[pose][joint].position
    }

    /// Computes the fraction of the sampled poses that satisfy `predicate`.
    pub fn compute_pose_fraction(&self, predicate: impl Fn(usize) -> bool) -> f32 {
        self.pose_indices().filter(|&pose| predicate(pose)).count() as f32
            / self.world_transforms.len() as f32
    }

    /// Whether `joint` translates freely, as a prop or an IK target does, instead of having a fixed bone
    /// length.
    pub fn is_free_floating(&self, joint: usize) -> bool {
        self.translation_ranges[joint] > 0.5 * self.bone_lengths[joint]
    }

    /// Returns the joints of the longest chain that starts at `start_joint`.
    pub fn find_longest_chain(&self, start_joint: usize) -> Vec<usize> {
        std::iter::successors(Some(start_joint), |&joint| {
            self.find_longest_branch(self.skeleton.children(joint).iter().copied())
        })
        .collect()
    }

    /// Returns the element of `joints` with the greatest chain length; ties go to the first.
    pub fn find_longest_branch(&self, joints: impl Iterator<Item = usize>) -> Option<usize> {
        joints.min_by(|&a, &b| self.chain_lengths[b].total_cmp(&self.chain_lengths[a]))
    }

    /// Sums the bone lengths from `start_joint` to its descendant `end_joint`.
    pub fn compute_chain_length(&self, start_joint: usize, end_joint: usize) -> f32 {
        self.skeleton
            .ancestors(end_joint)
            .take_while(|&joint| joint > start_joint)
            .map(|joint| self.bone_lengths[joint])
            .sum()
    }

    /// Returns the lowest common ancestor of `joints`, which may be one of them.
    pub fn find_common_ancestor(&self, joints: &[usize]) -> Option<usize> {
        let is_common_ancestor =
            |&ancestor: &usize| joints.iter().all(|&joint| self.skeleton.is_descendant_of(joint, ancestor));
        self.skeleton.ancestors(*joints.first()?).find(is_common_ancestor)
    }
}
