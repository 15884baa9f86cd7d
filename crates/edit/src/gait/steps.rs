//! Footstep planning, and the periodic signals that the footsteps define for the rest of the body.

use std::ops::Range;

use gambol_motion::Vec3;
use gambol_motion::math::rotation_from_yaw;

use super::Style;
use super::body::{SIDES, Side};
use super::curve::{lerp, raised_cosine};
use super::trajectory::{MARGIN_SECONDS, Trajectory, TrajectoryState};

/// Time from the end of an idle interval to the first touchdown.
const FIRST_TOUCHDOWN_SECONDS: f32 = 0.66;
/// Stride length of a typical walk, in metres.
const REFERENCE_STRIDE_LENGTH: f32 = 1.4;

/// The ground transform of a flat foot.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Footprint {
    /// The floor point under the ankle.
    pub position: Vec3,
    /// Radians to the left of +Z.
    pub heading: f32,
}

/// One foot's swing from one footprint to the next.
#[derive(Clone, Copy)]
pub struct Step {
    pub side: Side,
    pub liftoff_time: f32,
    pub touchdown_time: f32,
    pub from: Footprint,
    pub to: Footprint,
    /// The stride period (two steps), in seconds.
    pub period: f32,
    /// From 0 in a walk to 1 in a run, at lift-off and at touchdown.
    pub liftoff_run_weight: f32,
    pub touchdown_run_weight: f32,
    /// Forward distance from the other foot, relative to a typical walking step.
    pub relative_step_length: f32,
    /// Distance between the two footprints, relative to a typical walking stride.
    pub relative_stride_length: f32,
    /// Metres by which the pelvis is lowered to keep the floor within reach: briefly at heel strike, and over
    /// the whole step.
    pub heel_strike_drop: f32,
    pub step_drop: f32,
}

impl Step {
    /// Interpolates between the amplitudes `walk`, which scales with the step length, and `run`.
    pub fn blend_amplitude(&self, walk: f32, run: f32) -> f32 {
        lerp(walk * self.relative_step_length, run, self.touchdown_run_weight)
    }
}

/// Computes strides per second. In a walk, frequency and stride length both grow with the square root of the
/// speed; in a run, nearly all added speed comes from longer strides.
fn compute_stride_frequency(state: &TrajectoryState, style: &Style) -> f32 {
    let walk = (0.8 * state.speed.sqrt()).max(0.76 + 0.12 * state.turn_rate.abs());
    lerp(walk / style.stride, (1.22 + 0.05 * state.speed) / style.stride.sqrt(), state.run_weight())
}

/// Computes the fraction of a stride that a foot is in stance. Below 0.5 there is a flight phase.
fn compute_duty_factor(state: &TrajectoryState, stride_frequency: f32) -> f32 {
    let run_contact_length = 0.6 + 0.045 * state.speed; // body displacement during stance, in metres
    let run = (run_contact_length * stride_frequency / state.speed.max(1.0)).min(0.45);
    lerp(0.68 - 0.062 * state.speed, run, state.run_weight())
}

/// Computes the footprint under the body at `time`.
fn compute_footprint(trajectory: &Trajectory, side: Side, time: f32) -> Footprint {
    let state = trajectory.sample(time);
    let half_width = lerp(lerp(0.1, 0.062, state.locomotion_weight()), 0.045, state.run_weight());
    // A standing body is centred over its insteps; in locomotion the feet are offset against the
    // acceleration.
    let offset = Vec3::new(side.sign() * half_width, 0.0, -0.03 * (1.0 - state.locomotion_weight()))
        - trajectory.compute_acceleration(time).component_mul(&Vec3::new(0.045, 0.0, 0.025))
            * state.locomotion_weight();
    let toe_out_angle = lerp(9.0, 5.0, state.locomotion_weight()).to_radians();
    Footprint {
        position: state.position + rotation_from_yaw(state.heading) * offset,
        heading: state.heading + side.sign() * toe_out_angle,
    }
}

/// Finds the time in `stance` at which the foot is as far behind the body as the leg can push off from.
fn find_liftoff_time(
    trajectory: &Trajectory,
    style: &Style,
    footprint: Footprint,
    stance: Range<f32>,
) -> f32 {
    let is_too_far = |time: &f32| {
        let state = trajectory.sample(*time);
        let max_distance = lerp(0.43 + 0.08 * state.speed, 0.5 + 0.025 * state.speed, state.run_weight());
        (state.position - footprint.position).dot(&(rotation_from_yaw(state.heading) * Vec3::z()))
            > max_distance * style.stride
    };
    (50..100)
        .map(|percent| lerp(stance.start, stance.end, percent as f32 / 100.0))
        .find(is_too_far)
        .unwrap_or(stance.end)
}

/// All steps, sorted by touchdown time.
pub struct FootstepPlan {
    pub footsteps: Vec<Step>,
    /// The footprints before the first step.
    initial_footprints: [Footprint; 2],
}

