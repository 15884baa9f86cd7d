//! Per-track noise estimation from finite differences.

use std::ops::Range;

use gambol_motion::math::median;
use gambol_motion::{Clip, Frames};
use nalgebra::Vector4;

use super::track::TrackValue;
use crate::parallel;

/// Coefficients of the eighth difference: a high-pass filter near the Nyquist frequency, where body motion
/// has little energy.
const EIGHTH_DIFFERENCE: [f32; 9] = [1.0, -8.0, 28.0, -56.0, 70.0, -56.0, 28.0, -8.0, 1.0];
/// Variance gains of the eighth and the second difference for white noise.
const EIGHTH_DIFFERENCE_GAIN: f32 = 12_870.0;
const SECOND_DIFFERENCE_GAIN: f32 = 6.0;
/// Ratio of a noise vector's median squared norm to its per-axis variance.
const MEDIAN_SQUARED_NORM_RATIO: f32 = 2.2;
/// Fraction of the motion's second-difference variance that leaks into the eighth difference: typically below
/// the first value, and below the second even with a foot strike every few frames.
const TYPICAL_LEAKAGE: f32 = 0.15;
const MAX_LEAKAGE: f32 = 0.45;
/// Duration over which the noise is assumed to be stationary.
const BLOCK_SECONDS: f32 = 4.0;
/// Bounds on the number of sampled frames per block.
const MAX_SAMPLES: usize = 48;
const MIN_SAMPLES: usize = 6;
/// Clips with a higher frame rate are sampled at about this rate, since their noise is often low-pass
/// filtered at half of it.
const MAX_SAMPLE_RATE: f32 = 60.0;

/// The per-axis standard deviation of each joint's noise, in radians or metres, for each block of frames.
pub(crate) struct NoiseEstimate {
    /// A row per block and a column per joint.
    pub deviations: Frames<f32>,
    frame_count: usize,
}

impl NoiseEstimate {
    /// Returns the best estimate of the noise in every joint's rotation or translation. Fast motion masks
    /// noise, so a joint is assigned at least the median joint's level if its own measurement permits.
    pub(super) fn estimate_typical<V: TrackValue>(clip: &Clip) -> Self {
        Self::estimate_with::<V>(clip, |variances| {
            let animated = variances.iter().filter(|variance| variance.eighth_order > 0.0);
            let median_variance =
                median(animated.map(|variance| variance.subtract_leakage(TYPICAL_LEAKAGE))).unwrap_or(0.0);
            variances
                .iter()
                .map(|variance| {
                    variance
                        .subtract_leakage(TYPICAL_LEAKAGE)
                        .max(1.5 * median_variance)
                        .min(variance.eighth_order)
                })
                .collect()
        })
    }

    /// Returns a lower bound: the noise that no motion could explain.
    pub(super) fn estimate_lower_bound<V: TrackValue>(clip: &Clip) -> Self {
        Self::estimate_with::<V>(clip, |variances| {
            variances.iter().map(|variance| variance.subtract_leakage(MAX_LEAKAGE)).collect()
        })
    }

    fn estimate_with<V: TrackValue>(
        clip: &Clip,
        estimate_variances: impl Fn(&[DifferenceVariances]) -> Vec<f32> + Sync,
    ) -> Self {
        let (channel, stride) = (V::select_channel(clip), clip.seconds_to_frames(1.0 / MAX_SAMPLE_RATE));
        let block_count =
            (clip.frame_count() / clip.seconds_to_frames(BLOCK_SECONDS).max(MAX_SAMPLES)).max(1);
        let mut noise = Self {
            deviations: Frames::from_element(block_count, channel.width(), 0.0),
            frame_count: clip.frame_count(),
        };
        let radius = stride * (EIGHTH_DIFFERENCE.len() / 2);
        let estimate_block = |block: usize| -> Vec<f32> {
            let frames = noise.block_frames(block);
            let interior_frames =
                frames.start.max(radius)..frames.end.min(clip.frame_count().saturating_sub(radius));
            let sample_count = interior_frames.len().min(MAX_SAMPLES);
            if sample_count < MIN_SAMPLES {
                return vec![0.0; channel.width()];
            }
            let centres = Vec::from_fn(sample_count, |index| {
                interior_frames.start + index * interior_frames.len() / sample_count
            });
            let variances = Vec::from_fn(channel.width(), |joint| {
                DifferenceVariances::measure(channel, joint, &centres, stride)
            });
            estimate_variances(&variances).into_iter().map(f32::sqrt).collect()
        };
        let deviations = parallel::map(clip.frame_count(), 0..block_count, estimate_block).concat();
        noise.deviations = Frames::from_flat(deviations, channel.width());
        noise
    }

