//! Left-right mirroring on any rig, for any orientation of the joints' local axes.
//!
//! Each joint gets a reflection that maps its local axes to those of its counterpart on the other side. Every
//! reflection in 3D is a negated rotation, so it is stored as that rotation's quaternion.

use std::f32::consts::PI;

use gambol_motion::math::{angle_between, rotation_between};
use gambol_motion::{
    Axis, Contacts, CurveTarget, Model, NodeProperty, Pose, Quat, Rig, Skeleton, Take, Vec3,
};
use nalgebra::{Matrix3, Matrix4, Quaternion, Rotation3, Vector4};

use super::reference_pose;
use crate::parallel;

/// Reflects the motion in the plane X = 0, on the same skeleton. A rest frame is not changed.
pub fn mirror_take(take: &Take) -> Take {
    let (skeleton, rig) = (take.clip.skeleton(), &take.rig);
    let reference_pose = reference_pose::compute_reference_pose(&take.clip);
    let reflections = ReflectionEstimator { take, reference_pose: &reference_pose }.compute_reflections();
    let invert_parent_reflection = |joint| {
        skeleton.parent(joint).map_or(create_reflection(Vec3::x()), |parent| reflections[parent]).inverse()
    };
    let parent_inverses = Vec::from_fn(skeleton.joint_count(), invert_parent_reflection);
    // A bone keeps its own length and mirrors only its deviations; root motion is mirrored entirely.
    let find_base_translations = |joint: usize| {
        let counterpart = rig.mirror_joints[joint];
        let is_animated = || {
            take.clip.sample_frame_indices(reference_pose::SAMPLE_COUNT).any(|frame| {
                take.clip.translations()[frame][counterpart] != reference_pose.translations[counterpart]
            })
        };
        let is_prop = rig.body_joints.binary_search(&joint).is_err() && is_animated();
        let has_root_motion = skeleton.is_descendant_of(rig.pelvis, joint)
            || rig.root_motion_joints.contains(&joint)
            || is_prop;
        if has_root_motion {
            (Vec3::zeros(), Vec3::zeros())
        } else {
            (reference_pose.translations[joint], reference_pose.translations[counterpart])
        }
    };
    let base_translations = Vec::from_fn(skeleton.joint_count(), find_base_translations);
    // `parent_inverse * rotation * reflection` is linear in the rotation, and costs a quarter as a matrix.
    let build_matrix = |joint: usize| {
        let basis = |component: usize| Quaternion::from(Vector4::ith(component, 1.0));
        Matrix4::from_columns(
            &[0, 1, 2, 3]
                .map(|component| (*parent_inverses[joint] * basis(component) * *reflections[joint]).coords),
        )
    };
    let matrices = Vec::from_fn(skeleton.joint_count(), build_matrix);

    let mut result = take.clone();
    parallel::for_each_pose(&mut result.clip, |frame, pose| {
        if frame == 0 && take.has_rest_frame {
            return;
        }
        let source = take.clip.pose(frame);
        for (joint, &counterpart) in rig.mirror_joints.iter().enumerate() {
            if !skeleton.is_end(joint) {
                pose.rotations[joint] =
                    Quat::new_unchecked((matrices[joint] * source.rotations[counterpart].coords).into());
            }
            let (base, delta) =
                (base_translations[joint].0, source.translations[counterpart] - base_translations[joint].1);
            pose.translations[joint] =
                if delta == Vec3::zeros() { base } else { base - parent_inverses[joint] * delta };
        }
    });
    // Legs are listed in pairs, left before right.
    result.contacts = take.contacts.as_ref().map(|contacts| {
        Contacts(contacts.0.select_columns(&Vec::from_fn(contacts.foot_count(), |foot| foot ^ 1)))
    });
    swap_scale_curves(&mut result);
    result
}

/// Moves each joint's scale curve to its counterpart.
fn swap_scale_curves(take: &mut Take) {
    let (mirror_joints, model) = (&take.rig.mirror_joints, take.character.model.as_deref());
    let node_joints = model.filter(|_| !take.curves.is_empty()).map_or_default(Model::compute_node_joints);
    for curve in &mut take.curves {
        match (&mut curve.target, model) {
            (CurveTarget::JointScale(joint), _) => *joint = mirror_joints[*joint],
            (CurveTarget::Node(node, NodeProperty::Scale), Some(model)) => {
                let counterpart =
                    node_joints[*node].map_or(*node, |joint| model.joint_nodes[mirror_joints[joint]]);
                // A rig that mirrors one side with a negative scale keeps it on that side.
                if (model.nodes[counterpart].rest.scale - model.nodes[*node].rest.scale).amax() < 1e-3 {
                    *node = counterpart;
                }
            }
            _ => {}
        }
    }
}

