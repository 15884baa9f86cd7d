//! Options of graph construction.

use serde::{Deserialize, Serialize};

use super::rules::Rules;
use crate::LabelRow;
use crate::file::DEFAULT_WINDOW_SECONDS;

/// The pose distance metric between two windows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MetricKind {
    /// The point-cloud distance between the positions of the body's landmark joints.
    #[default]
    Points,
    /// Joint angles and angular velocities, with the motion of the pelvis.
    Angles,
}

/// Options of graph construction. Lengths are in metres.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuildOptions {
    /// The frames per second that clips are resampled to.
    pub frame_rate: f64,
    /// The duration that is compared and blended.
    pub window_seconds: f32,
    /// The maximum pose distance of a regular transition; by default 5 cm per 1.7 m of body height.
    pub distance_threshold: Option<f32>,
    /// The maximum pose distance of a fallback transition, which connects motion that has no regular one; by
    /// default 3.6 times `distance_threshold`.
    pub fallback_threshold: Option<f32>,
    /// The pose distance metric.
    pub metric: MetricKind,
    /// Weight overrides by joint name. The joints that the metric compares by default have weight 1.
    pub joint_weights: Vec<(String, f32)>,
    /// Whether to add a mirrored copy of each clip.
    pub mirror: bool,
    /// Whether clips with other skeletons are retargeted instead of rejected.
    pub retarget: bool,
    /// Whether to keep motion on ladders, stairs and slopes.
    pub keep_off_floor: bool,
    /// Labels for clips and ranges. A clip with none is labelled by its name.
    pub labels: Vec<LabelRow>,
    /// Transitions to force or forbid.
    pub rules: Rules,
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self {
            frame_rate: 30.0,
            window_seconds: DEFAULT_WINDOW_SECONDS,
            distance_threshold: None,
            fallback_threshold: None,
            metric: MetricKind::default(),
            joint_weights: Vec::new(),
            mirror: false,
            retarget: true,
            keep_off_floor: false,
            labels: Vec::new(),
            rules: Rules::default(),
        }
    }
}
