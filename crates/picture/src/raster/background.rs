//! Scanline rendering of the floor and its shadows. The camera does not roll, so each pixel row maps to one
//! line on the floor, at constant depth.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use gambol_motion::math::{project_to_ground, smoothstep};
use gambol_motion::simd::{LANES, saturate};
use gambol_motion::{Vec2, Vec3};

use super::projection::Projection;
use crate::{Capsule, Flattening, Image, Scene};

/// In shades from 0 to 255: the floor's mean, the checkerboard's amplitude, and the term that a shadow adds.
const FLOOR_SHADE: f32 = 38.0;
const CHECKER_AMPLITUDE: f32 = 12.0;
const SHADOW_SHADE: f32 = 100.0;
/// The depths behind the camera's target, in floor squares, at which the floor's fade starts and ends.
const FADE_RANGE_SQUARES: Range<f32> = 1.0..13.0;

/// A capsule's planar shadow, in floor coordinates relative to the eye: X right, Y forward.
struct Shadow {
    start: Vec2,
    span: Vec2,
    /// At each end: the shadow's outer radius, penumbra width and strength.
    radii: [f32; 2],
    blur: [f32; 2],
    strength: [f32; 2],
    min: Vec2,
    max: Vec2,
}

impl Shadow {
    fn new(capsule: &Capsule, scene: &Scene, projection: &Projection) -> Option<Self> {
        let square_size = scene.floor.square_size;
        let heights = capsule.ends.map(|end| (end.y - scene.floor.height).max(0.0));
        let [start, end] = [0, 1].map(|end| {
            let projected = capsule.ends[end]
                - projection.light_direction * (heights[end] / projection.light_direction.y)
                - projection.eye;
            Vec2::new(projected.dot(&projection.right), projected.dot(&projection.horizontal_forward))
        });
        let radius_factor = capsule.flattening.ratio.sqrt();
        let blur = heights.map(|height| 0.08 * square_size + 0.13 * height);
        let radii = [0, 1].map(|end| capsule.radii[end] * radius_factor + blur[end] * 0.6);
        let strength = heights.map(|height| capsule.colour.opacity / (1.0 + 0.22 * height / square_size));
        let margin = Vec2::repeat(radii[0].max(radii[1]));
        let (min, max) = (start.inf(&end) - margin, start.sup(&end) + margin);
        let shadow = Self { start, span: end - start, radii, blur, strength, min, max };
        (start + end + margin).sum().is_finite().then_some(shadow)
    }

    #[inline(always)]
    fn compute_darkness<S: Simd>(&self, lateral: f32x16<S>, forward_distance: f32) -> f32x16<S> {
        let (x, y) = (lateral - self.start.x, forward_distance - self.start.y);
        let t = saturate((x * self.span.x + y * self.span.y) * (1.0 / self.span.norm_squared().max(1e-12)));
        let (x, y) = (x - t * self.span.x, t * self.span.y - y);
        let coverage = saturate((lerp(self.radii, t) - (x * x + y * y).sqrt()) / lerp(self.blur, t));
        coverage * coverage * (coverage * -2.0 + 3.0) * lerp(self.strength, t)
    }
}

#[inline(always)]
fn lerp<S: Simd>([from, to]: [f32; 2], t: f32x16<S>) -> f32x16<S> {
    t * (to - from) + from
}

fn collect_shadows(scene: &Scene, projection: &Projection) -> Vec<Shadow> {
    // Approximate each triangle's shadow by a capsule from one vertex to the midpoint of the opposite edge.
    let triangles = scene.meshes.iter().flat_map(|mesh| {
        mesh.triangles.iter().filter_map(|triangle| {
            let [a, b, c] = triangle.map(|index| mesh.vertices.get(index as usize).copied());
            let (a, b, c): (Vec3, Vec3, Vec3) = (a?, b?, c?);
            let (ends, radii) = ([a, (b + c) / 2.0], [0.0, (b - c).norm() / 2.0]);
            Some(Capsule { ends, radii, flattening: Flattening::NONE, colour: mesh.colour })
        })
    });
    let spheres = scene.spheres.iter().map(|&sphere| sphere.into());
    let casters = scene.capsules.iter().copied().chain(spheres).chain(triangles);
    casters.filter_map(|capsule| Shadow::new(&capsule, scene, projection)).collect()
}

