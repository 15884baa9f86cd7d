//! The source document of a glTF model: everything in the file except its animations.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use gambol_motion::{Geometry, GeometryError, SourceDocument};
use serde_json::{Map, Value, json};

use super::container::{find_media_type, load_uri};
use super::document::Document;
use super::error::{GltfError, create_corruption_error, get_item};
use super::schema::parse_json;
use super::source::Source;

/// Prefixes of the extensions that refer to no node, and to accessors only as the core specification does.
const INDEX_FREE_EXTENSIONS: [&str; 10] = [
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_lights_",
    "KHR_mesh_quantization",
    "KHR_draco_mesh_compression",
    "KHR_meshopt_compression",
    "EXT_meshopt_compression",
    "EXT_mesh_gpu_instancing",
    "KHR_xmp",
];

pub(super) struct GltfDocument {
    pub source: Source,
    geometry: OnceLock<Result<Geometry, GeometryError>>,
    /// Cached, as each animation of a file may be written separately.
    base: OnceLock<Document>,
}

impl std::fmt::Debug for GltfDocument {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GltfDocument({} nodes)", self.source.root.nodes.len())
    }
}

impl SourceDocument for GltfDocument {
    fn geometry(&self) -> Result<&Geometry, GeometryError> {
        let decode = || self.source.decode_geometry().map_err(|error| Arc::new(error) as GeometryError);
        self.geometry.get_or_init(decode).as_ref().map_err(Arc::clone)
    }
}

impl GltfDocument {
    pub fn new(source: Source) -> Self {
        Self { source, geometry: OnceLock::new(), base: OnceLock::new() }
    }

    /// Whether an extension may hold indices that gambol cannot find, so that none may change.
    pub fn has_fixed_indices(&self) -> bool {
        let is_index_free =
            |name: &String| INDEX_FREE_EXTENSIONS.iter().any(|prefix| name.starts_with(prefix));
        !self.source.root.extensions_used.iter().all(is_index_free)
    }

    /// Returns the file without animations and inverse bind matrices, decompressed, with its external
    /// resources embedded.
    pub fn create_base(&self) -> Result<Document, GltfError> {
        if self.base.get().is_none() {
            _ = self.base.set(self.build_base()?);
        }
        Ok(self.base.wait().clone())
    }

    fn build_base(&self) -> Result<Document, GltfError> {
        let Value::Object(mut json) = parse_json(self.source.json_text())? else {
            return Err(create_corruption_error("its JSON is not an object"));
        };
        json.remove("animations");
        json.remove("buffers");
        iter_objects(&mut json, "skins").for_each(|skin| _ = skin.remove("inverseBindMatrices"));
        for key in ["extensionsUsed", "extensionsRequired"] {
            if let Some(Value::Array(mut names)) = json.remove(key) {
                names
                    .retain(|name| !name.as_str().is_some_and(|name| name.ends_with("_meshopt_compression")));
                json.extend((!names.is_empty()).then(|| (key.to_owned(), names.into())));
            }
        }

        let (stale_accessors, stale_views) = self.find_stale_items();
        let [stale_accessors, stale_views] =
            [&stale_accessors, &stale_views].map(|stale| self.has_fixed_indices().then_some(stale));
        let accessors = remove_unused(&mut json, "accessors", find_accessor_references, stale_accessors)?;
        let accessors = accessors.into_iter().map(|item| {
            item.map_or_else(
                || json!({"count": 1, "componentType": 5126, "type": "SCALAR"}),
                |(_, accessor)| accessor,
            )
        });
        json.extend((accessors.len() > 0).then(|| ("accessors".to_owned(), accessors.collect())));
        let views = remove_unused(&mut json, "bufferViews", find_view_references, stale_views)?;

        let mut document = Document::from_json(json);
        for view in views {
            match view {
                Some((index, Value::Object(mut fields))) => {
                    // The only buffer view extensions hold a compressed copy of the same bytes.
                    fields.remove("extensions");
                    document.add_buffer_view(self.source.get_buffer_view(index)?, fields)
                }
                _ => document.add_buffer_view(&[0; 4], Map::new()),
            };
        }
        self.embed_images(&mut document)?;
        Ok(document)
    }

    /// Returns the accessors of animations and skins, which the writer replaces, and their buffer views.
    fn find_stale_items(&self) -> (HashSet<usize>, HashSet<usize>) {
        let root = &self.source.root;
        let samplers = root.animations.iter().flat_map(|animation| &animation.samplers);
        let accessors: HashSet<usize> = (samplers.flat_map(|sampler| [sampler.input, sampler.output]))
            .chain(root.skins.iter().filter_map(|skin| skin.inverse_bind_matrices))
            .map(|accessor| accessor.value())
            .collect();
        let views =
            accessors.iter().filter_map(|&accessor| root.accessors.get(accessor)).flat_map(|accessor| {
                let sparse_views = accessor
                    .sparse
                    .iter()
                    .flat_map(|sparse| [sparse.indices.buffer_view, sparse.values.buffer_view]);
                sparse_views.chain(accessor.buffer_view).map(|view| view.value())
            });
        let views = views.collect();
        (accessors, views)
    }

