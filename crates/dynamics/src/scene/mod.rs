//! The scene file schema. Lengths are in metres with Y up, times in seconds and angles in degrees.
//!
//! Saved scenes depend on every key and default in this module: add new ones, but never change existing ones.

mod forces;
mod particles;
mod soft_body;
mod validation;
mod values;

use serde::Deserialize;

pub use self::forces::{FlockSettings, Force, ForceKind};
pub use self::particles::{BurstTrigger, CollisionResponse, DrawMode, EmitterShape, ParticleSettings};
pub use self::soft_body::{ChainSettings, ClothSettings, Material, StrandSettings};
pub(crate) use self::validation::build_particle_limit_error;
pub(crate) use self::values::normalize_direction;
pub use self::values::{Anchor, BodyPart, CollisionGroup, Colour, Curve, RandomValue};
use crate::{Error, Integrator};

/// The systems to simulate, and the forces on them.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Scene {
    /// The format version; 1 if omitted.
    pub version: u32,
    /// Random seed. Equal seeds give identical results.
    pub seed: u64,
    pub solver: SolverSettings,
    pub particles: Vec<ParticleSettings>,
    pub strands: Vec<StrandSettings>,
    pub cloth: Vec<ClothSettings>,
    pub chains: Vec<ChainSettings>,
    pub forces: Vec<Force>,
}

/// Time-stepping settings.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SolverSettings {
    /// The integrator for particles.
    pub integrator: Integrator,
    /// Steps per second for particles.
    pub particle_steps: f32,
    /// Minimum substeps per second for strands, cloth and chains.
    pub soft_steps: f32,
    /// Pre-roll in seconds that is simulated before the first frame, so that the scene starts settled.
    pub settle: f32,
}

impl Default for SolverSettings {
    fn default() -> Self {
        Self { integrator: Integrator::default(), particle_steps: 120.0, soft_steps: 480.0, settle: 1.0 }
    }
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            version: 1,
            seed: 0,
            solver: SolverSettings::default(),
            particles: Vec::new(),
            strands: Vec::new(),
            cloth: Vec::new(),
            chains: Vec::new(),
            forces: Vec::new(),
        }
    }
}

impl Scene {
    /// Maximum number of live particles, summed over all systems.
    pub const MAX_PARTICLES: usize = 5_000_000;
    /// Maximum point count of one cloth or one set of strands.
    pub const MAX_SOFT_POINTS: usize = 250_000;

    /// The name and TOML source of each preset. Presets apply to any humanoid.
    pub const PRESETS: [(&'static str, &'static str); 6] = [
        ("ponytail", include_str!("../../presets/ponytail.toml")),
        ("cape", include_str!("../../presets/cape.toml")),
        ("skirt", include_str!("../../presets/skirt.toml")),
        ("dust", include_str!("../../presets/dust.toml")),
        ("sparks", include_str!("../../presets/sparks.toml")),
        ("flock", include_str!("../../presets/flock.toml")),
    ];

    /// Returns a preset's TOML source. The name is case-insensitive.
    pub fn find_preset_source(name: &str) -> Result<&'static str, Error> {
        let entry =
            Self::PRESETS.iter().find(|(preset_name, _)| preset_name.eq_ignore_ascii_case(name.trim()));
        entry.map(|&(_, text)| text).ok_or_else(|| Error::UnknownPreset {
            name: name.to_owned(),
            valid_names: Self::PRESETS.map(|(preset_name, _)| preset_name).into(),
        })
    }

    /// Parses the preset with this name.
    pub fn from_preset(name: &str) -> Result<Self, Error> {
        Ok(toml::from_str(Self::find_preset_source(name)?)
            .expect("every preset is valid TOML, as the tests verify"))
    }

    /// The system names in index order: particles, strands, cloth, chains.
    pub fn system_names(&self) -> impl Iterator<Item = &str> {
        let particles = self.particles.iter().map(|system| &system.name);
        let soft_bodies = self
            .strands
            .iter()
            .map(|system| &system.name)
            .chain(self.cloth.iter().map(|system| &system.name));
        particles.chain(soft_bodies).chain(self.chains.iter().map(|system| &system.name)).map(String::as_str)
    }
}
