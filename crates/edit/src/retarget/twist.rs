//! Distributes a limb's twist over its twist joints, which prevent candy-wrapper skinning artifacts at the
//! shoulder and the wrist.

use gambol_motion::math::align_hemisphere;
use gambol_motion::{PoseMut, Quat, Skeleton, Vec3};

use super::analysis::RetargetRig;
use super::mapping::JointDriver;
use crate::two_bone::compute_relative_transform;

/// One long bone that has twist joints.
pub(super) struct TwistedBone {
    /// The twist is measured on the second joint relative to the first.
    measured_joints: [usize; 2],
    /// The inverse of their relative rotation in the T-pose.
    inverse_t_pose_rotation: Quat,
    /// The bone direction in the T-pose, in the local space of the first joint.
    axis: Vec3,
    twist_joints: Vec<TwistJoint>,
}

/// A joint that receives a fraction of the twist.
struct TwistJoint {
    joint: usize,
    /// In the joint's local space.
    axis: Vec3,
    weight: f32,
    /// The next joint of the limb, which is counter-rotated.
    next: Option<usize>,
}

impl TwistedBone {
    /// Finds the target's long bones that have twist joints with no other driver.
    pub fn find_all(character: &RetargetRig, drivers: &[JointDriver]) -> Vec<Self> {
        let bones = character.rig.limbs.iter().flat_map(|limb| {
            let limb_parent = character.skeleton.parent(limb.upper).unwrap_or(limb.upper);
            // Shoulder twist increases along the upper bone, and wrist twist along the lower bone.
            [
                Self::new(character, drivers, [limb.upper, limb.middle], [limb_parent, limb.upper], -1.0),
                Self::new(character, drivers, [limb.middle, limb.end], [limb.middle, limb.end], 0.0),
            ]
        });
        bones.flatten().collect()
    }

    /// A joint's weight is `proximal_weight` plus its fractional position along the bone, from 0 to 1.
    fn new(
        character: &RetargetRig,
        drivers: &[JointDriver],
        [proximal, distal]: [usize; 2],
        measured_joints: [usize; 2],
        proximal_weight: f32,
    ) -> Option<Self> {
        let (skeleton, anatomy) = (&character.skeleton, &character.anatomy);
        let bone = anatomy.position(distal) - anatomy.position(proximal);
        let bone_fraction = |joint: usize| {
            (anatomy.position(joint) - anatomy.position(proximal)).dot(&bone) / bone.norm_squared()
        };
        let is_twist_joint = |&joint: &usize| {
            let lateral_offset =
                anatomy.position(joint) - anatomy.position(proximal) - bone * bone_fraction(joint);
            drivers[joint] == JointDriver::Fixed
                && !skeleton.is_end(joint)
                && lateral_offset.norm() < 0.1 * bone.norm()
                && (-0.01..1.01).contains(&bone_fraction(joint))
        };
        let to_local_axis =
            |joint: usize, world: Vec3| (anatomy.world[joint].rotation.inverse() * world).try_normalize(1e-9);

        let chain = skeleton.find_chain(proximal, distal)?;
        let leaves = skeleton
            .children(proximal)
            .iter()
            .copied()
            .filter(|&child| child != chain[1])
            .filter(is_twist_joint);
        let mut twist_joints: Vec<TwistJoint> = leaves
            .filter_map(|joint| {
                Some(TwistJoint {
                    joint,
                    axis: to_local_axis(joint, bone)?,
                    weight: proximal_weight + bone_fraction(joint),
                    next: None,
                })
            })
            .collect();
        if chain.len() > 2 && chain[1..chain.len() - 1].iter().all(is_twist_joint) && twist_joints.is_empty()
        {
            // The bones adjacent to the knee or elbow do not twist, so that it remains a hinge.
            let hinge_neighbour = if proximal_weight < 0.0 { chain[chain.len() - 2] } else { proximal };
            twist_joints.extend(chain.windows(2).filter(|link| link[0] != hinge_neighbour).filter_map(
                |link| {
                    let (joint, next) = (link[0], link[1]);
                    let axis = to_local_axis(joint, anatomy.position(next) - anatomy.position(joint))?;
                    Some(TwistJoint {
                        joint,
                        axis,
                        weight: proximal_weight + (bone_fraction(joint) + bone_fraction(next)) / 2.0,
                        next: Some(next),
                    })
                },
            ));
        }
        let inverse_t_pose_rotation = compute_relative_transform(
            skeleton,
            anatomy.t_pose.view(),
            measured_joints[0],
            measured_joints[1],
        )
        .rotation
        .inverse();
        Some(Self {
            measured_joints,
            inverse_t_pose_rotation,
            axis: to_local_axis(measured_joints[0], bone)?,
            twist_joints,
        })
        .filter(|bone| !bone.twist_joints.is_empty())
    }

    /// Rotates the twist joints, which must have their local T-pose rotations. No other joint moves.
    pub fn distribute_twist(&self, skeleton: &Skeleton, pose: &mut PoseMut<'_>) {
        let rotation = compute_relative_transform(
            skeleton,
            pose.view(),
            self.measured_joints[0],
            self.measured_joints[1],
        )
        .rotation
            * self.inverse_t_pose_rotation;
        let rotation = align_hemisphere(rotation, Quat::identity());
        let twist = 2.0 * rotation.imag().dot(&self.axis).atan2(rotation.w);
        for twist_joint in &self.twist_joints {
            let roll = Quat::from_scaled_axis(twist_joint.axis * (twist * twist_joint.weight));
            pose.rotations[twist_joint.joint] *= roll;
            if let Some(next) = twist_joint.next {
                pose.rotations[next] = roll.inverse() * pose.rotations[next];
            }
        }
    }
}
