//! BVH reader: parses the header and the motion rows, and validates the row shape.

use std::ops::Range;

use gambol_motion::{Channel, Clip};

use super::header::{self, Header};
use super::poses::{ChannelMap, PoseBuffer};
use super::row_parser::{RowParser, TokenError, iter_lines};
use super::{LANES, PositionMode, ReadOptions, parallel};
use crate::Diagnostic;
use crate::text::{self, quote_token};

/// A parsed clip and the warnings about its file.
#[derive(Clone, Debug)]
pub struct ParseResult {
    /// The motion, in the file's own units and axes.
    pub clip: Clip,
    /// Non-fatal problems in the file.
    pub warnings: Vec<Diagnostic>,
}

/// Limits the allocation for a file with no channels, which has no rows to validate `Frames` against.
const MAX_CHANNELLESS_JOINT_FRAMES: usize = 1_000_000;

/// Reads a BVH file.
pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<ParseResult, Diagnostic> {
    let text = text::decode(bytes);
    // An interrupted recording may end with NUL bytes.
    let text = text.trim_end_matches(|character| character <= ' ');
    let header = header::parse_header(text)?;
    let mut reader = Reader { text, header: &header, options, warnings: Vec::new() };
    let clip = if header.columns.is_empty() && header.rows_start == text.len() {
        let frame_count = reader.declared_frame_count().unwrap_or(0);
        if frame_count.saturating_mul(header.skeleton.joint_count()) > MAX_CHANNELLESS_JOINT_FRAMES {
            return Err(Diagnostic::new(format!("Frames is {frame_count}, but no joint has CHANNELS")));
        }
        Clip::from_rest_pose(header.skeleton.clone(), reader.resolve_frame_rate(frame_count)?, frame_count)
    } else {
        let columns = ChannelMap::new(header.skeleton.clone(), &header.columns, options.positions);
        let poses = reader.read_poses(&columns)?;
        let frame_rate = reader.resolve_frame_rate(poses.len())?;
        poses.into_clip(frame_rate)
    };
    let clip = clip.map_err(Diagnostic::new)?;
    if options.positions == PositionMode::Replace && has_collapsed_bones(&clip) {
        let warning =
            Diagnostic::new("the position channels collapse most of their bones to near-zero length");
        reader.warnings.push(
            warning.with_help("they are probably relative to OFFSET; set the `positions` option to add"),
        );
    }
    Ok(ParseResult { clip, warnings: reader.warnings })
}

/// Whether most bones with both an OFFSET and position channels are under 20% of that OFFSET's length in the
/// first frame.
fn has_collapsed_bones(clip: &Clip) -> bool {
    let (skeleton, Some(first_frame)) = (clip.skeleton(), clip.translations().iter().next()) else {
        return false;
    };
    let offsets = skeleton.rest_pose().translations;
    let has_offset_and_position = |&joint: &usize| {
        let has_position_channel =
            skeleton.channels(joint).iter().any(|channel| matches!(channel, Channel::Position(_)));
        has_position_channel && skeleton.parent(joint).is_some() && offsets[joint].norm() > 0.0
    };
    let bones = (0..skeleton.joint_count()).filter(has_offset_and_position);
    2 * bones.clone().filter(|&joint| first_frame[joint].norm() < 0.2 * offsets[joint].norm()).count()
        > bones.count()
}

struct Reader<'a> {
    text: &'a str,
    header: &'a Header,
    options: &'a ReadOptions,
    warnings: Vec<Diagnostic>,
}

