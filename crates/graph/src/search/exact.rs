//! The exact point-cloud distance between windows, with closed-form optimal yaw and translation.
//!
//! With heights `y` and ground positions `c = x + iz` about each window's centre,
//! `D² = |y − y'|² + |c|² + |c'|² − 2·|⟨c, c'⟩|`. Both the first term and the product are sums over
//! frames, which pairs of windows on one diagonal share.

use fearless_simd::{f32x4, f32x8, f32x16, prelude::*};
use gambol_motion::simd::{SimdFloat16, iter_bit_runs};
use nalgebra::Complex;

use super::table::{Table, WindowStatistics};

/// A squared distance below this, (0.01 mm)², is rounding error and is flushed to zero.
const ZERO_DISTANCE_EPSILON: f64 = 1e-10;

/// Sums over pairs of frames: the real and imaginary parts of `⟨c, c'⟩` about the origin, `|y − y'|²`,
/// and a lane that is not used.
type Sums = [f64; 4];

/// Returns the sums over the points of a range of frame pairs, each frame relative to its own centre.
#[inline(always)]
fn sum_point_terms<S: Simd>(
    simd: S,
    invariant: [&[SimdFloat16]; 2],
    ground: [&[[SimdFloat16; 2]]; 2],
) -> Sums {
    let [mut real, mut imaginary, mut invariant_term] = [f32x16::splat(simd, 0.0); 3];
    for (a, b) in invariant[0].iter().zip(invariant[1]) {
        let difference = a.load(simd) - b.load(simd);
        invariant_term = difference.mul_add_precise(difference, invariant_term);
    }
    for ([ax, az], [bx, bz]) in ground[0].iter().zip(ground[1]) {
        let (ax, az, bx, bz) = (ax.load(simd), az.load(simd), bx.load(simd), bz.load(simd));
        real = ax.mul_add_precise(bx, az.mul_add_precise(bz, real));
        imaginary = az.mul_sub_precise(bx, ax.mul_sub_precise(bz, imaginary));
    }
    // Interleaving the three vectors halves the number of steps of their horizontal sums.
    let (real, imaginary, invariant_term) =
        (add_halves(real), add_halves(imaginary), add_halves(invariant_term));
    let (low, high) =
        interleave_sums(interleave_sums(real, invariant_term), interleave_sums(imaginary, invariant_term))
            .split();
    let sums: f32x4<S> = low + high;
    sums.to_array().map(f64::from)
}

#[inline(always)]
fn add_halves<S: Simd>(vector: f32x16<S>) -> f32x8<S> {
    let (low, high) = vector.split();
    low + high
}

/// Partial sums of `a` in the even lanes, and of `b` in the odd.
#[inline(always)]
fn interleave_sums<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> f32x8<S> {
    a.zip_low(b) + a.zip_high(b)
}

/// Returns the contribution of the centres of two frames to the sums.
#[inline(always)]
fn compute_centre_terms(a: &Complex<f64>, b: &Complex<f64>) -> Sums {
    let inner_product = a * b.conj();
    [inner_product.re, inner_product.im, 0.0, 0.0]
}

#[inline(always)]
fn add_sums(a: Sums, b: Sums) -> Sums {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}

/// Returns the sums over `frame_count` pairs of frames, starting at rows `a` and `b`.
#[inline(always)]
fn sum_frame_terms<S: Simd>(simd: S, table: &Table, [a, b]: [usize; 2], frame_count: usize) -> Sums {
    let invariant = [table.invariant(a, frame_count), table.invariant(b, frame_count)];
    let points =
        sum_point_terms(simd, invariant, [table.ground(a, frame_count), table.ground(b, frame_count)]);
    let centres = table.centres[a..a + frame_count].iter().zip(&table.centres[b..b + frame_count]);
    centres.fold(points, |sums, (a, b)| add_sums(sums, compute_centre_terms(a, b)))
}

#[inline(always)]
fn sums_to_squared_distance(
    a: &WindowStatistics,
    b: &WindowStatistics,
    [real, imaginary, invariant_term, _]: Sums,
) -> f32 {
    let inner_product = Complex::new(real, imaginary) - a.centre * b.centre.conj();
    let squared_distance = invariant_term + a.energy + b.energy - 2.0 * inner_product.norm_sqr().sqrt();
    if squared_distance < ZERO_DISTANCE_EPSILON { 0.0 } else { squared_distance as f32 }
}

