//! Each injected artifact is detected at its joint and frames, with no false positives.

use gambol_motion::{Placement, Vec2, Vec3};

use super::*;
use crate::clean::fixtures::*;
use crate::gait::Sample;

fn find_artifacts(take: &Take) -> Vec<Artifact> {
    check_take(take, Ground::default()).artifacts
}

fn find_artifact_kinds(take: &Take) -> Vec<ArtifactKind> {
    let kinds: std::collections::BTreeSet<ArtifactKind> =
        find_artifacts(take).iter().map(|artifact| artifact.kind).collect();
    kinds.into_iter().collect()
}

#[test]
fn generated_motion_has_no_artifacts() {
    for (sample, frame_rate) in Sample::ALL.into_iter().flat_map(|sample| [(sample, 30.0), (sample, 100.0)]) {
        assert_eq!(find_artifacts(&generate_take(sample, frame_rate)), [], "{sample:?} at {frame_rate} fps");
    }
}

#[test]
fn spike_reports_joint_magnitude_and_frames_including_rest_frame() {
    let mut walk = generate_take(Sample::Walk, 60.0);
    rotate_joint(&mut walk, "Head", 70..72, Vec3::x() * 45.0);
    let skeleton = walk.clip.skeleton().clone();
    walk.clip.pose_mut(0).copy_from(skeleton.rest_pose());
    walk.has_rest_frame = true;
    let report = check_take(&walk, Ground::default());
    let [
        Artifact {
            kind: ArtifactKind::Spike,
            joint: artifact_joint,
            frames,
            magnitude: Magnitude::Degrees(degrees),
        },
    ] = &report.artifacts[..]
    else {
        panic!("{:?}", report.artifacts)
    };
    assert_eq!(
        (*artifact_joint, frames.clone(), degrees.round()),
        (Some(find_joint(&walk, "Head")), 70..72, 45.0)
    );
    assert_eq!(report.contacts.frame_count(), walk.clip.frame_count());
}

#[test]
fn footskate_speed_is_measured() {
    let mut walk = generate_take(Sample::Walk, 30.0);
    translate_root(&mut walk, |frame, _| Vec3::x() * 0.1 * frame as f32 / 30.0);
    assert_eq!(find_artifact_kinds(&walk), [ArtifactKind::Sliding]);
    assert!((check_take(&walk, Ground::default()).metrics.slide - 0.1).abs() < 0.015);
}

#[test]
fn height_is_measured_relative_to_ground() {
    for (height, kind) in [(-0.1, ArtifactKind::Penetration), (0.1, ArtifactKind::Floating)] {
        let mut walk = generate_take(Sample::Walk, 30.0);
        translate_root(&mut walk, |_, _| Vec3::y() * height);
        assert_eq!(find_artifact_kinds(&walk), [kind]);
        let metrics = check_take(&walk, Ground::default()).metrics;
        assert!((metrics.floating - metrics.penetration - height).abs() < 0.035, "{metrics:?}");
        assert_eq!(check_take(&walk, Ground { height, is_flat: true }).artifacts, []);
    }
}

#[test]
fn jitter_is_not_classified_as_spike() {
    for frame_rate in [30.0, 120.0] {
        let mut walk = generate_take(Sample::Walk, frame_rate);
        add_rotation_noise(&mut walk, 0.4);
        assert!(
            find_artifact_kinds(&walk).contains(&ArtifactKind::Jitter)
                && !find_artifact_kinds(&walk).contains(&ArtifactKind::Spike)
        );
    }
}

#[test]
fn bone_length_change_is_detected() {
    let mut walk = generate_take(Sample::Walk, 30.0);
    let hand = find_joint(&walk, "LeftHand");
    for frame in 40..80 {
        walk.clip.pose_mut(frame).translations[hand] *= 1.0 + 0.01 * (frame - 40).min(80 - frame) as f32;
    }
    let actual: Vec<_> = find_artifacts(&walk)
        .iter()
        .map(|artifact| (artifact.kind, artifact.joint, artifact.frames.contains(&60)))
        .collect();
    assert_eq!(actual, [(ArtifactKind::BoneLength, Some(hand), true)]);
}

#[test]
fn duplicate_detection_ignores_placement_and_distinguishes_mirror_images() {
    let left_turn = generate_take(Sample::TurnLeft, 30.0);
    let (mut transformed, skeleton) = (left_turn.clone(), left_turn.clip.skeleton().clone());
    let transform = Placement::new(Vec2::new(5.0, -3.0), 1.0).to_transform();
    transformed
        .clip
        .poses_mut()
        .for_each(|mut pose| left_turn.rig.apply_root_transform(&skeleton, &mut pose, transform));
    let takes = [
        left_turn.clone(),
        generate_take(Sample::TurnRight, 30.0),
        transformed,
        generate_take(Sample::Walk, 30.0),
        left_turn,
    ];
    let fingerprints = takes.map(|take| check_take(&take, Ground::default()).fingerprint);
    assert_eq!(find_duplicates(&fingerprints), [None, None, Some(0), None, Some(0)]);
}
