//! Artifacts of known magnitude are injected into generated motion, and each stage must recover that motion.

use gambol_motion::math::{median, rotation_from_yaw, smoothstep};
use gambol_motion::{Axis, ClipError, Contacts, CoordinateSystem, Hints, Quat, Unit, Vec3};
use proptest::prelude::*;

use super::fixtures::*;
use super::*;
use crate::check::{ArtifactKind, check_take};
use crate::gait::Sample;

fn clean_with_defaults(take: &Take) -> Take {
    clean_take(take.clone(), &CleanOptions::default()).unwrap().take
}

fn repair_take(take: &mut Take) -> Vec<Range<usize>> {
    repair_artifacts(&mut take.clip, &take.rig)
}

fn erase_frames(take: &mut Take, frames: Range<usize>) {
    for frame in frames {
        let pose = take.clip.pose_mut(frame);
        pose.rotations.fill(Quat::new_unchecked(nalgebra::Quaternion::from_real(f32::NAN)));
        pose.translations[0].fill(f32::NAN);
    }
}

fn freeze_frames(take: &mut Take, frames: Range<usize>) {
    let frozen_pose = take.clip.pose(frames.start - 1).to_pose();
    frames.for_each(|frame| take.clip.pose_mut(frame).copy_from(frozen_pose.view()));
}

#[test]
fn artifact_free_motion_is_nearly_unchanged() {
    for (sample, frame_rate) in Sample::ALL.into_iter().zip([30.0, 120.0, 24.0, 60.0].into_iter().cycle()) {
        let original = generate_take(sample, frame_rate);
        let result = clean_take(original.clone(), &CleanOptions::default()).unwrap();
        assert_eq!((&result.repairs, result.height_offset), (&RepairReport::default(), 0.0), "{sample:?}");
        assert!(compute_mean_distance(&result.take.clip, &original.clip) < 0.002, "{sample:?}");
    }
}

#[test]
fn missing_rows_and_values_are_filled() {
    let original = generate_take(Sample::Walk, 60.0);
    let mut with_gaps = original.clone();
    [0..1, 40..44, 45..47, 358..361].into_iter().for_each(|frames| erase_frames(&mut with_gaps, frames));
    let hand = find_joint(&original, "LeftHand");
    (100..110).for_each(|frame| with_gaps.clip.pose_mut(frame).translations[hand].x = f32::NAN);
    let report = fill_gaps(&mut with_gaps.clip, &with_gaps.rig, &GapOptions::default());
    assert!(compute_max_distance(&with_gaps.clip, &original.clip) < 0.05);
    assert_eq!(with_gaps.clip.pose(44), original.clip.pose(44));
    let locations: Vec<_> =
        report.repaired.iter().map(|artifact| (artifact.joint, artifact.frames.clone())).collect();
    assert_eq!(
        locations,
        [(None, 0..1), (None, 40..44), (None, 45..47), (Some(hand), 100..110), (None, 358..361)]
    );
}

#[test]
fn long_gap_is_filled_and_reported_as_unrepaired() {
    let mut walk = generate_take(Sample::Walk, 30.0);
    erase_frames(&mut walk, 50..100);
    assert!(repair_take(&mut walk).into_iter().eq(Some(50..100)));
    assert!(walk.clip.poses().all(|pose| pose.is_finite()));
    erase_frames(&mut walk, 0..181);
    assert_eq!(clean_take(walk, &CleanOptions::default()), Err(CleanError::NoMotion));
}

#[test]
fn dropouts_are_filled_and_stillness_is_not() {
    let original = generate_take(Sample::Walk, 60.0);
    let mut frozen = original.clone();
    freeze_frames(&mut frozen, 100..105);
    freeze_frames(&mut frozen, 200..201);
    assert!(compute_max_distance(&frozen.clip, &original.clip) > 0.1);
    assert_eq!(repair_take(&mut frozen), []);
    assert!(compute_max_distance(&frozen.clip, &original.clip) < 0.03);

    // Playback decelerates to a stop, holds, and accelerates again.
    let mut paused = original.clone();
    for frame in 0..original.clip.frame_count() {
        let ramp_from = |start_frame: usize| smoothstep(frame.saturating_sub(start_frame) as f32 / 120.0);
        original
            .clip
            .sample_into(f64::from(80.0 * (ramp_from(0) + ramp_from(200))), &mut paused.clip.pose_mut(frame));
    }
    assert_eq!(fill_gaps(&mut paused.clip, &paused.rig, &GapOptions::default()), RepairReport::default());
}

