//! The local minima in one tile of the distance matrix, computed a block of rows at a time.
//!
//! The ball tree marks the candidate pairs that may be under the threshold, and only those are measured. Any
//! other pair is above the threshold, so it is neither a minimum nor lower than a neighbouring one.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use gambol_motion::simd::iter_set_bits;

use super::exact::DiagonalEvaluator;
use super::index::Search;
use super::row_pair::{NEIGHBOUR_OFFSETS, RowPair};
use super::table::Table;
use super::tree::BallTree;

/// The rows searched together. With one halo row on each side, they map to the bits of a `u64`.
pub const BLOCK_ROWS: usize = 62;

/// A range of columns, and a ball tree of their windows with one halo column on each side.
pub struct Shard {
    pub columns: Range<usize>,
    tree: BallTree,
}

impl Shard {
    pub fn new(search: &Search, columns: Range<usize>) -> Self {
        let windows = (columns.start - 1..=columns.end).filter(|&row| search.table.is_window(row));
        Self { tree: BallTree::new(&search.sketches, windows), columns }
    }
}

/// Diagonal `d` of a block pairs its row `i` with column `columns.start + d + i - DIAGONAL_MARGIN`. The
/// margin covers all 64 rows and the diagonals of their neighbours.
const DIAGONAL_MARGIN: usize = 64 + 2;

pub struct Tile<'a> {
    table: &'a Table,
    shard: &'a Shard,
    squared_threshold: f32,
    /// For each diagonal, a bitmask of the rows whose pair may be under the threshold.
    candidate_masks: Vec<u64>,
    /// A bitset of the diagonals that have candidates.
    active_diagonals: Vec<u64>,
    /// The squared distance of each candidate, and the offset of each diagonal's first candidate.
    squared_distances: Vec<f32>,
    diagonal_offsets: Vec<u32>,
    /// The diagonal and row of each pair that is under the threshold and a minimum along its diagonal.
    diagonal_minima: Vec<(usize, usize)>,
    evaluator: DiagonalEvaluator,
    pub minima: Vec<RowPair>,
}

impl<'a> Tile<'a> {
    pub fn new(search: &'a Search, shard: &'a Shard, squared_threshold: f32) -> Self {
        let diagonal_count = shard.columns.len() + 2 * DIAGONAL_MARGIN;
        Self {
            table: &search.table,
            shard,
            squared_threshold,
            candidate_masks: vec![0; diagonal_count],
            active_diagonals: vec![0; diagonal_count.div_ceil(64)],
            squared_distances: Vec::new(),
            diagonal_offsets: vec![0; diagonal_count],
            diagonal_minima: Vec::new(),
            evaluator: DiagonalEvaluator::new(&search.table),
            minima: Vec::new(),
        }
    }

    /// Appends the minima of the [`BLOCK_ROWS`] rows that start at `first_row`.
    #[inline(always)]
    pub fn search_block<S: Simd>(&mut self, simd: S, first_row: usize) {
        let base_row = first_row - 1;
        self.mark_candidates(simd, base_row);
        self.measure_candidates(simd, base_row);
        self.collect_minima(simd, base_row);
        for (word_index, active_mask) in self.active_diagonals.iter_mut().enumerate() {
            iter_set_bits(std::mem::take(active_mask))
                .for_each(|bit| self.candidate_masks[64 * word_index + bit] = 0);
        }
    }

    #[inline(always)]
    fn mark_candidates<S: Simd>(&mut self, simd: S, base_row: usize) {
        let table = self.table;
        let query_mask =
            (0..64).fold(0, |query_mask, i| query_mask | u64::from(table.is_window(base_row + i)) << i);
        let (candidate_masks, active_diagonals, first_column) =
            (&mut self.candidate_masks[..], &mut self.active_diagonals[..], self.shard.columns.start);
        self.shard.tree.visit_within(
            simd,
            (base_row, query_mask),
            self.squared_threshold,
            |column, row_mask| {
                // A minimum's column is at least one window after its row; a neighbour's may be two frames
                // closer.
                let eligible_row_count = (column + 3).saturating_sub(base_row + table.window_frames);
                for i in iter_set_bits(if eligible_row_count < 64 {
                    row_mask & ((1 << eligible_row_count) - 1)
                } else {
                    row_mask
                }) {
                    let diagonal = column + DIAGONAL_MARGIN - first_column - i;
                    candidate_masks[diagonal] |= 1 << i;
                    active_diagonals[diagonal / 64] |= 1 << (diagonal % 64);
                }
            },
        );
    }

    #[simd]
    fn measure_candidates<S: Simd>(&mut self, simd: S, base_row: usize) {
        self.squared_distances.clear();
        self.diagonal_minima.clear();
        for (word_index, &active_mask) in self.active_diagonals.iter().enumerate() {
            for diagonal in iter_set_bits(active_mask).map(|bit| 64 * word_index + bit) {
                let (row_mask, start) = (self.candidate_masks[diagonal], self.squared_distances.len());
                let column_offset =
                    (self.shard.columns.start + diagonal) as isize - (base_row + DIAGONAL_MARGIN) as isize;
                self.diagonal_offsets[diagonal] = start as u32;
                self.evaluator.append_squared_distances(
                    simd,
                    self.table,
                    (base_row, column_offset),
                    row_mask,
                    &mut self.squared_distances,
                );
                // Consecutive candidates are neighbours only if their rows are consecutive.
                let (mut below_threshold, mut rising, mut falling, mut previous) = (0, 0, 0, 0.0);
                for (i, &squared_distance) in iter_set_bits(row_mask).zip(&self.squared_distances[start..]) {
                    below_threshold |= u64::from(squared_distance <= self.squared_threshold) << i;
                    rising |= u64::from(previous <= squared_distance) << i;
                    falling |= u64::from(squared_distance <= previous) << i;
                    previous = squared_distance;
                }
                let minima_mask = below_threshold & !(rising & row_mask << 1) & !(falling >> 1);
                self.diagonal_minima
                    .extend(iter_set_bits(minima_mask & (u64::MAX >> 2 << 1)).map(|i| (diagonal, i)));
            }
        }
    }

    #[simd]
    fn collect_minima<S: Simd>(&mut self, _: S, base_row: usize) {
        for &(diagonal, i) in &self.diagonal_minima {
            let (a, b) = (base_row + i, self.shard.columns.start + diagonal + i - DIAGONAL_MARGIN);
            let squared_distance = self.squared_distance_at(diagonal, i);
            let is_lower = |&(row_offset, column_offset): &(isize, isize)| {
                squared_distance
                    < self.squared_distance_at(
                        diagonal.wrapping_add_signed(column_offset - row_offset),
                        i.wrapping_add_signed(row_offset),
                    )
            };
            let is_in_tile = self.shard.columns.contains(&b) && b >= a + self.table.window_frames;
            if is_in_tile && NEIGHBOUR_OFFSETS[2..].iter().all(is_lower) {
                self.minima.push(RowPair::new(a, b, squared_distance));
            }
        }
    }

    /// The squared distance of a pair; infinite if it is not a candidate.
    #[inline(always)]
    fn squared_distance_at(&self, diagonal: usize, i: usize) -> f32 {
        let row_mask = self.candidate_masks[diagonal];
        if row_mask >> i & 1 == 0 {
            return f32::INFINITY;
        }
        self.squared_distances
            [(self.diagonal_offsets[diagonal] + (row_mask & ((1 << i) - 1)).count_ones()) as usize]
    }
}
