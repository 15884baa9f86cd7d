//! One vector, quaternion or rigid transform per lane. No multiply-add is fused.

use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::float::SimdFloat16;
use crate::math::Vec3;

/// The operators that the SoA types require of their lane type.
pub trait LaneArithmetic:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Mul<f32, Output = Self>
{
}

impl LaneArithmetic for SimdFloat16 {}
impl<S: Simd> LaneArithmetic for f32x16<S> {}

/// One 3D vector per lane.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct SoaFloat3<T = SimdFloat16> {
    pub x: T,
    pub y: T,
    pub z: T,
}

impl<T: LaneArithmetic> SoaFloat3<T> {
    /// The dot product in each lane.
    #[inline(always)]
    pub fn dot(self, other: Self) -> T {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    /// The cross product in each lane.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }
}

impl SoaFloat3 {
    /// Sets every lane to `vector`.
    #[inline(always)]
    pub fn splat(vector: Vec3) -> Self {
        let [x, y, z] = vector.data.0[0];
        Self { x: SimdFloat16::splat(x), y: SimdFloat16::splat(y), z: SimdFloat16::splat(z) }
    }

    /// The vector in `lane`.
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Vec3 {
        Vec3::new(self.x.0[lane], self.y.0[lane], self.z.0[lane])
    }

    /// Sets the vector in `lane`.
    #[inline(always)]
    pub fn set(&mut self, lane: usize, vector: Vec3) {
        [self.x.0[lane], self.y.0[lane], self.z.0[lane]] = vector.data.0[0];
    }

    /// The Euclidean length, biased to at least 1e-9 so that it is a safe divisor.
    #[inline(always)]
    pub fn safe_length(self) -> SimdFloat16 {
        (self.dot(self) + 1e-18).sqrt()
    }

    /// Multiplies by the matrix whose columns are `basis`.
    #[inline(always)]
    pub fn transform_by_basis(self, basis: &[Vec3; 3]) -> Self {
        Self::splat(basis[0]) * self.x + Self::splat(basis[1]) * self.y + Self::splat(basis[2]) * self.z
    }

    /// Lane `i` takes the value of lane `i + 1`, wrapping around.
    #[inline(always)]
    pub fn rotate_lanes_left(self) -> Self {
        Self { x: self.x.rotate_lanes_left(), y: self.y.rotate_lanes_left(), z: self.z.rotate_lanes_left() }
    }

    /// The inverse of [`Self::rotate_lanes_left`].
    #[inline(always)]
    pub fn rotate_lanes_right(self) -> Self {
        Self {
            x: self.x.rotate_lanes_right(),
            y: self.y.rotate_lanes_right(),
            z: self.z.rotate_lanes_right(),
        }
    }
}

impl Default for SoaFloat3 {
    #[inline(always)]
    fn default() -> Self {
        let zero = SimdFloat16::splat(0.0);
        Self { x: zero, y: zero, z: zero }
    }
}

impl<S: Simd> SoaFloat3<f32x16<S>> {
    /// Sets every lane to `vector`, in registers of the instruction set `simd`.
    #[inline(always)]
    pub fn load_splat(simd: S, vector: Vec3) -> Self {
        let [x, y, z] = vector.data.0[0];
        Self { x: f32x16::splat(simd, x), y: f32x16::splat(simd, y), z: f32x16::splat(simd, z) }
    }

    /// The dot product with the same `vector` in every lane.
    #[inline(always)]
    pub fn dot_splat(self, vector: Vec3) -> f32x16<S> {
        self.dot(Self::load_splat(self.x.simd, vector))
    }

    /// The reciprocal of the Euclidean length.
    #[inline(always)]
    pub fn inverse_length(self) -> f32x16<S> {
        f32x16::splat(self.x.simd, 1.0) / self.dot(self).sqrt()
    }

    /// Selects `self` in the lanes where `mask` is set, and `other` elsewhere.
    #[inline(always)]
    pub fn select(self, mask: mask32x16<S>, other: Self) -> Self {
        Self {
            x: mask.select(self.x, other.x),
            y: mask.select(self.y, other.y),
            z: mask.select(self.z, other.z),
        }
    }
}

macro_rules! impl_additive_operators {
    ($($operator_trait:ident $method:ident $assign_trait:ident $assign_method:ident $operator:tt),*) => {$(
        impl<T: LaneArithmetic> $operator_trait for SoaFloat3<T> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self { x: self.x $operator other.x, y: self.y $operator other.y, z: self.z $operator other.z }
            }
        }

        impl<T: LaneArithmetic> $assign_trait for SoaFloat3<T> {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = $operator_trait::$method(*self, other);
            }
        }
    )*};
}

impl_additive_operators!(Add add AddAssign add_assign +, Sub sub SubAssign sub_assign -);

/// Scales by one `f32`, or by one factor per lane.
impl<Factor: Copy, T: Mul<Factor, Output = T>> Mul<Factor> for SoaFloat3<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Factor) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

/// One unit quaternion per lane.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct SoaQuaternion<T = SimdFloat16> {
    pub x: T,
    pub y: T,
    pub z: T,
    pub w: T,
}

impl<T: LaneArithmetic> SoaQuaternion<T> {
    /// Rotates `vector`.
    #[inline(always)]
    pub fn transform_vector(self, vector: SoaFloat3<T>) -> SoaFloat3<T> {
        let imaginary = SoaFloat3 { x: self.x, y: self.y, z: self.z };
        let doubled_cross = imaginary.cross(vector) * 2.0;
        vector + doubled_cross * self.w + imaginary.cross(doubled_cross)
    }
}

impl<T: LaneArithmetic> Mul for SoaQuaternion<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let Self { x, y, z, w } = self;
        Self {
            x: w * other.x + x * other.w + y * other.z - z * other.y,
            y: w * other.y - x * other.z + y * other.w + z * other.x,
            z: w * other.z + x * other.y - y * other.x + z * other.w,
            w: w * other.w - x * other.x - y * other.y - z * other.z,
        }
    }
}

/// One rigid [`Transform`](crate::Transform) per lane.
#[derive(Clone, Copy, Debug)]
pub struct SoaTransform<T = SimdFloat16> {
    /// Applied first.
    pub rotation: SoaQuaternion<T>,
    /// Applied second.
    pub position: SoaFloat3<T>,
}

impl<T: LaneArithmetic> SoaTransform<T> {
    /// Creates transforms from the first four elements of `rotation` (x, y, z, w) and the first three of
    /// `position`.
    #[inline(always)]
    pub(crate) fn from_slices(rotation: &[T], position: &[T]) -> Self {
        Self {
            rotation: SoaQuaternion { x: rotation[0], y: rotation[1], z: rotation[2], w: rotation[3] },
            position: SoaFloat3 { x: position[0], y: position[1], z: position[2] },
        }
    }
}

impl<T: LaneArithmetic> Mul for SoaTransform<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, child: Self) -> Self {
        Self {
            rotation: self.rotation * child.rotation,
            position: self.position + self.rotation.transform_vector(child.position),
        }
    }
}
