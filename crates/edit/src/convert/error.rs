//! The errors and warnings of a conversion.

use gambol_motion::{ClipError, SkeletonError, Time, UnknownJointError};

/// An error from a [`Conversion`](super::Conversion).
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum ConvertError {
    #[error(transparent)]
    Clip(#[from] ClipError),
    #[error(transparent)]
    Skeleton(#[from] SkeletonError),
    #[error(transparent)]
    UnknownJoint(#[from] UnknownJointError),
    #[error("no joint name matches the pattern {0:?}")]
    NoMatchingJoint(String),
    #[error("two joints would be named {0:?}")]
    DuplicateName(String),
    #[error("{time} is outside the clip, which has {frame_count} frames and lasts {seconds:.3}s")]
    TimeOutOfRange { time: Time, frame_count: usize, seconds: f64 },
    #[error("the range ends at {end}, before it starts at {start}")]
    ReversedRange { start: Time, end: Time },
    #[error("a T-pose needs a biped, and none was found; take the rest pose from a frame or a file")]
    NotBiped,
    #[error("scale must be a positive number, got {0}")]
    InvalidScale(f32),
}

/// A deviation of a conversion from its options.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum ConvertWarning {
    #[error("the clip ends at {last}f, before the range end {0}", last = .1)]
    EndClamped(Time, usize),
    #[error("these joints are not in the clip, so nothing was renamed for them: {}", .0.join(", "))]
    UnmatchedRenames(Vec<String>),
}
