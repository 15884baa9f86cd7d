//! Catmull-Rom sampling of a clip between its frames.

use crate::math::align_hemisphere;
use crate::{Clip, PoseMut, Quat};

impl Clip {
    /// Samples a non-empty clip into `pose` at a fractional `frame`, from 0 to the last frame. Unlike
    /// [`Self::sample_into`], this keeps velocities continuous and does not attenuate fast motion. Each
    /// quaternion has the sign of the frame that starts the interval.
    pub fn sample_catmull_rom(&self, frame: f64, pose: &mut PoseMut<'_>) {
        let last_frame = self.frame_count() - 1;
        let index = (frame as usize).min(last_frame.saturating_sub(1));
        let weights = compute_weights((frame - index as f64) as f32, index == 0, index + 1 >= last_frame);
        let base_pose = self.pose(index);
        let neighbours =
            [index.saturating_sub(1), index + 1, index + 2].map(|frame| self.pose(frame.min(last_frame)));
        for joint in 0..pose.rotations.len() {
            let base = base_pose.local(joint);
            let previous = align_hemisphere(neighbours[0].rotations[joint], base.rotation);
            let next = align_hemisphere(neighbours[1].rotations[joint], base.rotation);
            let rotations = [previous, next, align_hemisphere(neighbours[2].rotations[joint], next)];
            // Summing differences from the base frame keeps a constant, such as a bone offset, exact.
            let (mut rotation, mut position) = (base.rotation.coords, base.position);
            for (neighbour, weight) in weights.into_iter().enumerate() {
                rotation += (rotations[neighbour].coords - base.rotation.coords) * weight;
                position += (neighbours[neighbour].translations[joint] - base.position) * weight;
            }
            pose.rotations[joint] = Quat::try_new(rotation.into(), 1e-6).unwrap_or(base.rotation);
            pose.translations[joint] = position;
        }
    }
}

/// Computes the weights of the frames at offsets -1, 1 and 2 from the start of an interval, at `t` in 0 to 1.
/// Beyond an end of the clip, the motion is extended by point reflection about the end frame.
fn compute_weights(t: f32, is_first_interval: bool, is_last_interval: bool) -> [f32; 3] {
    let (mut previous, mut after_next) = (-0.5 * t * (1.0 - t) * (1.0 - t), -0.5 * t * t * (1.0 - t));
    let mut next = t * (0.5 + t * (2.0 - 1.5 * t));
    if is_first_interval {
        (next, previous) = (next - previous, 0.0);
    }
    if is_last_interval {
        (next, after_next) = (next + 2.0 * after_next, 0.0);
    }
    [previous, next, after_next]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::math::{angle_between, rotation_from_yaw};
    use crate::{Joint, Skeleton, Vec3};

    /// Creates a clip with x = frame, y = frame² and a yaw of 0.1 radians per frame, whose quaternions
    /// alternate in sign.
    fn create_clip(frame_count: usize) -> Clip {
        let skeleton = Arc::new(Skeleton::new([Joint::new("ball", None, Vec3::zeros())]).unwrap());
        let mut clip = Clip::from_rest_pose(skeleton, 30.0, frame_count).unwrap();
        for (frame, pose) in clip.poses_mut().enumerate() {
            pose.translations[0] = Vec3::new(frame as f32, (frame * frame) as f32, 0.0);
            let sign = if frame % 2 == 0 { 1.0 } else { -1.0 };
            pose.rotations[0] =
                Quat::new_unchecked(rotation_from_yaw(0.1 * frame as f32).into_inner() * sign);
        }
        clip
    }

    #[test]
    fn sampling_is_exact_for_interior_quadratics_and_boundary_lines() {
        let clip = create_clip(5);
        let mut pose = clip.pose(0).to_pose();
        for frame in [0.0, 0.3, 1.25, 2.5, 3.6, 4.0] {
            clip.sample_catmull_rom(frame.into(), &mut pose.view_mut());
            assert!((pose.translations[0].x - frame).abs() < 1e-5);
            assert!(!(1.0..3.0).contains(&frame) || (pose.translations[0].y - frame * frame).abs() < 1e-5);
            assert!(angle_between(pose.rotations[0], rotation_from_yaw(0.1 * frame)) < 1e-4);
        }
    }

    #[test]
    fn single_frame_clip_returns_its_pose() {
        let mut pose = create_clip(3).pose(2).to_pose();
        create_clip(1).sample_catmull_rom(0.0, &mut pose.view_mut());
        assert_eq!((pose.rotations[0], pose.translations[0]), (Quat::identity(), Vec3::zeros()));
    }
}
