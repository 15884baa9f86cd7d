//! Constraint-based editing, with residuals in the take's own unit.

use gambol_edit::adjust::{AdjustResult, ConstraintResult, Edits, Pin};
use gambol_motion::{CoordinateSystem, Take, Unit};
use serde::Serialize;

use crate::{Context, Result};

/// Foot drift or footskate above which a warning is reported, in metres at the reference body height.
const FOOT_SLIP_WARNING_DISTANCE: f32 = 0.005;

/// How well an adjustment met its constraints. Lengths are in `unit`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct AdjustReport {
    #[serde(rename = "frames")]
    pub frame_count: usize,
    pub unit: Unit,
    /// One per pin, then per hold, then per balance constraint.
    pub constraints: Vec<ConstraintReport>,
    pub feet: Vec<FootReport>,
}

/// The largest residual of one constraint.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct ConstraintReport {
    /// A label such as `pin RightHand@45f`.
    pub constraint: String,
    #[serde(rename = "met")]
    pub is_met: bool,
    /// The frame of the residual.
    pub frame: usize,
    /// `None` without a position target, or without a planted foot to balance on.
    pub distance: Option<f32>,
    /// `None` without a rotation target.
    pub degrees: Option<f32>,
}

/// The errors of one foot.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FootReport {
    /// The name of the ankle.
    pub joint: String,
    /// The maximum distance from its captured trajectory.
    pub drift: f32,
    /// The maximum footskate distance.
    pub slide: f32,
}

impl Context {
    /// Adjusts `take` to satisfy `edits`, and warns of each constraint that is not met and each foot that slips.
    pub fn adjust(&self, take: &Take, edits: &Edits) -> Result<(Take, AdjustReport)> {
        let AdjustResult { take, constraints, feet } =
            gambol_edit::adjust::adjust(take, &take.compute_contacts(), edits)?;
        let report_constraint = |(constraint, result): (String, ConstraintResult)| {
            let ConstraintResult { is_satisfied, frame, distance, angle } = result;
            if !is_satisfied {
                let residual = format_residual(&take, distance.unwrap_or(0.0), angle.unwrap_or(0.0));
                self.warn("", format!("{constraint}: residual {residual} at {frame}f; it is unreachable or conflicts with other constraints"));
            }
            let distance = distance.map(|metres| to_file_unit(&take, metres));
            ConstraintReport {
                constraint,
                is_met: is_satisfied,
                frame,
                distance,
                degrees: angle.map(f32::to_degrees),
            }
        };
        let constraints = format_constraint_labels(edits)
            .concat()
            .into_iter()
            .zip(constraints)
            .map(report_constraint)
            .collect();
        let mut foot_reports = Vec::new();
        for (leg, foot) in take.rig.legs().zip(feet) {
            let joint = take.clip.skeleton().name(leg.end).to_owned();
            for (metres, description, help) in [
                (foot.drift, "deviates from its trajectory by", "relax the constraints"),
                (
                    foot.slide,
                    "has no swing phase within the radius, so it slides",
                    "increase the `radius` option to include a step",
                ),
            ] {
                if metres > FOOT_SLIP_WARNING_DISTANCE * take.rig.scale() {
                    self.warn(
                        "",
                        format!("{joint} {description} {}; {help}", format_residual(&take, metres, 0.0)),
                    );
                }
            }
            let [drift, slide] = [foot.drift, foot.slide].map(|metres| to_file_unit(&take, metres));
            foot_reports.push(FootReport { joint, drift, slide });
        }
        let report = AdjustReport {
            frame_count: take.clip.frame_count(),
            unit: take.space.unit,
            constraints,
            feet: foot_reports,
        };
        Ok((take, report))
    }
}

/// Returns the labels of the pins, the holds and the balance constraints of `edits`.
pub fn format_constraint_labels(edits: &Edits) -> [Vec<String>; 3] {
    let format_pin = |Pin { goal, at, .. }: &Pin| {
        let verbs =
            [(goal.shift.is_some(), "move"), (goal.position.is_some(), "pin"), (goal.turn.is_some(), "turn")];
        format!("{} {}@{at}", verbs.iter().find(|verb| verb.0).map_or("orient", |verb| verb.1), goal.joint)
    };
    [
        edits.pins.iter().map(format_pin).collect(),
        edits.holds.iter().map(|hold| format!("hold {}@{}", hold.joint, hold.at)).collect(),
        edits.balances.iter().map(|balance| format!("balance {}", balance.at)).collect(),
    ]
}

/// Converts metres to the unit of a take's file.
pub(super) fn to_file_unit(take: &Take, metres: f32) -> f32 {
    CoordinateSystem::STANDARD.convert_length(take.space, metres)
}

/// Formats a distance in metres and an angle in radians for display, omitting a negligible one.
pub(super) fn format_residual(take: &Take, distance: f32, angle: f32) -> String {
    let decimals = if take.space.unit.metres() < 0.05 { 1 } else { 3 };
    let length = format!("{:.decimals$} {}", to_file_unit(take, distance), take.space.unit);
    let degrees = format!("{:.1}°", angle.to_degrees());
    match (distance > 5e-4, angle > 1e-3) {
        (true, true) => format!("{length} and {degrees}"),
        (false, true) => degrees,
        (_, false) => length,
    }
}
