//! Conversion between a hierarchy of scaled nodes and a skeleton of rigid joints.

use std::sync::Arc;

use nalgebra::Matrix3;

use super::{Node, Trs, sort_depth_first};
use crate::{Clip, ClipError, Curve, CurveTarget, NodeProperty, PoseMut, Skeleton, Transform, Vec3};

/// The mapping between nodes and joints.
///
/// Scales and non-joint nodes (an armature object, an axis conversion) are baked into their descendant
/// joints, which preserves the joints' world positions and rotations.
#[derive(Clone, Debug)]
pub struct Binding {
    /// The joint nodes and their ancestors, parents first.
    links: Vec<Link>,
    /// Reused between poses.
    inherited: Vec<InheritedTransform>,
    node_count: usize,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    node: usize,
    /// Index of the parent's link, which precedes this one.
    parent: Option<usize>,
    joint: Option<usize>,
}

/// The transform that a node's children inherit in addition to that of the nearest ancestor joint.
#[derive(Clone, Copy, Debug, Default)]
struct InheritedTransform {
    /// Product of the non-joint nodes below that joint; `None` at a joint.
    intermediate: Option<Transform>,
    scale: AccumulatedScale,
}

/// Product of all scales from the root to a node, in that node's local space.
#[derive(Clone, Copy, Debug)]
enum AccumulatedScale {
    Uniform(f32),
    General(Matrix3<f32>),
}

/// Relative error in scales and bone offsets that is attributed to exporter rounding.
const RELATIVE_TOLERANCE: f32 = 2e-5;

impl Binding {
    /// Creates the binding in which joint `j` is the node `joint_nodes[j]`.
    pub fn new(nodes: &[Node], joint_nodes: &[usize]) -> Self {
        let order = sort_depth_first(nodes);
        let mut node_joints = vec![None; nodes.len()];
        joint_nodes.iter().enumerate().for_each(|(joint, &node)| node_joints[node] = Some(joint));
        let mut is_needed: Vec<bool> = node_joints.iter().map(Option::is_some).collect();
        for &(node, parent) in order.iter().rev() {
            parent.into_iter().for_each(|parent| is_needed[parent] |= is_needed[node]);
        }
        let (mut links, mut link_indices) = (Vec::new(), vec![None; nodes.len()]);
        for &(node, parent) in order.iter().filter(|(node, _)| is_needed[*node]) {
            link_indices[node] = Some(links.len());
            let parent = parent.and_then(|parent| link_indices[parent]);
            links.push(Link { node, parent, joint: node_joints[node] });
        }
        Self { links, inherited: Vec::new(), node_count: nodes.len() }
    }

    /// Returns, for each node, whether its transform affects a joint.
    pub fn compute_influence_mask(&self) -> Vec<bool> {
        let mut affects_skeleton = vec![false; self.node_count];
        self.links.iter().for_each(|link| affects_skeleton[link.node] = true);
        affects_skeleton
    }

    /// Whether baking changes nothing: in `transforms`, no joint is scaled and no other node above one has a
    /// transform.
    pub(super) fn is_identity(&self, transforms: &[Trs]) -> bool {
        self.links.iter().all(|link| match link.joint {
            Some(_) => transforms[link.node].scale == Vec3::repeat(1.0),
            None => transforms[link.node] == Trs::default(),
        })
    }

    /// Sets `pose` from the local `transforms` of all nodes.
    pub fn bake_pose(&mut self, transforms: &[Trs], pose: &mut PoseMut<'_>) {
        self.inherited.clear();
        for link in &self.links {
            let from_parent =
                link.parent.map_or_else(InheritedTransform::default, |parent| self.inherited[parent]);
            let (local, for_children) = from_parent.propagate(link, &transforms[link.node]);
            link.joint.into_iter().for_each(|joint| pose.set_local(joint, local));
            self.inherited.push(for_children);
        }
    }

    /// Inverts [`Self::bake_pose`] in place: replaces `pose` by the translations and rotations of the joint
    /// nodes that reproduce it, given the scales and the other nodes in `transforms`.
    pub fn unbake_pose(&mut self, transforms: &[Trs], pose: &mut PoseMut<'_>) {
        self.inherited.clear();
        for link in &self.links {
            let from_parent =
                link.parent.map_or_else(InheritedTransform::default, |parent| self.inherited[parent]);
            let mut node = transforms[link.node];
            if let Some(joint) = link.joint {
                let local = pose.view().local(joint);
                let local =
                    from_parent.intermediate.map_or(local, |intermediate| intermediate.inverse() * local);
                node.rotation = local.rotation;
                node.translation =
                    from_parent.scale.apply_inverse(local.position).unwrap_or(node.translation);
                pose.set_local(joint, Transform { rotation: node.rotation, position: node.translation });
            }
            self.inherited.push(from_parent.propagate(link, &node).1);
        }
    }

