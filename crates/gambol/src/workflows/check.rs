//! Artifact detection, with reports that name their joints.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use gambol_edit::check::{
    Artifact, ArtifactKind, Fingerprint, Ground, Magnitude, QualityMetrics, check_take, find_duplicates,
};
use gambol_files::{ContactRows, OpenOptions};
use gambol_motion::{Contacts, Length, Skeleton, Take};
use serde::{Deserialize, Serialize};

use crate::{BatchReport, Context, Result};

/// The ground that a take is expected on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckOptions {
    /// The floor's height; 0 by default.
    pub floor: Option<Length>,
    /// Whether the ground has no steps or slopes, so that a stance above the floor is an artifact.
    pub is_flat: bool,
}

impl CheckOptions {
    pub(super) fn resolve(&self, take: &Take) -> Ground {
        Ground {
            height: self.floor.map_or(0.0, |floor| floor.to_metres(take.space.unit)),
            is_flat: self.is_flat,
        }
    }
}

/// The artifacts of one take.
#[derive(Clone, Debug, Serialize)]
#[allow(missing_docs)]
pub struct CheckReport {
    /// The take's name.
    pub file: String,
    #[serde(rename = "frames")]
    pub frame_count: usize,
    #[serde(flatten)]
    pub summary: QualitySummary,
    /// The earlier take of the same batch that has the same frames.
    pub duplicate_of: Option<String>,
    /// Sorted by first frame.
    #[serde(rename = "faults")]
    pub artifacts: Vec<NamedArtifact>,

    #[serde(skip)]
    fingerprint: Fingerprint,
}

impl CheckReport {
    /// Checks `take`, and also returns the contacts that the foot metrics used.
    pub(crate) fn from_take(take: &Take, options: &CheckOptions) -> (Self, Contacts) {
        let report = check_take(take, options.resolve(take));
        let named = Self {
            file: take.name.clone(),
            frame_count: take.clip.frame_count(),
            summary: QualitySummary::from_report(&report),
            duplicate_of: None,
            artifacts: report
                .artifacts
                .iter()
                .map(|artifact| NamedArtifact::new(artifact, take.clip.skeleton()))
                .collect(),

            fingerprint: report.fingerprint,
        };
        (named, report.contacts)
    }

    /// Whether the take has an artifact or is a duplicate.
    pub fn has_artifacts(&self) -> bool {
        !self.artifacts.is_empty() || self.duplicate_of.is_some()
    }
}

/// An artifact with its joint's name resolved.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct NamedArtifact {
    pub kind: ArtifactKind,
    /// `None` for the whole body.
    pub joint: Option<String>,
    #[serde(rename = "first")]
    pub first_frame: usize,
    #[serde(rename = "last")]
    pub last_frame: usize,
    #[serde(flatten)]
    pub magnitude: Magnitude,
    /// Up to 10.
    pub severity: f32,
}

impl NamedArtifact {
    pub(super) fn new(artifact: &Artifact, skeleton: &Skeleton) -> Self {
        Self {
            kind: artifact.kind,
            joint: artifact.joint.map(|joint| skeleton.name(joint).into()),
            first_frame: artifact.frames.start,
            last_frame: artifact.frames.end - 1,
            magnitude: artifact.magnitude,
            severity: artifact.severity(),
        }
    }

    /// Formats the frame range, the kind, the joint and the magnitude.
    pub fn format_fields(&self) -> [String; 4] {
        let Self { first_frame, last_frame, .. } = self;
        let frames = if first_frame == last_frame {
            format!("{first_frame}")
        } else {
            format!("{first_frame}-{last_frame}")
        };
        [
            frames,
            self.kind.name().into(),
            self.joint.as_deref().unwrap_or("whole body").into(),
            self.magnitude.to_string(),
        ]
    }
}

impl fmt::Display for NamedArtifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [frames, kind, joint, magnitude] = self.format_fields();
        write!(f, "{kind} of {magnitude} in {joint}, at {frames}f")
    }
}

/// A take's metrics, and its number of artifacts of each kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct QualitySummary {
    /// The sum of the artifacts' severities.
    pub score: f32,
    #[serde(flatten)]
    pub metrics: QualityMetrics,
    pub counts: BTreeMap<ArtifactKind, usize>,
}

impl QualitySummary {
    pub(super) fn from_report(report: &gambol_edit::check::CheckReport) -> Self {
        let mut counts = BTreeMap::new();
        report.artifacts.iter().for_each(|artifact| *counts.entry(artifact.kind).or_default() += 1);
        Self { score: report.score(), metrics: report.metrics, counts }
    }

    /// Aggregates several takes: metrics and score are averaged, and counts are summed.
    pub fn aggregate<'a>(summaries: impl ExactSizeIterator<Item = &'a Self>) -> Self {
        let (weight, mut total) = (1.0 / summaries.len().max(1) as f32, Self::default());
        for summary in summaries {
            total.score += weight * summary.score;
            total.metrics.slide += weight * summary.metrics.slide;
            total.metrics.penetration += weight * summary.metrics.penetration;
            total.metrics.floating += weight * summary.metrics.floating;
            total.metrics.jitter += weight * summary.metrics.jitter;
            summary.counts.iter().for_each(|(kind, count)| *total.counts.entry(*kind).or_default() += count);
        }
        total
    }
}

impl Context {
    /// Checks these files and the clips in these directories, and finds duplicates among them. The reports are
    /// sorted by descending score. `contacts_output` gets their contacts as a table.
    pub fn check_files(
        &self,
        paths: &[impl AsRef<Path>],
        open: &OpenOptions,
        options: &CheckOptions,
        contacts_output: Option<&Path>,
    ) -> Result<BatchReport<CheckReport>> {
        let loader = self.create_loader(&OpenOptions { keep_gaps: true, ..open.clone() })?;
        let mut files = self.files().find_inputs(paths)?;
        files.retain(|file| file.is_skeletal);
        loader.check_clip_count(files.len())?;
        let contacts_output = contacts_output.map(|path| self.files().create_output(path)).transpose()?;
        let results = self.process_files("Checking", &files, |file| {
            let take = self.load_with(&loader, &file.path)?;
            let (report, contacts) = CheckReport::from_take(&take, options);
            Ok((report, contacts_output.as_ref().map(|_| ContactRows::new(&take.name, &take, &contacts))))
        })?;
        let BatchReport { items, errors } = results.into_iter().collect();
        let (mut items, contacts): (Vec<CheckReport>, Vec<_>) = items.into_iter().unzip();
        for (index, original) in
            find_duplicates(items.iter().map(|item| &item.fingerprint)).into_iter().enumerate()
        {
            items[index].duplicate_of = original.map(|original| items[original].file.clone());
        }
        if let Some(output) = contacts_output.filter(|_| !items.is_empty()) {
            output.save_contacts(contacts.iter().flatten())?;
        }
        items.sort_by(|a, b| b.summary.score.total_cmp(&a.summary.score));
        Ok(BatchReport { items, errors })
    }
}
