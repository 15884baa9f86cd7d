//! Seamless looping of a clip.

mod cycle;
mod search;
#[cfg(test)]
mod tests;

use gambol_motion::{Clip, Rig, Take, Time, TimeRange};
use serde::Serialize;

use self::cycle::Cycle;
use crate::join::seam::Seam;
use crate::normalize::{
    FootLockMode, FrameTime, NormalizedInputs, SynthesisError, convert_positive_duration,
};

/// Minimum period: the seam frame and one frame on each side.
const MIN_PERIOD_FRAMES: usize = 3;
/// Duration of the adjacent periods that the foot lock gets as context.
const LOCK_CONTEXT_SECONDS: f32 = 2.0;
/// A cycle with a lower turn rate is treated as straight.
const MAX_DRIFT_DEGREES_PER_SECOND: f64 = 5.0;
/// A cycle below both limits is treated as stationary. The displacement is in metres for a body of reference
/// height.
const MAX_IDLE_DISPLACEMENT: f32 = 0.08;
const MAX_IDLE_TURN_DEGREES: f64 = 12.0;

/// How the root motion of a cycle is corrected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RootMotionMode {
    /// Preserves a turn, straightens a nearly straight cycle, and keeps an idle stationary.
    #[default]
    RemoveDrift,
    /// No correction: any drift accumulates with each period.
    Preserve,
    /// Removes any net heading change.
    Straighten,
}

/// Options of [`make_loop`].
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LoopOptions {
    /// The first frame and the closing frame. If the range is unbounded, the best cycle is found by search.
    pub range: TimeRange,
    /// The shortest period that the search accepts.
    pub min_period: Time,
    /// The longest period that the search accepts.
    pub max_period: Time,
    /// Duration of the crossfade across the seam, half of it at each end.
    pub transition_duration: Time,
    /// How the root motion is corrected.
    pub root_motion: RootMotionMode,
    /// Whether the root motion is removed after the foot lock, as on a treadmill.
    pub in_place: bool,
    /// The number of periods in the result. The closing frame follows the last.
    pub repeat_count: usize,
    /// Whether the feet are locked.
    pub foot_lock: FootLockMode,
}

impl Default for LoopOptions {
    fn default() -> Self {
        Self {
            range: TimeRange::default(),
            min_period: Time::Seconds(0.5),
            max_period: Time::Seconds(10.0),
            transition_duration: Time::Seconds(0.5),
            root_motion: RootMotionMode::default(),
            in_place: false,
            repeat_count: 1,
            foot_lock: FootLockMode::default(),
        }
    }
}

/// The cycle that a loop repeats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Period {
    /// Its first frame in the source.
    pub start: FrameTime,
    /// Its closing frame in the source.
    pub end: FrameTime,
    /// The pose distance between `start` and `end`, in metres.
    pub distance: f32,
    /// Root displacement per period, in metres, before `in_place` removes it.
    pub travel: f32,
    /// Heading change per period, in degrees; positive is left.
    pub turn: f32,
}

/// The result of [`make_loop`].
#[derive(Clone, Debug, PartialEq)]
pub struct LoopResult {
    /// The periods and the closing frame, which is the first pose advanced by the root motion.
    pub take: Take,

    /// The cycle that repeats.
    pub period: Period,
}

