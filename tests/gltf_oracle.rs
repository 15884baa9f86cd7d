//! An independent glTF player: it computes world-space vertices by the formulas of the specification, with none
//! of gambol's readers.

use gltf::animation::util::ReadOutputs;
use gltf::animation::{Channel, Interpolation, Property};
use nalgebra::{DVector, Matrix4, Point3, Quaternion, Translation3, UnitQuaternion, Vector3};

/// A GLB file.
pub struct Player {
    file: gltf::Gltf,
    pub json: serde_json::Value,
}

impl Player {
    pub fn open(path: &std::path::Path) -> Self {
        let bytes = std::fs::read(path).unwrap();
        let json = serde_json::from_slice(&gltf::Glb::from_slice(&bytes).unwrap().json).unwrap();
        Self { file: gltf::Gltf::from_slice(&bytes).unwrap(), json }
    }

    /// Returns the names of the items of a top-level array, such as `meshes`.
    pub fn list_names(&self, array: &str) -> Vec<&str> {
        self.json[array].as_array().into_iter().flatten().map(|item| item["name"].as_str().unwrap()).collect()
    }

    /// Returns the value of a node's `property` at `seconds` in an animation, if it has that channel.
    pub fn sample(&self, animation: usize, node: &str, property: Property, seconds: f32) -> Option<Vec<f32>> {
        let is_match = |channel: &Channel<'_>| {
            channel.target().node().name() == Some(node) && channel.target().property() == property
        };
        let channel = self.file.animations().nth(animation)?.channels().find(is_match)?;
        let reader = channel.reader(|_| self.file.blob.as_deref());
        let times: Vec<f32> = reader.read_inputs()?.collect();
        let values: Vec<f32> = match reader.read_outputs()? {
            ReadOutputs::Translations(values) | ReadOutputs::Scales(values) => values.flatten().collect(),
            ReadOutputs::Rotations(values) => values.into_f32().flatten().collect(),
            ReadOutputs::MorphTargetWeights(values) => values.into_f32().collect(),
        };
        let interpolation = channel.sampler().interpolation();
        let key_width = if interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        let rows: Vec<_> =
            values.chunks(values.len() / times.len() / key_width).map(DVector::from_row_slice).collect();
        let previous = times.partition_point(|&time| time <= seconds + 1e-6).max(1) - 1;
        let next = (previous + 1).min(times.len() - 1);
        let duration = (times[next] - times[previous]).max(1e-9);
        let t = ((seconds - times[previous]) / duration).clamp(0.0, 1.0);
        let value = match interpolation {
            Interpolation::Step => rows[previous].clone(),
            Interpolation::Linear if property == Property::Rotation => {
                let [from, to] = [previous, next].map(|key| to_rotation(rows[key].as_slice()));
                DVector::from_row_slice(from.slerp(&to, t).coords.as_slice())
            }
            Interpolation::Linear => rows[previous].lerp(&rows[next], t),
            Interpolation::CubicSpline => {
                &rows[3 * previous + 1] * (2.0 * t.powi(3) - 3.0 * t * t + 1.0)
                    + &rows[3 * previous + 2] * duration * (t.powi(3) - 2.0 * t * t + t)
                    + &rows[3 * next + 1] * (3.0 * t * t - 2.0 * t.powi(3))
                    + &rows[3 * next] * duration * (t.powi(3) - t * t)
            }
        };
        Some(value.as_slice().to_vec())
    }

    fn compute_world_matrix(&self, animation: usize, node: &gltf::Node<'_>, seconds: f32) -> Matrix4<f32> {
        let (translation, rotation, scale) = node.transform().decomposed();
        let sample = |property, rest: &[f32]| {
            self.sample(animation, node.name().unwrap(), property, seconds).unwrap_or(rest.to_vec())
        };
        let local = Translation3::from(Vector3::from_vec(sample(Property::Translation, &translation)))
            .to_homogeneous()
            * to_rotation(&sample(Property::Rotation, &rotation)).to_homogeneous()
            * Matrix4::new_nonuniform_scaling(&Vector3::from_vec(sample(Property::Scale, &scale)));
        let parent =
            self.file.nodes().find(|parent| parent.children().any(|child| child.index() == node.index()));
        parent.map_or(local, |parent| self.compute_world_matrix(animation, &parent, seconds) * local)
    }

    /// Returns the morphed and skinned vertices of the mesh of the node `name`.
    pub fn compute_vertices(&self, animation: usize, name: &str, seconds: f32) -> Vec<Point3<f32>> {
        let node = self.file.nodes().find(|node| node.name() == Some(name)).unwrap();
        let primitive = node.mesh().unwrap().primitives().next().unwrap();
        let reader = primitive.reader(|_| self.file.blob.as_deref());
        let mut vertices: Vec<Point3<f32>> = reader.read_positions().unwrap().map(Point3::from).collect();
        let weights = self.sample(animation, name, Property::MorphTargetWeights, seconds).unwrap_or_default();
        for ((displacements, ..), weight) in reader.read_morph_targets().zip(weights) {
            vertices
                .iter_mut()
                .zip(displacements.unwrap())
                .for_each(|(vertex, delta)| *vertex += Vector3::from(delta) * weight);
        }
        let Some(skin) = node.skin() else {
            let matrix = self.compute_world_matrix(animation, &node, seconds);
            return vertices.iter().map(|vertex| matrix.transform_point(vertex)).collect();
        };
        let inverse_binds = skin.reader(|_| self.file.blob.as_deref()).read_inverse_bind_matrices().unwrap();
        let matrices: Vec<Matrix4<f32>> = (skin.joints().zip(inverse_binds))
            .map(|(joint, inverse_bind)| {
                self.compute_world_matrix(animation, &joint, seconds) * Matrix4::from(inverse_bind)
            })
            .collect();
        let influences =
            reader.read_joints(0).unwrap().into_u16().zip(reader.read_weights(0).unwrap().into_f32());
        let skin_vertex = |(vertex, (joints, weights)): (&Point3<f32>, ([u16; 4], [f32; 4]))| {
            (0..4)
                .map(|slot| matrices[joints[slot] as usize] * weights[slot])
                .sum::<Matrix4<f32>>()
                .transform_point(vertex)
        };
        vertices.iter().zip(influences).map(skin_vertex).collect()
    }
}

fn to_rotation(xyzw: &[f32]) -> UnitQuaternion<f32> {
    UnitQuaternion::new_normalize(Quaternion::new(xyzw[3], xyzw[0], xyzw[1], xyzw[2]))
}
