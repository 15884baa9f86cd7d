//! The record of the files that a job reads and writes, which keeps it from destroying any.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use crate::{Error, ErrorKind};

/// The maximum size of a file that is read into memory.
const MAX_FILE_BYTES: u64 = 8_000_000_000;
/// The maximum number of symbolic links in one path, as on Linux.
const MAX_LINK_COUNT: usize = 40;

/// A handle through which a job reads its inputs and creates its [outputs](crate::Output). No output may replace a
/// file that was read through it, under any path, or share its file with another output. Clones share the record.
#[derive(Clone, Debug, Default)]
pub struct FileAccess(Arc<State>);

#[derive(Debug, Default)]
struct State {
    inputs: Mutex<HashSet<FileId>>,
    /// The resolved path of each live output, with the input or option that it is for.
    outputs: Mutex<HashMap<PathBuf, PathBuf>>,
    temporary_paths: Mutex<Vec<PathBuf>>,
    /// Read-locked to create or persist a temporary file; write-locked to discard them all.
    shutdown_lock: RwLock<()>,
}

/// The identity of a file, whatever its path. The creation time distinguishes a reused inode.
#[cfg(unix)]
type FileId = (u64, u64, Option<std::time::SystemTime>);
#[cfg(not(unix))]
type FileId = PathBuf;

#[cfg(unix)]
fn identify_file(_: &Path, metadata: &Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino(), metadata.created().ok())
}

#[cfg(not(unix))]
fn identify_file(path: &Path, _: &Metadata) -> FileId {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl FileAccess {
    /// Records `path` as an input before it is read, so that a conflicting output fails early.
    pub fn protect_input(&self, path: &Path) {
        if let Ok(metadata) = path.metadata() {
            lock(&self.0.inputs).insert(identify_file(path, &metadata));
        }
    }

    /// Opens a file for reading, and records it as an input.
    pub fn open_input(&self, path: &Path) -> Result<(File, Metadata), Error> {
        let to_read_error = |error| Error::new(path, ErrorKind::Read(error));
        let file = File::open(path).map_err(to_read_error)?;
        let metadata = file.metadata().map_err(to_read_error)?;
        if metadata.is_dir() {
            return Err(Error::new(path, ErrorKind::IsDirectory));
        }
        lock(&self.0.inputs).insert(identify_file(path, &metadata));
        Ok((file, metadata))
    }

    /// Reads a whole file, and records it as an input.
    pub fn read_bytes(&self, path: &Path) -> Result<Vec<u8>, Error> {
        let (mut file, metadata) = self.open_input(path)?;
        if metadata.len() > MAX_FILE_BYTES {
            return Err(Error::new(path, ErrorKind::TooLarge(MAX_FILE_BYTES)));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|error| Error::new(path, ErrorKind::Read(error)))?;
        Ok(bytes)
    }

    /// Deletes every temporary file, then calls `exit` while no other can be created or persisted. Intended
    /// for a signal handler.
    pub fn discard_temporary_files(&self, exit: impl FnOnce()) {
        let _exclusive_guard = self.0.shutdown_lock.write();
        lock(&self.0.temporary_paths).iter().for_each(|path| _ = fs::remove_file(path));
        exit();
    }

    /// Reserves the file that `path` resolves to. `purpose` names the output in a collision error. `directory` is
    /// the resolved parent of `path`, if the caller has it.
    pub(crate) fn claim_output(
        &self,
        path: &Path,
        purpose: &Path,
        directory: Option<&Path>,
    ) -> Result<OutputClaim, ErrorKind> {
        // A device or a pipe, such as /dev/stdout, is written in place, by any number of outputs.
        let metadata = path.metadata().ok();
        if metadata.as_ref().is_some_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
            return Ok(OutputClaim { access: self.clone(), target: None });
        }
        let target = match directory.zip(path.file_name()) {
            Some((directory, name)) => resolve_path_from(directory.into(), name.into()),
            None => resolve_path(path),
        };
        let target = target.map_err(ErrorKind::Write)?;
        self.check_replaceable(&target)?;
        match lock(&self.0.outputs).entry(normalize_case(&target)) {
            std::collections::hash_map::Entry::Occupied(other) => {
                Err(ErrorKind::OutputCollision(other.get().clone(), purpose.into()))
            }
            std::collections::hash_map::Entry::Vacant(entry) => {
                entry.insert(purpose.into());
                Ok(OutputClaim { access: self.clone(), target: Some(target) })
            }
        }
    }

    /// Returns the metadata of `target` if it exists, or an error if it must not be replaced.
    fn check_replaceable(&self, target: &Path) -> Result<Option<Metadata>, ErrorKind> {
        let Ok(metadata) = target.metadata() else { return Ok(None) };
        if metadata.is_dir() {
            return Err(ErrorKind::IsDirectory);
        }
        if lock(&self.0.inputs).contains(&identify_file(target, &metadata)) {
            return Err(ErrorKind::OverwritesInput);
        }
        // A rename needs only the directory's permission, so the file's is checked here.
        let is_denied = |error: io::Error| error.kind() == io::ErrorKind::PermissionDenied;
        if metadata.permissions().readonly() || File::options().write(true).open(target).is_err_and(is_denied)
        {
            return Err(ErrorKind::ReadOnly);
        }
        Ok(Some(metadata))
    }
}

