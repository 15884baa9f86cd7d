//! IK for a single pose, or for a clip frame by frame.

use gambol_motion::{Clip, PoseMut, PoseRef};

use super::skeleton_state::Dof;
use super::solver::{PENALTY_SCALES, PenaltyTerm, Problem, TimeSample};
use super::{ActiveDofs, Body, IkError, JointType, SkeletonState, Term};
use crate::spline::Basis;

/// Time constant in seconds with which, in a clip, displacement in the null space of the goals decays to the
/// reference pose.
const DISPLACEMENT_DECAY_SECONDS: f64 = 0.2;

/// Solver options.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IkOptions {
    /// The largest residual that counts as satisfied, in metres at the reference body height. One radian
    /// counts as 25 cm.
    pub tolerance: f32,
    /// A positive factor on every joint's stiffness. A higher value keeps the result closer to the reference
    /// pose when a goal is unreachable, at the cost of a larger residual.
    pub regularization_weight: f32,
    /// The maximum number of iterations in each solver stage.
    pub max_iterations: usize,
}

impl Default for IkOptions {
    fn default() -> Self {
        Self { tolerance: 2e-5, regularization_weight: 1.0, max_iterations: 40 }
    }
}

/// The residuals of a solved pose.
#[derive(Clone, Debug, PartialEq)]
pub struct IkResult {
    /// Each term's residual, in its [`Dimension`](super::Dimension).
    pub misses: Vec<f32>,
    /// Whether every goal, rule and joint limit is satisfied.
    pub is_satisfied: bool,
}

/// Applies to `pose` the smallest displacement that satisfies `terms`, or else minimises their residuals.
///
/// # Panics
/// If the pose or a term does not match the body's skeleton.
pub fn solve_pose(
    body: &Body,
    pose: &mut PoseMut<'_>,
    terms: &[Term],
    options: &IkOptions,
) -> Result<IkResult, IkError> {
    solve_with_warm_start(body, pose, terms, options, None).map(|(result, _)| result)
}

/// Solves each frame for the terms that `terms_at_frame` returns. Each solve is warm-started from the
/// previous solution and regularized towards it, so a chain never flips between its bend directions.
pub fn solve_clip(
    body: &Body,
    clip: &mut Clip,
    mut terms_at_frame: impl FnMut(usize) -> Vec<Term>,
    options: &IkOptions,
) -> Result<Vec<IkResult>, IkError> {
    let (mut previous, mut results) = (None, Vec::new());
    let temporal_weight = DISPLACEMENT_DECAY_SECONDS * clip.frame_rate();
    for (frame, mut pose) in clip.poses_mut().enumerate() {
        let (result, solution) = solve_with_warm_start(
            body,
            &mut pose,
            &terms_at_frame(frame),
            options,
            previous.zip(Some(temporal_weight)),
        )?;
        results.push(result);
        previous = Some(solution);
    }
    Ok(results)
}

struct Solution {
    dofs: ActiveDofs,
    values: Vec<f64>,
}

/// `previous` is the previous frame's solution and its regularization weight relative to the reference
/// pose's.
fn solve_with_warm_start(
    body: &Body,
    pose: &mut PoseMut<'_>,
    terms: &[Term],
    options: &IkOptions,
    previous: Option<(Solution, f64)>,
) -> Result<(IkResult, Solution), IkError> {
    let reference_pose = pose.view();
    let dofs = find_active_dofs(body, reference_pose, terms)?;
    let stiffnesses = dofs.list.iter().map(|dof| dof.stiffness * f64::from(options.regularization_weight));
    let mut weights =
        terms.iter().map(|term| term.weight).chain(stiffnesses.clone().map(|stiffness| stiffness as f32));
    if let Some(weight) = weights.find(|weight| !(weight.is_finite() && *weight > 0.0)) {
        return Err(IkError::InvalidWeight(weight));
    }

    let limits = dofs.joints().filter_map(|joint| body.build_limit_term(joint, reference_pose));
    let penalties = terms.iter().cloned().chain(limits).map(PenaltyTerm::from).collect();
    let tolerance = f64::from(options.tolerance);
    let (mut values, temporal_weight) = match previous {
        Some((previous, temporal_weight)) if previous.dofs == dofs => (previous.values, temporal_weight),
        _ => (compute_initial_guess(body, &dofs), 0.0),
    };
    let mut problem = Problem {
        body,
        dofs: &dofs,
        samples: vec![TimeSample {
            reference_pose,
            basis: Basis::SINGLE_POINT,
            weight: 1.0,
            tolerance,
            penalties,
        }],
        regularization: stiffnesses
            .map(|stiffness| [stiffness * (1.0 + temporal_weight), 0.0, 0.0, 0.0])
            .collect(),
        regularization_centre: values
            .iter()
            .map(|value| value * temporal_weight / (1.0 + temporal_weight))
            .collect(),
    };
    for (value, dof) in values.iter_mut().zip(&dofs.list).filter(|(_, dof)| !dof.is_translation) {
        *value = body.clamp_initial_angle(dof.joint, reference_pose, *value);
    }
    PENALTY_SCALES
        .into_iter()
        .for_each(|penalty_scale| problem.minimise(&mut values, penalty_scale, options.max_iterations));
    problem.update_multipliers(&mut values, options.max_iterations);

    let sample = &problem.samples[0];
    let residuals = sample.penalties[..terms.len()].iter().map(|penalty| penalty.residual as f32).collect();
    let result = IkResult {
        misses: residuals,
        is_satisfied: sample.normalized_residuals(body).all(|residual| residual <= tolerance),
    };
    dofs.apply_displacement(pose, &values);
    Ok((result, Solution { dofs, values }))
}

/// Returns the degrees of freedom that affect the error of at least one term.
fn find_active_dofs(body: &Body, reference_pose: PoseRef<'_>, terms: &[Term]) -> Result<ActiveDofs, IkError> {
    let (mut pose, mut jacobian_blocks) = (SkeletonState::new(&body.skeleton), Vec::new());
    pose.update(reference_pose, &ActiveDofs::from_end_effectors(body, [])?, &[]);
    let error_sum: f64 = terms.iter().map(|term| term.cost.error(&pose, &mut jacobian_blocks).sum()).sum();
    if !(reference_pose.is_finite() && error_sum.is_finite()) {
        return Err(IkError::NotFinite);
    }
    ActiveDofs::from_end_effectors(body, jacobian_blocks.iter().map(|block| block.joint))
}

/// A small rotation of every unlimited joint, to avoid the singularity of a fully straight chain.
fn compute_initial_guess(body: &Body, dofs: &ActiveDofs) -> Vec<f64> {
    let is_unlimited = |joint: usize| {
        body.joints[joint].limit.is_none() && body.joints[joint].joint_type != JointType::Fixed
    };
    let guess = |dof: &Dof| 0.02 * f64::from(!dof.is_translation && is_unlimited(dof.joint));
    dofs.list.iter().map(guess).collect()
}
