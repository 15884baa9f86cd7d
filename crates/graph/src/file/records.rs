//! The fixed-size frame and transition records, identical on disk and in memory.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use gambol_motion::{Placement, Vec2};
use serde::Serialize;

/// The classification of a frame after pruning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A node of the graph. The playable frames form one strongly connected component.
    Playable,
    /// Played only inside transitions.
    Blended,
    /// It can reach the component, but is not reachable from it.
    #[serde(rename = "no_way_in")]
    Unreachable,
    /// It is reachable from the component, but cannot reach it.
    #[serde(rename = "no_way_out")]
    DeadEnd,
    /// It neither reaches the component nor is reachable from it.
    #[serde(rename = "apart")]
    Disconnected,
    /// A capture artifact that could not be repaired.
    #[serde(rename = "glitch")]
    Artifact,
    /// The body is supported by something other than the floor.
    OffFloor,
}

impl Status {
    /// Every status, indexed by its stored discriminant.
    pub const ALL: [Self; 7] = [
        Self::Playable,
        Self::Blended,
        Self::Unreachable,
        Self::DeadEnd,
        Self::Disconnected,
        Self::Artifact,
        Self::OffFloor,
    ];

    /// Whether a walk can play the frame.
    pub fn is_used(self) -> bool {
        matches!(self, Self::Playable | Self::Blended)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Playable => "playable",
            Self::Blended => "only in transitions",
            Self::Unreachable => "unreachable",
            Self::DeadEnd => "dead end",
            Self::Disconnected => "disconnected",
            Self::Artifact => "broken capture",
            Self::OffFloor => "off the floor",
        })
    }
}

/// One frame of one clip. Frame indices are global across clips; positions are in metres in clip space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Frame {
    /// The centroid of the body's joints, projected to the ground plane.
    pub centre: [f32; 2],
    /// The unit facing direction in the ground plane.
    pub facing: [f32; 2],
    /// The centre's speed over the surrounding half second, in m/s.
    pub speed: f32,
    /// The RMS deviation of the pelvis, head and hand heights from their library medians, in metres.
    pub pose_deviation: f32,
    /// The clip's index.
    pub clip: u32,
    /// The index of the frame's label.
    pub label: u32,
    /// The index of the first outgoing transition.
    pub first_transition_index: u32,
    /// The number of outgoing transitions.
    pub transition_count: u16,
    /// The foot contact bitmask.
    pub contacts: u8,
    /// The [`Status`] discriminant in the low bits, and [`Self::PLAYBACK_EDGE_BIT`].
    pub(crate) flags: u8,
}

impl Frame {
    const PLAYBACK_EDGE_BIT: u8 = 0x80;

    /// The classification of this frame.
    #[inline]
    pub fn status(&self) -> Status {
        Status::ALL
            .get(usize::from(self.flags & !Self::PLAYBACK_EDGE_BIT))
            .copied()
            .unwrap_or(Status::Artifact)
    }

    /// Whether a walk may continue to the next frame without a transition.
    #[inline]
    pub fn has_playback_edge(&self) -> bool {
        self.flags & Self::PLAYBACK_EDGE_BIT != 0
    }

    /// Whether all values are finite and small enough not to overflow during planning.
    pub(crate) fn is_in_range(&self) -> bool {
        let ([x, z], [facing_x, facing_z]) = (self.centre, self.facing);
        are_in_range([x, z, self.speed, self.pose_deviation])
            && facing_x.abs() < 1.001
            && facing_z.abs() < 1.001
    }

    pub(crate) fn set_status(&mut self, status: Status) {
        self.flags = self.flags & Self::PLAYBACK_EDGE_BIT | status as u8;
    }

    pub(crate) fn set_playback_edge(&mut self, has_playback_edge: bool) {
        self.flags = self.flags & !Self::PLAYBACK_EDGE_BIT
            | if has_playback_edge { Self::PLAYBACK_EDGE_BIT } else { 0 };
    }

    /// The indices of the outgoing transitions.
    #[inline]
    pub fn transition_range(&self) -> Range<usize> {
        self.first_transition_index as usize
            ..self.first_transition_index as usize + usize::from(self.transition_count)
    }
}

/// The default duration of a comparison window, and therefore of a regular transition.
pub(crate) const DEFAULT_WINDOW_SECONDS: f32 = 1.0 / 3.0;

/// A cross-fade from the window that starts at `from` to the window that starts at `to`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Transition {
    /// The first outgoing frame.
    pub from: u32,
    /// The first incoming frame.
    pub to: u32,
    /// The number of frames blended.
    pub frame_count: u32,
    /// The pose distance between the two windows, in metres.
    pub distance: f32,
    /// The cosine and sine of the yaw that aligns the incoming clip with the outgoing one.
    pub yaw_cos_sin: [f32; 2],
    /// The ground-plane translation that is applied after the yaw, in metres.
    pub translation: [f32; 2],
}

impl Transition {
    /// The frame that plays after the blend.
    #[inline]
    pub fn target_node(&self) -> usize {
        self.to as usize + self.frame_count as usize
    }

    /// The rigid 2D transform that aligns the incoming clip with the outgoing one.
    pub fn placement(&self) -> Placement {
        Placement::new(Vec2::from(self.translation), self.yaw_cos_sin[1].atan2(self.yaw_cos_sin[0]))
    }

    /// Whether all fields are in range for a graph of `graph_frame_count` frames.
    pub(crate) fn is_valid(&self, graph_frame_count: usize) -> bool {
        (self.yaw_cos_sin[0].powi(2) + self.yaw_cos_sin[1].powi(2) - 1.0).abs() < 1e-3
            && are_in_range([self.translation[0], self.translation[1], self.distance])
            && self.frame_count > 0
            && self.target_node() < graph_frame_count
            && self.from as usize + self.frame_count as usize <= graph_frame_count
    }
}

/// Whether all `values` are within the range of a valid clip, so that their sums along a walk cannot
/// overflow.
fn are_in_range<const N: usize>(values: [f32; N]) -> bool {
    values.iter().all(|value| value.abs() < 1e15)
}

/// The number of landmark nodes, which a random walk targets one at a time.
pub(crate) const LANDMARK_COUNT: usize = 16;
/// The quantization step of `LandmarkDistances`, in frames.
pub(crate) const FRAMES_PER_DISTANCE_UNIT: u32 = 4;
/// The quantized shortest-path cost from one frame to each landmark node, saturating at 255.
pub(crate) type LandmarkDistances = [u8; LANDMARK_COUNT];
