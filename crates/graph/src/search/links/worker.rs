//! Searches the partitions of a pass.

use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;

use super::clusters::Clusters;
use super::nearest::{NearestQueries, NearestSearch, TargetWindows};
use super::pass::{PartitionResult, PassKind, SearchPass};
use super::probes;
use crate::search::error::SearchError;
use crate::search::index::Search;
use crate::search::minima::{self, TileBounds};
use crate::search::tile::Shard;
use crate::search::tree::BallTree;

/// The number of progress reports in a long pass.
const PROGRESS_STEPS: usize = 16;
/// The maximum number of partitions per thread between two reports, which bounds the latency of cancellation.
const MAX_STEP_PARTITIONS: usize = 256;

/// The state of one process of a link search: the index, and the ball trees that later passes reuse.
///
/// A result depends only on the worker's input, the pass and the partition index, so a worker can join at any
/// pass, and a failed partition can run again elsewhere.
pub struct SearchWorker {
    search: Search,
    /// The contact state at each row.
    contacts: Arc<[u8]>,
    cached_shards: Option<Arc<[Shard]>>,
    cached_tree: Option<(TargetWindows, Arc<BallTree>)>,
}

/// A pass with its ball trees. Any number of threads can search its partitions at once.
pub struct PreparedPass {
    search: Search,
    pass_index: usize,
    partition_count: usize,
    kind: PreparedKind,
}

enum PreparedKind {
    Minima { threshold: f32, shards: Arc<[Shard]>, tiles: Vec<TileBounds> },
    Probes { threshold: f32, clusters: Clusters },
    Nearest { queries: NearestQueries, trees: Vec<Arc<BallTree>>, contacts: Arc<[u8]> },
}

impl SearchWorker {
    /// Creates a worker. `contacts` is as for [`Search::links`].
    pub fn new(search: Search, contacts: &[&[u8]]) -> Result<Self, SearchError> {
        let mut states = vec![0; search.table.row_count()];
        for clip in 0..search.table.clip_count() {
            let rows = search.table.clip_row_range(clip);
            let clip_contacts = contacts.get(clip).filter(|clip_contacts| clip_contacts.len() == rows.len());
            states[rows].copy_from_slice(clip_contacts.ok_or(SearchError::ContactCountMismatch { clip })?);
        }
        Ok(Self { search, contacts: states.into(), cached_shards: None, cached_tree: None })
    }

    /// The search index.
    pub fn search(&self) -> &Search {
        &self.search
    }

    /// Builds the ball trees that all partitions of `pass` query. Call it once per pass and process.
    pub fn prepare_pass(&mut self, pass: &SearchPass) -> Result<PreparedPass, SearchError> {
        let search = self.search.clone();
        if pass.row_count != search.table.row_count() {
            return Err(SearchError::PassMismatch);
        }
        // The minima passes are consecutive, so any other pass frees the shards.
        self.cached_shards.take_if(|_| !matches!(pass.kind, PassKind::Minima { .. }));
        let kind = match pass.kind {
            PassKind::Minima { threshold, batch } => {
                let shards =
                    self.cached_shards.get_or_insert_with(|| minima::build_shards(&search).into()).clone();
                PreparedKind::Minima { threshold, shards, tiles: minima::list_tiles(&search, batch) }
            }
            PassKind::Probes { threshold } => {
                PreparedKind::Probes { threshold, clusters: Clusters::new(&search) }
            }
            PassKind::Nearest(ref queries) => PreparedKind::Nearest {
                trees: queries.targets.iter().map(|targets| self.get_or_build_tree(targets)).collect(),
                queries: queries.clone(),
                contacts: self.contacts.clone(),
            },
        };
        Ok(PreparedPass { search, pass_index: pass.index, partition_count: pass.partition_count, kind })
    }

    fn get_or_build_tree(&mut self, targets: &TargetWindows) -> Arc<BallTree> {
        let build_tree = || Arc::new(targets.build_tree(&self.search));
        if !targets.is_reused {
            return build_tree();
        }
        self.cached_tree.take_if(|(cached_targets, _)| cached_targets != targets);
        self.cached_tree.get_or_insert_with(|| (targets.clone(), build_tree())).1.clone()
    }

    /// Searches every partition of `pass` on this process's threads. `on_progress` runs on the calling
    /// thread, receives the completed fraction of the whole search, and cancels it by returning `Break`.
    pub fn execute_pass(
        &mut self,
        pass: &SearchPass,
        mut on_progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Vec<PartitionResult>, SearchError> {
        let prepared = self.prepare_pass(pass)?;
        // Threads idle at the end of each step. Only the probes are a single pass that needs several reports.
        let min_step_partitions = if matches!(pass.kind, PassKind::Probes { .. }) { 4 } else { 64 };
        let thread_count = rayon::current_num_threads();
        let step_size = (pass.partition_count / PROGRESS_STEPS)
            .clamp(min_step_partitions * thread_count, MAX_STEP_PARTITIONS * thread_count);
        let mut results = Vec::new();
        for start in (0..pass.partition_count).step_by(step_size) {
            let partitions =
                (start..pass.partition_count.min(start + step_size)).into_par_iter().with_max_len(1);
            results.extend(
                partitions.map(|index| prepared.search_partition(index)).collect::<Result<Vec<_>, _>>()?,
            );
            if on_progress(pass.estimate_progress(results.len())).is_break() {
                return Err(SearchError::Cancelled);
            }
        }
        Ok(results)
    }
}

impl PreparedPass {
    /// Searches the partition at `index` on the calling thread.
    pub fn search_partition(&self, index: usize) -> Result<PartitionResult, SearchError> {
        let search = &self.search;
        let wrap_minima = |pairs: Vec<_>| pairs.into_iter().map(Some).collect();
        let pairs = match &self.kind {
            PreparedKind::Minima { threshold, shards, tiles } => tiles
                .get(index)
                .map(|tile| minima::search_tile(search, shards, tile, *threshold))
                .map(wrap_minima),
            PreparedKind::Probes { threshold, clusters } => {
                probes::search_partition(search, clusters, index, *threshold).map(wrap_minima)
            }
            PreparedKind::Nearest { queries, trees, contacts } => {
                queries.partitions().nth(index).map(|partition| {
                    let nearest =
                        NearestSearch { table: &search.table, contacts, criteria: queries.criteria, trees };
                    partition.iter().map(|query| nearest.find_best_link(search.simd_level, query)).collect()
                })
            }
        };
        let pairs =
            pairs.ok_or(SearchError::InvalidPartition { index, partition_count: self.partition_count })?;
        Ok(PartitionResult { pass_index: self.pass_index, partition_index: index, pairs })
    }
}
