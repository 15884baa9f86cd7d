//! Velocity curves for easing: playback speed as a function of time.

use std::str::FromStr;

use serde::Deserialize;

/// Piecewise linear speed over normalized time, 0 to 1. Progress is its integral, so it is continuous and
/// monotonic.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "RawVelocityCurve")]
pub struct VelocityCurve {
    /// Time and speed, from time 0 to time 1.
    points: Vec<[f64; 2]>,
    /// The integral of the speed up to each point.
    distances: Vec<f64>,
}

/// An invalid velocity curve.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum VelocityCurveError {
    #[error("invalid velocity curve {0:?}; expected none, in, out, in-out, or speeds such as 1, 0.25, 1")]
    InvalidSyntax(String),
    #[error("speeds must lie between 0 and 1e6, and at least one must be positive")]
    InvalidSpeed,
    #[error("the times of a velocity curve must be in ascending order and lie between 0 and 1")]
    InvalidTime,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a name such as \"in-out\", a list of speeds, or a list of [time, speed] pairs"
)]
enum RawVelocityCurve {
    Name(String),
    Speed(f64),
    Speeds(Vec<f64>),
    Points(Vec<[f64; 2]>),
}

impl VelocityCurve {
    /// The curve through `[time, speed]` points. The speed is constant before the first and after the last.
    pub fn from_points(points: &[[f64; 2]]) -> Result<Self, VelocityCurveError> {
        let (Some(first), Some(last)) = (points.first(), points.last()) else {
            return Err(VelocityCurveError::InvalidSpeed);
        };
        let points = [&[[0.0, first[1]]], points, &[[1.0, last[1]]]].concat();
        if !points.is_sorted_by(|a, b| a[0] <= b[0]) {
            return Err(VelocityCurveError::InvalidTime);
        }
        let mut distances = vec![0.0];
        for (index, pair) in points.windows(2).enumerate() {
            distances.push(distances[index] + (pair[1][0] - pair[0][0]) * pair[0][1].midpoint(pair[1][1]));
        }
        let curve = Self { points, distances };
        let is_valid =
            curve.points.iter().all(|[_, speed]| (0.0..=1e6).contains(speed)) && curve.mean_speed() > 0.0;
        if is_valid { Ok(curve) } else { Err(VelocityCurveError::InvalidSpeed) }
    }

    /// The curve through `speeds` at uniformly spaced times.
    pub fn from_speeds(speeds: &[f64]) -> Result<Self, VelocityCurveError> {
        let interval_count = speeds.len().saturating_sub(1).max(1) as f64;
        Self::from_points(
            &(0..)
                .zip(speeds)
                .map(|(step, &speed)| [f64::from(step) / interval_count, speed])
                .collect::<Vec<_>>(),
        )
    }

    /// The average speed.
    pub fn mean_speed(&self) -> f64 {
        self.distances[self.distances.len() - 1]
    }

    /// The fraction of the total distance that is covered at normalized `time`.
    pub fn compute_progress(&self, time: f64) -> f64 {
        let time = time.clamp(0.0, 1.0);
        let next = self.points.partition_point(|point| point[0] <= time);
        let Some(&[[start_time, start_speed], [end_time, end_speed]]) =
            self.points.get(next.saturating_sub(1)..=next)
        else {
            return 1.0;
        };
        let speed = start_speed + (end_speed - start_speed) * (time - start_time) / (end_time - start_time);
        (self.distances[next - 1] + (time - start_time) * start_speed.midpoint(speed)) / self.mean_speed()
    }
}

impl Default for VelocityCurve {
    fn default() -> Self {
        Self { points: vec![[0.0, 1.0], [1.0, 1.0]], distances: vec![0.0, 1.0] }
    }
}

impl FromStr for VelocityCurve {
    type Err = VelocityCurveError;

    /// Parses a curve name or comma-separated speeds.
    fn from_str(text: &str) -> Result<Self, VelocityCurveError> {
        match text.trim().to_lowercase().as_str() {
            "none" => Ok(Self::default()),
            "in" => Self::from_speeds(&[0.0, 2.0]),
            "out" => Self::from_speeds(&[2.0, 0.0]),
            "in-out" => Self::from_speeds(&[0.0, 2.0, 0.0]),
            speeds => {
                let speeds: Result<Vec<f64>, _> =
                    speeds.split(',').map(|speed| speed.trim().parse()).collect();
                Self::from_speeds(&speeds.map_err(|_| VelocityCurveError::InvalidSyntax(text.to_owned()))?)
            }
        }
    }
}

impl TryFrom<RawVelocityCurve> for VelocityCurve {
    type Error = VelocityCurveError;

    fn try_from(raw: RawVelocityCurve) -> Result<Self, VelocityCurveError> {
        match raw {
            RawVelocityCurve::Name(name) => name.parse(),
            RawVelocityCurve::Speed(speed) => Self::from_speeds(&[speed]),
            RawVelocityCurve::Speeds(speeds) => Self::from_speeds(&speeds),
            RawVelocityCurve::Points(points) => Self::from_points(&points),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn named_curves_are_parabolas() {
        for (name, expected) in [("none", 0.25), ("in", 0.0625), ("out", 0.4375), ("In-Out", 0.125)] {
            let curve: VelocityCurve = name.parse().unwrap();
            assert_eq!((curve.compute_progress(0.25), curve.mean_speed()), (expected, 1.0), "{name}");
        }
    }

    #[test]
    fn speed_is_constant_outside_points() {
        let curve = VelocityCurve::from_points(&[[0.5, 1.0], [0.5, 3.0]]).unwrap();
        assert_eq!([0.25, 0.5, 0.75].map(|time| curve.compute_progress(time)), [0.125, 0.25, 0.625]);
    }

    #[test]
    fn rejects_invalid_speeds_and_times() {
        for text in ["0,0", "1,-1,1", "nan", "inf", "", "smooth"] {
            assert!(text.parse::<VelocityCurve>().is_err(), "{text}");
        }
        assert_eq!(
            VelocityCurve::from_points(&[[0.6, 1.0], [0.4, 1.0]]),
            Err(VelocityCurveError::InvalidTime)
        );
        assert_eq!(
            VelocityCurve::from_points(&[[0.0, 1.0], [2.0, 1.0]]),
            Err(VelocityCurveError::InvalidTime)
        );
    }

    proptest! {
        #[test]
        fn progress_is_monotonic_from_zero_to_one(speeds in prop::collection::vec(0.01f64..5.0, 1..8)) {
            let curve = VelocityCurve::from_speeds(&speeds).unwrap();
            let samples: Vec<f64> =
                (0..=50).map(|step| curve.compute_progress(f64::from(step) / 50.0)).collect();
            prop_assert!(samples.is_sorted() && samples[0] == 0.0 && samples[50] == 1.0);
        }
    }
}
