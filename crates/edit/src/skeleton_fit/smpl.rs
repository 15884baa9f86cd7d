//! The joint hierarchy of the SMPL body model, in SMPL order, in a T-pose.

use std::sync::Arc;

use gambol_motion::math::median;
use gambol_motion::{Axis, Clip, Hints, Joint, Quat, Skeleton, Take, Unit, Vec3};

use super::model::FitModel;
use super::names::normalize_name;
use super::tracks::JointTracks;
use super::wahba::{VectorObservation, solve_wahba};

/// Name, parent and offset in metres for an average adult facing +Z. Only the directions of the offsets
/// affect a result.
const JOINTS: [(&str, usize, [f32; 3]); 24] = [
    ("pelvis", 0, [0.0, 0.93, 0.0]),
    ("left_hip", 0, [0.06, -0.09, -0.015]),
    ("right_hip", 0, [-0.06, -0.09, -0.015]),
    ("spine1", 0, [0.0, 0.11, -0.03]),
    ("left_knee", 1, [0.0, -0.38, 0.0]),
    ("right_knee", 2, [0.0, -0.38, 0.0]),
    ("spine2", 3, [0.0, 0.135, 0.01]),
    ("left_ankle", 4, [0.0, -0.4, 0.0]),
    ("right_ankle", 5, [0.0, -0.4, 0.0]),
    ("spine3", 6, [0.0, 0.055, 0.02]),
    ("left_foot", 7, [0.0, -0.055, 0.125]),
    ("right_foot", 8, [0.0, -0.055, 0.125]),
    ("neck", 9, [0.0, 0.21, -0.04]),
    ("left_collar", 9, [0.08, 0.12, -0.03]),
    ("right_collar", 9, [-0.08, 0.12, -0.03]),
    ("head", 12, [0.0, 0.075, 0.045]),
    ("left_shoulder", 13, [0.1, 0.03, -0.01]),
    ("right_shoulder", 14, [-0.1, 0.03, -0.01]),
    ("left_elbow", 16, [0.26, 0.0, 0.0]),
    ("right_elbow", 17, [-0.26, 0.0, 0.0]),
    ("left_wrist", 18, [0.25, 0.0, 0.0]),
    ("right_wrist", 19, [-0.25, 0.0, 0.0]),
    ("left_hand", 20, [0.085, 0.0, 0.0]),
    ("right_hand", 21, [-0.085, 0.0, 0.0]),
];

/// Returns how many of the leading `point_count` points are SMPL joints. SMPL with its 21 surface points has
/// 45, and SMPL-H, SMPL-X and their extended sets put fingers or the face after the first 22.
pub(super) fn infer_joint_count(point_count: usize) -> Option<usize> {
    match point_count {
        24 | 45 => Some(24),
        22 | 52 | 55 | 73 | 127 => Some(22),
        _ => None,
    }
}

/// Returns the index in `names` of each of the first `joint_count` SMPL joints. Spellings such as `left_hip`,
/// `L_Hip` and `m_avg_L_Hip` match.
pub(super) fn find_joint_indices(names: &[String], joint_count: usize) -> Option<Vec<usize>> {
    let normalize = |name: &str| {
        normalize_name(name.rsplit("_avg_").next().unwrap_or(name)).replace("left", "l").replace("right", "r")
    };
    let keys: Vec<String> = names.iter().map(|name| normalize(name)).collect();
    JOINTS[..joint_count].iter().map(|joint| keys.iter().position(|key| *key == normalize(joint.0))).collect()
}

/// Builds the average body with 22 or 24 joints, followed by their End Sites.
pub(super) fn build_template(joint_count: usize) -> FitModel {
    let create_joint = |(index, &(name, parent, offset)): (usize, &(&str, usize, [f32; 3]))| {
        Joint::new(name, (index > 0).then_some(parent), Vec3::from(offset))
    };
    let mut joints: Vec<Joint> = JOINTS[..joint_count].iter().enumerate().map(create_joint).collect();
    let hand_length = if joint_count == 24 { 0.09 } else { 0.175 };
    let end_sites = [(10, Vec3::z() * 0.06), (11, Vec3::z() * 0.06), (15, Vec3::y() * 0.17)];
    for (parent, offset) in end_sites
        .into_iter()
        .chain([(joint_count - 2, Vec3::x() * hand_length), (joint_count - 1, -Vec3::x() * hand_length)])
    {
        joints.push(Joint::end_site(parent, JOINTS[parent].0, offset));
    }
    let skeleton = Arc::new(Skeleton::new(joints).expect("JOINTS is a valid hierarchy"));
    let clip = Clip::from_rest_pose(skeleton, 30.0, 1).expect("one frame at 30 fps is a valid clip");
    let hints = Hints { unit: Some(Unit::Metre), up: Some(Axis::Y), ..Hints::default() };
    FitModel::from_take(&Take::new("", clip, &hints).expect("the hints reference no joint names"))
}

/// Returns `template` with the bone lengths and the pelvis and chest shapes measured from `sample`.
pub(super) fn fit_proportions(template: FitModel, sample: &JointTracks) -> FitModel {
    let mut joints: Vec<Joint> = template.skeleton.joints().collect();
    for parent in 0..joints.len() {
        let children = template.skeleton.children(parent);
        // Generalized Procrustes: the second iteration aligns the frames with their mean, not the template.
        for _ in 0..if children.len() > 1 { 2 } else { 0 } {
            let mut sums = vec![Vec3::zeros(); children.len()];
            for frame in 0..sample.frame_count() {
                let observe = |&child: &usize| {
                    Some(VectorObservation {
                        neutral: joints[child].offset,
                        observed: sample.offset_between(parent, child, frame)?,
                        weight: 1.0,
                    })
                };
                let Some(observations) = children.iter().map(observe).collect::<Option<Vec<_>>>() else {
                    continue;
                };
                let inverse_rotation = solve_wahba(Quat::identity(), &observations).inverse();
                sums.iter_mut()
                    .zip(&observations)
                    .for_each(|(sum, observation)| *sum += inverse_rotation * observation.observed);
            }
            for (&child, sum) in children.iter().zip(sums) {
                let offset = &mut joints[child].offset;
                *offset = sum.try_normalize(1e-6).map_or(*offset, |direction| direction * offset.norm());
            }
        }
        for &child in children {
            if let Some(length) = median(sample.iter_distances(parent, child)) {
                // Two points that only noise separates are coincident, and define no direction.
                let noise =
                    median(sample.iter_distances(parent, child).map(|distance| (distance - length).abs()));
                let is_noise = length < 0.03 && noise.is_some_and(|noise| noise > 0.15 * length);
                joints[child].offset.set_magnitude(if is_noise { 0.0 } else { length });
            }
        }
    }
    match Skeleton::new(joints) {
        Ok(skeleton) => template.with_skeleton(skeleton),
        Err(_) => template,
    }
}
