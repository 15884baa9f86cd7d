//! T-pose of an arm: extended sideways, with the elbow flexing forwards and the palm down.

use gambol_motion::{Limb, Vec3};

use super::digits::Digits;
use super::t_pose_builder::{TPoseBuilder, normalize_or_zero, outward_axis};

/// Finds the clavicle: the joint with the longest bone between the trunk and the upper arm.
pub(super) fn find_clavicle(builder: &TPoseBuilder<'_>, limb: &Limb) -> Option<usize> {
    let chain = builder.skeleton.find_chain(limb.base, limb.upper)?;
    let length = |bone: &[usize]| builder.pose.translations[bone[1]].norm();
    chain.windows(2).max_by(|a, b| length(a).total_cmp(&length(b))).map(|bone| bone[0])
}

/// Finds the joint that rotates the palm. Some rigs split wrist twist and bend over two coincident joints.
pub(super) fn find_palm(builder: &TPoseBuilder<'_>, arm: &Limb) -> usize {
    let to_knuckle = arm.ball.and_then(|ball| builder.skeleton.find_chain(arm.end, ball)).unwrap_or_default();
    let is_at_wrist = |&joint: &usize| builder.vector_between(arm.end, joint).norm() < 0.002 * arm.length;
    to_knuckle.into_iter().take_while(is_at_wrist).last().unwrap_or(arm.end)
}

pub(super) fn pose_arm(builder: &mut TPoseBuilder<'_>, arm: &Limb, digits: &Digits) {
    let (lateral, palm) = (outward_axis(arm), find_palm(builder, arm));
    let target_axes = [lateral, lateral.cross(&Vec3::z())];

    // At any arm elevation in the rest pose, the thumbs point in the direction of elbow flexion.
    if builder.has_standing_reference {
        builder.aim(arm.upper, builder.vector_between(arm.upper, arm.middle), lateral);
    } else {
        if let Some(clavicle) = find_clavicle(builder, arm) {
            builder.aim(clavicle, builder.vector_between(clavicle, arm.upper), lateral);
        }
        builder.align_upper_bone(arm, target_axes);
        builder.reset_rotations(builder.skeleton.find_chain(arm.middle, palm).unwrap_or_default());
    }
    builder.aim(arm.middle, builder.vector_between(arm.middle, arm.end), lateral);
    let palm_local_axes =
        estimate_hand_axes(builder, arm, digits, palm).map(|axis| builder.rotation(palm).inverse() * axis);

    builder.align_upper_bone(arm, target_axes);
    builder.align_lower_bone(arm, target_axes);
    builder.align_axes(
        arm.end,
        palm_local_axes.map(|axis| builder.rotation(palm) * axis),
        [lateral, Vec3::z()],
    );
    let thumb = digits.thumb.iter().map(|thumb| (thumb, lateral + Vec3::z()));
    for (digit, target_direction) in thumb.chain(digits.fingers.iter().map(|finger| (finger, lateral))) {
        for phalanx in digit {
            if let Some(tip) = phalanx.tip {
                builder.aim(phalanx.joint, builder.vector_between(phalanx.joint, tip), target_direction);
            }
        }
    }
}

/// Estimates the hand's longitudinal axis and the direction of its thumb side. The arm must be straight.
fn estimate_hand_axes(builder: &TPoseBuilder<'_>, arm: &Limb, digits: &Digits, palm: usize) -> [Vec3; 2] {
    let knuckles: Vec<Vec3> =
        digits.fingers.iter().map(|finger| builder.vector_between(arm.end, finger[0].joint)).collect();
    let length_axis = match (&knuckles[..], arm.ball) {
        ([_, _, ..], _) => knuckles.iter().sum(),
        (_, Some(ball)) => builder.vector_between(arm.end, ball),
        (_, None) => builder.snap_to_local_axis(palm, outward_axis(arm), 45.0),
    };
    let length_axis = normalize_or_zero(length_axis);
    let thumb = digits.thumb.as_ref().and_then(|thumb| thumb.iter().filter_map(|phalanx| phalanx.tip).next());
    let thumb_axis = match (&knuckles[..], thumb.map(|tip| builder.vector_between(arm.end, tip))) {
        ([index, .., little], Some(_)) => index - little,
        // A thumb lies slightly below the plane of the palm.
        (_, Some(thumb)) => {
            builder.snap_to_local_axis(palm, thumb - length_axis * thumb.dot(&length_axis), 30.0)
        }
        (_, None) if builder.has_standing_reference => Vec3::z(),
        (_, None) => builder.snap_to_local_axis(palm, Vec3::z(), 45.0),
    };
    [length_axis, thumb_axis]
}
