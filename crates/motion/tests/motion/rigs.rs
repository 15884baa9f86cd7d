//! Rig analysis on a range of skeleton layouts.

use std::f32::consts::FRAC_PI_2;
use std::sync::Arc;

use gambol_motion::{Axis, Clip, CoordinateSystem, Joint, LimbKind, Quat, Rig, Side, Skeleton, Unit, Vec3};

use crate::fixtures::{
    DOG, HUMANOIDS, MIXAMO, MMD, RigFixture, SUIT, UNREAL, build_take, replace_names_with_indices,
    with_arbitrary_joint_axes,
};

fn assert_joint_roles(fixture: &RigFixture, rig: &Rig) {
    let [pelvis, chest, head] = fixture.find_joints(fixture.trunk, 0);
    assert_eq!((rig.pelvis, rig.chest(), rig.head), (pelvis, chest, Some(head)), "{}", fixture.description);
    assert_eq!(rig.limbs.len(), 4, "{}", fixture.description);
    for (index, side) in [Side::Left, Side::Right].into_iter().enumerate() {
        let (leg, arm) = (&rig.limbs[index], &rig.limbs[2 + index]);
        let actual = ([leg.upper, leg.middle, leg.end, leg.ball.unwrap()], [arm.upper, arm.middle, arm.end]);
        assert_eq!(
            actual,
            (fixture.find_joints(fixture.leg, index), fixture.find_joints(fixture.arm, index)),
            "{}",
            fixture.description
        );
        assert_eq!((leg.kind, leg.side, arm.side), (LimbKind::Leg, side, side));
        assert_eq!(rig.mirror_joints[arm.end], rig.limbs[3 - index].end);
    }
}

#[test]
fn detects_humanoid_rigs_with_and_without_motion() {
    for fixture in &HUMANOIDS {
        for frame_range in [0..30, 7..8, 0..0] {
            let take = build_take(fixture.build_walk_clip().slice(frame_range));
            assert_joint_roles(fixture, &take.rig);
            assert!(!take.rig.is_quadruped() && !take.has_rest_frame, "{}", fixture.description);
            assert_eq!(
                take.space,
                CoordinateSystem { unit: Unit::Centimetre, up: Axis::Y },
                "{}",
                fixture.description
            );
        }
    }
}

#[test]
fn detection_requires_neither_names_nor_rest_pose() {
    for fixture in &HUMANOIDS {
        assert_joint_roles(fixture, &build_take(replace_names_with_indices(fixture.build_walk_clip())).rig);
        assert_joint_roles(
            fixture,
            &build_take(replace_names_with_indices(with_arbitrary_joint_axes(fixture.build_walk_clip()))).rig,
        );
    }
}

#[test]
fn sides_fall_back_to_joint_names() {
    for fixture in &HUMANOIDS {
        assert_joint_roles(
            fixture,
            &build_take(with_arbitrary_joint_axes(fixture.build_walk_clip()).to_empty()).rig,
        );
    }
}

#[test]
fn motion_takes_precedence_over_swapped_side_names() {
    let mirrored = RigFixture { side_names: ["Right", "Left"], ..SUIT };
    assert_joint_roles(&mirrored, &build_take(mirrored.build_walk_clip()).rig);
}

#[test]
fn hinge_axes_match_knee_and_elbow_flexion_axes() {
    let rig = build_take(MIXAMO.build_walk_clip()).rig;
    for (limb, axis) in rig.limbs.iter().zip([Vec3::x(), Vec3::x(), -Vec3::y(), Vec3::y()]) {
        assert!(Vec3::from(limb.hinge_axis).angle(&axis) < 0.05, "{limb:?}");
    }
}

#[test]
fn hinge_axis_ignores_lateral_deviation_of_straight_elbow() {
    let mut clip = Clip::from_rest_pose(SUIT.build_skeleton(), 30.0, 1).unwrap();
    clip.pose_mut(0).rotations[SUIT.find_joints(["%Elbow"], 0)[0]] = Quat::from_scaled_axis(Vec3::z() * 0.2);
    assert!(Vec3::from(build_take(clip).rig.limbs[2].hinge_axis).angle(&-Vec3::x()) < 0.35);
}

#[test]
fn detects_four_legs_and_tail_on_dog() {
    for clip in [
        DOG.build_walk_clip(),
        replace_names_with_indices(DOG.build_walk_clip()),
        DOG.build_walk_clip().to_empty(),
    ] {
        let rig = build_take(clip).rig;
        assert_joint_roles(&DOG, &rig);
        assert_eq!((rig.legs().count(), rig.tail.len()), (4, 4));
    }
}

