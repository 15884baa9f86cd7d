//! Leg motion. Angles are in degrees, except headings, which are in radians.
//!
//! In stance the foot pose is prescribed and the leg is solved by IK: heel strike, foot flat, heel off, toe
//! off. In swing the leg uses forward kinematics: its joint angles follow splines from the lift-off pose to
//! the touchdown pose.

use gambol_motion::math::{
    HermiteKey, evaluate_hermite_spline, project_to_ground, rotation_between, rotation_from_yaw, smoothstep,
};
use gambol_motion::{Quat, Transform, Vec3};

use super::GaitGenerator;
use super::body::{
    ANKLE_HEIGHT, BALL_OFFSET, HEEL_OFFSET, HIP_OFFSET, LEG_BONE_LENGTH, Side, TOE_TIP_OFFSET, pitch_degrees,
};
use super::curve::{lerp, raised_cosine, smooth_relu};
use super::steps::{Footprint, Step};

/// Minimum flexion of a weight-bearing knee.
const MIN_STANCE_KNEE_FLEXION: f32 = 5.0;
/// Maximum pitch of a planted foot.
const MAX_STANCE_FOOT_PITCH: f32 = 78.0;

/// Computes the hip-to-ankle distance at the flexion angle `knee`.
pub fn compute_leg_length(knee: f32) -> f32 {
    2.0 * LEG_BONE_LENGTH * (knee / 2.0).to_radians().cos()
}

fn compute_knee_flexion(leg_length: f32) -> f32 {
    2.0 * (leg_length / (2.0 * LEG_BONE_LENGTH)).min(1.0).acos().to_degrees()
}

#[derive(Clone, Copy)]
struct FootPose {
    ankle: Vec3,
    heading: f32,
    /// Positive with the heel up.
    pitch: f32,
    /// Dorsiflexion of the toes relative to the foot.
    toe_angle: f32,
}

impl FootPose {
    /// Creates the foot on `footprint`, rolled by `angle` onto its heel (negative) or its toes (positive).
    fn from_roll(footprint: Footprint, angle: f32) -> Self {
        // Toe dorsiflexion is limited; beyond the limit the ball lifts too.
        let toe_pitch = smooth_relu(angle - 30.0, 14.0);
        let (ankle, toe_angle) = if angle < 0.0 {
            (HEEL_OFFSET - pitch_degrees(angle) * HEEL_OFFSET, 0.0)
        } else {
            (
                BALL_OFFSET + TOE_TIP_OFFSET
                    - pitch_degrees(toe_pitch) * TOE_TIP_OFFSET
                    - pitch_degrees(angle) * BALL_OFFSET,
                angle - toe_pitch,
            )
        };
        let ankle =
            footprint.position + Vec3::y() * ANKLE_HEIGHT + rotation_from_yaw(footprint.heading) * ankle;
        Self { ankle, heading: footprint.heading, pitch: angle, toe_angle }
    }

    fn strike_pitch(step: &Step) -> f32 {
        -step.blend_amplitude(22.0, 9.0)
    }

    /// The height of the sole's lowest point.
    fn compute_clearance(&self) -> f32 {
        let tip = pitch_degrees(self.pitch) * BALL_OFFSET
            + pitch_degrees(self.pitch - self.toe_angle) * TOE_TIP_OFFSET;
        let heel = pitch_degrees(self.pitch) * HEEL_OFFSET;
        self.ankle.y + tip.y.min(heel.y)
    }
}

/// The joint angles of a leg, in heading space.
#[derive(Clone, Copy)]
struct LegAngles {
    /// Angles of the hip-to-ankle line; positive is forwards and left.
    sagittal: f32,
    frontal: f32,
    knee: f32,
    /// Positive in plantar flexion.
    ankle: f32,
}

impl LegAngles {
    fn shin_pitch(&self) -> f32 {
        self.knee / 2.0 - self.sagittal
    }
}

/// Fraction of a swing over which its boundary velocities are measured.
const FINITE_DIFFERENCE_STEP: f32 = 0.02;

