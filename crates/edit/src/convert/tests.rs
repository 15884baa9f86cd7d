use gambol_motion::math::{project_to_ground, rotation_from_yaw};
use gambol_motion::{Channel, Hints, Quat, Side, Vec3};

use super::*;
use crate::gait::Sample;

fn create_take(clip: Clip) -> Take {
    Take::new("", clip, &Hints::default()).unwrap()
}

fn convert_clip(clip: &Clip, options: &ConvertOptions, range: TimeRange) -> Result<Clip, ConvertError> {
    Conversion::new(NativeTake::new("", clip.clone(), None, &Hints::default()).unwrap(), options)?
        .into_converted_range(range)
        .map(|result| result.take.0.clip)
}

#[track_caller]
fn convert_with(clip: &Clip, configure: impl FnOnce(&mut ConvertOptions)) -> Clip {
    let mut options = ConvertOptions::default();
    configure(&mut options);
    convert_clip(clip, &options, TimeRange::default()).unwrap()
}

/// Asserts that each joint of `subset` has the world trajectory of the same-named joint in `superset`, within
/// 0.1 mm for clips in centimetres.
#[track_caller]
fn assert_same_trajectories(subset: &Clip, superset: &Clip) {
    let (subset_positions, superset_positions) = (subset.positions(), superset.positions());
    for joint in (0..subset.skeleton().joint_count()).filter(|&joint| !subset.skeleton().is_end(joint)) {
        let superset_joint = superset.skeleton().find(subset.skeleton().name(joint)).unwrap();
        assert!(
            subset_positions
                .column(joint)
                .zip(superset_positions.column(superset_joint))
                .all(|(a, b)| (a - b).norm() < 0.01),
            "joint {joint}"
        );
    }
}

/// Returns the same motion on a rig with reoriented joint axes, so that identity rotations give no natural
/// pose.
fn reorient_joint_axes(clip: &Clip, orientation_of: impl Fn(f32) -> Quat) -> Clip {
    let (mut rest_pose, skeleton) = (clip.skeleton().rest_pose().to_pose(), clip.skeleton());
    for (joint, parent) in skeleton.parents().iter().enumerate() {
        let parent_orientation = parent.map_or(Quat::identity(), |parent| orientation_of(parent as f32));
        rest_pose.rotations[joint] = parent_orientation.inverse() * orientation_of(joint as f32);
    }
    clip.with_rest_pose(rest_pose.view()).unwrap()
}

fn create_right_angle_rotation(joint: f32) -> Quat {
    let right_angle = std::f32::consts::FRAC_PI_2;
    Quat::from_euler_angles(
        joint * right_angle,
        (joint / 3.0).floor() * right_angle,
        (joint / 2.0).floor() * right_angle,
    )
}

fn create_arbitrary_rotation(joint: f32) -> Quat {
    Quat::from_euler_angles(joint, 2.3 * joint, 0.7 * joint)
}

#[test]
fn default_options_leave_clip_unchanged() {
    assert_eq!(convert_with(&Sample::Walk.clip(), |_| {}), Sample::Walk.clip());
}

#[test]
fn time_range_is_inclusive_and_bounds_checked() {
    let (walk, options) = (Sample::Walk.clip(), ConvertOptions::default());
    let trim = |start, end| convert_clip(&walk, &options, TimeRange { start: Some(start), end: Some(end) });
    assert_eq!(trim(Time::Seconds(0.5), Time::Frames(20.0)).unwrap(), walk.slice(15..21));
    let conversion = Conversion::new(create_take(walk.clone()).into(), &options).unwrap();
    assert_eq!(conversion.convert_range("1f..1e9s".parse().unwrap()).unwrap().warnings.len(), 1);
    std::assert_matches!(
        trim(Time::Seconds(99.0), Time::Seconds(100.0)),
        Err(ConvertError::TimeOutOfRange { .. })
    );
    std::assert_matches!(trim(Time::Frames(5.0), Time::Frames(4.0)), Err(ConvertError::ReversedRange { .. }));
}

