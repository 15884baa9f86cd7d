//! Minimum-acceleration interpolation across frames with unknown values.

use std::ops::Range;

use gambol_motion::Clip;
use gambol_motion::math::BandedLeastSquares;
use nalgebra::Vector4;

use super::track::{
    TrackValue, expand_range, merge_ranges, read_track, to_continuous_coordinates, write_track,
};

/// Time constant with which the velocity at a gap's boundary decays. Without it a long gap would overshoot.
const VELOCITY_DECAY_SECONDS: f64 = 0.2;
/// Least-squares weight that pins a known value.
const KNOWN_VALUE_WEIGHT: f64 = 1e7;

/// Replaces the values for which `is_unknown` holds by the minimum-acceleration curve through the others.
/// Does nothing if all are unknown.
pub(super) fn interpolate_gaps<V: TrackValue>(
    values: &mut [V],
    is_unknown: impl Fn(usize) -> bool,
    frame_rate: f64,
) {
    let known_indices: Vec<usize> = (0..values.len()).filter(|&index| !is_unknown(index)).collect();
    let Some(origin) = known_indices.first().map(|&index| values[index].to_coordinates()) else { return };
    let mut system = BandedLeastSquares::<4>::new(values.len(), 3);
    system.add_second_difference_penalty(1.0);
    for index in 0..values.len() - 1 {
        system.add_term(
            (VELOCITY_DECAY_SECONDS * frame_rate).powi(-2),
            index,
            &[1.0, -1.0],
            Vector4::zeros(),
        );
    }
    // Solving relative to one known value keeps a constant track, such as a bone offset, exact.
    for (&index, coordinates) in
        known_indices.iter().zip(to_continuous_coordinates(known_indices.iter().map(|&index| values[index])))
    {
        system.add_term(KNOWN_VALUE_WEIGHT, index, &[1.0], (coordinates - origin).cast());
    }
    for (index, solution) in system.solve().into_iter().enumerate().filter(|&(index, _)| is_unknown(index)) {
        values[index] = V::from_coordinates(origin + solution.cast());
    }
}

/// Interpolates the sorted `gaps` in one track of `joint`. A track with no known value gets its rest value.
pub(super) fn interpolate_joint_gaps<V: TrackValue>(clip: &mut Clip, joint: usize, gaps: &[Range<usize>]) {
    for group in merge_ranges(gaps.iter().cloned(), 2) {
        let window = expand_range(&group, 2, clip.frame_count());
        let is_unknown = |index: usize| {
            let frame = window.start + index;
            gaps.get(gaps.partition_point(|gap| gap.end <= frame)).is_some_and(|gap| gap.contains(&frame))
        };
        let mut values = read_track::<V>(clip, joint, window.clone());
        if (0..values.len()).all(is_unknown) {
            values.fill(V::from_rest_pose(clip, joint));
        }
        interpolate_gaps(&mut values, is_unknown, clip.frame_rate());
        write_track(clip, joint, window.start, &values);
    }
}

/// Interpolates the sorted `gaps` in every track.
pub(super) fn interpolate_pose_gaps(clip: &mut Clip, gaps: &[Range<usize>]) {
    for joint in 0..clip.skeleton().joint_count() {
        interpolate_joint_gaps::<gambol_motion::Quat>(clip, joint, gaps);
        interpolate_joint_gaps::<gambol_motion::Vec3>(clip, joint, gaps);
    }
}
