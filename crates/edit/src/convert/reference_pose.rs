//! The average pose of a clip, estimated from a sample of its frames.

use gambol_motion::math::{align_hemisphere, median};
use gambol_motion::{Clip, Pose, Quat, Vec3};

/// Number of sampled frames.
pub const SAMPLE_COUNT: usize = 63;

/// Returns each joint's mean rotation and median translation, or the rest pose if `clip` is empty.
pub fn compute_reference_pose(clip: &Clip) -> Pose {
    let mut pose = clip.skeleton().rest_pose().to_pose();
    for joint in 0..clip.skeleton().joint_count() {
        let rotations = clip.sample_frame_indices(SAMPLE_COUNT).map(|frame| clip.rotations()[frame][joint]);
        pose.rotations[joint] = compute_mean_rotation(rotations).unwrap_or(pose.rotations[joint]);
        pose.translations[joint] = Vec3::from_fn(|axis, _| {
            let values =
                clip.sample_frame_indices(SAMPLE_COUNT).map(|frame| clip.translations()[frame][joint][axis]);
            median(values).unwrap_or(pose.translations[joint][axis])
        });
    }
    pose
}

fn compute_mean_rotation(mut rotations: impl Iterator<Item = Quat>) -> Option<Quat> {
    let first = rotations.next()?.into_inner();
    let sum = rotations
        .fold(first, |sum, rotation| sum + align_hemisphere(rotation, Quat::new_unchecked(sum)).into_inner());
    Some(Quat::new_normalize(sum))
}
