//! Mapping of table rows to frames.

use gambol_motion::Clip;
use gambol_motion::math::median;

use crate::Diagnostic;
use crate::scene::Timeline;
use crate::table::{Row, Table};

/// The columns that hold a row's timestamp.
#[derive(Clone, Copy)]
pub(super) struct TimeColumns {
    frame: Option<usize>,
    /// Column index, and seconds per unit.
    time: Option<(usize, f64)>,
}

/// Frame number and time of a row. A field is 0 if the table has no column for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Timestamp {
    pub frame: f64,
    pub seconds: f64,
}

/// The frame index assigned to each timestamp.
pub(super) struct FrameAssignment {
    pub frame_indices: Vec<usize>,
    pub frame_count: usize,
    pub frame_rate: Option<f64>,
}

/// A table with more frames per timestamp than this is rejected as corrupt.
const MAX_FRAMES_PER_TIMESTAMP: usize = 20;

impl TimeColumns {
    pub fn from_table(table: &Table<'_>) -> Self {
        let time = table
            .find_column("seconds|time|t|timestamp|time_s|time_sec|time_ms|timestamp_ms|milliseconds|ms");
        let seconds_per_unit = |column: usize| {
            let name = table.header()[column].to_lowercase();
            if name.trim_end_matches([')', ']']).ends_with("ms") || name.contains("milli") {
                1e-3
            } else {
                1.0
            }
        };
        let frame = table.find_column("frame|frames|frame_id|frame_index|frame_idx|frame_number|frame_no");
        Self { frame, time: time.map(|column| (column, seconds_per_unit(column))) }
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.frame.into_iter().chain(self.time.map(|time| time.0))
    }

    pub fn parse_timestamp(&self, row: &Row<'_>) -> Result<Timestamp, Diagnostic> {
        Ok(Timestamp {
            frame: self.frame.map_or(Ok(0.0), |column| row.parse_number(column))?,
            seconds: self
                .time
                .map_or(Ok(0.0), |(column, unit)| row.parse_number(column).map(|time| time * unit))?,
        })
    }

    /// The value that identifies and orders timestamps: the frame number if present, otherwise the time.
    pub fn sort_key(&self, timestamp: &Timestamp) -> f64 {
        if self.frame.is_some() { timestamp.frame } else { timestamp.seconds }
    }

    /// Assigns frame indices to distinct `timestamps`, given in any order. Frames with no timestamp are gaps.
    pub fn assign_frames(
        &self,
        timestamps: &[Timestamp],
        point_count: usize,
    ) -> Result<FrameAssignment, Diagnostic> {
        if self.columns().next().is_none() || timestamps.len() < 2 {
            return Ok(FrameAssignment {
                frame_indices: (0..timestamps.len()).collect(),
                frame_count: timestamps.len(),
                frame_rate: None,
            });
        }
        let sort_key = |timestamp: &Timestamp| self.sort_key(timestamp);
        let mut order: Vec<usize> = (0..timestamps.len()).collect();
        order.sort_by(|&a, &b| sort_key(&timestamps[a]).total_cmp(&sort_key(&timestamps[b])));
        let steps =
            order.windows(2).map(|pair| sort_key(&timestamps[pair[1]]) - sort_key(&timestamps[pair[0]]));
        if let Some(duplicate) = steps.clone().position(|step| step == 0.0) {
            let error = Diagnostic::new(format!(
                "the frame or time {} occurs twice",
                sort_key(&timestamps[order[duplicate]])
            ));
            return Err(error.with_help("store one motion of one subject per table"));
        }
        // Rounding each step separately keeps timestamp jitter from drifting or mapping two rows to one
        // frame.
        let median_step = f64::from(median(steps.clone().map(|step| step as f32)).unwrap_or(1.0));
        let (mut frame_indices, mut last_frame) = (vec![0; timestamps.len()], 0_usize);
        for (&index, step) in order[1..].iter().zip(steps) {
            last_frame = last_frame.saturating_add(((step / median_step - 0.1).round() as usize).max(1));
            frame_indices[index] = last_frame;
        }
        if last_frame / MAX_FRAMES_PER_TIMESTAMP > timestamps.len() {
            return Err(Diagnostic::new(
                "the frame numbers or times are too sparse: nearly all frames would be gaps",
            ));
        }
        Clip::check_size(last_frame + 1, point_count).map_err(Diagnostic::new)?;
        let duration = timestamps[order[order.len() - 1]].seconds - timestamps[order[0]].seconds;
        Ok(FrameAssignment {
            frame_indices,
            frame_count: last_frame + 1,
            frame_rate: (duration > 0.0).then(|| Timeline::estimate_frame_rate(last_frame, duration)),
        })
    }
}
