//! Interactive character control by receding-horizon search, for games and the viewer.

use std::sync::Arc;

use gambol_motion::{Placement, PoseRef, Vec2};

use crate::plan::MAX_STANDING_SPEED;
use crate::plan::beam::{self, BeamSearchOptions, Objective, SearchState};
use crate::plan::smoothness::SmoothnessCost;
use crate::walk::{Cursor, Player};
use crate::{FileError, FrameSource, Graph, LabelError, Network, Query, SynthesizedMotion, Transition};

/// The lower bounds of the speed bands that the search heuristic uses, in m/s on the 1.7 m reference body.
const SPEED_BANDS: [f32; 5] = [0.0, MAX_STANDING_SPEED, 0.7, 1.8, 2.8];
/// The planning horizon.
const HORIZON_SECONDS: f32 = 1.6;
/// The number of states kept per tick of the beam search.
const BEAM_WIDTH: usize = 14;
/// The number of frames played from each plan.
const REPLAN_INTERVAL_FRAMES: usize = 4;
/// The duration of the plan beyond those frames that is passed to the foot lock.
const FOOT_LOCK_LOOKAHEAD_SECONDS: f32 = 0.45;

/// Precomputed data shared by all controllers on one graph. Construction reads the whole graph, so do it at
/// load time. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Steering {
    graph: Graph,
    network: Network,
    smoothness: SmoothnessCost,
    /// For each populated speed band, its minimum speed and each frame's shortest-path length to it, in
    /// frames.
    speed_bands: Arc<[(f32, Vec<u32>)]>,
}

/// The precomputed shortest-path lengths to a label, from [`Steering::label`].
#[derive(Clone, Debug)]
pub struct LabelTarget {
    frame_distances: Vec<u32>,
}

/// The control input for one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted<'a> {
    /// The target direction as `(x, z)` of any length; zero leaves it unconstrained.
    pub direction: Vec2,
    /// The target speed in m/s; zero to stand.
    pub speed: f32,
    /// The target label.
    pub label: Option<&'a LabelTarget>,
}

impl Steering {
    /// Precomputes the control data of `graph`.
    pub fn new(graph: &Graph) -> Result<Self, FileError> {
        let (network, scale) = (graph.network()?, graph.character().rig.scale());
        let smoothness = SmoothnessCost::new(graph, &network, 0);
        // Atypical postures belong to no band; otherwise the shortest path to zero speed might end lying
        // down.
        let find_band = |node: usize| match &network.frames()[node] {
            frame if smoothness.compute_pose_cost(frame) > 1.0 => 0,
            frame => SPEED_BANDS.partition_point(|&min_speed| min_speed * scale <= frame.speed),
        };
        let populated_bands =
            (1..=SPEED_BANDS.len()).filter(|&band| network.nodes().any(|node| find_band(node) == band));
        let speed_bands: Arc<[_]> = populated_bands
            .map(|band| {
                (
                    SPEED_BANDS[band - 1] * scale,
                    network.compute_frame_distances(|node| find_band(node) == band),
                )
            })
            .collect();
        if speed_bands.is_empty() {
            Err(FileError::Damaged("it has no playable frame"))
        } else {
            Ok(Self { graph: graph.clone(), network, smoothness, speed_bands })
        }
    }

    /// The graph that the controllers walk on.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Precomputes the target for `query`. This costs one pass over the graph, so cache the result.
    pub fn label(&self, query: &Query) -> Result<LabelTarget, LabelError> {
        let mask = self.graph.compute_label_mask(&self.network, query)?;
        Ok(LabelTarget { frame_distances: self.network.compute_frame_distances(|node| mask[node]) })
    }

    /// Creates a controller at the node closest to an idle pose, with its centre and heading at
    /// `root_transform`.
    pub fn controller(&self, root_transform: Placement) -> Result<Controller, FileError> {
        let idle_cost = |frame: &crate::Frame| frame.speed + self.smoothness.compute_pose_cost(frame);
        let idle_key = |&node: &usize| (idle_cost(&self.network.frames()[node]) * 1000.0) as u32;
        self.create_controller_at(self.network.nodes().min_by_key(idle_key).unwrap_or(0), root_transform)
    }

