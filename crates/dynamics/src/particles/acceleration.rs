//! Accumulation of the accelerations on a system's particles in one step.

use gambol_motion::Vec3;
use gambol_motion::simd::{LANES, SoaFloat3};

use super::ParticleSystem;
use super::step_context::StepContext;
use super::store::ParticleAttributes;
use crate::body::Colliders;
use crate::forces::{FlockTarget, ForceField, Forces, ParticleCloud, compute_field_acceleration};
use crate::integrator::{AccelerationModel, PhaseState};
use crate::scene::{CollisionGroup, ForceKind};

/// The force fields at each integrator stage, applied to a range of particle blocks.
pub struct FieldModel<'a> {
    pub stages: &'a [Vec<ForceField>],
    pub attributes: &'a [ParticleAttributes],
}

impl AccelerationModel for FieldModel<'_> {
    #[inline(always)]
    fn compute_accelerations(&self, stage: usize, states: &[PhaseState], accelerations: &mut [SoaFloat3]) {
        for (block, acceleration) in accelerations.iter_mut().enumerate() {
            *acceleration = compute_field_acceleration(
                &self.stages[stage],
                states[block],
                self.attributes[block].inverse_mass,
            );
        }
    }
}

/// The force fields plus the mutual forces between all particles of a system.
pub struct MutualForceModel<'a> {
    pub fields: FieldModel<'a>,
    pub forces: &'a Forces,
    pub particle_count: usize,
    pub context: &'a StepContext<'a>,
    /// Each system's name and first particle.
    pub leaders: &'a [(String, FlockTarget)],
}

impl ParticleSystem {
    pub fn find_leader(&self) -> Option<(String, FlockTarget)> {
        let first = (self.store.len() > 0).then(|| self.store.get(0))?;
        Some((self.settings.name.clone(), FlockTarget { position: first.position, velocity: first.velocity }))
    }
}

impl AccelerationModel for MutualForceModel<'_> {
    #[inline(always)]
    fn compute_accelerations(&self, stage: usize, states: &[PhaseState], accelerations: &mut [SoaFloat3]) {
        self.fields.compute_accelerations(stage, states, accelerations);
        self.add_mutual_accelerations(self.context.stage_time(stage), states, accelerations);
    }
}

impl MutualForceModel<'_> {
    fn add_mutual_accelerations(&self, time: f64, states: &[PhaseState], accelerations: &mut [SoaFloat3]) {
        let (interval, iter_slots) =
            (self.context.interval, || (0..self.particle_count).map(|index| (index / LANES, index % LANES)));
        let cloud = ParticleCloud {
            positions: iter_slots().map(|(block, lane)| states[block].position.get(lane)).collect(),
            velocities: iter_slots().map(|(block, lane)| states[block].velocity.get(lane)).collect(),
            masses: iter_slots()
                .map(|(block, lane)| 1.0 / self.fields.attributes[block].inverse_mass.0[lane])
                .collect(),
        };
        for (force, attachment) in &self.forces.0 {
            let contributions: Vec<Vec3> = match &force.kind {
                ForceKind::NBody { strength, radius } => cloud.compute_gravity(*strength, *radius),
                ForceKind::LennardJones { depth, distance } => cloud.compute_lennard_jones(*depth, *distance),
                ForceKind::Flock(flock) => {
                    let anchor_target = attachment.map(|attachment| FlockTarget {
                        position: interval.sample_transform(&attachment, time).position,
                        velocity: interval.compute_velocity(&attachment),
                    });
                    let leader = self.leaders.iter().find(|(name, _)| flock.leader.as_ref() == Some(name));
                    let colliders = Colliders::from_interval_start(
                        interval,
                        &[CollisionGroup::Floor, CollisionGroup::Body],
                        flock.clearance,
                    );
                    cloud.compute_flocking(
                        flock,
                        anchor_target.or(leader.map(|entry| entry.1)),
                        &colliders.extrapolate((time - interval.start) as f32),
                    )
                }
                _ => continue,
            };
            let factor = force.factor.evaluate(time as f32);
            for ((block, lane), contribution) in iter_slots().zip(contributions) {
                let acceleration = accelerations[block].get(lane) + contribution * factor;
                accelerations[block].set(lane, acceleration);
            }
        }
    }
}
