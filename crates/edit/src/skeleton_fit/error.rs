//! The errors of a skeleton fit.

use gambol_motion::ClipError;

/// An error from [`fit_skeleton`](super::fit_skeleton).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum FitError {
    #[error("no joint has a position in any frame")]
    NoPositions,
    #[error("these {0} points are not the joints of a SMPL body, which has 22 or 24")]
    NotSmpl(usize),
    #[error(
        "these {point_count} points match the skeleton's {joint_count} joints neither by name nor by count"
    )]
    NoCorrespondence { point_count: usize, joint_count: usize },
    #[error("the distances between the points do not match the bone lengths of the corresponding joints")]
    BoneLengthMismatch,
    #[error("there are no positions for the pelvis joint {0:?}")]
    MissingPelvis(String),
    #[error(transparent)]
    Clip(#[from] ClipError),
}
