//! The settings of a particle system.

use serde::Deserialize;

use super::{Anchor, CollisionGroup, Colour, Curve, RandomValue};

/// The settings of an emitter and its particles.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ParticleSettings {
    /// The name by which forces, other systems and output files refer to this system.
    pub name: String,
    /// The emitter's anchor.
    pub at: Anchor,
    /// An earlier system. If set, each of its particles acts as the emitter, and `at` is ignored.
    pub parent: Option<String>,
    /// The distribution of spawn positions and directions.
    pub shape: EmitterShape,
    /// The axis of a cone or a disc, in the anchor's axes.
    pub direction: [f32; 3],
    /// Maximum angle in degrees between the axis and the emission direction, for a cone or a disc.
    pub angle: f32,
    /// The radius of a disc or a sphere.
    pub radius: f32,
    /// Particles spawned per second. A range is resampled at 10 Hz.
    pub rate: RandomValue,
    /// Multiplier on `rate`, as a function of time.
    pub flow: Curve,
    /// Particles spawned each time the trigger fires.
    pub burst: RandomValue,
    /// The event that fires a burst.
    pub trigger: BurstTrigger,
    /// Burst times in seconds, for the trigger `times`.
    pub times: Vec<f32>,
    /// Initial speed in m/s.
    pub speed: RandomValue,
    /// Fraction of the emitter's velocity that is added to the initial velocity.
    pub inherit: f32,
    /// Inertial mass for damping, wind and spring forces, and gravitational mass for `n_body`.
    pub mass: RandomValue,
    /// Lifetime in seconds; `inf` for particles that never expire.
    pub lifetime: RandomValue,
    /// Colour as a function of normalized age (age / lifetime).
    pub colour: Curve<Colour>,
    /// Diameter in metres as a function of normalized age.
    pub size: Curve,
    /// Opacity from 0 to 1 as a function of normalized age.
    pub opacity: Curve,
    /// The render style.
    pub draw: DrawMode,
    /// The collision groups that particles collide with.
    pub collides: Vec<CollisionGroup>,
    /// The response to a collision with the floor.
    pub on_floor: CollisionResponse,
    /// The response to a collision with the body.
    pub on_body: CollisionResponse,
    /// Coefficient of restitution.
    pub bounce: f32,
    /// Coulomb friction coefficient.
    pub friction: f32,
}

impl Default for ParticleSettings {
    fn default() -> Self {
        Self {
            name: "particles".into(),
            at: Anchor::default(),
            parent: None,
            shape: EmitterShape::Point,
            direction: [0.0, 1.0, 0.0],
            angle: 20.0,
            radius: 0.1,
            rate: RandomValue::Fixed(0.0),
            flow: Curve::Fixed(1.0),
            burst: RandomValue::Fixed(0.0),
            trigger: BurstTrigger::Times,
            times: vec![0.0],
            speed: RandomValue::Fixed(1.0),
            inherit: 0.0,
            mass: RandomValue::Fixed(1.0),
            lifetime: RandomValue::Fixed(1.0),
            colour: Curve::Fixed(Colour([0xe8, 0x59, 0x0c])),
            size: Curve::Fixed(0.02),
            opacity: Curve::Fixed(1.0),
            draw: DrawMode::Points,
            collides: vec![CollisionGroup::Floor],
            on_floor: CollisionResponse::Bounce,
            on_body: CollisionResponse::Bounce,
            bounce: 0.4,
            friction: 0.3,
        }
    }
}

/// An emitter's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EmitterShape {
    /// From one point, in all directions.
    Point,
    /// From one point, within an angle of the axis.
    Cone,
    /// From anywhere on a disc, within an angle of its axis.
    Disc,
    /// From anywhere inside a sphere, radially outwards.
    Sphere,
}

/// The event that fires a burst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BurstTrigger {
    /// Each of the system's `times`.
    Times,
    /// The start of settling, for particles that must already exist in the first frame.
    Settle,
    /// A foot touchdown. The burst spawns under that foot.
    Footfall,
    /// The death of one of the parent's particles.
    Death,
}

/// A particle's response to a collision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum CollisionResponse {
    Bounce,
    Stick,
    Die,
}

/// The render style of particles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DrawMode {
    /// Dots with a glow.
    Points,
    /// Motion-blurred along the velocity.
    Streaks,
    /// With a trail of past positions.
    Trails,
    /// Shaded solids oriented along the velocity.
    Darts,
}
