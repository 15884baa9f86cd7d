//! Ray-primitive intersection in view space, for rays from the eye.

use fearless_simd::{f32x16, mask32x16, prelude::*};
use gambol_motion::Vec3;
use gambol_motion::simd::SoaFloat3;

use crate::Flattening;

/// The intersections of a packet of 16 rays. Lanes outside `mask` are unspecified.
pub struct Hits<S: Simd> {
    pub mask: mask32x16<S>,
    pub depth: f32x16<S>,
    /// Points to the eye's side of the surface. Not normalised.
    pub normal: SoaFloat3<f32x16<S>>,
}

/// A capsule as a sphere swept along an axis, in the stretched space that undoes its flattening.
pub struct SweptSphere {
    start: Vec3,
    axis: Vec3,
    length: f32,
    radius: f32,
    /// The change in radius per unit length along the axis, within ±1.
    slope: f32,
    flattening_axis: Vec3,
    /// The scale factor along `flattening_axis`, minus 1.
    stretch: f32,
}

impl SweptSphere {
    pub fn new(ends: [Vec3; 2], radii: [f32; 2], flattening: Flattening) -> Self {
        let (flattening_axis, stretch) = (flattening.direction, 1.0 / flattening.ratio - 1.0);
        let ends = ends.map(|end| end + flattening_axis * (flattening_axis.dot(&end) * stretch));
        let wide_end = usize::from(radii[1] > radii[0]);
        let (span, radius_change) =
            (ends[1 - wide_end] - ends[wide_end], radii[1 - wide_end] - radii[wide_end]);
        let (axis, length, slope) = match span.norm() {
            length if length * 0.999 > -radius_change => (span / length, length, radius_change / length),
            _ => (Vec3::x(), 0.0, 0.0), // One sphere contains the other.
        };
        Self { start: ends[wide_end], axis, length, radius: radii[wide_end], slope, flattening_axis, stretch }
    }

    #[inline(always)]
    fn apply_stretch<S: Simd>(&self, simd: S, vectors: SoaFloat3<f32x16<S>>) -> SoaFloat3<f32x16<S>> {
        vectors
            + SoaFloat3::load_splat(simd, self.flattening_axis)
                * (vectors.dot_splat(self.flattening_axis) * self.stretch)
    }

    /// Intersects the infinite cone first, which selects the swept sphere to intersect. Returns `None` if no
    /// ray hits the cone.
    #[inline(always)]
    pub fn intersect<S: Simd>(
        &self,
        simd: S,
        rays: SoaFloat3<f32x16<S>>,
        inverse_length: f32x16<S>,
    ) -> Option<Hits<S>> {
        let (mut rays, mut depth_per_length) = (rays, inverse_length);
        if self.stretch != 0.0 {
            rays = self.apply_stretch(simd, rays);
            depth_per_length = rays.inverse_length();
        }
        let ray = rays * depth_per_length;
        // Moving each ray's origin close to the capsule keeps the quadratic's terms small enough for f32.
        let origin_distance = ray.dot_splat(self.start);
        let origin = ray * origin_distance - SoaFloat3::load_splat(simd, self.start);

        let cone_factor = 1.0 / (1.0 - self.slope * self.slope);
        let (axial_direction, axial_origin) =
            (ray.dot_splat(self.axis), origin.dot_splat(self.axis) + self.radius * self.slope);
        let a = -(axial_direction * axial_direction * cone_factor) + 1.0;
        let a = a.abs().simd_lt(1e-6).select(f32x16::splat(simd, 1e-6), a);
        let b = axial_origin * axial_direction * cone_factor;
        let c = origin.dot(origin) - axial_origin * axial_origin * cone_factor - self.radius * self.radius;
        let discriminant = b * b - a * c;
        if discriminant.simd_lt(0.0).all_true() {
            return None;
        }
        let cone_distance = (b - discriminant.max(0.0).sqrt()) / a;
        let axial_position = (axial_origin + axial_direction * cone_distance) * cone_factor;
        // A ray that enters the cone's other nappe, past the apex, can only hit the wide end.
        let past_apex = (axial_position * self.slope + self.radius).simd_lt(0.0);
        let axial_position =
            past_apex.select(f32x16::splat(simd, 0.0), axial_position).max(0.0).min(self.length);

        let (centre, radius) = (
            SoaFloat3::load_splat(simd, self.axis) * axial_position - origin,
            axial_position * self.slope + self.radius,
        );
        let closest_distance = centre.dot(ray);
        let offset = ray * closest_distance - centre;
        let half_chord_squared = radius * radius - offset.dot(offset);
        let half_chord = half_chord_squared.max(0.0).sqrt();
        Some(Hits {
            mask: half_chord_squared.simd_gt(0.0),
            depth: (origin_distance + closest_distance - half_chord) * depth_per_length,
            normal: self.apply_stretch(simd, offset - ray * half_chord),
        })
    }
}

/// A triangle with vertex normals.
pub struct Triangle {
    /// A ray's dot products with these vectors are its barycentric coordinates divided by the depth.
    barycentric_planes: [Vec3; 3],
    normals: [Vec3; 3],
}

impl Triangle {
    pub fn new([a, b, c]: [Vec3; 3], normals: [Vec3; 3]) -> Self {
        // Edge vectors avoid cancellation for small, distant triangles.
        let volume = a.dot(&(b - a).cross(&(c - a)));
        Self {
            barycentric_planes: [(b, c), (c, a), (a, b)]
                .map(|(from, to)| (from + to).cross(&(to - from)) * 0.5 / volume),
            normals: normals.map(|normal| normal * -volume.signum()),
        }
    }

    #[inline(always)]
    pub fn intersect<S: Simd>(&self, simd: S, rays: SoaFloat3<f32x16<S>>) -> Hits<S> {
        let (a, b, c) = (
            rays.dot_splat(self.barycentric_planes[0]),
            rays.dot_splat(self.barycentric_planes[1]),
            rays.dot_splat(self.barycentric_planes[2]),
        );
        Hits {
            mask: a.simd_ge(0.0) & b.simd_ge(0.0) & c.simd_ge(0.0),
            depth: f32x16::splat(simd, 1.0) / (a + b + c),
            normal: SoaFloat3::load_splat(simd, self.normals[0]) * a
                + SoaFloat3::load_splat(simd, self.normals[1]) * b
                + SoaFloat3::load_splat(simd, self.normals[2]) * c,
        }
    }
}
