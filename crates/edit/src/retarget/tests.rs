use std::sync::Arc;

use gambol_motion::math::{angle_between, project_to_ground, rotation_from_yaw};
use gambol_motion::{Clip, Hints, Joint, Quat, Skeleton, Transform, Vec3};

use super::*;
use crate::gait::Sample;

fn create_take(clip: Clip) -> Take {
    Take::new("figure", clip, &Hints::default()).unwrap()
}

fn generate_walk() -> Take {
    create_take(Sample::CurveLeft.clip())
}

/// Builds test skeletons by editing the sample character's joints, in centimetres.
struct SkeletonBuilder(Vec<Joint>);

impl SkeletonBuilder {
    fn new() -> Self {
        Self(Sample::Stand.clip().skeleton().joints().collect())
    }

    fn find_index(&self, name: &str) -> usize {
        self.0.iter().position(|joint| joint.name == name).unwrap()
    }

    /// Applies `map_offset` to the offset of each joint whose name ends with one of `suffixes`.
    fn map_offsets(mut self, suffixes: &[&str], map_offset: impl Fn(Vec3) -> Vec3) -> Self {
        for joint in
            self.0.iter_mut().filter(|joint| suffixes.iter().any(|suffix| joint.name.ends_with(suffix)))
        {
            joint.offset = map_offset(joint.offset);
        }
        self
    }

    /// Inserts the joint `new_name` halfway between the joint `name` and its parent.
    fn split_bone(mut self, name: &str, new_name: &str) -> Self {
        let index = self.find_index(name);
        self.0[index].offset /= 2.0;
        let midpoint_joint = Joint { name: new_name.into(), ..self.0[index].clone() };
        for parent in self.0.iter_mut().flat_map(|joint| &mut joint.parent).filter(|parent| **parent >= index)
        {
            *parent += 1;
        }
        self.0[index].parent = Some(index);
        self.0.insert(index, midpoint_joint);
        self
    }

    /// Adds a chain of joints, numbered from 1, under `parent` on both sides.
    fn add_chain(mut self, parent: &str, name: &str, offsets: &[[f32; 3]]) -> Self {
        for (side, sign) in [("Left", 1.0), ("Right", -1.0)] {
            let mut parent_index = self.find_index(&format!("{side}{parent}"));
            for (number, &[x, y, z]) in (1..).zip(offsets) {
                self.0.push(Joint::new(
                    format!("{side}{name}{number}"),
                    Some(parent_index),
                    Vec3::new(sign * x, y, z),
                ));
                parent_index = self.0.len() - 1;
            }
        }
        self
    }

    /// Adds a thumb `A` and fingers `B` and `C`, in the given `order`.
    fn add_fingers(self, order: [usize; 3]) -> Self {
        let finger = |z: f32| [[9.0, 0.0, z], [4.0, 0.0, 0.0], [3.0, 0.0, 0.0], [2.0, 0.0, 0.0]];
        let thumb = [[2.0, 0.0, 2.0], [3.0, 0.0, 3.0], [2.0, 0.0, 2.0], [2.0, 0.0, 2.0]];
        let digits = [("A", thumb), ("B", finger(2.0)), ("C", finger(-2.0))];
        order
            .iter()
            .fold(self, |builder, &digit| builder.add_chain("Hand", digits[digit].0, &digits[digit].1))
    }

    /// Builds a take with `frame_count` frames of the rest pose, in metres.
    fn build_take(self, frame_count: usize) -> Take {
        create_take(
            Clip::from_rest_pose(Arc::new(Skeleton::new(self.0).unwrap()), 30.0, frame_count).unwrap(),
        )
    }
}

fn compute_world_transform(take: &Take, frame: usize, name: &str) -> Transform {
    let skeleton = take.clip.skeleton();
    skeleton.compute_world_transform(take.clip.pose(frame), skeleton.find(name).unwrap())
}

