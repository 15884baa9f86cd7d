//! A closed interval of a clip's time, with its text form.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{QuantityError, Time};

/// A closed interval of time: `1s..2s`, `..45f`, or `45f` for a single time. The default, `..`, is the whole
/// clip.
///
/// The bounds may differ in unit, so their order is checked only where the frame rate is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeRange {
    /// The first time; the start of the clip if `None`.
    pub start: Option<Time>,
    /// The last time, inclusive; the end of the clip if `None`.
    pub end: Option<Time>,
}

impl TimeRange {
    /// Creates the range from `start` to `end`, inclusive.
    pub const fn new(start: Time, end: Time) -> Self {
        Self { start: Some(start), end: Some(end) }
    }

    /// Whether both bounds are omitted.
    pub const fn is_unbounded(&self) -> bool {
        self.start.is_none() && self.end.is_none()
    }

    /// Returns the time if both bounds are given and equal, in the same unit.
    pub fn as_single_time(&self) -> Option<Time> {
        self.start.filter(|_| self.start == self.end)
    }
}

impl From<Time> for TimeRange {
    fn from(time: Time) -> Self {
        Self::new(time, time)
    }
}

impl FromStr for TimeRange {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let Some((start, end)) = text.split_once("..") else {
            return text.parse::<Time>().map(Self::from);
        };
        let parse_bound = |text: &str| (!text.trim().is_empty()).then(|| text.parse()).transpose();
        Ok(Self { start: parse_bound(start)?, end: parse_bound(end)? })
    }
}

impl fmt::Display for TimeRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(time) = self.as_single_time() {
            return write!(f, "{time}");
        }
        let [start, end] = [self.start, self.end].map(|bound| bound.map_or_default(|time| time.to_string()));
        write!(f, "{start}..{end}")
    }
}

impl Serialize for TimeRange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for TimeRange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A bare number is parsed too, so that the error reports the missing unit.
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a time such as \"45f\", or an interval such as \"1s..2s\"")]
        enum RawTimeRange {
            Number(f64),
            Text(String),
        }
        match RawTimeRange::deserialize(deserializer)? {
            RawTimeRange::Number(number) => number.to_string().parse(),
            RawTimeRange::Text(text) => text.parse(),
        }
        .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde::de::IntoDeserializer;

    use super::*;

    #[test]
    fn parses_single_times_and_closed_or_open_ranges() {
        let (seconds, frames) = (Time::Seconds(1.5), Time::Frames(60.0));
        assert_eq!("60f".parse(), Ok(TimeRange::new(frames, frames)));
        assert_eq!("1.5s .. 60f".parse(), Ok(TimeRange::new(seconds, frames)));
        assert_eq!("1.5s.. ".parse(), Ok(TimeRange { start: Some(seconds), end: None }));
        assert_eq!("..60f".parse(), Ok(TimeRange { start: None, end: Some(frames) }));
        for text in ["", "45", "1..2s", "1s..2s..3s"] {
            assert!(text.parse::<TimeRange>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn display_and_serialization_round_trip() {
        for text in ["45f", "1s..2s", "1s..1f", "..3f", "0.5s..", ".."] {
            let range: TimeRange = text.parse().unwrap();
            assert_eq!(range.to_string(), text);
            // serde implements `Serializer` for a formatter.
            assert_eq!(fmt::from_fn(|f| range.serialize(f)).to_string(), text);
            assert_eq!(TimeRange::deserialize(text.into_deserializer()), Ok::<_, de::value::Error>(range));
        }
    }

    #[test]
    fn deserializes_a_bare_number_only_if_it_is_zero() {
        let deserialize = |number: u32| -> Result<_, de::value::Error> {
            TimeRange::deserialize(number.into_deserializer())
        };
        assert_eq!(deserialize(0), Ok(Time::Frames(0.0).into()));
        assert!(deserialize(45).unwrap_err().to_string().contains("frames as 45f"));
    }
}
