//! The constraints that join columns into cloth: structural and bending along rows, and shear across cells.

use gambol_motion::simd::{LANES, SimdFloat16, SoaFloat3};

use super::lattice::{Lattice, LatticeLayout};
use crate::scene::ClothSettings;

/// Allowed length, as a fraction of the rest length, of a row constraint and of a shear constraint. Cloth
/// buckles in folds smaller than its cells, and shears easily.
const ROW_LENGTH_RANGE: [f32; 2] = [0.7, 1.0];
const SHEAR_LENGTH_RANGE: [f32; 2] = [0.75, 1.08];

/// Length ratio above which strain limiting is applied to a row.
const STRAIN_LIMIT_RATIO: f32 = 1.01;
/// Excess length in metres above which an edge is assumed to have a limb between its end points.
const SPLIT_EXCESS_LENGTH: f32 = 0.025;

/// The constraints between adjacent columns.
#[derive(Clone, Debug)]
pub struct ClothConstraints {
    layout: LatticeLayout,
    /// Whether the last column duplicates the first.
    pub is_tube: bool,
    /// Rest distances from each point to the next column: same row, previous row and next row.
    rest_lengths: Vec<[SimdFloat16; 3]>,
    /// Lane masks per block of a row: 1 where a column has a next column, and 1 where it has both neighbours.
    masks: Vec<[SimdFloat16; 2]>,
}

impl LatticeLayout {
    /// Loads each point's neighbour in the next column.
    #[inline(always)]
    fn load_next(&self, points: &[SoaFloat3], row: usize, block: usize) -> SoaFloat3 {
        let row_start = row * self.block_count;
        if block + 1 < self.block_count {
            points[row_start + block + 1]
        } else {
            points[row_start].rotate_lanes_left()
        }
    }

    #[inline(always)]
    fn load_previous(&self, points: &[SoaFloat3], row: usize, block: usize) -> SoaFloat3 {
        let row_start = row * self.block_count;
        if block > 0 {
            points[row_start + block - 1]
        } else {
            points[row_start + self.block_count - 1].rotate_lanes_right()
        }
    }

    #[inline(always)]
    fn add_to_next(&self, points: &mut [SoaFloat3], row: usize, block: usize, offset: SoaFloat3) {
        let row_start = row * self.block_count;
        if block + 1 < self.block_count {
            points[row_start + block + 1] += offset
        } else {
            points[row_start] += offset.rotate_lanes_right()
        }
    }

    #[inline(always)]
    fn add_to_previous(&self, points: &mut [SoaFloat3], row: usize, block: usize, offset: SoaFloat3) {
        let row_start = row * self.block_count;
        if block > 0 {
            points[row_start + block - 1] += offset
        } else {
            points[row_start + self.block_count - 1] += offset.rotate_lanes_left()
        }
    }
}

/// Returns the correction per end point that clamps an edge's length to a range of ratios of its rest length.
#[inline(always)]
fn compute_distance_correction(
    edge: SoaFloat3,
    rest_length: SimdFloat16,
    [min_ratio, max_ratio]: [f32; 2],
    mask: SimdFloat16,
) -> SoaFloat3 {
    let length = edge.safe_length();
    let excess =
        (length - rest_length * max_ratio).clamp_min(0.0) + (length - rest_length * min_ratio).clamp_max(0.0);
    edge * (excess / length * mask * 0.5)
}

impl ClothConstraints {
    pub fn new(Lattice { layout, rest_positions, .. }: &Lattice, cloth: &ClothSettings) -> Self {
        let rest_lengths = (0..rest_positions.len()).map(|index| {
            let (row, block) = (index / layout.block_count, index % layout.block_count);
            let rows = [row, row.saturating_sub(1), (row + 1).min(layout.row_count - 1)];
            rows.map(|row| {
                (layout.load_next(rest_positions, row, block) - rest_positions[index]).safe_length()
            })
        });
        let build_mask = |block: usize, first_column: usize| {
            SimdFloat16(std::array::from_fn(|lane| {
                f32::from((first_column..layout.column_count - 1).contains(&layout.column_index(block, lane)))
            }))
        };
        let masks = (0..layout.block_count)
            .map(|block| [0, 1].map(|first_column| build_mask(block, first_column)))
            .collect();
        Self { layout: *layout, is_tube: cloth.is_tube(), rest_lengths: rest_lengths.collect(), masks }
    }

    /// Solves the distance constraints of one row, with the maximum length scaled by `slack`.
    #[inline(always)]
    fn solve_row(&self, points: &mut [SoaFloat3], row: usize, slack: f32) {
        let layout = &self.layout;
        for block in 0..layout.block_count {
            let index = row * layout.block_count + block;
            let edge = layout.load_next(points, row, block) - points[index];
            let correction = compute_distance_correction(
                edge,
                self.rest_lengths[index][0],
                [ROW_LENGTH_RANGE[0], ROW_LENGTH_RANGE[1] * slack],
                self.masks[block][0],
            );
            points[index] += correction;
            layout.add_to_next(points, row, block, correction * -1.0);
        }
        if self.is_tube {
            let ((first, _), (last, lane)) = (layout.slot(row, 0), layout.slot(row, layout.column_count - 1));
            let seam = (points[first].get(0) + points[last].get(lane)) / 2.0;
            points[first].set(0, seam);
            points[last].set(lane, seam);
        }
    }