/// Evaluates a square wave of period 2 between -1 and 1, box-filtered over a pixel footprint of `width`.
#[inline(always)]
fn filter_square_wave<S: Simd>(position: f32x16<S>, width: f32x16<S>) -> f32x16<S> {
    let phase = position * 0.5 + 0.25;
    let edge_distance = ((phase - phase.floor()) * 2.0 - 1.0).abs() * 2.0 - 1.0;
    (edge_distance / width).max(-1.0).min(1.0) * saturate(-width + 2.0)
}

#[inline(always)]
pub fn draw_background<S: Simd>(simd: S, scene: &Scene, projection: &Projection, image: &mut Image) {
    let (shadows, square_size, width) =
        (collect_shadows(scene, projection), scene.floor.square_size, image.size.width);
    let lanes = f32x16::from_fn(simd, |lane| lane as f32 + 0.5 - projection.image_centre.x);
    let mut darkness = vec![f32x16::splat(simd, 0.0); width.div_ceil(LANES)];
    let mut shades = vec![[0_u8; LANES]; darkness.len()];
    let (right, forward) = (
        project_to_ground(projection.right) / square_size,
        project_to_ground(projection.horizontal_forward) / square_size,
    );
    // The pattern is periodic, so wrap the eye position to near the origin for f32 precision.
    let eye = (project_to_ground(projection.eye) / square_size).map(|position| position.rem_euclid(2.0));
    let get_depth = |row| (scene.floor.height - projection.eye.y) / projection.compute_row_direction(row).y;
    let get_forward_distance =
        |row| projection.compute_row_direction(row).dot(&projection.horizontal_forward) * get_depth(row);

    for (row, output) in image.shades.chunks_mut(width).enumerate() {
        let (depth, forward_distance) = (get_depth(row), get_forward_distance(row));
        let visibility = 1.0
            - smoothstep(
                ((depth - projection.target_distance) / square_size - FADE_RANGE_SQUARES.start)
                    / (FADE_RANGE_SQUARES.end - FADE_RANGE_SQUARES.start),
            );
        if !(depth > 0.0 && visibility > 0.0) {
            continue;
        }
        let pixel_size = depth / projection.focal_length;
        let get_block =
            |lateral: f32| ((lateral / pixel_size + projection.image_centre.x) / LANES as f32).max(0.0);
        darkness.fill(f32x16::splat(simd, 0.0));
        for shadow in shadows.iter().filter(|shadow| (shadow.min.y..shadow.max.y).contains(&forward_distance))
        {
            let blocks = darkness.iter_mut().enumerate().take(get_block(shadow.max.x).ceil() as usize);
            for (block, darkest) in blocks.skip(get_block(shadow.min.x) as usize) {
                *darkest = darkest.max(
                    shadow.compute_darkness((lanes + (block * LANES) as f32) * pixel_size, forward_distance),
                );
            }
        }

        let (row_centre, row_step) =
            (eye + forward * forward_distance, forward * (get_forward_distance(row + 1) - forward_distance));
        let blur = ((right * pixel_size).component_mul(&(right * pixel_size))
            + row_step.component_mul(&row_step))
        .map(f32::sqrt);
        let depth_growth = get_depth(row + 1) / depth - 1.0;
        for (block, (shades, darkness)) in shades.iter_mut().zip(&darkness).enumerate() {
            let lateral = (lanes + (block * LANES) as f32) * pixel_size;
            let (x, z) = (lateral * right.x, lateral * right.y);
            let checker = filter_square_wave(x + row_centre.x, (x * depth_growth).abs() + blur.x)
                * filter_square_wave(z + row_centre.y, (z * depth_growth).abs() + blur.y);
            let shade = (checker * (CHECKER_AMPLITUDE * visibility) + *darkness * SHADOW_SHADE + FLOOR_SHADE)
                * visibility;
            // Adding 2^23 leaves the rounded value in the low bits, which vectorises where a cast does not.
            for (output, shade) in shades.iter_mut().zip((shade + 8_388_608.0).to_array()) {
                *output = shade.to_bits() as u8;
            }
        }
        output.copy_from_slice(&shades.as_flattened()[..width]);
    }
}
