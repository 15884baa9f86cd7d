//! The character's skeleton, in metres. The rest pose is a T-pose that faces +Z, with the left side at +X.

use std::sync::Arc;

use gambol_motion::{Joint, PoseMut, Quat, Skeleton, Transform, Vec3};

/// The length of the thigh, and of the shin.
pub const LEG_BONE_LENGTH: f32 = 0.425;
/// The left hip joint, relative to the pelvis.
pub const HIP_OFFSET: Vec3 = Vec3::new(0.09, -0.06, 0.0);
/// The ankle's height above the sole.
pub const ANKLE_HEIGHT: f32 = 0.08;
/// The contact point of the heel and the ball joint, both relative to the ankle.
pub const HEEL_OFFSET: Vec3 = Vec3::new(0.0, -ANKLE_HEIGHT, -0.05);
pub const BALL_OFFSET: Vec3 = Vec3::new(0.0, -0.06, 0.135);
/// The contact point of the toes, relative to the ball joint.
pub const TOE_TIP_OFFSET: Vec3 = Vec3::new(0.0, -ANKLE_HEIGHT - BALL_OFFSET.data.0[0][1], 0.06);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

pub const SIDES: [Side; 2] = [Side::Left, Side::Right];

impl Side {
    /// The sign of X on this side.
    pub fn sign(self) -> f32 {
        if self == Self::Left { 1.0 } else { -1.0 }
    }

    pub fn opposite(self) -> Self {
        SIDES[1 - self as usize]
    }

    /// Mirrors a left-side `point` to this side.
    pub fn mirror(self, point: Vec3) -> Vec3 {
        Vec3::new(point.x * self.sign(), point.y, point.z)
    }
}

/// A serial chain of joints with their offsets, and the End Site offset of the last.
struct Chain<const N: usize> {
    joints: [(&'static str, Vec3); N],
    tip: Vec3,
}

const SPINE: Chain<5> = Chain {
    joints: [
        ("Spine", Vec3::new(0.0, 0.09, -0.005)),
        ("Spine1", Vec3::new(0.0, 0.12, 0.0)),
        ("Spine2", Vec3::new(0.0, 0.13, -0.005)),
        ("Neck", Vec3::new(0.0, 0.16, -0.005)),
        ("Head", Vec3::new(0.0, 0.09, 0.02)),
    ],
    tip: Vec3::new(0.0, 0.18, 0.0),
};
/// Index of Spine2, the parent of the arms.
const CHEST_INDEX: usize = 3;

const ARM: Chain<4> = Chain {
    joints: [
        ("Shoulder", Vec3::new(0.03, 0.115, 0.0)),
        ("Arm", Vec3::new(0.145, -0.02, 0.0)),
        ("ForeArm", Vec3::new(0.29, 0.0, 0.0)),
        ("Hand", Vec3::new(0.255, 0.0, 0.0)),
    ],
    tip: Vec3::new(0.16, 0.0, 0.0),
};

const LEG: Chain<4> = Chain {
    joints: [
        ("UpLeg", HIP_OFFSET),
        ("Leg", Vec3::new(0.0, -LEG_BONE_LENGTH, 0.0)),
        ("Foot", Vec3::new(0.0, -LEG_BONE_LENGTH, 0.0)),
        ("ToeBase", BALL_OFFSET),
    ],
    tip: TOE_TIP_OFFSET,
};

impl<const N: usize> Chain<N> {
    fn append_to(&self, joints: &mut Vec<Joint>, mut parent: usize, side: Option<Side>) {
        let prefix = side.map_or_default(|side| ["Left", "Right"][side as usize]);
        let mirror_offset = |offset| side.map_or(offset, |side| side.mirror(offset));
        for (name, offset) in self.joints {
            joints.push(Joint::new(format!("{prefix}{name}"), Some(parent), mirror_offset(offset)));
            parent = joints.len() - 1;
        }
        joints.push(Joint::end_site(parent, &joints[parent].name, mirror_offset(self.tip)));
    }
}

pub fn build_skeleton() -> Arc<Skeleton> {
    let mut joints = vec![Joint::new("Hips", None, Vec3::zeros())];
    SPINE.append_to(&mut joints, 0, None);
    SIDES.into_iter().for_each(|side| ARM.append_to(&mut joints, CHEST_INDEX, Some(side)));
    SIDES.into_iter().for_each(|side| LEG.append_to(&mut joints, 0, Some(side)));
    Arc::new(Skeleton::new(joints).expect("the chains are finite and list parents first"))
}

/// The pelvis transform and the world rotation of every other joint, each chain in parent-first order.
pub struct WorldPose {
    pub pelvis: Transform,
    pub spine: [Quat; 5],
    pub arms: [[Quat; 4]; 2],
    pub legs: [[Quat; 4]; 2],
}

impl WorldPose {
    /// Converts to local transforms in `pose`, a pose of [`build_skeleton`].
    pub fn write_local_pose(&self, pose: &mut PoseMut<'_>) {
        pose.set_local(0, self.pelvis);
        let (pelvis, chest) = (self.pelvis.rotation, self.spine[CHEST_INDEX - 1]);
        let ([left_arm, right_arm], [left_leg, right_leg]) = (&self.arms, &self.legs);
        let chains: [(Quat, &[Quat]); 5] = [
            (pelvis, &self.spine),
            (chest, left_arm),
            (chest, right_arm),
            (pelvis, left_leg),
            (pelvis, right_leg),
        ];
        let mut first_joint = 1;
        for (mut parent_rotation, chain) in chains {
            for (local, &world) in pose.rotations[first_joint..].iter_mut().zip(chain) {
                *local = Quat::new_normalize((parent_rotation.inverse() * world).into_inner());
                parent_rotation = world;
            }
            first_joint += chain.len() + 1;
        }
    }
}

/// A rotation about X; positive tilts the up axis forwards.
pub fn pitch_degrees(degrees: f32) -> Quat {
    Quat::from_axis_angle(&Vec3::x_axis(), degrees.to_radians())
}

/// A rotation about Z; positive raises the left side.
pub fn roll_degrees(degrees: f32) -> Quat {
    Quat::from_axis_angle(&Vec3::z_axis(), degrees.to_radians())
}

/// A rotation about Y; positive turns left.
pub fn yaw_degrees(degrees: f32) -> Quat {
    gambol_motion::math::rotation_from_yaw(degrees.to_radians())
}
