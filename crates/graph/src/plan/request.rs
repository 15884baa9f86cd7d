//! The constraints of a planned walk.

use std::str::FromStr;

use gambol_motion::{Contacts, Time, Vec2};

use super::Obstacle;
use crate::{ClipTimeRange, ClipTimeRangeError, FileError, LabelError, Query};

/// The duration of a walk whose request does not determine one.
pub const DEFAULT_WALK_SECONDS: f32 = 30.0;

/// Constraints on a walk, all optional. Positions are `(x, z)` of the body's centre, in metres with Y up.
/// Headings are radians from +Z towards +X.
///
/// The walk goes from the start along the path, through the waypoints and to the end. With none of those
/// three, its position is unconstrained and it lasts for `seconds`, or for the duration of the timeline.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// Seeds the noise that breaks ties between walks of similar cost.
    pub seed: u64,
    /// The start position; by default the path's first point, or the origin.
    pub start: Option<Vec2>,
    /// The start heading; by default the initial direction of travel.
    pub start_heading: Option<f32>,
    /// A polyline to follow closely.
    pub path: Vec<Vec2>,
    /// Positions to pass through, in order.
    pub waypoints: Vec<Waypoint>,
    /// The end position.
    pub end: Option<Vec2>,
    /// The end heading.
    pub end_heading: Option<f32>,
    /// The end pose, as a time or range in one of the graph's clips.
    pub end_pose: Option<ClipTimeRange>,
    /// Shapes on the floor to avoid.
    pub obstacles: Vec<Obstacle>,
    /// If not empty, the label of every frame must match one of these queries.
    pub labels: Vec<Query>,
    /// A sequence of labels with durations.
    pub timeline: Timeline,
    /// The duration of the walk.
    pub seconds: Option<f32>,
    /// The target speed in m/s; by default the graph's median walking speed.
    pub speed: Option<f32>,
    /// Foot contacts for the frames of the walk, which override those stored in the graph.
    pub contacts: Option<Contacts>,
}

/// A position to pass through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waypoint {
    /// The `(x, z)` position, in metres.
    pub position: Vec2,
    /// The arrival time, in seconds from the start.
    pub seconds: Option<f32>,
}

/// A sequence of labels, written as `walk 5 s, run 3 s, crouch, then stand`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline(pub Vec<Stage>);

/// One label of a [`Timeline`].
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    /// The label to play.
    pub label: Query,
    /// The duration; if `None`, the time to reach the label plus two seconds.
    pub duration: Option<Time>,
}

impl FromStr for Timeline {
    type Err = LabelError;

    fn from_str(text: &str) -> Result<Self, LabelError> {
        // A comma between digits is a decimal comma.
        let bytes = text.as_bytes();
        let is_digit = |index: usize| bytes.get(index).is_some_and(u8::is_ascii_digit);
        let normalized = text.char_indices().map(|(index, character)| match character {
            ',' if is_digit(index.wrapping_sub(1)) && is_digit(index + 1) => ".".to_owned(),
            ',' | ';' => " then ".to_owned(),
            _ => character.to_string(),
        });
        let normalized = normalized.collect::<String>();
        let words: Vec<&str> = normalized.split_whitespace().collect();
        let parse_stage = |words: &[&str]| {
            let split_duration = |word_count: usize| {
                let (label, time) = words.split_at(words.len().checked_sub(word_count)?);
                Some((label, Some(time.concat().parse::<Time>().ok()?)))
            };
            let (label, duration) = split_duration(1).or_else(|| split_duration(2)).unwrap_or((words, None));
            Ok(Stage { label: label.trim_suffix(&["for"]).join(" ").parse()?, duration })
        };
        let parts =
            words.split(|word| word.eq_ignore_ascii_case("then")).map(|part| part.trim_suffix(&["and"]));
        let stages =
            parts.filter(|part| !part.is_empty()).map(parse_stage).collect::<Result<Vec<_>, LabelError>>()?;
        if stages.is_empty() { Err(LabelError::Empty(text.to_owned())) } else { Ok(Self(stages)) }
    }
}

