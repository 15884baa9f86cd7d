//! Parser for the header: the hierarchy and the timing fields.

use std::ops::Range;
use std::sync::Arc;

use gambol_motion::{Axis, Channel, Channels, Joint, Skeleton, SkeletonError, Vec3};

use super::MAX_MAGNITUDE;
use crate::{Diagnostic, text};

/// A parsed header. Spans are byte ranges of the source text.
pub struct Header {
    pub skeleton: Arc<Skeleton>,
    /// The joint and channel of each value in a row.
    pub columns: Vec<(usize, Channel)>,
    /// The `Frames` value and its span, if present.
    pub frame_count: Option<(usize, Range<usize>)>,
    pub frame_time_span: Range<usize>,
    pub rows_start: usize,
}

pub fn parse_header(text: &str) -> Result<Header, Diagnostic> {
    let mut tokens = Tokenizer { text, span: 0..0 };
    tokens.skip_to_hierarchy()?;
    let mut builder = HierarchyBuilder::default();
    while !tokens.next_token().eq_ignore_ascii_case("MOTION") {
        builder.read_entry(&mut tokens)?;
    }
    if let Some(&joint) = builder.open_joints.last() {
        let message = format!("joint {:?} is still open at MOTION", builder.joints[joint].name);
        return Err(tokens.create_diagnostic(message).with_help("add the missing }"));
    }
    let skeleton = Arc::new(Skeleton::new(builder.joints).map_err(|error| tokens.create_diagnostic(error))?);
    let (frame_count, frame_time_span) = parse_timing(&mut tokens)?;
    Ok(Header {
        skeleton,
        columns: builder.columns,
        frame_count,
        frame_time_span,
        rows_start: tokens.span.end,
    })
}

#[derive(Default)]
struct HierarchyBuilder {
    joints: Vec<Joint>,
    columns: Vec<(usize, Channel)>,
    /// Stack of the joints whose braces are open, outermost first.
    open_joints: Vec<usize>,
    has_offset: Vec<bool>,
}

impl HierarchyBuilder {
    /// Parses the entry that starts at the current token.
    fn read_entry(&mut self, tokens: &mut Tokenizer<'_>) -> Result<(), Diagnostic> {
        let current = self.open_joints.last().copied();
        let current_non_end = current.filter(|&joint| !self.joints[joint].is_end);
        match (tokens.text[tokens.span.clone()].to_ascii_uppercase().as_str(), current, current_non_end) {
            ("ROOT", None, _) | ("JOINT", _, Some(_)) => {
                let joint = Joint::new(tokens.read_name(), current_non_end, Vec3::zeros());
                self.open_joint(Joint { channels: Channels::new(), ..joint }, tokens)
            }
            ("END" | "ENDSITE", _, Some(parent)) => {
                tokens.read_name();
                self.open_joint(Joint::end_site(parent, &self.joints[parent].name, Vec3::zeros()), tokens)
            }
            ("OFFSET", Some(joint), _) if !self.has_offset[joint] => {
                self.has_offset[joint] = true;
                self.joints[joint].offset = Vec3::new(
                    tokens.read_offset_component()?,
                    tokens.read_offset_component()?,
                    tokens.read_offset_component()?,
                );
                Ok(())
            }
            ("CHANNELS", Some(joint), _) if self.joints[joint].channels.is_empty() => {
                self.read_channels(joint, tokens)
            }
            ("}", Some(joint), _) if !self.has_offset[joint] => {
                Err(tokens.create_diagnostic(format!("joint {:?} has no OFFSET", self.joints[joint].name)))
            }
            ("}", Some(joint), _) => {
                if joint + 1 == self.joints.len() && !self.joints[joint].is_end {
                    self.joints.push(Joint::end_site(joint, &self.joints[joint].name, Vec3::zeros()));
                    self.has_offset.push(true);
                }
                self.open_joints.pop();
                Ok(())
            }
            ("HIERARCHY", None, _) => Ok(()),
            (_, None, _) => Err(tokens.create_unexpected_error("ROOT or MOTION")),
            (_, Some(joint), _) if !self.has_offset[joint] => Err(tokens.create_unexpected_error("OFFSET")),
            (_, _, Some(_)) => Err(tokens.create_unexpected_error("JOINT, End Site or }")),
            (_, _, None) => Err(tokens.create_unexpected_error("} to close the End Site")),
        }
    }

    fn open_joint(&mut self, joint: Joint, tokens: &mut Tokenizer<'_>) -> Result<(), Diagnostic> {
        if self.joints.len() >= Skeleton::MAX_JOINTS {
            return Err(tokens.create_diagnostic(SkeletonError::TooManyJoints));
        }
        if self.open_joints.len() >= Skeleton::MAX_DEPTH {
            return Err(tokens.create_diagnostic(SkeletonError::TooDeep(joint.name)));
        }
        self.open_joints.push(self.joints.len());
        self.joints.push(joint);
        self.has_offset.push(false);
        if tokens.next_token() == "{" { Ok(()) } else { Err(tokens.create_unexpected_error("{")) }
    }

    fn read_channels(&mut self, joint: usize, tokens: &mut Tokenizer<'_>) -> Result<(), Diagnostic> {
        let channel_count = tokens
            .next_token()
            .parse()
            .ok()
            .filter(|&channel_count| channel_count <= Channels::new().capacity());
        let channel_count = channel_count
            .ok_or_else(|| tokens.create_unexpected_error("a number of channels from 0 to 9"))?;
        if channel_count > 0 && self.joints[joint].is_end {
            return Err(tokens
                .create_diagnostic("an End Site cannot have channels")
                .with_help("make it a JOINT"));
        }
        for _ in 0..channel_count {
            let channel = parse_channel(tokens.next_token()).ok_or_else(|| {
                tokens
                    .create_unexpected_error(&format!("the names of {channel_count} channels"))
                    .with_help("a channel is X, Y or Z followed by position, rotation or scale")
            })?;
            self.joints[joint].channels.push(channel);
            self.columns.push((joint, channel));
        }
        Ok(())
    }
}

