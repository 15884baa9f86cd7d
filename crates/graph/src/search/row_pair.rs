//! A cell of the distance matrix.

use serde::{Deserialize, Serialize};

/// The internal form of a `Link`, which identifies each window by its first row in the `Table`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowPair {
    pub rows: [u32; 2],
    pub squared_distance: f32,
}

impl RowPair {
    pub fn new(a: usize, b: usize, squared_distance: f32) -> Self {
        Self { rows: [a.min(b) as u32, a.max(b) as u32], squared_distance }
    }

    pub fn rows(&self) -> [usize; 2] {
        self.rows.map(|row| row as usize)
    }

    /// A total order by ascending distance, with ties broken by row.
    pub fn sort_key(&self) -> (u32, [u32; 2]) {
        (self.squared_distance.to_bits(), self.rows)
    }
}

/// The row and column offsets of the 8-neighbourhood of a cell of the distance matrix.
pub const NEIGHBOUR_OFFSETS: [(isize, isize); 8] =
    [(1, 1), (-1, -1), (0, 1), (0, -1), (1, 0), (-1, 0), (1, -1), (-1, 1)];
