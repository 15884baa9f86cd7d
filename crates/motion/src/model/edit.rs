//! Changes to a model that follow a change of its skeleton, so that the skin stays in position.

use nalgebra::Matrix4;

use super::{Binding, Model, Node, Skin, Trs};
use crate::{Curve, CurveTarget, NodeProperty, Quat, Skeleton};

/// The relation of an edited skeleton to its predecessor.
#[derive(Clone, Debug, PartialEq)]
pub struct SkeletonEdit {
    /// For each new joint, the old joint that it continues; `None` for an added joint. Old joints that are
    /// not listed are removed.
    pub source_joints: Vec<Option<usize>>,
    /// For each new joint, the rotation of its local axes: its new world rotation is the old one times this.
    /// Empty if no axes change.
    pub axis_rotations: Vec<Quat>,
}

impl SkeletonEdit {
    /// The edit that keeps `source_joint_count` joints and appends the others, up to `joint_count`.
    pub fn from_appended_joints(source_joint_count: usize, joint_count: usize) -> Self {
        let source_joints = Vec::from_fn(joint_count, |joint| (joint < source_joint_count).then_some(joint));
        Self { source_joints, axis_rotations: Vec::new() }
    }
}

impl Model {
    /// Scales the whole scene uniformly about the origin, with its `curves`.
    pub fn scale(&mut self, factor: f32, curves: &mut [Curve]) {
        self.transform_roots(Trs { scale: crate::Vec3::repeat(factor), ..Trs::default() }, curves);
    }

    /// Applies `transform` to the whole scene, with its `curves`.
    pub fn transform_roots(&mut self, transform: Trs, curves: &mut [Curve]) {
        for (index, parent) in self.compute_parents().into_iter().enumerate() {
            // A skinned mesh follows its joints and ignores its own node's transform.
            let node = &self.nodes[index];
            if parent.is_none() && (node.skin.is_none() || !node.children.is_empty()) {
                self.transform_node(index, transform, curves);
            }
        }
    }

    /// Updates the nodes, skins and `curves` for `skeleton`, which is in the model's coordinate system, as
    /// are the axis rotations of `edit`.
    pub(crate) fn rebind(&mut self, skeleton: &Skeleton, edit: &SkeletonEdit, curves: &mut Vec<Curve>) {
        let old_joint_nodes = std::mem::take(&mut self.joint_nodes);
        let mut is_kept = vec![false; self.nodes.len()];
        edit.source_joints.iter().flatten().for_each(|&joint| is_kept[old_joint_nodes[joint]] = true);
        let removed_nodes: Vec<usize> =
            old_joint_nodes.iter().copied().filter(|&node| !is_kept[node]).collect();
        if !removed_nodes.is_empty() {
            self.remove_joint_nodes(&removed_nodes, &is_kept, curves);
        }

        for (joint, source_joint) in edit.source_joints.iter().enumerate() {
            let node = source_joint.map_or(self.nodes.len(), |source_joint| old_joint_nodes[source_joint]);
            self.nodes.resize_with(self.nodes.len().max(node + 1), Node::default);
            self.nodes[node].name = skeleton.name(joint).to_owned();
            self.joint_nodes.push(node);
        }
        let added_joints: Vec<usize> =
            (0..skeleton.joint_count()).filter(|&joint| edit.source_joints[joint].is_none()).collect();
        self.attach_joint_nodes(skeleton, edit, &added_joints);
        self.rotate_joint_axes(&edit.axis_rotations, curves);
        self.update_rest_transforms(skeleton);
        self.list_joints_in_skins(skeleton, &added_joints);
    }

    /// Composes `transform`, as a parent, with the rest transform and the `curves` of `node`.
    fn transform_node(&mut self, node: usize, transform: Trs, curves: &mut [Curve]) {
        self.nodes[node].rest = transform * self.nodes[node].rest;
        for curve in curves {
            if let CurveTarget::Node(target_node, property) = curve.target
                && target_node == node
                && property != NodeProperty::MorphWeights
            {
                curve.map_elements(|value, is_tangent| {
                    transform.transform_property(property, value, is_tangent)
                });
            }
        }
    }

