//! One drawn capsule of a figure.

use gambol_motion::{AttachmentFrame, Side, Vec3};

#[derive(Clone, Copy, Debug)]
pub enum ColourSlot {
    Trunk,
    Limb(Side),
    Face,
}

/// A capsule attached to the skeleton.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub ends: [AttachmentFrame; 2],
    pub radii: [f32; 2],
    /// The flattening direction in the frame of the first end, and the ratio.
    pub flattening: Option<(Vec3, f32)>,
    pub colour_slot: ColourSlot,
}

impl Part {
    pub fn flatten(self, direction: Vec3, ratio: f32) -> Self {
        Self { flattening: Some((direction, ratio)), ..self }
    }
}