impl Reader<'_> {
    fn declared_frame_count(&self) -> Option<usize> {
        self.header.frame_count.as_ref().map(|(frame_count, _)| *frame_count)
    }

    fn read_poses<'c>(&mut self, columns: &'c ChannelMap) -> Result<PoseBuffer<'c>, Diagnostic> {
        if columns.channel_count() == 0 {
            return Err(Diagnostic::new("there are motion rows, but no joint has CHANNELS"));
        }
        let (max_frame_count, is_large_file) =
            (self.compute_max_frame_count()?, self.text.len() > 2 * parallel::CHUNK_BYTES);
        let parallel_result = is_large_file.then(|| {
            parallel::read_rows(self.text, self.header.rows_start, columns, self.options, max_frame_count)
        });
        let poses = parallel_result.flatten().map_or_else(|| self.read_rows(columns, max_frame_count), Ok)?;
        if let Some((declared_count, span)) =
            self.header.frame_count.clone().filter(|(frame_count, _)| *frame_count != poses.len())
        {
            let message = format!(
                "Frames is {declared_count}, but there are {} rows; using the row count",
                poses.len()
            );
            self.warnings.push(Diagnostic::new(message).with_location(self.text, span));
        }
        Ok(poses)
    }

    /// Reads rows of any shape sequentially.
    fn read_rows<'c>(
        &mut self,
        columns: &'c ChannelMap,
        max_frame_count: usize,
    ) -> Result<PoseBuffer<'c>, Diagnostic> {
        let (text, channel_count) = (self.text, columns.channel_count());
        let mut poses =
            PoseBuffer::with_capacity(columns, self.declared_frame_count().unwrap_or(0).min(max_frame_count));
        let (mut parser, mut values) = (RowParser::new(self.options), Vec::new());
        let mut shape = RowShape { channel_count, ..RowShape::default() };
        for row in iter_lines(text, self.header.rows_start..text.len()) {
            let end = row.end;
            let previous_len = values.len();
            let value_count = match parser.parse_row(text, row.clone(), &mut values) {
                Ok(()) => values.len() - previous_len,
                Err(TokenError::NotANumber(token)) if is_comment(&text[row.start..token.end]) => 0,
                Err(TokenError::NotANumber(token))
                    if token.end == text.len() && is_number_prefix(&text[token.clone()]) =>
                {
                    shape.ends_mid_number = true;
                    values.len() - previous_len
                }
                Err(error) => return Err(self.describe_token_error(error)),
            };
            values.truncate(previous_len + value_count);
            if end == text.len() && shape.is_truncated_row(value_count) {
                values.truncate(previous_len);
                let warning = Diagnostic::new(format!(
                    "the last row is truncated at value {value_count} of {channel_count}, and was dropped"
                ));
                self.warnings.push(warning.with_location(text, end..end));
            } else if value_count > 0 {
                shape.add_row(row, value_count);
            }
            if values.len() >= LANES * channel_count {
                let complete_len = values.len() - values.len() % channel_count;
                poses.extend(&values[..complete_len]);
                values.drain(..complete_len);
            }
        }
        self.validate_row_shape(&shape)?;
        poses.extend(&values);
        Ok(poses)
    }

    /// Returns an upper bound on the frame count. Rejects a clip that exceeds the size limit before
    /// allocating it.
    fn compute_max_frame_count(&self) -> Result<usize, Diagnostic> {
        let (rows, channel_count) = (&self.text[self.header.rows_start..], self.header.columns.len());
        let check_frame_count = |frame_count| {
            Clip::check_size(frame_count, self.header.skeleton.joint_count()).map(|()| frame_count)
        };
        (check_frame_count(rows.len() / (2 * channel_count)))
            .or_else(|_| check_frame_count(rows.split_ascii_whitespace().count() / channel_count))
            .map_err(Diagnostic::new)
    }

    fn describe_token_error(&self, error: TokenError) -> Diagnostic {
        match error {
            TokenError::Gap(token) => {
                Diagnostic::new(format!("{} is a gap in the motion", quote_token(&self.text[token.clone()])))
                    .with_location(self.text, token)
                    .with_help("`gambol clean` fills gaps")
            }
            TokenError::NotANumber(token) => Diagnostic::new(format!(
                "expected a number, found {}",
                quote_token(&self.text[token.clone()])
            ))
            .with_location(self.text, token)
            .with_help("a row holds only numbers, with spaces or tabs between them"),
        }
    }

    /// Accepts rows whose length differs from the channel count only if the total is consistent with
    /// `Frames`.
    fn validate_row_shape(&self, shape: &RowShape) -> Result<(), Diagnostic> {
        let frame_count = shape.value_count / shape.channel_count;
        if let Some((row, value_count)) = &shape.first_irregular {
            let is_single_line = shape.row_count == 1 && self.declared_frame_count() != Some(1);
            let has_complete_frames = shape.value_count.is_multiple_of(shape.channel_count)
                && !shape.has_straddling_row
                && !shape.ends_mid_number;
            if !(has_complete_frames && (is_single_line || self.declared_frame_count() == Some(frame_count)))
            {
                let message = format!(
                    "this row has {value_count} values, but the hierarchy has {} channels",
                    shape.channel_count
                );
                let help = match shape.matching_irregular_count == shape.row_count {
                    true => "every row has this length, so the motion belongs to a different hierarchy",
                    false => "correct or delete the row",
                };
                return Err(Diagnostic::new(message).with_location(self.text, row.clone()).with_help(help));
            }
        }
        Ok(())
    }

    fn resolve_frame_rate(&mut self, frame_count: usize) -> Result<f64, Diagnostic> {
        let span = self.header.frame_time_span.clone();
        let file_rate = text::parse_frame_rate(&self.text[span.clone()])
            .and_then(|frame_rate| Clip::check_frame_rate(frame_rate).ok());
        self.options.frame_rate.or(file_rate).map(Ok).unwrap_or_else(|| {
            let error = Diagnostic::new("Frame Time must lie between 0.00001 and 1000 seconds")
                .with_location(self.text, span);
            if frame_count > 1 {
                return Err(error.with_help("correct it, or set the frame rate with the `frame_rate` option"));
            }
            self.warnings.push(error.with_help("the clip has at most one frame, so 30 fps is assumed"));
            Ok(30.0)
        })
    }
}

/// Distribution of the values over the lines. Normally each line is one frame of `channel_count` values.
#[derive(Default)]
struct RowShape {
    channel_count: usize,
    row_count: usize,
    value_count: usize,
    /// Byte range and value count of the first line that is not exactly one frame.
    first_irregular: Option<(Range<usize>, usize)>,
    matching_irregular_count: usize,
    /// Whether a line contains parts of different frames, which row wrapping cannot produce.
    has_straddling_row: bool,
    /// Whether the text ends within a number.
    ends_mid_number: bool,
}

impl RowShape {
    fn add_row(&mut self, row: Range<usize>, value_count: usize) {
        if value_count != self.channel_count {
            self.matching_irregular_count +=
                usize::from(self.first_irregular.get_or_insert((row, value_count)).1 == value_count);
        }
        let partial_count = self.value_count % self.channel_count;
        self.has_straddling_row |= partial_count + value_count > self.channel_count
            && (partial_count > 0 || !value_count.is_multiple_of(self.channel_count));
        self.row_count += 1;
        self.value_count += value_count;
    }

    /// Whether a last line of `value_count` values is a truncated row that follows regular rows.
    fn is_truncated_row(&self, value_count: usize) -> bool {
        self.row_count > 0
            && self.first_irregular.is_none()
            && (1..self.channel_count + usize::from(self.ends_mid_number)).contains(&value_count)
    }
}

fn is_comment(row: &str) -> bool {
    ["#", "//"].iter().any(|prefix| row.trim_start().starts_with(prefix))
}

/// Whether `token` is a prefix of a number, such as `-` or `1.5e`.
fn is_number_prefix(token: &str) -> bool {
    text::parse_number(&format!("{token}0")).is_some()
}
