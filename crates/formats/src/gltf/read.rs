//! Reading a model and its animations.

use std::collections::BTreeMap;
use std::sync::Arc;

use gambol_motion::{
    Binding, CoordinateSystem, Curve, CurveTarget, DocumentHandle, Interpolation, Model, Node, NodeProperty,
    Skeleton, SourceAnimation,
};
use gltf::json;
use gltf::json::validation::Checked;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::container::read_json_text;
use super::error::{GltfError, create_corruption_error, get_item};
use super::nodes::{convert_nodes, find_node_roles, read_skins, resolve_name};
use super::passthrough::GltfDocument;
use super::schema::{Animation, Channel, Root};
use super::skeleton_mesh::BONE_MESH_NAME;
use super::source::Source;
use crate::scene::{Timeline, create_entries, extract_skeleton};
use crate::{AnimationEntry, SceneAnimation, SceneError, UriLoader};

/// A parsed `.glb`, `.gltf`, `.vrm` or `.vrma` file. The specification mandates metres and Y up.
#[derive(Debug)]
pub struct Gltf {
    document: Arc<GltfDocument>,
    model: Model,
    skeleton: Arc<Skeleton>,
    animations: Vec<AnimationEntry>,
    /// Per node, whether its transform affects a joint.
    affects_skeleton: Vec<bool>,
}

impl Gltf {
    /// Parses a file and finds its skeleton. In a file that animates only morph targets, their nodes serve as
    /// joints.
    pub fn parse(bytes: Vec<u8>, uri_loader: UriLoader) -> Result<Self, GltfError> {
        let document = Arc::new(GltfDocument::new(Source::parse(bytes, uri_loader)?));
        let root = &document.source.root;
        let (nodes, mut roles) = (convert_nodes(root)?, find_node_roles(root)?);
        let (skeleton, joint_nodes) = extract_skeleton(&nodes, &roles).or_else(|error| {
            let channels = root.animations.iter().flat_map(|animation| &animation.channels);
            channels
                .filter_map(|channel| channel.target.find_node_property())
                .for_each(|(node, _)| roles[node].is_animated = true);
            if error == SceneError::NoSkeleton { extract_skeleton(&nodes, &roles) } else { Err(error) }
        })?;
        let affects_skeleton = Binding::new(&nodes, &joint_nodes).compute_influence_mask();
        let animations = list_animations(root, &affects_skeleton);
        let model = create_model(&document, nodes, joint_nodes)?;
        Ok(Self { document, model, skeleton, animations, affects_skeleton })
    }

    /// The scene, in the file's own lengths.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The file's animations.
    pub fn animations(&self) -> &[AnimationEntry] {
        &self.animations
    }

    /// Decodes the animation with this index in [`Self::animations`], or else the rest pose.
    pub fn read_animation(&self, index: Option<usize>) -> Result<SceneAnimation, GltfError> {
        let source = &self.document.source;
        let Some(animation) = index.and_then(|index| source.root.animations.get(index)) else {
            return Ok(SceneAnimation::from_rest_pose(self.skeleton.clone())?);
        };
        // Per input accessor, its times and whether a channel of the skeleton uses it.
        let mut inputs: BTreeMap<usize, (Vec<f64>, bool)> = BTreeMap::new();
        for channel in &animation.channels {
            let accessor = get_item(&animation.samplers, channel.sampler, "sampler")?.input.value();
            if let std::collections::btree_map::Entry::Vacant(entry) = inputs.entry(accessor) {
                entry.insert((decode_times(source, accessor)?, false));
            }
            inputs
                .entry(accessor)
                .and_modify(|input| input.1 |= is_skeletal(channel, &self.affects_skeleton));
        }
        let moves_skeleton =
            inputs.values().any(|(times, is_skeletal)| *is_skeletal && times.last() > times.first());
        let key_times: Vec<&[f64]> =
            inputs.values().filter(|input| input.1 || !moves_skeleton).map(|input| &input.0[..]).collect();
        let timeline =
            Timeline::from_key_times(&key_times, animation.extras["frameRate"].as_f64()).check_density()?;

        let to_clip_times =
            |times: &[f64]| times.iter().map(|&time| timeline.to_clip_seconds(time)).collect();
        let times: BTreeMap<usize, Arc<[f64]>> =
            inputs.iter().map(|(&accessor, input)| (accessor, to_clip_times(&input.0))).collect();
        let curves = animation.channels.iter().map(|channel| {
            let sampler = &animation.samplers[channel.sampler];
            decode_curve(source, channel, sampler, times[&sampler.input.value()].clone())
        });
        let curves: Vec<Curve> = curves.collect::<Result<_, _>>()?;
        let (frame_rate, key_tolerance) = (timeline.compute_frame_rate(), timeline.tolerance);
        let clip =
            self.model.sample_clip(&self.skeleton, &curves, frame_rate, timeline.frame_count, key_tolerance);
        Ok(SceneAnimation {
            clip: clip.map_err(SceneError::from)?,
            curves,
            events: Deserialize::deserialize(&animation.extras["events"]).unwrap_or_default(),
            is_cyclic: animation.extras["loop"] == true,
            name: animation.name.clone().filter(|name| !name.is_empty()),
            source: Some(SourceAnimation {
                start_seconds: timeline.start,
                key_tolerance,
                metadata: collect_metadata(animation),
            }),
        })
    }
}

