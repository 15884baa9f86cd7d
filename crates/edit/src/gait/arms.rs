//! Arm motion: counter-swing to the legs, and waving. Angles are in degrees.

use std::f32::consts::TAU;

use gambol_motion::Quat;

use super::GaitGenerator;
use super::body::{Side, pitch_degrees, roll_degrees, yaw_degrees};
use super::curve::lerp;

/// Hand wave cycles per second.
const WAVE_FREQUENCY: f32 = 2.0;

/// Joint angles of an arm, all zero when it hangs straight with the palm facing the thigh.
struct ArmAngles {
    elevation: f32,
    flexion: f32,
    abduction: f32,
    /// About the upper arm; positive moves a flexed forearm across the body.
    internal_rotation: f32,
    elbow: f32,
    /// Radial deviation: positive towards the thumb.
    wrist: f32,
}

impl ArmAngles {
    fn from_wave_time(time: f32) -> Self {
        let oscillation = |lag: f32| (TAU * (time * WAVE_FREQUENCY - lag)).sin();
        Self {
            elevation: 9.0,
            flexion: 12.0,
            abduction: 52.0 + 2.5 * oscillation(-0.1),
            internal_rotation: -72.0,
            elbow: 108.0 + 17.0 * oscillation(0.0),
            wrist: 13.0 * oscillation(0.12),
        }
    }

    /// Interpolates towards `other` by `t`. The elbow leads, so that the hand stays near the body.
    fn interpolate(&self, other: &Self, t: f32) -> Self {
        Self {
            elevation: lerp(self.elevation, other.elevation, t),
            flexion: lerp(self.flexion, other.flexion, t),
            abduction: lerp(self.abduction, other.abduction, t * t),
            internal_rotation: lerp(self.internal_rotation, other.internal_rotation, t),
            elbow: lerp(self.elbow, other.elbow, t * (2.0 - t)),
            wrist: lerp(self.wrist, other.wrist, t),
        }
    }
}

impl GaitGenerator {
    fn compute_arm_swing(&self, side: Side, time: f32) -> ArmAngles {
        let (state, style) = (self.trajectory.sample(time), &self.style);
        let (locomotion_weight, run_weight) = (state.locomotion_weight(), state.run_weight());
        // The arm is forwards at the opposite foot's touchdown. Each joint lags its parent.
        let swing = |lag: f32, walk: f32, run: f32| {
            -side.sign()
                * style.arms
                * self.steps.evaluate_stride_wave(time, lag - 0.19 * run_weight, |step| {
                    step.blend_amplitude(walk, run)
                })
        };
        let elbow =
            14.0 + 13.0 * locomotion_weight + style.elbows + 8.0 * (style.arms - 1.0) * locomotion_weight;
        ArmAngles {
            elevation: 0.9 * self.compute_breath(time) + 2.0 * run_weight - 1.0,
            flexion: lerp(-2.0 - 3.0 * locomotion_weight + 0.8 * style.stoop, -12.0, run_weight)
                + swing(0.0, 15.0, 12.0 + 5.0 * state.speed),
            abduction: 8.0 + 5.0 * run_weight - swing(0.0, 1.0, 2.0),
            internal_rotation: 10.0 + 10.0 * run_weight + swing(0.03, 4.0, 8.0),
            elbow: lerp(elbow, 98.0, run_weight) + swing(0.05, 13.0, 12.0 / style.arms.max(1.0)),
            wrist: swing(0.13, 5.0, 4.0) - 3.0,
        }
    }

    /// Computes the world rotations of the clavicle, upper arm, forearm and hand.
    pub(super) fn compute_arm_rotations(&self, side: Side, time: f32, chest: Quat) -> [Quat; 4] {
        let (mut arm, sign) = (self.compute_arm_swing(side, time), side.sign());
        if side == Side::Right {
            arm = arm.interpolate(&ArmAngles::from_wave_time(time), self.trajectory.sample(time).wave_weight);
        }
        let clavicle = chest * yaw_degrees(-sign * 0.14 * arm.flexion) * roll_degrees(sign * arm.elevation);
        let arm_down = roll_degrees(-sign * 90.0);
        let upper = chest
            * pitch_degrees(-arm.flexion)
            * roll_degrees(sign * arm.abduction)
            * yaw_degrees(-sign * arm.internal_rotation)
            * arm_down;
        let forearm = upper * yaw_degrees(-sign * arm.elbow);
        [clavicle, upper, forearm, forearm * yaw_degrees(-sign * arm.wrist) * roll_degrees(-sign * 6.0)]
    }
}
