//! Foot contact detection.

use std::ops::Range;

use crate::math::{median, project_to_ground};
use crate::{Clip, Frames, Rig, Vec3};

/// The speed threshold of a planted foot, in m/s on a body of the reference height.
const BASE_SPEED_THRESHOLD: f32 = 0.25;
/// The fraction of the body's speed added to the threshold, as faster capture has more footskate.
const BODY_SPEED_FRACTION: f32 = 0.13;
/// A contact persists while the foot's speed stays below this multiple of the threshold.
const HYSTERESIS_FACTOR: f32 = 1.3;
/// The ends of a stance are trimmed where the foot exceeds this multiple of its median stance speed.
const TRIM_SPEED_RATIO: f32 = 1.6;
/// Within this duration of an end, a stance is also trimmed where the foot exceeds both `EDGE_SPEED_RATIO`
/// times its median stance speed and `MIN_EDGE_SPEED` (m/s).
const EDGE_SECONDS: f32 = 0.15;
const EDGE_SPEED_RATIO: f32 = 10.0;
const MIN_EDGE_SPEED: f32 = 0.04;
/// The finite-difference window for speeds, which makes them independent of the frame rate.
const SPEED_WINDOW_SECONDS: f32 = 1.0 / 30.0;

/// Per-frame foot contact flags. Feet are indexed in the order of [`Rig::legs`].
#[derive(Clone, Debug, PartialEq)]
pub struct Contacts(pub Frames<bool>);

impl Contacts {
    /// Creates contacts with no foot planted in any frame.
    pub fn new_unplanted(frame_count: usize, foot_count: usize) -> Self {
        Self(Frames::from_element(frame_count, foot_count, false))
    }

    /// Detects the contacts of a `clip` in metres with Y up.
    ///
    /// A foot is planted while one of its joints is below a speed threshold and it bears weight. No floor
    /// height is assumed, so contacts on stairs and slopes are detected, while a foot held in the air or at
    /// the apex of a jump is not planted.
    pub fn detect(clip: &Clip, rig: &Rig) -> Self {
        let foot_joints = rig.legs().map(|leg| leg.contact_joints().collect());
        let mut points = clip.compute_joint_set_positions([vec![rig.pelvis]].into_iter().chain(foot_joints));
        let pelvis = points.remove(0);
        let feet: Vec<FootTrack> = points.iter().map(|points| FootTrack::new(clip, points)).collect();
        let window_frames = clip.seconds_to_frames(0.2);
        let compute_body_speed =
            |step: usize| compute_velocity(&pelvis, step, window_frames, clip.frame_rate(), 0).norm();
        let speed_thresholds = Vec::from_fn(clip.frame_count(), |step| {
            BASE_SPEED_THRESHOLD * rig.scale() + BODY_SPEED_FRACTION * compute_body_speed(step)
        });
        let get_min_height =
            |frame: usize| feet.iter().map(|foot| foot.height[frame]).fold(f32::INFINITY, f32::min);

        let mut contacts = Self::new_unplanted(clip.frame_count(), feet.len());
        for (foot_index, foot) in feet.iter().enumerate() {
            // Walking has no flight phase: the slowest foot supports the body even with severe footskate.
            let is_supporting = |step: usize| {
                foot.speed[step] < 2.0 * speed_thresholds[step].min(0.25 * compute_body_speed(step))
                    && feet.iter().all(|other| other.speed[step] >= foot.speed[step])
            };
            let is_slow = |step: usize| {
                foot.speed[step] < HYSTERESIS_FACTOR * speed_thresholds[step] || is_supporting(step)
            };
            for steps in find_runs((0..clip.frame_count()).map(is_slow)) {
                let frame_range = steps.start..clip.frame_count().min(steps.end + 1);
                let reaches_threshold = steps
                    .clone()
                    .any(|step| foot.speed[step] < speed_thresholds[step] || is_supporting(step));
                let is_near_lowest_foot = frame_range
                    .clone()
                    .any(|frame| foot.height[frame] < get_min_height(frame) + 0.08 * rig.scale());
                if reaches_threshold && is_near_lowest_foot && !foot.is_apex(&frame_range, clip, rig) {
                    contacts.set_planted(foot_index, frame_range, true);
                }
            }
            // A gap shorter than 0.05 s is too brief for a swing phase, so it is filled as noise.
            for gap in find_runs(contacts.0.column(foot_index).map(|is_planted| !is_planted)) {
                if gap.start > 0
                    && gap.end < clip.frame_count()
                    && (gap.len() as f64) < 0.05 * clip.frame_rate()
                {
                    contacts.set_planted(foot_index, gap, true);
                }
            }
        }
        contacts.trim_stance_edges(&feet, clip, rig.scale());
        contacts
    }

