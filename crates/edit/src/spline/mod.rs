//! A non-uniform cubic B-spline with compact support.
//!
//! Knots are distinct, so the curve is C² everywhere, including where it joins zero at both ends.

use std::ops::Range;

use nalgebra::Vector4;

/// The number of extra knots at each end. Their control points are always zero.
const PADDING_KNOT_COUNT: usize = 3;

/// A curve over time with `dimension` components, zero outside its range.
#[derive(Clone, Debug, PartialEq)]
pub struct Spline {
    knots: Vec<f64>,
    dimension: usize,
    /// The control points, with `dimension` components each.
    pub control_points: Vec<f64>,
}

/// The basis function weights of up to four consecutive control points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Basis {
    first_point: usize,
    len: usize,
    weights: [f64; 4],
}

impl Basis {
    /// Weight 1 on the first control point only.
    pub const SINGLE_POINT: Self = Self { first_point: 0, len: 1, weights: [1.0, 0.0, 0.0, 0.0] };

    /// Each control point's index and weight, in order.
    pub fn weights(&self) -> impl Iterator<Item = (usize, f64)> + Clone {
        (self.first_point..).zip(self.weights[..self.len].iter().copied())
    }

    /// Writes to `sum` the weighted sum of `control_points`, which have `sum.len()` components each.
    pub fn combine(&self, control_points: &[f64], sum: &mut [f64]) {
        sum.fill(0.0);
        for (point, weight) in self.weights() {
            let values = &control_points[point * sum.len()..];
            sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
        }
    }
}

impl Spline {
    /// A zero curve with the minimum number of spans: four, which support one control point.
    pub fn new(range: Range<f64>, dimension: usize) -> Self {
        let knots = (0..=4).map(|knot| range.start + (range.end - range.start) * f64::from(knot) / 4.0);
        Self::from_knots(knots.collect(), dimension)
    }

    fn from_knots(inner_knots: Vec<f64>, dimension: usize) -> Self {
        let (start, end) = (inner_knots[0], inner_knots[inner_knots.len() - 1]);
        let control_points = vec![0.0; (inner_knots.len() - 4) * dimension];
        let knots = [vec![start; PADDING_KNOT_COUNT], inner_knots, vec![end; PADDING_KNOT_COUNT]].concat();
        Self { knots, dimension, control_points }
    }

    /// The number of control points.
    pub fn point_count(&self) -> usize {
        self.inner_knots().len() - 4
    }

    /// The knot spans. The curve is one cubic polynomial on each.
    pub fn spans(&self) -> impl Iterator<Item = Range<f64>> {
        self.inner_knots().windows(2).map(|pair| pair[0]..pair[1])
    }

    /// The central knot of a control point's basis function, near its maximum.
    pub fn point_time(&self, point: usize) -> f64 {
        self.inner_knots()[point + 2]
    }

    /// The basis function weights at `time`.
    pub fn evaluate_basis(&self, time: f64) -> Basis {
        let time = time.clamp(self.knots[0], self.knots[self.knots.len() - 1]);
        let span = self.find_span(time);
        self.trim_padding(span, self.evaluate_blossom(span, [time; 3]))
    }

    /// The basis function weights of the value and of the first and second derivatives, at a `time` inside
    /// the range.
    pub fn evaluate_basis_derivatives(&self, time: f64) -> [Basis; 3] {
        let span = self.find_span(time);
        let step = self.inner_knots()[span + 1] - self.inner_knots()[span];
        // A blossom is affine in each argument, so these differences are exact.
        let [a, b, c] = [[0.0, 0.0], [0.0, step], [step, step]]
            .map(|[second, third]| self.evaluate_blossom(span, [time, time + second, time + third]));
        [a, (b - a) * (3.0 / step), (c - b * 2.0 + a) * (6.0 / (step * step))]
            .map(|weights| self.trim_padding(span, weights))
    }

    /// Evaluates the curve at `time`.
    pub fn evaluate(&self, time: f64) -> Vec<f64> {
        let mut value = vec![0.0; self.dimension];
        self.evaluate_basis(time).combine(&self.control_points, &mut value);
        value
    }

    /// Inserts a knot at the midpoint of each span that `should_split` selects, without changing the curve.
    /// Returns whether any was inserted.
    pub fn split_spans(&mut self, mut should_split: impl FnMut(Range<f64>) -> bool) -> bool {
        let mut knots = vec![self.knots[0]];
        for span in self.spans() {
            knots.extend(should_split(span.clone()).then_some(span.start.midpoint(span.end)));
            knots.push(span.end);
        }
        if knots.len() == self.inner_knots().len() {
            return false;
        }
        let mut refined = Self::from_knots(knots.clone(), self.dimension);
        for (values, knots) in
            refined.control_points.chunks_exact_mut(self.dimension.max(1)).zip(knots.windows(4))
        {
            let span = self.find_span(knots[1].midpoint(knots[2]));
            self.trim_padding(span, self.evaluate_blossom(span, [knots[1], knots[2], knots[3]]))
                .combine(&self.control_points, values);
        }
        *self = refined;
        true
    }

