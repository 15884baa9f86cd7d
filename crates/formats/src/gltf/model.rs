//! Writing a model's nodes, skins and meshes over its source document.

use std::any::Any;
use std::collections::{HashMap, HashSet};

use gambol_motion::{Influences, MeshId, Model, Node, Skin, Trs};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::document::{AccessorUsage, Document};
use super::error::GltfError;
use super::geometry::Attributes;
use super::meshes::GeometryWriter;
use super::nodes::convert_nodes;
use super::passthrough::{GltfDocument, iter_objects};
use crate::Diagnostic;

/// A document with a model and no animations.
pub(super) struct ModelDocument {
    pub document: Document,
    /// The document's index of each of the model's nodes. Removed nodes map to their successor.
    pub node_indices: Vec<usize>,
    pub warnings: Vec<Diagnostic>,
}

/// Returns the glTF file that `model` came from, if it came from one.
pub(super) fn find_source_document(model: &Model) -> Option<&GltfDocument> {
    (&*model.documents.first()?.0 as &dyn Any).downcast_ref()
}

/// Writes `model`, with its lengths multiplied by `scale`, which must be 1 for a model from a glTF file.
pub(super) fn write_model(model: &Model, scale: f32) -> Result<ModelDocument, GltfError> {
    let source = find_source_document(model);
    let mut document = source.map_or_else(|| Ok(Document::default()), GltfDocument::create_base)?;
    let keeps_removed_nodes = source.is_some_and(GltfDocument::has_fixed_indices);
    let is_written = |node: &Node| keeps_removed_nodes || !node.is_removed;
    let node_indices: Vec<usize> = (model.nodes.iter())
        .scan(0, |count, node| Some(std::mem::replace(count, *count + usize::from(is_written(node)))))
        .collect();
    let (meshes, warnings) = add_meshes(&mut document, model, scale)?;

    let source_nodes =
        source.map(|source| convert_nodes(&source.source.root)).transpose()?.unwrap_or_default();
    let mut source_fields = take_objects(&mut document, "nodes");
    for (index, node) in model.nodes.iter().enumerate() {
        let mut fields = source_fields.next().unwrap_or_default();
        if is_written(node) {
            update_node(&mut fields, node, source_nodes.get(index), scale);
            let mesh = node.mesh.and_then(|mesh| meshes[&mesh]);
            let children: Vec<usize> = node.children.iter().map(|&child| node_indices[child]).collect();
            set_optional(&mut fields, "children", Some(children).filter(|children| !children.is_empty()));
            set_optional(&mut fields, "mesh", mesh);
            set_optional(&mut fields, "skin", mesh.and(node.skin));
            document.add_item("nodes", fields.into());
        }
    }
    update_scenes(&mut document, model, &node_indices, source_nodes.len());

    let mut source_fields = take_objects(&mut document, "skins");
    let has_same_hierarchy =
        model.nodes.iter().map(|node| &node.children).eq(source_nodes.iter().map(|node| &node.children));
    for (index, skin) in model.skins.iter().enumerate() {
        let mut fields = source_fields.next().unwrap_or_default();
        if !has_same_hierarchy {
            fields.remove("skeleton");
        }
        let slots = find_unique_slots(skin);
        let matrices = slots.iter().map(|&slot| -> [[f32; 4]; 4] {
            let mut matrix = skin.inverse_bind_matrices[slot];
            matrix.fixed_view_mut::<3, 1>(0, 3).scale_mut(scale);
            matrix.into()
        });
        fields.insert(
            "inverseBindMatrices".into(),
            document.add_accessor(AccessorUsage::Matrices, matrices).into(),
        );
        fields.insert("joints".into(), slots.iter().map(|&slot| node_indices[skin.joints[slot]]).collect());
        document.add_item("skins", fields.into());
        if slots.len() < skin.joints.len() {
            merge_skin_weights(&mut document, model, index, &meshes)?;
        }
    }
    Ok(ModelDocument { document, node_indices, warnings })
}

/// The document's index of each mesh; `None` for one that glTF cannot hold.
type MeshIndices = HashMap<MeshId, Option<usize>>;

