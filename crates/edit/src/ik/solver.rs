//! Damped least squares over control points: one for a single pose, many for a spline.
//!
//! Terms are quadratic penalties. Their weights increase in stages (continuation), which keeps steps long
//! while goals are far. The remaining residual is then removed by the augmented Lagrangian method (method of
//! multipliers), so goals are satisfied exactly without ill-conditioned weights.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use gambol_motion::PoseRef;

use super::normal_equations::{BANDWIDTH, NormalEquations, add_scaled};
use super::{ActiveDofs, Body, Dimension, JacobianBlock, Rank, SkeletonState, Term, Vector};
use crate::parallel;
use crate::spline::Basis;

/// The fraction of the full penalty weight in each continuation stage.
pub(crate) const PENALTY_SCALES: [f64; 3] = [0.01, 0.1, 1.0];
/// The maximum number of augmented Lagrangian iterations.
const MAX_MULTIPLIER_UPDATES: usize = 8;

// Lengths here are in metres at the reference body height, and penalty weights are relative to joint
// stiffness.
const GOAL_PENALTY_WEIGHT: f64 = 1e4;
const RULE_PENALTY_WEIGHT: f64 = 4e5;
/// The gradient of a goal saturates beyond this residual, so an unreachable goal cannot violate a rule. Its
/// multiplier is not updated either, so conflicting goals keep their least-squares solution.
const ROBUST_LOSS_THRESHOLD: f64 = 0.02;
/// The length that is equivalent to one radian.
const ANGLE_TO_LENGTH_SCALE: f64 = 0.25;
/// The maximum change of any variable in one step, in radians or metres.
const MAX_STEP_SIZE: f64 = 0.6;
/// Iteration stops when the predicted decrease is below this fraction of the cost.
const CONVERGENCE_TOLERANCE: f64 = 3e-4;
/// Samples are evaluated in parallel, one chunk per task and one batch of chunks at a time.
const SAMPLES_PER_CHUNK: usize = 64;
const CHUNKS_PER_BATCH: usize = 32;
/// The work estimate for one sample, in frames of other edits.
const WORK_FRAMES_PER_SAMPLE: usize = 4;

/// A term with its augmented Lagrangian state.
pub(crate) struct PenaltyTerm {
    pub term: Term,
    /// The magnitude of the error at the last `update_residuals`, in the term's dimension.
    pub residual: f64,
    error: Vector,
    multiplier: Vector,
}

impl From<Term> for PenaltyTerm {
    fn from(term: Term) -> Self {
        Self { term, residual: 0.0, error: Vector::zeros(), multiplier: Vector::zeros() }
    }
}

impl PenaltyTerm {
    fn augment_error(&self, error: Vector) -> Vector {
        let augmented_error = error + self.multiplier;
        if self.term.cost.is_bound() && augmented_error.x <= 0.0 { Vector::zeros() } else { augmented_error }
    }

    /// The factor that converts the term's error to metres at the reference body height.
    fn normalization_factor(&self, body: &Body) -> f64 {
        match self.term.dimension() {
            Dimension::Length => 1.0 / f64::from(body.scale),
            Dimension::Angle => ANGLE_TO_LENGTH_SCALE,
        }
    }
}

/// The penalty terms at one time.
pub(crate) struct TimeSample<'a> {
    pub reference_pose: PoseRef<'a>,
    /// The weights of the control points in this sample's displacement.
    pub basis: Basis,
    /// 1 for a single-frame constraint; lower for each frame of an interval.
    pub weight: f64,
    /// The largest residual that counts as satisfied.
    pub tolerance: f64,
    pub penalties: Vec<PenaltyTerm>,
}

impl TimeSample<'_> {
    /// The last computed residuals of its goals and rules, in metres at the reference body height.
    pub fn normalized_residuals(&self, body: &Body) -> impl Iterator<Item = f64> {
        let constraints = self.penalties.iter().filter(|penalty| penalty.term.rank != Rank::Preference);
        constraints.map(|penalty| penalty.residual * penalty.normalization_factor(body))
    }
}