/// Returns the reflection in the plane with the unit normal `normal`.
fn create_reflection(normal: Vec3) -> Quat {
    Quat::new_unchecked(Quaternion::from_imag(normal))
}

/// For axes that follow no convention: returns the reflection nearest to `initial` that maps the longest bone
/// onto its counterpart, twisted to align the hinge axes.
fn build_reflection(initial: Quat, bone_pairs: &[(Vec3, Vec3)], hinge_pair: Option<(Vec3, Vec3)>) -> Quat {
    let Some((bone, counterpart_bone)) = bone_pairs.iter().max_by(|a, b| a.0.norm().total_cmp(&b.0.norm()))
    else {
        return initial;
    };
    let (reflection, axis) =
        (rotation_between(initial * -bone, *counterpart_bone) * initial, counterpart_bone.normalize());
    let project_onto_plane = |hinge: Vec3| hinge - axis * hinge.dot(&axis);
    let compute_twist = |(hinge, counterpart_hinge): (Vec3, Vec3)| {
        let (hinge, counterpart_hinge) =
            (project_onto_plane(reflection * hinge), project_onto_plane(counterpart_hinge));
        hinge.cross(&counterpart_hinge).dot(&axis).atan2(hinge.dot(&counterpart_hinge))
    };
    Quat::from_scaled_axis(axis * hinge_pair.map_or(0.0, compute_twist)) * reflection
}

/// Estimates each joint's reflection.
struct ReflectionEstimator<'a> {
    take: &'a Take,
    reference_pose: &'a Pose,
}

