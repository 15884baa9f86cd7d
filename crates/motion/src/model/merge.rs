//! Correspondence between the nodes of two models, such as one character loaded from two files.

use std::collections::HashMap;

use super::{MeshId, Model, Node, sort_depth_first};
use crate::{Curve, CurveTarget};

/// Maps the nodes of a source model to the nodes of a target model.
#[derive(Clone, Debug, Default)]
pub struct NodeMatcher {
    target_nodes: Vec<Option<usize>>,
}

impl NodeMatcher {
    /// Matches nodes by name, and by order among those with equal names. Nodes with meshes also need equal
    /// morph target counts.
    pub fn from_names(source: &Model, target: &Model) -> Self {
        let mut candidates: HashMap<(&str, usize), Vec<usize>> = HashMap::new();
        for (index, node) in target.nodes.iter().enumerate().rev().filter(|(_, node)| !node.is_removed) {
            candidates.entry((&node.name, node.morph_weights.len())).or_default().push(index);
        }
        let target_nodes = source.nodes.iter().map(|node| {
            let key = (node.name.as_str(), node.morph_weights.len());
            candidates.get_mut(&key).filter(|_| !node.is_removed)?.pop()
        });
        Self { target_nodes: target_nodes.collect() }
    }

    /// The target node that matches `source_node`.
    pub fn get_target_node(&self, source_node: usize) -> Option<usize> {
        *self.target_nodes.get(source_node)?
    }

    /// Returns `curve` on the matching node; `None` if it animates a node without a match, or no node.
    pub fn map_curve(&self, curve: &Curve) -> Option<Curve> {
        let CurveTarget::Node(node, property) = curve.target else { return None };
        let mut mapped = curve.clone();
        mapped.target = CurveTarget::Node(self.get_target_node(node)?, property);
        Some(mapped)
    }
}

/// Adds to `target` the nodes of `source` that it lacks, with their rigid meshes. Both must have the same
/// joints and coordinate system. Returns the mapping, and the names of the skinned meshes that were left out:
/// a skinned mesh cannot be hidden in the other animations.
pub(crate) fn merge_models(target: &mut Model, source: &Model) -> (NodeMatcher, Vec<String>) {
    let mut target_nodes = vec![None; source.nodes.len()];
    source.joint_nodes.iter().zip(&target.joint_nodes).for_each(|(&from, &to)| target_nodes[from] = Some(to));
    let mut is_used = vec![false; target.nodes.len()];
    target.joint_nodes.iter().for_each(|&node| is_used[node] = true);
    let mut omitted_meshes = Vec::new();
    for (index, parent) in sort_depth_first(&source.nodes) {
        let node = &source.nodes[index];
        let is_match =
            |&other: &usize| !is_used[other] && are_equivalent(source, node, target, &target.nodes[other]);
        if target_nodes[index].is_some() {
            continue;
        } else if let Some(other) = (0..is_used.len()).find(is_match) {
            (target_nodes[index], is_used[other]) = (Some(other), true);
        } else if node.skin.is_some() {
            omitted_meshes.extend((!source.is_placeholder).then(|| node.name.clone()));
        } else if node.mesh.is_some() {
            target_nodes[index] =
                Some(copy_node(target, source, node, parent.and_then(|parent| target_nodes[parent])));
        }
    }
    (NodeMatcher { target_nodes }, omitted_meshes)
}

fn are_equivalent(model: &Model, node: &Node, other_model: &Model, other: &Node) -> bool {
    let have_equal_meshes = || match (node.mesh, other.mesh) {
        (Some(id), Some(other_id)) => {
            let is_same_mesh = id.mesh == other_id.mesh
                && model.documents[id.document] == other_model.documents[other_id.document];
            // Meshes that cannot be decoded are identified by their node's name alone.
            is_same_mesh
                || model.get_mesh(id).ok().zip(other_model.get_mesh(other_id).ok()).is_none_or(|(a, b)| {
                    a.zip(b).is_some_and(|(a, b)| {
                        a.primitives.len() == b.primitives.len()
                            && a.primitives.iter().zip(&b.primitives).all(|(a, b)| {
                                a.positions == b.positions && a.morph_targets == b.morph_targets
                            })
                    })
                })
        }
        (id, other_id) => id == other_id,
    };
    node.name == other.name && !other.is_removed && have_equal_meshes()
}

fn copy_node(target: &mut Model, source: &Model, node: &Node, parent: Option<usize>) -> usize {
    let mesh = node.mesh.map(|id| {
        let handle = &source.documents[id.document];
        let document = target.documents.iter().position(|other| other == handle).unwrap_or_else(|| {
            target.documents.push(handle.clone());
            target.documents.len() - 1
        });
        MeshId { document, ..id }
    });
    let index = target.nodes.len();
    target.nodes.push(Node { children: Vec::new(), mesh, ..node.clone() });
    parent.into_iter().for_each(|parent| target.nodes[parent].children.push(index));
    target.is_placeholder = false;
    index
}