/// Returns the same entries as [`Gltf::animations`], without reading the file's buffers. A file that animates
/// only morph targets counts as having no skeleton.
pub fn read_animation_entries(file: impl std::io::Read) -> Result<Vec<AnimationEntry>, GltfError> {
    let root =
        Root::parse(&read_json_text(file).map_err(|error| GltfError::InvalidGltf(error.to_string()))?)?;
    let nodes = convert_nodes(&root)?;
    let (_, joint_nodes) = extract_skeleton(&nodes, &find_node_roles(&root)?)?;
    Ok(list_animations(&root, &Binding::new(&nodes, &joint_nodes).compute_influence_mask()))
}

pub(super) fn create_model(
    document: &Arc<GltfDocument>,
    nodes: Vec<Node>,
    joint_nodes: Vec<usize>,
) -> Result<Model, GltfError> {
    let root = &document.source.root;
    let is_generated = root
        .asset
        .as_ref()
        .and_then(|asset| asset.generator.as_ref())
        .is_some_and(|name| name.starts_with("gambol"));
    let is_bone_mesh =
        |mesh: &super::schema::MeshSummary| is_generated && mesh.name.as_deref() == Some(BONE_MESH_NAME);
    Ok(Model {
        is_placeholder: root.meshes.iter().all(is_bone_mesh),
        nodes,
        skins: read_skins(&document.source)?,
        joint_nodes,
        coordinate_system: CoordinateSystem::STANDARD,
        documents: vec![DocumentHandle(document.clone())],
    })
}

fn is_skeletal(channel: &Channel, affects_skeleton: &[bool]) -> bool {
    channel
        .target
        .find_node_property()
        .is_some_and(|(node, property)| property != NodeProperty::MorphWeights && affects_skeleton[node])
}

fn list_animations(root: &Root, affects_skeleton: &[bool]) -> Vec<AnimationEntry> {
    create_entries(root.animations.iter().enumerate().map(|(index, animation)| {
        let moves_skeleton = animation.channels.iter().any(|channel| is_skeletal(channel, affects_skeleton));
        (resolve_name(&animation.name, "Animation", index), moves_skeleton)
    }))
}

fn decode_times(source: &Source, accessor: usize) -> Result<Vec<f64>, GltfError> {
    let times: Vec<f64> = source.decode_floats(accessor, 1)?.into_iter().map(f64::from).collect();
    if times.is_empty() || !times.is_sorted() || !times.iter().all(|time| time.is_finite()) {
        return Err(create_corruption_error(format!(
            "the times in accessor {accessor} are empty, unsorted or non-finite"
        )));
    }
    Ok(times)
}

fn decode_curve(
    source: &Source,
    channel: &Channel,
    sampler: &json::animation::Sampler,
    times: Arc<[f64]>,
) -> Result<Curve, GltfError> {
    let interpolation = match sampler.interpolation {
        Checked::Valid(json::animation::Interpolation::Step) => Interpolation::Step,
        Checked::Valid(json::animation::Interpolation::Linear) => Interpolation::Linear,
        Checked::Valid(json::animation::Interpolation::CubicSpline) => Interpolation::CubicSpline,
        Checked::Invalid => return Err(create_corruption_error("a sampler has an unknown interpolation")),
    };
    let accessor = sampler.output.value();
    let (target, component_count) = match channel.target.find_node_property() {
        Some((node, property)) => (CurveTarget::Node(node, property), [3, 4, 3, 1][property as usize]),
        None => (
            CurveTarget::Extension(serde_json::to_string(&channel.target)?),
            source.get_component_count(accessor)?,
        ),
    };
    Curve::new(target, interpolation, times, source.decode_floats(accessor, component_count)?).map_err(|_| {
        create_corruption_error(format!("sampler {} has mismatched input and output counts", channel.sampler))
    })
}

/// Returns the animation's `extras` and `extensions` as JSON, without the fields that a take holds.
fn collect_metadata(animation: &Animation) -> Option<Arc<str>> {
    let mut extras = animation.extras.clone();
    if let Some(fields) = extras.as_object_mut() {
        let has_own_events = fields
            .get("events")
            .is_some_and(|events| Vec::<gambol_motion::Event>::deserialize(events).is_ok());
        fields.retain(|key, value| {
            !(key == "frameRate" || key == "loop" && *value == true || key == "events" && has_own_events)
        });
    }
    let fields = [("extras", extras), ("extensions", animation.extensions.clone())].into_iter();
    let is_present =
        |value: &Value| !value.is_null() && value.as_object().is_none_or(|fields| !fields.is_empty());
    let fields: Map<String, Value> =
        fields.filter(|(_, value)| is_present(value)).map(|(key, value)| (key.to_owned(), value)).collect();
    (!fields.is_empty()).then(|| Value::Object(fields).to_string().into())
}
