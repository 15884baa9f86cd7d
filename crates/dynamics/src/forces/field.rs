//! Forces that depend only on a point's own position and velocity.

use gambol_motion::simd::{SimdFloat16, SoaFloat3};
use gambol_motion::{Transform, Vec3};

use crate::integrator::PhaseState;
use crate::scene::{Force, ForceKind, normalize_direction};

/// Frequencies of the sinusoids that make up gusts. They have no short common period, so gusts do not visibly
/// repeat.
const GUST_FREQUENCIES: [f64; 6] = [0.5, 0.31, 0.43, 0.67, 0.37, 0.59];

/// A force field at one time, with its factor applied.
#[derive(Clone, Copy, Debug)]
pub enum ForceField {
    Uniform(Vec3),
    Drag { drag: f32, air_velocity: Vec3 },
    Attractor { centre: Vec3, strength: f32, radius: f32 },
    Vortex { centre: Vec3, axis: Vec3, strength: f32, radius: f32 },
    Spring { centre: Vec3, stiffness: f32, length: f32 },
    Wind { drag: f32, air_velocity: Vec3, gusts: f32, spatial_frequency: f32, phases: [f32; 6] },
}

impl ForceField {
    /// Returns `None` for a mutual force.
    pub fn from_force(force: &Force, anchor: Transform, time: f64) -> Option<Self> {
        let (factor, centre) = (force.factor.evaluate(time as f32), anchor.position);
        Some(match force.kind {
            ForceKind::Gravity { acceleration } => Self::Uniform(Vec3::from(acceleration) * factor),
            ForceKind::Damping { drag } => Self::Drag { drag: drag * factor, air_velocity: Vec3::zeros() },
            ForceKind::Wind { drag, velocity, gusts: 0.0, .. } => {
                Self::Drag { drag: drag * factor, air_velocity: velocity.into() }
            }
            ForceKind::Wind { drag, velocity, gusts, gust_size, gust_time } => Self::Wind {
                drag: drag * factor,
                air_velocity: velocity.into(),
                gusts,
                spatial_frequency: 0.5 / gust_size,
                phases: GUST_FREQUENCIES
                    .map(|frequency| (frequency * (time / f64::from(gust_time) + 17.0)).fract() as f32),
            },
            ForceKind::Attractor { strength, radius, .. } => {
                Self::Attractor { centre, strength: strength * factor, radius }
            }
            ForceKind::Vortex { axis, strength, radius, .. } => Self::Vortex {
                centre,
                axis: anchor.rotation * normalize_direction(axis),
                strength: strength * factor,
                radius,
            },
            ForceKind::Spring { stiffness, length, .. } => {
                Self::Spring { centre, stiffness: stiffness * factor, length }
            }
            ForceKind::NBody { .. } | ForceKind::LennardJones { .. } | ForceKind::Flock(_) => return None,
        })
    }
}

/// Returns the total acceleration that `fields` apply to a block of points.
#[inline(always)]
pub fn compute_field_acceleration(
    fields: &[ForceField],
    PhaseState { position, velocity }: PhaseState,
    inverse_mass: SimdFloat16,
) -> SoaFloat3 {
    let mut sum = SoaFloat3::default();
    for field in fields {
        sum += match *field {
            ForceField::Uniform(acceleration) => SoaFloat3::splat(acceleration),
            ForceField::Drag { drag, air_velocity } => {
                (SoaFloat3::splat(air_velocity) - velocity) * (inverse_mass * drag)
            }
            ForceField::Wind { drag, air_velocity, gusts, spatial_frequency, phases } => {
                // No component depends on its own coordinate, so the gust field is divergence-free.
                let (SoaFloat3 { x, y, z }, [a, b, c, d, e, f]) = (position * spatial_frequency, phases);
                let gust = SoaFloat3 {
                    x: (y + a).approximate_sine() + (z * 0.7 - b).approximate_sine(),
                    y: (z + c).approximate_sine() + (x * 0.7 - d).approximate_sine(),
                    z: (x + e).approximate_sine() + (y * 0.7 - f).approximate_sine(),
                };
                (SoaFloat3::splat(air_velocity) + gust * (0.5 * gusts) - velocity) * (inverse_mass * drag)
            }
            ForceField::Attractor { centre, strength, radius } => {
                let inward = SoaFloat3::splat(centre) - position;
                let distance_squared = inward.dot(inward) + radius * radius;
                inward * (SimdFloat16::splat(strength) / (distance_squared * distance_squared.sqrt()))
            }
            ForceField::Vortex { centre, axis, strength, radius } => {
                let tangent = SoaFloat3::splat(axis).cross(position - SoaFloat3::splat(centre));
                tangent
                    * (SimdFloat16::splat(2.0 * strength * radius) / (tangent.dot(tangent) + radius * radius))
            }
            ForceField::Spring { centre, stiffness, length } => {
                let inward = SoaFloat3::splat(centre) - position;
                let distance = inward.safe_length();
                inward * ((distance - length) / distance * inverse_mass * stiffness)
            }
        };
    }
    sum
}
