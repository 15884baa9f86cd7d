//! Creates the passes of a link search, and merges their results in partition order.

use super::nearest::{LinkCriteria, NearestQueries, Query, TargetWindows};
use super::options::LinkOptions;
use super::pass::{PartitionResult, PassKind, SearchPass};
use super::probes;
use crate::search::error::SearchError;
use crate::search::index::Search;
use crate::search::minima;
use crate::search::row_pair::RowPair;

/// The exhaustive search is skipped above this window count, because its time is quadratic.
const MAX_EXHAUSTIVE_WINDOWS: usize = 100_000;
/// The fraction of the reported progress that is assigned to the search for local minima.
const MINIMA_PROGRESS_FRACTION: f32 = 0.85;

type PassExecutor<'a> = &'a mut dyn FnMut(&SearchPass) -> Result<Vec<PartitionResult>, SearchError>;

pub struct Coordinator<'a> {
    pub search: &'a Search,
    execute_pass: PassExecutor<'a>,
    pass_count: usize,
    completed_fraction: f32,
}

impl<'a> Coordinator<'a> {
    pub fn new(search: &'a Search, execute_pass: PassExecutor<'a>) -> Self {
        Self { search, execute_pass, pass_count: 0, completed_fraction: 0.0 }
    }

    /// Returns every local minimum within `distance_threshold`; `None` if there are too many windows or
    /// minima. Each batch is a pass, so that the search stops soon after the limit is exceeded.
    pub fn find_all_minima(&mut self, options: &LinkOptions) -> Result<Option<Vec<RowPair>>, SearchError> {
        let (search, threshold) = (self.search, options.distance_threshold);
        let window_count = search.window_count();
        if window_count > MAX_EXHAUSTIVE_WINDOWS {
            return Ok(None);
        }
        let mut pairs = Vec::new();
        for batch in 0..minima::count_batches(search, threshold) {
            let partition_count = minima::list_tiles(search, batch).len();
            let progress = MINIMA_PROGRESS_FRACTION * minima::compute_completed_fraction(search, batch);
            pairs.extend(
                self.run_pass(PassKind::Minima { threshold, batch }, partition_count, progress)?.flatten(),
            );
            if pairs.len() > (window_count as f32 * options.max_mean_minima_per_window) as usize {
                return Ok(None);
            }
        }
        Ok(Some(pairs))
    }

    /// Returns minima within `threshold`: the best few of each probe, and the best from each segment into
    /// each cluster.
    pub fn find_approximate_minima(&mut self, threshold: f32) -> Result<Vec<RowPair>, SearchError> {
        let partition_count = probes::count_partitions(&self.search.table);
        let pairs =
            self.run_pass(PassKind::Probes { threshold }, partition_count, MINIMA_PROGRESS_FRACTION)?;
        Ok(pairs.flatten().collect())
    }

    /// Returns for each of `queries` its best link into `targets`, or its previous one if none is closer.
    pub fn find_best_links(
        &mut self,
        criteria: LinkCriteria,
        mut targets: Vec<TargetWindows>,
        queries: Vec<Query>,
    ) -> Result<Vec<Option<RowPair>>, SearchError> {
        targets.retain(|target| !target.row_ranges.is_empty());
        if targets.is_empty() || queries.is_empty() {
            return Ok(queries.into_iter().map(|query| query.best_link).collect());
        }
        let queries = NearestQueries { criteria, targets, queries };
        let partition_count = queries.partitions().len();
        Ok(self.run_pass(PassKind::Nearest(queries), partition_count, self.completed_fraction)?.collect())
    }

    /// Executes a pass that ends at the completed fraction `progress`, and concatenates its results.
    fn run_pass(
        &mut self,
        kind: PassKind,
        partition_count: usize,
        progress: f32,
    ) -> Result<impl Iterator<Item = Option<RowPair>> + use<>, SearchError> {
        let (table, index) = (&self.search.table, self.pass_count);
        let progress_range = [self.completed_fraction, progress];
        (self.pass_count, self.completed_fraction) = (index + 1, progress);
        let pass = SearchPass { index, row_count: table.row_count(), partition_count, progress_range, kind };
        let mut results = (self.execute_pass)(&pass)?;
        results.sort_unstable_by_key(|result| result.partition_index);
        let is_valid = |(partition_index, result): (usize, &PartitionResult)| {
            (result.pass_index, result.partition_index) == (index, partition_index)
                && result.pairs.iter().flatten().flat_map(RowPair::rows).all(|row| table.is_window(row))
        };
        if results.len() != partition_count || !results.iter().enumerate().all(is_valid) {
            return Err(SearchError::ResultMismatch { pass_index: index, partition_count });
        }
        Ok(results.into_iter().flat_map(|result| result.pairs))
    }
}
