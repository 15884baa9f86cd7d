//! Particle emission: spawn times, positions and velocities.

use std::f32::consts::{PI, TAU};

use gambol_motion::math::any_orthonormal_vector;
use gambol_motion::{AttachmentFrame, Vec3};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::step_context::{SpawnSource, StepContext};
use super::store::{Particle, ParticleRecord, ParticleStore};
use crate::Error;
use crate::error::SceneTable;
use crate::scene::{
    BurstTrigger, DrawMode, EmitterShape, ParticleSettings, build_particle_limit_error, normalize_direction,
};

/// Frequency in Hz at which a random emission rate is resampled.
const RATE_SAMPLES_PER_SECOND: f64 = 10.0;

/// The particles of a parent system, from which a child system is emitted.
#[derive(Clone, Copy)]
pub struct ParentParticles<'a> {
    pub store: &'a ParticleStore,
    /// Those that died in this step.
    pub dead_particles: &'a [Particle],
}

/// An emitter's state.
#[derive(Clone, Debug)]
pub struct Emitter {
    pub attachment: AttachmentFrame,
    seed: u64,
    rng: Pcg64,
    /// The index of the current rate sample, and the sampled rate.
    rate_sample: (i64, f32),
    /// Fractional spawn count carried over from the last step.
    spawn_remainder: f64,
    /// Spawns since the start or the last rewind. It selects parent particles round-robin.
    spawn_count: usize,
    next_id: u32,
}

/// Samples a unit vector uniformly from the cone of half-angle `angle` (radians) about `axis`.
pub fn sample_cone_direction(axis: Vec3, angle: f32, rng: &mut Pcg64) -> Vec3 {
    let cos_polar = 1.0 - rng.random::<f32>() * (1.0 - angle.cos());
    axis * cos_polar
        + compute_radial_direction(axis, TAU * rng.random::<f32>())
            * (1.0 - cos_polar * cos_polar).max(0.0).sqrt()
}

/// Returns the unit vector perpendicular to `axis` at `azimuth` radians about it.
pub fn compute_radial_direction(axis: Vec3, azimuth: f32) -> Vec3 {
    let tangent = any_orthonormal_vector(axis);
    tangent * azimuth.cos() + axis.cross(&tangent) * azimuth.sin()
}

impl Emitter {
    pub fn new(attachment: AttachmentFrame, seed: u64) -> Self {
        Self {
            attachment,
            seed,
            rng: Pcg64::seed_from_u64(seed),
            rate_sample: (i64::MIN, 0.0),
            spawn_remainder: 0.5,
            spawn_count: 0,
            next_id: 0,
        }
    }

    /// Restarts the spawn sequence. Particle IDs keep increasing.
    pub fn rewind(&mut self) {
        *self = Self { next_id: self.next_id, ..Self::new(self.attachment, self.seed) };
    }

    /// Spawns the particles of one step.
    pub fn emit(
        &mut self,
        settings: &ParticleSettings,
        context: &StepContext<'_>,
        parent: Option<ParentParticles<'_>>,
        store: &mut ParticleStore,
    ) -> Result<(), Error> {
        let (interval, attachment, seconds) =
            (context.interval, self.attachment, context.end - context.start);
        let source_at = |time: f64| SpawnSource {
            transform: interval.sample_transform(&attachment, time),
            velocity: interval.compute_velocity(&attachment),
        };
        let max_count = store.len() + context.remaining_capacity;
        let check_capacity = |store: &ParticleStore, count: usize, key: &str| match store
            .len()
            .saturating_add(count)
            > max_count
        {
            true => Err(build_particle_limit_error(&SceneTable::with_name("particles", &settings.name), key)),
            false => Ok(()),
        };

        let sample_index = (context.start * RATE_SAMPLES_PER_SECOND + 1e-6).floor() as i64;
        if self.rate_sample.0 != sample_index {
            self.rate_sample = (sample_index, settings.rate.sample(&mut self.rng));
        }
        let source_count = parent.map_or(1, |parent| parent.store.len());
        let fractional_count = f64::from(self.rate_sample.1 * settings.flow.evaluate(context.start as f32))
            * seconds
            * source_count as f64;
        let count = (self.spawn_remainder + fractional_count) as usize;
        check_capacity(store, count, "rate")?;
        for spawn_number in 1..=count {
            let age = seconds * (1.0 - (spawn_number as f64 - self.spawn_remainder) / fractional_count);
            let source = match parent.map(|parent| parent.store.get(self.spawn_count % source_count)) {
                Some(particle) => SpawnSource::from_position_velocity(
                    particle.position - particle.velocity * age as f32,
                    particle.velocity,
                ),
                None => source_at(context.end - age),
            };
            self.spawn_particle(settings, source, age as f32, store);
        }
        self.spawn_remainder += fractional_count - count as f64;

        let is_in_step = |time: &f64| (context.start..context.end).contains(&(time + 1e-6));
        let dead_particles = parent.iter().flat_map(|parent| parent.dead_particles);
        let bursts: Vec<(SpawnSource, f64)> = match settings.trigger {
            BurstTrigger::Times => {
                let times = settings.times.iter().map(|&time| f64::from(time)).filter(is_in_step);
                times.map(|time| (source_at(time), context.end - time)).collect()
            }
            BurstTrigger::Settle => {
                context.is_first.then(|| (source_at(context.end), 0.0)).into_iter().collect()
            }
            BurstTrigger::Footfall => context.footfalls.iter().map(|&source| (source, seconds)).collect(),
            BurstTrigger::Death => dead_particles
                .map(|particle| {
                    (SpawnSource::from_position_velocity(particle.position, particle.velocity), 0.0)
                })
                .collect(),
        };
        for (source, age) in bursts {
            let count = settings.burst.sample(&mut self.rng).round() as usize;
            check_capacity(store, count, "burst")?;
            (0..count).for_each(|_| self.spawn_particle(settings, source, age as f32, store));
        }
        Ok(())
    }

    /// Spawns a particle that left `source` `age` seconds ago.
    fn spawn_particle(
        &mut self,
        settings: &ParticleSettings,
        source: SpawnSource,
        age: f32,
        store: &mut ParticleStore,
    ) {
        let (axis, rng) = (normalize_direction(settings.direction), &mut self.rng);
        let angle = if matches!(settings.shape, EmitterShape::Cone | EmitterShape::Disc) {
            settings.angle.to_radians()
        } else {
            PI
        };
        let direction = sample_cone_direction(axis, angle, rng);
        let offset = match settings.shape {
            EmitterShape::Point | EmitterShape::Cone => Vec3::zeros(),
            EmitterShape::Disc => {
                compute_radial_direction(axis, TAU * rng.random::<f32>()) * rng.random::<f32>().sqrt()
            }
            EmitterShape::Sphere => direction * rng.random::<f32>().cbrt(),
        };
        let start = source.transform.transform_point(offset * settings.radius);
        let velocity = source.transform.rotation * direction * settings.speed.sample(rng)
            + source.velocity * settings.inherit;
        let (lifetime, inverse_mass) = (settings.lifetime.sample(rng), 1.0 / settings.mass.sample(rng));
        let trail = if settings.draw == DrawMode::Trails { vec![start] } else { Vec::new() };
        let particle = Particle { position: start + velocity * age, velocity, age, lifetime, inverse_mass };
        store.push(particle, ParticleRecord { id: self.next_id, attachment: None, trail });
        (self.next_id, self.spawn_count) = (self.next_id.wrapping_add(1), self.spawn_count.wrapping_add(1));
    }
}
