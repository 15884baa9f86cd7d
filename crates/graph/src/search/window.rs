//! The inputs and outputs of the search: features, windows of frames, and links between windows.

use gambol_motion::{Frames, Vec3};
use serde::{Deserialize, Serialize};

/// The maximum window length: 2.5 s at 240 frames per second.
pub const MAX_WINDOW_FRAMES: usize = 600;

/// The search features of one clip.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// World positions, in metres with Y up. The point count may be zero.
    pub points: &'a Frames<Vec3>,
    /// Features that are invariant to yaw and ground translation, such as joint angles. Their squared
    /// differences, summed over a frame and averaged over the window, add to the squared distance.
    pub values: Option<&'a Frames<f32>>,
}

impl<'a> From<&'a Frames<Vec3>> for Source<'a> {
    fn from(points: &'a Frames<Vec3>) -> Self {
        Self { points, values: None }
    }
}

/// The parameters of the window distance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    /// The length of a window, in frames.
    pub window_frames: usize,
    /// A weight for each point of a frame; only their ratios matter. If empty, the weights are uniform.
    pub weights: Vec<f32>,
}

impl Default for Metric {
    /// A third of a second at 30 frames a second.
    fn default() -> Self {
        Self { window_frames: 10, weights: Vec::new() }
    }
}

/// Consecutive frames of one clip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Window {
    /// The index of the clip in the sources.
    pub clip: u32,
    /// The window's first frame.
    pub frame: u32,
}

/// Two similar windows that do not overlap.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The earlier of the two, by clip and then by frame.
    pub a: Window,
    /// The later one.
    pub b: Window,
    /// The distance between them, in metres.
    pub distance: f32,
}
