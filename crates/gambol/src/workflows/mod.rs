//! The workflows, as methods of [`Context`](crate::Context), with their options and reports.

mod adjust;
mod bake_output;
mod check;
mod clean;
mod convert;
mod demo;
mod graph;
mod info;
mod keys;
mod render;
mod retarget;
mod simulate;
mod synthesis;

pub use adjust::{AdjustReport, ConstraintReport, FootReport, format_constraint_labels};
pub use check::{CheckOptions, CheckReport, NamedArtifact, QualitySummary};
pub use clean::{CleanOptions, CleanReport, CleanStage};
pub use convert::Ranges;
pub use demo::DemoReport;
pub use graph::{GraphOptions, TransitionsReport, Walk, WalkOptions, WalkReport, Waypoint, is_graph_path};
pub use info::{BodyKind, ClipSummary, JointSummary, UnitSource};
pub use keys::{KeysOptions, KeysReport, PinReport};
pub use render::{PictureOptions, RenderReport};
pub use retarget::RetargetOptions;
pub use simulate::{SimulationReport, SystemReport};
pub use synthesis::{BlendReport, JoinReport, LoopReport, SourceRange};
