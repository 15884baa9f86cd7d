//! Graph statistics: coverage, unused ranges and connectivity.

use gambol_motion::math::quantile;
use rayon::prelude::*;
use serde::Serialize;

use crate::{FileError, Graph, Network, Query, Status, UnusedFile};

/// Statistics of a graph. Distances are in metres.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// Frames per second.
    #[serde(rename = "rate")]
    pub frame_rate: f64,
    /// The number of frames in all clips.
    #[serde(rename = "frames")]
    pub frame_count: usize,
    /// The number of frames that a walk can play.
    #[serde(rename = "used_frames")]
    pub used_frame_count: usize,
    /// The number of clips with at least one used frame.
    #[serde(rename = "used_clips")]
    pub used_clip_count: usize,
    /// The number of transitions and the distribution of their pose distances.
    pub transitions: TransitionStatistics,
    /// How frequently the graph branches.
    pub connectivity: Connectivity,
    /// Every clip, in order.
    pub clips: Vec<ClipSummary>,
    /// The input files that could not be used.
    pub unused_files: Vec<UnusedFile>,
    /// The words of the labels, by descending frequency.
    pub labels: Vec<LabelSummary>,
}

/// The pose distances of a graph's transitions.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct TransitionStatistics {
    pub count: usize,
    /// The maximum pose distance of a regular transition.
    #[serde(rename = "near")]
    pub distance_threshold: f32,
    /// The number of transitions above `distance_threshold`.
    #[serde(rename = "far_count")]
    pub fallback_count: usize,
    pub median: f32,
    pub p95: f32,
    #[serde(rename = "worst")]
    pub max: f32,
}

/// Branching statistics of a graph.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Connectivity {
    /// The size of the strongly connected component.
    #[serde(rename = "nodes")]
    pub node_count: usize,
    /// The mean time from a node to the next node with an outgoing transition.
    #[serde(rename = "mean_wait")]
    pub mean_seconds_to_transition: f64,
    /// The maximum of that time.
    #[serde(rename = "longest_wait")]
    pub max_seconds_to_transition: f64,
}

/// The coverage of one clip.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct ClipSummary {
    pub name: String,
    #[serde(rename = "retargeted")]
    pub is_retargeted: bool,
    #[serde(rename = "frames")]
    pub frame_count: usize,
    #[serde(rename = "used_frames")]
    pub used_frame_count: usize,
    #[serde(rename = "ways_in")]
    pub incoming_count: usize,
    #[serde(rename = "ways_out")]
    pub outgoing_count: usize,
    #[serde(rename = "left_out")]
    pub unused_ranges: Vec<UnusedRange>,
}

/// A range of a clip that no walk plays, in seconds of its source file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct UnusedRange {
    pub start: f64,
    pub end: f64,
    #[serde(rename = "frames")]
    pub frame_count: usize,
    pub reason: Status,
}

/// The duration of the playable motion whose label contains `word`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct LabelSummary {
    pub word: String,
    pub seconds: f64,
}

/// The matrix of shortest-path times between labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct LabelTimes {
    /// The labels, in the order of the rows and columns.
    pub labels: Vec<String>,
    /// `seconds[from][to]`: the shortest-path time, averaged over the nodes labelled `from`.
    pub seconds: Vec<Vec<f64>>,
}

impl Graph {
    /// Computes the graph's statistics. Reads all frame and transition records, and no poses.
    pub fn compute_summary(&self) -> Result<Summary, FileError> {
        let network = self.network()?;
        let clips = self.summarize_clips(&network);
        let distances = || network.transitions().iter().map(|transition| transition.distance);
        let [median, p95, max] =
            [0.5, 0.95, 1.0].map(|fraction| quantile(distances(), fraction).unwrap_or(0.0));
        let (count, distance_threshold) = (network.transitions().len(), self.distance_threshold());
        let summarize_label = |(word, node_count): (String, usize)| LabelSummary {
            word,
            seconds: node_count as f64 / self.frame_rate(),
        };
        Ok(Summary {
            frame_rate: self.frame_rate(),
            frame_count: self.frame_count(),
            used_frame_count: clips.iter().map(|clip| clip.used_frame_count).sum(),
            used_clip_count: clips.iter().filter(|clip| clip.used_frame_count > 0).count(),
            transitions: TransitionStatistics {
                count,
                distance_threshold,
                fallback_count: distances().filter(|&distance| distance > distance_threshold).count(),
                median,
                p95,
                max,
            },
            connectivity: self.compute_connectivity(&network),
            clips,
            unused_files: self.unused_files().to_vec(),
            labels: self.count_label_words(&network).into_iter().map(summarize_label).collect(),
        })
    }

