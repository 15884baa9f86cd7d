//! The settings of forces.

use serde::Deserialize;

use super::{Anchor, Curve};

/// A force, the systems that it acts on, and its variation over time.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Force {
    /// Names of the affected systems; by default every system that supports this kind.
    pub systems: Option<Vec<String>>,
    /// Multiplier as a function of time.
    #[serde(default = "default_factor")]
    pub factor: Curve,
    /// The force model and its parameters.
    #[serde(flatten)]
    pub kind: ForceKind,
}

/// A force model. `NBody`, `LennardJones` and `Flock` act between the particles of one system.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[allow(missing_docs)]
pub enum ForceKind {
    /// A uniform acceleration in m/s².
    Gravity {
        #[serde(default = "default_gravity")]
        acceleration: [f32; 3],
    },
    /// Linear drag: a force of `-drag` times the velocity.
    Damping {
        drag: f32,
    },
    /// Linear drag relative to moving air. Gusts have an amplitude of `gusts` m/s, a length scale of
    /// `gust_size` and a time scale of `gust_time`.
    Wind {
        drag: f32,
        #[serde(default)]
        velocity: [f32; 3],
        #[serde(default)]
        gusts: f32,
        #[serde(default = "default_one")]
        gust_size: f32,
        #[serde(default = "default_one")]
        gust_time: f32,
    },
    /// An acceleration of `strength` / distance², with softening length `radius`. A negative `strength`
    /// repels.
    Attractor {
        #[serde(default)]
        at: Anchor,
        strength: f32,
        #[serde(default = "default_one")]
        radius: f32,
    },
    /// A tangential acceleration about an axis, peaking at `strength` m/s² at the distance `radius`.
    Vortex {
        #[serde(default)]
        at: Anchor,
        #[serde(default = "default_axis")]
        axis: [f32; 3],
        strength: f32,
        #[serde(default = "default_one")]
        radius: f32,
    },
    /// A spring from each point to an anchor, with spring constant `stiffness` and rest length `length`.
    Spring {
        #[serde(default)]
        at: Anchor,
        stiffness: f32,
        #[serde(default)]
        length: f32,
    },
    /// Gravity between particles, with gravitational constant `strength` and softening length `radius`.
    NBody {
        strength: f32,
        radius: f32,
    },
    /// The 12-6 potential, with a well of `depth` at `distance`.
    LennardJones {
        depth: f32,
        distance: f32,
    },
    Flock(FlockSettings),
}

/// Boids steering. Gains are accelerations per metre, or per metre per second.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlockSettings {
    /// Perception radius of each member.
    pub radius: f32,
    /// Distance below which neighbours repel each other.
    pub spacing: f32,
    /// Repulsive acceleration at zero distance, in m/s².
    pub separation: f32,
    /// The gain towards the neighbours' mean velocity.
    pub alignment: f32,
    /// The gain towards the neighbours' centroid.
    pub cohesion: f32,
    /// Preferred speed, relative to the followed target.
    pub speed: f32,
    /// An anchor to follow.
    pub follow: Option<Anchor>,
    /// A particle system whose first particle is followed instead. It may be the flock's own system.
    pub leader: Option<String>,
    /// The gain towards the followed target.
    pub attraction: f32,
    /// Distance from the body and the floor at which obstacle avoidance starts.
    pub clearance: f32,
    /// Maximum steering acceleration in m/s².
    pub agility: f32,
}

impl Default for FlockSettings {
    fn default() -> Self {
        Self {
            radius: 0.45,
            spacing: 0.22,
            separation: 25.0,
            alignment: 3.0,
            cohesion: 3.0,
            speed: 2.0,
            follow: None,
            leader: None,
            attraction: 7.0,
            clearance: 0.3,
            agility: 30.0,
        }
    }
}

impl Force {
    pub(crate) fn acts_on(&self, system: &str) -> bool {
        self.systems.as_ref().is_none_or(|names| names.iter().any(|name| name == system))
    }

    pub(crate) fn is_mutual(&self) -> bool {
        matches!(self.kind, ForceKind::NBody { .. } | ForceKind::LennardJones { .. } | ForceKind::Flock(_))
    }

    pub(crate) fn anchor(&self) -> Option<&Anchor> {
        match &self.kind {
            ForceKind::Attractor { at, .. } | ForceKind::Vortex { at, .. } | ForceKind::Spring { at, .. } => {
                Some(at)
            }
            ForceKind::Flock(flock) => flock.follow.as_ref(),
            _ => None,
        }
    }
}

fn default_factor() -> Curve {
    Curve::Fixed(1.0)
}

fn default_gravity() -> [f32; 3] {
    [0.0, -9.81, 0.0]
}

fn default_axis() -> [f32; 3] {
    [0.0, 1.0, 0.0]
}

fn default_one() -> f32 {
    1.0
}
