//! Keeps the IK bones of a game rig on their hands and feet.

use gambol_motion::{Clip, Rig};

/// Constrains each joint outside the body that coincides with a wrist or an ankle at rest to that end
/// effector.
pub(super) fn update_ik_bones(clip: &mut Clip, rig: &Rig) {
    let skeleton = clip.skeleton().clone();
    let rest = skeleton.compute_world_transforms(skeleton.rest_pose());
    let is_outside_body = |&joint: &usize| {
        !skeleton.is_end(joint)
            && !skeleton.is_descendant_of(joint, rig.pelvis)
            && !skeleton.is_descendant_of(rig.pelvis, joint)
    };
    for ik_bone in (0..skeleton.joint_count()).filter(is_outside_body) {
        let is_coincident = |&end_effector: &usize| {
            (rest[end_effector].position - rest[ik_bone].position).norm() < 0.002 * rig.height
        };
        let Some(end_effector) = rig.limbs.iter().map(|limb| limb.end).find(is_coincident) else { continue };
        let offset = rest[end_effector].inverse() * rest[ik_bone];
        for mut pose in clip.poses_mut() {
            let world = skeleton.compute_world_transform(pose.view(), end_effector) * offset;
            skeleton.set_world_transform(&mut pose, ik_bone, world);
        }
    }
}
