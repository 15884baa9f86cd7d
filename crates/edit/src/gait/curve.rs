//! Scalar interpolation and shaping functions for the gait.

use std::f32::consts::PI;

pub fn lerp(from: f32, to: f32, t: f32) -> f32 {
    from + (to - from) * t
}

/// The Hann window: 1 at zero and 0 beyond ±1. Copies spaced 1 apart sum to 1.
pub fn raised_cosine(x: f32) -> f32 {
    if x.abs() < 1.0 { 0.5 + 0.5 * (PI * x).cos() } else { 0.0 }
}

/// `max(x, 0)`, with a quadratic blend within `±width`.
pub fn smooth_relu(x: f32, width: f32) -> f32 {
    if x.abs() < width { (x + width).powi(2) / (4.0 * width) } else { x.max(0.0) }
}
