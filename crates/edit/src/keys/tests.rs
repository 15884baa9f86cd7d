use gambol_motion::math::{angle_between, project_to_ground, to_rotation_vector};
use gambol_motion::{Quat, Time, Vec3};

use super::*;
use crate::gait::Sample;
use crate::ik::tests::{create_take, find_joint};

fn try_animate(sequence: &str) -> Result<AnimateResult, SettingError> {
    let mut small = create_take(Sample::Walk);
    small.clip.scale(0.5);
    let takes =
        [("stand", create_take(Sample::Stand)), ("turn", create_take(Sample::TurnLeft)), ("small", small)];
    let sequence = toml::from_str(&format!("clip = 'stand'\n{sequence}")).unwrap();
    animate(&sequence, &takes.map(|(name, take)| (name.into(), take)).into())
}

fn animate_take(sequence: &str) -> Take {
    try_animate(sequence).unwrap().take
}

/// Per frame, the pelvis X in centimetres and the head yaw in degrees, which have the same key values.
fn sample_tracks(settings: &str, extra: &str) -> Vec<[f32; 2]> {
    let key = |(at, value, extra)| {
        format!(
            "{{ at = '{at}f', positions.Hips = [{value}, 90, 0], angles.Head = [0, {value}, 0] {extra} }}"
        )
    };
    let keys = [(0, 0, ""), (10, 10, extra), (20, 50, ""), (40, 40, "")].map(key).join(",");
    let take = animate_take(&format!("{settings}\nkey = [{keys}]"));
    let values = |pose: gambol_motion::PoseRef<'_>| {
        [
            pose.translations[0].x * 100.0,
            to_rotation_vector(pose.rotations[find_joint(&take, "Head")]).y.to_degrees(),
        ]
    };
    take.clip.poses().map(values).collect()
}

#[test]
fn interpolations_match_keys_and_analytic_midpoint() {
    // At frame 15, a cubic gives the mean of 10 and 50 plus an eighth of its tangents' difference.
    let cardinal: f32 = 30.0 + (50.0 / 2.0 - 30.0 / 3.0) / 8.0;
    for (settings, extra, expected) in [
        ("interpolation = 'step'", "", [10.0; 2]),
        ("interpolation = 'linear'", "", [30.0; 2]),
        ("interpolation = 'linear'\nease = 'in'", "", [20.0; 2]),
        ("", ", interpolation = 'linear', ease = [2, 0]", [40.0; 2]),
        ("", "", [cardinal; 2]),
        ("tension = 0.5", "", [cardinal.midpoint(30.0); 2]),
        ("rotations = 'slerp'", "", [cardinal, 30.0]),
        ("interpolation = 'hermite'", "", [30.0; 2]),
        (
            "interpolation = 'hermite'",
            ", velocity.Hips = [240, 0, 0], spin.Head = [0, -120, 0]",
            [40.0, 25.0],
        ),
    ] {
        let tracks = sample_tracks(settings, extra);
        assert_eq!(tracks.len(), 41);
        for (frame, expected) in
            [(0, [0.0; 2]), (10, [10.0; 2]), (15, expected), (20, [50.0; 2]), (40, [40.0; 2])]
        {
            let is_close =
                tracks[frame].iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 0.01);
            assert!(is_close, "{settings}{extra}: {:?} at {frame}f, not {expected:?}", tracks[frame]);
        }
    }
}

#[test]
fn squad_has_continuous_angular_velocity_at_keys_unlike_slerp() {
    let velocity_discontinuity = |rotations: &str| {
        let keys = "{ at = '0s' }, { at = '1s', angles.Head = [60, 0, 0] }, { at = '3s', angles.Head = [60, 80, 20] }";
        let take = animate_take(&format!("rate = 200\nrotations = '{rotations}'\nkey = [{keys}]"));
        let rotation = |frame: usize| take.clip.rotations()[frame][find_joint(&take, "Head")];
        (squad::compute_rotation_delta(rotation(199), rotation(200))
            - squad::compute_rotation_delta(rotation(200), rotation(201)))
        .norm()
            * 200.0
    };
    assert!(velocity_discontinuity("squad") < 0.03 && velocity_discontinuity("slerp") > 1.0);
}

