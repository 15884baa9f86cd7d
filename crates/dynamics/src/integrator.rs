//! Explicit time integration of positions and velocities.

use gambol_motion::simd::SoaFloat3;
use serde::Deserialize;

/// The time integration method for particles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Integrator {
    /// First order: forward Euler. Springs and orbits gain energy.
    Euler,
    /// First order: symplectic Euler. As cheap as forward Euler, without energy drift in springs and orbits.
    #[default]
    SemiImplicitEuler,
    /// Second order.
    Midpoint,
    /// Second order: Heun's method.
    Trapezoid,
    /// Fourth order: the classic Runge-Kutta method.
    Rk4,
}

/// Positions and velocities of a block of points, or their time derivatives.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PhaseState {
    pub position: SoaFloat3,
    pub velocity: SoaFloat3,
}

impl PhaseState {
    #[inline(always)]
    fn add_scaled(self, derivative: Self, seconds: f32) -> Self {
        Self {
            position: self.position + derivative.position * seconds,
            velocity: self.velocity + derivative.velocity * seconds,
        }
    }
}

/// The right-hand side of the equations of motion.
pub(crate) trait AccelerationModel {
    /// Writes the accelerations of points in `states`, at the time of the integrator stage `stage`.
    fn compute_accelerations(&self, stage: usize, states: &[PhaseState], accelerations: &mut [SoaFloat3]);
}

/// Buffers reused between steps.
#[derive(Clone, Debug, Default)]
pub(crate) struct IntegratorScratch {
    accelerations: Vec<SoaFloat3>,
    initial_states: Vec<PhaseState>,
    stage_states: Vec<PhaseState>,
}

impl Integrator {
    /// Runge-Kutta node (a fraction of the step) and weight of each stage. Each stage is evaluated from the
    /// step's initial state along the derivative of the previous stage.
    pub(crate) fn stages(self) -> &'static [(f32, f32)] {
        match self {
            Self::Euler | Self::SemiImplicitEuler => &[(0.0, 1.0)],
            Self::Midpoint => &[(0.0, 0.0), (0.5, 1.0)],
            Self::Trapezoid => &[(0.0, 0.5), (1.0, 0.5)],
            Self::Rk4 => &[(0.0, 1.0 / 6.0), (0.5, 1.0 / 3.0), (0.5, 1.0 / 3.0), (1.0, 1.0 / 6.0)],
        }
    }

    #[inline(always)]
    pub(crate) fn step(
        self,
        states: &mut [PhaseState],
        seconds: f32,
        model: &impl AccelerationModel,
        scratch: &mut IntegratorScratch,
    ) {
        let IntegratorScratch { accelerations, initial_states, stage_states } = scratch;
        accelerations.resize(states.len(), SoaFloat3::default());
        if self == Self::SemiImplicitEuler {
            model.compute_accelerations(0, states, accelerations);
            for (state, &acceleration) in states.iter_mut().zip(accelerations.iter()) {
                state.velocity += acceleration * seconds;
                state.position += state.velocity * seconds;
            }
            return;
        }
        initial_states.clear();
        initial_states.extend_from_slice(states);
        stage_states.clone_from(initial_states);
        for (stage, &(_, weight)) in self.stages().iter().enumerate() {
            model.compute_accelerations(stage, stage_states, accelerations);
            let next_stage_time = self.stages().get(stage + 1).map_or(0.0, |&(time, _)| time);
            for (block, state) in states.iter_mut().enumerate() {
                let derivative =
                    PhaseState { position: stage_states[block].velocity, velocity: accelerations[block] };
                *state = state.add_scaled(derivative, weight * seconds);
                stage_states[block] = initial_states[block].add_scaled(derivative, next_stage_time * seconds);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use gambol_motion::Vec3;

    use super::*;

    /// A damped spring along X, a time-dependent force along Y, and drag along Z.
    struct TestModel {
        stage_times: Vec<f32>,
    }

    impl AccelerationModel for TestModel {
        fn compute_accelerations(
            &self,
            stage: usize,
            states: &[PhaseState],
            accelerations: &mut [SoaFloat3],
        ) {
            let (position, velocity) = (states[0].position.get(0), states[0].velocity.get(0));
            let forcing = 4.0 * (2.0 * self.stage_times[stage]).cos();
            accelerations[0] = SoaFloat3::splat(Vec3::new(
                -10.0 * position.x - 2.0 * velocity.x,
                forcing,
                -3.0 * velocity.z,
            ));
        }
    }

    fn measure_error_after_one_second(integrator: Integrator, step_count: usize) -> f32 {
        let (position, velocity) = (SoaFloat3::splat(Vec3::x()), SoaFloat3::splat(Vec3::new(-1.0, 0.0, 3.0)));
        let (mut states, seconds) = ([PhaseState { position, velocity }], 1.0 / step_count as f32);
        for step in 0..step_count {
            let stage_times =
                integrator.stages().iter().map(|(time, _)| (step as f32 + time) * seconds).collect();
            integrator.step(
                &mut states,
                seconds,
                &TestModel { stage_times },
                &mut IntegratorScratch::default(),
            );
        }
        let expected = Vec3::new((-1_f32).exp() * 3_f32.cos(), 1.0 - 2_f32.cos(), 1.0 - (-3_f32).exp());
        (states[0].position.get(0) - expected).norm()
    }

    #[test]
    fn each_integrator_converges_at_its_order() {
        use Integrator::*;
        for (integrator, order, step_count) in [
            (Euler, 1.0, 128),
            (SemiImplicitEuler, 1.0, 128),
            (Midpoint, 2.0, 32),
            (Trapezoid, 2.0, 32),
            (Rk4, 4.0, 8),
        ] {
            let [coarse, fine] = [step_count, 2 * step_count]
                .map(|step_count| measure_error_after_one_second(integrator, step_count));
            let measured_order = (coarse / fine).log2();
            assert!((measured_order - order).abs() < 0.3, "{integrator:?} has order {measured_order}");
        }
    }
}