pub(crate) struct Problem<'a> {
    pub body: &'a Body,
    pub dofs: &'a ActiveDofs,
    pub samples: Vec<TimeSample<'a>>,
    /// The banded matrix of the quadratic regularization term. For each component of each control point: the
    /// diagonal entry, and the entries for the same component of the three preceding points.
    pub regularization: Vec<[f64; BANDWIDTH]>,
    /// The control points at which the regularization term is zero; empty means all zeros.
    pub regularization_centre: Vec<f64>,
}

impl Problem<'_> {
    /// The memory per control point in a solve, in bytes.
    pub fn bytes_per_point(dofs: &ActiveDofs) -> usize {
        BANDWIDTH * dofs.len().pow(2) * size_of::<f64>()
    }

    /// Minimises the cost over `control_points` by Levenberg-Marquardt with a backtracking (Armijo) line
    /// search. Penalty weights are multiplied by `penalty_scale`.
    pub fn minimise(&self, control_points: &mut Vec<f64>, penalty_scale: f64, max_iterations: usize) {
        let dof_count = self.dofs.len();
        let mut damping = 1.0;
        for _ in 0..if dof_count == 0 { 0 } else { max_iterations } {
            let mut equations = NormalEquations::zeros(0..control_points.len() / dof_count, dof_count);
            let cost = self.evaluate_cost(control_points, penalty_scale, Some(&mut equations));
            self.add_regularization(control_points, damping, &mut equations);
            let Some((step, predicted_decrease)) = equations.solve() else { return };

            let max_component =
                step.iter().fold(MAX_STEP_SIZE, |max_component, value| value.abs().max(max_component));
            let accepted = (0..10)
                .map(|halvings| MAX_STEP_SIZE / max_component / f64::from(1 << halvings))
                .find_map(|step_scale| {
                    let trial: Vec<f64> = control_points
                        .iter()
                        .zip(&step)
                        .map(|(value, step)| value - step_scale * step)
                        .collect();
                    let decrease = cost - self.evaluate_cost(&trial, penalty_scale, None);
                    (decrease >= 0.1 * step_scale * predicted_decrease).then_some((trial, step_scale))
                });

            let Some((trial, step_scale)) = accepted else { return };
            *control_points = trial;
            if predicted_decrease <= CONVERGENCE_TOLERANCE * cost + 1e-14 {
                return;
            }
            damping = if step_scale < 1.0 {
                damping * (2.0 / step_scale).min(8.0)
            } else {
                (damping / 3.0).max(1.0)
            };
        }
    }

    /// Recomputes every residual. Returns the largest that [`update_multipliers`](Self::update_multipliers)
    /// can still reduce, as a multiple of its tolerance.
    pub fn update_residuals(&mut self, control_points: &[f64]) -> f64 {
        let Self { body, dofs, samples, .. } = self;
        parallel::map(
            WORK_FRAMES_PER_SAMPLE * samples.len(),
            samples.chunks_mut(SAMPLES_PER_CHUNK),
            |chunk| {
                let mut evaluator = SampleEvaluator::new(body, dofs);
                for sample in chunk {
                    evaluator.evaluate(sample, dofs, control_points);
                    for (penalty, (error, _)) in sample.penalties.iter_mut().zip(&evaluator.errors) {
                        penalty.error = *error;
                        penalty.residual =
                            if penalty.term.cost.is_bound() { error.x.max(0.0) } else { error.norm() };
                    }
                }
            },
        );
        let relative_residual = |sample: &TimeSample<'_>| {
            sample
                .normalized_residuals(body)
                .filter(|&residual| residual < ROBUST_LOSS_THRESHOLD)
                .fold(0.0, f64::max)
                / sample.tolerance
        };
        samples.iter().map(relative_residual).fold(0.0, f64::max)
    }

    /// Runs augmented Lagrangian iterations until the residuals are within tolerance or stop decreasing.
    pub fn update_multipliers(&mut self, control_points: &mut Vec<f64>, max_iterations: usize) {
        let mut max_residual = self.update_residuals(control_points);
        let mut stalled_update_count = 0;
        for _ in 0..MAX_MULTIPLIER_UPDATES {
            if max_residual <= 1.0 || stalled_update_count == 2 {
                return;
            }
            for penalty in self.samples.iter_mut().flat_map(|sample| &mut sample.penalties) {
                let is_inlier =
                    penalty.residual * penalty.normalization_factor(self.body) < ROBUST_LOSS_THRESHOLD;
                if penalty.term.rank == Rank::Rule || penalty.term.rank == Rank::Goal && is_inlier {
                    penalty.multiplier = penalty.augment_error(penalty.error);
                }
            }
            self.minimise(control_points, 1.0, max_iterations);
            let previous_residual =
                std::mem::replace(&mut max_residual, self.update_residuals(control_points));
            stalled_update_count += usize::from(max_residual > 0.9 * previous_residual);
        }
    }

    /// Regularizes towards `control_points` from now on, and resets the multipliers.
    pub fn recentre_regularization(&mut self, control_points: &[f64]) {
        self.regularization_centre = control_points.to_vec();
        self.samples
            .iter_mut()
            .flat_map(|sample| &mut sample.penalties)
            .for_each(|penalty| penalty.multiplier = Vector::zeros());
    }

    fn evaluate_cost(
        &self,
        control_points: &[f64],
        penalty_scale: f64,
        mut equations: Option<&mut NormalEquations>,
    ) -> f64 {
        let mut total = 0.0;
        self.for_each_regularization_entry(|row, column, coefficient| {
            total += coefficient
                * self.offset_from_centre(control_points, row)
                * self.offset_from_centre(control_points, column)
                * if row == column { 1.0 } else { 2.0 }
        });
        let needs_equations = equations.is_some();
        let evaluate_chunk = |chunk: &[TimeSample<'_>]| {
            let support = chunk.iter().flat_map(|sample| sample.basis.weights()).map(|(point, _)| point);
            let support = support.clone().min().unwrap_or(0)..support.max().map_or(0, |last| last + 1);
            let mut chunk_equations =
                needs_equations.then(|| NormalEquations::zeros(support, self.dofs.len()));
            let cost = dispatch!(Level::new(), _simd => {
                self.evaluate_penalties(chunk, control_points, penalty_scale, chunk_equations.as_mut())
            });
            (cost, chunk_equations)
        };
        for samples in self.samples.chunks(SAMPLES_PER_CHUNK * CHUNKS_PER_BATCH) {
            for (cost, chunk_equations) in parallel::map(
                WORK_FRAMES_PER_SAMPLE * samples.len(),
                samples.chunks(SAMPLES_PER_CHUNK),
                evaluate_chunk,
            ) {
                total += cost;
                equations
                    .iter_mut()
                    .zip(chunk_equations)
                    .for_each(|(total_equations, chunk_equations)| total_equations.add(chunk_equations));
            }
        }
        total
    }

    #[inline(always)]
    fn evaluate_penalties(
        &self,
        samples: &[TimeSample<'_>],
        control_points: &[f64],
        penalty_scale: f64,
        mut equations: Option<&mut NormalEquations>,
    ) -> f64 {
        let dof_count = self.dofs.len();
        let mut evaluator = SampleEvaluator::new(self.body, self.dofs);
        let (mut gradient, mut hessian, mut columns) =
            (vec![0.0; dof_count], vec![0.0; dof_count * dof_count], Vec::new());
        let mut total = 0.0;
        for sample in samples {
            evaluator.evaluate(sample, self.dofs, control_points);
            let penalties =
                sample.penalties.iter().zip(&evaluator.errors).map(|(penalty, (error, block_range))| {
                    let weight =
                        f64::from(penalty.term.weight) * penalty.normalization_factor(self.body).powi(2);
                    (penalty.term.rank as usize, weight, penalty.augment_error(*error), block_range.clone())
                });
            let mut sums = [0.0; 3];
            penalties.clone().for_each(|(rank, weight, augmented_error, _)| {
                sums[rank] += weight * augmented_error.norm_squared()
            });
            // One pseudo-Huber loss covers all goals of a sample, which preserves their weight ratios.
            let [preference_sum, goal_sum, rule_sum] = sums;
            let robust_scale =
                (1.0 + goal_sum * penalty_scale / (ROBUST_LOSS_THRESHOLD * ROBUST_LOSS_THRESHOLD)).sqrt();
            let (goal_weight, rule_weight) =
                (GOAL_PENALTY_WEIGHT * penalty_scale, RULE_PENALTY_WEIGHT * penalty_scale);
            total += sample.weight
                * (preference_sum
                    + goal_weight * goal_sum * 2.0 / (1.0 + robust_scale)
                    + rule_weight * rule_sum);

            let Some(equations) = &mut equations else { continue };
            gradient.fill(0.0);
            hessian.fill(0.0);
            for ((rank, weight, augmented_error, block_range), penalty) in penalties.zip(&sample.penalties) {
                if penalty.term.cost.is_bound() && augmented_error.x == 0.0 {
                    continue;
                }
                let weight = sample.weight * weight * [1.0, goal_weight / robust_scale, rule_weight][rank];
                evaluator.pose.compute_jacobian(
                    self.dofs,
                    &evaluator.jacobian_blocks[block_range],
                    &mut columns,
                );
                for (row, column) in &columns {
                    let (weighted, entries) = (column * weight, &mut hessian[row * dof_count..][..dof_count]);
                    gradient[*row] += weighted.dot(&augmented_error);
                    columns
                        .iter()
                        .for_each(|(other_index, column)| entries[*other_index] += weighted.dot(column));
                }
            }
            for (point, basis_weight) in sample.basis.weights() {
                add_scaled(equations.gradient_mut(point), basis_weight, &gradient);
                for (earlier, earlier_weight) in
                    sample.basis.weights().filter(|&(earlier, _)| earlier <= point)
                {
                    add_scaled(equations.block_mut(point, earlier), basis_weight * earlier_weight, &hessian);
                }
            }
        }
        total
    }

    /// `damping` scales the regularization matrix, so damped steps are as smooth as undamped ones and have
    /// the same distribution over joints.
    fn add_regularization(&self, control_points: &[f64], damping: f64, equations: &mut NormalEquations) {
        let dof_count = self.dofs.len();
        self.for_each_regularization_entry(|row, column, coefficient| {
            equations.block_mut(row / dof_count, column / dof_count)[row % dof_count * (dof_count + 1)] +=
                coefficient * damping;
            equations.gradient_mut(row / dof_count)[row % dof_count] +=
                coefficient * self.offset_from_centre(control_points, column);
            if row != column {
                equations.gradient_mut(column / dof_count)[column % dof_count] +=
                    coefficient * self.offset_from_centre(control_points, row);
            }
        });
    }

    fn offset_from_centre(&self, control_points: &[f64], index: usize) -> f64 {
        control_points[index] - self.regularization_centre.get(index).unwrap_or(&0.0)
    }

    /// Visits the lower triangle of the regularization matrix, diagonal included.
    fn for_each_regularization_entry(&self, mut visit: impl FnMut(usize, usize, f64)) {
        for (index, coefficients) in self.regularization.iter().enumerate() {
            let earlier = (0..=index).rev().step_by(self.dofs.len());
            earlier
                .zip(coefficients)
                .for_each(|(other_index, &coefficient)| visit(index, other_index, coefficient));
        }
    }
}

