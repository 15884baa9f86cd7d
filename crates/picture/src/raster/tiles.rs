//! Per-tile ray casting and shading of the primitives.

use fearless_simd::{f32x16, prelude::*};
use gambol_motion::simd::{LANES, SoaFloat3, saturate};
use gambol_motion::{Vec2, Vec3};

use super::primitives::{Primitive, Shading, Surface};
use super::projection::{NEAR_PLANE, Projection};
use crate::image::compute_background_colour;
use crate::{Floor, Image, Size};

/// The side length of a tile in pixels.
const TILE_SIZE: usize = LANES.isqrt();

/// Returns `(tile row, tile column, primitive index)` for every possible overlap, sorted in that order.
fn bin_primitives(primitives: &[Primitive], size: Size) -> Vec<(u16, u16, u32)> {
    let mut pairs = Vec::new();
    let tile_size = TILE_SIZE as f32;
    for (index, Primitive { bounds, .. }) in primitives.iter().enumerate() {
        let get_tile_range = |axis: usize, pixel_count: usize| {
            let [a, b] = bounds.ends.map(|end| end[axis]);
            let last = ((a.max(b) + bounds.radius) / tile_size).ceil() as u16;
            ((a.min(b) - bounds.radius) / tile_size) as u16..last.min(pixel_count.div_ceil(TILE_SIZE) as u16)
        };
        for row in get_tile_range(1, size.height) {
            for column in get_tile_range(0, size.width) {
                let tile_centre = Vec2::new(f32::from(column) + 0.5, f32::from(row) + 0.5) * tile_size;
                if bounds.distance_to_axis(tile_centre) < bounds.radius + tile_size * 0.71 {
                    pairs.push((row, column, index as u32));
                }
            }
        }
    }
    pairs.sort_unstable_by_key(|&(row, column, index)| {
        u64::from(row) << 48 | u64::from(column) << 32 | u64::from(index)
    });
    pairs
}

/// The number of samples per pixel for anti-aliasing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quality {
    /// 4 samples, for animations.
    #[default]
    Animation,
    /// 16 samples, for still images.
    Still,
}

/// Computes the subpixel sample positions: a rotated grid, so that no two samples have the same X or Y.
fn compute_sample_offsets(quality: Quality) -> Vec<Vec2> {
    let grid_size = match quality {
        Quality::Animation => 2,
        Quality::Still => 4,
    };
    let count = grid_size * grid_size;
    let get_offset =
        |i: usize| Vec2::new(i as f32, (i % grid_size * grid_size + grid_size - 1 - i / grid_size) as f32);
    (0..count).map(|i| get_offset(i).add_scalar(0.5) / count as f32).collect()
}

/// A colour with premultiplied alpha.
#[derive(Clone, Copy)]
struct PremultipliedColour<S: Simd> {
    colour: SoaFloat3<f32x16<S>>,
    alpha: f32x16<S>,
}

impl<S: Simd> PremultipliedColour<S> {
    #[inline(always)]
    fn transparent(simd: S) -> Self {
        Self { colour: SoaFloat3::load_splat(simd, Vec3::zeros()), alpha: f32x16::splat(simd, 0.0) }
    }
}

/// The lighting and floor parameters, in view space.
struct Shader {
    up: Vec3,
    light: Vec3,
    /// The Blinn-Phong half vector between the light and view directions.
    half_vector: Vec3,
    /// The eye's height above the floor.
    eye_height: f32,
    /// The depth below the floor at which a primitive starts to fade.
    fade_depth: f32,
}

impl Shader {
    fn new(projection: &Projection, floor: Floor) -> Self {
        // Lower than the shadow-casting light, which would leave vertical limbs dim and without contrast.
        let light =
            projection.transform_direction((projection.light_direction - Vec3::y() * 0.55).normalize());
        Self {
            up: projection.transform_direction(Vec3::y()),
            light,
            half_vector: (light - Vec3::z()).normalize(),
            eye_height: projection.eye.y - floor.height,
            fade_depth: floor.square_size * 0.06,
        }
    }

    #[inline(always)]
    fn compute_lighting<S: Simd>(
        &self,
        simd: S,
        colour: SoaFloat3<f32x16<S>>,
        normal: SoaFloat3<f32x16<S>>,
    ) -> SoaFloat3<f32x16<S>> {
        let normal = normal * normal.inverse_length();
        let diffuse = saturate(normal.dot_splat(self.light) * 0.7 + 0.3);
        // Rim darkening separates a limb from what is behind it.
        let rim = saturate(normal.z + 1.0);
        let brightness =
            (diffuse * 0.46 + normal.dot_splat(self.up) * 0.07 + 0.6) * (-(rim * rim * rim) * 0.22 + 1.0);
        let specular = saturate(normal.dot_splat(self.half_vector) * 4.0 - 3.0);
        colour * brightness
            + SoaFloat3::load_splat(simd, Vec3::repeat(20.0)) * (specular * specular * specular)
    }

