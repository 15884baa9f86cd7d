//! A ball tree node: 16 bounding balls in structure-of-arrays form, one per lane, tested in one SIMD pass.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;
use gambol_motion::simd::{LANES, SimdFloat16};

use super::sketch::{SKETCH_SIZE, Sketch, Sketches, compute_conservative_radius};

pub struct BallNode {
    centres: [SimdFloat16; SKETCH_SIZE],
    /// The squared norm of each centre; infinite in an unused lane.
    energies: SimdFloat16,
    pub radii: SimdFloat16,
}

impl BallNode {
    const EMPTY: Self = Self {
        centres: [SimdFloat16([0.0; LANES]); SKETCH_SIZE],
        energies: SimdFloat16([f32::INFINITY; LANES]),
        radii: SimdFloat16([0.0; LANES]),
    };

    /// Creates a leaf from the sketches at up to 16 rows, as balls of zero radius.
    pub fn from_rows(sketches: &Sketches, rows: &[u32]) -> Self {
        let mut leaf = Self::EMPTY;
        for (lane, &row) in rows.iter().enumerate() {
            leaf.set_centre(lane, &sketches.rows[row as usize], sketches.energies[row as usize]);
        }
        leaf
    }

    /// Creates a node with one bounding ball per run of `leaves_per_ball` leaves.
    #[simd]
    pub fn from_leaves<S: Simd>(
        simd: S,
        leaves: &[Self],
        leaves_per_ball: usize,
        complex_slot_count: usize,
    ) -> Self {
        let mut node = Self::EMPTY;
        for (lane, leaves) in leaves.chunks(leaves_per_ball).enumerate() {
            let (mut centre, mut count) = (Sketch::zeros(), 0);
            for leaf in leaves {
                count += leaf.energies.load(simd).is_finite().to_bitmask().count_ones();
                for (sum, slot) in centre.as_mut_slice().iter_mut().zip(&leaf.centres) {
                    *sum += slot.load(simd).reduce_sum();
                }
            }
            centre /= count as f32;
            let (energy, mut max_squared_distances) = (centre.norm_squared(), f32x16::splat(simd, 0.0));
            for leaf in leaves {
                let squared_distances =
                    leaf.compute_squared_distances(simd, (&centre, energy), complex_slot_count);
                max_squared_distances = squared_distances
                    .is_finite()
                    .select(max_squared_distances.max(squared_distances), max_squared_distances);
            }
            node.set_centre(lane, &centre, energy);
            node.radii.0[lane] = compute_conservative_radius(energy, max_squared_distances.reduce_max());
        }
        node
    }

    #[inline(always)]
    fn set_centre(&mut self, lane: usize, centre: &Sketch, energy: f32) {
        self.energies.0[lane] = energy;
        self.centres.iter_mut().zip(centre.as_slice()).for_each(|(slot, &value)| slot.0[lane] = value);
    }

    /// Returns the squared distance from `sketch` to each centre under the optimal yaw. `energy` is its
    /// squared norm.
    #[inline(always)]
    pub fn compute_squared_distances<S: Simd>(
        &self,
        simd: S,
        (sketch, energy): (&Sketch, f32),
        complex_slot_count: usize,
    ) -> f32x16<S> {
        let (centres, query) = (self.centres.as_chunks::<2>().0, sketch.as_slice().as_chunks::<2>().0);
        let [mut xx, mut zz, mut xz, mut zx, mut even, mut odd] = [f32x16::splat(simd, 0.0); 6];
        for (pair_index, ([a, b], &[query_a, query_b])) in centres.iter().zip(query).enumerate() {
            let (a, b) = (a.load(simd), b.load(simd));
            if 2 * pair_index < complex_slot_count {
                (xx, zz) = (a.mul_add_precise(query_a, xx), b.mul_add_precise(query_b, zz));
                (xz, zx) = (a.mul_add_precise(query_b, xz), b.mul_add_precise(query_a, zx));
            } else {
                (even, odd) = (a.mul_add_precise(query_a, even), b.mul_add_precise(query_b, odd));
            }
        }
        let (real, imaginary) = (xx + zz, zx - xz);
        let inner_product = real.mul_add_precise(real, imaginary * imaginary).sqrt() + (even + odd);
        inner_product.mul_add_precise(-2.0, self.energies.load(simd) + energy)
    }
}
