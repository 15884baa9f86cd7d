//! Conversion of a clip for another program: trimming, frame rate, coordinate system, joints, channels and
//! root motion.
//!
//! Unlike the rest of this crate, a [`Conversion`] takes a take in its file's coordinate system, and changes
//! only what the options specify.

mod channels;
mod error;
mod joints;
mod mirror;
mod reference_pose;
mod root;

use std::ops::Range;

pub use channels::{ChannelSet, RotationOrder};
pub use error::{ConvertError, ConvertWarning};
use gambol_motion::{
    Axis, Clip, CoordinateSystem, NativeTake, Pose, SkeletonEdit, Take, Time, TimeRange, Unit,
};
pub use joints::Rename;
pub use mirror::mirror_take;
pub use root::{RootMotion, extract_root_motion, move_start_to_origin, strip_root_motion};

use crate::retarget::compute_t_pose;

/// The changes to apply, in field order. The default applies none.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConvertOptions {
    /// Swaps left and right.
    pub mirror: bool,
    /// The new rest pose, which identity rotations represent afterwards.
    pub rest_pose: Option<RestPose>,
    /// Removes a synthetic rest frame.
    pub drop_rest_frame: bool,
    /// Frames per second to resample to.
    pub frame_rate: Option<f64>,
    /// Moves the motion to start at the origin, facing forward.
    pub origin: bool,
    /// Whether root motion is extracted or stripped.
    pub root_motion: Option<RootMotion>,
    /// Cutoff period of the root trajectory's low-pass filter. Faster sway stays in the body.
    pub root_smoothing: Time,
    /// Joints to remove with their descendants. `*` in a name is a wildcard.
    pub drop: Vec<String>,
    /// Joints to remove while their descendants keep their world motion.
    pub dissolve: Vec<String>,
    /// New names, applied simultaneously, so that two names can be swapped.
    pub renames: Vec<Rename>,
    /// The channel set of the joints.
    pub channels: Option<ChannelSet>,
    /// The order of every joint's rotation channels.
    pub rotation_order: Option<RotationOrder>,
    /// A positive scale factor for the skeleton and its root motion.
    pub scale: Option<f32>,
    /// The result's unit.
    pub unit: Option<Unit>,
    /// The result's up axis.
    pub up: Option<Axis>,
}

impl Default for ConvertOptions {
    fn default() -> Self {
        Self {
            mirror: false,
            rest_pose: None,
            drop_rest_frame: false,
            frame_rate: None,
            origin: false,
            root_motion: None,
            root_smoothing: Time::Seconds(1.25),
            drop: Vec::new(),
            dissolve: Vec::new(),
            renames: Vec::new(),
            channels: None,
            rotation_order: None,
            scale: None,
            unit: None,
            up: None,
        }
    }
}

/// The source of a new rest pose.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RestPose {
    /// A T-pose that is built from the rig.
    TPose,
    /// A frame of the clip itself.
    AtTime(Time),
    /// The first frame of another clip with the same joints.
    #[serde(skip)]
    FromTake(Box<Take>),
}

/// A converted clip.
#[derive(Clone, Debug)]
pub struct ConvertResult {
    /// The converted take, in the coordinate system that the options specify.
    pub take: NativeTake,
    /// The options that could not be applied exactly.
    pub warnings: Vec<ConvertWarning>,
}

/// A clip from which converted time ranges can be extracted.
pub struct Conversion<'a> {
    take: NativeTake,
    options: &'a ConvertOptions,
}

impl<'a> Conversion<'a> {
    /// Applies the changes that depend on the whole clip.
    pub fn new(take: NativeTake, options: &'a ConvertOptions) -> Result<Self, ConvertError> {
        if let Some(scale) = options.scale.filter(|scale| !(scale.is_finite() && *scale > 0.0)) {
            return Err(ConvertError::InvalidScale(scale));
        }
        if !options.mirror && options.rest_pose.is_none() {
            return Ok(Self { take, options });
        }
        let mut take = take.into_take();
        let rest_pose =
            options.rest_pose.as_ref().map(|source| build_rest_pose(&take, source)).transpose()?;
        if options.mirror {
            take.edit_root_motion(|take| *take = mirror_take(take));
        }
        if let Some(rest_pose) = rest_pose {
            set_rest_pose(&mut take, &rest_pose)?;
        }
        Ok(Self { take: take.into(), options })
    }

    /// Returns a converted copy of `range`, for splitting a long take.
    pub fn convert_range(&self, range: TimeRange) -> Result<ConvertResult, ConvertError> {
        let (frames, warning) = self.resolve_frame_range(range)?;
        apply_remaining_options(NativeTake(self.take.0.slice(frames)), self.options, warning)
    }

    /// Like [`Self::convert_range`], without a copy if `range` covers the whole clip.
    pub fn into_converted_range(self, range: TimeRange) -> Result<ConvertResult, ConvertError> {
        match self.resolve_frame_range(range)? {
            (frames, warning) if frames.len() == self.take.0.clip.frame_count() => {
                apply_remaining_options(self.take, self.options, warning)
            }
            _ => self.convert_range(range),
        }
    }

