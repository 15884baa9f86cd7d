//! The selection of a skeleton from a scene's nodes.

use std::sync::Arc;

use gambol_motion::{Binding, Joint, Node, Skeleton, Trs, Vec3, sort_depth_first};

use super::SceneError;

/// The type of a node, as declared by the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeKind {
    /// A joint of a skin, or a bone.
    Bone,
    /// A node that only holds a mesh.
    Mesh,
    CameraOrLight,
    /// A pivot or scale node that an importer split off a joint.
    Helper,
    Empty,
}

/// The evidence on whether a node is a joint.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeRole {
    pub kind: NodeKind,
    /// Whether any animation in the file has keyframes for this node's transform.
    pub is_animated: bool,
}

/// Selects the joints among `nodes`. Returns their skeleton, with the baked rest pose, and each joint's node.
pub(crate) fn extract_skeleton(
    nodes: &[Node],
    roles: &[NodeRole],
) -> Result<(Arc<Skeleton>, Vec<usize>), SceneError> {
    let order = sort_depth_first(nodes);
    let is_joint = select_joints(nodes, roles, &order);
    let (mut joints, mut joint_nodes) = (Vec::<Joint>::new(), Vec::new());
    let mut nearest_joints = vec![None; nodes.len()];
    for &(node, parent) in &order {
        let parent_joint: Option<usize> = parent.and_then(|parent| nearest_joints[parent]);
        nearest_joints[node] = is_joint[node].then_some(joints.len()).or(parent_joint);
        if is_joint[node] {
            joint_nodes.push(node);
            joints.push(match parent_joint {
                Some(parent_joint) if is_end_site(&nodes[node], roles[node], &joints[parent_joint].name) => {
                    Joint {
                        name: nodes[node].name.clone(),
                        ..Joint::end_site(parent_joint, "", Vec3::zeros())
                    }
                }
                _ => Joint::new(&nodes[node].name, parent_joint, Vec3::zeros()),
            });
        }
    }
    if joints.is_empty() {
        return Err(SceneError::NoSkeleton);
    }
    let mut pose = gambol_motion::Pose {
        rotations: vec![Default::default(); joints.len()],
        translations: vec![Vec3::zeros(); joints.len()],
    };
    let transforms: Vec<Trs> = nodes.iter().map(|node| node.rest).collect();
    Binding::new(nodes, &joint_nodes).bake_pose(&transforms, &mut pose.view_mut());
    for (index, joint) in joints.iter_mut().enumerate() {
        (joint.offset, joint.rotation) = (pose.translations[index], pose.rotations[index]);
    }
    Ok((Arc::new(Skeleton::new(joints)?), joint_nodes))
}

/// Returns a joint mask: the bones (the animated nodes if the file has no bones) and their descendants,
/// except mesh nodes.
fn select_joints(nodes: &[Node], roles: &[NodeRole], order: &[(usize, Option<usize>)]) -> Vec<bool> {
    let has_bones = roles.iter().any(|role| role.kind == NodeKind::Bone);
    let is_definite_joint = |node: usize| match roles[node].kind {
        NodeKind::Bone => true,
        NodeKind::Mesh | NodeKind::Empty => !has_bones && roles[node].is_animated,
        NodeKind::CameraOrLight | NodeKind::Helper => false,
    };
    // Per node, the number of child subtrees that contain a definite joint.
    let mut branch_counts = vec![0_usize; nodes.len()];
    for &(node, parent) in order.iter().rev() {
        if let Some(parent) = parent.filter(|_| branch_counts[node] > 0 || is_definite_joint(node)) {
            branch_counts[parent] += 1;
        }
    }
    let has_chains = (0..nodes.len()).any(|node| is_definite_joint(node) && !nodes[node].children.is_empty());
    let (mut is_in_skeleton, mut is_joint) = (vec![false; nodes.len()], vec![false; nodes.len()]);
    for &(index, parent) in order {
        let (node, role) = (&nodes[index], roles[index]);
        // Some exporters omit the hips from the skin if no vertex is weighted to them.
        let is_branch_point = role.is_animated && branch_counts[index] > 1;
        // In a file without bones, an isolated animated node is a camera target or a prop such as a ball.
        let is_isolated = !has_bones && has_chains && node.children.is_empty();
        is_in_skeleton[index] = (is_definite_joint(index) && !is_isolated)
            || is_branch_point
            || parent.is_some_and(|parent| is_in_skeleton[parent]);
        is_joint[index] = is_in_skeleton[index]
            && role.kind != NodeKind::Helper
            && (is_definite_joint(index) || role.kind == NodeKind::Empty || branch_counts[index] > 0);
    }
    is_joint
}

/// Whether `node` is an End Site, by the naming conventions of gambol, Blender and assimp.
fn is_end_site(node: &Node, role: NodeRole, parent_name: &str) -> bool {
    let suffix = node.name.strip_prefix(parent_name);
    node.children.is_empty()
        && !role.is_animated
        && (suffix.is_some_and(|suffix| suffix.eq_ignore_ascii_case("_end"))
            || node.name.starts_with("EndSite"))
}