#[test]
fn angles_compose_in_channel_order() {
    let take = animate_take("key = [{ at = '0s', angles.Head = [10, 20, 30] }]");
    let axis_rotation = |axis: Vec3, degrees: f32| Quat::from_scaled_axis(axis * degrees.to_radians());
    let expected =
        axis_rotation(Vec3::z(), 30.0) * axis_rotation(Vec3::x(), 10.0) * axis_rotation(Vec3::y(), 20.0);
    assert!(
        take.clip.frame_count() == 1
            && angle_between(take.clip.rotations()[0][find_joint(&take, "Head")], expected) < 1e-5
    );
}

#[test]
fn clip_frames_provide_hermite_tangents() {
    let key = |at: usize| format!("{{ at = '{at}f', clip = 'turn', frame = '{}f' }}", 60 + at);
    let error = |interpolation: &str| {
        let take =
            animate_take(&format!("interpolation = '{interpolation}'\nkey = [{}, {}]", key(0), key(6)));
        let (actual, source) =
            (take.clip.positions(), create_take(Sample::TurnLeft).clip.slice(60..67).positions());
        assert!(actual[6].iter().zip(&source[6]).all(|(a, b)| (a - b).norm() < 1e-5));
        actual[3].iter().zip(&source[3]).map(|(a, b)| (a - b).norm()).sum::<f32>()
    };
    assert!(error("hermite") < 0.5 * error("linear"));
}

#[test]
fn aligned_frame_has_root_transform_of_previous_key() {
    let take = animate_take(
        "key = [{ at = '0s', frame = '0f' }, { at = '1s', clip = 'turn', frame = '5s', align = true }]",
    );
    let [first, last] =
        [0, 30].map(|frame| take.rig.compute_root_transform(take.clip.skeleton(), take.clip.pose(frame)));
    assert!((first.position() - last.position()).norm() < 1e-4 && (first.yaw - last.yaw).abs() < 1e-4);
}

#[test]
fn pins_are_satisfied_and_feet_stay_planted_between_keys() {
    let pins = "{ joint = 'Hips', move = [0, -35, -10] }, { joint = 'RightHand', position = [-20, 60, 45] }";
    let keys = format!(
        "key = [{{ at = '0s', frame = '0f' }}, {{ at = '1s', pin = [{pins}] }}, {{ at = '1.5s', frame = '0f' }}, {{ at = '3s' }}]"
    );
    let AnimateResult { take, residuals } = try_animate(&keys).unwrap();
    let positions = take.clip.compute_joint_positions(
        &["RightHand", "LeftToeBase", "RightFoot"].map(|name| find_joint(&take, name)),
    );
    assert!(residuals.is_empty() && (positions[30][0] - Vec3::new(-0.2, 0.6, 0.45)).norm() < 1e-4);
    let drift = |foot| {
        positions.column(foot).map(|position| (position - positions[0][foot]).norm()).fold(0.0, f32::max)
    };
    let arm = |frame: usize| take.clip.rotations()[frame][find_joint(&take, "LeftArm")];
    assert_eq!(arm(0), arm(30));
    assert!(drift(1) < 1e-3 && drift(2) < 1e-3, "{} {}", drift(1), drift(2));
}

#[test]
fn explicit_velocity_disables_foot_lock() {
    let keys = "{ at = '0s', velocity.Hips = [0, 200, 0] }, { at = '0.4s', velocity.Hips = [0, -200, 0] }";
    let take = animate_take(&format!("interpolation = 'hermite'\nkey = [{keys}]"));
    let foot = take.clip.compute_joint_positions(&[find_joint(&take, "LeftFoot")]);
    assert!((foot[6][0].y - foot[0][0].y - 0.2).abs() < 1e-4);
}

