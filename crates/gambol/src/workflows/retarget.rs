//! Retargeting of files.

use std::path::{Path, PathBuf};

use gambol_edit::retarget::{JointMap, RetargetError, Retargeter};
use gambol_files::OpenOptions;
use gambol_formats::Diagnostic;
use gambol_motion::{Hints, Take};
use serde::{Deserialize, Serialize};

use crate::{BatchOptions, BatchReport, Context, Error, Result, WrittenClip};

/// The target of a retargeting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RetargetOptions {
    /// Any file with the target character.
    pub target: PathBuf,
    /// Overrides of the target's unit, up axis and rig.
    pub target_hints: Hints,
    /// A TOML file that overrides the automatic joint mapping.
    pub map: Option<PathBuf>,
    /// A TOML file that gets the joint mapping of the first clip.
    pub map_output: Option<PathBuf>,
}

impl Context {
    /// Retargets every clip of `batch`.
    pub fn retarget_files(
        &self,
        batch: &BatchOptions,
        options: &RetargetOptions,
    ) -> Result<BatchReport<WrittenClip>> {
        let map: JointMap =
            options.map.as_ref().map(|path| self.files().read_toml(path)).transpose()?.unwrap_or_default();
        let target = self.load_character(
            &options.target,
            &OpenOptions { hints: options.target_hints.clone(), ..OpenOptions::default() },
        )?;
        let locate_error = |error| self.locate_map_error(error, options.map.as_deref());
        let retargeter = Retargeter::from_reference(&target)?.with_map(&map).map_err(locate_error)?;

        let loader = self.create_loader(&batch.open)?;
        let mut jobs = self.plan_jobs(batch, &loader)?;
        for job in &mut jobs {
            let omitted: Vec<_> = job.inputs.extract_if(.., |input| !input.is_skeletal).collect();
            self.warn_of_omitted(&omitted, "it belongs to the source's character");
        }
        let map_output =
            options.map_output.as_ref().map(|path| self.files().create_output(path)).transpose()?;
        self.run_jobs("Retargeting", &jobs, |job, input| {
            let source = self.load_with(&loader, &input.path)?;
            let result = retargeter.apply(&source).map_err(locate_error)?;
            let count_curves = |take: &Take| take.iter_non_joint_curves().filter(|curve| !curve.is_constant()).count();
            if let lost_count @ 1.. = count_curves(&source).saturating_sub(count_curves(&result)) {
                self.warn(&source.name, format!("the target has no match for {lost_count} animated morph target, prop or scale channel(s)"));
            }
            if let Some(output) = map_output.as_ref().filter(|_| jobs[0].inputs.first() == Some(input)) {
                let text = toml::to_string(&retargeter.compute_joint_map(&source)?);
                output.save_bytes(text.map_err(|error| gambol_files::Error::from_cause(output.path(), error))?)?;
            }
            let report = WrittenClip::new(&result, job);
            Ok((job.output.to_native_take(result), Some(report)))
        })
    }

    /// Attributes an unknown joint name to its first occurrence as a whole key or value in the map file.
    fn locate_map_error(&self, error: RetargetError, map_path: Option<&Path>) -> Error {
        let (RetargetError::UnknownJoint { joint, .. }, Some(path)) = (&error, map_path) else {
            return error.into();
        };
        let locate_name = |text: &str| {
            let is_delimiter = |character: Option<char>| {
                character.is_none_or(|character| character.is_whitespace() || "\"'=".contains(character))
            };
            let mut spans = text.match_indices(&joint.name).map(|(start, name)| start..start + name.len());
            let span = spans.find(|span| {
                is_delimiter(text[..span.start].chars().last())
                    && is_delimiter(text[span.end..].chars().next())
            });
            span.map_or(Ok(()), |span| Err(Diagnostic::new(&error).with_location(text, span)))
        };
        self.files().read_text(path, locate_name).err().map_or_else(|| error.clone().into(), Error::from)
    }
}
