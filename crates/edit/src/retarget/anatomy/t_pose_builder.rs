//! Builds a T-pose joint by joint, from the pelvis outwards.

use gambol_motion::math::{align_hemisphere, rotation_between};
use gambol_motion::{Axis, Frames, Limb, Pose, Quat, Rig, Side, Skeleton, Take, Transform, Vec3};
use nalgebra::Vector4;

/// Number of poses of the clip that are averaged.
const POSE_SAMPLE_COUNT: usize = 64;

/// All vectors are in world space for the current `pose`. Tolerances are in degrees.
pub(super) struct TPoseBuilder<'a> {
    pub take: &'a Take,
    pub skeleton: &'a Skeleton,
    pub rig: &'a Rig,
    pub pose: Pose,
    /// Whether `pose` was initialized from an authored standing pose, rather than from the mean pose of the
    /// motion.
    pub has_standing_reference: bool,
    /// Whether the joints' local axes are aligned with their bones, and so are anatomically meaningful.
    has_bone_axes: bool,
    /// World transforms of the sampled poses.
    samples: Frames<Transform>,
}

impl<'a> TPoseBuilder<'a> {
    pub fn new(take: &'a Take) -> Self {
        let (skeleton, rig) = (&**take.clip.skeleton(), &*take.rig);
        let mut sampled_clip = take.clip.to_empty();
        take.clip
            .sample_frame_indices(POSE_SAMPLE_COUNT)
            .for_each(|frame| sampled_clip.push(take.clip.pose(frame)));
        let rest = skeleton.rest_pose();
        let translations =
            (0..skeleton.joint_count()).map(|joint| take.compute_median_translation(joint)).collect();
        let pose = Pose { rotations: rest.rotations.to_vec(), translations };
        let samples = sampled_clip.compute_world_transforms();
        let mut builder =
            Self { take, skeleton, rig, pose, has_standing_reference: false, has_bone_axes: false, samples };

        let rest_frame = take.has_rest_frame.then(|| take.clip.pose(0));
        builder.has_standing_reference = [rest].into_iter().chain(rest_frame).any(|candidate| {
            builder.pose.rotations.copy_from_slice(candidate.rotations);
            builder.is_standing()
        });
        if !builder.has_standing_reference && !sampled_clip.is_empty() {
            for (joint, mean) in builder.pose.rotations.iter_mut().enumerate() {
                let aligned =
                    |rotation| align_hemisphere(rotation, sampled_clip.rotations()[0][joint]).coords;
                let sum: Vector4<f32> = sampled_clip.rotations().column(joint).map(aligned).sum();
                *mean = Quat::new_normalize(sum.into());
            }
        }
        let bones = rig.limbs.iter().flat_map(|limb| [(limb.upper, limb.middle), (limb.middle, limb.end)]);
        builder.has_bone_axes = bones.into_iter().all(|(proximal, distal)| {
            find_nearest_axis(
                builder.rotation(proximal).inverse() * builder.vector_between(proximal, distal),
                25.0,
            )
            .is_some()
        });
        builder
    }

    /// Whether the pose is upright and symmetric, for any orientation and arm elevation.
    fn is_standing(&self) -> bool {
        let rig = self.rig;
        let top = rig.head.unwrap_or(rig.chest());
        let (up, left) = (
            (self.position(top) - self.hip_centre()).normalize(),
            self.lateral_axis(&rig.limbs[..2]).normalize(),
        );
        let points_down =
            |leg: &Limb| self.vector_between(leg.end, leg.upper).angle(&up) < 30f32.to_radians();
        let points_up = |&joint: &usize| {
            let bone = self.skeleton.parent(joint).map_or(up, |parent| self.vector_between(parent, joint));
            bone.norm() < 0.04 * rig.height || bone.angle(&up) < 60f32.to_radians()
        };
        let is_mirrored = |pair: &[Limb]| {
            [[pair[0].upper, pair[1].upper], [pair[0].middle, pair[1].middle], [pair[0].end, pair[1].end]]
                .map(|[a, b]| self.vector_between(b, a))
                .iter()
                .all(|offset| offset.dot(&left) > 0.0 && offset.cross(&left).norm() < 0.06 * rig.height)
        };
        !rig.is_quadruped()
            && rig.legs().all(points_down)
            && rig.spine.iter().chain(&rig.neck).chain(&rig.head).skip(1).all(points_up)
            && rig.limbs.chunks(2).all(is_mirrored)
    }

    pub fn position(&self, joint: usize) -> Vec3 {
        self.skeleton.compute_world_transform(self.pose.view(), joint).position
    }

    pub fn rotation(&self, joint: usize) -> Quat {
        self.skeleton.compute_world_transform(self.pose.view(), joint).rotation
    }

    pub fn vector_between(&self, from: usize, to: usize) -> Vec3 {
        self.position(to) - self.position(from)
    }

    /// The midpoint of the hip joints.
    pub fn hip_centre(&self) -> Vec3 {
        (self.position(self.rig.limbs[0].upper) + self.position(self.rig.limbs[1].upper)) / 2.0
    }

    /// The vector from the right limb of `pair` to the left limb.
    pub fn lateral_axis(&self, pair: &[Limb]) -> Vec3 {
        self.vector_between(pair[1].upper, pair[0].upper)
            + 0.001 * self.vector_between(pair[1].middle, pair[0].middle)
    }

