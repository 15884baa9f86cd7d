//! The point-cloud pose distance, and the rigid ground-plane alignment (2D Procrustes) that minimises it.

use nalgebra::Complex;

use crate::math::{rotation_from_yaw, unproject_from_ground};
use crate::{Transform, Vec2, Vec3};

/// A rigid ground-plane transform: a yaw about Y followed by a translation. It is `f64` because an unbounded
/// graph walk accumulates them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    /// In radians; a positive yaw rotates +Z towards +X.
    pub yaw: f64,
    /// The translation along X.
    pub x: f64,
    /// The translation along Z.
    pub z: f64,
}

impl Placement {
    /// Creates the transform that moves a character at the origin, facing +Z, to `position` and `yaw`.
    pub fn new(position: Vec2, yaw: f32) -> Self {
        Self { yaw: yaw.into(), x: position.x.into(), z: position.y.into() }
    }

    /// The translation, as a ground position.
    pub fn position(&self) -> Vec2 {
        Vec2::new(self.x as f32, self.z as f32)
    }

    /// Converts to the equivalent 3D transform.
    pub fn to_transform(&self) -> Transform {
        Transform {
            rotation: rotation_from_yaw((self.yaw % std::f64::consts::TAU) as f32),
            position: unproject_from_ground(self.position(), 0.0),
        }
    }

    /// Returns the inverse transform.
    pub fn inverse(&self) -> Self {
        Self { yaw: -self.yaw, x: 0.0, z: 0.0 } * Self { yaw: 0.0, x: -self.x, z: -self.z }
    }
}

impl std::ops::Mul for Placement {
    type Output = Self;

    /// Applies `inner` first, then `self`.
    #[inline]
    fn mul(self, inner: Self) -> Self {
        let (sin, cos) = self.yaw.sin_cos();
        Self {
            yaw: self.yaw + inner.yaw,
            x: self.x + cos * inner.x + sin * inner.z,
            z: self.z - sin * inner.x + cos * inner.z,
        }
    }
}

/// The optimal alignment of two point clouds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Alignment {
    /// Maps the moving cloud onto the fixed one.
    pub placement: Placement,
    /// The residual RMS distance between corresponding points.
    pub distance: f32,
}

/// Aligns `moving` to `fixed` and computes their pose distance. Both are Y-up point clouds: single poses, or
/// concatenated windows of poses.
pub fn align_points(fixed: &[Vec3], moving: &[Vec3]) -> Alignment {
    align_weighted_points(fixed, moving, &[1.0])
}

/// As [`align_points`], with a weight per point. `weights` is cycled, so one frame's weights cover a window.
pub fn align_weighted_points(fixed: &[Vec3], moving: &[Vec3], weights: &[f32]) -> Alignment {
    // With the ground plane as z + ix, a rotation about Y is a multiplication by e^(i·yaw).
    let to_complex = |point: &Vec3| Complex::new(f64::from(point.z), f64::from(point.x));
    let zero = Complex::new(0.0, 0.0);
    let (mut total_weight, mut sum_squares, mut sum_fixed, mut sum_moving, mut covariance) =
        (0.0, 0.0, zero, zero, zero);
    for ((a, b), &weight) in fixed.iter().zip(moving).zip(weights.iter().cycle()) {
        let (weight, height_difference, a, b) =
            (f64::from(weight), f64::from(a.y - b.y), to_complex(a), to_complex(b));
        total_weight += weight;
        sum_squares += weight * (height_difference * height_difference + a.norm_sqr() + b.norm_sqr());
        sum_fixed += a * weight;
        sum_moving += b * weight;
        covariance += a * b.conj() * weight;
    }
    if total_weight <= 0.0 {
        return Alignment::default();
    }
    let (centroid_fixed, centroid_moving) = (sum_fixed / total_weight, sum_moving / total_weight);
    let covariance = covariance / total_weight - centroid_fixed * centroid_moving.conj();
    let variance = sum_squares / total_weight - centroid_fixed.norm_sqr() - centroid_moving.norm_sqr();
    let yaw = covariance.im.atan2(covariance.re);
    let translation = centroid_fixed - centroid_moving * Complex::new(yaw.cos(), yaw.sin());
    Alignment {
        placement: Placement { yaw, x: translation.im, z: translation.re },
        distance: (variance - 2.0 * covariance.norm_sqr().sqrt()).max(0.0).sqrt() as f32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOUD: [Vec3; 3] = [Vec3::new(1.0, 0.0, 0.0), Vec3::new(0.0, 2.0, 1.0), Vec3::new(-3.0, 1.0, 2.0)];

    #[test]
    fn recovers_yaw_and_horizontal_translation_but_not_height() {
        let placement = Placement { yaw: 2.5, x: 40.0, z: -7.0 };
        let moved = CLOUD.map(|point| placement.to_transform().transform_point(point) + Vec3::y() * 0.25);
        let alignment = align_points(&moved, &CLOUD);
        let residual = placement.inverse() * alignment.placement;
        assert!(residual.yaw.abs() < 1e-5 && residual.position().norm() < 1e-4, "{residual:?}");
        assert!((alignment.distance - 0.25).abs() < 1e-5);
    }

    #[test]
    fn zero_weight_point_is_ignored() {
        let mut other = CLOUD;
        other[1].x += 5.0;
        assert!(align_weighted_points(&CLOUD, &other, &[1.0, 0.0, 1.0]).distance < 1e-6);
        assert!(align_points(&CLOUD, &other).distance > 1.0);
    }
}
