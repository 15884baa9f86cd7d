//! Rig analysis: identification of the pelvis, spine, head and limb joints.
//!
//! It uses the topology, bone lengths and a few sampled poses. Names only break near-ties, so a skeleton with
//! numbered joints is also supported.

mod analysis;
mod bone_offsets;
mod coordinate_detection;
mod limbs;
mod names;
mod overrides;
mod proportions;
mod remap;
mod statistics;
mod symmetry;
mod trunk;

use serde::{Deserialize, Serialize};

pub(crate) use analysis::analyse_rig;
pub use overrides::{Hints, RigError, RigOverrides};

use crate::math::project_to_ground;
use crate::{Clip, Frames, Placement, PoseMut, PoseRef, Skeleton, Transform, Vec3};

/// Left or right, from the character's point of view.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Side {
    Left,
    Right,
}

/// The anatomical type of a limb.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LimbKind {
    /// A biped's leg or a quadruped's hind leg.
    Leg,
    /// A quadruped's front leg.
    FrontLeg,
    /// A biped's arm.
    Arm,
}

impl LimbKind {
    /// The weight of the anatomical hinge axis relative to an observed one, whose weight is the cubed sine of
    /// its flexion angle. A straight elbow deviates laterally by up to 20 degrees, a knee by far less.
    pub fn hinge_prior_weight(self) -> f32 {
        if self == Self::Arm { 0.08 } else { 0.002 }
    }
}

/// A leg or an arm: a two-bone chain and its descendants. Twist joints may lie between the named joints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limb {
    /// Leg or arm.
    pub kind: LimbKind,
    /// Left or right.
    pub side: Side,
    /// The first joint that branches from the trunk, such as a clavicle; it may be `upper` itself.
    pub base: usize,
    /// The hip or shoulder.
    pub upper: usize,
    /// The knee or elbow.
    pub middle: usize,
    /// The ankle or wrist.
    pub end: usize,
    /// The ball of the foot or the knuckles; an End Site on a rig without toes.
    pub ball: Option<usize>,
    /// The tip of the longest toe or finger.
    pub tip: Option<usize>,
    /// `end` and all its descendants that belong to the body.
    pub extremity: Vec<usize>,
    /// The chain length from `upper` through `middle` to `end`, in metres.
    pub length: f32,
    /// The unit flexion axis of `middle`, in its local space. A positive rotation increases flexion.
    #[serde(rename = "hinge")]
    pub hinge_axis: [f32; 3],
}

impl Limb {
    /// The joints that can be in contact with the ground, from heel to toe.
    pub fn contact_joints(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        [Some(self.end), self.ball, self.tip].into_iter().flatten()
    }

    /// The limb's key in a rig file, such as `left_leg`.
    pub fn label(&self) -> String {
        let kind = ["leg", "front_leg", "arm"][self.kind as usize];
        format!("{}_{kind}", ["left", "right"][self.side as usize])
    }
}

/// The roles of a skeleton's joints. Every skeleton has a rig; one with no recognisable body has no limbs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rig {
    /// The root of the body's subtree.
    pub pelvis: usize,
    /// The chain from the pelvis (exclusive) to the common ancestor of the arms or front legs.
    pub spine: Vec<usize>,
    /// The joints between the spine and the head.
    pub neck: Vec<usize>,
    /// The joint that rotates the skull.
    pub head: Option<usize>,
    /// The longest chain that branches from the pelvis, excluding the spine and legs.
    pub tail: Vec<usize>,
    /// Left leg, right leg, then the left and right arm or front leg, where present.
    pub limbs: Vec<Limb>,
    /// Each joint's counterpart on the other side, or the joint itself.
    #[serde(rename = "mirror")]
    pub mirror_joints: Vec<usize>,
    /// The body's joints in ascending order, without static roots, props and helpers. The first is the
    /// pelvis.
    #[serde(rename = "body")]
    pub body_joints: Vec<usize>,
    /// The joints whose local transforms store the root motion: the body's first, then those of any props.
    #[serde(rename = "carriers")]
    pub root_motion_joints: Vec<usize>,
    /// The joint whose translation stores the pelvis's height.
    #[serde(rename = "riser")]
    pub pelvis_height_joint: usize,
    /// The body's standing height in metres, estimated from its bone lengths.
    pub height: f32,
}

