//! Capture artifacts: their kinds, magnitudes and severity.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

/// One capture artifact in one joint, or in the whole body, over a frame range.
#[derive(Clone, Debug, PartialEq)]
pub struct Artifact {
    /// The category.
    pub kind: ArtifactKind,
    /// The affected joint; `None` for the whole body.
    pub joint: Option<usize>,
    /// The affected frames; never empty.
    pub frames: Range<usize>,
    /// The peak magnitude.
    pub magnitude: Magnitude,
}

impl Artifact {
    /// Adds `offset` to the frame indices, for a clip with that many frames prepended.
    pub(crate) fn offset_frames(&mut self, offset: usize) {
        self.frames = self.frames.start + offset..self.frames.end + offset;
    }

    /// Severity, from about 1 for a barely visible artifact to 10 for one that makes the clip unusable.
    pub fn severity(&self) -> f32 {
        let severity = match (self.kind, self.magnitude) {
            (ArtifactKind::Jitter, Magnitude::Metres(metres)) => metres / 0.003,
            (_, Magnitude::Metres(metres)) => metres / 0.02,
            (_, Magnitude::Degrees(degrees)) => degrees / 15.0,
            (_, Magnitude::Seconds(seconds)) => 1.0 + seconds / 0.05,
        };
        severity.min(10.0)
    }
}

/// The kinds of artifact, in repair order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ArtifactKind {
    /// Non-finite values.
    Missing,
    /// A dropout: values that stop abruptly during a movement and repeat.
    Frozen,
    /// An outlier of a few frames, after which the motion resumes.
    Spike,
    /// A step discontinuity in one joint, whose offset persists temporarily or permanently.
    Flip,
    /// A whole-body discontinuity: a teleport, or a splice between two takes.
    Cut,
    /// High-frequency noise on every frame.
    Jitter,
    /// Feet that stand above the floor.
    Floating,
    /// A foot below the floor.
    Penetration,
    /// Footskate: a planted foot that moves along the ground.
    Sliding,
    /// A bone whose length changes.
    BoneLength,
}

impl ArtifactKind {
    /// The name in tables and messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Frozen => "frozen",
            Self::Spike => "spike",
            Self::Flip => "flip",
            Self::Cut => "cut",
            Self::Jitter => "jitter",
            Self::Floating => "floating",
            Self::Penetration => "penetration",
            Self::Sliding => "sliding",
            Self::BoneLength => "bone length",
        }
    }
}

/// The peak magnitude of an artifact, with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Magnitude {
    Metres(f32),
    Degrees(f32),
    Seconds(f32),
}

impl fmt::Display for Magnitude {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Metres(metres) if metres < 0.01 => write!(f, "{:.1} mm", metres * 1000.0),
            Self::Metres(metres) => write!(f, "{:.1} cm", metres * 100.0),
            Self::Degrees(degrees) if degrees < 10.0 => write!(f, "{degrees:.1}°"),
            Self::Degrees(degrees) => write!(f, "{degrees:.0}°"),
            Self::Seconds(seconds) => write!(f, "{seconds:.2} s"),
        }
    }
}

/// The artifacts that a stage detected.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RepairReport {
    /// The artifacts that were repaired.
    pub repaired: Vec<Artifact>,
    /// The artifacts that could not be repaired.
    pub unrepaired: Vec<Artifact>,
}
