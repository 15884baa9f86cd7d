//! Change detection for open files.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gambol::files::split_animation_selector;

/// A file's modification time and size, for change detection.
#[derive(Clone, Debug, PartialEq)]
pub struct FileStamp {
    pub path: PathBuf,
    metadata: Option<(SystemTime, u64)>,
}

impl FileStamp {
    pub fn from_path(path: &Path) -> Self {
        let metadata = split_animation_selector(path).0.metadata().ok();
        Self {
            path: path.into(),
            metadata: metadata.and_then(|metadata| Some((metadata.modified().ok()?, metadata.len()))),
        }
    }

    /// Updates the stamp and returns whether the file changed. A missing file counts as unchanged, because
    /// another program may be replacing it.
    pub fn poll_change(&mut self) -> bool {
        let current = Self::from_path(&self.path);
        current.metadata.is_some()
            && std::mem::replace(&mut self.metadata, current.metadata) != current.metadata
    }
}
