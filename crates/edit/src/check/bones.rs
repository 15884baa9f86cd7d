//! Detection of bones whose length varies.

use gambol_motion::{Clip, Rig, find_runs};

use crate::repair::{Artifact, ArtifactKind, Magnitude, merge_ranges};

/// Allowed deviation from a bone's reference length: metres at the reference body height, or a fraction of
/// that length, whichever is larger.
const ABSOLUTE_TOLERANCE: f32 = 0.01;
const RELATIVE_TOLERANCE: f32 = 0.04;

/// Finds the frame ranges in which a body bone deviates from its reference length. The reported joint is the
/// bone's child joint.
pub(super) fn find_bone_length_artifacts(clip: &Clip, rig: &Rig) -> Vec<Artifact> {
    let reference_lengths = clip.compute_bone_lengths();
    // Most files have constant translations. One frame-major pass detects that; a pass per bone is slow.
    let (mut artifacts, mut is_animated) = (Vec::new(), vec![false; reference_lengths.len()]);
    for translations in clip.translations().iter() {
        for ((is_animated, translation), first_translation) in
            is_animated.iter_mut().zip(translations).zip(&clip.translations()[0])
        {
            *is_animated |= translation != first_translation;
        }
    }
    for &joint in rig
        .body_joints
        .iter()
        .filter(|&&joint| is_animated[joint] && joint != rig.pelvis && joint != rig.pelvis_height_joint)
    {
        let length_error_at =
            |frame: usize| (clip.translations()[frame][joint].norm() - reference_lengths[joint]).abs();
        let tolerance = (ABSOLUTE_TOLERANCE * rig.scale()).max(RELATIVE_TOLERANCE * reference_lengths[joint]);
        let stretched_ranges =
            find_runs((0..clip.frame_count()).map(|frame| length_error_at(frame) > tolerance));
        artifacts.extend(merge_ranges(stretched_ranges, clip.seconds_to_frames(1.0)).into_iter().map(
            |frames| Artifact {
                kind: ArtifactKind::BoneLength,
                joint: Some(joint),
                magnitude: Magnitude::Metres(frames.clone().map(length_error_at).fold(0.0, f32::max)),
                frames,
            },
        ));
    }
    artifacts
}
