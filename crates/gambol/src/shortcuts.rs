//! Workflows with default context: no progress, no cancellation, and only the result.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use gambol_dynamics::{EndMode, Scene};
use gambol_edit::convert::Conversion;
use gambol_edit::keys::{KeyframeSequence, RetimeOptions};

use crate::{
    Asset, BlendOptions, CheckOptions, CheckReport, CleanOptions, Context, ConvertOptions, Edits, Graph,
    GraphOptions, JoinOptions, LoopOptions, Observer, OpenOptions, PictureOptions, Result, Take, TimeRange,
    WalkOptions, Warning,
};

/// Loads the animation that `path` selects, as in `pack.glb#Walk`, or else the file's first. [`load_asset`]
/// also returns the warnings.
pub fn load_take(path: impl AsRef<Path>) -> Result<Take> {
    Context::default().load_take(path, &OpenOptions::default())
}

/// Loads everything in a file.
pub fn load_asset(path: impl AsRef<Path>) -> Result<Asset> {
    Context::default().load_asset(path, &OpenOptions::default())
}

/// Saves `takes` as the animations of one glTF file; see [`TakeExt::save`].
pub fn save_takes(takes: &[Take], path: impl AsRef<Path>) -> Result<Vec<Warning>> {
    collect_warnings(takes, |context| {
        context.save_takes(takes.to_vec(), &context.files().create_clip_output(path)?)
    })
}

/// Blends two or more takes, on the first one's character.
pub fn blend_takes(takes: &[Take], options: &BlendOptions) -> Result<Take> {
    Ok(gambol_edit::blend::blend(takes, options)?.take)
}

/// Concatenates two or more takes, on the first one's character.
pub fn join_takes(takes: &[Take], options: &JoinOptions) -> Result<Take> {
    Ok(Context::default().join(takes, options)?.0)
}

/// Builds the graph of these files and the clips in these directories. A file that cannot be used is listed in
/// [`Graph::unused_files`].
pub fn build_graph(paths: &[impl AsRef<Path>], options: &GraphOptions) -> Result<Graph> {
    Context::default().build_graph(paths, options)
}

/// Opens a graph file. Only the parts that are used are read.
pub fn open_graph(path: impl AsRef<Path>) -> Result<Graph> {
    Context::default().open_graph(path)
}

/// Synthesizes a random or planned walk, on the graph's character.
pub fn walk_graph(graph: &Graph, options: &WalkOptions) -> Result<Take> {
    Ok(Context::default().walk(graph, "walk", options)?.take)
}

/// The workflows on one take. Each returns a new take, and keeps whatever it does not change.
pub trait TakeExt {
    /// Detects capture artifacts.
    fn check(&self, options: &CheckOptions) -> CheckReport;
    /// Repairs capture artifacts.
    fn clean(&self, options: &CleanOptions) -> Result<Take>;
    /// Changes the frame rate, coordinate system, joints or root motion of `range`.
    fn convert(&self, range: TimeRange, options: &ConvertOptions) -> Result<Take>;
    /// Edits the motion to satisfy constraints.
    fn adjust(&self, edits: &Edits) -> Result<Take>;
    /// Changes the playback speed along a curve.
    fn retime(&self, options: &RetimeOptions) -> Result<Take>;
    /// Makes a cycle of the motion loop.
    fn make_loop(&self, options: &LoopOptions) -> Result<Take>;
    /// Transfers the motion to the character of `target`.
    fn retarget(&self, target: &Take) -> Result<Take>;
    /// Adds the strands and spring chains of `scene` as joints. A cyclic take stays cyclic.
    fn simulate(&self, scene: &Scene) -> Result<Take>;
    /// Draws the take as a `.gif` animation or a `.png` strip of poses.
    fn render(&self, path: impl AsRef<Path>, options: &PictureOptions) -> Result<()>;
    /// Saves the take atomically, in the format that matches the extension, and returns warnings about what
    /// that format cannot hold. The file that the take was loaded from is never replaced.
    fn save(&self, path: impl AsRef<Path>) -> Result<Vec<Warning>>;
}

impl TakeExt for Take {
    fn check(&self, options: &CheckOptions) -> CheckReport {
        CheckReport::from_take(self, options).0
    }

    fn clean(&self, options: &CleanOptions) -> Result<Take> {
        Ok(gambol_edit::clean::clean_take(self.clone(), &options.resolve(self)?)?.take)
    }

    fn convert(&self, range: TimeRange, options: &ConvertOptions) -> Result<Take> {
        Ok(Conversion::new(self.clone().into(), options)?.into_converted_range(range)?.take.into_take())
    }

    fn adjust(&self, edits: &Edits) -> Result<Take> {
        Ok(Context::default().adjust(self, edits)?.0)
    }

    fn retime(&self, options: &RetimeOptions) -> Result<Take> {
        let sequence = KeyframeSequence { retime: Some(options.clone()), ..KeyframeSequence::default() };
        Ok(gambol_edit::keys::animate(&sequence, &[(sequence.clip.clone(), self.clone())].into())?.take)
    }

    fn make_loop(&self, options: &LoopOptions) -> Result<Take> {
        Ok(Context::default().make_loop(self, options)?.0)
    }

    fn retarget(&self, target: &Take) -> Result<Take> {
        Ok(gambol_edit::retarget::retarget(self, target)?)
    }

    fn simulate(&self, scene: &Scene) -> Result<Take> {
        let end_mode = if self.is_cyclic { EndMode::Loop } else { EndMode::Stop };
        Ok(Context::default().bake(self, scene, end_mode)?.build_take_with_strands()?)
    }

    fn render(&self, path: impl AsRef<Path>, options: &PictureOptions) -> Result<()> {
        let context = Context::default();
        context.render(vec![self.clone()], None, options, &context.create_picture_output(path)?).map(drop)
    }

    fn save(&self, path: impl AsRef<Path>) -> Result<Vec<Warning>> {
        collect_warnings(std::slice::from_ref(self), |context| {
            context.save_take(self.clone(), &context.files().create_clip_output(path)?)
        })
    }
}

#[derive(Default)]
struct WarningList(Mutex<Vec<Warning>>);

impl Observer for WarningList {
    fn on_warning(&self, warning: &Warning) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(warning.clone());
    }
}

/// Calls `save` with a context that protects the files of `takes`, and returns its warnings.
fn collect_warnings(takes: &[Take], save: impl FnOnce(&Context) -> Result<()>) -> Result<Vec<Warning>> {
    let warnings = Arc::new(WarningList::default());
    let context = Context::new(warnings.clone());
    takes.iter().for_each(|take| context.protect_source(take));
    save(&context)?;
    Ok(std::mem::take(&mut *warnings.0.lock().unwrap_or_else(PoisonError::into_inner)))
}
