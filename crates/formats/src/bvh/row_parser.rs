//! SIMD tokenization and parsing of the motion rows, 64 bytes at a time.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::{MAX_MAGNITUDE, decimal};
use crate::text;

/// A token that is not a valid value, with its byte range.
#[derive(Debug, PartialEq)]
pub enum TokenError {
    /// NaN, infinite or larger than `MAX_MAGNITUDE`.
    Gap(Range<usize>),
    NotANumber(Range<usize>),
}

/// Yields the byte range of each line in `range`, without its terminator. CRLF also yields an empty line.
pub fn iter_lines(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', &text.as_bytes()[range.clone()]);
    let mut line_start = range.start;
    let ends = ends.map(move |end| range.start + end).chain([range.end]);
    ends.map(move |end| std::mem::replace(&mut line_start, end + 1)..end)
}

/// Parses rows, reusing its buffers between calls.
pub struct RowParser {
    level: Level,
    keep_gaps: bool,
    /// Alternating start and end offsets of tokens.
    boundaries: Vec<u32>,
    decimal_parser: decimal::DecimalParser,
}

/// Bytes tokenized at a time, which bounds the memory for a row of any length.
const CHUNK_BYTES: usize = 1 << 14;

impl RowParser {
    pub fn new(options: &super::ReadOptions) -> Self {
        Self {
            level: Level::new(),
            keep_gaps: options.keep_gaps,
            boundaries: Vec::new(),
            decimal_parser: decimal::DecimalParser::default(),
        }
    }

    /// Appends the numbers in one row of `text` to `values`.
    pub fn parse_row(
        &mut self,
        text: &str,
        row: Range<usize>,
        values: &mut Vec<f64>,
    ) -> Result<(), TokenError> {
        let bytes = text.as_bytes();
        let mut start = row.start;
        while start < row.end {
            let mut end = row.end;
            if end - start > CHUNK_BYTES {
                let last_space = bytes[start..start + CHUNK_BYTES].iter().rposition(|&byte| byte <= b' ');
                end = start + 1 + last_space.ok_or(TokenError::NotANumber(start..end))?;
            }
            dispatch!(self.level, simd => self.parse_chunk(simd, text, start..end, values))?;
            start = end;
        }
        Ok(())
    }

    #[inline(always)]
    fn parse_chunk<S: Simd>(
        &mut self,
        simd: S,
        text: &str,
        range: Range<usize>,
        values: &mut Vec<f64>,
    ) -> Result<(), TokenError> {
        let bytes = &text.as_bytes()[range.start..];
        if self.boundaries.len() < range.len() + 128 {
            self.boundaries.resize(range.len() + 128, 0);
        }
        let boundary_count = find_token_boundaries(simd, bytes, range.len(), &mut self.boundaries);
        let tokens = self.boundaries[..boundary_count].as_chunks::<2>().0;
        let first_index = values.len();
        values.resize(first_index + tokens.len(), 0.0);
        let values = &mut values[first_index..];
        let to_text_offsets =
            |&[start, end]: &[u32; 2]| (range.start + start as usize, range.start + end as usize);
        self.decimal_parser.parse(text.as_bytes(), tokens.iter().map(to_text_offsets), values);
        if values.iter().fold(false, |has_nan, value| has_nan | value.is_nan()) {
            for (value, (start, end)) in
                values.iter_mut().zip(tokens.iter().map(to_text_offsets)).filter(|(value, _)| value.is_nan())
            {
                *value = self.parse_fallback(text, start..end)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn parse_fallback(&self, text: &str, token: Range<usize>) -> Result<f64, TokenError> {
        match text::parse_number(&text[token.clone()]) {
            Some(value) if value.abs() <= MAX_MAGNITUDE => Ok(value),
            Some(_) if self.keep_gaps => Ok(f64::NAN),
            Some(_) => Err(TokenError::Gap(token)),
            None => Err(TokenError::NotANumber(token)),
        }
    }
}

/// Writes the start and end offsets of the tokens in the first `len` bytes to `boundaries`, and returns their
/// count.
#[inline(always)]
fn find_token_boundaries<S: Simd>(simd: S, bytes: &[u8], len: usize, boundaries: &mut [u32]) -> usize {
    let (mut boundary_count, mut carry) = (0, 0);
    for base in (0..=len).step_by(64) {
        let mut padded = [b' '; 64];
        let chunk = bytes[base..].first_chunk::<64>().unwrap_or_else(|| {
            padded[..len - base].copy_from_slice(&bytes[base..len]);
            &padded
        });
        let token_mask = u8x64::from_slice(simd, chunk).simd_gt(u8x64::splat(simd, b' ')).to_bitmask();
        let token_mask = token_mask & !u64::MAX.unbounded_shl((len - base) as u32);
        let mut transitions = token_mask ^ (token_mask << 1 | carry);
        carry = token_mask >> 63;
        let transition_count = transitions.count_ones() as usize;
        // Writing full groups of 16, past the last boundary, avoids an unpredictable branch.
        for group in boundaries[boundary_count..boundary_count + transition_count.next_multiple_of(16)]
            .as_chunks_mut::<16>()
            .0
        {
            for boundary in group {
                *boundary = base as u32 | transitions.trailing_zeros();
                transitions &= transitions.wrapping_sub(1);
            }
        }
        boundary_count += transition_count;
    }
    boundary_count
}
