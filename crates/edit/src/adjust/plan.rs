//! The IK terms and regularization weights of one window's frames.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_motion::{Limb, Take};

use super::constraint::Constraint;
use super::regularization::{JointMode, RegularizationWeights};
use super::window::Window;
use crate::ik::Term;

/// The weights of an interval's interior frames, and of frames within a fraction of the radius from its ends,
/// which must also cancel the velocity of the ease-in and ease-out.
const INTERVAL_INTERIOR_WEIGHT: f32 = 4.0;
const INTERVAL_EDGE_WEIGHT: f32 = 150.0;
const EDGE_RADIUS_FRACTION: f64 = 0.2;

/// The result entry in which a term's residual is reported.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TermOwner {
    Constraint(usize),
    Foot(usize),
    Internal,
}

pub(super) struct Plan<'a> {
    pub take: &'a Take,
    pub frames: Range<usize>,
    /// The terms of single-frame constraints, keyed by frame.
    pub single_frame_terms: BTreeMap<usize, Vec<(Term, TermOwner)>>,
    /// All other terms, one list per frame.
    pub interval_terms: Vec<Vec<(Term, TermOwner)>>,
    pub regularization: RegularizationWeights,
    /// The solve may move these joints and their ancestors.
    pub end_effectors: Vec<usize>,
    /// The footskate distance that constraints force on each foot, in metres.
    pub slide_distances: Vec<f32>,
}

impl<'a> Plan<'a> {
    /// Creates a plan without terms.
    pub fn new(window: &Window<'a>) -> Self {
        let (take, frames) = (window.take, window.frames());
        let (rig, skeleton) = (&take.rig, take.clip.skeleton());
        Self {
            take,
            single_frame_terms: BTreeMap::new(),
            interval_terms: vec![Vec::new(); frames.len()],
            regularization: RegularizationWeights::new(
                frames.clone(),
                skeleton.joint_count(),
                take.clip.frame_rate(),
            ),
            end_effectors: rig.head.into_iter().chain([rig.chest()]).collect(),
            slide_distances: Vec::new(),
            frames,
        }
    }

    pub fn add_term(&mut self, frame: usize, term: Term, owner: TermOwner) {
        self.interval_terms[frame - self.frames.start].push((term, owner));
    }

    /// The joints from the base of `limb` to `joint`.
    pub fn find_limb_chain(&self, limb: &Limb, joint: usize) -> Vec<usize> {
        self.take.clip.skeleton().find_chain(limb.base, joint).unwrap_or_default()
    }

    /// Activates the joints that affect `constraint`, over `influence_frames`.
    pub fn activate_joints(
        &mut self,
        constraint: &Constraint,
        influence_frames: Range<usize>,
        trunk: &[usize],
    ) {
        let skeleton = self.take.clip.skeleton();
        let joint = constraint.target().map(|target| target.joint);
        let is_in_leg = |joint| self.take.rig.legs().any(|leg| skeleton.is_descendant_of(joint, leg.middle));
        let trunk = if joint.is_some_and(is_in_leg) { &[] } else { trunk };
        let ancestors: Vec<usize> = joint.into_iter().flat_map(|joint| skeleton.ancestors(joint)).collect();
        self.end_effectors.extend(joint);
        for frame in influence_frames {
            self.regularization.limit_radius(frame, constraint.radius);
            [&ancestors, trunk]
                .into_iter()
                .for_each(|joints| self.regularization.raise_mode(frame, joints, JointMode::Easing));
        }
        if let (Some(joint), 2..) = (joint, constraint.frames.len()) {
            let limb = self.take.rig.limbs.iter().find(|limb| skeleton.is_descendant_of(joint, limb.middle));
            let tracking_joints = limb.map_or(ancestors, |limb| self.find_limb_chain(limb, joint));
            constraint.frames.clone().for_each(|frame| {
                self.regularization.raise_mode(frame, &tracking_joints, JointMode::Tracking)
            });
        }
    }

    pub fn add_constraint_term(&mut self, constraint: &Constraint, frame: usize, term: Term) {
        let owner = TermOwner::Constraint(constraint.result_index);
        match constraint.frames.len() {
            1 => self.single_frame_terms.entry(frame).or_default().push((term, owner)),
            frame_count => {
                let edge_distance = (frame - constraint.frames.start).min(constraint.frames.end - 1 - frame);
                let min_weight = if edge_distance as f64 <= EDGE_RADIUS_FRACTION * constraint.radius {
                    INTERVAL_EDGE_WEIGHT
                } else {
                    INTERVAL_INTERIOR_WEIGHT
                };
                // The total weight of a short interval is at least that of a single-frame constraint.
                let single_frame_weight =
                    1.0 / (frame_count as f64 * self.regularization.compute_frame_weight(frame)) as f32;
                self.add_term(frame, term.with_weight_factor(single_frame_weight.max(min_weight)), owner);
            }
        }
    }
}
