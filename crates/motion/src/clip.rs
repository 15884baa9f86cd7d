//! Animation clips: a skeleton's poses at a constant frame rate.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::math::median;
use crate::{Frames, Pose, PoseMut, PoseRef, Quat, Skeleton, Vec3};

/// A uniformly sampled skeletal animation. It may have no frames. A reader that is configured to keep gaps
/// marks them with NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    skeleton: Arc<Skeleton>,
    frame_rate: f64,
    rotations: Frames<Quat>,
    translations: Frames<Vec3>,
    scales: Option<Frames<Vec3>>,
}

/// An error from validating a clip's frame rate, shape or size.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum ClipError {
    #[error("invalid frame rate {0}; it must be between 0.001 and 100,000 frames per second")]
    InvalidFrameRate(f64),
    #[error("shape mismatch: expected [frame count, joint count] = {expected:?}, got {actual:?}")]
    ShapeMismatch { expected: [usize; 2], actual: [usize; 2] },
    #[error(
        "{frame_count} frames of {joint_count} joints is more than one clip can hold ({} joint-frames); \
         reduce the duration or split the clip",
        Clip::MAX_JOINT_FRAMES
    )]
    TooLarge { frame_count: usize, joint_count: usize },
    #[error("contacts shape mismatch: expected [frame count, foot count] = {expected:?}, got {actual:?}")]
    ContactShapeMismatch { expected: [usize; 2], actual: [usize; 2] },
    #[error("joint {joint:?} has a non-finite value in frame {frame}; export the file again")]
    NotFinite { joint: String, frame: usize },
}

impl Clip {
    /// The maximum of frame count × joint count: three hours of 150 joints at 120 fps, or 5.6 GB.
    pub const MAX_JOINT_FRAMES: usize = 200_000_000;

    /// Checks the size against [`Self::MAX_JOINT_FRAMES`]. Call it before allocating a clip from user input.
    pub fn check_size(frame_count: usize, joint_count: usize) -> Result<(), ClipError> {
        let is_within_limit = frame_count.saturating_mul(joint_count) <= Self::MAX_JOINT_FRAMES;
        is_within_limit.ok_or(ClipError::TooLarge { frame_count, joint_count })
    }

    /// Checks that `frame_rate` is between 0.001 and 100,000 frames per second.
    pub fn check_frame_rate(frame_rate: f64) -> Result<f64, ClipError> {
        if (1e-3..=1e5).contains(&frame_rate) {
            Ok(frame_rate)
        } else {
            Err(ClipError::InvalidFrameRate(frame_rate))
        }
    }

    /// Creates a clip from local rotations and translations, at `frame_rate` frames per second.
    pub fn new(
        skeleton: Arc<Skeleton>,
        frame_rate: f64,
        rotations: Frames<Quat>,
        translations: Frames<Vec3>,
    ) -> Result<Self, ClipError> {
        let expected = [rotations.len(), skeleton.joint_count()];
        let shapes = [[rotations.len(), rotations.width()], [translations.len(), translations.width()]];
        if let Some(actual) = shapes.into_iter().find(|&shape| shape != expected) {
            return Err(ClipError::ShapeMismatch { expected, actual });
        }
        Self::check_size(rotations.len(), skeleton.joint_count())?;
        Ok(Self {
            skeleton,
            frame_rate: Self::check_frame_rate(frame_rate)?,
            rotations,
            translations,
            scales: None,
        })
    }

    /// Creates a clip of `frame_count` copies of the rest pose.
    pub fn from_rest_pose(
        skeleton: Arc<Skeleton>,
        frame_rate: f64,
        frame_count: usize,
    ) -> Result<Self, ClipError> {
        Self::check_size(frame_count, skeleton.joint_count())?;
        let rest = skeleton.rest_pose();
        let rotations = Frames::from_repeated_frame(frame_count, rest.rotations);
        let translations = Frames::from_repeated_frame(frame_count, rest.translations);
        Self::new(skeleton, frame_rate, rotations, translations)
    }

    /// Adds per-frame joint scales. They are discarded if all are 1.
    pub fn with_scales(mut self, scales: Frames<Vec3>) -> Result<Self, ClipError> {
        let expected = [self.frame_count(), self.skeleton.joint_count()];
        let actual = [scales.len(), scales.width()];
        if actual != expected {
            return Err(ClipError::ShapeMismatch { expected, actual });
        }
        self.scales = scales.as_flat().iter().any(|scale| *scale != Vec3::repeat(1.0)).then_some(scales);
        Ok(self)
    }

    /// Sets `frame_rate` without resampling, which changes the playback speed.
    pub fn with_frame_rate(self, frame_rate: f64) -> Result<Self, ClipError> {
        Ok(Self { frame_rate: Self::check_frame_rate(frame_rate)?, ..self })
    }

