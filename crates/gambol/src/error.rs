//! The error of every workflow.

use gambol_edit::clean::CleanError;
use gambol_edit::convert::ConvertError;
use gambol_edit::gait::GaitError;
use gambol_edit::ik::settings::SettingError;
use gambol_edit::normalize::SynthesisError;
use gambol_edit::retarget::RetargetError;
use gambol_graph::search::SearchError;
use gambol_graph::{BuildError, ConstraintResult, FileError, LabelError, PlanError, PreprocessError};
use gambol_motion::{ClipError, PackError, RigError};
use gambol_picture::{PictureError, ReportError};

/// A result with gambol's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a workflow failed. Each variant holds the error of the stage that failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// An [`Observer`](crate::Observer) cancelled the work. Nothing was partly written.
    #[error("the operation was cancelled")]
    Cancelled,
    /// `source` occurred in the take or file `name`.
    #[error("{name}: {source}")]
    InTake { name: String, source: Box<Error> },
    /// The option `parameter` has a value that the workflow cannot use.
    #[error("the `{parameter}` option {problem}")]
    InvalidOption { parameter: &'static str, problem: String },
    #[error("none of the input files contains motion")]
    NoMotion,
    /// The best walk that was found violates these constraints.
    #[error("no walk was found that satisfies the request; relax it, or pass the `best_effort` option")]
    UnmetConstraints(Vec<ConstraintResult>),
    #[error("excluded: {0}")]
    Preprocess(#[from] PreprocessError),
    #[error(transparent)]
    File(#[from] gambol_files::Error),
    #[error(transparent)]
    Clip(#[from] ClipError),
    #[error(transparent)]
    Rig(#[from] RigError),
    #[error(transparent)]
    Pack(#[from] PackError),
    #[error(transparent)]
    Clean(#[from] CleanError),
    #[error(transparent)]
    Convert(#[from] ConvertError),
    #[error(transparent)]
    Synthesis(#[from] SynthesisError),
    #[error(transparent)]
    Retarget(#[from] RetargetError),
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Gait(#[from] GaitError),
    #[error(transparent)]
    Build(BuildError),
    #[error(transparent)]
    Search(#[from] SearchError),
    #[error(transparent)]
    GraphFile(#[from] FileError),
    #[error(transparent)]
    Label(#[from] LabelError),
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    Simulation(gambol_dynamics::Error),
    #[error(transparent)]
    Picture(#[from] PictureError),
    #[error(transparent)]
    Report(#[from] ReportError),
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        if error == BuildError::Cancelled { Self::Cancelled } else { Self::Build(error) }
    }
}

impl From<gambol_dynamics::Error> for Error {
    fn from(error: gambol_dynamics::Error) -> Self {
        if matches!(error, gambol_dynamics::Error::Cancelled) {
            Self::Cancelled
        } else {
            Self::Simulation(error)
        }
    }
}

impl Error {
    pub(crate) fn invalid_option(parameter: &'static str, problem: impl Into<String>) -> Self {
        Self::InvalidOption { parameter, problem: problem.into() }
    }

    /// Attributes the error to the take or file `name`, unless it already names its file.
    pub(crate) fn in_take(self, name: impl std::fmt::Display) -> Self {
        match self {
            Self::File(_) | Self::InTake { .. } | Self::Cancelled => self,
            _ => Self::InTake { name: name.to_string(), source: Box::new(self) },
        }
    }
}

/// Checks that `path` has one of `extensions`, in any letter case, and returns that one.
pub(crate) fn match_extension(path: &std::path::Path, extensions: &[&'static str]) -> Result<&'static str> {
    let actual = path.extension().unwrap_or_default();
    extensions.iter().copied().find(|extension| actual.eq_ignore_ascii_case(extension)).ok_or_else(|| {
        let names: Vec<String> =
            extensions.iter().filter(|name| !name.is_empty()).map(|name| format!(".{name}")).collect();
        gambol_files::Error::invalid_content(
            path,
            format!("the output path must end in {}", names.join(" or ")),
        )
        .into()
    })
}
