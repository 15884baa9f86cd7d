//! The time-dependent targets of a request: label, speed and arc length along the reference path.

use std::ops::Range;

use gambol_motion::math::{median, quantile};

use super::reference_path::ReferencePath;
use super::request::{DEFAULT_WALK_SECONDS, PlanError, Request};
use crate::{Graph, Network, Query};

/// The speed thresholds of standing and of locomotion, in m/s on the 1.7 m reference body.
pub(crate) const MAX_STANDING_SPEED: f32 = 0.12;
pub(super) const MIN_LOCOMOTION_SPEED: f32 = 0.4;
/// The duration of a timeline stage that specifies none.
const DEFAULT_STAGE_SECONDS: f32 = 2.0;

/// A stage of the timeline, resolved to frames of the walk.
pub(super) struct ScheduledStage {
    pub label: Query,
    pub frames: Range<usize>,
    /// The frames that must have the label: all of `frames`, unless the stage has no duration.
    pub required_frames: Range<usize>,
    pub has_duration: bool,
    /// For each graph frame, the shortest-path length in frames to the label.
    pub label_distances: Vec<u32>,
    /// For each graph frame, whether it has the label.
    pub label_mask: Vec<bool>,
    /// The label's median speed in m/s; zero if it is not locomotion.
    speed: f32,
}

pub(super) struct Schedule {
    pub stages: Vec<ScheduledStage>,
    /// The frame and arc length of each timed target of the reference path.
    deadlines: Vec<(f32, f32)>,
    /// The speed in m/s if neither the request nor the timeline sets one.
    pub default_speed: f32,
    requested_speed: Option<f32>,
    frame_rate: f32,
    /// The last frame, if the request fixes it.
    pub last_frame: Option<usize>,
    /// The frame at which the search abandons a walk that has not terminated.
    pub horizon_frames: usize,
}

impl Schedule {
    pub fn new(
        graph: &Graph,
        network: &Network,
        request: &Request,
        reference_path: Option<&ReferencePath>,
    ) -> Result<Self, PlanError> {
        let (frame_rate, scale) = (graph.frame_rate() as f32, graph.character().rig.scale());
        let stages = schedule_stages(graph, network, request)?;
        let collect_locomotion_speeds = |mask: Option<&[bool]>| {
            let nodes = network.nodes().filter(|&node| mask.is_none_or(|mask| mask[node]));
            nodes
                .map(|node| network.frames()[node].speed)
                .filter(|&speed| speed > MIN_LOCOMOTION_SPEED * scale)
                .collect::<Vec<_>>()
        };
        let speeds = collect_locomotion_speeds(None);
        let walking_speed = graph
            .compute_label_mask(network, &"walk".parse()?)
            .ok()
            .and_then(|walk_mask| median(collect_locomotion_speeds(Some(&walk_mask))));
        let default_speed = walking_speed.or(median(speeds.iter().copied()));
        let default_speed =
            default_speed.or(reference_path.is_none().then_some(0.0)).ok_or(PlanError::NoLocomotion)?;

        let max_speed = quantile(speeds, 0.98).unwrap_or(0.0);
        let mut deadlines = vec![(0.0, 0.0)];
        for target in reference_path.iter().flat_map(|reference_path| &reference_path.targets) {
            let (Some(seconds), (frame, arc_length)) = (target.seconds, deadlines[deadlines.len() - 1])
            else {
                continue;
            };
            let required_speed =
                (target.arc_length - arc_length) * frame_rate / (seconds * frame_rate - frame);
            if seconds * frame_rate <= frame {
                return Err(PlanError::TimeOrder(target.name.clone()));
            } else if required_speed > 1.1 * max_speed {
                return Err(PlanError::SpeedInfeasible {
                    target: target.name.clone(),
                    required_speed,
                    max_speed,
                });
            }
            deadlines.push((seconds * frame_rate, target.arc_length));
        }

        let timeline_seconds = stages.last().map(|stage| stage.frames.end as f32 / frame_rate);
        let seconds = match reference_path {
            Some(reference_path) => reference_path.targets.last().and_then(|end| end.seconds),
            None => request.seconds.or(timeline_seconds).or(Some(DEFAULT_WALK_SECONDS)),
        };
        let travel_speed = request.speed.unwrap_or(default_speed).min(default_speed);
        let travel_seconds = reference_path
            .map_or(0.0, |reference_path| reference_path.length / travel_speed)
            + deadlines[deadlines.len() - 1].0 / frame_rate;
        if seconds.unwrap_or(travel_seconds).max(timeline_seconds.unwrap_or(0.0)) > Request::MAX_SECONDS {
            return Err(PlanError::TooLarge);
        }
        let horizon_frames =
            (seconds.unwrap_or(2.0 * travel_seconds + timeline_seconds.unwrap_or(0.0) + 20.0) * frame_rate)
                .round() as usize;
        let last_frame = seconds.map(|_| horizon_frames);
        Ok(Self {
            stages,
            deadlines,
            default_speed,
            requested_speed: request.speed,
            frame_rate,
            last_frame,
            horizon_frames,
        })
    }

