//! Beam search: dynamic programming over (node, time) states with a bounded number of states per time step.

use std::collections::VecDeque;

use gambol_motion::{Placement, Vec2};

use crate::{Frame, Network, Transition};

/// The number of frames between two prunings of the beam.
const TICK_FRAMES: usize = 6;
/// The maximum number of retained states in one short region of a clip, which keeps the beam diverse.
const MAX_STATES_PER_REGION: u8 = 4;

/// A rotation about Y, applied to vectors in the ground plane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct YawRotation {
    cos: f32,
    sin: f32,
}

impl YawRotation {
    pub fn new(angle: f32) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self { cos, sin }
    }

    fn from_transition(transition: &Transition) -> Self {
        Self { cos: transition.yaw_cos_sin[0], sin: transition.yaw_cos_sin[1] }
    }

    #[inline]
    pub fn apply(self, v: impl Into<Vec2>) -> Vec2 {
        let v = v.into();
        Vec2::new(self.cos * v.x + self.sin * v.y, self.cos * v.y - self.sin * v.x)
    }

    #[inline]
    fn compose(self, other: Self) -> Self {
        Self {
            cos: self.cos * other.cos - self.sin * other.sin,
            sin: self.sin * other.cos + self.cos * other.sin,
        }
    }
}

/// Returns the yaw in radians that rotates the ground-plane direction `from` onto `to`.
#[inline]
pub(crate) fn compute_signed_angle(from: Vec2, to: Vec2) -> f32 {
    (from.y * to.x - from.x * to.y).atan2(from.dot(&to))
}

/// A node reached at some time and position, with a back pointer to its predecessor.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SearchState<'a> {
    pub node: usize,
    /// The number of frames played before this node.
    pub time: usize,
    /// The body's centre in world space.
    pub position: Vec2,
    /// The clip-to-world rotation of the node.
    pub rotation: YawRotation,
    /// The progress of the walk, as defined by the objective.
    pub progress: f32,
    pub cost: f32,
    /// The transition that ended the step to this state, after any playback edges.
    pub transition: Option<&'a Transition>,
    /// The yaw in radians that steering added to that step.
    pub steering_angle: f32,
    /// The time at which the last transition ended.
    pub last_transition_end: Option<usize>,
    /// `cost` plus the objective's heuristic.
    estimated_total_cost: f32,
    parent_index: Option<u32>,
}

impl SearchState<'_> {
    /// Creates a start state at `node`, with the body's centre and heading at `root_transform`.
    pub fn from_start_node(network: &Network, node: usize, root_transform: Placement, cost: f32) -> Self {
        let clip_heading = crate::walk::compute_heading(network.frames()[node].facing.into());
        let (position, rotation) =
            (root_transform.position(), YawRotation::new(root_transform.yaw as f32 - clip_heading));
        Self {
            node,
            time: 0,
            position,
            rotation,
            progress: 0.0,
            cost,
            transition: None,
            steering_angle: 0.0,
            last_transition_end: None,
            estimated_total_cost: cost,
            parent_index: None,
        }
    }

    /// The facing direction in world space.
    #[inline]
    pub fn facing(&self, frame: &Frame) -> Vec2 {
        self.rotation.apply(frame.facing)
    }
}

