//! Motion of the pelvis, spine and head. Angles are in degrees.

use std::f32::consts::TAU;

use gambol_motion::math::{rotation_from_yaw, slerp};
use gambol_motion::{Quat, Transform, Vec3};

use super::GaitGenerator;
use super::body::{ANKLE_HEIGHT, HIP_OFFSET, SIDES, pitch_degrees, roll_degrees, yaw_degrees};
use super::curve::{lerp, raised_cosine};
use super::legs::compute_leg_length;
use crate::parallel;

/// Periods of the breathing cycle and of the idle weight shift from foot to foot.
const BREATH_PERIOD_SECONDS: f32 = 4.0;
const WEIGHT_SHIFT_PERIOD_SECONDS: f32 = 8.0;
/// Time in strides from heel strike to the minimum pelvis height in a walk.
const HEEL_STRIKE_DROP_LAG: f32 = 0.045;
/// Degrees of lean per m/s² of acceleration. A rigid inverted pendulum would need 5.8.
const LEAN_GAIN: f32 = 3.0;

impl GaitGenerator {
    /// From 1 when standing to 0 when stepping.
    pub(super) fn compute_idle_weight(&self, time: f32) -> f32 {
        (1.0 - self.steps.sum_pulses(time, -0.2, 2.0, |_| 1.0).min(1.0)).powi(2)
    }

    /// From -1 (exhaled) to 1 (inhaled), fading out in locomotion.
    pub(super) fn compute_breath(&self, time: f32) -> f32 {
        (TAU * time / BREATH_PERIOD_SECONDS).sin() * self.compute_idle_weight(time)
    }

    /// From -1 with the weight on the right leg to 1 on the left, fading out in locomotion.
    fn compute_weight_shift(&self, time: f32) -> f32 {
        let wave = (TAU * time / WEIGHT_SHIFT_PERIOD_SECONDS).sin();
        wave * (1.5 - 0.5 * wave * wave) * self.compute_idle_weight(time)
    }

    /// Computes the heading rotation, tilted towards the lateral and forward acceleration.
    fn compute_lean_rotation(&self, time: f32) -> Quat {
        let acceleration = self.trajectory.compute_acceleration(time);
        // The lean is smaller in deceleration than in acceleration.
        let forward_acceleration = 0.75 * acceleration.z + 0.25 * (acceleration.z.hypot(0.3) - 0.3);
        rotation_from_yaw(self.trajectory.sample(time).heading)
            * roll_degrees(-LEAN_GAIN * acceleration.x)
            * pitch_degrees(LEAN_GAIN * forward_acceleration)
    }

    pub(super) fn compute_pelvis_transform(&self, time: f32) -> Transform {
        let (steps, style, state) = (&self.steps, &self.style, self.trajectory.sample(time));
        let (run_weight, shift) = (state.run_weight(), self.compute_weight_shift(time));

        // The body sways over the stance foot, most in slow steps.
        let sway = style.sway
            * steps.evaluate_stride_wave(time, -0.16, |step| {
                lerp(0.02 * step.relative_stride_length - 0.04, -0.008, step.touchdown_run_weight)
            });
        let surge = steps.evaluate_step_wave(time, 0.14, |step| step.blend_amplitude(0.011, 0.0));
        // A walk vaults over a straight leg; a run compresses a flexed leg and has a flight phase.
        let walk_leg_length =
            lerp(compute_leg_length(10.0), compute_leg_length(22.0), state.locomotion_weight());
        let height = lerp(walk_leg_length, compute_leg_length(37.0), run_weight) + ANKLE_HEIGHT
            - HIP_OFFSET.y
            - style.crouch
            - steps.evaluate_step_wave(time, 0.15, |step| 0.04 * step.touchdown_run_weight)
            - steps.sum_pulses(time, HEEL_STRIKE_DROP_LAG, 0.5, |step| step.heel_strike_drop)
            - steps.sum_pulses(time, 0.0, 1.0, |step| step.step_drop)
            - 0.0045 * shift * shift;
        let offset = Vec3::new(sway + 0.022 * shift, height, surge);

        // The hip of the leading leg rotates forwards, and the hip of the swing leg drops.
        let axial_rotation = -style.sway
            * steps.evaluate_stride_wave(time, 0.03, |step| step.blend_amplitude(6.0, 0.0))
            - style.sway * steps.evaluate_stride_wave(time, -0.08, |step| 4.0 * step.touchdown_run_weight);
        let obliquity = style.sway
            * steps.evaluate_stride_wave(time, 0.18, |step| step.blend_amplitude(3.6, 4.0))
            + 2.0 * shift;
        let tilt = 2.0 * state.locomotion_weight()
            + 5.0 * run_weight
            + 0.35 * style.stoop
            + steps.evaluate_step_wave(time, 0.36, |step| step.blend_amplitude(0.7, 2.0));
        Transform {
            position: state.position + rotation_from_yaw(state.heading) * offset,
            rotation: self.compute_lean_rotation(time)
                * yaw_degrees(axial_rotation)
                * roll_degrees(obliquity)
                * pitch_degrees(tilt),
        }
    }

