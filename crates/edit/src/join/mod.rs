//! Clip concatenation, with a crossfade transition at each cut.

pub(crate) mod seam;
mod search;
#[cfg(test)]
mod tests;

use gambol_motion::{Clip, Placement, Take, Time};
use serde::Serialize;

use self::seam::Seam;
use crate::normalize::{
    FootLockMode, FrameTime, NormalizedInputs, SynthesisError, append_frames, convert_positive_duration,
};

/// Duration of a transition between identical poses.
const MIN_TRANSITION_SECONDS: f64 = 0.3;
/// Added duration per metre of pose distance, for a body of reference height.
const TRANSITION_SECONDS_PER_METRE: f64 = 2.0;
/// Upper limit of the automatic duration.
const MAX_TRANSITION_SECONDS: f64 = 0.7;

/// The cut from one clip to the next. A time that is `None` is found by search.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cut {
    /// The midpoint of the transition in the outgoing clip.
    pub exit: Option<Time>,
    /// The midpoint of the transition in the incoming clip.
    pub entry: Option<Time>,
}

/// Options of [`join`].
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JoinOptions {
    /// One per pair of adjacent clips, or empty to search for all cuts.
    pub cuts: Vec<Cut>,
    /// Duration of each transition, shortened where the clips have too few frames. By default it increases
    /// with the pose distance.
    pub transition_duration: Option<Time>,
    /// Whether the feet are locked afterwards.
    pub foot_lock: FootLockMode,
}

/// A transition in the result of a join.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Transition {
    /// The midpoint in the outgoing clip.
    pub exit: FrameTime,
    /// The midpoint in the incoming clip.
    pub entry: FrameTime,
    /// The midpoint in the result.
    pub at: FrameTime,
    /// The duration.
    pub seconds: f64,
    /// The pose distance across the cut, in metres.
    pub distance: f32,
}

/// The result of [`join`].
#[derive(Clone, Debug, PartialEq)]
pub struct JoinResult {
    /// The motion, on the first clip's skeleton and at its frame rate.
    pub take: Take,

    /// One per pair of adjacent clips.
    pub transitions: Vec<Transition>,
}

