//! Additive blending.

use gambol_motion::math::{smoothstep, to_rotation_vector};
use gambol_motion::{Clip, Placement, PoseMut, Quat, Rig};

use super::input::BlendInput;
use super::weights::WeightSchedule;

/// Duration of the fade where a layer starts or ends inside the result.
const FADE_SECONDS: f32 = 0.3;

/// Adds the difference between each pose of `layer` and its first pose to `result`, from `start_frame` on.
pub(super) fn apply_layer(
    result: &mut Clip,
    layer: &BlendInput<'_>,
    start_frame: usize,
    schedule: &WeightSchedule,
    rig: &Rig,
) {
    let (clip, skeleton) = (&layer.motion.clip, layer.motion.clip.skeleton());
    // A layer contributes the tilt and height of the pelvis, but not its root motion on the ground.
    let remove_root_transform = |pose: &mut PoseMut<'_>| -> Option<Placement> {
        let root_transform =
            layer.joint_mask[rig.pelvis].then(|| rig.compute_root_transform(skeleton, pose.view()))?;
        rig.apply_root_transform(skeleton, pose, root_transform.inverse().to_transform());
        Some(root_transform)
    };
    let (mut reference_pose, mut layer_pose) = (clip.pose(0).to_pose(), clip.pose(0).to_pose());
    remove_root_transform(&mut reference_pose.view_mut());

    for frame in 0..clip.frame_count().min(result.frame_count() - start_frame) {
        let fade = compute_fade(clip, start_frame, result.frame_count(), frame);
        layer_pose.view_mut().copy_from(clip.pose(frame));
        remove_root_transform(&mut layer_pose.view_mut());

        let (weights, mut pose) =
            (schedule.evaluate((start_frame + frame) as f64), result.pose_mut(start_frame + frame));
        let root_transform = remove_root_transform(&mut pose);
        for joint in (0..skeleton.joint_count()).filter(|&joint| layer.joint_mask[joint]) {
            let gain = weights(layer.index, joint) * fade;
            let rotation_delta =
                to_rotation_vector(reference_pose.rotations[joint].inverse() * layer_pose.rotations[joint]);
            pose.rotations[joint] *= Quat::from_scaled_axis(rotation_delta * gain);
            pose.translations[joint] +=
                (layer_pose.translations[joint] - reference_pose.translations[joint]) * gain;
        }
        if let Some(root_transform) = root_transform {
            rig.apply_root_transform(skeleton, &mut pose, root_transform.to_transform());
        }
    }
}

/// Computes the weight of `frame` of a `layer` that starts at `start_frame` of a result of `frame_count` frames.
pub(super) fn compute_fade(layer: &Clip, start_frame: usize, frame_count: usize, frame: usize) -> f32 {
    let fade_frames = (FADE_SECONDS * layer.frame_rate() as f32).min(layer.frame_count() as f32 / 3.0);
    let ends_early = start_frame + layer.frame_count() < frame_count;
    let fade_in = if start_frame > 0 { smoothstep(frame as f32 / fade_frames) } else { 1.0 };
    let fade_out =
        if ends_early { smoothstep((layer.frame_count() - 1 - frame) as f32 / fade_frames) } else { 1.0 };
    fade_in * fade_out
}