#[test]
fn resampling_preserves_duration_and_excludes_rest_frame() {
    let mut one_second = Sample::Walk.clip().resample(100.0).unwrap().slice(0..101);
    let without_rest = convert_with(&one_second, |options| options.frame_rate = Some(30.0));
    assert_eq!(without_rest.frame_count(), 31);
    let rest = one_second.skeleton().rest_pose().to_pose();
    one_second.pose_mut(0).copy_from(rest.view());
    let with_rest = convert_with(&one_second, |options| options.frame_rate = Some(30.0));
    assert_eq!(with_rest.pose(0), rest.view());
    assert!(
        with_rest.positions()[1].iter().zip(&without_rest.positions()[1]).all(|(a, b)| (a - b).norm() < 0.5)
    );
    assert_eq!(convert_with(&one_second, |options| options.drop_rest_frame = true), one_second.slice(1..101));
}

#[test]
fn unit_up_axis_and_scale_are_applied() {
    let walk = Sample::Walk.clip();
    let result = convert_with(&walk, |options| {
        (options.unit, options.up, options.scale) = (Some(Unit::Metre), Some(Axis::Z), Some(2.0))
    });
    for (actual, original) in result.positions().as_flat().iter().zip(walk.positions().as_flat()) {
        assert!((actual - Vec3::new(original.x, -original.z, original.y) * 0.02).norm() < 1e-4);
    }
}

#[test]
fn mirroring_is_exact_for_any_joint_axes() {
    for sample in [Sample::Wave, Sample::CurveLeft] {
        let clip = sample.clip();
        for source in [
            reorient_joint_axes(&clip, create_right_angle_rotation),
            reorient_joint_axes(&clip, create_arbitrary_rotation),
            clip,
        ]
        .map(create_take)
        {
            let mirrored = mirror_take(&source);
            assert_eq!(mirrored.clip.skeleton(), source.clip.skeleton());
            for (actual, original) in mirrored.clip.positions().iter().zip(source.clip.positions().iter()) {
                for (joint, &counterpart) in source.rig.mirror_joints.iter().enumerate() {
                    let error = (actual[joint]
                        - Vec3::new(
                            -original[counterpart].x,
                            original[counterpart].y,
                            original[counterpart].z,
                        ))
                    .norm();
                    assert!(
                        error < 0.005,
                        "{}: {} has a position error of {error}",
                        sample.name(),
                        source.clip.skeleton().name(joint)
                    );
                }
            }
        }
    }
}

#[test]
fn generated_t_pose_has_straight_limbs_and_preserves_motion() {
    for source in
        [reorient_joint_axes(&Sample::CurveLeft.clip(), create_arbitrary_rotation), Sample::Run.clip()]
    {
        let result = convert_with(&source, |options| options.rest_pose = Some(RestPose::TPose));
        assert_same_trajectories(&result, &source);
        let rest = result.skeleton().compute_world_transforms(result.skeleton().rest_pose());
        for limb in &create_take(source).rig.limbs {
            let outward = Vec3::x() * if limb.side == Side::Left { 1.0 } else { -1.0 };
            let expected = if limb.kind == gambol_motion::LimbKind::Arm { outward } else { -Vec3::y() };
            assert!((rest[limb.end].position - rest[limb.upper].position).angle(&expected) < 0.01);
            assert!(rest[limb.upper].position.dot(&outward) > 0.0);
        }
    }
}

#[test]
fn a_frame_becomes_the_rest_pose() {
    let wave = Sample::Wave.clip();
    let result =
        convert_with(&wave, |options| options.rest_pose = Some(RestPose::AtTime(Time::Frames(30.0))));
    assert_same_trajectories(&result, &wave);
    assert!(result.rotations()[30][1..].iter().all(|rotation| rotation.imag().norm() < 1e-5));
}

#[test]
fn the_start_moves_to_the_origin() {
    let mut transformed = create_take(Sample::CurveLeft.clip());
    let (skeleton, transform) = (
        transformed.clip.skeleton().clone(),
        gambol_motion::Transform { rotation: rotation_from_yaw(2.0), position: Vec3::x() },
    );
    transformed
        .clip
        .poses_mut()
        .for_each(|mut pose| transformed.rig.apply_root_transform(&skeleton, &mut pose, transform));
    move_start_to_origin(&mut transformed);
    let root_transform = transformed.rig.compute_root_transform(&skeleton, transformed.clip.pose(0));
    assert!(root_transform.position().norm() < 1e-5 && root_transform.yaw.abs() < 1e-5);
}

