//! Motion graphs: transition search, graph construction and serialization, and random, planned and
//! interactively controlled graph walks.
//!
//! [`Graph::build`] or a [`Library`] builds a [`Graph`]. A [`RandomWalk`] samples an unbounded walk,
//! [`Graph::walk`] plans a walk that satisfies a [`Request`], and a [`Controller`] follows per-frame input.
//! All values are in metres with Y up; [`Graph::character`] holds the coordinate system of the source clips.

mod build;
mod controller;
mod export;
mod file;
mod graph;
mod inspect;
mod labels;
mod network;
mod plan;
mod pod_serde;
pub mod search;
mod summary;
mod walk;

pub use build::{
    BuildError, BuildOptions, BuildResult, ClipTimeRange, ClipTimeRangeError, FileSearch, Library,
    MAX_FRAMES, MetricKind, PreprocessError, PreprocessedClip, Rule, Rules, SearchInput, SegmentOrigin,
    SelectedLinks, SerializableTake, select_reference_animation,
};
pub use controller::{Controller, ControllerOutput, LabelTarget, Steering, Wanted};
pub use export::{RuntimeGraph, TransitionGroup};
pub use file::{ByteSource, ClipEntry, FORMAT_VERSION, FileError, Frame, Status, Transition, UnusedFile};
pub use graph::Graph;
pub use labels::{LabelError, LabelRow, Query};
pub use network::{Edge, Network, NodeVisitMap};
pub use plan::{
    ConstraintResult, DEFAULT_WALK_SECONDS, ErrorUnit, Obstacle, Plan, PlanError, Request, Stage, Timeline,
    Waypoint,
};
pub use summary::{
    ClipSummary, Connectivity, LabelSummary, LabelTimes, Summary, TransitionStatistics, UnusedRange,
};
pub use walk::{FrameSource, RandomWalk, SynthesizedMotion, WalkOptions, compute_body_centre};