    fn compute_connectivity(&self, network: &Network) -> Connectivity {
        let (mut node_count, mut frames_to_transition, mut total_frames, mut max_frames) = (0, 0, 0, 0);
        for frame in network.frames().iter().rev().filter(|frame| frame.status() == Status::Playable) {
            frames_to_transition = if frame.transition_count > 0 { 0 } else { frames_to_transition + 1 };
            (node_count, total_frames, max_frames) =
                (node_count + 1, total_frames + frames_to_transition, max_frames.max(frames_to_transition));
        }
        let to_seconds = |frame_count: usize| frame_count as f64 / self.frame_rate();
        Connectivity {
            node_count,
            mean_seconds_to_transition: to_seconds(total_frames) / node_count.max(1) as f64,
            max_seconds_to_transition: to_seconds(max_frames),
        }
    }

    fn summarize_clips(&self, network: &Network) -> Vec<ClipSummary> {
        let mut incoming_count = vec![0; self.clips().len()];
        network.transitions().iter().for_each(|transition| {
            incoming_count[network.frames()[transition.to as usize].clip as usize] += 1
        });
        let summaries = self.clips().iter().zip(incoming_count).map(|(clip, incoming_count)| {
            let frames = &network.frames()[clip.frames.clone()];
            let mut unused_ranges = Vec::new();
            let mut run_start = clip.frames.start;
            for run in frames.chunk_by(|a, b| a.status() == b.status()) {
                let (reason, frame_count) = (run[0].status(), run.len());
                if !reason.is_used() {
                    let [start, end] = [run_start, run_start + frame_count - 1]
                        .map(|frame| clip.compute_source_time(frame, self.frame_rate()));
                    unused_ranges.push(UnusedRange { start, end, frame_count, reason });
                }
                run_start += frame_count;
            }
            ClipSummary {
                name: clip.display_name(),
                is_retargeted: clip.is_retargeted,
                frame_count: frames.len(),
                used_frame_count: frames.iter().filter(|frame| frame.status().is_used()).count(),
                incoming_count,
                outgoing_count: frames.iter().map(|frame| usize::from(frame.transition_count)).sum(),
                unused_ranges,
            }
        });
        summaries.collect()
    }

    /// Computes the shortest-path times between `labels` or, if it is empty, between the `max_label_count`
    /// most frequent words that distinguish clips.
    pub fn compute_label_times(
        &self,
        labels: &[Query],
        max_label_count: usize,
    ) -> Result<LabelTimes, crate::LabelError> {
        let network = self.network()?;
        let mut queries = labels.to_vec();
        if labels.is_empty() {
            let frequent_words = self.count_label_words(&network).into_iter().take(max_label_count);
            queries = frequent_words.map(|(word, _)| word.parse()).collect::<Result<_, _>>()?;
        }
        let label_masks = queries
            .iter()
            .map(|query| self.compute_label_mask(&network, query))
            .collect::<Result<Vec<_>, _>>()?;
        let label_distances: Vec<Vec<u32>> =
            label_masks.par_iter().map(|mask| network.compute_frame_distances(|node| mask[node])).collect();
        let compute_row = |mask: &Vec<bool>| {
            let nodes: Vec<usize> = network.nodes().filter(|&node| mask[node]).collect();
            let compute_mean = |distances: &Vec<u32>| {
                nodes.iter().map(|&node| f64::from(distances[node])).sum::<f64>() / nodes.len() as f64
            };
            label_distances.iter().map(|distances| compute_mean(distances) / self.frame_rate()).collect()
        };
        Ok(LabelTimes {
            labels: queries.iter().map(Query::to_string).collect(),
            seconds: label_masks.iter().map(compute_row).collect(),
        })
    }
}
