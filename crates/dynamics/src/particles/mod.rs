//! Particle systems. They use a fixed time step that is independent of the frame rate.

mod acceleration;
mod collision;
mod emitter;
mod step_context;
mod store;

use fearless_simd::{Level, dispatch};
use gambol_motion::Transform;
use gambol_motion::simd::LANES;
use rayon::prelude::*;

use self::acceleration::{FieldModel, MutualForceModel};
use self::collision::{CollisionPass, ParticleEvents};
use self::emitter::{Emitter, ParentParticles};
pub use self::emitter::{compute_radial_direction, sample_cone_direction};
pub use self::step_context::SpawnSource;
use self::step_context::StepContext;
use self::store::{Particle, ParticleRecord, ParticleStore};
use crate::body::{Colliders, KinematicBody, PoseInterval};
use crate::error::SceneTable;
use crate::forces::{FlockTarget, Forces};
use crate::integrator::IntegratorScratch;
use crate::scene::{BurstTrigger, DrawMode, ForceKind, ParticleSettings, Scene, SolverSettings};
use crate::{Error, Snapshot};

/// Blocks per parallel work item. One thread runs all steps on a chunk while it is in cache.
const CHUNK_BLOCK_COUNT: usize = 48;
/// Trail sample rate in Hz, and maximum point count of a trail.
const TRAIL_SAMPLE_RATE: f32 = 30.0;
const MAX_TRAIL_POINTS: usize = 150;

/// One particle system.
#[derive(Clone, Debug)]
pub struct ParticleSystem {
    settings: ParticleSettings,
    parent: Option<usize>,
    emitter: Emitter,
    forces: Forces,
    store: ParticleStore,
    /// Particles that died in the last step.
    dead_particles: Vec<Particle>,
    /// Whether no mutual force, flock, child system or trail reads its particles between frames.
    is_independent: bool,
    /// Whether a force on it is anchored to the body, directly or through a flock leader.
    is_force_attached: bool,
    /// Whether it is attached to the body by a force, or emitted from the body.
    pub follows_body: bool,
}

/// Every particle system of a scene.
#[derive(Clone, Debug)]
pub struct ParticleSimulation {
    pub systems: Vec<ParticleSystem>,
    solver: SolverSettings,
    /// Index of the next step; step 0 starts at the first frame.
    step_index: i64,
    has_started: bool,
    /// Foot touchdowns since the last step.
    pub footfalls: Vec<SpawnSource>,
}

impl ParticleSimulation {
    pub fn new(scene: &Scene, body: &KinematicBody) -> Result<Self, Error> {
        let mut systems: Vec<ParticleSystem> = Vec::new();
        for (index, settings) in scene.particles.iter().enumerate() {
            let find_system = |name: &Option<String>| {
                systems.iter().position(|system| Some(&system.settings.name) == name.as_ref())
            };
            let attachment =
                body.resolve_anchor(&settings.at, &SceneTable::with_name("particles", &settings.name))?;
            let (parent, forces) =
                (find_system(&settings.parent), Forces::for_system(&settings.name, scene, body)?);
            let is_force_attached =
                forces.0.iter().any(|(force, attachment)| match (&force.kind, attachment) {
                    (ForceKind::Flock(flock), None) => {
                        find_system(&flock.leader).is_some_and(|leader| systems[leader].is_force_attached)
                    }
                    _ => attachment.is_some_and(|attachment| attachment.joint.is_some()),
                });
            let is_on_body = settings.at.is_on_body() || settings.trigger == BurstTrigger::Footfall;
            let follows_body =
                is_force_attached || parent.map_or(is_on_body, |parent| systems[parent].follows_body);
            let name = Some(&settings.name);
            let is_leader = scene
                .forces
                .iter()
                .any(|force| matches!(&force.kind, ForceKind::Flock(flock) if flock.leader.as_ref() == name));
            let is_parent = scene.particles.iter().any(|other| other.parent.as_ref() == name);
            let is_independent =
                !(is_leader || is_parent || forces.has_mutual_force() || settings.draw == DrawMode::Trails);
            let emitter = Emitter::new(attachment, scene.seed ^ ((index as u64) << 48));
            let (settings, store, dead_particles) = (settings.clone(), ParticleStore::default(), Vec::new());
            systems.push(ParticleSystem {
                settings,
                parent,
                emitter,
                forces,
                store,
                dead_particles,
                is_independent,
                is_force_attached,
                follows_body,
            });
        }
        let step_index = -(scene.solver.settle * scene.solver.particle_steps) as i64;
        Ok(Self { systems, solver: scene.solver, step_index, has_started: false, footfalls: Vec::new() })
    }

