//! The offsets that keep a foot fixed through each stance.

use std::ops::Range;

use gambol_motion::math::{
    BandedLeastSquares, project_to_ground, quantile, smoothstep, unproject_from_ground,
};
use gambol_motion::{Vec2, Vec3, find_runs};
use nalgebra::{SVector, Vector1};

use super::FootLockOptions;
use super::foot::FootTrajectory;

/// Time constant with which a planted foot returns to its captured position, so that a long stance can drift.
const DRIFT_DECAY_SECONDS: f64 = 6.0;
/// Time constant with which an offset decays during the swing phase.
const FADE_SECONDS: f64 = 0.09;
/// Least-squares weight that pins an already fixed offset.
const FIXED_OFFSET_WEIGHT: f64 = 1e9;
/// A stance more than this many metres above the sole height is on a raised surface, and is not lowered.
const MAX_HOVER_HEIGHT: f32 = 0.06;

/// Returns the foot's offset in each frame. `fixed_offsets` pins those of the leading frames.
pub(super) fn compute_stance_offsets(
    foot: &FootTrajectory<'_>,
    options: &FootLockOptions,
    fixed_offsets: &[Vec3],
) -> Vec<Vec3> {
    let stances = find_runs(foot.is_planted.iter().copied());
    let mut drift: Vec<Vec2> = vec![Vec2::zeros(); foot.len()];
    for stance in &stances {
        drift[stance.start..stance.end - 1].copy_from_slice(&compute_contact_drift(foot, stance));
    }
    let fixed_horizontal: Vec<Vec2> = fixed_offsets.iter().copied().map(project_to_ground).collect();
    let horizontal =
        cancel_drift_clamped(foot, drift, &fixed_horizontal, options.max_correction * foot.scale);
    let vertical = options
        .sole_height
        .map(|sole_height| compute_vertical_offsets(foot, &stances, sole_height, fixed_offsets));
    (0..foot.len())
        .map(|frame| {
            unproject_from_ground(
                horizontal[frame],
                vertical.as_ref().map_or(0.0, |vertical| vertical[frame]),
            )
        })
        .collect()
}

/// Returns the horizontal step of the active contact point from each frame of `stance` to the next.
///
/// The active point is the slowest and lowest one. Switching points has a cost, or noise would select a new
/// one in every frame and none would stay fixed; the Viterbi algorithm finds the minimum-cost sequence.
fn compute_contact_drift(foot: &FootTrajectory<'_>, stance: &Range<usize>) -> Vec<Vec2> {
    let columns: Vec<usize> = foot.leg.contact_joints().filter_map(|joint| foot.find_column(joint)).collect();
    let step_at = |frame: usize, point: usize| {
        project_to_ground(foot.points[frame + 1][columns[point]] - foot.points[frame][columns[point]])
    };
    let switch_cost = 0.004 * foot.scale;
    let step_frames = stance.start..stance.end - 1;

    // Costs are in metres: the slide that locking a point would cancel, plus its height per second.
    let mut costs = [0.0f32; 3];
    let mut backpointers: Vec<[usize; 3]> = Vec::with_capacity(step_frames.len());
    let find_min_cost_point =
        |costs: &[f32; 3]| (0..columns.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0);
    for frame in step_frames.clone() {
        let (best, min_height) = (find_min_cost_point(&costs), foot.find_min_height(frame));
        let cost_after_switch = costs[best] + switch_cost;
        let mut predecessors = [0, 1, 2];
        for (point, &column) in columns.iter().enumerate() {
            if cost_after_switch < costs[point] {
                (costs[point], predecessors[point]) = (cost_after_switch, best);
            }
            costs[point] +=
                step_at(frame, point).norm() + (foot.points[frame][column].y - min_height) / foot.frame_rate;
        }
        backpointers.push(predecessors);
    }
    let mut point = find_min_cost_point(&costs);
    let mut drift = vec![Vec2::zeros(); step_frames.len()];
    for (index, frame) in step_frames.enumerate().rev() {
        drift[index] = step_at(frame, point);
        point = backpointers[index][point];
    }
    drift
}

/// Returns the smooth offset that cancels each stance's drift, or the part of it that `max_offset` allows.
pub(super) fn cancel_drift_clamped<const N: usize>(
    foot: &FootTrajectory<'_>,
    mut drift: Vec<SVector<f32, N>>,
    fixed_offsets: &[SVector<f32, N>],
    max_offset: f32,
) -> Vec<SVector<f32, N>> {
    let offsets = cancel_drift(foot, &drift, fixed_offsets);
    let mut is_clamped = false;
    for stance in find_runs(foot.is_planted.iter().copied()) {
        let peak = offsets[stance.clone()].iter().map(|offset| offset.norm()).fold(0.0, f32::max);
        if peak > max_offset {
            drift[stance].iter_mut().for_each(|step| *step *= max_offset / peak);
            is_clamped = true;
        }
    }
    if is_clamped { cancel_drift(foot, &drift, fixed_offsets) } else { offsets }
}

/// Returns the smallest smooth offset, by least squares, whose steps cancel `drift` while the foot is
/// planted.
fn cancel_drift<const N: usize>(
    foot: &FootTrajectory<'_>,
    drift: &[SVector<f32, N>],
    fixed_offsets: &[SVector<f32, N>],
) -> Vec<SVector<f32, N>> {
    let frame_rate = f64::from(foot.frame_rate);
    let mut system = BandedLeastSquares::<N>::new(foot.len(), 3);
    system.add_second_difference_penalty((FADE_SECONDS * frame_rate).powi(4));
    for (frame, step) in drift.iter().enumerate() {
        match fixed_offsets.get(frame) {
            Some(&offset) => system.add_term(FIXED_OFFSET_WEIGHT, frame, &[1.0], offset.cast()),
            None => system.add_term(1.0, frame, &[1.0], SVector::zeros()),
        }
        if foot.is_planted[frame] && foot.is_planted.get(frame + 1) == Some(&true) {
            system.add_term((DRIFT_DECAY_SECONDS * frame_rate).powi(2), frame, &[1.0, -1.0], step.cast());
        }
    }
    system.solve().into_iter().map(SVector::cast).collect()
}

/// Returns the smooth vertical offset that lowers each hovering stance to `sole_height`.
fn compute_vertical_offsets(
    foot: &FootTrajectory<'_>,
    stances: &[Range<usize>],
    sole_height: f32,
    fixed_offsets: &[Vec3],
) -> Vec<f32> {
    let mut system = BandedLeastSquares::<1>::new(foot.len(), 3);
    system.add_second_difference_penalty((FADE_SECONDS * f64::from(foot.frame_rate)).powi(4) * 4.0);
    for frame in 0..foot.len() {
        let (weight, target) =
            fixed_offsets.get(frame).map_or((0.1, 0.0), |offset| (FIXED_OFFSET_WEIGHT, offset.y));
        system.add_term(weight, frame, &[1.0], Vector1::new(target.into()));
    }
    for stance in stances {
        // A low quantile, because the joints are raised during heel contact and the heel has no joint.
        let hover_height = (quantile(stance.clone().map(|frame| foot.find_min_height(frame)), 0.3)
            .unwrap_or(sole_height)
            - sole_height)
            .max(0.0);
        let descent = hover_height * smoothstep(3.0 * (1.0 - hover_height / (MAX_HOVER_HEIGHT * foot.scale)));
        stance
            .clone()
            .for_each(|frame| system.add_term(4.0, frame, &[1.0], Vector1::new(-f64::from(descent))));
    }
    system.solve().into_iter().map(|height| height.x as f32).collect()
}
