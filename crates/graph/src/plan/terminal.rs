//! The goal nodes of a walk, and the shortest paths to them from every frame.

use gambol_motion::math::median;

use super::request::PlanError;
use super::schedule::MAX_STANDING_SPEED;
use super::smoothness::SmoothnessCost;
use crate::{ClipTimeRange, Graph, Network};

pub(super) struct TerminalCondition {
    /// For each frame, the shortest-path length in frames to a goal node.
    pub frame_distances: Vec<u32>,
    /// For each frame, the approximate distance in metres that the body travels on that path.
    pub travel_distances: Vec<f32>,
    /// The median time from a standing node to a goal node, which elapses after the end position is reached.
    pub settling_seconds: f32,
}

impl TerminalCondition {
    /// Ends standing still in a typical posture; `None` if `network` has no such node.
    pub fn from_standing(graph: &Graph, network: &Network, smoothness: &SmoothnessCost) -> Option<Self> {
        let is_goal = |node: usize| is_standing(graph, network, smoothness, node);
        network.nodes().any(is_goal).then(|| Self::new(graph, network, smoothness, is_goal))
    }

    /// Ends at `pose` or, if that is played only inside transitions, at the nearest node within half a
    /// second.
    pub fn from_pose(
        graph: &Graph,
        network: &Network,
        smoothness: &SmoothnessCost,
        pose: &ClipTimeRange,
    ) -> Result<Self, PlanError> {
        let target_frames = pose.resolve_frames(graph.clips(), graph.frame_rate())?.swap_remove(0);
        let distance_to_target =
            |frame: usize| frame.abs_diff(frame.clamp(*target_frames.start(), *target_frames.end()));
        let clip_frames = &graph.clips()[graph.find_clip_index(*target_frames.start())].frames;
        let min_distance =
            clip_frames.clone().filter(|&frame| network.contains(frame)).map(distance_to_target).min();
        let min_distance = min_distance
            .filter(|&min_distance| min_distance as f64 <= graph.frame_rate() / 2.0)
            .ok_or(PlanError::UnplayablePose)?;
        Ok(Self::new(graph, network, smoothness, |node| {
            clip_frames.contains(&node) && distance_to_target(node) == min_distance
        }))
    }

    fn new(
        graph: &Graph,
        network: &Network,
        smoothness: &SmoothnessCost,
        is_goal: impl Fn(usize) -> bool,
    ) -> Self {
        let (frames, frame_rate) = (network.frames(), graph.frame_rate() as f32);
        let frame_distances = network.compute_frame_distances(is_goal);
        let mut nodes_by_distance: Vec<usize> =
            network.nodes().filter(|&node| frame_distances[node] > 0).collect();
        nodes_by_distance.sort_unstable_by_key(|&node| frame_distances[node]);
        let mut travel_distances = vec![0.0; frames.len()];
        for node in nodes_by_distance {
            let next_edge = network
                .outgoing_edges(node)
                .min_by_key(|edge| frame_distances[edge.node as usize].saturating_add(edge.frame_count));
            travel_distances[node] = next_edge.map_or(0.0, |edge| {
                let speed = (frames[node].speed + frames[edge.node as usize].speed) / 2.0;
                travel_distances[edge.node as usize] + speed * edge.frame_count as f32 / frame_rate
            });
        }
        let is_stationary_goal = |node: usize| {
            frame_distances[node] == 0
                && frames[node].speed < MAX_STANDING_SPEED * graph.character().rig.scale()
        };
        let seconds_to_goal = network
            .nodes()
            .filter(|&node| is_standing(graph, network, smoothness, node))
            .map(|node| frame_distances[node] as f32 / frame_rate);
        let settling_seconds =
            median(seconds_to_goal).filter(|_| network.nodes().any(is_stationary_goal)).unwrap_or(0.0);
        Self { frame_distances, travel_distances, settling_seconds }
    }
}

fn is_standing(graph: &Graph, network: &Network, smoothness: &SmoothnessCost, node: usize) -> bool {
    let frame = &network.frames()[node];
    frame.speed < MAX_STANDING_SPEED * graph.character().rig.scale()
        && smoothness.compute_pose_cost(frame) < 0.5
}
