//! The pass after integration: ageing, and collision with the floor and the body.

use gambol_motion::simd::{LANES, SimdFloat16, iter_set_bits};
use gambol_motion::{AttachmentFrame, Transform, Vec3};

use super::step_context::StepContext;
use super::store::{ParticleAttributes, ParticleRecord};
use crate::body::Colliders;
use crate::integrator::PhaseState;
use crate::scene::{CollisionResponse, ParticleSettings};

/// Speed in m/s above which the integration counts as diverged.
const DIVERGENCE_SPEED: f32 = 1e4;

/// The events of one step on a range of particles.
#[derive(Default)]
pub struct ParticleEvents {
    /// Indices of dead particles, in ascending order.
    pub dead_indices: Vec<usize>,
    pub has_diverged: bool,
}

/// The colliders and settings at the end of a step.
pub struct CollisionPass<'a> {
    pub settings: &'a ParticleSettings,
    pub colliders: Colliders,
    pub context: &'a StepContext<'a>,
}

/// A contact: the position, normal and velocity of the surface point that a particle is projected to.
struct Contact {
    position: Vec3,
    normal: Vec3,
    velocity: Vec3,
    joint: Option<usize>,
    response: CollisionResponse,
}

impl CollisionPass<'_> {
    /// Ages and collides a range of blocks whose first particle has the index `first_index`.
    #[inline(always)]
    pub fn apply(
        &self,
        first_index: usize,
        states: &mut [PhaseState],
        attributes: &mut [ParticleAttributes],
        records: &mut [ParticleRecord],
    ) -> ParticleEvents {
        let Self { settings, colliders, context } = self;
        let can_stick =
            settings.on_floor == CollisionResponse::Stick || settings.on_body == CollisionResponse::Stick;
        let mut events = ParticleEvents::default();
        for (block, ((state, attributes), records)) in
            states.iter_mut().zip(attributes).zip(records.chunks_mut(LANES)).enumerate()
        {
            let alive_mask = u16::MAX >> (LANES - records.len());
            let free_mask = if can_stick {
                alive_mask & !self.update_stuck_particles(state, records)
            } else {
                alive_mask
            };
            attributes.age = attributes.age + context.seconds();
            let mut dead_mask = alive_mask & !attributes.age.less_than_mask(attributes.lifetime);
            events.has_diverged |= alive_mask
                & !state
                    .velocity
                    .dot(state.velocity)
                    .less_than_mask(SimdFloat16::splat(DIVERGENCE_SPEED * DIVERGENCE_SPEED))
                != 0;
            for capsule in &colliders.capsules {
                let projection = capsule.project_points(state.position);
                for lane in iter_set_bits(free_mask & projection.compute_inside_mask()) {
                    let outward = projection.outward.get(lane);
                    let normal = outward.try_normalize(1e-9).unwrap_or_else(Vec3::y);
                    let position = state.position.get(lane) - outward + normal * projection.radius.0[lane];
                    let velocity = capsule.compute_surface_velocity(&projection).get(lane);
                    let contact = Contact {
                        position,
                        normal,
                        velocity,
                        joint: capsule.joint,
                        response: settings.on_body,
                    };
                    dead_mask |= self.resolve_contact(&contact, state, lane, &mut records[lane]);
                }
            }
            for lane in iter_set_bits(
                free_mask & state.position.y.less_than_mask(SimdFloat16::splat(colliders.floor)),
            ) {
                let position = Vec3::new(state.position.x.0[lane], colliders.floor, state.position.z.0[lane]);
                let contact = Contact {
                    position,
                    normal: Vec3::y(),
                    velocity: Vec3::zeros(),
                    joint: None,
                    response: settings.on_floor,
                };
                dead_mask |= self.resolve_contact(&contact, state, lane, &mut records[lane]);
            }
            if dead_mask != 0 {
                iter_set_bits(dead_mask).for_each(|lane| attributes.lifetime.0[lane] = 0.0);
                events
                    .dead_indices
                    .extend(iter_set_bits(dead_mask).map(|lane| first_index + block * LANES + lane));
            }
        }
        events
    }

    /// Moves stuck particles to their attachments, and returns their lane mask.
    fn update_stuck_particles(&self, state: &mut PhaseState, records: &[ParticleRecord]) -> u16 {
        let mut stuck_mask = 0;
        for (lane, record) in records.iter().enumerate() {
            if let Some(attachment) = &record.attachment {
                state
                    .position
                    .set(lane, self.context.interval.sample_transform(attachment, self.context.end).position);
                state.velocity.set(lane, self.context.interval.compute_velocity(attachment));
                stuck_mask |= 1 << lane;
            }
        }
        stuck_mask
    }

    /// Applies restitution and Coulomb friction, or sticks the particle. Returns the lane's bit if it dies.
    fn resolve_contact(
        &self,
        contact: &Contact,
        state: &mut PhaseState,
        lane: usize,
        record: &mut ParticleRecord,
    ) -> u16 {
        let relative_velocity = state.velocity.get(lane) - contact.velocity;
        let approach_speed = (-relative_velocity.dot(&contact.normal)).max(0.0);
        let normal_impulse = (1.0 + self.settings.bounce) * approach_speed;
        let tangential_velocity = relative_velocity - contact.normal * relative_velocity.dot(&contact.normal);
        let mut outgoing_velocity = relative_velocity + contact.normal * normal_impulse
            - tangential_velocity.cap_magnitude(self.settings.friction * normal_impulse);
        if contact.response == CollisionResponse::Stick {
            let surface_frame = AttachmentFrame { joint: contact.joint, local: Transform::default() };
            let local = self
                .context
                .interval
                .sample_transform(&surface_frame, self.context.end)
                .inverse()
                .transform_point(contact.position);
            (record.attachment, outgoing_velocity) =
                (Some(Box::new(surface_frame.with_offset(local))), Vec3::zeros());
        }
        state.position.set(lane, contact.position);
        state.velocity.set(lane, contact.velocity + outgoing_velocity);
        u16::from(contact.response == CollisionResponse::Die) << lane
    }
}