    /// Trims the ends of each stance where the foot is clearly faster than its median: foot strike and
    /// lift-off. Overlapping stances stay contiguous, so that a walk gains no flight phase.
    fn trim_stance_edges(&mut self, feet: &[FootTrack], clip: &Clip, scale: f32) {
        let (window_frames, edge_frames) =
            (clip.seconds_to_frames(SPEED_WINDOW_SECONDS), clip.seconds_to_frames(EDGE_SECONDS));
        for (foot_index, foot) in feet.iter().enumerate() {
            let iter_other_feet = || (0..feet.len()).filter(|&other| other != foot_index);
            for stance in self.stances(foot_index) {
                let steps = stance.start..stance.end - 1;
                let median_speed =
                    median(foot.horizontal_speed[steps.clone()].iter().copied()).unwrap_or(0.0);
                let trim_threshold = (BASE_SPEED_THRESHOLD * scale).max(TRIM_SPEED_RATIO * median_speed);
                // A stricter threshold detects the lift-off of an already locked foot earlier, which makes
                // foot locking idempotent.
                let edge_threshold =
                    trim_threshold.min((EDGE_SPEED_RATIO * median_speed).max(MIN_EDGE_SPEED * scale));
                let has_other_support = |step: usize| {
                    let neighbourhood = step.saturating_sub(window_frames - 1)
                        ..self.frame_count().min(step + window_frames + 1);
                    let is_planted_throughout =
                        |other: usize| neighbourhood.clone().all(|frame| self.is_planted(frame, other));
                    iter_other_feet().any(|other| {
                        is_planted_throughout(other)
                            && feet[other].horizontal_speed[step] < foot.horizontal_speed[step]
                    })
                };
                // The number of steps to trim, counting inwards from `edge_frame`.
                let count_trimmed_steps = |edge_frame: usize, steps: &mut dyn Iterator<Item = usize>| {
                    let is_single_support =
                        iter_other_feet().all(|other| !self.is_planted(edge_frame, other));
                    let should_trim = |&(depth, step): &(usize, usize)| {
                        foot.horizontal_speed[step]
                            > if depth < edge_frames { edge_threshold } else { trim_threshold }
                            && (is_single_support || has_other_support(step))
                    };
                    steps.enumerate().take_while(should_trim).count()
                };
                let (strike_step_count, lift_off_step_count) = (
                    count_trimmed_steps(steps.start, &mut steps.clone()),
                    count_trimmed_steps(steps.end, &mut steps.rev()),
                );
                self.set_planted(foot_index, stance.start..stance.start + strike_step_count, false);
                self.set_planted(foot_index, stance.end - lift_off_step_count..stance.end, false);
            }
        }
    }

