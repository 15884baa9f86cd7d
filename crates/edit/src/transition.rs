//! Crossfade transitions between motions, shared by joins, loops and graph walks.

use gambol_motion::math::{align_hemisphere, smoothstep};
use gambol_motion::{
    Alignment, Clip, Contacts, Frames, Placement, PoseMut, PoseRef, Quat, Rig, Vec3, align_points,
};

/// A clip with its per-frame foot contacts.
#[derive(Clone, Debug, PartialEq)]
pub struct MotionSegment {
    /// In metres with Y up.
    pub clip: Clip,
    /// One row per frame of `clip`.
    pub contacts: Contacts,
}

impl MotionSegment {
    /// Copies the frames in `frame_range`.
    pub fn slice(&self, frame_range: std::ops::Range<usize>) -> Self {
        Self { clip: self.clip.slice(frame_range.clone()), contacts: self.contacts.slice(frame_range) }
    }

    /// Applies a rigid ground-plane transform (yaw and translation) to every frame.
    pub fn apply_placement(&mut self, rig: &Rig, placement: Placement) {
        self.apply_placement_from(0, rig, placement);
    }

    /// Applies a rigid ground-plane transform to `first_frame` and all later frames.
    pub fn apply_placement_from(&mut self, first_frame: usize, rig: &Rig, placement: Placement) {
        let (skeleton, transform) = (self.clip.skeleton().clone(), placement.to_transform());
        self.clip
            .poses_mut()
            .skip(first_frame)
            .for_each(|mut pose| rig.apply_root_transform(&skeleton, &mut pose, transform));
    }
}

/// Computes, for every frame, the world positions of the landmark joints that the pose distance compares.
pub fn compute_landmark_positions(clip: &Clip, rig: &Rig) -> Frames<Vec3> {
    clip.compute_joint_positions(&rig.select_feature_joints(&clip.compute_bone_lengths()))
}

/// Computes the ground-plane transform that aligns `incoming` to `outgoing`, and the residual distance. The
/// two windows must have the same frame count.
pub fn align_windows(rig: &Rig, outgoing: &Clip, incoming: &Clip) -> Alignment {
    let joints = rig.select_feature_joints(&outgoing.compute_bone_lengths());
    align_points(
        outgoing.compute_joint_positions(&joints).as_flat(),
        incoming.compute_joint_positions(&joints).as_flat(),
    )
}

/// Computes the smoothstep weight of the incoming motion at `frame` of a transition. The weight would be 0 at
/// frame -1 and 1 at `frame_count`, with zero slope at both.
pub fn compute_blend_weight(frame: usize, frame_count: usize) -> f32 {
    smoothstep((frame + 1) as f32 / (frame_count + 1) as f32)
}

/// Blends the poses of one transition in frame order.
///
/// Shortest-arc interpolation is discontinuous when the rotations of a joint in the two motions pass through
/// a 180 degree difference, as badly tracked fingers do. Each joint therefore keeps the arc of the previous
/// frame.
#[derive(Clone, Debug, Default)]
pub struct Crossfade {
    /// Per joint, the rotation from the outgoing pose to the incoming pose on the previous frame.
    relative_rotations: Vec<Quat>,
}

impl Crossfade {
    /// Interpolates `pose` towards `incoming` by `weight`, from 0 to 1.
    pub fn blend(&mut self, pose: &mut PoseMut<'_>, incoming: PoseRef<'_>, weight: f32) {
        self.relative_rotations.resize(pose.rotations.len(), Quat::identity());
        let mut long_arc_rotations = Vec::new();
        for (joint, relative) in self.relative_rotations.iter_mut().enumerate() {
            let outgoing = pose.rotations[joint];
            *relative = align_hemisphere(outgoing.inverse() * incoming.rotations[joint], *relative);
            if relative.w < 0.0 {
                let angle = 2.0 * relative.imag().norm().atan2(relative.w);
                let axis = relative.imag().try_normalize(1e-6).unwrap_or_default();
                long_arc_rotations.push((joint, outgoing * Quat::from_scaled_axis(axis * angle * weight)));
            }
        }
        pose.blend(incoming, weight);
        long_arc_rotations.into_iter().for_each(|(joint, rotation)| pose.rotations[joint] = rotation);
    }
}

/// Crossfades `outgoing` into `incoming`, in place. `incoming` must be aligned and have the same frame count.
/// Contacts come from the motion with the larger weight; apply the foot lock afterwards.
pub fn apply_crossfade(outgoing: &mut MotionSegment, incoming: &MotionSegment) {
    let frame_count = outgoing.clip.frame_count().min(incoming.clip.frame_count());
    let mut crossfade = Crossfade::default();
    for frame in 0..frame_count {
        let weight = compute_blend_weight(frame, frame_count);
        crossfade.blend(&mut outgoing.clip.pose_mut(frame), incoming.clip.pose(frame), weight);
        if weight > 0.5 {
            outgoing.contacts.0[frame].copy_from_slice(&incoming.contacts.0[frame]);
        }
    }
}

#[cfg(test)]
mod tests {
    use gambol_motion::Pose;
    use gambol_motion::math::{angle_between, rotation_from_yaw};

    use super::*;

    #[test]
    fn blend_weight_is_symmetric_and_excludes_endpoints() {
        assert!((0..10).all(|frame| {
            (compute_blend_weight(frame, 10) + compute_blend_weight(9 - frame, 10) - 1.0).abs() < 1e-6
        }));
        assert!(compute_blend_weight(0, 10) > 0.0 && compute_blend_weight(0, 10) < 0.03);
    }

    #[test]
    fn crossfade_is_continuous_across_180_degree_difference() {
        let create_pose = |angle: f32| Pose {
            rotations: vec![rotation_from_yaw(angle)],
            translations: vec![Vec3::zeros()],
        };
        let mut crossfade = Crossfade::default();
        for difference in [3.0, 3.1, 3.2, 3.3] {
            let mut blended = create_pose(0.0);
            crossfade.blend(&mut blended.view_mut(), create_pose(difference).view(), 0.5);
            assert!(angle_between(blended.rotations[0], rotation_from_yaw(difference / 2.0)) < 1e-4);
        }
    }
}
