//! Reading a model and its animation stacks.

use std::sync::Arc;

use gambol_motion::{Axis, Binding, CoordinateSystem, DocumentHandle, Model, Skeleton, Trs, Unit};

use super::animation::{StackSampler, has_other_motion};
use super::geometry::FbxDocument;
use super::loading::{FbxError, load_scene};
use super::nodes::{convert_nodes, find_node_roles, iter_node_curves};
use crate::scene::{create_entries, extract_skeleton};
use crate::{AnimationEntry, SceneAnimation, UriLoader};

/// A parsed FBX file that has a skeleton, converted to Y up.
pub struct Fbx {
    scene: ufbx::SceneRoot,
    model: Model,
    skeleton: Arc<Skeleton>,
    /// Size of the file's system unit, in the model's unit.
    unit_scale: f32,
    animations: Vec<AnimationEntry>,
    /// The index of each animation's stack (take).
    stack_indices: Vec<usize>,
}

impl Fbx {
    /// Parses a file and finds its skeleton. Meshes and textures are decoded on first use.
    pub fn parse(bytes: Vec<u8>, uri_loader: UriLoader) -> Result<Self, FbxError> {
        let scene = load_scene(&bytes, false)?;
        let metres_per_unit = scene.settings.unit_meters;
        let (unit, unit_scale) =
            match Unit::ALL.into_iter().find(|unit| (unit.metres() / metres_per_unit - 1.0).abs() < 1e-4) {
                Some(unit) => (unit, 1.0),
                None if metres_per_unit.is_normal() && metres_per_unit > 0.0 => {
                    (Unit::Metre, metres_per_unit as f32)
                }
                None => (Unit::Centimetre, 1.0),
            };
        let (nodes, skins) = convert_nodes(&scene, unit_scale);
        let (skeleton, joint_nodes) = extract_skeleton(&nodes, &find_node_roles(&scene))?;
        let affects_skeleton = Binding::new(&nodes, &joint_nodes).compute_influence_mask();
        let stacks = scene.anim_stacks.iter().enumerate().filter_map(|(index, stack)| {
            let is_skeletal = iter_node_curves(stack).any(|(node, _)| affects_skeleton[node]);
            (is_skeletal || has_other_motion(stack))
                .then(|| (index, (stack.element.name.to_string(), is_skeletal)))
        });
        let (stack_indices, entries): (Vec<usize>, Vec<_>) = stacks.unzip();

        let is_placeholder = nodes.iter().all(|node| node.mesh.is_none());
        let document =
            FbxDocument::new(if is_placeholder { Vec::new() } else { bytes }, uri_loader, unit_scale);
        let mut model = Model {
            nodes,
            skins,
            joint_nodes,
            coordinate_system: CoordinateSystem { unit, up: Axis::Y },
            documents: vec![DocumentHandle(Arc::new(document))],
            is_placeholder,
        };
        detach_skinned_meshes(&mut model);
        model.add_joints_to_skins(&skeleton);
        Ok(Self { scene, model, skeleton, unit_scale, animations: create_entries(entries), stack_indices })
    }

    /// The scene. Its unit is the file's system unit if `Unit` has a variant for it, otherwise metres.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The animation stacks that animate anything.
    pub fn animations(&self) -> &[AnimationEntry] {
        &self.animations
    }

    /// Samples the animation with this index in [`Self::animations`], or else the rest pose.
    pub fn read_animation(&self, index: Option<usize>) -> Result<SceneAnimation, FbxError> {
        let Some(&stack_index) = index.and_then(|index| self.stack_indices.get(index)) else {
            return Ok(SceneAnimation::from_rest_pose(self.skeleton.clone())?);
        };
        let sampler = StackSampler::new(
            &self.scene,
            &self.scene.anim_stacks[stack_index],
            &self.model,
            self.unit_scale,
        )?;
        Ok(SceneAnimation {
            curves: sampler.sample_curves()?,
            // A lone stack has a name such as "Take 001", which says less than the file's.
            name: index
                .filter(|_| self.animations.len() > 1)
                .map(|index| self.animations[index].name.clone()),
            ..sampler.sample_clip(&self.skeleton)?.into()
        })
    }
}

/// Moves skinned meshes to the top of the hierarchy, as only their joints position them.
fn detach_skinned_meshes(model: &mut Model) {
    let node_joints = model.compute_node_joints();
    for (index, parent) in model.compute_parents().into_iter().enumerate() {
        if model.nodes[index].skin.is_some()
            && model.nodes[index].children.is_empty()
            && node_joints[index].is_none()
        {
            model.nodes[index].rest = Trs::default();
            parent
                .into_iter()
                .for_each(|parent| model.nodes[parent].children.retain(|&child| child != index));
        }
    }
}