/// Adds the meshes that the source document lacks.
fn add_meshes(
    document: &mut Document,
    model: &Model,
    scale: f32,
) -> Result<(MeshIndices, Vec<Diagnostic>), GltfError> {
    let (mut meshes, mut warnings) = (MeshIndices::new(), Vec::new());
    for (index, handle) in model.documents.iter().enumerate() {
        let ids = model.nodes.iter().filter_map(|node| node.mesh).filter(|id| id.document == index);
        if index == 0 && find_source_document(model).is_some() {
            meshes.extend(ids.map(|id| (id, Some(id.mesh))));
            continue;
        }
        let mut writer = GeometryWriter::new(handle.0.geometry().map_err(GltfError::Geometry)?);
        ids.for_each(|id| _ = meshes.entry(id).or_insert_with(|| writer.add_mesh(document, id.mesh, scale)));
        warnings.extend(writer.warnings);
    }
    Ok((meshes, warnings))
}

fn take_objects(
    document: &mut Document,
    array_name: &str,
) -> impl Iterator<Item = Map<String, Value>> + use<> {
    let objects: Vec<_> = iter_objects(document.json_mut(), array_name).map(std::mem::take).collect();
    document.json_mut().remove(array_name);
    objects.into_iter()
}

fn set_optional(fields: &mut Map<String, Value>, key: &str, value: Option<impl Into<Value>>) {
    match value {
        Some(value) => _ = fields.insert(key.to_owned(), value.into()),
        None => _ = fields.remove(key),
    }
}

/// Sets the name, transform and morph weights where they differ from those of `source`.
fn update_node(fields: &mut Map<String, Value>, node: &Node, source: Option<&Node>, scale: f32) {
    if source.is_none_or(|source| source.name != node.name) {
        fields.insert("name".into(), node.name.as_str().into());
    }
    // A node with a matrix may not be animated.
    if fields.remove("matrix").is_some() || source.is_none_or(|source| source.rest != node.rest) {
        let (Trs { translation, rotation, scale: node_scale }, identity) = (node.rest, Trs::default());
        let translation = translation * scale;
        set_optional(
            fields,
            "translation",
            (translation != identity.translation).then(|| translation.as_slice()),
        );
        set_optional(fields, "rotation", (rotation != identity.rotation).then(|| rotation.coords.as_slice()));
        set_optional(fields, "scale", (node_scale != identity.scale).then(|| node_scale.as_slice()));
    }
    if source.is_none_or(|source| source.morph_weights != node.morph_weights) {
        set_optional(
            fields,
            "weights",
            Some(&node.morph_weights[..]).filter(|weights| weights.iter().any(|&weight| weight != 0.0)),
        );
    }
}

/// Replaces each scene's nodes by their present roots, and adds the new roots to the default scene.
fn update_scenes(document: &mut Document, model: &Model, node_indices: &[usize], source_node_count: usize) {
    let parents = model.compute_parents();
    let find_root =
        |node: usize| std::iter::successors(Some(node), |&node| parents[node]).take(parents.len()).last();
    let default_scene = document.json_mut()["scene"].as_u64().unwrap_or(0) as usize;
    let mut scenes: Vec<Vec<usize>> = iter_objects(document.json_mut(), "scenes")
        .map(|scene| {
            let nodes = scene
                .get("nodes")
                .and_then(|nodes| Vec::<usize>::deserialize(nodes).ok())
                .unwrap_or_default();
            nodes.into_iter().filter(|&node| node < source_node_count).filter_map(find_root).collect()
        })
        .collect();
    let is_listed: HashSet<usize> = scenes.iter().flatten().copied().collect();
    // Nodes that no scene listed stay unlisted, unless their own parent was removed or there was no scene.
    let was_root = |node: usize| {
        let source_nodes = find_source_document(model).map_or(&[][..], |source| &source.source.root.nodes);
        node < source_node_count
            && source_nodes
                .iter()
                .flat_map(|other| other.children.iter().flatten())
                .all(|child| child.value() != node)
    };
    let new_roots = (0..parents.len()).filter(|&node| {
        parents[node].is_none() && !is_listed.contains(&node) && (is_listed.is_empty() || !was_root(node))
    });
    scenes.get_mut(default_scene).into_iter().for_each(|nodes| nodes.extend(new_roots.clone()));
    for (scene, nodes) in iter_objects(document.json_mut(), "scenes").zip(scenes) {
        let mut seen = HashSet::new();
        let nodes = nodes.into_iter().filter(|&node| !model.nodes[node].is_removed && seen.insert(node));
        let nodes: Vec<usize> = nodes.map(|node| node_indices[node]).collect();
        set_optional(scene, "nodes", Some(nodes).filter(|nodes| !nodes.is_empty()));
    }
}

