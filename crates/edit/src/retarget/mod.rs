//! Retargeting: transfers motion from one skeleton to another.
//!
//! A T-pose is derived for each rig from its bones and motion. Each target joint gets the world rotation of
//! its source joint relative to the T-pose, long bones are aimed exactly, root motion is scaled by the leg
//! length ratio, and the feet are locked.

mod analysis;
mod anatomy;

mod error;
mod ground_alignment;
mod ik_bones;
mod mapping;
#[cfg(test)]
mod tests;
mod transfer;
mod twist;

use std::collections::BTreeMap;

use gambol_motion::{Contacts, Pose, Take};
use serde::{Deserialize, Serialize};

use self::analysis::RetargetRig;
pub use self::error::RetargetError;
use self::mapping::JointDriver;
use self::transfer::PoseTransfer;

/// The content of a map file: the source joint that drives each target joint.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct JointMap {
    /// Target joint name to source joint name. An empty source name fixes the joint relative to its parent.
    /// Omitted joints are mapped by the rig analysis.
    pub joints: BTreeMap<String, String>,
}

/// Retargets `source` to the skeleton of `target`. The result has the source's frame rate and the target's
/// coordinate system.
pub fn retarget(source: &Take, target: &Take) -> Result<Take, RetargetError> {
    Retargeter::new(target)?.apply(source)
}

/// Computes the T-pose of a biped: standing on y = 0, facing +Z, arms out, palms down, feet flat.
pub fn compute_t_pose(take: &Take) -> Option<Pose> {
    let character = RetargetRig::from_take(take, &Contacts::detect(&take.clip, &take.rig)).ok()?;
    (!take.rig.is_quadruped()).then_some(character.anatomy.t_pose)
}

/// An analysed target, reusable for any number of clips and source skeletons, and across threads.
#[derive(Clone, Debug)]
pub struct Retargeter {
    /// The target take with no frames.
    template: Take,
    target: RetargetRig,
    /// The joint that carries the target's pelvis rotation: the pelvis or one of its ancestors.
    pelvis_rotation_joint: usize,
    /// User overrides, as target joint index and source joint name.
    overrides: Vec<(usize, Option<String>)>,
}

impl Retargeter {
    /// Analyses `target`. Frames are optional, but give a better estimate of its joints than the rest pose
    /// alone.
    ///
    /// Bone offsets that the target's own position channels corrupt are restored first; see
    /// [`Clip::restore_bone_offsets`](gambol_motion::Clip::restore_bone_offsets).
    pub fn new(target: &Take) -> Result<Self, RetargetError> {
        Self::from_reference(&target.with_restored_bone_offsets())
    }

    /// Like [`Self::new`], with the bones exactly as `target` moves them, so that results can be blended with
    /// it.
    pub fn from_reference(target: &Take) -> Result<Self, RetargetError> {
        let (clip, rig) = (&target.clip, &target.rig);
        let character = RetargetRig::from_take(target, &Contacts::detect(clip, rig))?;
        let pelvis_rotation_joint = character.find_pelvis_rotation_joint(clip);
        Ok(Self {
            template: target.with_clip(clip.to_empty()),
            target: character,
            pelvis_rotation_joint,
            overrides: Vec::new(),
        })
    }

    /// Overrides the automatic joint mapping. Source names are resolved separately in each source.
    pub fn with_map(mut self, map: &JointMap) -> Result<Self, RetargetError> {
        for (target, source) in &map.joints {
            let source = Some(source.clone()).filter(|name| !name.trim().is_empty());
            self.overrides.push((find_joint(&self.template, target)?, source));
        }
        Ok(self)
    }