/// The leg angles at both ends of a swing, and one finite difference step beyond each.
#[derive(Clone, Copy)]
pub(super) struct SwingBoundary {
    /// The end time, which is the cache key.
    touchdown_time: f32,
    angles: [LegAngles; 4],
    /// The toe angle at lift-off.
    toe_angle: f32,
}

impl GaitGenerator {
    fn compute_hip_position(&self, side: Side, time: f32) -> Vec3 {
        self.compute_pelvis_transform(time).transform_point(side.mirror(HIP_OFFSET))
    }

    /// Computes the world rotations of the thigh, shin, foot and toes.
    pub(super) fn compute_leg_rotations(
        &self,
        side: Side,
        time: f32,
        pelvis: Transform,
        swing_cache: &mut Option<SwingBoundary>,
    ) -> [Quat; 4] {
        let ((previous, next), hip) =
            (self.steps.find_adjacent_steps(side, time), pelvis.transform_point(side.mirror(HIP_OFFSET)));
        let foot = match next {
            Some(step) if time > step.liftoff_time => {
                swing_cache.take_if(|boundary| boundary.touchdown_time != step.touchdown_time);
                self.compute_swing_foot(
                    step,
                    swing_cache.get_or_insert_with(|| self.compute_swing_boundary(step, previous)),
                    hip,
                    time,
                )
            }
            _ => self.compute_stance_foot(side, [previous, next], hip, time),
        };
        let hip_to_ankle = foot.ankle - hip;
        // The knee direction is interpolated between the headings of the body and the foot.
        let facing = rotation_from_yaw(lerp(self.trajectory.sample(time).heading, foot.heading, 0.65));
        let (leg_rotation, knee) =
            (rotation_between(-Vec3::y(), hip_to_ankle) * facing, compute_knee_flexion(hip_to_ankle.norm()));
        let sole = |angle| rotation_from_yaw(foot.heading) * pitch_degrees(angle);
        [
            leg_rotation * pitch_degrees(-knee / 2.0),
            leg_rotation * pitch_degrees(knee / 2.0),
            sole(foot.pitch),
            sole(foot.pitch - foot.toe_angle),
        ]
    }

    /// Computes the foot pose in the stance between the steps `previous` and `next`.
    fn compute_stance_foot(
        &self,
        side: Side,
        [previous, next]: [Option<&Step>; 2],
        hip: Vec3,
        time: f32,
    ) -> FootPose {
        let footprint = self.steps.footprint_after(side, previous);
        let heel_roll = previous.map_or(0.0, |step| {
            let seconds = step.period * lerp(0.12, 0.06, step.touchdown_run_weight);
            FootPose::strike_pitch(step) * (1.0 - (time - step.touchdown_time) / seconds).max(0.0).powi(2)
        });
        let Some(next) = next else { return FootPose::from_roll(footprint, heel_roll) };
        let seconds = next.period * lerp(0.33, 0.19, next.liftoff_run_weight);
        let seconds = previous
            .map_or(seconds, |previous| seconds.min(0.6 * (next.liftoff_time - previous.touchdown_time)));
        let push_phase = 1.0 - (next.liftoff_time - time) / seconds;
        if push_phase <= 0.0 {
            return FootPose::from_roll(footprint, heel_roll);
        }

        // The heel rises to at least `min_pitch`, and further if the target knee flexion requires it.
        let trailing_distance =
            (self.trajectory.sample(next.liftoff_time).position - footprint.position).norm();
        let push_strength = (trailing_distance / 0.55).min(1.0);
        let min_pitch = lerp(8.0 + 42.0 * push_strength, 52.0, next.liftoff_run_weight)
            * push_phase.powf(lerp(3.0, 1.9, next.liftoff_run_weight));
        let knee = MIN_STANCE_KNEE_FLEXION
            + lerp(3.0, 12.0, next.liftoff_run_weight) * smoothstep(3.0 * push_phase)
            + lerp(31.0 * push_strength, 0.0, next.liftoff_run_weight) * push_phase.powi(4);
        let length = |angle| (FootPose::from_roll(footprint, angle).ankle - hip).norm();
        let excess = smooth_relu(
            length(min_pitch) - compute_leg_length(knee),
            lerp(0.006, 0.02, next.liftoff_run_weight) * smoothstep(2.0 * push_phase),
        );
        let target_length = length(min_pitch) - excess;
        let (mut low, mut high) =
            (min_pitch, lerp(min_pitch, MAX_STANCE_FOOT_PITCH, smoothstep(push_phase * 1.2)));
        for _ in 0..16 {
            let middle = (low + high) / 2.0;
            (low, high) = if length(middle) > target_length { (middle, high) } else { (low, middle) };
        }
        FootPose::from_roll(footprint, low + heel_roll)
    }

