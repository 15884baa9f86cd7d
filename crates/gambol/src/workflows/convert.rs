//! Conversion of files.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gambol_edit::convert::{Conversion, ConvertOptions, ConvertResult, RestPose, build_rest_pose};
use gambol_files::{DiscoveredFile, ErrorKind, Format, Job, Loader, NamedSpan, is_directory_path};
use gambol_motion::{NativeTake, TimeRange};
use serde::{Deserialize, Serialize};

use super::info::UnitSource;
use crate::batch::Produced;
use crate::{BatchOptions, BatchReport, Context, Error, Result, WrittenClip};

/// The parts of each input that a conversion keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ranges {
    /// One range of every input.
    Trim(TimeRange),
    /// The named ranges of a single input, from a table with the columns `name,start,end`.
    Split(PathBuf),
}

impl Default for Ranges {
    /// Everything.
    fn default() -> Self {
        Self::Trim(TimeRange::default())
    }
}

impl Context {
    /// Converts every animation of `batch`. With default options, no motion changes and nothing is dropped.
    pub fn convert_files(
        &self,
        batch: &BatchOptions,
        ranges: &Ranges,
        options: &ConvertOptions,
    ) -> Result<BatchReport<WrittenClip>> {
        let loader = self.create_loader(&batch.open)?;
        let range = match ranges {
            Ranges::Trim(range) => *range,
            Ranges::Split(table) => {
                return self.split_file(
                    batch,
                    &loader,
                    &gambol_files::read_spans(self.files(), table)?,
                    options,
                );
            }
        };
        let jobs = self.plan_jobs(batch, &loader)?;
        let shared_options: HashMap<&Path, OnceLock<ConvertOptions>> = jobs
            .iter()
            .filter(|job| job.inputs.len() > 1)
            .map(|job| (job.output.path(), OnceLock::new()))
            .collect();
        self.run_jobs("Converting", &jobs, |job, input| {
            let take = self.load_for_conversion(&loader, &input.path, job, options)?;
            let options =
                match shared_options.get(job.output.path()).filter(|_| take.0.character.has_meshes()) {
                    Some(shared) => shared
                        .get_or_init(|| fix_rest_pose(&loader, &job.inputs[0].path, options).into_owned()),
                    None => options,
                };
            Ok(self.report_conversion(Conversion::new(take, options)?.into_converted_range(range)?, job))
        })
    }

    fn split_file(
        &self,
        batch: &BatchOptions,
        loader: &Loader,
        spans: &[NamedSpan],
        options: &ConvertOptions,
    ) -> Result<BatchReport<WrittenClip>> {
        let files = self.files().find_inputs(&batch.inputs)?;
        let [file] = &files.iter().filter(|file| file.is_skeletal).collect::<Vec<_>>()[..] else {
            return Err(Error::invalid_option("split", "requires exactly one input file"));
        };
        // Each range is an input that is named after it.
        let to_input = |span: &NamedSpan| DiscoveredFile {
            path: span.name.clone().into(),
            relative_path: PathBuf::new(),
            is_skeletal: true,
        };
        let create_job = |spans: &[NamedSpan], path: &Path| -> Result<Job> {
            Ok(Job {
                inputs: spans.iter().map(to_input).collect(),
                output: self.files().create_clip_output(path)?,
            })
        };
        let is_pack = |format: Format| {
            format.supports_multiple_clips() && batch.format.is_none_or(|other| other == format)
        };
        let jobs: Vec<Job> = if is_directory_path(&batch.output) {
            let extension = batch.format.unwrap_or(Format::Bvh).extension();
            let get_path = |span: &NamedSpan| batch.output.join(format!("{}.{extension}", span.file_stem()));
            spans.chunks(1).map(|spans| create_job(spans, &get_path(&spans[0]))).collect::<Result<_>>()?
        } else if Format::from_path(&batch.output).is_some_and(is_pack) {
            vec![create_job(spans, &batch.output)?]
        } else {
            return Err(gambol_files::Error::new(&batch.output, ErrorKind::NotDirectory).into());
        };
        let conversion =
            Conversion::new(self.load_for_conversion(loader, &file.path, &jobs[0], options)?, options)?;
        let spans: HashMap<&std::ffi::OsStr, &NamedSpan> =
            spans.iter().map(|span| (span.name.as_ref(), span)).collect();
        self.run_jobs("Splitting", &jobs, |job, input| {
            let NamedSpan { name, span } = spans[input.path.as_os_str()];
            let (mut take, report) = self.report_conversion(conversion.convert_range(*span)?, job);
            take.0.animation_name = Some(name.clone());
            Ok((take, report))
        })
    }

    fn load_for_conversion(
        &self,
        loader: &Loader,
        path: &Path,
        job: &Job,
        options: &ConvertOptions,
    ) -> Result<NativeTake> {
        let loaded = loader.load_clip(path)?;
        self.warn_all(&loaded.warnings);
        let changes_unit = options.unit.is_some() || job.output.format()?.is_gltf();
        if changes_unit && UnitSource::new(&loaded, loader.options()) == UnitSource::Assumed {
            self.warn(path, "cannot infer the unit without legs; assuming centimetres, override with the `hints.unit` option");
        }
        Ok(loaded.take)
    }

    fn report_conversion(
        &self,
        ConvertResult { take, warnings }: ConvertResult,
        job: &Job,
    ) -> Produced<WrittenClip> {
        warnings.iter().for_each(|warning| self.warn(&take.0.name, warning));
        let report = WrittenClip::new(&take.0, job);
        (take, Some(report))
    }
}

/// Takes a new rest pose from the clip at `path` rather than from each clip, because a mesh has one bind pose.
/// If that fails, each clip reports the reason.
fn fix_rest_pose<'a>(loader: &Loader, path: &Path, options: &'a ConvertOptions) -> Cow<'a, ConvertOptions> {
    let build_take = |source: &RestPose| {
        let mut take = loader.load_clip(path).ok()?.take.into_take();
        let pose = build_rest_pose(&take, source).ok()?;
        take.clip = take.clip.to_empty();
        take.clip.push(pose.view());
        Some(Box::new(take.with_clip(take.clip.clone())))
    };
    match options.rest_pose.as_ref().and_then(build_take) {
        Some(take) => {
            Cow::Owned(ConvertOptions { rest_pose: Some(RestPose::FromTake(take)), ..options.clone() })
        }
        None => Cow::Borrowed(options),
    }
}
