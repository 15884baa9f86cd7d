//! Writing one animation's channels.

use std::collections::HashMap;
use std::sync::Arc;

use gambol_motion::math::align_hemisphere;
use gambol_motion::{
    Clip, CoordinateSystem, Curve, CurveTarget, Frames, Interpolation, NodeProperty, PoseRef, Quat, Take,
    Vec3,
};
use serde_json::{Value, json};

use super::document::{AccessorUsage, Document};
use super::error::GltfError;
use super::schema::PROPERTY_PATHS;

/// Beyond this, two frames' times can round to the same `f32`.
const MAX_FRAME_COUNT: usize = 1 << 23;

/// Per joint, whether its translation and its rotation get a channel.
pub(super) struct ChannelMask(pub Vec<[bool; 2]>);

impl ChannelMask {
    /// The channels that a generated animation always has: every rotation, and the translations of roots.
    pub fn new_standard(clip: &Clip) -> Self {
        let skeleton = clip.skeleton();
        Self(Vec::from_fn(skeleton.joint_count(), |joint| {
            [skeleton.parent(joint).is_none(), !skeleton.is_end(joint)]
        }))
    }

    /// Adds the joints that deviate from `rest` in `clip`, and checks that glTF can represent the clip.
    pub fn include_clip(&mut self, name: &str, clip: &Clip, rest: PoseRef<'_>) -> Result<(), GltfError> {
        if clip.frame_count() > MAX_FRAME_COUNT {
            return Err(GltfError::TooLong(name.to_owned()));
        }
        let squared_tolerances: Vec<f32> =
            rest.translations.iter().map(|offset| 1e-11 * offset.norm_squared()).collect();
        for (frame, pose) in clip.poses().enumerate() {
            let mut total = 0.0;
            for (joint, (squared_tolerance, [has_translation, has_rotation])) in
                squared_tolerances.iter().zip(&mut self.0).enumerate()
            {
                let squared_translation_delta =
                    (pose.translations[joint] - rest.translations[joint]).norm_squared();
                let squared_rotation_delta =
                    (pose.rotations[joint].coords - rest.rotations[joint].coords).norm_squared();
                *has_translation |= squared_translation_delta > *squared_tolerance;
                *has_rotation |= squared_rotation_delta > 1e-11;
                total += squared_translation_delta + squared_rotation_delta;
            }
            if !total.is_finite() {
                return Err(GltfError::Gap { clip: name.to_owned(), frame });
            }
        }
        Ok(())
    }
}

/// Iterates over the keys of a joint's translation: all frames, or one if it is constant. The first joint
/// keeps all its keys, so that a static clip keeps its duration.
pub(super) fn iter_translation_keys(clip: &Clip, joint: usize) -> impl ExactSizeIterator<Item = Vec3> {
    let key_count =
        if joint == 0 { clip.frame_count() } else { count_required_keys(clip.translations(), joint) };
    clip.translations().column(joint).take(key_count)
}

/// Iterates over the keys of a joint's rotation, each in the hemisphere of the previous one, converted from
/// `space` to Y up.
pub(super) fn iter_rotation_keys(
    clip: &Clip,
    joint: usize,
    space: CoordinateSystem,
) -> impl ExactSizeIterator<Item = [f32; 4]> {
    let mut previous = Quat::identity();
    clip.rotations().column(joint).take(count_required_keys(clip.rotations(), joint)).map(move |rotation| {
        previous = align_hemisphere(rotation, previous);
        Quat::new_normalize(space.convert_rotation(CoordinateSystem::STANDARD, previous).into_inner())
            .coords
            .into()
    })
}

/// Returns 1 for a constant channel, otherwise the frame count.
pub(super) fn count_required_keys<T: Copy + PartialEq>(values: &Frames<T>, joint: usize) -> usize {
    if values.column(joint).all(|value| value == values[0][joint]) { 1 } else { values.len() }
}

/// Collects the channels of one animation.
pub(super) struct AnimationWriter<'a> {
    pub document: &'a mut Document,
    take: &'a Take,
    samplers: Vec<Value>,
    channels: Vec<Value>,
    /// Input accessors, by the bits of their times.
    inputs: HashMap<Vec<u32>, usize>,
    /// The same by the address of the times, which avoids hashing those that curves share.
    shared_inputs: Vec<(Arc<[f64]>, usize)>,
}

impl<'a> AnimationWriter<'a> {
    pub fn new(document: &'a mut Document, take: &'a Take) -> Self {
        Self {
            document,
            take,
            samplers: Vec::new(),
            channels: Vec::new(),
            inputs: HashMap::new(),
            shared_inputs: Vec::new(),
        }
    }

    /// Returns the input accessor of `times`, which are seconds from frame 0.
    pub fn add_times(&mut self, times: &Arc<[f64]>) -> usize {
        if let Some((_, accessor)) =
            self.shared_inputs.iter().rev().take(4).find(|(other, _)| Arc::ptr_eq(other, times))
        {
            return *accessor;
        }
        let start = self.take.source_animation.as_ref().map_or(0.0, |source| source.start_seconds);
        let file_times = times.iter().map(move |time| (start + time).max(0.0));
        let key = file_times.clone().map(|time| (time as f32).to_bits()).collect();
        let accessor = *self.inputs.entry(key).or_insert_with(|| self.document.add_times(file_times));
        self.shared_inputs.push((times.clone(), accessor));
        accessor
    }

