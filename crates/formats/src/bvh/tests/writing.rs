use std::sync::Arc;

use gambol_motion::{Joint, Skeleton};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;

const ORDERS: &[&str] = &["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"];

/// Creates a clip in which one joint follows the Euler angles in `curve`.
fn create_rotation_clip(axes: &str, curve: impl Iterator<Item = [f64; 3]>) -> Clip {
    let rows: Vec<String> = curve.map(|[a, b, c]| format!("{a} {b} {c}")).collect();
    parse_clip(&create_bvh(
        "",
        &format_rotation_channels(axes),
        &rows.iter().map(String::as_str).collect::<Vec<_>>(),
    ))
}

fn parse_rows(text: &str) -> Vec<Vec<f64>> {
    let rows = text.lines().skip_while(|line| !line.starts_with("Frame Time")).skip(1);
    rows.map(|row| row.split(' ').map(|token| token.parse().unwrap()).collect()).collect()
}

fn compute_max_step(text: &str) -> f64 {
    let rows = parse_rows(text);
    rows.windows(2)
        .flat_map(|pair| pair[0].iter().zip(&pair[1]).map(|(a, b)| (a - b).abs()))
        .fold(0.0, f64::max)
}

#[test]
fn curves_are_continuous_through_gimbal_lock_and_past_360_degrees() {
    for axes in ORDERS {
        let source = create_rotation_clip(
            axes,
            (0..400).map(f64::from).map(|step| [30.0 + 3.0 * step, 2.0 * step, -20.0 - step]),
        );
        let text = format_clip(&source);
        assert!(compute_max_step(&text) < 5.01, "{axes}");
        assert!(
            parse_rows(&text)[399].iter().zip([1227.0, 798.0, -419.0]).all(|(a, b)| (a - b).abs() < 1e-3),
            "{axes}"
        );
        assert_same_motion(&parse_clip(&text), &source);
    }
}

#[test]
fn curves_that_start_in_gimbal_lock_are_continuous() {
    for axes in ORDERS {
        let middle_angle = |step: f64| 90.0 - (step - 10.0).max(0.0);
        let source = create_rotation_clip(
            axes,
            (0..20).map(f64::from).map(|step| [25.0 + step, middle_angle(step), 70.0]),
        );
        assert!(compute_max_step(&format_clip(&source)) < 1.1, "{axes}");
        assert_same_motion(&parse_clip(&format_clip(&source)), &source);
    }
}

#[test]
fn channels_are_added_only_when_the_motion_requires_them() {
    let mut source = parse_clip(&create_bvh("Yposition", "Zrotation Yrotation", &["5 170 100", "6 -20 -95"]));
    assert_eq!(parse_rows(&format_clip(&source)), [[5.0, 170.0, 100.0], [6.0, 340.0, 265.0]]);
    assert!(format_clip(&source).contains("OFFSET 1 0 3"));
    source.pose_mut(1).rotations[1] = compose_euler_rotation("X", &[1.0]);
    source.pose_mut(1).translations[1].z += 0.01;
    assert!(
        format_clip(&source)
            .contains("CHANNELS 6 Xposition Yposition Zposition Zrotation Yrotation Xrotation")
    );
    assert_same_motion(&parse_clip(&format_clip(&source)), &source);
}

#[test]
fn constant_translation_becomes_the_offset() {
    let mut source = parse_clip(&create_sample_bvh());
    source.poses_mut().for_each(|pose| pose.translations[1].y = 12.0);
    assert!(format_clip(&source).contains("OFFSET 0 12 0\n\t\tCHANNELS 3"));
}

#[test]
fn rest_rotations_and_invalid_names_preserve_world_positions() {
    let add_rest_rotation = |joint| Joint { rotation: compose_euler_rotation("XZ", &[40.0, 70.0]), ..joint };
    let names = [("a {\nb", None), ("left", Some(0)), ("", Some(0)), ("below left", Some(1))];
    let skeleton = Skeleton::new(
        names.map(|(name, parent)| add_rest_rotation(Joint::new(name, parent, Vec3::new(1.0, 2.0, 0.0)))),
    );
    let mut source = Clip::from_rest_pose(Arc::new(skeleton.unwrap()), 30.0, 2).unwrap();
    source.pose_mut(1).rotations[1] = compose_euler_rotation("Y", &[50.0]);
    let round_tripped = parse_clip(&format_clip(&source));
    let joints =
        ["a __b", "left", "joint_2", "below left"].map(|name| round_tripped.skeleton().find(name).unwrap());
    assert!(
        round_tripped
            .compute_joint_positions(&joints)
            .as_flat()
            .iter()
            .zip(source.positions().as_flat())
            .all(|(a, b)| (a - b).norm() < 1e-4)
    );
    assert!(parse_rows(&format_clip(&source))[0][3..].iter().all(|&angle| angle == 0.0));
}

#[test]
fn scales_are_written_only_with_scale_channels() {
    let scaled = parse_clip(&create_bvh(ROOT_CHANNELS, "Xscale Yscale Zscale", &["0 0 0 0 0 0 1 2 1"]));
    assert_eq!(parse_clip(&format_clip(&scaled)).scales(), scaled.scales());
    let without_channels =
        parse_clip(&create_sample_bvh()).slice(0..1).with_scales(scaled.scales().unwrap().clone()).unwrap();
    assert!(!format_clip(&without_channels).contains("scale"));
    assert_same_motion(&parse_clip(&format_clip(&without_channels)), &without_channels);
}

#[test]
fn streaming_writes_the_same_bytes_and_validates_blocks() {
    let source = create_rotation_clip("ZXY", (0..50).map(f64::from).map(|step| [20.0 * step, step, 0.0]));
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes, &source.slice(0..7), 50).unwrap();
    let mut mismatched = source.slice(0..1);
    mismatched.pose_mut(0).translations[0].x += 1.0;
    std::assert_matches!(writer.write(&mismatched), Err(WriteError::MissingChannel(joint)) if joint == "Hips");
    [0..7, 7..7, 7..50].into_iter().for_each(|block| writer.write(&source.slice(block)).unwrap());
    writer.finish().unwrap();
    assert_eq!(bytes, to_bytes(&source).unwrap());
    std::assert_matches!(
        Writer::new(Vec::new(), &source, 1).unwrap().finish(),
        Err(WriteError::FrameCountMismatch { .. })
    );
}

#[test]
fn non_finite_values_are_rejected() {
    let mut source = parse_clip(&create_sample_bvh());
    source.pose_mut(2).translations[1].x = f32::NAN;
    assert_eq!(
        to_bytes(&source).unwrap_err().to_string(),
        "joint \"Chest\" has a non-finite or out-of-range value at frame 2"
    );
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn any_rotation_round_trips_in_any_order(
        axes in select(ORDERS),
        outer in (-180.0..180.0, -180.0..180.0),
        middle in prop_oneof![-180.0..180.0, 89.99..90.01, -90.001..-89.999],
    ) {
        let source = create_rotation_clip(axes, [[0.0; 3], [outer.0, middle, outer.1]].into_iter());
        assert_same_motion(&parse_clip(&format_clip(&source)), &source);
    }
}
