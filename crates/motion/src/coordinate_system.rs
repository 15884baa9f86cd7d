//! Coordinate systems (unit and up axis) and conversion between them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Axis, Clip, QuantityError, Quat, Vec3};

/// A unit of length that motion files use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Unit {
    #[serde(rename = "mm")]
    Millimetre,
    #[serde(rename = "cm")]
    Centimetre,
    #[serde(rename = "in")]
    Inch,
    /// The unit of the CMU database: an inch divided by 0.45.
    #[serde(rename = "cmu")]
    Cmu,
    #[serde(rename = "dm")]
    Decimetre,
    #[serde(rename = "m")]
    Metre,
}

impl Unit {
    /// All units, in ascending order of length.
    pub const ALL: [Self; 6] =
        [Self::Millimetre, Self::Centimetre, Self::Inch, Self::Cmu, Self::Decimetre, Self::Metre];

    /// The unit's length in metres.
    pub fn metres(self) -> f64 {
        [0.001, 0.01, 0.0254, 0.0254 / 0.45, 0.1, 1.0][self as usize]
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["mm", "cm", "in", "cmu", "dm", "m"][*self as usize])
    }
}

impl FromStr for Unit {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        match text.trim().to_lowercase().replace("meter", "metre").trim_end_matches('s') {
            "mm" | "millimetre" => Ok(Self::Millimetre),
            "cm" | "centimetre" => Ok(Self::Centimetre),
            "in" | "inch" | "inche" => Ok(Self::Inch),
            "cmu" => Ok(Self::Cmu),
            "dm" | "decimetre" => Ok(Self::Decimetre),
            "m" | "metre" => Ok(Self::Metre),
            _ => Err(QuantityError::new(text, "a unit", "mm, cm, in, cmu, dm or m")),
        }
    }
}

/// The unit and up axis of a set of coordinates. Every coordinate system is right-handed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CoordinateSystem {
    /// The unit of length.
    pub unit: Unit,
    /// The up axis.
    pub up: Axis,
}

impl CoordinateSystem {
    /// Metres with Y up: the coordinate system that algorithms operate in.
    pub const STANDARD: Self = Self { unit: Unit::Metre, up: Axis::Y };

    /// Converts a direction to `target`. Z up maps to Y up as in Blender: -Y becomes +Z.
    #[inline]
    pub fn convert_direction(self, target: Self, v: Vec3) -> Vec3 {
        let v = match self.up {
            Axis::X => Vec3::new(-v.y, v.x, v.z),
            Axis::Y => v,
            Axis::Z => Vec3::new(v.x, v.z, -v.y),
        };
        match target.up {
            Axis::X => Vec3::new(v.y, -v.x, v.z),
            Axis::Y => v,
            Axis::Z => Vec3::new(v.x, -v.z, v.y),
        }
    }

    /// Converts a length to `target`.
    #[inline]
    pub fn convert_length(self, target: Self, length: f32) -> f32 {
        (f64::from(length) * (self.unit.metres() / target.unit.metres())) as f32
    }

    /// Converts a point to `target`.
    #[inline]
    pub fn convert_point(self, target: Self, point: Vec3) -> Vec3 {
        self.convert_direction(target, point).map(|length| self.convert_length(target, length))
    }

    /// Converts per-axis scale factors to `target`.
    #[inline]
    pub fn convert_scale(self, target: Self, scale: Vec3) -> Vec3 {
        self.convert_direction(target, scale)
            .component_mul(&self.convert_direction(target, Vec3::repeat(1.0)))
    }

    /// Converts a rotation to `target`.
    #[inline]
    pub fn convert_rotation(self, target: Self, rotation: Quat) -> Quat {
        Quat::new_unchecked(nalgebra::Quaternion::from_parts(
            rotation.w,
            self.convert_direction(target, rotation.imag()),
        ))
    }
}

impl Clip {
    /// Converts the motion and the rest pose between coordinate systems. Every joint's local axes rotate with
    /// the world axes, so an upright rest pose stays upright. The skeleton's channels are unchanged.
    pub fn convert_coordinate_system(&mut self, from: CoordinateSystem, to: CoordinateSystem) {
        if from != to {
            self.map_values(
                |translation| from.convert_point(to, translation),
                |rotation| from.convert_rotation(to, rotation),
                |scale| from.convert_scale(to, scale),
            );
        }
    }

    /// Scales the skeleton and the root motion uniformly by `factor`.
    pub fn scale(&mut self, factor: f32) {
        self.map_values(|translation| translation * factor, |rotation| rotation, |scale| scale);
    }
}
