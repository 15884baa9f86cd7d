//! Linear algebra on long vectors that are stored as slices of [`SimdFloat16`]. Multiply-adds are fused.

use fearless_simd::{f32x16, prelude::*};

use super::float::SimdFloat16;

/// The dot product of two vectors of equal length.
#[inline(always)]
pub fn dot<S: Simd>(simd: S, a: &[SimdFloat16], b: &[SimdFloat16]) -> f32 {
    // Four accumulators break the dependency chain between multiply-adds.
    let mut sums = [f32x16::splat(simd, 0.0); 4];
    let ((a, a_remainder), (b, b_remainder)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    for (a, b) in a.iter().zip(b) {
        for (sum, (a, b)) in sums.iter_mut().zip(a.iter().zip(b)) {
            *sum = a.load(simd).mul_add_precise(b.load(simd), *sum);
        }
    }
    for (a, b) in a_remainder.iter().zip(b_remainder) {
        sums[0] = a.load(simd).mul_add_precise(b.load(simd), sums[0]);
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}

/// `sum += factor * vector`
#[inline(always)]
pub fn add_scaled<S: Simd>(simd: S, sum: &mut [SimdFloat16], factor: f32, vector: &[SimdFloat16]) {
    for (sum, part) in sum.iter_mut().zip(vector) {
        sum.0 = part.load(simd).mul_add_precise(factor, sum.load(simd)).to_array();
    }
}
