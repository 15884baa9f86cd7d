//! The stages of a gait.

use super::error::{GaitError, validate_range};

/// The maximum duration of a stage, and of a clip: one hour.
pub(super) const MAX_SECONDS: f32 = 3600.0;

/// A time interval with a constant target speed and turn rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// The duration.
    pub seconds: f32,
    /// Metres per second. The walk-to-run transition is between 1.9 and 2.4.
    pub speed: f32,
    /// Degrees per second; positive is left. At zero speed the character turns in place.
    pub turn_rate: f32,
    /// Whether the right hand waves.
    pub is_waving: bool,
}

impl Stage {
    /// A comfortable walking speed in metres per second.
    pub const WALK_SPEED: f32 = 1.3;
    /// A comfortable running speed in metres per second.
    pub const RUN_SPEED: f32 = 3.0;

    /// Creates a stage of straight locomotion at `speed` metres per second.
    pub const fn moving(speed: f32, seconds: f32) -> Self {
        Self { seconds, speed, turn_rate: 0.0, is_waving: false }
    }

    /// Creates an idle stage.
    pub const fn standing(seconds: f32) -> Self {
        Self::moving(0.0, seconds)
    }

    /// Returns this stage with `turn_rate` in degrees per second; positive is left.
    pub const fn turning(self, turn_rate: f32) -> Self {
        Self { turn_rate, ..self }
    }

    /// Returns this stage with the right hand waving.
    pub const fn waving(self) -> Self {
        Self { is_waving: true, ..self }
    }

    pub(super) fn is_standing(&self) -> bool {
        self.speed == 0.0 && self.turn_rate == 0.0
    }

    pub(super) fn validate(&self) -> Result<(), GaitError> {
        const MAX_LATERAL_ACCELERATION: f32 = 4.0; // m/s²
        validate_range("the stage duration in seconds", self.seconds, 0.0..=MAX_SECONDS)?;
        validate_range("the speed in m/s", self.speed, 0.0..=6.0)?;
        validate_range("the turn rate in degrees per second", self.turn_rate, -120.0..=120.0)?;
        let max_turn_rate = (MAX_LATERAL_ACCELERATION / self.speed.abs()).to_degrees().floor();
        if self.turn_rate.abs() > max_turn_rate {
            return Err(GaitError::TurnTooSharp {
                speed: self.speed,
                turn_rate: self.turn_rate,
                max_turn_rate,
            });
        }
        Ok(())
    }
}
