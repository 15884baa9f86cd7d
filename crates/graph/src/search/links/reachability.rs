//! Incremental reachability over the selected links.
//!
//! Playback edges make the reachable frames of a clip a suffix, and the frames that can return a prefix. Two
//! rows per clip therefore describe a strongly connected component (SCC).

use std::ops::Range;

use crate::search::row_pair::RowPair;
use crate::search::table::Table;

/// The number of seed windows that are tried to find the largest SCC.
const SEED_COUNT: usize = 32;

/// The forward and backward reachable sets of a seed window. Their intersection is the seed's SCC.
pub struct Reachability<'a> {
    table: &'a Table,
    /// For each clip, the first row that is reachable from the seed; `usize::MAX` if none.
    reachable_starts: Vec<usize>,
    /// For each clip, one past the last row that can reach the seed; 0 if none.
    returning_ends: Vec<usize>,
    /// The directed edges between windows that may still extend either set.
    pending_edges: Vec<[RowAndClip; 2]>,
}

/// A row and its clip.
type RowAndClip = [u32; 2];

impl<'a> Reachability<'a> {
    /// Returns the reachability with the largest SCC among uniformly sampled seeds; `None` if no SCC has a
    /// cycle.
    pub fn find_largest_scc(table: &'a Table, pairs: &[RowPair]) -> Option<Self> {
        let (mut largest, mut is_visited): (Option<Self>, _) = (None, vec![false; table.row_count()]);
        // For a link within one clip, only the later window is certain to lie on a cycle.
        for seed in pairs.iter().step_by(pairs.len().div_ceil(SEED_COUNT).max(1)).map(|pair| pair.rows()[1]) {
            if !is_visited[seed]
                && largest.as_ref().is_none_or(|reachability| 2 * reachability.scc_size() < table.row_count())
            {
                let reachability = Self::from_seed(table, seed, pairs);
                (0..table.clip_count())
                    .flat_map(|clip| reachability.scc_rows(clip))
                    .for_each(|row| is_visited[row] = true);
                largest = largest.into_iter().chain([reachability]).max_by_key(Self::scc_size);
            }
        }
        largest.filter(|reachability| reachability.scc_size() > 1)
    }

    fn from_seed(table: &'a Table, seed: usize, pairs: &[RowPair]) -> Self {
        let mut reachability = Self {
            table,
            reachable_starts: vec![usize::MAX; table.clip_count()],
            returning_ends: vec![0; table.clip_count()],
            pending_edges: Vec::new(),
        };
        (
            reachability.reachable_starts[table.clip_index(seed)],
            reachability.returning_ends[table.clip_index(seed)],
        ) = (seed, seed + 1);
        reachability.propagate_links(pairs);
        reachability
    }

    /// Adds `pairs`, and extends both reachable sets to a fixed point.
    pub fn propagate_links(&mut self, pairs: &[RowPair]) {
        let endpoints =
            pairs.iter().map(|pair| pair.rows.map(|row| [row, self.table.clip_index(row as usize) as u32]));
        self.pending_edges.extend(endpoints.flat_map(|[a, b]| [[a, b], [b, a]]));
        let mut is_growing = true;
        while std::mem::take(&mut is_growing) {
            self.pending_edges.retain(|edge| {
                let [[from, from_clip], [to, to_clip]] =
                    edge.map(|endpoint| endpoint.map(|index| index as usize));
                let target_row = to + self.table.window_frames;
                if from >= self.reachable_starts[from_clip] && target_row < self.reachable_starts[to_clip] {
                    (self.reachable_starts[to_clip], is_growing) = (target_row, true);
                }
                if target_row < self.returning_ends[to_clip] && from >= self.returning_ends[from_clip] {
                    (self.returning_ends[from_clip], is_growing) = (from + 1, true);
                }
                target_row < self.reachable_starts[to_clip] || from >= self.returning_ends[from_clip]
            });
        }
    }

    /// The rows of `clip` in the SCC. If the range is empty, its bounds are still those of the two reachable
    /// sets.
    pub fn scc_rows(&self, clip: usize) -> Range<usize> {
        self.reachable_starts[clip]..self.returning_ends[clip]
    }

    fn scc_size(&self) -> usize {
        (0..self.table.clip_count()).map(|clip| self.scc_rows(clip).len()).sum()
    }

    /// Whether the window at `row` is reachable, so that a transition can start there.
    pub fn is_reachable(&self, row: usize) -> bool {
        row >= self.reachable_starts[self.table.clip_index(row)]
    }

    /// Whether a transition into the window at `row` can return to the SCC.
    pub fn can_return_from(&self, row: usize) -> bool {
        row + self.table.window_frames < self.returning_ends[self.table.clip_index(row)]
    }

    /// Whether the window at `row` can be both the source and the target of a transition in the SCC.
    pub fn contains_window(&self, row: usize) -> bool {
        self.is_reachable(row) && self.can_return_from(row)
    }
}
