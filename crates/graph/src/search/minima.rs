//! Exhaustive local minima under a threshold: partitions the distance matrix into tiles and merges their
//! results.

use std::ops::Range;

use fearless_simd::dispatch;
use rayon::prelude::*;

use super::index::Search;
use super::row_pair::RowPair;
use super::tile::{BLOCK_ROWS, Shard, Tile};
use super::window::Link;

/// The column count of a tile. More columns give tighter ball trees; fewer keep the frames in cache.
const SHARD_COLUMNS: usize = if cfg!(test) { 500 } else { 16_382 };
/// The row count of a tile, the unit of work of one thread.
const TILE_ROWS: usize = 8 * BLOCK_ROWS;
/// The number of rows whose results are held in memory at once.
const BATCH_ROWS: usize = if cfg!(test) { 2 * TILE_ROWS } else { 16 * TILE_ROWS };

impl Search {
    /// Returns every pair of windows whose distance is at most `threshold` (metres) and lower than that of
    /// its eight neighbours. Overlapping windows are never returned, but they do count as neighbours.
    ///
    /// The pairs are sorted, and computed lazily in batches: to cancel the search, drop the iterator.
    /// `on_progress` receives the completed fraction.
    pub fn minima(
        &self,
        threshold: f32,
        mut on_progress: impl FnMut(f32),
    ) -> impl Iterator<Item = Vec<Link>> {
        let shards = build_shards(self);
        (0..count_batches(self, threshold)).map(move |batch| {
            let mut pairs: Vec<RowPair> = list_tiles(self, batch)
                .par_iter()
                .with_max_len(2)
                .flat_map_iter(|tile| search_tile(self, &shards, tile, threshold))
                .collect();
            pairs.par_sort_unstable_by_key(|pair| pair.rows);
            on_progress(compute_completed_fraction(self, batch));
            pairs.iter().map(|pair| self.to_link(pair)).collect()
        })
    }
}

/// The location of a tile in the distance matrix.
pub struct TileBounds {
    shard_index: usize,
    rows: Range<usize>,
}

/// Splits the searched rows into ranges of `length`. Row 0 is padding, so every searched row has a
/// predecessor.
fn split_rows(search: &Search, length: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    (1..search.table.row_count()).step_by(length).map(move |start| start..start + length)
}

pub fn build_shards(search: &Search) -> Vec<Shard> {
    let column_ranges: Vec<Range<usize>> = split_rows(search, SHARD_COLUMNS).collect();
    column_ranges.into_par_iter().map(|columns| Shard::new(search, columns)).collect()
}

pub fn count_batches(search: &Search, threshold: f32) -> usize {
    if threshold >= 0.0 && search.window_count() > 0 { split_rows(search, BATCH_ROWS).len() } else { 0 }
}

/// Returns the tiles of `batch` that reach above the matrix's diagonal.
pub fn list_tiles(search: &Search, batch: usize) -> Vec<TileBounds> {
    let rows = split_rows(search, BATCH_ROWS).nth(batch).unwrap_or_default();
    let end = rows.end.min(search.table.row_count());
    let list_shard_tiles = |(shard_index, columns): (usize, Range<usize>)| {
        (rows.start..end.min(columns.end))
            .step_by(TILE_ROWS)
            .map(move |start| TileBounds { shard_index, rows: start..end.min(start + TILE_ROWS) })
    };
    split_rows(search, SHARD_COLUMNS).enumerate().flat_map(list_shard_tiles).collect()
}

pub fn search_tile(search: &Search, shards: &[Shard], bounds: &TileBounds, threshold: f32) -> Vec<RowPair> {
    let mut tile = Tile::new(search, &shards[bounds.shard_index], threshold * threshold);
    for first_row in bounds.rows.clone().step_by(BLOCK_ROWS) {
        dispatch!(search.simd_level, simd => tile.search_block(simd, first_row));
    }
    tile.minima
}

/// Returns the fraction of the upper triangle of the matrix that is searched after `batch`.
pub fn compute_completed_fraction(search: &Search, batch: usize) -> f32 {
    let row_count = search.table.row_count();
    let remaining_fraction = row_count.saturating_sub(1 + (batch + 1) * BATCH_ROWS) as f32 / row_count as f32;
    1.0 - remaining_fraction * remaining_fraction
}