impl Rig {
    /// The body height in metres for which thresholds are specified.
    pub const REFERENCE_HEIGHT: f32 = 1.7;

    /// The factor that scales a length or speed from [`Self::REFERENCE_HEIGHT`] to this body.
    pub fn scale(&self) -> f32 {
        self.height / Self::REFERENCE_HEIGHT
    }

    /// The supporting limbs. Contacts are indexed in this order.
    pub fn legs(&self) -> impl Iterator<Item = &Limb> + Clone {
        self.limbs.iter().filter(|limb| limb.kind != LimbKind::Arm)
    }

    /// Computes the world positions of each leg's `extremity` joints in every frame of `clip`.
    pub fn compute_foot_positions(&self, clip: &Clip) -> Vec<Frames<Vec3>> {
        clip.compute_joint_set_positions(self.legs().map(|leg| &leg.extremity))
    }

    /// The limb with this `kind` and `side`, if present.
    pub fn limb(&self, kind: LimbKind, side: Side) -> Option<&Limb> {
        self.limbs.iter().find(|limb| limb.kind == kind && limb.side == side)
    }

    /// Whether the body walks on four legs.
    pub fn is_quadruped(&self) -> bool {
        self.limbs.iter().any(|limb| limb.kind == LimbKind::FrontLeg)
    }

    /// The common ancestor of the arms or front legs.
    pub fn chest(&self) -> usize {
        self.spine.last().copied().unwrap_or(self.pelvis)
    }

    /// Selects the joints used to compare poses: the body without fingers, face or coincident joints.
    pub fn select_feature_joints(&self, bone_lengths: &[f32]) -> Vec<usize> {
        if self.limbs.is_empty() {
            return self.body_joints.clone();
        }
        let limbs = self.limbs.iter().flat_map(|limb| {
            let toes = limb.ball.filter(|_| limb.kind != LimbKind::Arm);
            [limb.upper, limb.middle, limb.end].into_iter().chain(toes)
        });
        let trunk = self.spine.iter().chain(&self.head).chain(self.tail.get(self.tail.len() / 2));
        let trunk = trunk.copied().filter(|&joint| bone_lengths[joint] > 0.0);
        let mut joints: Vec<usize> = [self.pelvis].into_iter().chain(trunk).chain(limbs).collect();
        joints.sort_unstable();
        joints.dedup();
        joints
    }

    /// Computes the ground position and heading of a Y-up `pose` from its pelvis, hips and shoulders.
    pub fn compute_root_transform(&self, skeleton: &Skeleton, pose: PoseRef<'_>) -> Placement {
        let pelvis = skeleton.compute_world_transform(pose, self.pelvis);
        let compute_left_vector = |limb: &Limb| {
            let offset = skeleton.compute_world_transform(pose, limb.upper).position - pelvis.position;
            if limb.side == Side::Left { offset } else { -offset }
        };
        let left = self.limbs.iter().map(compute_left_vector).sum::<Vec3>().try_normalize(1e-6);
        let left = left.unwrap_or_else(|| pelvis.rotation * Vec3::x());
        Placement::new(project_to_ground(pelvis.position), (-left.z).atan2(left.x))
    }

    /// Applies a rigid world-space `transform` to `pose`. A static root above the body is unchanged.
    pub fn apply_root_transform(&self, skeleton: &Skeleton, pose: &mut PoseMut<'_>, transform: Transform) {
        for &joint in &self.root_motion_joints {
            skeleton.set_world_transform(
                pose,
                joint,
                transform * skeleton.compute_world_transform(pose.view(), joint),
            );
        }
    }

    /// Translates the body by a world-space `displacement`. A root that tracks the ground is unchanged.
    pub fn translate_pelvis(&self, skeleton: &Skeleton, pose: &mut PoseMut<'_>, displacement: Vec3) {
        let parent_transform = skeleton.compute_parent_world_transform(pose.view(), self.pelvis_height_joint);
        pose.translations[self.pelvis_height_joint] += parent_transform.rotation.inverse() * displacement;
    }
}
