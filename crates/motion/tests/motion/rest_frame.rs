//! Detection of a synthetic rest frame.

use gambol_motion::{Clip, Vec3};

use crate::fixtures::{CMU, build_take};

/// Builds a walk preceded by one rest pose frame per element of `x_offsets`, which are in centimetres.
fn build_clip_with_rest_frames(x_offsets: &[f32]) -> Clip {
    let mut clip = Clip::from_rest_pose(CMU.build_skeleton(), 30.0, x_offsets.len()).unwrap();
    clip.poses_mut().zip(x_offsets).for_each(|(pose, x_offset)| pose.translations[0].x += x_offset);
    for pose in CMU.build_walk_clip().poses() {
        let mut pose = pose.to_pose();
        pose.translations[0] += Vec3::z() * 100.0;
        clip.push(pose.view());
    }
    clip
}

#[test]
fn rest_frame_before_discontinuity_is_detected_and_removed() {
    let take = build_take(build_clip_with_rest_frames(&[0.0]));
    assert!(take.has_rest_frame);
    assert_eq!(take.without_rest_frame().clip, build_take(build_clip_with_rest_frames(&[])).clip);
}

#[test]
fn rest_frame_before_blank_frames_is_detected() {
    assert!(build_take(build_clip_with_rest_frames(&[8.0, 0.0, 0.0, 0.0])).has_rest_frame);
}

#[test]
fn held_pose_or_discontinuity_alone_is_not_a_rest_frame() {
    assert!(!build_take(build_clip_with_rest_frames(&[0.0; 10])).has_rest_frame);
    let mut discontinuous_clip = CMU.build_walk_clip();
    discontinuous_clip.pose_mut(0).translations[0].x += 100.0;
    assert!(!build_take(discontinuous_clip).has_rest_frame);
}