    fn resolve_frame_range(
        &self,
        range: TimeRange,
    ) -> Result<(Range<usize>, Option<ConvertWarning>), ConvertError> {
        let start = range.start.map_or(Ok(0), |start| resolve_frame(&self.take.0.clip, start))?;
        let (mut end, mut warning) = (self.take.0.clip.frame_count(), None);
        if let Some(time) = range.end {
            let last_frame = time.to_frames(self.take.0.clip.frame_rate()).round();
            if last_frame < start as f64 {
                return Err(ConvertError::ReversedRange {
                    start: range.start.unwrap_or(Time::Frames(0.0)),
                    end: time,
                });
            }
            warning =
                (last_frame >= end as f64).then(|| ConvertWarning::EndClamped(time, end.saturating_sub(1)));
            end = end.min((last_frame as usize).saturating_add(1));
        }
        let first_frame = usize::from(self.take.0.has_rest_frame && self.options.drop_rest_frame);
        Ok((start.max(first_frame)..end, warning))
    }
}

fn apply_remaining_options(
    mut take: NativeTake,
    options: &ConvertOptions,
    warning: Option<ConvertWarning>,
) -> Result<ConvertResult, ConvertError> {
    let mut warnings = Vec::from_iter(warning);
    let smoothing_seconds = options.root_smoothing.to_seconds(take.0.clip.frame_rate());
    if let Some(frame_rate) = options.frame_rate {
        take.resample(frame_rate)?;
    }
    if options.origin || options.root_motion.is_some() {
        let mut standard = take.into_take();
        if options.origin {
            move_start_to_origin(&mut standard);
        }
        match options.root_motion {
            Some(RootMotion::Extract) => extract_root_motion(&mut standard, smoothing_seconds)?,
            Some(RootMotion::Strip) => strip_root_motion(&mut standard, smoothing_seconds),
            None => {}
        }
        take = standard.into();
    }
    if !options.drop.is_empty() || !options.dissolve.is_empty() {
        joints::remove_joints(&mut take, &options.drop, &options.dissolve)?;
    }
    if !options.renames.is_empty() {
        edit_joints(&mut take, |clip| joints::rename_joints(clip, &options.renames, &mut warnings))?;
    }
    let space = take.0.space;
    take.convert_coordinate_system(CoordinateSystem {
        unit: options.unit.unwrap_or(space.unit),
        up: options.up.unwrap_or(space.up),
    });
    if let Some(set) = options.channels {
        edit_joints(&mut take, |clip| channels::select_channels(clip, set))?;
    }
    if let Some(order) = options.rotation_order {
        edit_joints(&mut take, |clip| channels::set_rotation_order(clip, order))?;
    }
    if let Some(factor) = options.scale {
        take.scale(factor);
    }
    Ok(ConvertResult { take, warnings })
}

/// Applies an `edit` that keeps the hierarchy and the joints' axes.
fn edit_joints(
    take: &mut NativeTake,
    edit: impl FnOnce(Clip) -> Result<Clip, ConvertError>,
) -> Result<(), ConvertError> {
    let (joint_count, empty_clip) = (take.0.clip.skeleton().joint_count(), take.0.clip.to_empty());
    let clip = edit(std::mem::replace(&mut take.0.clip, empty_clip))?;
    take.replace_skeleton(clip, &SkeletonEdit::from_appended_joints(joint_count, joint_count));
    Ok(())
}

fn set_rest_pose(take: &mut Take, rest_pose: &Pose) -> Result<(), ConvertError> {
    let world_transforms = take.clip.skeleton().compute_world_transforms(rest_pose.view());
    let edit = SkeletonEdit {
        axis_rotations: world_transforms.iter().map(|world| world.rotation.inverse()).collect(),
        ..SkeletonEdit::from_appended_joints(world_transforms.len(), world_transforms.len())
    };
    take.replace_skeleton(take.clip.with_rest_pose(rest_pose.view())?, &edit);
    Ok(())
}

fn resolve_frame(clip: &Clip, time: Time) -> Result<usize, ConvertError> {
    let frame = time.to_frames(clip.frame_rate()).round();
    let error =
        ConvertError::TimeOutOfRange { time, frame_count: clip.frame_count(), seconds: clip.duration() };
    (0.0..clip.frame_count() as f64).contains(&frame).then_some(frame as usize).ok_or(error)
}

/// Builds the pose that `source` specifies, at the origin and facing forward.
pub fn build_rest_pose(take: &Take, source: &RestPose) -> Result<Pose, ConvertError> {
    let skeleton = take.clip.skeleton();
    let mut pose = match source {
        RestPose::TPose => compute_t_pose(take).ok_or(ConvertError::NotBiped)?,
        RestPose::AtTime(time) => take.clip.pose(resolve_frame(&take.clip, *time)?).to_pose(),
        RestPose::FromTake(other) => {
            let (other_pose, mut pose) =
                (other.clip.sample(0.0), reference_pose::compute_reference_pose(&take.clip));
            let has_same_names = skeleton.names() == other.clip.skeleton().names();
            for joint in (0..skeleton.joint_count()).filter(|&joint| !skeleton.is_end(joint)) {
                let other_joint =
                    if has_same_names { joint } else { other.clip.skeleton().find(skeleton.name(joint))? };
                pose.rotations[joint] = other_pose.rotations[other_joint];
                if skeleton.is_descendant_of(take.rig.pelvis, joint) {
                    pose.translations[joint] = other_pose.translations[other_joint];
                }
            }
            pose
        }
    };
    root::move_pose_to_origin(&take.rig, skeleton, &mut pose.view_mut());
    Ok(pose)
}

#[cfg(test)]
mod tests;
