//! User-facing goals and joint settings: joints by name, angles in degrees, and the file's units and axes.

use std::fmt;

use gambol_motion::{
    Axis, ClipError, CoordinateSystem, Length, Quat, Take, Time, Transform, UnknownJointError, Vec3,
};
use serde::Deserialize;

use super::body::rotation_axes;
use super::{Body, IkError, JointDofs, JointLimit, JointType, Orientation, Position, Term};

/// The maximum magnitude of a position, in metres. Beyond it, `f32` cannot resolve millimetres.
const MAX_DISTANCE_METRES: f32 = 1e5;

/// An invalid setting and its key path.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{kind}")]
pub struct SettingError {
    /// The table keys and array indices of the setting, such as `pin`, `0`, `joint`.
    pub key: Vec<String>,
    /// The cause.
    pub kind: SettingErrorKind,
}

/// The cause of a [`SettingError`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum SettingErrorKind {
    #[error(transparent)]
    UnknownJoint(#[from] UnknownJointError),
    #[error("{time} is outside the clip, which runs from 0f to {last_frame}f ({seconds:.3}s)")]
    OutsideClip { time: Time, last_frame: usize, seconds: f64 },
    #[error("invalid {parameter}: {value}; it must lie between {min} and {max}")]
    OutOfRange { parameter: &'static str, value: f32, min: f32, max: f32 },
    #[error("`{0}` and `{1}` are mutually exclusive; remove one")]
    ConflictingKeys(&'static str, &'static str),
    /// The setting is incomplete or inconsistent; the message includes the remedy.
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Ik(#[from] IkError),
    #[error(transparent)]
    Clip(#[from] ClipError),
}

impl<T: Into<SettingErrorKind>> From<T> for SettingError {
    fn from(kind: T) -> Self {
        Self { key: Vec::new(), kind: kind.into() }
    }
}

/// Prepends a key to an error's key path.
pub(crate) trait KeyContext<T> {
    fn with_key(self, key: impl fmt::Display) -> Result<T, SettingError>;
}

impl<T, E: Into<SettingError>> KeyContext<T> for Result<T, E> {
    fn with_key(self, key: impl fmt::Display) -> Result<T, SettingError> {
        self.map_err(|error| {
            let mut error = error.into();
            error.key.insert(0, key.to_string());
            error
        })
    }
}

pub(crate) fn reject_setting<T>(message: impl Into<String>) -> Result<T, SettingError> {
    Err(SettingErrorKind::Invalid(message.into()).into())
}

pub(crate) fn check_range(
    parameter: &'static str,
    value: f32,
    [min, max]: [f32; 2],
) -> Result<f32, SettingErrorKind> {
    if (min..=max).contains(&value) {
        Ok(value)
    } else {
        Err(SettingErrorKind::OutOfRange { parameter, value, min, max })
    }
}

pub(crate) fn resolve_weight(weight: Option<f32>) -> Result<f32, SettingError> {
    check_range("weight", weight.unwrap_or(1.0), [*Term::WEIGHT_RANGE.start(), *Term::WEIGHT_RANGE.end()])
        .with_key("weight")
}

/// Converts `time` to a fractional frame. A time that rounds to the first or last frame is in range.
pub(crate) fn resolve_frame(take: &Take, time: Time) -> Result<f64, SettingErrorKind> {
    let Some(last_frame) = take.clip.frame_count().checked_sub(1) else {
        return Err(SettingErrorKind::Invalid("the clip has no frames".into()));
    };
    let frame = time.to_frames(take.clip.frame_rate());
    if (0.0..=last_frame as f64).contains(&frame.round()) {
        Ok(frame.clamp(0.0, last_frame as f64))
    } else {
        Err(SettingErrorKind::OutsideClip { time, last_frame, seconds: take.clip.duration() })
    }
}

/// X, Y and Z along the file's axes, each in the file's unit unless it has a unit suffix.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<Length>")]
pub struct Coordinates(pub [Length; 3]);

impl TryFrom<Vec<Length>> for Coordinates {
    type Error = String;

    fn try_from(lengths: Vec<Length>) -> Result<Self, String> {
        let count = lengths.len();
        lengths.try_into().map(Self).map_err(|_| format!("expected three lengths (X, Y, Z), got {count}"))
    }
}

impl From<Vec3> for Coordinates {
    fn from(vector: Vec3) -> Self {
        Self([vector.x, vector.y, vector.z].map(|value| Length { value: value.into(), unit: None }))
    }
}

impl Coordinates {
    /// Converts to metres with Y up.
    pub(crate) fn to_standard(self, coordinate_system: CoordinateSystem) -> Result<Vec3, SettingErrorKind> {
        let metres = Vec3::from(self.0.map(|length| length.to_metres(coordinate_system.unit)));
        check_range("distance in metres", metres.norm(), [0.0, MAX_DISTANCE_METRES])?;
        Ok(coordinate_system.convert_direction(CoordinateSystem::STANDARD, metres))
    }
}

/// A rotation about the file's axes.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<f32>")]
pub enum Angles {
    /// Euler angles in degrees about X, Y and Z, composed in the order of the joint's channels.
    Degrees(Vec3),
    /// Written as X, Y, Z, W.
    Quaternion(Quat),
}

impl TryFrom<Vec<f32>> for Angles {
    type Error = &'static str;

    fn try_from(numbers: Vec<f32>) -> Result<Self, &'static str> {
        match numbers[..] {
            _ if !numbers.iter().all(|number| number.abs() < 1e6) => {
                Err("each angle must be a number of degrees with a magnitude below 1e6")
            }
            [x, y, z] => Ok(Self::Degrees(Vec3::new(x, y, z))),
            [x, y, z, w] if (x * x + y * y + z * z + w * w - 1.0).abs() < 0.1 => {
                Ok(Self::Quaternion(Quat::new_normalize(nalgebra::Quaternion::new(w, x, y, z))))
            }
            _ => Err("expected three Euler angles in degrees (X, Y, Z) or a unit quaternion (X, Y, Z, W)"),
        }
    }
}

impl Angles {
    /// Converts to a rotation with Y up, in the channel order of `joint`.
    pub(crate) fn to_standard(self, take: &Take, joint: usize) -> Quat {
        let rotation = match self {
            Self::Quaternion(rotation) => rotation,
            Self::Degrees(degrees) => {
                let channel_axes = rotation_axes(take.clip.skeleton().channels(joint));
                let is_missing =
                    |axis: &Axis| !channel_axes.clone().any(|channel_axis| channel_axis == *axis);
                let order =
                    channel_axes.clone().chain([Axis::Z, Axis::X, Axis::Y].into_iter().filter(is_missing));
                let axis_rotation = |axis: Axis| {
                    Quat::from_scaled_axis(axis.unit_vector() * degrees[axis as usize].to_radians())
                };
                order.map(axis_rotation).fold(Quat::identity(), |outer, inner| outer * inner)
            }
        };
        take.space.convert_rotation(CoordinateSystem::STANDARD, rotation)
    }
}

/// The target position and rotation of an end effector.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    /// The joint's name.
    pub joint: String,
    /// An offset in the joint's local frame; the goal applies to this point instead of the joint's origin.
    pub point: Option<Coordinates>,
    /// The target position in world space.
    pub position: Option<Coordinates>,
    /// The target position, as an offset from the point's current position.
    #[serde(rename = "move")]
    pub shift: Option<Coordinates>,
    /// The target rotation in world space.
    pub rotation: Option<Angles>,
    /// The target rotation, as a rotation about the world axes applied to the current one.
    pub turn: Option<Angles>,
    /// The weight relative to conflicting goals; 1 by default.
    pub weight: Option<f32>,
}

/// A target value, absolute or relative to the reference pose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TargetValue<T> {
    Absolute(T),
    Relative(T),
}

