//! Conversion between a model's node curves and a clip, both in the model's coordinate system.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Binding, Model, NodeSampler, Trs};
use crate::{Clip, ClipError, Curve, CurveTarget, NodeProperty, Skeleton};

impl Model {
    fn create_sampler<'a>(
        &self,
        curves: &'a [Curve],
        key_tolerance: f64,
    ) -> (Binding, NodeSampler<'a>, Vec<Trs>) {
        let binding = Binding::new(&self.nodes, &self.joint_nodes);
        let sampler = NodeSampler::new(curves, &binding.compute_influence_mask(), key_tolerance);
        (binding, sampler, self.nodes.iter().map(|node| node.rest).collect())
    }

    /// Returns the model with the values of `curves` at time 0 as its rest transforms and morph weights.
    pub fn with_constant_curves(&self, curves: &[Curve]) -> Self {
        let mut model = self.clone();
        for curve in curves {
            let CurveTarget::Node(index, property) = curve.target else { continue };
            match model.nodes.get_mut(index) {
                Some(node) if property == NodeProperty::MorphWeights => {
                    node.morph_weights = curve.sample(0.0)
                }
                Some(node) => node.rest.set_property(property, &curve.sample(0.0)),
                None => {}
            }
        }
        model
    }

    /// Evaluates `curves` on `frame_count` frames of `skeleton`. A key within `key_tolerance` seconds of a
    /// frame counts as being on it.
    pub fn sample_clip(
        &self,
        skeleton: &Arc<Skeleton>,
        curves: &[Curve],
        frame_rate: f64,
        frame_count: usize,
        key_tolerance: f64,
    ) -> Result<Clip, ClipError> {
        let (mut binding, mut sampler, _) = self.create_sampler(curves, key_tolerance);
        binding.bake_clip(&self.nodes, skeleton, frame_rate, frame_count, |frame, transforms| {
            sampler.sample(frame as f64 / frame_rate, transforms);
        })
    }

    /// Returns, per joint, whether its translation and its rotation in `frames` of `clip` differ from those that
    /// `curves` and the rest pose give. A gap counts as a difference.
    pub fn find_edited_joints(
        &self,
        clip: &Clip,
        frames: Range<usize>,
        curves: &[Curve],
        key_tolerance: f64,
    ) -> Vec<[bool; 2]> {
        let (mut binding, mut sampler, mut transforms) = self.create_sampler(curves, key_tolerance);
        let squared_tolerance = (2.0 * Binding::compute_translation_tolerance(clip.skeleton())).powi(2);
        let mut source = clip.skeleton().rest_pose().to_pose();
        let mut is_equal = vec![[true; 2]; self.joint_nodes.len()];
        for (frame, pose) in frames.map(|frame| (frame, clip.pose(frame))) {
            sampler.sample(frame as f64 / clip.frame_rate(), &mut transforms);
            binding.bake_pose(&transforms, &mut source.view_mut());
            for (joint, [is_translation_equal, is_rotation_equal]) in is_equal.iter_mut().enumerate() {
                let (translation, rotation) = (source.translations[joint], source.rotations[joint].coords);
                *is_translation_equal &= (pose.translations[joint] - translation).norm_squared()
                    <= squared_tolerance + 1e-12 * translation.norm_squared();
                let other = pose.rotations[joint].coords;
                *is_rotation_equal &=
                    (other - rotation).norm_squared().min((other + rotation).norm_squared()) <= 1e-11;
            }
        }
        is_equal.into_iter().map(|properties| properties.map(|is_equal| !is_equal)).collect()
    }

    /// Replaces the values of `clip` by the translations and rotations of the joint nodes that reproduce it,
    /// while `curves` animate the scales and the other nodes.
    pub fn unbake_clip(&self, clip: &mut Cow<'_, Clip>, curves: &[Curve], key_tolerance: f64) {
        let node_joints = self.compute_node_joints();
        let curves: Vec<Curve> =
            curves.iter().filter(|curve| curve.find_joint(&node_joints).is_none()).cloned().collect();
        let (mut binding, mut sampler, mut transforms) = self.create_sampler(&curves, key_tolerance);
        if binding.is_identity(&transforms) && sampler.is_constant_at(&transforms) {
            return;
        }
        let frame_rate = clip.frame_rate();
        for (frame, mut pose) in clip.to_mut().poses_mut().enumerate() {
            sampler.sample(frame as f64 / frame_rate, &mut transforms);
            binding.unbake_pose(&transforms, &mut pose);
        }
    }
}
