//! The stochastic transition policy of a random walk.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::{FileError, Graph, Network, Status, Transition};

/// The minimum bucket size and maximum bucket count of the visit histogram, which each agent of a crowd
/// allocates.
const MIN_BUCKET_FRAMES: usize = 4;
const MAX_BUCKET_COUNT: usize = 8192;
/// A transition is penalized if it starts sooner than this after the previous one.
const MIN_DWELL_SECONDS: f32 = 1.2;
/// The duration of a clip that is scanned, both for outgoing transitions and after a transition's target.
const LOOKAHEAD_SECONDS: f32 = 6.0;
/// The score per second of motion whose visit count is one below the mean.
const NOVELTY_WEIGHT: f32 = 0.8;
/// The duration of undirected sampling before the walk targets the next landmark node.
const UNDIRECTED_SECONDS: f32 = 6.0;
/// The score per second of distance to the landmark node grows at this rate until the timeout.
const LANDMARK_WEIGHT_PER_SECOND: f32 = 0.5;
const LANDMARK_TIMEOUT_SECONDS: f32 = 40.0;
/// A landmark node counts as reached within this shortest-path cost.
const LANDMARK_TOLERANCE_SECONDS: f32 = 3.5;
/// The number of recent target nodes that are penalized, so that a walk does not repeat one short cycle.
const HISTORY_LENGTH: usize = 6;

/// Samples transitions from a softmax distribution. Scores are logits.
#[derive(Clone, Debug)]
pub(super) struct RandomWalkPolicy {
    graph: Graph,
    subgraph: Option<Network>,
    rng: Pcg64,
    /// The visit histogram, offset by 1: zeroed pages would be committed lazily, which looks like a memory
    /// leak.
    visit_counts: Vec<u32>,
    bucket_frames: usize,
    total_visit_count: u64,
    /// The number of buckets that were visited at least once.
    visited_bucket_count: usize,
    /// The targeted landmark, and `total_visit_count` at the start of the current directed or undirected
    /// phase.
    landmark_index: Option<usize>,
    phase_start_frame: u64,
    recent_targets: [usize; HISTORY_LENGTH],
}

impl RandomWalkPolicy {
    pub fn new(graph: &Graph, subgraph: Option<Network>, seed: u64) -> Self {
        let bucket_frames = graph.frame_count().div_ceil(MAX_BUCKET_COUNT).max(MIN_BUCKET_FRAMES);
        let visit_counts = vec![1; graph.frame_count().div_ceil(bucket_frames)];
        let (rng, recent_targets) = (Pcg64::seed_from_u64(seed), [usize::MAX; HISTORY_LENGTH]);
        Self {
            graph: graph.clone(),
            subgraph,
            rng,
            visit_counts,
            bucket_frames,
            total_visit_count: 0,
            visited_bucket_count: 0,
            landmark_index: None,
            phase_start_frame: 0,
            recent_targets,
        }
    }

    pub fn record_visit(&mut self, frame: usize) {
        let count = &mut self.visit_counts[frame / self.bucket_frames];
        self.visited_bucket_count += usize::from(*count == 1);
        *count = count.saturating_add(1);
        self.total_visit_count += 1;
    }

    fn is_allowed(&self, frame: usize) -> bool {
        self.subgraph.as_ref().is_none_or(|subgraph| subgraph.contains(frame))
    }

    /// Returns the first allowed node at or after a uniformly sampled frame.
    pub fn sample_start_node(&mut self) -> Result<usize, FileError> {
        let frame_count = self.graph.frame_count();
        let first = self.rng.random_range(0..frame_count as u64) as usize;
        for frame in (first..frame_count).chain(0..first) {
            if self.is_allowed(frame) && self.graph.frame(frame)?.status() == Status::Playable {
                return Ok(frame);
            }
        }
        Err(FileError::Damaged("it has no playable frame"))
    }