    /// Passes the skin weights of `removed_nodes` to the nearest kept joint, and their children to their
    /// parents. A node with a mesh stays, as a static part of its parent.
    fn remove_joint_nodes(&mut self, removed_nodes: &[usize], is_kept: &[bool], curves: &mut Vec<Curve>) {
        let (mut parents, matrices) = (self.compute_parents(), self.compute_rest_matrices());
        let mut heirs = vec![None; self.nodes.len()];
        for &node in removed_nodes {
            let mut ancestors = std::iter::successors(parents[node], |&ancestor| parents[ancestor]);
            heirs[node] =
                ancestors.find(|&ancestor| is_kept[ancestor]).or(is_kept.iter().position(|&kept| kept));
        }
        for skin in &mut self.skins {
            for slot in 0..skin.joints.len() {
                let (node, Some(heir)) = (skin.joints[slot], heirs[skin.joints[slot]]) else { continue };
                skin.inverse_bind_matrices[slot] = match skin.joints.iter().position(|&other| other == heir) {
                    Some(heir_slot) => skin.inverse_bind_matrices[heir_slot],
                    None => invert(matrices[heir]) * matrices[node] * skin.inverse_bind_matrices[slot],
                };
                skin.joints[slot] = heir;
            }
        }
        curves.retain(|curve| match curve.target {
            CurveTarget::Node(node, property) => {
                property == NodeProperty::MorphWeights || heirs[node].is_none()
            }
            _ => true,
        });
        for &node in removed_nodes {
            if self.nodes[node].mesh.is_some() {
                continue;
            }
            let children = std::mem::take(&mut self.nodes[node].children);
            for &child in &children {
                self.transform_node(child, self.nodes[node].rest, curves);
                parents[child] = parents[node];
            }
            self.replace_child(parents[node], node, &children);
            self.nodes[node].is_removed = true;
        }
    }

    fn replace_child(&mut self, parent: Option<usize>, child: usize, replacements: &[usize]) {
        if let Some(children) = parent.map(|parent| &mut self.nodes[parent].children)
            && let Some(index) = children.iter().position(|&other| other == child)
        {
            children.splice(index..=index, replacements.iter().copied());
        }
    }

    /// Links the nodes of `added_joints` into the hierarchy. A joint that is added above existing ones takes
    /// their position in it, below any armature node.
    fn attach_joint_nodes(&mut self, skeleton: &Skeleton, edit: &SkeletonEdit, added_joints: &[usize]) {
        let parents = self.compute_parents();
        for &joint in added_joints {
            let (node, mut is_attached) = (self.joint_nodes[joint], false);
            for &child in
                skeleton.children(joint).iter().filter(|&&child| edit.source_joints[child].is_some())
            {
                let child_node = self.joint_nodes[child];
                self.replace_child(parents[child_node], child_node, &[node][usize::from(is_attached)..]);
                self.nodes[node].children.push(child_node);
                is_attached = true;
            }
            if let Some(parent) = skeleton.parent(joint).filter(|_| !is_attached) {
                self.nodes[self.joint_nodes[parent]].children.push(node);
            }
        }
    }

    /// Counter-rotates everything that is expressed in a joint's local space, except its child joints.
    fn rotate_joint_axes(&mut self, axis_rotations: &[Quat], curves: &mut [Curve]) {
        let node_joints = self.compute_node_joints();
        for (joint, rotation) in axis_rotations.iter().enumerate() {
            let node = self.joint_nodes[joint];
            let compensation = Trs { rotation: rotation.inverse(), ..Trs::default() };
            for child in self.nodes[node].children.clone() {
                if node_joints[child].is_none() {
                    self.transform_node(child, compensation, curves);
                }
            }
            if self.nodes[node].mesh.is_some() && self.nodes[node].skin.is_none() {
                self.move_mesh_to_child(node, compensation, curves);
            }
        }
        for skin in &mut self.skins {
            for (&node, matrix) in skin.joints.iter().zip(&mut skin.inverse_bind_matrices) {
                if let Some(rotation) = node_joints[node].and_then(|joint| axis_rotations.get(joint)) {
                    *matrix = rotation.inverse().to_homogeneous() * *matrix;
                }
            }
        }
    }

