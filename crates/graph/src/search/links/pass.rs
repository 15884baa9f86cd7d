//! The serializable input and output of one partition of the link search.

use serde::{Deserialize, Serialize};

use super::nearest::NearestQueries;
use crate::search::row_pair::RowPair;

/// One step of the link search: partitions that are independent of each other, and of the number of workers.
/// The input of a partition is its pass and its index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchPass {
    /// The position of the pass in its search.
    pub(super) index: usize,
    /// The row count of the search's table, by which a worker rejects a pass over other clips.
    pub(super) row_count: usize,
    pub(super) partition_count: usize,
    /// The completed fraction of the search before and after the pass.
    pub(super) progress_range: [f32; 2],
    pub(super) kind: PassKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum PassKind {
    /// All local minima in one batch of rows. A partition is a tile.
    Minima { threshold: f32, batch: usize },
    /// The best local minima of every probe. A partition is a group of segments.
    Probes { threshold: f32 },
    /// The best fallback link of each query. A partition is a group of queries.
    Nearest(NearestQueries),
}

impl SearchPass {
    /// The number of partitions.
    pub fn partition_count(&self) -> usize {
        self.partition_count
    }

    /// Estimates the completed fraction of the whole search when `completed_count` partitions of this pass
    /// are complete.
    pub fn estimate_progress(&self, completed_count: usize) -> f32 {
        let [start, end] = self.progress_range;
        end.min(start + (end - start) * completed_count as f32 / self.partition_count.max(1) as f32)
    }
}

/// The output of one partition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionResult {
    pub(super) pass_index: usize,
    pub(super) partition_index: usize,
    /// The minima, or one element per query.
    pub(super) pairs: Vec<Option<RowPair>>,
}
