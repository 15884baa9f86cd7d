//! Solves the joints from the root down.
//!
//! Rotations here are *delta rotations*: a joint's world rotation relative to the neutral pose. A joint that
//! keeps its neutral local rotation therefore has its parent's delta rotation, and a neutral world-space
//! vector needs no change of basis.

use gambol_motion::math::{any_orthonormal_vector, median, rotation_between, slerp};
use gambol_motion::{Clip, ClipError, Limb, Quat, Vec3};

use super::model::FitModel;
use super::tracks::{JointTracks, interpolate_gaps};
use super::twist;
use super::wahba::{VectorObservation, are_collinear, compute_angle_vector, solve_wahba};

/// A descendant whose observed position depends on a joint's rotation.
struct WeightedTarget {
    joint: usize,
    neutral: Vec3,
    weight: f32,
}

/// Weight of an indirect descendant's point, relative to 1 for a child's.
const INDIRECT_WEIGHT: f32 = 2e-4;
/// The same weight if its distance to another target is constant, so that the intermediate joints barely
/// rotate.
const RIGID_INDIRECT_WEIGHT: f32 = 0.02;

/// One joint's delta rotation and world position in every frame.
#[derive(Default)]
struct JointSolution {
    rotations: Vec<Quat>,
    positions: Vec<Vec3>,
}

struct Solver<'a> {
    model: &'a FitModel,
    tracks: &'a JointTracks,
    sample: JointTracks,
    frame_rate: f64,
}

/// Returns the fitted clip and the mean residual: the distance from joints to their points.
pub(super) fn solve_clip(
    model: &FitModel,
    tracks: &JointTracks,
    frame_rate: f64,
) -> Result<(Clip, f32), ClipError> {
    let solver = Solver { model, tracks, sample: tracks.sample_frames(), frame_rate };
    let frame_count = tracks.frame_count();
    let identity = JointSolution {
        rotations: vec![Quat::identity(); frame_count],
        positions: vec![Vec3::zeros(); frame_count],
    };
    let mut solutions: Vec<JointSolution> = Vec::with_capacity(model.skeleton.joint_count());
    for (joint, parent) in model.skeleton.parents().iter().enumerate() {
        solutions.push(solver.solve_joint(joint, parent.map_or(&identity, |parent| &solutions[parent])));
    }
    distribute_spine_twist(model, &mut solutions);

    let mut clip = Clip::from_rest_pose(model.skeleton.clone(), frame_rate, frame_count)?;
    let (mut residual_sum, mut observation_count) = (0.0, 0_usize);
    for (frame, pose) in clip.poses_mut().enumerate() {
        let world_rotation_of =
            |joint: usize| solutions[joint].rotations[frame] * model.world_transforms[joint].rotation;
        for (joint, parent) in model.skeleton.parents().iter().enumerate() {
            let (parent_inverse, position) =
                (parent.map_or_default(world_rotation_of).inverse(), solutions[joint].positions[frame]);
            pose.rotations[joint] = match model.skeleton.is_end(joint) {
                true => model.neutral_pose.rotations[joint],
                false => Quat::new_normalize((parent_inverse * world_rotation_of(joint)).into_inner()),
            };
            pose.translations[joint] = match model.has_free_translation(joint) {
                true => {
                    parent_inverse
                        * (position
                            - parent.map_or(Vec3::zeros(), |parent| solutions[parent].positions[frame]))
                }
                false => model.neutral_pose.translations[joint],
            };
            if let Some(point) = tracks.get(joint, frame) {
                (residual_sum, observation_count) =
                    (residual_sum + f64::from((point - position).norm()), observation_count + 1);
            }
        }
    }
    Ok((clip, (residual_sum / observation_count.max(1) as f64) as f32))
}

