//! The JSON section of a graph file: everything that is not per frame or per transition.
//!
//! These types, and the serde representation of the rig, define the stored format. A test opens a file of
//! each format version.

use std::ops::Range;
use std::sync::Arc;

use gambol_formats::gltf::{EncodedModel, decode_model};
use gambol_motion::{Character, Clip, CoordinateSystem, Rig, Take, Time};
use serde::{Deserialize, Serialize};

use super::error::FileError;
use super::poses::PoseLayout;
use super::records::LANDMARK_COUNT;
use super::skeleton::StoredSkeleton;

/// One clip of a graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClipEntry {
    /// The name of the source file.
    pub name: String,
    /// The clip's range of global frame indices.
    pub frames: Range<usize>,
    /// The time of its first frame in the source file.
    #[serde(rename = "start")]
    pub start_seconds: f64,
    /// The frames per second of the source file.
    #[serde(rename = "file_rate")]
    pub source_frame_rate: f64,
    /// Whether the clip is the mirrored copy of its source.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "mirrored")]
    pub is_mirrored: bool,
    /// Whether the clip was retargeted from another skeleton.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "retargeted")]
    pub is_retargeted: bool,
}

impl ClipEntry {
    /// The name, with a suffix if the clip is mirrored.
    pub fn display_name(&self) -> String {
        if self.is_mirrored { format!("{} (mirrored)", self.name) } else { self.name.clone() }
    }

    /// Whether `name` refers to this clip. The match is case-insensitive; extension and directories are
    /// optional.
    pub fn matches_name(&self, name: &str) -> bool {
        let split_directories = |name: &str| {
            let name = name.trim().replace('\\', "/").to_lowercase();
            name.rsplit('/')
                .skip(1)
                .filter(|directory| *directory != ".")
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        Self::normalize_name(&self.name) == Self::normalize_name(name)
            && split_directories(&self.name).iter().zip(split_directories(name)).all(|(a, b)| *a == b)
    }

    /// Lowercases `name` and strips its directories and any clip format extension.
    pub(crate) fn normalize_name(name: &str) -> String {
        let file_name = name.trim().rsplit(['/', '\\']).next().unwrap_or(name).to_lowercase();
        let is_extension =
            |extension: &str| ["bvh", "amc", "glb", "gltf", "fbx", "csv", "npy", "npz"].contains(&extension);
        file_name
            .rsplit_once('.')
            .filter(|(_, extension)| is_extension(extension))
            .map_or(file_name.as_str(), |(stem, _)| stem)
            .to_owned()
    }

    /// Returns the time of `frame` in the source file, in seconds. `frame_rate` is the graph's.
    pub fn compute_source_time(&self, frame: usize, frame_rate: f64) -> f64 {
        self.start_seconds + (frame - self.frames.start) as f64 / frame_rate
    }

    /// Returns the frame nearest to `time` in the source file; `None` outside the clip. `frame_rate` is the
    /// graph's.
    pub fn find_frame(&self, time: Time, frame_rate: f64) -> Option<usize> {
        let seconds = time.to_seconds(self.source_frame_rate);
        let offset = ((seconds - self.start_seconds) * frame_rate).round().max(0.0) as usize;
        (seconds >= 0.0 && offset <= self.frames.len())
            .then(|| self.frames.start + offset.min(self.frames.len() - 1))
    }
}

/// An input file that could not be used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnusedFile {
    /// The file's name.
    pub name: String,
    /// The error message.
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Description {
    #[serde(rename = "rate")]
    frame_rate: f64,
    #[serde(rename = "space")]
    coordinate_system: CoordinateSystem,
    joints: StoredSkeleton,
    rig: Rig,
    /// The height of a planted foot's lowest joint, in metres.
    #[serde(rename = "sole")]
    pub sole_height: f32,
    /// The maximum pose distance of a regular transition, in metres.
    #[serde(rename = "near")]
    pub distance_threshold: f32,
    #[serde(rename = "poses")]
    pub pose_layout: PoseLayout,
    pub clips: Vec<ClipEntry>,
    pub labels: Vec<String>,
    #[serde(rename = "beacons")]
    pub landmarks: [usize; LANDMARK_COUNT],
    #[serde(rename = "unused")]
    pub unused_files: Vec<UnusedFile>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelDescription>,
}

/// The relation of the model section to the skeleton.
#[derive(Serialize, Deserialize)]
pub(crate) struct ModelDescription {
    /// The GLB file's node index of each joint.
    pub joint_nodes: Vec<usize>,
    #[serde(rename = "space")]
    pub coordinate_system: CoordinateSystem,
}

impl Description {
    /// A description of a character, with no clips yet.
    pub fn new(character: &Take, pose_layout: PoseLayout, sole_height: f32, distance_threshold: f32) -> Self {
        Self {
            frame_rate: character.clip.frame_rate(),
            coordinate_system: character.space,
            joints: StoredSkeleton::new(character.clip.skeleton()),
            rig: (*character.rig).clone(),
            sole_height,
            distance_threshold,
            pose_layout,
            clips: Vec::new(),
            labels: Vec::new(),
            landmarks: [0; LANDMARK_COUNT],
            unused_files: Vec::new(),
            model: None,
        }
    }

    /// Validates all indices and returns the character, with the model in `glb`, as a take with no frames.
    pub fn build_character(&self, frame_count: usize, glb: Vec<u8>) -> Result<Take, FileError> {
        const INCONSISTENT: FileError = FileError::Damaged("the description section is inconsistent");
        let skeleton = self.joints.build_skeleton(&self.rig).ok_or(INCONSISTENT)?;
        let contiguous_end = self.clips.iter().try_fold(0, |expected_start, clip| {
            (clip.frames.start == expected_start && clip.frames.end > expected_start)
                .then_some(clip.frames.end)
        });
        let is_valid = self.landmarks.iter().all(|&landmark| landmark < frame_count)
            && self.distance_threshold > 0.0
            && self.rig.height > 0.0
            && (1.0..=1000.0).contains(&self.frame_rate);
        if !is_valid || contiguous_end != Some(frame_count) || !self.pose_layout.is_valid_for(&skeleton) {
            return Err(INCONSISTENT);
        }
        let clip = Clip::from_rest_pose(Arc::new(skeleton), self.frame_rate, 0).map_err(|_| INCONSISTENT)?;
        let decode = |ModelDescription { joint_nodes, coordinate_system }: &ModelDescription| {
            (joint_nodes.len() == clip.skeleton().joint_count()).ok_or(INCONSISTENT)?;
            decode_model(EncodedModel {
                glb,
                joint_nodes: joint_nodes.clone(),
                coordinate_system: *coordinate_system,
            })
            .map_err(|_| FileError::Damaged("the model section is not a valid GLB file"))
        };
        let model = self.model.as_ref().map(decode).transpose()?.map(Arc::new);
        let character = Character::new(clip.skeleton().clone(), Arc::new(self.rig.clone()), model);
        Ok(Take::from_character("walk", Arc::new(character), clip, self.coordinate_system))
    }
}