/// Returns the first slot of each distinct joint.
fn find_unique_slots(skin: &Skin) -> Vec<usize> {
    let mut seen = HashSet::new();
    (0..skin.joints.len()).filter(|&slot| seen.insert(skin.joints[slot])).collect()
}

/// Rewrites the skin weights of the meshes of skin `skin_index` for its distinct joints.
fn merge_skin_weights(
    document: &mut Document,
    model: &Model,
    skin_index: usize,
    meshes: &MeshIndices,
) -> Result<(), GltfError> {
    let skin = &model.skins[skin_index];
    let new_slots: HashMap<usize, u16> =
        find_unique_slots(skin).into_iter().map(|slot| skin.joints[slot]).zip(0..).collect();
    let mut seen = HashSet::new();
    let ids = model.nodes.iter().filter(|node| node.skin == Some(skin_index)).filter_map(|node| node.mesh);
    for (id, mesh) in ids.filter(|&id| seen.insert(id)).filter_map(|id| Some((id, meshes[&id]?))) {
        for (index, mut sets) in read_influences(model, id)?.into_iter().enumerate() {
            merge_influences(&mut sets, |slot| {
                skin.joints.get(usize::from(slot)).map_or(0, |node| new_slots[node])
            });
            let mut attributes = json!({});
            document.add_influences(&sets, &mut attributes);
            let target = document
                .item_mut("meshes", mesh)
                .and_then(|mesh| mesh.get_mut("primitives")?.get_mut(index)?.get_mut("attributes"));
            if let (Some(Value::Object(target)), Value::Object(attributes)) = (target, attributes) {
                target.extend(attributes);
            }
        }
    }
    Ok(())
}

/// Returns the influence sets of each primitive that the document has for mesh `id`.
fn read_influences(model: &Model, id: MeshId) -> Result<Vec<Vec<Vec<Influences>>>, GltfError> {
    if let Some(source) = find_source_document(model).filter(|_| id.document == 0) {
        let json = super::schema::parse_json(source.source.json_text())?;
        let primitives = json["meshes"][id.mesh]["primitives"].as_array().into_iter().flatten();
        return primitives
            .map(|primitive| {
                source.source.decode_influences(&Attributes::deserialize(&primitive["attributes"])?)
            })
            .collect();
    }
    let primitives =
        model.get_mesh(id).map_err(GltfError::Geometry)?.into_iter().flat_map(|mesh| &mesh.primitives);
    Ok(primitives
        .filter(|primitive| !primitive.triangles.is_empty())
        .map(|primitive| primitive.influence_sets.clone())
        .collect())
}

/// Maps each vertex's joints with `map_slot`, and sums the weights of those that become equal.
fn merge_influences(sets: &mut [Vec<Influences>], map_slot: impl Fn(u16) -> u16) {
    let mut merged: Vec<(u16, f32)> = Vec::new();
    for vertex in 0..sets.first().map_or(0, Vec::len) {
        merged.clear();
        let influences = sets.iter().flat_map(|set| set[vertex].joints.into_iter().zip(set[vertex].weights));
        for (slot, weight) in influences.filter(|&(_, weight)| weight > 0.0) {
            match merged.iter_mut().find(|other| other.0 == map_slot(slot)) {
                Some(other) => other.1 += weight,
                None => merged.push((map_slot(slot), weight)),
            }
        }
        let total_weight: f32 = merged.iter().map(|influence| influence.1).sum();
        for (index, set) in sets.iter_mut().enumerate() {
            let influences: [(u16, f32); 4] =
                std::array::from_fn(|lane| merged.get(4 * index + lane).copied().unwrap_or_default());
            let weights =
                influences.map(|(_, weight)| if weight > 0.0 { weight / total_weight } else { 0.0 });
            set[vertex] = Influences { joints: influences.map(|(slot, _)| slot), weights };
        }
    }
}
