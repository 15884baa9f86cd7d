//! Each joint's degrees of freedom, stiffness and limit.

use std::sync::Arc;

use gambol_motion::{
    AnatomicalPart, Axis, Channel, CoordinateSystem, JointLimit, JointType, LimbKind, Rig, Segment, Skeleton,
    Take,
};

/// The degrees of freedom, stiffness and limit of one joint.
#[derive(Clone, Debug, PartialEq)]
pub struct JointDofs {
    /// The rotational degrees of freedom.
    pub joint_type: JointType,
    /// The regularization weight towards the reference pose, per square radian. Displacement is distributed
    /// over joints in inverse proportion to it.
    pub stiffness: f32,
    /// The regularization weight per square metre, or `None` if the joint cannot translate.
    pub translation_stiffness: Option<f32>,
    /// The rotation limit.
    pub limit: Option<JointLimit>,
}

impl JointDofs {
    /// A joint that keeps its reference pose.
    pub const FIXED: Self =
        Self { joint_type: JointType::Fixed, stiffness: 1.0, translation_stiffness: None, limit: None };
    /// An unlimited ball joint.
    pub const BALL: Self =
        Self { joint_type: JointType::Ball, stiffness: 1.0, translation_stiffness: None, limit: None };

    fn from_segment(segment: &Segment, rig: &Rig) -> Self {
        let is_arm = segment.limb.is_some_and(|limb| rig.limbs[limb].kind == LimbKind::Arm);
        let stiffness = match segment.part {
            _ if segment.joint_type == JointType::Fixed => Self::FIXED.stiffness,
            AnatomicalPart::Pelvis => 12.0,
            // A chain's total compliance is independent of its joint count.
            AnatomicalPart::Spine => 4.0 * rig.spine.len() as f32,
            AnatomicalPart::Neck | AnatomicalPart::Head => {
                1.5 * (rig.neck.len() + rig.head.iter().len()) as f32
            }
            AnatomicalPart::Girdle => 4.0,
            AnatomicalPart::UpperBone => 0.25,
            AnatomicalPart::LowerBone => 0.125,
            AnatomicalPart::Extremity if is_arm => 0.5,
            // An ankle that is stiffer than its hip keeps the knee over the toes.
            AnatomicalPart::Extremity => 1.5,
            AnatomicalPart::Tail | AnatomicalPart::Digit | AnatomicalPart::Other => 1.0,
        };
        Self {
            joint_type: segment.joint_type,
            stiffness,
            translation_stiffness: None,
            limit: segment.limit.clone(),
        }
    }
}

/// The solver's kinematic model of a skeleton, in metres with Y up.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub(super) skeleton: Arc<Skeleton>,
    pub(super) joints: Vec<JointDofs>,
    /// The body's size relative to the reference height. Length errors are divided by it.
    pub scale: f32,
    /// Whether a range or cone limit is widened to include a reference pose that violates it.
    pub widens_limits_to_reference_pose: bool,
}

impl Body {
    /// A body of unlimited ball joints with equal stiffness and no translation.
    pub fn loose(skeleton: Arc<Skeleton>) -> Self {
        let joint_dofs = |joint| if skeleton.is_end(joint) { JointDofs::FIXED } else { JointDofs::BALL };
        let joints = (0..skeleton.joint_count()).map(joint_dofs).collect();
        Self { skeleton, joints, scale: 1.0, widens_limits_to_reference_pose: false }
    }

    /// The whole body, with the joint types and limits of the character's body model. Stiffness is lowest in
    /// the limbs, higher in the spine and highest in the pelvis.
    pub fn of(take: &Take) -> Self {
        let (skeleton, rig) = (take.clip.skeleton(), &take.rig);
        let mut body = Self {
            skeleton: skeleton.clone(),
            joints: take
                .body_model()
                .segments
                .iter()
                .map(|segment| JointDofs::from_segment(segment, rig))
                .collect(),
            scale: rig.scale(),
            widens_limits_to_reference_pose: false,
        };
        for &joint in [rig.pelvis_height_joint].iter().chain(rig.root_motion_joints.iter().skip(1)) {
            body.joints[joint].translation_stiffness = Some(50.0 / body.scale.powi(2));
        }
        (0..skeleton.joint_count()).for_each(|joint| body.restrict_to_channels(joint, take.space));
        body
    }

    /// Fixes every joint outside the chain from `first_joint` to its descendant `last_joint`.
    pub fn only_chain(mut self, first_joint: usize, last_joint: usize) -> Self {
        let chain = self.skeleton.find_chain(first_joint, last_joint).unwrap_or_default();
        let outside_chain = self.joints.iter_mut().enumerate().filter(|(joint, _)| !chain.contains(joint));
        outside_chain.for_each(|(_, joint_dofs)| *joint_dofs = JointDofs::FIXED);
        self
    }

    /// The skeleton.
    pub fn skeleton(&self) -> &Arc<Skeleton> {
        &self.skeleton
    }

    /// Mutable access to the degrees of freedom of `joint`.
    pub fn joint_mut(&mut self, joint: usize) -> &mut JointDofs {
        &mut self.joints[joint]
    }

    /// Makes a joint with one rotation channel a hinge, and fixes a joint with none.
    fn restrict_to_channels(&mut self, joint: usize, coordinate_system: CoordinateSystem) {
        let axes: Vec<Axis> = rotation_axes(self.skeleton.channels(joint)).collect();
        let joint_type = &mut self.joints[joint].joint_type;
        *joint_type = match (*joint_type, &axes[..]) {
            (JointType::Fixed, _) | (_, []) => JointType::Fixed,
            (current, [only_axis]) => {
                let axis =
                    coordinate_system.convert_direction(CoordinateSystem::STANDARD, only_axis.unit_vector());
                JointType::Hinge(
                    if matches!(current, JointType::Hinge(bend_axis) if bend_axis.dot(&axis) < 0.0) {
                        -axis
                    } else {
                        axis
                    },
                )
            }
            (current, _) => current,
        };
    }
}

/// The axes of a joint's rotation channels, in composition order.
pub(super) fn rotation_axes(channels: &[Channel]) -> impl Iterator<Item = Axis> + Clone {
    channels
        .iter()
        .filter_map(|channel| if let Channel::Rotation(axis) = channel { Some(*axis) } else { None })
}
