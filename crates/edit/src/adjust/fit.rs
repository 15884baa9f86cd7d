//! Coarse-to-fine fitting of one window's displacement spline.

use std::ops::Range;

use gambol_motion::Clip;

use super::plan::{Plan, TermOwner};
use super::regularization::{JointMode, RegularizationWeights};
use super::stabilization::StabilizationGuide;
use crate::ik::solver::{PENALTY_SCALES, PenaltyTerm, Problem, TimeSample};
use crate::ik::{ActiveDofs, Body, Dimension, Term};
use crate::spline::{Basis, Spline};

/// The maximum knot span in each stage, for spans that overlap the frames: as a fraction of the radius, and
/// in seconds.
const MAX_SPAN_LENGTHS: [(f64, f64); PENALTY_SCALES.len()] = [(0.51, 0.64), (0.51, 0.32), (0.34, 0.16)];
/// A span is halved while it is longer than the given seconds and contains a residual in the given range.
/// Below 0.05 s, refinement only helps where the spline cannot track a sharp change in the capture.
const REFINEMENT_THRESHOLDS: [(f64, Range<f64>); 2] = [(0.05, 5e-4..f64::INFINITY), (0.0, 1.5e-3..0.02)];
const MAX_ITERATIONS: usize = 20;
/// The residual tolerances of single-frame constraints and of intervals.
const SINGLE_FRAME_TOLERANCE: f64 = 2e-5;
const INTERVAL_TOLERANCE: f64 = 3e-4;
/// The maximum knot span, in seconds, where an arm is stabilized.
const STABILIZATION_SPAN_SECONDS: f64 = 0.03;

/// The residual of one term at one frame.
pub(super) struct Residual {
    pub owner: TermOwner,
    pub frame: usize,
    pub dimension: Dimension,
    pub magnitude: f32,
}

/// A sample's frame, and the terms that are the first entries of its penalty list.
type SampleSource<'a> = (usize, &'a [(Term, TermOwner)]);

/// The state of fitting a displacement spline to a plan.
pub(super) struct SplineFit<'a> {
    plan: &'a Plan<'a>,
    problem: Problem<'a>,
    /// One per sample of `problem`: every frame in order, then the single-frame constraints.
    sources: Vec<SampleSource<'a>>,
    regularization: RegularizationWeights,
    pub spline: Spline,
}

impl<'a> SplineFit<'a> {
    /// The approximate number of control points for `frame_count` frames, before adaptive refinement.
    pub fn estimate_point_count(frame_count: usize, frame_rate: f64) -> usize {
        (frame_count as f64 / (MAX_SPAN_LENGTHS[2].1 / 2.0 * frame_rate).max(1.0)) as usize
    }

    pub fn new(plan: &'a Plan<'a>, body: &'a Body, dofs: &'a ActiveDofs, spline: Spline) -> Self {
        let single_frame_terms = plan.single_frame_terms.iter().map(|(&frame, terms)| (frame, terms));
        let sources: Vec<SampleSource<'a>> =
            (plan.frames.clone().zip(&plan.interval_terms).chain(single_frame_terms))
                .map(|(frame, terms)| (frame, &terms[..]))
                .collect();
        let joints: Vec<usize> = dofs.joints().collect();
        let build_sample = |(index, &(frame, terms)): (usize, &SampleSource<'a>)| {
            let reference_pose = plan.take.clip.pose(frame);
            let penalties = terms.iter().map(|(term, _)| PenaltyTerm::from(term.clone())).collect();
            let mut sample = TimeSample {
                reference_pose,
                basis: Basis::SINGLE_POINT,
                weight: 1.0,
                tolerance: SINGLE_FRAME_TOLERANCE,
                penalties,
            };
            if index < plan.frames.len() {
                (sample.weight, sample.tolerance) =
                    (plan.regularization.compute_frame_weight(frame), INTERVAL_TOLERANCE);
                let limits = joints.iter().filter_map(|&joint| body.build_limit_term(joint, reference_pose));
                sample.penalties.extend(limits.map(PenaltyTerm::from));
            }
            sample
        };
        let samples = sources.iter().enumerate().map(build_sample).collect();
        Self {
            plan,
            regularization: plan.regularization.clone(),
            problem: Problem {
                body,
                dofs,
                samples,
                regularization: Vec::new(),
                regularization_centre: Vec::new(),
            },
            sources,
            spline,
        }
    }

