//! The outcome of one constraint of a request.

use serde::Serialize;

/// The unit of a [`ConstraintResult`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum ErrorUnit {
    Metres,
    Degrees,
    Seconds,
    #[serde(rename = "share")]
    Fraction,
}

/// The error and tolerance of one constraint.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ConstraintResult {
    /// The name of the constraint, such as `waypoint 2, time`.
    #[serde(rename = "requirement")]
    pub constraint: String,
    /// The absolute error of the walk.
    #[serde(rename = "miss")]
    pub error: f32,
    /// The maximum error that satisfies the constraint.
    #[serde(rename = "allowed")]
    pub tolerance: f32,
    /// The unit of `error` and `tolerance`.
    #[serde(rename = "measure")]
    pub unit: ErrorUnit,
    /// Whether `error` is at most `tolerance`.
    pub is_met: bool,
}

impl ConstraintResult {
    pub(super) fn new(constraint: impl Into<String>, error: f32, tolerance: f32, unit: ErrorUnit) -> Self {
        Self { constraint: constraint.into(), error, tolerance, unit, is_met: error <= tolerance }
    }
}