impl Solver<'_> {
    fn solve_joint(&self, joint: usize, parent: &JointSolution) -> JointSolution {
        let (model, tracks) = (self.model, self.tracks);
        let mut positions = self.compute_positions(joint, parent);
        let is_anchor = joint != model.rig.pelvis && model.skeleton.is_descendant_of(model.rig.pelvis, joint);
        let targets = if is_anchor { Vec::new() } else { self.find_targets(joint) };
        let Some(primary) = targets.first() else {
            return JointSolution { rotations: parent.rotations.clone(), positions };
        };

        let hinge_axis = model
            .rig
            .limbs
            .iter()
            .find(|limb| limb.middle == joint)
            .map(|limb| twist::compute_hinge_axis(model, limb));
        let mut observations = Vec::new();
        let mut solve_local_rotation = |frame: usize| {
            self.collect_observations(&mut observations, joint, &targets, frame, positions[frame]);
            let is_fully_observed = observations.len() == targets.len()
                && (!tracks.has_joint(joint) || tracks.get(joint, frame).is_some());
            let parent_rotation = parent.rotations[frame];
            let compute_prior = |observation: &VectorObservation| {
                hinge_axis.map_or(parent_rotation, |hinge| {
                    parent_rotation * solve_hinge_rotation(hinge, parent_rotation, observation)
                })
            };
            is_fully_observed.then(|| {
                parent_rotation.inverse() * solve_wahba(compute_prior(&observations[0]), &observations)
            })
        };
        let local_rotations = Vec::from_fn(tracks.frame_count(), &mut solve_local_rotation);
        let filled = interpolate_gaps(&local_rotations, slerp)
            .unwrap_or_else(|| vec![Quat::identity(); local_rotations.len()]);
        let mut rotations: Vec<Quat> = parent
            .rotations
            .iter()
            .zip(filled)
            .map(|(parent_rotation, local)| parent_rotation * local)
            .collect();

        let limb = model.rig.limbs.iter().find(|limb| limb.upper == joint);
        let has_free_translation = model.has_free_translation(joint);
        for frame in (0..local_rotations.len()).filter(|&frame| local_rotations[frame].is_none()) {
            if has_free_translation && tracks.get(joint, frame).is_none() {
                positions[frame] =
                    self.estimate_position(&targets, frame, rotations[frame]).unwrap_or(positions[frame]);
            }
            self.collect_observations(&mut observations, joint, &targets, frame, positions[frame]);
            if let (Some(limb), true) = (limb, observations.is_empty()) {
                observations.extend(self.infer_middle_joint(limb, frame, positions[frame], rotations[frame]));
            }
            rotations[frame] = solve_wahba(rotations[frame], &observations);
        }
        if are_collinear(primary.neutral, targets.iter().map(|target| target.neutral)) {
            let bone = twist::AimedBone {
                model,
                limb,
                direction: primary.neutral.normalize(),
                parent_rotations: &parent.rotations,
            };
            twist::resolve_twist(&bone, tracks, self.frame_rate, &mut rotations);
        } else if !has_free_translation && targets.iter().all(|target| target.weight == INDIRECT_WEIGHT) {
            twist::smooth_local_rotations(&parent.rotations, self.frame_rate, &mut rotations);
        }
        JointSolution { rotations, positions }
    }

    fn compute_positions(&self, joint: usize, parent: &JointSolution) -> Vec<Vec3> {
        let model = self.model;
        let collect_points =
            || (0..self.tracks.frame_count()).map(|frame| self.tracks.get(joint, frame)).collect::<Vec<_>>();
        let observed_positions = model
            .has_free_translation(joint)
            .then(|| interpolate_gaps(&collect_points(), |from, to, t| from.lerp(&to, t)));
        observed_positions.flatten().unwrap_or_else(|| {
            let bone =
                model.skeleton.parent(joint).map_or(model.world_transforms[joint].position, |parent_joint| {
                    model.neutral_offset(parent_joint, joint)
                });
            parent
                .positions
                .iter()
                .zip(&parent.rotations)
                .map(|(position, rotation)| position + rotation * bone)
                .collect()
        })
    }

    /// Returns, for each branch below `joint`, the first descendant that has a point and does not coincide
    /// with `joint`, sorted by decreasing influence.
    fn find_targets(&self, joint: usize) -> Vec<WeightedTarget> {
        let model = self.model;
        let mut targets = Vec::new();
        let mut pending = model.skeleton.children(joint).to_vec();
        while let Some(descendant) = pending.pop() {
            let neutral = model.neutral_offset(joint, descendant);
            if model.has_free_translation(descendant) {
                continue;
            } else if self.tracks.has_joint(descendant) && neutral.norm() > 1e-3 * model.rig.height {
                let weight =
                    if model.skeleton.parent(descendant) == Some(joint) { 1.0 } else { INDIRECT_WEIGHT };
                targets.push(WeightedTarget { joint: descendant, neutral, weight });
            } else {
                pending.extend(model.skeleton.children(descendant));
            }
        }
        let joints: Vec<usize> = targets.iter().map(|target| target.joint).collect();
        for target in targets.iter_mut().filter(|target| target.weight == INDIRECT_WEIGHT) {
            let keeps_distance = |&other: &usize| {
                let length = model.neutral_offset(target.joint, other).norm();
                let length_errors =
                    self.sample.iter_distances(target.joint, other).map(|distance| (distance - length).abs());
                median(length_errors).is_some_and(|median_error| median_error < 0.01 * length)
            };
            // Hips are rigid relative to the pelvis, regardless of noise.
            let is_hip = model.rig.legs().any(|leg| leg.upper == target.joint);
            if is_hip || joints.iter().take(8).any(keeps_distance) {
                target.weight = RIGID_INDIRECT_WEIGHT;
            }
        }
        let influence = |target: &WeightedTarget| target.weight * target.neutral.norm_squared();
        targets.sort_by(|a, b| influence(b).total_cmp(&influence(a)));
        targets
    }

    /// Fills `observations` with the vectors to the `targets` observed in `frame`, for `joint` solved at
    /// `position`.
    #[inline]
    fn collect_observations(
        &self,
        observations: &mut Vec<VectorObservation>,
        joint: usize,
        targets: &[WeightedTarget],
        frame: usize,
        position: Vec3,
    ) {
        let mut origin = self.tracks.get(joint, frame).unwrap_or(position);
        if let [target] = targets {
            // Aiming from the solved position prevents errors from accumulating along a limb, but is unstable
            // for a short bone.
            let (length_squared, error_squared) =
                (target.neutral.norm_squared(), (position - origin).norm_squared());
            origin = origin.lerp(&position, length_squared / (length_squared + 25.0 * error_squared));
        }
        observations.clear();
        observations.extend(targets.iter().filter_map(|&WeightedTarget { joint, neutral, weight }| {
            Some(VectorObservation { neutral, observed: self.tracks.get(joint, frame)? - origin, weight })
        }));
    }

    /// Returns the joint position that best fits the observed `targets`, given the joint's `rotation`.
    fn estimate_position(&self, targets: &[WeightedTarget], frame: usize, rotation: Quat) -> Option<Vec3> {
        let (mut sum, mut total_weight) = (Vec3::zeros(), 0.0);
        for target in targets {
            if let Some(point) = self.tracks.get(target.joint, frame) {
                (sum, total_weight) =
                    (sum + (point - rotation * target.neutral) * target.weight, total_weight + target.weight);
            }
        }
        (total_weight > 0.0).then(|| sum / total_weight)
    }

    /// Infers an occluded knee or elbow by two-bone IK: the position nearest to `estimate` at which the limb
    /// reaches its end point.
    fn infer_middle_joint(
        &self,
        limb: &Limb,
        frame: usize,
        position: Vec3,
        estimate: Quat,
    ) -> Option<VectorObservation> {
        let (neutral, lower_bone) = (
            self.model.neutral_offset(limb.upper, limb.middle),
            self.model.neutral_offset(limb.middle, limb.end),
        );
        let to_end = self.tracks.get(limb.end, frame)? - position;
        let (axis, upper_length) = (to_end.try_normalize(1e-6)?, neutral.norm());
        let axial_distance = ((to_end.norm_squared() + upper_length * upper_length
            - lower_bone.norm_squared())
            / (2.0 * to_end.norm()))
        .clamp(-upper_length, upper_length);
        let pole_direction = axis.cross(&(estimate * neutral)).cross(&axis).try_normalize(1e-6)?;
        Some(VectorObservation {
            neutral,
            observed: axis * axial_distance
                + pole_direction * (upper_length * upper_length - axial_distance * axial_distance).sqrt(),
            weight: 1.0,
        })
    }
}

