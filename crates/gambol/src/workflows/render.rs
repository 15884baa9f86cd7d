//! Pictures of takes.

use std::path::{Path, PathBuf};

use gambol_dynamics::{EndMode, Scene};
use gambol_files::{OpenOptions, Output, map_parallel};
use gambol_motion::{Take, Time};
use gambol_picture::{Actor, Film, RenderOptions, Size, strip};
use serde::{Deserialize, Serialize};

use super::graph::is_graph_path;
use crate::error::match_extension;
use crate::{Context, Error, Result};

/// Duration in seconds of the walk that is rendered for a graph when the range has no end.
const DEFAULT_WALK_SECONDS: f32 = 10.0;
const EXTENSIONS: [&str; 2] = ["gif", "png"];

/// Options of a GIF animation or a PNG strip of poses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PictureOptions {
    /// The time range, view angle and size.
    pub view: RenderOptions,
    /// The number of poses in a PNG.
    pub pose_count: usize,
    /// The frame rate of a GIF, up to 50. Playback is in real time at any rate.
    pub frame_rate: f64,
}

impl Default for PictureOptions {
    fn default() -> Self {
        Self { view: RenderOptions::default(), pose_count: 10, frame_rate: Film::DEFAULT_FRAME_RATE }
    }
}

/// The size of a picture, in pixels and frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct RenderReport {
    #[serde(flatten)]
    pub size: Size,
    #[serde(rename = "frames")]
    pub frame_count: usize,
}

impl Context {
    /// Creates an output for [`Self::render`], which must be a `.gif` or a `.png` file.
    pub fn create_picture_output(&self, path: impl AsRef<Path>) -> Result<Output> {
        match_extension(path.as_ref(), &EXTENSIONS)?;
        Ok(self.files().create_output(path)?)
    }

    /// Loads the clips in `paths` for one picture. A graph gives a random walk from `seed` that covers the range
    /// of `options`.
    pub fn load_picture_takes(
        &self,
        paths: &[PathBuf],
        open: &OpenOptions,
        options: &PictureOptions,
        seed: u64,
    ) -> Result<Vec<Take>> {
        let (loader, mut files) = (self.create_loader(open)?, Vec::new());
        for path in paths {
            if is_graph_path(path) {
                files.push(path.clone());
            } else {
                files.extend(gambol_files::find_clips(&[path])?.into_iter().map(|clip| clip.path));
            }
        }
        RenderOptions::check_clip_count(files.len())?;
        let load_take = |path: &PathBuf| {
            if !is_graph_path(path) {
                return self.load_with(&loader, path);
            }
            let (graph, range) = (self.open_graph(path)?, options.view.range);
            let to_seconds = |time: Time| time.to_seconds(graph.frame_rate()) as f32;
            let seconds =
                range.end.map_or(range.start.map_or(0.0, to_seconds) + DEFAULT_WALK_SECONDS, to_seconds);
            self.sample_walk(&graph, path, seed, Some(seconds))
        };
        map_parallel(&files, load_take).into_iter().collect()
    }

    /// Draws `takes` side by side, each with the secondary motion of `scene`.
    pub fn render(
        &self,
        takes: Vec<Take>,
        scene: Option<&Scene>,
        options: &PictureOptions,
        output: &Output,
    ) -> Result<RenderReport> {
        let build_actor = |take: Take| match scene {
            Some(scene) => self.bake(&take, scene, EndMode::Stop).map(Actor::with_bake),
            None => Ok(Actor::new(take)),
        };
        let actors = takes.into_iter().map(build_actor).collect::<Result<Vec<_>>>()?;
        let to_write_error = |error| Error::from(gambol_files::Error::from_cause(output.path(), error));
        if match_extension(output.path(), &EXTENSIONS)? == "png" {
            let image = strip(&actors, &options.view, options.pose_count)?;
            output.save_with(|sink| image.write_png(sink).map_err(to_write_error))?;
            return Ok(RenderReport { size: image.size(), frame_count: 1 });
        }
        let (film, progress) =
            (Film::new(&actors, &options.view, options.frame_rate)?, self.start_stage("Drawing"));
        let update = |frame_count: usize| _ = progress.update(frame_count as f32 / film.frame_count() as f32);
        self.save_cancellably(output, |sink| film.write_gif(sink, update).map_err(to_write_error))?;
        Ok(RenderReport { size: film.size(), frame_count: film.frame_count() })
    }
}
