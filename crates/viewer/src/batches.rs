//! Packs a scene into a few flat arrays for the GPU. An array takes one draw call per technique, regardless
//! of its length.

use bytemuck::{Pod, Zeroable};
use gambol::motion::Vec3;
use gambol::motion::math::unproject_from_ground;
use gambol::picture::{Capsule, Colour, Flattening, Mesh, Scene};

/// The vertex buffer element that `scene.wgsl` reads for every primitive type.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Instance {
    /// Two points, each with a radius. A mesh vertex stores its position and normal here.
    ends: [[f32; 4]; 2],
    flattening: [f32; 4],
    colour: [u8; 4],
}

impl Instance {
    fn from_segment(ends: [Vec3; 2], radii: [f32; 2], colour: Colour) -> Self {
        Self::from(&Capsule { ends, radii, flattening: Flattening::NONE, colour })
    }
}

impl From<&Capsule> for Instance {
    fn from(Capsule { ends, radii, flattening, colour }: &Capsule) -> Self {
        let to_vec4 = |v: Vec3, w: f32| [v.x, v.y, v.z, w];
        let [red, green, blue] = colour.rgb;
        Self {
            ends: [to_vec4(ends[0], radii[0]), to_vec4(ends[1], radii[1])],
            flattening: to_vec4(flattening.direction, flattening.ratio),
            colour: [red, green, blue, (colour.opacity * 255.0) as u8],
        }
    }
}

/// Identifies one of the arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layer {
    Decals,
    Opaque,
    Translucent,
    /// Three vertices for each triangle.
    Triangles,
    /// Capsules that approximate triangles as shadow casters.
    TriangleShadows,
    /// Lines and points, with radii in pixels.
    Strokes,
}

impl Layer {
    pub const COUNT: usize = Self::Strokes as usize + 1;
}

/// The render pipeline with which an array is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Technique {
    Shadow,
    Decal,
    Capsule,
    /// Depth pre-pass, so that only the nearest surface of a translucent body is blended.
    CapsuleDepth,
    Triangle,
    Stroke,
}

/// The draw calls that follow the floor's, in order.
const DRAW_ORDER: [(Layer, Technique); 9] = [
    (Layer::Opaque, Technique::Shadow),
    (Layer::Translucent, Technique::Shadow),
    (Layer::TriangleShadows, Technique::Shadow),
    (Layer::Decals, Technique::Decal),
    (Layer::Opaque, Technique::Capsule),
    (Layer::Triangles, Technique::Triangle),
    (Layer::Strokes, Technique::Stroke),
    (Layer::Translucent, Technique::CapsuleDepth),
    (Layer::Translucent, Technique::Capsule),
];

/// A scene, packed for drawing. Refilling it reuses its allocations.
#[derive(Clone, Debug, Default)]
pub struct Batches {
    pub(crate) layers: [Vec<Instance>; Layer::COUNT],
}

impl Batches {
    /// Replaces the contents with the primitives of `scene`.
    pub fn fill(&mut self, scene: &Scene) {
        let Scene { floor, capsules, spheres, meshes, lines, points, decals } = scene;
        self.layers.iter_mut().for_each(Vec::clear);
        capsules.iter().for_each(|capsule| self.add_capsule(capsule));
        spheres.iter().for_each(|&sphere| self.add_capsule(&sphere.into()));
        meshes.iter().for_each(|mesh| self.add_mesh(mesh));
        let lines =
            lines.iter().map(|line| Instance::from_segment(line.ends, [line.width / 2.0; 2], line.colour));
        let points = points
            .iter()
            .map(|point| Instance::from_segment([point.position; 2], [point.size / 2.0; 2], point.colour));
        self.layers[Layer::Strokes as usize].extend(lines.chain(points));
        self.layers[Layer::Decals as usize].extend(decals.iter().map(|decal| {
            Instance::from_segment(
                decal.ends.map(|end| unproject_from_ground(end, floor.height)),
                [decal.radius; 2],
                decal.colour,
            )
        }));
    }

    fn add_capsule(&mut self, capsule: &Capsule) {
        let layer = if capsule.colour.opacity < 1.0 { Layer::Translucent } else { Layer::Opaque };
        self.layers[layer as usize].push(capsule.into());
    }

    fn add_mesh(&mut self, mesh: &Mesh) {
        let triangles = mesh.triangles.iter().map(|triangle| triangle.map(|index| index as usize));
        let triangles =
            triangles.filter(|triangle| triangle.iter().all(|&index| index < mesh.vertices.len()));
        let mut normals = vec![Vec3::zeros(); mesh.vertices.len()];
        for triangle in triangles.clone() {
            let [a, b, c] = triangle.map(|index| mesh.vertices[index]);
            triangle.iter().for_each(|&index| normals[index] += (b - a).cross(&(c - a)));
            let shadow = Instance::from_segment([a, (b + c) / 2.0], [0.0, (b - c).norm() / 2.0], mesh.colour);
            self.layers[Layer::TriangleShadows as usize].push(shadow);
        }
        let create_vertex = |index: usize| {
            Instance::from_segment([mesh.vertices[index], normals[index]], [0.0; 2], mesh.colour)
        };
        self.layers[Layer::Triangles as usize].extend(triangles.flatten().map(create_vertex));
    }

    pub(crate) fn iter_draw_calls(&self) -> impl Iterator<Item = (Layer, Technique)> {
        DRAW_ORDER.into_iter().filter(|&(layer, _)| !self.layers[layer as usize].is_empty())
    }

    /// The number of draw calls for the scene, including the floor's.
    pub fn draw_call_count(&self) -> usize {
        1 + self.iter_draw_calls().count()
    }
}

#[cfg(test)]
mod tests {
    use gambol::motion::Vec2;
    use gambol::picture::{Decal, Line, Point, Sphere};

    use super::*;

    #[test]
    fn every_primitive_type_is_batched() {
        let (colour, ends) = (Colour::hex(0x102030), [Vec3::zeros(), Vec3::y()]);
        let vertices = vec![Vec3::zeros(), Vec3::x(), Vec3::y()];
        let scene = Scene {
            capsules: vec![Capsule { ends, radii: [0.1; 2], flattening: Flattening::NONE, colour }],
            spheres: vec![Sphere { centre: Vec3::x(), radius: 0.1, colour: colour.with_opacity(0.5) }],
            meshes: vec![Mesh { vertices, triangles: vec![[0, 1, 2], [0, 1, 7]], colour }],
            lines: vec![Line { ends, width: 2.0, colour }],
            points: vec![Point { position: Vec3::z(), size: 4.0, colour }],
            decals: vec![Decal { ends: [Vec2::zeros(); 2], radius: 0.1, colour }],
            ..Scene::default()
        };
        let mut batches = Batches::default();
        batches.fill(&scene);
        assert_eq!(batches.layers.each_ref().map(Vec::len), [1, 1, 1, 3, 1, 2]);
        assert_eq!(batches.layers[Layer::Triangles as usize][0].ends[1], [0.0, 0.0, 1.0, 0.0]);
        batches.fill(&Scene::default());
        assert_eq!(batches.draw_call_count(), 1);
    }
}