/// A [`Goal`] resolved against a skeleton, in metres with Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Target {
    pub joint: usize,
    pub point: Vec3,
    pub position: Option<TargetValue<Vec3>>,
    pub rotation: Option<TargetValue<Quat>>,
    pub weight: f32,
}

impl Goal {
    pub(crate) fn resolve_target(&self, take: &Take) -> Result<Target, SettingError> {
        let joint = take.clip.skeleton().find(&self.joint).with_key("joint")?;
        let position = match (self.position, self.shift) {
            (Some(_), Some(_)) => {
                return Err(SettingErrorKind::ConflictingKeys("position", "move")).with_key("move");
            }
            (Some(position), None) => {
                Some(TargetValue::Absolute(position.to_standard(take.space).with_key("position")?))
            }
            (None, Some(offset)) => {
                Some(TargetValue::Relative(offset.to_standard(take.space).with_key("move")?))
            }
            (None, None) => None,
        };
        let rotation = match (self.rotation, self.turn) {
            (Some(_), Some(_)) => {
                return Err(SettingErrorKind::ConflictingKeys("rotation", "turn")).with_key("turn");
            }
            (Some(angles), None) => Some(TargetValue::Absolute(angles.to_standard(take, joint))),
            (None, delta) => delta.map(|angles| TargetValue::Relative(angles.to_standard(take, joint))),
        };
        if position.is_none() && rotation.is_none() {
            return reject_setting("the goal has no target; set `position`, `move`, `rotation` or `turn`");
        }
        let point = self.point.map(|point| point.to_standard(take.space)).transpose().with_key("point")?;
        Ok(Target {
            joint,
            point: point.unwrap_or_default(),
            position,
            rotation,
            weight: resolve_weight(self.weight)?,
        })
    }
}

