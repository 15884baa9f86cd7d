//! Storage for the live particles of one system.

use gambol_motion::simd::{LANES, SimdFloat16};
use gambol_motion::{AttachmentFrame, Transform, Vec3};

use crate::integrator::PhaseState;

/// Attributes of sixteen particles that every step reads besides their `PhaseState`.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParticleAttributes {
    pub age: SimdFloat16,
    pub lifetime: SimdFloat16,
    pub inverse_mass: SimdFloat16,
}

/// Rarely accessed (cold) data of one particle.
#[derive(Clone, Debug, Default)]
pub struct ParticleRecord {
    pub id: u32,
    /// The attachment of a particle that has stuck to a surface.
    pub attachment: Option<Box<AttachmentFrame>>,
    pub trail: Vec<Vec3>,
}

/// One particle, without its `ParticleRecord`.
#[derive(Clone, Copy, Debug)]
pub struct Particle {
    pub position: Vec3,
    pub velocity: Vec3,
    pub age: f32,
    pub lifetime: f32,
    pub inverse_mass: f32,
}

/// Densely packed particles. Unused lanes of the last block hold arbitrary values.
#[derive(Clone, Debug, Default)]
pub struct ParticleStore {
    pub states: Vec<PhaseState>,
    pub attributes: Vec<ParticleAttributes>,
    pub records: Vec<ParticleRecord>,
}

impl ParticleStore {
    pub fn len(&self) -> usize {
        self.records.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Particle {
        let (state, attributes, lane) =
            (&self.states[index / LANES], &self.attributes[index / LANES], index % LANES);
        Particle {
            position: state.position.get(lane),
            velocity: state.velocity.get(lane),
            age: attributes.age.0[lane],
            lifetime: attributes.lifetime.0[lane],
            inverse_mass: attributes.inverse_mass.0[lane],
        }
    }

    #[inline]
    fn set(&mut self, index: usize, particle: Particle) {
        let (state, attributes, lane) =
            (&mut self.states[index / LANES], &mut self.attributes[index / LANES], index % LANES);
        state.position.set(lane, particle.position);
        state.velocity.set(lane, particle.velocity);
        attributes.age.0[lane] = particle.age;
        attributes.lifetime.0[lane] = particle.lifetime;
        attributes.inverse_mass.0[lane] = particle.inverse_mass;
    }

    fn resize_blocks(&mut self) {
        let block_count = self.len().div_ceil(LANES);
        self.states.resize_with(block_count, PhaseState::default);
        self.attributes.resize_with(block_count, ParticleAttributes::default);
    }

    pub fn push(&mut self, particle: Particle, record: ParticleRecord) {
        self.records.push(record);
        self.resize_blocks();
        self.set(self.len() - 1, particle);
    }

    pub fn append(&mut self, mut other: Self) {
        for (index, record) in std::mem::take(&mut other.records).into_iter().enumerate() {
            self.push(other.get(index), record);
        }
    }

    /// Removes a particle and moves the last one to its index.
    pub fn swap_remove(&mut self, index: usize) -> Particle {
        let removed = self.get(index);
        self.set(index, self.get(self.len() - 1));
        self.records.swap_remove(index);
        self.resize_blocks();
        removed
    }

    /// Applies a rigid transform to all particles, trails and world-space attachments.
    pub fn apply_transform(&mut self, transform: Transform) {
        for index in 0..self.len() {
            let particle = self.get(index);
            self.set(
                index,
                Particle {
                    position: transform.transform_point(particle.position),
                    velocity: transform.rotation * particle.velocity,
                    ..particle
                },
            );
            let ParticleRecord { attachment, trail, .. } = &mut self.records[index];
            trail.iter_mut().for_each(|point| *point = transform.transform_point(*point));
            if let Some(attachment) = attachment.as_mut().filter(|attachment| attachment.joint.is_none()) {
                attachment.local = transform * attachment.local;
            }
        }
    }
}
