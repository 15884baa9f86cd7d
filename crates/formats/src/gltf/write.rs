//! Writing takes as the animations of one document.

use std::borrow::Cow;
use std::sync::Arc;

use gambol_motion::{
    Axis, Clip, CoordinateSystem, Curve, CurveTarget, Interpolation, Model, NativeTake, NodeProperty, Pose,
    Quat, Take, Trs, Unit, Vec3,
};
use nalgebra::Rotation3;
use rayon::prelude::*;

use super::animate::{
    AnimationWriter, ChannelMask, compute_key_times, count_required_keys, create_target, iter_rotation_keys,
    iter_translation_keys,
};
use super::document::{AccessorUsage, Document};
use super::error::{GltfError, create_corruption_error};
use super::model::{ModelDocument, find_source_document, write_model};
use super::nodes::convert_nodes;
use super::passthrough::GltfDocument;
use super::read::create_model;
use super::skeleton_mesh::build_skeleton_document;
use super::source::Source;
use crate::scene::make_names_unique;
use crate::{Diagnostic, SceneError};

const JOINT_PROPERTIES: [NodeProperty; 2] = [NodeProperty::Translation, NodeProperty::Rotation];

/// Builds a document with one animation per non-empty take, and returns it with warnings about what it lacks.
///
/// The takes must share one character, as those of a [`Pack`](gambol_motion::Pack) do. They animate its
/// model, or else a generated bone mesh. `default_name` names a take that has no animation name.
pub fn encode_takes(
    takes: &[NativeTake],
    default_name: &str,
) -> Result<(Document, Vec<Diagnostic>), GltfError> {
    let NativeTake(first) = takes.first().ok_or(GltfError::NoClips)?;
    let skeleton = &first.character.skeleton;
    if let Some(other) = takes.iter().find(|take| take.0.clip.skeleton().parents() != skeleton.parents()) {
        return Err(GltfError::SkeletonMismatch(other.0.name.clone()));
    }
    let names = make_names_unique(
        takes.iter().map(|take| take.0.animation_name.as_deref().unwrap_or(default_name).to_owned()),
    );
    let animations: Vec<(&str, &Take)> =
        names.iter().zip(takes).map(|(name, take)| (name.as_str(), &take.0)).collect();
    match first
        .character
        .model
        .as_deref()
        .filter(|model| !model.is_placeholder || find_source_document(model).is_some())
    {
        Some(model) => encode_on_model(model, &animations),
        None => Ok((encode_on_bone_mesh(&animations)?, Vec::new())),
    }
}

fn encode_on_bone_mesh(animations: &[(&str, &Take)]) -> Result<Document, GltfError> {
    let space = animations[0].1.space;
    let clips: Vec<Cow<'_, Clip>> = animations.iter().map(|(_, take)| convert_clip(take, space)).collect();
    let (mut document, rest) = build_skeleton_document(&clips[0], space);
    // Players keep the previous animation's value for a property without a channel, so all get the same ones.
    let mut mask = ChannelMask::new_standard(&clips[0]);
    animations
        .iter()
        .zip(&clips)
        .try_for_each(|((name, _), clip)| mask.include_clip(name, clip, rest.view()))?;
    let is_scaled = |joint: usize| {
        clips
            .iter()
            .filter_map(|clip| clip.scales())
            .any(|scales| scales.column(joint).any(|scale| scale != Vec3::repeat(1.0)))
    };
    let has_scale = Vec::from_fn(mask.0.len(), is_scaled);

    for (&(name, take), clip) in animations.iter().zip(&clips).filter(|(_, clip)| !clip.is_empty()) {
        let (mut writer, get_times) = (AnimationWriter::new(&mut document, take), compute_key_times(clip));
        writer.add_times(&get_times(clip.frame_count()));
        let add_channel = |writer: &mut AnimationWriter<'_>, joint, property, key_count, output| {
            let input = writer.add_times(&get_times(key_count));
            writer.add_channel(create_target(joint, property), input, output, Interpolation::Linear);
        };
        for (joint, &[has_translation, has_rotation]) in mask.0.iter().enumerate() {
            if has_translation {
                let keys = iter_translation_keys(clip, joint)
                    .map(|key| space.convert_point(CoordinateSystem::STANDARD, key));
                let (key_count, output) =
                    (keys.len(), writer.document.add_accessor(AccessorUsage::Data, keys));
                add_channel(&mut writer, joint, NodeProperty::Translation, key_count, output);
            }
            if has_rotation {
                let keys = iter_rotation_keys(clip, joint, space);
                let (key_count, output) =
                    (keys.len(), writer.document.add_accessor(AccessorUsage::Data, keys));
                add_channel(&mut writer, joint, NodeProperty::Rotation, key_count, output);
            }
            if has_scale[joint] {
                let key_count = clip.scales().map_or(1, |scales| count_required_keys(scales, joint));
                let keys = (0..key_count).map(|frame| {
                    clip.scales().map_or(Vec3::repeat(1.0), |scales| {
                        space.convert_scale(CoordinateSystem::STANDARD, scales[frame][joint])
                    })
                });
                let output = writer.document.add_accessor(AccessorUsage::Data, keys);
                add_channel(&mut writer, joint, NodeProperty::Scale, key_count, output);
            }
        }
        writer.finish(name)?;
    }
    Ok(document)
}

