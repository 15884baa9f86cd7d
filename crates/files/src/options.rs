//! Options for loading takes.

use std::path::PathBuf;

use gambol_formats::bvh::PositionMode;
use gambol_motion::Hints;
use serde::{Deserialize, Serialize};

/// Options for loading takes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenOptions {
    /// The interpretation of a BVH file's position channels.
    pub positions: PositionMode,
    /// Whether missing values are kept in the clip as NaN. If not, they are an error.
    pub keep_gaps: bool,
    /// Overrides the file's frame rate, in frames per second.
    pub frame_rate: Option<f64>,
    /// The ASF file of an AMC motion, or a clip or rig that provides the skeleton to fit joint positions to.
    pub skeleton: Option<PathBuf>,
    /// User overrides of the unit, the up axis and the rig. They take precedence over the file.
    pub hints: Hints,
    /// A table of foot contacts that replaces detection.
    pub contacts: Option<PathBuf>,
}
