//! Inference of the uniform time grid on which an animation's keyframes are sampled.

use super::SceneError;

/// Uniformly spaced sample times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Timeline {
    /// The time of frame 0, in seconds.
    pub start: f64,
    /// Frames per second.
    frame_rate: f64,
    pub frame_count: usize,
    /// Maximum distance in seconds at which a key counts as coincident with a frame.
    pub tolerance: f64,
    /// Key count of the densest curve.
    max_key_count: usize,
}

/// Frame rate used when the file gives no indication of one.
const DEFAULT_FRAME_RATE: f64 = 30.0;
/// Uniformly spaced keys below this rate are treated as key poses rather than captured frames.
const MIN_CAPTURE_FRAME_RATE: f64 = 10.0;
/// Frame rates that 3D packages offer; the candidates for decimated or manually set keys.
const COMMON_FRAME_RATES: [f64; 13] = [
    30.0,
    24.0,
    25.0,
    60.0,
    50.0,
    48.0,
    NTSC_FACTOR * 30.0,
    NTSC_FACTOR * 24.0,
    NTSC_FACTOR * 60.0,
    90.0,
    100.0,
    120.0,
    240.0,
];
const NTSC_FACTOR: f64 = 1000.0 / 1001.0;

impl Timeline {
    /// A timeline of one frame.
    pub const SINGLE_FRAME: Self =
        Self { start: 0.0, frame_rate: DEFAULT_FRAME_RATE, frame_count: 1, tolerance: 0.0, max_key_count: 1 };

    /// Creates a timeline from the first key to the last, at a frame rate that puts every key on a frame if
    /// one exists. Each curve is a list of ascending times; `declared_rate` is the rate that the file
    /// declares.
    pub fn from_key_times(curves: &[&[f64]], declared_rate: Option<f64>) -> Self {
        let declared_rate = declared_rate.filter(|rate| gambol_motion::Clip::check_frame_rate(*rate).is_ok());
        let curves: Vec<&[f64]> =
            curves.iter().copied().filter(|times| times.last() > times.first()).collect();
        let Some(densest) = curves.iter().max_by_key(|times| times.len()) else {
            return Self { frame_rate: declared_rate.unwrap_or(DEFAULT_FRAME_RATE), ..Self::SINGLE_FRAME };
        };
        let start = curves.iter().map(|times| times[0]).fold(f64::INFINITY, f64::min);
        let end = curves.iter().map(|times| times[times.len() - 1]).fold(f64::NEG_INFINITY, f64::max);
        let mean_rate = (densest.len() - 1) as f64 / (densest[densest.len() - 1] - densest[0]);

        let mut candidate_rates: Vec<f64> = declared_rate.into_iter().collect();
        if mean_rate.round() >= MIN_CAPTURE_FRAME_RATE {
            candidate_rates.extend([mean_rate.round(), (mean_rate / NTSC_FACTOR).round() * NTSC_FACTOR]);
        }
        if declared_rate.is_none() {
            candidate_rates.extend(COMMON_FRAME_RATES);
        }
        let create_timeline = |rate: f64, tolerance: f64| {
            let frame_count = (((end - start - tolerance) * rate).ceil() as usize).saturating_add(1);
            Self {
                start,
                frame_rate: rate,
                frame_count,
                tolerance: tolerance.min(0.25 / rate),
                max_key_count: densest.len(),
            }
        };
        // Times are stored as `f32` at best, and rounded to milliseconds by some exporters.
        let rounding_error = 1e-6 + 2.0 * f64::from(f32::EPSILON) * start.abs().max(end.abs());
        let exact = candidate_rates.iter().map(|&rate| create_timeline(rate, rounding_error));
        let rounded = candidate_rates
            .iter()
            .map(|&rate| create_timeline(rate, rounding_error + 1e-3_f64.min(0.1 / rate)));
        let nonstandard =
            (mean_rate >= MIN_CAPTURE_FRAME_RATE).then(|| create_timeline(mean_rate, rounding_error));
        let contains_all_keys = |timeline: &Self| {
            curves.iter().flat_map(|times| times.iter()).all(|&time| {
                let frame = (time - start) * timeline.frame_rate;
                (frame - frame.round()).abs() <= timeline.tolerance * timeline.frame_rate
            })
        };
        (exact.chain(nonstandard.filter(|_| densest.len() > 3)).chain(rounded))
            .find(contains_all_keys)
            .unwrap_or_else(|| {
                create_timeline(select_fallback_frame_rate(densest, mean_rate, declared_rate), rounding_error)
            })
    }

    /// Estimates the frame rate of `step_count` steps that span `seconds`, which may be rounded. Snaps to an
    /// integer or NTSC rate that is consistent with it.
    pub fn estimate_frame_rate(step_count: usize, seconds: f64) -> f64 {
        let mean_rate = step_count as f64 / seconds;
        let duration_error = |rate: &f64| (step_count as f64 / rate - seconds).abs();
        let (integer_rate, ntsc_rate) = (mean_rate.round(), (mean_rate / NTSC_FACTOR).round() * NTSC_FACTOR);
        let find_within = |tolerance: f64| {
            [integer_rate, ntsc_rate]
                .into_iter()
                .find(|rate| duration_error(rate) <= tolerance.min(0.02 * seconds))
        };
        find_within(2e-6).or_else(|| find_within(1.1e-3)).unwrap_or(mean_rate)
    }

    /// Restricts the timeline to `start_time..=end_time`, unless that leaves fewer than two frames.
    pub fn crop(self, start_time: f64, end_time: f64) -> Self {
        let first_frame = ((start_time - self.start) * self.frame_rate).round().max(0.0);
        let last_frame =
            ((end_time - self.start) * self.frame_rate).round().min(self.frame_count as f64 - 1.0);
        if first_frame < last_frame {
            Self {
                start: self.start + first_frame / self.frame_rate,
                frame_count: (last_frame - first_frame) as usize + 1,
                ..self
            }
        } else {
            self
        }
    }