    fn compute_step_time(&self, step_index: i64) -> f64 {
        step_index as f64 / f64::from(self.solver.particle_steps)
    }

    /// Returns the context of step `step_index`, with no footfalls and no spawn capacity.
    fn build_step_context<'a>(&self, interval: &'a PoseInterval<'a>, step_index: i64) -> StepContext<'a> {
        let steps_per_trail_sample = (self.solver.particle_steps / TRAIL_SAMPLE_RATE).ceil() as i64;
        StepContext {
            interval,
            start: self.compute_step_time(step_index),
            end: self.compute_step_time(step_index + 1),
            integrator: self.solver.integrator,
            is_first: !self.has_started,
            samples_trails: step_index % steps_per_trail_sample == 0,
            footfalls: &[],
            remaining_capacity: 0,
        }
    }

    /// Runs every step that ends within `interval`.
    pub fn advance(&mut self, interval: &PoseInterval<'_>) -> Result<(), Error> {
        let is_due = |step_index: &i64| {
            !self.systems.is_empty() && self.compute_step_time(step_index + 1) <= interval.end() + 1e-7
        };
        let contexts: Vec<StepContext<'_>> = (self.step_index..)
            .take_while(is_due)
            .map(|step_index| self.build_step_context(interval, step_index))
            .collect();
        // Existing particles of independent systems run all steps in one pass over memory. They are detached
        // while the other systems and the newly spawned particles advance one step at a time.
        let mut detached_stores = Vec::new();
        for (index, system) in self.systems.iter_mut().enumerate() {
            if system.is_independent && !contexts.is_empty() {
                system.step(&contexts, &[])?;
                detached_stores.push((index, std::mem::take(&mut system.store)));
            }
        }
        let remaining_capacity =
            Scene::MAX_PARTICLES - detached_stores.iter().map(|(_, store)| store.len()).sum::<usize>();
        let result = contexts.iter().try_for_each(|context| self.step(context, remaining_capacity));
        for (index, mut store) in detached_stores {
            store.append(std::mem::take(&mut self.systems[index].store));
            self.systems[index].store = store;
        }
        result
    }

    fn step(&mut self, context: &StepContext<'_>, remaining_capacity: usize) -> Result<(), Error> {
        let leaders: Vec<_> = self.systems.iter().filter_map(ParticleSystem::find_leader).collect();
        for index in 0..self.systems.len() {
            let remaining_capacity =
                remaining_capacity - self.systems.iter().map(ParticleSystem::len).sum::<usize>();
            let context = StepContext {
                is_first: !self.has_started,
                footfalls: &self.footfalls,
                remaining_capacity,
                ..*context
            };
            let (earlier_systems, remaining_systems) = self.systems.split_at_mut(index);
            let system = &mut remaining_systems[0];
            system.step(&[context], &leaders)?;
            let parent = system.parent.map(|parent| &earlier_systems[parent]).map(|parent| ParentParticles {
                store: &parent.store,
                dead_particles: &parent.dead_particles,
            });
            system.emitter.emit(&system.settings, &context, parent, &mut system.store)?;
        }
        (self.step_index, self.has_started) = (self.step_index + 1, true);
        self.footfalls.clear();
        Ok(())
    }

    /// Teleports the systems that a force attaches to the body.
    pub fn teleport(&mut self, transform: Transform) {
        self.systems
            .iter_mut()
            .filter(|system| system.is_force_attached)
            .for_each(|system| system.store.apply_transform(transform));
    }

    /// Resets the clock to the first frame, and transforms every system that follows the body.
    pub fn rewind(&mut self, transform: Transform) {
        self.step_index = 0;
        self.footfalls.iter_mut().for_each(|footfall| {
            *footfall = SpawnSource::from_position_velocity(
                transform.transform_point(footfall.transform.position),
                transform.rotation * footfall.velocity,
            )
        });
        for system in &mut self.systems {
            system.emitter.rewind();
            system.store.apply_transform(if system.follows_body { transform } else { Transform::default() });
        }
    }

