use gambol_motion::math::{angle_between, rotation_from_yaw};
use gambol_motion::{Axis, CoordinateSystem, Unit, Vec3};

use gambol_motion::Contacts;

use super::*;
use crate::gait::{self, Gait, Sample, Stage};
use crate::normalize::fixtures::*;

fn generate_walk(speed: f32) -> Take {
    generate_source([Stage::moving(speed, 5.0)])
}

fn create_weight_options(weights: &[f32]) -> BlendOptions {
    BlendOptions { weights: vec![WeightKey::fixed(weights)], ..BlendOptions::default() }
}

fn create_layer_options(layer: BlendLayer) -> BlendOptions {
    BlendOptions {
        layers: vec![BlendLayer::default(), layer],
        foot_lock: FootLockMode::Free,
        ..BlendOptions::default()
    }
}

/// Steps per second.
fn measure_cadence(take: &Take) -> f32 {
    let touchdowns: Vec<usize> =
        Contacts::detect(&take.clip, &take.rig).stances(0).iter().map(|stance| stance.start).collect();
    2.0 * 30.0 * (touchdowns.len() - 2) as f32 / (touchdowns[touchdowns.len() - 1] - touchdowns[1]) as f32
}

#[test]
fn out_of_phase_walks_blend_to_intermediate_walk() {
    let sources = [generate_walk(0.9), displace_source(generate_walk(1.7), 11)];
    let (blended, intermediate) =
        (blend(&sources, &BlendOptions::default()).unwrap().take, generate_walk(1.3));
    assert!(blended.clip.duration() > 3.5);
    assert!(
        (measure_speed(&extract_root_path(&blended)) / 1.3 - 1.0).abs() < 0.07,
        "{}",
        measure_speed(&extract_root_path(&blended))
    );
    assert!((measure_cadence(&blended) / measure_cadence(&intermediate) - 1.0).abs() < 0.07);
    assert!(measure_footskate(&blended) < 0.01, "{}", measure_footskate(&blended));
    assert!(measure_max_acceleration(&blended) < measure_max_acceleration(&sources[1]));
}

#[test]
fn full_weight_clip_is_unchanged() {
    let sources = [
        create_source(Sample::TurnLeft.clip()),
        displace_source(generate_source([Stage::moving(1.7, 8.0)]), 7),
    ];
    let result = blend(
        &sources,
        &BlendOptions { foot_lock: FootLockMode::Free, ..create_weight_options(&[3.0, 0.0]) },
    )
    .unwrap();
    let mut original = sources[0].clip.clone();
    original.drop_front(result.timings[0].source_frames[0] as usize);
    assert!(
        result.take.clip.frame_count() > 120 && measure_max_distance(&result.take.clip, &original) < 1e-3
    );
}

#[test]
fn opposite_turns_blend_to_weighted_heading_change() {
    let sources =
        [create_source(Sample::TurnLeft.clip()), displace_source(create_source(Sample::TurnRight.clip()), 5)];
    for (left_weight, expected_degrees) in [(0.5, 0.0), (0.75, 45.0), (0.0, -90.0)] {
        let blended =
            blend(&sources, &create_weight_options(&[left_weight, 1.0 - left_weight])).unwrap().take;
        assert!(
            (measure_total_turn(&blended) - expected_degrees).abs() < 8.0,
            "{left_weight}: {}",
            measure_total_turn(&blended)
        );
        assert!(measure_speed(&extract_root_path(&blended)) > 1.15 && measure_footskate(&blended) < 0.015);
    }
}

#[test]
fn turns_are_aligned_across_several_strides() {
    let generate_turn = |lead_in: f32, degrees| {
        let turn = Stage::moving(1.1, 1.0).turning(degrees);
        generate_source([Stage::moving(1.3, lead_in), turn, Stage::moving(1.3, 6.0 - lead_in)])
    };
    for turn_start in [2.9, 3.4, 4.0] {
        let blended =
            blend(&[generate_turn(1.8, 90.0), generate_turn(turn_start, -90.0)], &BlendOptions::default())
                .unwrap()
                .take;
        let path = extract_root_path(&blended);
        let lateral_deviation =
            path.iter().map(|position| (position.x - path[0].x).abs()).fold(0.0, f32::max);
        assert!(
            lateral_deviation < 0.6 && measure_footskate(&blended) < 0.015,
            "{turn_start}: {lateral_deviation}"
        );
    }
}

#[test]
fn different_skeletons_are_retargeted_to_first_clip() {
    let mut small = generate_walk(1.3);
    small.clip.scale(0.7);
    let small = create_source(small.into_file_clip());
    let blended =
        blend(&[generate_walk(1.3), displace_source(small, 9)], &BlendOptions::default()).unwrap().take;
    assert!(blended.has_compatible_skeleton(&generate_walk(1.3)));
    assert!(
        (measure_speed(&extract_root_path(&blended)) - 1.3).abs() < 0.05
            && measure_footskate(&blended) < 0.01
    );
}

