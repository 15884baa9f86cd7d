//! The XPBD solver for strands, cloth and spring chains: small substeps with one iteration each.

mod cloth;
mod descriptor;
mod lattice;

use std::f32::consts::TAU;

use fearless_simd::{Level, dispatch};
use gambol_motion::simd::{SimdFloat16, SoaFloat3};
use gambol_motion::{Transform, Vec3};

pub use self::descriptor::SoftBodyDescriptor;
use self::lattice::{Friction, TridiagonalRow, resolve_collisions};
use crate::body::{Colliders, PoseInterval, compute_basis};
use crate::forces::{ForceField, Forces, compute_field_acceleration};
use crate::integrator::PhaseState;
use crate::scene::SolverSettings;
use crate::{ConstraintResiduals, SystemKind};

/// Maximum speed of a point relative to its anchor, in m/s. It bounds the effect of capture artifacts.
const MAX_RELATIVE_SPEED: f32 = 20.0;
/// Acceleration in m/s² up to which substeps are short enough to keep a taut column from buckling.
const MAX_STABLE_ACCELERATION: f32 = 120.0;
/// Additional damping per second at the start of settling.
const SETTLING_DAMPING: f32 = 12.0;
/// Iterations per row that alternate length and collision constraints when a frame is post-stabilized.
const STABILIZATION_ITERATIONS: usize = 8;
/// Fraction of the collision margin that post-stabilization preserves, even at the cost of stretch.
const MIN_MARGIN_FRACTION: f32 = 0.4;
/// Additional collision-only iterations for points that are trapped between capsules.
const DEPENETRATION_ITERATIONS: usize = 12;

/// The simulation state of a soft body.
#[derive(Clone, Debug)]
pub struct SoftBody {
    pub descriptor: SoftBodyDescriptor,
    forces: Forces,
    solver: SolverSettings,
    /// The anchor's world position. Points are stored relative to it to preserve precision far from the world
    /// origin.
    origin: Vec3,
    points: Vec<SoaFloat3>,
    velocities: Vec<SoaFloat3>,
    /// The post-stabilized points at the end of the last frame. They do not feed back into the simulation.
    output_points: Vec<SoaFloat3>,
    pub residuals: ConstraintResiduals,
    /// Remaining settling time in seconds.
    remaining_settle_seconds: f32,
    previous_points: Vec<SoaFloat3>,
    targets: Vec<SoaFloat3>,
    tridiagonal_rows: Vec<TridiagonalRow>,
}

/// The inputs of a substep, evaluated at its end and relative to the origin.
struct Substep {
    seconds: f32,
    anchor: Transform,
    anchor_velocity: Vec3,
    fields: Vec<ForceField>,
    colliders: Colliders,
}

impl SoftBody {
    pub fn new(descriptor: SoftBodyDescriptor, forces: Forces, solver: SolverSettings) -> Self {
        let zeros = vec![SoaFloat3::default(); descriptor.lattice.rest_positions.len()];
        Self {
            tridiagonal_rows: vec![TridiagonalRow::default(); descriptor.lattice.rest_lengths.len()],
            descriptor,
            forces,
            solver,
            origin: Vec3::zeros(),
            points: zeros.clone(),
            velocities: zeros.clone(),
            output_points: zeros.clone(),
            residuals: ConstraintResiduals::default(),
            remaining_settle_seconds: 0.0,
            previous_points: zeros.clone(),
            targets: zeros,
        }
    }

    fn update_chain_rest_shape(&mut self, world: &[Transform]) {
        if let SystemKind::Chain(joints) = &self.descriptor.kind {
            self.descriptor.lattice = descriptor::build_chain_lattice(joints, world);
        }
    }

    /// Resets to the rest shape, on a body that moves at `velocity`.
    pub fn reset(&mut self, world: &[Transform], velocity: Vec3) {
        self.update_chain_rest_shape(world);
        let SoftBodyDescriptor { attachment, lattice, cloth, .. } = &self.descriptor;
        let (anchor, block_count) = (attachment.compute_world_transform(world), lattice.layout.block_count);
        (self.origin, self.remaining_settle_seconds) = (anchor.position, self.solver.settle);
        for (index, &rest) in lattice.rest_positions.iter().enumerate() {
            let (pin, mut point) = (lattice.rest_positions[index % block_count], rest);
            // Cloth starts raised and drapes onto the limbs, so that no point starts on the wrong side of
            // one.
            if cloth.is_some() && self.remaining_settle_seconds > 0.0 {
                let (offset, horizontal) = (rest - pin, SoaFloat3 { y: SimdFloat16::default(), ..rest });
                let raised = offset + horizontal * (offset.safe_length() / horizontal.safe_length() * 1.5);
                point = pin + raised * (offset.safe_length() / raised.safe_length());
            }
            self.points[index] = point.transform_by_basis(&compute_basis(anchor.rotation));
        }
        self.velocities.fill(SoaFloat3::splat(if attachment.joint.is_some() {
            velocity
        } else {
            Vec3::zeros()
        }));
        self.output_points.copy_from_slice(&self.points);
    }

