//! The anatomical interpretation of a rig, as a canonical T-pose that is constructed identically for every
//! rig.
//!
//! The rest pose is unreliable: it may be a T-pose, an A-pose, or have every bone along one axis. The T-pose
//! is therefore derived from bones, hinge axes and motion, and from the rest pose only if that is a standing
//! pose. Two rigs are in the same pose when their joints have equal world rotations relative to their
//! T-poses.

mod arm;
mod digits;
mod leg;
mod t_pose_builder;
mod trunk;

use gambol_motion::{Contacts, Floor, LimbKind, Pose, Take, Transform, Vec3};

pub(super) use self::digits::Digits;
use self::t_pose_builder::TPoseBuilder;
pub(super) use self::t_pose_builder::find_hinge_parent;

/// Default and maximum plausible height of a foot's lowest joint above the floor, in metres for a body of
/// reference height. The second pair is for a foot whose only joint is the ankle.
const SOLE_HEIGHTS: [(f32, f32); 2] = [(0.015, 0.055), (0.07, 0.12)];

#[derive(Clone, Debug)]
pub(super) struct Anatomy {
    /// Facing +Z, with the hips over the origin and the feet on y = 0. A quadruped stands on its hind legs.
    pub t_pose: Pose,
    /// The T-pose's world transforms.
    pub world: Vec<Transform>,
    /// The height of the lowest foot joint in the T-pose, in metres.
    pub sole_height: f32,
    /// The lowest common ancestor of both legs.
    pub leg_ancestor: usize,
    /// One for each of the rig's limbs.
    pub limbs: Vec<LimbParts>,
}

/// Joints of a limb that the rig analysis does not identify.
#[derive(Clone, Debug, Default)]
pub(super) struct LimbParts {
    pub clavicle: Option<usize>,
    /// The joint that rotates the palm or the sole.
    pub palm: usize,
    pub digits: Digits,
}

impl Anatomy {
    /// The rig must have legs. `contacts` has a row for each frame.
    pub fn estimate(take: &Take, contacts: &Contacts, floor: &Floor) -> Self {
        let mut builder = TPoseBuilder::new(take);
        let (skeleton, rig) = (builder.skeleton, builder.rig);
        // Reset the joints that carry the clip's root motion.
        for &joint in rig.root_motion_joints.iter().filter(|&&joint| joint != rig.pelvis_height_joint) {
            builder.pose.view_mut().set_local(joint, skeleton.rest_pose().local(joint));
        }
        trunk::pose_trunk(&mut builder);

        let rest = skeleton.compute_world_transforms(skeleton.rest_pose());
        let mut limbs = Vec::new();
        for (index, limb) in rig.limbs.iter().enumerate() {
            let clavicle = arm::find_clavicle(&builder, limb).filter(|_| limb.kind != LimbKind::Leg);
            let mut parts = LimbParts { clavicle, palm: limb.end, ..LimbParts::default() };
            if limb.kind == LimbKind::Arm {
                (parts.palm, parts.digits) =
                    (arm::find_palm(&builder, limb), Digits::detect(skeleton, limb, &rest));
                arm::pose_arm(&mut builder, limb, &parts.digits);
            } else {
                leg::pose_leg(&mut builder, limb, contacts, index);
            }
            limbs.push(parts);
        }

        let foot_joints = || rig.limbs[..2].iter().flat_map(|leg| &leg.extremity);
        let (default_height, max_height) = SOLE_HEIGHTS[usize::from(rig.limbs[0].ball.is_none())];
        let rest_height = foot_joints()
            .map(|&joint| rest[joint].position.y)
            .reduce(f32::min)
            .filter(|_| builder.has_standing_reference);
        let observed_height = contacts.0.as_flat().contains(&true).then_some(floor.sole_height);
        let is_plausible = |sole_height: &f32| (-0.005..max_height).contains(&(sole_height / rig.scale()));
        let sole_height = rest_height
            .into_iter()
            .chain(observed_height)
            .find(is_plausible)
            .map_or(default_height * rig.scale(), |height| height.max(0.0));

        let min_height = foot_joints().map(|&joint| builder.position(joint).y).fold(f32::INFINITY, f32::min);
        let shift = Vec3::new(-builder.hip_centre().x, sole_height - min_height, -builder.hip_centre().z);
        let mut t_pose = builder.pose;
        rig.translate_pelvis(skeleton, &mut t_pose.view_mut(), shift);
        let is_common_ancestor = |&joint: &usize| skeleton.is_descendant_of(rig.limbs[1].upper, joint);
        let leg_ancestor =
            skeleton.ancestors(rig.limbs[0].upper).find(is_common_ancestor).unwrap_or(rig.pelvis);
        Self {
            world: skeleton.compute_world_transforms(t_pose.view()),
            t_pose,
            sole_height,
            leg_ancestor,
            limbs,
        }
    }

    /// The world position of `joint` in the T-pose.
    pub fn position(&self, joint: usize) -> Vec3 {
        self.world[joint].position
    }
}
