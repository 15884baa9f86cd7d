//! Columns of points that hang from a pinned row, solved in SIMD lanes by XPBD. Every point has unit mass.

use gambol_motion::Vec3;
use gambol_motion::simd::{LANES, SimdFloat16, SoaFloat3};

use crate::body::Colliders;

/// The memory layout of a lattice: row-major, in blocks of SIMD lanes.
///
/// Neighbours in a row occupy the same lane of consecutive blocks, so the constraints between them are solved
/// sixteen at a time without write conflicts. Padding lanes repeat the last column.
#[derive(Clone, Copy, Debug)]
pub struct LatticeLayout {
    pub row_count: usize,
    pub column_count: usize,
    /// Blocks per row.
    pub block_count: usize,
}

impl LatticeLayout {
    pub fn column_index(&self, block: usize, lane: usize) -> usize {
        lane * self.block_count + block
    }

    /// Returns a point's block index and lane.
    pub fn slot(&self, row: usize, column: usize) -> (usize, usize) {
        (row * self.block_count + column % self.block_count, column / self.block_count)
    }

    /// Packs the points that `point(row, column)` returns into blocks.
    pub fn pack_points(&self, point: impl Fn(usize, usize) -> Vec3) -> Vec<SoaFloat3> {
        let mut points = vec![SoaFloat3::default(); self.row_count * self.block_count];
        for (index, points) in points.iter_mut().enumerate() {
            for lane in 0..LANES {
                points.set(
                    lane,
                    point(
                        index / self.block_count,
                        self.column_index(index % self.block_count, lane).min(self.column_count - 1),
                    ),
                );
            }
        }
        points
    }
}

/// One row of the tridiagonal system of each lane's column: one distance constraint.
#[derive(Clone, Copy, Debug, Default)]
pub struct TridiagonalRow {
    direction: SoaFloat3,
    /// The superdiagonal and the right-hand side after forward elimination.
    superdiagonal: SimdFloat16,
    rhs: SimdFloat16,
}

/// The rest shape of a lattice.
#[derive(Clone, Debug)]
pub struct Lattice {
    pub layout: LatticeLayout,
    /// Rest positions in the anchor's frame.
    pub rest_positions: Vec<SoaFloat3>,
    /// Rest distance from each point to the one below it. The last row has no entries.
    pub rest_lengths: Vec<SimdFloat16>,
}

impl Lattice {
    pub fn new(layout: LatticeLayout, point: impl Fn(usize, usize) -> Vec3) -> Self {
        let rest_positions = layout.pack_points(point);
        let rest_lengths = rest_positions
            .iter()
            .zip(&rest_positions[layout.block_count..])
            .map(|(&upper, &lower)| (lower - upper).safe_length());
        Self {
            layout,
            rest_lengths: rest_lengths.map(|length| length.clamp_min(1e-5)).collect(),
            rest_positions,
        }
    }

    /// Solves the bending constraints towards the curvature of `targets`. `stiffness` is premultiplied by
    /// dt².
    #[inline(always)]
    pub fn solve_bending(&self, points: &mut [SoaFloat3], targets: &[SoaFloat3], stiffness: f32) {
        let block_count = self.layout.block_count;
        for middle in block_count..points.len() - block_count {
            let (upper, lower) = (middle - block_count, middle + block_count);
            let inverse_mass = if upper < block_count { 0.0 } else { 1.0 };
            let curvature_error = points[upper] + points[lower]
                - targets[upper]
                - targets[lower]
                - (points[middle] - targets[middle]) * 2.0;
            let length_squared = self.rest_lengths[upper] * self.rest_lengths[middle];
            let correction = curvature_error
                * (SimdFloat16::splat(stiffness)
                    / (length_squared * length_squared + stiffness * (5.0 + inverse_mass)));
            points[upper] -= correction * inverse_mass;
            points[middle] += correction * 2.0;
            points[lower] -= correction;
        }
    }

    /// Solves all distance constraints of each column directly with the Thomas algorithm: one forward and one
    /// backward sweep. Gauss-Seidel would need O(n²) sweeps for n constraints.
    #[inline(always)]
    pub fn solve_distance_constraints(
        &self,
        points: &mut [SoaFloat3],
        compliance: f32,
        system_rows: &mut [TridiagonalRow],
    ) {
        let (block_count, constraint_count) = (self.layout.block_count, self.rest_lengths.len());
        for (index, system_row) in system_rows.iter_mut().enumerate() {
            let edge = points[index + block_count] - points[index];
            let length = edge.safe_length();
            system_row.direction = edge * (SimdFloat16::splat(1.0) / length);
            system_row.rhs = self.rest_lengths[index] - length;
        }
        for index in 0..constraint_count {
            let (direction, mut rhs) = (system_rows[index].direction, system_rows[index].rhs);
            let mut diagonal = self.rest_lengths[index] * self.rest_lengths[index] * compliance + 1.0001;
            if index >= block_count {
                let previous = &system_rows[index - block_count];
                let coupling = previous.direction.dot(direction);
                diagonal = diagonal + 1.0 + coupling * previous.superdiagonal;
                rhs = rhs + coupling * previous.rhs;
            }
            let inverse = SimdFloat16::splat(1.0) / diagonal;
            if index + block_count < constraint_count {
                system_rows[index].superdiagonal =
                    direction.dot(system_rows[index + block_count].direction) * inverse * -1.0;
            }
            system_rows[index].rhs = rhs * inverse;
        }
        for index in (0..constraint_count).rev() {
            if index + block_count < constraint_count {
                system_rows[index].rhs = system_rows[index].rhs
                    - system_rows[index].superdiagonal * system_rows[index + block_count].rhs;
            }
            let correction = system_rows[index].direction * system_rows[index].rhs;
            points[index + block_count] += correction;
            if index >= block_count {
                points[index] -= correction;
            }
        }
    }

