//! Foot terms: a foot keeps its captured trajectory, or moves to a constraint's target and stays planted
//! there.

use std::ops::Range;

use gambol_motion::math::{project_to_ground, to_rotation_vector};
use gambol_motion::{Contacts, Limb, Quat, Take, Transform, Vec3, find_runs};

use super::FootMode;
use super::constraint::HOLD_WEIGHT_FACTOR;
use super::plan::{Plan, TermOwner};
use super::regularization::JointMode;
use super::window::Window;
use crate::ik::settings::{Target, TargetValue};
use crate::ik::{Above, Orientation, Position, Rank, Term};

/// A foot that is raised by less than this, at the reference body height, is still in ground contact.
const MAX_GROUNDED_LIFT_METRES: f32 = 0.03;
/// The swing duration that a foot needs to return from a moved footprint to its captured trajectory.
const MIN_SWING_SECONDS: f64 = 0.1;
/// The weight of the preference that keeps the heel down when the toes are pinned.
const HEEL_CONTACT_WEIGHT: f32 = 80.0;

/// The displacement that constraints apply to a foot at one frame.
#[derive(Clone, Copy, Debug, Default)]
struct FootEdit {
    /// The constrained joint and local point.
    joint: usize,
    point: Vec3,
    offset: Vec3,
    /// A world-space rotation vector, if there is a rotation target.
    rotation: Option<Vec3>,
    /// The radius of the constraint, in frames.
    radius: f64,
    /// Whether a constraint directly targets the position, and the rotation, at this frame.
    has_position_target: bool,
    has_rotation_target: bool,
    /// Whether the foot is held on the floor regardless of the captured contact state.
    is_contact_forced: bool,
}

pub(super) struct FootPlan<'a> {
    take: &'a Take,
    foot: usize,
    leg: &'a Limb,
    frames: Range<usize>,
    // These three have one element per frame.
    is_planted: Vec<bool>,
    /// Whether the frame is within the radius of a constraint on this foot.
    is_influenced: Vec<bool>,
    edits: Vec<Option<FootEdit>>,
    slide_distance: f32,
}

impl<'a> FootPlan<'a> {
    pub fn new(window: &Window<'a>, contacts: &Contacts, foot: usize, leg: &'a Limb) -> Self {
        let (take, frames) = (window.take, window.frames());
        let mut plan = Self {
            is_planted: frames.clone().map(|frame| contacts.is_planted(frame, foot)).collect(),
            is_influenced: vec![false; frames.len()],
            edits: vec![None; frames.len()],
            slide_distance: 0.0,
            take,
            foot,
            leg,
            frames,
        };
        for constraint in &window.constraints {
            let targets_foot =
                |target: &&Target| take.clip.skeleton().is_descendant_of(target.joint, leg.end);
            if let Some(target) = constraint.target().filter(targets_foot) {
                let influenced_rows = plan.to_rows(window.frames_within(&constraint.influence_range()));
                plan.is_influenced[influenced_rows].fill(true);
                plan.record_target(target, plan.to_rows(constraint.frames.clone()), constraint.radius);
            }
        }
        let is_constrained: Vec<bool> = plan.edits.iter().map(Option::is_some).collect();
        for run in find_runs(is_constrained.iter().copied()) {
            plan.propagate_edit(run.start, (0..run.start).rev(), &is_constrained);
            plan.propagate_edit(run.end - 1, run.end..is_constrained.len(), &is_constrained);
        }
        plan
    }

    /// The weight-bearing joints of this foot at `frame`.
    pub fn support_joints(&self, frame: usize) -> impl Iterator<Item = usize> + use<> {
        let row = frame - self.frames.start;
        let is_edit_supporting =
            |edit: FootEdit| edit.is_contact_forced || self.is_planted[row] && self.is_grounded(&edit);
        let is_supporting = self.edits[row].map_or(self.is_planted[row], is_edit_supporting);
        self.leg.contact_joints().filter(move |_| is_supporting)
    }

