//! Conversions to and from the types of the `bvh_anim` crate.

use bvh_anim::{Bvh, ChannelType};
use gambol_motion::{Axis, Channel, Clip, Joint, Skeleton, Vec3};

use super::poses::{ChannelMap, PoseBuffer};
use super::{PositionMode, to_bytes};
use crate::{Diagnostic, text};

/// A clip that converts to and from [`bvh_anim::Bvh`] with `TryFrom`.
#[derive(Clone, Debug, PartialEq)]
pub struct BvhClip(pub Clip);

impl From<Clip> for BvhClip {
    fn from(clip: Clip) -> Self {
        Self(clip)
    }
}

impl From<BvhClip> for Clip {
    fn from(clip: BvhClip) -> Self {
        clip.0
    }
}

impl TryFrom<&Bvh> for BvhClip {
    type Error = Diagnostic;

    fn try_from(bvh: &Bvh) -> Result<Self, Diagnostic> {
        let (mut joints, mut joint_indices, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for joint in bvh.joints() {
            let (data, index) = (joint.data(), joints.len());
            let name = String::from_utf8_lossy(data.name().as_ref());
            let parent = data.parent_index().and_then(|parent| joint_indices.get(parent).copied());
            let channels = data.channels().iter().map(|channel| convert_channel(channel.channel_type()));
            let offset = Vec3::from(<[f32; 3]>::from(*data.offset()));
            columns.extend(channels.clone().map(|channel| (index, channel)));
            joints.push(Joint { channels: channels.take(9).collect(), ..Joint::new(&*name, parent, offset) });
            joints.extend(
                data.end_site().map(|&offset| Joint::end_site(index, &name, <[f32; 3]>::from(offset).into())),
            );
            joint_indices.push(index);
        }
        let skeleton = Skeleton::new(joints).map_err(Diagnostic::new)?;
        let columns = ChannelMap::new(skeleton.into(), &columns, PositionMode::Replace);
        let mut poses = PoseBuffer::zeroed(&columns, 0);
        let rows: Vec<f64> =
            bvh.frames().flat_map(|frame| frame.as_slice()).map(|&value| value.into()).collect();
        if columns.channel_count() == 0 || rows.len() != columns.channel_count() * bvh.num_frames() {
            return Err(Diagnostic::new("the rows do not have one value per channel"));
        }
        poses.extend(&rows);
        let frame_rate = text::parse_frame_rate(&bvh.frame_time().as_secs_f32().to_string());
        poses.into_clip(frame_rate.unwrap_or(0.0)).map(Self).map_err(Diagnostic::new)
    }
}

/// Fails for clips that `bvh_anim` cannot represent, such as those with two roots, scales, or a name with a
/// space or a colon.
impl TryFrom<&BvhClip> for Bvh {
    type Error = Diagnostic;

    fn try_from(BvhClip(clip): &BvhClip) -> Result<Self, Diagnostic> {
        let bvh = bvh_anim::from_bytes(to_bytes(clip).map_err(Diagnostic::new)?).map_err(Diagnostic::new)?;
        let skeleton = clip.skeleton();
        let is_missing = |&joint: &usize| {
            let name = skeleton.name(joint).as_bytes();
            !skeleton.is_end(joint) && !bvh.joints().any(|converted| converted.data().name() == name)
        };
        match (0..skeleton.joint_count()).find(is_missing) {
            Some(joint) => {
                Err(Diagnostic::new(format!("bvh_anim cannot represent joint {:?}", skeleton.name(joint))))
            }
            None => Ok(bvh),
        }
    }
}

fn convert_channel(channel_type: ChannelType) -> Channel {
    let axis = match channel_type.axis() {
        bvh_anim::Axis::X => Axis::X,
        bvh_anim::Axis::Y => Axis::Y,
        bvh_anim::Axis::Z => Axis::Z,
    };
    if channel_type.is_rotation() { Channel::Rotation(axis) } else { Channel::Position(axis) }
}
