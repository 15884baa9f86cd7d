//! The state that the workflows of one job share, and their callbacks.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gambol_files::{
    Asset, FileAccess, LoadedTake, Loader, OpenOptions, Output, Warning, map_parallel,
    split_animation_selector,
};
use gambol_formats::Diagnostic;
use gambol_motion::{Pack, Take};

use crate::{Error, Result};

/// Receives what a workflow reports while it runs, from any of its threads.
pub trait Observer: Send + Sync {
    /// `fraction` of the stage named `stage` is complete, from 0 to 1. Every stage ends with 1.
    fn on_progress(&self, _stage: &str, _fraction: f32) {}

    /// Something was assumed, left out or may look wrong.
    fn on_warning(&self, _warning: &Warning) {}

    /// One input of a batch failed, and the others go on. The batch's report lists it too.
    fn on_input_error(&self, _error: &Error) {}

    /// Whether the workflow should end with [`Error::Cancelled`]. It is polled between files, and throughout
    /// graph builds, simulations and the writing of GIFs and transition tables.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Ignores everything.
impl Observer for () {}

/// Runs workflows, and reports to an [`Observer`]. It records every file that it reads, and never writes over
/// one. Clones share the record and the observer; separate contexts share nothing.
#[derive(Clone)]
pub struct Context {
    files: FileAccess,
    observer: Arc<dyn Observer>,
}

impl Default for Context {
    fn default() -> Self {
        Self::new(Arc::new(()))
    }
}

/// The progress of one stage. Dropping it ends the stage.
pub(crate) struct Progress<'a> {
    context: &'a Context,
    stage: &'a str,
}

impl Progress<'_> {
    /// Reports `fraction`, and returns `Break` if the work is cancelled.
    pub fn update(&self, fraction: f32) -> ControlFlow<()> {
        if fraction < 1.0 {
            self.context.observer.on_progress(self.stage, fraction);
        }
        if self.context.observer.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.context.observer.on_progress(self.stage, 1.0);
    }
}

impl Context {
    /// Creates a context that reports to `observer`.
    pub fn new(observer: Arc<dyn Observer>) -> Self {
        Self { files: FileAccess::default(), observer }
    }

    /// The record of this context's files, for reading further inputs and creating outputs.
    pub fn files(&self) -> &FileAccess {
        &self.files
    }

    /// Loads the animation that `path` selects, or else the file's first.
    pub fn load_take(&self, path: impl AsRef<Path>, options: &OpenOptions) -> Result<Take> {
        self.load_with(&self.create_loader(options)?, path.as_ref())
    }

    /// Loads these files and the clips in these directories, in order, and fails on any error. A file may be
    /// listed twice.
    pub fn load_takes(&self, paths: &[impl AsRef<Path>], options: &OpenOptions) -> Result<Vec<Take>> {
        let (loader, mut files) = (self.create_loader(options)?, Vec::<PathBuf>::new());
        for path in paths {
            files.extend(gambol_files::find_clips(&[path])?.into_iter().map(|file| file.path));
        }
        loader.check_clip_count(files.iter().collect::<std::collections::HashSet<_>>().len())?;
        map_parallel(&files, |path| self.load_with(&loader, path)).into_iter().collect()
    }

    /// Loads a file as the target of a retargeting; see [`Loader::load_character`].
    pub fn load_character(&self, path: impl AsRef<Path>, options: &OpenOptions) -> Result<Take> {
        Ok(self.unwrap_loaded(self.create_loader(options)?.load_character(path.as_ref())?))
    }

    /// Loads everything in a file. Its warnings are in the asset, and are not reported.
    pub fn load_asset(&self, path: impl AsRef<Path>, options: &OpenOptions) -> Result<Asset> {
        Ok(self.create_loader(options)?.load_asset(path.as_ref())?)
    }

    /// Saves `take`, and reports what the format cannot hold.
    pub fn save_take(&self, take: Take, output: &Output) -> Result<()> {
        self.check_cancelled()?;
        self.warn_all(&output.save_take(take)?);
        Ok(())
    }

