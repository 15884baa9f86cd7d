//! Diagnostics about file content: a message, a source location and a help text.

use std::fmt;
use std::ops::Range;

use crate::text::compute_line_number;

/// An error or a warning about a file's content.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// Description of the problem, in lower case and with no full stop.
    pub message: String,
    /// Source location, for text formats.
    pub location: Option<Box<SourceLocation>>,
    /// Suggested fix.
    pub help: Option<String>,
}

/// A location in a text, with an excerpt of its line for display.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceLocation {
    /// 1-based line number.
    pub line: usize,
    /// The line, truncated around the span if it is long, with control characters replaced by spaces.
    pub excerpt: String,
    /// Byte range of the offending text in `excerpt`.
    pub span: Range<usize>,
}

impl Diagnostic {
    /// Creates a diagnostic with no location and no help text.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), location: None, help: None }
    }

    /// Sets the location to the byte range `span` of `text`, the whole source.
    pub fn with_location(self, text: &str, span: Range<usize>) -> Self {
        Self { location: Some(Box::new(SourceLocation::new(text, span))), ..self }
    }

    /// Sets the suggested fix.
    pub fn with_help(self, help: impl fmt::Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// The 1-based line number, if there is a location.
    pub fn line(&self) -> Option<usize> {
        self.location.as_ref().map(|location| location.line)
    }
}

impl SourceLocation {
    /// Maximum number of bytes shown on each side of the span, and of the span itself.
    const CONTEXT_BYTES: usize = 36;

    fn new(text: &str, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let line_start = text[..start].rfind(['\n', '\r']).map_or(0, |offset| offset + 1);
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |offset| start + offset);
        let end = text.ceil_char_boundary(span.end.clamp(start, line_end.min(start + Self::CONTEXT_BYTES)));
        let excerpt_start =
            text.ceil_char_boundary(line_start.max(start.saturating_sub(Self::CONTEXT_BYTES)));
        let excerpt_end = text.floor_char_boundary(line_end.min(end + Self::CONTEXT_BYTES));
        let replace_control_characters = |part: &str| part.replace(char::is_control, " ");
        let mut excerpt = String::from(if excerpt_start > line_start { "..." } else { "" });
        excerpt += replace_control_characters(&text[excerpt_start..start]).trim_start();
        let span_start = excerpt.len();
        excerpt += &replace_control_characters(&text[start..end]);
        let span = span_start..excerpt.len();
        excerpt += replace_control_characters(&text[end..excerpt_end]).trim_end();
        excerpt += if excerpt_end < line_end { "..." } else { "" };
        Self { line: compute_line_number(text, start), excerpt, span }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line().map_or(Ok(()), |line| write!(f, "line {line}: "))?;
        f.write_str(&self.message)?;
        self.help.as_ref().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_line_is_truncated_around_the_span() {
        let text = format!("a\r\nb\r{}oops{}\n", "é ".repeat(90), " é".repeat(90));
        let start = text.find("oops").unwrap();
        let location = SourceLocation::new(&text, start..start + 4);
        assert_eq!((location.line, &location.excerpt[location.span.clone()]), (3, "oops"));
        assert!(location.excerpt.starts_with("...") && location.excerpt.len() < 90);
    }

    #[test]
    fn span_past_the_end_is_clamped() {
        assert_eq!(
            SourceLocation::new("a\nb", 9..12),
            SourceLocation { line: 2, excerpt: "b".into(), span: 1..1 }
        );
    }
}
