//! Cubic Hermite interpolation of scalars and vectors.

use std::ops::{Add, Mul, Sub};

/// Evaluates the cubic Hermite curve through `values` at `t` in 0 to 1. `tangents` are the derivatives with
/// respect to `t` at both ends. `T` is `f32` or a fixed-size nalgebra vector.
#[inline]
pub fn interpolate_hermite<T>(values: [T; 2], tangents: [T; 2], t: f32) -> T
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>,
{
    interpolate_segment(values, tangents, 1.0, t)
}

/// As [`interpolate_hermite`], with slopes per unit of time on a segment that lasts `duration`.
#[inline]
fn interpolate_segment<T>([from, to]: [T; 2], [start_slope, end_slope]: [T; 2], duration: f32, t: f32) -> T
where
    T: Copy + Add<Output = T> + Sub<Output = T> + Mul<f32, Output = T>,
{
    let one_minus_t = 1.0 - t;
    // The difference form keeps a constant, such as a bone offset, exact.
    from + (to - from) * (t * t * (3.0 - 2.0 * t))
        + (start_slope * one_minus_t - end_slope * t) * (duration * t * one_minus_t)
}

/// A key of [`evaluate_hermite_spline`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HermiteKey {
    /// The spline parameter, in any unit.
    pub time: f32,
    /// The value at `time`.
    pub value: f32,
    /// The derivative of the value with respect to `time`.
    pub slope: f32,
}

impl HermiteKey {
    /// Creates a key for an extremum or a hold.
    pub fn with_zero_slope(time: f32, value: f32) -> Self {
        Self { time, value, slope: 0.0 }
    }
}

/// Evaluates the cubic Hermite spline through two or more `keys` with increasing times. `time` is clamped to
/// their range.
#[inline]
pub fn evaluate_hermite_spline(keys: &[HermiteKey], time: f32) -> f32 {
    let next = keys.partition_point(|key| key.time < time).clamp(1, keys.len() - 1);
    let (from, to) = (keys[next - 1], keys[next]);
    let duration = to.time - from.time;
    let t = ((time - from.time) / duration).clamp(0.0, 1.0);
    interpolate_segment([from.value, to.value], [from.slope, to.slope], duration, t)
}

#[cfg(test)]
mod tests {
    use nalgebra::Vector2;

    use super::*;

    #[test]
    fn interpolation_reproduces_a_cubic_for_scalars_and_vectors() {
        // 1 + 2t - 3t² + 4t³; the vectors' second component is the constant 0.1.
        assert_eq!(interpolate_hermite([1.0_f32, 4.0], [2.0, 8.0], 0.25), 1.375);
        let values = [1.0_f32, 4.0].map(|value| Vector2::new(value, 0.1));
        let tangents = [2.0, 8.0].map(|tangent| Vector2::new(tangent, 0.0));
        assert_eq!(interpolate_hermite(values, tangents, 0.25), Vector2::new(1.375, 0.1));
    }

    #[test]
    fn spline_reproduces_a_cubic_on_non_uniform_keys_and_clamps() {
        let keys = [0.0_f32, 1.0, 3.0].map(|time| HermiteKey {
            time,
            value: time.powi(3),
            slope: 3.0 * time * time,
        });
        for (time, expected) in [(-1.0, 0.0), (0.5, 0.125), (1.0, 1.0), (2.5, 15.625), (4.0, 27.0)] {
            assert_eq!(evaluate_hermite_spline(&keys, time), expected, "time {time}");
        }
    }
}