impl Target {
    /// The point's target position, given the joint's world transform in the reference pose.
    pub fn compute_position(&self, reference_transform: Transform) -> Option<Vec3> {
        self.position.map(|aim| match aim {
            TargetValue::Absolute(position) => position,
            TargetValue::Relative(offset) => reference_transform.transform_point(self.point) + offset,
        })
    }

    /// The joint's target rotation, given its world transform in the reference pose.
    pub fn compute_rotation(&self, reference_transform: Transform) -> Option<Quat> {
        self.rotation.map(|aim| match aim {
            TargetValue::Absolute(rotation) => rotation,
            TargetValue::Relative(delta) => delta * reference_transform.rotation,
        })
    }

    /// Returns the position term and the orientation term, each if it has a target.
    pub fn build_terms(&self, reference_transform: Transform) -> impl Iterator<Item = Term> + use<> {
        let Self { joint, point, weight, .. } = *self;
        let position = self
            .compute_position(reference_transform)
            .map(|goal| Term::goal(Position { joint, point, goal }));
        let rotation =
            self.compute_rotation(reference_transform).map(|goal| Term::goal(Orientation { joint, goal }));
        position.into_iter().chain(rotation).map(move |term| term.with_weight_factor(weight))
    }
}

/// Overrides of one joint's degrees of freedom, stiffness and limit.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JointSetting {
    /// The joint's name.
    pub name: String,
    /// Whether the joint is fixed.
    #[serde(default)]
    pub locked: bool,
    /// A factor on the default stiffness.
    pub stiffness: Option<f32>,
    /// Makes the joint a hinge about this local axis.
    pub hinge: Option<Axis>,
    /// The hinge's minimum and maximum angle from the rest pose, in degrees.
    pub range: Option<[f32; 2]>,
    /// The maximum angle from the rest pose about any axis, in degrees.
    pub cone: Option<f32>,
}

impl JointSetting {
    fn apply(&self, take: &Take, body: &mut Body) -> Result<(), SettingError> {
        let joint_dofs = body.joint_mut(take.clip.skeleton().find(&self.name).with_key("name")?);
        let factor =
            check_range("stiffness", self.stiffness.unwrap_or(1.0), [0.001, 1000.0]).with_key("stiffness")?;
        joint_dofs.stiffness *= factor;
        joint_dofs.translation_stiffness =
            joint_dofs.translation_stiffness.map(|stiffness| stiffness * factor);
        if let Some(axis) = self.hinge {
            (joint_dofs.joint_type, joint_dofs.limit) = (
                JointType::Hinge(
                    take.space.convert_direction(CoordinateSystem::STANDARD, axis.unit_vector()),
                ),
                None,
            );
        }
        match (self.range, self.cone) {
            (Some(_), Some(_)) => {
                return Err(SettingErrorKind::ConflictingKeys("range", "cone")).with_key("cone");
            }
            (Some(_), None) if self.hinge.is_none() => {
                return reject_setting("`range` requires an axis; add `hinge = \"x\"`, \"y\" or \"z\"")
                    .with_key("range");
            }
            (Some([min, max]), None) => {
                let min = check_range("minimum angle", min, [-360.0, 360.0]).with_key("range")?;
                let max = check_range("maximum angle", max, [min, min + 360.0]).with_key("range")?;
                joint_dofs.limit = Some(JointLimit::Range { min: min.to_radians(), max: max.to_radians() });
            }
            (None, Some(cone)) => {
                let cone = check_range("cone angle", cone, [0.0, 180.0]).with_key("cone")?;
                joint_dofs.limit = Some(JointLimit::Cone(cone.to_radians()));
            }
            (None, None) => {}
        }
        if self.locked {
            *joint_dofs = JointDofs::FIXED;
        }
        Ok(())
    }
}

/// Builds the whole-body model of `take` and applies `settings`.
pub(crate) fn build_body(take: &Take, settings: &[JointSetting]) -> Result<Body, SettingError> {
    let mut body = Body::of(take);
    for (index, setting) in settings.iter().enumerate() {
        setting.apply(take, &mut body).with_key(index).with_key("joint")?;
    }
    Ok(body)
}