#[test]
fn root_motion_is_extracted_or_stripped() {
    let curve = Sample::CurveLeft.clip();
    let extracted = convert_with(&curve, |options| options.root_motion = Some(RootMotion::Extract));
    assert_same_trajectories(&curve, &extracted);
    assert!(
        extracted.poses().all(
            |pose| pose.translations[0].y == 0.0 && project_to_ground(pose.translations[1]).norm() < 10.0
        )
    );
    let extracted_twice = convert_with(&extracted, |options| options.root_motion = Some(RootMotion::Extract));
    assert_eq!(extracted_twice.skeleton().names(), extracted.skeleton().names());
    let in_place = convert_with(&curve, |options| options.root_motion = Some(RootMotion::Strip));
    assert!(
        in_place
            .translations()
            .column(0)
            .zip(extracted.translations().column(1))
            .all(|(a, b)| (a - b).norm() < 0.01)
    );
}

#[test]
fn joint_removal_preserves_remaining_trajectories() {
    let wave = Sample::Wave.clip();
    let result = convert_with(&wave, |options| {
        (options.drop, options.dissolve) = (vec!["*hand".into()], vec!["spine1".into()])
    });
    assert_same_trajectories(&result, &wave);
    let find_offset = |clip: &Clip, name| {
        clip.skeleton().find(name).map(|joint| clip.skeleton().rest_pose().translations[joint])
    };
    assert!(find_offset(&result, "Spine1").is_err() && find_offset(&result, "RightHand").is_err());
    assert_eq!(find_offset(&result, "LeftForeArm_End"), find_offset(&wave, "LeftHand"));
}

#[test]
fn renames_support_swaps_and_wildcards_and_reject_duplicates() {
    let apply_renames = |pairs: &[(&str, &str)]| {
        let renames =
            pairs.iter().map(|&(from, to)| Rename { from: from.into(), to: to.into(), is_optional: false });
        let options = ConvertOptions { renames: renames.collect(), ..ConvertOptions::default() };
        convert_clip(&Sample::Stand.clip(), &options, TimeRange::default())
            .map(|clip| clip.skeleton().names().to_vec())
    };
    let names = apply_renames(&[("Hips", "Spine"), ("Spine", "Hips"), ("Left*", "*.L")]).unwrap();
    assert_eq!(names[0], "Spine");
    assert!(names.contains(&"Hand.L_End".into()));
    assert_eq!(apply_renames(&[("Hips", "Head")]), Err(ConvertError::DuplicateName("Head".into())));
    std::assert_matches!(apply_renames(&[("Hops", "a")]), Err(ConvertError::UnknownJoint(_)));
}

#[test]
fn channel_selection_matches_animated_axes() {
    let mut clip = convert_with(&Sample::Walk.clip(), |options| options.channels = Some(ChannelSet::Full));
    assert_eq!(clip.skeleton().channels(2).len(), 6);
    for (frame, pose) in clip.poses_mut().enumerate() {
        (pose.rotations[1], pose.rotations[2]) = (rotation_from_yaw(frame as f32), Quat::identity());
        pose.translations[2].z += frame as f32;
    }
    let minimal = convert_with(&clip, |options| options.channels = Some(ChannelSet::Minimal));
    assert_eq!(
        [1, 2].map(|joint| minimal.skeleton().channels(joint)),
        [[Channel::Rotation(Axis::Y)], [Channel::Position(Axis::Z)]]
    );
    assert_same_trajectories(&minimal, &clip);
    let standard = convert_with(&clip, |options| {
        (options.channels, options.rotation_order) = (Some(ChannelSet::Standard), "xzy".parse().ok())
    });
    assert_eq!(standard.skeleton().channels(1), [Axis::X, Axis::Z, Axis::Y].map(Channel::Rotation));
}
