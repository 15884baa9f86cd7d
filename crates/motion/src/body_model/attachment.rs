//! Coordinate frames that follow a joint.

use crate::{Transform, Vec3};

/// A coordinate frame attached to a joint, or fixed in world space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AttachmentFrame {
    /// The joint that the frame follows; `None` for world space.
    pub joint: Option<usize>,
    /// The frame in that joint's local space, in metres.
    pub local: Transform,
}

impl AttachmentFrame {
    /// Creates a frame with the origin and axes of `joint`.
    pub fn from_joint(joint: usize) -> Self {
        Self { joint: Some(joint), local: Transform::default() }
    }

    /// Returns this frame translated by `offset` in its own axes.
    pub fn with_offset(self, offset: Vec3) -> Self {
        Self { local: Transform { position: self.local.transform_point(offset), ..self.local }, ..self }
    }

    /// Computes the frame's world transform from the `world` transforms of all joints.
    #[inline]
    pub fn compute_world_transform(&self, world: &[Transform]) -> Transform {
        self.joint.map_or(self.local, |joint| world[joint] * self.local)
    }
}