impl FootstepPlan {
    pub fn new(trajectory: &Trajectory, style: &Style) -> Self {
        let initial_footprints = SIDES.map(|side| compute_footprint(trajectory, side, -MARGIN_SECONDS));
        let (mut feet, mut footsteps) = (initial_footprints, Vec::new());
        // Per foot, the planned lift-off time and the run weight of its current stance.
        let mut liftoffs = [None; 2];
        // A clip that starts in locomotion starts at a left heel strike.
        let initial_period = 1.0 / compute_stride_frequency(&trajectory.sample(-MARGIN_SECONDS), style);
        let (mut side, mut touchdown_time) = (Side::Left, -2.0 * initial_period);
        while touchdown_time < trajectory.duration + MARGIN_SECONDS / 2.0 {
            let state = trajectory.sample(touchdown_time + 0.12);
            let period = 1.0 / compute_stride_frequency(&state, style);
            let stance_duration = compute_duty_factor(&state, 1.0 / period) * period;
            let midstance_time = touchdown_time + stance_duration * lerp(0.39, 0.27, state.run_weight());
            let (from, mut to) = (feet[side as usize], compute_footprint(trajectory, side, midstance_time));

            let idle = trajectory
                .idle_intervals
                .iter()
                .find(|idle| (idle.start_time..idle.end_time).contains(&touchdown_time));
            if let Some(idle) = idle.filter(|idle| idle.rest_time + 0.3 < idle.end_time) {
                // Snap to the final footprint when near it, to avoid a short corrective step.
                let final_footprint = compute_footprint(trajectory, side, idle.rest_time);
                let is_near = (final_footprint.position - to.position).norm() < 0.2
                    && (final_footprint.heading - to.heading).abs() < 0.3;
                to = if is_near || midstance_time > idle.rest_time { final_footprint } else { to };
                if from == to {
                    liftoffs = [None; 2];
                    touchdown_time = idle.end_time + FIRST_TOUCHDOWN_SECONDS;
                    side = if trajectory.sample(touchdown_time).turn_rate < 0.0 {
                        Side::Right
                    } else {
                        Side::Left
                    };
                    continue;
                }
            }
            let step_length = (to.position - feet[side.opposite() as usize].position)
                .dot(&(rotation_from_yaw(state.heading) * Vec3::z()));
            // When the speed changes, the swing duration absorbs the difference, so that no foot trails too
            // far.
            let swing_duration = period - stance_duration;
            let (liftoff_time, liftoff_run_weight) =
                liftoffs[side as usize].unwrap_or((touchdown_time - swing_duration, 0.0));
            liftoffs[side as usize] = Some((
                find_liftoff_time(trajectory, style, to, touchdown_time..touchdown_time + stance_duration),
                state.run_weight(),
            ));
            footsteps.push(Step {
                side,
                liftoff_time: liftoff_time
                    .clamp(touchdown_time - 1.5 * swing_duration, touchdown_time - 0.85 * swing_duration),
                liftoff_run_weight,
                touchdown_time,
                from,
                to,
                period,
                touchdown_run_weight: state.run_weight(),
                relative_step_length: (2.0 * step_length / REFERENCE_STRIDE_LENGTH).clamp(0.0, 1.3),
                relative_stride_length: ((to.position - from.position).norm() / REFERENCE_STRIDE_LENGTH)
                    .min(1.15),
                heel_strike_drop: 0.0,
                step_drop: 0.0,
            });
            feet[side as usize] = to;
            side = side.opposite();
            touchdown_time +=
                0.5 / compute_stride_frequency(&trajectory.sample(touchdown_time + period / 4.0), style);
        }
        Self { footsteps, initial_footprints }
    }

    /// Returns the last step of `side` with a touchdown at or before `time`, and the next one.
    pub fn find_adjacent_steps(&self, side: Side, time: f32) -> (Option<&Step>, Option<&Step>) {
        let (past, future) =
            self.footsteps.split_at(self.footsteps.partition_point(|step| step.touchdown_time <= time));
        (past.iter().rfind(|step| step.side == side), future.iter().find(|step| step.side == side))
    }

    /// The footprint after the step `previous`, or the initial footprint for `None`.
    pub fn footprint_after(&self, side: Side, previous: Option<&Step>) -> Footprint {
        previous.map_or(self.initial_footprints[side as usize], |step| step.to)
    }

    /// Sums one raised-cosine pulse per step, centred `lag` strides after its touchdown and `width` strides
    /// wide.
    pub fn sum_pulses(&self, time: f32, lag: f32, width: f32, amplitude: impl Fn(&Step) -> f32) -> f32 {
        let next = self.footsteps.partition_point(|step| step.touchdown_time <= time);
        let nearby = &self.footsteps[next.saturating_sub(3)..(next + 3).min(self.footsteps.len())];
        nearby
            .iter()
            .map(|step| {
                amplitude(step)
                    * raised_cosine(((time - step.touchdown_time) / step.period - lag) * 2.0 / width)
            })
            .sum()
    }

    /// Evaluates a wave with one cycle per stride: its maximum is `lag` strides after the left touchdown, and
    /// its minimum as long after the right.
    pub fn evaluate_stride_wave(&self, time: f32, lag: f32, amplitude: impl Fn(&Step) -> f32) -> f32 {
        self.sum_pulses(time, lag, 1.0, |step| step.side.sign() * amplitude(step))
    }

    /// Evaluates a wave with one cycle per step: its maximum is `lag` strides after each touchdown.
    pub fn evaluate_step_wave(&self, time: f32, lag: f32, amplitude: impl Fn(&Step) -> f32) -> f32 {
        2.0 * self.sum_pulses(time, lag, 0.5, &amplitude) - self.sum_pulses(time, lag, 1.0, &amplitude)
    }
}
