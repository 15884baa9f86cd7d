//! Reading the formats that hold a skeleton and no scene.

use std::path::{Path, PathBuf};

use gambol_edit::skeleton_fit::{FitError, FitOptions, FitWarning, fit_skeleton};
use gambol_formats::acclaim::{self, Asf};
use gambol_formats::arrays::{ArrayContent, csv, numpy};
use gambol_formats::{Diagnostic, bvh};
use gambol_motion::{Clip, CoordinateSystem, MarkerSequence, Model, Take};

use crate::{Error, ErrorKind, FileAccess, Format, OpenOptions};

/// The output of a format reader.
pub(crate) struct FileContents {
    pub clip: Clip,
    /// The unit and up axis, if the format declares them.
    pub coordinate_system: Option<CoordinateSystem>,
    /// The positions that `clip` was fitted to.
    pub markers: Option<MarkerSequence>,
    /// The model of the skeleton that the positions were fitted to.
    pub model: Option<Model>,
    pub warnings: Vec<Diagnostic>,
}

impl FileContents {
    fn new(clip: Clip, coordinate_system: Option<CoordinateSystem>, warnings: Vec<Diagnostic>) -> Self {
        Self { clip, coordinate_system, markers: None, model: None, warnings }
    }
}

/// A file that is being read.
pub(crate) struct SourceFile<'a> {
    pub access: &'a FileAccess,
    pub path: &'a Path,
    /// `path` without its animation selector.
    pub file: &'a Path,
    pub selector: Option<&'a str>,
    pub options: &'a OpenOptions,
}

