//! The solver's degrees of freedom, with forward kinematics and Jacobians over them.

use std::ops::Range;

use gambol_motion::{PoseMut, PoseRef, Skeleton};

use super::error::MAX_DOF_COUNT;
use super::{Body, IkError, JacobianBlock, JointType, Matrix, Rotation, Vector};

/// One scalar solver variable: a rotation about, or a translation along, an axis of the joint's parent frame.
///
/// The parent frame is used because in the joint's local frame a limb's twist noise would add jitter to the
/// displacement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dof {
    pub joint: usize,
    pub stiffness: f64,
    pub is_translation: bool,
    /// In the joint's local frame for a hinge; otherwise in the parent frame.
    axis: Vector,
    is_hinge: bool,
}

impl Dof {
    fn axis_in_parent(&self, reference_rotation: Rotation) -> Vector {
        if self.is_hinge { reference_rotation * self.axis } else { self.axis }
    }
}

/// The parameters of a displacement from the reference pose: a rotation vector, and optionally a translation,
/// per free joint.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ActiveDofs {
    pub list: Vec<Dof>,
    /// Each joint's index range in `list`.
    joint_ranges: Vec<Range<usize>>,
}

impl ActiveDofs {
    /// Collects the degrees of freedom of `end_effectors` and all their ancestors.
    pub fn from_end_effectors(
        body: &Body,
        end_effectors: impl IntoIterator<Item = usize>,
    ) -> Result<Self, IkError> {
        let mut is_active = vec![false; body.skeleton.joint_count()];
        end_effectors
            .into_iter()
            .flat_map(|end_effector| body.skeleton.ancestors(end_effector))
            .for_each(|joint| is_active[joint] = true);
        let (mut list, mut joint_ranges) = (Vec::new(), Vec::new());
        let axes = [Vector::x(), Vector::y(), Vector::z()];
        for (joint, joint_dofs) in body.joints.iter().enumerate() {
            let start = list.len();
            if is_active[joint] {
                let is_hinge = matches!(joint_dofs.joint_type, JointType::Hinge(_));
                let rotation_dof = |axis| Dof {
                    joint,
                    stiffness: joint_dofs.stiffness.into(),
                    is_translation: false,
                    axis,
                    is_hinge,
                };
                match joint_dofs.joint_type {
                    JointType::Fixed => {}
                    JointType::Ball => list.extend(axes.map(rotation_dof)),
                    JointType::Hinge(axis) => list.push(rotation_dof(axis.cast())),
                }
                if let Some(stiffness) = joint_dofs.translation_stiffness.map(f64::from) {
                    list.extend(axes.map(|axis| Dof {
                        joint,
                        stiffness,
                        is_translation: true,
                        axis,
                        is_hinge: false,
                    }));
                }
            }
            joint_ranges.push(start..list.len());
        }
        if list.len() > MAX_DOF_COUNT {
            return Err(IkError::TooManyDofs(list.len()));
        }
        Ok(Self { list, joint_ranges })
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// The joints that have at least one degree of freedom.
    pub fn joints(&self) -> impl Iterator<Item = usize> {
        (0..self.joint_ranges.len()).filter(|&joint| !self.joint_ranges[joint].is_empty())
    }

    /// Adds the displacement `values` to `pose`.
    pub fn apply_displacement(&self, pose: &mut PoseMut<'_>, values: &[f64]) {
        for joint in self.joints() {
            let reference_rotation = pose.rotations[joint].cast();
            let (rotation_vector, translation) =
                self.compute_joint_displacement(joint, reference_rotation, values);
            pose.rotations[joint] = (Rotation::from_scaled_axis(rotation_vector) * reference_rotation).cast();
            pose.translations[joint] += translation.cast::<f32>();
        }
    }

    fn compute_joint_displacement(
        &self,
        joint: usize,
        reference_rotation: Rotation,
        values: &[f64],
    ) -> (Vector, Vector) {
        let mut displacement = [Vector::zeros(); 2];
        for index in self.joint_ranges[joint].clone() {
            displacement[usize::from(self.list[index].is_translation)] +=
                self.list[index].axis_in_parent(reference_rotation) * values[index];
        }
        displacement.into()
    }
}

/// The world-space pose at the solver's current iterate, in metres with Y up.
#[derive(Clone, Debug)]
pub struct SkeletonState<'a> {
    skeleton: &'a Skeleton,
    world: Vec<(Rotation, Vector)>,
    /// The spatial twist per unit of each degree of freedom: rotation about the world origin, and
    /// translation.
    twists: Vec<(Vector, Vector)>,
}

