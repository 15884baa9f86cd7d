//! Block-banded normal equations: one block row per control point, coupled to three points on each side.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use nalgebra::{DMatrix, DVector};

/// The number of stored blocks per row: the diagonal block and those to its left.
pub(super) const BANDWIDTH: usize = 4;

/// Half the gradient and half the Gauss-Newton Hessian of a cost, for a range of control points.
pub(super) struct NormalEquations {
    first_point: usize,
    /// The number of components of a control point.
    block_size: usize,
    gradient: Vec<f64>,
    /// `rows[row][offset]` is the block in column `row - offset`. It is allocated on first access.
    rows: Vec<[DMatrix<f64>; BANDWIDTH]>,
}

impl NormalEquations {
    pub fn zeros(points: Range<usize>, block_size: usize) -> Self {
        let (gradient, rows) = (vec![0.0; points.len() * block_size], vec![Default::default(); points.len()]);
        Self { first_point: points.start, block_size, gradient, rows }
    }

    /// The gradient entries from control point `point` onwards.
    #[inline(always)]
    pub fn gradient_mut(&mut self, point: usize) -> &mut [f64] {
        &mut self.gradient[(point - self.first_point) * self.block_size..]
    }

    /// The entries of a block on or below the diagonal, in column-major order.
    #[inline(always)]
    pub fn block_mut(&mut self, row: usize, column: usize) -> &mut [f64] {
        let block = &mut self.rows[row - self.first_point][row - column];
        if block.is_empty() {
            *block = DMatrix::zeros(self.block_size, self.block_size);
        }
        block.as_mut_slice()
    }

    /// Adds the equations of a subrange of these control points.
    pub fn add(&mut self, partial: Self) {
        add_scaled(self.gradient_mut(partial.first_point), 1.0, &partial.gradient);
        let own_blocks = self.rows[partial.first_point - self.first_point..].iter_mut().flatten();
        for (own_block, block) in own_blocks.zip(partial.rows.into_iter().flatten()) {
            if own_block.is_empty() {
                *own_block = block;
            } else {
                add_scaled(own_block.as_mut_slice(), 1.0, block.as_slice());
            }
        }
    }

    /// Returns the negated Newton step and its dot product with the gradient, or `None` if the Hessian is not
    /// positive definite. Every block must be allocated. Time is linear in the row count.
    pub fn solve(mut self) -> Option<(Vec<f64>, f64)> {
        self.factorise()?;
        let mut x: Vec<DVector<f64>> =
            self.gradient.chunks(self.block_size).map(DVector::from_column_slice).collect();
        for (row, blocks) in self.rows.iter().enumerate() {
            for (offset, block) in blocks.iter().enumerate().take(row + 1).skip(1) {
                let contribution = block.tr_mul(&x[row - offset]);
                x[row] -= contribution;
            }
            x[row] = blocks[0].tr_mul(&x[row]);
        }
        for (row, blocks) in self.rows.iter().enumerate().rev() {
            x[row] = &blocks[0] * &x[row];
            for (offset, block) in blocks.iter().enumerate().take(row + 1).skip(1) {
                let contribution = block * &x[row];
                x[row - offset] -= contribution;
            }
        }
        let step: Vec<f64> = x.iter().flat_map(DVector::as_slice).copied().collect();
        let product = step.iter().zip(&self.gradient).map(|(step, derivative)| step * derivative).sum();
        Some((step, product))
    }

    /// In-place block Cholesky factorisation. Each block becomes the transpose of the factor's block,
    /// inverted on the diagonal.
    fn factorise(&mut self) -> Option<()> {
        let mut factors = vec![DMatrix::zeros(self.block_size, self.block_size); BANDWIDTH];
        for row in 0..self.rows.len() {
            let (factorised_rows, remaining_rows) = self.rows.split_at_mut(row);
            let (row_blocks, row_width) = (&mut remaining_rows[0], BANDWIDTH.min(row + 1));
            for offset in (0..row_width).rev() {
                let mut block = std::mem::take(&mut row_blocks[offset]);
                for outer_offset in offset + 1..row_width {
                    let other = if offset == 0 {
                        &row_blocks[outer_offset]
                    } else {
                        &factorised_rows[row - offset][outer_offset - offset]
                    };
                    block.gemm(-1.0, &factors[outer_offset], other, 1.0);
                }
                if offset == 0 {
                    row_blocks[0] = dispatch!(Level::new(), _simd => compute_inverse_cholesky_factor(block))?;
                } else {
                    factors[offset].gemm(1.0, &block, &factorised_rows[row - offset][0], 0.0);
                    factors[offset].transpose_to(&mut block);
                    row_blocks[offset] = block;
                }
            }
        }
        Some(())
    }
}

/// Returns the upper triangular `U` for which `Uᵀ·matrix·U` is the identity. It uses only column operations
/// (axpy), which vectorise where a triangular solve does not.
#[inline(always)]
fn compute_inverse_cholesky_factor(mut matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let size = matrix.nrows();
    for pivot in 0..size {
        let (column, later_columns) = matrix.as_mut_slice()[pivot * size..].split_at_mut(size);
        // A column stores the partial U above the diagonal, and the entries still to eliminate below it.
        let scale = Some(column[pivot]).filter(|&diagonal| diagonal > 0.0)?.sqrt().recip();
        column[pivot] = 1.0;
        column.iter_mut().for_each(|value| *value *= scale);
        for (index, other) in (pivot + 1..).zip(later_columns.chunks_exact_mut(size)) {
            other[pivot] = 0.0;
            add_scaled(other, -column[index], column);
        }
        column[pivot + 1..].fill(0.0);
    }
    Some(matrix)
}

#[inline(always)]
pub(super) fn add_scaled(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn solution_matches_dense_system() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
        let (row_count, block_size) = (9, 7);
        let factor = DMatrix::from_fn(row_count * block_size, row_count * block_size, |row, column| {
            let is_in_band = column <= row && row / block_size - column / block_size < BANDWIDTH;
            f64::from(is_in_band) * rng.random_range(-1.0..1.0) + 3.0 * f64::from(row == column)
        });
        let dense = &factor * factor.transpose();
        let expected = DVector::from_fn(row_count * block_size, |_, _| rng.random_range(-1.0..1.0));
        let gradient = &dense * &expected;
        let mut total = NormalEquations::zeros(0..row_count, block_size);
        for (points, weight) in [(0..row_count, 0.25), (0..4, 0.75), (4..row_count, 0.75)] {
            let mut partial = NormalEquations::zeros(points.clone(), block_size);
            add_scaled(
                partial.gradient_mut(points.start),
                weight,
                &gradient.as_slice()[points.start * block_size..],
            );
            for row in points {
                for column in row.saturating_sub(BANDWIDTH - 1)..=row {
                    let block = dense
                        .view((row * block_size, column * block_size), (block_size, block_size))
                        .into_owned();
                    add_scaled(partial.block_mut(row, column), weight, block.as_slice());
                }
            }
            total.add(partial);
        }
        let (solution, product) = total.solve().unwrap();
        assert!(solution.iter().zip(&expected).all(|(actual, expected)| (actual - expected).abs() < 1e-8));
        assert!((product / gradient.dot(&expected) - 1.0).abs() < 1e-8);
    }
}