#[test]
fn one_centimetre_offset_is_incompatible_on_leg_but_not_on_tail() {
    let is_compatible = DOG.find_joints(["%Leg", "Tail1"], 0).map(|joint| {
        let mut clip = DOG.build_walk_clip();
        clip.poses_mut().for_each(|pose| pose.translations[joint].y += 1.0);
        build_take(clip).has_compatible_skeleton(&build_take(DOG.build_walk_clip()))
    });
    assert_eq!(is_compatible, [false, true]);
}

#[test]
fn prone_human_with_short_legs_is_y_up_biped() {
    let mut clip = SUIT.build_walk_clip();
    let skeleton = clip.skeleton().clone();
    let leg_bones = [0, 1].map(|side| SUIT.find_joints(["%Knee", "%Ankle"], side)).concat();
    for pose in clip.poses_mut() {
        leg_bones.iter().for_each(|&joint| pose.translations[joint] *= 0.7);
        pose.rotations[0] = Quat::from_scaled_axis(Vec3::x() * FRAC_PI_2);
        let heights =
            skeleton.compute_world_transforms(pose.view()).into_iter().map(|joint| joint.position.y);
        pose.translations[0].y -= heights.fold(f32::INFINITY, f32::min);
    }
    let take = build_take(clip);
    assert_joint_roles(&SUIT, &take.rig);
    assert_eq!((take.space.up, take.rig.is_quadruped()), (Axis::Y, false));
}

#[test]
fn root_stores_root_motion_and_pelvis_stores_height() {
    let [root, pelvis, helper] = UNREAL.find_joints(["root", "pelvis", "ik_foot_%"], 0);
    let mut clip = UNREAL.build_walk_clip();
    clip.poses_mut()
        .enumerate()
        .for_each(|(frame, pose)| pose.translations[pelvis].y += (frame as f32).sin());
    let rig = build_take(clip).rig;
    assert_eq!((&rig.root_motion_joints[..], rig.pelvis_height_joint), (&[root][..], pelvis));
    assert!(!rig.body_joints.contains(&root) && !rig.body_joints.contains(&helper));
}

#[test]
fn static_root_is_not_a_root_motion_joint() {
    let mut clip = MMD.build_walk_clip();
    for pose in clip.poses_mut() {
        pose.translations[1].z = std::mem::take(&mut pose.translations[0].z);
    }
    let rig = build_take(clip).rig;
    assert_eq!((rig.root_motion_joints[0], rig.pelvis_height_joint), (1, 1));
}

#[test]
fn single_chain_has_no_limbs() {
    let joints = (0..6usize).map(|index| Joint::new(format!("link{index}"), index.checked_sub(1), Vec3::y()));
    let take = build_take(Clip::from_rest_pose(Arc::new(Skeleton::new(joints).unwrap()), 30.0, 2).unwrap());
    assert_eq!((take.rig.limbs.len(), take.rig.body_joints.len(), take.space.unit), (0, 6, Unit::Centimetre));
}

#[test]
fn collapsed_skeleton_has_no_limbs_until_offsets_are_restored() {
    let mut clip = SUIT.build_walk_clip();
    let skeleton = clip.skeleton().clone();
    for joint in (1..skeleton.joint_count()).filter(|&joint| !skeleton.is_end(joint)) {
        clip.poses_mut().for_each(|pose| pose.translations[joint] = Vec3::zeros());
    }
    assert!(build_take(clip.clone()).rig.limbs.is_empty());
    assert_eq!(clip.restore_bone_offsets(), SUIT.build_walk_clip());
}

#[test]
fn detects_limbs_and_mirror_joints_among_hundreds_of_siblings() {
    let body: Vec<Joint> = MIXAMO.build_skeleton().joints().collect();
    let build_leaf_joints = |count: usize, parent: usize| {
        let build_leaf_joint = move |index: usize| {
            let (side, x) = [("L", 1.0), ("R", -1.0)][index % 2];
            Joint::new(format!("stud_{side}_{}", index / 2), Some(parent), Vec3::x() * x)
        };
        (0..count).map(build_leaf_joint)
    };
    let detect_rig = |joints: Vec<Joint>| {
        build_take(Clip::from_rest_pose(Arc::new(Skeleton::new(joints).unwrap()), 30.0, 1).unwrap()).rig
    };

    let rig = detect_rig(
        body.iter().cloned().chain(build_leaf_joints(400, MIXAMO.find_joints(MIXAMO.trunk, 0)[2])).collect(),
    );
    assert!((0..400).all(|index| rig.mirror_joints[body.len() + index] == body.len() + (index ^ 1)));

    let shift_parent_index = |joint: &Joint| Joint {
        parent: joint.parent.map(|parent| if parent == 0 { 0 } else { parent + 600 }),
        ..joint.clone()
    };
    let joints = [body[0].clone()]
        .into_iter()
        .chain(build_leaf_joints(600, 0))
        .chain(body[1..].iter().map(shift_parent_index));
    assert_eq!(detect_rig(joints.collect()).limbs.len(), 4);
}
