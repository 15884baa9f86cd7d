//! Building a graph from files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gambol_files::{DiscoveredFile, OpenOptions, Warning, split_animation_selector};
use gambol_graph::{
    BuildError, BuildOptions, BuildResult, Graph, Library, MAX_FRAMES, MetricKind, PreprocessedClip,
    UnusedFile, select_reference_animation,
};
use gambol_motion::{Length, Take, Time};
use serde::{Deserialize, Serialize};

use super::io::read_labels;
use crate::error::match_extension;
use crate::{Context, Error, Result};

/// Options of a graph build. Unitless lengths and frames are those of the graph's character.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GraphOptions {
    /// How the clips are read.
    pub open: OpenOptions,
    /// The file whose character all clips are retargeted to. By default, the character that suits most clips.
    pub character: Option<PathBuf>,
    /// The frames per second that clips are resampled to.
    pub frame_rate: f64,
    /// The duration that is compared and blended; a third of a second by default.
    pub window: Option<Time>,
    /// The maximum pose distance of a regular transition; by default 5 cm per 1.7 m of body height.
    pub threshold: Option<Length>,
    /// The maximum pose distance of a fallback transition; by default 3.6 to 6 times `threshold`.
    pub fallback_threshold: Option<Length>,
    /// The pose distance metric.
    pub metric: MetricKind,
    /// Weight overrides by joint name. The joints that the metric compares by default have weight 1.
    pub joint_weights: Vec<(String, f32)>,
    /// Whether to add a mirrored copy of each clip.
    pub mirror: bool,
    /// Whether clips with other skeletons are retargeted instead of excluded.
    pub retarget: bool,
    /// Whether to keep motion on ladders, stairs and slopes.
    pub keep_off_floor: bool,
    /// A table with the columns `clip`, `label` and optionally `start` and `end`.
    pub labels: Option<PathBuf>,
    /// A TOML file of transitions to force or forbid.
    pub rules: Option<PathBuf>,
}

impl Default for GraphOptions {
    fn default() -> Self {
        let BuildOptions { frame_rate, metric, joint_weights, mirror, retarget, keep_off_floor, .. } =
            BuildOptions::default();
        Self {
            open: OpenOptions::default(),
            character: None,
            frame_rate,
            window: None,
            threshold: None,
            fallback_threshold: None,
            metric,
            joint_weights,
            mirror,
            retarget,
            keep_off_floor,
            labels: None,
            rules: None,
        }
    }
}

/// Preprocessed clips, ready for the search.
pub(super) struct LoadedLibrary {
    pub library: Library,
    pub clips: Vec<PreprocessedClip>,
    /// Files that could not be used. Each has already been reported.
    pub unused_files: Vec<UnusedFile>,
}

impl Context {
    /// Builds the graph of these files and the clips in these directories. A file that cannot be used is
    /// reported, and listed in [`Graph::unused_files`].
    pub fn build_graph(&self, paths: &[impl AsRef<Path>], options: &GraphOptions) -> Result<Graph> {
        self.build_graph_from(&self.find_graph_inputs(paths, options)?, options)
    }

    /// As [`Self::build_graph`], and saves the graph as the `.gambol` file `output`.
    pub fn build_graph_file(
        &self,
        paths: &[impl AsRef<Path>],
        options: &GraphOptions,
        output: &Path,
    ) -> Result<Graph> {
        match_extension(output, &["gambol"])?;
        let files = self.find_graph_inputs(paths, options)?;
        let output = self.files().create_output(output)?;
        let graph = self.build_graph_from(&files, options)?;
        output.save_bytes(graph.bytes())?;
        Ok(graph)
    }

    /// Finds the clips in `paths`, and records them and the files of `options` as inputs.
    pub(super) fn find_graph_inputs(
        &self,
        paths: &[impl AsRef<Path>],
        options: &GraphOptions,
    ) -> Result<Vec<DiscoveredFile>> {
        for path in [&options.character, &options.labels, &options.rules, &options.open.contacts]
            .into_iter()
            .flatten()
        {
            self.files().protect_input(split_animation_selector(path).0);
        }
        Ok(self.files().find_inputs(paths)?.into_iter().filter(|file| file.is_skeletal).collect())
    }