    /// Saves `takes`, which must have the same joints, as the animations of one glTF file. A take without an
    /// animation name is named after its file.
    pub fn save_takes(&self, takes: impl IntoIterator<Item = Take>, output: &Output) -> Result<()> {
        let mut pack = Pack::default();
        for mut take in takes {
            take.animation_name.get_or_insert_with(|| gambol_files::get_clip_name(take.name.as_ref()));
            pack.add(output.to_native_take(take))?;
        }
        self.warn_all(&self.save_pack(pack, output)?);
        Ok(())
    }

    pub(crate) fn save_pack(&self, pack: Pack, output: &Output) -> Result<Vec<Warning>> {
        self.check_cancelled()?;
        let (takes, pack_warnings) = pack.finish();
        let mut warnings = output.save_native_takes(&takes)?;
        warnings.extend(
            pack_warnings.iter().map(|warning| Warning::new(output.path(), Diagnostic::new(warning))),
        );
        Ok(warnings)
    }

    /// Records the file that `take` was loaded from as an input.
    pub(crate) fn protect_source(&self, take: &Take) {
        self.files.protect_input(split_animation_selector(take.name.as_ref()).0);
    }

    pub(crate) fn create_loader(&self, options: &OpenOptions) -> Result<Loader> {
        Ok(Loader::new(self.files.clone(), options.clone())?)
    }

    pub(crate) fn load_with(&self, loader: &Loader, path: &Path) -> Result<Take> {
        self.check_cancelled()?;
        Ok(self.unwrap_loaded(loader.load_clip(path)?.into()))
    }

    fn unwrap_loaded(&self, loaded: LoadedTake) -> Take {
        self.warn_all(&loaded.warnings);
        loaded.take
    }

    /// Reports a warning about the file or take `name`, which may be empty.
    pub(crate) fn warn(&self, name: impl AsRef<Path>, message: impl Display) {
        self.observer.on_warning(&Warning::new(name, Diagnostic::new(message)));
    }

    pub(crate) fn warn_all(&self, warnings: &[Warning]) {
        warnings.iter().for_each(|warning| self.observer.on_warning(warning));
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        (!self.observer.is_cancelled()).ok_or(Error::Cancelled)
    }

    pub(crate) fn start_stage<'a>(&'a self, stage: &'a str) -> Progress<'a> {
        Progress { context: self, stage }
    }

    /// Reports the failure of one input of a batch, unless it is a cancellation.
    pub(crate) fn report_failure(&self, error: Error, path: &Path) -> Error {
        let error = error.in_take(path.display());
        if !matches!(error, Error::Cancelled) {
            self.observer.on_input_error(&error);
        }
        error
    }

    /// Runs `process` on each of `files` in parallel. A failure is reported and does not stop the others.
    /// Returns the results in order.
    pub(crate) fn process_files<F: AsRef<Path> + Sync, T: Send>(
        &self,
        stage: &str,
        files: &[F],
        process: impl Fn(&F) -> Result<T> + Sync,
    ) -> Result<Vec<Result<T>>> {
        let (progress, completed_count) = (self.start_stage(stage), AtomicUsize::new(0));
        let results = map_parallel(files, |file| {
            let result = self.check_cancelled().and_then(|()| process(file));
            _ = progress
                .update((completed_count.fetch_add(1, Ordering::Relaxed) + 1) as f32 / files.len() as f32);
            result.map_err(|error| self.report_failure(error, file.as_ref()))
        });
        self.check_cancelled().map(|()| results)
    }

    /// As [`Output::save_with`], with a sink that fails once the work is cancelled.
    pub(crate) fn save_cancellably<T>(
        &self,
        output: &Output,
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        output.save_with(|sink| {
            let mut sink = io::BufWriter::new(CancellableSink { sink, observer: &*self.observer });
            let result = write(&mut sink).and_then(|value| {
                sink.flush().map_err(|error| output.make_error(gambol_files::ErrorKind::Write(error)))?;
                Ok(value)
            });
            self.check_cancelled().and(result)
        })
    }
}

struct CancellableSink<'a> {
    sink: &'a mut (dyn Write + Send),
    observer: &'a dyn Observer,
}

impl Write for CancellableSink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.observer.is_cancelled() {
            Err(io::Error::other(Error::Cancelled))
        } else {
            self.sink.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
