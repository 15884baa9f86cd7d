//! A distance bonus that aligns the turns of two clips.
//!
//! Under the pose distance all strides of a straight walk are equal, and a left turn is farther from a right
//! turn than from straight walking. Without the bonus, opposite turns would fall on different strides and
//! their blend would swerve in both directions.

use gambol_motion::math::project_to_ground;
use gambol_motion::{Frames, Vec2, Vec3};

use super::PoseTrack;

/// A turn angle is measured between the displacements over this duration before and after a frame. It spans a
/// whole stride, so the bonus selects among strides but barely shifts the gait phase.
const SPAN_SECONDS: f64 = 1.2;
/// For displacements shorter than this, in metres, the direction is unreliable and the angle is scaled down.
const MIN_RELIABLE_DISPLACEMENT: f32 = 0.4;
/// Pose distance in metres that is subtracted per radian that both clips turn, in either direction. Matching
/// two 90 degree turns then scores as much as about three seconds of result.
const BONUS_PER_RADIAN: f32 = 0.3;

/// Reduces the distances between frames at which both clips turn.
pub(super) fn apply_turn_bonus(distances: &mut Frames<f32>, row_angles: &[f32], column_angles: &[f32]) {
    for (distances, row_angle) in distances.iter_mut().zip(row_angles) {
        for (distance, column_angle) in distances.iter_mut().zip(column_angles) {
            *distance -= BONUS_PER_RADIAN * if row_angle < column_angle { row_angle } else { column_angle };
        }
    }
}

/// Computes the unsigned turn angle of the ground path at each of `frames`, in radians.
pub(super) fn compute_turn_angles(track: &PoseTrack, frames: &[usize]) -> Vec<f32> {
    let (points, span) = (track.points(), (SPAN_SECONDS * track.frame_rate()) as usize);
    let centroid = |frame: usize| -> Vec2 {
        project_to_ground(points[frame].iter().fold(Vec3::zeros(), |sum, point| sum + point))
            / points.width() as f32
    };
    let turn_angle = |&frame: &usize| {
        let [previous, current, next] =
            [frame.saturating_sub(span), frame, (frame + span).min(points.len() - 1)].map(centroid);
        let (before, after) = (current - previous, next - current);
        before.angle(&after) * (before.norm().min(after.norm()) / MIN_RELIABLE_DISPLACEMENT).min(1.0)
    };
    frames.iter().map(turn_angle).collect()
}
