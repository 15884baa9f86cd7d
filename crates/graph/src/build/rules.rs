//! Transitions that a user forces or forbids.

use std::ops::RangeInclusive;
use std::str::FromStr;

use gambol_motion::{QuantityError, Time, TimeRange};
use serde::{Deserialize, Serialize};

use crate::ClipEntry;

/// The content of a rules file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// Whether the graph has only the forced transitions.
    pub only_forced: bool,
    /// Transitions to add, whatever their distance.
    pub force: Vec<Rule>,
    /// Transitions to exclude.
    pub forbid: Vec<Rule>,
}

/// Selects the transitions whose midpoint is at `from` in the outgoing clip and at `to` in the incoming clip.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// The outgoing motion; any if `None`.
    pub from: Option<ClipTimeRange>,
    /// The incoming motion; any if `None`.
    pub to: Option<ClipTimeRange>,
}

/// A clip, a time in it or a range of it: `walk`, `walk@1.5s` or `walk@10f..40f`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ClipTimeRange {
    /// The clip's file name, with or without its extension.
    pub clip: String,
    /// The times in the source file.
    pub range: TimeRange,
}

impl FromStr for ClipTimeRange {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        // Mixamo file names contain an @, but never followed by a digit.
        let clip_and_times =
            text.rsplit_once('@').filter(|(_, times)| !times.starts_with(char::is_alphabetic));
        let Some((clip, times)) = clip_and_times else {
            return Ok(Self { clip: text.trim().to_owned(), range: TimeRange::default() });
        };
        Ok(Self { clip: clip.trim().to_owned(), range: times.parse()? })
    }
}

impl From<ClipTimeRange> for String {
    fn from(ClipTimeRange { clip, range }: ClipTimeRange) -> Self {
        // The range is always written, so that an @ in the name cannot be read as its separator.
        format!("{clip}@{range}")
    }
}

impl TryFrom<String> for ClipTimeRange {
    type Error = QuantityError;

    fn try_from(text: String) -> Result<Self, QuantityError> {
        text.parse()
    }
}

/// An error in resolving a [`ClipTimeRange`] against the clips of a graph.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum ClipTimeRangeError {
    #[error("there is no clip named {name:?}; the nearest name is {nearest}")]
    UnknownClip { name: String, nearest: String },
    #[error("{time} is outside {clip}, which ends at {end_seconds:.2}s")]
    OutOfRange { clip: String, time: Time, end_seconds: f64 },
    #[error("the range of {0} ends before it starts")]
    ReversedRange(String),
}

impl ClipTimeRange {
    /// Returns the selected global frame ranges: in the clip, then in its mirrored copy if there is one.
    pub fn resolve_frames(
        &self,
        clips: &[ClipEntry],
        frame_rate: f64,
    ) -> Result<Vec<RangeInclusive<usize>>, ClipTimeRangeError> {
        let resolve_in_clip = |clip: &ClipEntry| {
            let end_seconds = clip.start_seconds + (clip.frames.len() - 1) as f64 / frame_rate;
            let to_frame = |time: Time| {
                clip.find_frame(time, frame_rate).ok_or_else(|| ClipTimeRangeError::OutOfRange {
                    clip: clip.name.clone(),
                    time,
                    end_seconds,
                })
            };
            let first = self.range.start.map_or(Ok(clip.frames.start), to_frame)?;
            let last = self.range.end.map_or(Ok(clip.frames.end - 1), to_frame)?;
            Some(first..=last)
                .filter(|range| !range.is_empty())
                .ok_or_else(|| ClipTimeRangeError::ReversedRange(clip.name.clone()))
        };
        let ranges = clips
            .iter()
            .filter(|clip| clip.matches_name(&self.clip))
            .map(resolve_in_clip)
            .collect::<Result<Vec<_>, _>>()?;
        if ranges.is_empty() {
            let edit_distance = |clip: &&ClipEntry| {
                strsim::damerau_levenshtein(
                    &ClipEntry::normalize_name(&clip.name),
                    &ClipEntry::normalize_name(&self.clip),
                )
            };
            let nearest = clips.iter().min_by_key(edit_distance).map_or_default(|clip| clip.name.clone());
            return Err(ClipTimeRangeError::UnknownClip { name: self.clip.clone(), nearest });
        }
        Ok(ranges)
    }
}

/// A rule resolved to the frame ranges that contain a transition's midpoint, on each side.
pub(super) struct ResolvedRule {
    pub from: Vec<RangeInclusive<usize>>,
    pub to: Vec<RangeInclusive<usize>>,
}

impl ResolvedRule {
    pub fn new(rule: &Rule, clips: &[ClipEntry], frame_rate: f64) -> Result<Self, ClipTimeRangeError> {
        let resolve = |time_range: &Option<ClipTimeRange>| {
            let all_frames = 0..=usize::MAX;
            time_range
                .as_ref()
                .map_or(Ok(vec![all_frames]), |time_range| time_range.resolve_frames(clips, frame_rate))
        };
        Ok(Self { from: resolve(&rule.from)?, to: resolve(&rule.to)? })
    }

    /// Whether a transition with the midpoints `from` and `to` matches the rule, within `tolerance_frames`.
    pub fn matches(&self, from: usize, to: usize, tolerance_frames: usize) -> bool {
        let contains_frame = |ranges: &[RangeInclusive<usize>], frame: usize| {
            // A single time selects the window centred on it.
            ranges.iter().any(|range| {
                range.contains(&frame)
                    || (range.start() == range.end() && frame.abs_diff(*range.start()) <= tolerance_frames)
            })
        };
        contains_frame(&self.from, from) && contains_frame(&self.to, to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_clip_name_with_optional_time_or_range() {
        let parse_range = |text: &str| text.parse::<ClipTimeRange>().unwrap().range;
        assert_eq!(parse_range("ybot@Walking"), TimeRange::default());
        assert_eq!(parse_range("ybot@Walking@2s"), Time::Seconds(2.0).into());
        assert_eq!(parse_range("walk@10f..1.5s"), TimeRange::new(Time::Frames(10.0), Time::Seconds(1.5)));
        let numbered_clip = ClipTimeRange { clip: "take@2".into(), range: TimeRange::default() };
        assert_eq!(String::from(numbered_clip.clone()).parse(), Ok(numbered_clip));
        assert!("walk@10".parse::<ClipTimeRange>().is_err());
    }

    #[test]
    fn omitted_bound_resolves_to_that_end_of_the_clip() {
        let clips = [ClipEntry {
            name: "walk.bvh".into(),
            frames: 100..160,
            start_seconds: 0.0,
            source_frame_rate: 30.0,
            is_mirrored: false,
            is_retargeted: false,
        }];
        for (text, expected) in [("walk", 100..=159), ("walk@1s..", 130..=159), ("walk@..10f", 100..=110)] {
            let range: ClipTimeRange = text.parse().unwrap();
            assert_eq!(range.resolve_frames(&clips, 30.0), Ok(vec![expected]), "{text}");
        }
    }
}