    /// Retargets `source`, preserving its frames, rest frame, contacts and events, and the curves that the
    /// target can play.
    pub fn apply(&self, source: &Take) -> Result<Take, RetargetError> {
        source.check_contacts()?;
        let contacts = &*source.compute_contacts();
        let character = self.analyse_source(source, contacts)?;
        let transfer = self.create_transfer(source, &character)?;
        let mut clip = transfer.transfer_clip(&source.clip)?;
        if source.has_rest_frame {
            // Exclude the rest frame, or smoothing would spread its discontinuity into the motion.
            let frame_range = 1..clip.frame_count();
            let mut motion = clip.slice(frame_range.clone());
            transfer.align_to_ground(
                &source.clip.slice(frame_range.clone()),
                &mut motion,
                &contacts.slice(frame_range),
            );
            clip.poses_mut()
                .skip(1)
                .zip(motion.poses())
                .for_each(|(mut pose, aligned)| pose.copy_from(aligned));
        } else {
            transfer.align_to_ground(&source.clip, &mut clip, contacts);
        }
        ik_bones::update_ik_bones(&mut clip, &self.target.rig);
        let mut take = Take {
            name: source.name.clone(),
            has_rest_frame: source.has_rest_frame,
            contacts: source.contacts.clone(),
            events: source.events.clone(),
            is_cyclic: source.is_cyclic,
            animation_name: source.animation_name.clone(),
            ..self.template.with_clip(clip)
        };
        let curves = take.map_curves_from(source);
        take.curves.retain(|constant| curves.iter().all(|curve| curve.target != constant.target));
        take.curves.extend(curves);
        Ok(take)
    }

    /// Computes the joint mapping for `source`. A spine or neck joint that interpolates two source joints is
    /// listed with the nearer one.
    pub fn compute_joint_map(&self, source: &Take) -> Result<JointMap, RetargetError> {
        let character = self.analyse_source(source, &Contacts::detect(&source.clip, &source.rig))?;
        let drivers = self.create_transfer(source, &character)?.drivers.into_iter().enumerate();
        let to_name_pair = |(joint, driver): (usize, JointDriver)| {
            Some((
                self.target.skeleton.name(joint).to_owned(),
                character.skeleton.name(driver.source_joint()?).to_owned(),
            ))
        };
        Ok(JointMap { joints: drivers.filter_map(to_name_pair).collect() })
    }

    fn analyse_source(&self, source: &Take, contacts: &Contacts) -> Result<RetargetRig, RetargetError> {
        let character = RetargetRig::from_take(source, contacts)?;
        let (source_name, target_name) = (source.name.clone(), self.template.name.clone());
        match (source.rig.is_quadruped(), self.target.rig.is_quadruped()) {
            (true, false) => {
                Err(RetargetError::MorphologyMismatch { quadruped: source_name, biped: target_name })
            }
            (false, true) => {
                Err(RetargetError::MorphologyMismatch { quadruped: target_name, biped: source_name })
            }
            _ => Ok(character),
        }
    }

    fn create_transfer<'a>(
        &'a self,
        source: &Take,
        character: &'a RetargetRig,
    ) -> Result<PoseTransfer<'a>, RetargetError> {
        let mut drivers = mapping::map_joints(character, &self.target, self.pelvis_rotation_joint);
        for (joint, name) in &self.overrides {
            let source_joint = name.as_deref().map(|name| find_joint(source, name)).transpose()?;
            // An override equal to the automatic mapping keeps its aim and interpolation, so an exported map
            // round-trips.
            if source_joint != drivers[*joint].source_joint() {
                drivers[*joint] = source_joint
                    .map_or(JointDriver::Fixed, |source_joint| JointDriver::follow(*joint, source_joint));
            }
        }
        Ok(PoseTransfer {
            source: character,
            target: &self.target,
            drivers,
            leg_length_ratio: self.target.compute_leg_length() / character.compute_leg_length(),
        })
    }
}

fn find_joint(take: &Take, name: &str) -> Result<usize, RetargetError> {
    take.clip
        .skeleton()
        .find(name)
        .map_err(|joint| RetargetError::UnknownJoint { name: take.name.clone(), joint })
}