#[test]
fn leading_placeholder_frames_and_limb_dropout_are_replaced() {
    let original = generate_take(Sample::Walk, 120.0);
    let (mut corrupted, arm) = (original.clone(), find_joint(&original, "LeftArm"));
    (0..20).for_each(|frame| corrupted.clip.pose_mut(frame).copy_from(original.clip.skeleton().rest_pose()));
    (0..40).for_each(|frame| corrupted.clip.pose_mut(frame).rotations[arm] = Quat::identity());
    assert_eq!(repair_take(&mut corrupted), []);
    assert!(compute_peak_accelerations(&corrupted.clip).into_iter().fold(0.0, f32::max) < 200.0);
    assert!(compute_max_distance(&corrupted.clip.slice(40..100), &original.clip.slice(40..100)) < 1e-5);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn spikes_are_removed_in_any_joint_at_any_frame_rate(
        name in prop::sample::select(vec!["Hips", "Spine1", "Head", "LeftArm", "RightHand", "LeftUpLeg", "RightLeg"]),
        frame_rate in prop::sample::select(vec![30.0, 50.0, 120.0, 240.0]),
        (first_frame, frame_count, axis) in (0usize..80, 1usize..4, 0usize..3),
        degrees in 50.0f32..=180.0,
    ) {
        let original = generate_take(Sample::TurnLeft, frame_rate);
        let mut spiked = original.clone();
        let spike_frames = first_frame + 5..first_frame + 5 + frame_count;
        rotate_joint(&mut spiked, name, spike_frames, Vec3::ith(axis, degrees));
        prop_assert_eq!(repair_take(&mut spiked), []);
        let tolerance = if frame_rate < 100.0 { 0.06 } else { 0.005 };
        prop_assert!(compute_max_distance(&spiked.clip, &original.clip) < tolerance);
    }
}

#[test]
fn translation_and_boundary_spikes_are_removed() {
    let original = generate_take(Sample::Walk, 60.0);
    let mut spiked = original.clone();
    translate_root(&mut spiked, |frame, _| Vec3::new(3.0, -0.5, 0.0) * f32::from(frame == 50 || frame == 51));
    rotate_joint(&mut spiked, "LeftArm", 0..1, Vec3::x() * 70.0);
    rotate_joint(&mut spiked, "Head", 359..361, Vec3::z() * 70.0);
    assert_eq!(repair_take(&mut spiked), []);
    assert!(compute_max_distance(&spiked.clip, &original.clip) < 0.01);
}

#[test]
fn flip_removal_preserves_motion_and_descendants() {
    let original = generate_take(Sample::Walk, 120.0);
    let (mut flipped, knee) = (original.clone(), find_joint(&original, "LeftLeg"));
    rotate_joint(&mut flipped, "LeftUpLeg", 200..290, Vec3::y() * 180.0);
    for frame in 200..290 {
        let rotation = &mut flipped.clip.pose_mut(frame).rotations[knee];
        *rotation = rotation_from_yaw(-std::f32::consts::PI) * *rotation;
    }
    let report = remove_spikes(&mut flipped.clip, &flipped.rig, &SpikeOptions::default());
    let kinds: Vec<_> =
        report.repaired.iter().map(|artifact| (artifact.kind, artifact.frames.clone())).collect();
    assert_eq!(kinds, [(ArtifactKind::Flip, 200..290)]);
    assert!(compute_max_distance(&flipped.clip, &original.clip) < 0.01);
}

#[test]
fn small_discontinuity_is_smoothed_and_large_ones_are_reported() {
    let mut walk = generate_take(Sample::Walk, 60.0);
    let baseline_acceleration = compute_peak_accelerations(&walk.clip).into_iter().fold(0.0, f32::max);
    rotate_joint(&mut walk, "LeftForeArm", 60..361, Vec3::y() * 40.0);
    assert_eq!(repair_take(&mut walk), []);
    assert!(
        compute_peak_accelerations(&walk.clip)
            .into_iter()
            .all(|acceleration| acceleration <= 1.01 * baseline_acceleration)
    );

    translate_root(&mut walk, |frame, _| Vec3::x() * f32::from(frame >= 150));
    rotate_joint(&mut walk, "RightHand", 250..361, Vec3::x() * 175.0);
    let corrupted = walk.clip.clone();
    assert_eq!(repair_take(&mut walk), [149..151, 249..251]);
    assert_eq!(walk.clip, corrupted);
}