/// Concatenates two or more clips. The first keeps its root transform, and each later clip is aligned to its
/// predecessor.
pub fn join(sources: &[Take], options: &JoinOptions) -> Result<JoinResult, SynthesisError> {
    if sources.len() < 2 {
        return Err(SynthesisError::TooFewClips);
    }
    let mut normalized = NormalizedInputs::new(sources)?;
    let (motions, rig, frame_rate) =
        (&normalized.motions, &*normalized.reference.rig, normalized.frame_rate());
    let frame_count = motions.iter().map(|motion| motion.clip.frame_count()).sum();
    Clip::check_size(frame_count, motions[0].clip.skeleton().joint_count())?;
    let fixed_duration = options
        .transition_duration
        .map(|time| convert_positive_duration(time, frame_rate, "the transition"))
        .transpose()?;
    let to_radius = |frames: f64| ((frames / 2.0).round() as usize).max(1);
    let default_radius = to_radius(fixed_duration.unwrap_or(MIN_TRANSITION_SECONDS * frame_rate));
    let cuts = find_cuts(&normalized, &options.cuts, default_radius)?;

    let (mut result, mut transitions, mut radii) = (motions[0].slice(0..0), Vec::new(), Vec::new());
    result.clip.reserve(frame_count);
    // The placement of the current clip, and its first frame that has not been appended yet.

    let (mut placement, mut next_frame) = (Placement::default(), 0);
    for (index, &[exit, entry]) in cuts.iter().enumerate() {
        let (outgoing, incoming) = (&motions[index], &motions[index + 1]);
        let frames_ahead = cuts
            .get(index + 1)
            .map_or(incoming.clip.frame_count() - 1 - entry, |cut| (cut[0] - entry - 1) / 2);
        let max_radius = frames_ahead.min(exit - next_frame);
        let mut seam = Seam { outgoing, exit, incoming, entry, radius: default_radius.min(max_radius) };
        let distance = seam.compute_alignment(rig).distance;
        if fixed_duration.is_none() {
            let seconds =
                MIN_TRANSITION_SECONDS + TRANSITION_SECONDS_PER_METRE * f64::from(distance / rig.scale());
            seam.radius = to_radius(seconds.min(MAX_TRANSITION_SECONDS) * frame_rate).min(max_radius);
        }
        let relative_placement = seam.compute_alignment(rig).placement;
        let first_frame = result.clip.frame_count();
        append_frames(&mut result, outgoing, next_frame..exit - seam.radius);
        append_frames(&mut result, &seam.build_transition(rig, relative_placement), 0..2 * seam.radius + 1);
        result.apply_placement_from(first_frame, rig, placement);
        (placement, next_frame) = (placement * relative_placement, entry + seam.radius + 1);

        let midpoint_frame = result.clip.frame_count() - 1 - seam.radius;
        radii.push(seam.radius);
        transitions.push(Transition {
            exit: normalized.time_mappings[index].to_file_time(exit as f64),
            entry: normalized.time_mappings[index + 1].to_file_time(entry as f64),
            at: FrameTime { frame: midpoint_frame, seconds: midpoint_frame as f64 / frame_rate },
            seconds: 2.0 * seam.radius as f64 / frame_rate,
            distance,
        });
    }
    let (last_motion, first_frame) = (&motions[cuts.len()], result.clip.frame_count());
    append_frames(&mut result, last_motion, next_frame..last_motion.clip.frame_count());
    result.apply_placement_from(first_frame, rig, placement);

    // Free the inputs before the foot lock allocates.
    normalized.motions.clear();
    normalized.apply_foot_lock(&mut result, options.foot_lock);
    let take = normalized.build_output(result, |frame| {
        let has_started = |&index: &usize| transitions[index].at.frame <= frame + radii[index];
        let index = (0..cuts.len()).rfind(has_started).unwrap_or(0);
        let ([exit, entry], offset) = (cuts[index], frame as isize - transitions[index].at.frame as isize);
        normalized.create_cut_samples((index, exit), (index + 1, entry), radii[index], offset)
    });
    Ok(JoinResult { take, transitions })
}

/// Returns the `[exit, entry]` frames of each cut, with `radius` frames on both sides if the clips and the
/// specified times allow.
fn find_cuts(
    normalized: &NormalizedInputs<'_>,
    cuts: &[Cut],
    radius: usize,
) -> Result<Vec<[usize; 2]>, SynthesisError> {
    let (time_mappings, cut_count) = (&normalized.time_mappings, normalized.time_mappings.len() - 1);
    if !cuts.is_empty() && cuts.len() != cut_count {
        let parameter = "the list of cuts".to_owned();
        return Err(SynthesisError::CountMismatch {
            parameter,
            actual: cuts.len(),
            expected: cut_count,
            item: "pair of adjacent clips",
        });
    }
    let mut fixed_frames = vec![[None; 2]; cut_count];
    for (index, cut) in cuts.iter().enumerate() {
        for (side, (time, name)) in [(cut.exit, "exit"), (cut.entry, "entry")].into_iter().enumerate() {
            let parameter = format!("the {name} of cut {}", index + 1);
            fixed_frames[index][side] =
                time.map(|time| time_mappings[index + side].to_nearest_frame(time, parameter)).transpose()?;
        }
    }
    let max_frame_count =
        normalized.motions.iter().map(|motion| motion.clip.frame_count()).max().unwrap_or(0);
    let mut margin = radius.min(max_frame_count);
    loop {
        match search::find_best_cuts(&normalized.motions, &normalized.reference.rig, &fixed_frames, margin) {
            Ok(cuts) => return Ok(cuts),
            Err(_) if margin > 1 => margin /= 2,
            Err(clip) => {
                return Err(SynthesisError::InsufficientFrames { clip: time_mappings[clip].name.clone() });
            }
        }
    }
}