#[test]
fn rotation_is_continuous_across_180_degree_difference() {
    let mut twisted = generate_walk(1.3);
    let hand = twisted.clip.skeleton().find("RightHand").unwrap();
    for (frame, pose) in twisted.clip.poses_mut().enumerate() {
        pose.rotations[hand] *= rotation_from_yaw(3.1 + 0.3 * (frame as f32 / 5.0).sin());
    }
    let blended = blend(&[generate_walk(1.3), twisted], &BlendOptions::default()).unwrap().take.clip;
    let rotations: Vec<_> = blended.rotations().column(hand).collect();
    assert!(rotations.windows(2).all(|pair| angle_between(pair[0], pair[1]) < 0.2));
}

#[test]
fn keyframed_weights_transition_from_walk_to_run() {
    let sources = [generate_walk(1.3), displace_source(generate_source([Stage::moving(3.0, 5.0)]), 4)];
    let create_key = |time, run_weight: f32| WeightKey { time, weights: vec![1.0 - run_weight, run_weight] };
    let weights =
        vec![create_key(KeyTime::Time(Time::Seconds(1.0)), 0.0), create_key(KeyTime::Percent(70.0), 1.0)];
    let blended = blend(&sources, &BlendOptions { weights, ..BlendOptions::default() }).unwrap().take;
    let path = extract_root_path(&blended);
    let [start, end] = [measure_speed(&path[..30]), measure_speed(&path[path.len() * 7 / 10..])];
    assert!((start - 1.3).abs() < 0.05 && (end - 3.0).abs() < 0.1, "{start} {end}");
    assert!(measure_max_acceleration(&blended) < 1.2 * measure_max_acceleration(&sources[1]));
}

#[test]
fn walks_stay_in_phase_when_first_clip_is_idle() {
    let sources = [
        generate_source([Stage::standing(6.0)]),
        generate_walk(1.1),
        displace_source(generate_walk(1.5), 15),
    ];
    let blended = blend(&sources, &create_weight_options(&[0.0, 1.0, 1.0])).unwrap().take;
    assert!(
        (measure_speed(&extract_root_path(&blended)) / 1.3 - 1.0).abs() < 0.07
            && measure_footskate(&blended) < 0.01
    );
}

#[test]
fn match_times_are_interpolated_at_mean_duration() {
    let create_match = |first: f64, second: f64| vec![Time::Frames(first), Time::Frames(second)];
    let match_times = vec![create_match(10.0, 20.0), create_match(40.0, 80.0), create_match(100.0, 110.0)];
    let result = blend(
        &[generate_walk(1.0), generate_walk(1.5)],
        &BlendOptions { match_times, ..BlendOptions::default() },
    )
    .unwrap();
    for (frame, expected_frames) in
        [(0, [0.0, 0.0]), (15, [10.0, 20.0]), (60, [40.0, 80.0]), (105, [100.0, 110.0])]
    {
        assert!(
            (0..2)
                .all(|clip| (result.timings[clip].source_frames[frame] - expected_frames[clip]).abs() < 1e-3),
            "{frame}"
        );
    }
}

#[test]
fn result_is_invariant_to_frame_rate_coordinate_system_and_floor_of_second_clip() {
    let mut other = Gait { frame_rate: 100.0, ..Gait::new([Stage::moving(1.6, 5.0)]) }.clip().unwrap();
    other.poses_mut().for_each(|pose| pose.translations[0] += Vec3::y() * 30.0);
    other.convert_coordinate_system(
        gait::COORDINATE_SYSTEM,
        CoordinateSystem { unit: Unit::Inch, up: Axis::Z },
    );
    let [baseline, converted] = [generate_walk(1.6), create_source(other)]
        .map(|second| blend(&[generate_walk(1.1), second], &BlendOptions::default()).unwrap().take);
    assert_eq!((converted.space, converted.clip.frame_rate()), (gait::COORDINATE_SYSTEM, 30.0));
    assert!(
        measure_max_distance(&baseline.clip, &converted.clip) < 0.03,
        "{}",
        measure_max_distance(&baseline.clip, &converted.clip)
    );
}

