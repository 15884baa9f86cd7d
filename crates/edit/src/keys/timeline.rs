//! Evaluates the interpolated key poses at any time.

use gambol_motion::math::{interpolate_hermite, slerp};
use gambol_motion::{PoseMut, Take};

use super::key_pose::{JointVelocities, KeyPose};
use super::planted::PlantedFoot;
use super::squad::interpolate_squad;
use super::{FootMode, Interpolation, KeyframeSequence, RotationInterpolation, VelocityCurve};
use crate::ik::settings::{KeyContext, SettingError, check_range, reject_setting};

/// A time within this tolerance of a key snaps to the key. It determines the frame on which a step occurs.
const KEY_TIME_TOLERANCE_SECONDS: f64 = 1e-7;

pub(super) struct Timeline<'a> {
    base: &'a Take,
    keys: Vec<KeyPose>,
    /// One per pair of consecutive keys.
    segments: Vec<Segment<'a>>,
}

struct Segment<'a> {
    interpolation: Interpolation,
    rotation_interpolation: RotationInterpolation,
    ease: &'a VelocityCurve,
    /// The tangents at both keys.
    tangents: [JointVelocities; 2],
    planted_feet: Vec<PlantedFoot<'a>>,
}

impl<'a> Timeline<'a> {
    pub fn new(
        sequence: &'a KeyframeSequence,
        keys: Vec<KeyPose>,
        base: &'a Take,
    ) -> Result<Self, SettingError> {
        let tangent_scale =
            1.0 - f64::from(check_range("tension", sequence.tension, [-1.0, 1.0]).with_key("tension")?);
        let cardinal_tangents = |key_index: usize| {
            let neighbours = &keys[key_index.saturating_sub(1)..keys.len().min(key_index + 2)];
            let poses: Vec<_> = neighbours.iter().map(|key| key.pose.view()).collect();
            JointVelocities::from_poses(
                &poses,
                (neighbours[neighbours.len() - 1].seconds - neighbours[0].seconds) / tangent_scale,
            )
        };
        let interpolation_of =
            |key_index: usize| sequence.keys[key_index].interpolation.unwrap_or(sequence.interpolation);
        for (index, key) in sequence.keys.iter().enumerate() {
            let mut adjacent_segments = index.saturating_sub(1)..(index + 1).min(keys.len() - 1);
            if key.velocity.len() + key.spin.len() > 0
                && !adjacent_segments
                    .any(|segment_index| interpolation_of(segment_index) == Interpolation::Hermite)
            {
                let table = if key.spin.is_empty() { "velocity" } else { "spin" };
                let error = reject_setting(
                    "tangents require Hermite interpolation; set `interpolation = \"hermite\"`",
                );
                return error.with_key(table).with_key(index).with_key("key");
            }
        }
        let build_segment = |(index, pair): (usize, &[KeyPose])| {
            let (key, interpolation) = (&sequence.keys[index], interpolation_of(index));
            let default_rotation_interpolation = if interpolation == Interpolation::Linear {
                RotationInterpolation::Slerp
            } else {
                RotationInterpolation::Squad
            };
            let tangents_at = |key_index: usize| match interpolation {
                Interpolation::Hermite => keys[key_index].tangents.clone(),
                _ => cardinal_tangents(key_index),
            };
            let mut planted_feet = PlantedFoot::find_all(base, [pair[0].pose.view(), pair[1].pose.view()]);
            // An explicit tangent that moves a foot, as at the start of a jump, disables its lock.
            let skeleton = base.clip.skeleton();
            let tangent_joint_names = sequence.keys[index..=index + 1]
                .iter()
                .flat_map(|key| key.velocity.keys().chain(key.spin.keys()));
            let driven_joints: Vec<usize> =
                tangent_joint_names.filter_map(|name| skeleton.find(name).ok()).collect();
            let is_driven = |foot: &PlantedFoot<'_>| {
                driven_joints.iter().any(|&joint| skeleton.is_descendant_of(foot.leg.end, joint))
            };
            planted_feet.retain(|foot| sequence.feet == FootMode::Planted && !is_driven(foot));
            Segment {
                interpolation,
                rotation_interpolation: key
                    .rotations
                    .or(sequence.rotations)
                    .unwrap_or(default_rotation_interpolation),
                ease: key.ease.as_ref().unwrap_or(&sequence.ease),
                tangents: [index, index + 1].map(tangents_at),
                planted_feet,
            }
        };
        let segments = keys.windows(2).enumerate().map(build_segment).collect();
        Ok(Self { base, keys, segments })
    }

    /// The time of the last key.
    pub fn duration(&self) -> f64 {
        self.keys.last().map_or(0.0, |key| key.seconds)
    }

    /// Writes the pose at `seconds`, clamped to the first and last key.
    pub fn sample(&self, seconds: f64, pose: &mut PoseMut<'_>) {
        let index = self
            .keys
            .partition_point(|key| key.seconds <= seconds + KEY_TIME_TOLERANCE_SECONDS)
            .saturating_sub(1);
        let from = &self.keys[index];
        pose.copy_from(from.pose.view());
        let is_interpolated = |segment: &&Segment<'_>| {
            segment.interpolation != Interpolation::Step
                && seconds > from.seconds + KEY_TIME_TOLERANCE_SECONDS
        };
        let Some(segment) = self.segments.get(index).filter(is_interpolated) else { return };

        let to = &self.keys[index + 1];
        let duration = to.seconds - from.seconds;
        let (t, duration) =
            (segment.ease.compute_progress((seconds - from.seconds) / duration) as f32, duration as f32);
        let tangents = segment.tangents.each_ref();
        for joint in 0..pose.rotations.len() {
            let [start, end] = [from, to].map(|key| key.pose.view().local(joint));
            pose.translations[joint] = match segment.interpolation {
                Interpolation::Linear => start.position + (end.position - start.position) * t,
                _ => interpolate_hermite(
                    [start.position, end.position],
                    tangents.map(|tangent| tangent.linear[joint] * duration),
                    t,
                ),
            };
            pose.rotations[joint] = match segment.rotation_interpolation {
                RotationInterpolation::Slerp => slerp(start.rotation, end.rotation, t),
                RotationInterpolation::Squad => interpolate_squad(
                    [start.rotation, end.rotation],
                    tangents.map(|tangent| tangent.angular[joint] * duration),
                    t,
                ),
            };
        }
        let skeleton = self.base.clip.skeleton();
        for foot in &segment.planted_feet {
            self.base.rig.translate_pelvis(
                skeleton,
                pose,
                foot.compute_hip_correction(skeleton, pose.view(), t),
            );
        }
        segment.planted_feet.iter().for_each(|foot| foot.apply_lock(skeleton, pose, t));
    }
}
