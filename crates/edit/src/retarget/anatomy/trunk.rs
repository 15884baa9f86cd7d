//! T-pose of the pelvis, spine, neck and head.

use gambol_motion::Vec3;

use super::t_pose_builder::{TPoseBuilder, find_nearest_axis, normalize_or_zero};

/// Direction of a relaxed neck: about 15 degrees forwards.
const NECK_DIRECTION: Vec3 = Vec3::new(0.0, 0.966, 0.259);

/// Orients the character to face +Z. An authored standing pose keeps its spine curvature; any other pose is
/// straightened.
pub(super) fn pose_trunk(builder: &mut TPoseBuilder<'_>) {
    let rig = builder.rig;
    let left = builder.lateral_axis(&rig.limbs[..2]);
    if builder.has_standing_reference {
        let up = builder.position(rig.head.unwrap_or(rig.chest())) - builder.hip_centre();
        let axes = [(up, 25.0), (left, 8.0)]
            .map(|(axis, tolerance)| find_nearest_axis(axis, tolerance).unwrap_or(axis));
        return builder.align_axes(rig.pelvis, axes, [Vec3::y(), Vec3::x()]);
    }
    let axial_joints: Vec<usize> = rig.spine.iter().chain(&rig.neck).chain(&rig.head).copied().collect();
    // The offset from `from` to the first axial joint, from `start_index` on, that is far enough to define a
    // direction. `min_distance` is a fraction of the rig's height.
    let find_offset_to_next =
        |builder: &TPoseBuilder<'_>, from: Vec3, start_index: usize, min_distance: f32| {
            axial_joints[start_index..]
                .iter()
                .map(|&joint| builder.position(joint) - from)
                .find(|offset| offset.norm() > min_distance * rig.height)
        };

    // Combine two estimates: the lower back is biased if the spine is behind the hips, the whole back if
    // bent.
    let lower_back = find_offset_to_next(builder, builder.hip_centre(), 0, 0.07).unwrap_or_default();
    let up = builder.find_local_axis(
        rig.pelvis,
        normalize_or_zero(lower_back) + normalize_or_zero(compute_back_vector(builder)),
        45.0,
    );
    builder.align_axes(
        rig.pelvis,
        [up.unwrap_or(compute_back_vector(builder)), left],
        [Vec3::y(), Vec3::x()],
    );

    for (index, &joint) in rig.spine.iter().enumerate() {
        let Some(bone) = find_offset_to_next(builder, builder.position(joint), index + 1, 0.01) else {
            continue;
        };
        let lateral = match &rig.limbs[..] {
            // The clavicle joints are rigid relative to the chest; the shoulders are not.
            [_, _, left, right] if joint == rig.chest() => {
                builder.vector_between(right.base, left.base)
                    + 0.01 * builder.vector_between(right.upper, left.upper)
            }
            _ => Vec3::zeros(),
        };
        builder.align_axes(joint, [bone, lateral], [Vec3::y(), Vec3::x()]);
    }
    builder.aim(rig.pelvis, compute_back_vector(builder), Vec3::y());
    for (index, &joint) in rig.neck.iter().enumerate() {
        if let Some(bone) =
            find_offset_to_next(builder, builder.position(joint), rig.spine.len() + index + 1, 0.01)
        {
            builder.aim(joint, bone, NECK_DIRECTION);
        }
    }
    if let Some(head) = rig.head {
        level_head(builder, head);
    }
}

/// Computes the vector from the hip centre to the midpoint of the clavicles, or else to the head. For a rig
/// with only legs, it points up the thighs.
fn compute_back_vector(builder: &TPoseBuilder<'_>) -> Vec3 {
    let midpoint = |a: usize, b: usize| (builder.position(a) + builder.position(b)) / 2.0;
    match (&builder.rig.limbs[..], builder.rig.head) {
        ([_, _, left, right], _) => midpoint(left.base, right.base) - builder.hip_centre(),
        (_, Some(head)) => builder.position(head) - builder.hip_centre(),
        (legs, None) => builder.hip_centre() - midpoint(legs[0].middle, legs[1].middle),
    }
}

/// No bone defines the facing direction of a head. On most rigs its local axes do, once the neck and the
/// motion have identified them. Otherwise the head is assumed to face forwards on average.
fn level_head(builder: &mut TPoseBuilder<'_>, head: usize) {
    let bones = builder.skeleton.children(head).iter().map(|&child| builder.vector_between(head, child));
    let crown = match (bones.len(), bones.max_by(|a, b| a.norm().total_cmp(&b.norm()))) {
        // A quadruped's muzzle replaces the crown, for any head posture.
        (_, Some(muzzle)) if builder.rig.is_quadruped() => 10.0 * normalize_or_zero(muzzle),
        (1, Some(crown)) => normalize_or_zero(crown),
        _ => Vec3::zeros(),
    };
    let up = builder.snap_to_local_axis(head, Vec3::y() + crown, 45.0);
    builder.aim(head, up, Vec3::y());
    builder.align_axes(
        head,
        [Vec3::y(), builder.snap_to_local_axis(head, Vec3::x(), 45.0)],
        [Vec3::y(), Vec3::x()],
    );
}
