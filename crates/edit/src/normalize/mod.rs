//! Input normalization for blends, joins and loops: converts clips to one skeleton, frame rate and floor
//! height.

mod error;
#[cfg(test)]
pub(crate) mod fixtures;
pub(crate) mod pose_math;
mod time_mapping;

use gambol_motion::{Channel, Clip, Contacts, Floor, Frames, SourceSample, Take, Vec3};
use rayon::prelude::*;

pub use self::error::SynthesisError;
pub use self::time_mapping::FrameTime;
pub(crate) use self::time_mapping::{TimeMapping, convert_positive_duration};
use crate::foot_lock::{FootLockOptions, lock_feet};
use crate::retarget::Retargeter;
use crate::transition::{MotionSegment, compute_blend_weight};

/// Minimum frame count at which a motion has a velocity at both ends.
const MIN_FRAME_COUNT: usize = 4;

/// Whether footskate cleanup is applied to a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FootLockMode {
    /// Planted feet are locked, and floor penetration is removed.
    #[default]
    Locked,
    /// Foot positions result from the blended joint rotations alone.
    Free,
}

/// Source clips converted to the skeleton, frame rate and floor height of the first, which is the reference.
pub(crate) struct NormalizedInputs<'a> {
    pub reference: &'a Take,
    sources: &'a [Take],
    pub motions: Vec<MotionSegment>,
    pub time_mappings: Vec<TimeMapping>,
    /// Minimum height of the feet, in metres.
    floor_height: f32,
}

impl<'a> NormalizedInputs<'a> {
    pub fn new(sources: &'a [Take]) -> Result<Self, SynthesisError> {
        let reference = sources.first().ok_or(SynthesisError::TooFewClips)?;
        let (mut motions, mut time_mappings) = (Vec::<MotionSegment>::new(), Vec::new());
        let mut reference_floor = None;
        let extracted: Vec<_> = sources.par_iter().map(|source| extract_motion(source, reference)).collect();
        for (source, motion) in sources.iter().zip(extracted) {
            let mut motion = motion?;
            let floor = Floor::detect(&motion.clip, &reference.rig, &motion.contacts);
            let height_offset = reference_floor.get_or_insert(floor).sole_height - floor.sole_height;
            if let Some(reference_motion) = motions.first() {
                conform_to_reference(&mut motion.clip, &reference_motion.clip, reference, height_offset);
            }
            motion.clip.make_rotations_continuous();
            time_mappings.push(TimeMapping::new(source, &motion.clip));
            motions.push(motion);
        }
        let floor_height = reference_floor
            .map_or(0.0, |floor_height| -floor_height.compute_height_correction(&reference.rig));
        Ok(Self { reference, sources, motions, time_mappings, floor_height })
    }

    /// Frames per second.
    pub fn frame_rate(&self) -> f64 {
        self.reference.clip.frame_rate()
    }

    /// Locks the feet of `motion` if `mode` is [`FootLockMode::Locked`].
    pub fn apply_foot_lock(&self, motion: &mut MotionSegment, mode: FootLockMode) {
        if mode == FootLockMode::Locked {
            let options =
                FootLockOptions { floor_height: Some(self.floor_height), ..FootLockOptions::default() };
            lock_feet(&mut motion.clip, &self.reference.rig, &motion.contacts, &options);
        }
    }

    /// Creates the contribution of the fractional `frame` of the motion with index `source`.
    pub fn create_sample(&self, source: usize, frame: f64, weight: f32) -> SourceSample {
        SourceSample { source, seconds: self.time_mappings[source].to_file_time(frame).seconds, weight }
    }

    /// Creates the contributions to the frame that lies `offset` frames after a cut from `outgoing` to
    /// `incoming`, each a motion index and a frame, with a transition of `radius` frames on each side.
    pub fn create_cut_samples(
        &self,
        outgoing: (usize, usize),
        incoming: (usize, usize),
        radius: usize,
        offset: isize,
    ) -> Vec<SourceSample> {
        let weight = match usize::try_from(offset + radius as isize) {
            Ok(frame) => compute_blend_weight(frame, 2 * radius + 1),
            Err(_) => 0.0,
        };
        let sides =
            [(outgoing, 1.0 - weight), (incoming, weight)].into_iter().filter(|&(_, weight)| weight > 0.0);
        sides
            .map(|((source, frame), weight)| self.create_sample(source, frame as f64 + offset as f64, weight))
            .collect()
    }

