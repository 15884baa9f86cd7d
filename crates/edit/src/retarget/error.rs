//! The errors of retargeting.

use gambol_motion::{ClipError, UnknownJointError};

/// Why motion cannot be retargeted between two rigs.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum RetargetError {
    #[error(
        "{0} is not a humanoid: no pair of legs was detected; if it has one, list its joints in a rig file"
    )]
    NoLegs(String),
    #[error(
        "{quadruped} is a quadruped and {biped} is a biped, so motion cannot be retargeted between them; \
         if that is wrong, list the arms or front legs in a rig file"
    )]
    MorphologyMismatch { quadruped: String, biped: String },
    #[error("{name} has a gap at frame {frame}; clean it first")]
    Gap { name: String, frame: usize },
    #[error("the contacts must have one row per frame of {0} and one column per foot")]
    ContactShapeMismatch(String),
    #[error("in {name}, {joint}")]
    UnknownJoint { name: String, joint: UnknownJointError },
    #[error(transparent)]
    Clip(#[from] ClipError),
}
