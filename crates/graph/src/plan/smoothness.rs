//! The costs of transitions, steering and atypical postures, shared by planned and controlled walks.

use gambol_motion::Vec2;
use gambol_motion::math::median;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::beam::{SearchState, compute_signed_angle};
use crate::{Frame, Graph, Network, Transition};

/// The maximum curvature that steering adds, in radians per metre on the 1.7 m reference body: by default,
/// and for libraries that lack captured turns. A stationary body is therefore never rotated.
pub(super) const DEFAULT_MAX_CURVATURE: f32 = 0.35;
pub(super) const RELAXED_MAX_CURVATURE: f32 = 1.0;
/// A transition is penalized if it starts sooner than this after the previous one.
const MIN_DWELL_SECONDS: f32 = 0.4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SmoothnessCost {
    seed: u64,
    distance_threshold: f32,
    frame_rate: f32,
    scale: f32,
    /// The median `pose_deviation` of the allowed nodes.
    median_pose_deviation: f32,
    /// The maximum curvature that steering adds, in radians per metre.
    pub max_curvature: f32,
}

impl SmoothnessCost {
    pub fn new(graph: &Graph, network: &Network, seed: u64) -> Self {
        let pose_deviations = network.nodes().step_by(7).map(|node| network.frames()[node].pose_deviation);
        let (frame_rate, scale) = (graph.frame_rate() as f32, graph.character().rig.scale());
        Self {
            seed,
            distance_threshold: graph.distance_threshold(),
            frame_rate,
            scale,
            median_pose_deviation: median(pose_deviations).unwrap_or(0.0),
            max_curvature: DEFAULT_MAX_CURVATURE,
        }
    }

    /// Returns the cost per second of an atypical posture, from 0 to 3. The allowance grows with speed, so
    /// that the bent arms of a run are not penalized.
    #[inline]
    pub fn compute_pose_cost(&self, frame: &Frame) -> f32 {
        let excess = (frame.pose_deviation - self.median_pose_deviation) / self.scale
            - 0.06 * (frame.speed / self.scale - 1.2).max(0.0);
        (excess.max(0.0) / 0.06).powi(2).min(3.0)
    }

    /// Returns a value from 0 to 1 that depends only on the seed and `key`.
    #[inline]
    pub fn sample_noise(&self, key: usize) -> f32 {
        (xxh3_64_with_seed(&(key as u64).to_le_bytes(), self.seed) >> 40) as f32 / (1 << 24) as f32
    }

    /// Returns the cost of `transition`, which grows with its pose distance and with a short dwell time.
    #[inline]
    pub fn compute_transition_cost(&self, from: &SearchState<'_>, transition: &Transition) -> f32 {
        let dwell_seconds = from
            .last_transition_end
            .map_or(MIN_DWELL_SECONDS, |end_time| (from.time - end_time) as f32 / self.frame_rate);
        0.2 + 0.25 * (transition.distance / self.distance_threshold).powi(2)
            + 0.4 * (1.0 - dwell_seconds / MIN_DWELL_SECONDS).max(0.0)
    }

    /// Returns the yaw in radians that steers `displacement` towards `target_direction`, within
    /// `max_curvature`.
    #[inline]
    pub fn compute_steering_angle(&self, displacement: Vec2, target_direction: Vec2) -> f32 {
        let distance = displacement.norm() / self.scale;
        (compute_signed_angle(displacement, target_direction) * (distance / 0.6).min(1.0))
            .clamp(-self.max_curvature * distance, self.max_curvature * distance)
    }

    /// Returns the cost of a step's steering angle, which makes the search prefer captured turns at corners.
    #[inline]
    pub fn compute_steering_cost(&self, from: &SearchState<'_>, to: &SearchState<'_>) -> f32 {
        5.0 * to.steering_angle * to.steering_angle * self.scale
            / (to.position - from.position).norm().max(1e-6)
    }
}
