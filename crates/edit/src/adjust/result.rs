//! The result of an adjustment.

use gambol_motion::Take;

/// An adjusted clip and the residuals of its constraints.
#[derive(Clone, Debug, PartialEq)]
pub struct AdjustResult {
    /// Has the same frames as the source, including any rest frame.
    pub take: Take,
    /// One per pin, then per hold, then per balance constraint.
    pub constraints: Vec<ConstraintResult>,
    /// One per leg, in rig order.
    pub feet: Vec<FootResult>,
}

/// The maximum residual of one constraint over its frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ConstraintResult {
    /// Whether the residual is under 2 mm, at the reference body height, and half a degree.
    pub is_satisfied: bool,
    /// The frame with the largest residual.
    pub frame: usize,
    /// In metres; `None` if there is no position target, or no planted foot to balance on.
    pub distance: Option<f32>,
    /// In radians; `None` if there is no rotation target.
    pub angle: Option<f32>,
}

/// The errors of one foot, in metres.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FootResult {
    /// The maximum distance from the captured trajectory, on frames where the foot is constrained to it.
    pub drift: f32,
    /// The maximum footskate distance, caused by a constraint that moves a planted foot with no step within
    /// the radius.
    pub slide: f32,
}