fn compute_bone_vector(take: &Take, frame: usize, [from, to]: [&str; 2]) -> Vec3 {
    compute_world_transform(take, frame, to).position - compute_world_transform(take, frame, from).position
}

fn rotate_joint(take: &mut Take, name: &str, rotation_vector: Vec3) {
    let joint = take.clip.skeleton().find(name).unwrap();
    take.clip.poses_mut().for_each(|pose| pose.rotations[joint] *= Quat::from_scaled_axis(rotation_vector));
}

/// Maximum angle, in degrees, between the same bone in `a` and `b`.
fn measure_max_angle(a: &Take, b: &Take, joints: [&str; 2]) -> f32 {
    let angle = |frame: usize| {
        compute_bone_vector(a, frame, joints).angle(&compute_bone_vector(b, frame, joints)).to_degrees()
    };
    (0..a.clip.frame_count()).map(angle).fold(0.0, f32::max)
}

fn measure_max_distance(a: &Take, b: &Take) -> f32 {
    let (a, b) = (a.clip.positions(), b.clip.positions());
    a.as_flat().iter().zip(b.as_flat()).map(|(a, b)| (a - b).norm()).fold(0.0, f32::max)
}

/// Returns the same motion with each joint's X axis along its bone, so that the rest pose is not anatomical.
fn convert_to_bone_axes(original: &Take) -> Take {
    let skeleton = original.clip.skeleton();
    let axes = |joint: Option<usize>| {
        let child = joint.and_then(|joint| skeleton.children(joint).first());
        let direction = child.map_or(Vec3::x(), |&child| skeleton.rest_pose().translations[child]);
        gambol_motion::math::rotation_between(
            Vec3::x(),
            Vec3::ith(direction.iamax(), direction[direction.iamax()]),
        )
    };
    let joints =
        skeleton.joints().map(|joint| Joint { offset: axes(joint.parent).inverse() * joint.offset, ..joint });
    let mut clip = original.clip.clone().with_skeleton(Arc::new(Skeleton::new(joints).unwrap())).unwrap();
    for pose in clip.poses_mut() {
        for (joint, &parent) in skeleton.parents().iter().enumerate() {
            pose.rotations[joint] = axes(parent).inverse() * pose.rotations[joint] * axes(Some(joint));
            pose.translations[joint] = axes(parent).inverse() * pose.translations[joint];
        }
    }
    create_take(clip)
}

#[test]
fn retargeting_to_same_rig_preserves_motion() {
    let source = generate_walk();
    let result = retarget(&source, &create_take(Sample::Wave.clip())).unwrap();
    // The foot lock may move knees and feet by a few centimetres.
    for (name, tolerance) in [("Head_End", 0.01), ("LeftHand_End", 0.01), ("LeftToeBase_End", 0.035)] {
        let distance = |frame: usize| {
            (compute_world_transform(&source, frame, name).position
                - compute_world_transform(&result, frame, name).position)
                .norm()
        };
        assert!((0..source.clip.frame_count()).all(|frame| distance(frame) < tolerance), "{name}");
    }
}

#[test]
fn result_is_invariant_to_rest_pose() {
    let source = generate_walk();
    let baseline = retarget(&source, &source).unwrap();
    let mut a_pose = SkeletonBuilder::new().build_take(1);
    for (name, angle) in [("LeftArm", -0.8), ("RightArm", 0.8)] {
        rotate_joint(&mut a_pose, name, Vec3::z() * angle);
    }
    let a_pose = create_take(a_pose.clip.with_rest_pose(a_pose.clip.pose(0)).unwrap().to_empty());
    let bone_aligned = convert_to_bone_axes(&create_take(Sample::Walk.clip()));
    for (from, to) in
        [(&source, &a_pose), (&source, &bone_aligned), (&convert_to_bone_axes(&source), &source)]
    {
        let distance = measure_max_distance(&baseline, &retarget(from, to).unwrap());
        assert!(distance < 0.025, "{distance}");
    }
}

