//! The part of a glTF file's JSON that motion depends on.
//!
//! Nothing else is validated, so that a material, mesh or extension that the `gltf` crate would reject does
//! not prevent reading the motion.

use gambol_motion::NodeProperty;
use gltf::json;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::error::GltfError;
use super::meshopt::Compression;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Root {
    pub accessors: Vec<json::Accessor>,
    pub animations: Vec<Animation>,
    pub asset: Option<json::Asset>,
    pub buffers: Vec<Buffer>,
    pub buffer_views: Vec<BufferView>,
    pub extensions: RootExtensions,
    pub extensions_used: Vec<String>,
    pub meshes: Vec<MeshSummary>,
    pub nodes: Vec<json::Node>,
    pub skins: Vec<json::Skin>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct RootExtensions {
    #[serde(rename = "VRMC_vrm_animation")]
    vrm_animation: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Buffer {
    pub uri: Option<String>,
    pub extensions: MeshoptExtension<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct BufferView {
    pub buffer: usize,
    pub byte_offset: usize,
    pub byte_length: usize,
    pub byte_stride: Option<usize>,
    pub extensions: MeshoptExtension<Compression>,
}

#[derive(Debug, Deserialize)]
pub(super) struct MeshoptExtension<T> {
    #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")]
    pub meshopt: Option<T>,
}

impl<T> Default for MeshoptExtension<T> {
    fn default() -> Self {
        Self { meshopt: None }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct MeshSummary {
    pub name: Option<String>,
    pub weights: Option<Vec<f32>>,
    pub primitives: Vec<PrimitiveSummary>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct PrimitiveSummary {
    pub targets: Vec<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Animation {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<json::animation::Sampler>,
    pub extras: Value,
    pub extensions: Value,
}

#[derive(Debug, Deserialize)]
pub(super) struct Channel {
    pub sampler: usize,
    pub target: Target,
}

#[derive(Debug, Deserialize, serde::Serialize)]
pub(super) struct Target {
    /// Extensions animate things other than nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<usize>,
    pub path: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub extensions: Value,
}

/// The `path` of each [`NodeProperty`].
pub(super) const PROPERTY_PATHS: [(&str, NodeProperty); 4] = [
    ("translation", NodeProperty::Translation),
    ("rotation", NodeProperty::Rotation),
    ("scale", NodeProperty::Scale),
    ("weights", NodeProperty::MorphWeights),
];

impl Target {
    /// Returns the node property that this names, directly or through `KHR_animation_pointer`.
    pub fn find_node_property(&self) -> Option<(usize, NodeProperty)> {
        let (node, path) = match self.node {
            Some(node) => (node, self.path.as_str()),
            None => {
                let pointer = self.extensions["KHR_animation_pointer"]["pointer"].as_str()?;
                let (node, path) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
                (node.parse().ok()?, path)
            }
        };
        PROPERTY_PATHS.iter().find(|(name, _)| *name == path).map(|&(_, property)| (node, property))
    }
}

impl Root {
    pub fn parse(text: &[u8]) -> Result<Self, GltfError> {
        let root: Self = serde_json::from_slice(text).or_else(|error| {
            // The schema's integers may be written as 81.0, which serde rejects.
            parse_json(text).ok().and_then(|json| serde_json::from_value(json).ok()).ok_or(error)
        })?;
        let is_version_2 = root.asset.as_ref().is_some_and(|asset| asset.version.starts_with('2'));
        is_version_2
            .then_some(root)
            .ok_or(GltfError::InvalidGltf("asset.version is missing or is not 2".into()))
    }

    /// Iterates over the nodes of a VRMA file's humanoid, which has no skin.
    pub fn iter_humanoid_nodes(&self) -> impl Iterator<Item = usize> {
        let bones = self.extensions.vrm_animation["humanoid"]["humanBones"].as_object();
        bones.into_iter().flatten().filter_map(|(_, bone)| Some(bone["node"].as_u64()? as usize))
    }
}

/// Parses JSON, with every whole number outside `extras` as an integer.
pub(super) fn parse_json(text: &[u8]) -> Result<Value, GltfError> {
    let mut json: Value = serde_json::from_slice(text)?;
    let mut stack = vec![&mut json];
    while let Some(value) = stack.pop() {
        match value {
            Value::Array(items) => stack.extend(items),
            Value::Object(fields) => {
                stack.extend(fields.iter_mut().filter(|(key, _)| *key != "extras").map(|(_, field)| field));
            }
            Value::Number(number) => {
                let whole =
                    number.as_f64().filter(|whole| whole.fract() == 0.0 && (0.0..1e15).contains(whole));
                whole.into_iter().for_each(|whole| *number = (whole as u64).into());
            }
            _ => {}
        }
    }
    Ok(json)
}
