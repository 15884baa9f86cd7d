//! Several takes on one character, as a file with several animations holds them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::model::merge_models;
use crate::{Character, Curve, CurveTarget, Model, NativeTake, NodeProperty, Skeleton, Take};

/// Takes that are brought onto one character as they are added, so that their own models can be freed.
#[derive(Debug, Default)]
pub struct Pack {
    /// The first take, until there is a second. Alone, it needs no change.
    sole_take: Option<NativeTake>,
    /// Without models; `model` is the target of their curves.
    takes: Vec<NativeTake>,
    model: Option<Model>,
    /// The index in `takes` of the take that `model` came from.
    model_take_index: usize,
    /// Per take with meshes, the rigid mesh nodes of `model` that its own file had.
    visible_nodes: BTreeMap<usize, BTreeSet<usize>>,
    has_several_sources: bool,
    warnings: Vec<PackWarning>,
}

/// The reason why a take cannot be added to a [`Pack`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{take:?} and {reference:?} have different skeletons, but a file has one; retarget it first")]
pub struct PackError {
    /// The name of the take.
    pub take: String,
    /// The name of the pack's first take.
    pub reference: String,
}

/// Content that a [`Pack`] cannot hold.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum PackWarning {
    #[error(
        "{take} has another rest pose than {reference}, so no mesh fits both and a generated bone mesh is \
         used; retarget it first"
    )]
    RestPoseMismatch { take: String, reference: String },
    #[error("a file has one skinned character, so the mesh {mesh:?} of {take} is left out")]
    SkinnedMeshOmitted { take: String, mesh: String },
}

impl Pack {
    /// Adds `take`, which must have the joints of the first. Bone lengths may differ.
    pub fn add(&mut self, take: NativeTake) -> Result<(), PackError> {
        match self.sole_take.take() {
            Some(first) => self.merge_take(first)?,
            None if self.takes.is_empty() => {
                self.sole_take = Some(take);
                return Ok(());
            }
            None => {}
        }
        self.merge_take(take)
    }

    fn merge_take(&mut self, mut take: NativeTake) -> Result<(), PackError> {
        if let Some(NativeTake(first)) = self.takes.first() {
            let (skeleton, reference) = (take.0.clip.skeleton(), first.clip.skeleton());
            if skeleton.names() != reference.names() || skeleton.parents() != reference.parents() {
                return Err(PackError { take: take.0.name, reference: first.name.clone() });
            }
        }
        let index = self.takes.len();
        match (take.0.character.model.clone(), &mut self.model) {
            (Some(model), None) => {
                self.visible_nodes.insert(index, find_rigid_meshes(&model).collect());
                (self.model, self.model_take_index) = (Some((*model).clone()), index);
            }
            (Some(model), Some(target)) if target.is_placeholder && !model.is_placeholder => {
                self.takes.iter_mut().for_each(|take| remove_node_curves(&mut take.0));
                self.visible_nodes = [(index, find_rigid_meshes(&model).collect())].into();
                (*target, self.model_take_index, self.has_several_sources) = ((*model).clone(), index, true);
            }
            (Some(model), Some(target)) if model.coordinate_system == target.coordinate_system => {
                let is_same_document = model.documents[0] == target.documents[0];
                let (matcher, omitted_meshes) = merge_models(target, &model);
                let keeps_extensions =
                    |curve: &&Curve| is_same_document && matches!(curve.target, CurveTarget::Extension(_));
                let curves = take.0.curves.iter().filter_map(|curve| {
                    matcher.map_curve(curve).or_else(|| Some(curve).filter(keeps_extensions).cloned())
                });
                take.0.curves = curves.collect();
                if !model.is_placeholder {
                    let nodes = find_rigid_meshes(&model).filter_map(|node| matcher.get_target_node(node));
                    self.visible_nodes.insert(index, nodes.collect());
                }
                let to_warning = |mesh| PackWarning::SkinnedMeshOmitted { take: take.0.name.clone(), mesh };
                self.warnings.extend(omitted_meshes.into_iter().map(to_warning));
                self.has_several_sources |= !is_same_document;
            }
            _ => {
                remove_node_curves(&mut take.0);
                self.has_several_sources = true;
            }
        }
        let Character { skeleton, rig, .. } = &*take.0.character;
        take.0.character = Arc::new(Character::new(skeleton.clone(), rig.clone(), None));
        self.takes.push(take);
        Ok(())
    }

