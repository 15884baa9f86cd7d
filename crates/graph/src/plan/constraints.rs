//! Evaluates each constraint of a request on the synthesized motion.

use gambol_motion::Vec2;
use gambol_motion::math::wrap_angle;

use super::constraint_result::{ConstraintResult, ErrorUnit};
use super::correction::{PositionConstraint, Trajectory};
use super::objective::PlanObjective;
use super::obstacle::compute_clearance;
use super::reference_path::BODY_RADIUS;
use crate::{Graph, SynthesizedMotion};

/// Evaluates the constraints of the request. `centres` holds the body's centre in each frame of `motion`.
pub(super) fn evaluate_constraints(
    graph: &Graph,
    objective: &PlanObjective<'_>,
    trajectory: &Trajectory,
    position_constraints: &[PositionConstraint],
    motion: &SynthesizedMotion,
    centres: &[Vec2],
) -> Vec<ConstraintResult> {
    let (rig, frame_rate, request) = (&graph.character().rig, graph.frame_rate() as f32, objective.request);
    let evaluate_position = |name: &str, constraint: &PositionConstraint| {
        ConstraintResult::new(
            name,
            (centres[constraint.frame] - constraint.position).norm(),
            0.02 * rig.scale(),
            ErrorUnit::Metres,
        )
    };
    let evaluate_heading = |name: &str, frame: usize, target_heading: f32| {
        let actual_heading =
            rig.compute_root_transform(motion.clip.skeleton(), motion.clip.pose(frame)).yaw as f32;
        ConstraintResult::new(
            name,
            wrap_angle(actual_heading - target_heading).abs().to_degrees(),
            5.0,
            ErrorUnit::Degrees,
        )
    };
    let mut results = Vec::new();
    results.extend(request.start.map(|_| evaluate_position("the start", &position_constraints[0])));
    results.extend(
        request.start_heading.map(|target_heading| evaluate_heading("the start, heading", 0, target_heading)),
    );

    if let Some(reference_path) = objective.reference_path {
        let on_path = centres
            .iter()
            .zip(&trajectory.progress)
            .filter(|(_, arc_length)| reference_path.user_path_range.contains(arc_length));
        let path_errors = on_path.map(|(&centre, &arc_length)| {
            (centre
                - reference_path.point_at(
                    reference_path
                        .project_point(centre, (arc_length - rig.scale()).max(0.0)..arc_length + rig.scale()),
                ))
            .norm()
        });
        let path_errors: Vec<f32> = path_errors.collect();
        if let Some(max_error) = path_errors.iter().copied().reduce(f32::max) {
            let mean_error = path_errors.iter().sum::<f32>() / path_errors.len() as f32;
            results.push(ConstraintResult::new(
                "the path, on average",
                mean_error,
                0.3 * rig.scale(),
                ErrorUnit::Metres,
            ));
            results.push(ConstraintResult::new(
                "the path, at worst",
                max_error,
                1.2 * rig.scale(),
                ErrorUnit::Metres,
            ));
        }
        for (target, constraint) in reference_path.targets.iter().zip(&position_constraints[1..]) {
            results.push(evaluate_position(&target.name, constraint));
            let time_error =
                target.seconds.map(|seconds| (constraint.frame as f32 / frame_rate - seconds).abs());
            results.extend(time_error.map(|time_error| {
                ConstraintResult::new(format!("{}, time", target.name), time_error, 0.5, ErrorUnit::Seconds)
            }));
        }
    }
    results.extend(
        request
            .end_heading
            .map(|target_heading| evaluate_heading("the end, heading", centres.len() - 1, target_heading)),
    );

    if !request.obstacles.is_empty() {
        let min_clearance = centres
            .iter()
            .map(|&centre| compute_clearance(&request.obstacles, centre))
            .fold(f32::INFINITY, f32::min);
        let penetration = (BODY_RADIUS * rig.scale() - min_clearance).max(0.0);
        results.push(ConstraintResult::new(
            "clearing the obstacles",
            penetration,
            0.05 * rig.scale(),
            ErrorUnit::Metres,
        ));
    }
    for (index, stage) in objective.schedule.stages.iter().enumerate() {
        let has_label =
            |time: &usize| motion.trace.get(*time).is_some_and(|source| stage.label_mask[source.frame]);
        let (actual_seconds, expected_seconds) = (
            stage.frames.clone().filter(has_label).count() as f32 / frame_rate,
            stage.required_frames.len() as f32 / frame_rate,
        );
        // The path between two labels can take longer than a stage lasts, so only half of a stage is
        // required.
        let name = format!("stage {}, {}", index + 1, stage.label);
        results.push(ConstraintResult::new(
            name,
            (expected_seconds - actual_seconds).max(0.0),
            if stage.has_duration { expected_seconds / 2.0 } else { 0.9 * expected_seconds },
            ErrorUnit::Seconds,
        ));
    }
    results
}
