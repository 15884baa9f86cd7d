//! The drawn form of a character: the capsules of its body model, coloured and decorated.

mod decoration;
mod part;
mod trunk;

use gambol_motion::{AnatomicalPart, BodyCapsule, LimbKind, Side, Take, Transform, Vec3};

use crate::scene::{Capsule, Colour, Flattening, Scene};
use part::{ColourSlot, Part};

/// A hand's thickness divided by its width.
const HAND_FLATTENING: f32 = 0.65;

/// The colours of a figure.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct ColourScheme {
    pub trunk: Colour,
    pub left: Colour,
    pub right: Colour,
    /// The visor or eyes, which show the head's facing direction.
    pub face: Colour,
}

impl Default for ColourScheme {
    /// Blue on the left and orange on the right, distinguishable with all common colour vision deficiencies.
    fn default() -> Self {
        Self {
            trunk: Colour::hex(0xe0d9cc),
            left: Colour::hex(0x3b97d9),
            right: Colour::hex(0xf58f3c),
            face: Colour::hex(0x2b3345),
        }
    }
}

impl ColourScheme {
    /// The colour of one side's limbs.
    pub fn limb_colour(&self, limb_side: Side) -> Colour {
        if limb_side == Side::Left { self.left } else { self.right }
    }
}

/// The body geometry of one skeleton: a humanoid, a quadruped, or plain bones if the rig is neither.
#[derive(Clone, Debug)]
pub struct Figure {
    parts: Vec<Part>,
    sole_depth: f32,
}

impl Figure {
    /// Builds the figure of the character of `take`. It is valid for any motion of the same skeleton.
    pub fn new(take: &Take) -> Self {
        let (model, rig, scale) = (take.body_model(), &take.rig, take.rig.scale());
        let (shape, mut sole_depth) = (&model.shape, None::<f32>);
        let girdle = shape.capsules.iter().find(|capsule| capsule.part == AnatomicalPart::Girdle);
        let mut parts = shape.trunk_sections.map_or_default(|sections| trunk::create_trunk(sections, girdle));
        for &BodyCapsule { segment, part: anatomical_part, ends, radii } in &shape.capsules {
            if matches!(
                anatomical_part,
                AnatomicalPart::Pelvis | AnatomicalPart::Spine | AnatomicalPart::Girdle
            ) {
                continue;
            }
            let limb_index = model.segments[segment].limb;
            let colour_slot = match limb_index {
                Some(index) => ColourSlot::Limb(rig.limbs[index].side),
                None if rig.limbs.is_empty() => ColourSlot::Limb(Side::Left),
                None => ColourSlot::Trunk,
            };
            let mut part = Part { ends, radii, flattening: None, colour_slot };
            let Some(index) = limb_index.filter(|_| anatomical_part == AnatomicalPart::Extremity) else {
                parts.push(part);
                continue;
            };
            let (limb, sole) = (&rig.limbs[index], shape.extremities[index].sole);
            if limb.kind == LimbKind::Arm {
                let has_fingers = shape.capsules.iter().any(|capsule| {
                    capsule.part == AnatomicalPart::Digit
                        && model.segments[capsule.segment].limb == limb_index
                });
                // The capsule encloses the fingers too; only the palm is drawn if they have their own.
                if has_fingers {
                    part.ends[1].local.position = ends[0].local.position.lerp(&ends[1].local.position, 0.5);
                }
                parts.push(part.flatten(Vec3::x(), HAND_FLATTENING));
                continue;
            }
            match sole {
                Some(sole) => {
                    parts.extend(decoration::create_shoe(&sole, ends[0], radii[0], limb.side, scale))
                }
                None => parts.push(part),
            }
            let depth = sole.map_or(radii[1], |sole| sole.depth);
            sole_depth = Some(sole_depth.map_or(depth, |max_depth| max_depth.max(depth)));
        }
        match shape.head {
            Some(head) if rig.is_quadruped() => parts.extend(decoration::create_animal_face(head, scale)),
            Some(head) => parts.push(decoration::create_visor(head, scale)),
            None => {}
        }
        Self { parts, sole_depth: sole_depth.unwrap_or(0.035 * rig.height) }
    }

    /// The distance from a planted foot's lowest joint down to its sole, in metres.
    pub fn sole_depth(&self) -> f32 {
        self.sole_depth
    }

    /// Computes the body's capsules from the world transform of every joint.
    pub fn compute_capsules(
        &self,
        world: &[Transform],
        colours: &ColourScheme,
    ) -> impl Iterator<Item = Capsule> {
        self.parts.iter().map(move |part| Capsule {
            ends: part.ends.map(|end| end.compute_world_transform(world).position),
            radii: part.radii,
            flattening: part.flattening.map_or(Flattening::NONE, |(direction, ratio)| Flattening {
                direction: part.ends[0].compute_world_transform(world).rotation * direction,
                ratio,
            }),
            colour: match part.colour_slot {
                ColourSlot::Trunk => colours.trunk,
                ColourSlot::Limb(side) => colours.limb_colour(side),
                ColourSlot::Face => colours.face,
            },
        })
    }

    /// Adds the body's capsules to `scene`.
    pub fn add_to_scene(&self, scene: &mut Scene, world: &[Transform], colours: &ColourScheme) {
        scene.capsules.extend(self.compute_capsules(world, colours));
    }
}
