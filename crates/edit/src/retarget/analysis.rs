//! The analysed source or target of a retargeting.

use std::sync::Arc;

use gambol_motion::math::angle_between;
use gambol_motion::{Channel, Clip, Contacts, Floor, Limb, LimbKind, Rig, Skeleton, Take, Vec3};

use super::RetargetError;
use super::anatomy::Anatomy;

#[derive(Clone, Debug)]
pub(super) struct RetargetRig {
    pub skeleton: Arc<Skeleton>,
    pub rig: Arc<Rig>,
    pub anatomy: Anatomy,
    /// The floor detected in the take's own motion.
    floor: Floor,
}

impl RetargetRig {
    pub fn from_take(take: &Take, contacts: &Contacts) -> Result<Self, RetargetError> {
        if take.rig.limbs.first().is_none_or(|limb| limb.kind != LimbKind::Leg) {
            return Err(RetargetError::NoLegs(take.name.clone()));
        }
        if let Some(frame) = take.clip.poses().position(|pose| !pose.is_finite()) {
            return Err(RetargetError::Gap { name: take.name.clone(), frame });
        }
        let floor = Floor::detect(&take.clip, &take.rig, contacts);
        let anatomy = Anatomy::estimate(take, contacts, &floor);
        Ok(Self { skeleton: take.clip.skeleton().clone(), rig: take.rig.clone(), anatomy, floor })
    }

    /// Computes the midpoint of the hip joints; `position` returns the position of a joint.
    pub fn compute_hip_centre(&self, position: impl Fn(usize) -> Vec3) -> Vec3 {
        (position(self.rig.limbs[0].upper) + position(self.rig.limbs[1].upper)) / 2.0
    }

    /// Whether the file has rotation channels for `joint`. A joint without any is only an offset.
    pub fn has_rotation_channels(&self, joint: usize) -> bool {
        self.skeleton.channels(joint).iter().any(|channel| matches!(channel, Channel::Rotation(_)))
    }

    /// Finds the joint that carries the pelvis rotation: the highest ancestor near the pelvis that is
    /// animated in `clip`. A 3ds Max Biped parents its legs to the spine, so this is not always the rig's
    /// pelvis.
    pub fn find_pelvis_rotation_joint(&self, clip: &Clip) -> usize {
        let (rig, rotations) = (&self.rig, clip.rotations());
        let is_near_pelvis = |&joint: &usize| {
            joint >= rig.pelvis_height_joint
                && (self.anatomy.position(joint) - self.anatomy.position(rig.pelvis)).norm()
                    < 0.1 * rig.height
        };
        let is_animated = |&joint: &usize| {
            let has_rotated =
                |frame: usize| angle_between(rotations[frame][joint], rotations[0][joint]) > 1e-3;
            self.has_rotation_channels(joint)
                && (clip.frame_count() < 2 || clip.sample_frame_indices(8).any(has_rotated))
        };
        self.skeleton
            .ancestors(rig.pelvis)
            .take_while(is_near_pelvis)
            .filter(is_animated)
            .last()
            .unwrap_or(rig.pelvis)
    }

    /// The height of the floor under the take's own motion, in metres.
    pub fn floor_height(&self) -> f32 {
        self.floor.sole_height - self.anatomy.sole_height
    }

    /// Computes the mean hip-to-ankle length of the legs, in metres.
    pub fn compute_leg_length(&self) -> f32 {
        let length = |leg: &Limb| (self.anatomy.position(leg.upper) - self.anatomy.position(leg.end)).norm();
        self.rig.legs().map(length).sum::<f32>() / self.rig.legs().count() as f32
    }
}