/// Computes the statistics of the window at `row`. Its rounding matches that of [`DiagonalEvaluator`], so the
/// distance between identical windows is exactly zero.
#[inline(always)]
pub fn compute_window_statistics<S: Simd>(simd: S, table: &Table, row: usize) -> WindowStatistics {
    let (mut centre, mut energy) = (Complex::default(), 0.0);
    for frame in row..row + table.window_frames {
        centre += table.centres[frame];
        energy += sum_frame_terms(simd, table, [frame, frame], 1)[0];
    }
    centre /= (table.window_frames as f64).sqrt();
    WindowStatistics { centre, energy: energy - centre.norm_sqr() }
}

/// The squared distance between the windows at two rows.
#[inline(always)]
pub fn compute_squared_distance<S: Simd>(simd: S, table: &Table, a: usize, b: usize) -> f32 {
    let (a, b) = (a.min(b), a.max(b));
    sums_to_squared_distance(
        &table.window_statistics[a],
        &table.window_statistics[b],
        sum_frame_terms(simd, table, [a, b], table.window_frames),
    )
}

/// Evaluates pairs along one diagonal of the distance matrix. Each pair after the first costs one frame pair.
pub struct DiagonalEvaluator {
    /// The sums of a window are the difference of two prefix sums.
    prefix_sums: Vec<Sums>,
}

impl DiagonalEvaluator {
    pub fn new(table: &Table) -> Self {
        Self { prefix_sums: vec![Sums::default(); u64::BITS as usize + table.window_frames] }
    }

    /// For each set bit `i` of `row_mask`, appends the squared distance from the window at row `base_row + i`
    /// to the one `column_offset` rows later.
    #[inline(always)]
    pub fn append_squared_distances<S: Simd>(
        &mut self,
        simd: S,
        table: &Table,
        (base_row, column_offset): (usize, isize),
        row_mask: u64,
        squared_distances: &mut Vec<f32>,
    ) {
        let rows = |i: usize| [base_row + i, (base_row + i).wrapping_add_signed(column_offset)];
        let mut prefix_end = 0;
        for run in iter_bit_runs(row_mask) {
            if prefix_end <= run.start {
                (prefix_end, self.prefix_sums[run.start]) = (run.start, Sums::default());
            }
            let end = run.end + table.window_frames;
            accumulate_prefix_sums(simd, table, rows(prefix_end), &mut self.prefix_sums[prefix_end..end]);
            prefix_end = end - 1;

            let [a, b] = rows(run.start).map(|row| &table.window_statistics[row..row + run.len()]);
            let prefix_pairs = self.prefix_sums[run.start..]
                .iter()
                .zip(&self.prefix_sums[run.start + table.window_frames..]);
            let window_sums = prefix_pairs.map(|(before, after)| add_sums(*after, before.map(|sum| -sum)));
            let first = squared_distances.len();
            squared_distances.resize(first + run.len(), 0.0);
            for (squared_distance, (sums, (a, b))) in
                squared_distances[first..].iter_mut().zip(window_sums.zip(a.iter().zip(b)))
            {
                *squared_distance = sums_to_squared_distance(a, b, sums);
            }
        }
    }
}

/// Fills `prefix_sums` from its first element, adding consecutive frame pairs that start at rows `a` and `b`.
#[inline(always)]
fn accumulate_prefix_sums<S: Simd>(simd: S, table: &Table, [a, b]: [usize; 2], prefix_sums: &mut [Sums]) {
    let (mut total, frame_count) = (prefix_sums[0], prefix_sums.len() - 1);
    let (invariant_width, ground_width) = (table.invariant(a, 1).len(), table.ground(a, 1).len());
    let mut invariant = [table.invariant(a, frame_count), table.invariant(b, frame_count)];
    let mut ground = [table.ground(a, frame_count), table.ground(b, frame_count)];
    for (next, (a, b)) in prefix_sums[1..].iter_mut().zip(table.centres[a..].iter().zip(&table.centres[b..]))
    {
        let points = sum_point_terms(
            simd,
            split_off_front(&mut invariant, invariant_width),
            split_off_front(&mut ground, ground_width),
        );
        total = add_sums(total, add_sums(points, compute_centre_terms(a, b)));
        *next = total;
    }
}

/// Removes and returns the first `count` elements of both slices.
#[inline(always)]
fn split_off_front<'a, T>(slices: &mut [&'a [T]; 2], count: usize) -> [&'a [T]; 2] {
    let ((a, a_rest), (b, b_rest)) = (slices[0].split_at(count), slices[1].split_at(count));
    *slices = [a_rest, b_rest];
    [a, b]
}
