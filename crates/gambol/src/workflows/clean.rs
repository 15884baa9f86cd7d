//! Artifact repair, with metrics before and after.

use gambol_edit::check::{ArtifactKind, check_take};
use gambol_edit::clean::{GapOptions, JitterOptions, PlantOptions, SpikeOptions, clean_take};
use gambol_files::OpenOptions;
use gambol_motion::{Length, Take, Time};
use serde::{Deserialize, Serialize};

use super::check::{CheckOptions, NamedArtifact, QualitySummary};
use crate::{BatchOptions, BatchReport, Context, Error, Result};

/// The maximum number of long gaps that get a warning each.
const MAX_GAP_WARNING_COUNT: usize = 3;

/// A stage of cleaning. They run in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CleanStage {
    /// Drops a synthetic rest frame.
    RestFrame,
    /// Fills missing values and dropouts.
    Gaps,
    /// Repairs spikes and flips.
    Spikes,
    /// Removes jitter.
    Jitter,
    /// Aligns the clip to the floor, and removes foot penetration.
    Floor,
    /// Locks planted feet.
    Feet,
}

/// Options of cleaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CleanOptions {
    /// The stages to skip.
    pub skip: Vec<CleanStage>,
    /// If not empty, the only stages to run.
    pub only: Vec<CleanStage>,
    /// The maximum duration of a frozen range that is filled; 1 s by default. Longer runs of missing values
    /// are filled with a warning.
    pub max_gap: Option<Time>,
    /// The maximum duration of a spike, and never under three frames; 0.1 s by default.
    pub max_spike: Option<Time>,
    /// From 0.1 to 10. Above the default of 1, smaller spikes are repaired too.
    pub sensitivity: f32,
    /// From 0.1 to 10: a factor on the smoothing that the measured noise calls for.
    pub smoothing: f32,
    /// A planted foot that slides further is not locked; by default 25 cm for a body of 1.7 m.
    pub max_slide: Option<Length>,
    /// The ground to align to.
    pub ground: CheckOptions,
}

impl Default for CleanOptions {
    fn default() -> Self {
        Self {
            skip: Vec::new(),
            only: Vec::new(),
            max_gap: None,
            max_spike: None,
            sensitivity: 1.0,
            smoothing: 1.0,
            max_slide: None,
            ground: CheckOptions::default(),
        }
    }
}

impl CleanOptions {
    fn validate(&self) -> Result<()> {
        for (parameter, factor) in [("sensitivity", self.sensitivity), ("smoothing", self.smoothing)] {
            let problem = format!("must be from 0.1 to 10, got {factor}; the `skip` option disables a stage");
            (0.1..=10.0).contains(&factor).ok_or(Error::invalid_option(parameter, problem))?;
        }
        let seconds = [self.max_gap, self.max_spike].map(|time| time.map(|time| time.to_seconds(1.0)));
        let values = [
            ("max_gap", seconds[0]),
            ("max_spike", seconds[1]),
            ("max_slide", self.max_slide.map(|length| length.value)),
        ];
        match values.into_iter().find(|(_, value)| value.is_some_and(|value| value.is_nan() || value <= 0.0))
        {
            Some((parameter, _)) => Err(Error::invalid_option(parameter, "must be positive")),
            None => Ok(()),
        }
    }

    /// Converts times and lengths to the seconds and metres of `take`.
    pub(crate) fn resolve(&self, take: &Take) -> Result<gambol_edit::clean::CleanOptions> {
        self.validate()?;
        let is_enabled =
            |stage| !self.skip.contains(&stage) && (self.only.is_empty() || self.only.contains(&stage));
        let to_seconds = |time: Option<Time>, default| {
            time.map_or(default, |time| time.to_seconds(take.clip.frame_rate()) as f32)
        };
        let gaps = GapOptions { max_seconds: to_seconds(self.max_gap, GapOptions::default().max_seconds) };
        let spikes = SpikeOptions {
            sensitivity: self.sensitivity,
            max_seconds: to_seconds(self.max_spike, SpikeOptions::default().max_seconds),
        };
        let max_slide = self.max_slide.map_or(PlantOptions::default().max_slide, |length| {
            length.to_metres(take.space.unit) / take.rig.scale()
        });
        Ok(gambol_edit::clean::CleanOptions {
            keeps_rest_frame: !is_enabled(CleanStage::RestFrame),
            gaps: is_enabled(CleanStage::Gaps).then_some(gaps),
            spikes: is_enabled(CleanStage::Spikes).then_some(spikes),
            jitter: is_enabled(CleanStage::Jitter).then_some(JitterOptions { strength: self.smoothing }),
            ground: is_enabled(CleanStage::Floor).then_some(self.ground.resolve(take)),
            feet: is_enabled(CleanStage::Feet).then_some(PlantOptions { max_slide }),
        })
    }
}

/// What cleaning did to one take.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct CleanReport {
    /// The take's name.
    pub file: String,
    /// The path that a batch wrote it to.
    pub output: Option<String>,
    pub dropped_rest_frame: bool,
    /// The vertical offset that was applied, in metres.
    #[serde(rename = "raised")]
    pub height_offset: f32,
    /// The mean further displacement of the joints, in metres.
    #[serde(rename = "moved")]
    pub mean_displacement: f32,
    pub before: QualitySummary,
    pub after: QualitySummary,
}

impl Context {
    /// Cleans `take`, which may have gaps.
    pub fn clean(&self, take: Take, options: &CleanOptions) -> Result<(Take, CleanReport)> {
        let (stages, ground, had_rest_frame) =
            (options.resolve(&take)?, options.ground.resolve(&take), take.has_rest_frame);
        let before = QualitySummary::from_report(&check_take(&take, ground));
        let result = clean_take(take, &stages)?;
        let take = result.take;
        let long_gaps =
            result.repairs.unrepaired.iter().filter(|artifact| artifact.kind == ArtifactKind::Missing);
        for gap in long_gaps.take(MAX_GAP_WARNING_COUNT) {
            let gap = NamedArtifact::new(gap, take.clip.skeleton());
            self.warn(&take.name, format!("a long gap was filled and may be inaccurate: {gap}"));
        }
        let report = CleanReport {
            file: take.name.clone(),
            output: None,
            dropped_rest_frame: had_rest_frame && !take.has_rest_frame,
            height_offset: result.height_offset,
            mean_displacement: result.mean_displacement,
            before,
            after: QualitySummary::from_report(&check_take(&take, ground)),
        };
        Ok((take, report))
    }

    /// Cleans every clip of `batch`.
    pub fn clean_files(
        &self,
        batch: &BatchOptions,
        options: &CleanOptions,
    ) -> Result<BatchReport<CleanReport>> {
        options.validate()?;
        self.edit_files(
            "Cleaning",
            batch,
            &OpenOptions { keep_gaps: true, ..batch.open.clone() },
            |take, job| {
                let (take, report) = self.clean(take, options)?;
                Ok((take, CleanReport { output: Some(job.output.path().display().to_string()), ..report }))
            },
        )
    }
}
