//! Per-joint temporal regularization of the displacement.
//!
//! The penalty on a displacement `x` is `stiffness · ∫ (x² + 2τ²ẋ² + τ⁴ẍ²) dt / 4τ`. With it, an isolated pin
//! has the same cost as in a single pose, and its displacement decays over a few `τ`, critically damped.

use std::ops::Range;

use gambol_motion::Frames;

use crate::ik::ActiveDofs;
use crate::spline::Spline;

/// The ratio of the radius to the time constant.
const TIME_CONSTANTS_PER_RADIUS: f64 = 2.0;
/// The time constant of a joint that keeps an end effector stationary while the body moves.
const TRACKING_TIME_CONSTANT_SECONDS: f64 = 0.04;
/// A larger time constant would only make the equations ill-conditioned.
const MAX_TIME_CONSTANT_SECONDS: f64 = 5.0;
/// The stiffness factor of a joint that no nearby constraint uses.
const INACTIVE_STIFFNESS_FACTOR: f64 = 1e3;
/// Gauss-Legendre quadrature nodes and weights on 0..1.
const QUADRATURE_NODES: [(f64, f64); 4] =
    [(0.069432, 0.173927), (0.330009, 0.326073), (0.669991, 0.326073), (0.930568, 0.173927)];

/// How a joint is regularized at a frame. A later variant takes precedence over an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum JointMode {
    Inactive,
    /// The displacement eases in and out over the radius.
    Easing,
    /// The displacement compensates for body motion, to keep a hand or foot on its target.
    Tracking,
}

#[derive(Clone)]
pub(super) struct RegularizationWeights {
    frames: Range<usize>,
    frame_rate: f64,
    /// The minimum radius among the constraints that influence each frame, in frames.
    radii: Vec<f64>,
    modes: Frames<JointMode>,
}

impl RegularizationWeights {
    pub fn new(frames: Range<usize>, joint_count: usize, frame_rate: f64) -> Self {
        let (radii, modes) = (
            vec![f64::MAX; frames.len()],
            Frames::from_element(frames.len(), joint_count, JointMode::Inactive),
        );
        Self { frames, frame_rate, radii, modes }
    }

    pub fn limit_radius(&mut self, frame: usize, radius: f64) {
        let min_radius = &mut self.radii[frame - self.frames.start];
        *min_radius = min_radius.min(radius);
    }

    pub fn raise_mode(&mut self, frame: usize, joints: &[usize], mode: JointMode) {
        let modes = &mut self.modes[frame - self.frames.start];
        joints.iter().for_each(|&joint| modes[joint] = modes[joint].max(mode));
    }

    /// The weight of one frame of an interval, relative to a single-frame constraint.
    pub fn compute_frame_weight(&self, frame: usize) -> f64 {
        let time_constant = self.radii[frame - self.frames.start] / TIME_CONSTANTS_PER_RADIUS;
        1.0 / (4.0 * time_constant.clamp(0.25, (0.2 * self.frame_rate).max(0.25)))
    }

    /// The row indices of the frames in `span`, or the nearest row if there are none.
    pub fn find_rows(&self, span: &Range<f64>) -> Range<usize> {
        let to_row =
            |time: f64| ((time - self.frames.start as f64).max(0.0) as usize).min(self.frames.len() - 1);
        let first = to_row(span.start.ceil());
        first..to_row(span.end).max(first) + 1
    }

    /// The minimum radius over `span`, in frames.
    pub fn find_min_radius(&self, span: &Range<f64>) -> f64 {
        self.radii[self.find_rows(span)].iter().copied().fold(f64::MAX, f64::min)
    }

    /// Builds the banded regularization matrix over the control points of `spline`, in the solver's layout.
    pub fn build_matrix(&self, spline: &Spline, dofs: &ActiveDofs) -> Vec<[f64; 4]> {
        let mut matrix = vec![[0.0; 4]; spline.control_points.len()];
        for span in spline.spans() {
            let (rows, length) = (self.find_rows(&span), span.end - span.start);
            let time_constant = (self.find_min_radius(&span) / TIME_CONSTANTS_PER_RADIUS)
                .min(MAX_TIME_CONSTANT_SECONDS * self.frame_rate);
            let nodes = QUADRATURE_NODES.map(|(node, weight)| {
                (spline.evaluate_basis_derivatives(span.start + node * length), weight)
            });
            for (index, dof) in dofs.list.iter().enumerate() {
                let (stiffness, tau) = match rows.clone().map(|row| self.modes[row][dof.joint]).max() {
                    Some(JointMode::Tracking) => {
                        (dof.stiffness, time_constant.min(TRACKING_TIME_CONSTANT_SECONDS * self.frame_rate))
                    }
                    Some(JointMode::Easing) => (dof.stiffness, time_constant),
                    _ => (dof.stiffness * INACTIVE_STIFFNESS_FACTOR, time_constant),
                };
                for (derivatives, weight) in &nodes {
                    for (basis, factor) in derivatives.iter().zip([1.0, 2.0 * tau * tau, tau.powi(4)]) {
                        let factor = stiffness * factor * weight * length / (4.0 * time_constant);
                        for (point, basis_weight) in basis.weights() {
                            let row = &mut matrix[point * dofs.len() + index];
                            let earlier = basis.weights().filter(|&(other, _)| other <= point);
                            earlier.for_each(|(other, other_weight)| {
                                row[point - other] += factor * basis_weight * other_weight
                            });
                        }
                    }
                }
            }
        }
        matrix
    }
}
