//! The errors of report generation.

use gambol_graph::{FileError, LabelError};

use crate::PictureError;

/// An error in generating a report.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum ReportError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Label(#[from] LabelError),
    #[error(transparent)]
    Picture(#[from] PictureError),
}
