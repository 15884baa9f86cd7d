//! Selection of each joint's channels in the output file.

use std::str::FromStr;

use gambol_motion::{Axis, Channel, Channels, Clip};

use super::joints::map_joints;
use super::{ConvertError, reference_pose};

/// A rule for selecting each joint's channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChannelSet {
    /// Only the channels that the motion uses.
    Minimal,
    /// Three rotations on every joint, and three positions on roots and on joints with animated translation.
    Standard,
    /// Three positions and three rotations on every joint.
    Full,
}

/// The three axes in the order that their rotations are listed, such as `ZXY`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct RotationOrder([Axis; 3]);

impl FromStr for RotationOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let axes: Vec<Axis> = text.trim().split_inclusive(|_| true).flat_map(str::parse).collect();
        let is_permutation = text.trim().len() == 3 && Axis::ALL.iter().all(|axis| axes.contains(axis));
        is_permutation
            .then(|| Self([axes[0], axes[1], axes[2]]))
            .ok_or("expected X, Y and Z once each, such as ZXY")
    }
}

/// Changes below this fraction of the longest bone, or below twice this many radians, are rounding error.
const ROUNDING_TOLERANCE: f32 = 1e-5;

pub(super) fn select_channels(mut clip: Clip, set: ChannelSet) -> Result<Clip, ConvertError> {
    let (reference_pose, skeleton) = (reference_pose::compute_reference_pose(&clip), clip.skeleton().clone());
    let translation_tolerance =
        3.0 * ROUNDING_TOLERANCE * clip.compute_bone_lengths().into_iter().fold(0.0, f32::max);
    let select_joint_channels = |joint: usize| -> Channels {
        let is_translated = |axis: Axis| {
            let reference = reference_pose.translations[joint][axis as usize];
            clip.translations()
                .column(joint)
                .any(|translation| (translation[axis as usize] - reference).abs() > translation_tolerance)
        };
        let is_rotated = |axis: Axis| {
            clip.rotations()
                .column(joint)
                .any(|rotation| rotation.coords[axis as usize].abs() > ROUNDING_TOLERANCE)
        };
        let is_scaled = |axis: Axis| {
            clip.scales().is_some_and(|scales| scales.column(joint).any(|scale| scale[axis as usize] != 1.0))
        };
        let has_translation = skeleton.parent(joint).is_none() || Axis::ALL.into_iter().any(is_translated);
        // Rotations about two axes change all three imaginary components of a quaternion.
        let is_hinge = Axis::ALL.into_iter().filter(|&axis| is_rotated(axis)).count() <= 1;
        let is_selected = |channel: &Channel| match (*channel, set) {
            (Channel::Scale(axis), ChannelSet::Minimal) => is_scaled(axis),
            (Channel::Scale(_), _) => Axis::ALL.into_iter().any(is_scaled),
            (Channel::Position(axis), ChannelSet::Minimal) => is_translated(axis),
            (Channel::Position(_), ChannelSet::Standard) => has_translation,
            (Channel::Rotation(axis), ChannelSet::Minimal) => !is_hinge || is_rotated(axis),
            _ => true,
        };
        let mut candidates = skeleton.channels(joint).to_vec();
        candidates.extend(Channel::root_channels().into_iter().chain(Axis::ALL.map(Channel::Scale)));
        let is_first_occurrence =
            |&(index, channel): &(usize, &Channel)| !candidates[..index].contains(channel);
        candidates
            .iter()
            .enumerate()
            .filter(is_first_occurrence)
            .map(|(_, channel)| *channel)
            .filter(is_selected)
            .collect()
    };
    let channels: Vec<Channels> = (0..skeleton.joint_count())
        .map(|joint| if skeleton.is_end(joint) { Channels::new() } else { select_joint_channels(joint) })
        .collect();
    let is_fixed = |joint: usize, axis: Axis| {
        !skeleton.is_end(joint) && !channels[joint].contains(&Channel::Position(axis))
    };
    let axes = (0..skeleton.joint_count()).flat_map(|joint| Axis::ALL.map(|axis| (joint, axis)));
    let fixed_axes: Vec<(usize, Axis)> = axes.filter(|&(joint, axis)| is_fixed(joint, axis)).collect();
    for pose in clip.poses_mut() {
        for &(joint, axis) in &fixed_axes {
            pose.translations[joint][axis as usize] = reference_pose.translations[joint][axis as usize];
        }
    }
    map_joints(clip, |index, joint| {
        for axis in Axis::ALL.into_iter().filter(|&axis| is_fixed(index, axis)) {
            joint.offset[axis as usize] = reference_pose.translations[index][axis as usize];
        }
        joint.channels = channels[index].clone();
    })
}

/// Applies `order` to every joint with more than one rotation channel.
pub(super) fn set_rotation_order(clip: Clip, order: RotationOrder) -> Result<Clip, ConvertError> {
    map_joints(clip, |_, joint| {
        let is_rotation = |channel: &Channel| matches!(channel, Channel::Rotation(_));
        if joint.channels.iter().filter(|channel| is_rotation(channel)).count() > 1 {
            let other_channels = joint.channels.iter().copied().filter(|channel| !is_rotation(channel));
            joint.channels = other_channels.take(6).chain(order.0.map(Channel::Rotation)).collect();
        }
    })
}
