//! Errors and warnings, each with the path of its file.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use gambol_formats::Diagnostic;

use crate::Format;

/// An error from reading or writing a file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct Error {
    /// The path as the caller passed it.
    pub path: PathBuf,
    /// The cause.
    #[source]
    pub kind: ErrorKind,
}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum ErrorKind {
    #[error("cannot read the file: {0}")]
    Read(#[source] io::Error),
    #[error("cannot write the file: {0}")]
    Write(#[source] io::Error),
    /// The content is corrupt, or unsuitable for the operation.
    #[error("{0}")]
    Content(Diagnostic),
    /// As `Content`, for a typed error of a reader, a writer or an algorithm.
    #[error("{0}")]
    Invalid(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("unsupported input extension; expected one of {}", Format::list_extensions(|_| true))]
    UnsupportedInputFormat,
    #[error(
        "unsupported output extension for a clip; expected one of {}",
        Format::list_extensions(Format::can_write)
    )]
    UnsupportedOutputFormat,
    #[error(
        "no clips found in this directory or its subdirectories; searched for {}",
        Format::list_extensions(Format::is_discoverable)
    )]
    NoClips,
    #[error("expected a file, got a directory")]
    IsDirectory,
    #[error(
        "multiple outputs require a directory, got a file path; specify a directory, \
         and select the format with the `format` option"
    )]
    NotDirectory,
    #[error("the extension does not match the `format` option, {}", .0.extension())]
    FormatMismatch(Format),
    #[error("this is an input, and gambol never writes over one; choose another output")]
    OverwritesInput,
    #[error("the file is read-only; make it writable, or choose another output")]
    ReadOnly,
    #[error(
        "this file would be replaced, but it was not named and is not an earlier result; choose another output name"
    )]
    UnnamedFile,
    #[error(
        "both {} and {} would be written here; rename one, or choose another output",
        .0.display(),
        .1.display()
    )]
    OutputCollision(PathBuf, PathBuf),
    #[error("the file size exceeds the maximum of {} MB; split the file", .0 / 1_000_000)]
    TooLarge(u64),
}

impl Error {
    /// Creates an error for `path`.
    pub fn new(path: impl AsRef<Path>, kind: ErrorKind) -> Self {
        Self { path: path.as_ref().to_owned(), kind }
    }

    /// Creates an [`ErrorKind::Invalid`] error for `path`.
    pub fn from_cause(path: impl AsRef<Path>, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::new(path, ErrorKind::Invalid(Box::new(cause)))
    }

    /// Creates an [`ErrorKind::Content`] error for `path` from `message`.
    pub fn invalid_content(path: impl AsRef<Path>, message: impl fmt::Display) -> Self {
        Self::new(path, ErrorKind::Content(Diagnostic::new(message)))
    }
}

/// A non-fatal diagnostic about a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    /// The path as the caller passed it.
    pub path: PathBuf,
    /// The message and its source location.
    pub diagnostic: Diagnostic,
}

impl Warning {
    /// Creates a warning about `path`, which is empty if it concerns no one file.
    pub fn new(path: impl AsRef<Path>, diagnostic: Diagnostic) -> Self {
        Self { path: path.as_ref().to_owned(), diagnostic }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.display())?;
        }
        write!(f, "{}", self.diagnostic)
    }
}
