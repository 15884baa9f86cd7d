//! A character: everything about a figure that does not change over time.

use std::sync::{Arc, OnceLock};

use crate::body_model::{BodyModel, SampleFrames};
use crate::{Clip, CoordinateSystem, Model, Rig, Skeleton};

/// A skeleton with its rig and, if its file has them, its meshes. Takes share it.
#[derive(Clone, Debug)]
pub struct Character {
    /// The joints, in metres with Y up.
    pub skeleton: Arc<Skeleton>,
    /// The joint roles found by the rig analysis.
    pub rig: Arc<Rig>,
    /// The scene that the joints belong to, with its meshes, skins, morph targets, materials and source
    /// document; `None` for a format that holds only a skeleton.
    pub model: Option<Arc<Model>>,
    /// The input of the body model's fit. It is fixed at creation, so every take gets the same result.
    sample_frames: Option<Arc<SampleFrames>>,
    body_model: OnceLock<Arc<BodyModel>>,
}

impl Character {
    /// Creates a character from a skeleton in metres with Y up.
    pub fn new(skeleton: Arc<Skeleton>, rig: Arc<Rig>, model: Option<Arc<Model>>) -> Self {
        Self { skeleton, rig, model, sample_frames: None, body_model: OnceLock::new() }
    }

    /// Keeps up to 96 frames of `clip`, which is in `space`, to fit the body model to. An empty clip, or one
    /// with another joint count, gives no frames.
    pub fn with_sample_frames(self, clip: &Clip, space: CoordinateSystem, has_rest_frame: bool) -> Self {
        let is_usable = !clip.is_empty() && clip.skeleton().joint_count() == self.skeleton.joint_count();
        let sample_frames = is_usable.then(|| Arc::new(SampleFrames::from_clip(clip, space, has_rest_frame)));
        Self { sample_frames, body_model: OnceLock::new(), ..self }
    }

    /// Returns the character with another rig for the same joints.
    pub fn with_rig(&self, rig: Arc<Rig>) -> Self {
        Self { rig, body_model: OnceLock::new(), ..self.clone() }
    }

    /// The body model, which the first call fits to the sample frames; `None` if there are none.
    pub fn body_model(&self) -> Option<&Arc<BodyModel>> {
        let sample_frames = self.sample_frames.as_deref()?;
        Some(
            self.body_model.get_or_init(|| Arc::new(BodyModel::from_sample_frames(sample_frames, &self.rig))),
        )
    }

    /// Whether the character has a mesh, other than the bone mesh that gambol generates.
    pub fn has_meshes(&self) -> bool {
        self.model.as_ref().is_some_and(|model| !model.is_placeholder)
    }
}

/// The body model is an estimate from the motion, and is not compared.
impl PartialEq for Character {
    fn eq(&self, other: &Self) -> bool {
        self.skeleton == other.skeleton && self.rig == other.rig && self.model == other.model
    }
}
