//! Costs on the position and orientation of one joint (end effector).

use gambol_motion::{Quat, Vec3};

use super::cost::project_onto;
use super::skeleton_state::compute_log_map;
use super::{Cost, Dimension, JacobianBlock, Matrix, SkeletonState, Vector};

/// Constrains the world position of a joint, or of a point attached to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    /// The joint index.
    pub joint: usize,
    /// The point's offset in the joint's local frame, in metres.
    pub point: Vec3,
    /// The target position in world space.
    pub goal: Vec3,
}

impl Position {
    /// Constrains the joint's origin to the position `goal`.
    pub fn new(joint: usize, goal: Vec3) -> Self {
        Self { joint, point: Vec3::zeros(), goal }
    }
}

impl Cost for Position {
    fn error(&self, pose: &SkeletonState<'_>, jacobian_blocks: &mut Vec<JacobianBlock>) -> Vector {
        let point = pose.position(self.joint) + pose.rotation(self.joint) * self.point.cast::<f64>();
        jacobian_blocks.push(JacobianBlock::from_point(self.joint, point, Matrix::identity()));
        point - self.goal.cast()
    }

    fn dimension(&self) -> Dimension {
        Dimension::Length
    }
}

/// Constrains the world rotation of a joint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orientation {
    /// The joint index.
    pub joint: usize,
    /// The target rotation in world space.
    pub goal: Quat,
}

impl Cost for Orientation {
    fn error(&self, pose: &SkeletonState<'_>, jacobian_blocks: &mut Vec<JacobianBlock>) -> Vector {
        let error = compute_log_map(pose.rotation(self.joint) * self.goal.inverse().cast::<f64>());
        // The inverse of the left Jacobian of SO(3).
        let (angle, skew) = (error.norm().max(1e-4), error.cross_matrix());
        let second_order_coefficient = (1.0 - angle / 2.0 / (angle / 2.0).tan()) / (angle * angle);
        jacobian_blocks.push(JacobianBlock::from_rotation(
            self.joint,
            Matrix::identity() - skew * 0.5 + skew * skew * second_order_coefficient,
        ));
        error
    }

    fn dimension(&self) -> Dimension {
        Dimension::Angle
    }
}

/// Constrains a joint to a minimum height.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Above {
    /// The joint index.
    pub joint: usize,
    /// The minimum height in metres.
    pub height: f32,
}

impl Cost for Above {
    fn error(&self, pose: &SkeletonState<'_>, jacobian_blocks: &mut Vec<JacobianBlock>) -> Vector {
        let point = pose.position(self.joint);
        jacobian_blocks.push(JacobianBlock::from_point(self.joint, point, project_onto(-Vector::y())));
        Vector::x() * (f64::from(self.height) - point.y)
    }

    fn dimension(&self) -> Dimension {
        Dimension::Length
    }

    fn is_bound(&self) -> bool {
        true
    }
}
