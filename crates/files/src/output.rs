//! Atomic file output.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::access::OutputClaim;
use crate::{Error, ErrorKind, FileAccess, Format};

/// A file that may be written: it is no input, no other output's file, and not read-only. Create it before
/// the work, to fail early.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    claim: OutputClaim,
}

impl FileAccess {
    /// Creates an output for a `path` that the user named. An older file there is replaced on saving.
    pub fn create_output(&self, path: impl AsRef<Path>) -> Result<Output, Error> {
        self.create_output_for(path.as_ref(), path.as_ref(), None)
    }

    /// As [`Self::create_output`], and checks that the extension is that of a writable clip format.
    pub fn create_clip_output(&self, path: impl AsRef<Path>) -> Result<Output, Error> {
        let output = self.create_output(path)?;
        output.format().map(|_| output)
    }

    /// Creates an output for a `path` that gambol derived from another. An existing file is replaced only if
    /// `is_earlier_result` recognises it, given its resolved path.
    pub fn create_derived_output(
        &self,
        path: impl AsRef<Path>,
        is_earlier_result: impl FnOnce(&Path) -> bool,
    ) -> Result<Output, Error> {
        let output = self.create_output(path)?;
        match output.claim.target.as_deref().filter(|target| target.exists()) {
            Some(target) if !is_earlier_result(target) => Err(output.make_error(ErrorKind::UnnamedFile)),
            _ => Ok(output),
        }
    }

    /// `purpose` names the output in a collision error.
    pub(crate) fn create_output_for(
        &self,
        path: &Path,
        purpose: &Path,
        directory: Option<&Path>,
    ) -> Result<Output, Error> {
        let claim = self.claim_output(path, purpose, directory).map_err(|kind| Error::new(path, kind))?;
        Ok(Output { path: path.into(), claim })
    }
}

impl Output {
    /// The path as the caller passed it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The writable clip format that matches the extension.
    pub fn format(&self) -> Result<Format, Error> {
        let format = Format::from_path(&self.path).filter(|format| format.can_write());
        format.ok_or_else(|| self.make_error(ErrorKind::UnsupportedOutputFormat))
    }

    /// Creates an error for this path.
    pub fn make_error(&self, kind: ErrorKind) -> Error {
        Error::new(&self.path, kind)
    }

    /// Saves `bytes` atomically.
    pub fn save_bytes(&self, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
        self.save_stream(|sink| sink.write_all(bytes.as_ref()))
    }

    /// As [`Self::save_with`], for a `write` that can only fail with an I/O error.
    pub fn save_stream<T>(
        &self,
        write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<T>,
    ) -> Result<T, Error> {
        self.save_with(|sink| write(sink).map_err(|error| self.make_error(ErrorKind::Write(error))))
    }

    /// Passes a buffered sink to `write` and saves its output atomically: the file is created or replaced
    /// only after `write` succeeds. Missing parent directories are created, and a symbolic link is kept.
    pub fn save_with<T, E: From<Error>>(
        &self,
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, E>,
    ) -> Result<T, E> {
        let to_write_error = |error| self.make_error(ErrorKind::Write(error));
        let write_to_file = |file: &File| -> Result<T, E> {
            let mut sink = BufWriter::with_capacity(1 << 16, file);
            let value = write(&mut sink)?;
            sink.flush().map_err(to_write_error)?;
            Ok(value)
        };
        match &self.claim.target {
            Some(target) => {
                self.claim.write_atomically(target, |kind| self.make_error(kind).into(), write_to_file)
            }
            None => write_to_file(&File::create(&self.path).map_err(to_write_error)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn failed_save_keeps_existing_file_and_removes_temporary_file() {
        let directory = tempfile::tempdir().unwrap();
        let output = FileAccess::default().create_output(directory.path().join("new/a.txt")).unwrap();
        output.save_bytes("older").unwrap();
        let result = output.save_stream(|sink| {
            sink.write_all(&[0; 200_000])?;
            Err::<(), _>(io::ErrorKind::StorageFull.into())
        });
        std::assert_matches!(result.unwrap_err().kind, ErrorKind::Write(_));
        assert_eq!(fs::read_to_string(output.path()).unwrap(), "older");
        assert_eq!(fs::read_dir(directory.path().join("new")).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn an_input_is_protected_under_every_path() {
        let (directory, files) = (tempfile::tempdir().unwrap(), FileAccess::default());
        let path = |name: &str| directory.path().join(name);
        fs::create_dir_all(path("deep/er")).unwrap();
        fs::write(path("a.bvh"), "input").unwrap();
        fs::hard_link(path("a.bvh"), path("hard.bvh")).unwrap();
        std::os::unix::fs::symlink("a.bvh", path("soft.bvh")).unwrap();
        std::os::unix::fs::symlink("deep/er", path("link")).unwrap();
        let early_output = files.create_output(path("a.bvh")).unwrap();
        files.read_bytes(&path("a.bvh")).unwrap();
        std::assert_matches!(early_output.save_bytes("").unwrap_err().kind, ErrorKind::OverwritesInput);
        drop(early_output);
        for name in
            ["a.bvh", "missing/../a.bvh", "hard.bvh", "soft.bvh", "link/../../a.bvh", "x/y/../../soft.bvh"]
        {
            std::assert_matches!(
                files.create_output(path(name)).unwrap_err().kind,
                ErrorKind::OverwritesInput,
                "{name}"
            );
        }
        assert_eq!(fs::read_to_string(path("a.bvh")).unwrap(), "input");
        assert!(FileAccess::default().create_output(path("a.bvh")).is_ok(), "the record is not process-wide");
    }

    #[test]
    fn two_live_outputs_cannot_share_a_file() {
        let (directory, files) = (tempfile::tempdir().unwrap(), FileAccess::default());
        let first = files.create_output(directory.path().join("a")).unwrap();
        let create_second = || files.create_output(directory.path().join("b/../a"));
        std::assert_matches!(create_second().unwrap_err().kind, ErrorKind::OutputCollision(..));
        drop(first);
        assert!(create_second().is_ok());
    }

    #[test]
    fn read_only_and_unnamed_files_are_not_replaced() {
        let (directory, files) = (tempfile::tempdir().unwrap(), FileAccess::default());
        let path = directory.path().join("a");
        assert!(files.create_derived_output(&path, |_| false).is_ok());
        fs::write(&path, "").unwrap();
        assert!(files.create_derived_output(&path, |_| true).is_ok());
        std::assert_matches!(
            files.create_derived_output(&path, |_| false).unwrap_err().kind,
            ErrorKind::UnnamedFile
        );
        let mut permissions = path.metadata().unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&path, permissions).unwrap();
        std::assert_matches!(files.create_output(&path).unwrap_err().kind, ErrorKind::ReadOnly);
    }

    #[cfg(unix)]
    #[test]
    fn a_dangling_link_is_kept_and_its_target_created() {
        let directory = tempfile::tempdir().unwrap();
        let (link, cycle) = (directory.path().join("out"), directory.path().join("cycle"));
        std::os::unix::fs::symlink("real/target", &link).unwrap();
        FileAccess::default().create_output(&link).unwrap().save_bytes("new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(directory.path().join("real/target")).unwrap(), "new");
        std::os::unix::fs::symlink("cycle", &cycle).unwrap();
        std::assert_matches!(
            FileAccess::default().create_output(&cycle).unwrap_err().kind,
            ErrorKind::Write(_)
        );
    }
}