/// The exclusive right to write one file. It ends when the claim is dropped.
#[derive(Debug)]
pub(crate) struct OutputClaim {
    access: FileAccess,
    /// The resolved path; `None` for a device or a pipe.
    pub target: Option<PathBuf>,
}

impl OutputClaim {
    /// Calls `write` with a temporary file, which replaces `target` only if `write` succeeds.
    pub fn write_atomically<T, E>(
        &self,
        target: &Path,
        to_error: impl Fn(ErrorKind) -> E,
        write: impl FnOnce(&File) -> Result<T, E>,
    ) -> Result<T, E> {
        let (state, to_write_error) = (&self.access.0, |error| to_error(ErrorKind::Write(error)));
        let directory = target.parent().unwrap_or(target);
        if !directory.is_dir() {
            fs::create_dir_all(directory).map_err(to_write_error)?;
        }
        let file = {
            let _shared_guard = state.shutdown_lock.read();
            let mut builder = tempfile::Builder::new();
            let file =
                builder.prefix(".gambol-").suffix(".part").make_in(directory, |path| File::create_new(path));
            file.inspect(|file| lock(&state.temporary_paths).push(file.path().into()))
                .map_err(to_write_error)?
        };
        let temporary_path = file.path().to_owned();
        let result = write(file.as_file()).and_then(|value| {
            // More inputs may have been read since the claim.
            if let Some(replaced) = self.access.check_replaceable(target).map_err(&to_error)? {
                // Some file systems do not support permissions.
                _ = file.as_file().set_permissions(replaced.permissions());
                // Without this, a crash after the rename could leave neither the old content nor the new.
                file.as_file().sync_data().map_err(to_write_error)?;
            }
            let _shared_guard = state.shutdown_lock.read();
            file.persist(target).map_err(|error| to_write_error(error.error))?;
            Ok(value)
        });
        lock(&state.temporary_paths).retain(|path| *path != temporary_path);
        result
    }
}

impl Drop for OutputClaim {
    fn drop(&mut self) {
        self.target
            .iter()
            .for_each(|target| _ = lock(&self.access.0.outputs).remove(&normalize_case(target)));
    }
}

/// Returns the absolute path of the file that writing to `path` would create or replace. Unlike
/// `canonicalize`, it follows dangling links, and `..` after a directory that does not exist yet.
pub(crate) fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    resolve_path_from(PathBuf::new(), std::path::absolute(path)?)
}

fn resolve_path_from(mut resolved: PathBuf, mut remaining: PathBuf) -> io::Result<PathBuf> {
    let mut link_count = 0;
    loop {
        let mut components = remaining.components();
        let Some(component) = components.next() else { return Ok(resolved) };
        let mut rest = components.as_path().to_owned();
        match component {
            Component::ParentDir => _ = resolved.pop(),
            Component::CurDir => {}
            _ => resolved.push(component),
        }
        if let (Component::Normal(_), Ok(link_target)) = (component, resolved.read_link()) {
            link_count += 1;
            if link_count > MAX_LINK_COUNT {
                return Err(io::Error::other("too many levels of symbolic links"));
            }
            resolved.pop();
            rest = link_target.join(rest);
        }
        remaining = rest;
    }
}

/// Lower-cases `path` on systems whose default file system is case-insensitive.
fn normalize_case(path: &Path) -> PathBuf {
    if cfg!(any(windows, target_os = "macos")) {
        path.to_string_lossy().to_lowercase().into()
    } else {
        path.into()
    }
}
