//! Reading the node hierarchy, the skins, and the evidence on which nodes are joints.

use gambol_motion::{MeshId, Node, NodeProperty, Quat, Skin, Trs, Vec3};
use gltf::json;
use nalgebra::{Matrix4, Rotation3};

use super::error::{GltfError, create_corruption_error, get_item};
use super::schema::Root;
use super::source::Source;
use crate::scene::{NodeKind, NodeRole};

/// Returns `name`, or one made of `prefix` and `index` if it is absent or empty.
pub(super) fn resolve_name(name: &Option<String>, prefix: &str, index: usize) -> String {
    name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| format!("{prefix}_{index}"))
}

pub(super) fn convert_nodes(root: &Root) -> Result<Vec<Node>, GltfError> {
    let mut has_parent = vec![false; root.nodes.len()];
    let convert_node = |(index, node): (usize, &json::Node)| {
        let children: Vec<usize> = node.children.iter().flatten().map(|child| child.value()).collect();
        for &child in &children {
            if *get_item(&has_parent, child, "node")? {
                return Err(create_corruption_error(format!("node {child} has two parents")));
            }
            has_parent[child] = true;
        }
        let mesh = node.mesh.map(|mesh| get_item(&root.meshes, mesh.value(), "mesh")).transpose()?;
        let mut morph_weights =
            node.weights.clone().or(mesh.and_then(|mesh| mesh.weights.clone())).unwrap_or_default();
        morph_weights.resize(
            mesh.and_then(|mesh| mesh.primitives.first()).map_or(0, |first| first.targets.len()),
            0.0,
        );
        node.skin.map(|skin| get_item(&root.skins, skin.value(), "skin")).transpose()?;
        Ok(Node {
            name: resolve_name(&node.name, "Node", index),
            children,
            rest: decompose_rest_transform(node),
            mesh: node.mesh.map(|mesh| MeshId { document: 0, mesh: mesh.value() }),
            skin: node.skin.map(|skin| skin.value()),
            morph_weights,
            is_removed: false,
        })
    };
    root.nodes.iter().enumerate().map(convert_node).collect()
}

pub(super) fn find_node_roles(root: &Root) -> Result<Vec<NodeRole>, GltfError> {
    let get_kind = |node: &json::Node| match node {
        json::Node { camera: Some(_), .. } => NodeKind::CameraOrLight,
        json::Node { mesh: Some(_), .. } => NodeKind::Mesh,
        json::Node { name: Some(name), .. } if name.contains("$AssimpFbx$") => NodeKind::Helper,
        _ => NodeKind::Empty,
    };
    let mut roles: Vec<NodeRole> =
        root.nodes.iter().map(|node| NodeRole { kind: get_kind(node), is_animated: false }).collect();
    let skin_joints = root.skins.iter().flat_map(|skin| &skin.joints).map(|joint| joint.value());
    for joint in skin_joints.chain(root.iter_humanoid_nodes()) {
        if get_item(&roles, joint, "node")?.kind != NodeKind::Helper {
            roles[joint].kind = NodeKind::Bone;
        }
    }
    let channels = root.animations.iter().flat_map(|animation| &animation.channels);
    for (node, property) in channels.filter_map(|channel| channel.target.find_node_property()) {
        get_item(&roles, node, "node")?;
        roles[node].is_animated |= property != NodeProperty::MorphWeights;
    }
    Ok(roles)
}

pub(super) fn read_skins(source: &Source) -> Result<Vec<Skin>, GltfError> {
    let read_skin = |skin: &json::Skin| {
        let joints: Vec<usize> = skin.joints.iter().map(|joint| joint.value()).collect();
        joints.iter().try_for_each(|&joint| get_item(&source.root.nodes, joint, "node").map(drop))?;
        let values = skin
            .inverse_bind_matrices
            .map(|accessor| source.decode_floats(accessor.value(), 16))
            .transpose()?;
        let mut inverse_bind_matrices: Vec<_> = values
            .iter()
            .flat_map(|values| values.as_chunks::<16>().0)
            .map(|columns| Matrix4::from_column_slice(columns))
            .collect();
        inverse_bind_matrices.resize(joints.len(), Matrix4::identity());
        Ok(Skin { joints, inverse_bind_matrices })
    };
    source.root.skins.iter().map(read_skin).collect()
}

pub(super) fn decompose_rest_transform(node: &json::Node) -> Trs {
    let Some(matrix) = node.matrix.map(|matrix| Matrix4::from_column_slice(&matrix)) else {
        return Trs {
            translation: node.translation.map_or_else(Vec3::zeros, Vec3::from),
            rotation: node
                .rotation
                .map_or_else(Quat::identity, |rotation| Quat::new_normalize(rotation.0.into())),
            scale: node.scale.map_or(Vec3::repeat(1.0), Vec3::from),
        };
    };
    let linear = matrix.fixed_view::<3, 3>(0, 0).into_owned();
    let scale = Vec3::from_fn(|axis, _| linear.column(axis).norm()) * linear.determinant().signum();
    let axes = [0, 1, 2].map(|axis| linear.column(axis) / scale[axis]);
    let rotation = if scale.amin() > 0.0 {
        Quat::new_normalize(*Quat::from_rotation_matrix(&Rotation3::from_basis_unchecked(&axes)))
    } else {
        Quat::identity()
    };
    Trs { translation: matrix.column(3).xyz(), rotation, scale }
}
