//! Conversion of the node hierarchy and the skins.

use gambol_motion::{MeshId, Node, Skin};

use super::loading::{convert_matrix, convert_transform};
use crate::scene::{NodeKind, NodeRole};

/// Yields every node transform curve of `stack`, with the node index.
pub(super) fn iter_node_curves(stack: &ufbx::AnimStack) -> impl Iterator<Item = (usize, &ufbx::AnimCurve)> {
    (stack.layers.iter().flat_map(|layer| layer.anim_props.iter()))
        .filter(|property| {
            property.element.type_ == ufbx::ElementType::Node && property.prop_name.starts_with("Lcl ")
        })
        .flat_map(|property| {
            let curves =
                property.anim_value.curves.iter().flatten().filter(|curve| !curve.keyframes.is_empty());
            curves.map(|curve| (property.element.typed_id as usize, &**curve))
        })
}

/// Iterates over the blend shape channels of `mesh`, which become its morph targets.
pub(super) fn iter_blend_channels(mesh: &ufbx::Mesh) -> impl Iterator<Item = &ufbx::BlendChannel> {
    mesh.blend_deformers.iter().flat_map(|deformer| deformer.channels.iter()).map(|channel| &**channel)
}

/// Returns the skin of `mesh`, if it has one with bones.
pub(super) fn find_skin(mesh: &ufbx::Mesh) -> Option<&ufbx::SkinDeformer> {
    mesh.skin_deformers.iter().map(|skin| &**skin).find(|skin| !skin.clusters.is_empty())
}

/// Converts the nodes and their skins. The mesh of node `n` has the index `n`, because FBX assigns materials
/// and a geometry transform per node.
pub(super) fn convert_nodes(scene: &ufbx::Scene, unit_scale: f32) -> (Vec<Node>, Vec<Skin>) {
    let mut skins = Vec::new();
    let convert_node = |(index, node): (usize, &ufbx::Node)| {
        let skin = node.mesh.as_deref().and_then(find_skin).map(|skin| {
            let get_bone = |cluster: &ufbx::SkinCluster| {
                cluster.bone_node.as_ref().map_or(0, |bone| bone.element.typed_id as usize)
            };
            skins.push(Skin {
                joints: skin.clusters.iter().map(|cluster| get_bone(cluster)).collect(),
                inverse_bind_matrices: skin
                    .clusters
                    .iter()
                    .map(|cluster| convert_matrix(&cluster.geometry_to_bone, unit_scale))
                    .collect(),
            });
            skins.len() - 1
        });
        Node {
            name: if node.is_root { "RootNode".into() } else { node.element.name.to_string() },
            children: node.children.iter().map(|child| child.element.typed_id as usize).collect(),
            rest: convert_transform(node.local_transform, unit_scale),
            mesh: node.mesh.as_ref().map(|_| MeshId { document: 0, mesh: index }),
            skin,
            morph_weights: node
                .mesh
                .iter()
                .flat_map(|mesh| iter_blend_channels(mesh))
                .map(|channel| channel.weight as f32)
                .collect(),
            is_removed: false,
        }
    };
    let nodes = scene.nodes.iter().map(|node| &**node).enumerate().map(convert_node).collect();
    (nodes, skins)
}

pub(super) fn find_node_roles(scene: &ufbx::Scene) -> Vec<NodeRole> {
    // ufbx moves a node's attribute and skin clusters to its scale helper.
    let find_owner = |node: &ufbx::Node| {
        node.parent
            .as_ref()
            .filter(|_| node.is_scale_helper)
            .map_or(node.element.typed_id, |parent| parent.element.typed_id) as usize
    };
    let get_kind = |node: &ufbx::Node| match node
        .scale_helper
        .as_ref()
        .filter(|helper| helper.bone.is_some())
        .map_or(node.attrib_type, |helper| helper.attrib_type)
    {
        _ if node.is_scale_helper || node.is_root => NodeKind::Helper,
        ufbx::ElementType::Bone => NodeKind::Bone,
        ufbx::ElementType::Camera | ufbx::ElementType::Light => NodeKind::CameraOrLight,
        ufbx::ElementType::Unknown | ufbx::ElementType::Empty => NodeKind::Empty,
        _ => NodeKind::Mesh,
    };
    let mut roles: Vec<NodeRole> =
        scene.nodes.iter().map(|node| NodeRole { kind: get_kind(node), is_animated: false }).collect();
    for bone in scene.skin_clusters.iter().filter_map(|cluster| cluster.bone_node.as_ref()) {
        let role = &mut roles[find_owner(bone)];
        if role.kind != NodeKind::Helper {
            role.kind = NodeKind::Bone;
        }
    }
    for (node, _) in scene.anim_stacks.iter().flat_map(|stack| iter_node_curves(stack)) {
        roles[node].is_animated = true;
    }
    roles
}
