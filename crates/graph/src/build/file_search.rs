//! The transition search over preprocessed clips, with results in the frames of their source files.

use gambol_motion::Unit;

use super::clip::{PreprocessedClip, SegmentList};
use super::error::BuildError;
use super::library::Library;
use crate::search::Search;

impl Library {
    /// Builds the transition search over `clips`, for callers that need every local minimum instead of a
    /// graph.
    pub fn build_search(&self, clips: Vec<PreprocessedClip>) -> Result<FileSearch, BuildError> {
        let segments = SegmentList::new(&clips, &self.list_clip_entries(&clips)?);
        let origins = clips.iter().flat_map(|PreprocessedClip { entry, segments, .. }| {
            let frame_step = entry.source_frame_rate / self.options.frame_rate;
            segments.iter().map(move |segment| SegmentOrigin {
                name: entry.name.clone(),
                first_frame: entry.start_seconds * entry.source_frame_rate
                    + segment.frames.start as f64 * frame_step,
                frame_step,
            })
        });
        let (search, unit) = (segments.build_search(&self.create_metric())?, self.character.space.unit);
        Ok(FileSearch { search, origins: origins.collect(), threshold: self.distance_threshold(), unit })
    }
}

/// A transition search with the mapping from its windows to source files.
pub struct FileSearch {
    /// The search. Its clips are the usable segments of the files.
    pub search: Search,
    /// The origin of each segment.
    pub origins: Vec<SegmentOrigin>,
    /// The maximum pose distance of a transition candidate, in metres.
    pub threshold: f32,
    /// The length unit of the reference clip.
    pub unit: Unit,
}

/// The location of a searched segment in its source file.
#[derive(Clone, Debug, PartialEq)]
pub struct SegmentOrigin {
    /// The file's name.
    pub name: String,
    /// The segment's first frame, in source frames.
    pub first_frame: f64,
    /// The number of source frames per segment frame.
    pub frame_step: f64,
}

impl SegmentOrigin {
    /// Returns the source frame nearest to `segment_frame`.
    pub fn to_source_frame(&self, segment_frame: u32) -> usize {
        (self.first_frame + f64::from(segment_frame) * self.frame_step).round() as usize
    }
}