#[test]
fn noise_is_removed_in_proportion() {
    for (frame_rate, degrees) in [(30.0, 0.4), (120.0, 0.1), (120.0, 1.0)] {
        let original = generate_take(Sample::Walk, frame_rate);
        let mut noisy = original.clone();
        add_rotation_noise(&mut noisy, degrees);
        let before = compute_mean_distance(&noisy.clip, &original.clip);
        remove_jitter(&mut noisy.clip, &noisy.rig, &JitterOptions::default());
        assert!(compute_mean_distance(&noisy.clip, &original.clip) < 0.75 * before);
        let [actual, expected] =
            [&noisy, &original].map(|take| median(compute_peak_accelerations(&take.clip)).unwrap());
        assert!(actual < 1.5 * expected, "actual {actual}, expected {expected} at {frame_rate} fps");
    }
}

#[test]
fn denoising_preserves_peak_speed() {
    let mut punch = generate_take(Sample::Stand, 120.0);
    for frame in 400..430 {
        let extension = smoothstep((frame - 400) as f32 / 10.0) - smoothstep((frame as f32 - 412.0) / 18.0);
        rotate_joint(&mut punch, "RightForeArm", frame..frame + 1, Vec3::y() * 110.0 * extension);
    }
    let hand = find_joint(&punch, "RightHand");
    let measure_peak_speed = |take: &Take| {
        let points = take.clip.compute_joint_positions(&[hand]);
        points.as_flat().windows(3).map(|window| (window[2] - window[0]).norm()).fold(0.0, f32::max)
    };
    let mut noisy = punch.clone();
    add_rotation_noise(&mut noisy, 0.2);
    let result = clean_with_defaults(&noisy);
    assert!((measure_peak_speed(&result) / measure_peak_speed(&punch) - 1.0).abs() < 0.05);
    assert!(
        median(compute_peak_accelerations(&result.clip)).unwrap()
            < 0.05 * median(compute_peak_accelerations(&noisy.clip)).unwrap()
    );
}

#[test]
fn penetration_floating_and_footskate_are_removed() {
    for height in [-0.3, 0.2] {
        let mut walk = generate_take(Sample::CurveLeft, 30.0);
        add_footskate(&mut walk, 0.12);
        translate_root(&mut walk, |_, _| Vec3::y() * height);
        let result = clean_with_defaults(&walk);
        assert!(
            measure_slide_speed(&walk) > 0.1 && measure_slide_speed(&result) < 0.005,
            "{}",
            measure_slide_speed(&result)
        );
        assert!(compute_sole_heights(&result).iter().all(|sole| (-1e-3..0.05).contains(sole)));
        assert_eq!(check_take(&result, Ground::default()).artifacts, []);
        assert!(compute_max_distance(&clean_with_defaults(&result).clip, &result.clip) < 0.01);
    }
}

/// Raises `sample` by `offset_at(frame)`, and asserts that cleaning changes its sole heights uniformly.
fn assert_heights_preserved(sample: Sample, offset_at: impl Fn(usize) -> f32) {
    let mut raised = generate_take(sample, 60.0);
    translate_root(&mut raised, |frame, _| Vec3::y() * offset_at(frame));
    let changes = compute_sole_heights(&clean_with_defaults(&raised))
        .into_iter()
        .zip(compute_sole_heights(&raised))
        .map(|(after, before)| after - before);
    let (min_change, max_change) = changes.fold((f32::MAX, f32::MIN), |(min_change, max_change), change| {
        (min_change.min(change), max_change.max(change))
    });
    assert!(max_change - min_change < 0.02, "{min_change} to {max_change}");
}

#[test]
fn jumps_stairs_and_slopes_keep_their_heights() {
    assert_heights_preserved(Sample::Stand, |frame| {
        (0.4 - 4.9 * ((frame as f32 - 200.0) / 60.0).powi(2)).max(0.0)
    });
    let stair_height_at =
        |frame: usize| 0.17 * ((frame / 64) as f32 + smoothstep((frame % 64) as f32 / 20.0));
    assert_heights_preserved(Sample::Walk, stair_height_at);
    assert_heights_preserved(Sample::Walk, |frame| -stair_height_at(frame));
    assert_heights_preserved(Sample::Walk, |frame| 0.0005 * frame as f32);
}

