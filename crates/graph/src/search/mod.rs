//! The transition search: finds pairs of frame windows with a small point-cloud distance.
//!
//! The distance between two windows is that of [`gambol_motion::align_weighted`] over all their points. A
//! [`Search`] supports two queries: [`Search::minima`] lists every local minimum under a threshold, and
//! [`Search::links`] selects a bounded number of links that connect a motion graph.
//!
//! Each stage is a module. `table` defines the memory layout and `exact` computes distances on it. `basis`
//! and `sketch` project each window to a low-dimensional vector that gives a lower bound on distances.
//! `clustering`, `ball_node` and `tree` build ball trees over the sketches, which prune most pairs. `minima`
//! and `tile` implement the first query, `links` the second.
//!
//! Results are bit-identical for any thread count, worker count and SIMD level.

mod ball_node;
mod basis;
mod clustering;
mod error;
mod exact;
mod index;
mod links;
mod minima;
mod row_pair;
mod simd_level;
mod sketch;
mod table;
#[cfg(test)]
mod tests;
mod tile;
mod tree;
mod window;

pub use error::SearchError;
pub use index::Search;
pub use links::{LinkOptions, PartitionResult, PreparedPass, SearchPass, SearchWorker};
pub use window::{Link, MAX_WINDOW_FRAMES, Metric, Source, Window};