    /// Returns the frame range of `block`.
    pub fn block_frames(&self, block: usize) -> Range<usize> {
        let block_start = |block: usize| (block * self.frame_count).div_ceil(self.deviations.len());
        block_start(block)..block_start(block + 1)
    }
}

/// The white-noise variances implied by a track's eighth and second differences. Both are estimated from
/// medians, which are robust to impacts and spikes.
#[derive(Default)]
struct DifferenceVariances {
    eighth_order: f32,
    second_order: f32,
}

impl DifferenceVariances {
    fn measure<V: TrackValue>(channel: &Frames<V>, joint: usize, centres: &[usize], stride: usize) -> Self {
        if centres.iter().all(|&centre| channel[centre][joint] == channel[centre + 1][joint]) {
            return Self::default();
        }
        let compute_squares = |&centre: &usize| {
            let (middle, mut eighth_difference, mut second_difference) =
                (channel[centre][joint], Vector4::zeros(), Vector4::zeros());
            for (tap, coefficient) in EIGHTH_DIFFERENCE.into_iter().enumerate() {
                let value =
                    channel[centre + tap * stride - 4 * stride][joint].align_with(middle).to_coordinates()
                        - middle.to_coordinates();
                eighth_difference += value * coefficient;
                if tap.abs_diff(4) == 1 {
                    second_difference += value;
                }
            }
            (
                eighth_difference.norm_squared() / EIGHTH_DIFFERENCE_GAIN,
                second_difference.norm_squared() / SECOND_DIFFERENCE_GAIN,
            )
        };
        let (eighth_order_squares, second_order_squares): (Vec<f32>, Vec<f32>) =
            centres.iter().map(compute_squares).unzip();
        let [eighth_order, second_order] = [eighth_order_squares, second_order_squares]
            .map(|squares| median(squares).unwrap_or(0.0) / MEDIAN_SQUARED_NORM_RATIO);
        Self { eighth_order, second_order }
    }

    /// Returns the noise variance after subtracting the motion's `leakage`. Noise contributes equally to both
    /// estimates.
    fn subtract_leakage(&self, leakage: f32) -> f32 {
        ((self.eighth_order - leakage * self.second_order) / (1.0 - leakage)).min(self.eighth_order).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use gambol_motion::Quat;

    use super::*;
    use crate::clean::fixtures::{add_rotation_noise, generate_take};
    use crate::gait::Sample;

    #[test]
    fn estimate_matches_injected_noise() {
        for (frame_rate, degrees) in [(30.0, 0.4), (120.0, 0.1), (120.0, 1.0)] {
            let mut noisy = generate_take(Sample::Walk, frame_rate);
            add_rotation_noise(&mut noisy, degrees);
            let measured = NoiseEstimate::estimate_typical::<Quat>(&noisy.clip).deviations[0].to_vec();
            let measured = median(measured.into_iter().filter(|&noise| noise > 0.0)).unwrap().to_degrees();
            assert!((measured / degrees - 1.0).abs() < 0.2, "measured {measured}, expected {degrees}");
        }
    }
}