impl SourceFile<'_> {
    /// Reads the file. `load_skeleton` loads the take that joint positions are fitted to.
    pub fn read(
        &self,
        format: Format,
        load_skeleton: &dyn Fn(&Path) -> Result<Take, Error>,
    ) -> Result<FileContents, Error> {
        let (bytes, to_error) =
            (self.access.read_bytes(self.file)?, |diagnostic| self.make_error(diagnostic));
        match format {
            Format::Amc => self.read_amc(&bytes),
            Format::Asf => {
                let clip =
                    Clip::from_rest_pose(Asf::read(&bytes).map_err(to_error)?.skeleton().clone(), 120.0, 1);
                Ok(FileContents::new(
                    clip.map_err(|error| Error::from_cause(self.path, error))?,
                    None,
                    Vec::new(),
                ))
            }
            Format::Csv => self.convert_array_content(csv::read(&bytes).map_err(to_error)?, load_skeleton),
            Format::Npy | Format::Npz => self.read_numpy(&bytes, load_skeleton),
            _ => {
                let OpenOptions { positions, keep_gaps, frame_rate, .. } = *self.options;
                let parsed = bvh::read(&bytes, &bvh::ReadOptions { positions, keep_gaps, frame_rate })
                    .map_err(to_error)?;
                Ok(FileContents::new(parsed.clip, None, parsed.warnings))
            }
        }
    }

    fn make_error(&self, diagnostic: Diagnostic) -> Error {
        Error::new(self.path, ErrorKind::Content(diagnostic))
    }

    /// Returns a warning if the file has several clips and no selector, so that the first is used.
    pub fn warn_if_multiple_clips(
        &self,
        clip_count: usize,
        first_name: &str,
        last_name: &str,
    ) -> Option<Diagnostic> {
        let file = self.file.file_name().unwrap_or_default().to_string_lossy();
        let warning = Diagnostic::new(format!(
            "the file has {clip_count} clips, and only the first, {first_name:?}, is used"
        ));
        let example = format!("{file}#{last_name}");
        (clip_count > 1 && self.selector.is_none())
            .then(|| warning.with_help(format!("select an animation, as in {example:?}")))
    }

    fn read_amc(&self, bytes: &[u8]) -> Result<FileContents, Error> {
        let explicit_path =
            self.options.skeleton.clone().filter(|path| Format::from_path(path) == Some(Format::Asf));
        let (path, warning) =
            explicit_path.map_or_else(|| self.find_sibling_asf(), |path| Ok((path, None)))?;
        let asf = Asf::read(&self.access.read_bytes(&path)?)
            .map_err(|diagnostic| Error::new(&path, ErrorKind::Content(diagnostic)))?;
        let options = acclaim::ReadOptions { keep_gaps: self.options.keep_gaps };
        let parsed =
            acclaim::read_amc(bytes, &asf, &options).map_err(|diagnostic| self.make_error(diagnostic))?;
        Ok(FileContents::new(parsed.clip, None, warning.into_iter().chain(parsed.warnings).collect()))
    }

    /// Finds the sibling ASF file whose stem is a prefix of the AMC file's, as `07.asf` is of `07_01.amc`, or
    /// else the only sibling ASF file.
    fn find_sibling_asf(&self) -> Result<(PathBuf, Option<Diagnostic>), Error> {
        let get_stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let (amc_stem, directory) = (get_stem(self.file), Path::new(".").join(self.file.with_file_name("")));
        let entries = directory.read_dir().into_iter().flatten().flatten();
        let asf_paths: Vec<PathBuf> = (entries.map(|entry| self.file.with_file_name(entry.file_name())))
            .filter(|path| {
                Format::from_extension(path) == Some(Format::Asf) && !get_stem(path).starts_with('.')
            })
            .collect();
        let is_stem_prefix = |path: &&PathBuf| {
            amc_stem.strip_prefix(&get_stem(path)).is_some_and(|suffix| !suffix.starts_with(char::is_numeric))
        };
        let help = "specify the ASF file with the `skeleton` option";
        match (
            asf_paths.iter().filter(is_stem_prefix).max_by_key(|path| get_stem(path).len()),
            &asf_paths[..],
        ) {
            (Some(matching_path), _) => Ok((matching_path.clone(), None)),
            (None, [only_path]) => {
                let warning = Diagnostic::new(format!(
                    "using the skeleton {}, the only ASF file in the same directory",
                    only_path.display()
                ));
                Ok((
                    only_path.clone(),
                    Some(warning.with_help(format!("if it belongs to another actor, {help}"))),
                ))
            }
            (None, _) => {
                let diagnostic = Diagnostic::new(
                    "an AMC file contains no skeleton, and no ASF file in its directory has a matching name",
                );
                Err(self.make_error(diagnostic.with_help(help)))
            }
        }
    }

    fn read_numpy(
        &self,
        bytes: &[u8],
        load_skeleton: &dyn Fn(&Path) -> Result<Take, Error>,
    ) -> Result<FileContents, Error> {
        let index = self.selector.map_or(Ok(0), str::parse);
        let index = index.map_err(|_| {
            Error::invalid_content(self.path, "the selector after # must be a zero-based motion index")
        })?;
        let (content, clip_count) =
            numpy::read(bytes, index).map_err(|error| self.make_error(error.into()))?;
        let mut contents = self.convert_array_content(content, load_skeleton)?;
        contents.warnings.extend(self.warn_if_multiple_clips(clip_count, "0", &(clip_count - 1).to_string()));
        Ok(contents)
    }

    fn convert_array_content(
        &self,
        content: ArrayContent,
        load_skeleton: &dyn Fn(&Path) -> Result<Take, Error>,
    ) -> Result<FileContents, Error> {
        let (clip, coordinate_system) = match content {
            ArrayContent::Points(markers) => return self.fit_skeleton(markers, load_skeleton),
            ArrayContent::Clip(clip, coordinate_system) => (clip, coordinate_system),
        };
        let first_gap_frame = clip.poses().position(|pose| !pose.is_finite());
        match first_gap_frame.filter(|_| !self.options.keep_gaps) {
            Some(frame) => {
                let diagnostic = Diagnostic::new(format!("values are missing in frame {frame}"));
                Err(self.make_error(diagnostic.with_help("`gambol clean` fills gaps")))
            }
            None => Ok(FileContents::new(clip, coordinate_system, Vec::new())),
        }
    }

    fn fit_skeleton(
        &self,
        markers: MarkerSequence,
        load_skeleton: &dyn Fn(&Path) -> Result<Take, Error>,
    ) -> Result<FileContents, Error> {
        let OpenOptions { hints, skeleton, frame_rate, .. } = self.options;
        let rig = skeleton.as_deref().map(load_skeleton).transpose()?;
        let markers = MarkerSequence { frame_rate: frame_rate.or(markers.frame_rate), ..markers };
        let mut fit_result = fit_skeleton(&markers, &FitOptions { rig: rig.as_ref(), up: hints.up }).map_err(|error| {
            let diagnostic = Diagnostic::new(&error);
            self.make_error(match (error, &rig) {
                (FitError::NotSmpl(_) | FitError::BoneLengthMismatch, None) => {
                    diagnostic.with_help("specify a clip or rig that has these joints with the `skeleton` option")
                }
                (FitError::NoCorrespondence { .. } | FitError::BoneLengthMismatch, Some(_)) => diagnostic.with_help(
                    "name the points after its joints; to apply SMPL motion to another rig, omit the `skeleton` option \
                     and use `gambol retarget`",
                ),
                _ => diagnostic,
            })
        })?;
        // Convert the fitted clip to the coordinate system that `hints` specify for the file.
        let coordinate_system = rig.as_ref().map(|rig| {
            let coordinate_system = CoordinateSystem {
                unit: hints.unit.unwrap_or(rig.space.unit),
                up: hints.up.unwrap_or(rig.space.up),
            };
            fit_result.clip.convert_coordinate_system(rig.space, coordinate_system);
            coordinate_system
        });
        let to_warning = |note: &FitWarning| match note {
            FitWarning::AssumedFrameRate(_) => {
                Diagnostic::new(note).with_help("specify the frame rate with the `frame_rate` option")
            }
            _ => Diagnostic::new(note),
        };
        Ok(FileContents {
            clip: fit_result.clip,
            coordinate_system,
            markers: Some(markers),
            model: rig
                .filter(|rig| Some(rig.space) == coordinate_system)
                .and_then(|rig| rig.character.model.as_deref().cloned()),
            warnings: fit_result.warnings.iter().map(to_warning).collect(),
        })
    }
}
