//! The Acclaim text formats, as used by the CMU database: a skeleton (ASF) and its motion (AMC).
//!
//! Each bone becomes a joint at its proximal end, and each leaf bone gets an End Site. Angles in the file are
//! in the bone's local `axis` frame; the clip expresses them in the world axes of the rest pose, as BVH does.

mod amc;
mod asf;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use amc::{ParseResult, ReadOptions, read_amc};
pub use asf::Asf;

use crate::{Diagnostic, text};

/// A non-empty line with its comment stripped.
#[derive(Clone, Copy)]
struct Line<'a> {
    /// The text of the whole file.
    source: &'a str,
    content: &'a str,
}

fn iter_lines(source: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    let ends = memchr::memchr2_iter(b'\n', b'\r', source.as_bytes()).chain([source.len()]);
    ends.filter_map(move |end| {
        let line = &source[std::mem::replace(&mut start, end + 1)..end];
        let content = line[..memchr::memchr(b'#', line.as_bytes()).unwrap_or(line.len())].trim();
        // A file that was saved on DOS may end with Ctrl-Z.
        (!content.is_empty() && content != "\x1a").then_some(Line { source, content })
    })
}

impl<'a> Line<'a> {
    /// Returns the first token and the remaining tokens.
    fn split_keyword(&self) -> (&'a str, impl Iterator<Item = &'a str> + Clone + use<'a>) {
        let mut tokens = self.content.split_ascii_whitespace();
        (tokens.next().unwrap_or_default(), tokens)
    }

    /// Returns the byte range of `substring` in the file.
    fn find_span(&self, substring: &str) -> Range<usize> {
        self.source.substr_range(substring).map_or_default(Range::from)
    }

    fn create_diagnostic(&self, message: impl std::fmt::Display) -> Diagnostic {
        self.create_diagnostic_at(self.content, message)
    }

    fn create_diagnostic_at(&self, token: &str, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(message).with_location(self.source, self.find_span(token))
    }

    /// Parses `token`, and returns NaN if it is a sentinel for a missing value.
    #[inline]
    fn parse_number(&self, token: &str) -> Result<f32, Diagnostic> {
        let number = text::parse_number(token);
        let number = number.ok_or_else(|| {
            self.create_diagnostic_at(token, format!("expected a number, found {}", text::quote_token(token)))
        })?;
        Ok(if number.abs() < 1e10 { number as f32 } else { f32::NAN })
    }
}
