//! Validation errors of gait parameters.

use std::ops::RangeInclusive;

use gambol_motion::ClipError;

/// Why a [`Gait`](super::Gait) is invalid.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum GaitError {
    #[error("{parameter} must be between {} and {}, got {value}", range.start(), range.end())]
    OutOfRange { parameter: &'static str, value: f32, range: RangeInclusive<f32> },
    #[error(
        "a turn rate of {turn_rate} degrees per second is too high at {speed} m/s; reduce the speed, or \
         limit the turn rate to {max_turn_rate:.0}"
    )]
    TurnTooSharp { speed: f32, turn_rate: f32, max_turn_rate: f32 },
    #[error(transparent)]
    Clip(#[from] ClipError),
}

pub(super) fn validate_range(
    parameter: &'static str,
    value: f32,
    range: RangeInclusive<f32>,
) -> Result<(), GaitError> {
    range.contains(&value).ok_or(GaitError::OutOfRange { parameter, value, range })
}
