//! The second stage of a build: the search for links, and the links that rules force.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::clip::{PreprocessedClip, SegmentList};
use super::error::BuildError;
use super::library::Library;
use crate::search::{
    Link, LinkOptions, Metric, PartitionResult, Search, SearchError, SearchPass, SearchWorker, Window,
};

/// The default ratio of `fallback_threshold` to `distance_threshold`: 18 cm to 5 cm.
const FALLBACK_THRESHOLD_RATIO: f32 = 3.6;
/// The same ratio for `relaxed_threshold`, which applies when much of a library would be disconnected, such
/// as its runs from its walks.
const RELAXED_THRESHOLD_RATIO: f32 = 6.0;

/// All that a process needs to search partitions: the features of every clip, without their poses, and the
/// options.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearchInput {
    segments: SegmentList,
    metric: Metric,
    /// `None` if the graph has only forced transitions.
    link_options: Option<LinkOptions>,
    forced_ranges: Vec<ForcedRanges>,
}

/// The global frames between which a rule forces a transition.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct ForcedRanges {
    /// The rule's position in `Rules::force`, from 1.
    rule_number: usize,
    from: RangeInclusive<usize>,
    to: RangeInclusive<usize>,
}

/// The output of the search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SelectedLinks {
    pub(super) searched: Vec<Link>,
    /// These lead only from `a` to `b`, which may be the earlier window.
    pub(super) forced: Vec<Link>,
}

impl Library {
    /// Validates `clips` and the rules, and returns the input of the search. It shares the clips' features.
    pub fn create_search_input(&self, clips: &[PreprocessedClip]) -> Result<SearchInput, BuildError> {
        let (entries, rules) = (self.list_clip_entries(clips)?, &self.options.rules);
        // Only the assembly uses these rules, but an error in them should not wait for the search.
        self.resolve_rules(&rules.forbid, &entries)?;
        let mut forced_ranges = Vec::new();
        for ((rule_number, rule), resolved) in
            (1..).zip(&rules.force).zip(self.resolve_rules(&rules.force, &entries)?)
        {
            if rule.from.is_none() || rule.to.is_none() {
                return Err(BuildError::InvalidForceRule(rule_number));
            }
            let ranges = resolved.from.into_iter().zip(resolved.to);
            forced_ranges.extend(ranges.map(|(from, to)| ForcedRanges { rule_number, from, to }));
        }
        let (distance_threshold, fallback_threshold) =
            (self.distance_threshold(), self.options.fallback_threshold);
        let link_options = (!rules.only_forced).then(|| LinkOptions {
            distance_threshold,
            fallback_threshold: fallback_threshold
                .unwrap_or(FALLBACK_THRESHOLD_RATIO * distance_threshold)
                .max(distance_threshold),
            relaxed_threshold: fallback_threshold.unwrap_or(RELAXED_THRESHOLD_RATIO * distance_threshold),
            ..LinkOptions::default()
        });
        let segments = SegmentList::new(clips, &entries);
        Ok(SearchInput { segments, metric: self.create_metric(), link_options, forced_ranges })
    }
}

impl SearchInput {
    /// Builds the search index, in time and memory linear in the frame count. Call it once per process.
    pub fn create_worker(&self) -> Result<SearchWorker, SearchError> {
        let contacts: Vec<&[u8]> = self.segments.0.iter().map(|(_, segment)| &segment.contacts[..]).collect();
        SearchWorker::new(self.segments.build_search(&self.metric)?, &contacts)
    }

    /// Coordinates the search. `execute_pass` is as for [`SearchWorker::select_links`].
    pub fn select_links(
        &self,
        execute_pass: impl FnMut(&mut SearchWorker, &SearchPass) -> Result<Vec<PartitionResult>, SearchError>,
    ) -> Result<SelectedLinks, BuildError> {
        let mut worker = self.create_worker()?;
        let find_forced_link = |ForcedRanges { rule_number, from, to }: &ForcedRanges| {
            self.find_nearest_link(worker.search(), from, to)
                .ok_or(BuildError::InvalidForceRule(*rule_number))
        };
        let forced = self.forced_ranges.iter().map(find_forced_link).collect::<Result<_, _>>()?;
        let searched =
            self.link_options.map(|options| worker.select_links(&options, execute_pass)).transpose()?;
        Ok(SelectedLinks { searched: searched.unwrap_or_default(), forced })
    }

    /// Returns the minimum-distance pair of windows with midpoints in `from` and `to`. Windows are clamped to
    /// their segments.
    fn find_nearest_link(
        &self,
        search: &Search,
        from: &RangeInclusive<usize>,
        to: &RangeInclusive<usize>,
    ) -> Option<Link> {
        let window_frames = self.metric.window_frames;
        // Long ranges are subsampled to bound the cost of a rule between two hour-long clips.
        let sample_windows = |midpoints: &RangeInclusive<usize>, trailing_frames: usize| -> Vec<Window> {
            let fit_window = |midpoint: usize| {
                let segment_index = self.segments.find_segment_index(midpoint)?;
                let (first, segment) = &self.segments.0[segment_index];
                let last = segment.frames.len().checked_sub(window_frames + trailing_frames)?;
                Some(Window {
                    clip: segment_index as u32,
                    frame: (midpoint - first).saturating_sub(window_frames / 2).min(last) as u32,
                })
            };
            midpoints
                .clone()
                .step_by(midpoints.end().saturating_sub(*midpoints.start()) / 2000 + 1)
                .filter_map(fit_window)
                .collect()
        };
        let incoming = sample_windows(to, 1);
        let pairs = sample_windows(from, 0).into_iter().flat_map(|a| incoming.iter().map(move |&b| (a, b)));
        let disjoint_pairs =
            pairs.filter(|(a, b)| a.clip != b.clip || a.frame.abs_diff(b.frame) as usize >= window_frames);
        let links = disjoint_pairs.filter_map(|(a, b)| Some(Link { a, b, distance: search.distance(a, b)? }));
        links.min_by(|x, y| x.distance.total_cmp(&y.distance))
    }
}
