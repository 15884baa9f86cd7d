//! Workflows that write one take per input animation.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use gambol_files::{
    DiscoveredFile, Format, Job, Loader, OpenOptions, Warning, get_clip_name, map_parallel,
    split_animation_selector,
};
use gambol_motion::{NativeTake, Pack, Take};
use serde::{Deserialize, Serialize};

use crate::{Context, Error, Result};

/// The number of a pack's inputs that are in memory with their own meshes at one time.
const PACK_CHUNK_SIZE: usize = 64;

/// The inputs and the output of a batch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BatchOptions {
    /// Clip files, and directories to search recursively.
    pub inputs: Vec<PathBuf>,
    /// A directory that mirrors the input tree, a glTF file that gets every animation or, for a single input
    /// file, any file.
    pub output: PathBuf,
    /// The format of the files in an output directory; by default that of each input.
    pub format: Option<Format>,
    /// How the inputs are read.
    pub open: OpenOptions,
}

/// The outcome of a workflow on many inputs.
#[derive(Debug)]
pub struct BatchReport<T> {
    /// One per input that succeeded, in input order.
    pub items: Vec<T>,
    /// One per input that failed.
    pub errors: Vec<Error>,
}

impl<T> BatchReport<T> {
    /// The number of inputs.
    pub fn input_count(&self) -> usize {
        self.items.len() + self.errors.len()
    }
}

impl<T> FromIterator<Result<T>> for BatchReport<T> {
    fn from_iter<I: IntoIterator<Item = Result<T>>>(results: I) -> Self {
        let mut report = Self { items: Vec::new(), errors: Vec::new() };
        for result in results {
            match result {
                Ok(item) => report.items.push(item),
                Err(error) => report.errors.push(error),
            }
        }
        report
    }
}

/// One take that a batch wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WrittenClip {
    /// The input's path.
    pub input: String,
    /// The output's path.
    pub output: String,
    /// The number of frames.
    #[serde(rename = "frames")]
    pub frame_count: usize,
    /// Frames per second.
    #[serde(rename = "fps")]
    pub frame_rate: f64,
}

impl WrittenClip {
    pub(crate) fn new(take: &Take, job: &Job) -> Self {
        let output = job.output.path().display().to_string();
        Self {
            input: take.name.clone(),
            output,
            frame_count: take.clip.frame_count(),
            frame_rate: take.clip.frame_rate(),
        }
    }
}

/// The take to write for one input, with its report if the workflow has one for it.
pub(crate) type Produced<T> = (NativeTake, Option<T>);

impl Context {
    /// Plans the jobs of `batch`, and warns of animations that its format cannot hold.
    pub(crate) fn plan_jobs(&self, batch: &BatchOptions, loader: &Loader) -> Result<Vec<Job>> {
        let (jobs, omitted) = self.files().plan_batch(&batch.inputs, &batch.output, batch.format)?;
        loader.check_clip_count(
            jobs.iter().flat_map(|job| &job.inputs).filter(|input| input.is_skeletal).count(),
        )?;
        self.warn_of_omitted(&omitted, "only glTF can hold it");
        Ok(jobs)
    }

    pub(crate) fn warn_of_omitted(&self, omitted: &[DiscoveredFile], reason: &str) {
        for file in omitted {
            self.warn(&file.path, format!("this animation moves no joint, and is left out: {reason}"));
        }
    }

    /// Writes the result of `edit` for each clip of `batch`. Animations that move no joint are copied.
    pub(crate) fn edit_files<T: Send>(
        &self,
        stage: &str,
        batch: &BatchOptions,
        open: &OpenOptions,
        edit: impl Fn(Take, &Job) -> Result<(Take, T)> + Sync,
    ) -> Result<BatchReport<T>> {
        let loader = self.create_loader(open)?;
        let jobs = self.plan_jobs(batch, &loader)?;
        self.run_jobs(stage, &jobs, |job, input| {
            if !input.is_skeletal {
                return Ok((loader.load_clip(&input.path)?.take, None));
            }
            let (take, report) = edit(self.load_with(&loader, &input.path)?, job)?;
            Ok((job.output.to_native_take(take), Some(report)))
        })
    }

    /// Saves the takes that `produce` returns for the inputs of each job. An input that fails is reported, and
    /// the others go on.
    pub(crate) fn run_jobs<T: Send>(
        &self,
        stage: &str,
        jobs: &[Job],
        produce: impl Fn(&Job, &DiscoveredFile) -> Result<Produced<T>> + Sync,
    ) -> Result<BatchReport<T>> {
        let (progress, completed_count) = (self.start_stage(stage), AtomicUsize::new(0));
        let input_count: usize = jobs.iter().map(|job| job.inputs.len()).sum();
        let produce = |job: &Job, input: &DiscoveredFile| {
            let result = self.check_cancelled().and_then(|()| produce(job, input));
            _ = progress
                .update((completed_count.fetch_add(1, Ordering::Relaxed) + 1) as f32 / input_count as f32);
            result.map_err(|error| self.report_failure(error, &input.path))
        };
        // Most outputs of a batch lose the same things, so each loss is reported once.
        let reported_losses = Mutex::new(HashSet::new());
        let report_losses = |mut warnings: Vec<Warning>| {
            let mut reported_losses = reported_losses.lock().unwrap_or_else(PoisonError::into_inner);
            warnings.retain(|warning| reported_losses.insert(warning.diagnostic.message.clone()));
            self.warn_all(&warnings);
        };
        let run_job = |job: &Job| -> Vec<Result<T>> {
            let (mut pack, mut results, mut saved) = (Pack::default(), Vec::new(), Ok(()));
            let has_several_files =
                job.inputs.iter().any(|input| get_file(input) != get_file(&job.inputs[0]));
            let mut take_count = 0;
            for inputs in job.inputs.chunks(PACK_CHUNK_SIZE) {
                for (input, result) in inputs.iter().zip(map_parallel(inputs, |input| produce(job, input))) {
                    match result {
                        Ok((mut take, report)) => {
                            name_animation(&mut take.0, input, job, has_several_files);
                            saved = saved.and_then(|()| Ok(pack.add(take)?));
                            results.extend(report.map(Ok));
                            take_count += 1;
                        }
                        Err(error) => results.push(Err(error)),
                    }
                }
            }
            if take_count > 0
                && let Err(error) = saved.and_then(|()| self.save_pack(pack, &job.output).map(&report_losses))
            {
                results.retain(Result::is_err);
                results.push(Err(self.report_failure(error, job.output.path())));
            }
            results
        };
        let report = map_parallel(jobs, run_job).into_iter().flatten().collect();
        self.check_cancelled().map(|()| report)
    }
}

fn get_file(input: &DiscoveredFile) -> &Path {
    split_animation_selector(&input.path).0
}

/// Names the animation of `take`. Among several files, one that is its file's only clip is named after that
/// file, as exporters give such clips names like "Take 001".
fn name_animation(take: &mut Take, input: &DiscoveredFile, job: &Job, has_several_files: bool) {
    let file_name = || {
        input.relative_path.with_file_name(get_clip_name(&input.path)).to_string_lossy().replace('\\', "/")
    };
    match split_animation_selector(&input.path).1 {
        Some(selector) if job.inputs.len() > 1 => {
            _ = take.animation_name.get_or_insert_with(|| selector.to_owned())
        }
        None if has_several_files => take.animation_name = Some(file_name()),
        _ => {}
    }
}