    fn compute_leg_angles(&self, foot: FootPose, hip: Vec3, time: f32) -> LegAngles {
        let hip_to_ankle = rotation_from_yaw(-self.trajectory.sample(time).heading) * (foot.ankle - hip);
        let angles = LegAngles {
            sagittal: hip_to_ankle.z.atan2(-hip_to_ankle.y).to_degrees(),
            frontal: (hip_to_ankle.x / hip_to_ankle.norm()).asin().to_degrees(),
            knee: compute_knee_flexion(hip_to_ankle.norm()),
            ankle: 0.0,
        };
        LegAngles { ankle: foot.pitch - angles.shin_pitch(), ..angles }
    }

    fn compute_swing_boundary(&self, step: &Step, previous: Option<&Step>) -> SwingBoundary {
        let (before_liftoff, after_touchdown, time_step) = (
            [previous, Some(step)],
            [Some(step), None],
            FINITE_DIFFERENCE_STEP * (step.touchdown_time - step.liftoff_time),
        );
        let samples = [
            (before_liftoff, step.liftoff_time - time_step),
            (before_liftoff, step.liftoff_time),
            (after_touchdown, step.touchdown_time),
            (after_touchdown, step.touchdown_time + time_step),
        ];
        let legs = samples.map(|(adjacent_steps, time)| {
            let hip = self.compute_hip_position(step.side, time);
            let foot = self.compute_stance_foot(step.side, adjacent_steps, hip, time);
            (self.compute_leg_angles(foot, hip, time), foot.toe_angle)
        });
        SwingBoundary {
            touchdown_time: step.touchdown_time,
            angles: legs.map(|(angles, _)| angles),
            toe_angle: legs[1].1,
        }
    }