/// Makes a cycle of a clip continuous in pose and velocity across its seam, and repeats it.
pub fn make_loop(source: &Take, options: &LoopOptions) -> Result<LoopResult, SynthesisError> {
    if options.repeat_count == 0 {
        return Err(SynthesisError::ZeroRepeatCount);
    }
    let normalized = NormalizedInputs::new(std::slice::from_ref(source))?;
    let (motion, time_mapping, rig) = (&normalized.motions[0], &normalized.time_mappings[0], &*source.rig);
    let transition_frames =
        convert_positive_duration(options.transition_duration, normalized.frame_rate(), "the transition")?;
    let [start, end] = find_cycle_range(&normalized, options)?;
    let frame_count = (end - start).saturating_mul(options.repeat_count).saturating_add(1);
    Clip::check_size(frame_count, motion.clip.skeleton().joint_count())?;

    let radius = ((transition_frames / 2.0).round() as usize).clamp(1, (end - start - 1) / 2);
    let seam = Seam { outgoing: motion, exit: end, incoming: motion, entry: start, radius };
    let alignment = seam.compute_alignment(rig);
    let mut cycle = Cycle::from_seam(seam, rig, alignment.placement);
    apply_root_motion_mode(&mut cycle, options.root_motion, rig);
    if options.foot_lock == FootLockMode::Locked {
        // The foot lock is not exactly periodic, even with context, so its result is closed again.
        let (context_frames, period_frames) =
            (motion.clip.seconds_to_frames(LOCK_CONTEXT_SECONDS), cycle.frame_count());
        let mut locked = cycle.unroll(-(context_frames as isize)..(period_frames + context_frames) as isize);
        normalized.apply_foot_lock(&mut locked, FootLockMode::Locked);
        let seam = Seam {
            outgoing: &locked,
            exit: context_frames + period_frames,
            incoming: &locked,
            entry: context_frames,
            radius,
        };
        cycle = Cycle::from_seam(seam, rig, cycle.period_transform);
    }

    let period = Period {
        start: time_mapping.to_file_time(start as f64),
        end: time_mapping.to_file_time(end as f64),
        distance: alignment.distance,
        travel: cycle.compute_displacement().norm(),
        turn: cycle.compute_turn().to_degrees() as f32,
    };
    if options.in_place {
        cycle.remove_root_motion();
    }
    let period_frames = (end - start) as isize;
    let take = normalized.build_output(cycle.unroll(0..frame_count as isize), |frame| {
        let offset = (frame as isize + period_frames / 2) % period_frames - period_frames / 2;
        normalized.create_cut_samples((0, end), (0, start), radius, offset)
    });
    Ok(LoopResult { take: Take { is_cyclic: true, ..take }, period })
}

/// Returns the first frame and the closing frame.
fn find_cycle_range(
    normalized: &NormalizedInputs<'_>,
    options: &LoopOptions,
) -> Result<[usize; 2], SynthesisError> {
    let (motion, time_mapping, frame_rate) =
        (&normalized.motions[0], &normalized.time_mappings[0], normalized.frame_rate());
    if options.range.is_unbounded() {
        let min_period = convert_positive_duration(options.min_period, frame_rate, "the shortest period")?;
        let max_period = convert_positive_duration(options.max_period, frame_rate, "the longest period")?;
        let period_range =
            ((min_period - 1e-6).ceil() as usize).max(MIN_PERIOD_FRAMES)..=(max_period + 1e-6) as usize;
        return search::find_best_cycle(motion, &normalized.reference.rig, period_range).ok_or_else(|| {
            SynthesisError::NoCycle {
                clip: time_mapping.name.clone(),
                min_period: min_period / frame_rate,
                max_period: max_period / frame_rate,
            }
        });
    }
    let start = options
        .range
        .start
        .map_or(Ok(0), |time| time_mapping.to_nearest_frame(time, "the start of the loop"))?;
    let last_frame = motion.clip.frame_count() - 1;
    let end = options
        .range
        .end
        .map_or(Ok(last_frame), |time| time_mapping.to_nearest_frame(time, "the end of the loop"))?;
    if end < start + MIN_PERIOD_FRAMES {
        let previous = format!("its start, by at least {MIN_PERIOD_FRAMES} frames");
        return Err(SynthesisError::OutOfOrder { parameter: "the end of the loop".into(), previous });
    }
    Ok([start, end])
}

fn apply_root_motion_mode(cycle: &mut Cycle<'_>, mode: RootMotionMode, rig: &Rig) {
    let (turn, seconds) = (
        cycle.period_transform.yaw.to_degrees().abs(),
        cycle.frame_count() as f64 / cycle.motion.clip.frame_rate(),
    );
    let is_idle = cycle.compute_displacement().norm() < MAX_IDLE_DISPLACEMENT * rig.scale()
        && turn < MAX_IDLE_TURN_DEGREES;
    match mode {
        RootMotionMode::Preserve => {}
        _ if is_idle => cycle.remove_root_motion(),
        RootMotionMode::RemoveDrift
            if turn > (MAX_DRIFT_DEGREES_PER_SECOND * seconds).min(MAX_IDLE_TURN_DEGREES) => {}
        RootMotionMode::RemoveDrift | RootMotionMode::Straighten => cycle.straighten(),
    }
}