    /// Returns the takes, all on one character, and what had to be left out.
    pub fn finish(mut self) -> (Vec<NativeTake>, Vec<PackWarning>) {
        let Some(reference) =
            self.takes.get(self.model_take_index).map(|take| take.0.with_clip(take.0.clip.to_empty()))
        else {
            return (Vec::from_iter(self.sole_take), self.warnings);
        };
        let is_mismatch = |&(index, take): &(usize, &NativeTake)| {
            // A mesh that the take brought itself fits its bones; only the joint axes must agree.
            let compares_offsets = !self.visible_nodes.contains_key(&index);
            !has_same_rest_pose(&reference.character.skeleton, &take.0.character.skeleton, compares_offsets)
        };
        if let Some(model) = &self.model
            && let Some((_, NativeTake(take))) = self.takes.iter().enumerate().find(is_mismatch)
        {
            let warning =
                PackWarning::RestPoseMismatch { take: take.name.clone(), reference: reference.name };
            self.warnings = Vec::from_iter((!model.is_placeholder).then_some(warning));
            self.model = None;
            self.takes.iter_mut().for_each(|take| remove_node_curves(&mut take.0));
        }
        if self.has_several_sources {
            self.key_same_properties();
            self.rename_added_meshes();
        }
        let character = Arc::new(Character::new(
            reference.character.skeleton.clone(),
            reference.rig.clone(),
            self.model.map(Arc::new),
        ));
        for NativeTake(take) in &mut self.takes {
            (take.character, take.rig) = (character.clone(), character.rig.clone());
        }
        (self.takes, self.warnings)
    }

    /// Appends the node index to each duplicate name of a mesh that a later file added, because engines bind
    /// channels by name.
    fn rename_added_meshes(&mut self) {
        let Some(model) = &mut self.model else { return };
        let (own_nodes, mut names) = (&self.visible_nodes[&self.model_take_index], BTreeSet::new());
        for (index, node) in model.nodes.iter_mut().enumerate().filter(|(_, node)| node.mesh.is_some()) {
            if !names.insert(node.name.clone()) && node.skin.is_none() && !own_nodes.contains(&index) {
                node.name = format!("{}_{index}", node.name);
            }
        }
    }

    /// Hides each mesh in the takes whose file lacked it, and keys every animated property in every take:
    /// players keep the previous animation's value for a property that has no channel.
    fn key_same_properties(&mut self) {
        let Some(model) = &self.model else { return };
        for (&index, visible_nodes) in &self.visible_nodes {
            let hidden_nodes = find_rigid_meshes(model).filter(|node| !visible_nodes.contains(node));
            let targets = hidden_nodes.map(|node| CurveTarget::Node(node, NodeProperty::Scale));
            self.takes[index]
                .0
                .curves
                .extend(targets.flat_map(|target| Curve::from_constant(target, &[0.0; 3])));
        }
        let all_targets: BTreeSet<CurveTarget> =
            self.takes.iter().flat_map(|take| &take.0.curves).map(|curve| curve.target.clone()).collect();
        for NativeTake(take) in &mut self.takes {
            let targets: BTreeSet<CurveTarget> =
                take.curves.iter().map(|curve| curve.target.clone()).collect();
            take.curves.extend(all_targets.difference(&targets).filter_map(|target| {
                Curve::from_constant(target.clone(), model.get_rest_value(target)?).ok()
            }));
        }
    }
}

fn find_rigid_meshes(model: &Model) -> impl Iterator<Item = usize> {
    (0..model.nodes.len())
        .filter(|&index| model.nodes[index].mesh.is_some() && model.nodes[index].skin.is_none())
}

fn remove_node_curves(take: &mut Take) {
    take.curves.clear();
    take.source_animation = None;
}

fn has_same_rest_pose(skeleton: &Skeleton, other: &Skeleton, compares_offsets: bool) -> bool {
    let (pose, other_pose) = (skeleton.rest_pose(), other.rest_pose());
    let max_offset = pose.translations.iter().map(|offset| offset.norm()).fold(0.0, f32::max);
    (0..skeleton.joint_count()).all(|joint| {
        let offset_error = (pose.translations[joint] - other_pose.translations[joint]).norm();
        pose.rotations[joint].dot(&other_pose.rotations[joint]).abs() > 1.0 - 1e-5
            && (!compares_offsets || offset_error <= 1e-3 * max_offset)
    })
}
