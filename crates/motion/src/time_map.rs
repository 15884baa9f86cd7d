//! The transfer of curves, contacts and events through an operation on time, such as a warp, a join or a loop.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{
    Contacts, CoordinateSystem, Curve, CurveTarget, Event, Frames, Interpolation, Model, NodeMatcher,
    NodeProperty, Take, Trs, sort_depth_first,
};

/// The contribution of one source take to one frame of a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceSample {
    /// The index of the source.
    pub source: usize,
    /// The time in the source, from its frame 0.
    pub seconds: f64,
    /// The blend weight. An additive layer has a positive and a negative sample.
    pub weight: f32,
}

impl Take {
    /// Returns the curves of `source` that this take's character can play, with its targets. Between two
    /// models, nodes are matched by name.
    pub fn map_curves_from(&self, source: &Self) -> Vec<Curve> {
        let curves = source.iter_non_joint_curves();
        match (&source.character.model, &self.character.model) {
            (Some(from), Some(to))
                if from.documents == to.documents && from.joint_nodes == to.joint_nodes =>
            {
                curves.cloned().collect()
            }
            (Some(from), Some(to)) => {
                let matcher = NodeMatcher::from_names(from, to);
                // A transform means the same only if the node's rest transform does.
                let is_transferable = |curve: &&Curve| match curve.target {
                    CurveTarget::Node(_, NodeProperty::MorphWeights) => true,
                    CurveTarget::Node(node, _) => matcher.get_target_node(node).is_some_and(|other| {
                        from.coordinate_system == to.coordinate_system
                            && from.nodes[node].rest == to.nodes[other].rest
                    }),
                    _ => false,
                };
                let node_joints = to.compute_node_joints();
                let mapped = curves.filter(is_transferable).filter_map(|curve| matcher.map_curve(curve));
                mapped.filter(|curve| curve.find_joint(&node_joints).is_none()).collect()
            }
            (None, None) if source.clip.skeleton().names() == self.clip.skeleton().names() => {
                curves.cloned().collect()
            }
            _ => Vec::new(),
        }
    }

    /// Sets the curves, events and animation name of a take whose clip was synthesized from `sources`, and
    /// its contacts if every source has supplied ones. `get_samples` returns the contributions to a frame.
    pub fn resample_tracks(&mut self, sources: &[&Self], get_samples: impl Fn(usize) -> Vec<SourceSample>) {
        let has_one_name = sources.iter().all(|source| source.animation_name == sources[0].animation_name);
        self.animation_name =
            sources.first().filter(|_| has_one_name).and_then(|first| first.animation_name.clone());
        let curves: Vec<Vec<Curve>> = sources.iter().map(|source| self.map_curves_from(source)).collect();
        let has_tracks = |source: &&Self| source.contacts.is_some() || !source.events.is_empty();
        if curves.iter().all(Vec::is_empty) && !sources.iter().any(has_tracks) {
            return;
        }
        let samples: Vec<Vec<SourceSample>> = (0..self.clip.frame_count()).map(get_samples).collect();
        self.curves = self.blend_curves(sources, &curves, &samples, |_| true);
        self.events = map_events(sources, &samples, self.clip.frame_rate());
        self.contacts = map_contacts(sources, &samples, self.rig.legs().count());
    }

    /// Applies `edit`, which moves the body on the ground, and moves the animated props with it.
    pub fn edit_root_motion(&mut self, edit: impl FnOnce(&mut Self)) {
        let props =
            self.character.model.as_ref().map_or_default(|model| find_props(model, self.curves.iter()));
        let source = (!props.is_empty()).then(|| self.clone());
        edit(self);
        let Some(source) = source else { return };
        let frame_rate = self.clip.frame_rate();
        let samples = Vec::from_fn(self.clip.frame_count(), |frame| {
            vec![SourceSample { source: 0, seconds: frame as f64 / frame_rate, weight: 1.0 }]
        });
        let is_moved = |target: &CurveTarget| find_prop(&props, target).is_some();
        let moved = self.blend_curves(&[&source], std::slice::from_ref(&source.curves), &samples, is_moved);
        self.curves.retain(|curve| !is_moved(&curve.target));
        self.curves.extend(moved);
    }

