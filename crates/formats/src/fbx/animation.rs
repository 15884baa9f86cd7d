//! Sampling of one animation stack.

use std::sync::Arc;

use gambol_motion::math::align_hemisphere;
use gambol_motion::{Binding, Clip, Curve, CurveTarget, Interpolation, Model, NodeProperty, Skeleton, Trs};

use super::loading::convert_transform;
use super::nodes::{iter_blend_channels, iter_node_curves};
use crate::SceneError;
use crate::scene::Timeline;

/// Iterates over the curves of `stack` that animate a node's transform or a blend shape's weight.
fn iter_curves(stack: &ufbx::AnimStack) -> impl Iterator<Item = &ufbx::AnimCurve> {
    let properties = stack.layers.iter().flat_map(|layer| layer.anim_props.iter());
    let weights = properties.filter(|property| property.element.type_ == ufbx::ElementType::BlendChannel);
    let curves =
        weights.flat_map(|property| property.anim_value.curves.iter().flatten()).map(|curve| &**curve);
    curves.filter(|curve| !curve.keyframes.is_empty()).chain(iter_node_curves(stack).map(|(_, curve)| curve))
}

/// Whether `stack` changes any node's transform or any blend shape's weight over time.
pub(super) fn has_other_motion(stack: &ufbx::AnimStack) -> bool {
    iter_curves(stack).any(|curve| curve.min_value != curve.max_value)
}

pub(super) struct StackSampler<'a> {
    scene: &'a ufbx::Scene,
    stack: &'a ufbx::AnimStack,
    model: &'a Model,
    unit_scale: f32,
    timeline: Timeline,
    /// Per node, whether its transform changes over time.
    is_animated: Vec<bool>,
    affects_skeleton: Vec<bool>,
}

impl<'a> StackSampler<'a> {
    pub fn new(
        scene: &'a ufbx::Scene,
        stack: &'a ufbx::AnimStack,
        model: &'a Model,
        unit_scale: f32,
    ) -> Result<Self, SceneError> {
        let affects_skeleton = Binding::new(&model.nodes, &model.joint_nodes).compute_influence_mask();
        // The parent's keyframes determine the scale of a scale helper, and the translation of a child that
        // does not inherit scale.
        let depends_on_parent_scale = |node: &ufbx::Node| {
            node.is_scale_helper || node.parent.as_ref().is_some_and(|parent| parent.scale_helper.is_some())
        };
        let mut is_animated: Vec<bool> =
            scene.nodes.iter().map(|node| depends_on_parent_scale(node)).collect();
        iter_node_curves(stack)
            .for_each(|(node, curve)| is_animated[node] |= curve.min_value != curve.max_value);

        let skeletal_curves = iter_node_curves(stack).filter(|(node, _)| affects_skeleton[*node]);
        let mut curves: Vec<&ufbx::AnimCurve> = skeletal_curves.map(|(_, curve)| curve).collect();
        if curves.iter().all(|curve| curve.keyframes.len() < 2) {
            curves.extend(iter_curves(stack));
        }
        let mut key_times: Vec<Vec<f64>> = Vec::new();
        for times in curves.iter().map(|curve| curve.keyframes.iter().map(|key| key.time)) {
            if key_times.last().is_none_or(|last| !last.iter().copied().eq(times.clone())) {
                key_times.push(times.collect());
            }
        }
        let key_times: Vec<&[f64]> = key_times.iter().map(Vec::as_slice).collect();
        let timeline = Timeline::from_key_times(&key_times, Some(scene.settings.frames_per_second))
            .crop(stack.time_begin, stack.time_end)
            .check_density()?;
        Ok(Self { scene, stack, model, unit_scale, timeline, is_animated, affects_skeleton })
    }

    fn evaluate_transform(&self, node: usize, frame: usize) -> Trs {
        let transform = self.scene.nodes[node]
            .evaluate_transform(&self.stack.anim, self.timeline.frame_to_seconds(frame));
        convert_transform(transform, self.unit_scale)
    }