/// Evaluates the pose and errors of one sample. Its buffers are reused between samples.
struct SampleEvaluator<'a> {
    pose: SkeletonState<'a>,
    displacement: Vec<f64>,
    /// Each term's error and its index range in `jacobian_blocks`.
    errors: Vec<(Vector, Range<usize>)>,
    jacobian_blocks: Vec<JacobianBlock>,
}

impl<'a> SampleEvaluator<'a> {
    fn new(body: &'a Body, dofs: &ActiveDofs) -> Self {
        let (pose, displacement) = (SkeletonState::new(&body.skeleton), vec![0.0; dofs.len()]);
        Self { pose, displacement, errors: Vec::new(), jacobian_blocks: Vec::new() }
    }

    fn evaluate(&mut self, sample: &TimeSample<'_>, dofs: &ActiveDofs, control_points: &[f64]) {
        sample.basis.combine(control_points, &mut self.displacement);
        self.pose.update(sample.reference_pose, dofs, &self.displacement);
        self.errors.clear();
        self.jacobian_blocks.clear();
        for penalty in &sample.penalties {
            let start = self.jacobian_blocks.len();
            let error = penalty.term.cost.error(&self.pose, &mut self.jacobian_blocks);
            self.errors.push((error, start..self.jacobian_blocks.len()));
        }
    }
}
