//! The derivative of a cost with respect to the motion of one joint.

use super::{Matrix, Vector};

/// The derivative of an error with respect to an infinitesimal world-space rigid motion of one joint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JacobianBlock {
    pub(super) joint: usize,
    /// With respect to a rotation vector about the world origin.
    pub(super) wrt_rotation: Matrix,
    pub(super) wrt_translation: Matrix,
}

impl JacobianBlock {
    /// The block of an error with the given `derivative` with respect to `point`, a world-space point
    /// attached to `joint`.
    pub fn from_point(joint: usize, point: Vector, derivative: Matrix) -> Self {
        Self { joint, wrt_rotation: -derivative * point.cross_matrix(), wrt_translation: derivative }
    }

    /// The block of an error with the given `derivative` with respect to the world-space rotation vector of
    /// `joint`.
    pub fn from_rotation(joint: usize, derivative: Matrix) -> Self {
        Self { joint, wrt_rotation: derivative, wrt_translation: Matrix::zeros() }
    }
}
