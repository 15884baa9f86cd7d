//! Errors of blending, joining and looping.

use gambol_motion::{ClipError, Time, UnknownJointError};

use crate::retarget::RetargetError;

/// An invalid input clip or option. Messages number clips and keys from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum SynthesisError {
    #[error("at least two clips are required")]
    TooFewClips,
    #[error("{clip} has {frame_count} frame(s) of motion; at least {min_frame_count} are required")]
    TooShort { clip: String, frame_count: usize, min_frame_count: usize },
    #[error("{clip} has a gap at frame {frame}; fill it with `gambol clean` first")]
    Gap { clip: String, frame: usize },
    #[error("{clip} cannot be retargeted to the skeleton of {reference}: {reason}")]
    RetargetFailed { clip: String, reference: String, reason: Box<RetargetError> },
    #[error("{parameter} is at {time}, outside {clip}, which spans 0 to {duration:.2}s ({last_frame}f)")]
    TimeOutOfRange { parameter: String, time: Time, clip: String, duration: f64, last_frame: usize },
    #[error("{parameter} must be later than {previous}")]
    OutOfOrder { parameter: String, previous: String },
    #[error("{parameter} must have a positive duration, got {time}")]
    NonPositiveDuration { parameter: &'static str, time: Time },
    #[error("{parameter} needs {expected} values, one per {item}, but has {actual}")]
    CountMismatch { parameter: String, actual: usize, expected: usize, item: &'static str },
    #[error("{parameter}: the weight of {clip} is {weight}; it must be {valid_range}")]
    InvalidWeight { parameter: String, clip: String, weight: f32, valid_range: &'static str },
    #[error("{parameter}: every non-layer clip has weight 0; at least one needs a positive weight")]
    ZeroTotalWeight { parameter: String },
    #[error("{parameter} is at {percent}% of the result; it must be between 0% and 100%")]
    PercentOutOfRange { parameter: String, percent: f64 },
    #[error("the first clip is the base for additive layers, so it cannot be a layer")]
    FirstClipIsLayer,
    #[error("the mask of {clip}: {joint}. A mask can also name {body_parts}")]
    UnknownMaskName { clip: String, joint: UnknownJointError, body_parts: String },
    #[error("{clip} does not overlap the other clips in time; specify match times or use longer clips")]
    NoOverlap { clip: String },
    #[error("{clip} has too few frames between its entry cut and its exit cut")]
    InsufficientFrames { clip: String },
    #[error(
        "{clip} has no cycle of {min_period:.2}s to {max_period:.2}s; widen these limits or specify a range"
    )]
    NoCycle { clip: String, min_period: f64, max_period: f64 },
    #[error("the repeat count of a loop must be at least 1, got 0")]
    ZeroRepeatCount,
    #[error(transparent)]
    Clip(#[from] ClipError),
}
