use gambol_motion::math::{angle_between, rotation_from_yaw, to_rotation_vector};
use gambol_motion::{Frames, Quat};
use rand::{RngExt, SeedableRng};

use super::*;

const KNEES: [usize; 2] = [4, 5];
const LEFT_SHOULDER: usize = 16;

/// Generates a body that yaws through a full turn while it flexes and hyperextends its knees and elbows, and
/// twists its thighs and upper arms.
fn generate_test_clip(joint_count: usize) -> Clip {
    let mut clip = Clip::from_rest_pose(smpl::build_template(joint_count).skeleton, 60.0, 240).unwrap();
    for (frame, pose) in clip.poses_mut().enumerate() {
        let time = frame as f32 / 60.0;
        let (wave, bend) = ((2.0 * time).sin(), 0.9 + (3.0 * time).sin());
        pose.translations[0] = Vec3::new(time, 0.93, 0.3 * wave);
        pose.rotations[0] = rotation_from_yaw(2.0 * time) * Quat::from_euler_angles(0.1 * wave, 0.0, 0.0);
        for joint in [3, 6, 9] {
            pose.rotations[joint] = Quat::from_euler_angles(0.1, 0.15 * wave, 0.0);
        }
        for (side, sign) in [(0, 1.0), (1, -1.0)] {
            pose.rotations[1 + side] =
                Quat::from_euler_angles(-0.4 * bend, 0.0, 0.1 * sign) * rotation_from_yaw(0.4 * wave);
            pose.rotations[4 + side] = Quat::from_euler_angles(0.7 * bend, 0.0, 0.0);
            pose.rotations[16 + side] = Quat::from_euler_angles(0.8 * wave, 0.3, sign * time.cos());
            pose.rotations[18 + side] = rotation_from_yaw(-sign * bend);
        }
    }
    clip
}

fn extract_points(clip: &Clip, joint_count: usize, transform: impl FnMut(&Vec3) -> Vec3) -> MarkerSequence {
    let positions = clip
        .compute_joint_positions(&(0..joint_count).collect::<Vec<_>>())
        .as_flat()
        .iter()
        .map(transform)
        .collect();
    MarkerSequence {
        names: Vec::new(),
        frame_rate: Some(clip.frame_rate()),
        positions: Frames::from_flat(positions, joint_count),
    }
}

fn compute_max_residual(clip: &Clip, points: &MarkerSequence) -> f32 {
    let actual = extract_points(clip, points.positions.width(), |point| *point).positions;
    actual.as_flat().iter().zip(points.positions.as_flat()).map(|(a, b)| (a - b).norm()).fold(0.0, f32::max)
}

fn compute_max_rotation_step(clip: &Clip) -> f32 {
    let (rotations, joint_count) = (clip.rotations().as_flat(), clip.skeleton().joint_count());
    rotations.iter().zip(&rotations[joint_count..]).map(|(a, b)| angle_between(*a, *b)).fold(0.0, f32::max)
}

#[test]
fn positions_and_twists_are_recovered_and_knees_are_hinges() {
    for joint_count in [22, 24] {
        let ground_truth = generate_test_clip(joint_count);
        let points = extract_points(&ground_truth, joint_count, |point| *point);
        let FitResult { clip, warnings, .. } = fit_skeleton(&points, &FitOptions::default()).unwrap();
        assert!(warnings.is_empty() && compute_max_residual(&clip, &points) < 1e-4, "{warnings:?}");
        assert!(compute_max_rotation_step(&clip) < 0.1, "{}", compute_max_rotation_step(&clip));
        for frame in 0..clip.frame_count() {
            assert!(
                KNEES
                    .iter()
                    .all(|&knee| to_rotation_vector(clip.rotations()[frame][knee]).yz().norm() < 0.03)
            );
            let shoulder_rotation = |clip: &Clip| {
                clip.skeleton().compute_world_transform(clip.pose(frame), LEFT_SHOULDER).rotation
            };
            assert!(
                angle_between(shoulder_rotation(&clip), shoulder_rotation(&ground_truth)) < 0.3,
                "frame {frame}"
            );
        }
    }
}

#[test]
fn unit_and_up_axis_are_preserved() {
    let coordinate_system = CoordinateSystem { unit: Unit::Millimetre, up: Axis::Z };
    let points = extract_points(&generate_test_clip(22), 22, |point| {
        CoordinateSystem::STANDARD.convert_point(coordinate_system, *point)
    });
    let fitted = fit_skeleton(&points, &FitOptions::default()).unwrap();
    assert!(fitted.up == Axis::Z && compute_max_residual(&fitted.clip, &points) < 0.1);
}

