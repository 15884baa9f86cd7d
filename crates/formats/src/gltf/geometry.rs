//! Decoding meshes, materials and images.

use std::collections::BTreeMap;

use gambol_motion::{Geometry, Image, Influences, Material, Mesh, MorphTarget, Primitive, Vec3};
use serde::Deserialize;
use serde_json::Value;

use super::container::load_uri;
use super::error::{GltfError, create_corruption_error};
use super::schema::parse_json;
use super::source::Source;

/// Accessor indices by attribute name.
pub(super) type Attributes = BTreeMap<String, usize>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct PrimitiveJson {
    attributes: Attributes,
    indices: Option<usize>,
    material: Option<usize>,
    mode: Option<u32>,
    targets: Vec<Attributes>,
    extensions: Value,
}

fn iter_items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn get_name(item: &Value) -> String {
    item["name"].as_str().unwrap_or_default().to_owned()
}

impl Source {
    pub(super) fn decode_geometry(&self) -> Result<Geometry, GltfError> {
        let json = parse_json(self.json_text())?;
        let images: Vec<Image> =
            iter_items(&json["images"]).map(|image| self.decode_image(image)).collect::<Result<_, _>>()?;
        let materials: Vec<Material> = iter_items(&json["materials"])
            .map(|material| convert_material(material, &json["textures"], images.len()))
            .collect();
        let decode_mesh = |mesh: &Value| {
            let primitives = Vec::<PrimitiveJson>::deserialize(&mesh["primitives"])?;
            let decode = |primitive| self.decode_primitive(primitive, materials.len());
            Ok(Mesh {
                name: get_name(mesh),
                primitives: primitives.iter().map(decode).collect::<Result<_, _>>()?,
                morph_target_names: Deserialize::deserialize(&mesh["extras"]["targetNames"])
                    .unwrap_or_default(),
            })
        };
        let meshes = iter_items(&json["meshes"]).map(decode_mesh).collect::<Result<_, GltfError>>()?;
        Ok(Geometry { meshes, materials, images })
    }

    fn decode_image(&self, image: &Value) -> Result<Image, GltfError> {
        let bytes = match (image["uri"].as_str(), image["bufferView"].as_u64()) {
            (Some(uri), _) => load_uri(uri, &self.uri_loader)?.into(),
            (None, Some(view)) => self.get_buffer_view(view as usize)?.into(),
            (None, None) => Default::default(),
        };
        Ok(Image { name: get_name(image), bytes })
    }

    /// Decodes the `JOINTS_n` and `WEIGHTS_n` attributes.
    pub(super) fn decode_influences(
        &self,
        attributes: &Attributes,
    ) -> Result<Vec<Vec<Influences>>, GltfError> {
        let find_set = |set: usize| {
            attributes.get(&format!("JOINTS_{set}")).zip(attributes.get(&format!("WEIGHTS_{set}")))
        };
        let decode_set = |(&joints, &weights): (&usize, &usize)| {
            if self
                .root
                .accessors
                .get(joints)
                .is_some_and(|accessor| accessor.buffer_view.is_none() && accessor.sparse.is_none())
            {
                return Err(GltfError::Draco);
            }
            let (joints, weights) = (self.decode_integers(joints, 4)?, self.decode_floats(weights, 4)?);
            let vertices = joints.as_chunks::<4>().0.iter().zip(weights.as_chunks().0);
            Ok(vertices
                .map(|(joints, &weights)| Influences { joints: joints.map(|joint| joint as u16), weights })
                .collect())
        };
        let sets: Vec<Vec<Influences>> =
            (0..).map_while(find_set).map(decode_set).collect::<Result<_, _>>()?;
        let have_equal_lengths = sets.iter().all(|set| set.len() == sets[0].len());
        have_equal_lengths
            .then_some(sets)
            .ok_or_else(|| create_corruption_error("skin weights have unequal counts"))
    }