    pub fn is_satisfied(&mut self) -> bool {
        self.problem.update_residuals(&self.spline.control_points);
        let is_satisfied = |sample: &TimeSample<'_>| {
            sample.normalized_residuals(self.problem.body).all(|residual| residual <= SINGLE_FRAME_TOLERANCE)
        };
        self.problem.samples.iter().all(is_satisfied)
    }

    pub fn solve(&mut self, max_point_count: usize) {
        let (plan, frame_rate) = (self.plan, self.plan.take.clip.frame_rate());
        for (stage, (penalty_scale, (radius_fraction, seconds))) in
            PENALTY_SCALES.into_iter().zip(MAX_SPAN_LENGTHS).enumerate()
        {
            let is_too_long = |span: Range<f64>| {
                let has_frames =
                    span.end > plan.frames.start as f64 && span.start < (plan.frames.end - 1) as f64;
                let max_length =
                    (radius_fraction * plan.regularization.find_min_radius(&span)).min(seconds * frame_rate);
                has_frames && span.end - span.start > max_length.max(1.0)
            };
            while self.spline.split_spans(is_too_long) {}
            if stage == 0 {
                self.initialize_hinge_angles();
            }
            self.minimise(penalty_scale);
        }
        while 2 * self.spline.point_count() <= max_point_count && self.refine_by_residual() {
            self.minimise(1.0);
        }
        self.problem.update_multipliers(&mut self.spline.control_points, MAX_ITERATIONS);
    }

    /// The window's frames with the current displacement applied.
    pub fn build_displaced_clip(&self) -> Clip {
        let mut clip = self.plan.take.clip.slice(self.plan.frames.clone());
        for (frame, mut pose) in self.plan.frames.clone().zip(clip.poses_mut()) {
            self.problem.dofs.apply_displacement(&mut pose, &self.spline.evaluate(frame as f64));
        }
        clip
    }

    /// Applies the smallest correction to the solved spline that makes it track `guides`.
    pub fn stabilize(&mut self, guides: Vec<StabilizationGuide>, max_point_count: usize) {
        let frames = &self.plan.frames;
        let mut max_span_lengths = vec![f64::INFINITY; frames.len()];
        for frame in guides.iter().flat_map(|guide| &guide.jitter_frames) {
            max_span_lengths[frame - frames.start] =
                STABILIZATION_SPAN_SECONDS * self.plan.take.clip.frame_rate();
        }
        if max_span_lengths.iter().all(|span| span.is_infinite()) {
            return;
        }
        while 2 * self.spline.point_count() <= max_point_count && self.split_long_spans(&max_span_lengths) {}
        for guide in guides {
            for (frame, term) in guide.terms {
                self.regularization.raise_mode(frame, &guide.joints, JointMode::Tracking);
                self.problem.samples[frame - frames.start].penalties.push(term.into());
            }
        }
        self.problem.recentre_regularization(&self.spline.control_points);
        self.minimise(1.0);
        self.problem.update_multipliers(&mut self.spline.control_points, MAX_ITERATIONS);
    }

    fn minimise(&mut self, penalty_scale: f64) {
        for (sample, &(frame, _)) in self.problem.samples.iter_mut().zip(&self.sources) {
            sample.basis = self.spline.evaluate_basis(frame as f64);
        }
        self.problem.regularization = self.regularization.build_matrix(&self.spline, self.problem.dofs);
        self.problem.minimise(&mut self.spline.control_points, penalty_scale, MAX_ITERATIONS);
    }

    fn initialize_hinge_angles(&mut self) {
        let (dofs, frames) = (&self.problem.dofs.list, &self.plan.frames);
        for point in 0..self.spline.point_count() {
            let frame = (self.spline.point_time(point) as usize).clamp(frames.start, frames.end - 1);
            let values = self.spline.control_points[point * dofs.len()..].iter_mut();
            for (value, dof) in values.zip(dofs).filter(|(_, dof)| !dof.is_translation) {
                *value =
                    self.problem.body.clamp_initial_angle(dof.joint, self.plan.take.clip.pose(frame), 0.0);
            }
        }
    }

    fn refine_by_residual(&mut self) -> bool {
        self.problem.update_residuals(&self.spline.control_points);
        let (frames, frame_rate) = (&self.plan.frames, self.plan.take.clip.frame_rate());
        let mut max_span_lengths = vec![f64::INFINITY; frames.len()];
        for (sample, &(frame, _)) in self.problem.samples.iter().zip(&self.sources) {
            for (seconds, residual_range) in &REFINEMENT_THRESHOLDS {
                if sample
                    .normalized_residuals(self.problem.body)
                    .any(|residual| residual_range.contains(&residual))
                {
                    let max_length = &mut max_span_lengths[frame - frames.start];
                    *max_length = max_length.min(seconds * frame_rate);
                }
            }
        }
        self.split_long_spans(&max_span_lengths)
    }

    /// Halves each span that is longer than one frame and than the entry of `max_span_lengths` for any of its
    /// frames.
    fn split_long_spans(&mut self, max_span_lengths: &[f64]) -> bool {
        let frames = &self.plan.frames;
        self.spline.split_spans(|span| {
            let has_frames = span.end >= frames.start as f64 && span.start < frames.end as f64;
            has_frames
                && max_span_lengths[self.plan.regularization.find_rows(&span)]
                    .iter()
                    .any(|&max_length| span.end - span.start > max_length.max(1.0))
        })
    }

    /// The last computed residuals of the terms that belong to a constraint or a foot.
    pub fn collect_residuals(&self) -> Vec<Residual> {
        let mut residuals = Vec::new();
        for (sample, &(frame, terms)) in self.problem.samples.iter().zip(&self.sources) {
            for (penalty, &(ref term, owner)) in sample.penalties.iter().zip(terms) {
                let residual = Residual {
                    owner,
                    frame,
                    dimension: term.dimension(),
                    magnitude: penalty.residual as f32,
                };
                residuals.extend((owner != TermOwner::Internal).then_some(residual));
            }
        }
        residuals
    }
}
