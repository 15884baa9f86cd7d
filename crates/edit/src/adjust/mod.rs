//! Constraint-based motion editing with a displacement map, which preserves captured detail.
//!
//! The result is the clip plus a displacement: a C² B-spline in joint rotation vectors and pelvis
//! translation, which is zero outside each constraint's radius. [IK](crate::ik) solves for its control
//! points, coarse to fine. Constraints whose radii do not overlap are solved independently, in parallel.
//!
//! ```
//! use gambol_edit::adjust::{Edits, Pin, adjust};
//! use gambol_edit::gait::Sample;
//! use gambol_motion::{Contacts, Hints, Take};
//!
//! let take = Take::new("walk", Sample::Walk.clip(), &Hints::default())?;
//! let edits = Edits { pins: vec![Pin::parse_move("RightHand@45f=0,25,10")?], ..Edits::default() };
//! let result = adjust(&take, &Contacts::detect(&take.clip, &take.rig), &edits)?;
//! assert!(result.constraints[0].is_satisfied);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod constraint;
mod edits;
mod feet;
mod fit;
mod plan;
mod regularization;
mod result;
mod shorthand;
mod solve;
mod stabilization;
mod terms;
#[cfg(test)]
mod tests;
mod window;

use gambol_motion::{Contacts, Take};
use rayon::prelude::*;

pub use self::edits::{Balance, Edits, FootMode, Hold, HoldMode, Pin};
pub use self::result::{AdjustResult, ConstraintResult, FootResult};
pub use self::shorthand::ShorthandError;
use self::solve::solve_window;
use self::window::Window;
use crate::ik::settings::{KeyContext, SettingError, build_body, reject_setting};

/// Adjusts `take` to satisfy `edits`. An infeasible constraint gives the closest motion, and its residual is
/// reported.
pub fn adjust(take: &Take, contacts: &Contacts, edits: &Edits) -> Result<AdjustResult, SettingError> {
    if (contacts.frame_count(), contacts.foot_count()) != (take.clip.frame_count(), take.rig.legs().count()) {
        return reject_setting("the frame count or foot count of the contacts does not match the clip");
    }
    let constraints = constraint::resolve_constraints(take, edits)?;
    let mut body = build_body(take, &edits.joints)?;
    // A limit that the capture violates cannot be satisfied where the displacement is zero.
    body.widens_limits_to_reference_pose = true;

    let solve = |window: Window<'_>| {
        let (table, index) = window.constraints[0].key;
        solve_window(&window, &body, contacts, edits.feet).with_key(index).with_key(table)
    };
    let solutions: Vec<_> =
        Window::group_constraints(take, &constraints).into_par_iter().map(solve).collect();

    let initial_result = |frame| ConstraintResult { is_satisfied: true, frame, distance: None, angle: None };
    let mut result = AdjustResult {
        take: take.clone(),
        constraints: constraints.iter().map(|constraint| initial_result(constraint.frames.start)).collect(),
        feet: vec![FootResult::default(); contacts.foot_count()],
    };
    for solution in solutions {
        solution?.apply(&mut result);
    }
    Ok(result)
}
