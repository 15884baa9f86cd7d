//! Landmark nodes, as in ALT routing: nodes spread over the library, with precomputed shortest-path costs
//! from every frame.
//!
//! A random walk with only local lookahead stays in one cluster of motion for minutes, because few
//! transitions leave it. Targeting a landmark leaves the cluster, and the stored costs avoid reading the
//! whole graph.

use rayon::prelude::*;

use crate::Network;
use crate::file::{FRAMES_PER_DISTANCE_UNIT, LANDMARK_COUNT, LandmarkDistances};

/// The cost added per transition, so that shortest paths prefer playback edges as a walk does.
const TRANSITION_PENALTY_FRAMES: u32 = 30;

/// Returns the landmark nodes and each frame's distances to them. `network` must not be empty.
pub(super) fn select_landmarks(network: &Network) -> ([usize; LANDMARK_COUNT], Vec<LandmarkDistances>) {
    // Similar clips have similar names and are therefore adjacent, so uniform spacing samples the clusters
    // evenly.
    let nodes: Vec<usize> = network.nodes().collect();
    let landmarks: [usize; LANDMARK_COUNT] =
        std::array::from_fn(|index| nodes[(2 * index + 1) * nodes.len() / (2 * LANDMARK_COUNT)]);
    let compute_distances = |&landmark: &usize| -> Vec<u8> {
        let costs = network.compute_path_costs(TRANSITION_PENALTY_FRAMES, |node| node == landmark);
        costs.into_iter().map(|cost| (cost / FRAMES_PER_DISTANCE_UNIT).min(u8::MAX.into()) as u8).collect()
    };
    let columns: Vec<Vec<u8>> = landmarks.par_iter().map(compute_distances).collect();
    let distances = (0..network.frames().len())
        .map(|frame| std::array::from_fn(|landmark_index| columns[landmark_index][frame]));
    (landmarks, distances.collect())
}
