//! Per-frame transfer of source poses to the target.

use gambol_motion::math::{rotation_between, slerp};
use gambol_motion::{Clip, ClipError, Frames, PoseMut, PoseRef, Quat, Transform, Vec3};

use super::analysis::RetargetRig;
use super::mapping::{AimConstraint, JointDriver, RotationSource, WorldRotationDriver};
use super::twist::TwistedBone;
use crate::parallel;
use crate::two_bone::compute_relative_transform;

/// A source and a target with their joint mapping.
pub(super) struct PoseTransfer<'a> {
    pub source: &'a RetargetRig,
    pub target: &'a RetargetRig,
    pub drivers: Vec<JointDriver>,
    /// Target leg length divided by source leg length: the scale of the root motion.
    pub leg_length_ratio: f32,
}

impl PoseTransfer<'_> {
    /// Transfers the poses of `clip` and scales the root motion, without ground alignment or foot lock.
    pub fn transfer_clip(&self, clip: &Clip) -> Result<Clip, ClipError> {
        let (skeleton, t_pose) = (&self.target.skeleton, &self.target.anatomy.t_pose);
        Clip::check_size(clip.frame_count(), skeleton.joint_count())?;
        let (rotations, translations) = (
            Frames::from_repeated_frame(clip.frame_count(), &t_pose.rotations),
            Frames::from_repeated_frame(clip.frame_count(), &t_pose.translations),
        );
        let mut result = Clip::new(skeleton.clone(), clip.frame_rate(), rotations, translations)?;
        let twisted_bones = TwistedBone::find_all(self.target, &self.drivers);
        parallel::for_each_pose_with(
            &mut result,
            |(source_world, world): &mut (Vec<_>, Vec<_>), frame, pose| {
                self.source.skeleton.compute_world_transforms_into(clip.pose(frame), source_world);
                self.transfer_rotations(clip.pose(frame), source_world, pose, world);
                twisted_bones.iter().for_each(|bone| bone.distribute_twist(skeleton, pose));
                self.transfer_root_motion(source_world, pose);
            },
        );
        Ok(result)
    }

    /// `world` is a scratch buffer for the target's world rotations.
    fn transfer_rotations(
        &self,
        source: PoseRef<'_>,
        source_world: &[Transform],
        pose: &mut PoseMut<'_>,
        world: &mut Vec<Quat>,
    ) {
        for (rotation, driver) in pose.rotations.iter_mut().zip(&self.drivers) {
            if let JointDriver::Copy(counterpart) = *driver {
                *rotation = source.rotations[counterpart];
            }
        }
        world.clear();
        for (joint, (driver, parent)) in self.drivers.iter().zip(self.target.skeleton.parents()).enumerate() {
            let parent_rotation = parent.map_or(Quat::identity(), |parent| world[parent]);
            world.push(if let JointDriver::Follow(world_driver) = driver {
                let world_rotation =
                    self.compute_world_rotation(joint, world_driver, source_world, pose.view());
                pose.rotations[joint] = parent_rotation.inverse() * world_rotation;
                pose.rotations[joint].renormalize_fast();
                world_rotation
            } else {
                parent_rotation * pose.rotations[joint]
            });
        }
    }

    /// Computes the world rotation of a driven joint.
    fn compute_world_rotation(
        &self,
        joint: usize,
        world_driver: &WorldRotationDriver,
        source_world: &[Transform],
        pose: PoseRef<'_>,
    ) -> Quat {
        let joint_delta =
            |joint: usize| source_world[joint].rotation * self.source.anatomy.world[joint].rotation.inverse();
        let interpolated_delta = |RotationSource { from, to, t }| {
            if from == to { joint_delta(from) } else { slerp(joint_delta(from), joint_delta(to), t) }
        };
        let relative_transform =
            |child: usize| compute_relative_transform(&self.target.skeleton, pose, joint, child);
        let delta = interpolated_delta(world_driver.rotation_source);
        let mut rotation = delta * self.target.anatomy.world[world_driver.effector].rotation;
        if world_driver.effector != joint {
            rotation *= relative_transform(world_driver.effector).rotation.inverse();
        }
        match world_driver.aim {
            AimConstraint::Free => rotation,
            AimConstraint::Bone { child, source_bone: [from, to] } => {
                rotation_between(
                    rotation * relative_transform(child).position,
                    source_world[to].position - source_world[from].position,
                ) * rotation
            }
            AimConstraint::Lean(rotation_source) => {
                rotation_between(delta * Vec3::y(), interpolated_delta(rotation_source) * Vec3::y())
                    * rotation
            }
        }
    }

    /// Positions the hips from the source's, scaling the ground position and the offset from standing height.
    fn transfer_root_motion(&self, source_world: &[Transform], pose: &mut PoseMut<'_>) {
        let (source, target) = (self.source, self.target);
        let standing_height = |character: &RetargetRig| {
            Vec3::y() * character.compute_hip_centre(|joint| character.anatomy.position(joint)).y
        };
        let floor_relative_hips = source.compute_hip_centre(|joint| source_world[joint].position)
            - Vec3::y() * source.floor_height();
        let goal =
            (floor_relative_hips - standing_height(source)) * self.leg_length_ratio + standing_height(target);

        let (skeleton, rig) = (&target.skeleton, &target.rig);
        if rig.root_motion_joints[0] != rig.pelvis_height_joint {
            let root = skeleton.compute_world_transform(pose.view(), rig.root_motion_joints[0]);
            let position = Vec3::new(goal.x, root.position.y, goal.z);
            skeleton.set_world_transform(pose, rig.root_motion_joints[0], Transform { position, ..root });
        }
        let hips =
            target.compute_hip_centre(|joint| skeleton.compute_world_transform(pose.view(), joint).position);
        rig.translate_pelvis(skeleton, pose, goal - hips);
    }
}
