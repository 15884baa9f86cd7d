//! Analytic two-bone inverse kinematics for one leg or arm.

use gambol_motion::math::rotation_between;
use gambol_motion::{Limb, PoseMut, PoseRef, Quat, Skeleton, Transform, Vec3};
use nalgebra::Unit;

/// A limb in one pose, modelled as two bones and a hinge, in world space.
#[derive(Clone, Copy, Debug)]
pub struct TwoBone {
    /// The hip or shoulder.
    pub upper: Transform,
    /// The knee or elbow.
    pub middle: Transform,
    /// The ankle or wrist.
    pub end: Transform,
    /// The unit axis that the limb bends about.
    pub hinge: Vec3,
    /// The hinge angle in radians: zero when straight, negative when hyperextended.
    pub bend: f32,
    /// By the law of cosines, the squared span is `span_squared_offset + span_squared_amplitude * cos(bend)`.
    span_squared_offset: f32,
    span_squared_amplitude: f32,
}

impl TwoBone {
    /// Measures `limb` in `pose`.
    pub fn from_pose(skeleton: &Skeleton, limb: &Limb, pose: PoseRef<'_>) -> Self {
        let upper = skeleton.compute_world_transform(pose, limb.upper);
        let middle = upper * compute_relative_transform(skeleton, pose, limb.upper, limb.middle);
        let end = middle * compute_relative_transform(skeleton, pose, limb.middle, limb.end);
        let hinge = middle.rotation * Vec3::from(limb.hinge_axis);
        let (upper_bone, lower_bone) = (middle.position - upper.position, end.position - middle.position);
        let along_hinge = upper_bone.dot(&hinge) * lower_bone.dot(&hinge);
        let (cos, sin) =
            (upper_bone.dot(&lower_bone) - along_hinge, upper_bone.cross(&lower_bone).dot(&hinge));
        let span_squared_offset = upper_bone.norm_squared() + lower_bone.norm_squared() + 2.0 * along_hinge;
        Self {
            upper,
            middle,
            end,
            hinge,
            bend: sin.atan2(cos),
            span_squared_offset,
            span_squared_amplitude: 2.0 * (cos * cos + sin * sin).sqrt(),
        }
    }

    /// The distance from the upper joint to the end joint at the hinge angle `bend`.
    pub fn compute_span(&self, bend: f32) -> f32 {
        (self.span_squared_offset + self.span_squared_amplitude * bend.cos()).max(0.0).sqrt()
    }

    /// The hinge angle whose span is closest to `span`.
    pub fn compute_bend(&self, span: f32) -> f32 {
        let bend = ((span * span - self.span_squared_offset)
            / self.span_squared_amplitude.max(f32::MIN_POSITIVE))
        .clamp(-1.0, 1.0)
        .acos();
        // A hyperextended joint keeps its sign unless the limb must shorten; then it passes through straight
        // into flexion.
        match self.bend {
            0.0.. => bend,
            _ if bend <= -self.bend => -bend,
            _ => bend + 2.0 * self.bend * (self.bend / bend).powi(4),
        }
    }

    /// Sets the hinge angle to `bend`, aims the limb at the position of `goal` and gives the end joint its
    /// rotation.
    ///
    /// `output` may have been translated since it was measured, if `goal` is translated by the inverse.
    pub fn apply_to_pose(&self, limb: &Limb, output: &mut PoseMut<'_>, bend: f32, goal: Transform) {
        let bend_rotation = Quat::from_axis_angle(&Unit::new_unchecked(self.hinge), bend - self.bend);
        let end = self.middle.position + bend_rotation * (self.end.position - self.middle.position);
        let aim_rotation = rotation_between(end - self.upper.position, goal.position - self.upper.position);
        let mut rotate_joint = |joint: usize, world_rotation: Quat, delta: Quat| {
            output.rotations[joint] *= world_rotation.inverse() * delta * world_rotation;
            output.rotations[joint].renormalize_fast();
        };
        rotate_joint(limb.upper, self.upper.rotation, aim_rotation);
        rotate_joint(limb.middle, self.middle.rotation, bend_rotation);
        rotate_joint(
            limb.end,
            self.end.rotation,
            (aim_rotation * bend_rotation).inverse() * goal.rotation * self.end.rotation.inverse(),
        );
    }
}

/// Moves the end joint of `limb` to the world transform `goal`, or as close as the bone lengths allow.
pub fn solve_two_bone_ik(skeleton: &Skeleton, limb: &Limb, pose: &mut PoseMut<'_>, goal: Transform) {
    let bones = TwoBone::from_pose(skeleton, limb, pose.view());
    bones.apply_to_pose(limb, pose, bones.compute_bend((goal.position - bones.upper.position).norm()), goal);
}

/// The transform of `descendant` in the frame of `ancestor`.
pub(crate) fn compute_relative_transform(
    skeleton: &Skeleton,
    pose: PoseRef<'_>,
    ancestor: usize,
    descendant: usize,
) -> Transform {
    let local_transforms =
        skeleton.ancestors(descendant).take_while(|&joint| joint > ancestor).map(|joint| pose.local(joint));
    local_transforms.reduce(|child, parent| parent * child).unwrap_or_default()
}
