//! The error of parsing a unit, an axis, a length or a time.

/// A string that does not parse as the expected quantity.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{text:?} is not {expected}; write {examples}")]
pub struct QuantityError {
    text: String,
    expected: &'static str,
    examples: &'static str,
}

impl QuantityError {
    pub(crate) fn new(text: &str, expected: &'static str, examples: &'static str) -> Self {
        Self { text: text.to_owned(), expected, examples }
    }
}