    pub fn add_terms_to(&self, plan: &mut Plan<'_>, foot_mode: FootMode) {
        let (leg, joints) = (self.leg, plan.find_limb_chain(self.leg, self.leg.end));
        let height_limits = self.compute_height_limits();
        // The toes need an orientation term only if a constraint has activated them.
        let toes = leg.ball.filter(|_| self.edits.iter().flatten().any(|edit| edit.joint != leg.end));
        plan.slide_distances.push(self.slide_distance);
        plan.end_effectors.extend((foot_mode != FootMode::Free).then_some(leg.end));
        for (row, frame) in self.frames.clone().enumerate().filter(|_| foot_mode != FootMode::Free) {
            let is_locked = self.is_planted[row] || foot_mode == FootMode::Paths && !self.is_influenced[row];
            plan.regularization.raise_mode(
                frame,
                &joints,
                if is_locked { JointMode::Tracking } else { JointMode::Easing },
            );
            if self.edits[row].is_none() && is_locked {
                let ankle = Position::new(leg.end, self.compute_reference_transform(row, leg.end).position);
                plan.add_term(frame, Term::new(Rank::Rule, ankle), TermOwner::Foot(self.foot));
                for joint in [leg.end].into_iter().chain(toes) {
                    plan.add_term(
                        frame,
                        Term::new(Rank::Rule, self.build_captured_orientation(row, joint)),
                        TermOwner::Internal,
                    );
                }
                continue;
            }
            let clearance_terms = height_limits.iter().map(|&limit| Term::new(Rank::Rule, limit));
            let stance_terms =
                self.edits[row].filter(|_| is_locked).map(|edit| self.build_stance_terms(row, edit));
            clearance_terms
                .chain(stance_terms.into_iter().flatten())
                .for_each(|term| plan.add_term(frame, term, TermOwner::Internal));
        }
    }

    /// Records the displacement that `target` applies to the foot over `rows`.
    fn record_target(&mut self, target: &Target, rows: Range<usize>, radius: f64) {
        let mut is_contact_forced = false;
        for row in rows.clone() {
            let reference_transform = self.compute_reference_transform(row, target.joint);
            let empty_edit =
                FootEdit { joint: target.joint, point: target.point, radius, ..FootEdit::default() };
            let mut edit = self.edits[row].unwrap_or(empty_edit);
            if let Some(target_position) = target.compute_position(reference_transform) {
                let offset = target_position - reference_transform.transform_point(target.point);
                edit = FootEdit {
                    joint: target.joint,
                    point: target.point,
                    offset,
                    has_position_target: true,
                    ..edit
                };
            }
            if let Some(target_rotation) = target.compute_rotation(reference_transform) {
                edit.rotation =
                    Some(to_rotation_vector(target_rotation * reference_transform.rotation.inverse()));
                edit.has_rotation_target = true;
            }
            let is_absolute = matches!(target.position, Some(TargetValue::Absolute(_)));
            is_contact_forced |=
                row == rows.start && is_absolute && self.is_planted[row] && self.is_grounded(&edit);
            self.edits[row] = Some(FootEdit { is_contact_forced, ..edit });
        }
    }

