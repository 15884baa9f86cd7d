//! Trajectory correction: distributes the residual of the search by banded least squares, weighted towards
//! the frames in which the feet are stepping.

use gambol_motion::math::{BandedLeastSquares, smoothstep, wrap_angle};
use gambol_motion::{Placement, Vec2};
use nalgebra::Vector1;

use super::beam::{SearchState, YawRotation};
use super::constraint_result::{ConstraintResult, ErrorUnit};
use super::objective::PlanObjective;
use super::reference_path::{BODY_RADIUS, ReferencePath};
use super::smoothness::DEFAULT_MAX_CURVATURE;
use crate::walk::Cursor;
use crate::{FileError, Graph};

/// The least-squares weight of a constraint that must hold exactly.
const HARD_CONSTRAINT_WEIGHT: f64 = 1e8;
/// The time scale over which steering and the correction towards the user's path are smoothed.
const SMOOTHING_SECONDS: f64 = 0.3;
/// The distance in metres over which the end heading is corrected.
const HEADING_CORRECTION_DISTANCE: f32 = 3.0;
/// The maximum correction of a frame towards the user's path, in metres. It preserves corner cutting.
const MAX_PATH_CORRECTION: f32 = 0.08;

/// The maximum relative change of the body's speed that the foot lock can absorb without footskate.
pub(super) const MAX_SPEED_CHANGE: f32 = 0.3;

/// The per-frame result of the search, before steering is applied.
pub(super) struct Trajectory {
    pub cursors: Vec<Cursor>,
    /// The body's centre and heading.
    root_transforms: Vec<Placement>,
    /// The cumulative steering angle, in radians.
    cumulative_steering: Vec<f32>,
    /// The arc length along the reference path.
    pub progress: Vec<f32>,
    /// How freely the correction may vary at each frame: roughly the speed on the 1.7 m reference body.
    compliance: Vec<f32>,
}

/// Constrains the body's centre to `position` at `frame`.
#[derive(Clone, Copy, Debug)]
pub(super) struct PositionConstraint {
    pub frame: usize,
    pub position: Vec2,
}

