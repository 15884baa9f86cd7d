//! Conversion of simulated points to joint rotations.

use std::sync::Arc;

use gambol_motion::math::rotation_between;
use gambol_motion::{Clip, Joint, PoseMut, Skeleton, SkeletonEdit, Take, Vec3};

use crate::{Bake, Error, SystemKind};

/// Applies to each joint of a chain the minimal rotation that aims its child at the child's target position.
pub(crate) fn aim_chain(skeleton: &Skeleton, pose: &mut PoseMut<'_>, joints: &[usize], targets: &[Vec3]) {
    for (pair, target) in joints.windows(2).zip(&targets[1..]) {
        let world_to_parent = skeleton.compute_parent_world_transform(pose.view(), pair[0]).inverse();
        let child_position =
            world_to_parent.transform_point(skeleton.compute_world_transform(pose.view(), pair[1]).position);
        let joint_position = pose.translations[pair[0]];
        pose.rotations[pair[0]] = rotation_between(
            child_position - joint_position,
            world_to_parent.transform_point(*target) - joint_position,
        ) * pose.rotations[pair[0]];
    }
}

/// The attachment of a set of strands to a skeleton.
#[derive(Clone, Debug)]
pub(crate) struct StrandAttachment {
    pub system_index: usize,
    /// `None` for strands anchored in world space.
    pub joint: Option<usize>,
    /// Rest positions of all points, in that joint's frame.
    pub rest_positions: Vec<Vec3>,
}

impl Bake {
    /// Returns the take with one joint chain added per strand. `ponytail_2_5` is point 5 of strand 2, counted
    /// from 0. The character's joints keep their indices.
    pub fn build_take_with_strands(&self) -> Result<Take, Error> {
        let (clip, source_skeleton) = (&self.take.clip, self.take.clip.skeleton());
        let mut joints: Vec<Joint> = source_skeleton.joints().collect();
        // Per strand: system index, index of its first point, and joint indices.
        let mut strands: Vec<(usize, usize, Vec<usize>)> = Vec::new();
        for attachment in &self.strand_attachments {
            let system = &self.systems[attachment.system_index];
            let SystemKind::Strands { widths, .. } = &system.kind else { continue };
            let (base_joint, local) = match attachment.joint {
                Some(end) if source_skeleton.is_end(end) => {
                    (source_skeleton.parent(end), source_skeleton.rest_pose().local(end))
                }
                Some(joint) => (Some(joint), Default::default()),
                None => {
                    joints.push(Joint::new(&system.name, None, Vec3::zeros()));
                    (Some(joints.len() - 1), Default::default())
                }
            };
            for (strand, points) in attachment.rest_positions.chunks(widths.len()).enumerate() {
                let (first_joint, mut parent, mut parent_position) =
                    (joints.len(), base_joint, Vec3::zeros());
                for (index, point) in points.iter().map(|&point| local.transform_point(point)).enumerate() {
                    let joint = match parent.filter(|_| index + 1 == points.len()) {
                        Some(parent) => {
                            Joint::end_site(parent, &joints[parent].name, point - parent_position)
                        }
                        None => Joint::new(
                            format!("{}_{strand}_{index}", system.name),
                            parent,
                            point - parent_position,
                        ),
                    };
                    (parent, parent_position) = (Some(joints.len()), point);
                    joints.push(joint);
                }
                strands.push((
                    attachment.system_index,
                    strand * points.len(),
                    (first_joint..joints.len()).collect(),
                ));
            }
        }
        let skeleton = Arc::new(Skeleton::new(joints)?);
        let mut extended_clip =
            Clip::from_rest_pose(skeleton.clone(), clip.frame_rate(), clip.frame_count())?;
        for ((mut pose, source_pose), frame) in extended_clip.poses_mut().zip(clip.poses()).zip(&self.frames)
        {
            pose.rotations[..source_skeleton.joint_count()].copy_from_slice(source_pose.rotations);
            pose.translations[..source_skeleton.joint_count()].copy_from_slice(source_pose.translations);
            for (system_index, first_point, joints) in &strands {
                aim_chain(&skeleton, &mut pose, joints, &frame[*system_index].positions[*first_point..]);
            }
        }
        extended_clip.make_rotations_continuous();
        let edit = SkeletonEdit::from_appended_joints(source_skeleton.joint_count(), skeleton.joint_count());
        let mut take = self.take.clone();
        take.replace_skeleton(extended_clip, &edit);
        Ok(take)
    }
}