    /// Creates a controller at the first node at or after `frame`, with its centre and heading at
    /// `root_transform`.
    pub fn create_controller_at(
        &self,
        frame: usize,
        root_transform: Placement,
    ) -> Result<Controller, FileError> {
        let node =
            self.network.nodes().find(|&node| node >= frame).or(self.network.nodes().next()).unwrap_or(0);
        let (cursor, player) =
            (Cursor::new(&self.graph, node, root_transform)?, Player::new(&self.graph, None));
        Ok(Controller {
            steering: self.clone(),
            cursor,
            player,
            yaw_rate: 0.0,
            frames_since_transition: 0,
            block: SynthesizedMotion::empty(&self.graph),
            block_frame_index: 0,
        })
    }
}

/// One frame of a controlled walk, in metres with Y up and with the feet locked.
#[derive(Clone, Copy, Debug)]
pub struct ControllerOutput<'a> {
    /// The pose.
    pub pose: PoseRef<'a>,
    /// Which feet are planted.
    pub planted: &'a [bool],
    /// The graph frames that the pose is sampled from.
    pub source: FrameSource,
}

/// A character controller that tracks a target direction, speed and label as closely as the graph allows.
#[derive(Clone, Debug)]
pub struct Controller {
    steering: Steering,
    cursor: Cursor,
    player: Player,
    /// The yaw that steering adds to the motion, in radians per frame.
    yaw_rate: f32,
    /// The number of frames since the last transition ended.
    frames_since_transition: usize,
    block: SynthesizedMotion,
    block_frame_index: usize,
}

impl Controller {
    /// Returns the next frame. Call it at the graph's frame rate. The latency of `input` is at most four
    /// frames.
    pub fn step(&mut self, input: &Wanted<'_>) -> Result<ControllerOutput<'_>, FileError> {
        if self.block_frame_index == self.block.clip.frame_count() {
            (self.block, self.block_frame_index) = (self.synthesize_block(input)?, 0);
        }
        self.block_frame_index += 1;
        let frame = self.block_frame_index - 1;
        Ok(ControllerOutput {
            pose: self.block.clip.pose(frame),
            planted: &self.block.contacts.0[frame],
            source: self.block.trace[frame],
        })
    }

    /// Plans to the horizon, outputs the first frames of the plan, and passes more to the foot lock as
    /// lookahead.
    fn synthesize_block(&mut self, input: &Wanted<'_>) -> Result<SynthesizedMotion, FileError> {
        let graph = &self.steering.graph;
        let states = self.steering.plan_states(self.cursor, self.frames_since_transition, input)?;
        let mut transitions = states.iter().filter_map(|state| state.transition).copied().peekable();
        let target_yaw_rate =
            states.get(1).map_or(0.0, |to| to.steering_angle / (to.time - states[0].time).max(1) as f32);
        let (mut cursor, mut yaw_rate) = (self.cursor, self.yaw_rate);
        for frame in
            0..REPLAN_INTERVAL_FRAMES + graph.character().clip.seconds_to_frames(FOOT_LOCK_LOOKAHEAD_SECONDS)
        {
            if cursor.transition.is_none() {
                cursor.transition =
                    transitions.next_if(|transition| transition.from as usize == cursor.frame);
            }
            if cursor.transition.is_none() && !self.steering.network.has_playback_edge(cursor.frame) {
                let first_transition = self.steering.network.outgoing_transitions(cursor.frame).next();
                cursor.transition = Some(*first_transition.ok_or(FileError::Damaged("it has a dead end"))?);
            }
            self.player.push(&cursor)?;
            let frames_since_transition =
                if cursor.transition.is_some() { 0 } else { self.frames_since_transition + 1 };
            yaw_rate += (target_yaw_rate - yaw_rate) * 0.25;
            cursor.advance();
            cursor.apply_yaw(graph, yaw_rate)?;
            if frame < REPLAN_INTERVAL_FRAMES {
                (self.cursor, self.yaw_rate, self.frames_since_transition) =
                    (cursor, yaw_rate, frames_since_transition);
            }
        }
        let block = self.player.take_frames(REPLAN_INTERVAL_FRAMES);
        self.player.discard_pending();
        Ok(block)
    }
}

impl Steering {
    /// Returns the best walk to the horizon from the first node at or after `start_cursor`.
    fn plan_states(
        &self,
        mut start_cursor: Cursor,
        frames_since_transition: usize,
        input: &Wanted<'_>,
    ) -> Result<Vec<SearchState<'_>>, FileError> {
        let Self { graph, network, smoothness, speed_bands } = self;
        while start_cursor.transition.is_some() {
            start_cursor.advance();
        }
        let root_transform = Placement { x: 0.0, z: 0.0, ..start_cursor.compute_root_transform(graph)? };
        let mut start = SearchState::from_start_node(network, start_cursor.frame, root_transform, 0.0);
        (start.time, start.last_transition_end) =
            (frames_since_transition.min(graph.frame_rate() as usize), Some(0));