    fn move_mesh_to_child(&mut self, node: usize, rest: Trs, curves: &mut [Curve]) {
        let (child, parent) = (self.nodes.len(), &mut self.nodes[node]);
        parent.children.push(child);
        let (mesh, morph_weights) = (parent.mesh.take(), std::mem::take(&mut parent.morph_weights));
        let name = format!("{}_Mesh", parent.name);
        self.nodes.push(Node { name, rest, mesh, morph_weights, ..Node::default() });
        let [old_target, new_target] =
            [node, child].map(|node| CurveTarget::Node(node, NodeProperty::MorphWeights));
        curves
            .iter_mut()
            .filter(|curve| curve.target == old_target)
            .for_each(|curve| curve.target = new_target.clone());
    }

    /// Makes the joint nodes' rest transforms bake to the rest pose of `skeleton`. Those that already do are
    /// kept exactly.
    fn update_rest_transforms(&mut self, skeleton: &Skeleton) {
        let mut binding = Binding::new(&self.nodes, &self.joint_nodes);
        let transforms: Vec<Trs> = self.nodes.iter().map(|node| node.rest).collect();
        let mut pose = skeleton.rest_pose().to_pose();
        binding.unbake_pose(&transforms, &mut pose.view_mut());
        for (joint, &node) in self.joint_nodes.iter().enumerate() {
            let rest = &mut self.nodes[node].rest;
            if (pose.translations[joint] - rest.translation).norm() > 1e-5 * rest.translation.norm() {
                rest.translation = pose.translations[joint];
            }
            if crate::math::angle_between(pose.rotations[joint], rest.rotation) > 1e-5 {
                rest.rotation = Quat::new_normalize(*pose.rotations[joint]);
            }
        }
    }

    /// Lists every joint of `skeleton` in a skin, without weights. Importers treat only the nodes of a skin
    /// as bones.
    pub fn add_joints_to_skins(&mut self, skeleton: &Skeleton) {
        let mut is_listed = vec![false; self.nodes.len()];
        self.skins.iter().flat_map(|skin| &skin.joints).for_each(|&node| is_listed[node] = true);
        let joints: Vec<usize> =
            (0..skeleton.joint_count()).filter(|&joint| !is_listed[self.joint_nodes[joint]]).collect();
        self.list_joints_in_skins(skeleton, &joints);
    }

    /// Lists `added_joints` in the skins of their hierarchy, or in a new one.
    fn list_joints_in_skins(&mut self, skeleton: &Skeleton, added_joints: &[usize]) {
        if added_joints.is_empty() || self.skins.is_empty() {
            return;
        }
        let (matrices, node_joints) = (self.compute_rest_matrices(), self.compute_node_joints());
        let find_root = |joint: usize| skeleton.ancestors(joint).last();
        for &joint in added_joints {
            let (node, mut is_listed) = (self.joint_nodes[joint], false);
            for skin in &mut self.skins {
                let has_same_root =
                    |&other: &usize| node_joints[other].and_then(find_root) == find_root(joint);
                if let Some(slot) = skin.joints.iter().position(has_same_root) {
                    let bind_to_world = matrices[skin.joints[slot]] * skin.inverse_bind_matrices[slot];
                    skin.joints.push(node);
                    skin.inverse_bind_matrices.push(invert(matrices[node]) * bind_to_world);
                    is_listed = true;
                }
            }
            if !is_listed {
                self.skins
                    .push(Skin { joints: vec![node], inverse_bind_matrices: vec![invert(matrices[node])] });
            }
        }
    }
}

/// Inverts an affine `matrix`, with an exact last row; the identity if a scale is zero.
fn invert(matrix: Matrix4<f32>) -> Matrix4<f32> {
    let inverse = matrix.fixed_view::<3, 3>(0, 0).into_owned().try_inverse();
    inverse.map_or_else(Matrix4::identity, |inverse| {
        inverse.to_homogeneous().append_translation(&-(inverse * matrix.column(3).xyz()))
    })
}
