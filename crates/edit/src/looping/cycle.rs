//! Exactly periodic motion.

use std::f64::consts::TAU;
use std::ops::Range;

use gambol_motion::math::wrap_angle;
use gambol_motion::{Placement, Rig, Vec2};

use crate::join::seam::Seam;
use crate::normalize::append_frames;
use crate::normalize::pose_math::{compute_ground_position, compute_pivot_placement, rotate_displacement};
use crate::transition::MotionSegment;

/// One period without its closing frame, and the ground-plane transform from one period to the next.
pub(super) struct Cycle<'a> {
    pub motion: MotionSegment,
    pub period_transform: Placement,
    rig: &'a Rig,
}

impl<'a> Cycle<'a> {
    /// Builds the cycle from the entry of `seam` to its exit, which must be in the same motion. Each end gets
    /// half of the transition.
    pub fn from_seam(seam: Seam<'_>, rig: &'a Rig, period_transform: Placement) -> Self {
        let (transition, radius) = (seam.build_transition(rig, period_transform), seam.radius);
        let mut motion = transition.slice(radius..2 * radius + 1);
        motion.apply_placement(rig, period_transform.inverse());
        append_frames(&mut motion, seam.incoming, seam.entry + radius + 1..seam.exit - radius);
        append_frames(&mut motion, &transition, 0..radius);
        Self { motion, period_transform, rig }
    }

    /// The number of frames in a period.
    pub fn frame_count(&self) -> usize {
        self.motion.clip.frame_count()
    }

    /// Returns `frame_range` of the infinitely repeated motion, in which the stored period starts at frame 0.
    pub fn unroll(&self, frame_range: Range<isize>) -> MotionSegment {
        let frame_count = self.frame_count() as isize;
        let first_cycle = frame_range.start.div_euclid(frame_count);
        let mut placement = (first_cycle..0)
            .fold(Placement::default(), |accumulated, _| accumulated * self.period_transform.inverse());
        let mut unrolled = self.motion.slice(0..0);
        for origin in (first_cycle * frame_count..frame_range.end).step_by(self.frame_count()) {
            let local_range = (frame_range.start - origin).max(0) as usize
                ..(frame_range.end - origin).min(frame_count) as usize;
            let mut segment = self.motion.slice(local_range);
            segment.apply_placement(self.rig, placement);
            append_frames(&mut unrolled, &segment, 0..segment.clip.frame_count());
            placement = placement * self.period_transform;
        }
        unrolled
    }

    /// Computes the ground displacement of the pelvis over the first period.
    pub fn compute_displacement(&self) -> Vec2 {
        let start = self.compute_ground_position(0);
        (self.period_transform * Placement::new(start, 0.0)).position() - start
    }

    /// Computes the heading change per period, in radians. Unlike the yaw of `period_transform`, it may
    /// exceed π.
    pub fn compute_turn(&self) -> f64 {
        let clip = &self.motion.clip;
        let headings: Vec<f64> =
            clip.poses().map(|pose| self.rig.compute_root_transform(clip.skeleton(), pose).yaw).collect();
        let unwrapped_turn: f32 =
            headings.windows(2).map(|pair| wrap_angle((pair[1] - pair[0]) as f32)).sum();
        self.period_transform.yaw
            + TAU * ((f64::from(unwrapped_turn) - self.period_transform.yaw) / TAU).round()
    }

    /// Distributes a yaw correction uniformly over the period, so that periods follow a straight line. Full
    /// revolutions of a spinning body are preserved.
    pub fn straighten(&mut self) {
        let (frame_count, turn) = (self.frame_count(), self.compute_turn());
        let spin_angle =
            if self.period_transform.yaw.abs() < TAU / 8.0 { turn - self.period_transform.yaw } else { 0.0 };
        let yaw_per_frame = (spin_angle - turn) / frame_count as f64;
        let mut path = Vec::from_fn(frame_count, |frame| self.compute_ground_position(frame));
        path.push(path[0] + self.compute_displacement());
        let mut position = path[0].cast();
        for frame in 0..frame_count {
            self.apply_placement(
                frame,
                compute_pivot_placement(path[frame], yaw_per_frame * frame as f64, position),
            );
            position +=
                rotate_displacement(path[frame + 1] - path[frame], yaw_per_frame * (frame as f64 + 0.5));
        }
        self.period_transform = compute_pivot_placement(path[0], 0.0, position);
    }

    /// Removes the mean translation and yaw, so that each period ends where it started. Sway is preserved.
    pub fn remove_root_motion(&mut self) {
        self.straighten();
        let offset_per_frame = -self.compute_displacement() / self.frame_count() as f32;
        (0..self.frame_count()).for_each(|frame| {
            self.apply_placement(frame, Placement::new(offset_per_frame * frame as f32, 0.0))
        });
        self.period_transform = Placement::default();
    }

    fn compute_ground_position(&self, frame: usize) -> Vec2 {
        compute_ground_position(self.motion.clip.skeleton(), self.rig, self.motion.clip.pose(frame))
    }

    fn apply_placement(&mut self, frame: usize, placement: Placement) {
        let skeleton = self.motion.clip.skeleton().clone();
        self.rig.apply_root_transform(
            &skeleton,
            &mut self.motion.clip.pose_mut(frame),
            placement.to_transform(),
        );
    }
}