#[test]
fn flat_ground_removes_height_drift() {
    let original = generate_take(Sample::Walk, 120.0);
    let mut drifting = original.clone();
    translate_root(&mut drifting, |frame, _| Vec3::y() * 0.0004 * frame as f32);
    let flat = Ground { height: 0.0, is_flat: true };
    assert!(check_take(&drifting, flat).count_artifacts(ArtifactKind::Floating) > 5);
    let result = clean_take(drifting, &CleanOptions { ground: Some(flat), ..Default::default() }).unwrap();
    assert!(compute_mean_distance(&result.take.clip, &original.clip) < 0.02);
    assert_eq!(check_take(&result.take, flat).artifacts, []);
}

#[test]
fn intentional_slide_is_preserved() {
    for speed in [0.1, 1.5] {
        let mut sliding = generate_take(Sample::Stand, 30.0);
        translate_root(&mut sliding, |frame, _| Vec3::z() * speed * frame as f32 / 30.0);
        assert!(compute_max_distance(&clean_with_defaults(&sliding).clip, &sliding.clip) < 0.005);
    }
}

#[test]
fn feet_of_lying_body_are_not_locked() {
    let mut lying = generate_take(Sample::Stand, 30.0);
    for (frame, pose) in lying.clip.poses_mut().enumerate() {
        pose.rotations[0] = Quat::from_scaled_axis(Vec3::x() * -1.55);
        pose.translations[0] = Vec3::new(0.0006 * frame as f32, 0.1, 0.0);
    }
    assert!(Contacts::detect(&lying.clip, &lying.rig).bitmask(100) != 0);
    assert!(compute_max_distance(&clean_with_defaults(&lying).clip, &lying.clip) < 0.005);
}

#[test]
fn supplied_contacts_override_detection() {
    let mut walk = generate_take(Sample::Walk, 30.0);
    add_footskate(&mut walk, 0.1);
    let no_contacts = Contacts::new_unplanted(walk.clip.frame_count(), 2);
    assert!(
        measure_slide_speed(
            &clean_take(
                Take { contacts: Some(no_contacts.clone()), ..walk.clone() },
                &CleanOptions::default()
            )
            .unwrap()
            .take
        ) > 0.1
    );
    std::assert_matches!(
        clean_take(Take { contacts: Some(no_contacts.slice(0..9)), ..walk }, &CleanOptions::default()),
        Err(CleanError::Clip(ClipError::ContactShapeMismatch { .. }))
    );
}

#[test]
fn result_is_independent_of_unit_and_up_axis() {
    let mut walk = generate_take(Sample::TurnRight, 30.0);
    add_footskate(&mut walk, 0.1);
    add_rotation_noise(&mut walk, 0.3);
    rotate_joint(&mut walk, "LeftArm", 40..42, Vec3::x() * 60.0);
    translate_root(&mut walk, |_, _| Vec3::y() * -0.08);
    let [first, second] = [(Unit::Centimetre, Axis::Y), (Unit::Metre, Axis::Z)].map(|(unit, up)| {
        let file_clip = Take { space: CoordinateSystem { unit, up }, ..walk.clone() }.into_file_clip();
        clean_with_defaults(&Take::new("walk", file_clip, &Hints::default()).unwrap())
    });
    assert_eq!(second.space, CoordinateSystem { unit: Unit::Metre, up: Axis::Z });
    assert!(compute_max_distance(&first.clip, &second.clip) < 1e-4);
}

#[test]
fn short_clips_and_huge_values_do_not_panic() {
    let walk = generate_take(Sample::Walk, 30.0);
    for (frame_count, frame_rate) in
        (0..20).flat_map(|frame_count| [0.001, 30.0, 2000.0].map(|frame_rate| (frame_count, frame_rate)))
    {
        let mut short = walk.with_clip(walk.clip.slice(0..frame_count).with_frame_rate(frame_rate).unwrap());
        add_rotation_noise(&mut short, 0.5);
        let ground = Ground { height: 0.0, is_flat: frame_count % 2 == 0 };
        assert_eq!(check_take(&short, ground).contacts.frame_count(), frame_count);
        let result = clean_take(short, &CleanOptions { ground: Some(ground), ..Default::default() });
        assert_eq!(
            result.map(|result| result.take.clip.frame_count()),
            Ok(frame_count),
            "{frame_count} frames at {frame_rate} fps"
        );
    }
    let mut huge = walk.clone();
    translate_root(&mut huge, |frame, _| Vec3::repeat(1e30 * (frame % 7) as f32));
    check_take(&huge, Ground::default());
    let result = clean_take(huge, &CleanOptions::default());
    assert!(result.is_err() || result.unwrap().take.clip.poses().all(|pose| pose.is_finite()));
}