    /// Propagates the edit at a constraint's first or last frame through the rest of that stance. If the foot
    /// steps within the radius, the whole footprint moves; otherwise the edit fades out during the stance.
    fn propagate_edit(
        &mut self,
        edge_row: usize,
        onward_rows: impl Iterator<Item = usize> + Clone,
        is_constrained: &[bool],
    ) {
        let Some(edit) = self.edits[edge_row].filter(|_| self.is_planted[edge_row]) else { return };
        let influenced_rows = onward_rows.take(edit.radius.ceil() as usize - 1);
        let stance_rows: Vec<usize> =
            influenced_rows.clone().take_while(|&row| self.is_planted[row] && !is_constrained[row]).collect();
        let stance_length = stance_rows.len() as f64 + 1.0;
        let has_step = stance_length + MIN_SWING_SECONDS * self.take.clip.frame_rate() <= edit.radius;
        let fade_length = match influenced_rows.clone().nth(stance_rows.len()) {
            Some(next) if is_constrained[next] => stance_length,
            Some(_) if has_step && self.is_grounded(&edit) => f64::INFINITY,
            None if stance_length < edit.radius && self.is_grounded(&edit) => f64::INFINITY,
            _ => edit.radius,
        };
        if fade_length == edit.radius && self.is_grounded(&edit) && !stance_rows.is_empty() {
            self.slide_distance = self.slide_distance.max(project_to_ground(edit.offset).norm());
        }
        for (step, row) in (1..).zip(stance_rows) {
            let remaining = (1.0 - f64::from(step) / fade_length) as f32;
            let weight = remaining.powi(3) * (10.0 - 15.0 * remaining + 6.0 * remaining * remaining);
            let empty_edit = FootEdit { joint: edit.joint, point: edit.point, ..FootEdit::default() };
            let row_edit = self.edits[row].get_or_insert(empty_edit);
            row_edit.offset += edit.offset * weight;
            row_edit.rotation = edit
                .rotation
                .map(|rotation| rotation * weight + row_edit.rotation.unwrap_or_default())
                .or(row_edit.rotation);
        }
    }

    /// The terms that keep an edited foot planted, in addition to the constraints' terms.
    fn build_stance_terms(&self, row: usize, edit: FootEdit) -> Vec<Term> {
        let target = Target {
            joint: edit.joint,
            point: edit.point,
            position: (!edit.has_position_target).then_some(TargetValue::Relative(edit.offset)),
            rotation: edit
                .rotation
                .filter(|_| !edit.has_rotation_target)
                .map(|rotation| TargetValue::Relative(Quat::from_scaled_axis(rotation))),
            weight: HOLD_WEIGHT_FACTOR,
        };
        let mut terms: Vec<Term> =
            target.build_terms(self.compute_reference_transform(row, edit.joint)).collect();
        if edit.rotation.is_none() && self.is_grounded(&edit) {
            terms.push(Term::goal(self.build_captured_orientation(row, edit.joint)));
        }
        if edit.joint != self.leg.end {
            terms.push(
                Term::new(Rank::Preference, self.build_captured_orientation(row, self.leg.end))
                    .with_weight_factor(HEEL_CONTACT_WEIGHT),
            );
        }
        terms
    }

    /// Limits each contact point to its minimum captured height, including any downward offset from
    /// constraints.
    fn compute_height_limits(&self) -> Vec<Above> {
        let height_limit = |joint: usize| {
            let downward_offset = |row: usize| self.edits[row].map_or(0.0, |edit| edit.offset.y.min(0.0));
            let heights = (0..self.frames.len())
                .map(|row| self.compute_reference_transform(row, joint).position.y + downward_offset(row));
            Above { joint, height: heights.fold(f32::INFINITY, f32::min) }
        };
        self.leg.contact_joints().map(height_limit).collect()
    }

    fn is_grounded(&self, edit: &FootEdit) -> bool {
        edit.offset.y < MAX_GROUNDED_LIFT_METRES * self.take.rig.scale()
    }

    fn build_captured_orientation(&self, row: usize, joint: usize) -> Orientation {
        Orientation { joint, goal: self.compute_reference_transform(row, joint).rotation }
    }

    fn compute_reference_transform(&self, row: usize, joint: usize) -> Transform {
        self.take.clip.skeleton().compute_world_transform(self.take.clip.pose(self.frames.start + row), joint)
    }

    fn to_rows(&self, frames: Range<usize>) -> Range<usize> {
        frames.start - self.frames.start..frames.end - self.frames.start
    }
}
