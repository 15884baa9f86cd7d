//! Decoding meshes with their skin weights and blend shapes.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use gambol_motion::{
    Geometry, GeometryError, Influences, Mesh, MorphTarget, Primitive, SourceDocument, Vec3,
};
use nalgebra::Matrix4;

use super::loading::{FbxError, convert_matrix, convert_vector, load_scene};
use super::materials::decode_materials;
use super::nodes::{find_skin, iter_blend_channels};
use crate::UriLoader;

/// The bytes of an FBX file, which are parsed with their geometry on first use.
pub(super) struct FbxDocument {
    bytes: Vec<u8>,
    uri_loader: UriLoader,
    unit_scale: f32,
    geometry: OnceLock<Result<Geometry, GeometryError>>,
}

impl std::fmt::Debug for FbxDocument {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "FbxDocument({} bytes)", self.bytes.len())
    }
}

impl SourceDocument for FbxDocument {
    fn geometry(&self) -> Result<&Geometry, GeometryError> {
        let decode = || self.decode_geometry().map_err(|error| Arc::new(error) as GeometryError);
        self.geometry.get_or_init(decode).as_ref().map_err(Arc::clone)
    }
}

impl FbxDocument {
    /// `bytes` is empty for a file without meshes.
    pub fn new(bytes: Vec<u8>, uri_loader: UriLoader, unit_scale: f32) -> Self {
        Self { bytes, uri_loader, unit_scale, geometry: OnceLock::new() }
    }

    fn decode_geometry(&self) -> Result<Geometry, FbxError> {
        if self.bytes.is_empty() {
            return Ok(Geometry::default());
        }
        let scene = load_scene(&self.bytes, true)?;
        let (materials, images) = decode_materials(&scene, &self.uri_loader);
        let decode = |node: &ufbx::Node| {
            node.mesh.as_ref().map_or_default(|mesh| decode_mesh(node, mesh, self.unit_scale))
        };
        Ok(Geometry { meshes: scene.nodes.iter().map(|node| decode(node)).collect(), materials, images })
    }
}

fn decode_mesh(node: &ufbx::Node, mesh: &ufbx::Mesh, unit_scale: f32) -> Mesh {
    // A skin's inverse bind matrices already include the geometry transform.
    let geometry_to_node =
        find_skin(mesh).map_or(convert_matrix(&node.geometry_to_node, unit_scale), |_| Matrix4::identity());
    let decode_part = |part: &ufbx::MeshPart| {
        let material =
            node.materials.get(part.index as usize).map(|material| material.element.typed_id as usize);
        let (corners, mut triangles) = triangulate(mesh, part);
        if geometry_to_node.determinant() < 0.0 {
            triangles.iter_mut().for_each(|triangle| triangle.reverse());
        }
        Primitive { triangles, material, ..decode_vertices(mesh, &corners, geometry_to_node, unit_scale) }
    };
    Mesh {
        name: node.element.name.to_string(),
        primitives: mesh
            .material_parts
            .iter()
            .filter(|part| part.num_triangles > 0)
            .map(decode_part)
            .collect(),
        morph_target_names: iter_blend_channels(mesh)
            .map(|channel| channel.element.name.to_string())
            .collect(),
    }
}

/// Returns one polygon corner per distinct vertex, and the triangles as indices into those. FBX stores
/// normals, UVs and colours per corner.
fn triangulate(mesh: &ufbx::Mesh, part: &ufbx::MeshPart) -> (Vec<usize>, Vec<[u32; 3]>) {
    let (mut corners, mut vertex_indices, mut indices) = (Vec::new(), HashMap::new(), Vec::new());
    let mut face_corners = vec![0; 3 * mesh.max_face_triangles];
    for &face in part.face_indices.iter() {
        let triangle_count = mesh.triangulate_face(&mut face_corners, mesh.faces[face as usize]) as usize;
        for corner in face_corners[..3 * triangle_count].iter().map(|&corner| corner as usize) {
            let normal = mesh.vertex_normal.exists.then(|| convert_vector(mesh.vertex_normal[corner]));
            let uvs = mesh.uv_sets.iter().flat_map(|set| get_uv(set, corner));
            let values = uvs
                .chain(normal.iter().flatten().copied())
                .chain(get_colour(mesh, corner).into_iter().flatten());
            let key: Vec<u32> = values.map(f32::to_bits).chain([mesh.vertex_indices[corner]]).collect();
            indices.push(*vertex_indices.entry(key).or_insert_with(|| {
                corners.push(corner);
                corners.len() as u32 - 1
            }));
        }
    }
    (corners, indices.as_chunks().0.to_vec())
}