#[test]
fn half_leg_length_halves_root_motion_without_footskate() {
    let source = generate_walk();
    let target = SkeletonBuilder::new()
        .map_offsets(&["LeftLeg", "RightLeg", "Foot"], |offset| offset / 2.0)
        .build_take(0);
    let result = retarget(&source, &target).unwrap();
    let last = source.clip.frame_count() - 1;
    let displacement = |take: &Take| {
        project_to_ground(
            compute_world_transform(take, last, "Hips").position
                - compute_world_transform(take, 0, "Hips").position,
        )
    };
    assert!((displacement(&result) - displacement(&source) / 2.0).norm() < 0.01);
    assert!(measure_max_angle(&source, &result, ["LeftArm", "LeftForeArm"]) < 0.1);

    let contacts = Contacts::detect(&source.clip, &source.rig);
    for (foot, leg) in result.rig.legs().enumerate() {
        let points = result.clip.compute_joint_positions(&leg.extremity);
        assert!(points.as_flat().iter().all(|point| point.y > -0.002));
        for frame in contacts.stances(foot).into_iter().flat_map(|stance| stance.start + 1..stance.end) {
            let displacements = points[frame]
                .iter()
                .zip(&points[frame - 1])
                .map(|(current, previous)| project_to_ground(current - previous).norm());
            assert!(displacements.fold(f32::INFINITY, f32::min) < 0.002, "frame {frame}");
            assert!(points[frame].iter().any(|point| point.y < 0.1), "frame {frame}");
        }
    }
}

#[test]
fn foot_with_steeper_bone_stays_flat() {
    let steep =
        SkeletonBuilder::new().map_offsets(&["ToeBase"], |offset| offset - Vec3::y() * 7.0).build_take(0);
    let result = retarget(&create_take(Sample::Stand.clip()), &steep).unwrap();
    for name in ["LeftFoot", "RightFoot", "LeftToeBase"] {
        assert!(
            (compute_world_transform(&result, 10, name).rotation * Vec3::y()).angle(&Vec3::y()) < 0.03,
            "{name}"
        );
    }
}

#[test]
fn bend_is_distributed_over_extra_spine_and_neck_joints() {
    let mut source = SkeletonBuilder::new().build_take(1);
    ["Spine", "Spine1", "Spine2", "Neck", "Head"]
        .iter()
        .for_each(|name| rotate_joint(&mut source, name, Vec3::x() * 0.3));
    let target = SkeletonBuilder::new()
        .split_bone("Spine1", "A")
        .split_bone("Spine2", "B")
        .split_bone("Head", "C")
        .build_take(0);
    let result = retarget(&source, &target).unwrap();
    for name in ["Spine", "A", "Spine1", "B", "Spine2", "Neck", "C", "Head"] {
        let bend = result.clip.rotations()[0][result.clip.skeleton().find(name).unwrap()].angle();
        assert!((0.05..0.31).contains(&bend), "{name} bends {bend}");
    }
    assert!(
        angle_between(
            compute_world_transform(&source, 0, "Head").rotation,
            compute_world_transform(&result, 0, "Head").rotation
        ) < 1e-3
    );
    assert!(measure_max_angle(&source, &result, ["Hips", "Neck"]) < 2.0);
}

#[test]
fn twist_is_transferred_to_hand_and_distributed_over_twist_joints() {
    let mut source = SkeletonBuilder::new().build_take(1);
    rotate_joint(&mut source, "LeftHand", Vec3::x());
    rotate_joint(&mut source, "RightArm", Vec3::x());
    let leaf_twist = SkeletonBuilder::new().add_chain("ForeArm", "Roll", &[[19.125, 0.0, 0.0]]).add_chain(
        "Arm",
        "Sleeve",
        &[[7.25, 0.0, 0.0]],
    );
    let inline_twist =
        SkeletonBuilder::new().split_bone("LeftHand", "LeftRoll1").split_bone("RightHand", "RightRoll1");
    for (target, twists) in [
        (leaf_twist, &[("LeftRoll1", 0.75), ("RightSleeve1", 0.25), ("LeftSleeve1", 0.0)][..]),
        (inline_twist, &[("LeftRoll1", 0.75)]),
    ] {
        let result = retarget(&source, &target.build_take(0)).unwrap();
        for &(name, twist) in
            twists.iter().chain(&[("LeftForeArm", 0.0), ("LeftHand", 1.0), ("RightHand", 1.0)])
        {
            let expected = Quat::from_scaled_axis(Vec3::x() * twist);
            assert!(
                angle_between(compute_world_transform(&result, 0, name).rotation, expected) < 0.03,
                "{name}"
            );
        }
    }
}