    /// Builds a curve with a key per frame for each target that `is_included`. `curves` holds each source's
    /// curves, on this take's targets. A source without one contributes the rest value.
    fn blend_curves(
        &self,
        sources: &[&Self],
        curves: &[Vec<Curve>],
        samples: &[Vec<SourceSample>],
        is_included: impl Fn(&CurveTarget) -> bool,
    ) -> Vec<Curve> {
        let model = self.character.model.as_deref();
        let props = model.map_or_default(|model| find_props(model, curves.iter().flatten()));
        let mut targets: BTreeMap<CurveTarget, Vec<Option<&Curve>>> = BTreeMap::new();
        for (source, curves) in curves.iter().enumerate() {
            for curve in curves {
                targets.entry(curve.target.clone()).or_insert_with(|| vec![None; sources.len()])[source] =
                    Some(curve);
            }
        }
        for &node in props.keys() {
            for property in [NodeProperty::Translation, NodeProperty::Rotation] {
                targets.entry(CurveTarget::Node(node, property)).or_insert_with(|| vec![None; sources.len()]);
            }
        }
        let placements = model
            .filter(|_| !props.is_empty())
            .map_or_default(|model| self.compute_placements(sources, samples, model.coordinate_system));
        let times: Arc<[f64]> =
            (0..samples.len()).map(|frame| frame as f64 / self.clip.frame_rate()).collect();

        let build_curve = |(target, curves): (CurveTarget, Vec<Option<&Curve>>)| {
            let first_value = curves.iter().flatten().next().map_or_default(|curve| curve.sample(0.0));
            let rest_value = match target {
                CurveTarget::JointScale(_) => Some(&[1.0; 3][..]),
                _ => model.and_then(|model| model.get_rest_value(&target)),
            };
            let rest_value =
                rest_value.filter(|rest| first_value.is_empty() || rest.len() == first_value.len());
            let rest_value = rest_value.unwrap_or(&first_value);
            let is_rotation = matches!(target, CurveTarget::Node(_, NodeProperty::Rotation));
            let mut values = Frames::from_element(samples.len(), rest_value.len(), 0.0);
            for (frame, (sum, samples)) in values.iter_mut().zip(samples).enumerate() {
                let total_weight: f32 = samples.iter().map(|sample| sample.weight).sum();
                for (index, sample) in samples.iter().enumerate() {
                    let seconds = sample.seconds + sources[sample.source].key_tolerance();
                    let mut value = curves[sample.source].map_or_else(
                        || rest_value.to_vec(),
                        |curve| {
                            curve.sample(if curve.interpolation() == Interpolation::Step {
                                seconds
                            } else {
                                sample.seconds
                            })
                        },
                    );
                    if let Some((parent, property)) = find_prop(&props, &target) {
                        (invert(parent) * placements[frame][index] * parent)
                            .transform_property(property, &mut value, false);
                    }
                    let is_opposed =
                        is_rotation && value.iter().zip(&*sum).map(|(a, b)| a * b).sum::<f32>() < 0.0;
                    let weight = sample.weight / total_weight * if is_opposed { -1.0 } else { 1.0 };
                    sum.iter_mut().zip(value).for_each(|(sum, value)| *sum += value * weight);
                }
                if is_rotation {
                    let rotation = crate::curve::to_rotation(sum);
                    sum.copy_from_slice(rotation.coords.as_slice());
                }
            }
            let is_step = find_prop(&props, &target).is_none()
                && curves.iter().flatten().all(|curve| curve.interpolation() == Interpolation::Step);
            let interpolation = if is_step { Interpolation::Step } else { Interpolation::Linear };
            let curve = Curve::new(target, interpolation, times.clone(), values.as_flat()).ok()?;
            if curve.is_constant() {
                Curve::from_constant(curve.target, &values[0]).ok()
            } else {
                Some(curve)
            }
        };
        targets.into_iter().filter(|(target, _)| is_included(target)).filter_map(build_curve).collect()
    }

    /// Computes, in `space`, the ground transform from each sample's source to this take.
    fn compute_placements(
        &self,
        sources: &[&Self],
        samples: &[Vec<SourceSample>],
        space: CoordinateSystem,
    ) -> Vec<Vec<Trs>> {
        let compute_frame = |(pose, samples): (crate::PoseRef<'_>, &Vec<SourceSample>)| {
            let root = self.rig.compute_root_transform(self.clip.skeleton(), pose);
            let compute_placement = |sample: &SourceSample| {
                let Self { clip, rig, .. } = sources[sample.source];
                let source_root =
                    rig.compute_root_transform(clip.skeleton(), clip.sample(sample.seconds).view());
                let transform = (root * source_root.inverse()).to_transform();
                Trs {
                    translation: CoordinateSystem::STANDARD.convert_point(space, transform.position),
                    rotation: CoordinateSystem::STANDARD.convert_rotation(space, transform.rotation),
                    ..Trs::default()
                }
            };
            samples.iter().map(compute_placement).collect()
        };
        self.clip.poses().zip(samples).map(compute_frame).collect()
    }
}