    /// Returns frames per second, corrected for the drift of an exporter that accumulated a rounded frame
    /// time.
    pub fn compute_frame_rate(&self) -> f64 {
        let standard_rates = [self.frame_rate.round(), (self.frame_rate / NTSC_FACTOR).round() * NTSC_FACTOR];
        standard_rates
            .into_iter()
            .find(|rate| (rate / self.frame_rate - 1.0).abs() < 1e-4)
            .unwrap_or(self.frame_rate)
    }

    /// Fails if the keys are so sparse that a key time must be corrupt.
    pub fn check_density(self) -> Result<Self, SceneError> {
        let is_dense = self.frame_count <= self.max_key_count.saturating_mul(1000).max(100_000);
        is_dense.then_some(self).ok_or(SceneError::TooSparse { frame_count: self.frame_count })
    }

    /// Converts a time of the file to seconds from frame 0, at the rate of [`Self::compute_frame_rate`].
    pub fn to_clip_seconds(self, seconds: f64) -> f64 {
        (seconds - self.start) * (self.frame_rate / self.compute_frame_rate())
    }

    /// Returns the time of `frame` in seconds.
    pub fn frame_to_seconds(&self, frame: usize) -> f64 {
        self.start + frame as f64 / self.frame_rate
    }
}

/// Selects the frame rate for keys that lie on no grid: the mean rate if the timestamps only jitter,
/// otherwise the declared rate, because exporters add subframe keys where a curve has high curvature.
fn select_fallback_frame_rate(densest: &[f64], mean_rate: f64, declared_rate: Option<f64>) -> f64 {
    let uniform_step_count =
        densest.windows(2).filter(|pair| ((pair[1] - pair[0]) * mean_rate - 1.0).abs() < 0.25).count();
    match declared_rate {
        Some(declared_rate) if uniform_step_count * 10 < (densest.len() - 1) * 9 => declared_rate,
        _ => mean_rate.round().clamp(declared_rate.unwrap_or(DEFAULT_FRAME_RATE), 1e5),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_key_times(frames: impl IntoIterator<Item = usize>, rate: f64) -> Vec<f64> {
        frames.into_iter().map(|frame| f64::from((frame as f64 / rate) as f32)).collect()
    }

    fn infer_rate_and_frame_count(times: &[f64], declared_rate: Option<f64>) -> (f64, usize) {
        let timeline = Timeline::from_key_times(&[times, &[0.0]], declared_rate);
        (timeline.compute_frame_rate(), timeline.frame_count)
    }

    #[test]
    fn uniform_keys_yield_their_frame_rate_at_any_length() {
        for rate in [12.0, 24.0, NTSC_FACTOR * 30.0, 30.0, 120.0, 250.0] {
            for key_count in [2, 7, 500_000] {
                assert_eq!(
                    infer_rate_and_frame_count(&create_key_times(1..=key_count, rate), None),
                    (rate, key_count)
                );
            }
        }
        let (rate, frame_count) = infer_rate_and_frame_count(&create_key_times(0..100, 31.25), None);
        assert!((rate - 31.25).abs() < 1e-4 && frame_count == 100);
    }

    #[test]
    fn decimated_and_rounded_keys_yield_the_original_frame_rate() {
        assert_eq!(infer_rate_and_frame_count(&create_key_times([0, 7, 13, 48], 24.0), None), (24.0, 49));
        assert_eq!(
            infer_rate_and_frame_count(&create_key_times(0..5000, 1.0 / 0.008333), None),
            (120.0, 5000)
        );
        assert_eq!(infer_rate_and_frame_count(&create_key_times([0, 1, 2], 1.0), None), (30.0, 61));
        assert_eq!(infer_rate_and_frame_count(&[0.0, 0.033, 0.067, 0.1, 0.133, 0.167, 0.2], None), (30.0, 7));
    }

    #[test]
    fn denser_keys_override_the_declared_frame_rate() {
        assert_eq!(infer_rate_and_frame_count(&create_key_times(0..5, 2.0), Some(2.0)), (2.0, 5));
        assert_eq!(infer_rate_and_frame_count(&create_key_times(0..50, 120.0), Some(30.0)), (120.0, 50));
    }

    #[test]
    fn subframe_keys_do_not_change_the_declared_frame_rate() {
        let mut times = create_key_times(0..=6, 30.0);
        times.extend([0.04, 0.045, 0.05, 0.052, 0.06, 0.11]);
        times.sort_by(f64::total_cmp);
        assert_eq!(infer_rate_and_frame_count(&times, Some(30.0)), (30.0, 7));
        let jittery: Vec<f64> =
            (0..=90).map(|frame| (f64::from(frame) + 0.11 * f64::from(frame % 3)) / 90.0).collect();
        assert_eq!(infer_rate_and_frame_count(&jittery, Some(30.0)), (90.0, 91));
    }

    #[test]
    fn irregular_keys_are_sampled_through_the_last_key() {
        assert_eq!(infer_rate_and_frame_count(&[0.0, 0.3141, 1.0077], None), (30.0, 32));
    }

    #[test]
    fn crop_is_clamped_to_the_key_range() {
        let timeline = Timeline::from_key_times(&[&create_key_times(0..=60, 30.0)], None);
        assert_eq!((timeline.crop(1.0, 5.0).start, timeline.crop(1.0, 5.0).frame_count), (1.0, 31));
        assert_eq!(timeline.crop(0.0, 0.0), timeline);
    }
}