    #[inline(always)]
    fn trace_rays<'a, S: Simd>(
        &self,
        simd: S,
        rays: SoaFloat3<f32x16<S>>,
        primitives: impl Iterator<Item = &'a Primitive>,
    ) -> PremultipliedColour<S> {
        let (mut sample, mut nearest_depth) =
            (PremultipliedColour::transparent(simd), f32x16::splat(simd, f32::MAX));
        let inverse_length = rays.inverse_length();
        for primitive in primitives {
            let hits = match &primitive.surface {
                Surface::SweptSphere(capsule) => capsule.intersect(simd, rays, inverse_length),
                Surface::Triangle(triangle) => Some(triangle.intersect(simd, rays)),
            };
            let Some(hits) = hits else { continue };
            let visible = hits.mask & hits.depth.simd_lt(nearest_depth) & hits.depth.simd_gt(NEAR_PLANE);
            if !visible.any_true() {
                continue;
            }
            let mut colour = SoaFloat3::load_splat(simd, primitive.colour.rgb.map(f32::from).into());
            if primitive.shading == Shading::Lit {
                colour = self.compute_lighting(simd, colour, hits.normal);
            }
            let opacity =
                visible.select(f32x16::splat(simd, primitive.colour.opacity), f32x16::splat(simd, 0.0));
            sample.colour =
                (sample.colour + (colour - sample.colour) * opacity).select(visible, sample.colour);
            sample.alpha += (-sample.alpha + 1.0) * opacity;
            if primitive.colour.opacity >= 1.0 {
                nearest_depth = visible.select(hits.depth, nearest_depth);
            }
        }
        // Geometry under the floor is faded instead of clipped, so that ground penetration is visible.
        let depth = nearest_depth.simd_lt(f32::MAX).select(nearest_depth, f32x16::splat(simd, 0.0));
        let height = rays.dot_splat(self.up) * depth + self.eye_height;
        let visibility = saturate(height * (1.0 / self.fade_depth) + 2.0) * 0.75 + 0.25;
        PremultipliedColour { colour: sample.colour * visibility, alpha: sample.alpha * visibility }
    }
}

#[inline(always)]
pub fn draw_primitives<S: Simd>(
    simd: S,
    primitives: &[Primitive],
    projection: &Projection,
    floor: Floor,
    quality: Quality,
    image: &mut Image,
) {
    let (shader, offsets, size) =
        (Shader::new(projection, floor), compute_sample_offsets(quality), image.size);
    let ramp: [[u8; 3]; 256] = std::array::from_fn(|shade| compute_background_colour(shade as u8));
    let lane_x = f32x16::from_fn(simd, |lane| (lane % TILE_SIZE) as f32 - projection.image_centre.x);
    let lane_y = f32x16::from_fn(simd, |lane| (lane / TILE_SIZE) as f32 - projection.image_centre.y);
    for pairs in bin_primitives(primitives, size).chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let (top, left) = (usize::from(pairs[0].0) * TILE_SIZE, usize::from(pairs[0].1) * TILE_SIZE);
        let mut sum = PremultipliedColour::transparent(simd);
        for offset in &offsets {
            let rays = SoaFloat3 {
                x: (lane_x + (left as f32 + offset.x)) * (1.0 / projection.focal_length),
                y: (lane_y + (top as f32 + offset.y)) * (1.0 / projection.focal_length),
                z: f32x16::splat(simd, 1.0),
            };
            let sample = shader.trace_rays(simd, rays, pairs.iter().map(|pair| &primitives[pair.2 as usize]));
            sum = PremultipliedColour { colour: sum.colour + sample.colour, alpha: sum.alpha + sample.alpha };
        }
        let sample_weight = f32x16::splat(simd, 1.0 / offsets.len() as f32);
        let (colour, alpha) = (sum.colour * sample_weight, (sum.alpha * sample_weight).to_array());
        let colour = [colour.x.to_array(), colour.y.to_array(), colour.z.to_array()];
        for (lane, alpha) in alpha.into_iter().enumerate() {
            let (x, y) = (left + lane % TILE_SIZE, top + lane / TILE_SIZE);
            if alpha > 0.0 && x < size.width && y < size.height {
                let index = y * size.width + x;
                let background = ramp[usize::from(image.shades[index])];
                let composite =
                    |i: usize| (colour[i][lane] + f32::from(background[i]) * (1.0 - alpha) + 0.5) as u8;
                image.foreground.push((index as u32, [composite(0), composite(1), composite(2)]));
            }
        }
    }
}