/// Finds the nodes that `curves` move through the world on their own: no joint and no other moving node is
/// above them. Returns each with its parent's world transform.
fn find_props<'a>(model: &Model, curves: impl Iterator<Item = &'a Curve>) -> BTreeMap<usize, Trs> {
    let node_joints = model.compute_node_joints();
    let mut is_moving = vec![false; model.nodes.len()];
    for curve in curves.filter(|curve| curve.find_joint(&node_joints).is_none()) {
        if let CurveTarget::Node(node, NodeProperty::Translation | NodeProperty::Rotation) = curve.target
            && let Some(is_moving) = is_moving.get_mut(node)
        {
            *is_moving |= !curve.is_constant();
        }
    }
    let (mut static_transforms, mut props) = (vec![None; model.nodes.len()], BTreeMap::new());
    for (node, parent) in sort_depth_first(&model.nodes) {
        let parent_transform = parent.map_or(Some(Trs::default()), |parent| static_transforms[parent]);
        match parent_transform.filter(|_| node_joints[node].is_none()) {
            Some(transform) if is_moving[node] => _ = props.insert(node, transform),
            Some(transform) => static_transforms[node] = Some(transform * model.nodes[node].rest),
            None => {}
        }
    }
    props.retain(|_, parent| parent.scale.amin() > 0.0);
    props
}

fn find_prop(props: &BTreeMap<usize, Trs>, target: &CurveTarget) -> Option<(Trs, NodeProperty)> {
    match *target {
        CurveTarget::Node(node, property @ (NodeProperty::Translation | NodeProperty::Rotation)) => {
            Some((*props.get(&node)?, property))
        }
        _ => None,
    }
}

/// Inverts a transform with a uniform scale.
fn invert(transform: Trs) -> Trs {
    let (rotation, scale) = (transform.rotation.inverse(), transform.scale.map(f32::recip));
    Trs { translation: -(rotation * transform.translation).component_mul(&scale), rotation, scale }
}

/// Iterates over the samples with the largest weight.
fn iter_dominant_samples(samples: &[SourceSample]) -> impl Iterator<Item = &SourceSample> {
    let max_weight = samples.iter().map(|sample| sample.weight).fold(0.0, f32::max);
    samples.iter().filter(move |sample| sample.weight >= max_weight - 1e-4)
}

/// Places each event at every time at which its source passes it with the largest weight.
fn map_events(sources: &[&Take], samples: &[Vec<SourceSample>], frame_rate: f64) -> Vec<Event> {
    let mut events: Vec<Event> = Vec::new();
    for (frame, frame_samples) in samples.iter().enumerate() {
        let first_index = events.len();
        for sample in iter_dominant_samples(frame_samples) {
            let previous_samples = frame.checked_sub(1).map_or(&[][..], |previous| &samples[previous]);
            let earlier_samples = previous_samples.iter().filter(|previous| {
                previous.source == sample.source
                    && previous.weight >= 0.0
                    && previous.seconds <= sample.seconds
            });
            let start = earlier_samples.map(|previous| previous.seconds).reduce(f64::max);
            let passed = start.unwrap_or(sample.seconds - 0.5 / frame_rate) + 1e-9..=sample.seconds + 1e-9;
            for event in sources[sample.source].events.iter().filter(|event| passed.contains(&event.seconds))
            {
                let frames_ago =
                    start.map_or(0.0, |start| (sample.seconds - event.seconds) / (sample.seconds - start));
                if events[first_index..].iter().all(|other| other.name != event.name) {
                    events.push(Event {
                        seconds: (frame as f64 - frames_ago.max(0.0)) / frame_rate,
                        ..event.clone()
                    });
                }
            }
        }
    }
    events.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    events
}

/// Takes each frame's contacts from the nearest frame of its dominant source.
fn map_contacts(sources: &[&Take], samples: &[Vec<SourceSample>], foot_count: usize) -> Option<Contacts> {
    let mut rows = Frames::new(foot_count);
    for samples in samples {
        let sample = iter_dominant_samples(samples).next()?;
        let source = sources[sample.source];
        let contacts = source.contacts.as_ref().filter(|contacts| contacts.foot_count() == foot_count)?;
        let frame = (sample.seconds * source.clip.frame_rate()).round() as usize;
        rows.push(&contacts.0[frame.min(contacts.frame_count().checked_sub(1)?)]);
    }
    Some(Contacts(rows))
}
