//! Builds the full pose of each key.

use std::collections::BTreeMap;
use std::path::PathBuf;

use gambol_motion::{CoordinateSystem, LimbKind, Pose, PoseRef, Take, Time, Vec3};

use super::squad::compute_rotation_delta;
use super::{FootMode, Key, KeyframeSequence};
use crate::ik::settings::{KeyContext, SettingError, build_body, check_range, reject_setting, resolve_frame};
use crate::ik::{
    Body, Dimension, IkOptions, JointDofs, Orientation, Poise, Position, Rank, Term, solve_pose,
};

/// Residuals above these are reported: metres at the reference body height, and radians.
const RESIDUAL_TOLERANCES: [f32; 2] = [0.002, 0.01];

/// The residual of an IK goal that a key pose does not satisfy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PinResidual {
    /// The zero-based index of the key in the sequence.
    pub key_index: usize,
    /// The zero-based index of the pin in the key.
    pub pin_index: usize,
    /// In metres.
    pub distance: f32,
    /// In radians.
    pub angle: f32,
}

/// Each joint's angular velocity about its local axes and linear velocity in its parent's frame, per second.
#[derive(Clone, Debug)]
pub(super) struct JointVelocities {
    pub angular: Vec<Vec3>,
    pub linear: Vec<Vec3>,
}

impl JointVelocities {
    /// The mean velocities over `poses`, which span `seconds`.
    pub fn from_poses(poses: &[PoseRef<'_>], seconds: f64) -> Self {
        let inverse_duration = if seconds > 0.0 { 1.0 / seconds as f32 } else { 0.0 };
        let differentiate = |difference: fn(PoseRef<'_>, PoseRef<'_>, usize) -> Vec3| {
            let total_difference =
                |joint| poses.windows(2).map(|pair| difference(pair[0], pair[1], joint)).sum::<Vec3>();
            (0..poses[0].rotations.len()).map(|joint| total_difference(joint) * inverse_duration).collect()
        };
        Self {
            angular: differentiate(|from, to, joint| {
                compute_rotation_delta(from.rotations[joint], to.rotations[joint])
            }),
            linear: differentiate(|from, to, joint| to.translations[joint] - from.translations[joint]),
        }
    }
}

pub(super) struct KeyPose {
    pub seconds: f64,
    pub pose: Pose,
    /// Its Hermite tangents.
    pub tangents: JointVelocities,
}

struct KeyPoseBuilder<'a> {
    sequence: &'a KeyframeSequence,
    base: &'a Take,
    takes: &'a BTreeMap<PathBuf, Take>,
    body: Body,
    frame_rate: f64,
}

pub(super) fn build_key_poses(
    sequence: &KeyframeSequence,
    base: &Take,
    takes: &BTreeMap<PathBuf, Take>,
    frame_rate: f64,
) -> Result<(Vec<KeyPose>, Vec<PinResidual>), SettingError> {
    let builder =
        KeyPoseBuilder { sequence, base, takes, body: build_body(base, &sequence.joints)?, frame_rate };
    let (mut keys, mut residuals): (Vec<KeyPose>, _) = (Vec::new(), Vec::new());
    for (index, key) in sequence.keys.iter().enumerate() {
        let mut key_pose = builder.build_pose(key, keys.last()).with_key(index).with_key("key")?;
        residuals.extend(
            builder.solve_pins(index, &mut key_pose.pose).with_key("pin").with_key(index).with_key("key")?,
        );
        keys.push(key_pose);
    }
    Ok((keys, residuals))
}