    /// Strain limiting: clamps the edges of a sheet's row in one pass outwards from its middle. A tube has no
    /// free ends, so it gets one more constraint iteration instead.
    #[inline(always)]
    pub fn limit_row_strain(&self, points: &mut [SoaFloat3], row: usize) {
        if self.is_tube {
            return self.solve_row(points, row, 1.0);
        }
        let (layout, mut stretched_mask) = (&self.layout, 0);
        for (block, &[has_next, _]) in self.masks.iter().enumerate() {
            let index = row * layout.block_count + block;
            let length = (layout.load_next(points, row, block) - points[index]).safe_length();
            stretched_mask |=
                (self.rest_lengths[index][0] * STRAIN_LIMIT_RATIO).less_than_mask(length * has_next);
        }
        if stretched_mask == 0 {
            return;
        }
        let middle = layout.column_count / 2;
        let rightward = (middle + 1..layout.column_count).map(|column| [column - 1, column, column - 1]);
        for columns in rightward.chain((0..middle).rev().map(|column| [column + 1, column, column])) {
            let [inner, outer, constraint] = columns.map(|column| layout.slot(row, column));
            let from = points[inner.0].get(inner.1);
            let edge = (points[outer.0].get(outer.1) - from)
                .cap_magnitude(self.rest_lengths[constraint.0][0].0[constraint.1]);
            points[outer.0].set(outer.1, from + edge);
        }
    }

    /// Closes edges that straddle a limb by moving the end point nearer the sheet's border through the limb.
    /// A symmetric correction would be undone by the next collision. Call it after the velocity update, so
    /// that it adds no velocity.
    #[inline(always)]
    pub fn close_split_edges(&self, points: &mut [SoaFloat3]) {
        let layout = &self.layout;
        for row in (1..layout.row_count).filter(|_| !self.is_tube) {
            for (block, &[has_next, _]) in self.masks.iter().enumerate() {
                let index = row * layout.block_count + block;
                let edge = layout.load_next(points, row, block) - points[index];
                let length = edge.safe_length();
                let excess = (length - self.rest_lengths[index][0]) * has_next;
                let split_mask = SimdFloat16::splat(SPLIT_EXCESS_LENGTH).less_than_mask(excess);
                if split_mask == 0 {
                    continue;
                }
                let mut corrections = [SoaFloat3::default(); 2];
                for lane in (0..LANES).filter(|lane| split_mask >> lane & 1 == 1) {
                    let side = usize::from(2 * layout.column_index(block, lane) + 1 >= layout.column_count);
                    corrections[side].set(lane, edge.get(lane) * (excess.0[lane] / length.0[lane]));
                }
                points[index] += corrections[0];
                layout.add_to_next(points, row, block, corrections[1] * -1.0);
            }
        }
    }

    /// Runs one iteration over all constraints. `bending` is the bend stiffness times dt².
    #[inline(always)]
    pub fn solve(&self, points: &mut [SoaFloat3], bending: f32, slack: f32) {
        let layout = &self.layout;
        for row in 1..layout.row_count {
            for block in 0..layout.block_count {
                let (index, [has_next, is_interior]) = (row * layout.block_count + block, self.masks[block]);
                let curvature = layout.load_previous(points, row, block)
                    + layout.load_next(points, row, block)
                    - points[index] * 2.0;
                let length_squared = self.rest_lengths[index][0] * self.rest_lengths[index][0];
                // Lanes overlap in a narrow cloth, so the correction is limited to 1/8 instead of 1/6.
                let correction = curvature
                    * (is_interior * bending / (length_squared * length_squared + (8.0 * bending + 1e-20)));
                points[index] += correction * 2.0;
                layout.add_to_previous(points, row, block, correction * -1.0);
                layout.add_to_next(points, row, block, correction * -1.0);

                let (above, inverse_mass) = (index - layout.block_count, if row > 1 { 1.0 } else { 0.0 });
                let range = [SHEAR_LENGTH_RANGE[0], SHEAR_LENGTH_RANGE[1] * slack];
                let correction = compute_distance_correction(
                    layout.load_next(points, row - 1, block) - points[index],
                    self.rest_lengths[index][1],
                    range,
                    has_next,
                );
                points[index] += correction;
                layout.add_to_next(points, row - 1, block, correction * -inverse_mass);
                let correction = compute_distance_correction(
                    layout.load_next(points, row, block) - points[above],
                    self.rest_lengths[above][2],
                    range,
                    has_next,
                );
                points[above] += correction * inverse_mass;
                layout.add_to_next(points, row, block, correction * -1.0);
            }
            self.solve_row(points, row, slack);
        }
    }

    /// Returns the maximum strain of any row, as a fraction of its rest length.
    #[inline(always)]
    pub fn compute_max_strain(&self, points: &[SoaFloat3]) -> f32 {
        let (layout, mut max_strain) = (&self.layout, 0_f32);
        for row in 1..layout.row_count {
            let (mut length, mut rest_length) = (SimdFloat16::default(), SimdFloat16::default());
            for (block, &[has_next, _]) in self.masks.iter().enumerate() {
                let index = row * layout.block_count + block;
                length =
                    length + (layout.load_next(points, row, block) - points[index]).safe_length() * has_next;
                rest_length = rest_length + self.rest_lengths[index][0] * has_next;
            }
            let sum_lanes = |sums: SimdFloat16| (0..LANES).map(|lane| sums.0[lane]).sum::<f32>();
            max_strain = max_strain.max(sum_lanes(length) / sum_lanes(rest_length) - 1.0);
        }
        max_strain
    }
}
