//! Artifact detection and quality metrics.
//!
//! Gaps, spikes and flips are detected by repairing a copy with the stages that [`crate::clean`] uses, so
//! detection and repair always agree, and these artifacts do not distort the other metrics.

mod bones;
mod duplicates;
mod foot_metrics;
mod stances;
#[cfg(test)]
mod tests;

use gambol_motion::{Contacts, Take};
use serde::Serialize;

pub use self::duplicates::{Fingerprint, find_duplicates};
pub(crate) use self::foot_metrics::FootContactMetrics;
pub use self::foot_metrics::Ground;
pub use self::stances::find_stances;
pub use crate::repair::{Artifact, ArtifactKind, Magnitude};
use crate::repair::{GapOptions, SpikeOptions, fill_gaps, find_jitter, remove_spikes};

/// A discontinuity is reported only when it is clearly above the repair threshold.
const SPIKE_SENSITIVITY: f32 = 0.6;

/// The result of [`check_take`]. Frame indices are those of the take, including any rest frame.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckReport {
    /// Sorted by first frame.
    pub artifacts: Vec<Artifact>,
    /// Whole-clip metrics, including values below the artifact thresholds.
    pub metrics: QualityMetrics,
    /// The contacts used for the foot metrics, with a row for each frame of the take.
    pub contacts: Contacts,
    /// The input to [`find_duplicates`].
    pub fingerprint: Fingerprint,
}

/// Whole-clip metrics, in metres and seconds. Zero is ideal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct QualityMetrics {
    /// Footskate: the mean horizontal speed of planted feet.
    pub slide: f32,
    /// The maximum depth of a foot below the floor.
    pub penetration: f32,
    /// The height of the whole clip above the floor.
    pub floating: f32,
    /// The standard deviation of the displacement that the noisiest joint causes at the end of its limb.
    pub jitter: f32,
}

impl CheckReport {
    /// Returns the number of artifacts of `kind`.
    pub fn count_artifacts(&self, kind: ArtifactKind) -> usize {
        self.artifacts.iter().filter(|artifact| artifact.kind == kind).count()
    }

    /// The sum of the artifacts' severities, by which clips are ranked.
    pub fn score(&self) -> f32 {
        self.artifacts.iter().fold(0.0, |sum, artifact| sum + artifact.severity())
    }
}

/// Detects the artifacts of `take`, which may have gaps, relative to `ground`. Its contacts are detected
/// unless it has supplied ones of the right shape. A synthetic rest frame is not an artifact.
pub fn check_take(take: &Take, ground: Ground) -> CheckReport {
    let contacts = take.contacts.as_ref().filter(|_| take.check_contacts().is_ok());
    let (rig, rest_frame_count) = (&*take.rig, usize::from(take.has_rest_frame));
    let mut clip = take.clip.slice(rest_frame_count..take.clip.frame_count());
    let gap_report = fill_gaps(&mut clip, rig, &GapOptions::default());
    let spike_report =
        remove_spikes(&mut clip, rig, &SpikeOptions { sensitivity: SPIKE_SENSITIVITY, ..Default::default() });
    let (jitter_artifacts, jitter) = find_jitter(&clip, rig);
    let motion_contacts = contacts.map_or_else(
        || find_stances(&clip, rig),
        |supplied| supplied.slice(rest_frame_count..supplied.frame_count()),
    );
    let foot_metrics = FootContactMetrics::new(&clip, rig, &motion_contacts, ground);

    let bone_length_artifacts = bones::find_bone_length_artifacts(&clip, rig);
    let mut artifacts = [
        gap_report.repaired,
        gap_report.unrepaired,
        spike_report.repaired,
        spike_report.unrepaired,
        jitter_artifacts,
        foot_metrics.find_artifacts(),
        bone_length_artifacts,
    ]
    .concat();
    artifacts.iter_mut().for_each(|artifact| artifact.offset_frames(rest_frame_count));
    artifacts.sort_by_key(|artifact| (artifact.frames.start, artifact.kind, artifact.joint));
    let mut contacts = Contacts::new_unplanted(rest_frame_count, motion_contacts.foot_count());
    motion_contacts.0.iter().for_each(|frame| contacts.0.push(frame));
    CheckReport {
        artifacts,
        metrics: QualityMetrics {
            slide: foot_metrics.compute_slide_speed(),
            penetration: foot_metrics.compute_max_penetration(),
            floating: foot_metrics.compute_hover_height(),
            jitter,
        },
        contacts,
        fingerprint: Fingerprint::from_clip(&clip, rig),
    }
}
