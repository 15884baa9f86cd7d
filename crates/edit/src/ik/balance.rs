//! The centre of mass, and costs on its position.

use std::sync::Arc;

use gambol_motion::{BodyModel, PoseRef, Skeleton, Vec2, Vec3};

use super::cost::project_onto;
use super::{Cost, Dimension, JacobianBlock, Matrix, SkeletonState, Vector};

/// A body's mass as point masses at its joints, normalized to a sum of 1.
#[derive(Clone, Debug, PartialEq)]
pub struct MassDistribution(Arc<[(usize, f64)]>);

impl MassDistribution {
    /// Sums the point masses of `model` that share a joint, so that each joint has one Jacobian block.
    pub fn from_body_model(model: &BodyModel) -> Self {
        let joint_masses = model.point_masses.chunk_by(|a, b| a.joint == b.joint);
        Self(
            joint_masses
                .map(|masses| (masses[0].joint, masses.iter().map(|mass| mass.fraction).sum()))
                .collect(),
        )
    }

    /// The world position of the centre of mass in `pose`.
    pub fn compute_centre_of_mass(&self, skeleton: &Skeleton, pose: PoseRef<'_>) -> Vec3 {
        let world = skeleton.compute_world_transforms(pose);
        self.0.iter().map(|&(joint, fraction)| world[joint].position * fraction as f32).sum()
    }

    fn compute_ground_projection(&self, pose: &SkeletonState<'_>) -> Vector {
        zero_height(self.0.iter().map(|&(joint, fraction)| pose.position(joint) * fraction).sum())
    }

    fn push_jacobian_blocks(
        &self,
        pose: &SkeletonState<'_>,
        derivative: Matrix,
        jacobian_blocks: &mut Vec<JacobianBlock>,
    ) {
        let to_block = |&(joint, fraction): &(usize, f64)| {
            JacobianBlock::from_point(joint, pose.position(joint), derivative * fraction)
        };
        jacobian_blocks.extend(self.0.iter().map(to_block));
    }
}

fn zero_height(point: Vector) -> Vector {
    Vector::new(point.x, 0.0, point.z)
}

/// Constrains the ground projection of the centre of mass to a position.
#[derive(Clone, Debug, PartialEq)]
pub struct CentreOver {
    /// The body's mass distribution.
    pub masses: MassDistribution,
    /// The target position on the ground plane.
    pub goal: Vec2,
}

impl Cost for CentreOver {
    fn error(&self, pose: &SkeletonState<'_>, jacobian_blocks: &mut Vec<JacobianBlock>) -> Vector {
        self.masses.push_jacobian_blocks(
            pose,
            Matrix::from_diagonal(&zero_height(Vector::repeat(1.0))),
            jacobian_blocks,
        );
        self.masses.compute_ground_projection(pose)
            - gambol_motion::math::unproject_from_ground(self.goal, 0.0).cast()
    }

    fn dimension(&self) -> Dimension {
        Dimension::Length
    }
}

/// Static balance: the centre of mass is over the support polygon, the convex hull of the support joints'
/// current positions.
#[derive(Clone, Debug, PartialEq)]
pub struct Balance {
    /// The body's mass distribution.
    pub masses: MassDistribution,
    /// The weight-bearing joints. If empty, the error is zero.
    pub support: Vec<usize>,
    /// The allowed distance outside the support polygon, in metres, since a sole is wider than its bones.
    pub margin: f32,
}

impl Cost for Balance {
    fn error(&self, pose: &SkeletonState<'_>, jacobian_blocks: &mut Vec<JacobianBlock>) -> Vector {
        let centre = self.masses.compute_ground_projection(pose);
        let from_centre = |joint: usize| zero_height(pose.position(joint)) - centre;
        let closest_on_segment = |(a, b): (usize, usize)| {
            let (start, edge) = (from_centre(a), from_centre(b) - from_centre(a));
            let t = (-start.dot(&edge) / edge.norm_squared().max(1e-18)).clamp(0.0, 1.0);
            (start + edge * t, [(a, 1.0 - t), (b, t)])
        };
        let pairs = self.support.iter().flat_map(|&a| self.support.iter().map(move |&b| (a, b)));
        let nearest = (pairs.filter(|(a, b)| a <= b).map(closest_on_segment))
            .min_by(|a, b| a.0.norm_squared().total_cmp(&b.0.norm_squared()));
        let Some((to_closest, endpoints)) = nearest else { return Vector::zeros() };

        // The centre is outside the polygon only if all support joints lie beyond the closest point.
        let is_outside = self.support.iter().all(|&joint| from_centre(joint).dot(&to_closest) > 0.0);
        let inward = to_closest.try_normalize(0.0).filter(|_| is_outside).unwrap_or_default();
        self.masses.push_jacobian_blocks(pose, project_onto(-inward), jacobian_blocks);
        let to_block = |(joint, weight)| {
            JacobianBlock::from_point(joint, pose.position(joint), project_onto(inward * weight))
        };
        jacobian_blocks.extend(endpoints.map(to_block));
        Vector::x() * (to_closest.dot(&inward) - f64::from(self.margin))
    }

    fn dimension(&self) -> Dimension {
        Dimension::Length
    }

    fn is_bound(&self) -> bool {
        true
    }
}
