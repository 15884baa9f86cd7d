//! Frame rate conversion.

use std::f32::consts::TAU;
use std::sync::Arc;

use gambol_motion::math::{angle_between, rotation_from_yaw};
use gambol_motion::{Clip, Joint, Skeleton, Vec3};

/// Builds a one-second, one-joint clip whose x translation and yaw both equal `curve` of the time.
fn build_one_second_clip(frame_rate: f64, curve: impl Fn(f32) -> f32) -> Clip {
    let skeleton = Skeleton::new([Joint::new("point", None, Vec3::zeros())]).unwrap();
    let mut clip = Clip::from_rest_pose(Arc::new(skeleton), frame_rate, frame_rate as usize + 1).unwrap();
    for (frame, pose) in clip.poses_mut().enumerate() {
        let value = curve(frame as f32 / frame_rate as f32);
        (pose.translations[0].x, pose.rotations[0]) = (value, rotation_from_yaw(value));
    }
    clip
}

#[test]
fn resampling_preserves_duration() {
    let clip = build_one_second_clip(100.0, |time| time).resample(30.0).unwrap();
    assert_eq!((clip.frame_count(), clip.frame_rate(), clip.duration()), (31, 30.0, 1.0));
}

#[test]
fn resampling_preserves_constant_velocity_up_to_both_ends() {
    for (source_rate, target_rate) in
        [(100.0, 30.0), (120.0, 30.0), (24.0, 30.0), (30.0, 144.0), (50.0, 49.0)]
    {
        let clip = build_one_second_clip(source_rate, |time| 7.0 * time).resample(target_rate).unwrap();
        for (frame, pose) in clip.poses().enumerate() {
            let expected = 7.0 * frame as f32 / target_rate as f32;
            assert!(
                (pose.translations[0].x - expected).abs() < 1e-4,
                "{source_rate} to {target_rate}, frame {frame}"
            );
            assert!(
                angle_between(pose.rotations[0], rotation_from_yaw(expected)) < 5e-3,
                "{source_rate} to {target_rate}, frame {frame}"
            );
        }
    }
}

#[test]
fn downsampling_removes_aliasing_and_preserves_passband() {
    let measure_amplitude = |frequency: f32| {
        let clip =
            build_one_second_clip(120.0, |time| (TAU * frequency * time).cos()).resample(30.0).unwrap();
        clip.translations()
            .column(0)
            .skip(3)
            .take(24)
            .map(|translation| translation.x.abs())
            .fold(0.0, f32::max)
    };
    // Plain decimation by 4 would alias 28 Hz to 2 Hz at full amplitude.
    assert!(measure_amplitude(28.0) < 0.03, "{}", measure_amplitude(28.0));
    assert!((measure_amplitude(2.0) - 1.0).abs() < 0.01, "{}", measure_amplitude(2.0));
}
