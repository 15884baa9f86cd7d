//! The vector and rotation types shared by all crates, and the operations, splines and solvers that nalgebra
//! lacks.

mod banded;
mod hermite;

use std::f32::consts::{PI, TAU};
use std::fmt;
use std::str::FromStr;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

pub use self::banded::BandedLeastSquares;
pub use self::hermite::{HermiteKey, evaluate_hermite_spline, interpolate_hermite};
use crate::QuantityError;

/// A point or direction in the ground plane: `(x, z)` of a Y-up [`Vec3`].
pub type Vec2 = nalgebra::Vector2<f32>;
/// A 3D point or direction.
pub type Vec3 = nalgebra::Vector3<f32>;
/// A rotation.
pub type Quat = nalgebra::UnitQuaternion<f32>;

/// A rigid transform: a rotation followed by a translation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Transform {
    /// Applied first.
    pub rotation: Quat,
    /// Applied second, so it is also the position of the transformed origin.
    pub position: Vec3,
}

impl Transform {
    /// Transforms a local `point`.
    #[inline]
    pub fn transform_point(&self, point: Vec3) -> Vec3 {
        self.position + self.rotation * point
    }

    /// Returns the inverse transform.
    #[inline]
    pub fn inverse(&self) -> Self {
        let rotation = self.rotation.inverse();
        Self { rotation, position: -(rotation * self.position) }
    }
}

impl std::ops::Mul for Transform {
    type Output = Self;

    #[inline]
    fn mul(self, child: Self) -> Self {
        Self { rotation: self.rotation * child.rotation, position: self.transform_point(child.position) }
    }
}

/// A coordinate axis. `axis as usize` indexes a [`Vec3`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    /// X, Y and Z.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];

    /// The unit vector along this axis.
    pub fn unit_vector(self) -> Vec3 {
        Vec3::ith(self as usize, 1.0)
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["X", "Y", "Z"][*self as usize])
    }
}

impl FromStr for Axis {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let matches_name = |axis: &Self| axis.to_string().eq_ignore_ascii_case(text.trim());
        Self::ALL
            .into_iter()
            .find(matches_name)
            .ok_or_else(|| QuantityError::new(text, "an axis", "x, y or z"))
    }
}

/// Projects a Y-up `point` onto the ground plane.
#[inline]
pub fn project_to_ground(point: Vec3) -> Vec2 {
    Vec2::new(point.x, point.z)
}

/// Returns the Y-up point at `height` above `ground_position`.
#[inline]
pub fn unproject_from_ground(ground_position: Vec2, height: f32) -> Vec3 {
    Vec3::new(ground_position.x, height, ground_position.y)
}

/// Returns the rotation about Y by `angle` radians. A positive angle rotates +Z towards +X, a character's
/// left.
#[inline]
pub fn rotation_from_yaw(angle: f32) -> Quat {
    let (sin, cos) = (angle / 2.0).sin_cos();
    Quat::new_unchecked(nalgebra::Quaternion::new(cos, 0.0, sin, 0.0))
}

/// Wraps `angle` into ±π.
#[inline]
pub fn wrap_angle(angle: f32) -> f32 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// Returns `rotation` or its negation, whichever is in the hemisphere of `reference`. Both represent the same
/// rotation.
#[inline]
pub fn align_hemisphere(rotation: Quat, reference: Quat) -> Quat {
    Quat::new_unchecked(rotation.into_inner() * if rotation.dot(&reference) < 0.0 { -1.0 } else { 1.0 })
}

/// Shortest-path spherical linear interpolation. Unlike nalgebra's, it is defined for every pair.
#[inline]
pub fn slerp(from: Quat, to: Quat, t: f32) -> Quat {
    let to = align_hemisphere(to, from);
    let cos = from.dot(&to);
    // Below 11 degrees, nlerp is within 0.003 degrees of slerp.
    let (a, b) = if cos > 0.995 {
        (1.0 - t, t)
    } else {
        let angle = cos.acos();
        (((1.0 - t) * angle).sin(), (t * angle).sin())
    };
    Quat::new_normalize(from.into_inner() * a + to.into_inner() * b)
}