#[test]
fn fingers_are_mapped_by_position() {
    let mut source = SkeletonBuilder::new().add_fingers([0, 1, 2]).build_take(1);
    rotate_joint(&mut source, "LeftB2", -Vec3::z());
    rotate_joint(&mut source, "LeftA2", Vec3::y() * 0.5);
    let mut target = SkeletonBuilder::new().add_fingers([2, 0, 1]);
    target.0.iter_mut().for_each(|joint| joint.name.insert_str(0, "other:"));
    let result = retarget(&source, &target.build_take(0)).unwrap();
    for joints in [["LeftA2", "LeftA3"], ["LeftB1", "LeftB2"], ["LeftB3", "LeftB4"], ["LeftC3", "LeftC4"]] {
        assert!(measure_max_angle(&source, &result, joints) < 0.1, "{joints:?}");
    }
}

#[test]
fn palm_forward_rest_pose_is_rotated_palm_down() {
    let mut target = SkeletonBuilder::new().add_fingers([0, 1, 2]).build_take(1);
    ["LeftHand", "RightHand"].iter().for_each(|name| rotate_joint(&mut target, name, -Vec3::x() * 1.5));
    let target = create_take(target.clip.with_rest_pose(target.clip.pose(0)).unwrap());
    let result = retarget(&SkeletonBuilder::new().build_take(1), &target).unwrap();
    assert!(compute_bone_vector(&result, 0, ["LeftC1", "LeftB1"]).angle(&Vec3::z()) < 0.01);
}

#[test]
fn long_arms_bend_to_avoid_floor_penetration() {
    let target =
        SkeletonBuilder::new().map_offsets(&["ForeArm", "Hand"], |offset| offset * 2.5).build_take(0);
    let result = retarget(&create_take(Sample::Stand.clip()), &target).unwrap();
    assert!(compute_world_transform(&result, 5, "LeftHand_End").position.y.abs() < 0.005);
}

#[test]
fn root_follows_ground_projection_and_ik_bones_follow_feet() {
    let baseline = SkeletonBuilder::new().build_take(1);
    let mut joints =
        SkeletonBuilder::new().map_offsets(&["Hips"], |_| Vec3::y() * 190.0).split_bone("Hips", "Root");
    joints.0[0].offset = Vec3::zeros();
    let ankle = compute_bone_vector(&baseline, 0, ["Hips", "LeftFoot"]) * 100.0 + Vec3::y() * 95.0;
    joints.0.push(Joint::new("Marker", Some(0), ankle));
    let mut clip = joints.build_take(4).into_file_clip();
    for (frame, pose) in clip.poses_mut().enumerate() {
        pose.translations[0].z += frame as f32;
        pose.translations[1].y -= frame as f32;
    }
    let result = retarget(&generate_walk(), &create_take(clip)).unwrap();
    let [root, hips, ik_bone, foot] = ["Root", "Hips", "Marker", "LeftFoot"]
        .map(|name| compute_world_transform(&result, 30, name).position);
    assert!(root.y == 0.0 && project_to_ground(root - hips).norm() < 0.03 && (ik_bone - foot).norm() < 1e-4);
}

