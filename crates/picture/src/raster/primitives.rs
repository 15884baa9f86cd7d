//! Converts the shapes of a scene to the two ray casting primitives: swept spheres and triangles.

use gambol_motion::math::unproject_from_ground;
use gambol_motion::{Vec2, Vec3};

use super::intersection::{SweptSphere, Triangle};
use super::projection::{NEAR_PLANE, Projection};
use crate::{Capsule, Colour, Flattening, Mesh, Scene};

pub enum Surface {
    SweptSphere(SweptSphere),
    Triangle(Triangle),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shading {
    Lit,
    Unlit,
}

/// A view-space primitive, prepared for ray casting.
pub struct Primitive {
    pub surface: Surface,
    pub bounds: ScreenBounds,
    pub colour: Colour,
    pub shading: Shading,
    depth: f32,
}

/// A 2D capsule in pixels that bounds a primitive.
pub struct ScreenBounds {
    pub ends: [Vec2; 2],
    pub radius: f32,
}

impl ScreenBounds {
    /// The bounds of a primitive that crosses the near plane.
    const FULL_SCREEN: Self = Self { ends: [Vec2::new(0.0, 0.0); 2], radius: 1e6 };

    /// The distance from `pixel` to the segment between `ends`.
    pub fn distance_to_axis(&self, pixel: Vec2) -> f32 {
        let (span, offset) = (self.ends[1] - self.ends[0], pixel - self.ends[0]);
        (offset - span * (offset.dot(&span) / span.norm_squared().max(1e-6)).clamp(0.0, 1.0)).norm()
    }
}

/// Returns the visible primitives in draw order: opaque ones front to back for early depth rejection, then
/// translucent ones back to front for alpha blending.
pub fn collect_primitives(scene: &Scene, projection: &Projection) -> Vec<Primitive> {
    let lit = scene.capsules.iter().copied().chain(scene.spheres.iter().map(|&sphere| sphere.into()));
    let create_stroke = |ends: [Vec3; 2], width: f32, colour| {
        let radii = ends.map(|end| {
            width / 2.0 * projection.transform_point(end).z.max(NEAR_PLANE) / projection.focal_length
        });
        Capsule { ends, radii, flattening: Flattening::NONE, colour }
    };
    let lines = scene.lines.iter().map(|line| create_stroke(line.ends, line.width, line.colour));
    let points =
        scene.points.iter().map(|point| create_stroke([point.position; 2], point.size, point.colour));
    let decals = scene.decals.iter().map(|decal| Capsule {
        ends: decal.ends.map(|end| unproject_from_ground(end, scene.floor.height)),
        radii: [decal.radius; 2],
        flattening: Flattening { direction: Vec3::y(), ratio: 0.02 },
        colour: decal.colour,
    });

    let mut primitives: Vec<Primitive> =
        lit.filter_map(|shape| convert_capsule(&shape, Shading::Lit, projection)).collect();
    primitives.extend(
        lines
            .chain(points)
            .chain(decals)
            .filter_map(|shape| convert_capsule(&shape, Shading::Unlit, projection)),
    );
    scene.meshes.iter().for_each(|mesh| add_mesh(mesh, projection, &mut primitives));
    let get_sort_key = |primitive: &Primitive| {
        if primitive.colour.opacity < 1.0 { 1.0 / primitive.depth } else { -1.0 / primitive.depth }
    };
    primitives.sort_by(|a, b| get_sort_key(a).total_cmp(&get_sort_key(b)));
    primitives
}

fn convert_capsule(capsule: &Capsule, shading: Shading, projection: &Projection) -> Option<Primitive> {
    let ends = capsule.ends.map(|end| projection.transform_point(end));
    let radius = capsule.radii[0].max(capsule.radii[1]);
    let (near, far) = (ends[0].z.min(ends[1].z) - radius, ends[0].z.max(ends[1].z) + radius);
    if !((ends[0] + ends[1]).sum().is_finite() && radius > 0.0 && far > NEAR_PLANE) {
        return None;
    }
    // Perspective elongates a sphere towards the edge of the image.
    let perspective_factor = (ends[0].norm() / ends[0].z).max(ends[1].norm() / ends[1].z);
    let bounds = if near > NEAR_PLANE {
        ScreenBounds {
            ends: ends.map(|end| projection.project_to_pixel(end)),
            radius: radius * perspective_factor * projection.focal_length / near,
        }
    } else {
        ScreenBounds::FULL_SCREEN
    };
    let flattening = Flattening {
        direction: projection.transform_direction(capsule.flattening.direction),
        ..capsule.flattening
    };
    let surface = Surface::SweptSphere(SweptSphere::new(ends, capsule.radii, flattening));
    Some(Primitive { surface, bounds, colour: capsule.colour, shading, depth: far })
}

fn add_mesh(mesh: &Mesh, projection: &Projection, primitives: &mut Vec<Primitive>) {
    let vertices: Vec<Vec3> =
        mesh.vertices.iter().map(|&vertex| projection.transform_point(vertex)).collect();
    let triangles = (mesh.triangles.iter().map(|triangle| triangle.map(|index| index as usize)))
        .filter(|triangle| triangle.iter().all(|&i| vertices.get(i).is_some_and(|v| v.sum().is_finite())));
    let mut normals = vec![Vec3::zeros(); vertices.len()];
    for [a, b, c] in triangles.clone() {
        let normal = (vertices[b] - vertices[a]).cross(&(vertices[c] - vertices[a]));
        [a, b, c].into_iter().for_each(|corner| normals[corner] += normal);
    }
    for triangle in triangles {
        let positions = triangle.map(|corner| vertices[corner]);
        let bounds = match positions.iter().filter(|corner| corner.z > NEAR_PLANE).count() {
            0 => continue,
            3 => {
                let [a, b, c] = positions.map(|corner| projection.project_to_pixel(corner));
                let edge = ScreenBounds { ends: [a, b], radius: 0.0 };
                ScreenBounds { radius: edge.distance_to_axis(c), ..edge }
            }
            _ => ScreenBounds::FULL_SCREEN,
        };
        let surface =
            Surface::Triangle(Triangle::new(positions, triangle.map(|corner| normals[corner].normalize())));
        let depth = positions.iter().map(|corner| corner.z).fold(NEAR_PLANE, f32::max);
        primitives.push(Primitive { surface, bounds, colour: mesh.colour, shading: Shading::Lit, depth });
    }
}