impl ReflectionEstimator<'_> {
    /// Bones that deviate more than this from their mirrored counterparts, in radians, are asymmetric by
    /// design.
    const MAX_ASYMMETRY_ANGLE: f32 = PI / 6.0;

    fn skeleton(&self) -> &Skeleton {
        self.take.clip.skeleton()
    }

    fn rig(&self) -> &Rig {
        &self.take.rig
    }

    fn compute_reflections(&self) -> Vec<Quat> {
        let joint_count = self.skeleton().joint_count();
        let (mut conventions, mut reflections): (Vec<Quat>, Vec<Quat>) = (Vec::new(), Vec::new());
        for joint in 0..joint_count {
            let counterpart = self.rig().mirror_joints[joint];
            let parent_reflection = self
                .skeleton()
                .parent(joint)
                .map_or(create_reflection(Vec3::x()), |parent| conventions[parent]);
            let convention = if counterpart < joint {
                conventions[counterpart].inverse()
            } else {
                self.select_convention(joint, parent_reflection)
            };
            reflections.push(if counterpart < joint {
                reflections[counterpart].inverse()
            } else {
                self.refine_reflection(joint, convention)
            });
            conventions.push(convention);
        }
        reflections
    }

    /// Selects the rig's axis convention at `joint`. Most rigs are symmetric in the rest pose; the others
    /// negate one of a joint's axes, or all three. Bone directions have the highest weight, then the hinge
    /// axis. Any clip may be asymmetric, so the motion decides only when its evidence is strong.
    fn select_convention(&self, joint: usize, parent_reflection: Quat) -> Quat {
        let counterpart = self.rig().mirror_joints[joint];
        let derive_reflection =
            |rotations: &[Quat]| rotations[counterpart].inverse() * parent_reflection * rotations[joint];
        let rest_reflection = derive_reflection(self.skeleton().rest_pose().rotations);
        let motion_reflection = match self.rig().body_joints.binary_search(&joint) {
            Ok(0) => self.compute_lateral_axis().map_or(rest_reflection, create_reflection),
            Ok(_) if !self.rig().limbs.is_empty() => derive_reflection(&self.reference_pose.rotations),
            _ => return rest_reflection,
        };
        let (bone_pairs, hinge_pair) =
            (self.find_bone_pairs(joint), self.find_hinge_axis(joint).zip(self.find_hinge_axis(counterpart)));
        let total_length: f32 = bone_pairs.iter().map(|(bone, _)| bone.norm()).sum();
        let motion_weight = if joint == self.rig().pelvis { 2.0 } else { 0.5 };
        let compute_cost = |&(reflection, prior_cost): &(Quat, f32)| {
            let bone_error: f32 = bone_pairs
                .iter()
                .map(|(bone, counterpart_bone)| bone.norm() * (reflection * -bone).angle(counterpart_bone))
                .sum();
            // A rotation axis is a pseudovector, so the reflection does not negate it.
            let hinge_error = hinge_pair
                .map_or(0.0, |(hinge, counterpart_hinge)| (reflection * hinge).angle(&counterpart_hinge));
            prior_cost
                + 3.0 * bone_error / (total_length + 0.01 * self.rig().height)
                + 0.7 * hinge_error
                + motion_weight * angle_between(reflection, motion_reflection)
        };
        let axis_negations = Axis::ALL.map(|axis| create_reflection(axis.unit_vector())).into_iter();
        let axis_negations = axis_negations
            .chain((counterpart != joint).then(Quat::identity))
            .map(|reflection| (reflection, 0.6));
        let candidates =
            [(rest_reflection, 0.0), (build_reflection(motion_reflection, &bone_pairs, hinge_pair), 1.4)]
                .into_iter()
                .filter_map(|(reflection, prior_cost)| {
                    // A joint in the sagittal plane is its own counterpart, so its reflection must be an
                    // involution.
                    Some((
                        if counterpart == joint {
                            create_reflection(reflection.imag().try_normalize(0.1)?)
                        } else {
                            reflection
                        },
                        prior_cost,
                    ))
                });
        candidates
            .chain(axis_negations)
            .min_by(|a, b| compute_cost(a).total_cmp(&compute_cost(b)))
            .map_or(rest_reflection, |(reflection, _)| reflection)
    }

    /// Returns the reflection nearest to `convention` that maps the joint's bones onto its counterpart's
    /// (regularized orthogonal Procrustes). No actor is exactly symmetric.
    fn refine_reflection(&self, joint: usize, convention: Quat) -> Quat {
        let bone_pairs = self.find_bone_pairs(joint);
        let compute_asymmetry = |(bone, counterpart_bone): &(Vec3, Vec3)| {
            (convention * -bone).cross(counterpart_bone).norm() / (bone.norm() * counterpart_bone.norm())
        };
        let inliers = bone_pairs.iter().filter(|(bone, counterpart_bone)| {
            (convention * -bone).angle(counterpart_bone) < Self::MAX_ASYMMETRY_ANGLE
        });
        if inliers.clone().all(|pair| compute_asymmetry(pair) < 1e-4)
            || self.rig().body_joints.binary_search(&joint).is_err()
        {
            return convention;
        }
        let covariance: Matrix3<f32> =
            inliers.map(|(bone, counterpart_bone)| -counterpart_bone * bone.transpose()).sum();
        let regularization = 0.01 * covariance.norm() + (0.002 * self.rig().height).powi(2);
        let svd = (covariance + convention.to_rotation_matrix().matrix() * regularization).try_svd(
            true,
            true,
            f32::EPSILON,
            100,
        );
        let nearest = svd.and_then(|svd| Some(svd.u? * svd.v_t?)).filter(|matrix| matrix.determinant() > 0.0);
        nearest.map_or(convention, |matrix| {
            Quat::new_normalize(*Quat::from(Rotation3::from_matrix_unchecked(matrix)))
        })
    }

    /// Returns each bone that starts at `joint`, paired with its counterpart.
    fn find_bone_pairs(&self, joint: usize) -> Vec<(Vec3, Vec3)> {
        let is_in_body =
            |child: &&usize| self.rig().body_joints.binary_search(child).is_ok_and(|index| index > 0);
        let has_counterpart = |child: &&usize| {
            self.skeleton().parent(self.rig().mirror_joints[**child]) == Some(self.rig().mirror_joints[joint])
        };
        let children = self.skeleton().children(joint).iter().filter(is_in_body).filter(has_counterpart);
        let pairs = children.map(|&child| {
            (
                self.reference_pose.translations[child],
                self.reference_pose.translations[self.rig().mirror_joints[child]],
            )
        });
        pairs
            .filter(|(bone, counterpart_bone)| {
                bone.norm().min(counterpart_bone.norm()) > 1e-4 * self.rig().height
            })
            .collect()
    }

    /// Returns the axis of the knee or elbow at either end of a limb bone, in the local space of `joint`.
    fn find_hinge_axis(&self, joint: usize) -> Option<Vec3> {
        self.rig().limbs.iter().find_map(|limb| match Vec3::from(limb.hinge_axis) {
            hinge if limb.middle == joint => Some(hinge),
            hinge if self.skeleton().parent(limb.middle) == Some(joint) => {
                Some(self.reference_pose.rotations[limb.middle] * hinge)
            }
            _ => None,
        })
    }

    /// Returns the direction from the right hip to the left, in the local space of the pelvis.
    fn compute_lateral_axis(&self) -> Option<Vec3> {
        let [left, right] = self.rig().limbs.first_chunk()?;
        let world_transform_of =
            |joint| self.skeleton().compute_world_transform(self.reference_pose.view(), joint);
        let lateral = world_transform_of(left.upper).position - world_transform_of(right.upper).position;
        (world_transform_of(self.rig().pelvis).rotation.inverse() * lateral).try_normalize(1e-6)
    }
}
