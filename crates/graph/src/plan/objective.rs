//! The beam search objective of a planned walk.
//!
//! A cost of 1 is roughly one noticeable artifact: three typical transitions, or one second at an error of
//! one tolerance. Lengths are in metres on the 1.7 m reference body.

use gambol_motion::Vec2;

use super::beam::{Objective, SearchState, YawRotation, compute_signed_angle};
use super::obstacle::compute_clearance;
use super::reference_path::{BODY_RADIUS, ReferencePath};
use super::schedule::{MAX_STANDING_SPEED, MIN_LOCOMOTION_SPEED, Schedule};
use super::smoothness::SmoothnessCost;
use super::terminal::TerminalCondition;
use super::{PlanError, Request};
use crate::{Graph, Network, Transition};

/// The tolerances of the distance to the user's path, and to the generated segments between waypoints.
const USER_PATH_TOLERANCE: f32 = 0.12;
const GENERATED_PATH_TOLERANCE: f32 = 0.45;
/// The tolerance of the distance to a waypoint or the end. The correction pass removes this residual.
const TARGET_TOLERANCE: f32 = 0.12;
/// The tolerance of the end heading.
const HEADING_TOLERANCE_RADIANS: f32 = 0.2;
/// The arc length ahead that is searched for the nearest path point, which bounds corner cutting.
const PROJECTION_LOOKAHEAD_DISTANCE: f32 = 0.7;
/// The arc length ahead of the path point that a step is steered towards, as in pure pursuit.
const STEERING_LOOKAHEAD_DISTANCE: f32 = 0.5;
/// The distance over which a walk decelerates to a stop, and the maximum remaining arc length at termination.
const BRAKING_DISTANCE: f32 = 0.7;
/// A constant cost rate that favours shorter walks.
const TIME_COST_PER_SECOND: f32 = 0.5;
/// The heuristic cost of standing still while the end is beyond the braking distance.
const IDLE_COST_PER_SECOND: f32 = 4.0;
/// The heuristic cost of the remaining arc length.
const PATH_COST_PER_METRE: f32 = 2.0;
/// The cost of playing another label than the scheduled one.
const LABEL_MISMATCH_COST_PER_SECOND: f32 = 16.0;
/// The cost of starting or ending in motion when the graph has standing poses.
const MOVING_ENDPOINT_COST: f32 = 8.0;

pub(super) struct PlanObjective<'a> {
    pub network: &'a Network,
    pub request: &'a Request,
    pub reference_path: Option<&'a ReferencePath>,
    pub schedule: &'a Schedule,
    smoothness: SmoothnessCost,
    frame_rate: f32,
    scale: f32,
    terminal_condition: Option<TerminalCondition>,
    /// For each frame, the shortest-path length in frames to a locomotion node.
    locomotion_distances: Vec<u32>,
}

impl<'a> PlanObjective<'a> {
    pub fn new(
        graph: &Graph,
        network: &'a Network,
        request: &'a Request,
        reference_path: Option<&'a ReferencePath>,
        schedule: &'a Schedule,
    ) -> Result<Self, PlanError> {
        let (frame_rate, scale) = (graph.frame_rate() as f32, graph.character().rig.scale());
        let mut smoothness = SmoothnessCost::new(graph, network, request.seed);
        smoothness.max_curvature =
            reference_path.map_or(smoothness.max_curvature, |reference_path| reference_path.max_curvature);
        let should_stop = reference_path.is_some() && schedule.stages.is_empty();
        let terminal_condition = match &request.end_pose {
            Some(pose) => Some(TerminalCondition::from_pose(graph, network, &smoothness, pose)?),
            None => {
                should_stop.then(|| TerminalCondition::from_standing(graph, network, &smoothness)).flatten()
            }
        };
        let locomotion_distances = network
            .compute_frame_distances(|node| network.frames()[node].speed > MIN_LOCOMOTION_SPEED * scale);
        Ok(Self {
            network,
            request,
            reference_path,
            schedule,
            smoothness,
            frame_rate,
            scale,
            terminal_condition,
            locomotion_distances,
        })
    }

    /// Whether the walk should start and end at rest.
    fn has_rest_endpoints(&self) -> bool {
        self.terminal_condition.is_some() && self.reference_path.is_some()
    }

    /// Returns the cost of starting at `node`.
    pub fn compute_start_cost(&self, node: usize) -> f32 {
        let motion_fraction =
            (self.network.frames()[node].speed / (3.0 * MAX_STANDING_SPEED * self.scale)).min(1.0);
        self.smoothness.sample_noise(node)
            + if self.has_rest_endpoints() {
                MOVING_ENDPOINT_COST * motion_fraction * motion_fraction
            } else {
                0.0
            }
    }

