//! Renderer-independent scene primitives, in metres with Y up.

use gambol_motion::{Vec2, Vec3};

/// The primitives of one frame. Reuse a scene with [`Scene::clear`] to keep its allocations.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub struct Scene {
    pub floor: Floor,
    pub capsules: Vec<Capsule>,
    pub spheres: Vec<Sphere>,
    pub meshes: Vec<Mesh>,
    pub lines: Vec<Line>,
    pub points: Vec<Point>,
    pub decals: Vec<Decal>,
}

impl Scene {
    /// Removes every primitive and keeps the floor.
    pub fn clear(&mut self) {
        self.capsules.clear();
        self.spheres.clear();
        self.meshes.clear();
        self.lines.clear();
        self.points.clear();
        self.decals.clear();
    }
}

/// An infinite, horizontal checkerboard plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Floor {
    /// The Y coordinate of the plane.
    pub height: f32,
    /// The side length of one checkerboard square.
    pub square_size: f32,
}

impl Default for Floor {
    fn default() -> Self {
        Self { height: 0.0, square_size: 0.5 }
    }
}

/// An sRGB colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour {
    /// Red, green and blue.
    pub rgb: [u8; 3],
    /// From 0 (transparent) to 1 (opaque).
    pub opacity: f32,
}

impl Colour {
    /// An opaque colour from `0xRRGGBB`.
    pub const fn hex(rgb: u32) -> Self {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Self { rgb: [red, green, blue], opacity: 1.0 }
    }

    /// The same colour with another opacity.
    pub const fn with_opacity(self, opacity: f32) -> Self {
        Self { opacity, ..self }
    }
}

/// A lit, tapered capsule: two spheres and their tangent cone, optionally flattened.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Capsule {
    /// The spheres' centres. They may coincide.
    pub ends: [Vec3; 2],
    pub radii: [f32; 2],
    pub flattening: Flattening,
    pub colour: Colour,
}

/// Scales a [`Capsule`]'s spheres along one direction. Their centres are unchanged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flattening {
    /// A unit vector.
    pub direction: Vec3,
    /// The scale factor along `direction`, in (0, 1].
    pub ratio: f32,
}

impl Flattening {
    /// No flattening.
    pub const NONE: Self = Self { direction: Vec3::new(0.0, 1.0, 0.0), ratio: 1.0 };
}

/// A lit sphere.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
    pub colour: Colour,
}

impl From<Sphere> for Capsule {
    fn from(Sphere { centre, radius, colour }: Sphere) -> Self {
        Self { ends: [centre; 2], radii: [radius; 2], flattening: Flattening::NONE, colour }
    }
}

/// A lit, double-sided triangle mesh with smooth normals at shared vertices.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Mesh {
    pub vertices: Vec<Vec3>,
    /// Indices into `vertices`, with consistent winding.
    pub triangles: Vec<[u32; 3]>,
    pub colour: Colour,
}

/// An unlit line segment that casts no shadow.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Line {
    pub ends: [Vec3; 2],
    /// Width in pixels, independent of depth.
    pub width: f32,
    pub colour: Colour,
}

/// An unlit point that casts no shadow.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Point {
    pub position: Vec3,
    /// Diameter in pixels, independent of depth.
    pub size: f32,
    pub colour: Colour,
}

/// A 2D capsule (two discs and their convex hull) drawn on the floor, such as a footprint.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Decal {
    /// The discs' centres, as `(x, z)`.
    pub ends: [Vec2; 2],
    pub radius: f32,
    pub colour: Colour,
}