fn convert_clip(take: &Take, space: CoordinateSystem) -> Cow<'_, Clip> {
    let mut clip = Cow::Borrowed(&take.clip);
    if take.space != space {
        clip.to_mut().convert_coordinate_system(take.space, space);
    }
    clip
}

fn encode_on_model(
    model: &Model,
    animations: &[(&str, &Take)],
) -> Result<(Document, Vec<Diagnostic>), GltfError> {
    let space = model.coordinate_system;
    // A glTF model in another unit than metres keeps its size, unless the take's unit was changed.
    let (is_gltf, metres_per_unit) = (find_source_document(model).is_some(), space.unit.metres() as f32);
    let keeps_unit = is_gltf && animations[0].1.space.unit == space.unit;
    let (root_scale, scale) = if keeps_unit {
        (1.0, 1.0)
    } else if is_gltf {
        (metres_per_unit, 1.0)
    } else {
        (1.0, metres_per_unit)
    };
    let axes = Axis::ALL.map(|axis| space.convert_direction(CoordinateSystem::STANDARD, axis.unit_vector()));
    let root_transform = Trs {
        rotation: Quat::from_rotation_matrix(&Rotation3::from_basis_unchecked(&axes)),
        scale: Vec3::repeat(root_scale),
        ..Trs::default()
    };
    let transform_roots = |curves: &mut [Curve]| {
        let mut model = Cow::Borrowed(model);
        if root_transform != Trs::default() {
            model.to_mut().transform_roots(root_transform, curves);
        }
        model
    };

    let ModelDocument { mut document, node_indices, warnings } =
        write_model(&transform_roots(&mut []), scale)?;
    document.units_per_metre = if keeps_unit { 1.0 / metres_per_unit } else { 1.0 };
    for (&(name, take), mut curves) in animations.iter().zip(collect_curves(model, animations)?) {
        transform_roots(&mut curves);
        let mut writer = AnimationWriter::new(&mut document, take);
        curves.iter().try_for_each(|curve| writer.add_curve(curve, &node_indices, scale))?;
        writer.finish(name)?;
    }
    Ok((document, warnings))
}

/// A take's clip, compared with its source keys.
struct JointMotion<'a> {
    /// Per joint, whether the translation and the rotation differ from the source keys.
    is_edited: Vec<[bool; 2]>,
    /// The local transforms of the joint nodes, if any channel needs them.
    node_clip: Option<Cow<'a, Clip>>,
}

/// Returns all curves of each animation. A joint's source keys are kept unless an edit changed its motion, in
/// which case it gets a key per frame.
fn collect_curves(model: &Model, animations: &[(&str, &Take)]) -> Result<Vec<Vec<Curve>>, GltfError> {
    let rest = model.joint_nodes.iter().map(|&node| model.nodes[node].rest);
    let (rotations, translations) = rest.map(|rest| (rest.rotation, rest.translation)).unzip();
    let rest = Pose { rotations, translations };
    // Animations that a file brought keep their own sets of channels. Otherwise all get the same ones.
    let keeps_channels = animations.iter().all(|(_, take)| take.source_animation.is_some());
    let mut mask = ChannelMask::new_standard(&animations[0].1.clip);
    let mut motions = Vec::new();
    for &(name, take) in animations {
        let clip = convert_clip(take, model.coordinate_system);
        let is_edited = match take.source_animation {
            Some(_) => find_edited_joints(model, &clip, take),
            None => vec![[true; 2]; model.joint_nodes.len()],
        };
        let mut node_clip = None;
        if !keeps_channels || is_edited.as_flattened().contains(&true) {
            let clip = node_clip.insert(if clip.scales().is_some() {
                Cow::Owned(clip.without_scales().into_owned())
            } else {
                clip
            });
            model.unbake_clip(clip, &take.curves, take.key_tolerance());
            mask.include_clip(name, clip, rest.view())?;
        }
        motions.push(JointMotion { is_edited, node_clip });
    }
    let mask = (!keeps_channels).then_some(&mask);
    let merge = |((_, take), motion): (&(&str, &Take), JointMotion<'_>)| {
        // An animation of props or morph targets plays beside the others, so it must not key the skeleton.
        let is_skeletal = motion.is_edited.as_flattened().contains(&true)
            || take.iter_non_joint_curves().count() < take.curves.len();
        merge_joint_curves(model, take, motion, mask.filter(|_| is_skeletal))
    };
    animations.iter().zip(motions).map(merge).collect()
}