    /// Returns the square of `error` divided by `tolerance` at the character's scale.
    #[inline]
    fn compute_error_cost(&self, error: f32, tolerance: f32) -> f32 {
        (error / (tolerance * self.scale)).powi(2)
    }

    /// Estimates the remaining duration from the scheduled last frame or, without one, from the remaining arc
    /// length.
    fn estimate_remaining_seconds(&self, state: &SearchState<'_>) -> f32 {
        let scheduled_seconds =
            self.schedule.last_frame.map(|last| last.saturating_sub(state.time) as f32 / self.frame_rate);
        let settling_seconds = self
            .terminal_condition
            .as_ref()
            .map_or(0.0, |terminal_condition| terminal_condition.settling_seconds);
        let target_speed =
            || self.schedule.compute_target_speed(state.time).unwrap_or(0.0).max(self.schedule.default_speed);
        scheduled_seconds
            .or(self.reference_path.map(|reference_path| {
                (reference_path.length - state.progress) / target_speed() + 1.0 + settling_seconds
            }))
            .unwrap_or(0.0)
    }

    fn compute_heading_error(&self, state: &SearchState<'_>) -> f32 {
        let facing = state.facing(&self.network.frames()[state.node]);
        self.request
            .end_heading
            .map_or(0.0, |heading| compute_signed_angle(facing, YawRotation::new(heading).apply(Vec2::y())))
    }

    /// Returns the path-tracking cost per second of a step, and the cost of the waypoints that the step
    /// passes.
    fn compute_tracking_cost(
        &self,
        reference_path: &ReferencePath,
        from: &SearchState<'_>,
        to: &mut SearchState<'_>,
        seconds: f32,
    ) -> (f32, f32) {
        let displacement = to.position - from.position;
        to.progress = reference_path.project_point(
            to.position,
            from.progress..from.progress + displacement.norm() + PROJECTION_LOOKAHEAD_DISTANCE * self.scale,
        );
        let path_distance = (to.position - reference_path.point_at(to.progress)).norm();
        // A body cuts corners and slows down in them, so both tolerances grow with the sharpness.
        let sharpness = reference_path.compute_sharpness(to.progress, self.scale);
        let mut cost_rate = if (reference_path.user_path_range.start..=reference_path.user_path_range.end)
            .contains(&to.progress)
            && !reference_path.user_path_range.is_empty()
        {
            self.compute_error_cost(path_distance, USER_PATH_TOLERANCE * (1.0 + 1.2 * sharpness))
        } else {
            // A Cauchy loss between waypoints, so that a wide turn never costs more than standing still
            // indefinitely.
            2.0 * (self.compute_error_cost(path_distance, GENERATED_PATH_TOLERANCE) / 2.0).ln_1p()
        };

        let mut target_speed =
            self.schedule.compute_target_speed(to.time).unwrap_or(self.schedule.default_speed);
        let speed_scale = target_speed.max(0.5 * self.scale);
        match self.schedule.compute_expected_progress(to.time) {
            Some((expected_progress, _)) => {
                cost_rate += self.compute_error_cost(to.progress - expected_progress, 0.6)
            }
            None if self.has_rest_endpoints() => {
                let braking_distance = BRAKING_DISTANCE
                    * self.scale
                    * (target_speed / self.schedule.default_speed).max(1.0).powi(2);
                target_speed *= (to.time as f32 / self.frame_rate)
                    .min((reference_path.length - to.progress) / braking_distance)
                    .min(1.0);
            }
            None => {}
        }
        let speed = (to.progress - from.progress).min(displacement.norm()) / seconds;
        cost_rate += 2.0
            * (((speed - target_speed).abs() - 0.5 * sharpness * target_speed).max(0.0) / speed_scale)
                .powi(2);
        cost_rate += (1.0
            - to.facing(&self.network.frames()[to.node]).dot(&reference_path.tangent_at(to.progress)))
            * target_speed
            / speed_scale;

        let waypoints = &reference_path.targets[..reference_path.targets.len() - 1];
        let first = waypoints.partition_point(|target| target.arc_length <= from.progress);
        let waypoint_costs =
            waypoints[first..].iter().take_while(|target| target.arc_length <= to.progress).map(|target| {
                let t = ((target.position - from.position).dot(&displacement)
                    / displacement.norm_squared().max(1e-12))
                .clamp(0.0, 1.0);
                self.compute_error_cost(
                    (from.position + displacement * t - target.position).norm(),
                    1.5 * TARGET_TOLERANCE,
                )
            });
        (cost_rate, waypoint_costs.sum())
    }

