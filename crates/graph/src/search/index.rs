//! The search index: the feature table and its sketches.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::error::SearchError;
use super::row_pair::RowPair;
use super::sketch::Sketches;
use super::table::{Table, WindowStatistics};
use super::window::{Link, Metric, Source, Window};
use super::{exact, simd_level};

/// A search index over clips. It owns a copy of their features, which clones share.
#[derive(Clone)]
pub struct Search {
    pub(super) simd_level: Level,
    pub(super) table: Arc<Table>,
    pub(super) sketches: Arc<Sketches>,
}

impl Search {
    /// Builds the index in time and memory linear in the frame count. Clips shorter than a window are
    /// ignored.
    pub fn new(sources: &[Source<'_>], metric: &Metric) -> Result<Self, SearchError> {
        Self::with_simd_level(simd_level::detect_level(), sources, metric)
    }

    pub(super) fn with_simd_level(
        simd_level: Level,
        sources: &[Source<'_>],
        metric: &Metric,
    ) -> Result<Self, SearchError> {
        let mut table = Table::new(sources, metric)?;
        let compute_statistics = |row| match table.is_window(row) {
            true => dispatch!(simd_level, simd => exact::compute_window_statistics(simd, &table, row)),
            false => WindowStatistics::default(),
        };
        table.window_statistics = (0..table.row_count()).into_par_iter().map(compute_statistics).collect();
        let sketches = Sketches::new(simd_level, &table);
        Ok(Self { simd_level, table: Arc::new(table), sketches: Arc::new(sketches) })
    }

    /// The number of windows in all clips.
    pub fn window_count(&self) -> usize {
        self.table.window_rows().count()
    }

    /// The distance between two windows; `None` if one of them does not fit in its clip.
    pub fn distance(&self, a: Window, b: Window) -> Option<f32> {
        let (a, b) = (self.table.find_row(a)?, self.table.find_row(b)?);
        Some(
            dispatch!(self.simd_level, simd => exact::compute_squared_distance(simd, &self.table, a, b))
                .sqrt(),
        )
    }

    pub(super) fn to_link(&self, pair: &RowPair) -> Link {
        let [a, b] = pair.rows().map(|row| self.table.window_at(row));
        Link { a, b, distance: pair.squared_distance.sqrt() }
    }
}
