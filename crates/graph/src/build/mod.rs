//! Graph construction in three stages, whose inputs and outputs are serializable values:
//!
//! 1. `library` preprocesses each clip (map).
//! 2. `link_search` runs the passes of the search, each a list of independent partitions (map).
//! 3. `assembly` converts the links to transitions, prunes dead ends and encodes the file (reduce).

mod assembly;
mod clip;
mod error;
mod features;
mod file_search;
mod ground;
mod landmarks;
mod library;
mod link_search;
mod options;
mod prune;
mod reference;
mod rules;
mod take_serde;
mod transitions;

use std::ops::ControlFlow;

use gambol_motion::Take;
use rayon::prelude::*;

pub use self::assembly::BuildResult;
pub use self::clip::PreprocessedClip;
pub use self::error::{BuildError, MAX_FRAMES, PreprocessError};
pub use self::file_search::{FileSearch, SegmentOrigin};
pub use self::library::Library;
pub use self::link_search::{SearchInput, SelectedLinks};
pub use self::options::{BuildOptions, MetricKind};
pub use self::reference::select_reference_animation;
pub use self::rules::{ClipTimeRange, ClipTimeRangeError, Rule, Rules};
pub use self::take_serde::SerializableTake;
use crate::{Graph, UnusedFile};

/// The fraction of the reported progress that is assigned to the search. The rest is the assembly's.
const SEARCH_PROGRESS_FRACTION: f32 = 0.85;

impl Graph {
    /// Builds the graph of `takes` in one call, on the character that [`select_reference_animation`] selects.
    /// [`Library`] does the same clip by clip, in less memory.
    pub fn build(takes: Vec<Take>, options: BuildOptions) -> Result<Self, BuildError> {
        // If no take has motion, preprocessing reports the reason.
        let character = select_reference_animation(&takes, Some, &options).or(takes.first());
        let library = Library::new(character.ok_or(BuildError::NoClips)?.clone(), options)?;
        let preprocess = |take: Take| {
            let name = take.name.clone();
            library.preprocess_clip(take).map_err(|error| BuildError::Preprocess(name, error))
        };
        let clips = takes.into_par_iter().map(preprocess).collect::<Result<Vec<_>, _>>()?;
        let clips = clips.into_iter().flatten().collect();
        Ok(library.build(clips, Vec::new(), |_| ControlFlow::Continue(()))?.graph)
    }
}

impl Library {
    /// Runs the search and the assembly in this process. `unused_files` is only recorded in the file.
    /// `on_progress` receives the completed fraction, from 0 to 1, on the calling thread. If it returns
    /// `Break`, the build ends with [`BuildError::Cancelled`].
    pub fn build(
        &self,
        clips: Vec<PreprocessedClip>,
        unused_files: Vec<UnusedFile>,
        mut on_progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<BuildResult, BuildError> {
        let links = self.create_search_input(&clips)?.select_links(|worker, pass| {
            worker.execute_pass(pass, |fraction| on_progress(SEARCH_PROGRESS_FRACTION * fraction))
        })?;
        self.assemble(clips, links, unused_files, |fraction| {
            on_progress(1.0 - (1.0 - SEARCH_PROGRESS_FRACTION) * (1.0 - fraction))
        })
    }
}