    /// Returns the index of the stage that contains the frame `time`. The last stage extends indefinitely.
    #[inline]
    pub fn find_stage_index(&self, time: usize) -> Option<usize> {
        let last = self.stages.len().checked_sub(1)?;
        Some(self.stages.partition_point(|stage| stage.frames.end <= time).min(last))
    }

    /// Returns the expected arc length and speed at the frame `time`; `None` after the last timed target.
    #[inline]
    pub fn compute_expected_progress(&self, time: usize) -> Option<(f32, f32)> {
        let next = self.deadlines.partition_point(|&(frame, _)| frame < time as f32).max(1);
        let ((from, from_arc_length), &(to, to_arc_length)) =
            (self.deadlines[next - 1], self.deadlines.get(next)?);
        let metres_per_frame = (to_arc_length - from_arc_length) / (to - from);
        Some((from_arc_length + metres_per_frame * (time as f32 - from), metres_per_frame * self.frame_rate))
    }

    /// Returns the target speed at the frame `time`, if the request or its timeline sets one.
    #[inline]
    pub fn compute_target_speed(&self, time: usize) -> Option<f32> {
        let label_speed = self.find_stage_index(time).map(|index| self.stages[index].speed);
        self.compute_expected_progress(time)
            .map(|(_, speed)| speed)
            .or(label_speed.filter(|&speed| speed == 0.0))
            .or(self.requested_speed)
            .or(label_speed)
    }
}

fn schedule_stages(
    graph: &Graph,
    network: &Network,
    request: &Request,
) -> Result<Vec<ScheduledStage>, PlanError> {
    let (frame_rate, scale) = (graph.frame_rate(), graph.character().rig.scale());
    let mut stages = Vec::new();
    for stage in &request.timeline.0 {
        let label_mask = graph.compute_label_mask(network, &stage.label)?;
        let speeds =
            network.nodes().filter(|&node| label_mask[node]).map(|node| network.frames()[node].speed);
        let speed = median(speeds).filter(|&speed| speed > MIN_LOCOMOTION_SPEED * scale).unwrap_or(0.0);
        let (label, label_distances, has_duration) = (
            stage.label.clone(),
            network.compute_frame_distances(|node| label_mask[node]),
            stage.duration.is_some(),
        );
        stages.push(ScheduledStage {
            label,
            frames: 0..0,
            required_frames: 0..0,
            has_duration,
            label_distances,
            label_mask,
            speed,
        });
    }
    // A stage with no duration is extended by the time to reach its label and to leave it.
    let estimate_change_frames = |from: Option<&ScheduledStage>, to: Option<&ScheduledStage>| {
        let (from, to) = from.zip(to)?;
        let distances =
            network.nodes().filter(|&node| from.label_mask[node]).map(|node| to.label_distances[node] as f32);
        Some(quantile(distances, 0.25)? as usize + (frame_rate / 2.0) as usize)
    };
    let mut start = 0;
    for (index, stage) in request.timeline.0.iter().enumerate() {
        let (current, previous, next) =
            (stages.get(index), stages.get(index.wrapping_sub(1)), stages.get(index + 1));
        let [entry_frames, hold_frames, exit_frames] = match stage.duration {
            Some(duration) => {
                [0, (duration.to_frames(frame_rate).round() as usize).clamp(1, u32::MAX as usize), 0]
            }
            None => [
                estimate_change_frames(previous, current).unwrap_or(0),
                (f64::from(DEFAULT_STAGE_SECONDS) * frame_rate) as usize,
                estimate_change_frames(current, next.filter(|next_stage| next_stage.has_duration))
                    .unwrap_or(0),
            ],
        };
        stages[index].required_frames = start + entry_frames..start + entry_frames + hold_frames;
        stages[index].frames = start..start + entry_frames + hold_frames + exit_frames;
        start = stages[index].frames.end;
    }
    Ok(stages)
}