    pub fn add_channel(&mut self, target: Value, input: usize, output: usize, interpolation: Interpolation) {
        self.channels.push(json!({"sampler": self.samplers.len(), "target": target}));
        let mut sampler = json!({"input": input, "output": output});
        match interpolation {
            Interpolation::Linear => {}
            Interpolation::Step => sampler["interpolation"] = "STEP".into(),
            Interpolation::CubicSpline => sampler["interpolation"] = "CUBICSPLINE".into(),
        }
        self.samplers.push(sampler);
    }

    /// Adds `curve`, with its translations multiplied by `scale`. `node_indices` maps the model's nodes.
    pub fn add_curve(&mut self, curve: &Curve, node_indices: &[usize], scale: f32) -> Result<(), GltfError> {
        let (values, input) = (curve.values(), self.add_times(curve.times()));
        let (target, output) = match &curve.target {
            &CurveTarget::Node(node, property) => {
                let output = match property {
                    NodeProperty::Translation => {
                        let values = values.as_chunks().0.iter().map(|&value| Vec3::from(value) * scale);
                        self.document.add_accessor(AccessorUsage::Data, values)
                    }
                    NodeProperty::Rotation => {
                        // Quantised keys are not of unit length, as float keys must be. Tangents never are.
                        let has_tangents = curve.interpolation() == Interpolation::CubicSpline;
                        let values = values.as_chunks::<4>().0.iter().enumerate().map(|(index, &value)| {
                            let norm =
                                value.iter().map(|component| component * component).sum::<f32>().sqrt();
                            let is_exact = has_tangents && index % 3 != 1 || (norm - 1.0).abs() < 1e-6;
                            if is_exact { value } else { value.map(|component| component / norm) }
                        });
                        self.document.add_accessor(AccessorUsage::Data, values)
                    }
                    NodeProperty::Scale => self.document.add_accessor::<Vec3>(
                        AccessorUsage::Data,
                        values.as_chunks().0.iter().map(|&value| value.into()),
                    ),
                    NodeProperty::MorphWeights => self.document.add_floats(AccessorUsage::Data, values, 1),
                };
                (create_target(node_indices[node], property), output)
            }
            CurveTarget::Extension(text) => {
                let target: Value = serde_json::from_str(text)?;
                let pointer =
                    target["extensions"]["KHR_animation_pointer"]["pointer"].as_str().unwrap_or_default();
                let output = if pointer.ends_with("/visible") {
                    self.document
                        .add_accessor(AccessorUsage::Data, values.iter().map(|&value| u8::from(value >= 0.5)))
                } else {
                    let component_count =
                        Some(curve.component_count()).filter(|count| matches!(count, 1..=4 | 16));
                    self.document.add_floats(AccessorUsage::Data, values, component_count.unwrap_or(1))
                };
                (target, output)
            }
            CurveTarget::JointScale(_) => return Ok(()),
        };
        self.add_channel(target, input, output, curve.interpolation());
        Ok(())
    }

    /// Adds the animation to the document. One without channels is invalid, and is left out.
    pub fn finish(self, name: &str) -> Result<(), GltfError> {
        let metadata = self.take.source_animation.as_ref().and_then(|source| source.metadata.as_deref());
        let mut animation: serde_json::Map<String, Value> = serde_json::from_str(metadata.unwrap_or("{}"))?;
        if let Value::Object(extras) = animation.entry("extras").or_insert(json!({})) {
            extras.insert("frameRate".into(), self.take.clip.frame_rate().into());
            extras.extend(self.take.is_cyclic.then(|| ("loop".to_owned(), true.into())));
            extras.extend(
                (!self.take.events.is_empty()).then(|| ("events".to_owned(), json!(self.take.events))),
            );
        }
        if !self.channels.is_empty() {
            let fields = [
                ("name", name.into()),
                ("samplers", self.samplers.into()),
                ("channels", self.channels.into()),
            ];
            animation.extend(fields.map(|(key, value): (&str, Value)| (key.to_owned(), value)));
            self.document.add_item("animations", animation.into());
        }
        Ok(())
    }
}

pub(super) fn create_target(node: usize, property: NodeProperty) -> Value {
    json!({"node": node, "path": PROPERTY_PATHS[property as usize].0})
}

/// Returns the times of all frames of `clip`, and of its first frame alone.
pub(super) fn compute_key_times(clip: &Clip) -> impl Fn(usize) -> Arc<[f64]> + use<> {
    let all_times: Arc<[f64]> =
        (0..clip.frame_count()).map(|frame| frame as f64 / clip.frame_rate()).collect();
    let first_time: Arc<[f64]> = Arc::new([0.0]);
    move |key_count| if key_count == all_times.len() { all_times.clone() } else { first_time.clone() }
}
