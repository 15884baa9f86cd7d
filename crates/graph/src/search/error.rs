//! Errors of the search.

use super::window::MAX_WINDOW_FRAMES;

/// An invalid input to the search, or its cancellation. Each `clip` is an index into the sources.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum SearchError {
    #[error("the window length must be 1 to {MAX_WINDOW_FRAMES} frames")]
    InvalidWindow,
    #[error("there must be a weight for each of the {point_count} points, none negative and not all zero")]
    InvalidWeights { point_count: usize },
    #[error("clip {clip} must have as many points and values as the first clip, in every frame")]
    ShapeMismatch { clip: usize },
    #[error("frame {frame} of clip {clip} has a value that is NaN or above 1e6 in magnitude")]
    InvalidValue { clip: usize, frame: usize },
    #[error("clip {clip} must have one contact state for each frame")]
    ContactCountMismatch { clip: usize },
    #[error("the clips have more than 4 billion frames")]
    TooManyFrames,
    #[error("the pass belongs to a search over other clips")]
    PassMismatch,
    #[error("partition index {index} is out of range; the pass has {partition_count} partitions")]
    InvalidPartition { index: usize, partition_count: usize },
    #[error("pass {pass_index} needs exactly one result for each of its {partition_count} partitions")]
    ResultMismatch { pass_index: usize, partition_count: usize },
    #[error("the search was cancelled")]
    Cancelled,
}
