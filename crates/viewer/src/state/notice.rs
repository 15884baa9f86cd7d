//! Messages in the window, and the errors that become them.

use std::error::Error;

/// A result whose error is shown as a notice in the window.
pub type ViewerResult<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// A message in the window.
#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub text: String,
    /// An error stays until something else is opened, filtered or saved.
    pub is_error: bool,
    pub(super) age_seconds: f64,
}
