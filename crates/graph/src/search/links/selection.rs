//! The selected links, with a bound on the degree of each window.

use crate::search::row_pair::RowPair;

pub struct LinkSelection {
    pub pairs: Vec<RowPair>,
    /// The number of links that the window at each row can still accept.
    remaining_capacity: Vec<usize>,
}

impl LinkSelection {
    pub fn new(row_count: usize, max_links_per_window: usize) -> Self {
        Self { pairs: Vec::new(), remaining_capacity: vec![max_links_per_window; row_count] }
    }

    pub fn has_capacity_for(&self, pair: &RowPair) -> bool {
        pair.rows().iter().all(|&row| self.remaining_capacity[row] > 0)
    }

    /// Inserts the distinct `pairs` by ascending distance while their windows have capacity. Returns those
    /// inserted.
    pub fn insert_pairs(&mut self, mut pairs: Vec<RowPair>) -> &[RowPair] {
        pairs.sort_unstable_by_key(RowPair::sort_key);
        pairs.dedup();
        let previous_count = self.pairs.len();
        for pair in pairs {
            if self.has_capacity_for(&pair) {
                pair.rows().iter().for_each(|&row| self.remaining_capacity[row] -= 1);
                self.pairs.push(pair);
            }
        }
        &self.pairs[previous_count..]
    }
}
