//! Errors of graph construction.

use gambol_edit::retarget::RetargetError;
use gambol_motion::{ClipError, UnknownJointError};

use super::rules::ClipTimeRangeError;
use crate::FileError;
use crate::search::SearchError;

/// The maximum frame count of a graph: 460 hours at 30 frames per second.
pub const MAX_FRAMES: usize = 50_000_000;

/// An error in building a graph.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum BuildError {
    #[error("there is no usable clip")]
    NoClips,
    #[error("the clips have more than {MAX_FRAMES} frames, the maximum for one graph; split them")]
    TooManyFrames,
    #[error(
        "the transitions between these clips form no cycle, so every walk would end; add a clip that repeats \
         (two full strides of a walk are enough) or raise `distance_threshold`"
    )]
    NoCycle,
    #[error("the forced transitions form no cycle, so every walk would end; force one that closes a cycle")]
    NoForcedCycle,
    #[error("`frame_rate` must be 5 to 240 fps, and `window_seconds` above zero and at most 2 s")]
    InvalidTiming,
    #[error("`distance_threshold` and `fallback_threshold` must be finite and above zero")]
    InvalidThreshold,
    #[error("`joint_weights` must be finite and non-negative, and at least one must be above zero")]
    InvalidWeights,
    #[error("[[force]] number {0} needs both `from` and `to`, at usable frames at least one window apart")]
    InvalidForceRule(usize),
    #[error("in the rules, {0}")]
    Rule(#[from] ClipTimeRangeError),
    #[error("in the weights, {0}")]
    UnknownJoint(#[from] UnknownJointError),
    #[error("{0}: {1}")]
    Preprocess(String, PreprocessError),
    #[error("{0} was not preprocessed by this library")]
    ClipMismatch(String),
    #[error("`links` were not selected from these `clips`")]
    LinkMismatch,
    #[error("the build was cancelled")]
    Cancelled,
    #[error("cannot store the character: {0}")]
    Model(String),
    #[error(transparent)]
    Search(SearchError),
    #[error(transparent)]
    File(#[from] FileError),
}

impl From<SearchError> for BuildError {
    fn from(error: SearchError) -> Self {
        if error == SearchError::Cancelled { Self::Cancelled } else { Self::Search(error) }
    }
}

/// The reason why a clip cannot be added to a graph.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum PreprocessError {
    #[error("it has fewer than 2 frames of motion")]
    Empty,
    #[error("it has gaps; fill them with `gambol clean`")]
    Gaps,
    #[error("its skeleton differs from that of {0}; build a separate graph for it")]
    SkeletonMismatch(String),
    #[error("its skeleton differs from that of {0}, and {1}")]
    NotRetargetable(String, RetargetError),
    #[error(transparent)]
    Clip(#[from] ClipError),
}
