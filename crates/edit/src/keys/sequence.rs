//! User-facing keyframes. These types are also the schema of a keys file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use gambol_motion::Time;
use serde::Deserialize;

use super::VelocityCurve;
use crate::ik::settings::{Angles, Coordinates, Goal, JointSetting};

/// Keyframes and their interpolation settings. Lengths and axes are those of `clip`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyframeSequence {
    /// The clip that provides the skeleton. With no keys, it is the motion to retime.
    pub clip: PathBuf,
    /// Frames per second; the clip's by default.
    pub rate: Option<f64>,
    /// The default interpolation between keys.
    #[serde(default)]
    pub interpolation: Interpolation,
    /// The default rotation interpolation; if omitted, squad under cardinal and Hermite interpolation.
    pub rotations: Option<RotationInterpolation>,
    /// The tension of the cardinal spline: 0 is Catmull-Rom and 1 gives zero velocity at keys.
    #[serde(default)]
    pub tension: f32,
    /// The default velocity curve between keys.
    #[serde(default)]
    pub ease: VelocityCurve,
    /// Whether feet are locked.
    #[serde(default)]
    pub feet: FootMode,
    /// The keys, sorted by time.
    #[serde(default, rename = "key")]
    pub keys: Vec<Key>,
    /// Overrides of joints' degrees of freedom, stiffness and limits, for solving pins.
    #[serde(default, rename = "joint")]
    pub joints: Vec<JointSetting>,
    /// A velocity curve over the whole motion.
    pub retime: Option<RetimeOptions>,
}

impl KeyframeSequence {
    /// The paths of all referenced clips.
    pub fn clip_paths(&self) -> BTreeSet<&PathBuf> {
        self.keys.iter().filter_map(|key| key.clip.as_ref()).chain([&self.clip]).collect()
    }
}

/// One keyframe. Its initial pose is a frame of a clip, else the previous key, else the rest pose. Then its
/// angles and positions are applied, and finally its pins are solved.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    /// The time in the output clip.
    pub at: Time,
    /// The clip that `frame` refers to; the sequence's by default.
    pub clip: Option<PathBuf>,
    /// The time of the initial pose in that clip.
    pub frame: Option<Time>,
    /// Whether that pose is aligned to the previous key's ground position and heading.
    #[serde(default)]
    pub align: bool,
    /// Rotations from the rest pose, by joint name.
    #[serde(default)]
    pub angles: BTreeMap<String, Angles>,
    /// Translations in the parent's frame, by joint name.
    #[serde(default)]
    pub positions: BTreeMap<String, Coordinates>,
    /// IK goals.
    #[serde(default, rename = "pin")]
    pub pins: Vec<Goal>,
    /// Hermite tangents of translations, in lengths per second.
    #[serde(default)]
    pub velocity: BTreeMap<String, Coordinates>,
    /// Hermite tangents of rotations, in degrees per second about each joint's local axes.
    #[serde(default)]
    pub spin: BTreeMap<String, [f32; 3]>,
    /// The interpolation to the next key.
    pub interpolation: Option<Interpolation>,
    /// The rotation interpolation to the next key.
    pub rotations: Option<RotationInterpolation>,
    /// The velocity curve to the next key.
    pub ease: Option<VelocityCurve>,
}

/// The interpolation between two keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Interpolation {
    /// The pose is constant until the next key.
    Step,
    /// Linear interpolation.
    Linear,
    /// A cardinal spline: the tangent at each key is parallel to the chord between its neighbours.
    #[default]
    Cardinal,
    /// A cubic Hermite spline. Tangents are a key's `velocity` and `spin`, else those of its frame, else
    /// zero.
    Hermite,
}

/// The interpolation between two rotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RotationInterpolation {
    /// The shortest arc, at constant angular velocity.
    Slerp,
    /// A spherical cubic, whose angular velocity is continuous through keys.
    Squad,
}

/// Whether feet are locked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FootMode {
    /// A foot that no pin targets is locked while a key's pins are solved, and between two keys in which it
    /// has the same transform.
    #[default]
    Planted,
    /// Feet follow the interpolated joint rotations.
    Free,
}

/// Time warp settings.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RetimeOptions {
    /// The playback speed as a function of output time; 1 is the original speed.
    pub ease: VelocityCurve,
    /// The output duration. If given, all speeds are scaled to match it.
    pub duration: Option<Time>,
}
