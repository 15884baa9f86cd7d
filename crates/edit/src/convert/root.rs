//! Root motion extraction and removal, and moving a clip's start to the origin.

use std::f64::consts::TAU;
use std::sync::Arc;

use gambol_motion::math::{BandedLeastSquares, wrap_angle};
use gambol_motion::{
    Channel, Clip, Joint, Placement, PoseMut, Rig, Skeleton, SkeletonEdit, Take, Transform, Vec3,
};
use nalgebra::Vector3;

use super::ConvertError;

/// How a clip's horizontal displacement and yaw are handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RootMotion {
    /// They are moved to a root joint on the ground.
    Extract,
    /// They are removed, so that the body moves in place.
    Strip,
}

/// Translates and yaws `pose` to the origin, facing +Z.
pub(super) fn move_pose_to_origin(rig: &Rig, skeleton: &Skeleton, pose: &mut PoseMut<'_>) {
    rig.apply_root_transform(
        skeleton,
        pose,
        rig.compute_root_transform(skeleton, pose.view()).inverse().to_transform(),
    );
}

/// Translates and yaws the motion to start at the origin, facing +Z. A rest frame is moved there separately.
pub fn move_start_to_origin(take: &mut Take) {
    take.edit_root_motion(move_body_to_origin);
}

fn move_body_to_origin(take: &mut Take) {
    let skeleton = take.clip.skeleton().clone();
    let mut poses = take.clip.poses_mut();
    if take.has_rest_frame {
        poses.by_ref().take(1).for_each(|mut pose| move_pose_to_origin(&take.rig, &skeleton, &mut pose));
    }
    let mut to_origin = None;
    for mut pose in poses {
        let to_origin = to_origin.get_or_insert_with(|| {
            take.rig.compute_root_transform(&skeleton, pose.view()).inverse().to_transform()
        });
        take.rig.apply_root_transform(&skeleton, &mut pose, *to_origin);
    }
}

/// Keeps the body at the origin and facing +Z. Its height, and sway with a period below `smoothing_seconds`,
/// are preserved.
pub fn strip_root_motion(take: &mut Take, smoothing_seconds: f64) {
    let (trajectory, skeleton) =
        (compute_root_trajectory(take, smoothing_seconds), take.clip.skeleton().clone());
    take.edit_root_motion(|take| {
        for (mut pose, placement) in take.clip.poses_mut().zip(trajectory) {
            take.rig.apply_root_transform(&skeleton, &mut pose, placement.inverse().to_transform());
        }
    });
}

/// Puts the same motion under a root that follows the body on the ground, excluding sway with a period
/// below `smoothing_seconds`. An existing root on the ground is reused; otherwise one named `Root` is added.
pub fn extract_root_motion(take: &mut Take, smoothing_seconds: f64) -> Result<(), ConvertError> {
    let (clip, skeleton, rig) = (&take.clip, take.clip.skeleton(), &take.rig);
    let source_root = skeleton.ancestors(rig.pelvis).last().unwrap_or(0);
    let is_grounded = source_root != rig.pelvis
        && clip.translations().column(source_root).all(|translation| translation.y.abs() < 0.01 * rig.height);
    let added_count = usize::from(!is_grounded);
    let mut joints: Vec<Joint> = skeleton.joints().collect();
    if is_grounded && joints[source_root].channels.len() < Channel::root_channels().len() {
        joints[source_root].channels = Channel::root_channels();
    } else if !is_grounded {
        joints.iter_mut().for_each(|joint| joint.parent = joint.parent.map(|parent| parent + 1));
        joints[source_root].parent = Some(0);
        // The old root's OFFSET was unused, but it now defines a bone that other programs draw.
        joints[source_root].offset =
            Vec3::y() * super::reference_pose::compute_reference_pose(clip).translations[source_root].y;
        joints.insert(0, Joint::new(find_unused_root_name(skeleton), None, Vec3::zeros()));
    }
    let root = if is_grounded { source_root } else { 0 };
    let output_skeleton = Arc::new(Skeleton::new(joints)?);
    let mut result = Clip::from_rest_pose(output_skeleton.clone(), clip.frame_rate(), clip.frame_count())?;
    let root_rest =
        Transform { rotation: output_skeleton.rest_pose().rotations[root], position: Vec3::zeros() };
    for ((mut pose, source), placement) in
        result.poses_mut().zip(clip.poses()).zip(compute_root_trajectory(take, smoothing_seconds))
    {
        pose.rotations[added_count..].copy_from_slice(source.rotations);
        pose.translations[added_count..].copy_from_slice(source.translations);
        let root_transform = placement.to_transform() * root_rest;
        let compensation = root_transform.inverse() * pose.view().local(root);
        pose.set_local(root, root_transform);
        for &child in output_skeleton.children(root).iter().filter(|&&child| !output_skeleton.is_end(child)) {
            pose.set_local(child, compensation * pose.view().local(child));
        }
    }
    let source_joints = Vec::from_fn(output_skeleton.joint_count(), |joint| joint.checked_sub(added_count));
    take.replace_skeleton(result, &SkeletonEdit { source_joints, axis_rotations: Vec::new() });
    let mut rig = (*take.rig).clone();
    rig.root_motion_joints.retain(|&joint| !output_skeleton.is_descendant_of(joint, root));
    rig.root_motion_joints.insert(0, root);
    take.set_rig(rig);
    Ok(())
}

fn find_unused_root_name(skeleton: &Skeleton) -> String {
    let mut name = String::from("Root");
    while skeleton.names().iter().any(|existing| existing.eq_ignore_ascii_case(&name)) {
        name.push_str("Motion");
    }
    name
}

/// Returns the body's ground position and yaw per frame, smoothed by a filter that preserves constant
/// velocity exactly.
fn compute_root_trajectory(take: &Take, smoothing_seconds: f64) -> Vec<Placement> {
    let mut trajectory: Vec<Placement> =
        take.clip.poses().map(|pose| take.rig.compute_root_transform(take.clip.skeleton(), pose)).collect();
    let first_frame = usize::from(take.has_rest_frame).min(trajectory.len());
    let motion = &mut trajectory[first_frame..];
    if motion.len() < 3 || smoothing_seconds <= 0.0 {
        return trajectory;
    }
    let (mut system, mut unwrapped_yaw) = (BandedLeastSquares::<3>::new(motion.len(), 3), motion[0].yaw);
    for (frame, placement) in motion.iter().enumerate() {
        unwrapped_yaw += f64::from(wrap_angle(((placement.yaw - unwrapped_yaw) % TAU) as f32));
        system.add_term(1.0, frame, &[1.0], Vector3::new(unwrapped_yaw, placement.x, placement.z));
    }
    // This weight gives a gain of 0.5 at a period of `smoothing_seconds`; the cap keeps the system solvable.
    system
        .add_second_difference_penalty((smoothing_seconds * take.clip.frame_rate() / TAU).powi(4).min(1e11));
    for (placement, smoothed) in motion.iter_mut().zip(system.solve()) {
        *placement = Placement { yaw: smoothed[0], x: smoothed[1], z: smoothed[2] };
    }
    trajectory
}
