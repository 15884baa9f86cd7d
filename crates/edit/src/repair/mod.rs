//! Detection and repair of artifacts in joint tracks: gaps, spikes, flips and jitter. [`crate::check`] runs
//! these stages on a copy, and [`crate::clean`] on the clip.

mod artifact;
mod discontinuity;
mod gaps;
mod interpolation;
mod jitter;
mod noise;
mod patch;
mod spikes;
mod track;

pub use self::artifact::{Artifact, ArtifactKind, Magnitude, RepairReport};
pub use self::gaps::{GapOptions, fill_gaps};
pub(crate) use self::jitter::find_jitter;
pub use self::jitter::{JitterOptions, remove_jitter};
pub use self::spikes::{SpikeOptions, remove_spikes};
pub(crate) use self::track::merge_ranges;
