//! The serialized form of the input to preprocessing.

use std::sync::Arc;

use gambol_motion::{Character, Clip, Contacts, CoordinateSystem, Frames, Quat, Rig, Take, Vec3};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::file::StoredSkeleton;
use crate::pod_serde;

/// A take, serialized with all that preprocessing reads: its name, skeleton, rig, clip, coordinate system and
/// contacts. Meshes, curves and events are omitted.
#[derive(Clone, Debug)]
pub struct SerializableTake(pub Take);

#[derive(Serialize, Deserialize)]
struct TakeFields {
    name: String,
    skeleton: StoredSkeleton,
    rig: Arc<Rig>,
    coordinate_system: CoordinateSystem,
    frame_rate: f64,
    has_rest_frame: bool,
    #[serde(with = "pod_serde::frames")]
    rotations: Frames<Quat>,
    #[serde(with = "pod_serde::frames")]
    translations: Frames<Vec3>,
    #[serde(with = "pod_serde::optional_frames")]
    contacts: Option<Frames<bool>>,
}

impl Serialize for SerializableTake {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(take) = self;
        let fields = TakeFields {
            name: take.name.clone(),
            skeleton: StoredSkeleton::new(take.clip.skeleton()),
            rig: take.rig.clone(),
            coordinate_system: take.space,
            frame_rate: take.clip.frame_rate(),
            has_rest_frame: take.has_rest_frame,
            rotations: take.clip.rotations().clone(),
            translations: take.clip.translations().clone(),
            contacts: take.contacts.clone().map(|contacts| contacts.0),
        };
        fields.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SerializableTake {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = TakeFields::deserialize(deserializer)?;
        let skeleton = fields.skeleton.build_skeleton(&fields.rig);
        let skeleton = Arc::new(skeleton.ok_or_else(|| Error::custom("`skeleton` or `rig` is invalid"))?);
        let clip = Clip::new(skeleton.clone(), fields.frame_rate, fields.rotations, fields.translations)
            .map_err(Error::custom)?;
        let character = Arc::new(Character::new(skeleton, fields.rig, None));
        Ok(Self(Take {
            has_rest_frame: fields.has_rest_frame && !clip.is_empty(),
            contacts: fields.contacts.map(Contacts),
            ..Take::from_character(fields.name, character, clip, fields.coordinate_system)
        }))
    }
}
