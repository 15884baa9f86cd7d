//! A character's animation, normalised for processing.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::body_model::{BodyModel, SampleFrames};
use crate::math::median;
use crate::{Character, Clip, ClipError, Contacts, CoordinateSystem, Curve, Frames, Rig, Vec3};

/// One animation of a character: its clip in metres with Y up and no scales, and everything else that
/// changes over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Take {
    /// The name used in messages and tables; the path, for a take from a file.
    pub name: String,
    /// The figure that moves.
    pub character: Arc<Character>,
    /// The motion of the character's skeleton, in [`CoordinateSystem::STANDARD`].
    pub clip: Clip,
    /// The character's rig.
    pub rig: Arc<Rig>,
    /// The source file's coordinate system, in which results are also written.
    pub space: CoordinateSystem,
    /// Whether frame 0 is a synthetic rest pose instead of motion.
    pub has_rest_frame: bool,
    /// Morph weights, scales, props and other channels, with their own keys. They include the source keys of
    /// joints, which are written in place of the clip's frames for as long as the two agree.
    pub curves: Vec<Curve>,
    /// Contacts that replace detection, with one row per frame.
    pub contacts: Option<Contacts>,
    /// Named instants, in time order.
    pub events: Vec<Event>,
    /// Whether the last frame repeats the first, up to root motion.
    pub is_cyclic: bool,
    /// The name of the animation in files that name them. If `None`, the output file's name is used.
    pub animation_name: Option<String>,
    /// How the source file stored the animation; `None` once the frames are no longer that file's.
    pub source_animation: Option<SourceAnimation>,
}

/// A named instant, such as a footstep.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Event {
    /// Any text.
    pub name: String,
    /// The time from frame 0.
    pub seconds: f64,
}

/// The properties of a file's animation that are needed to write it back unchanged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceAnimation {
    /// The time of frame 0 in the file.
    pub start_seconds: f64,
    /// The distance in seconds within which a key counts as being on a frame.
    pub key_tolerance: f64,
    /// Fields that gambol does not interpret, in the format's own notation.
    pub metadata: Option<Arc<str>>,
}

impl Take {
    /// Creates a take of `character` with only a `clip`, which is in metres with Y up and has no rest frame.
    /// Results are written in `space`.
    pub fn from_character(
        name: impl Into<String>,
        character: Arc<Character>,
        clip: Clip,
        space: CoordinateSystem,
    ) -> Self {
        Self {
            name: name.into(),
            rig: character.rig.clone(),
            character,
            clip,
            space,
            has_rest_frame: false,
            curves: Vec::new(),
            contacts: None,
            events: Vec::new(),
            is_cyclic: false,
            animation_name: None,
            source_animation: None,
        }
    }

    /// Returns a take of the same character with another `clip`, which must have no rest frame. Of the
    /// curves, only constant ones are kept, as they describe the character rather than the motion.
    pub fn with_clip(&self, clip: Clip) -> Self {
        let constants = self.iter_non_joint_curves().filter(|curve| curve.is_constant());
        let curves =
            constants.flat_map(|curve| Curve::from_constant(curve.target.clone(), &curve.sample(0.0)));
        Self {
            curves: curves.collect(),
            ..Self::from_character(&self.name, self.character.clone(), clip, self.space)
        }
    }

    /// Iterates over the curves that the clip does not duplicate.
    pub fn iter_non_joint_curves(&self) -> impl Iterator<Item = &Curve> {
        let model = self.character.model.as_ref().filter(|_| !self.curves.is_empty());
        let node_joints = model.map_or_default(|model| model.compute_node_joints());
        self.curves.iter().filter(move |curve| curve.find_joint(&node_joints).is_none())
    }

    /// Returns the character's body model. If the character has no sample frames, as in a graph, or the take's
    /// rig or joints are not the character's, each call fits one to this take's clip.
    pub fn body_model(&self) -> Arc<BodyModel> {
        let matches_character = Arc::ptr_eq(&self.rig, &self.character.rig)
            && self.clip.skeleton().joint_count() == self.character.skeleton.joint_count();
        if matches_character && let Some(body_model) = self.character.body_model() {
            return body_model.clone();
        }
        let sample_frames =
            SampleFrames::from_clip(&self.clip, CoordinateSystem::STANDARD, self.has_rest_frame);
        Arc::new(BodyModel::from_sample_frames(&sample_frames, &self.rig))
    }

