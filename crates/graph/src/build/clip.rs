//! Preprocessed clips, and the segments of them that the search compares.

use std::ops::Range;
use std::sync::Arc;

use gambol_motion::{Frames, Skeleton, Vec3};
use serde::{Deserialize, Serialize};

use crate::file::PackedClip;
use crate::search::{Metric, Search, SearchError, Source, Window};
use crate::{ClipEntry, Frame, pod_serde};

/// The output of preprocessing: a compressed clip with the features that the transition search needs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PreprocessedClip {
    /// Its frame range is assigned when all clips are known.
    pub(super) entry: ClipEntry,
    pub(super) poses: PackedClip,
    #[serde(with = "pod_serde::vec")]
    pub(super) frames: Vec<Frame>,
    /// The heights of the pelvis, the head and both hands, per frame.
    #[serde(with = "pod_serde::vec")]
    pub(super) heights: Vec<[f32; 4]>,
    pub(super) segments: Vec<Arc<MotionSegment>>,
}

/// A contiguous range of usable frames and its search features.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct MotionSegment {
    pub frames: Range<usize>,
    #[serde(with = "pod_serde::frames")]
    pub points: Frames<Vec3>,
    #[serde(with = "pod_serde::optional_frames")]
    pub values: Option<Frames<f32>>,
    #[serde(with = "pod_serde::vec")]
    pub contacts: Vec<u8>,
}

impl PreprocessedClip {
    /// Whether all arrays have consistent shapes, for `skeleton` and a metric of `point_count` points. A
    /// deserialized clip, or one from another library, may not.
    pub(super) fn is_valid_for(&self, skeleton: &Skeleton, point_count: usize) -> bool {
        let frame_count = self.frames.len();
        let is_segment_valid = |segment: &Arc<MotionSegment>| {
            !segment.frames.is_empty()
                && segment.frames.end <= frame_count
                && [segment.points.len(), segment.contacts.len()] == [segment.frames.len(); 2]
                && segment.points.width() == point_count
        };
        self.frames.last().is_some_and(|frame| !frame.has_playback_edge())
            && self.heights.len() == frame_count
            && self.poses.is_valid_for(skeleton, frame_count)
            && self.segments.iter().all(is_segment_valid)
    }
}

/// The segments of all clips, each with the global index of its first frame. They are the clips of the
/// search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SegmentList(pub Vec<(usize, Arc<MotionSegment>)>);

impl SegmentList {
    pub fn new(clips: &[PreprocessedClip], entries: &[ClipEntry]) -> Self {
        let segments = clips.iter().zip(entries).flat_map(|(clip, entry)| {
            clip.segments.iter().map(|segment| (entry.frames.start + segment.frames.start, segment.clone()))
        });
        Self(segments.collect())
    }

    pub fn build_search(&self, metric: &Metric) -> Result<Search, SearchError> {
        let sources: Vec<Source<'_>> = self
            .0
            .iter()
            .map(|(_, segment)| Source { points: &segment.points, values: segment.values.as_ref() })
            .collect();
        Search::new(&sources, metric)
    }

    /// Returns the global index of the first frame of `window`.
    pub fn to_graph_frame(&self, window: Window) -> usize {
        self.0[window.clip as usize].0 + window.frame as usize
    }

    /// Whether the segment of `window` has `frame_count` frames from its start.
    pub fn contains_frames(&self, window: Window, frame_count: usize) -> bool {
        self.0
            .get(window.clip as usize)
            .is_some_and(|(_, segment)| window.frame as usize + frame_count <= segment.frames.len())
    }

    /// Returns the index of the segment that contains the global `frame`.
    pub fn find_segment_index(&self, frame: usize) -> Option<usize> {
        let index = self.0.partition_point(|&(first, _)| first <= frame).checked_sub(1)?;
        (frame < self.0[index].0 + self.0[index].1.frames.len()).then_some(index)
    }
}