    /// Bakes a clip of `skeleton`. `animate` is called with each frame index in turn, and sets the transforms
    /// of the animated nodes.
    pub fn bake_clip(
        &mut self,
        nodes: &[Node],
        skeleton: &Arc<Skeleton>,
        frame_rate: f64,
        frame_count: usize,
        mut animate: impl FnMut(usize, &mut [Trs]),
    ) -> Result<Clip, ClipError> {
        Clip::check_size(frame_count, self.links.len())?;
        let mut clip = Clip::from_rest_pose(skeleton.clone(), frame_rate, frame_count)?;
        let mut transforms: Vec<Trs> = nodes.iter().map(|node| node.rest).collect();
        let offsets = skeleton.rest_pose().translations;
        let squared_tolerance = Self::compute_translation_tolerance(skeleton).powi(2);
        let mut is_translated = vec![false; offsets.len()];
        for (frame, mut pose) in clip.poses_mut().enumerate() {
            animate(frame, &mut transforms);
            self.bake_pose(&transforms, &mut pose);
            for (joint, offset) in offsets.iter().enumerate() {
                let squared_distance = (pose.translations[joint] - offset).norm_squared();
                if !(squared_distance + pose.rotations[joint].coords.sum()).is_finite() {
                    return Err(ClipError::NotFinite { joint: skeleton.name(joint).to_owned(), frame });
                }
                is_translated[joint] |= squared_distance > squared_tolerance;
            }
        }
        // Exporters key every translation. Snap to the rest offset, so that rounding is not read as bone
        // stretch.
        for pose in clip.poses_mut() {
            for joint in (0..offsets.len()).filter(|&joint| !is_translated[joint]) {
                pose.translations[joint] = offsets[joint];
            }
        }
        Ok(clip)
    }

    /// Returns the change of a translation that is attributed to rounding, in the unit of `skeleton`.
    pub fn compute_translation_tolerance(skeleton: &Skeleton) -> f32 {
        let offsets = skeleton.rest_pose().translations.iter().skip(1);
        RELATIVE_TOLERANCE * offsets.map(|offset| offset.norm()).fold(0.0, f32::max)
    }
}

/// Evaluates the curves of node transforms at ascending times.
pub struct NodeSampler<'a> {
    /// Each curve with its node, its property and the index of its current key.
    cursors: Vec<(&'a Curve, usize, NodeProperty, usize)>,
    key_tolerance: f64,
}

impl<'a> NodeSampler<'a> {
    /// Selects the `curves` that animate the transform of a node in `node_mask`. A time within
    /// `key_tolerance` seconds of a key gives exactly that key's value.
    pub fn new(curves: impl IntoIterator<Item = &'a Curve>, node_mask: &[bool], key_tolerance: f64) -> Self {
        let cursors = curves.into_iter().filter_map(|curve| match curve.target {
            CurveTarget::Node(node, property) if property != NodeProperty::MorphWeights => {
                node_mask.get(node)?.then_some((curve, node, property, 0))
            }
            _ => None,
        });
        Self { cursors: cursors.collect(), key_tolerance }
    }

    /// Whether every curve keeps its property at the value in `transforms`.
    pub(super) fn is_constant_at(&self, transforms: &[Trs]) -> bool {
        self.cursors.iter().all(|&(curve, node, property, _)| {
            let mut transform = transforms[node];
            transform.set_property(property, &curve.sample(0.0));
            curve.is_constant() && transform == transforms[node]
        })
    }

    /// Sets the animated properties of `transforms` to their values at `seconds`.
    pub fn sample(&mut self, seconds: f64, transforms: &mut [Trs]) {
        let mut value = [0.0; 4];
        for (curve, node, property, key) in &mut self.cursors {
            curve.sample_ascending(key, seconds, self.key_tolerance, &mut value[..curve.component_count()]);
            transforms[*node].set_property(*property, &value);
        }
    }
}

impl InheritedTransform {
    /// Returns the rigid transform of `node` relative to the nearest ancestor joint, and the transform that
    /// its children inherit.
    #[inline(always)]
    fn propagate(&self, link: &Link, node: &Trs) -> (Transform, Self) {
        let scaled_local =
            Transform { rotation: node.rotation, position: self.scale.apply(node.translation) };
        let local = self.intermediate.map_or(scaled_local, |intermediate| intermediate * scaled_local);
        (
            local,
            Self {
                intermediate: link.joint.is_none().then_some(local),
                scale: self.scale.compose_with(node),
            },
        )
    }
}

impl Default for AccumulatedScale {
    fn default() -> Self {
        Self::Uniform(1.0)
    }
}

impl AccumulatedScale {
    fn apply(&self, offset: Vec3) -> Vec3 {
        match self {
            Self::Uniform(factor) => offset * *factor,
            Self::General(matrix) => matrix * offset,
        }
    }

    /// Returns `None` if a scale is zero.
    fn apply_inverse(&self, offset: Vec3) -> Option<Vec3> {
        match self {
            Self::Uniform(factor) => (*factor != 0.0).then(|| offset / *factor),
            Self::General(matrix) => matrix.try_inverse().map(|inverse| inverse * offset),
        }
    }

    fn compose_with(&self, node: &Trs) -> Self {
        let is_uniform =
            |factor: f32| (node.scale - Vec3::repeat(factor)).amax() <= RELATIVE_TOLERANCE * factor.abs();
        match *self {
            Self::Uniform(parent_scale) if is_uniform(1.0) => Self::Uniform(parent_scale),
            Self::Uniform(parent_scale) if is_uniform(node.scale.x) => {
                Self::Uniform(parent_scale * node.scale.x)
            }
            Self::Uniform(parent_scale) => {
                Self::General(Matrix3::from_diagonal(&(node.scale * parent_scale)))
            }
            Self::General(parent_scale) => {
                let rotation = node.rotation.to_rotation_matrix().into_inner();
                Self::General(
                    rotation.transpose() * parent_scale * rotation * Matrix3::from_diagonal(&node.scale),
                )
            }
        }
    }
}
