//! The data of a model.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use nalgebra::Matrix4;

use super::Trs;
use crate::{CoordinateSystem, CurveTarget, Geometry, Mesh, NodeProperty};

/// The reason why a document's meshes cannot be decoded.
pub type GeometryError = Arc<dyn std::error::Error + Send + Sync>;

/// A parsed file. The writer of the same format downcasts it, and copies whatever the model does not
/// describe, such as cameras and extensions.
pub trait SourceDocument: Any + Debug + Send + Sync {
    /// Returns the meshes, materials and images. They are decoded on first use, as most jobs need none.
    fn geometry(&self) -> Result<&Geometry, GeometryError>;
}

/// A shared [`SourceDocument`]. Handles are equal if they refer to the same document.
#[derive(Clone, Debug)]
pub struct DocumentHandle(pub Arc<dyn SourceDocument>);

impl PartialEq for DocumentHandle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A scene graph with meshes and skins. A skeleton's joints are some of its nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The nodes of the first document, in its order, followed by those that edits added.
    pub nodes: Vec<Node>,
    /// The skins of the first document, in its order, followed by those that edits added.
    pub skins: Vec<Skin>,
    /// The node index of each joint of the skeleton.
    pub joint_nodes: Vec<usize>,
    /// The unit and up axis of the nodes, skins, meshes and curves.
    pub coordinate_system: CoordinateSystem,
    /// The file that the model came from, followed by any that further meshes came from.
    pub documents: Vec<DocumentHandle>,
    /// Whether the file has no mesh, or only the bone mesh that gambol generates.
    pub is_placeholder: bool,
}

/// A node of a [`Model`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// Any text; it need not be unique.
    pub name: String,
    /// Child indices. A node has at most one parent.
    pub children: Vec<usize>,
    /// The transform in parent space while no curve animates it.
    pub rest: Trs,
    /// The mesh that it shows.
    pub mesh: Option<MeshId>,
    /// The index of the skin that deforms the mesh.
    pub skin: Option<usize>,
    /// The weight of each morph target of the mesh while no curve animates it.
    pub morph_weights: Vec<f32>,
    /// Whether an edit removed it. It keeps its index, and has no parent and no children.
    pub is_removed: bool,
}

/// The location of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MeshId {
    /// The index in [`Model::documents`].
    pub document: usize,
    /// The index in that document's [`Geometry::meshes`].
    pub mesh: usize,
}

/// The joints that deform a mesh.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skin {
    /// Node indices. A node is listed more than once if it inherited the weights of removed joints.
    pub joints: Vec<usize>,
    /// Per joint, the transform from bind space to the joint's local space.
    pub inverse_bind_matrices: Vec<Matrix4<f32>>,
}

impl Model {
    /// Returns a mesh, decoding its document on first use.
    pub fn get_mesh(&self, id: MeshId) -> Result<Option<&Mesh>, GeometryError> {
        Ok(self.documents[id.document].0.geometry()?.meshes.get(id.mesh))
    }

    /// Returns each node's parent.
    pub fn compute_parents(&self) -> Vec<Option<usize>> {
        let mut parents = vec![None; self.nodes.len()];
        for (parent, node) in self.nodes.iter().enumerate() {
            node.children.iter().for_each(|&child| parents[child] = Some(parent));
        }
        parents
    }

    /// Returns the joint index of each node.
    pub fn compute_node_joints(&self) -> Vec<Option<usize>> {
        let mut node_joints = vec![None; self.nodes.len()];
        self.joint_nodes.iter().enumerate().for_each(|(joint, &node)| node_joints[node] = Some(joint));
        node_joints
    }

    /// Computes the world matrix of each node at rest.
    pub fn compute_rest_matrices(&self) -> Vec<Matrix4<f32>> {
        let mut matrices = vec![Matrix4::identity(); self.nodes.len()];
        for (node, parent) in sort_depth_first(&self.nodes) {
            let local = self.nodes[node].rest.to_matrix();
            matrices[node] = parent.map_or(local, |parent| matrices[parent] * local);
        }
        matrices
    }

    /// The value of `target` while no curve animates it, if the model defines one.
    pub fn get_rest_value(&self, target: &CurveTarget) -> Option<&[f32]> {
        match *target {
            CurveTarget::Node(node, NodeProperty::MorphWeights) => Some(&self.nodes.get(node)?.morph_weights),
            CurveTarget::Node(node, property) => Some(self.nodes.get(node)?.rest.get_property(property)),
            _ => None,
        }
    }
}

/// Returns every node that is reachable from a root, with its parent, in depth-first pre-order.
pub fn sort_depth_first(nodes: &[Node]) -> Vec<(usize, Option<usize>)> {
    let mut is_root: Vec<bool> = nodes.iter().map(|node| !node.is_removed).collect();
    nodes.iter().flat_map(|node| &node.children).for_each(|&child| is_root[child] = false);
    let mut stack: Vec<_> =
        (0..nodes.len()).rev().filter(|&node| is_root[node]).map(|node| (node, None)).collect();
    let mut order = Vec::with_capacity(nodes.len());
    while let Some((node, parent)) = stack.pop() {
        order.push((node, parent));
        stack.extend(nodes[node].children.iter().rev().map(|&child| (child, Some(node))));
    }
    order
}
