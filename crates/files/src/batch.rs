//! Batch planning: the mapping from inputs to output files.

use std::collections::HashMap;
use std::path::{Path, PathBuf, is_separator};

use crate::access::resolve_path;
use crate::{
    DiscoveredFile, Error, ErrorKind, FileAccess, Format, Output, find_animations, split_animation_selector,
};

/// One output file and the animations that it gets.
#[derive(Debug)]
pub struct Job {
    /// The animations to read; several only for a glTF output.
    pub inputs: Vec<DiscoveredFile>,
    /// The file to write.
    pub output: Output,
}

/// Whether `output` denotes a directory: it is one, ends with a separator, or is new and has no extension.
pub fn is_directory_path(output: &Path) -> bool {
    let is_new_directory = output.extension().is_none() && !output.exists();
    output.is_dir() || is_new_directory || output.to_string_lossy().ends_with(is_separator)
}

impl FileAccess {
    /// As [`find_animations`], and records the files as inputs.
    pub fn find_inputs(&self, paths: &[impl AsRef<Path>]) -> Result<Vec<DiscoveredFile>, Error> {
        let files = find_animations(paths)?;
        files.iter().for_each(|file| self.protect_input(split_animation_selector(&file.path).0));
        Ok(files)
    }

    /// Plans the jobs for the animations in `paths`. `output` is a directory that mirrors the input tree, a
    /// glTF file that gets them all or, for a single input file, any file. In a directory, `format` defaults to
    /// each input's.
    ///
    /// Also returns the animations without skeletal motion that no output can hold.
    pub fn plan_batch(
        &self,
        paths: &[PathBuf],
        output: &Path,
        format: Option<Format>,
    ) -> Result<(Vec<Job>, Vec<DiscoveredFile>), Error> {
        let files = self.find_inputs(paths)?;
        let file_format = Format::from_path(output).filter(|_| !is_directory_path(output));
        let is_pack = file_format.is_some_and(Format::supports_multiple_clips);
        if is_pack || !is_directory_path(output) && matches!(paths, [path] if !path.is_dir()) {
            let output = self.create_clip_output(output)?;
            if let Some(format) = format.filter(|&format| Some(format) != file_format) {
                return Err(output.make_error(ErrorKind::FormatMismatch(format)));
            }
            if is_pack {
                return Ok((vec![Job { inputs: files, output }], Vec::new()));
            }
            let input =
                DiscoveredFile { path: paths[0].clone(), relative_path: PathBuf::new(), is_skeletal: true };
            let omitted = files.into_iter().filter(|file| !file.is_skeletal).collect();
            return Ok((vec![Job { inputs: vec![input], output }], omitted));
        }
        if output.is_file() || file_format.is_some() {
            return Err(Error::new(output, ErrorKind::NotDirectory));
        }
        let (mut jobs, mut omitted): (Vec<Job>, _) = (Vec::new(), Vec::new());
        let mut resolved_directories = HashMap::new();
        for file in files {
            let format = format
                .or(Format::from_path(&file.path).map(Format::to_default_output))
                .unwrap_or(Format::Bvh);
            let path = output.join(&file.relative_path).with_extension(format.extension());
            match jobs.last_mut() {
                _ if !file.is_skeletal && !format.supports_multiple_clips() => omitted.push(file),
                Some(job) if !file.is_skeletal && job.output.path() == path => job.inputs.push(file),
                _ => {
                    let directory = path.parent().unwrap_or(output);
                    let resolved = resolved_directories
                        .entry(directory.to_owned())
                        .or_insert_with(|| resolve_path(directory).ok());
                    let output = self.create_output_for(&path, &file.path, resolved.as_deref())?;
                    jobs.push(Job { output, inputs: vec![file] });
                }
            }
        }
        Ok((jobs, omitted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the output paths for `inputs`, in a directory with `a/x.bvh`, `a/deep/y.BVH` and `b/x.bvh`.
    fn plan_outputs(inputs: &[&str], output: &str) -> Result<Vec<PathBuf>, ErrorKind> {
        let root = tempfile::tempdir().unwrap();
        for file in ["a/x.bvh", "a/deep/y.BVH", "b/x.bvh"].map(|name| root.path().join(name)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let inputs: Vec<PathBuf> = inputs.iter().map(|input| root.path().join(input)).collect();
        let batch = FileAccess::default().plan_batch(&inputs, &root.path().join(output), None);
        let get_relative_output = |job: &Job| job.output.path().strip_prefix(root.path()).unwrap().to_owned();
        Ok(batch.map_err(|error| error.kind)?.0.iter().map(get_relative_output).collect())
    }

    #[test]
    fn outputs_mirror_input_directory_tree() {
        assert_eq!(
            plan_outputs(&["a"], "out.v2").unwrap(),
            ["out.v2/deep/y.bvh", "out.v2/x.bvh"].map(Path::new)
        );
        assert_eq!(
            plan_outputs(&["a/deep", "b"], "out").unwrap(),
            ["out/deep/y.bvh", "out/b/x.bvh"].map(Path::new)
        );
        assert_eq!(plan_outputs(&["a/x.bvh"], "out").unwrap(), [Path::new("out/x.bvh")]);
        assert_eq!(plan_outputs(&["a/x.bvh"], "z.bvh").unwrap(), [Path::new("z.bvh")]);
    }

    #[test]
    fn rejects_outputs_that_collide_with_inputs_or_each_other() {
        std::assert_matches!(plan_outputs(&["a"], "b/../a"), Err(ErrorKind::OverwritesInput));
        std::assert_matches!(
            plan_outputs(&["a/x.bvh", "b/x.bvh"], "out"),
            Err(ErrorKind::OutputCollision(..))
        );
        std::assert_matches!(plan_outputs(&["a"], "out.bvh"), Err(ErrorKind::NotDirectory));
        std::assert_matches!(plan_outputs(&["a/x.bvh"], "x.doc"), Err(ErrorKind::UnsupportedOutputFormat));
    }
}
