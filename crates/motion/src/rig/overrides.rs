//! User overrides of the rig analysis.

use serde::{Deserialize, Serialize};

use super::limbs::{self, LimbPair};
use super::statistics::SkeletonStatistics;
use super::{Limb, LimbKind, Side};
use crate::{Axis, Unit, UnknownJointError};

/// Known properties of a clip. Unspecified ones are detected from the clip.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hints {
    /// The file's unit of length.
    pub unit: Option<Unit>,
    /// The file's up axis.
    pub up: Option<Axis>,
    /// Joint roles specified by the user.
    pub rig: RigOverrides,
}

/// The content of a rig file. A limb lists its hip or shoulder, knee or elbow, and ankle or wrist, then
/// optionally its ball and tip. Limbs are specified in pairs, and two empty lists mean that the pair is
/// absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct RigOverrides {
    pub pelvis: Option<String>,
    pub head: Option<String>,
    pub left_leg: Option<Vec<String>>,
    pub right_leg: Option<Vec<String>>,
    pub left_arm: Option<Vec<String>>,
    pub right_arm: Option<Vec<String>>,
    pub left_front_leg: Option<Vec<String>>,
    pub right_front_leg: Option<Vec<String>>,
    /// Joints to exclude from the body, together with their descendants.
    pub ignore: Vec<String>,
}

/// A mismatch between a rig file and a skeleton.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum RigError {
    #[error("in the rig file, {0}")]
    UnknownJoint(#[from] UnknownJointError),
    #[error("the rig file gives only one of left_{0} and right_{0}; give both")]
    Unpaired(&'static str),
    #[error(
        "in the rig file, left_{0} and right_{0} must each list 3 to 5 joints of a separate branch, \
         each a descendant of the previous one at a nonzero distance"
    )]
    InvalidLimb(&'static str),
    #[error("the rig file gives both arms and front legs; keep one pair")]
    ArmsAndFrontLegs,
    #[error(
        "the limbs and the head must be descendants of the pelvis and not be ignored; correct the rig file"
    )]
    Disconnected,
}

impl RigOverrides {
    /// Returns `None` if the pair is unspecified, and `Some(None)` if it is specified as absent.
    pub(super) fn resolve_limb_pair(
        &self,
        statistics: &SkeletonStatistics<'_>,
        kind: LimbKind,
    ) -> Result<Option<Option<LimbPair>>, RigError> {
        let (key, name_lists) = match kind {
            LimbKind::Leg => ("leg", (&self.left_leg, &self.right_leg)),
            LimbKind::Arm => ("arm", (&self.left_arm, &self.right_arm)),
            LimbKind::FrontLeg => ("front_leg", (&self.left_front_leg, &self.right_front_leg)),
        };
        let (left, right) = match name_lists {
            (None, None) => return Ok(None),
            (Some(left), Some(right)) if left.is_empty() && right.is_empty() => return Ok(Some(None)),
            (Some(left), Some(right)) => (left, right),
            _ => return Err(RigError::Unpaired(key)),
        };
        let skeleton = statistics.skeleton;
        let find_joints =
            |names: &[String]| names.iter().map(|name| skeleton.find(name)).collect::<Result<Vec<_>, _>>();
        let (left, right) = (find_joints(left)?, find_joints(right)?);
        let build_limb = |side: Side, joints: &[usize], other_joints: &[usize]| {
            let is_descending = |joint_pair: &[usize]| {
                skeleton.is_descendant_of(joint_pair[1], joint_pair[0])
                    && statistics.compute_chain_length(joint_pair[0], joint_pair[1]) > 0.0
            };
            if !(3..=5).contains(&joints.len()) || !joints.windows(2).all(is_descending) {
                return None;
            }
            let excludes_other_limb = |&joint: &usize| {
                other_joints
                    .first()
                    .is_some_and(|&other_upper| !skeleton.is_descendant_of(other_upper, joint))
            };
            let base = skeleton.ancestors(joints[0]).take_while(excludes_other_limb).last()?;
            let limb =
                Limb { side, ..limbs::build_limb(statistics, kind, base, [joints[0], joints[1], joints[2]]) };
            Some(joints.get(3).map_or(limb.clone(), |&ball| Limb {
                ball: Some(ball),
                tip: joints.get(4).copied(),
                ..limb
            }))
        };
        let resolve_limb_pair =
            build_limb(Side::Left, &left, &right).zip(build_limb(Side::Right, &right, &left));
        Ok(Some(Some(resolve_limb_pair.ok_or(RigError::InvalidLimb(key))?.into())))
    }
}