/// The cost function of a search. Costs are non-negative.
pub(crate) trait Objective {
    /// Returns the yaw in radians to add to a step that would move the body by `displacement`.
    fn compute_steering_angle(&self, from: &SearchState<'_>, displacement: Vec2) -> f32;
    /// Returns the cost of taking `transition`, excluding the cost of the step.
    fn compute_transition_cost(&self, from: &SearchState<'_>, transition: &Transition) -> f32;
    /// Returns the cost of the step from `from` to `to`, and sets `to.progress`.
    fn compute_step_cost(&self, from: &SearchState<'_>, to: &mut SearchState<'_>) -> f32;
    /// The heuristic: estimates the remaining cost, excluding terms common to all states of the same time.
    fn estimate_remaining_cost(&self, state: &SearchState<'_>) -> f32;
    /// Whether a walk could terminate within one tick of `state`.
    fn is_near_goal(&self, state: &SearchState<'_>) -> bool;
    /// Returns the cost of terminating at `state`; `None` if it is not a goal state.
    fn compute_terminal_cost(&self, state: &SearchState<'_>) -> Option<f32>;
    /// Returns the deduplication key: states with the same node and key are equivalent for the objective.
    fn compute_state_key(&self, state: &SearchState<'_>) -> u32;
}

/// The limits of a beam search.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BeamSearchOptions {
    /// The number of states retained per tick.
    pub width: usize,
    /// A state whose estimated total cost exceeds the best of its tick by this much is pruned immediately.
    pub pruning_margin: f32,
    /// The maximum length of a walk.
    pub horizon_frames: usize,
    /// How far the search continues past the best terminal state, to find a better one.
    pub extra_search_frames: usize,
}

/// The states of the best walk that reached a goal state or, if none did, of the longest walk.
pub(crate) struct BeamSearchResult<'a> {
    pub states: Vec<SearchState<'a>>,
    /// The total cost, if the walk reached a goal state.
    pub cost: Option<f32>,
}

struct Bucket<'a> {
    states: Vec<SearchState<'a>>,
    /// States are kept only if their estimated total cost is below this.
    cutoff: f32,
}

struct Beam<'a, 'o, O> {
    network: &'a Network,
    objective: &'o O,
    options: BeamSearchOptions,
    /// The frontier: one bucket per tick, starting at `tick`.
    buckets: VecDeque<Bucket<'a>>,
    tick: usize,
    retained_states: Vec<SearchState<'a>>,
    best_terminal: Option<SearchState<'a>>,
}

/// Searches for the minimum-cost walk from any of `start_states`.
pub(crate) fn run_beam_search<'a>(
    network: &'a Network,
    objective: &impl Objective,
    start_states: Vec<SearchState<'a>>,
    options: BeamSearchOptions,
) -> BeamSearchResult<'a> {
    let tick = start_states.first().map_or(0, |start| start.time / TICK_FRAMES);
    let states = start_states
        .into_iter()
        .map(|start| SearchState {
            estimated_total_cost: start.cost + objective.estimate_remaining_cost(&start),
            ..start
        })
        .collect();
    let buckets = VecDeque::from([Bucket { states, cutoff: f32::INFINITY }]);
    let mut beam =
        Beam { network, objective, options, buckets, tick, retained_states: Vec::new(), best_terminal: None };
    let (mut last_tick, mut deepest_index) = (options.horizon_frames / TICK_FRAMES, 0);
    while beam.tick <= last_tick
        && let Some(bucket) = beam.buckets.pop_front()
    {
        let first_index = beam.retained_states.len();
        beam.retain_best_states(bucket.states);
        beam.tick += 1;
        deepest_index = if beam.retained_states.len() > first_index { first_index } else { deepest_index };
        (first_index..beam.retained_states.len()).for_each(|index| beam.expand_state(index));
        if let Some(terminal) = &beam.best_terminal {
            last_tick = (options.horizon_frames / TICK_FRAMES)
                .min((terminal.time + options.extra_search_frames) / TICK_FRAMES);
        }
    }
    let last = beam.best_terminal.or(beam.retained_states.get(deepest_index).copied());
    let mut states: Vec<SearchState<'a>> =
        std::iter::successors(last, |state| Some(beam.retained_states[state.parent_index? as usize]))
            .collect();
    states.reverse();
    BeamSearchResult { states, cost: beam.best_terminal.map(|terminal| terminal.estimated_total_cost) }
}

impl<'a, O: Objective> Beam<'a, '_, O> {
    /// Appends the best distinct states to `retained_states`, in ascending order of estimated total cost.
    fn retain_best_states(&mut self, mut states: Vec<SearchState<'a>>) {
        states.sort_unstable_by(|a, b| a.estimated_total_cost.total_cmp(&b.estimated_total_cost));
        // Hash collisions in these small tables only prune a few more states.
        let slot_count = (8 * self.options.width).next_power_of_two();
        let hash_to_slot =
            |key: u64| (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize & (slot_count - 1);
        let (mut is_occupied, mut region_counts) = (vec![false; slot_count], vec![0u8; slot_count]);
        let is_new = |state: &SearchState<'a>| {
            let is_duplicate = &mut is_occupied[hash_to_slot(
                (state.node as u64 / 3) << 32 | u64::from(self.objective.compute_state_key(state)),
            )];
            let region_count = &mut region_counts[hash_to_slot(state.node as u64 / (2 * TICK_FRAMES) as u64)];
            let is_new = !*is_duplicate && *region_count < MAX_STATES_PER_REGION;
            if is_new {
                (*is_duplicate, *region_count) = (true, *region_count + 1);
            }
            is_new
        };
        let cost_bound = self.best_terminal.map_or(f32::INFINITY, |terminal| terminal.estimated_total_cost);
        self.retained_states.extend(
            states
                .into_iter()
                .filter(|state| state.cost < cost_bound)
                .filter(is_new)
                .take(self.options.width),
        );
    }

