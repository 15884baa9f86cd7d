//! Parallel fast path for a large file in which each row is exactly one frame, which is the common case.

use std::ops::Range;

use rayon::prelude::*;

use super::poses::{ChannelMap, PoseBuffer, PoseBufferMut};
use super::row_parser::{RowParser, iter_lines};
use super::{LANES, ReadOptions};

/// Bytes per work item, sized to fit in a core's cache.
pub const CHUNK_BYTES: usize = 1 << 18;

/// Parses the frames in `text` from byte `start`. Returns `None` if any row is irregular, or if there are
/// more than `max_frame_count` rows.
pub fn read_rows<'c>(
    text: &str,
    start: usize,
    columns: &'c ChannelMap,
    options: &ReadOptions,
    max_frame_count: usize,
) -> Option<PoseBuffer<'c>> {
    let chunks = split_chunks(text, start);
    let row_counts: Vec<usize> =
        chunks.par_iter().map(|chunk| iter_rows(text, chunk.clone()).count()).collect();
    let mut poses = PoseBuffer::zeroed(
        columns,
        Some(row_counts.iter().sum()).filter(|&frame_count| frame_count <= max_frame_count)?,
    );
    let mut remainder = poses.view_mut();
    let outputs: Vec<PoseBufferMut<'_>> =
        row_counts.iter().map(|&row_count| remainder.split_off_front(row_count)).collect();
    let read_chunk = |parser: &mut RowParser, (chunk, mut output): (Range<usize>, PoseBufferMut<'_>)| {
        let (mut rows, mut values) = (iter_rows(text, chunk).peekable(), Vec::new());
        while rows.peek().is_some() {
            values.clear();
            for (row, row_count) in rows.by_ref().take(LANES).zip(1..) {
                parser
                    .parse_row(text, row, &mut values)
                    .ok()
                    .filter(|()| values.len() == row_count * columns.channel_count())?;
            }
            columns.convert_rows(&values, output.split_off_front(values.len() / columns.channel_count()));
        }
        Some(())
    };
    chunks.into_par_iter().zip(outputs).try_for_each_init(|| RowParser::new(options), read_chunk)?;
    Some(poses)
}

/// Splits `text` from byte `start` into chunks at line boundaries.
fn split_chunks(text: &str, start: usize) -> Vec<Range<usize>> {
    let find_chunk = |start: usize| {
        let remainder = text.as_bytes().get(start + CHUNK_BYTES..).unwrap_or_default();
        start..memchr::memchr2(b'\n', b'\r', remainder).map_or(text.len(), |end| start + CHUNK_BYTES + end)
    };
    std::iter::successors(Some(find_chunk(start)), |previous| {
        (previous.end < text.len()).then(|| find_chunk(previous.end))
    })
    .collect()
}

/// Yields the non-blank lines of `chunk`.
fn iter_rows(text: &str, chunk: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    iter_lines(text, chunk).filter(|line| text.as_bytes()[line.clone()].iter().any(|&byte| byte > b' '))
}
