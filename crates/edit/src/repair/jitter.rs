//! Adaptive jitter removal by wavelet shrinkage, scaled by the measured noise.
//!
//! A track is decomposed into octave bands with an undecimated (à trous) transform. At each frame a band is
//! kept to the extent that its local energy exceeds the noise, so a hand is smoothed at rest and keeps the
//! detail of a fast punch.

use gambol_motion::{Clip, Quat, Rig, Vec3};
use nalgebra::Vector4;

use super::artifact::{Artifact, ArtifactKind, Magnitude};
use super::noise::NoiseEstimate;
use super::track::{TrackValue, compute_lever_arms, to_continuous_coordinates};
use crate::parallel;

/// Frequencies below this are never filtered.
const MIN_FREQUENCY_HZ: f64 = 3.0;
/// Fraction of white noise's variance in each of the two highest octaves; it halves with each lower one.
const NOISE_VARIANCE_FRACTIONS: [f32; 2] = [0.41, 0.205];
/// A band is removed where its energy is below this multiple of the noise energy.
const NOISE_THRESHOLD_FACTOR: f32 = 2.5;
/// Noise below this, in radians per second of frame time, is invisible and is not filtered.
const MIN_NOISE_SPEED: f32 = 0.04;
/// A larger deviation indicates a sequence of unrelated poses, which is not filtered either.
const MAX_NOISE_RADIANS: f32 = 0.15;
/// The translation equivalent to one radian, at the reference body height.
const METRES_PER_RADIAN: f32 = 0.3;
/// Artifact threshold for the jitter at the end of a limb, at 30 fps; from 60 fps up it is half this.
const VISIBLE_JITTER_METRES: f32 = 0.003;

/// Options for [`remove_jitter`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JitterOptions {
    /// Factor on the measured noise: above 1 smooths more, below 1 less.
    pub strength: f32,
}

impl Default for JitterOptions {
    fn default() -> Self {
        Self { strength: 1.0 }
    }
}

/// Smooths each joint in proportion to its measured noise, and returns whether any joint was noisy. Joints
/// without noise keep their exact values.
pub fn remove_jitter(clip: &mut Clip, rig: &Rig, options: &JitterOptions) -> bool {
    denoise_tracks::<Quat>(clip, options.strength, 1.0)
        | denoise_tracks::<Vec3>(clip, options.strength, METRES_PER_RADIAN * rig.scale())
}

fn denoise_tracks<V: TrackValue>(clip: &mut Clip, strength: f32, units_per_radian: f32) -> bool {
    let noise = NoiseEstimate::estimate_typical::<V>(clip);
    let min_deviation = MIN_NOISE_SPEED * units_per_radian / (clip.frame_rate() as f32).clamp(30.0, 120.0);
    let octave_count = ((clip.frame_rate() / 2.0 / MIN_FREQUENCY_HZ).log2() as usize).min(8);
    let is_jitter = |deviation: f32| {
        deviation * strength > min_deviation && deviation < MAX_NOISE_RADIANS * units_per_radian
    };
    let noisy_joints: Vec<usize> = (0..clip.skeleton().joint_count())
        .filter(|&joint| noise.deviations.column(joint).any(is_jitter))
        .collect();
    let denoise_track = |clip: &Clip, joint: usize| -> Vec<V> {
        let mut noise_energies = vec![0.0; clip.frame_count()];
        for (block, deviation) in
            noise.deviations.column(joint).enumerate().filter(|&(_, deviation)| is_jitter(deviation))
        {
            noise_energies[noise.block_frames(block)].fill(3.0 * (deviation * strength).powi(2));
        }
        let mut track: Vec<Vector4<f32>> =
            to_continuous_coordinates(V::select_channel(clip).column(joint)).collect();
        shrink_octaves(&mut track, &noise_energies, octave_count);
        track.into_iter().map(V::from_coordinates).collect()
    };
    // Process the joints in chunks to bound the memory of the track copies.
    for joints in noisy_joints.chunks(8) {
        let tracks = parallel::map(clip.frame_count(), joints, |&joint| denoise_track(clip, joint));
        for frame in 0..clip.frame_count() {
            joints
                .iter()
                .zip(&tracks)
                .for_each(|(&joint, track)| track[frame].write_to_clip(clip, frame, joint));
        }
    }
    !noisy_joints.is_empty()
}