    fn compute_swing_foot(&self, step: &Step, boundary: &SwingBoundary, hip: Vec3, time: f32) -> FootPose {
        let (side, run_weight) = (step.side, step.liftoff_run_weight.midpoint(step.touchdown_run_weight));
        let phase = (time - step.liftoff_time) / (step.touchdown_time - step.liftoff_time);
        let [before, start, end, after] = boundary.angles;
        let start_key = |angle: fn(&LegAngles) -> f32| HermiteKey {
            time: 0.0,
            value: angle(&start),
            slope: (angle(&start) - angle(&before)) / FINITE_DIFFERENCE_STEP,
        };
        // The foot has a residual velocity at touchdown, which is larger in a run.
        let end_key = |angle: fn(&LegAngles) -> f32| HermiteKey {
            time: 1.0,
            value: angle(&end),
            slope: lerp(0.75, 0.3, step.touchdown_run_weight) * (angle(&after) - angle(&end))
                / FINITE_DIFFERENCE_STEP,
        };

        let speed = self.trajectory.sample(step.liftoff_time).speed;
        let peak_flexion = lerp(34.0 + 29.0 * step.relative_stride_length, 66.0 + 13.0 * speed, run_weight)
            * self.style.knees;
        let peak_flexion = peak_flexion.clamp(start.knee.max(end.knee) + 8.0, 140.0);
        let knee = [
            start_key(|angles| angles.knee),
            HermiteKey::with_zero_slope(
                lerp(0.45 - 0.13 * step.relative_stride_length, 0.5, run_weight),
                peak_flexion,
            ),
            HermiteKey::with_zero_slope(0.98, (end.knee - 1.5 * step.relative_step_length).max(2.0)),
            HermiteKey::with_zero_slope(1.0, end.knee),
        ];
        let ankle = [
            start_key(|angles| angles.ankle),
            HermiteKey::with_zero_slope(0.1, start.ankle + 0.04 * start_key(|angles| angles.ankle).slope),
            HermiteKey::with_zero_slope(lerp(0.55, 0.72, run_weight), lerp(-5.0, -2.0, run_weight)),
            HermiteKey::with_zero_slope(1.0, end.ankle),
        ];
        let midswing_weight = raised_cosine(2.0 * phase - 1.0);
        let angles = LegAngles {
            sagittal: evaluate_hermite_spline(
                &[start_key(|angles| angles.sagittal), end_key(|angles| angles.sagittal)],
                phase,
            )
                + 22.0 * (self.style.knees - 1.0) * midswing_weight
                // In a run, the heel trails and rises before the leg swings through.
                - 15.0 * run_weight * raised_cosine((phase - 0.42) / if phase < 0.42 { 0.42 } else { 0.58 }),
            // Abduct to clear the other ankle.
            frontal: evaluate_hermite_spline(
                &[start_key(|angles| angles.frontal), end_key(|angles| angles.frontal)],
                phase,
            ) + side.sign() * 0.8 * midswing_weight,
            knee: evaluate_hermite_spline(&knee, phase),
            ankle: evaluate_hermite_spline(&ankle, phase),
        };

        let (sin, cos) = angles.frontal.to_radians().sin_cos();
        let direction = rotation_from_yaw(self.trajectory.sample(time).heading)
            * pitch_degrees(-angles.sagittal)
            * Vec3::new(sin, -cos, 0.0);
        let mut foot = FootPose {
            ankle: hip + direction * compute_leg_length(angles.knee),
            heading: lerp(step.from.heading, step.to.heading, smoothstep(phase)),
            pitch: angles.ankle + angles.shin_pitch(),
            toe_angle: boundary.toe_angle * raised_cosine(phase / 0.35)
                + 8.0 * step.relative_step_length * raised_cosine((phase - 0.7) / 0.3),
        };
        let arc = (4.0 * phase * (1.0 - phase)).max(0.0).powf(1.5);
        foot.ankle.y += smooth_relu(0.014 * arc - foot.compute_clearance(), 0.012 * arc);
        foot
    }

    /// Computes how far the hip must drop for a heel strike at the target knee flexion.
    pub(super) fn compute_touchdown_drop(&self, step: &Step) -> f32 {
        let ankle = FootPose::from_roll(step.to, FootPose::strike_pitch(step)).ankle;
        compute_hip_drop(
            self.compute_hip_position(step.side, step.touchdown_time) - ankle,
            lerp(6.0, 19.0, step.touchdown_run_weight.max(step.liftoff_run_weight)),
        )
    }

    /// Computes how far the hip must drop for a foot that is in stance at `time` to stay planted.
    pub(super) fn compute_stance_drop(&self, side: Side, time: f32) -> f32 {
        let (previous, next) = self.steps.find_adjacent_steps(side, time);
        if next.is_some_and(|step| time > step.liftoff_time) {
            return 0.0;
        }
        let hip = self.compute_hip_position(side, time);
        let foot = self.compute_stance_foot(side, [previous, next], hip, time);
        // After the heel roll, keep a flexion margin, or the knee snaps straight before heel off.
        compute_hip_drop(hip - foot.ankle, MIN_STANCE_KNEE_FLEXION + if foot.pitch < 0.0 { 0.0 } else { 2.5 })
    }
}

/// Computes how far `hip`, given relative to the ankle, must drop to reach the flexion angle `knee`.
fn compute_hip_drop(hip: Vec3, knee: f32) -> f32 {
    (hip.y - (compute_leg_length(knee).powi(2) - project_to_ground(hip).norm_squared()).max(0.0).sqrt())
        .max(0.0)
}