    /// Replaces the skeleton with one of the same joint count, keeping the values.
    pub fn with_skeleton(self, skeleton: Arc<Skeleton>) -> Result<Self, ClipError> {
        if skeleton.joint_count() == self.skeleton.joint_count() {
            Ok(Self { skeleton, ..self })
        } else {
            let expected = [self.frame_count(), skeleton.joint_count()];
            let actual = [self.frame_count(), self.skeleton.joint_count()];
            Err(ClipError::ShapeMismatch { expected, actual })
        }
    }

    /// Returns an empty clip with the same skeleton and frame rate.
    pub fn to_empty(&self) -> Self {
        Self { scales: None, ..self.slice(0..0) }
    }

    /// The animated skeleton.
    pub fn skeleton(&self) -> &Arc<Skeleton> {
        &self.skeleton
    }

    /// Frames per second.
    pub fn frame_rate(&self) -> f64 {
        self.frame_rate
    }

    /// The number of frames.
    pub fn frame_count(&self) -> usize {
        self.rotations.len()
    }

    /// Whether there are no frames.
    pub fn is_empty(&self) -> bool {
        self.rotations.is_empty()
    }

    /// Seconds from the first frame to the last.
    pub fn duration(&self) -> f64 {
        self.frame_count().saturating_sub(1) as f64 / self.frame_rate
    }

    /// Converts `seconds` to the nearest whole frame count, with a minimum of 1.
    pub fn seconds_to_frames(&self, seconds: f32) -> usize {
        ((f64::from(seconds) * self.frame_rate).round() as usize).max(1)
    }

    /// Every joint's rotation in parent space.
    pub fn rotations(&self) -> &Frames<Quat> {
        &self.rotations
    }

    /// Every joint's translation in parent space.
    pub fn translations(&self) -> &Frames<Vec3> {
        &self.translations
    }

    /// Every joint's scale, if any differs from 1.
    pub fn scales(&self) -> Option<&Frames<Vec3>> {
        self.scales.as_ref()
    }

