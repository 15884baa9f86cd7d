//! The frame correspondence between the blended clips, and its mapping to frames of the result.

use gambol_motion::{Clip, Frames, Time};

use super::input::BlendInput;
use super::weights::WeightSchedule;
use crate::normalize::SynthesisError;
use crate::warp::{PoseTrack, Warp, warp};

/// Maximum number of clips that are tried as the time warp reference.
const MAX_REFERENCE_CANDIDATES: usize = 4;

/// Rows of corresponding fractional frames, with one column per non-additive clip. Every column is
/// increasing.
pub(super) struct Timeline(Frames<f64>);

impl Timeline {
    /// Warps every clip to the reference with the highest total score. A fixed reference could be an idle,
    /// which cannot keep two walks in phase.
    pub fn from_time_warps(inputs: &[&BlendInput<'_>], tracks: &[PoseTrack]) -> Result<Self, SynthesisError> {
        let candidate_count = if tracks.len() > 2 { tracks.len().min(MAX_REFERENCE_CANDIDATES) } else { 1 };
        let score =
            |outcome: &Result<(Self, f32), usize>| outcome.as_ref().map_or(f32::MIN, |candidate| candidate.1);
        let outcomes = (0..candidate_count).rev().map(|reference| Self::warp_to_reference(reference, tracks));
        let best = outcomes.max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(Err(0));
        best.map(|candidate| candidate.0)
            .map_err(|clip| SynthesisError::NoOverlap { clip: inputs[clip].time_mapping.name.clone() })
    }

    /// Returns the timeline and its score, or the index of the clip that has no match.
    fn warp_to_reference(reference: usize, tracks: &[PoseTrack]) -> Result<(Self, f32), usize> {
        let mut frame_range = 0..tracks[reference].len();
        let identity = Warp {
            first_frame: 0,
            matched_frames: frame_range.clone().map(|frame| frame as f64).collect(),
            score: 0.0,
        };
        let mut warps = vec![identity; tracks.len()];
        // Warp the shortest clip first, and each later clip only to the range that its predecessors have in
        // common. Otherwise two short clips could match different strides of a long one.
        let mut others: Vec<usize> = (0..tracks.len()).filter(|&clip| clip != reference).collect();
        others.sort_by_key(|&clip| tracks[clip].len());
        for clip in others {
            warps[clip] = warp(&tracks[reference], frame_range, &tracks[clip]).ok_or(clip)?;
            frame_range = warps[clip].frame_range();
        }
        let source_frames = frame_range
            .flat_map(|frame| warps.iter().map(move |warp| warp.matched_frames[frame - warp.first_frame]));
        let timeline = Self(Frames::from_flat(source_frames.collect(), tracks.len()));
        Ok((timeline, warps.iter().map(|warp| warp.score).sum()))
    }

    /// Interpolates `match_times` exactly, and extrapolates linearly until a clip ends.
    pub fn from_match_times(
        match_times: &[Vec<Time>],
        inputs: &[&BlendInput<'_>],
    ) -> Result<Self, SynthesisError> {
        let mut knots: Frames<f64> = Frames::new(inputs.len());
        for (index, times) in match_times.iter().enumerate() {
            let parameter = format!("match {}", index + 1);
            if times.len() != inputs.len() {
                let (actual, expected) = (times.len(), inputs.len());
                return Err(SynthesisError::CountMismatch {
                    parameter,
                    actual,
                    expected,
                    item: "non-layer clip",
                });
            }
            let frames = times
                .iter()
                .zip(inputs)
                .map(|(&time, input)| input.time_mapping.to_fractional_frame(time, &parameter));
            let frames: Vec<f64> = frames.collect::<Result<_, _>>()?;
            if let Some(clip) =
                (0..inputs.len()).find(|&clip| index > 0 && frames[clip] <= knots[index - 1][clip])
            {
                let previous =
                    format!("match {index} in every clip, but is not in {}", inputs[clip].time_mapping.name);
                return Err(SynthesisError::OutOfOrder { parameter, previous });
            }
            knots.push(&frames);
        }
        if knots.len() == 1 {
            knots.push(&knots[0].iter().map(|frame| frame + 1.0).collect::<Vec<_>>());
        }
        // Rows are one frame apart in the clips' mean time, which is dense enough whichever clip plays
        // fastest.
        let mean_frames: Vec<f64> =
            knots.iter().map(|row| row.iter().sum::<f64>() / row.len() as f64).collect();
        let curves: Vec<Vec<f64>> = Vec::from_fn(inputs.len(), |clip| knots.column(clip).collect());
        let max_frame_count = inputs.iter().map(|input| input.motion.clip.frame_count()).max().unwrap_or(0);
        let mut rows = Frames::new(inputs.len());
        for time in (0..=max_frame_count).map(|row| row as f64 - (-mean_frames[0]).rem_euclid(1.0)) {
            let row: Vec<f64> =
                curves.iter().map(|curve| interpolate_monotone_cubic(&mean_frames, curve, time)).collect();
            let is_in_range = |(frame, input): (&f64, &&BlendInput<'_>)| {
                (-1e-6..=input.motion.clip.frame_count() as f64 - 0.999).contains(frame)
            };
            if row.iter().zip(inputs).all(is_in_range) {
                rows.push(&row);
            }
        }
        if rows.len() < 2 {
            return Err(SynthesisError::NoOverlap {
                clip: inputs[inputs.len() - 1].time_mapping.name.clone(),
            });
        }
        Ok(Self(rows))
    }

    /// Returns the source frames for each frame of the result. The duration between two rows is the weighted
    /// mean of the clips' durations, so a clip with full weight plays at its original speed.
    pub fn resample(
        &self,
        schedule: &mut WeightSchedule,
        inputs: &[&BlendInput<'_>],
        pelvis: usize,
    ) -> Result<Frames<f64>, SynthesisError> {
        let (rows, clip) = (&self.0, &inputs[0].motion.clip);
        let mut result_frames = vec![0.0; rows.len()];
        // Percentage keys depend on the length, which depends on the keys: solve by fixed-point iteration.
        let mut length = rows.len() as f64;
        for _ in 0..20 {
            schedule.resolve_key_frames(length, clip.frame_rate());
            for row in 1..rows.len() {
                let weights = schedule.evaluate(result_frames[row - 1]);
                let steps = inputs.iter().zip(&rows[row]).zip(&rows[row - 1]);
                let step = steps.map(|((input, current), previous)| {
                    f64::from(weights(input.index, pelvis)) * (current - previous)
                });
                result_frames[row] = result_frames[row - 1] + step.sum::<f64>();
            }
            if (std::mem::replace(&mut length, result_frames[rows.len() - 1]) - length).abs() < 0.01 {
                break;
            }
        }
        let last_frame = (length + 1e-3) as usize;
        Clip::check_size(last_frame + 1, clip.skeleton().joint_count())?;
        schedule.resolve_key_frames(last_frame.max(1) as f64, clip.frame_rate());

        let source_frames = (0..=last_frame).flat_map(|frame| {
            let row = result_frames
                .partition_point(|&row_frame| row_frame <= frame as f64)
                .clamp(1, rows.len() - 1);
            let t = ((frame as f64 - result_frames[row - 1])
                / (result_frames[row] - result_frames[row - 1]).max(1e-9))
            .min(1.0);
            rows[row - 1].iter().zip(&rows[row]).map(move |(from, to)| (from + (to - from) * t).max(0.0))
        });
        Ok(Frames::from_flat(source_frames.collect(), inputs.len()))
    }
}

/// Evaluates the C1 monotone cubic Hermite interpolant of two or more increasing points, with linear
/// extrapolation. Each knot slope is the harmonic mean of the adjacent secants, which ensures monotonicity.
fn interpolate_monotone_cubic(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let secant = |segment: usize| (ys[segment + 1] - ys[segment]) / (xs[segment + 1] - xs[segment]);
    let slope =
        |knot: usize| 2.0 / (secant(knot.saturating_sub(1)).recip() + secant(knot.min(xs.len() - 2)).recip());
    let segment = xs.partition_point(|&knot| knot <= x).clamp(1, xs.len() - 1) - 1;
    let (width, secant_slope) = (xs[segment + 1] - xs[segment], secant(segment));
    let t = ((x - xs[segment]) / width).clamp(0.0, 1.0);
    let cubic_term = (slope(segment) - secant_slope) * (1.0 - t) - (slope(segment + 1) - secant_slope) * t;
    ys[segment] + secant_slope * (x - xs[segment]) + width * t * (1.0 - t) * cubic_term
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn monotone_cubic_interpolates_knots_and_never_decreases(
            steps in prop::collection::vec((0.1..9.0, 0.1..9.0), 2..6),
        ) {
            let sums = steps.iter().scan((0.0f64, 0.0f64), |sum, (x, y)| {
                *sum = (sum.0 + x, sum.1 + y);
                Some(*sum)
            });
            let (xs, ys): (Vec<f64>, Vec<f64>) = sums.unzip();
            prop_assert!(
                xs.iter().zip(&ys).all(|(&x, y)| (interpolate_monotone_cubic(&xs, &ys, x) - y).abs() < 1e-9)
            );
            prop_assert!(
                (-50..1000).map(|x| interpolate_monotone_cubic(&xs, &ys, f64::from(x) / 20.0)).is_sorted()
            );
        }
    }
}
