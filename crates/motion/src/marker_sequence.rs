//! Marker trajectories: positions over time, with no hierarchy and no rotations.

use crate::{Frames, Vec3};

/// Per-frame world positions of markers, in their file's units and axes.
#[derive(Clone, Debug, PartialEq)]
pub struct MarkerSequence {
    /// One name per marker; empty if the file has no names.
    pub names: Vec<String>,
    /// Frames per second, if the file specifies it.
    pub frame_rate: Option<f64>,
    /// A marker that is occluded in a frame has the position [`MarkerSequence::GAP`].
    pub positions: Frames<Vec3>,
}

impl MarkerSequence {
    /// The sentinel position of an occluded marker.
    pub const GAP: Vec3 = Vec3::new(f32::NAN, f32::NAN, f32::NAN);

    /// The position of `marker` at `frame`; `None` in a gap.
    #[inline]
    pub fn get(&self, frame: usize, marker: usize) -> Option<Vec3> {
        Some(self.positions[frame][marker]).filter(|position| position.iter().all(|value| value.is_finite()))
    }
}