    /// Applies a teleport's rigid transform, if the soft body is attached to a joint.
    pub fn apply_transform(&mut self, transform: Transform) {
        if self.descriptor.attachment.joint.is_some() {
            self.origin = transform.transform_point(self.origin);
            let buffers = self.points.iter_mut().chain(&mut self.velocities).chain(&mut self.output_points);
            buffers.for_each(|vectors| {
                *vectors = vectors.transform_by_basis(&compute_basis(transform.rotation))
            });
        }
    }

    pub fn advance(&mut self, interval: &PoseInterval<'_>) {
        self.update_chain_rest_shape(interval.world_transforms[1]);
        let SoftBodyDescriptor { attachment, ref lattice, ref material, .. } = self.descriptor;
        let origin = attachment.compute_world_transform(interval.world_transforms[0]).position;
        let shift = SoaFloat3::splat(std::mem::replace(&mut self.origin, origin) - origin);
        self.points.iter_mut().for_each(|points| *points += shift);

        let scale = if attachment.joint.is_some() { interval.body.scale() } else { 1.0 };
        let margin = material.margin * scale;
        let [colliders, inner_colliders] = [margin, margin * MIN_MARGIN_FRACTION].map(|margin| {
            Colliders::from_interval_start(interval, &material.collides, margin).relative_to(origin)
        });
        let (row_count, block_count) = (lattice.layout.row_count as f32, lattice.layout.block_count);
        let length: f32 = lattice.rest_lengths.iter().step_by(block_count).map(|lengths| lengths.0[0]).sum();
        let substep_rate =
            self.solver.soft_steps.max((row_count * (MAX_STABLE_ACCELERATION / length).sqrt()).min(1e4));
        let substep_count = (interval.seconds * f64::from(substep_rate) - 1e-6).ceil().max(1.0) as usize;
        let (seconds, anchor_velocity) =
            (interval.seconds / substep_count as f64, interval.compute_velocity(&attachment));
        dispatch!(Level::new(), _simd => {
            for substep_number in 1..=substep_count {
                let elapsed = seconds * substep_number as f64;
                let rotation = interval.sample_transform(&attachment, interval.start + elapsed).rotation;
                self.run_substep(&Substep {
                    seconds: seconds as f32,
                    anchor: Transform { rotation, position: anchor_velocity * elapsed as f32 },
                    anchor_velocity,
                    fields: self.forces.evaluate_fields(interval, interval.start + elapsed),
                    colliders: colliders.extrapolate(elapsed as f32),
                });
            }
            let final_colliders = inner_colliders.extrapolate(interval.seconds as f32);
            self.post_stabilize(&final_colliders, margin * MIN_MARGIN_FRACTION);
        });
    }

    #[inline(always)]
    fn run_substep(&mut self, substep: &Substep) {
        let Self {
            descriptor: SoftBodyDescriptor { lattice, cloth, material, .. },
            points,
            velocities,
            previous_points,
            targets,
            ..
        } = self;
        let (seconds, block_count, row_count) =
            (substep.seconds, lattice.layout.block_count, lattice.layout.row_count);
        self.remaining_settle_seconds = (self.remaining_settle_seconds - seconds).max(0.0);
        let settling_fraction = if self.remaining_settle_seconds > 0.0 {
            self.remaining_settle_seconds / self.solver.settle
        } else {
            0.0
        };
        let damping_factor = (-(material.damping + SETTLING_DAMPING * settling_fraction) * seconds).exp();
        let (anchor_velocity, origin) =
            (SoaFloat3::splat(substep.anchor_velocity), SoaFloat3::splat(self.origin));
        let basis = compute_basis(substep.anchor.rotation);

        for row in 0..row_count {
            let spring_stiffness =
                (TAU * material.hold.evaluate(row as f32 / (row_count - 1) as f32) * seconds).powi(2);
            let target_weight = if row == 0 { 1.0 } else { spring_stiffness / (1.0 + spring_stiffness) };
            for index in row * block_count..(row + 1) * block_count {
                let (point, velocity) = (points[index], velocities[index]);
                let acceleration = compute_field_acceleration(
                    &substep.fields,
                    PhaseState { position: point + origin, velocity },
                    SimdFloat16::splat(1.0),
                );
                let relative_velocity = velocity + acceleration * seconds - anchor_velocity;
                let relative_velocity = relative_velocity
                    * (SimdFloat16::splat(MAX_RELATIVE_SPEED) / relative_velocity.safe_length())
                        .clamp_max(damping_factor);
                let predicted = point + (anchor_velocity + relative_velocity) * seconds;
                targets[index] = lattice.rest_positions[index].transform_by_basis(&basis)
                    + SoaFloat3::splat(substep.anchor.position);
                (previous_points[index], points[index]) =
                    (point, predicted + (targets[index] - predicted) * target_weight);
            }
        }
        let dt_squared = seconds * seconds;
        if material.bend_stiffness > 0.0 {
            lattice.solve_bending(points, targets, material.bend_stiffness * dt_squared);
        }
        if let Some(cloth) = cloth {
            cloth.solve(
                points,
                material.bend_stiffness * dt_squared,
                1.0 + 4.0 * (2.0 * settling_fraction - 1.0).max(0.0),
            );
        }
        lattice.solve_distance_constraints(
            points,
            1.0 / (material.stretch_stiffness * dt_squared),
            &mut self.tridiagonal_rows,
        );
        let friction = Friction {
            coefficient: material.friction,
            previous_points: &previous_points[block_count..],
            seconds,
        };
        resolve_collisions(&mut points[block_count..], &substep.colliders, Some(friction));
        for index in block_count..points.len() {
            velocities[index] = (points[index] - previous_points[index]) * (1.0 / seconds);
        }
        if let Some(cloth) = cloth.as_ref().filter(|_| settling_fraction < 0.5) {
            cloth.close_split_edges(points);
        }
    }

