//! Errors in opening or reading a graph file.

use std::io;

/// The newest version of the graph file. A graph without meshes is written as version 1, which older
/// releases open.
pub const FORMAT_VERSION: u32 = 2;

/// An error in opening or reading a graph file.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum FileError {
    #[error("this is not a gambol graph; make one with `gambol graph build`")]
    NotAGraph,
    #[error("the graph has format version {0}, and this gambol reads up to {FORMAT_VERSION}; upgrade gambol")]
    UnsupportedVersion(u32),
    #[error("the graph is damaged ({0}); restore it from a copy, or build it again")]
    Damaged(&'static str),
    #[error("the graph file was truncated or overwritten while in use; open it again")]
    Modified,
    #[error("cannot read the graph: {0}")]
    Read(io::ErrorKind),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // Every read lies within the size that the source had on opening.
            io::ErrorKind::UnexpectedEof => Self::Modified,
            kind => Self::Read(kind),
        }
    }
}