    /// Borrows the pose at `frame`.
    #[inline]
    pub fn pose(&self, frame: usize) -> PoseRef<'_> {
        PoseRef { rotations: &self.rotations[frame], translations: &self.translations[frame] }
    }

    /// Mutably borrows the pose at `frame`.
    #[inline]
    pub fn pose_mut(&mut self, frame: usize) -> PoseMut<'_> {
        PoseMut { rotations: &mut self.rotations[frame], translations: &mut self.translations[frame] }
    }

    /// Iterates over the poses.
    pub fn poses(&self) -> impl DoubleEndedIterator<Item = PoseRef<'_>> + ExactSizeIterator + Clone {
        (0..self.frame_count()).map(|frame| self.pose(frame))
    }

    /// Iterates mutably over the poses.
    pub fn poses_mut(&mut self) -> impl Iterator<Item = PoseMut<'_>> {
        let frames = self.rotations.iter_mut().zip(self.translations.iter_mut());
        frames.map(|(rotations, translations)| PoseMut { rotations, translations })
    }

    /// Appends a pose of this skeleton.
    pub fn push(&mut self, pose: PoseRef<'_>) {
        self.rotations.push(pose.rotations);
        self.translations.push(pose.translations);
        if let Some(scales) = &mut self.scales {
            scales.push(&vec![Vec3::repeat(1.0); scales.width()]);
        }
    }

    /// Reserves capacity for `frame_count` more frames.
    pub fn reserve(&mut self, frame_count: usize) {
        self.rotations.reserve(frame_count);
        self.translations.reserve(frame_count);
    }

    /// Removes the first `frame_count` frames.
    pub fn drop_front(&mut self, frame_count: usize) {
        self.rotations.drop_front(frame_count);
        self.translations.drop_front(frame_count);
        self.scales.iter_mut().for_each(|scales| scales.drop_front(frame_count));
    }

    /// Copies the frames in `frame_range`.
    pub fn slice(&self, frame_range: Range<usize>) -> Self {
        Self {
            skeleton: self.skeleton.clone(),
            frame_rate: self.frame_rate,
            rotations: self.rotations.slice(frame_range.clone()),
            translations: self.translations.slice(frame_range.clone()),
            scales: self.scales.as_ref().map(|scales| scales.slice(frame_range)),
        }
    }

    /// Interpolates the pose at a fractional `frame`, clamped to the clip; the rest pose if the clip is
    /// empty.
    pub fn sample_into(&self, frame: f64, pose: &mut PoseMut<'_>) {
        let Some(last_frame) = self.frame_count().checked_sub(1) else {
            return pose.copy_from(self.skeleton.rest_pose());
        };
        let frame = frame.clamp(0.0, last_frame as f64);
        pose.copy_from(self.pose(frame as usize));
        if frame.fract() > 0.0 {
            pose.blend(self.pose(frame as usize + 1), frame.fract() as f32);
        }
    }

    /// Interpolates the pose at `seconds` from the first frame, clamped to the clip.
    pub fn sample(&self, seconds: f64) -> Pose {
        let mut pose = self.skeleton.rest_pose().to_pose();
        self.sample_into(seconds * self.frame_rate, &mut pose.view_mut());
        pose
    }

    /// Negates quaternions so that each joint's consecutive rotations lie in the same hemisphere.
    /// Component-wise filters and players require this.
    pub fn make_rotations_continuous(&mut self) {
        self.rotations.make_continuous();
    }

    /// Returns up to `max_count` evenly spaced frame indices, avoiding frame 0, which may be a rest pose.
    pub fn sample_frame_indices(
        &self,
        max_count: usize,
    ) -> impl ExactSizeIterator<Item = usize> + Clone + use<> {
        let first_frame = usize::from(self.frame_count() > 1);
        let (span, sample_count) =
            (self.frame_count() - first_frame, max_count.min(self.frame_count() - first_frame));
        (0..sample_count).map(move |index| first_frame + (2 * index + 1) * span / (2 * sample_count))
    }

    /// Computes each joint's median distance from its parent over sampled frames. Zero for a root.
    pub fn compute_bone_lengths(&self) -> Vec<f32> {
        let compute_median_length = |joint: usize| {
            let lengths = self.sample_frame_indices(9).map(|frame| self.translations[frame][joint].norm());
            median(lengths.filter(|length| length.is_finite()))
                .unwrap_or_else(|| self.skeleton.rest_pose().translations[joint].norm())
        };
        (0..self.skeleton.joint_count())
            .map(|joint| self.skeleton.parent(joint).map_or(0.0, |_| compute_median_length(joint)))
            .collect()
    }

    /// Bakes each scale into the translations of the joint's descendants, preserving joint positions.
    pub fn without_scales(&self) -> Cow<'_, Self> {
        let Some(scales) = &self.scales else { return Cow::Borrowed(self) };
        let mut translations = self.translations.clone();
        for (translations, scales) in translations.iter_mut().zip(scales.iter()) {
            let mut accumulated_scales = scales.to_vec();
            for (joint, parent) in self.skeleton.parents().iter().enumerate() {
                if let Some(parent_scale) = parent.map(|parent| accumulated_scales[parent]) {
                    translations[joint].component_mul_assign(&parent_scale);
                    accumulated_scales[joint].component_mul_assign(&parent_scale);
                }
            }
        }
        let rotations = self.rotations.clone();
        Cow::Owned(Self { rotations, translations, ..self.to_empty() })
    }

    /// Inverts [`Self::without_scales`]: adds `scales` and preserves joint positions. Translations below a zero
    /// scale are reset to the rest offset.
    pub fn with_unbaked_scales(mut self, scales: Frames<Vec3>) -> Result<Self, ClipError> {
        let offsets = self.skeleton.rest_pose().translations;
        for (translations, scales) in self.translations.iter_mut().zip(scales.iter()) {
            let mut accumulated_scales = scales.to_vec();
            for (joint, parent) in self.skeleton.parents().iter().enumerate().take(scales.len()) {
                if let Some(parent_scale) = parent.map(|parent| accumulated_scales[parent]) {
                    let unbaked = translations[joint].component_div(&parent_scale);
                    // Snapping removes the rounding of the round trip, which would need position channels.
                    let is_moved = (unbaked - offsets[joint]).norm() > 1e-5 * offsets[joint].norm();
                    translations[joint] =
                        if is_moved && unbaked.sum().is_finite() { unbaked } else { offsets[joint] };
                    accumulated_scales[joint].component_mul_assign(&parent_scale);
                }
            }
        }
        self.with_scales(scales)
    }

    /// Maps every translation, rotation and scale, including the skeleton's rest pose.
    pub(crate) fn map_values(
        &mut self,
        map_translation: impl Fn(Vec3) -> Vec3,
        map_rotation: impl Fn(Quat) -> Quat,
        map_scale: impl Fn(Vec3) -> Vec3,
    ) {
        self.skeleton = Arc::new(self.skeleton.map_rest_pose(&map_translation, &map_rotation));
        self.translations.as_flat_mut().iter_mut().for_each(|value| *value = map_translation(*value));
        self.rotations.as_flat_mut().iter_mut().for_each(|value| *value = map_rotation(*value));
        self.scales.iter_mut().flat_map(Frames::as_flat_mut).for_each(|value| *value = map_scale(*value));
    }
}
