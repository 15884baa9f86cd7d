//! Joint limits as costs.

use gambol_motion::math::{angle_between, wrap_angle};
use gambol_motion::{PoseRef, Quat};

use super::cost::project_onto;
use super::skeleton_state::compute_log_map;
use super::{Body, Cost, Dimension, JacobianBlock, JointLimit, JointType, Rank, SkeletonState, Term, Vector};
use crate::two_bone::TwoBone;

/// The minimum distance in radians of a hinge's initial angle from its limits. A straight limb is singular:
/// its length has zero derivative with respect to the bend.
const INITIAL_HINGE_MARGIN: f32 = 0.3;

/// Keeps a joint's local rotation within `max_angle` of `centre`.
#[derive(Clone, Copy, Debug)]
pub(super) struct ConeLimit {
    pub joint: usize,
    pub centre: Quat,
    pub max_angle: f32,
}

impl Cost for ConeLimit {
    fn error(&self, pose: &SkeletonState<'_>, jacobian_blocks: &mut Vec<JacobianBlock>) -> Vector {
        let deviation =
            compute_log_map(self.centre.inverse().cast::<f64>() * pose.local_rotation(self.joint));
        let derivative =
            project_onto(pose.rotation(self.joint) * deviation.try_normalize(0.0).unwrap_or_default());
        jacobian_blocks.push(JacobianBlock::from_rotation(self.joint, derivative));
        jacobian_blocks.extend(
            pose.skeleton()
                .parent(self.joint)
                .map(|parent| JacobianBlock::from_rotation(parent, -derivative)),
        );
        Vector::x() * (deviation.norm() - f64::from(self.max_angle))
    }

    fn dimension(&self) -> Dimension {
        Dimension::Angle
    }

    fn is_bound(&self) -> bool {
        true
    }
}

impl Body {
    /// Returns the rule that enforces the limit of `joint` for displacements from `reference_pose`.
    pub(crate) fn build_limit_term(&self, joint: usize, reference_pose: PoseRef<'_>) -> Option<Term> {
        let (joint_dofs, reference_rotation) = (&self.joints[joint], reference_pose.rotations[joint]);
        let limit = joint_dofs.limit.as_ref()?;
        let should_widen = self.widens_limits_to_reference_pose || matches!(limit, JointLimit::Bend { .. });
        let (centre, max_angle) = match (limit, joint_dofs.joint_type) {
            (_, JointType::Fixed) => return None,
            (&JointLimit::MaxDeviation(max_angle), _) => (reference_rotation, max_angle),
            (&JointLimit::Cone(max_angle), _) => {
                let rest = self.skeleton.rest_pose().rotations[joint];
                (
                    rest,
                    if should_widen {
                        max_angle.max(angle_between(rest, reference_rotation))
                    } else {
                        max_angle
                    },
                )
            }
            (_, JointType::Ball) => return None,
            (_, JointType::Hinge(axis)) => {
                let [min, max] = self.compute_hinge_range(joint, reference_pose)?;
                let (min, max) = if should_widen { (min.min(0.0), max.max(0.0)) } else { (min, max) };
                (reference_rotation * Quat::from_scaled_axis(axis * min.midpoint(max)), (max - min) / 2.0)
            }
        };
        Some(Term::new(Rank::Rule, ConeLimit { joint, centre, max_angle }))
    }

    /// Clamps `guess`, the initial displacement of a limited hinge, to the interior of its range.
    pub(crate) fn clamp_initial_angle(&self, joint: usize, reference_pose: PoseRef<'_>, guess: f64) -> f64 {
        self.compute_hinge_range(joint, reference_pose).map_or(guess, |[min, max]| {
            let margin = INITIAL_HINGE_MARGIN.min((max - min) / 2.0);
            guess.max((min + margin).into()).min((max - margin).into())
        })
    }

    /// The minimum and maximum displacement angle of a limited hinge, relative to `pose`.
    fn compute_hinge_range(&self, joint: usize, pose: PoseRef<'_>) -> Option<[f32; 2]> {
        let JointType::Hinge(axis) = self.joints[joint].joint_type else { return None };
        let (range, angle) = match self.joints[joint].limit.as_ref()? {
            JointLimit::Bend { limb, min, max } => {
                ([*min, *max], TwoBone::from_pose(&self.skeleton, limb, pose).bend)
            }
            &JointLimit::Range { min, max } => {
                let rotation = self.skeleton.rest_pose().rotations[joint].inverse() * pose.rotations[joint];
                ([min, max], 2.0 * rotation.imag().dot(&axis).atan2(rotation.w))
            }
            JointLimit::Cone(_) | JointLimit::MaxDeviation(_) => return None,
        };
        let middle = range[0].midpoint(range[1]);
        Some(range.map(|bound| bound - middle - wrap_angle(angle - middle)))
    }
}
