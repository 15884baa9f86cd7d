//! The links of a motion graph: a bounded number per frame, chosen to keep the library connected.
//!
//! A link is bidirectional. Playback leaves one clip at the first frame of its window, cross-fades over the
//! window, and continues in the other clip at the frame after that clip's window.
//!
//! The search is a sequence of passes, each a list of independent partitions. `pass` defines them as
//! serializable values, `worker` searches a partition, and `coordinator` merges the results of a pass. The
//! logic that chooses the next pass is here, in `fallback` and in `clip_ends`.

mod clip_ends;
mod clusters;
mod coordinator;
mod fallback;
mod nearest;
mod options;
mod pass;
mod probes;
mod reachability;
mod selection;
mod worker;

use std::ops::ControlFlow;

use self::coordinator::Coordinator;
use self::nearest::ContactMatch;
pub use self::options::LinkOptions;
pub use self::pass::{PartitionResult, SearchPass};
use self::selection::LinkSelection;
pub use self::worker::{PreparedPass, SearchWorker};
use super::error::SearchError;
use super::index::Search;
use super::window::Link;

/// If a smaller fraction of the windows is connected, a pass with `relaxed_threshold` runs.
const MIN_CONNECTED_FRACTION: f32 = 0.8;

impl Search {
    /// Returns the sorted links for a motion graph. Time and memory are roughly linear in the frame count.
    ///
    /// `contacts` holds a state for each frame of each clip, such as a foot contact bitmask. Links above
    /// `distance_threshold` join only windows whose states agree. `on_progress` receives the completed
    /// fraction. To cancel or distribute the search, use [`SearchWorker::select_links`].
    pub fn links(
        &self,
        contacts: &[&[u8]],
        options: &LinkOptions,
        mut on_progress: impl FnMut(f32),
    ) -> Result<Vec<Link>, SearchError> {
        let links = SearchWorker::new(self.clone(), contacts)?.select_links(options, |worker, pass| {
            worker.execute_pass(pass, |fraction| {
                on_progress(fraction);
                ControlFlow::Continue(())
            })
        })?;
        on_progress(1.0);
        Ok(links)
    }
}

impl SearchWorker {
    /// Returns the same links as [`Search::links`], and delegates each pass to `execute_pass`.
    ///
    /// `execute_pass` returns one result for each partition of the pass, in any order. It can compute them on
    /// this worker, which it receives, or on any others that were created from the same input. Its error,
    /// such as [`SearchError::Cancelled`], ends the search.
    pub fn select_links(
        &mut self,
        options: &LinkOptions,
        mut execute_pass: impl FnMut(&mut Self, &SearchPass) -> Result<Vec<PartitionResult>, SearchError>,
    ) -> Result<Vec<Link>, SearchError> {
        let search = self.search().clone();
        let mut execute_pass = |pass: &SearchPass| execute_pass(self, pass);
        let mut coordinator = Coordinator::new(&search, &mut execute_pass);
        let regular_pairs = match coordinator.find_all_minima(options)? {
            Some(minima) => minima,
            None => coordinator.find_approximate_minima(options.distance_threshold)?,
        };
        let mut selection = LinkSelection::new(search.table.row_count(), options.max_links_per_window);
        selection.insert_pairs(regular_pairs);
        let connected_fraction =
            fallback::add_links(&mut coordinator, options, ContactMatch::Identical, &mut selection)?;
        if connected_fraction < MIN_CONNECTED_FRACTION
            && options.relaxed_threshold > options.fallback_threshold
        {
            let options = &LinkOptions {
                fallback_threshold: options.relaxed_threshold,
                max_gap_windows: f32::MAX,
                ..*options
            };
            fallback::add_links(&mut coordinator, options, ContactMatch::Overlapping, &mut selection)?;
        }
        let mut pairs = selection.pairs;
        pairs.sort_unstable_by_key(|pair| pair.rows);
        pairs.dedup_by_key(|pair| pair.rows);
        Ok(pairs.iter().map(|pair| search.to_link(pair)).collect())
    }
}
