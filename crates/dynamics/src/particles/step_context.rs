//! The state that all particle systems share in one time step.

use gambol_motion::{Transform, Vec3};

use crate::Integrator;
use crate::body::PoseInterval;

/// The emitter's transform and velocity at a spawn.
#[derive(Clone, Copy, Debug)]
pub struct SpawnSource {
    pub transform: Transform,
    pub velocity: Vec3,
}

impl SpawnSource {
    /// Creates a source with the identity rotation.
    pub fn from_position_velocity(position: Vec3, velocity: Vec3) -> Self {
        Self { transform: Transform { position, ..Transform::default() }, velocity }
    }
}

/// The inputs of one fixed time step.
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub interval: &'a PoseInterval<'a>,
    pub start: f64,
    pub end: f64,
    pub integrator: Integrator,
    pub is_first: bool,
    /// Whether this step appends a point to each trail.
    pub samples_trails: bool,
    pub footfalls: &'a [SpawnSource],
    /// Number of particles that can still be spawned.
    pub remaining_capacity: usize,
}

impl StepContext<'_> {
    pub fn seconds(&self) -> f32 {
        (self.end - self.start) as f32
    }

    pub fn stage_time(&self, stage: usize) -> f64 {
        self.start + (self.end - self.start) * f64::from(self.integrator.stages()[stage].0)
    }
}
