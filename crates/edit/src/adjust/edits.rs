//! User-facing constraints. These types are also the schema of an edits file.

use gambol_motion::{Time, TimeRange};
use serde::Deserialize;

use crate::ik::settings::{Angles, Coordinates, Goal, JointSetting};

/// All constraints on a clip. Lengths, axes and frame numbers are those of the clip's file.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Edits {
    /// The time before and after a constraint in which the motion may change.
    pub radius: Time,
    /// The behaviour of feet that no constraint targets.
    pub feet: FootMode,
    /// Position and rotation constraints.
    #[serde(rename = "pin")]
    pub pins: Vec<Pin>,
    /// Joints to keep stationary.
    #[serde(rename = "hold")]
    pub holds: Vec<Hold>,
    /// Intervals of static balance.
    #[serde(rename = "balance")]
    pub balances: Vec<Balance>,
    /// Overrides of joints' degrees of freedom, stiffness and limits.
    #[serde(rename = "joint")]
    pub joints: Vec<JointSetting>,
}

impl Default for Edits {
    fn default() -> Self {
        Self {
            radius: Time::Seconds(0.6),
            feet: FootMode::default(),
            pins: Vec::new(),
            holds: Vec::new(),
            balances: Vec::new(),
            joints: Vec::new(),
        }
    }
}

/// The behaviour of feet that no constraint targets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FootMode {
    /// Feet keep their captured trajectories in both stance and swing.
    #[default]
    Paths,
    /// Feet are locked during stance and follow the body during swing.
    Planted,
    /// Feet follow the body.
    Free,
}

/// A position or rotation constraint on a joint, or on a point attached to it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "PinTable")]
pub struct Pin {
    /// The time or interval.
    pub at: TimeRange,
    /// The end effector and its target.
    pub goal: Goal,
    /// Overrides the default radius.
    pub radius: Option<Time>,
}

/// The flat TOML form of a [`Pin`]; `serde(flatten)` would accept unknown keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PinTable {
    joint: String,
    point: Option<Coordinates>,
    at: TimeRange,
    position: Option<Coordinates>,
    #[serde(rename = "move")]
    shift: Option<Coordinates>,
    rotation: Option<Angles>,
    turn: Option<Angles>,
    weight: Option<f32>,
    radius: Option<Time>,
}

impl From<PinTable> for Pin {
    fn from(table: PinTable) -> Self {
        let PinTable { joint, point, at, position, shift, rotation, turn, weight, radius } = table;
        Self { at, radius, goal: Goal { joint, point, position, shift, rotation, turn, weight } }
    }
}

/// Keeps a joint stationary: at the target of a pin on it within the interval, or else at its transform on
/// the first frame.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    /// The joint's name.
    pub joint: String,
    /// An offset in the joint's local frame; this point is held instead of the joint's origin.
    pub point: Option<Coordinates>,
    /// The interval; the whole clip by default.
    #[serde(default)]
    pub at: TimeRange,
    /// The transform components to hold.
    #[serde(default)]
    pub keep: HoldMode,
    /// The weight relative to other constraints. A weight of 1 equals ten pins.
    pub weight: Option<f32>,
    /// Overrides the default radius.
    pub radius: Option<Time>,
}

/// The transform components that a [`Hold`] constrains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum HoldMode {
    #[default]
    Both,
    Position,
    Rotation,
}

/// Keeps the centre of mass over the support polygon of the planted feet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Balance {
    /// The interval; the whole clip by default.
    pub at: TimeRange,
    /// The weight relative to other constraints. A weight of 1 equals ten pins.
    pub weight: Option<f32>,
    /// Overrides the default radius.
    pub radius: Option<Time>,
}