    /// Returns the cost of the frames of a step whose label differs from the scheduled one.
    fn compute_label_cost(&self, from: &SearchState<'_>, to: &SearchState<'_>) -> f32 {
        let switch_time =
            to.transition.map_or(to.time, |transition| to.time - transition.frame_count as usize / 2);
        let weight = |time: usize| {
            let stage = &self.schedule.stages[self.schedule.find_stage_index(time)?];
            let frame =
                if time < switch_time { from.node + time - from.time } else { to.node - (to.time - time) };
            let is_required = stage.required_frames.contains(&time) || time >= stage.frames.end;
            // Short stages weigh more, so that the time for a label change is taken from the longer stage.
            (!stage.label_mask[frame]).then(|| {
                if is_required {
                    0.8 + (self.frame_rate / stage.required_frames.len() as f32).min(1.0)
                } else {
                    0.1
                }
            })
        };
        (from.time..to.time).filter_map(weight).sum::<f32>() * LABEL_MISMATCH_COST_PER_SECOND
            / self.frame_rate
    }
}

impl Objective for PlanObjective<'_> {
    #[inline]
    fn compute_steering_angle(&self, from: &SearchState<'_>, displacement: Vec2) -> f32 {
        let to_lookahead_point = |reference_path: &ReferencePath| {
            reference_path
                .point_at(from.progress + displacement.norm() + STEERING_LOOKAHEAD_DISTANCE * self.scale)
                - from.position
        };
        self.reference_path.map_or(0.0, |reference_path| {
            self.smoothness.compute_steering_angle(displacement, to_lookahead_point(reference_path))
        })
    }

    #[inline]
    fn compute_transition_cost(&self, from: &SearchState<'_>, transition: &Transition) -> f32 {
        // Without a reference path, the noise is the only source of variation.
        let noise_weight = if self.reference_path.is_some() { 0.1 } else { 1.0 };
        self.smoothness.compute_transition_cost(from, transition)
            + noise_weight * self.smoothness.sample_noise(transition.target_node() ^ (from.time / 30) << 26)
    }

    #[inline]
    fn compute_step_cost(&self, from: &SearchState<'_>, to: &mut SearchState<'_>) -> f32 {
        let seconds = (to.time - from.time) as f32 / self.frame_rate;
        let (mut cost_rate, mut step_cost) = self.reference_path.map_or((0.0, 0.0), |reference_path| {
            self.compute_tracking_cost(reference_path, from, to, seconds)
        });
        if self.reference_path.is_none() {
            // Without a speed term, standing still would minimize the cost.
            let speed = self.network.frames()[to.node].speed;
            let target_speed =
                self.schedule.compute_target_speed(to.time).unwrap_or(self.schedule.default_speed);
            cost_rate += ((speed - target_speed) / target_speed.max(self.scale)).powi(2);
        }
        if !self.request.obstacles.is_empty() {
            let clearances = [to.position, (from.position + to.position) / 2.0]
                .map(|position| compute_clearance(&self.request.obstacles, position));
            cost_rate += self.compute_error_cost(
                ((BODY_RADIUS + 0.1) * self.scale - clearances[0].min(clearances[1])).max(0.0),
                0.04,
            );
        }
        if self.schedule.stages.is_empty() {
            cost_rate +=
                TIME_COST_PER_SECOND + self.smoothness.compute_pose_cost(&self.network.frames()[to.node]);
        } else {
            step_cost += self.compute_label_cost(from, to);
        }
        cost_rate * seconds + step_cost + self.smoothness.compute_steering_cost(from, to)
    }

    #[inline]
    fn estimate_remaining_cost(&self, state: &SearchState<'_>) -> f32 {
        let excess_seconds = |frame_distances: &[u32], remaining_frames: f32| {
            (frame_distances[state.node].min(1 << 16) as f32 - remaining_frames).max(0.0) / self.frame_rate
        };
        let upcoming_stages = self
            .schedule
            .find_stage_index(state.time)
            .map_or(&[][..], |index| &self.schedule.stages[index..]);
        let label_delays = upcoming_stages.iter().take(2).map(|stage| {
            excess_seconds(
                &stage.label_distances,
                stage.required_frames.start.saturating_sub(state.time) as f32,
            )
        });
        let mut estimate = LABEL_MISMATCH_COST_PER_SECOND * label_delays.sum::<f32>();
        let is_beyond_braking_distance = self.reference_path.is_some_and(|reference_path| {
            reference_path.length - state.progress > BRAKING_DISTANCE * self.scale
        });
        if is_beyond_braking_distance && self.schedule.compute_target_speed(state.time) != Some(0.0) {
            // In a large library, few standing nodes reach locomotion within the beam's effective lookahead.
            estimate += IDLE_COST_PER_SECOND * excess_seconds(&self.locomotion_distances, 0.0);
        }
        if let (Some(reference_path), None) = (self.reference_path, self.schedule.last_frame) {
            // Without this term, a state that stalls before a costly section would rank as well as one past
            // it.
            estimate += PATH_COST_PER_METRE * (reference_path.length - state.progress) / self.scale;
        }
        if self.terminal_condition.is_some() || self.request.end_heading.is_some() {
            let remaining_seconds = self.estimate_remaining_seconds(state);
            if let Some(terminal_condition) = &self.terminal_condition {
                let weight = if self.request.end_pose.is_some() { 20.0 } else { 2.0 };
                estimate += weight
                    * excess_seconds(
                        &terminal_condition.frame_distances,
                        remaining_seconds * self.frame_rate,
                    );
                estimate += if remaining_seconds < terminal_condition.settling_seconds + 2.0 {
                    TIME_COST_PER_SECOND * excess_seconds(&terminal_condition.frame_distances, 0.0)
                } else {
                    0.0
                };
                let overshoot = self.reference_path.map_or(0.0, |reference_path| {
                    state.progress + terminal_condition.travel_distances[state.node] - reference_path.length
                });
                estimate += self
                    .compute_error_cost(overshoot.max(0.0), 2.0 * TARGET_TOLERANCE)
                    .min(2.0 * MOVING_ENDPOINT_COST);
            }
            if remaining_seconds < 2.5 {
                estimate += (self.compute_heading_error(state) * (2.5 - remaining_seconds)).powi(2);
            }
        }
        estimate
    }

    #[inline]
    fn is_near_goal(&self, state: &SearchState<'_>) -> bool {
        match (self.schedule.last_frame, self.reference_path) {
            (Some(last), _) => last < state.time + 6,
            (None, reference_path) => reference_path.is_some_and(|reference_path| {
                reference_path.length - state.progress < 3.0 * BRAKING_DISTANCE * self.scale
            }),
        }
    }

    fn compute_terminal_cost(&self, state: &SearchState<'_>) -> Option<f32> {
        let goal_distance = self
            .terminal_condition
            .as_ref()
            .map(|terminal_condition| terminal_condition.frame_distances[state.node]);
        let is_at_end_time = self.schedule.last_frame.map_or(state.time > 0, |last| last == state.time);
        let is_at_end_position = self.reference_path.is_none_or(|reference_path| {
            reference_path.length - state.progress < BRAKING_DISTANCE * self.scale
        });
        if !is_at_end_time
            || !is_at_end_position
            || (self.request.end_pose.is_some() && goal_distance != Some(0))
        {
            return None;
        }
        // A longer walk has more strides over which to distribute the residual.
        let tolerance = |reference_path: &ReferencePath| {
            TARGET_TOLERANCE * (1.0 + (reference_path.length / (10.0 * self.scale)).min(1.0))
        };
        let position_cost = self.reference_path.map_or(0.0, |reference_path| {
            self.compute_error_cost(
                (state.position - reference_path.point_at(reference_path.length)).norm(),
                tolerance(reference_path),
            )
        });
        let motion_fraction =
            goal_distance.map_or(0.0, |goal_distance| (goal_distance as f32 / self.frame_rate).min(1.0));
        Some(
            position_cost
                + (self.compute_heading_error(state) / HEADING_TOLERANCE_RADIANS).powi(2)
                + 2.0 * MOVING_ENDPOINT_COST * motion_fraction,
        )
    }

    #[inline]
    fn compute_state_key(&self, state: &SearchState<'_>) -> u32 {
        let quantize = |length: f32, size: f32| (length / (size * self.scale)).floor() as i32 as u32;
        let forward = state.rotation.apply(Vec2::y());
        let heading_cell = quantize(forward.x * self.scale, 0.3) << 4 ^ quantize(forward.y * self.scale, 0.3);
        match self.reference_path {
            Some(_) => quantize(state.progress, 0.15) << 8 ^ heading_cell,
            None if self.request.obstacles.is_empty() && self.request.end_heading.is_none() => 0,
            None => {
                quantize(state.position.x, 1.0) << 20 ^ quantize(state.position.y, 1.0) << 8 ^ heading_cell
            }
        }
    }
}
