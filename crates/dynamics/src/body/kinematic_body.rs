//! Resolves a scene's collision groups and anchors against the character's body model.

use std::sync::Arc;

use gambol_motion::{
    AnatomicalPart, AttachmentFrame, BodyCapsule, BodyModel, Contacts, Floor, LimbKind, Side, Take,
    Transform, Vec3,
};

use crate::error::{Error, SceneTable};
use crate::scene::{Anchor, BodyPart, CollisionGroup};

/// Distance in metres at the reference height from a planted foot's lowest joint down to the floor collider.
const FLOOR_CLEARANCE: f32 = 0.005;

/// The time-invariant data of a character.
#[derive(Clone, Debug)]
pub struct KinematicBody {
    /// The character, with no frames.
    pub take: Take,
    /// The floor's height.
    pub floor_height: f32,
    /// The capsules that collide, with their groups.
    pub capsules: Vec<(CollisionGroup, BodyCapsule)>,
    model: Arc<BodyModel>,
}

impl KinematicBody {
    pub fn from_take(take: &Take) -> Result<Self, Error> {
        let (clip, rig) = (&take.clip, &take.rig);
        if clip.is_empty() {
            return Err(Error::NoFrames);
        }
        let floor_height = Floor::detect(clip, rig, &Contacts::detect(clip, rig)).sole_height
            - FLOOR_CLEARANCE * rig.scale();
        let model = take.body_model();
        let assign_group = |capsule: &BodyCapsule| {
            let group = match capsule.part {
                AnatomicalPart::Pelvis | AnatomicalPart::Spine | AnatomicalPart::Girdle => {
                    CollisionGroup::Trunk
                }
                AnatomicalPart::Neck | AnatomicalPart::Head => CollisionGroup::Head,
                AnatomicalPart::UpperBone | AnatomicalPart::LowerBone | AnatomicalPart::Extremity => {
                    match rig.limbs[model.segments[capsule.segment].limb?].kind {
                        LimbKind::Leg => CollisionGroup::Legs,
                        LimbKind::Arm | LimbKind::FrontLeg => CollisionGroup::Arms,
                    }
                }
                // These are the bones that chains simulate, which would collide with their own capsules.
                AnatomicalPart::Tail | AnatomicalPart::Digit | AnatomicalPart::Other => return None,
            };
            Some((group, *capsule))
        };
        let capsules = model.shape.capsules.iter().filter_map(assign_group).collect();
        Ok(Self { take: take.with_clip(clip.to_empty()), floor_height, capsules, model })
    }

    pub fn scale(&self) -> f32 {
        self.take.rig.scale()
    }

    fn find_part_frame(&self, part: BodyPart) -> Option<AttachmentFrame> {
        let shape = &self.model.shape;
        let (is_hind_limb, side) = match part {
            BodyPart::Head => return shape.head,
            BodyPart::Chest => return shape.chest,
            BodyPart::Pelvis => return shape.pelvis,
            BodyPart::LeftHand => (false, Side::Left),
            BodyPart::RightHand => (false, Side::Right),
            BodyPart::LeftFoot => (true, Side::Left),
            BodyPart::RightFoot => (true, Side::Right),
        };
        (self.take.rig.limbs.iter().zip(&shape.extremities))
            .find(|(limb, _)| (limb.kind == LimbKind::Leg) == is_hind_limb && limb.side == side)
            .map(|(_, extremity)| extremity.frame)
    }

    /// Returns the length scale of a system attached to `anchor`.
    pub fn compute_anchor_scale(&self, anchor: &Anchor) -> f32 {
        if anchor.is_on_body() { self.scale() } else { 1.0 }
    }

    /// Resolves an anchor to an attachment frame. `table` is the context for errors.
    pub fn resolve_anchor(&self, anchor: &Anchor, table: &SceneTable) -> Result<AttachmentFrame, Error> {
        table.check_range("offset", anchor.offset, [-1e4, 1e4])?;
        let base = match (anchor.part, &anchor.joint) {
            (Some(_), Some(_)) => {
                return Err(table.build_error("part", "`part` and `joint` are mutually exclusive"));
            }
            (Some(part), None) => self.find_part_frame(part).ok_or_else(|| {
                table.build_error(
                    "part",
                    "the rig analysis did not find this part; set `joint`, \
                         or specify the parts with the `rig` option",
                )
            })?,
            (None, Some(name)) => AttachmentFrame::from_joint(
                self.take.clip.skeleton().find(name).map_err(|error| table.build_error("joint", error))?,
            ),
            (None, None) => AttachmentFrame { joint: None, local: Transform::default() }
                .with_offset(Vec3::y() * self.floor_height),
        };
        Ok(base.with_offset(Vec3::from(anchor.offset) * self.compute_anchor_scale(anchor)))
    }
}
