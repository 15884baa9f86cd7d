//! The interface of IK cost functions.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{JacobianBlock, Matrix, SkeletonState, Vector};

/// An error function of up to three components, with its analytic Jacobian.
///
/// A cost is independent of hinges, locked joints and splines. It gives the derivative of its error with
/// respect to world-space joint motion, and the solver applies the chain rule.
pub trait Cost: Debug + Send + Sync {
    /// Returns the error in `pose`, and pushes a [`JacobianBlock`] for each joint that the error depends on.
    fn error(&self, pose: &SkeletonState<'_>, jacobian_blocks: &mut Vec<JacobianBlock>) -> Vector;

    /// The physical dimension of the error.
    fn dimension(&self) -> Dimension;

    /// Whether this is an inequality constraint: the error is a scalar, in `x`, and is active only while
    /// positive.
    fn is_bound(&self) -> bool {
        false
    }
}

/// The physical dimension of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// Metres.
    Length,
    /// Radians.
    Angle,
}

/// The matrix that projects a vector onto `direction` and stores the result in `x`: the derivative of a
/// scalar error with that gradient.
pub(super) fn project_onto(direction: Vector) -> Matrix {
    Vector::x() * direction.transpose()
}

/// Priority of a term when constraints conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    /// A soft constraint, traded off against joint stiffness and never satisfied exactly.
    Preference,
    /// Satisfied exactly if feasible. Conflicting goals split the residual by weighted least squares.
    Goal,
    /// A hard constraint that overrides any goal, such as a joint limit or a planted foot.
    Rule,
}

/// A cost with its rank and weight.
#[derive(Clone, Debug)]
pub struct Term {
    pub(super) cost: Arc<dyn Cost>,
    pub(super) rank: Rank,
    pub(super) weight: f32,
}

impl Term {
    /// The range of valid term weights.
    pub const WEIGHT_RANGE: RangeInclusive<f32> = 0.001..=1000.0;

    /// A term of weight 1.
    pub fn new(rank: Rank, cost: impl Cost + 'static) -> Self {
        Self { cost: Arc::new(cost), rank, weight: 1.0 }
    }

    /// A [`Rank::Goal`] of weight 1.
    pub fn goal(cost: impl Cost + 'static) -> Self {
        Self::new(Rank::Goal, cost)
    }

    /// Returns the term with its weight multiplied by `factor`.
    pub fn with_weight_factor(self, factor: f32) -> Self {
        Self { weight: self.weight * factor, ..self }
    }

    /// The physical dimension of the residual.
    pub fn dimension(&self) -> Dimension {
        self.cost.dimension()
    }
}
