//! Yaw locking of a planted foot.

use gambol_motion::math::{rotation_from_yaw, to_rotation_vector};
use nalgebra::Vector1;

use super::foot::FootTrajectory;
use super::stance_offsets::cancel_drift_clamped;

/// Yaws the foot about its ankle by at most `max_angle` radians, so that its heading is constant through each
/// stance, and returns the angle per frame. `fixed_twists` pins the angles of the leading frames.
pub(super) fn lock_heading(foot: &mut FootTrajectory<'_>, max_angle: f32, fixed_twists: &[f32]) -> Vec<f32> {
    let yaw_step_at = |frame: usize| {
        let next = foot.targets[(frame + 1).min(foot.len() - 1)].rotation;
        Vector1::new(to_rotation_vector(next * foot.targets[frame].rotation.inverse()).y)
    };
    let fixed_twists: Vec<Vector1<f32>> = fixed_twists.iter().copied().map(Vector1::new).collect();
    let twists =
        cancel_drift_clamped(foot, (0..foot.len()).map(yaw_step_at).collect(), &fixed_twists, max_angle);
    for ((target, points), twist) in foot.targets.iter_mut().zip(foot.points.iter_mut()).zip(&twists) {
        let twist = rotation_from_yaw(twist.x);
        target.rotation = twist * target.rotation;
        points.iter_mut().for_each(|point| *point = target.position + twist * (*point - target.position));
    }
    twists.into_iter().map(|twist| twist.x).collect()
}
