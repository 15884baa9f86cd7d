//! Constrained walk planning.
//!
//! A request is converted to a `reference_path` on the ground and a `schedule` in time. The `beam` search
//! minimizes the `objective` over graph walks, with bounded steering. `correction` distributes the residual
//! error along the trajectory, and `constraints` evaluates the synthesized motion against the request.

pub(crate) mod beam;
mod constraint_result;
mod constraints;
mod correction;
mod objective;
mod obstacle;
mod reference_path;
mod request;
mod schedule;
pub(crate) mod smoothness;
mod terminal;

use gambol_motion::{Clip, Placement, Vec2};

use rayon::prelude::*;

use self::beam::{BeamSearchOptions, SearchState};
pub use self::constraint_result::{ConstraintResult, ErrorUnit};
use self::correction::{MAX_SPEED_CHANGE, PositionConstraint, Trajectory};
use self::objective::PlanObjective;
pub use self::obstacle::Obstacle;
use self::reference_path::{Approach, ReferencePath};
pub use self::request::{DEFAULT_WALK_SECONDS, PlanError, Request, Stage, Timeline, Waypoint};
pub(crate) use self::schedule::MAX_STANDING_SPEED;
use self::schedule::Schedule;
use self::smoothness::{DEFAULT_MAX_CURVATURE, RELAXED_MAX_CURVATURE};
use crate::walk::{Cursor, Player, compute_body_centre, compute_heading};
use crate::{FileError, Graph, Network, RandomWalk, SynthesizedMotion, WalkOptions};

/// The duration of the blocks that the foot lock processes.
const BLOCK_SECONDS: usize = 10;
/// The beam width and pruning margin of one search round, and the approaches that it tries.
type SearchRound = ((usize, f32), &'static [Approach]);
/// The second round runs only if the first violates a constraint. Straight segments make heading constraints
/// easy to meet but lengthen a short path; large turn radii and high curvature limits suit a library with no
/// sharp turns.
const SEARCH_ROUNDS: [SearchRound; 2] = [
    (
        (160, 40.0),
        &[
            create_approach(1.0, 0.0, DEFAULT_MAX_CURVATURE),
            create_approach(1.0, 0.0, RELAXED_MAX_CURVATURE),
            create_approach(0.5, 0.0, DEFAULT_MAX_CURVATURE),
            create_approach(0.0, 0.0, DEFAULT_MAX_CURVATURE),
        ],
    ),
    (
        (1000, 250.0),
        &[
            create_approach(1.0, 0.0, RELAXED_MAX_CURVATURE),
            create_approach(1.5, 1.5, RELAXED_MAX_CURVATURE),
            create_approach(2.0, 3.0, DEFAULT_MAX_CURVATURE),
        ],
    ),
];

const fn create_approach(straight_scale: f32, turn_radius: f32, max_curvature: f32) -> Approach {
    Approach { straight_scale, turn_radius, max_curvature }
}

/// Approaches with shortened straight segments are tried only on paths shorter than this, in metres.
const SHORT_PATH_LENGTH: f32 = 25.0;
/// The maximum number of start nodes of a search.
const MAX_START_NODES: usize = 4000;

/// A planned walk. A violated constraint is reported in `constraint_results`, not as an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The motion.
    pub motion: SynthesizedMotion,
    /// The error and tolerance of each constraint.
    pub constraint_results: Vec<ConstraintResult>,
}

impl Plan {
    /// The constraints that the walk violates.
    pub fn unmet_constraints(&self) -> impl Iterator<Item = &ConstraintResult> {
        self.constraint_results.iter().filter(|result| !result.is_met)
    }
}

impl Graph {
    /// Synthesizes a complete walk: a planned one or, if `request` needs no planning, a random one.
    pub fn walk(&self, request: &Request) -> Result<Plan, PlanError> {
        request.validate()?;
        if request.needs_planning() {
            return self.plan_walk(request);
        }
        let frame_count = (f64::from(request.seconds.unwrap_or(DEFAULT_WALK_SECONDS)) * self.frame_rate())
            .round() as usize
            + 1;
        Clip::check_size(frame_count, self.character().clip.skeleton().joint_count())?;
        let subgraph =
            (!request.labels.is_empty()).then(|| self.restrict_to_labels(&request.labels)).transpose()?;
        let start = Placement::new(request.start.unwrap_or_default(), request.start_heading.unwrap_or(0.0));
        let options = WalkOptions { seed: request.seed, start, subgraph, contacts: request.contacts.clone() };
        let mut walk = RandomWalk::new(self, &options)?;
        let mut motion = SynthesizedMotion::empty(self);
        while motion.clip.frame_count() < frame_count {
            motion.extend(&walk.take(
                (frame_count - motion.clip.frame_count()).min(BLOCK_SECONDS * self.frame_rate() as usize),
            )?);
        }
        Ok(Plan { motion, constraint_results: Vec::new() })
    }

