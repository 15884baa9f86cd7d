//! A tour that needs no input: generated clips, their graph, a walk and its picture.

use std::path::{Path, PathBuf};

use gambol_edit::gait::{self, Gait, Sample};
use gambol_files::Output;
use gambol_graph::{BuildOptions, Graph, Request};
use gambol_motion::{Clip, Hints, NativeTake, Take};
use gambol_picture::{RenderOptions, Size};
use serde::Serialize;

use super::render::PictureOptions;
use crate::{Context, Result};

/// A timeline over the sample clips, which are labelled by the words of their file names.
const TIMELINE: &str = "wave 3s, start, curve 3s, dash 7s, turn 3s, stop, stand 1s";

/// The files that the demo wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct DemoReport {
    /// The directory of the generated clips.
    pub clips: PathBuf,
    /// Their motion graph.
    pub graph: PathBuf,
    /// A walk through it.
    pub walk: PathBuf,
    /// That walk as a GIF.
    pub film: PathBuf,
    /// The number of transitions in the graph.
    pub transition_count: usize,
    /// The duration of the walk.
    pub seconds: f64,
}

impl Context {
    /// Generates the clip of `gait` and saves it. Returns its frame count and its duration in seconds.
    pub fn save_gait(&self, gait: &Gait, output: &Output) -> Result<(usize, f64)> {
        let clip = gait.clip()?;
        let length = (clip.frame_count(), clip.duration());
        save_generated_clip(clip, output).map(|()| length)
    }

    /// Writes the demo into `directory`, which must be new, empty, or from an earlier demo.
    pub fn run_demo(&self, directory: &Path) -> Result<DemoReport> {
        let [clips, graph_path, walk_path, film] =
            ["clips", "demo.gambol", "walk.bvh", "walk.gif"].map(|name| directory.join(name));
        // Common names such as walk.bvh must not overwrite the user's files.
        if directory.read_dir().is_ok_and(|mut entries| entries.next().is_some()) && !graph_path.exists() {
            let message = "this directory contains other files; specify a new one";
            return Err(gambol_files::Error::invalid_content(directory, message).into());
        }
        let samples = Sample::ALL.map(|sample| (format!("{}.bvh", sample.name()), sample.clip()));
        let takes = samples.iter().map(|(name, clip)| Take::new(name, clip.clone(), &Hints::default()));
        let graph = Graph::build(takes.collect::<Result<_, _>>()?, BuildOptions::default())?;
        self.files().create_output(&graph_path)?.save_bytes(graph.bytes())?;
        for (name, clip) in samples {
            save_generated_clip(clip, &self.files().create_output(clips.join(name))?)?;
        }
        let motion = graph.walk(&Request { timeline: TIMELINE.parse()?, ..Request::default() })?.motion;
        let (seconds, walk) = (motion.clip.duration(), graph.character().with_clip(motion.clip));
        self.save_take(walk.clone(), &self.files().create_output(&walk_path)?)?;
        let view = RenderOptions { size: Some(Size { width: 560, height: 420 }), ..RenderOptions::default() };
        self.render(
            vec![walk],
            None,
            &PictureOptions { view, ..PictureOptions::default() },
            &self.files().create_output(&film)?,
        )?;
        let transition_count = graph.compute_summary()?.transitions.count;
        Ok(DemoReport { clips, graph: graph_path, walk: walk_path, film, transition_count, seconds })
    }
}

fn save_generated_clip(clip: Clip, output: &Output) -> Result<()> {
    let hints = Hints {
        unit: Some(gait::COORDINATE_SYSTEM.unit),
        up: Some(gait::COORDINATE_SYSTEM.up),
        ..Hints::default()
    };
    output.save_native_takes(&[NativeTake::new("gait", clip, None, &hints)?])?;
    Ok(())
}
