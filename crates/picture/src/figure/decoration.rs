//! Faces, ears and shoes, placed in the frames of the body model. Sizes are in metres at the reference height.

use gambol_motion::{AttachmentFrame, Side, Sole, Vec3};

use super::part::{ColourSlot, Part};

/// A sphere's centre as left, up and forward offsets in a frame, and its radius.
type Sphere = ([f32; 3], f32);

fn create_part(ends: [(AttachmentFrame, Sphere); 2], scale: f32, colour_slot: ColourSlot) -> Part {
    Part {
        ends: ends.map(|(frame, (offset, _))| frame.with_offset(Vec3::from(offset) * scale)),
        radii: ends.map(|(_, (_, radius))| radius * scale),
        flattening: None,
        colour_slot,
    }
}

/// A biped's visor, which shows the head's facing direction.
pub fn create_visor(head: AttachmentFrame, scale: f32) -> Part {
    create_part([(head, ([0.0, -0.01, 0.03], 0.083)); 2], scale, ColourSlot::Face).flatten(Vec3::y(), 0.42)
}

/// A quadruped's nose, eyes and ears.
pub fn create_animal_face(head: AttachmentFrame, scale: f32) -> impl Iterator<Item = Part> {
    let create_spot = |sphere| create_part([(head, sphere); 2], scale, ColourSlot::Face);
    let eyes_and_ears = [-1.0, 1.0].map(|side| {
        let ear = [([side * 0.047, 0.066, -0.015], 0.035), ([side * 0.066, 0.15, -0.022], 0.01)];
        [
            create_spot(([side * 0.043, 0.031, 0.077], 0.014)),
            create_part(ear.map(|sphere| (head, sphere)), scale, ColourSlot::Trunk).flatten(Vec3::z(), 0.55),
        ]
    });
    eyes_and_ears.into_iter().flatten().chain([create_spot(([0.0, -0.012, 0.211], 0.019))])
}

/// A shoe that stands on `sole` and meets the shank at `ankle`, where the radius is `ankle_radius` metres.
pub fn create_shoe(
    sole: &Sole,
    ankle: AttachmentFrame,
    ankle_radius: f32,
    side: Side,
    scale: f32,
) -> [Part; 4] {
    let Sole { heel, toes, length, .. } = *sole;
    let create_piece = |ends| create_part(ends, scale, ColourSlot::Limb(side));
    let ball = (heel, ([0.0, 0.025, length / scale], 0.044));
    [
        create_piece([(heel, ([0.0, 0.034, -0.022], 0.036)), (ankle, ([0.0; 3], ankle_radius / scale))]),
        create_piece([
            (heel, ([0.0, 0.05, 0.0], 0.038)),
            (heel, ([0.0, 0.028, length / scale - 0.02], 0.027)),
        ]),
        create_piece([(heel, ([0.0, 0.023, -0.02], 0.038)), ball]).flatten(Vec3::y(), 0.6),
        create_piece([(toes, ([0.0, 0.018, 0.042], 0.032)), ball]).flatten(Vec3::y(), 0.58),
    ]
}
