//! Vertex animation, such as cloth, exported as one morph target per frame.

use std::io;

use gambol_motion::Vec3;
use serde_json::json;

use super::document::{AccessorUsage, Document, append_item};

/// A deforming mesh, in metres with Y up.
#[derive(Clone, Debug)]
pub struct VertexAnimation<'a> {
    /// Name of the mesh's node.
    pub name: &'a str,
    /// Indices into each frame's vertices.
    pub triangles: &'a [[u32; 3]],
    /// World-space vertex positions of each frame.
    pub frames: Vec<&'a [Vec3]>,
    /// Frames per second.
    pub frame_rate: f64,
    /// In sRGB.
    pub colour: [u8; 3],
}

impl VertexAnimation<'_> {
    /// Maximum frame count. Players store a weight per target per frame, so memory is quadratic in it.
    pub const MAX_FRAME_COUNT: usize = 4096;

    /// Checks that `frame_count` is from 1 to [`Self::MAX_FRAME_COUNT`].
    pub fn check_frame_count(frame_count: usize) -> io::Result<()> {
        let max_frame_count = Self::MAX_FRAME_COUNT;
        let message = format!(
            "cloth in glTF has at most {max_frame_count} frames; shorten the clip or lower its frame rate"
        );
        (1..=max_frame_count).contains(&frame_count).ok_or_else(|| io::Error::other(message))
    }

    fn compute_normals(&self, vertices: &[Vec3]) -> Vec<Vec3> {
        let mut sums = vec![Vec3::zeros(); vertices.len()];
        for triangle in self.triangles {
            let [a, b, c] = triangle.map(|vertex_index| vertices[vertex_index as usize]);
            triangle.iter().for_each(|&vertex_index| sums[vertex_index as usize] += (b - a).cross(&(c - a)));
        }
        sums.iter().map(|sum| sum.try_normalize(1e-12).unwrap_or_else(Vec3::y)).collect()
    }
}

impl Document {
    /// Adds a mesh to the document's first animation. The motion of its centroid is stored as node
    /// translation, so that the morph targets stay small and engines cull the mesh correctly.
    pub fn add_vertex_animation(&mut self, source: &VertexAnimation<'_>) -> io::Result<()> {
        let frame_count = source.frames.len();
        VertexAnimation::check_frame_count(frame_count)?;
        let scale = self.units_per_metre;
        let centroids: Vec<Vec3> = source
            .frames
            .iter()
            .map(|frame| frame.iter().sum::<Vec3>() / frame.len() as f32 * scale)
            .collect();
        let compute_shape = |frame: usize| {
            let vertices: Vec<Vec3> =
                source.frames[frame].iter().map(|vertex| vertex * scale - centroids[frame]).collect();
            [source.compute_normals(&vertices), vertices]
        };
        let base = compute_shape(0);
        let mut add_attributes = |[normals, vertices]: [Vec<Vec3>; 2]| {
            let positions = self.add_accessor(AccessorUsage::Vertices, vertices.iter().copied());
            let normals = self.add_accessor(AccessorUsage::Vertices, normals);
            json!({"POSITION": self.set_position_bounds(positions, &vertices), "NORMAL": normals})
        };
        let compute_deltas = |frame: usize| {
            let shape = compute_shape(frame);
            [0, 1].map(|attribute| {
                shape[attribute].iter().zip(&base[attribute]).map(|(value, base)| value - base).collect()
            })
        };
        let targets = Vec::from_fn(frame_count, |frame| add_attributes(compute_deltas(frame)));
        let attributes = add_attributes(base.clone());
        let [red, green, blue] = source.colour.map(|component| (f32::from(component) / 255.0).powf(2.2));
        let pbr_parameters = json!({"baseColorFactor": [red, green, blue, 1.0], "metallicFactor": 0.0});
        let primitive = json!({
            "attributes": attributes,
            "targets": targets,
            "indices":
                self.add_accessor(AccessorUsage::Indices, source.triangles.as_flattened().iter().copied()),
            "material": self.add_item("materials", json!({"name": source.name, "doubleSided": true, "pbrMetallicRoughness": pbr_parameters})),
        });
        let mesh = self.add_item("meshes", json!({"name": source.name, "primitives": [primitive]}));
        let node = self
            .add_to_scene(json!({"name": source.name, "mesh": mesh, "translation": centroids[0].as_slice()}));

        let times = self.add_times((0..frame_count).map(|frame| frame as f64 / source.frame_rate));
        let mut weights = vec![0.0; frame_count * frame_count];
        weights.iter_mut().step_by(frame_count + 1).for_each(|weight| *weight = 1.0);
        let outputs = [
            ("translation", self.add_accessor(AccessorUsage::Data, centroids)),
            ("weights", self.add_floats(AccessorUsage::Data, &weights, 1)),
        ];
        let Some(animation) = self.item_mut("animations", 0) else { return Ok(()) };
        for (path, output) in outputs {
            let sampler = append_item(&mut animation["samplers"], json!({"input": times, "output": output}));
            append_item(
                &mut animation["channels"],
                json!({"sampler": sampler, "target": {"node": node, "path": path}}),
            );
        }
        Ok(())
    }
}