    /// Projects `row` to its rest distances from the row above, which stays fixed (follow-the-leader).
    #[inline(always)]
    pub fn project_row_lengths(&self, points: &mut [SoaFloat3], row: usize) {
        let block_count = self.layout.block_count;
        for upper in (row - 1) * block_count..row * block_count {
            let edge = points[upper + block_count] - points[upper];
            points[upper + block_count] =
                points[upper] + edge * (self.rest_lengths[upper] / edge.safe_length());
        }
    }

    /// Returns the maximum strain of any column, as a fraction of its rest length.
    #[inline(always)]
    pub fn compute_max_strain(&self, points: &[SoaFloat3]) -> f32 {
        let (block_count, mut max_strain) = (self.layout.block_count, 0_f32);
        for block in 0..block_count {
            let (mut length, mut rest_length) = (SimdFloat16::default(), SimdFloat16::default());
            for upper in (block..self.rest_lengths.len()).step_by(block_count) {
                (length, rest_length) = (
                    length + (points[upper + block_count] - points[upper]).safe_length(),
                    rest_length + self.rest_lengths[upper],
                );
            }
            let active_lanes =
                (0..LANES).filter(|&lane| self.layout.column_index(block, lane) < self.layout.column_count);
            max_strain = active_lanes
                .map(|lane| length.0[lane] / rest_length.0[lane] - 1.0)
                .fold(max_strain, f32::max);
        }
        max_strain
    }
}

/// Returns the part of the tangential slip that Coulomb friction cancels, at most `max_correction` long.
#[inline(always)]
fn compute_friction_correction(slip: SoaFloat3, normal: SoaFloat3, max_correction: SimdFloat16) -> SoaFloat3 {
    let tangential = slip - normal * slip.dot(normal);
    tangential * (max_correction / tangential.safe_length()).clamp_max(1.0)
}

/// Friction on the displacement of points since their previous positions.
#[derive(Clone, Copy)]
pub struct Friction<'a> {
    pub coefficient: f32,
    pub previous_points: &'a [SoaFloat3],
    /// Duration of the displacement in seconds.
    pub seconds: f32,
}

/// Projects points out of each collider in turn, and returns whether any point was inside a capsule.
#[inline(always)]
pub fn resolve_collisions(
    points: &mut [SoaFloat3],
    colliders: &Colliders,
    friction: Option<Friction<'_>>,
) -> bool {
    let mut has_contact = false;
    // Capsules are the outer loop: otherwise the compiler scalarizes the points and gathers them per capsule.
    for capsule in &colliders.capsules {
        for (index, points) in points.iter_mut().enumerate() {
            if !capsule.overlaps_heights(points.y) {
                continue;
            }
            let projection = capsule.project_points(*points);
            if projection.compute_inside_mask() == 0 {
                continue;
            }
            let distance = projection.outward.safe_length();
            let (normal, depth) = (
                projection.outward * (SimdFloat16::splat(1.0) / distance),
                (projection.radius - distance).clamp_min(0.0),
            );
            let mut correction = normal * depth;
            if let Some(Friction { coefficient, previous_points, seconds }) = friction {
                let slip = *points
                    - previous_points[index]
                    - capsule.compute_surface_velocity(&projection) * seconds;
                correction -= compute_friction_correction(slip, normal, depth * coefficient);
            }
            *points += correction;
            has_contact = true;
        }
    }
    let (floor, up) = (SimdFloat16::splat(colliders.floor), SoaFloat3::splat(Vec3::y()));
    for (index, points) in points.iter_mut().enumerate() {
        if points.y.less_than_mask(floor) != 0 {
            let depth = (floor - points.y).clamp_min(0.0);
            let mut correction = up * depth;
            if let Some(Friction { coefficient, previous_points, .. }) = friction {
                correction -=
                    compute_friction_correction(*points - previous_points[index], up, depth * coefficient);
            }
            *points += correction;
        }
    }
    has_contact
}
