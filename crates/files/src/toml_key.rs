//! Source locations for TOML values that fail validation after parsing.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use gambol_formats::Diagnostic;
use toml::de::{DeTable, DeValue};

use crate::{Error, FileAccess};

/// Creates an error located at the TOML value with `key_path`: keys and array indices such as `pin`, `0`,
/// `joint`. If trailing segments are absent from the file, the location is the table that lacks them.
pub fn make_error_at_key(path: &Path, key_path: &[String], message: impl Display) -> Error {
    let result = FileAccess::default().read_text(path, |text| -> Result<!, _> {
        let diagnostic = Diagnostic::new(message);
        Err(match find_value_span(text, key_path) {
            Some(span) => diagnostic.with_location(text, span),
            None => diagnostic,
        })
    });
    let Err(error) = result;
    error
}

fn find_value_span(text: &str, key_path: &[String]) -> Option<Range<usize>> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut span) = (&root, None);
    for segment in key_path {
        let Some(next) = value.get(segment.as_str()).or_else(|| value.get(segment.parse::<usize>().ok()?))
        else {
            break;
        };
        (value, span) = (next.get_ref(), Some(next.span()));
    }
    span
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn span_is_that_of_longest_existing_key_prefix() {
        let text = "[[pin]]\njoint = 'a'\n[[pin]]\njoint = 'b'\nangles = { '7' = [1] }\n";
        let find_span = |key_path: &str| {
            find_value_span(text, &key_path.split('.').map(String::from).collect::<Vec<_>>())
        };
        assert_eq!(&text[find_span("pin.1.joint").unwrap()], "'b'");
        assert_eq!(&text[find_span("pin.1.angles.7").unwrap()], "[1]");
        assert_eq!(find_span("pin.1.weight").unwrap().start, text.rfind("[[pin]]").unwrap());
        assert_eq!(find_span("radius"), None);
    }
}
