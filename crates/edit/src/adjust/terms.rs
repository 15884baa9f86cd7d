//! Converts constraints to per-frame IK terms, and adds foot and posture terms.

use gambol_motion::Contacts;

use super::FootMode;
use super::constraint::ConstraintKind;
use super::feet::FootPlan;
use super::plan::{Plan, TermOwner};
use super::window::Window;
use crate::ik::{Balance, MassDistribution, Poise, Term};

/// The distance by which a sole extends beyond the foot's bones, in metres at the reference body height.
const SUPPORT_MARGIN_METRES: f32 = 0.01;

pub(super) fn build_plan<'a>(window: &Window<'a>, contacts: &Contacts, foot_mode: FootMode) -> Plan<'a> {
    let take = window.take;
    let (rig, skeleton) = (&take.rig, take.clip.skeleton());
    let mut plan = Plan::new(window);
    let trunk: Vec<usize> = plan.end_effectors.iter().flat_map(|&end| skeleton.ancestors(end)).collect();
    for constraint in &window.constraints {
        plan.activate_joints(constraint, window.frames_within(&constraint.influence_range()), &trunk);
    }

    let foot_plans: Vec<FootPlan<'_>> =
        rig.legs().enumerate().map(|(foot, leg)| FootPlan::new(window, contacts, foot, leg)).collect();
    foot_plans.iter().for_each(|foot| foot.add_terms_to(&mut plan, foot_mode));
    let masses = MassDistribution::from_body_model(&take.body_model());
    for constraint in &window.constraints {
        for frame in constraint.frames.clone() {
            let terms: Vec<Term> = match constraint.kind {
                ConstraintKind::Target(target) => target
                    .build_terms(skeleton.compute_world_transform(take.clip.pose(frame), target.joint))
                    .collect(),
                ConstraintKind::Balance { weight } => {
                    let support: Vec<usize> =
                        foot_plans.iter().flat_map(|foot_plan| foot_plan.support_joints(frame)).collect();
                    let balance = Balance {
                        masses: masses.clone(),
                        support,
                        margin: SUPPORT_MARGIN_METRES * rig.scale(),
                    };
                    let has_support = !balance.support.is_empty();
                    has_support.then(|| Term::goal(balance).with_weight_factor(weight)).into_iter().collect()
                }
            };
            terms.into_iter().for_each(|term| plan.add_constraint_term(constraint, frame, term));
        }
    }
    let constrained_joints: Vec<usize> =
        window.constraints.iter().filter_map(|constraint| Some(constraint.target()?.joint)).collect();
    let poise = Poise::new(take, &constrained_joints);
    for frame in plan.frames.clone() {
        poise
            .build_terms(skeleton, take.clip.pose(frame))
            .for_each(|term| plan.add_term(frame, term, TermOwner::Internal));
    }
    plan
}