    fn inner_knots(&self) -> &[f64] {
        &self.knots[PADDING_KNOT_COUNT..self.knots.len() - PADDING_KNOT_COUNT]
    }

    fn find_span(&self, time: f64) -> usize {
        self.inner_knots().partition_point(|&knot| knot <= time).clamp(1, self.inner_knots().len() - 1) - 1
    }

    /// Evaluates the blossom (polar form) by de Boor's algorithm with one time per level. Returns the weights
    /// of the span's four control points.
    fn evaluate_blossom(&self, span: usize, times: [f64; 3]) -> Vector4<f64> {
        let knots = &self.knots[span..];
        let mut weights = [0, 1, 2, 3].map(|point| Vector4::ith(point, 1.0));
        for (level, time) in (1..).zip(times) {
            for point in (level..4).rev() {
                let t = (time - knots[point]) / (knots[point + 4 - level] - knots[point]);
                weights[point] = weights[point - 1].lerp(&weights[point], t);
            }
        }
        weights[3]
    }

    /// Removes the weights of the padding control points.
    fn trim_padding(&self, span: usize, span_weights: Vector4<f64>) -> Basis {
        let (first_point, skipped_count) =
            (span.saturating_sub(PADDING_KNOT_COUNT), PADDING_KNOT_COUNT.saturating_sub(span));
        let len = (4 - skipped_count).min(self.point_count() - first_point);
        let mut weights = [0.0; 4];
        weights[..len].copy_from_slice(&span_weights.as_slice()[skipped_count..skipped_count + len]);
        Basis { first_point, len, weights }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// A curve over 0..8 with non-uniform knots and random control points.
    fn create_random_spline(seed: u64) -> Spline {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(seed);
        let mut spline = Spline::new(0.0..8.0, 1);
        (0..3).for_each(|_| _ = spline.split_spans(|_| rng.random_bool(0.6)));
        spline.control_points.iter_mut().for_each(|point| *point = rng.random_range(-1.0..1.0));
        spline
    }

    fn evaluate_derivatives(spline: &Spline, time: f64) -> [f64; 3] {
        spline
            .evaluate_basis_derivatives(time)
            .map(|basis| basis.weights().map(|(point, weight)| weight * spline.control_points[point]).sum())
    }

    #[test]
    fn single_control_point_gives_uniform_basis_function() {
        let spline = Spline { control_points: vec![6.0], ..Spline::new(0.0..4.0, 1) };
        for (time, expected) in [(-1.0, 0.0), (0.0, 0.0), (0.5, 0.125), (1.0, 1.0), (2.0, 4.0), (9.0, 0.0)] {
            assert!((spline.evaluate(time)[0] - expected).abs() < 1e-12, "at {time}");
        }
    }

    #[test]
    fn knot_insertion_preserves_curve() {
        for seed in 0..20 {
            let (coarse, mut fine) = (create_random_spline(seed), create_random_spline(seed));
            assert!(fine.split_spans(|span| span.start < 5.0));
            let times = (0..=80).map(|step| f64::from(step) / 10.0);
            times.for_each(|time| assert!((coarse.evaluate(time)[0] - fine.evaluate(time)[0]).abs() < 1e-12));
        }
    }

    #[test]
    fn is_c2_continuous_at_knots_and_endpoints() {
        for spline in (0..20).map(create_random_spline) {
            for knot in spline.spans().skip(1).map(|span| span.start) {
                let (before, after) =
                    (evaluate_derivatives(&spline, knot - 1e-9), evaluate_derivatives(&spline, knot + 1e-9));
                assert!(before.iter().zip(after).all(|(before, after)| (before - after).abs() < 1e-5));
            }
            assert!(
                [0.0, 8.0]
                    .iter()
                    .flat_map(|&end| evaluate_derivatives(&spline, end))
                    .all(|derivative| derivative.abs() < 1e-9)
            );
        }
    }

    #[test]
    fn derivatives_match_finite_differences() {
        let (spline, step) = (create_random_spline(1), 1e-4);
        for time in [0.1, 1.3, 4.6, 7.9] {
            let [before, at, after] = [-step, 0.0, step].map(|offset| spline.evaluate(time + offset)[0]);
            let expected = [at, (after - before) / (2.0 * step), (after - 2.0 * at + before) / (step * step)];
            assert!(
                evaluate_derivatives(&spline, time).iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5)
            );
        }
    }
}