impl<'a> SkeletonState<'a> {
    pub(crate) fn new(skeleton: &'a Skeleton) -> Self {
        Self { skeleton, world: Vec::new(), twists: Vec::new() }
    }

    /// The skeleton.
    pub fn skeleton(&self) -> &Skeleton {
        self.skeleton
    }

    /// The world position of `joint`.
    pub fn position(&self, joint: usize) -> Vector {
        self.world[joint].1
    }

    /// The world rotation of `joint`.
    pub fn rotation(&self, joint: usize) -> Rotation {
        self.world[joint].0
    }

    /// The rotation of `joint` in its parent's frame.
    pub fn local_rotation(&self, joint: usize) -> Rotation {
        self.parent_transform(joint).0.inverse() * self.rotation(joint)
    }

    fn parent_transform(&self, joint: usize) -> (Rotation, Vector) {
        self.skeleton.parent(joint).map_or_default(|parent| self.world[parent])
    }

    /// Runs forward kinematics on `reference_pose` plus the displacement `values`.
    pub(crate) fn update(&mut self, reference_pose: PoseRef<'_>, dofs: &ActiveDofs, values: &[f64]) {
        self.world.clear();
        self.twists.clear();
        for (joint, dof_range) in dofs.joint_ranges.iter().enumerate() {
            let (parent_rotation, parent_position) = self.parent_transform(joint);
            let mut local_rotation: Rotation = reference_pose.rotations[joint].cast();
            let mut position =
                parent_position + parent_rotation * reference_pose.translations[joint].cast::<f64>();
            if !dof_range.is_empty() {
                let (rotation_vector, translation) =
                    dofs.compute_joint_displacement(joint, local_rotation, values);
                let (delta_rotation, left_jacobian) = compute_exp_map(rotation_vector);

                position += parent_rotation * translation;
                self.twists.extend(dofs.list[dof_range.clone()].iter().map(|dof| {
                    if dof.is_translation {
                        return (Vector::zeros(), parent_rotation * dof.axis);
                    }
                    let angular = parent_rotation * (left_jacobian * dof.axis_in_parent(local_rotation));
                    (angular, position.cross(&angular))
                }));
                local_rotation = delta_rotation * local_rotation;
            }
            self.world.push((parent_rotation * local_rotation, position));
        }
    }

    /// Fills `columns` with the non-zero columns of an error's Jacobian, sorted by degree-of-freedom index.
    pub(crate) fn compute_jacobian(
        &self,
        dofs: &ActiveDofs,
        jacobian_blocks: &[JacobianBlock],
        columns: &mut Vec<(usize, Vector)>,
    ) {
        columns.clear();
        columns.extend((0..dofs.len()).map(|index| (index, Vector::zeros())));
        for block in jacobian_blocks {
            for index in
                self.skeleton.ancestors(block.joint).flat_map(|joint| dofs.joint_ranges[joint].clone())
            {
                let (angular, linear) = &self.twists[index];
                columns[index].1 += block.wrt_rotation * angular + block.wrt_translation * linear;
            }
        }
        columns.retain(|(_, column)| *column != Vector::zeros());
    }
}

/// The exponential map of SO(3) at `rotation_vector`, and its left Jacobian.
fn compute_exp_map(rotation_vector: Vector) -> (Rotation, Matrix) {
    let (angle, skew) = (rotation_vector.norm().max(1e-9), rotation_vector.cross_matrix());
    let (sin, cos) = (angle / 2.0).sin_cos();
    let rotation =
        Rotation::new_unchecked(nalgebra::Quaternion::from_parts(cos, rotation_vector * (sin / angle)));
    let (first_order, second_order) =
        (2.0 * (sin / angle).powi(2), (angle - 2.0 * sin * cos) / angle.powi(3));
    (rotation, Matrix::identity() + skew * first_order + skew * skew * second_order)
}

/// The logarithmic map of SO(3): the shortest-path rotation vector.
pub(super) fn compute_log_map(rotation: Rotation) -> Vector {
    let sin = rotation.imag().norm().max(1e-300);
    rotation.imag() * (2.0 * sin.atan2(rotation.w.abs()) / sin).copysign(rotation.w)
}
