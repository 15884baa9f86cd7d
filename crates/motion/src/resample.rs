//! Frame rate conversion that preserves playback speed.

use bytemuck::Pod;
use fearless_simd::{Level, dispatch};

use crate::{Clip, ClipError, Frames, Quat, huge_pages};

impl Clip {
    /// Resamples the clip to `frame_rate`, preserving its duration to the nearest frame.
    ///
    /// The kernel is a Catmull-Rom cubic. It interpolates the source frames when upsampling, and widens into
    /// an anti-aliasing low-pass filter when downsampling.
    pub fn resample(&self, frame_rate: f64) -> Result<Self, ClipError> {
        let step = self.frame_rate() / Self::check_frame_rate(frame_rate)?;
        if self.frame_count() < 2 || (step - 1.0).abs() < 1e-9 {
            return self.clone().with_frame_rate(frame_rate);
        }
        let frame_count = ((self.duration() * frame_rate).round() as usize).saturating_add(1);
        Self::check_size(frame_count, self.skeleton().joint_count())?;
        let taps =
            Vec::from_fn(frame_count, |frame| Taps::new(frame as f64 * step, step, self.frame_count()));
        let mut continuous = self.rotations().clone();
        continuous.make_continuous();
        let mut rotations = apply_filter(&continuous, &taps);
        rotations.as_flat_mut().iter_mut().for_each(|sum| *sum = Quat::new_normalize(sum.into_inner()));
        let filter_vectors = |frames| apply_filter(frames, &taps);
        let resampled =
            Self::new(self.skeleton().clone(), frame_rate, rotations, filter_vectors(self.translations()))?;
        match self.scales() {
            Some(scales) => resampled.with_scales(filter_vectors(scales)),
            None => Ok(resampled),
        }
    }
}

/// The filter taps of one output frame: the weights of the source frames from `first_frame` on.
struct Taps {
    first_frame: usize,
    weights: Vec<f32>,
}

impl Taps {
    fn new(centre: f64, step: f64, frame_count: usize) -> Self {
        let last_frame = frame_count as isize - 1;
        let width = step.clamp(1.0, (last_frame as f64 / 2.0).max(1.0));
        let support = (centre - 2.0 * width).ceil() as isize..=(centre + 2.0 * width).floor() as isize;
        let kernel = |frame: isize| evaluate_catmull_rom((frame as f64 - centre) / width);
        // Cancel the kernel's first moment, so that linear motion is reproduced exactly at any rate ratio.
        let compute_weighted_power_sum = |power: i32, weight: &dyn Fn(isize) -> f64| -> f64 {
            support.clone().map(|frame| weight(frame) * (frame as f64 - centre).powi(power)).sum()
        };
        let linear_correction = compute_weighted_power_sum(1, &kernel)
            / compute_weighted_power_sum(2, &|frame| kernel(frame).abs()).max(1e-12);
        let corrected_kernel =
            |frame: isize| kernel(frame) - linear_correction * kernel(frame).abs() * (frame as f64 - centre);
        let total_weight = compute_weighted_power_sum(0, &corrected_kernel);

        let mut terms: Vec<(isize, f64)> = Vec::new();
        for frame in support.clone() {
            // Pad by point reflection about the end frame, which preserves its position and velocity.
            let (end, weight) = (frame.clamp(0, last_frame), corrected_kernel(frame) / total_weight);
            terms.extend([(end, 2.0 * weight), ((2 * end - frame).clamp(0, last_frame), -weight)]);
        }
        let first_frame = terms.iter().map(|term| term.0).min().unwrap_or(0);
        let mut weights =
            vec![0.0; terms.iter().map(|term| term.0 - first_frame + 1).max().unwrap_or(0) as usize];
        terms
            .into_iter()
            .for_each(|(frame, weight)| weights[(frame - first_frame) as usize] += weight as f32);
        Self { first_frame: first_frame as usize, weights }
    }
}

fn evaluate_catmull_rom(x: f64) -> f64 {
    match x.abs() {
        x if x < 1.0 => 1.0 + x * x * (1.5 * x - 2.5),
        x if x < 2.0 => 2.0 + x * (x * (2.5 - 0.5 * x) - 4.0),
        _ => 0.0,
    }
}

/// Applies `taps` to every `f32` component of `source`.
fn apply_filter<T: Pod>(source: &Frames<T>, taps: &[Taps]) -> Frames<T> {
    let get_components = |frame: usize| -> &[f32] { bytemuck::cast_slice(&source[frame]) };
    let mut values: Vec<T> = huge_pages::allocate_zeroed(taps.len() * source.width());
    dispatch!(Level::new(), _simd => {
        for (taps, sums) in taps.iter().zip(values.chunks_exact_mut(source.width())) {
            // Summing differences from a base frame keeps a constant, such as a bone offset, exact.
            let (base, sums): (_, &mut [f32]) = (get_components(taps.first_frame), bytemuck::cast_slice_mut(sums));
            for (frame, &weight) in (taps.first_frame..).zip(&taps.weights) {
                for ((sum, value), base) in sums.iter_mut().zip(get_components(frame)).zip(base) {
                    *sum += (value - base) * weight;
                }
            }
            sums.iter_mut().zip(base).for_each(|(sum, base)| *sum += base);
        }
    });
    Frames::from_flat(values, source.width())
}
