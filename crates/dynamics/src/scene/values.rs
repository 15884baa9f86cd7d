//! Value types shared by the scene settings.

use gambol_motion::Vec3;
use rand::RngExt;
use rand_pcg::Pcg64;
use serde::Deserialize;

/// A constant, or a piecewise linear curve that is clamped outside its keys.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a number, a colour such as \"#ff8800\", or curve keys such as [[0, 1], [0.5, 2]]"
)]
pub enum Curve<T = f32> {
    /// A constant value.
    Fixed(T),
    /// Pairs of parameter and value, in ascending order. The parameter is a time, or a fraction of a lifetime
    /// or length.
    Keys(Vec<(f32, T)>),
}

impl<T: Copy + Default> Curve<T> {
    /// Returns the key values on either side of `time`, and the interpolation parameter between them.
    fn find_segment(&self, time: f32) -> (T, T, f32) {
        let keys = match self {
            Self::Fixed(value) => return (*value, *value, 0.0),
            Self::Keys(keys) => keys,
        };
        let next_index = keys.partition_point(|key| key.0 <= time);
        match (keys[..next_index].last(), keys.get(next_index)) {
            (Some(from), Some(to)) => (from.1, to.1, (time - from.0) / (to.0 - from.0)),
            (from, to) => from.or(to).map_or_else(Default::default, |key| (key.1, key.1, 0.0)),
        }
    }

    pub(crate) fn to_values(&self) -> Vec<T> {
        match self {
            Self::Fixed(value) => vec![*value],
            Self::Keys(keys) => keys.iter().map(|key| key.1).collect(),
        }
    }

    pub(crate) fn has_sorted_keys(&self) -> bool {
        let Self::Keys(keys) = self else { return true };
        !keys.is_empty() && keys.iter().all(|key| key.0.is_finite()) && keys.is_sorted_by_key(|key| key.0)
    }
}

impl Curve {
    /// Evaluates the curve at `time`.
    pub fn evaluate(&self, time: f32) -> f32 {
        let (from, to, t) = self.find_segment(time);
        from + (to - from) * t
    }

    pub(crate) fn compute_max_magnitude(&self) -> f32 {
        self.to_values().into_iter().fold(0.0, |max, value| value.abs().max(max))
    }
}

impl Curve<Colour> {
    /// Evaluates the curve at `time`, interpolating in sRGB.
    pub fn evaluate(&self, time: f32) -> Colour {
        let (Colour(from), Colour(to), t) = self.find_segment(time);
        Colour(
            [0, 1, 2].map(|channel| {
                (f32::from(from[channel]) * (1.0 - t) + f32::from(to[channel]) * t).round() as u8
            }),
        )
    }
}

/// Red, green and blue in sRGB, written `"#rrggbb"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Colour(pub [u8; 3]);

impl TryFrom<String> for Colour {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let digits = text.trim().trim_start_matches('#');
        let number = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 6);
        let [_, rgb @ ..] = number
            .ok_or(format!("{text:?} is not a colour; expected hex RGB such as \"#ff8800\""))?
            .to_be_bytes();
        Ok(Self(rgb))
    }
}

/// A constant, or a random value that is sampled per particle or strand.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a number, or a range such as { mean = 2, spread = 0.5 }"
)]
#[allow(missing_docs)]
pub enum RandomValue {
    Fixed(f32),
    /// Uniformly distributed in `mean` ± `spread`.
    Range {
        mean: f32,
        spread: f32,
    },
}

impl RandomValue {
    /// The minimum and maximum value.
    pub(crate) fn bounds(self) -> [f32; 2] {
        match self {
            Self::Fixed(value) => [value; 2],
            Self::Range { mean, spread } => [mean - spread.abs(), mean + spread.abs()],
        }
    }

    pub(crate) fn sample(self, rng: &mut Pcg64) -> f32 {
        match self {
            Self::Fixed(value) => value,
            Self::Range { mean, spread } => mean + spread * (2.0 * rng.random::<f32>() - 1.0),
        }
    }
}

/// A frame on the body, or in world space if neither `part` nor `joint` is set.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Anchor {
    /// A body part identified by the rig analysis. Its axes are X left, Y up, Z forward.
    pub part: Option<BodyPart>,
    /// A joint name. The anchor uses that joint's local axes.
    pub joint: Option<String>,
    /// Offset in metres at the reference body height. In world space it is relative to the floor at the
    /// origin.
    pub offset: [f32; 3],
}

impl Anchor {
    pub(crate) fn is_on_body(&self) -> bool {
        self.part.is_some() || self.joint.is_some()
    }
}

/// A body part of a humanoid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum BodyPart {
    /// The middle of the skull.
    Head,
    /// Midway between the shoulders.
    Chest,
    /// Midway between the hips.
    Pelvis,
    LeftHand,
    RightHand,
    LeftFoot,
    RightFoot,
}

/// A group of colliders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum CollisionGroup {
    Floor,
    /// The union of `Head`, `Trunk`, `Arms` and `Legs`.
    Body,
    Head,
    Trunk,
    Arms,
    Legs,
}

/// Normalizes a direction setting. A zero vector gives +Y.
pub(crate) fn normalize_direction(direction: [f32; 3]) -> Vec3 {
    Vec3::from(direction).try_normalize(1e-9).unwrap_or_else(Vec3::y)
}