#[test]
fn source_heading_is_preserved_for_any_target_orientation() {
    let (source, mut target) = (generate_walk(), SkeletonBuilder::new().build_take(1));
    target.clip.pose_mut(0).rotations[0] = rotation_from_yaw(2.0);
    let target = create_take(target.clip.with_rest_pose(target.clip.pose(0)).unwrap());
    assert!(
        measure_max_angle(&source, &retarget(&source, &target).unwrap(), ["LeftUpLeg", "RightUpLeg"]) < 0.1
    );
}

#[test]
fn joint_map_overrides_mapping_and_exported_map_round_trips() {
    let source = generate_walk();
    let baseline = Retargeter::new(&SkeletonBuilder::new().split_bone("Spine1", "A").build_take(0)).unwrap();
    let apply_map = |map: &JointMap| baseline.clone().with_map(map)?.apply(&source);
    assert_eq!(apply_map(&baseline.compute_joint_map(&source).unwrap()), baseline.apply(&source));

    let parse_map = |text: &str| toml::from_str::<JointMap>(&format!("[joints]\n{text}")).unwrap();
    let result = apply_map(&parse_map("Head = 'LeftHand'\nRightHand = ''")).unwrap();
    assert!(
        angle_between(
            compute_world_transform(&result, 9, "Head").rotation,
            compute_world_transform(&source, 9, "LeftHand").rotation
        ) < 0.01
    );
    assert!(
        angle_between(
            compute_world_transform(&result, 9, "RightHand").rotation,
            compute_world_transform(&result, 9, "RightForeArm").rotation
        ) < 0.03
    );
    for text in ["Haed = 'Neck'", "Neck = 'Haed'"] {
        assert!(matches!(
            apply_map(&parse_map(text)),
            Err(RetargetError::UnknownJoint { joint, .. }) if joint.suggestions[0] == "Head"
        ));
    }
}

#[test]
fn posterior_spine_offset_does_not_tilt_pelvis() {
    let source = SkeletonBuilder::new().map_offsets(&["Spine"], |_| Vec3::new(0.0, 3.0, -10.0));
    let source = source.map_offsets(&["Spine1", "Spine2", "Shoulder"], |offset| offset + Vec3::z() * 3.5);
    let result =
        retarget(&convert_to_bone_axes(&source.build_take(1)), &SkeletonBuilder::new().build_take(0))
            .unwrap();
    assert!(compute_world_transform(&result, 0, "Hips").rotation.angle() < 0.3);
    assert!(compute_bone_vector(&result, 0, ["Hips", "Neck"]).angle(&Vec3::y()) < 0.1);
}

#[test]
fn short_clips_keep_frame_count() {
    let source = generate_walk();
    for frame_count in 0..4 {
        let result = retarget(&source.with_clip(source.clip.slice(0..frame_count)), &source).unwrap();
        assert!(result.clip.frame_count() == frame_count && result.clip.poses().all(|pose| pose.is_finite()));
    }
}

#[test]
fn incompatible_inputs_are_rejected() {
    let source = generate_walk();
    let legless = SkeletonBuilder(SkeletonBuilder::new().0[..6].to_vec()).build_take(1);
    assert_eq!(retarget(&source, &legless), Err(RetargetError::NoLegs("figure".into())));
    assert_eq!(retarget(&legless, &source), Err(RetargetError::NoLegs("figure".into())));

    let mut hints = Hints::default();
    [hints.rig.left_front_leg, hints.rig.right_front_leg] = ["Left", "Right"]
        .map(|side| Some(["Arm", "ForeArm", "Hand"].map(|name| format!("{side}{name}")).into()));
    let quadruped = Take::new("beast", Sample::Walk.clip(), &hints).unwrap();
    let expected =
        Err(RetargetError::MorphologyMismatch { quadruped: "beast".into(), biped: "figure".into() });
    assert_eq!((retarget(&quadruped, &source), retarget(&source, &quadruped)), (expected.clone(), expected));

    let mut with_gap = source.clone();
    with_gap.clip.pose_mut(5).translations[0].x = f32::NAN;
    assert_eq!(retarget(&with_gap, &source), Err(RetargetError::Gap { name: "figure".into(), frame: 5 }));
}