        let speed = if input.speed.is_finite() { input.speed.max(0.0) } else { 0.0 };
        let band = speed_bands.partition_point(|&(min_speed, _)| min_speed <= speed).saturating_sub(1);
        let horizon = start.time + graph.character().clip.seconds_to_frames(HORIZON_SECONDS);
        let objective = ControlObjective {
            network,
            smoothness: *smoothness,
            direction: input.direction.try_normalize(1e-6).filter(|direction| direction.x.is_finite()),
            speed,
            speed_band_distances: &speed_bands[band].1,
            label_distances: input
                .label
                .map(|label| &label.frame_distances[..])
                .filter(|frame_distances| frame_distances.len() == network.frames().len()),
            frame_rate: graph.frame_rate() as f32,
            scale: graph.character().rig.scale(),
        };
        Ok(beam::run_beam_search(
            network,
            &objective,
            vec![start],
            BeamSearchOptions {
                width: BEAM_WIDTH,
                pruning_margin: 15.0,
                horizon_frames: horizon,
                extra_search_frames: 0,
            },
        )
        .states)
    }
}

/// The beam search objective for a control input.
struct ControlObjective<'a> {
    network: &'a Network,
    smoothness: SmoothnessCost,
    direction: Option<Vec2>,
    speed: f32,
    speed_band_distances: &'a [u32],
    label_distances: Option<&'a [u32]>,
    frame_rate: f32,
    scale: f32,
}

impl ControlObjective<'_> {
    /// Returns 1 minus the cosine of the angle to the target direction: 0 when aligned, 2 when opposite.
    fn compute_facing_error(&self, state: &SearchState<'_>) -> f32 {
        let facing = state.facing(&self.network.frames()[state.node]);
        self.direction.filter(|_| self.speed > 0.0).map_or(0.0, |direction| 1.0 - facing.dot(&direction))
    }
}

impl Objective for ControlObjective<'_> {
    fn compute_steering_angle(&self, _: &SearchState<'_>, displacement: Vec2) -> f32 {
        self.direction
            .map_or(0.0, |direction| self.smoothness.compute_steering_angle(displacement, direction))
    }

    fn compute_transition_cost(&self, from: &SearchState<'_>, transition: &Transition) -> f32 {
        self.smoothness.compute_transition_cost(from, transition)
    }

    fn compute_step_cost(&self, from: &SearchState<'_>, to: &mut SearchState<'_>) -> f32 {
        let seconds = (to.time - from.time) as f32 / self.frame_rate;
        let velocity = (to.position - from.position) / seconds;
        // Speed and direction have separate terms; otherwise standing still would cost less than starting to
        // move before a turn.
        let forward_speed = velocity.dot(&to.facing(&self.network.frames()[to.node]));
        let speed_error = (velocity.norm() - self.speed).abs()
            + 0.7 * (velocity.norm() - forward_speed) * f32::from(self.label_distances.is_none());
        let pose_cost = match self.label_distances {
            Some(frame_distances) => 10.0 * f32::from(frame_distances[to.node] > 0),
            None => self.smoothness.compute_pose_cost(&self.network.frames()[to.node]),
        };
        let cost_rate = 4.0 * (speed_error / self.speed.max(self.scale)).powi(2)
            + 5.0 * self.compute_facing_error(to)
            + pose_cost;
        cost_rate * seconds + 0.3 * self.smoothness.compute_steering_cost(from, to)
    }

    fn estimate_remaining_cost(&self, state: &SearchState<'_>) -> f32 {
        let seconds_to_target =
            |frame_distances: &[u32]| frame_distances[state.node].min(1 << 16) as f32 / self.frame_rate;
        let distance_cost = self.label_distances.map_or(
            4.0 * seconds_to_target(self.speed_band_distances),
            |frame_distances| {
                10.0 * seconds_to_target(frame_distances) + seconds_to_target(self.speed_band_distances)
            },
        );
        distance_cost + 3.0 * self.compute_facing_error(state)
    }

    fn is_near_goal(&self, _: &SearchState<'_>) -> bool {
        false
    }

    fn compute_terminal_cost(&self, _: &SearchState<'_>) -> Option<f32> {
        None
    }

    fn compute_state_key(&self, state: &SearchState<'_>) -> u32 {
        (self.compute_facing_error(state).sqrt() * 4.0) as u32
    }
}