    /// Computes the world rotations of the three spine joints, the neck and the head.
    pub(super) fn compute_spine_rotations(&self, time: f32, pelvis: Quat) -> [Quat; 5] {
        let (steps, style, state) = (&self.steps, &self.style, self.trajectory.sample(time));
        let (breath, shift) = (self.compute_breath(time), self.compute_weight_shift(time));
        // The gaze anticipates a turn, and the shoulders follow it.
        let upcoming_turn = (self.trajectory.sample(time + 0.3).heading - state.heading).to_degrees();

        let axial_rotation = style.arms.sqrt()
            * steps.evaluate_stride_wave(time, -0.03 - 0.1 * state.run_weight(), |step| {
                step.blend_amplitude(2.5, 8.0)
            });
        let obliquity = -style.sway
            * steps.evaluate_stride_wave(time, 0.17, |step| step.blend_amplitude(1.6, 2.0))
            - 1.6 * shift;
        let stoop = 1.5 * state.locomotion_weight() + state.run_weight() * (2.0 + state.speed) + style.stoop
            - 0.8 * breath
            + steps.evaluate_step_wave(time, 0.17, |step| step.blend_amplitude(0.7, 1.6));
        let chest = self.compute_lean_rotation(time)
            * pitch_degrees(stoop)
            * yaw_degrees(axial_rotation + 0.25 * upcoming_turn)
            * roll_degrees(obliquity - 2.5 * state.wave_weight);

        let glance =
            3.0 * (TAU * time / WEIGHT_SHIFT_PERIOD_SECONDS + 1.0).sin() * self.compute_idle_weight(time);
        let nod = 1.5 + 0.5 * style.stoop
            - steps.evaluate_step_wave(time, 0.08, |step| step.blend_amplitude(0.7, 0.0));
        let gaze = rotation_from_yaw(state.heading)
            * yaw_degrees(0.8 * upcoming_turn + glance)
            * pitch_degrees(nod)
            * roll_degrees(3.0 * state.wave_weight);
        let head = slerp(gaze, chest, 0.15);
        [slerp(pelvis, chest, 0.4), slerp(pelvis, chest, 0.75), chest, slerp(chest, head, 0.45), head]
    }

    /// Lowers the pelvis until every footprint is reachable. This also produces the vertical oscillation of a
    /// walk.
    pub(super) fn lower_pelvis_into_reach(&mut self) {
        let drops: Vec<f32> =
            self.steps.footsteps.iter().map(|step| self.compute_touchdown_drop(step)).collect();
        for (step, required_drop) in self.steps.footsteps.iter_mut().zip(drops) {
            step.heel_strike_drop = required_drop / raised_cosine(4.0 * HEEL_STRIKE_DROP_LAG);
        }
        // Adjacent pulses overlap, so each iteration removes at least half of the residual.
        for _ in 0..6 {
            let residuals = parallel::map(13 * self.steps.footsteps.len(), &self.steps.footsteps, |step| {
                let times = (-6..=6).map(|sample| step.touchdown_time + step.period * sample as f32 / 24.0);
                times
                    .flat_map(|time| SIDES.map(|side| self.compute_stance_drop(side, time)))
                    .fold(0.0, f32::max)
            });
            if residuals.iter().all(|&residual| residual < 1e-4) {
                break;
            }
            self.steps
                .footsteps
                .iter_mut()
                .zip(residuals)
                .for_each(|(step, residual)| step.step_drop += residual);
        }
    }
}