fn parse_channel(name: &str) -> Option<Channel> {
    let (axis, kind) = name.split_at_checked(1)?;
    let axis = Axis::ALL[["X", "Y", "Z"].iter().position(|name| name.eq_ignore_ascii_case(axis))?];
    let kinds = [
        ("rotation", Channel::Rotation(axis)),
        ("position", Channel::Position(axis)),
        ("scale", Channel::Scale(axis)),
    ];
    kinds.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(kind)).map(|(_, channel)| channel)
}

type FrameCount = Option<(usize, Range<usize>)>;

/// Reads `Frames: 2` and `Frame Time: 0.01`, in either order.
fn parse_timing(tokens: &mut Tokenizer<'_>) -> Result<(FrameCount, Range<usize>), Diagnostic> {
    let (mut frame_count, mut frame_time_span) = (None, None);
    loop {
        let is_frames = tokens.consume_token("Frames") || tokens.consume_token("Frame");
        if frame_time_span.is_none() && (tokens.consume_token("Time") || tokens.consume_token("FrameTime")) {
            tokens.consume_token(":");
            text::parse_number(tokens.next_token())
                .ok_or_else(|| tokens.create_unexpected_error("a frame time in seconds"))?;
            frame_time_span = Some(tokens.span.clone());
        } else if frame_count.is_none() && is_frames {
            tokens.consume_token(":");
            let count = text::parse_number(tokens.next_token()).filter(|count| count.is_finite());
            frame_count = Some((
                count.ok_or_else(|| tokens.create_unexpected_error("a number of frames"))? as usize,
                tokens.span.clone(),
            ));
        } else if let Some(frame_time_span) = frame_time_span {
            return Ok((frame_count, frame_time_span));
        } else {
            tokens.next_token();
            return Err(tokens
                .create_unexpected_error("Frame Time")
                .with_help("add a line such as `Frame Time: 0.033333`"));
        }
    }
}

/// A cursor over tokens. Braces and colons are single-character tokens, and `#` or `//` starts a comment.
#[derive(Clone)]
struct Tokenizer<'a> {
    text: &'a str,
    span: Range<usize>,
}

impl<'a> Tokenizer<'a> {
    /// Advances to the next token and returns it; empty at the end of the text.
    fn next_token(&mut self) -> &'a str {
        let is_blank = |character: char| character <= ' ' || character.is_whitespace();
        let mut rest = self.text[self.span.end..].trim_start_matches(is_blank);
        while rest.starts_with('#') || rest.starts_with("//") {
            rest = rest
                .trim_start_matches(|character| !matches!(character, '\n' | '\r'))
                .trim_start_matches(is_blank);
        }
        let ascii_len =
            rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte)).count();
        let len =
            rest[ascii_len..].find(|character| is_blank(character) || matches!(character, '{' | '}' | ':'));
        let len = len.map_or(rest.len(), |len| (ascii_len + len).max(1));
        let start = self.text.len() - rest.len();
        self.span = start..start + len;
        &rest[..len]
    }

    /// Consumes the next token if it equals `expected`, ignoring case.
    fn consume_token(&mut self, expected: &str) -> bool {
        let mut lookahead = self.clone();
        let is_match = lookahead.next_token().eq_ignore_ascii_case(expected);
        if is_match {
            *self = lookahead;
        }
        is_match
    }

    /// Consumes the rest of the line, up to an opening brace.
    fn read_name(&mut self) -> &'a str {
        let rest = &self.text[self.span.end..];
        let name = &rest[..rest.find(['\n', '\r', '{']).unwrap_or(rest.len())];
        self.span.end += name.len();
        name.trim()
    }

    fn read_offset_component(&mut self) -> Result<f32, Diagnostic> {
        let value = text::parse_number(self.next_token()).filter(|value| value.abs() <= MAX_MAGNITUDE);
        value
            .map(|value| value as f32)
            .ok_or_else(|| self.create_unexpected_error("three numbers after OFFSET"))
    }

    /// Skips any title lines before the first line of the hierarchy.
    fn skip_to_hierarchy(&mut self) -> Result<(), Diagnostic> {
        let mut start = 0;
        for line in self.text.split_inclusive(['\n', '\r']) {
            let mut tokens = Tokenizer { text: line, span: 0..0 };
            if tokens.consume_token("HIERARCHY") || tokens.consume_token("ROOT") {
                self.span = start..start;
                return Ok(());
            }
            start += line.len();
        }
        if self.next_token().is_empty() {
            return Err(Diagnostic::new("the file is empty"));
        }
        Err(self
            .create_diagnostic("not a BVH file: HIERARCHY not found")
            .with_help("BVH is text, in UTF-8 or UTF-16"))
    }

    /// Creates an error located at the current token.
    fn create_diagnostic(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(message).with_location(self.text, self.span.clone())
    }

    fn create_unexpected_error(&self, expected: &str) -> Diagnostic {
        if self.span.is_empty() {
            let end = self.text.trim_end().len();
            let error = Diagnostic::new(format!("expected {expected}, but the file ends"));
            return error
                .with_location(self.text, end..end)
                .with_help("the file is truncated; copy or export it again");
        }
        self.create_diagnostic(format!(
            "expected {expected}, found {}",
            text::quote_token(&self.text[self.span.clone()])
        ))
    }
}
