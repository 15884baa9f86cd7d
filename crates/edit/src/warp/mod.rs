//! Dynamic time warping (DTW): maps each frame of one motion to the corresponding time of another.

mod distances;
mod kernel;
mod path;
mod turns;

use std::ops::Range;

use gambol_motion::math::{BandedLeastSquares, median};
use nalgebra::Vector1;

pub use self::distances::PoseTrack;
use self::path::{StartConstraint, StepCosts};

/// Side of the largest square distance matrix that is searched at once. Longer clips are searched block by
/// block, in linear time and memory.
const MAX_BLOCK_SIZE: usize = 1200;
/// Steps at each end of a path that are searched a second time: about 0.5 s.
const END_REFINEMENT_STEPS: usize = 15;
/// Time scale of the smoothing, which limits how fast the playback speed changes.
const SMOOTHING_SECONDS: f64 = 0.09;
/// Minimum advance of the other motion per reference frame, enforced where the smoothing overshoots.
const MIN_SLOPE: f64 = 0.2;

/// A smooth, strictly increasing map from frames of a reference to fractional frames of another motion.
#[derive(Clone, Debug, PartialEq)]
pub struct Warp {
    /// The first frame of the reference that has a match.
    pub first_frame: usize,
    /// The matching frame for `first_frame` and for each later reference frame.
    pub matched_frames: Vec<f64>,
    /// Increases with the length and the similarity of the match. Comparable only between warps of the same
    /// clips.
    pub score: f32,
}

impl Warp {
    /// The frames of the reference that have a match.
    pub fn frame_range(&self) -> Range<usize> {
        self.first_frame..self.first_frame + self.matched_frames.len()
    }
}

/// Warps `other` to `frame_range` of `reference`. Both tracks must have the same points and frame rate.
///
/// This is DTW with open ends and a slope constraint: the warp starts where either track starts and ends
/// where either ends, and neither plays more than three times as fast as the other. Returns `None` if either
/// has fewer than two frames.
pub fn warp(reference: &PoseTrack, frame_range: Range<usize>, other: &PoseTrack) -> Option<Warp> {
    let stride = reference.search_stride().min(other.search_stride()).min(frame_range.len() / 2).max(1);
    let mut rows: Vec<usize> = frame_range.clone().step_by(stride).collect();
    let mut columns: Vec<usize> = (0..other.len()).step_by(stride).collect();
    if rows.len() < 2 || columns.len() < 2 {
        return None;
    }
    let (mut cells, score) = search_path(reference, &rows, other, &columns);
    // Refine the end, then reverse the path to refine the start.
    for _ in 0..2 {
        refine_path_end(&mut cells, reference, &rows, other, &columns);
        rows.reverse();
        columns.reverse();
        cells.reverse();
    }

    // Fit the curve one stride beyond the path, to cover the frames that subsampling skipped.
    let first_frame = cells.first()?[0].saturating_sub(stride).max(frame_range.start);
    let end = (cells.last()?[0] + stride + 1).min(frame_range.end);
    let mut system = BandedLeastSquares::<1>::new(end - first_frame, 3);
    system.add_second_difference_penalty((SMOOTHING_SECONDS * reference.frame_rate()).powi(4));
    // Fitting the lag instead of the frame index keeps the values small.
    for &[row, column] in &cells {
        system.add_term(stride as f64, row - first_frame, &[1.0], Vector1::new(column as f64 - row as f64));
    }
    let mut matched_frames: Vec<f64> =
        system.solve().iter().zip(first_frame..).map(|(lag, row)| lag.x + row as f64).collect();
    for index in 1..matched_frames.len() {
        matched_frames[index] = matched_frames[index].max(matched_frames[index - 1] + MIN_SLOPE);
    }

    let last_frame = (other.len() - 1) as f64;
    let valid_range = matched_frames.partition_point(|&frame| frame < -0.01)
        ..matched_frames.partition_point(|&frame| frame <= last_frame + 0.01);
    let first_frame = first_frame + valid_range.start;
    let matched_frames: Vec<f64> =
        matched_frames[valid_range].iter().map(|frame| frame.clamp(0.0, last_frame)).collect();
    (matched_frames.len() >= 2).then_some(Warp { first_frame, matched_frames, score })
}

/// Returns the frame pairs on the optimal path, and its score.
fn search_path(
    reference: &PoseTrack,
    mut rows: &[usize],
    other: &PoseTrack,
    mut columns: &[usize],
) -> (Vec<[usize; 2]>, f32) {
    let (mut pairs, mut score, mut start) = (Vec::new(), 0.0, StartConstraint::Free);
    loop {
        let height = rows.len().min(MAX_BLOCK_SIZE.max(MAX_BLOCK_SIZE * MAX_BLOCK_SIZE / columns.len()));
        let width = columns.len().min(MAX_BLOCK_SIZE * MAX_BLOCK_SIZE / height);
        let (block_rows, block_columns) = (&rows[..height], &columns[..width]);
        let mut distances = reference.compute_distance_matrix(block_rows, other, block_columns);
        let step_costs = StepCosts::from_distances(&distances);
        turns::apply_turn_bonus(
            &mut distances,
            &turns::compute_turn_angles(reference, block_rows),
            &turns::compute_turn_angles(other, block_columns),
        );
        let (cells, cost) = path::find_min_cost_path(&distances, start, step_costs);
        let to_frame_pair = move |&[row, column]: &[usize; 2]| [rows[row], columns[column]];
        if cells.last().is_none_or(|&[row, column]| row + 1 == rows.len() || column + 1 == columns.len()) {
            pairs.extend(cells.iter().map(to_frame_pair));
            return (pairs, score - cost);
        }
        // The last quarter of the path has no lookahead, so it is searched again with the next block.
        let kept_count = cells.len() * 3 / 4;
        pairs.extend(cells[..kept_count].iter().map(to_frame_pair));
        score -= cost * 0.75;
        (rows, columns, start) =
            (&rows[cells[kept_count][0]..], &columns[cells[kept_count][1]..], StartConstraint::Corner);
    }
}