/// Subtracts from each octave band the part that the per-frame `noise_energies` explain.
fn shrink_octaves(track: &mut [Vector4<f32>], noise_energies: &[f32], octave_count: usize) {
    let mut approximation = track.to_vec();
    for octave in (0..octave_count).take_while(|octave| 3 << octave < noise_energies.len()) {
        let stride = 1 << octave;
        let detail = compute_detail_band(&approximation, stride);
        let variance_fraction = NOISE_VARIANCE_FRACTIONS[octave.min(1)] / (stride / 2).max(1) as f32;
        let local_energies = compute_moving_average(detail.iter().map(Vector4::norm_squared), 2 * stride);
        for (frame, detail) in detail.iter().enumerate() {
            let noise_ratio = NOISE_THRESHOLD_FACTOR * variance_fraction * noise_energies[frame]
                / local_energies[frame].max(f32::MIN_POSITIVE);
            track[frame] -= detail * (noise_ratio * noise_ratio).min(1.0);
            approximation[frame] -= detail;
        }
    }
}

/// Returns the residual of a half-band low-pass filter with taps `stride` apart; it is zero for a cubic. The
/// track is padded by point reflection through each end, which preserves its velocity.
fn compute_detail_band(track: &[Vector4<f32>], stride: usize) -> Vec<Vector4<f32>> {
    let (radius, last) = (3 * stride, track.len() - 1);
    let left_padding = (1..=radius).rev().map(|offset| track[0] * 2.0 - track[offset]);
    let right_padding = (1..=radius).map(|offset| track[last] * 2.0 - track[last - offset]);
    let padded: Vec<Vector4<f32>> = left_padding.chain(track.iter().copied()).chain(right_padding).collect();
    let apply_filter = |taps: &[Vector4<f32>]| {
        let second_difference =
            |offset: usize| (taps[radius - offset] - taps[radius]) + (taps[radius + offset] - taps[radius]);
        (second_difference(radius) - second_difference(stride) * 9.0) / 32.0
    };
    padded.windows(2 * radius + 1).map(apply_filter).collect()
}

/// Returns the mean of the values within `radius` of each index.
fn compute_moving_average(values: impl Iterator<Item = f32>, radius: usize) -> Vec<f32> {
    let mut total = 0.0;
    let running_sums = values.map(|value| {
        total += f64::from(value);
        total
    });
    let prefix_sums: Vec<f64> = [0.0].into_iter().chain(running_sums).collect();
    let value_count = prefix_sums.len() - 1;
    let mean_at = |index: usize| {
        let (start, end) = (index.saturating_sub(radius), value_count.min(index + radius + 1));
        (prefix_sums[end] - prefix_sums[start]) as f32 / (end - start) as f32
    };
    (0..value_count).map(mean_at).collect()
}

/// Returns the frame ranges in which a joint's noise visibly displaces its descendants, and the maximum
/// amplitude in metres, including amplitudes below the threshold.
pub(crate) fn find_jitter(clip: &Clip, rig: &Rig) -> (Vec<Artifact>, f32) {
    let (rotation_noise, translation_noise) = (
        NoiseEstimate::estimate_lower_bound::<Quat>(clip),
        NoiseEstimate::estimate_lower_bound::<Vec3>(clip),
    );
    let threshold = VISIBLE_JITTER_METRES * rig.scale() * (30.0 / clip.frame_rate() as f32).clamp(0.5, 1.0);
    let (mut artifacts, mut max_amplitude) = (Vec::new(), 0.0f32);
    for (joint, chain_length) in compute_lever_arms(clip).into_iter().enumerate() {
        let lever_arm = chain_length.max(0.05 * rig.scale());
        let blocks = rotation_noise.deviations.column(joint).zip(translation_noise.deviations.column(joint));
        let amplitudes: Vec<f32> = blocks
            .map(|(rotation_deviation, translation_deviation)| {
                (rotation_deviation * lever_arm).hypot(translation_deviation)
            })
            .collect();
        max_amplitude = amplitudes.iter().copied().fold(max_amplitude, f32::max);
        for blocks in gambol_motion::find_runs(amplitudes.iter().map(|&amplitude| amplitude > threshold)) {
            let magnitude = Magnitude::Metres(amplitudes[blocks.clone()].iter().copied().fold(0.0, f32::max));
            let frames = rotation_noise.block_frames(blocks.start).start
                ..rotation_noise.block_frames(blocks.end - 1).end;
            artifacts.push(Artifact { kind: ArtifactKind::Jitter, joint: Some(joint), frames, magnitude });
        }
    }
    (artifacts, max_amplitude)
}