    /// Generates the successors of a state: playback to the next tick, and every transition before that tick.
    fn expand_state(&mut self, index: usize) {
        let (from, network) = (self.retained_states[index], self.network);
        let is_near_goal = self.objective.is_near_goal(&from);
        let frames_to_tick = self.tick * TICK_FRAMES - from.time;
        for playback_frames in 0..frames_to_tick {
            let node = from.node + playback_frames;
            if is_near_goal {
                let terminal = self.create_successor(index, playback_frames, None, 0.0);
                let estimated_total_cost = self
                    .objective
                    .compute_terminal_cost(&terminal)
                    .map_or(f32::INFINITY, |cost| terminal.cost + cost);
                if estimated_total_cost
                    < self.best_terminal.map_or(f32::INFINITY, |best| best.estimated_total_cost)
                {
                    self.best_terminal = Some(SearchState { estimated_total_cost, ..terminal });
                }
            }
            for transition in network.outgoing_transitions(node) {
                let transition_cost = self.objective.compute_transition_cost(
                    &SearchState { time: from.time + playback_frames, ..from },
                    transition,
                );
                if from.cost + transition_cost
                    < self.bucket_mut(from.time + playback_frames + transition.frame_count as usize).cutoff
                {
                    self.push_candidate(self.create_successor(
                        index,
                        playback_frames,
                        Some(transition),
                        transition_cost,
                    ));
                }
            }
            if !network.has_playback_edge(node) {
                return;
            }
        }
        self.push_candidate(self.create_successor(index, frames_to_tick, None, 0.0));
    }

    /// Returns the state after `playback_frames` playback edges and an optional transition.
    #[inline]
    fn create_successor(
        &self,
        index: usize,
        playback_frames: usize,
        via_transition: Option<&'a Transition>,
        transition_cost: f32,
    ) -> SearchState<'a> {
        let (from, frames) = (&self.retained_states[index], self.network.frames());
        let mut to = SearchState {
            node: from.node + playback_frames,
            time: from.time + playback_frames,
            transition: via_transition,
            parent_index: Some(index as u32),
            ..*from
        };
        let mut centre = Vec2::from(frames[to.node].centre);
        if let Some(transition) = via_transition {
            (to.node, to.time) = (transition.target_node(), to.time + transition.frame_count as usize);
            (to.rotation, to.last_transition_end) =
                (to.rotation.compose(YawRotation::from_transition(transition)), Some(to.time));
            centre = YawRotation::from_transition(transition).apply(frames[to.node].centre)
                + Vec2::from(transition.translation);
        }
        let displacement = from.rotation.apply(centre - Vec2::from(frames[from.node].centre));
        to.steering_angle = self.objective.compute_steering_angle(from, displacement);
        let steering = YawRotation::new(to.steering_angle);
        (to.position, to.rotation) =
            (from.position + steering.apply(displacement), to.rotation.compose(steering));
        if to.time > from.time {
            to.cost += transition_cost + self.objective.compute_step_cost(from, &mut to);
        }
        to
    }

    /// The bucket of `time`. A step that ends within the current tick goes into the next one.
    fn bucket_mut(&mut self, time: usize) -> &mut Bucket<'a> {
        let index = (time / TICK_FRAMES).saturating_sub(self.tick);
        while self.buckets.len() <= index {
            self.buckets.push_back(Bucket { states: Vec::new(), cutoff: f32::INFINITY });
        }
        &mut self.buckets[index]
    }

    fn push_candidate(&mut self, state: SearchState<'a>) {
        let (estimated_total_cost, retained_count) =
            (state.cost + self.objective.estimate_remaining_cost(&state), 6 * self.options.width);
        let pruning_margin = self.options.pruning_margin;
        let bucket = self.bucket_mut(state.time);
        if estimated_total_cost < bucket.cutoff {
            bucket.cutoff = bucket.cutoff.min(estimated_total_cost + pruning_margin);
            bucket.states.push(SearchState { estimated_total_cost, ..state });
            if bucket.states.len() == 2 * retained_count {
                bucket.cutoff = bucket
                    .states
                    .select_nth_unstable_by(retained_count, |a, b| {
                        a.estimated_total_cost.total_cmp(&b.estimated_total_cost)
                    })
                    .1
                    .estimated_total_cost;
                bucket.states.truncate(retained_count);
            }
        }
    }
}