/// An error in planning a walk.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum PlanError {
    #[error("{0} must be a finite number, and times and speeds above zero")]
    InvalidNumber(&'static str),
    #[error("a path needs two different points")]
    DegeneratePath,
    #[error("a planned walk is limited to 3600 s, 5 km and 200 obstacles; reduce the request")]
    TooLarge,
    #[error("{0} lies inside an obstacle, or within the body radius of one; move one of them")]
    Blocked(String),
    #[error("the obstacles block every path to {0}")]
    NoPath(String),
    #[error("the time of {0} is not later than the previous time")]
    TimeOrder(String),
    #[error(
        "{target} cannot be reached in time: that requires {required_speed:.1} m/s, and the maximum speed \
         of the allowed motion is {max_speed:.1} m/s"
    )]
    SpeedInfeasible { target: String, required_speed: f32, max_speed: f32 },
    #[error("the allowed motion contains no locomotion; add locomotion clips, or allow more labels")]
    NoLocomotion,
    #[error(
        "the end pose is not at a playable frame of the allowed motion; `gambol graph info` lists \
         the unused ranges"
    )]
    UnplayablePose,
    #[error("the end pose cannot be reached in time; allow more seconds")]
    PoseUnreachable,
    #[error(
        "the allowed motion cannot follow the path beyond {reached_distance:.1} of {length:.1} m; \
         it may lack the required turns"
    )]
    PathInfeasible { reached_distance: f32, length: f32 },
    #[error("for the end pose, {0}")]
    EndPose(#[from] ClipTimeRangeError),
    #[error(transparent)]
    Label(#[from] LabelError),
    #[error(transparent)]
    Clip(#[from] gambol_motion::ClipError),
    #[error(transparent)]
    File(#[from] FileError),
}

impl Request {
    /// The maximum duration of a planned walk.
    pub const MAX_SECONDS: f32 = 3600.0;

    /// Whether the request sets a field that a random walk does not support, which is any other than the
    /// seed, start position and heading, duration, labels and contacts.
    pub(super) fn needs_planning(&self) -> bool {
        let Self { seed, start, start_heading, seconds, labels, contacts, .. } = self.clone();
        *self != Self { seed, start, start_heading, seconds, labels, contacts, ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<(), PlanError> {
        let positions = self
            .path
            .iter()
            .chain(&self.start)
            .chain(&self.end)
            .chain(self.waypoints.iter().map(|waypoint| &waypoint.position));
        let is_positive = |value: f32| value > 0.0 && value.is_finite();
        let mut times = self.waypoints.iter().filter_map(|waypoint| waypoint.seconds).chain(self.seconds);
        let mut durations = self.timeline.0.iter().filter_map(|stage| stage.duration);
        let checks = [
            ("a position", positions.flatten().all(|value| value.abs() < 1e6)),
            ("a heading", self.start_heading.iter().chain(&self.end_heading).all(|angle| angle.is_finite())),
            (
                "a time",
                times.all(is_positive) && durations.all(|time| is_positive(time.to_seconds(1.0) as f32)),
            ),
            ("the speed", self.speed.is_none_or(is_positive)),
            ("an obstacle's size", self.obstacles.iter().all(Obstacle::is_valid)),
        ];
        match checks.into_iter().find(|(_, is_valid)| !is_valid) {
            Some((parameter, _)) => Err(PlanError::InvalidNumber(parameter)),
            None if !self.path.is_empty() && self.path.iter().all(|point| *point == self.path[0]) => {
                Err(PlanError::DegeneratePath)
            }
            None if self.obstacles.len() > 200 => Err(PlanError::TooLarge),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_natural_language_timeline() {
        let Timeline(stages) = "walk 5 s, run fast for 2,5s; crouch and then stand".parse().unwrap();
        let actual: Vec<_> = stages.iter().map(|stage| (stage.label.to_string(), stage.duration)).collect();
        let expected = [("walk", Some(5.0)), ("run fast", Some(2.5)), ("crouch", None), ("stand", None)];
        assert_eq!(actual, expected.map(|(label, seconds)| (label.to_owned(), seconds.map(Time::Seconds))));
        assert!("5 s".parse::<Timeline>().is_err());
    }
}
