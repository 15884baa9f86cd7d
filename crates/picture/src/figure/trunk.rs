//! The trunk as one smooth surface. The body model's two parallel capsule chains would show a crease.

use gambol_motion::{BodyCapsule, TrunkSection, Vec3};

use super::part::{ColourSlot, Part};

/// Shrinks the shoulder girdle so that it ends inside the arms' capsules, which show the side colours.
const GIRDLE_RADIUS_FACTOR: f32 = 0.85;

/// Returns flattened capsules with the width and depth of `sections`, joined to the shoulder `girdle`.
pub fn create_trunk(sections: [TrunkSection; 3], girdle: Option<&BodyCapsule>) -> Vec<Part> {
    let [mut pelvis, waist, chest] = sections;
    // A sphere as wide as the hips would otherwise extend below the model's capsules.
    pelvis.centre = pelvis.centre.with_offset(Vec3::y() * pelvis.lateral_offset);
    let get_half_width = |section: TrunkSection| section.radius + section.lateral_offset;
    let depth_ratio = chest.radius / get_half_width(chest);
    let create_part = |ends, radii| Part { ends, radii, flattening: None, colour_slot: ColourSlot::Trunk };
    let mut parts = Vec::from([[pelvis, waist], [waist, chest]].map(|pair| {
        create_part(pair.map(|section| section.centre), pair.map(get_half_width))
            .flatten(Vec3::z(), depth_ratio)
    }));
    for (shoulder, radius) in girdle.iter().flat_map(|girdle| girdle.ends.into_iter().zip(girdle.radii)) {
        let radii = [get_half_width(chest), radius * GIRDLE_RADIUS_FACTOR];
        parts.push(create_part([chest.centre, shoulder], radii).flatten(Vec3::z(), depth_ratio));
    }
    parts
}
