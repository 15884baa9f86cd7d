//! Approximate local minima, for libraries that have too many to enumerate.
//!
//! A probe is one window of each short frame range. It runs a bounded nearest-neighbour search in every
//! cluster. The best matches are then refined to local minima by steepest descent on the distance matrix.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::clusters::{Clusters, iter_segments, split_evenly};
use crate::search::exact;
use crate::search::index::Search;
use crate::search::row_pair::{NEIGHBOUR_OFFSETS, RowPair};
use crate::search::table::Table;
use crate::search::tree::{BallTree, NearestSearchOptions};

/// The number of matches that each probe keeps, all in different clusters.
const MATCHES_PER_PROBE: usize = 3;
const NEAREST_SEARCH_OPTIONS: NearestSearchOptions =
    NearestSearchOptions { max_node_count: 6, radius_scale: 0.5 };
/// The number of segments that query each ball tree together, while it is in cache.
const PARTITION_SEGMENTS: usize = 16;
/// The step limit of a descent, in window lengths. A low-distance diagonal continues for as long as two clips
/// stay in phase.
const MAX_DESCENT_WINDOWS: usize = 4;

pub fn count_partitions(table: &Table) -> usize {
    iter_segments(table).count().div_ceil(PARTITION_SEGMENTS)
}

/// Returns the minima within `distance_threshold` of the partition at `index`; `None` if there is no such
/// partition.
pub fn search_partition(
    search: &Search,
    clusters: &Clusters,
    index: usize,
    distance_threshold: f32,
) -> Option<Vec<RowPair>> {
    let segments = clusters.segments.chunks(PARTITION_SEGMENTS).nth(index)?;
    let squared_threshold = distance_threshold * distance_threshold;
    let is_disjoint = |pair: &RowPair| pair.rows()[1] >= pair.rows()[0] + search.table.window_frames;
    Some(dispatch!(search.simd_level, simd => {
        let mut pairs = find_matches(simd, search, &clusters.trees, segments, squared_threshold);
        pairs.sort_unstable_by_key(|pair| pair.rows);
        pairs.dedup();
        pairs.iter_mut().for_each(|pair| *pair = descend_to_minimum(simd, search, pair));
        pairs.retain(|pair| pair.squared_distance <= squared_threshold && is_disjoint(pair));
        pairs
    }))
}

struct Probe {
    row: usize,
    matches: Vec<RowPair>,
}

/// Returns pairs whose squared sketch distance is within `squared_threshold`.
#[simd]
fn find_matches<S: Simd>(
    simd: S,
    search: &Search,
    trees: &[BallTree],
    segments: &[Range<usize>],
    squared_threshold: f32,
) -> Vec<RowPair> {
    let create_probe =
        |range: Range<usize>| Probe { row: range.start + range.len() / 2, matches: Vec::new() };
    let create_probes = |segment: &Range<usize>| {
        split_evenly(segment.clone(), search.table.window_frames.div_ceil(2)).map(create_probe).collect()
    };
    let mut segments: Vec<Vec<Probe>> = segments.iter().map(create_probes).collect();
    let (mut selected_pairs, mut branches) = (Vec::new(), Vec::new());
    for tree in trees {
        for probes in &mut segments {
            let mut best_cluster_match: Option<RowPair> = None;
            for probe in probes {
                // A match is kept only if it improves on the segment's best match in this cluster, or on one
                // of the probe's matches.
                let squared_bound =
                    |pair: Option<&RowPair>| pair.map_or(squared_threshold, |pair| pair.squared_distance);
                let mut squared_radius = squared_bound(best_cluster_match.as_ref())
                    .max(squared_bound(probe.matches.get(MATCHES_PER_PROBE - 1)));
                let mut nearest = None;
                tree.visit_nearest(
                    simd,
                    (probe.row, squared_radius),
                    NEAREST_SEARCH_OPTIONS,
                    &mut branches,
                    |row, squared_distance| {
                        if !search.table.are_adjacent(probe.row, row) {
                            (nearest, squared_radius) =
                                (Some(RowPair::new(probe.row, row, squared_distance)), squared_distance);
                        }
                        squared_radius
                    },
                );
                let Some(nearest) = nearest else { continue };
                best_cluster_match =
                    best_cluster_match.into_iter().chain([nearest]).min_by_key(RowPair::sort_key);
                probe.matches.push(nearest);
                probe.matches.sort_unstable_by_key(RowPair::sort_key);
                probe.matches.truncate(MATCHES_PER_PROBE);
            }
            selected_pairs.extend(best_cluster_match);
        }
    }
    selected_pairs.extend(segments.into_iter().flatten().flat_map(|probe| probe.matches));
    selected_pairs
}

/// Steepest descent: moves to the lowest neighbour until none is lower or the step limit is reached.
#[simd]
fn descend_to_minimum<S: Simd>(simd: S, search: &Search, start: &RowPair) -> RowPair {
    let table = &*search.table;
    let ([mut a, mut b], mut previous) = (start.rows(), None);
    let mut min_squared_distance = exact::compute_squared_distance(simd, table, a, b);
    for _ in 0..MAX_DESCENT_WINDOWS * table.window_frames {
        let from = (a, b);
        for (row_offset, column_offset) in NEIGHBOUR_OFFSETS {
            let to = (from.0.wrapping_add_signed(row_offset), from.1.wrapping_add_signed(column_offset));
            let is_visited = previous.is_some_and(|(a, b)| to.0.abs_diff(a) <= 1 && to.1.abs_diff(b) <= 1);
            if !is_visited && table.is_window(to.0) && table.is_window(to.1) {
                let squared_distance = exact::compute_squared_distance(simd, table, to.0, to.1);
                if squared_distance < min_squared_distance {
                    (min_squared_distance, (a, b)) = (squared_distance, to);
                }
            }
        }
        if (a, b) == from {
            break;
        }
        previous = Some(from);
    }
    RowPair::new(a, b, min_squared_distance)
}