    /// Removes, row by row from the pins, the stretch and penetration that one iteration per substep leaves.
    #[inline(always)]
    fn post_stabilize(&mut self, colliders: &Colliders, margin: f32) {
        let Self { descriptor: SoftBodyDescriptor { lattice, cloth, material, .. }, output_points, .. } =
            self;
        output_points.copy_from_slice(&self.points);
        let (block_count, mut depth) = (lattice.layout.block_count, 0_f32);
        for row in 1..lattice.layout.row_count {
            for iteration in 0..STABILIZATION_ITERATIONS + DEPENETRATION_ITERATIONS {
                if iteration < STABILIZATION_ITERATIONS && material.stretch_stiffness.is_infinite() {
                    if let Some(cloth) = cloth {
                        cloth.limit_row_strain(output_points, row);
                    }
                    lattice.project_row_lengths(output_points, row);
                }
                let has_contact = resolve_collisions(
                    &mut output_points[row * block_count..(row + 1) * block_count],
                    colliders,
                    None,
                );
                if !has_contact && (cloth.is_none() || iteration + 1 >= STABILIZATION_ITERATIONS) {
                    break;
                }
            }
            for block in 0..block_count {
                let depths = colliders
                    .compute_penetration(output_points[row * block_count + block])
                    .0
                    .into_iter()
                    .enumerate();
                let active_lanes = depths.filter(|&(lane, _)| {
                    lattice.layout.column_index(block, lane) < lattice.layout.column_count
                });
                depth = active_lanes.map(|(_, depth)| depth - margin).fold(depth, f32::max);
            }
        }
        let row_strain = cloth.as_ref().map_or(0.0, |cloth| cloth.compute_max_strain(output_points));
        self.residuals = ConstraintResiduals {
            max_stretch: lattice.compute_max_strain(output_points).max(row_strain),
            max_penetration: depth,
        };
    }

    pub fn is_finite(&self) -> bool {
        self.output_points
            .iter()
            .all(|points| points.dot(*points).less_than_mask(SimdFloat16::splat(f32::INFINITY)) == u16::MAX)
    }

    /// The column count, excluding a tube's duplicate seam column.
    fn column_count(&self) -> usize {
        self.descriptor.lattice.layout.column_count
            - usize::from(self.descriptor.cloth.as_ref().is_some_and(|cloth| cloth.is_tube))
    }

    pub fn len(&self) -> usize {
        self.column_count() * self.descriptor.lattice.layout.row_count
    }

    fn iter_points<'a>(&self, points: &'a [SoaFloat3]) -> impl Iterator<Item = Vec3> + use<'a> {
        let layout = self.descriptor.lattice.layout;
        let slots =
            (0..self.len()).map(move |index| layout.slot(index % layout.row_count, index / layout.row_count));
        slots.map(|(block, lane)| points[block].get(lane))
    }

    /// Returns the world positions in column-major order.
    pub fn compute_world_positions(&self) -> Vec<Vec3> {
        self.iter_points(&self.output_points).map(|point| point + self.origin).collect()
    }

    /// Returns the rest positions in the same order, in the frame of the attachment joint.
    pub fn compute_rest_positions(&self) -> Vec<Vec3> {
        self.iter_points(&self.descriptor.lattice.rest_positions)
            .map(|point| self.descriptor.attachment.local.transform_point(point))
            .collect()
    }
}
