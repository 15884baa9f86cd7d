//! One `f32` per lane.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::{f32x16, prelude::*};

/// The lane count of every SIMD type, on every instruction set.
pub const LANES: usize = 16;

/// One `f32` per lane, aligned to a cache line. Its arithmetic is correctly rounded and never fused, and is
/// auto-vectorized in a calling crate with `opt-level = 3`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct SimdFloat16(pub [f32; LANES]);

/// Builds a `SimdFloat16` by evaluating an expression for each lane.
macro_rules! map_lanes {
    (|$lane:ident| $lane_value:expr) => {{
        let mut values = [0.0; LANES];
        let mut $lane = 0;
        while $lane < LANES {
            values[$lane] = $lane_value;
            $lane += 1;
        }
        SimdFloat16(values)
    }};
}

impl SimdFloat16 {
    /// Sets every lane to `value`.
    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    /// Loads the lanes into registers of the instruction set `simd`.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    /// Loads as many lanes as one register holds, starting at `first_lane`.
    #[inline(always)]
    pub fn load_native<S: Simd>(&self, simd: S, first_lane: usize) -> S::f32s {
        S::f32s::from_slice(simd, &self.0[first_lane..first_lane + S::f32s::LEN])
    }

    /// The square root of each lane.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        map_lanes!(|lane| self.0[lane].sqrt())
    }

    /// The absolute value of each lane.
    #[inline(always)]
    pub fn abs(self) -> Self {
        map_lanes!(|lane| self.0[lane].abs())
    }

    /// Replaces NaN and values below `min` with `min`.
    #[inline(always)]
    pub fn clamp_min(self, min: f32) -> Self {
        map_lanes!(|lane| if self.0[lane] > min { self.0[lane] } else { min })
    }

    /// Replaces NaN and values above `max` with `max`.
    #[inline(always)]
    pub fn clamp_max(self, max: f32) -> Self {
        map_lanes!(|lane| if self.0[lane] < max { self.0[lane] } else { max })
    }

    /// Returns a bit mask of the lanes in which `self < other`. Comparisons with NaN are false.
    #[inline(always)]
    pub fn less_than_mask(self, other: Self) -> u16 {
        let mut mask = 0;
        for lane in 0..LANES {
            mask |= u16::from(self.0[lane] < other.0[lane]) << lane;
        }
        mask
    }

    /// Parabolic approximation of sin(2πx).
    #[inline(always)]
    pub fn approximate_sine(self) -> Self {
        // Adding and subtracting 1.5 × 2²³ rounds to the nearest integer.
        const ROUNDING_BIAS: f32 = 12_582_912.0;
        let fraction = self - ((self + ROUNDING_BIAS) - ROUNDING_BIAS);
        fraction * (Self::splat(8.0) - fraction.abs() * 16.0)
    }

    #[inline(always)]
    pub(super) fn rotate_lanes_left(self) -> Self {
        map_lanes!(|lane| self.0[(lane + 1) % LANES])
    }

    #[inline(always)]
    pub(super) fn rotate_lanes_right(self) -> Self {
        map_lanes!(|lane| self.0[(lane + LANES - 1) % LANES])
    }
}

macro_rules! impl_binary_operators {
    ($($operator_trait:ident $method:ident $operator:tt),*) => {$(
        impl $operator_trait for SimdFloat16 {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                map_lanes!(|lane| self.0[lane] $operator other.0[lane])
            }
        }

        impl $operator_trait<f32> for SimdFloat16 {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self $operator Self::splat(other)
            }
        }
    )*};
}

impl_binary_operators!(Add add +, Sub sub -, Mul mul *, Div div /);

/// Clamps each lane to the range 0 to 1.
#[inline(always)]
pub fn saturate<S: Simd>(values: f32x16<S>) -> f32x16<S> {
    values.max(0.0).min(1.0)
}
