//! Principal component analysis of a sample of windows, by orthogonal iteration.
//!
//! Convergence is not required: any orthonormal basis gives a valid lower bound, and a better one a tighter
//! bound.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use gambol_motion::simd::{SimdFloat16, add_scaled, dot};

const ITERATION_COUNT: usize = 3;

/// How a feature vector transforms under a rotation about Y.
#[derive(Clone, Copy, PartialEq)]
pub enum Subspace {
    /// It is unchanged.
    Invariant,
    /// It holds alternating X and Z lanes, and each pair rotates.
    Ground,
}

/// One principal component.
pub struct Component {
    /// One unit vector or, for `Subspace::Ground`, that vector and its 90-degree rotation: a complex axis.
    pub axes: Vec<Vec<SimdFloat16>>,
    /// The sum of the squares of the sample's coordinates on these axes.
    pub energy: f32,
}

/// Returns up to `max_count` mutually orthogonal leading components of `sample`.
#[simd]
pub fn compute_principal_components<S: Simd>(
    simd: S,
    sample: &[Vec<SimdFloat16>],
    subspace: Subspace,
    max_count: usize,
) -> Vec<Component> {
    let mut estimates: Vec<_> =
        sample.iter().step_by((sample.len() / max_count).max(1)).take(max_count).cloned().collect();
    for _ in 0..ITERATION_COUNT {
        estimates = orthonormalize(simd, estimates, subspace)
            .iter()
            .map(|axes| multiply_by_scatter_matrix(simd, sample, axes))
            .collect();
    }
    let mut components = Vec::new();
    for axes in orthonormalize(simd, estimates, subspace) {
        let mut energy = 0.0;
        for vector in sample {
            for axis in &axes {
                let projection = dot(simd, vector, axis);
                energy += projection * projection;
            }
        }
        components.push(Component { axes, energy });
    }
    components
}

/// Multiplies a component's axis by the uncentred scatter matrix of `sample`, which is complex for ground
/// vectors.
#[simd]
fn multiply_by_scatter_matrix<S: Simd>(
    simd: S,
    sample: &[Vec<SimdFloat16>],
    axes: &[Vec<SimdFloat16>],
) -> Vec<SimdFloat16> {
    let mut products = vec![vec![SimdFloat16::default(); axes[0].len()]; axes.len()];
    for vector in sample {
        for (product, axis) in products.iter_mut().zip(axes) {
            add_scaled(simd, product, dot(simd, vector, axis), vector);
        }
    }
    if let [real, imaginary] = &mut products[..] {
        add_scaled(simd, real, -1.0, &multiply_by_i(imaginary));
    }
    products.swap_remove(0)
}

/// Gram-Schmidt with reorthogonalization. An estimate in the span of the preceding ones is dropped.
#[simd]
fn orthonormalize<S: Simd>(
    simd: S,
    estimates: Vec<Vec<SimdFloat16>>,
    subspace: Subspace,
) -> Vec<Vec<Vec<SimdFloat16>>> {
    let mut basis: Vec<Vec<Vec<SimdFloat16>>> = Vec::new();
    for mut estimate in estimates {
        // The second pass removes the rounding error that the first leaves along the other axes.
        let mut norms = [0.0; 2];
        for norm in &mut norms {
            for axis in basis.iter().flatten() {
                let projection = dot(simd, &estimate, axis);
                add_scaled(simd, &mut estimate, -projection, axis);
            }
            *norm = dot(simd, &estimate, &estimate).sqrt();
        }
        if norms[1] > 1e-12 && norms[1] > norms[0] / 2.0 {
            estimate.iter_mut().flat_map(|lanes| &mut lanes.0).for_each(|value| *value /= norms[1]);
            let rotated = (subspace == Subspace::Ground).then(|| multiply_by_i(&estimate));
            basis.push([estimate].into_iter().chain(rotated).collect());
        }
    }
    basis
}

/// `x + iz` times `i`.
fn multiply_by_i(vector: &[SimdFloat16]) -> Vec<SimdFloat16> {
    vector.as_chunks().0.iter().flat_map(|[x, z]| [SimdFloat16(z.0.map(|value| -value)), *x]).collect()
}
