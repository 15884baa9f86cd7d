//! Meshes, morph targets and materials.

use std::sync::Arc;

use crate::Vec3;

/// The meshes of one document, with their materials and images.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Geometry {
    /// The meshes, which [`MeshId::mesh`](crate::MeshId::mesh) indexes.
    pub meshes: Vec<Mesh>,
    /// The materials, which [`Primitive::material`] indexes.
    pub materials: Vec<Material>,
    /// The images, which a material's textures index.
    pub images: Vec<Image>,
}

/// Triangles in the local space of a node, or in bind space if the node has a skin.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// The mesh's name; it may be empty.
    pub name: String,
    /// One part per material.
    pub primitives: Vec<Primitive>,
    /// The name of each morph target (blend shape), if the file has names.
    pub morph_target_names: Vec<String>,
}

/// The part of a mesh that has one material. Each vertex attribute is empty or has one value per position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Primitive {
    /// Vertex positions, in the unit of the document.
    pub positions: Vec<Vec3>,
    /// Unit normals.
    pub normals: Vec<Vec3>,
    /// Texture coordinates per UV set, with the origin at the top left of the image.
    pub uv_sets: Vec<Vec<[f32; 2]>>,
    /// Linear RGBA vertex colours.
    pub colours: Vec<[f32; 4]>,
    /// Skin weights, in sets of four per vertex. A vertex's weights sum to 1 over all sets.
    pub influence_sets: Vec<Vec<Influences>>,
    /// Vertex indices, with anticlockwise front faces.
    pub triangles: Vec<[u32; 3]>,
    /// The morph targets; every primitive of a mesh has the same number.
    pub morph_targets: Vec<MorphTarget>,
    /// The index in [`Geometry::materials`].
    pub material: Option<usize>,
}

/// Four skin weights of one vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Influences {
    /// Indices into [`Skin::joints`](crate::Skin::joints); 0 wherever the weight is 0.
    pub joints: [u16; 4],
    /// The weight of each joint.
    pub weights: [f32; 4],
}

impl Influences {
    /// Binds a vertex rigidly to `joint`.
    pub fn new_rigid(joint: u16) -> Self {
        Self { joints: [joint, 0, 0, 0], weights: [1.0, 0.0, 0.0, 0.0] }
    }
}

/// Per-vertex displacements at weight 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MorphTarget {
    /// One displacement per vertex.
    pub positions: Vec<Vec3>,
    /// One normal displacement per vertex, or none.
    pub normals: Vec<Vec3>,
}

/// A metallic-roughness material. Textures are indices into [`Geometry::images`], and use the first UV set.
#[derive(Clone, Debug, PartialEq)]
pub struct Material {
    /// The material's name; it may be empty.
    pub name: String,
    /// Linear RGBA, multiplied by the texture.
    pub base_colour: [f32; 4],
    /// An sRGB image.
    pub base_colour_texture: Option<usize>,
    /// A tangent-space normal map.
    pub normal_texture: Option<usize>,
    /// Linear RGB, multiplied by the texture.
    pub emissive_colour: [f32; 3],
    /// An sRGB image.
    pub emissive_texture: Option<usize>,
    /// From 0 for a dielectric to 1 for a metal.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// Whether alpha is blended.
    pub is_transparent: bool,
    /// Whether back faces are drawn.
    pub is_double_sided: bool,
}

impl Default for Material {
    /// A rough white dielectric.
    fn default() -> Self {
        Self {
            name: String::new(),
            base_colour: [1.0; 4],
            base_colour_texture: None,
            normal_texture: None,
            emissive_colour: [0.0; 3],
            emissive_texture: None,
            metallic: 0.0,
            roughness: 1.0,
            is_transparent: false,
            is_double_sided: false,
        }
    }
}

/// An encoded image.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// The image's name or file name; it may be empty.
    pub name: String,
    /// The content of the image file; empty if the file is missing.
    pub bytes: Arc<[u8]>,
}