    /// Samples the transition that leaves the current clip, or `None` to continue playback beyond the
    /// lookahead. Also returns the node at which to sample next.
    pub fn sample_transition(&mut self, node: usize) -> Result<(Option<Transition>, usize), FileError> {
        let mean_visit_count =
            self.total_visit_count as f32 / (self.visited_bucket_count.max(1) * self.bucket_frames) as f32;
        let (landmark_weight, landmark_index) =
            (self.update_landmark_target(node, mean_visit_count)?, self.landmark_index.unwrap_or(0));
        let (graph, frame_rate) = (&self.graph, self.graph.frame_rate() as f32);
        let mut candidates: Vec<(f32, Option<Transition>, usize)> = Vec::new();
        let mut accumulated_score = 0.0;
        for frame in node.. {
            let dwell_seconds = (frame - node) as f32 / frame_rate;
            let dwell_penalty = 8.0 * (1.0 - dwell_seconds / MIN_DWELL_SECONDS).max(0.0);
            let transitions = graph.outgoing_transitions(frame)?;
            // Normalizes by out-degree, so that a frame with many transitions is not a more probable source.
            let degree_penalty = (transitions.len().max(1) as f32).ln();
            for transition in
                transitions.iter().filter(|transition| self.is_allowed(transition.target_node()))
            {
                let distance_penalty =
                    2.5 * (transition.distance / graph.distance_threshold()).powi(2).ln_1p();
                let recent_matches = self
                    .recent_targets
                    .iter()
                    .filter(|&&target| (target.abs_diff(transition.target_node()) as f32) < frame_rate / 2.0);
                let score = accumulated_score + self.estimate_transition_gain(transition, mean_visit_count)
                    - dwell_penalty
                    - degree_penalty
                    - distance_penalty
                    - 2.0 * recent_matches.count() as f32;
                candidates.push((score, Some(*transition), transition.target_node()));
            }
            if !graph.frame(frame)?.has_playback_edge() || !self.is_allowed(frame + 1) {
                break;
            }
            accumulated_score += self.compute_novelty(frame, mean_visit_count) / frame_rate;
            if dwell_seconds >= LOOKAHEAD_SECONDS {
                candidates.push((accumulated_score + 2.0, None, frame + 1));
                break;
            }
        }
        for (score, _, next_node) in &mut candidates {
            // The Gumbel-max trick: the argmax of the perturbed scores is a sample of their softmax.
            *score -= (-self.rng.random::<f32>().max(1e-9).ln()).ln();
            *score -= if landmark_weight > 0.0 {
                landmark_weight * graph.read_landmark_distance(*next_node, landmark_index)?
            } else {
                0.0
            };
        }
        let best = candidates.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let (_, transition, next_node) = best.ok_or(FileError::Damaged("it has a dead end"))?;
        self.recent_targets.rotate_right(1);
        self.recent_targets[0] = next_node;
        Ok((transition, next_node))
    }

    /// Switches between the undirected and directed phases when one ends, and returns the weight of the
    /// distance to the landmark node.
    fn update_landmark_target(&mut self, node: usize, mean_visit_count: f32) -> Result<f32, FileError> {
        let seconds =
            (self.total_visit_count - self.phase_start_frame) as f32 / self.graph.frame_rate() as f32;
        match self.landmark_index {
            None if seconds < UNDIRECTED_SECONDS => return Ok(0.0),
            Some(landmark_index)
                if seconds < LANDMARK_TIMEOUT_SECONDS
                    && self.graph.read_landmark_distance(node, landmark_index)?
                        > LANDMARK_TOLERANCE_SECONDS =>
            {
                return Ok(LANDMARK_WEIGHT_PER_SECOND * (seconds + 2.0));
            }
            Some(_) => self.landmark_index = None,
            None => {
                let landmarks = self.graph.landmarks();
                let is_eligible = |&index: &usize| {
                    self.is_allowed(landmarks[index])
                        && self.compute_novelty(landmarks[index], mean_visit_count) > 0.0
                };
                let eligible_indices: Vec<usize> = (0..landmarks.len()).filter(is_eligible).collect();
                self.landmark_index = eligible_indices
                    .get(self.rng.random_range(0..eligible_indices.len().max(1) as u32) as usize)
                    .copied();
            }
        }
        self.phase_start_frame = self.total_visit_count;
        Ok(self.landmark_index.map_or(0.0, |_| 2.0 * LANDMARK_WEIGHT_PER_SECOND))
    }

    /// Returns the score per second of playing `frame`.
    fn compute_novelty(&self, frame: usize, mean_visit_count: f32) -> f32 {
        NOVELTY_WEIGHT
            * (mean_visit_count
                - (self.visit_counts[frame / self.bucket_frames] - 1) as f32 / self.bucket_frames as f32)
    }

    /// Returns the maximum novelty that playback after `transition` can accumulate, given the minimum dwell
    /// time.
    fn estimate_transition_gain(&self, transition: &Transition, mean_visit_count: f32) -> f32 {
        let frame_rate = self.graph.frame_rate() as f32;
        let target_node = transition.target_node();
        // The last frames of the clip are reserved for the outgoing blend.
        let last = self.graph.clips()[self.graph.find_clip_index(target_node)].frames.end - 1;
        let end = last
            .saturating_sub(transition.frame_count as usize)
            .clamp(target_node, target_node + (LOOKAHEAD_SECONDS * frame_rate) as usize);
        let min_dwell_end = target_node + (MIN_DWELL_SECONDS * frame_rate) as usize;
        let (mut accumulated_score, mut max_score) = (0.0, f32::NEG_INFINITY);
        for frame in
            (target_node..=end).step_by(MIN_BUCKET_FRAMES).take_while(|&frame| self.is_allowed(frame))
        {
            accumulated_score +=
                self.compute_novelty(frame, mean_visit_count) * MIN_BUCKET_FRAMES as f32 / frame_rate;
            max_score =
                if frame <= min_dwell_end { accumulated_score } else { max_score.max(accumulated_score) };
        }
        max_score - 4.0 * min_dwell_end.saturating_sub(end) as f32 / (MIN_DWELL_SECONDS * frame_rate)
    }
}