    /// The number of frames.
    pub fn frame_count(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no frames.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The number of feet.
    pub fn foot_count(&self) -> usize {
        self.0.width()
    }

    /// Whether `foot` is planted at `frame`.
    pub fn is_planted(&self, frame: usize, foot: usize) -> bool {
        self.0[frame][foot]
    }

    /// The contacts of `frame` as a bitmask, with foot 0 in the least significant bit.
    pub fn bitmask(&self, frame: usize) -> u8 {
        self.0[frame].iter().rev().fold(0, |bits, &is_planted| bits << 1 | u8::from(is_planted))
    }

    /// Sets the contact flag of `foot` over `frame_range`.
    pub fn set_planted(&mut self, foot: usize, frame_range: Range<usize>, is_planted: bool) {
        frame_range.for_each(|frame| self.0[frame][foot] = is_planted);
    }

    /// The stance phases of `foot`: the maximal frame ranges in which it is planted.
    pub fn stances(&self, foot: usize) -> Vec<Range<usize>> {
        find_runs(self.0.column(foot))
    }

    /// Copies the contacts in `frame_range`.
    pub fn slice(&self, frame_range: Range<usize>) -> Self {
        Self(self.0.slice(frame_range))
    }
}

/// Returns the maximal index ranges in which `flags` are set.
pub fn find_runs(flags: impl IntoIterator<Item = bool>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (index, _) in flags.into_iter().enumerate().filter(|&(_, is_set)| is_set) {
        match runs.last_mut() {
            Some(run) if run.end == index => run.end += 1,
            _ => runs.push(index..index + 1),
        }
    }
    runs
}

struct FootTrack {
    /// The speed of the slowest joint in m/s, over the step from each frame to the next.
    speed: Vec<f32>,
    /// As `speed`, projected onto the ground plane.
    horizontal_speed: Vec<f32>,
    /// The height of the lowest joint in each frame, in metres.
    height: Vec<f32>,
}

impl FootTrack {
    fn new(clip: &Clip, points: &Frames<Vec3>) -> Self {
        let window_frames = clip.seconds_to_frames(SPEED_WINDOW_SECONDS);
        let compute_min_speeds = |step: usize| {
            let velocities = (0..points.width())
                .map(|point| compute_velocity(points, step, window_frames, clip.frame_rate(), point));
            velocities.fold((f32::INFINITY, f32::INFINITY), |(speed, horizontal_speed), velocity| {
                (speed.min(velocity.norm()), horizontal_speed.min(project_to_ground(velocity).norm()))
            })
        };
        let (speed, horizontal_speed) = (0..clip.frame_count()).map(compute_min_speeds).unzip();
        Self {
            speed,
            horizontal_speed,
            height: points
                .iter()
                .map(|frame| frame.iter().map(|point| point.y).fold(f32::INFINITY, f32::min))
                .collect(),
        }
    }

    /// Whether a brief low-speed `frame_range` is only the apex of a jump or a swing: higher than the
    /// neighbouring frames.
    fn is_apex(&self, frame_range: &Range<usize>, clip: &Clip, rig: &Rig) -> bool {
        let margin_frames = clip.seconds_to_frames(0.15);
        let neighbourhood = frame_range.start.saturating_sub(margin_frames)
            ..clip.frame_count().min(frame_range.end + margin_frames);
        let get_min_height =
            |range: Range<usize>| self.height[range].iter().copied().fold(f32::INFINITY, f32::min);
        frame_range.len() <= margin_frames
            && get_min_height(frame_range.clone()) > get_min_height(neighbourhood) + 0.03 * rig.scale()
    }
}

/// Computes the finite-difference velocity of `point` over `window_frames`, centred on the step after frame
/// `step` and clamped to the clip.
fn compute_velocity(
    points: &Frames<Vec3>,
    step: usize,
    window_frames: usize,
    frame_rate: f64,
    point: usize,
) -> Vec3 {
    let last_frame = points.len() - 1;
    let end_frame = (step.saturating_sub((window_frames - 1) / 2) + window_frames).min(last_frame);
    let start_frame = end_frame.saturating_sub(window_frames);
    (points[end_frame][point] - points[start_frame][point])
        * (frame_rate as f32 / (end_frame - start_frame).max(1) as f32)
}
