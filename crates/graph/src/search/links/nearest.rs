//! Nearest-neighbour queries for fallback links, between windows whose foot contacts agree.

use std::ops::Range;
use std::slice::Chunks;
use std::sync::Arc;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use gambol_motion::find_runs;
use serde::{Deserialize, Serialize};

use crate::search::exact;
use crate::search::index::Search;
use crate::search::row_pair::RowPair;
use crate::search::table::Table;
use crate::search::tree::{BallTree, NearestSearchOptions};

const QUERIES_PER_PARTITION: usize = 32;
const NEAREST_SEARCH_OPTIONS: NearestSearchOptions =
    NearestSearchOptions { max_node_count: 48, radius_scale: 0.5 };

/// The required agreement between the foot contacts of two linked windows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ContactMatch {
    /// The same feet are planted.
    Identical,
    /// Some foot is planted in both, as between a stand and a walk.
    Overlapping,
}

/// The conditions on a fallback link.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkCriteria {
    /// In metres.
    pub max_distance: f32,
    pub contact_match: ContactMatch,
}

/// The windows of one ball tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetWindows {
    pub row_ranges: Vec<Range<usize>>,
    /// Whether several passes query these windows, so that a worker should cache their tree.
    pub is_reused: bool,
}

impl TargetWindows {
    pub fn build_tree(&self, search: &Search) -> BallTree {
        BallTree::new(
            &search.sketches,
            self.row_ranges.iter().flat_map(|rows| iter_windows(&search.table, rows)),
        )
    }
}

/// The set of windows that have been targets, so that each pass covers only new ones.
#[derive(Clone)]
pub struct IndexedWindows<'a> {
    table: &'a Table,
    is_indexed: Vec<bool>,
}

impl<'a> IndexedWindows<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self { table, is_indexed: vec![false; table.row_count()] }
    }

    /// Returns the windows that satisfy `predicate` and are not yet indexed, and marks them as indexed.
    pub fn index_new_windows(&mut self, predicate: impl Fn(usize) -> bool) -> TargetWindows {
        let mut row_ranges = Vec::new();
        for rows in (0..self.table.clip_count()).map(|clip| self.table.clip_window_rows(clip)) {
            let runs = find_runs(rows.clone().map(|row| !self.is_indexed[row] && predicate(row)));
            row_ranges.extend(runs.into_iter().map(|run| rows.start + run.start..rows.start + run.end));
        }
        row_ranges.iter().for_each(|rows| self.is_indexed[rows.clone()].fill(true));
        TargetWindows { row_ranges, is_reused: false }
    }
}

/// A request for the best link from any of `rows`, of which every second is searched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub rows: Range<usize>,
    /// The result of earlier passes, which bounds the search.
    pub best_link: Option<RowPair>,
}

/// The input of a pass. Each query searches all `targets`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NearestQueries {
    pub criteria: LinkCriteria,
    pub targets: Vec<TargetWindows>,
    pub queries: Vec<Query>,
}

impl NearestQueries {
    pub fn partitions(&self) -> Chunks<'_, Query> {
        self.queries.chunks(QUERIES_PER_PARTITION)
    }
}

/// Iterates over `rows` up to the first that is not a window, as a deserialized range may contain.
fn iter_windows(table: &Table, rows: &Range<usize>) -> impl Iterator<Item = usize> {
    rows.clone().take_while(|&row| table.is_window(row))
}

pub struct NearestSearch<'a> {
    pub table: &'a Table,
    /// The contact state at each row.
    pub contacts: &'a [u8],
    pub criteria: LinkCriteria,
    pub trees: &'a [Arc<BallTree>],
}

impl NearestSearch<'_> {
    pub fn find_best_link(&self, simd_level: Level, query: &Query) -> Option<RowPair> {
        let mut best = query.best_link;
        for row in iter_windows(self.table, &query.rows).step_by(2) {
            for tree in self.trees {
                dispatch!(simd_level, simd => self.update_best_link(simd, &mut best, row, tree));
            }
        }
        best
    }

    /// Replaces `best` if `tree` holds a closer match for the window at `row` that meets the criteria.
    #[simd]
    fn update_best_link<S: Simd>(&self, simd: S, best: &mut Option<RowPair>, row: usize, tree: &BallTree) {
        let mut squared_limit = best
            .map_or(self.criteria.max_distance * self.criteria.max_distance, |pair| pair.squared_distance);
        tree.visit_nearest(
            simd,
            (row, squared_limit),
            NEAREST_SEARCH_OPTIONS,
            &mut Vec::new(),
            #[inline(always)]
            |other_row, _| {
                if !self.table.are_adjacent(row, other_row) && self.contacts_agree(row, other_row) {
                    let squared_distance = exact::compute_squared_distance(simd, self.table, row, other_row);
                    if squared_distance < squared_limit {
                        (*best, squared_limit) =
                            (Some(RowPair::new(row, other_row, squared_distance)), squared_distance);
                    }
                }
                squared_limit
            },
        );
    }

    /// Tolerates small differences in the timing of touchdown and lift-off.
    fn contacts_agree(&self, a: usize, b: usize) -> bool {
        let window_frames = self.table.window_frames;
        let states = self.contacts[a..a + window_frames].iter().zip(&self.contacts[b..b + window_frames]);
        match self.criteria.contact_match {
            ContactMatch::Identical => states.filter(|(a, b)| a != b).count() <= window_frames / 3,
            ContactMatch::Overlapping => {
                states.filter(|&(a, b)| a != b && a & b == 0).count() <= window_frames / 5
            }
        }
    }
}