/// The logarithmic map: the axis of `rotation` times its shortest-path angle. It stays precise near zero,
/// where nalgebra's `scaled_axis` does not.
#[inline]
pub fn to_rotation_vector(rotation: Quat) -> Vec3 {
    let rotation = align_hemisphere(rotation, Quat::identity());
    let sin = rotation.imag().norm();
    rotation.imag() * if sin < 1e-6 { 2.0 } else { 2.0 * sin.atan2(rotation.w) / sin }
}

/// The angle between two rotations, in radians.
#[inline]
pub fn angle_between(a: Quat, b: Quat) -> f32 {
    to_rotation_vector(a.inverse() * b).norm()
}

/// The shortest-arc rotation (swing) of direction `from` onto `to`; the identity if either has zero length.
pub fn rotation_between(from: Vec3, to: Vec3) -> Quat {
    let (Some(from), Some(to)) = (from.try_normalize(1e-12), to.try_normalize(1e-12)) else {
        return Quat::identity();
    };
    let halfway = (from + to).try_normalize(1e-4).unwrap_or_else(|| any_orthonormal_vector(from));
    Quat::new_normalize(nalgebra::Quaternion::from_parts(from.dot(&halfway), from.cross(&halfway)))
}

/// Returns an arbitrary unit vector perpendicular to the unit vector `direction`.
pub fn any_orthonormal_vector(direction: Vec3) -> Vec3 {
    direction.cross(&Vec3::ith(direction.iamin(), 1.0)).normalize()
}

/// Cubic Hermite easing of `x`, clamped to 0 to 1, with zero slope at both ends.
#[inline]
pub fn smoothstep(x: f32) -> f32 {
    let x = x.clamp(0.0, 1.0);
    x * x * (3.0 - 2.0 * x)
}

/// The nearest-rank quantile of `values` at `fraction` (0 to 1); `None` if `values` is empty.
pub fn quantile(values: impl IntoIterator<Item = f32>, fraction: f32) -> Option<f32> {
    let mut values: Vec<f32> = values.into_iter().collect();
    let last = values.len().checked_sub(1)?;
    let rank = ((last as f32 * fraction).round() as usize).min(last);
    Some(*values.select_nth_unstable_by(rank, f32::total_cmp).1)
}

/// The nearest-rank median; `None` if `values` is empty.
pub fn median(values: impl IntoIterator<Item = f32>) -> Option<f32> {
    quantile(values, 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positive_yaw_rotates_z_towards_x() {
        assert!((rotation_from_yaw(PI / 2.0) * Vec3::z() - Vec3::x()).norm() < 1e-6);
    }

    #[test]
    fn slerp_has_constant_angular_velocity_up_to_pi() {
        for angle in [1e-4, 0.15, 1.0, 3.1] {
            assert!(
                angle_between(
                    slerp(rotation_from_yaw(0.2), rotation_from_yaw(0.2 + angle), 0.25),
                    rotation_from_yaw(0.2 + angle / 4.0)
                ) < 1e-4
            );
        }
    }

    #[test]
    fn rotation_vector_is_precise_for_tiny_angles() {
        assert!((to_rotation_vector(rotation_from_yaw(1e-5)).y / 1e-5 - 1.0).abs() < 1e-3);
    }

    #[test]
    fn rotation_between_handles_antiparallel_and_zero_vectors() {
        assert!((rotation_between(Vec3::x(), -Vec3::x()) * Vec3::x() + Vec3::x()).norm() < 1e-6);
        assert_eq!(rotation_between(Vec3::zeros(), Vec3::x()), Quat::identity());
    }

    #[test]
    fn quantile_selects_by_rank() {
        assert_eq!(median([5.0, 1.0, 3.0]), Some(3.0));
        assert_eq!(quantile([5.0, 1.0, 3.0], 1.0), Some(5.0));
        assert_eq!(median([]), None);
    }
}