    fn decode_primitive(
        &self,
        primitive: &PrimitiveJson,
        material_count: usize,
    ) -> Result<Primitive, GltfError> {
        if primitive.extensions.get("KHR_draco_mesh_compression").is_some() {
            return Err(GltfError::Draco);
        }
        let decode_vectors = |attributes: &Attributes, name: &str| -> Result<Vec<Vec3>, GltfError> {
            let values = attributes.get(name).map(|&accessor| self.decode_floats(accessor, 3)).transpose()?;
            Ok(values.map_or_default(|values| bytemuck::cast_slice(&values).to_vec()))
        };
        let attributes = &primitive.attributes;
        let positions = decode_vectors(attributes, "POSITION")?;
        let decode_target = |target: &Attributes| {
            let mut displacements = decode_vectors(target, "POSITION")?;
            displacements.resize(positions.len(), Vec3::zeros());
            Ok(MorphTarget { positions: displacements, normals: decode_vectors(target, "NORMAL")? })
        };
        let decode_uvs = |&accessor: &usize| Ok(self.decode_floats(accessor, 2)?.as_chunks().0.to_vec());
        let decode_colours = |&accessor: &usize| -> Result<Vec<[f32; 4]>, GltfError> {
            let component_count = self.get_component_count(accessor)?.clamp(3, 4);
            let values = self.decode_floats(accessor, component_count)?;
            Ok(values
                .chunks_exact(component_count)
                .map(|rgb| [rgb[0], rgb[1], rgb[2], *rgb.get(3).unwrap_or(&1.0)])
                .collect())
        };
        let indices = match primitive.indices {
            Some(accessor) => self.decode_integers(accessor, 1)?,
            None => (0..positions.len() as u32).collect(),
        };
        let decoded = Primitive {
            normals: decode_vectors(attributes, "NORMAL")?,
            uv_sets: (0..)
                .map_while(|set| attributes.get(&format!("TEXCOORD_{set}")))
                .map(decode_uvs)
                .collect::<Result<_, GltfError>>()?,
            colours: attributes.get("COLOR_0").map(decode_colours).transpose()?.unwrap_or_default(),
            influence_sets: self.decode_influences(attributes)?,
            triangles: assemble_triangles(&indices, primitive.mode.unwrap_or(4)),
            morph_targets: primitive.targets.iter().map(decode_target).collect::<Result<_, GltfError>>()?,
            material: primitive.material.filter(|&material| material < material_count),
            positions,
        };
        let mut lengths = [decoded.normals.len(), decoded.colours.len()]
            .into_iter()
            .chain(decoded.uv_sets.iter().map(Vec::len))
            .chain(decoded.influence_sets.iter().map(Vec::len))
            .chain(decoded.morph_targets.iter().map(|target| target.normals.len()));
        let is_valid = lengths.all(|length| length == 0 || length == decoded.positions.len())
            && indices.iter().all(|&index| (index as usize) < decoded.positions.len());
        is_valid.then_some(decoded).ok_or_else(|| {
            create_corruption_error("a mesh has unequal attribute counts or an out-of-range index")
        })
    }
}

/// Converts a triangle list, strip or fan to a list. Points and lines give no triangles.
fn assemble_triangles(indices: &[u32], mode: u32) -> Vec<[u32; 3]> {
    let windows = indices.array_windows::<3>();
    match mode {
        4 => indices.as_chunks().0.to_vec(),
        5 => windows
            .enumerate()
            .map(|(index, &[a, b, c])| if index % 2 == 0 { [a, b, c] } else { [a, c, b] })
            .collect(),
        6 => windows.map(|&[_, b, c]| [b, c, indices[0]]).collect(),
        _ => Vec::new(),
    }
}

fn convert_material(material: &Value, textures: &Value, image_count: usize) -> Material {
    let find_image = |reference: &Value| {
        let image = textures[reference["index"].as_u64()? as usize]["source"].as_u64()? as usize;
        (image < image_count).then_some(image)
    };
    let pbr = &material["pbrMetallicRoughness"];
    Material {
        name: get_name(material),
        base_colour: Deserialize::deserialize(&pbr["baseColorFactor"]).unwrap_or([1.0; 4]),
        base_colour_texture: find_image(&pbr["baseColorTexture"]),
        normal_texture: find_image(&material["normalTexture"]),
        emissive_colour: Deserialize::deserialize(&material["emissiveFactor"]).unwrap_or([0.0; 3]),
        emissive_texture: find_image(&material["emissiveTexture"]),
        metallic: Deserialize::deserialize(&pbr["metallicFactor"]).unwrap_or(1.0),
        roughness: Deserialize::deserialize(&pbr["roughnessFactor"]).unwrap_or(1.0),
        is_transparent: material["alphaMode"].as_str().is_some_and(|mode| mode != "OPAQUE"),
        is_double_sided: material["doubleSided"] == true,
    }
}