/// FBX has its UV origin at the bottom left.
fn get_uv(set: &ufbx::UvSet, corner: usize) -> [f32; 2] {
    let uv = if set.vertex_uv.exists { set.vertex_uv[corner] } else { Default::default() };
    [uv.x as f32, 1.0 - uv.y as f32]
}

fn get_colour(mesh: &ufbx::Mesh, corner: usize) -> Option<[f32; 4]> {
    let colour = mesh.vertex_color.exists.then(|| mesh.vertex_color[corner])?;
    Some([colour.x, colour.y, colour.z, colour.w].map(|component| component.clamp(0.0, 1.0) as f32))
}

fn decode_vertices(
    mesh: &ufbx::Mesh,
    corners: &[usize],
    geometry_to_node: Matrix4<f32>,
    unit_scale: f32,
) -> Primitive {
    let vertices: Vec<usize> = corners.iter().map(|&corner| mesh.vertex_indices[corner] as usize).collect();
    let transform_offset =
        |offset: ufbx::Vec3| geometry_to_node.transform_vector(&(convert_vector(offset) * unit_scale));
    let normal_matrix = geometry_to_node
        .try_inverse()
        .unwrap_or_else(Matrix4::identity)
        .transpose()
        .fixed_view::<3, 3>(0, 0)
        .into_owned();
    let get_normal = |&corner: &usize| {
        (normal_matrix * convert_vector(mesh.vertex_normal[corner]))
            .try_normalize(1e-12)
            .unwrap_or_else(Vec3::y)
    };
    // Of a channel's in-between shapes, the one at full weight is used.
    let decode_target = |channel: &ufbx::BlendChannel| {
        let get_offset = |&vertex: &usize| {
            channel
                .target_shape
                .as_ref()
                .map_or_default(|shape| transform_offset(shape.get_vertex_offset(vertex)))
        };
        MorphTarget { positions: vertices.iter().map(get_offset).collect(), normals: Vec::new() }
    };
    Primitive {
        positions: vertices
            .iter()
            .map(|&vertex| transform_offset(mesh.vertices[vertex]) + geometry_to_node.column(3).xyz())
            .collect(),
        normals: corners.iter().filter(|_| mesh.vertex_normal.exists).map(get_normal).collect(),
        uv_sets: mesh
            .uv_sets
            .iter()
            .map(|set| corners.iter().map(|&corner| get_uv(set, corner)).collect())
            .collect(),
        colours: corners.iter().filter_map(|&corner| get_colour(mesh, corner)).collect(),
        influence_sets: find_skin(mesh).map_or_default(|skin| decode_influences(skin, &vertices)),
        morph_targets: iter_blend_channels(mesh).map(decode_target).collect(),
        ..Primitive::default()
    }
}

/// Returns normalised weights, largest first. A vertex without any follows the skin's first joint.
fn decode_influences(skin: &ufbx::SkinDeformer, vertices: &[usize]) -> Vec<Vec<Influences>> {
    let collect_weights = |&vertex: &usize| {
        let range = skin.vertices.get(vertex).map_or(0..0, |entry| {
            entry.weight_begin as usize..(entry.weight_begin + entry.num_weights) as usize
        });
        let mut weights: Vec<(u16, f32)> = Vec::new();
        for entry in range.map(|index| skin.weights[index]).filter(|entry| entry.weight as f32 > 0.0) {
            if weights.iter().all(|other| u32::from(other.0) != entry.cluster_index) {
                weights.push((entry.cluster_index as u16, entry.weight as f32));
            }
        }
        let total: f32 = weights.iter().map(|entry| entry.1).sum();
        weights.iter_mut().for_each(|entry| entry.1 /= total);
        if weights.is_empty() { vec![(0, 1.0)] } else { weights }
    };
    let weights: Vec<Vec<(u16, f32)>> = vertices.iter().map(collect_weights).collect();
    let build_set = |set: usize| {
        let build_influences = |weights: &Vec<(u16, f32)>| {
            let lanes: [(u16, f32); 4] =
                std::array::from_fn(|lane| weights.get(4 * set + lane).copied().unwrap_or_default());
            Influences { joints: lanes.map(|lane| lane.0), weights: lanes.map(|lane| lane.1) }
        };
        weights.iter().map(build_influences).collect()
    };
    Vec::from_fn(weights.iter().map(Vec::len).max().unwrap_or(0).div_ceil(4), build_set)
}