    /// Sums `vector` over the sampled poses in the local space of `joint`, and returns the sum in world
    /// space.
    pub fn sum_in_joint_space(&self, joint: usize, vector: impl Fn(&[Transform]) -> Vec3) -> Vec3 {
        let local = self.samples.iter().map(|world| world[joint].rotation.inverse() * vector(world));
        self.rotation(joint) * local.sum::<Vec3>()
    }

    /// Finds the local axis of `joint` within `tolerance` of `direction`. Returns `None` unless
    /// `has_bone_axes`.
    pub fn find_local_axis(&self, joint: usize, direction: Vec3, tolerance: f32) -> Option<Vec3> {
        let axes = self.rotation(joint);
        find_nearest_axis(axes.inverse() * direction, tolerance)
            .filter(|_| self.has_bone_axes)
            .map(|axis| axes * axis)
    }

    /// Returns that axis, or `direction` if there is none.
    pub fn snap_to_local_axis(&self, joint: usize, direction: Vec3, tolerance: f32) -> Vec3 {
        self.find_local_axis(joint, direction, tolerance).unwrap_or(direction)
    }

    /// Resets `joints` to their rest rotations, if `has_bone_axes`.
    pub fn reset_rotations(&mut self, joints: impl IntoIterator<Item = usize>) {
        for joint in joints.into_iter().filter(|_| self.has_bone_axes) {
            self.pose.rotations[joint] = self.skeleton.rest_pose().rotations[joint];
        }
    }

    /// Rotates `joint` and its subtree by the shortest arc from `from` to `to`.
    pub fn aim(&mut self, joint: usize, from: Vec3, to: Vec3) {
        self.rotate(joint, rotation_between(from, to));
    }

    /// Aims `from[0]` at `to[0]`, then rolls about that axis to align `from[1]` with `to[1]`, unless
    /// `from[1]` is nearly parallel to it.
    pub fn align_axes(&mut self, joint: usize, from: [Vec3; 2], to: [Vec3; 2]) {
        let aim_rotation = rotation_between(from[0], to[0]);
        let (side, axis) = (aim_rotation * from[1], to[0]);
        let is_well_conditioned = side.cross(&axis).norm() > 0.15 * side.norm();
        let roll =
            if is_well_conditioned { side.cross(&to[1]).dot(&axis).atan2(side.dot(&to[1])) } else { 0.0 };
        self.rotate(joint, Quat::from_scaled_axis(axis * roll) * aim_rotation);
    }

    fn rotate(&mut self, joint: usize, rotation: Quat) {
        let world = self.rotation(joint);
        self.pose.rotations[joint] *= world.inverse() * rotation * world;
        self.pose.rotations[joint].renormalize();
    }

    /// Aligns the limb's upper bone with `to[0]` and its hinge axis with `to[1]`.
    pub fn align_upper_bone(&mut self, limb: &Limb, to: [Vec3; 2]) {
        // The rig's hinge axis rotates with the forearm, so it is re-estimated in the space of the upper arm.
        let observed_hinge = self.sum_in_joint_space(find_hinge_parent(self.skeleton, limb), |world| {
            let bone = |from: usize, to: usize| normalize_or_zero(world[to].position - world[from].position);
            let normal = bone(limb.upper, limb.middle).cross(&bone(limb.middle, limb.end));
            normal * normal.norm_squared() / self.samples.len() as f32
        });
        self.align_axes(
            limb.upper,
            [
                self.vector_between(limb.upper, limb.middle),
                observed_hinge + limb.kind.hinge_prior_weight() * self.hinge_axis(limb),
            ],
            to,
        );
    }

    /// Aligns the limb's lower bone with `to[0]` and its hinge axis with `to[1]`.
    pub fn align_lower_bone(&mut self, limb: &Limb, to: [Vec3; 2]) {
        self.align_axes(limb.middle, [self.vector_between(limb.middle, limb.end), self.hinge_axis(limb)], to);
    }

    fn hinge_axis(&self, limb: &Limb) -> Vec3 {
        self.rotation(limb.middle) * Vec3::from(limb.hinge_axis)
    }
}

/// Returns the parent of the knee or elbow: the hip or shoulder, or a twist joint below it.
pub(in crate::retarget) fn find_hinge_parent(skeleton: &Skeleton, limb: &Limb) -> usize {
    skeleton.parent(limb.middle).unwrap_or(limb.upper)
}

/// The direction away from the midline, for a character that faces +Z.
pub(super) fn outward_axis(limb: &Limb) -> Vec3 {
    if limb.side == Side::Left { Vec3::x() } else { -Vec3::x() }
}

/// Returns the unit vector, or zero for a degenerate `vector`.
pub(super) fn normalize_or_zero(vector: Vec3) -> Vec3 {
    vector.try_normalize(1e-9).unwrap_or_default()
}

/// Finds the signed coordinate axis within `tolerance` degrees of `direction`.
pub(super) fn find_nearest_axis(direction: Vec3, tolerance: f32) -> Option<Vec3> {
    let index = direction.iamax();
    let axis = Axis::ALL[index].unit_vector() * direction[index].signum();
    (axis.dot(&direction) > tolerance.to_radians().cos() * direction.norm()).then_some(axis)
}
