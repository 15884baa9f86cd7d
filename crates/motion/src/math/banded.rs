//! Banded linear least squares, solved in time linear in the number of variables.

use nalgebra::SVector;

/// Normal equations with a symmetric band matrix and `N` right-hand sides.
#[derive(Clone, Debug)]
pub struct BandedLeastSquares<const N: usize> {
    /// Per row, the diagonal entry and the `bandwidth - 1` entries to its left.
    band: Vec<f64>,
    bandwidth: usize,
    rhs: Vec<SVector<f64, N>>,
}

impl<const N: usize> BandedLeastSquares<N> {
    /// An empty system. A term may span up to `bandwidth` consecutive variables.
    pub fn new(variable_count: usize, bandwidth: usize) -> Self {
        Self {
            band: vec![0.0; variable_count * bandwidth],
            bandwidth,
            rhs: vec![SVector::zeros(); variable_count],
        }
    }

    /// Adds the term `weight * |Σ coefficients[i] * x[first + i] - target|²`.
    #[inline]
    pub fn add_term(&mut self, weight: f64, first: usize, coefficients: &[f64], target: SVector<f64, N>) {
        for (i, coefficient) in coefficients.iter().enumerate() {
            self.rhs[first + i] += target * (weight * coefficient);
            for (j, other) in coefficients[..=i].iter().enumerate() {
                self.band[(first + i) * self.bandwidth + i - j] += weight * coefficient * other;
            }
        }
    }

    /// Adds `weight` times each squared second difference of the variables (a Whittaker smoothing penalty).
    pub fn add_second_difference_penalty(&mut self, weight: f64) {
        for first in 0..self.rhs.len().saturating_sub(2) {
            self.add_term(weight, first, &[1.0, -2.0, 1.0], SVector::zeros());
        }
    }

    /// Minimises the sum of the terms by LDLᵀ factorisation. The system must have full rank.
    pub fn solve(self) -> Vec<SVector<f64, N>> {
        let Self { mut band, bandwidth, rhs: mut x } = self;
        let band_index = |row: usize, column: usize| row * bandwidth + row - column;
        for row in 0..x.len() {
            let first = row.saturating_sub(bandwidth - 1);
            for column in first..=row {
                let products = (first..column)
                    .map(|k| band[band_index(row, k)] * band[band_index(column, k)] * band[band_index(k, k)]);
                let remainder = band[band_index(row, column)] - products.sum::<f64>();
                band[band_index(row, column)] =
                    if column == row { remainder } else { remainder / band[band_index(column, column)] };
            }
            for column in first..row {
                let earlier = x[column];
                x[row] -= earlier * band[band_index(row, column)];
            }
        }
        for row in (0..x.len()).rev() {
            x[row] /= band[band_index(row, row)];
            for below in row + 1..x.len().min(row + bandwidth) {
                let later = x[below];
                x[row] -= later * band[band_index(below, row)];
            }
        }
        x
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{DMatrix, DVector, Vector1};

    use super::*;

    #[test]
    fn matches_dense_least_squares() {
        let mut pseudorandom_values = (1..).map(|index: i32| f64::from(index * index).sin());
        let (mut banded, mut dense, mut targets) =
            (BandedLeastSquares::new(12, 4), DMatrix::zeros(45, 12), DVector::zeros(45));
        for term in 0..45 {
            let coefficients: [f64; 4] = std::array::from_fn(|_| pseudorandom_values.next().unwrap());
            targets[term] = pseudorandom_values.next().unwrap();
            banded.add_term(1.0, term % 9, &coefficients, Vector1::new(targets[term]));
            dense.view_mut((term, term % 9), (1, 4)).copy_from_slice(&coefficients);
        }
        let expected = (dense.transpose() * &dense).try_inverse().unwrap() * dense.transpose() * targets;
        assert!(
            banded.solve().iter().zip(&expected).all(|(actual, expected)| (actual.x - expected).abs() < 1e-9)
        );
    }
}