    /// Moves every image that has a URI into the buffer.
    fn embed_images(&self, document: &mut Document) -> Result<(), GltfError> {
        for index in 0.. {
            let Some(image) = document.item_mut("images", index) else { break };
            let Some(Value::String(uri)) = image.remove("uri") else { continue };
            let bytes = load_uri(&uri, &self.source.uri_loader)?;
            let media_type = find_media_type(&bytes).ok_or_else(|| {
                create_corruption_error(format!("image {index} is not PNG, JPEG, WebP, AVIF, DDS or KTX2"))
            })?;
            let view = document.add_buffer_view(&bytes, Map::new());
            document.set_field("images", index, "mimeType", media_type.into());
            document.set_field("images", index, "bufferView", view.into());
        }
        Ok(())
    }
}

/// Iterates over the objects in the top-level array `array_name`.
pub(super) fn iter_objects<'a>(
    json: &'a mut Map<String, Value>,
    array_name: &str,
) -> impl Iterator<Item = &'a mut Map<String, Value>> {
    json.get_mut(array_name)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter_map(Value::as_object_mut)
}

/// Finds the references to one top-level array in a field of a JSON object.
type ReferenceFinder = for<'a> fn(&str, &'a mut Value) -> Option<Vec<&'a mut Value>>;

/// Removes the array `array_name` from `json`, and returns the items that are still used, each with its old
/// index. References to them are updated.
///
/// With `stale_indices`, no index changes: only unreferenced items in that set are dropped, and leave `None`.
fn remove_unused(
    json: &mut Map<String, Value>,
    array_name: &str,
    find_references: ReferenceFinder,
    stale_indices: Option<&HashSet<usize>>,
) -> Result<Vec<Option<(usize, Value)>>, GltfError> {
    let Some(Value::Array(items)) = json.remove(array_name) else { return Ok(Vec::new()) };
    let mut references = Vec::new();
    let mut stack: Vec<(&str, &mut Value)> =
        json.iter_mut().map(|(key, value)| (key.as_str(), value)).collect();
    while let Some((key, value)) = stack.pop() {
        if find_references(key, value).is_some() {
            references.extend(
                find_references(key, value).into_iter().flatten().filter(|reference| reference.is_u64()),
            );
            continue;
        }
        match value {
            Value::Array(values) => stack.extend(values.iter_mut().map(|value| ("", value))),
            Value::Object(fields) => {
                // Draco's `attributes` index its own streams, and `extras` may hold anything.
                let is_draco = key == "KHR_draco_mesh_compression";
                let fields = fields.iter_mut().map(|(key, value)| (key.as_str(), value));
                stack.extend(
                    fields.filter(|(key, _)| *key != "extras" && !(is_draco && *key == "attributes")),
                );
            }
            _ => {}
        }
    }
    let get_index = |reference: &Value| reference.as_u64().unwrap_or_default() as usize;
    let mut is_used =
        Vec::from_fn(items.len(), |index| stale_indices.is_some_and(|stale| !stale.contains(&index)));
    for reference in &references {
        match is_used.get_mut(get_index(reference)) {
            Some(is_used) => *is_used = true,
            // An unknown extension may use the same key for something else.
            None if stale_indices.is_some() => {}
            None => _ = get_item(&items, get_index(reference), &format!("item of {array_name}"))?,
        }
    }
    let mut items: Vec<_> =
        items.into_iter().enumerate().map(|item| is_used[item.0].then_some(item)).collect();
    if stale_indices.is_some() {
        items.truncate(is_used.iter().rposition(|&is_used| is_used).map_or(0, |last| last + 1));
    } else {
        items.retain(Option::is_some);
        for reference in references {
            *reference = items
                .partition_point(|item| item.as_ref().is_some_and(|item| item.0 < get_index(reference)))
                .into();
        }
    }
    Ok(items)
}

fn find_accessor_references<'a>(key: &str, value: &'a mut Value) -> Option<Vec<&'a mut Value>> {
    match (key, value) {
        ("indices", index @ Value::Number(_)) => Some(vec![index]),
        ("attributes", Value::Object(attributes)) => Some(attributes.values_mut().collect()),
        ("targets", Value::Array(targets)) => {
            Some(targets.iter_mut().filter_map(Value::as_object_mut).flat_map(Map::values_mut).collect())
        }
        _ => None,
    }
}

fn find_view_references<'a>(key: &str, value: &'a mut Value) -> Option<Vec<&'a mut Value>> {
    (key == "bufferView").then(|| vec![value])
}