#[test]
fn masked_clip_overrides_only_masked_joints() {
    let sources = [generate_walk(1.3), create_source(Sample::Wave.clip())];
    let result = blend(
        &sources,
        &create_layer_options(BlendLayer { joint_mask: vec!["Right Arm".into()], additive_start: None }),
    )
    .unwrap();
    let skeleton = result.take.clip.skeleton();
    for (name, source_index) in [("RightForeArm", 1), ("LeftForeArm", 0), ("RightLeg", 0), ("Hips", 0)] {
        let joint = skeleton.find(name).unwrap();
        for (pose, source_frame) in result.take.clip.poses().zip(&result.timings[source_index].source_frames)
        {
            let expected = sources[source_index].clip.sample(source_frame / 30.0);
            assert!(angle_between(pose.rotations[joint], expected.rotations[joint]) < 0.05, "{name}");
        }
    }
}

#[test]
fn additive_layer_preserves_base_locomotion() {
    let sources =
        [generate_source([Stage::moving(1.3, 8.0)]), displace_source(create_source(Sample::Wave.clip()), 0)];
    let walk = &sources[0];
    let blend_with_layer = |mask: &[&str]| {
        let layer = BlendLayer {
            joint_mask: mask.iter().map(|&name| name.into()).collect(),
            additive_start: Some(Time::Seconds(1.0)),
        };
        blend(&sources, &create_layer_options(layer)).unwrap().take
    };
    let (upper, whole) = (blend_with_layer(&[]), blend_with_layer(&["whole_body"]));
    let joints = ["RightHand", "Spine2", "LeftFoot"].map(|name| walk.clip.skeleton().find(name).unwrap());
    let (points, original) =
        (upper.clip.compute_joint_positions(&joints), walk.clip.compute_joint_positions(&joints));
    assert_eq!(points.len(), original.len());
    assert!(points[90][0].y > points[90][1].y && original[90][0].y < original[90][1].y);
    assert!(
        points.column(2).zip(original.column(2)).all(|(actual, expected)| (actual - expected).norm() < 1e-4)
    );
    for unaffected_range in [0..31, 181..241] {
        assert!(
            measure_max_distance(
                &whole.clip.slice(unaffected_range.clone()),
                &walk.clip.slice(unaffected_range)
            ) < 1e-4
        );
    }
    assert!(
        extract_root_path(&whole)
            .iter()
            .zip(extract_root_path(walk))
            .all(|(actual, expected)| (actual - expected).norm() < 1e-4)
    );
}

#[test]
fn provided_contacts_override_detection() {
    let create_airborne_source =
        |speed| Take { contacts: Some(Contacts::new_unplanted(151, 2)), ..generate_walk(speed) };
    let result =
        blend(&[create_airborne_source(1.0), create_airborne_source(1.5)], &BlendOptions::default()).unwrap();
    assert!(!result.take.contacts.unwrap().0.as_flat().contains(&true));
}

#[test]
fn invalid_options_are_rejected_with_parameter_name() {
    let sources = [generate_walk(1.0), generate_walk(1.5)];
    let with_keys = |key_times: [KeyTime; 2]| {
        let weights = key_times.map(|time| WeightKey { time, weights: vec![1.0, 1.0] }).into();
        BlendOptions { weights, ..BlendOptions::default() }
    };
    let with_match_times = |rows: &[&[f64]]| {
        let match_times =
            rows.iter().map(|row| row.iter().map(|&seconds| Time::Seconds(seconds)).collect()).collect();
        BlendOptions { match_times, ..BlendOptions::default() }
    };
    let out_of_range = Time::Seconds(9.0);
    for (options, message) in [
        (create_weight_options(&[1.0]), "needs 2 values"),
        (create_weight_options(&[1.0, -0.5]), "is -0.5"),
        (create_weight_options(&[1.0, f32::NAN]), "is NaN"),
        (create_weight_options(&[0.0, 0.0]), "has weight 0"),
        (
            with_keys([KeyTime::Percent(0.0), KeyTime::Time(out_of_range)]),
            "weight key 2 is at 9s, outside the result",
        ),
        (with_keys([KeyTime::Percent(0.0), KeyTime::Percent(101.0)]), "weight key 2 is at 101%"),
        (with_keys([KeyTime::Percent(50.0), KeyTime::Percent(20.0)]), "must be later than weight key 1"),
        (with_match_times(&[&[1.0]]), "match 1 needs 2 values"),
        (with_match_times(&[&[1.0, 1.0], &[2.0, 7.0]]), "match 2 is at 7s, outside clip"),
        (with_match_times(&[&[1.0, 1.0], &[2.0, 0.5]]), "match 2 must be later than match 1"),
        (with_match_times(&[&[0.0, 5.0]]), "does not overlap the other clips"),
        (
            create_layer_options(BlendLayer { joint_mask: vec!["RigthHand".into()], additive_start: None }),
            "nearest names are RightHand",
        ),
        (
            create_layer_options(BlendLayer { joint_mask: Vec::new(), additive_start: Some(out_of_range) }),
            "layer clip is at 9s",
        ),
    ] {
        let error = blend(&sources, &options).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
