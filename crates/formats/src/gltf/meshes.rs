//! Writing meshes, materials and images that no source document holds.

use std::collections::HashMap;

use gambol_motion::{Geometry, Influences, Material, Mesh, Primitive, Vec3};
use serde_json::{Map, Value, json};

use super::container::find_media_type;
use super::document::{AccessorUsage, Document};
use crate::Diagnostic;

impl Document {
    /// Adds `mesh` with its lengths multiplied by `scale`. `add_material` maps a material index to the
    /// document's.
    pub(super) fn add_mesh(
        &mut self,
        mesh: &Mesh,
        scale: f32,
        mut add_material: impl FnMut(&mut Self, usize) -> usize,
    ) -> usize {
        let mut primitives = Vec::new();
        for primitive in mesh.primitives.iter().filter(|primitive| !primitive.triangles.is_empty()) {
            let mut fields = self.add_primitive(primitive, scale);
            if let Some(material) = primitive.material {
                fields["material"] = add_material(self, material).into();
            }
            primitives.push(fields);
        }
        let mut fields = json!({"name": mesh.name, "primitives": primitives});
        if !mesh.morph_target_names.is_empty() {
            fields["extras"] = json!({"targetNames": mesh.morph_target_names});
        }
        self.add_item("meshes", fields)
    }

    /// Adds the `JOINTS_n` and `WEIGHTS_n` accessors of `sets` to `attributes`.
    pub(super) fn add_influences(&mut self, sets: &[Vec<Influences>], attributes: &mut Value) {
        for (index, set) in sets.iter().enumerate() {
            attributes[format!("JOINTS_{index}")] =
                self.add_accessor(AccessorUsage::Vertices, set.iter().map(|vertex| vertex.joints)).into();
            attributes[format!("WEIGHTS_{index}")] =
                self.add_accessor(AccessorUsage::Vertices, set.iter().map(|vertex| vertex.weights)).into();
        }
    }

    fn add_primitive(&mut self, primitive: &Primitive, scale: f32) -> Value {
        let mut attributes = self.add_shape(&primitive.positions, &primitive.normals, scale);
        for (index, uvs) in primitive.uv_sets.iter().enumerate() {
            attributes[format!("TEXCOORD_{index}")] =
                self.add_floats(AccessorUsage::Vertices, uvs.as_flattened(), 2).into();
        }
        if !primitive.colours.is_empty() {
            attributes["COLOR_0"] =
                self.add_floats(AccessorUsage::Vertices, primitive.colours.as_flattened(), 4).into();
        }
        self.add_influences(&primitive.influence_sets, &mut attributes);
        let indices =
            self.add_accessor(AccessorUsage::Indices, primitive.triangles.as_flattened().iter().copied());
        let mut fields = json!({"attributes": attributes, "indices": indices});
        if !primitive.morph_targets.is_empty() {
            let targets = primitive.morph_targets.iter();
            fields["targets"] =
                targets.map(|target| self.add_shape(&target.positions, &target.normals, scale)).collect();
        }
        fields
    }

    fn add_shape(&mut self, positions: &[Vec3], normals: &[Vec3], scale: f32) -> Value {
        let positions: Vec<Vec3> = positions.iter().map(|position| position * scale).collect();
        let accessor = self.add_floats(AccessorUsage::Vertices, bytemuck::cast_slice(&positions), 3);
        let mut attributes = json!({"POSITION": self.set_position_bounds(accessor, &positions)});
        if !normals.is_empty() {
            attributes["NORMAL"] =
                self.add_floats(AccessorUsage::Vertices, bytemuck::cast_slice(normals), 3).into();
        }
        attributes
    }
}

/// Copies the meshes of one [`Geometry`] into a document, and each of their materials and images once.
pub(super) struct GeometryWriter<'a> {
    geometry: &'a Geometry,
    materials: HashMap<usize, usize>,
    textures: HashMap<usize, Option<usize>>,
    /// One per image that glTF cannot hold.
    pub warnings: Vec<Diagnostic>,
}

impl<'a> GeometryWriter<'a> {
    pub fn new(geometry: &'a Geometry) -> Self {
        Self { geometry, materials: HashMap::new(), textures: HashMap::new(), warnings: Vec::new() }
    }

    /// Returns `None` for a mesh without triangles, which glTF does not allow.
    pub fn add_mesh(&mut self, document: &mut Document, index: usize, scale: f32) -> Option<usize> {
        let mesh = self.geometry.meshes.get(index)?;
        mesh.primitives.iter().find(|primitive| !primitive.triangles.is_empty())?;
        Some(document.add_mesh(mesh, scale, |document, index| match self.materials.get(&index) {
            Some(&material) => material,
            None => {
                let fields = self.convert_material(document, &self.geometry.materials[index]);
                *self.materials.entry(index).or_insert(document.add_item("materials", fields))
            }
        }))
    }

    fn convert_material(&mut self, document: &mut Document, material: &Material) -> Value {
        let mut fields = json!({
            "name": material.name,
            "doubleSided": material.is_double_sided,
            "alphaMode": if material.is_transparent { "BLEND" } else { "OPAQUE" },
            "emissiveFactor": material.emissive_colour,
            "pbrMetallicRoughness": {
                "baseColorFactor": material.base_colour,
                "metallicFactor": material.metallic,
                "roughnessFactor": material.roughness,
            },
        });
        if let Some(texture) = self.add_texture(document, material.base_colour_texture) {
            fields["pbrMetallicRoughness"]["baseColorTexture"] = json!({"index": texture});
        }
        for (key, image) in
            [("normalTexture", material.normal_texture), ("emissiveTexture", material.emissive_texture)]
        {
            if let Some(texture) = self.add_texture(document, image) {
                fields[key] = json!({"index": texture});
            }
        }
        fields
    }

    fn add_texture(&mut self, document: &mut Document, image_index: Option<usize>) -> Option<usize> {
        let image = &self.geometry.images[image_index?];
        *self.textures.entry(image_index?).or_insert_with(|| {
            let media_type =
                find_media_type(&image.bytes).filter(|name| matches!(*name, "image/png" | "image/jpeg"));
            let Some(media_type) = media_type else {
                let (problem, help) = match image.bytes.is_empty() {
                    true => {
                        ("was not found", "put it beside the file, or export the file with embedded media")
                    }
                    false => ("is not PNG, JPEG, TGA or BMP", "convert it to PNG"),
                };
                let message = format!("the texture {:?} {problem}, and is left out", image.name);
                self.warnings.push(Diagnostic::new(message).with_help(help));
                return None;
            };
            let view = document.add_buffer_view(&image.bytes, Map::new());
            let source = document
                .add_item("images", json!({"name": image.name, "mimeType": media_type, "bufferView": view}));
            Some(document.add_item("textures", json!({"source": source})))
        })
    }
}