    fn build_graph_from(&self, files: &[DiscoveredFile], options: &GraphOptions) -> Result<Graph> {
        let LoadedLibrary { library, clips, unused_files } = self.load_library(files, options)?;
        let progress = self.start_stage("Searching");
        let BuildResult { graph, pruned_forced_transitions, unknown_clips, warnings } =
            library.build(clips, unused_files, |fraction| progress.update(fraction))?;
        drop(progress);
        self.warn_all(&Vec::from_iter(warnings.into_iter().map(|diagnostic| Warning::new("", diagnostic))));
        for forced in pruned_forced_transitions {
            let [from, to] = [forced.from, forced.to]
                .map(|frame| graph.format_frame_time((frame + forced.frame_count / 2) as usize));
            self.warn(
                "",
                format!("the forced transition from {from} to {to} is not on any cycle, and was pruned"),
            );
        }
        if let (Some(path), [first, others @ ..]) = (&options.labels, &unknown_clips[..]) {
            let suffix =
                if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            self.warn("", format!("{} has labels for the unknown clip {first:?}{suffix}", path.display()));
        }
        Ok(graph)
    }

    /// Selects the character, then reads and preprocesses every clip.
    pub(super) fn load_library(
        &self,
        files: &[DiscoveredFile],
        options: &GraphOptions,
    ) -> Result<LoadedLibrary> {
        let (loader, name_file) = (self.create_loader(&options.open)?, build_file_namer(files));
        loader.check_clip_count(files.len())?;
        let build_options = BuildOptions {
            frame_rate: options.frame_rate,
            metric: options.metric,
            joint_weights: options.joint_weights.clone(),
            mirror: options.mirror,
            retarget: options.retarget,
            keep_off_floor: options.keep_off_floor,
            labels: options
                .labels
                .as_ref()
                .map(|path| read_labels(self.files(), path))
                .transpose()?
                .unwrap_or_default(),
            rules: options
                .rules
                .as_ref()
                .map(|path| self.files().read_toml(path))
                .transpose()?
                .unwrap_or_default(),
            ..BuildOptions::default()
        };
        let load_quietly = |file: &DiscoveredFile| {
            Ok(Take { name: name_file(file), ..loader.load_clip(&file.path)?.take.into_take() })
        };
        let character = match &options.character {
            Some(path) => Some(self.load_character(path, &options.open)?),
            None => select_reference_animation(files, |file| load_quietly(file).ok(), &build_options),
        };
        let Some(character) = character else {
            self.process_files("Reading", files, |file| load_quietly(file).map(drop))?;
            return Err(Error::NoMotion);
        };
        let to_metres = |length: Option<Length>| length.map(|length| length.to_metres(character.space.unit));
        let build_options = BuildOptions {
            window_seconds: options.window.map_or(build_options.window_seconds, |window| {
                window.to_seconds(character.clip.frame_rate()) as f32
            }),
            distance_threshold: to_metres(options.threshold),
            fallback_threshold: to_metres(options.fallback_threshold),
            ..build_options
        };
        let library = Library::new(character, build_options)?;

        // Reading stops once the frame limit is exceeded, to bound memory.
        let (frame_count, takes_with_curves) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let exceeds_limit = || frame_count.load(Relaxed) > MAX_FRAMES;
        let results = self.process_files("Reading", files, |file| {
            if exceeds_limit() {
                return Ok(Vec::new());
            }
            let take = self.load_with(&loader, &file.path)?;
            frame_count.fetch_add(library.estimate_frame_count(&take), Relaxed);
            takes_with_curves
                .fetch_add(take.iter_non_joint_curves().any(|curve| !curve.is_constant()).into(), Relaxed);
            Ok(if exceeds_limit() {
                Vec::new()
            } else {
                library.preprocess_clip(Take { name: name_file(file), ..take })?
            })
        })?;
        (!exceeds_limit()).ok_or(BuildError::TooManyFrames)?;
        if let count @ 1.. = takes_with_curves.into_inner() {
            self.warn("", format!("a graph holds only joint motion, so the morph target, prop and scale animation of {count} clip(s) is left out"));
        }
        let (mut clips, mut unused_files) = (Vec::new(), Vec::new());
        for (file, result) in files.iter().zip(results) {
            match result {
                Ok(preprocessed) => clips.extend(preprocessed),
                Err(error) => {
                    unused_files.push(UnusedFile { name: name_file(file), reason: describe_cause(&error) })
                }
            }
        }
        unused_files.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(LoadedLibrary { library, clips, unused_files })
    }
}

/// Formats `error` without the name of its file.
fn describe_cause(error: &Error) -> String {
    match error {
        Error::File(error) => error.kind.to_string(),
        Error::InTake { source, .. } => describe_cause(source),
        Error::Preprocess(cause) => cause.to_string(),
        _ => error.to_string(),
    }
}

/// Returns a function that names a file by its path relative to the input directory, or by its full path if
/// relative paths collide. Names use `/` on every platform.
pub(super) fn build_file_namer(files: &[DiscoveredFile]) -> impl Fn(&DiscoveredFile) -> String + use<> {
    let are_distinct =
        files.iter().map(|file| &file.relative_path).collect::<HashSet<_>>().len() == files.len();
    move |file| {
        let path = if are_distinct { &file.relative_path } else { &file.path };
        path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}
