//! Summaries of clips.

use std::path::Path;

use gambol_files::{LoadedClip, OpenOptions};
use gambol_motion::{Axis, Channel, Clip, Joint, Limb, LimbKind, Unit};
use serde::Serialize;

use crate::{BatchReport, Context, Result};

/// What a clip holds, and what the rig analysis found in it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct ClipSummary {
    pub path: String,
    #[serde(rename = "frames")]
    pub frame_count: usize,
    #[serde(rename = "fps")]
    pub frame_rate: f64,
    /// From the first frame to the last.
    pub seconds: f64,
    pub has_rest_frame: bool,
    /// Without End Sites.
    #[serde(rename = "joints")]
    pub joint_count: usize,
    #[serde(rename = "end_sites")]
    pub end_site_count: usize,
    #[serde(rename = "channels")]
    pub channel_count: usize,
    pub unit: Unit,
    pub up: Axis,
    pub unit_source: UnitSource,
    pub body: BodyKind,
    /// Upright, estimated from the bones; `None` without legs.
    pub height_metres: Option<f32>,
    /// The joints of each rig part, keyed as in a rig file.
    #[serde(serialize_with = "serialize_as_map")]
    pub rig: Vec<(String, Vec<String>)>,
    /// Every joint, if they were requested.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skeleton: Vec<JointSummary>,
}

/// How a clip's unit was determined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum UnitSource {
    /// The options state it.
    Given,
    /// The file declares it.
    Format,
    /// It was inferred from the body's height.
    Body,
    /// Without legs there is nothing to infer it from.
    Assumed,
}

/// The kind of body that a skeleton has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum BodyKind {
    Biped,
    Quadruped,
    None,
}

impl std::fmt::Display for BodyKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["biped", "quadruped", "none"][*self as usize])
    }
}

/// One joint of a [`ClipSummary`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct JointSummary {
    pub name: String,
    pub parent: Option<usize>,
    /// The number of ancestors.
    #[serde(skip)]
    pub depth: usize,
    /// The bone length, in the clip's unit.
    pub length: f32,
    pub channels: Vec<String>,
}

fn serialize_as_map<S: serde::Serializer>(
    pairs: &[(String, Vec<String>)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

impl Context {
    /// Summarises these files and the clips in these directories.
    pub fn summarise_files(
        &self,
        paths: &[impl AsRef<Path>],
        options: &OpenOptions,
        lists_joints: bool,
    ) -> Result<BatchReport<ClipSummary>> {
        let (loader, files) = (self.create_loader(options)?, gambol_files::find_clips(paths)?);
        let summaries = self.process_files("Reading", &files, |file| {
            let loaded = loader.load_clip(&file.path)?;
            self.warn_all(&loaded.warnings);
            Ok(summarise_clip(&loaded, options, lists_joints))
        });
        Ok(summaries?.into_iter().collect())
    }
}

impl UnitSource {
    pub(crate) fn new(loaded: &LoadedClip, options: &OpenOptions) -> Self {
        match options.hints.unit {
            Some(_) => Self::Given,
            None if loaded.is_space_declared => Self::Format,
            None if loaded.take.0.rig.legs().next().is_some() => Self::Body,
            None => Self::Assumed,
        }
    }
}

fn summarise_clip(loaded: &LoadedClip, options: &OpenOptions, lists_joints: bool) -> ClipSummary {
    let take = &loaded.take.0;
    let (clip, skeleton, rig) = (&take.clip, take.clip.skeleton(), &take.rig);
    let end_site_count = (0..skeleton.joint_count()).filter(|&joint| skeleton.is_end(joint)).count();
    let has_legs = rig.legs().next().is_some();
    let list_limb_joints = |limb: &Limb| {
        (limb.label(), [limb.upper, limb.middle].into_iter().chain(limb.contact_joints()).collect::<Vec<_>>())
    };
    let trunk = [("pelvis", vec![rig.pelvis]), ("spine", rig.spine.clone()), ("neck", rig.neck.clone())];
    let trunk = trunk.into_iter().chain([("head", Vec::from_iter(rig.head)), ("tail", rig.tail.clone())]);
    let parts =
        trunk.map(|(key, joints)| (key.to_owned(), joints)).chain(rig.limbs.iter().map(list_limb_joints));
    let resolve_names = |(key, joints): (String, Vec<usize>)| {
        (key, joints.into_iter().map(|joint| skeleton.name(joint).into()).collect())
    };
    ClipSummary {
        path: take.name.clone(),
        frame_count: clip.frame_count(),
        frame_rate: clip.frame_rate(),
        seconds: clip.duration(),
        has_rest_frame: take.has_rest_frame,
        joint_count: skeleton.joint_count() - end_site_count,
        end_site_count,
        channel_count: (0..skeleton.joint_count()).map(|joint| skeleton.channels(joint).len()).sum(),
        unit: take.space.unit,
        up: take.space.up,
        unit_source: UnitSource::new(loaded, options),
        body: match rig.limbs.last().map(|limb| limb.kind) {
            Some(LimbKind::FrontLeg) => BodyKind::Quadruped,
            Some(_) if has_legs => BodyKind::Biped,
            _ => BodyKind::None,
        },
        height_metres: has_legs.then_some(rig.height),
        rig: parts.filter(|(_, joints)| !joints.is_empty()).map(resolve_names).collect(),
        skeleton: if lists_joints { summarise_joints(clip) } else { Vec::new() },
    }
}

fn summarise_joints(clip: &Clip) -> Vec<JointSummary> {
    let format_channel = |channel: &Channel| match channel {
        Channel::Position(axis) => format!("{axis}position"),
        Channel::Rotation(axis) => format!("{axis}rotation"),
        Channel::Scale(axis) => format!("{axis}scale"),
    };
    let summarise_joint = |(index, (joint, length)): (usize, (Joint, f32))| JointSummary {
        name: joint.name,
        parent: joint.parent,
        depth: clip.skeleton().ancestors(index).count() - 1,
        length,
        channels: joint.channels.iter().map(format_channel).collect(),
    };
    clip.skeleton().joints().zip(clip.compute_bone_lengths()).enumerate().map(summarise_joint).collect()
}