/// Searches the last steps of a path again with no length reward. That reward keeps a path from collapsing,
/// but also biases its open end away from the true match.
fn refine_path_end(
    pairs: &mut Vec<[usize; 2]>,
    reference: &PoseTrack,
    rows: &[usize],
    other: &PoseTrack,
    columns: &[usize],
) {
    let kept_count = pairs.len().saturating_sub(END_REFINEMENT_STEPS).max((pairs.len() - 1) / 2);
    let collect_frames_from = |frames: &[usize], start_frame: usize| -> Vec<usize> {
        frames
            .iter()
            .copied()
            .skip_while(|&frame| frame != start_frame)
            .take(9 * END_REFINEMENT_STEPS)
            .collect()
    };
    let (rows, columns) =
        (collect_frames_from(rows, pairs[kept_count][0]), collect_frames_from(columns, pairs[kept_count][1]));
    let tail_distances =
        pairs.drain(kept_count..).map(|[row, column]| reference.align(row, other, column).distance);
    let step_costs = StepCosts::neutral(median(tail_distances).unwrap_or(0.0));
    let (cells, _) = path::find_min_cost_path(
        &reference.compute_distance_matrix(&rows, other, &columns),
        StartConstraint::Corner,
        step_costs,
    );
    pairs.extend(cells.iter().map(|&[row, column]| [rows[row], columns[column]]));
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use gambol_motion::{Frames, Placement, Vec3};

    use super::*;

    /// Creates points that oscillate like limbs, once per unit of phase, transformed by `placement`.
    fn create_track(
        frame_count: usize,
        frame_rate: f64,
        phase: impl Fn(f64) -> f64,
        placement: Placement,
    ) -> PoseTrack {
        let points = (0..frame_count * 6).map(|index| {
            let (point, angle) = ((index % 6) as f64, TAU * phase((index / 6) as f64 / frame_rate));
            let position =
                [0.1 * point, 0.3 * point + 0.2 * (angle + point).cos(), 0.3 * (angle + 2.0 * point).sin()];
            placement.to_transform().transform_point(Vec3::from(position.map(|value| value as f32)))
        });
        PoseTrack::new(Frames::from_flat(points.collect(), 6), frame_rate)
    }

    /// Maximum phase error of `warp`, in cycles. A skipped cycle counts as an error.
    fn measure_max_phase_error(warp: &Warp, frame_rate: f64, phase: impl Fn(f64) -> f64) -> f64 {
        let errors = warp
            .frame_range()
            .zip(&warp.matched_frames)
            .map(|(frame, matched)| phase(matched / frame_rate) - frame as f64 / frame_rate);
        let cycles = errors.clone().sum::<f64>() / warp.matched_frames.len() as f64;
        errors.map(|error| (error - cycles.round()).abs()).fold(0.0, f64::max)
    }

    #[test]
    fn recovers_varying_speed_at_any_frame_rate_and_placement() {
        for (frame_rate, speed) in [(30.0, 1.0), (30.0, 0.6), (120.0, 1.5), (30.0, 2.2)] {
            let phase = |seconds: f64| 0.3 + speed * (seconds + 0.1 * (1.5 * seconds).sin());
            let reference =
                create_track(4 * frame_rate as usize, frame_rate, |seconds| seconds, Placement::default());
            let other = create_track(
                9 * frame_rate as usize,
                frame_rate,
                phase,
                Placement { yaw: 2.0, x: 5.0, z: -3.0 },
            );
            let result = warp(&reference, 0..reference.len(), &other).unwrap();
            assert!(
                measure_max_phase_error(&result, frame_rate, phase) < 0.05,
                "{frame_rate} {speed}: {}",
                measure_max_phase_error(&result, frame_rate, phase)
            );
            assert!(result.matched_frames.len() > reference.len() * 9 / 10, "{frame_rate} {speed}");
        }
    }

    #[test]
    fn self_warp_is_identity() {
        let track = create_track(203, 120.0, |seconds| seconds, Placement::default());
        let result = warp(&track, 0..203, &track).unwrap();
        assert_eq!(result.frame_range(), 0..203);
        assert!(
            result
                .frame_range()
                .zip(&result.matched_frames)
                .all(|(frame, matched)| (matched - frame as f64).abs() < 1e-6)
        );
    }

    #[test]
    fn stays_in_phase_across_blocks() {
        let phase = |seconds: f64| 0.4 + 1.2 * seconds;
        let reference = create_track(3000, 30.0, |seconds| seconds, Placement::default());
        let result =
            warp(&reference, 0..3000, &create_track(2800, 30.0, phase, Placement::default())).unwrap();
        assert!(result.matched_frames.len() > 2900);
        assert!(
            measure_max_phase_error(&result, 30.0, phase) < 0.05,
            "{}",
            measure_max_phase_error(&result, 30.0, phase)
        );
    }

    #[test]
    fn warps_to_static_pose_and_rejects_single_frame() {
        let (moving, stationary) = (
            create_track(90, 30.0, |seconds| seconds, Placement::default()),
            create_track(200, 30.0, |_| 0.0, Placement::default()),
        );
        let result = warp(&moving, 0..90, &stationary).unwrap();
        assert!(result.matched_frames.len() > 80);
        assert!(warp(&moving, 4..5, &stationary).is_none());
    }
}
