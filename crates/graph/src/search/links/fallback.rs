//! Fallback links for the motion that the regular links leave unconnected: clip ends, separate components,
//! and long gaps.
//!
//! The threshold grows in steps, and only the motion that is still unconnected uses the next step, which
//! minimizes the number and the distances of the fallback links.

use std::ops::Range;

use super::clip_ends::{ClipEnds, ClipSide};
use super::clusters::split_evenly;
use super::coordinator::Coordinator;
use super::nearest::{ContactMatch, IndexedWindows, LinkCriteria, Query, TargetWindows};
use super::options::LinkOptions;
use super::reachability::Reachability;
use super::selection::LinkSelection;
use crate::search::error::SearchError;
use crate::search::row_pair::RowPair;
use crate::search::table::Table;

/// The interpolation parameters of the steps from `distance_threshold` to `fallback_threshold`.
const THRESHOLD_STEPS: [f32; 5] = [0.0, 0.15, 0.35, 0.6, 1.0];
/// Each round can link to the windows that the previous round connected.
const MAX_ROUNDS_PER_STEP: usize = 6;

/// Adds the fallback links to `selection`, and returns the fraction of the windows that is then connected.
pub fn add_links(
    coordinator: &mut Coordinator<'_>,
    options: &LinkOptions,
    contact_match: ContactMatch,
    selection: &mut LinkSelection,
) -> Result<f32, SearchError> {
    let (search, LinkOptions { distance_threshold, fallback_threshold, .. }) = (coordinator.search, *options);
    let (table, criteria) =
        (&*search.table, LinkCriteria { max_distance: fallback_threshold, contact_match });
    let mut reachability = Reachability::find_largest_scc(table, &selection.pairs);
    if reachability.is_none() {
        // The graph is acyclic, so each range first gets its best link to any window.
        let targets = vec![IndexedWindows::new(table).index_new_windows(|_| true)];
        let queries = create_gap_queries(
            table,
            &selection.pairs,
            |clip| table.clip_window_rows(clip),
            table.window_frames,
        );
        selection.insert_pairs(
            coordinator.find_best_links(criteria, targets, queries)?.into_iter().flatten().collect(),
        );
        reachability = Reachability::find_largest_scc(table, &selection.pairs);
    }
    let Some(mut reachability) = reachability else { return Ok(0.0) };

    let mut indexed = IndexedWindows::new(table);
    let scc_windows = TargetWindows {
        is_reused: true,
        ..indexed.index_new_windows(|row| reachability.contains_window(row))
    };
    let mut clip_ends =
        [ClipSide::Entry, ClipSide::Exit].map(|side| ClipEnds::new(table, side, criteria, indexed.clone()));
    for ends in &mut clip_ends {
        ends.update_candidates(coordinator, scc_windows.clone(), &reachability)?;
    }
    for t in THRESHOLD_STEPS {
        let threshold =
            fallback_threshold.min(distance_threshold + t * (fallback_threshold - distance_threshold));
        for _ in 0..MAX_ROUNDS_PER_STEP {
            let mut new_pairs = Vec::new();
            for ends in &mut clip_ends {
                new_pairs.extend(ends.find_links_within(coordinator, threshold, &reachability, selection)?);
            }
            let new_pairs = selection.insert_pairs(new_pairs);
            if new_pairs.is_empty() {
                break;
            }
            reachability.propagate_links(new_pairs);
        }
    }

    let max_gap_frames =
        ((options.max_gap_windows * table.window_frames as f32) as usize).min(table.row_count());
    let queries =
        create_gap_queries(table, &selection.pairs, |clip| reachability.scc_rows(clip), max_gap_frames);
    let targets = vec![scc_windows, indexed.index_new_windows(|row| reachability.contains_window(row))];
    selection.insert_pairs(
        coordinator.find_best_links(criteria, targets, queries)?.into_iter().flatten().collect(),
    );
    let connected_count = table.window_rows().filter(|&row| reachability.contains_window(row)).count();
    Ok(connected_count as f32 / search.window_count() as f32)
}

/// Returns a query for each row range within `clip_rows` that needs a link to split gaps longer than
/// `max_gap_frames`.
fn create_gap_queries(
    table: &Table,
    pairs: &[RowPair],
    clip_rows: impl Fn(usize) -> Range<usize>,
    max_gap_frames: usize,
) -> Vec<Query> {
    let mut is_linked = vec![false; table.row_count()];
    pairs.iter().flat_map(RowPair::rows).for_each(|row| is_linked[row] = true);
    let mut queries = Vec::new();
    for rows in (0..table.clip_count()).map(clip_rows).filter(|rows| !rows.is_empty()) {
        let mut start = rows.start;
        for gap in is_linked[rows].split(|&is_linked| is_linked) {
            let parts = split_evenly(start..start + gap.len(), max_gap_frames.max(1)).skip(1);
            queries.extend(parts.map(|part| Query {
                rows: part.start - part.len() / 3..part.start + part.len().div_ceil(3),
                best_link: None,
            }));
            start += gap.len() + 1;
        }
    }
    queries
}