    /// Finds the walk that best satisfies `request`. Widens the beam only if the first round fails.
    fn plan_walk(&self, request: &Request) -> Result<Plan, PlanError> {
        let network = self.restrict_to_labels(&request.labels)?;
        let scale = self.character().rig.scale();
        let mut best_result = Err(PlanError::NoLocomotion);
        for (beam_limits, approaches) in SEARCH_ROUNDS {
            let mut reference_paths: Vec<Option<ReferencePath>> = Vec::new();
            for &approach in approaches {
                let reference_path = ReferencePath::from_request(request, scale, approach)?;
                let path_signature = |reference_path: &Option<ReferencePath>| {
                    reference_path
                        .as_ref()
                        .map_or((0.0, 0.0), |path| (path.length / scale, path.max_curvature))
                };
                let (length, max_curvature) = path_signature(&reference_path);
                let is_new = reference_paths
                    .iter()
                    .map(path_signature)
                    .all(|other| (other.0 - length).abs() > 0.2 || other.1 != max_curvature);
                if is_new && (approach.straight_scale >= 1.0 || length < SHORT_PATH_LENGTH) {
                    reference_paths.push(reference_path);
                }
            }
            let attempts: Vec<_> = reference_paths
                .par_iter()
                .map(|reference_path| {
                    self.plan_along_path(&network, request, reference_path.as_ref(), beam_limits)
                })
                .collect();
            let rank = |result: &Result<(Plan, f32), PlanError>| {
                result.as_ref().map_or((usize::MAX, 0), |(plan, cost)| {
                    (plan.unmet_constraints().count(), cost.to_bits())
                })
            };
            best_result = attempts
                .into_iter()
                .chain([best_result])
                .min_by_key(rank)
                .unwrap_or(Err(PlanError::NoLocomotion));
            match &best_result {
                Ok((plan, _)) if plan.unmet_constraints().count() > 0 => {}
                Err(PlanError::PathInfeasible { .. } | PlanError::PoseUnreachable) => {}
                _ => break,
            }
        }
        best_result.map(|(plan, _)| plan)
    }

    /// Returns the best walk along `reference_path` that a beam search of `width` finds, and its cost.
    fn plan_along_path(
        &self,
        network: &Network,
        request: &Request,
        reference_path: Option<&ReferencePath>,
        (width, pruning_margin): (usize, f32),
    ) -> Result<(Plan, f32), PlanError> {
        let schedule = Schedule::new(self, network, request, reference_path)?;
        let objective = PlanObjective::new(self, network, request, reference_path, &schedule)?;
        let start_position = reference_path
            .map_or(request.start.unwrap_or_default(), |reference_path| reference_path.point_at(0.0));
        let path_heading =
            reference_path.map_or(0.0, |reference_path| compute_heading(reference_path.tangent_at(0.0)));
        let start = Placement::new(start_position, request.start_heading.unwrap_or(path_heading));
        let nodes = network.nodes().step_by(network.nodes().count() / MAX_START_NODES + 1);
        let start_states = nodes
            .map(|node| {
                SearchState::from_start_node(network, node, start, objective.compute_start_cost(node))
            })
            .collect();

        let options = BeamSearchOptions {
            width,
            pruning_margin,
            horizon_frames: schedule.horizon_frames,
            extra_search_frames: 3 * self.frame_rate() as usize,
        };
        let result = beam::run_beam_search(network, &objective, start_states, options);
        let reached_distance =
            result.states.last().ok_or(FileError::Damaged("it has no playable frame"))?.progress;
        match (result.cost, reference_path) {
            (Some(cost), _) => {
                Ok((self.finalize_plan(&objective, &Trajectory::new(self, &result.states, start)?)?, cost))
            }
            (None, Some(reference_path))
                if request.end_pose.is_none()
                    || reached_distance < reference_path.length - self.character().rig.scale() =>
            {
                Err(PlanError::PathInfeasible { reached_distance, length: reference_path.length })
            }
            (None, _) => Err(PlanError::PoseUnreachable),
        }
    }

    /// Corrects `trajectory`, synthesizes its motion and evaluates the constraints.
    fn finalize_plan(
        &self,
        objective: &PlanObjective<'_>,
        trajectory: &Trajectory,
    ) -> Result<Plan, FileError> {
        let (steered, heading_result) = trajectory.apply_steering(objective, self);
        let constraints = trajectory.build_position_constraints(objective.reference_path, &steered, self);
        let correct_and_synthesize = |targets: &[PositionConstraint]| {
            let offsets = trajectory.compute_offsets(objective, &steered, targets, self);
            let motion =
                self.synthesize_motion(objective.request, trajectory.apply_correction(&steered, &offsets))?;
            let centres: Vec<Vec2> = motion
                .clip
                .positions()
                .iter()
                .map(|joint_positions| compute_body_centre(&self.character().rig, joint_positions))
                .collect();
            Ok::<_, FileError>((trajectory.compute_max_speed_change(&offsets, self), motion, centres))
        };
        // The foot lock moves the body's centre by about 1 cm. The second pass offsets the targets to
        // compensate.
        let (_, _, centres) = correct_and_synthesize(&constraints)?;
        let targets: Vec<PositionConstraint> = constraints
            .iter()
            .map(|constraint| PositionConstraint {
                position: 2.0 * constraint.position - centres[constraint.frame],
                ..*constraint
            })
            .collect();
        let (speed_change, motion, centres) = correct_and_synthesize(&targets)?;
        let mut constraint_results =
            constraints::evaluate_constraints(self, objective, trajectory, &constraints, &motion, &centres);
        constraint_results.extend(heading_result);
        if objective.reference_path.is_some() {
            constraint_results.push(ConstraintResult::new(
                "keeping the strides as captured",
                speed_change,
                MAX_SPEED_CHANGE,
                ErrorUnit::Fraction,
            ));
        }
        Ok(Plan { motion, constraint_results })
    }

    fn synthesize_motion(
        &self,
        request: &Request,
        cursors: impl Iterator<Item = Cursor>,
    ) -> Result<SynthesizedMotion, FileError> {
        let (mut player, mut motion) =
            (Player::new(self, request.contacts.clone()), SynthesizedMotion::empty(self));
        let frames_per_second = self.frame_rate() as usize;
        for cursor in cursors {
            player.push(&cursor)?;
            if player.pending_count() == (BLOCK_SECONDS + 2) * frames_per_second {
                motion.extend(&player.take_frames(BLOCK_SECONDS * frames_per_second));
            }
        }
        motion.extend(&player.take_frames(player.pending_count()));
        Ok(motion)
    }
}