impl Trajectory {
    pub fn new(graph: &Graph, states: &[SearchState<'_>], start: Placement) -> Result<Self, FileError> {
        let mut cursor = Cursor::new(graph, states[0].node, start)?;
        let (mut cursors, mut cumulative_steering, mut progress) = (vec![cursor], vec![0.0], vec![0.0]);
        for step in states.windows(2) {
            let (frame_count, steering_angle) = (
                step[1].time - step[0].time,
                cumulative_steering[cumulative_steering.len() - 1] + step[1].steering_angle,
            );
            for frame in 1..=frame_count {
                if cursor.transition.is_none() {
                    cursor.transition = step[1]
                        .transition
                        .filter(|transition| transition.from as usize == cursor.frame)
                        .copied();
                }
                cursors.pop();
                cursors.push(cursor);
                cursor.advance();
                cursors.push(cursor);
                cumulative_steering.push(steering_angle);
                progress.push(
                    step[0].progress
                        + (step[1].progress - step[0].progress) * frame as f32 / frame_count as f32,
                );
            }
        }
        let root_transforms =
            cursors.iter().map(|cursor| cursor.compute_root_transform(graph)).collect::<Result<_, _>>()?;
        let scale = graph.character().rig.scale();
        let compute_compliance =
            |cursor: &Cursor| Ok(graph.frame(cursor.source().frame)?.speed / scale + 0.03);
        let compliance = cursors.iter().map(compute_compliance).collect::<Result<_, FileError>>()?;
        Ok(Self { cursors, root_transforms, cumulative_steering, progress, compliance })
    }

    /// Returns the centre and heading of each frame after steering and end heading correction, and, if an end
    /// heading is requested, the size of that correction against its limit.
    pub fn apply_steering(
        &self,
        objective: &PlanObjective<'_>,
        graph: &Graph,
    ) -> (Vec<Placement>, Option<ConstraintResult>) {
        let mut heading_result = None;
        let frame_rate = graph.frame_rate();
        let mut system = BandedLeastSquares::<1>::new(self.root_transforms.len(), 3);
        system.add_second_difference_penalty((SMOOTHING_SECONDS / 2.0 * frame_rate).powi(4));
        for (frame, &steering_angle) in self.cumulative_steering.iter().enumerate() {
            system.add_term(
                if frame == 0 { HARD_CONSTRAINT_WEIGHT } else { 1.0 },
                frame,
                &[1.0],
                Vector1::new(steering_angle.into()),
            );
        }
        let mut yaws: Vec<f32> = system.solve().into_iter().map(|yaw| yaw.x as f32).collect();
        if let (Some(target_heading), Some(last), Some(&last_yaw)) =
            (objective.request.end_heading, self.root_transforms.last(), yaws.last())
        {
            let heading_error = wrap_angle(target_heading - last.yaw as f32 - last_yaw);
            let correction_distance = (self.compliance[1..].iter().sum::<f32>() / frame_rate as f32)
                .min(HEADING_CORRECTION_DISTANCE);
            let tolerance_degrees = 5.0 + (DEFAULT_MAX_CURVATURE * correction_distance / 2.0).to_degrees();
            heading_result = Some(ConstraintResult::new(
                "turning as captured",
                heading_error.abs().to_degrees(),
                tolerance_degrees,
                ErrorUnit::Degrees,
            ));
            let mut remaining_distance = 0.0;
            for (yaw, compliance) in yaws.iter_mut().zip(&self.compliance).rev() {
                *yaw += heading_error * smoothstep(1.0 - remaining_distance / correction_distance);
                remaining_distance += compliance / frame_rate as f32;
            }
        }
        let mut centre = self.root_transforms[0].position();
        let steered = self.root_transforms.iter().enumerate().map(|(frame, root_transform)| {
            let previous = self.root_transforms[frame.saturating_sub(1)];
            centre += YawRotation::new(yaws[frame])
                .apply([(root_transform.x - previous.x) as f32, (root_transform.z - previous.z) as f32]);
            Placement { yaw: root_transform.yaw + f64::from(yaws[frame]), ..Placement::new(centre, 0.0) }
        });
        (steered.collect(), heading_result)
    }

    /// Returns the constraint on the start, then one at the frame that passes each target of
    /// `reference_path`.
    pub fn build_position_constraints(
        &self,
        reference_path: Option<&ReferencePath>,
        steered: &[Placement],
        graph: &Graph,
    ) -> Vec<PositionConstraint> {
        let (scale, last) = (graph.character().rig.scale(), steered.len() - 1);
        let mut constraints = vec![PositionConstraint { frame: 0, position: steered[0].position() }];
        let targets = reference_path.map_or(&[][..], |reference_path| &reference_path.targets);
        for (index, target) in targets.iter().enumerate() {
            let distance_to_target = |frame: &usize| (steered[*frame].position() - target.position).norm();
            let candidate_frames =
                (0..=last).filter(|&frame| (self.progress[frame] - target.arc_length).abs() < 1.5 * scale);
            let nearest = candidate_frames
                .min_by(|a, b| distance_to_target(a).total_cmp(&distance_to_target(b)))
                .unwrap_or(last);
            let scheduled_frame = target
                .seconds
                .map(|seconds| ((f64::from(seconds) * graph.frame_rate()).round() as usize).min(last));
            let frame =
                scheduled_frame.filter(|frame| distance_to_target(frame) < 0.4 * scale).unwrap_or(nearest);
            constraints.push(PositionConstraint {
                frame: if index + 1 == targets.len() { last } else { frame },
                position: target.position,
            });
        }
        constraints
    }

    /// Returns the minimal smooth per-frame offsets that satisfy `constraints`, clear the obstacles and track
    /// the user's path as closely as `MAX_SPEED_CHANGE` allows.
    pub fn compute_offsets(
        &self,
        objective: &PlanObjective<'_>,
        steered: &[Placement],
        constraints: &[PositionConstraint],
        graph: &Graph,
    ) -> Vec<Vec2> {
        let solve_with_limit = |max_path_correction: f32| {
            self.solve_offsets(objective, steered, constraints, graph, max_path_correction)
        };
        let is_within_speed_limit =
            |offsets: &Vec<Vec2>| self.compute_max_speed_change(offsets, graph) < 0.7 * MAX_SPEED_CHANGE;
        [MAX_PATH_CORRECTION, MAX_PATH_CORRECTION / 2.0]
            .into_iter()
            .map(solve_with_limit)
            .find(is_within_speed_limit)
            .unwrap_or_else(|| solve_with_limit(MAX_PATH_CORRECTION / 4.0))
    }

    fn solve_offsets(
        &self,
        objective: &PlanObjective<'_>,
        steered: &[Placement],
        constraints: &[PositionConstraint],
        graph: &Graph,
        max_path_correction: f32,
    ) -> Vec<Vec2> {
        let (scale, smoothing_frames) =
            (graph.character().rig.scale(), SMOOTHING_SECONDS * graph.frame_rate());
        let mut base_system = BandedLeastSquares::<2>::new(steered.len(), 3);
        base_system.add_second_difference_penalty((smoothing_frames / 1.5).powi(4));
        for (frame, compliance) in self.compliance[1..].iter().enumerate() {
            base_system.add_term(
                smoothing_frames * smoothing_frames / f64::from(*compliance),
                frame,
                &[1.0, -1.0],
                Default::default(),
            );
        }
        constraints.iter().for_each(|constraint| {
            base_system.add_term(
                HARD_CONSTRAINT_WEIGHT,
                constraint.frame,
                &[1.0],
                (constraint.position - steered[constraint.frame].position()).cast(),
            )
        });
        let solve = |system: BandedLeastSquares<2>| -> Vec<Vec2> {
            system.solve().into_iter().map(|offset| offset.cast()).collect()
        };
        let mut offsets = solve(base_system.clone());

        if let Some(reference_path) =
            objective.reference_path.filter(|reference_path| !reference_path.user_path_range.is_empty())
        {
            for (frame, &arc_length) in self
                .progress
                .iter()
                .enumerate()
                .filter(|(_, arc_length)| reference_path.user_path_range.contains(arc_length))
            {
                let position = steered[frame].position() + offsets[frame];
                let nearest =
                    reference_path.point_at(reference_path.project_point(
                        position,
                        (arc_length - 0.5 * scale).max(0.0)..arc_length + 0.5 * scale,
                    ));
                let target_offset =
                    offsets[frame] + (nearest - position).cap_magnitude(max_path_correction * scale);
                base_system.add_term(
                    f64::from(self.compliance[frame].min(1.0)),
                    frame,
                    &[1.0],
                    target_offset.cast(),
                );
            }
            offsets = solve(base_system.clone());
        }
        for _ in 0..if objective.request.obstacles.is_empty() { 0 } else { 4 } {
            for (frame, offset) in offsets.iter().enumerate() {
                for obstacle in &objective.request.obstacles {
                    let (distance, gradient) =
                        obstacle.compute_signed_distance(steered[frame].position() + offset);
                    if distance < BODY_RADIUS * scale {
                        base_system.add_term(
                            20.0,
                            frame,
                            &[1.0],
                            (offset + gradient * (1.1 * BODY_RADIUS * scale - distance)).cast(),
                        );
                    }
                }
            }
            offsets = solve(base_system.clone());
        }
        offsets
    }

    /// Returns the maximum relative change of the body's speed that `offsets` cause, which the foot lock must
    /// absorb.
    pub fn compute_max_speed_change(&self, offsets: &[Vec2], graph: &Graph) -> f32 {
        let speed_scale = graph.frame_rate() as f32 / graph.character().rig.scale();
        let speed_change = |(step, compliance): (&[Vec2], &f32)| {
            (step[1] - step[0]).norm() * speed_scale / (compliance + 0.3)
        };
        offsets.windows(2).zip(&self.compliance).map(speed_change).fold(0.0, f32::max)
    }

    /// Returns the cursors, transformed so that each frame has its corrected centre and heading.
    pub fn apply_correction(&self, steered: &[Placement], offsets: &[Vec2]) -> impl Iterator<Item = Cursor> {
        self.cursors.iter().enumerate().map(move |(frame, cursor)| {
            let corrected_transform = Placement::new(offsets[frame], 0.0) * steered[frame];
            Cursor {
                placement: corrected_transform * self.root_transforms[frame].inverse() * cursor.placement,
                ..*cursor
            }
        })
    }
}
