//! Blends, joins and loops.

use gambol_edit::blend::{BlendOptions, BlendResult, ClipTiming};
use gambol_edit::join::{JoinOptions, JoinResult, Transition};
use gambol_edit::looping::{LoopOptions, LoopResult, Period};
use gambol_edit::normalize::FrameTime;
use gambol_files::Output;
use gambol_motion::Take;
use serde::Serialize;

use crate::{BatchOptions, BatchReport, Context, Error, Result};

/// Pose distance in metres, at the reference body height, above which a transition is visible at any blend
/// length.
const VISIBLE_POSE_DISTANCE: f32 = 0.12;

/// The length of a blend, and what it used of each take.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct BlendReport {
    #[serde(rename = "frames")]
    pub frame_count: usize,
    pub seconds: f64,
    /// One per take that is not an additive layer.
    pub clips: Vec<SourceRange>,
}

/// The range of a source take that a result uses.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct SourceRange {
    pub clip: String,
    pub start: FrameTime,
    pub end: FrameTime,
}

/// The length of a join, and its transitions.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct JoinReport {
    #[serde(rename = "frames")]
    pub frame_count: usize,
    pub seconds: f64,
    /// One per pair of adjacent takes.
    pub transitions: Vec<Transition>,
}

/// The cycle that a loop repeats.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct LoopReport {
    /// The take's name.
    pub clip: String,
    /// The path that a batch wrote it to.
    pub output: Option<String>,
    #[serde(rename = "frames")]
    pub frame_count: usize,
    #[serde(flatten)]
    pub period: Period,
}

impl Context {
    /// Blends two or more takes. `chart_output` gets a PNG plot of the frame distances and the warp path.
    pub fn blend(
        &self,
        takes: &[Take],
        options: &BlendOptions,
        chart_output: Option<&Output>,
    ) -> Result<(Take, BlendReport)> {
        let BlendResult { take, timings } = gambol_edit::blend::blend(takes, options)?;
        if let Some(output) = chart_output {
            crate::error::match_extension(output.path(), &["png"])?;
            let problem = "has no warp path to plot, because layers are not time-warped";
            (timings.len() > 1).ok_or(Error::invalid_option("chart_output", problem))?;
            let chart = gambol_picture::warp_chart(&timings[0], &timings[1..])?;
            output.save_with(|sink| chart.write_png(sink).map_err(Error::from))?;
        }
        let compute_range = |timing: &ClipTiming| {
            let [start, end] = [0, timing.source_frames.len() - 1]
                .map(|frame| timing.to_file_time(timing.source_frames[frame]));
            SourceRange { clip: timing.name().to_owned(), start, end }
        };
        let clips = timings.iter().map(compute_range).collect();
        let report =
            BlendReport { frame_count: take.clip.frame_count(), seconds: take.clip.duration(), clips };
        Ok((take, report))
    }

    /// Concatenates two or more takes, and warns of transitions that may be visible.
    pub fn join(&self, takes: &[Take], options: &JoinOptions) -> Result<(Take, JoinReport)> {
        let JoinResult { take, transitions } = gambol_edit::join::join(takes, options)?;
        for (transition, [from, to]) in transitions.iter().zip(takes.array_windows()) {
            if transition.distance > VISIBLE_POSE_DISTANCE * take.rig.scale() {
                let (from, to, centimetres) = (&from.name, &to.name, 100.0 * transition.distance);
                self.warn("", format!(
                    "{from} and {to} differ by {centimetres:.0} cm in pose and velocity at the cut, which may be \
                     visible; insert a transitional clip between them"
                ));
            }
        }
        let report =
            JoinReport { frame_count: take.clip.frame_count(), seconds: take.clip.duration(), transitions };
        Ok((take, report))
    }

    /// Makes a cycle of `take` loop, and warns of a seam that may be visible.
    pub fn make_loop(&self, take: &Take, options: &LoopOptions) -> Result<(Take, LoopReport)> {
        let LoopResult { take, period } = gambol_edit::looping::make_loop(take, options)?;
        if period.distance > VISIBLE_POSE_DISTANCE * take.rig.scale() {
            let centimetres = 100.0 * period.distance;
            self.warn(
                &take.name,
                format!("the ends of the cycle are {centimetres:.0} cm apart, which may be visible"),
            );
        }
        let report = LoopReport {
            clip: take.name.clone(),
            output: None,
            frame_count: take.clip.frame_count(),
            period,
        };
        Ok((take, report))
    }

    /// Makes every clip of `batch` loop.
    pub fn loop_files(&self, batch: &BatchOptions, options: &LoopOptions) -> Result<BatchReport<LoopReport>> {
        self.edit_files("Looping", batch, &batch.open, |take, job| {
            let (take, report) = self.make_loop(&take, options)?;
            Ok((take, LoopReport { output: Some(job.output.path().display().to_string()), ..report }))
        })
    }
}
