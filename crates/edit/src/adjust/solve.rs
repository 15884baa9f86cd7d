//! The solve for one window's displacement, and its application to the clip.

use std::ops::Range;

use gambol_motion::Contacts;

use super::fit::{Residual, SplineFit};
use super::plan::TermOwner;
use super::terms::build_plan;
use super::window::Window;
use super::{AdjustResult, FootMode, stabilization};
use crate::ik::settings::{SettingError, reject_setting};
use crate::ik::solver::Problem;
use crate::ik::{ActiveDofs, Body, Dimension};
use crate::spline::Spline;

/// The largest residuals that count as satisfied: metres at the reference body height, and radians.
const DISTANCE_TOLERANCE: f32 = 0.002;
const ANGLE_TOLERANCE: f32 = 0.5f32.to_radians();
/// Limits on one window's frame count and on the memory of its normal equations.
const MAX_FRAME_COUNT: usize = 120_000;
const MAX_EQUATION_BYTES: usize = 2_500_000_000;

pub(super) struct Solution {
    frames: Range<usize>,
    dofs: ActiveDofs,
    displacement: Spline,
    residuals: Vec<Residual>,
    slide_distances: Vec<f32>,
}

pub(super) fn solve_window(
    window: &Window<'_>,
    body: &Body,
    contacts: &Contacts,
    foot_mode: FootMode,
) -> Result<Solution, SettingError> {
    let (clip, frames) = (&window.take.clip, window.frames());
    let reject_too_long = || {
        reject_setting(format!(
            "this constraint and those that overlap it span {} frames, which is too long to solve \
             at once; leave gaps between their radii, or split the clip",
            frames.len()
        ))
    };
    if frames.len() > MAX_FRAME_COUNT {
        return reject_too_long();
    }
    if let Some(invalid_frame) = frames.clone().find(|&frame| !clip.pose(frame).is_finite()) {
        return reject_setting(format!(
            "frame {invalid_frame} has missing values; fill them with `gambol clean` first"
        ));
    }
    let plan = build_plan(window, contacts, foot_mode);
    let dofs = ActiveDofs::from_end_effectors(body, plan.end_effectors.iter().copied())?;
    let max_point_count = MAX_EQUATION_BYTES / Problem::bytes_per_point(&dofs).max(1);
    if SplineFit::estimate_point_count(frames.len(), clip.frame_rate()) > max_point_count {
        return reject_too_long();
    }

    let mut fit = SplineFit::new(&plan, body, &dofs, Spline::new(window.range.clone(), dofs.len()));
    // If the capture already satisfies every term, it is left unchanged.
    if !fit.is_satisfied() {
        fit.solve(max_point_count);
        fit.stabilize(stabilization::build_guides(window, &fit.build_displaced_clip()), max_point_count);
    }
    let (residuals, displacement) = (fit.collect_residuals(), fit.spline);
    Ok(Solution { frames, dofs, displacement, residuals, slide_distances: plan.slide_distances })
}

impl Solution {
    /// Adds the displacement to the clip, and the residuals to `result`.
    pub fn apply(self, result: &mut AdjustResult) {
        for frame in self.frames {
            let values = self.displacement.evaluate(frame as f64);
            self.dofs.apply_displacement(&mut result.take.clip.pose_mut(frame), &values);
        }
        for (foot, slide) in result.feet.iter_mut().zip(self.slide_distances) {
            foot.slide = foot.slide.max(slide);
        }
        let distance_tolerance = DISTANCE_TOLERANCE * result.take.rig.scale();
        for Residual { owner, frame, dimension, magnitude } in self.residuals {
            match owner {
                TermOwner::Constraint(index) => {
                    let constraint_result = &mut result.constraints[index];
                    let (distance, angle) =
                        (constraint_result.distance.unwrap_or(0.0), constraint_result.angle.unwrap_or(0.0));
                    let (max_residual, tolerance) = match dimension {
                        Dimension::Length => (&mut constraint_result.distance, distance_tolerance),
                        Dimension::Angle => (&mut constraint_result.angle, ANGLE_TOLERANCE),
                    };
                    *max_residual =
                        Some(max_residual.map_or(magnitude, |max_residual| max_residual.max(magnitude)));
                    constraint_result.is_satisfied &= magnitude <= tolerance;
                    if magnitude / tolerance > (distance / distance_tolerance).max(angle / ANGLE_TOLERANCE) {
                        constraint_result.frame = frame;
                    }
                }
                TermOwner::Foot(foot) => result.feet[foot].drift = result.feet[foot].drift.max(magnitude),
                TermOwner::Internal => {}
            }
        }
    }
}
