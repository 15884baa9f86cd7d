//! The properties of one rigid body segment.

use super::attachment::AttachmentFrame;
use crate::{Limb, Transform, Vec3};

/// The anatomical role of a segment or capsule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AnatomicalPart {
    /// The root of the body.
    Pelvis,
    /// The trunk above the pelvis, including the chest.
    Spine,
    /// The chain between the chest and the head.
    Neck,
    /// The skull.
    Head,
    /// The rig's tail chain.
    Tail,
    /// The chain between the trunk and a hip or shoulder, such as a clavicle.
    Girdle,
    /// A thigh or an upper arm.
    UpperBone,
    /// A shank or a forearm.
    LowerBone,
    /// A hand, foot or paw.
    Extremity,
    /// A finger or toe.
    Digit,
    /// Hair, a wing, a helper, a prop, or any joint of a skeleton with no recognisable body.
    Other,
}

/// The rotational degrees of freedom of a joint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JointType {
    /// No rotation.
    Fixed,
    /// Rotation about any axis.
    Ball,
    /// Rotation about one unit axis in the joint's local space.
    Hinge(Vec3),
}

/// A limit on a joint's local rotation. Angles are in radians.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum JointLimit {
    /// The range of a hinge's angle from the rest pose.
    Range { min: f32, max: f32 },
    /// The maximum angle from the rest pose, about any axis.
    Cone(f32),
    /// The maximum angle from the reference pose (the animated pose that a solver starts from), about any axis.
    MaxDeviation(f32),
    /// The flexion range of the knee or elbow of `limb`. Flexion is zero when the limb is straight.
    Bend { limb: Limb, min: f32, max: f32 },
}

/// The rigid part of the body that one joint moves.
#[derive(Clone, Debug, PartialEq)]
pub struct Segment {
    /// The anatomical role. A twist joint inside a bone has that bone's part, and a fixed joint.
    pub part: AnatomicalPart,
    /// The index in [`Rig::limbs`](crate::Rig::limbs) of the limb whose subtree contains the joint.
    pub limb: Option<usize>,
    /// The fraction of the body's mass; the sum over all segments is 1. Zero for twist joints, digits and props.
    pub mass_fraction: f32,
    /// The centre of mass in the joint's local space, in metres.
    pub centre_of_mass: Vec3,
    /// The degrees of freedom relative to the parent segment.
    pub joint_type: JointType,
    /// The joint's range of motion; `None` if it is unlimited or fixed.
    pub limit: Option<JointLimit>,
}

/// A tapered capsule: the convex hull of two spheres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodyCapsule {
    /// The index of the segment, and so of the joint, that the capsule belongs to.
    pub segment: usize,
    /// The part that it models. It can differ from the segment's: a wing or the shoulders belong to the chest.
    pub part: AnatomicalPart,
    /// The frames whose origins are the spheres' centres. They may follow different joints, so that the
    /// surface stays closed when a joint bends.
    pub ends: [AttachmentFrame; 2],
    /// The spheres' radii in metres.
    pub radii: [f32; 2],
}

impl BodyCapsule {
    /// Computes the world positions of the spheres' centres from the `world` transforms of all joints.
    #[inline]
    pub fn compute_world_ends(&self, world: &[Transform]) -> [Vec3; 2] {
        self.ends.map(|end| end.compute_world_transform(world).position)
    }
}
