//! The settings of strands, cloth and spring chains.

use serde::Deserialize;

use super::{Anchor, CollisionGroup, Colour, Curve, RandomValue};

/// The material of strands, cloth or a chain. All values are independent of the point count.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Material {
    /// Tension per unit strain, divided by mass per length, in m²/s². `inf` is inextensible.
    pub stretch_stiffness: f32,
    /// Flexural rigidity divided by mass per length, in m⁴/s². The bending length is ∛(this / g).
    pub bend_stiffness: f32,
    /// Natural frequency in Hz of the spring to the rest shape, from the root (0) to the tip (1).
    pub hold: Curve,
    /// Decay rate per second of the velocity relative to the anchor.
    pub damping: f32,
    /// Collision margin in metres.
    pub margin: f32,
    /// Coulomb friction coefficient.
    pub friction: f32,
    /// The collision groups that points collide with.
    pub collides: Vec<CollisionGroup>,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            stretch_stiffness: f32::INFINITY,
            bend_stiffness: 0.001,
            hold: Curve::Fixed(0.0),
            damping: 2.0,
            margin: 0.015,
            friction: 0.2,
            collides: vec![CollisionGroup::Floor, CollisionGroup::Body],
        }
    }
}

/// Hair, a tail or grass: chains of points whose roots are pinned.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct StrandSettings {
    pub name: String,
    /// The anchor that the roots are pinned to.
    pub at: Anchor,
    pub count: usize,
    /// Radius of the disc, perpendicular to `direction`, over which the roots are distributed.
    pub radius: f32,
    /// Rest direction of the strands, in the anchor's frame.
    pub direction: [f32; 3],
    /// Maximum random deviation from `direction`, in degrees.
    pub angle: f32,
    pub length: RandomValue,
    /// Points on each strand, the root included.
    pub points: usize,
    /// Rendered width in metres, from the root (0) to the tip (1).
    pub width: Curve,
    pub colour: Colour,
    pub material: Material,
}

impl Default for StrandSettings {
    fn default() -> Self {
        Self {
            name: "strands".into(),
            at: Anchor::default(),
            count: 1,
            radius: 0.0,
            direction: [0.0, -1.0, 0.0],
            angle: 0.0,
            length: RandomValue::Fixed(0.4),
            points: 10,
            width: Curve::Fixed(0.02),
            colour: Colour([0x6b, 0x3f, 0x23]),
            material: Material::default(),
        }
    }
}

/// A sheet pinned along an elliptical arc about the anchor's Y axis, centred on -Z. A 360° arc gives a tube.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct ClothSettings {
    pub name: String,
    /// The centre of the pinned edge's ellipse.
    pub at: Anchor,
    /// Degrees of the ellipse that the cloth covers.
    pub arc: f32,
    /// The pinned edge's half width (X) and half depth (Z). A depth of 0 gives a flat sheet.
    pub top: [f32; 2],
    /// The hem's half width and half depth in the rest shape.
    pub hem: [f32; 2],
    /// Vertical distance from the pinned edge to the hem in the rest shape.
    pub drop: f32,
    /// Points per row.
    pub columns: usize,
    /// Points per column, including the pinned one.
    pub rows: usize,
    pub colour: Colour,
    pub material: Material,
}

impl Default for ClothSettings {
    fn default() -> Self {
        Self {
            name: "cloth".into(),
            at: Anchor::default(),
            arc: 120.0,
            top: [0.2, 0.15],
            hem: [0.4, 0.3],
            drop: 0.8,
            columns: 32,
            rows: 32,
            colour: Colour([0xb3, 0x26, 0x3a]),
            material: Material::default(),
        }
    }
}

impl ClothSettings {
    pub(crate) fn is_tube(&self) -> bool {
        self.arc == 360.0
    }
}

/// A spring chain (spring bones) on existing joints of the rig. Its rest shape is the joints' animation.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct ChainSettings {
    pub name: String,
    /// The first simulated joint; by default the first tail joint that the rig analysis finds.
    pub root: Option<String>,
    /// The last joint; by default the deepest descendant of the root.
    pub tip: Option<String>,
    /// Natural frequency in Hz of the spring to the animated pose, from the root (0) to the tip (1).
    pub hold: Curve,
    /// Decay rate per second of the oscillation.
    pub damping: f32,
    /// Collision margin in metres.
    pub margin: f32,
    pub collides: Vec<CollisionGroup>,
}

impl Default for ChainSettings {
    fn default() -> Self {
        Self {
            name: "chain".into(),
            root: None,
            tip: None,
            hold: Curve::Keys(vec![(0.0, 4.0), (1.0, 1.5)]),
            damping: 6.0,
            margin: 0.015,
            collides: vec![CollisionGroup::Floor],
        }
    }
}

impl ChainSettings {
    pub(crate) fn to_material(&self) -> Material {
        let Self { hold, damping, margin, collides, .. } = self.clone();
        Material { hold, damping, margin, collides, ..Material::default() }
    }
}
