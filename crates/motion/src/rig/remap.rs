//! Transfer of a rig to a skeleton that has all its joints.

use super::{Limb, Rig};
use crate::{Quat, Vec3};

impl Rig {
    /// Returns the rig of a skeleton of `joint_count` joints, in which joint `j` has the index
    /// `new_joints[j]`. `axis_rotations` are as in [`SkeletonEdit`](crate::SkeletonEdit).
    pub(crate) fn remap(&self, new_joints: &[usize], joint_count: usize, axis_rotations: &[Quat]) -> Self {
        let map = |joint: usize| new_joints[joint];
        let map_all = |joints: &[usize]| joints.iter().copied().map(map).collect();
        let map_limb = |limb: &Limb| Limb {
            base: map(limb.base),
            upper: map(limb.upper),
            middle: map(limb.middle),
            end: map(limb.end),
            ball: limb.ball.map(map),
            tip: limb.tip.map(map),
            extremity: map_all(&limb.extremity),
            hinge_axis: axis_rotations.get(map(limb.middle)).map_or(limb.hinge_axis, |rotation| {
                (rotation.inverse() * Vec3::from(limb.hinge_axis)).into()
            }),
            ..*limb
        };
        let mut mirror_joints: Vec<usize> = (0..joint_count).collect();
        self.mirror_joints
            .iter()
            .enumerate()
            .for_each(|(joint, &other)| mirror_joints[map(joint)] = map(other));
        Self {
            pelvis: map(self.pelvis),
            spine: map_all(&self.spine),
            neck: map_all(&self.neck),
            head: self.head.map(map),
            tail: map_all(&self.tail),
            limbs: self.limbs.iter().map(map_limb).collect(),
            mirror_joints,
            body_joints: map_all(&self.body_joints),
            root_motion_joints: map_all(&self.root_motion_joints),
            pelvis_height_joint: map(self.pelvis_height_joint),
            height: self.height,
        }
    }
}