    pub fn sample_clip(&self, skeleton: &Arc<Skeleton>) -> Result<Clip, SceneError> {
        let animate = |frame: usize, transforms: &mut [Trs]| {
            for (node, transform) in transforms.iter_mut().enumerate() {
                if self.affects_skeleton[node] && (frame == 0 || self.is_animated[node]) {
                    *transform = self.evaluate_transform(node, frame);
                }
            }
        };
        let (nodes, frame_rate) = (&self.model.nodes, self.timeline.compute_frame_rate());
        let mut binding = Binding::new(nodes, &self.model.joint_nodes);
        Ok(binding.bake_clip(nodes, skeleton, frame_rate, self.timeline.frame_count, animate)?)
    }

    /// Samples, on every frame, whatever differs from the rest pose and is not in the clip: scales, the
    /// transforms of nodes that are not joints, and blend shape weights.
    pub fn sample_curves(&self) -> Result<Vec<Curve>, SceneError> {
        let (frame_count, node_joints) = (self.timeline.frame_count, self.model.compute_node_joints());
        Clip::check_size(frame_count, self.model.nodes.len())?;
        let times: Arc<[f64]> =
            (0..frame_count).map(|frame| frame as f64 / self.timeline.compute_frame_rate()).collect();
        let mut is_scaled = vec![false; node_joints.len()];
        for property in self.stack.layers.iter().flat_map(|layer| layer.anim_props.iter()) {
            if property.element.type_ == ufbx::ElementType::Node && property.prop_name == "Lcl Scaling" {
                let is_varying = |curve: &ufbx::AnimCurve| {
                    curve.max_value - curve.min_value > 1e-5 * curve.max_value.abs()
                };
                is_scaled[property.element.typed_id as usize] |=
                    property.anim_value.curves.iter().flatten().any(|curve| is_varying(curve));
            }
        }

        let mut curves = Vec::new();
        let mut add_curve = |node: usize, property: NodeProperty, values: Vec<f32>, rest: &[f32]| {
            let tolerance = 1e-5 * rest.iter().fold(1e-3, |max: f32, value| max.max(value.abs()));
            if values.iter().zip(rest.iter().cycle()).any(|(value, rest)| (value - rest).abs() > tolerance) {
                let times = if values.len() == rest.len() { Arc::new([0.0]) } else { times.clone() };
                curves.push(Curve::new(
                    CurveTarget::Node(node, property),
                    Interpolation::Linear,
                    times,
                    values,
                ));
            }
        };
        for (index, node) in self.model.nodes.iter().enumerate() {
            let is_joint = node_joints[index].is_some();
            let key_count =
                if is_scaled[index] || self.is_animated[index] && !is_joint { frame_count } else { 1 };
            let mut keys = Vec::from_fn(key_count, |frame| self.evaluate_transform(index, frame));
            let mut previous = node.rest.rotation;
            for key in &mut keys {
                previous = align_hemisphere(key.rotation, previous);
                key.rotation = previous;
            }
            let properties = [NodeProperty::Scale, NodeProperty::Translation, NodeProperty::Rotation];
            let is_detached = node.skin.is_some() && node.children.is_empty() && !is_joint;
            for property in properties.into_iter().take(if is_detached {
                0
            } else if is_joint {
                1
            } else {
                3
            }) {
                let values = keys.iter().flat_map(|key| key.get_property(property)).copied().collect();
                add_curve(index, property, values, node.rest.get_property(property));
            }
            if let Some(mesh) =
                self.scene.nodes[index].mesh.as_ref().filter(|_| !node.morph_weights.is_empty())
            {
                let seconds = (0..frame_count).map(|frame| self.timeline.frame_to_seconds(frame));
                let weights = seconds.flat_map(|seconds| {
                    iter_blend_channels(mesh)
                        .map(move |channel| channel.evaluate_blend_weight(&self.stack.anim, seconds) as f32)
                });
                add_curve(index, NodeProperty::MorphWeights, weights.collect(), &node.morph_weights);
            }
        }
        Ok(curves.into_iter().collect::<Result<_, _>>()?)
    }
}
