//! Detection of a rest pose that an exporter prepended to the motion.

use crate::math::angle_between;
use crate::{Clip, CoordinateSystem, Limb, Rig, Vec3};

/// Whether frame 0 of `clip`, which is in `space`, is separated from the motion by a discontinuity and
/// appears synthetic, not captured.
pub(crate) fn has_rest_frame(clip: &Clip, space: CoordinateSystem, rig: &Rig) -> bool {
    let mut first_frames = clip.slice(0..clip.frame_count().min(8)).without_scales().into_owned();
    first_frames.convert_coordinate_system(space, CoordinateSystem::STANDARD);
    starts_with_rest_frame(&first_frames, rig)
}

fn starts_with_rest_frame(clip: &Clip, rig: &Rig) -> bool {
    if clip.frame_count() < 3 {
        return false;
    }
    let positions = clip.positions();
    let compute_mean_displacement = |frame: usize| {
        let compute_displacement =
            |&joint: &usize| (positions[frame + 1][joint] - positions[frame][joint]).norm();
        rig.body_joints.iter().map(compute_displacement).sum::<f32>() / rig.body_joints.len() as f32
    };
    let median_displacement =
        crate::math::median((1..positions.len() - 1).map(compute_mean_displacement)).unwrap_or(0.0);
    // Blank frames may follow, and their own discontinuity with the motion would raise the median.
    let is_discontinuous = compute_mean_displacement(0)
        > (0.02 * rig.scale()).max(3.0 * median_displacement.min(compute_mean_displacement(1)));

    let rest = clip.skeleton().rest_pose();
    let count_joints_at_rest = |frame: usize| {
        let compute_angle_from_rest =
            |joint: usize| angle_between(clip.rotations()[frame][joint], rest.rotations[joint]);
        rig.body_joints.iter().filter(|&&joint| compute_angle_from_rest(joint) < 1e-4).count()
    };
    let is_straight = |limb: &Limb| {
        let get_bone_vector = |from: usize, to: usize| -> Vec3 { positions[0][to] - positions[0][from] };
        get_bone_vector(limb.upper, limb.middle).angle(&get_bone_vector(limb.middle, limb.end)) < 0.2
    };
    let is_synthetic = count_joints_at_rest(0) >= count_joints_at_rest(2) + rig.body_joints.len().div_ceil(5)
        || (!rig.limbs.is_empty() && rig.limbs.iter().all(is_straight));
    is_discontinuous && is_synthetic
}