/// Runs [`Model::find_edited_joints`] on the frames of `clip`, in parallel if there are many.
fn find_edited_joints(model: &Model, clip: &Clip, take: &Take) -> Vec<[bool; 2]> {
    const CHUNK_FRAME_COUNT: usize = 4096;
    let compare_chunk = |start: usize| {
        let frames = start..clip.frame_count().min(start + CHUNK_FRAME_COUNT);
        model.find_edited_joints(clip, frames, &take.curves, take.key_tolerance())
    };
    if clip.frame_count() <= CHUNK_FRAME_COUNT {
        return compare_chunk(0);
    }
    (0..clip.frame_count()).into_par_iter().step_by(CHUNK_FRAME_COUNT).map(compare_chunk).reduce(
        || vec![[false; 2]; model.joint_nodes.len()],
        |a, b| a.iter().zip(b).map(|(a, b)| [a[0] | b[0], a[1] | b[1]]).collect(),
    )
}

fn merge_joint_curves(
    model: &Model,
    take: &Take,
    motion: JointMotion<'_>,
    mask: Option<&ChannelMask>,
) -> Result<Vec<Curve>, GltfError> {
    let is_valid =
        |curve: &&Curve| !matches!(curve.target, CurveTarget::Node(node, _) if node >= model.nodes.len());
    let curves = take.curves.iter().filter(is_valid).filter(|_| !take.clip.is_empty());
    let Some(clip) = motion.node_clip.filter(|clip| !clip.is_empty()) else {
        return Ok(curves.cloned().collect());
    };
    let (node_joints, get_times) = (model.compute_node_joints(), compute_key_times(&clip));
    let (mut source_curves, mut other_curves) = (vec![[None; 2]; model.joint_nodes.len()], Vec::new());
    for curve in curves {
        match (curve.find_joint(&node_joints), &curve.target) {
            (Some(joint), &CurveTarget::Node(_, property)) => {
                source_curves[joint][property as usize] = Some(curve)
            }
            _ => other_curves.push(curve.clone()),
        }
    }
    let mut merged = Vec::new();
    for (joint, &node) in model.joint_nodes.iter().enumerate() {
        for (index, property) in JOINT_PROPERTIES.into_iter().enumerate() {
            let (source, is_edited) = (source_curves[joint][index], motion.is_edited[joint][index]);
            if let Some(source) = source.filter(|_| !is_edited) {
                merged.push(source.clone());
            } else if source.is_some() || mask.map_or(is_edited, |mask| mask.0[joint][index]) {
                let values: Vec<f32> = match property {
                    NodeProperty::Translation => {
                        iter_translation_keys(&clip, joint).flat_map(<[f32; 3]>::from).collect()
                    }
                    _ => iter_rotation_keys(&clip, joint, CoordinateSystem::STANDARD).flatten().collect(),
                };
                let is_stepped = source.is_some_and(|source| {
                    source.interpolation() == Interpolation::Step && !source.is_constant()
                });
                let interpolation = if is_stepped { Interpolation::Step } else { Interpolation::Linear };
                let times = get_times(values.len() / (3 + index));
                merged.push(
                    Curve::new(CurveTarget::Node(node, property), interpolation, times, values)
                        .map_err(SceneError::from)?,
                );
            }
        }
    }
    merged.extend(other_curves);
    Ok(merged)
}

/// A model as a self-contained GLB file, for storage inside another format.
#[derive(Clone, Debug, PartialEq)]
pub struct EncodedModel {
    /// A GLB file without animations.
    pub glb: Vec<u8>,
    /// The file's node index of each joint.
    pub joint_nodes: Vec<usize>,
    /// The unit and up axis of the file's values.
    pub coordinate_system: CoordinateSystem,
}

/// Encodes `model` for [`decode_model`], and returns it with warnings about what it lacks.
pub fn encode_model(model: &Model) -> Result<(EncodedModel, Vec<Diagnostic>), GltfError> {
    let space = model.coordinate_system;
    let unit = if find_source_document(model).is_some() { space.unit } else { Unit::Metre };
    let ModelDocument { document, node_indices, warnings } =
        write_model(model, (space.unit.metres() / unit.metres()) as f32)?;
    let mut glb = Vec::new();
    document.write_glb(&mut glb).map_err(|error| GltfError::Geometry(Arc::new(error)))?;
    let joint_nodes = model.joint_nodes.iter().map(|&node| node_indices[node]).collect();
    Ok((EncodedModel { glb, joint_nodes, coordinate_system: CoordinateSystem { unit, ..space } }, warnings))
}

/// Inverts [`encode_model`].
pub fn decode_model(encoded: EncodedModel) -> Result<Model, GltfError> {
    let source = Source::parse(encoded.glb, Arc::new(|_| Err(std::io::ErrorKind::NotFound.into())))?;
    let nodes = convert_nodes(&source.root)?;
    if encoded.joint_nodes.iter().any(|&node| node >= nodes.len()) {
        return Err(create_corruption_error("a joint's node does not exist"));
    }
    let model = create_model(&Arc::new(GltfDocument::new(source)), nodes, encoded.joint_nodes)?;
    Ok(Model { coordinate_system: encoded.coordinate_system, ..model })
}
