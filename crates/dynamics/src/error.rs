//! Simulation errors.

use std::fmt::Display;

use gambol_motion::{ClipError, SkeletonError};

/// An error that prevents a scene from being simulated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("the simulation was cancelled")]
    Cancelled,
    /// A setting is out of range, does not match the character, or makes the simulation diverge.
    #[error("{setting}: {problem}")]
    InvalidSetting { setting: String, problem: String },
    #[error("unknown preset {name:?}; valid presets are {}", valid_names.join(", "))]
    UnknownPreset { name: String, valid_names: Vec<&'static str> },
    #[error("the clip has no frames")]
    NoFrames,
    #[error("the motion has a missing or out-of-range value at {0:.2} s; repair it with `gambol clean`")]
    InvalidPose(f64),
    #[error("each pose must match the simulation's skeleton, and the time step must be from 0 to 10 s")]
    InvalidFrame,
    #[error("the clip is not a loop: its last pose differs from its first; create one with `gambol loop`")]
    NotLooping,
    #[error(
        "the bake would exceed {} million points over all frames; reduce `rate`, `burst` or `lifetime`, or \
         use a shorter clip",
        max_point_count / 1_000_000
    )]
    BakeTooLarge { max_point_count: usize },
    #[error("cannot convert the strands to joints: {0}")]
    Skeleton(#[from] SkeletonError),
    #[error(transparent)]
    Clip(#[from] ClipError),
}

/// The name of a table in a scene file, as context for errors.
#[derive(Clone, Debug)]
pub(crate) struct SceneTable(pub String);

impl SceneTable {
    pub fn with_name(kind: &str, name: &str) -> Self {
        Self(format!("{kind} {name:?}"))
    }

    pub fn build_error(&self, key: &str, problem: impl Display) -> Error {
        Error::InvalidSetting { setting: format!("`{key}` of {}", self.0), problem: problem.to_string() }
    }

    pub fn require(&self, condition: bool, key: &str, problem: impl Display) -> Result<(), Error> {
        condition.ok_or_else(|| self.build_error(key, problem))
    }

    /// Checks that every value is in the inclusive range. NaN is rejected.
    pub fn check_range(
        &self,
        key: &str,
        values: impl IntoIterator<Item = f32>,
        [min, max]: [f32; 2],
    ) -> Result<(), Error> {
        match values.into_iter().find(|value| !(min..=max).contains(value)) {
            Some(value) => Err(self.build_error(key, format!("{value} is outside the range {min} to {max}"))),
            None => Ok(()),
        }
    }
}
