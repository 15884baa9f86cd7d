//! Artifact repair. [`clean_take`] runs the stages in order; each stage is also a public function.

#[cfg(test)]
pub(crate) mod fixtures;
mod ground;
#[cfg(test)]
mod tests;

use std::ops::Range;

use gambol_motion::{Clip, ClipError, Rig, Take, Vec3};

pub use self::ground::{PlantOptions, align_to_ground, plant_feet};
use crate::check::{Ground, find_stances};
use crate::repair::{Artifact, merge_ranges};
pub use crate::repair::{
    GapOptions, JitterOptions, RepairReport, SpikeOptions, fill_gaps, remove_jitter, remove_spikes,
};

/// The enabled stages and their options. By default all are enabled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CleanOptions {
    /// Whether a synthetic rest frame is prepended to the result again.
    pub keeps_rest_frame: bool,
    /// See [`fill_gaps`].
    pub gaps: Option<GapOptions>,
    /// See [`remove_spikes`].
    pub spikes: Option<SpikeOptions>,
    /// See [`remove_jitter`].
    pub jitter: Option<JitterOptions>,
    /// See [`align_to_ground`].
    pub ground: Option<Ground>,
    /// See [`plant_feet`].
    pub feet: Option<PlantOptions>,
}

impl Default for CleanOptions {
    fn default() -> Self {
        Self {
            keeps_rest_frame: false,
            gaps: Some(GapOptions::default()),
            spikes: Some(SpikeOptions::default()),
            jitter: Some(JitterOptions::default()),
            ground: Some(Ground::default()),
            feet: Some(PlantOptions::default()),
        }
    }
}

/// A cleaned take and a summary of the changes. Frame indices are those of the input take.
#[derive(Clone, Debug, PartialEq)]
pub struct CleanResult {
    /// The cleaned take.
    pub take: Take,
    /// The detected gaps, spikes and flips.
    pub repairs: RepairReport,
    /// The vertical offset applied to the clip, in metres.
    pub height_offset: f32,
    /// The mean displacement of the body joints, excluding `height_offset` and gaps, in metres.
    pub mean_displacement: f32,
}

/// An error from [`clean_take`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum CleanError {
    #[error("frame {0} has missing values, and the gaps stage is disabled")]
    UnfilledGap(usize),
    #[error("every frame has missing values in every joint, so there is no motion to clean")]
    NoMotion,
    #[error(transparent)]
    Clip(#[from] ClipError),
    #[error("frame {0} has values so large that they cause numeric overflow")]
    NumericOverflow(usize),
}

/// Cleans `take`. Its contacts are detected unless it has supplied ones.
pub fn clean_take(mut take: Take, options: &CleanOptions) -> Result<CleanResult, CleanError> {
    take.check_contacts()?;
    let rest_frame_count = usize::from(take.has_rest_frame);
    let mut rest_frame = None;
    if options.keeps_rest_frame && take.has_rest_frame {
        rest_frame = Some(take.clip.slice(0..1));
        take.clip.drop_front(1);
    } else {
        take = take.without_rest_frame();
    }
    let (clip, rig) = (&mut take.clip, &*take.rig);
    let find_first_gap =
        |clip: &Clip| clip.poses().position(|pose| !pose.is_finite()).map(|frame| frame + rest_frame_count);
    let original_positions = clip.compute_joint_positions(&rig.body_joints);

    let mut repairs = match options.gaps {
        Some(gap_options) => fill_gaps(clip, rig, &gap_options),
        None => find_first_gap(clip)
            .map_or(Ok(RepairReport::default()), |frame| Err(CleanError::UnfilledGap(frame)))?,
    };
    let is_whole_clip_gap =
        |artifact: &Artifact| artifact.joint.is_none() && artifact.frames.len() == clip.frame_count();
    if repairs.repaired.iter().chain(&repairs.unrepaired).any(is_whole_clip_gap) {
        return Err(CleanError::NoMotion);
    }
    let despike = |clip: &mut Clip| {
        options.spikes.map_or_default(|spike_options| remove_spikes(clip, rig, &spike_options))
    };
    let mut spike_report = despike(clip);
    if options.jitter.is_some_and(|jitter_options| remove_jitter(clip, rig, &jitter_options)) {
        // Smaller spikes become detectable after denoising.
        let second_pass = despike(clip);
        spike_report = RepairReport {
            repaired: [spike_report.repaired, second_pass.repaired].concat(),
            unrepaired: second_pass.unrepaired,
        };
    }
    repairs.repaired.extend(spike_report.repaired);
    repairs.unrepaired.extend(spike_report.unrepaired);
    let is_detected = take.contacts.is_none();
    let contacts = take.contacts.as_ref().map_or_else(
        || find_stances(clip, rig),
        |supplied| supplied.slice(supplied.frame_count() - clip.frame_count()..supplied.frame_count()),
    );
    let height_offset = options.ground.map_or(0.0, |ground| align_to_ground(clip, rig, &contacts, ground));
    if let Some(plant_options) = options.feet {
        plant_feet(clip, rig, &contacts, options.ground, &plant_options);
        if is_detected {
            ground::replant_merged_stances(clip, rig, options.ground, &plant_options);
        }
    }
    if let Some(frame) = find_first_gap(clip) {
        return Err(CleanError::NumericOverflow(frame));
    }
    let mean_displacement = compute_mean_displacement(
        original_positions.as_flat(),
        clip.compute_joint_positions(&rig.body_joints).as_flat(),
        Vec3::y() * height_offset,
    );

    repairs
        .repaired
        .iter_mut()
        .chain(&mut repairs.unrepaired)
        .for_each(|artifact| artifact.offset_frames(rest_frame_count));
    if let Some(mut rest_frame) = rest_frame {
        clip.poses().for_each(|pose| rest_frame.push(pose));
        take.clip = rest_frame;
    }
    Ok(CleanResult { take, repairs, height_offset, mean_displacement })
}

fn compute_mean_displacement(from: &[Vec3], to: &[Vec3], excluded_offset: Vec3) -> f32 {
    let distances = from.iter().zip(to).map(|(from, to)| (to - from - excluded_offset).norm());
    let finite_distances = distances.filter(|distance| distance.is_finite());
    let (sum, count) =
        finite_distances.fold((0.0, 0.0), |(sum, count), distance| (sum + f64::from(distance), count + 1.0));
    (sum / f64::max(count, 1.0)) as f32
}

/// Fills gaps, removes spikes and flips, and returns the sorted frame ranges that remain unreliable: long
/// gaps, and the two frames around each cut or persistent flip. Drop a synthetic rest frame first.
pub fn repair_artifacts(clip: &mut Clip, rig: &Rig) -> Vec<Range<usize>> {
    let gap_report = fill_gaps(clip, rig, &GapOptions::default());
    let spike_report = remove_spikes(clip, rig, &SpikeOptions::default());
    merge_ranges(
        gap_report.unrepaired.into_iter().chain(spike_report.unrepaired).map(|artifact| artifact.frames),
        1,
    )
}