    /// Returns the supplied contacts, or else detects them.
    pub fn compute_contacts(&self) -> Cow<'_, Contacts> {
        self.contacts
            .as_ref()
            .map_or_else(|| Cow::Owned(Contacts::detect(&self.clip, &self.rig)), Cow::Borrowed)
    }

    /// Checks that supplied contacts have one row per frame and one column per foot.
    pub fn check_contacts(&self) -> Result<(), ClipError> {
        let expected = [self.clip.frame_count(), self.rig.legs().count()];
        let actual = self
            .contacts
            .as_ref()
            .map_or(expected, |contacts| [contacts.frame_count(), contacts.foot_count()]);
        (actual == expected).ok_or(ClipError::ContactShapeMismatch { expected, actual })
    }

    /// The distance in seconds within which a key counts as being on a frame.
    pub fn key_tolerance(&self) -> f64 {
        self.source_animation.as_ref().map_or(1e-6, |source| source.key_tolerance)
    }

    /// Removes the synthetic rest frame, if there is one.
    pub fn without_rest_frame(mut self) -> Self {
        if self.has_rest_frame {
            let (frame_count, empty_clip) = (self.clip.frame_count(), self.clip.to_empty());
            let mut clip = std::mem::replace(&mut self.clip, empty_clip);
            clip.drop_front(1);
            self = Self { is_cyclic: self.is_cyclic, ..self.slice_with_clip(1..frame_count, clip) };
        }
        self
    }

    /// Copies the frames in `frame_range`, with the curves, contacts and events of that time.
    pub fn slice(&self, frame_range: Range<usize>) -> Self {
        if frame_range == (0..self.clip.frame_count()) {
            return self.clone();
        }
        self.slice_with_clip(frame_range.clone(), self.clip.slice(frame_range))
    }

    fn slice_with_clip(&self, frame_range: Range<usize>, clip: Clip) -> Self {
        let [start, end] = [frame_range.start, frame_range.end.saturating_sub(1)]
            .map(|frame| frame as f64 / clip.frame_rate());
        let tolerance = self.key_tolerance().max(1e-9);
        let events =
            self.events.iter().filter(|event| (start - tolerance..=end + tolerance).contains(&event.seconds));
        let contacts = self.contacts.as_ref().filter(|contacts| frame_range.end <= contacts.frame_count());
        Self {
            has_rest_frame: self.has_rest_frame && frame_range.start == 0,
            curves: self.curves.iter().map(|curve| curve.slice(start, end, tolerance)).collect(),
            contacts: contacts.map(|contacts| contacts.slice(frame_range)),
            events: events
                .map(|event| Event { seconds: (event.seconds - start).max(0.0), ..event.clone() })
                .collect(),
            animation_name: self.animation_name.clone(),
            source_animation: self
                .source_animation
                .clone()
                .map(|source| SourceAnimation { start_seconds: 0.0, ..source }),
            ..Self::from_character(&self.name, self.character.clone(), clip, self.space)
        }
    }

    /// Sets `frame_rate` without resampling, which changes the playback speed of everything.
    pub fn with_frame_rate(mut self, frame_rate: f64) -> Result<Self, ClipError> {
        let factor = self.clip.frame_rate() / Clip::check_frame_rate(frame_rate)?;
        self.clip = self.clip.with_frame_rate(frame_rate)?;
        self.curves.iter_mut().for_each(|curve| curve.scale_times(factor));
        self.events.iter_mut().for_each(|event| event.seconds *= factor);
        if let Some(source) = &mut self.source_animation {
            source.start_seconds *= factor;
            source.key_tolerance *= factor;
        }
        Ok(self)
    }

    /// Returns the supplied contacts on the nearest frames of a motion of `frame_count` frames at
    /// `frame_rate` that starts at the same time.
    pub fn resample_contacts(&self, frame_rate: f64, frame_count: usize) -> Option<Contacts> {
        let contacts = self.contacts.as_ref().filter(|contacts| !contacts.is_empty())?;
        let (step, mut rows) = (self.clip.frame_rate() / frame_rate, Frames::new(contacts.foot_count()));
        for frame in 0..frame_count {
            rows.push(&contacts.0[((frame as f64 * step).round() as usize).min(contacts.frame_count() - 1)]);
        }
        Some(Contacts(rows))
    }

    /// Whether poses can be shared with `other` without retargeting: joint names and parents are equal, and
    /// the body's measured bone translations match within a tolerance. Offsets that channels override, and
    /// the files' units, are ignored.
    pub fn has_compatible_skeleton(&self, other: &Self) -> bool {
        let (self_skeleton, other_skeleton) = (self.clip.skeleton(), other.clip.skeleton());
        let is_bone_compatible = |&joint: &usize| {
            // A small error in a tail or an ear does not move the feet, hands or head.
            let mut end_effectors =
                self.rig.limbs.iter().map(|limb| limb.ball.unwrap_or(limb.end)).chain(self.rig.head);
            let affects_end_effector = self.rig.limbs.is_empty()
                || end_effectors.any(|end| self_skeleton.is_descendant_of(end, joint));
            let tolerance = if affects_end_effector { 0.005 } else { 0.02 } * self.rig.scale();
            (self.compute_median_translation(joint) - other.compute_median_translation(joint)).norm()
                <= tolerance
        };
        self_skeleton.names() == other_skeleton.names()
            && self_skeleton.parents() == other_skeleton.parents()
            && self.rig.body_joints[1..].iter().all(is_bone_compatible)
    }

    /// Computes the component-wise median of the local translation of `joint` over sampled frames.
    pub fn compute_median_translation(&self, joint: usize) -> Vec3 {
        let rest_translation = self.clip.skeleton().rest_pose().translations[joint];
        Vec3::from_fn(|axis, _| {
            let values =
                self.clip.sample_frame_indices(5).map(|frame| self.clip.translations()[frame][joint][axis]);
            median(values.filter(|value| value.is_finite())).unwrap_or(rest_translation[axis])
        })
    }
}