    /// Returns a system's state extrapolated to `time`, which must lie within the next step.
    pub fn snapshot(&self, index: usize, time: f64) -> Snapshot {
        let ParticleSystem { settings, store, .. } = &self.systems[index];
        let extrapolation_seconds = Some(time - self.compute_step_time(self.step_index))
            .filter(|&extrapolation_seconds| extrapolation_seconds > 1e-7)
            .unwrap_or(0.0) as f32;
        let mut order: Vec<usize> = (0..store.len()).collect();
        order.sort_unstable_by_key(|&index| store.records[index].id);
        let mut snapshot = Snapshot::default();
        for (particle, record) in order.into_iter().map(|index| (store.get(index), &store.records[index])) {
            let normalized_age = particle.age / particle.lifetime;
            let [red, green, blue] = settings.colour.evaluate(normalized_age).0;
            snapshot.ids.push(record.id);
            snapshot.positions.push(particle.position + particle.velocity * extrapolation_seconds);
            snapshot.velocities.push(particle.velocity);
            snapshot.colours.push([
                red,
                green,
                blue,
                (255.0 * settings.opacity.evaluate(normalized_age)).round() as u8,
            ]);
            snapshot.sizes.push(settings.size.evaluate(normalized_age));
            snapshot.trails.extend((settings.draw == DrawMode::Trails).then(|| record.trail.clone()));
        }
        snapshot
    }
}

impl ParticleSystem {
    pub fn len(&self) -> usize {
        self.store.len()
    }

    /// Runs one step per context. There must be at least one, and several only if the system is independent.
    fn step(&mut self, contexts: &[StepContext<'_>], leaders: &[(String, FlockTarget)]) -> Result<(), Error> {
        let (level, context) = (Level::new(), &contexts[contexts.len() - 1]);
        let (integrator, interval) = (context.integrator, context.interval);
        let colliders = Colliders::from_interval_start(interval, &self.settings.collides, 0.0);
        let steps: Vec<(Vec<_>, CollisionPass<'_>)> = (contexts.iter())
            .map(|context| {
                let stages = 0..integrator.stages().len();
                let stages = stages
                    .map(|stage| self.forces.evaluate_fields(interval, context.stage_time(stage)))
                    .collect();
                let colliders = colliders.extrapolate((context.end - interval.start) as f32);
                (stages, CollisionPass { settings: &self.settings, colliders, context })
            })
            .collect();
        let ParticleStore { states, attributes, records } = &mut self.store;
        let is_mutual = self.forces.has_mutual_force();
        if is_mutual {
            let fields = FieldModel { stages: &steps[0].0, attributes };
            let model = MutualForceModel {
                fields,
                forces: &self.forces,
                particle_count: records.len(),
                context,
                leaders,
            };
            integrator.step(states, context.seconds(), &model, &mut IntegratorScratch::default());
        }
        let chunks = (
            states.par_chunks_mut(CHUNK_BLOCK_COUNT),
            attributes.par_chunks_mut(CHUNK_BLOCK_COUNT),
            records.par_chunks_mut(CHUNK_BLOCK_COUNT * LANES),
        );
        let events: Vec<ParticleEvents> = (chunks.into_par_iter().enumerate().with_min_len(8))
            .map_init(IntegratorScratch::default, |scratch, (chunk_index, (states, attributes, records))| {
                dispatch!(level, _simd => {
                    let mut events = ParticleEvents::default();
                    for (stages, collision_pass) in &steps {
                        if !is_mutual {
                            let model = FieldModel { stages, attributes };
                            integrator.step(states, collision_pass.context.seconds(), &model, scratch);
                        }
                        // A dead particle stays dead, so the last step reports all of them.
                        let first_index = chunk_index * CHUNK_BLOCK_COUNT * LANES;
                        events = collision_pass.apply(first_index, states, attributes, records);
                    }
                    events
                })
            })
            .collect();
        if events.iter().any(|events| events.has_diverged) {
            let message = format!(
                "{:?} diverged at {:.2} s; increase `particle_steps`, reduce the forces, \
                 or change `integrator`",
                self.settings.name,
                context.end.max(0.0)
            );
            return Err(SceneTable("[solver]".into()).build_error("particle_steps", message));
        }
        let dead = events.iter().flat_map(|events| &events.dead_indices).rev();
        self.dead_particles = dead.map(|&index| self.store.swap_remove(index)).collect();
        if context.samples_trails && self.settings.draw == DrawMode::Trails {
            for index in 0..self.len() {
                let position = self.store.get(index).position;
                let ParticleRecord { trail, .. } = &mut self.store.records[index];
                trail.drain(..usize::from(trail.len() == MAX_TRAIL_POINTS));
                trail.push(position);
            }
        }
        Ok(())
    }
}