    /// Wraps a result in a take of the reference character. `get_samples` returns the contributions to a frame,
    /// by which curves and events follow. The contacts are kept if any were supplied.
    pub fn build_output(
        &self,
        MotionSegment { mut clip, contacts }: MotionSegment,
        get_samples: impl Fn(usize) -> Vec<SourceSample>,
    ) -> Take {
        clip.make_rotations_continuous();
        let mut take = self.reference.with_clip(clip);
        take.resample_tracks(&Vec::from_iter(self.sources), get_samples);
        take.contacts = self.sources.iter().any(|source| source.contacts.is_some()).then_some(contacts);
        take
    }
}

/// Appends `frame_range` of `source` to `motion`.
pub(crate) fn append_frames(
    motion: &mut MotionSegment,
    source: &MotionSegment,
    frame_range: std::ops::Range<usize>,
) {
    for frame in frame_range {
        motion.clip.push(source.clip.pose(frame));
        motion.contacts.0.push(&source.contacts.0[frame]);
    }
}

/// Returns the motion and contacts of a source, on the skeleton and at the frame rate of `reference`.
fn extract_motion(take: &Take, reference: &Take) -> Result<MotionSegment, SynthesisError> {
    let (name, skipped_frames) = (take.name.clone(), usize::from(take.has_rest_frame));
    let (frame_count, foot_count) = (take.clip.frame_count(), take.rig.legs().count());
    let contacts = &take.contacts;
    if frame_count < MIN_FRAME_COUNT + skipped_frames {
        return Err(SynthesisError::TooShort {
            clip: name,
            frame_count: frame_count - skipped_frames,
            min_frame_count: MIN_FRAME_COUNT,
        });
    }
    if let Some(frame) = take.clip.poses().position(|pose| !pose.is_finite()) {
        return Err(SynthesisError::Gap { clip: name, frame });
    }
    take.check_contacts()?;

    let mut clip = if std::ptr::eq(take, reference) || take.has_compatible_skeleton(reference) {
        take.clip.slice(skipped_frames..frame_count).with_skeleton(reference.clip.skeleton().clone())?
    } else {
        let retargeted = Retargeter::from_reference(reference).and_then(|retargeter| retargeter.apply(take));
        let to_error = |reason| SynthesisError::RetargetFailed {
            clip: name.clone(),
            reference: reference.name.clone(),
            reason: Box::new(reason),
        };
        retargeted.map_err(to_error)?.without_rest_frame().clip
    };
    if clip.frame_rate() != reference.clip.frame_rate() {
        clip = clip.resample(reference.clip.frame_rate())?;
    }
    if clip.frame_count() < MIN_FRAME_COUNT {
        return Err(SynthesisError::TooShort {
            clip: name,
            frame_count: clip.frame_count(),
            min_frame_count: MIN_FRAME_COUNT,
        });
    }
    let contacts = match contacts.as_ref().filter(|_| foot_count == reference.rig.legs().count()) {
        Some(provided) => {
            let rate_ratio = take.clip.frame_rate() / clip.frame_rate();
            let mut rows = Frames::new(foot_count);
            for frame in 0..clip.frame_count() {
                rows.push(
                    &provided.0[(skipped_frames + (frame as f64 * rate_ratio).round() as usize)
                        .min(frame_count - 1)],
                );
            }
            Contacts(rows)
        }
        None => Contacts::detect(&clip, &reference.rig),
    };
    Ok(MotionSegment { clip, contacts })
}

/// Raises `clip` by `height_offset` and copies the constant transforms of `reference_clip`, the motion of
/// `reference`. Otherwise rounding differences would change bone lengths in a blend, and differing ancestors
/// of the root motion joint would bend its path.
fn conform_to_reference(clip: &mut Clip, reference_clip: &Clip, reference: &Take, height_offset: f32) {
    let (skeleton, rig, reference_pose) = (reference_clip.skeleton(), &reference.rig, reference_clip.pose(0));
    let has_fixed_offset = |&joint: &usize| {
        !skeleton.channels(joint).iter().any(|channel| matches!(channel, Channel::Position(_)))
    };
    let fixed_offset_joints: Vec<usize> =
        rig.body_joints[1..].iter().copied().filter(has_fixed_offset).collect();
    let root_motion_joint = rig.root_motion_joints[0];
    for mut pose in clip.poses_mut() {
        fixed_offset_joints
            .iter()
            .for_each(|&joint| pose.translations[joint] = reference_pose.translations[joint]);
        if skeleton.parent(root_motion_joint).is_some() {
            let world = skeleton.compute_world_transform(pose.view(), root_motion_joint);
            skeleton
                .ancestors(root_motion_joint)
                .skip(1)
                .for_each(|ancestor| pose.set_local(ancestor, reference_pose.local(ancestor)));
            skeleton.set_world_transform(&mut pose, root_motion_joint, world);
        }
        rig.translate_pelvis(skeleton, &mut pose, Vec3::y() * height_offset);
    }
}
