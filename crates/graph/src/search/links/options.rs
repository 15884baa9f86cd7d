//! Options of the link search.

use serde::{Deserialize, Serialize};

/// Options of [`Search::links`](crate::search::Search::links). The defaults suit a body 1.7 m tall.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LinkOptions {
    /// The maximum distance of a regular link, which is a local minimum, in metres.
    pub distance_threshold: f32,
    /// The maximum distance of a fallback link, for motion that the regular links leave unconnected.
    pub fallback_threshold: f32,
    /// If much of the library is still unconnected, components are linked up to this distance, between
    /// windows that need only have one planted foot in common.
    pub relaxed_threshold: f32,
    /// If the mean number of local minima per window is at most this, all of them are links. Otherwise each
    /// frame range gets its best few, and its best link into each cluster of motion.
    pub max_mean_minima_per_window: f32,
    /// The maximum number of links of one window. The lowest distances are kept.
    pub max_links_per_window: usize,
    /// A range of this many window lengths with no link gets its best one, up to `fallback_threshold`.
    pub max_gap_windows: f32,
}

impl Default for LinkOptions {
    fn default() -> Self {
        Self {
            distance_threshold: 0.05,
            fallback_threshold: 0.18,
            relaxed_threshold: 0.0,
            max_mean_minima_per_window: 2.0,
            max_links_per_window: 64,
            max_gap_windows: 3.0,
        }
    }
}
