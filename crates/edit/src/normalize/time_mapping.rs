//! Conversion between user-specified file times and frames of the normalized motion.

use gambol_motion::{Clip, Take, Time};
use serde::Serialize;

use super::SynthesisError;

/// A time in a file, measured from its first frame even if that is a rest frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FrameTime {
    /// Index of the nearest frame of the file.
    pub frame: usize,
    /// The time in seconds.
    pub seconds: f64,
}

/// Maps between the time base of a file and that of its normalized motion, which has no rest frame and may be
/// resampled.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TimeMapping {
    pub name: String,
    file_frame_rate: f64,
    file_last_frame: usize,
    skipped_frames: f64,
    frame_rate: f64,
    last_frame: f64,
}

impl TimeMapping {
    /// Creates the mapping for `motion`, which was normalized from `file`.
    pub fn new(file: &Take, motion: &Clip) -> Self {
        Self {
            name: file.name.clone(),
            file_frame_rate: file.clip.frame_rate(),
            file_last_frame: file.clip.frame_count() - 1,
            skipped_frames: f64::from(u8::from(file.has_rest_frame)),
            frame_rate: motion.frame_rate(),
            last_frame: (motion.frame_count() - 1) as f64,
        }
    }

    /// Creates the identity mapping for a result, which has no file yet.
    pub fn for_result(frame_count: usize, frame_rate: f64) -> Self {
        let (name, last_frame) = ("the result".to_owned(), frame_count - 1);
        Self {
            name,
            file_frame_rate: frame_rate,
            file_last_frame: last_frame,
            skipped_frames: 0.0,
            frame_rate,
            last_frame: last_frame as f64,
        }
    }

    /// Converts a file time to a fractional frame of the motion. `parameter` names the time in the error.
    pub fn to_fractional_frame(
        &self,
        time: Time,
        parameter: impl Into<String>,
    ) -> Result<f64, SynthesisError> {
        let (frame, duration) =
            (time.to_frames(self.file_frame_rate), self.file_last_frame as f64 / self.file_frame_rate);
        // Accept the printed end time, which is rounded to 0.01 s.
        let tolerance = if matches!(time, Time::Seconds(_)) { 0.0051 * self.file_frame_rate } else { 0.0 };
        if !(0.0..=self.file_last_frame as f64 + tolerance).contains(&frame) {
            let (parameter, clip) = (parameter.into(), self.name.clone());
            return Err(SynthesisError::TimeOutOfRange {
                parameter,
                time,
                clip,
                duration,
                last_frame: self.file_last_frame,
            });
        }
        Ok(((frame - self.skipped_frames) * self.frame_rate / self.file_frame_rate)
            .clamp(0.0, self.last_frame))
    }

    /// Converts a file time to the nearest frame index of the motion.
    pub fn to_nearest_frame(
        &self,
        time: Time,
        parameter: impl Into<String>,
    ) -> Result<usize, SynthesisError> {
        Ok(self.to_fractional_frame(time, parameter)?.round() as usize)
    }

    /// Converts a fractional frame of the motion to a file time.
    pub fn to_file_time(&self, frame: f64) -> FrameTime {
        let seconds = frame / self.frame_rate + self.skipped_frames / self.file_frame_rate;
        FrameTime {
            frame: ((seconds * self.file_frame_rate).round() as usize).min(self.file_last_frame),
            seconds,
        }
    }
}

/// Converts a duration to frames, and fails unless it is positive. `parameter` names it in the error.
pub(crate) fn convert_positive_duration(
    time: Time,
    frame_rate: f64,
    parameter: &'static str,
) -> Result<f64, SynthesisError> {
    Some(time.to_frames(frame_rate))
        .filter(|&frames| frames > 0.0)
        .ok_or(SynthesisError::NonPositiveDuration { parameter, time })
}
