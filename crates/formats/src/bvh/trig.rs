//! Trigonometry in degrees, without branches or library calls so that loops over it vectorise.
//!
//! No fused multiply-add is used, so results are bit-identical on every machine.

/// Rounds to the nearest integer, for magnitudes below 2²². Adding 1.5·2²³ leaves no mantissa bits for a
/// fraction.
#[inline(always)]
pub fn round_to_integer(value: f32) -> f32 {
    (value + 12_582_912.0) - 12_582_912.0
}

/// Returns the sine and cosine of half the angle, possibly both negated. Range reduction is in `f64`, so
/// multiple revolutions lose no precision.
#[inline(always)]
pub fn half_sin_cos(degrees: f64) -> (f32, f32) {
    const ROUNDING_BIAS: f64 = 1.5 * (1u64 << 52) as f64;
    let revolutions = (degrees * (1.0 / 360.0) + ROUNDING_BIAS) - ROUNDING_BIAS;
    let x = ((degrees - 360.0 * revolutions) * (std::f64::consts::PI / 360.0)) as f32;
    let x2 = x * x;
    // Taylor series; the first omitted term is below 1e-8 at 90°.
    let sin = [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0, 1.0 / 6.227e9];
    let cos = [-0.5, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40_320.0, -1.0 / 3_628_800.0, 1.0 / 479_001_600.0];
    (x + x * x2 * evaluate_polynomial(sin, x2), 1.0 + x2 * evaluate_polynomial(cos, x2))
}

/// Returns the angle of `(x, y)` in degrees, from -180 to 180.
#[inline(always)]
pub fn atan2(y: f32, x: f32) -> f32 {
    let is_steep = y.abs() > x.abs();
    let (rise, run) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Range reduction: relative to the nearer of 0° and 45°, the tangent is small enough for a short series.
    let is_diagonal = rise > (std::f32::consts::SQRT_2 - 1.0) * run;
    let (rise, run, base) = if is_diagonal { (rise - run, rise + run, 45.0) } else { (rise, run, 0.0) };
    let t = rise / (run + f32::MIN_POSITIVE);
    let series = [-1.0 / 3.0, 0.2, -1.0 / 7.0, 1.0 / 9.0, -1.0 / 11.0, 1.0 / 13.0, -1.0 / 17.3];
    let angle = base + (t + t * (t * t) * evaluate_polynomial(series, t * t)).to_degrees();
    let angle = if is_steep { 90.0 - angle } else { angle };
    (if x < 0.0 { 180.0 - angle } else { angle }).copysign(y)
}

#[inline(always)]
fn evaluate_polynomial<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum * x + coefficients[index];
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_f64_over_the_full_circle() {
        for degrees in (-17_999..18_000).map(|step| f64::from(step) / 100.0) {
            let (sin, cos) = half_sin_cos(degrees + 360_000.0);
            let (expected_sin, expected_cos) = (degrees / 2.0).to_radians().sin_cos();
            assert!((f64::from(sin) - expected_sin).hypot(f64::from(cos) - expected_cos) < 3e-7, "{degrees}");
            let (y, x) = degrees.to_radians().sin_cos();
            assert!((f64::from(atan2(y as f32, x as f32)) - degrees).abs() < 2e-5, "{degrees}");
        }
        assert_eq!(atan2(0.0, 0.0), 0.0);
    }
}