/// Returns the rotation about the neutral `hinge` axis that best aligns a bone with `observation`.
fn solve_hinge_rotation(hinge: Vec3, parent_rotation: Quat, observation: &VectorObservation) -> Quat {
    let angle =
        compute_angle_vector(hinge, observation.neutral, parent_rotation.inverse() * observation.observed);
    Quat::from_scaled_axis(hinge * angle.y.atan2(angle.x))
}

/// The points determine only the chest's total twist relative to the pelvis. This distributes it evenly over
/// the spine joints between them.
fn distribute_spine_twist(model: &FitModel, solutions: &mut [JointSolution]) {
    let spine = &model.rig.spine;
    let bones: Vec<(usize, Vec3)> = (spine.windows(2))
        .filter(|pair| model.skeleton.children(pair[0]).len() == 1)
        .filter_map(|pair| Some((pair[0], model.neutral_offset(pair[0], pair[1]).try_normalize(1e-4)?)))
        .collect();
    let Some(&(last, axis)) = bones.last() else { return };
    for frame in 0..solutions[last].rotations.len() {
        let chest =
            solutions[last].rotations[frame].inverse() * solutions[model.rig.chest()].rotations[frame];
        let normal_axis = any_orthonormal_vector(axis);
        let angle = compute_angle_vector(
            axis,
            normal_axis,
            rotation_between(chest * axis, axis) * chest * normal_axis,
        );
        let twist_per_joint = angle.y.atan2(angle.x) / (bones.len() + 1) as f32;
        for (index, &(joint, axis)) in bones.iter().enumerate() {
            solutions[joint].rotations[frame] *=
                Quat::from_scaled_axis(axis * twist_per_joint * (index + 1) as f32);
        }
    }
}
