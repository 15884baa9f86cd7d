//! One joint's rotation or translation over time, abstracted so that each stage is generic over both.

use std::ops::Range;

use gambol_motion::math::{align_hemisphere, to_rotation_vector};
use gambol_motion::{Clip, Frames, Quat, Vec3};
use nalgebra::Vector4;

use super::artifact::Magnitude;

/// A rotation or a translation. Differences are in radians or metres.
pub(super) trait TrackValue: Copy + PartialEq + Send + Sync {
    const IS_ROTATION: bool;

    /// Returns the clip's values of this type, for every frame and joint.
    fn select_channel(clip: &Clip) -> &Frames<Self>;
    fn write_to_clip(self, clip: &mut Clip, frame: usize, joint: usize);
    fn from_rest_pose(clip: &Clip, joint: usize) -> Self;

    /// Returns the difference from `self` to `other`. For a rotation it is a rotation vector in local space.
    fn delta_to(self, other: Self) -> Vec3;
    /// The inverse of `delta_to`.
    fn add_delta(self, delta: Vec3) -> Self;
    /// A fast approximation of the squared second difference of `self`, `middle` and `last`.
    fn second_difference_squared(self, middle: Self, last: Self) -> f32;

    /// Returns the representation nearest to `other`: for a quaternion, the one in the same hemisphere.
    fn align_with(self, other: Self) -> Self;
    /// Returns linear coordinates in which nearby values can be added and filtered.
    fn to_coordinates(self) -> Vector4<f32>;
    fn from_coordinates(coordinates: Vector4<f32>) -> Self;

    fn to_magnitude(difference: f32) -> Magnitude;

    fn is_finite(self) -> bool {
        self.to_coordinates().sum().is_finite()
    }
}

impl TrackValue for Quat {
    const IS_ROTATION: bool = true;

    fn select_channel(clip: &Clip) -> &Frames<Self> {
        clip.rotations()
    }

    fn write_to_clip(self, clip: &mut Clip, frame: usize, joint: usize) {
        clip.pose_mut(frame).rotations[joint] = self;
    }

    fn from_rest_pose(clip: &Clip, joint: usize) -> Self {
        clip.skeleton().rest_pose().rotations[joint]
    }

    fn delta_to(self, other: Self) -> Vec3 {
        to_rotation_vector(self.inverse() * other)
    }

    fn add_delta(self, delta: Vec3) -> Self {
        self * Self::from_scaled_axis(delta)
    }

    #[inline]
    fn second_difference_squared(self, middle: Self, last: Self) -> f32 {
        // The cosine between `last` and the reflection of `self` through `middle`.
        let cosine = 2.0 * self.dot(&middle) * middle.dot(&last) - self.dot(&last);
        8.0 * (1.0 - cosine.abs())
    }

    #[inline]
    fn align_with(self, other: Self) -> Self {
        align_hemisphere(self, other)
    }

    #[inline]
    fn to_coordinates(self) -> Vector4<f32> {
        self.coords * 2.0
    }

    #[inline]
    fn from_coordinates(coordinates: Vector4<f32>) -> Self {
        Self::try_new(coordinates.into(), 1e-9).unwrap_or_default()
    }

    fn to_magnitude(difference: f32) -> Magnitude {
        Magnitude::Degrees(difference.to_degrees())
    }
}

impl TrackValue for Vec3 {
    const IS_ROTATION: bool = false;

    fn select_channel(clip: &Clip) -> &Frames<Self> {
        clip.translations()
    }

    fn write_to_clip(self, clip: &mut Clip, frame: usize, joint: usize) {
        clip.pose_mut(frame).translations[joint] = self;
    }

    fn from_rest_pose(clip: &Clip, joint: usize) -> Self {
        clip.skeleton().rest_pose().translations[joint]
    }

    fn delta_to(self, other: Self) -> Vec3 {
        other - self
    }

    fn add_delta(self, delta: Vec3) -> Self {
        self + delta
    }

    #[inline]
    fn second_difference_squared(self, middle: Self, last: Self) -> f32 {
        ((last - middle) - (middle - self)).norm_squared()
    }

    #[inline]
    fn align_with(self, _: Self) -> Self {
        self
    }

    #[inline]
    fn to_coordinates(self) -> Vector4<f32> {
        Vector4::new(self.x, self.y, self.z, 0.0)
    }

    #[inline]
    fn from_coordinates(coordinates: Vector4<f32>) -> Self {
        coordinates.xyz()
    }

    fn to_magnitude(difference: f32) -> Magnitude {
        Magnitude::Metres(difference)
    }
}

/// Returns the values of `joint` over `frames`.
pub(super) fn read_track<V: TrackValue>(clip: &Clip, joint: usize, frames: Range<usize>) -> Vec<V> {
    let channel = V::select_channel(clip);
    frames.map(|frame| channel[frame][joint]).collect()
}

/// Writes the values of `joint`, starting at `first_frame`.
pub(super) fn write_track<V: TrackValue>(clip: &mut Clip, joint: usize, first_frame: usize, values: &[V]) {
    (first_frame..).zip(values).for_each(|(frame, value)| value.write_to_clip(clip, frame, joint));
}

/// Returns the coordinates of consecutive values, with no sign flip between neighbours.
pub(super) fn to_continuous_coordinates<V: TrackValue>(
    values: impl Iterator<Item = V>,
) -> impl Iterator<Item = Vector4<f32>> {
    let mut previous: Option<V> = None;
    values.map(move |value| {
        previous.insert(previous.map_or(value, |previous| value.align_with(previous))).to_coordinates()
    })
}

/// Expands `frames` by `margin` on each side, clamped to `0..frame_count`.
pub(crate) fn expand_range(frames: &Range<usize>, margin: usize, frame_count: usize) -> Range<usize> {
    frames.start.saturating_sub(margin)..frame_count.min(frames.end + margin)
}

/// Sorts `ranges` and merges those separated by fewer than `min_gap` frames.
pub(crate) fn merge_ranges(
    ranges: impl IntoIterator<Item = Range<usize>>,
    min_gap: usize,
) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = ranges.into_iter().collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let is_mergeable = next.start < merged.end + min_gap;
        if is_mergeable {
            merged.end = merged.end.max(next.end);
        }
        is_mergeable
    });
    ranges
}

/// Returns the lever arm of each joint's rotation: the length of its longest descendant chain, in metres.
pub(crate) fn compute_lever_arms(clip: &Clip) -> Vec<f32> {
    let lengths = clip.compute_bone_lengths();
    let mut lever_arms = vec![0.0f32; lengths.len()];
    for (joint, parent) in clip.skeleton().parents().iter().enumerate().rev() {
        if let Some(parent) = *parent {
            lever_arms[parent] = lever_arms[parent].max(lever_arms[joint] + lengths[joint]);
        }
    }
    lever_arms
}