#[test]
fn unreachable_pin_reports_residual_instead_of_error() {
    let AnimateResult { take, residuals } =
        try_animate("key = [{ at = '0s', pin = [{ joint = 'Head', position = [0, 400, 0] }] }]").unwrap();
    let head = take.clip.positions()[0][find_joint(&take, "Head")];
    assert!((residuals[0].distance - (4.0 - head.y)).abs() < 0.01 && project_to_ground(head).norm() < 0.05);
}

#[test]
fn retiming_follows_integral_of_speed() {
    let walk = create_take(Sample::Walk).clip;
    let is_same_pose = |retimed: &Clip, frame: usize, source: usize| {
        retimed.positions()[frame].iter().zip(&walk.positions()[source]).all(|(a, b)| (a - b).norm() < 1e-4)
    };
    let half_speed =
        retime(&walk, &RetimeOptions { ease: "0.5".parse().unwrap(), duration: None }, 30.0).unwrap();
    assert!(
        half_speed.frame_count() == 361
            && is_same_pose(&half_speed, 100, 50)
            && is_same_pose(&half_speed, 360, 180)
    );
    let options = RetimeOptions { ease: "in".parse().unwrap(), duration: Some(Time::Seconds(2.0)) };
    let eased_in = retime(&walk, &options, 30.0).unwrap();
    assert!(
        eased_in.frame_count() == 61
            && is_same_pose(&eased_in, 0, 0)
            && is_same_pose(&eased_in, 30, 45)
            && is_same_pose(&eased_in, 60, 180)
    );
}

#[test]
fn slow_motion_has_continuous_velocity_at_source_frames() {
    let run = create_take(Sample::Run);
    let slow =
        retime(&run.clip.slice(0..30), &RetimeOptions { ease: "0.1".parse().unwrap(), duration: None }, 30.0)
            .unwrap();
    let max_acceleration = |clip: &Clip| {
        let foot = clip.compute_joint_positions(&[find_joint(&run, "LeftFoot")]);
        foot.as_flat()
            .windows(3)
            .map(|window| (window[0] - 2.0 * window[1] + window[2]).norm())
            .fold(0.0, f32::max)
    };
    // Linear interpolation would leave 1/10 of the peak second difference; a smooth curve leaves about 1/100.
    assert!(max_acceleration(&slow) < 0.04 * max_acceleration(&run.clip));
}

#[test]
fn errors_report_key_path() {
    for (sequence, key) in [
        ("", ""),
        ("rate = 0", "rate"),
        ("key = [{ at = '1s' }, { at = '30f' }]", "key.1.at"),
        ("key = [{ at = '1e30s' }]", "key.0"),
        ("key = [{ at = '0s', angles.Haed = [0, 0, 0] }]", "key.0.angles.Haed"),
        ("key = [{ at = '0s', frame = '1000f' }]", "key.0.frame"),
        ("key = [{ at = '0s', clip = 'turn' }]", "key.0.clip"),
        ("key = [{ at = '0s', clip = 'small', frame = '0f' }]", "key.0.clip"),
        (
            "key = [{ at = '0s', pin = [{ joint = 'Head', move = [0, 0, 1], weight = 0 }] }]",
            "key.0.pin.0.weight",
        ),
        ("key = [{ at = '0s', spin.Head = [0, 0, 1] }, { at = '1s' }]", "key.0.spin"),
        ("tension = 7\nkey = [{ at = '0s' }]", "tension"),
        ("retime.duration = '-1s'", "retime.duration"),
        ("retime.ease = 1e-30", "retime"),
    ] {
        assert_eq!(try_animate(sequence).unwrap_err().key.join("."), key, "{sequence}");
    }
}
