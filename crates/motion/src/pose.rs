//! Poses: the local (parent-space) transform of every joint in one frame.

use crate::math::slerp;
use crate::{Quat, Transform, Vec3};

/// An owned local-space pose.
#[derive(Clone, Debug, PartialEq)]
pub struct Pose {
    /// Each joint's rotation in parent space, including its rest rotation.
    pub rotations: Vec<Quat>,
    /// Each joint's translation in parent space, including its rest offset.
    pub translations: Vec<Vec3>,
}

/// A borrowed [`Pose`], such as a frame of a clip.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct PoseRef<'a> {
    pub rotations: &'a [Quat],
    pub translations: &'a [Vec3],
}

/// A mutably borrowed [`Pose`].
#[derive(Debug)]
#[allow(missing_docs)]
pub struct PoseMut<'a> {
    pub rotations: &'a mut [Quat],
    pub translations: &'a mut [Vec3],
}

impl Pose {
    /// Borrows the pose.
    pub fn view(&self) -> PoseRef<'_> {
        PoseRef { rotations: &self.rotations, translations: &self.translations }
    }

    /// Borrows the pose mutably.
    pub fn view_mut(&mut self) -> PoseMut<'_> {
        PoseMut { rotations: &mut self.rotations, translations: &mut self.translations }
    }
}

impl PoseRef<'_> {
    /// Returns an owned copy.
    pub fn to_pose(self) -> Pose {
        Pose { rotations: self.rotations.to_vec(), translations: self.translations.to_vec() }
    }

    /// Whether all values are finite. Gaps are marked with NaN.
    pub fn is_finite(self) -> bool {
        let sums = self
            .rotations
            .iter()
            .zip(self.translations)
            .map(|(rotation, translation)| rotation.coords.sum() + translation.sum());
        sums.sum::<f32>().is_finite()
    }

    /// The transform of `joint` in parent space.
    #[inline]
    pub fn local(self, joint: usize) -> Transform {
        Transform { rotation: self.rotations[joint], position: self.translations[joint] }
    }
}

impl PoseMut<'_> {
    /// Reborrows the pose immutably.
    pub fn view(&self) -> PoseRef<'_> {
        PoseRef { rotations: self.rotations, translations: self.translations }
    }

    /// Sets the transform of `joint` in parent space.
    #[inline]
    pub fn set_local(&mut self, joint: usize, local: Transform) {
        self.rotations[joint] = local.rotation;
        self.translations[joint] = local.position;
    }

    /// Copies `other`, which must be a pose of the same skeleton.
    pub fn copy_from(&mut self, other: PoseRef<'_>) {
        self.rotations.copy_from_slice(other.rotations);
        self.translations.copy_from_slice(other.translations);
    }

    /// Blends towards `other` by `weight` (0 to 1), with slerp for rotations and lerp for translations.
    pub fn blend(&mut self, other: PoseRef<'_>, weight: f32) {
        for (rotation, other) in self.rotations.iter_mut().zip(other.rotations) {
            *rotation = slerp(*rotation, *other, weight);
        }
        for (translation, other) in self.translations.iter_mut().zip(other.translations) {
            *translation += (other - *translation) * weight;
        }
    }
}