#[test]
fn left_handed_and_camera_axes_are_corrected() {
    let ground_truth = extract_points(&generate_test_clip(22), 22, |point| *point);
    for (signs, warning) in
        [([-1.0, 1.0, 1.0], FitWarning::LeftHanded), ([1.0, -1.0, -1.0], FitWarning::UpsideDown)]
    {
        let points =
            extract_points(&generate_test_clip(22), 22, |point| point.component_mul(&Vec3::from(signs)));
        let fitted = fit_skeleton(&points, &FitOptions::default()).unwrap();
        assert_eq!(fitted.warnings, [warning]);
        assert!(compute_max_residual(&fitted.clip, &ground_truth) < 1e-4);
    }
}

#[test]
fn noise_causes_no_flips() {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(3);
    let points = extract_points(&generate_test_clip(22), 22, |point| {
        point + Vec3::from_fn(|_, _| rng.random_range(-0.002..0.002))
    });
    let clip = fit_skeleton(&points, &FitOptions::default()).unwrap().clip;
    assert!(compute_max_rotation_step(&clip) < 0.25 && compute_max_residual(&clip, &points) < 0.012);
}

#[test]
fn rotating_bend_plane_of_nearly_straight_elbow_does_not_twist_arm() {
    let mut ground_truth = generate_test_clip(22);
    for (frame, pose) in ground_truth.poses_mut().enumerate() {
        let (sin, cos) = (frame as f32 * 0.1).sin_cos();
        pose.rotations[LEFT_SHOULDER + 2] = Quat::from_scaled_axis(Vec3::new(0.0, cos, sin) * 0.2);
    }
    let points = extract_points(&ground_truth, 22, |point| *point);
    let clip = fit_skeleton(&points, &FitOptions::default()).unwrap().clip;
    assert!(
        compute_max_rotation_step(&clip) < 0.15 && compute_max_residual(&clip, &points) < 1e-4,
        "{}",
        compute_max_rotation_step(&clip)
    );
}

#[test]
fn gaps_are_interpolated_and_occluded_knee_preserves_foot_position() {
    let ground_truth = extract_points(&generate_test_clip(22), 22, |point| *point);
    let mut points = ground_truth.clone();
    (20..45).for_each(|frame| points.positions[frame][KNEES[0]] = MarkerSequence::GAP);
    (100..105).for_each(|frame| points.positions[frame][0] = MarkerSequence::GAP);
    (150..153).for_each(|frame| points.positions[frame].fill(Vec3::zeros()));
    let FitResult { clip, warnings, .. } = fit_skeleton(&points, &FitOptions::default()).unwrap();
    assert_eq!(warnings, [FitWarning::Gaps { position_count: 25 + 5 + 3 * 22 }]);
    assert!(compute_max_residual(&clip, &ground_truth) < 0.06 && compute_max_rotation_step(&clip) < 0.12);
    assert!((clip.positions()[32][7] - ground_truth.positions[32][7]).norm() < 1e-3);
}

#[test]
fn supplied_rig_matches_named_points_in_any_order_and_unit() {
    let mut ground_truth = generate_test_clip(24);
    let order: Vec<usize> = (0..24).rev().collect();
    let names =
        order.iter().map(|&joint| format!("rig:{}", ground_truth.skeleton().name(joint).to_uppercase()));
    let points = MarkerSequence {
        names: names.collect(),
        frame_rate: None,
        positions: ground_truth.compute_joint_positions(&order),
    };
    ground_truth.scale(100.0);
    let rig = Take::new("rig", ground_truth.slice(0..30), &Hints::default()).unwrap();
    let fitted = fit_skeleton(&points, &FitOptions { rig: Some(&rig), up: None }).unwrap();
    assert_eq!(fitted.warnings, [FitWarning::AssumedFrameRate(30.0)]);
    assert!(compute_max_residual(&fitted.clip, &extract_points(&ground_truth, 24, |point| *point)) < 0.01);
}

#[test]
fn points_that_match_no_skeleton_are_rejected() {
    let fit_error = |positions| {
        fit_skeleton(
            &MarkerSequence { names: Vec::new(), frame_rate: None, positions },
            &FitOptions::default(),
        )
        .err()
    };
    let shuffled: Vec<usize> = (0..22).map(|joint| joint * 7 % 22).collect();
    assert_eq!(
        fit_error(generate_test_clip(22).compute_joint_positions(&shuffled)),
        Some(FitError::BoneLengthMismatch)
    );
    assert_eq!(fit_error(Frames::from_element(9, 17, Vec3::x())), Some(FitError::NotSmpl(17)));
    assert_eq!(fit_error(Frames::from_element(9, 22, Vec3::x())), Some(FitError::BoneLengthMismatch));
    assert_eq!(fit_error(Frames::from_element(9, 22, MarkerSequence::GAP)), Some(FitError::NoPositions));
    assert_eq!(fit_error(Frames::new(22)), Some(FitError::NoPositions));
}