impl KeyPoseBuilder<'_> {
    fn build_pose(&self, key: &Key, previous: Option<&KeyPose>) -> Result<KeyPose, SettingError> {
        let (base, skeleton) = (self.base, self.base.clip.skeleton());
        let seconds = key.at.to_seconds(self.frame_rate);
        if seconds < 0.0 || previous.is_some_and(|previous| seconds <= previous.seconds) {
            return reject_setting(format!(
                "invalid key time {}; times must be strictly increasing and at least 0s",
                key.at
            ))
            .with_key("at");
        }
        let (mut pose, mut tangents) = match key.frame {
            Some(frame) => self.sample_clip(key, frame, previous)?,
            None if key.clip.is_some() || key.align => {
                let field = if key.align { "align" } else { "clip" };
                return reject_setting(format!("`{field}` requires a `frame`, such as `frame = \"10f\"`"))
                    .with_key(field);
            }
            None => {
                let pose = previous.map_or_else(|| self.build_rest_pose(), |previous| previous.pose.clone());
                let tangents = JointVelocities::from_poses(&[pose.view()], 0.0);
                (pose, tangents)
            }
        };
        for (name, angles) in &key.angles {
            let joint = skeleton.find(name).with_key(name).with_key("angles")?;
            pose.rotations[joint] = skeleton.rest_pose().rotations[joint] * angles.to_standard(base, joint);
        }
        let vectors = [
            ("positions", &key.positions, &mut pose.translations),
            ("velocity", &key.velocity, &mut tangents.linear),
        ];
        for (table, entries, values) in vectors {
            for (name, vector) in entries {
                let joint = skeleton.find(name).with_key(name).with_key(table)?;
                values[joint] = vector.to_standard(base.space).with_key(name).with_key(table)?;
            }
        }
        for (name, &spin) in &key.spin {
            let (joint, spin) = (skeleton.find(name).with_key(name).with_key("spin")?, Vec3::from(spin));
            check_range("spin in degrees per second", spin.norm(), [0.0, 1e5])
                .with_key(name)
                .with_key("spin")?;
            tangents.angular[joint] =
                base.space.convert_direction(CoordinateSystem::STANDARD, spin.map(f32::to_radians));
        }
        Ok(KeyPose { seconds, pose, tangents })
    }

    /// The rest rotations with the bone offsets of the clip's first frame, raised so that no foot is below
    /// the floor.
    fn build_rest_pose(&self) -> Pose {
        let (clip, rig) = (&self.base.clip, &self.base.rig);
        let mut pose = clip.skeleton().rest_pose().to_pose();
        if let Some(first) = clip.poses().next() {
            rig.body_joints[1..]
                .iter()
                .for_each(|&joint| pose.translations[joint] = first.translations[joint]);
        }
        let world = clip.skeleton().compute_world_transforms(pose.view());
        let feet = rig.legs().flat_map(|leg| leg.contact_joints());
        let min_height = feet.map(|joint| world[joint].position.y).fold(0.0, f32::min);
        rig.translate_pelvis(clip.skeleton(), &mut pose.view_mut(), -Vec3::y() * min_height);
        pose
    }

    /// Samples the pose and velocities of a clip at `frame`.
    fn sample_clip(
        &self,
        key: &Key,
        frame: Time,
        previous: Option<&KeyPose>,
    ) -> Result<(Pose, JointVelocities), SettingError> {
        let take = match key.clip.as_ref().map(|path| self.takes.get(path)) {
            None => self.base,
            Some(Some(take)) if take.has_compatible_skeleton(self.base) => take,
            Some(Some(_)) => {
                let remedy = format!("`gambol retarget` it onto {} first", self.sequence.clip.display());
                return reject_setting(format!("this clip has a different skeleton; {remedy}"))
                    .with_key("clip");
            }
            Some(None) => return reject_setting("this clip is not loaded").with_key("clip"),
        };
        let (clip, frame) = (&take.clip, resolve_frame(take, frame).with_key("frame")?);
        // Finite differences exclude the rest frame.
        let difference_frames = if take.has_rest_frame && frame < 1.0 {
            [frame; 2]
        } else {
            [
                (frame - 1.0).max(f64::from(take.has_rest_frame)),
                (frame + 1.0).min((clip.frame_count() - 1) as f64),
            ]
        };
        let mut poses = [difference_frames[0], frame, difference_frames[1]]
            .map(|frame| clip.sample(frame / clip.frame_rate()));
        if !poses.iter().all(|pose| pose.view().is_finite()) {
            return reject_setting("this frame has missing values; fill them with `gambol clean` first")
                .with_key("frame");
        }
        if key.align {
            let (rig, skeleton) = (&self.base.rig, self.base.clip.skeleton());
            let previous_root = previous
                .map_or_default(|previous| rig.compute_root_transform(skeleton, previous.pose.view()));
            let alignment = (previous_root * rig.compute_root_transform(skeleton, poses[1].view()).inverse())
                .to_transform();
            poses
                .iter_mut()
                .for_each(|pose| rig.apply_root_transform(skeleton, &mut pose.view_mut(), alignment));
        }
        let tangents = JointVelocities::from_poses(
            &poses.each_ref().map(Pose::view),
            (difference_frames[1] - difference_frames[0]) / clip.frame_rate(),
        );
        let [_, pose, _] = poses;
        Ok((pose, tangents))
    }

    /// Solves a key's pins with whole-body IK, with unpinned feet locked.
    fn solve_pins(&self, key_index: usize, pose: &mut Pose) -> Result<Vec<PinResidual>, SettingError> {
        let (pins, skeleton) = (&self.sequence.keys[key_index].pins, self.base.clip.skeleton());
        if pins.is_empty() {
            return Ok(Vec::new());
        }
        let world = skeleton.compute_world_transforms(pose.view());
        let (mut terms, mut pin_indices, mut pinned_joints) = (Vec::new(), Vec::new(), Vec::new());
        for (index, pin) in pins.iter().enumerate() {
            let target = pin.resolve_target(self.base).with_key(index)?;
            terms.extend(target.build_terms(world[target.joint]));
            pin_indices.resize(terms.len(), index);
            pinned_joints.push(target.joint);
        }
        for joint in
            self.base.rig.legs().map(|leg| leg.end).filter(|_| self.sequence.feet == FootMode::Planted)
        {
            if !pinned_joints.iter().any(|&pinned_joint| skeleton.is_descendant_of(pinned_joint, joint)) {
                terms.push(Term::new(Rank::Rule, Position::new(joint, world[joint].position)));
                terms.push(Term::new(Rank::Rule, Orientation { joint, goal: world[joint].rotation }));
            }
        }
        terms.extend(Poise::new(self.base, &pinned_joints).build_terms(skeleton, pose.view()));
        // An unpinned arm is fixed, so that it does not swing out as a counterweight.
        let mut body = self.body.clone();
        for arm in self.base.rig.limbs.iter().filter(|limb| limb.kind == LimbKind::Arm) {
            if !pinned_joints.iter().any(|&pinned_joint| skeleton.is_descendant_of(pinned_joint, arm.base)) {
                let joints = skeleton.find_chain(arm.base, arm.end).unwrap_or_default();
                joints.into_iter().for_each(|joint| *body.joint_mut(joint) = JointDofs::FIXED);
            }
        }
        let result = solve_pose(&body, &mut pose.view_mut(), &terms, &IkOptions::default())?;

        let mut residuals = Vec::from_fn(pins.len(), |pin_index| PinResidual {
            key_index,
            pin_index,
            distance: 0.0,
            angle: 0.0,
        });
        for ((pin_index, term), residual) in pin_indices.into_iter().zip(&terms).zip(result.misses) {
            match term.dimension() {
                Dimension::Length => residuals[pin_index].distance = residual,
                Dimension::Angle => residuals[pin_index].angle = residual,
            }
        }
        residuals.retain(|residual| {
            residual.distance > RESIDUAL_TOLERANCES[0] * self.body.scale
                || residual.angle > RESIDUAL_TOLERANCES[1]
        });
        Ok(residuals)
    }
}
