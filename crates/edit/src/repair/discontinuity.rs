//! Detection of physically implausible steps between consecutive frames.

use std::f32::consts::PI;

use gambol_motion::math::{median, quantile};
use gambol_motion::{Clip, Rig, Vec3};

use super::track::{TrackValue, compute_lever_arms, expand_range};

/// Minimum single-frame velocity change of a discontinuity, in rad/s and in m/s.
const MIN_ANGULAR_VELOCITY_CHANGE: f32 = 420.0 * PI / 180.0;
const MIN_LINEAR_VELOCITY_CHANGE: f32 = 1.2;
/// Above this frame rate the thresholds are a constant step size.
const MAX_THRESHOLD_FRAME_RATE: f32 = 60.0;
/// Minimum ratio of a discontinuity to the track's typical second difference in the surrounding frames.
const MIN_CONTRAST: f32 = 4.0;
/// Duration of the surrounding frames on each side.
const CONTEXT_RADIUS_SECONDS: f32 = 0.4;
/// Minimum [`Discontinuity::strength`] that is reported.
const MIN_STRENGTH: f32 = 0.6;
/// Shorter clips have too few frames to estimate the typical second difference.
const MIN_FRAME_COUNT: usize = 8;

/// A step between frames that is an outlier among its neighbours.
#[derive(Clone, Copy, Debug)]
pub(super) struct Discontinuity {
    /// The frame at which the step ends.
    pub frame: usize,
    /// The per-axis median of the neighbouring steps.
    pub expected_step: Vec3,
    /// Distance of the actual step from `expected_step`, in radians or metres.
    pub magnitude: f32,
    /// `magnitude` as a multiple of the local detection threshold.
    pub strength: f32,
}

impl Discontinuity {
    /// Whether the magnitudes are similar enough for one to cancel the other, and the mean strength is at
    /// least `min_mean_strength`.
    pub fn can_pair_with(&self, other: &Self, min_mean_strength: f32) -> bool {
        self.magnitude_ratio(other) > 0.4 && self.strength + other.strength >= 2.0 * min_mean_strength
    }

    /// The smaller magnitude divided by the larger.
    pub fn magnitude_ratio(&self, other: &Self) -> f32 {
        self.magnitude.min(other.magnitude) / self.magnitude.max(other.magnitude)
    }
}

/// The discontinuity thresholds for one clip.
pub(super) struct DiscontinuityDetector {
    /// One per joint, in radians.
    rotation_thresholds: Vec<f32>,
    translation_threshold: f32,
    contrast: f32,
    /// Number of steps on each side whose median is the expected step.
    median_radius: usize,
    /// Number of frames on each side from which the typical second difference is estimated.
    pub context_radius: usize,
}

impl DiscontinuityDetector {
    pub fn new(clip: &Clip, rig: &Rig, sensitivity: f32) -> Self {
        let frame_time = 1.0 / (clip.frame_rate() as f32).min(MAX_THRESHOLD_FRAME_RATE) / sensitivity;
        // A joint with a long lever arm has more inertia, and a smaller discontinuity in it is visible.
        let compute_threshold = |lever_arm: f32| {
            MIN_ANGULAR_VELOCITY_CHANGE * frame_time * (0.35 * rig.scale() / lever_arm).clamp(0.5, 1.2)
        };
        let mut rotation_thresholds: Vec<f32> =
            compute_lever_arms(clip).into_iter().map(compute_threshold).collect();
        // Toes really rotate by 25° within a frame or two at toe-off.
        rig.legs().filter_map(|leg| leg.ball).for_each(|ball| rotation_thresholds[ball] *= 1.7);
        Self {
            rotation_thresholds,
            translation_threshold: MIN_LINEAR_VELOCITY_CHANGE * frame_time * rig.scale(),
            contrast: MIN_CONTRAST / sensitivity,
            median_radius: if clip.frame_rate() < 45.0 { 2 } else { 4 },
            context_radius: clip.seconds_to_frames(CONTEXT_RADIUS_SECONDS).clamp(12, 100),
        }
    }

    fn threshold<V: TrackValue>(&self, joint: usize) -> f32 {
        if V::IS_ROTATION { self.rotation_thresholds[joint] } else { self.translation_threshold }
    }

    /// Returns whether each joint's track is rough enough to contain a discontinuity. This single pass
    /// rejects nearly all joints.
    pub fn find_candidate_joints<V: TrackValue>(&self, clip: &Clip) -> Vec<bool> {
        let channel = V::select_channel(clip);
        let mut max_squares = vec![0.0f32; channel.width()];
        for frame in (2..channel.len()).filter(|_| channel.len() >= MIN_FRAME_COUNT) {
            let values = channel[frame - 2].iter().zip(&channel[frame - 1]).zip(&channel[frame]);
            for (max_square, ((first, middle), last)) in max_squares.iter_mut().zip(values) {
                *max_square = max_square.max(first.second_difference_squared(*middle, *last));
            }
        }
        max_squares
            .iter()
            .enumerate()
            .map(|(joint, max_square)| max_square.sqrt() > 0.9 * self.threshold::<V>(joint))
            .collect()
    }

    /// Returns the discontinuities in the track of `joint`, in frame order.
    pub fn find_discontinuities<V: TrackValue>(&self, values: &[V], joint: usize) -> Vec<Discontinuity> {
        let threshold = self.threshold::<V>(joint);
        // `second_differences[k]` is squared, and centred on frame `k + 1`.
        let second_differences: Vec<f32> = values
            .windows(3)
            .map(|window| window[0].second_difference_squared(window[1], window[2]))
            .collect();
        let step_into = |frame: usize| values[frame - 1].delta_to(values[frame]);
        let detect_at = |frame: usize| {
            let adjacent = &second_differences[frame.saturating_sub(2)..frame.min(second_differences.len())];
            if adjacent.iter().all(|&square| square < (MIN_STRENGTH * threshold).powi(2)) {
                return None;
            }
            let step_count = (2 * self.median_radius + 1).min(values.len() - 1);
            let first_frame = frame.saturating_sub(self.median_radius).clamp(1, values.len() - step_count);
            let steps: Vec<Vec3> = (first_frame..first_frame + step_count).map(step_into).collect();
            let expected_step =
                Vec3::from_fn(|axis, _| median(steps.iter().map(|step| step[axis])).unwrap_or(0.0));
            let magnitude = (steps[frame - first_frame] - expected_step).norm();
            if magnitude < MIN_STRENGTH * threshold {
                return None;
            }
            let context =
                expand_range(&(frame - 1..frame - 1), self.context_radius, second_differences.len());
            let local_level = quantile(second_differences[context].iter().copied(), 0.65)?.max(0.0).sqrt();
            let strength = magnitude / threshold.max(self.contrast * local_level);
            (strength >= MIN_STRENGTH).then_some(Discontinuity { frame, expected_step, magnitude, strength })
        };
        (1..values.len()).filter_map(detect_at).collect()
    }
}

/// Returns the sum of the squared second differences of `values`.
pub(super) fn compute_roughness<V: TrackValue>(values: &[V]) -> f32 {
    let second_difference =
        |window: &[V]| (window[1].delta_to(window[2]) - window[0].delta_to(window[1])).norm_squared();
    values.windows(3).map(second_difference).sum()
}
