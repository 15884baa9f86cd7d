//! Public views of the simulation state.

use gambol_motion::Vec3;

use crate::scene::{Colour, DrawMode};

/// One particle system, set of strands, cloth or spring chain.
#[derive(Clone, Debug, PartialEq)]
pub struct System {
    /// Its name in the scene.
    pub name: String,
    /// Its kind, and the topology of its points.
    pub kind: SystemKind,
    /// Maximum point count in any frame so far.
    pub max_point_count: usize,
    /// Maximum residuals at the end of any frame so far; `None` for particles.
    pub residuals: Option<ConstraintResiduals>,
}

/// The kind of a system, and the topology of its points.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum SystemKind {
    Particles(DrawMode),
    /// Points are stored strand by strand, root first. `widths` has one entry per point of a strand.
    Strands {
        widths: Vec<f32>,
        colour: Colour,
    },
    /// Points are stored column by column, pinned point first.
    Cloth {
        triangles: Vec<[u32; 3]>,
        colour: Colour,
    },
    /// A spring chain over these joints of the character.
    Chain(Vec<usize>),
}

/// Constraint violations that remain in strands or cloth after solving.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ConstraintResiduals {
    /// Maximum strain of any strand, row or column, as a fraction of its rest length.
    pub max_stretch: f32,
    /// Maximum penetration depth in metres of an unpinned point in a capsule that it collides with.
    pub max_penetration: f32,
}

/// A system's points at one time. All fields except `positions` are empty unless it is a particle system.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// World space, in metres.
    pub positions: Vec<Vec3>,
    /// Particle IDs, assigned in spawn order.
    pub ids: Vec<u32>,
    /// In metres per second.
    pub velocities: Vec<Vec3>,
    /// sRGB and opacity.
    pub colours: Vec<[u8; 4]>,
    /// Diameters in metres.
    pub sizes: Vec<f32>,
    /// Each particle's position history since it spawned, if the system is drawn with trails.
    pub trails: Vec<Vec<Vec3>>,
}
