//! Finds the earliest link into each clip and the latest link out of it.

use super::coordinator::Coordinator;
use super::nearest::{IndexedWindows, LinkCriteria, Query, TargetWindows};
use super::reachability::Reachability;
use super::selection::LinkSelection;
use crate::search::error::SearchError;
use crate::search::row_pair::RowPair;
use crate::search::table::Table;

#[derive(Clone, Copy)]
pub enum ClipSide {
    Entry,
    Exit,
}

/// The unconnected frames at one end of every clip.
pub struct ClipEnds<'a> {
    side: ClipSide,
    criteria: LinkCriteria,
    /// The target windows that have been searched.
    indexed: IndexedWindows<'a>,
    /// For each clip, the windows that need a link, outermost first, each with its best link so far.
    candidates: Vec<Vec<(usize, Option<RowPair>)>>,
}

impl<'a> ClipEnds<'a> {
    /// Creates candidates with no links. The caller passes the windows in `indexed` to `update_candidates`.
    pub fn new(table: &Table, side: ClipSide, criteria: LinkCriteria, indexed: IndexedWindows<'a>) -> Self {
        let sample_candidates = |clip| {
            let mut rows: Vec<usize> = table.clip_window_rows(clip).collect();
            if let ClipSide::Exit = side {
                rows.reverse();
            }
            rows.into_iter().step_by(compute_min_gain(table.window_frames)).map(|row| (row, None)).collect()
        };
        Self { side, criteria, indexed, candidates: (0..table.clip_count()).map(sample_candidates).collect() }
    }

    /// Returns for each clip the outermost link within `threshold` that extends `reachability`.
    pub fn find_links_within(
        &mut self,
        coordinator: &mut Coordinator<'_>,
        threshold: f32,
        reachability: &Reachability<'_>,
        selection: &LinkSelection,
    ) -> Result<Vec<RowPair>, SearchError> {
        let targets = self.indexed.index_new_windows(|row| match self.side {
            ClipSide::Entry => reachability.is_reachable(row),
            ClipSide::Exit => reachability.can_return_from(row),
        });
        self.update_candidates(coordinator, targets, reachability)?;
        let is_acceptable = |pair: &RowPair| {
            pair.squared_distance <= threshold * threshold && selection.has_capacity_for(pair)
        };
        Ok(self
            .candidates
            .iter()
            .filter_map(|candidates| candidates.iter().filter_map(|(_, best)| *best).find(is_acceptable))
            .collect())
    }

    /// Drops the candidates that `reachability` has connected, and searches `targets` for the others.
    pub fn update_candidates(
        &mut self,
        coordinator: &mut Coordinator<'_>,
        targets: TargetWindows,
        reachability: &Reachability<'_>,
    ) -> Result<(), SearchError> {
        let window_frames = coordinator.search.table.window_frames;
        for (clip, candidates) in self.candidates.iter_mut().enumerate() {
            let (scc_rows, min_gain) = (reachability.scc_rows(clip), compute_min_gain(window_frames));
            candidates.retain(|(row, _)| match self.side {
                ClipSide::Entry => row + window_frames + min_gain <= scc_rows.start,
                ClipSide::Exit => row + 1 >= scc_rows.end + min_gain,
            });
        }
        let queries =
            self.candidates.iter().flatten().map(|&(row, best_link)| Query { rows: row..row + 1, best_link });
        let best_links = coordinator.find_best_links(self.criteria, vec![targets], queries.collect())?;
        self.candidates.iter_mut().flatten().zip(best_links).for_each(|((_, best), link)| *best = link);
        Ok(())
    }
}

/// Returns the minimum number of frames that a link must connect to be accepted.
fn compute_min_gain(window_frames: usize) -> usize {
    window_frames.div_ceil(3)
}
