//! Parsing of lengths and times with units: `5cm`, `1.5s`, `45f`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::{QuantityError, Unit};

/// A finite length: `5cm`, `0.05m`, or a unitless number in the clip's unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Length {
    /// The parsed number, in `unit`.
    pub value: f64,
    /// The parsed unit; `None` means the clip's unit.
    pub unit: Option<Unit>,
}

impl Length {
    /// Converts to metres. A unitless length is interpreted in `clip_unit`.
    pub fn to_metres(self, clip_unit: Unit) -> f32 {
        (self.value * self.unit.unwrap_or(clip_unit).metres()) as f32
    }

    /// Converts to `clip_unit`.
    pub fn to_unit(self, clip_unit: Unit) -> f64 {
        self.value * (self.unit.unwrap_or(clip_unit).metres() / clip_unit.metres())
    }
}

/// A finite time or duration: `1.5s`, or `45f` with zero-based frames.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Time {
    Seconds(f64),
    Frames(f64),
}

impl Time {
    /// Converts to seconds at `frame_rate` frames per second.
    pub fn to_seconds(self, frame_rate: f64) -> f64 {
        match self {
            Self::Seconds(seconds) => seconds,
            Self::Frames(frames) => frames / frame_rate,
        }
    }

    /// Converts to fractional frames at `frame_rate` frames per second.
    pub fn to_frames(self, frame_rate: f64) -> f64 {
        match self {
            Self::Seconds(seconds) => seconds * frame_rate,
            Self::Frames(frames) => frames,
        }
    }
}

/// Splits `1,5 cm` into 1.5 and `cm`.
fn split_number_and_suffix(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let number = text.trim_end_matches(char::is_alphabetic);
    let value: f64 = number.trim().replace(',', ".").parse().ok()?;
    (value as f32).is_finite().then(|| (value, text[number.len()..].to_lowercase()))
}

impl FromStr for Length {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let length = split_number_and_suffix(text).and_then(|(value, suffix)| {
            let unit = if suffix.is_empty() { None } else { Some(suffix.parse().ok()?) };
            Some(Self { value, unit })
        });
        length
            .ok_or_else(|| QuantityError::new(text, "a length", "5cm, 0.05m or a number in the clip's units"))
    }
}

impl FromStr for Time {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let time = split_number_and_suffix(text).and_then(|(value, suffix)| match suffix.as_str() {
            "s" | "sec" | "second" | "seconds" => Some(Self::Seconds(value)),
            "ms" => Some(Self::Seconds(value / 1000.0)),
            "min" => Some(Self::Seconds(value * 60.0)),
            "f" | "frame" | "frames" => Some(Self::Frames(value)),
            "" if value == 0.0 => Some(Self::Frames(0.0)),
            _ => None,
        });
        time.ok_or_else(|| QuantityError::new(text, "a time", "seconds as 1.5s or frames as 45f"))
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.value)?;
        self.unit.map_or(Ok(()), |unit| write!(f, "{unit}"))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seconds(seconds) => write!(f, "{seconds}s"),
            Self::Frames(frames) => write!(f, "{frames}f"),
        }
    }
}

/// Deserializes a quantity from a string or a unitless number, with the command line's parser.
fn deserialize_quantity<'de, D: Deserializer<'de>, T: FromStr<Err = QuantityError>>(
    deserializer: D,
) -> Result<T, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a number, or a number with its unit in quotes")]
    enum RawQuantity {
        Number(f64),
        Text(String),
    }
    let text = match RawQuantity::deserialize(deserializer)? {
        RawQuantity::Number(number) => number.to_string(),
        RawQuantity::Text(text) => text,
    };
    text.parse().map_err(de::Error::custom)
}

impl serde::Serialize for Length {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_quantity(deserializer)
    }
}

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_quantity(deserializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn length_parses_any_unit_and_defaults_to_clip_unit() {
        let parse_metres = |text: &str| text.parse::<Length>().map(|length| length.to_metres(Unit::Inch));
        for text in ["5cm", "0.05m", " 50 MM", "0,5dm", "5e-2 meters"] {
            assert_eq!(parse_metres(text), Ok(0.05), "{text}");
        }
        assert_eq!(parse_metres("10"), Ok(0.254));
        assert!(["", "cm", "5 parsecs", "nan", "1e99"].iter().all(|text| parse_metres(text).is_err()));
    }

    #[test]
    fn time_requires_unit_unless_zero() {
        assert_eq!("1.5s".parse::<Time>().unwrap().to_frames(30.0), 45.0);
        assert_eq!("45F".parse::<Time>().unwrap().to_seconds(30.0), 1.5);
        assert_eq!("0".parse(), Ok(Time::Frames(0.0)));
        assert!("45".parse::<Time>().is_err());
    }
}
