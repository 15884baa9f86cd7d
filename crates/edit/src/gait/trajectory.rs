//! The smooth root trajectory that the stages define, before footstep planning.

use gambol_motion::Vec3;
use gambol_motion::math::{rotation_from_yaw, smoothstep};
use nalgebra::Vector3;

use super::Stage;

/// Interval between stored states.
const TIME_STEP_SECONDS: f32 = 0.01;
/// The trajectory extends this far before and after the clip, to avoid boundary effects.
pub const MARGIN_SECONDS: f32 = 4.0;

/// The trajectory at one time.
#[derive(Clone, Copy, Default)]
pub struct TrajectoryState {
    pub position: Vec3,
    /// Radians to the left of +Z, unwrapped.
    pub heading: f32,
    pub speed: f32,
    /// Radians per second.
    pub turn_rate: f32,
    /// Blend weight of the waving arm pose, from 0 to 1.
    pub wave_weight: f32,
}

impl TrajectoryState {
    /// From 0 in a walk to 1 in a run.
    pub fn run_weight(&self) -> f32 {
        smoothstep((self.speed - 1.9) / 0.5)
    }

    /// From 0 at rest to 1 in locomotion.
    pub fn locomotion_weight(&self) -> f32 {
        smoothstep(self.speed / 0.9)
    }
}

/// An interval in which the character stands.
#[derive(Clone, Copy)]
pub struct IdleInterval {
    /// The times at which it starts to decelerate, comes to rest, and starts to move again.
    pub start_time: f32,
    pub rest_time: f32,
    pub end_time: f32,
}

pub struct Trajectory {
    states: Vec<TrajectoryState>,
    pub idle_intervals: Vec<IdleInterval>,
    pub duration: f32,
}

/// One stage parameter over time, as a sum of smoothstep ramps `(start_time, end_time, change)`.
struct Ramps(Vec<(f32, f32, f32)>);

impl Ramps {
    /// `ramp_duration` maps the magnitude of a change to its duration in seconds.
    fn new(stages: &[Stage], value: impl Fn(&Stage) -> f32, ramp_duration: impl Fn(f32) -> f32) -> Self {
        let mut ramps = vec![(-2.0 * MARGIN_SECONDS, -MARGIN_SECONDS, value(&stages[0]))];
        let mut start_time = 0.0;
        for pair in stages.windows(2) {
            start_time += pair[0].seconds;
            let (change, &(_, previous_end_time, _)) =
                (value(&pair[1]) - value(&pair[0]), &ramps[ramps.len() - 1]);
            if change != 0.0 {
                // A ramp must not end before its predecessor, or the speed could become negative.
                ramps.push((
                    start_time,
                    (start_time + ramp_duration(change.abs())).max(previous_end_time),
                    change,
                ));
            }
        }
        Self(ramps)
    }

    fn evaluate(&self, time: f32) -> f32 {
        let started = self.0.iter().take_while(|ramp| ramp.0 < time);
        started
            .map(|&(start_time, end_time, change)| {
                change * smoothstep((time - start_time) / (end_time - start_time))
            })
            .sum()
    }

    /// Returns the time at which every ramp that has started by `time` is complete.
    fn find_settling_time(&self, time: f32) -> f32 {
        self.0.iter().take_while(|ramp| ramp.0 <= time).map(|ramp| ramp.1).fold(time, f32::max)
    }
}

impl Trajectory {
    pub fn new(stages: &[Stage]) -> Self {
        let speed = Ramps::new(stages, |stage| stage.speed, |change| 0.6 + 0.45 * change);
        let turn_rate = Ramps::new(stages, |stage| stage.turn_rate.to_radians(), |_| 0.6);
        let wave_weight = Ramps::new(stages, |stage| f32::from(stage.is_waving), |_| 0.8);

        let (mut idle_intervals, mut duration) = (Vec::new(), 0.0);
        for run in stages.chunk_by(|a, b| a.is_standing() == b.is_standing()) {
            let start_time = duration;
            duration = run.iter().fold(duration, |sum, stage| sum + stage.seconds);
            if run[0].is_standing() {
                idle_intervals.push(IdleInterval {
                    start_time,
                    rest_time: speed
                        .find_settling_time(start_time)
                        .max(turn_rate.find_settling_time(start_time)),
                    end_time: duration,
                });
            }
        }
        if let Some(first) = idle_intervals.first_mut().filter(|_| stages[0].is_standing()) {
            (first.start_time, first.rest_time) = (f32::MIN, -MARGIN_SECONDS);
        }
        if let Some(last) = idle_intervals.last_mut().filter(|_| stages[stages.len() - 1].is_standing()) {
            last.end_time = f32::MAX;
        }

        // Integrate in f64: f32 is too imprecise for an hour of small steps.
        let (mut position, mut heading) = (Vector3::<f64>::zeros(), 0.0_f64);
        let integrate_step = |index: usize| {
            let time = index as f32 * TIME_STEP_SECONDS - MARGIN_SECONDS;
            let (speed, turn_rate) = (speed.evaluate(time).max(0.0), turn_rate.evaluate(time));
            heading += f64::from(turn_rate * TIME_STEP_SECONDS);
            position +=
                Vector3::new(heading.sin(), 0.0, heading.cos()) * f64::from(speed * TIME_STEP_SECONDS);
            TrajectoryState {
                position: position.cast(),
                heading: heading as f32,
                speed,
                turn_rate,
                wave_weight: wave_weight.evaluate(time),
            }
        };
        let states = (0..((duration + 2.0 * MARGIN_SECONDS) / TIME_STEP_SECONDS) as usize)
            .map(integrate_step)
            .collect();
        let mut trajectory = Self { states, idle_intervals, duration };
        let origin = trajectory.sample(0.0);
        for state in &mut trajectory.states {
            state.position = rotation_from_yaw(-origin.heading) * (state.position - origin.position);
            state.heading -= origin.heading;
        }
        trajectory
    }

    pub fn sample(&self, time: f32) -> TrajectoryState {
        let fractional_index = ((time + MARGIN_SECONDS) / TIME_STEP_SECONDS).max(0.0);
        let index = (fractional_index as usize).min(self.states.len() - 2);
        let (a, b, t) =
            (self.states[index], self.states[index + 1], (fractional_index - index as f32).min(1.0));
        let lerp = |from, to| super::curve::lerp(from, to, t);
        TrajectoryState {
            position: a.position + (b.position - a.position) * t,
            heading: lerp(a.heading, b.heading),
            speed: lerp(a.speed, b.speed),
            turn_rate: lerp(a.turn_rate, b.turn_rate),
            wave_weight: lerp(a.wave_weight, b.wave_weight),
        }
    }

    /// Computes the acceleration that the body leans into, in heading space: X is left, Z is forwards.
    pub fn compute_acceleration(&self, time: f32) -> Vec3 {
        const HALF_WINDOW_SECONDS: f32 = 0.25;
        let (before, after) =
            (self.sample(time - HALF_WINDOW_SECONDS), self.sample(time + HALF_WINDOW_SECONDS));
        let lateral = (before.speed * before.turn_rate + after.speed * after.turn_rate) / 2.0;
        Vec3::new(lateral, 0.0, (after.speed - before.speed) / (2.0 * HALF_WINDOW_SECONDS))
    }
}
