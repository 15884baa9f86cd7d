//! Weighted sums and ground-plane transforms of poses.

use gambol_motion::math::{align_hemisphere, project_to_ground};
use gambol_motion::{Placement, Pose, PoseMut, PoseRef, Quat, Rig, Skeleton, Vec2};

/// Sets `sum` to a weighted sum of `poses` (normalized linear blending). `weight(pose_index, joint)` may be
/// negative and sums to 1 per joint. Quaternion signs are preserved, so they select the interpolation arc.
pub(crate) fn blend_poses(
    sum: &mut PoseMut<'_>,
    poses: &[PoseRef<'_>],
    weight: impl Fn(usize, usize) -> f32,
) {
    // Summing differences from the first pose keeps constants, such as bone offsets, exact.
    for joint in 0..sum.rotations.len() {
        let base = poses[0].local(joint);
        let (mut rotation, mut position) = (base.rotation.coords, base.position);
        for (index, pose) in poses.iter().enumerate().skip(1) {
            let weight = weight(index, joint);
            rotation += (pose.rotations[joint].coords - base.rotation.coords) * weight;
            position += (pose.translations[joint] - base.position) * weight;
        }
        sum.rotations[joint] = Quat::try_new(rotation.into(), 1e-6).unwrap_or(base.rotation);
        sum.translations[joint] = position;
    }
}

/// Computes the shortest-arc weighted sum of `poses`, with one weight per pose.
pub(crate) fn compute_weighted_sum<const N: usize>(poses: [&Pose; N], weights: [f32; N]) -> Pose {
    let (mut sum, mut poses) = (poses[0].clone(), poses.map(Pose::clone));
    poses.iter_mut().for_each(|pose| align_hemispheres(pose, &sum));
    blend_poses(&mut sum.view_mut(), &poses.each_ref().map(Pose::view), |index, _| weights[index]);
    sum
}

/// Flips each quaternion of `pose` into the hemisphere of the same joint in `reference`.
pub(crate) fn align_hemispheres(pose: &mut Pose, reference: &Pose) {
    pose.rotations
        .iter_mut()
        .zip(&reference.rotations)
        .for_each(|(rotation, reference)| *rotation = align_hemisphere(*rotation, *reference));
}

/// Projects the pelvis onto the ground plane.
pub(crate) fn compute_ground_position(skeleton: &Skeleton, rig: &Rig, pose: PoseRef<'_>) -> Vec2 {
    project_to_ground(skeleton.compute_world_transform(pose, rig.pelvis).position)
}

/// Computes the placement that rotates by `yaw` radians about `from`, then translates that point to `to`.
pub(crate) fn compute_pivot_placement(from: Vec2, yaw: f64, to: nalgebra::Vector2<f64>) -> Placement {
    Placement { yaw, x: to.x, z: to.y } * Placement::new(-from, 0.0)
}

/// Rotates a ground-plane displacement by `yaw` radians.
pub(crate) fn rotate_displacement(displacement: Vec2, yaw: f64) -> nalgebra::Vector2<f64> {
    let rotated = Placement { yaw, ..Placement::default() } * Placement::new(displacement, 0.0);
    nalgebra::Vector2::new(rotated.x, rotated.z)
}
