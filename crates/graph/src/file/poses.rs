//! Pose compression: quaternions quantized to 16 bits, and translations only for joints that translate.

use gambol_motion::{Clip, Frames, PoseMut, Quat, Rig, Skeleton, Vec3};
use nalgebra::Quaternion;
use serde::{Deserialize, Serialize};

use crate::pod_serde;

/// A quaternion's x, y, z and w times 32767. The error is under 0.004 degrees.
type PackedRotation = [i16; 4];
const QUANTIZATION_SCALE: f32 = i16::MAX as f32;

/// A clip's poses in about a quarter of the memory, held until the graph's `PoseLayout` is known.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PackedClip {
    /// One column per joint that is not an End Site.
    #[serde(with = "pod_serde::frames")]
    rotations: Frames<PackedRotation>,
    /// The first frame's translations.
    #[serde(with = "pod_serde::vec")]
    bone_offsets: Vec<Vec3>,
    translated_joints: Vec<usize>,
    /// One column per element of `translated_joints`.
    #[serde(with = "pod_serde::frames")]
    translations: Frames<Vec3>,
}

impl PackedClip {
    /// Packs a clip with at least one frame.
    pub fn new(clip: &Clip, rig: &Rig) -> Self {
        let skeleton = clip.skeleton();
        let rotated_joints: Vec<usize> = iter_rotated_joints(skeleton).collect();
        let bone_offsets = clip.translations()[0].to_vec();
        let mut rotations = Vec::with_capacity(clip.frame_count() * rotated_joints.len());
        let mut max_squared_deviations = vec![0.0f32; skeleton.joint_count()];
        for pose in clip.poses() {
            let quantize = |value: f32| (value * QUANTIZATION_SCALE + 0.5f32.copysign(value)) as i16;
            rotations.extend(
                rotated_joints
                    .iter()
                    .map(|&joint| <[f32; 4]>::from(pose.rotations[joint].coords).map(quantize)),
            );
            for ((max_squared_deviation, translation), offset) in
                max_squared_deviations.iter_mut().zip(pose.translations).zip(&bone_offsets)
            {
                *max_squared_deviation = max_squared_deviation.max((translation - offset).norm_squared());
            }
        }
        let is_translated = |&joint: &usize| {
            max_squared_deviations[joint].sqrt() > 2e-4 * rig.scale()
                || skeleton.is_descendant_of(rig.pelvis, joint)
                || rig.root_motion_joints.contains(&joint)
        };
        let translated_joints: Vec<usize> = (0..skeleton.joint_count()).filter(is_translated).collect();
        let translations = clip.translations().select_columns(&translated_joints);
        Self {
            rotations: Frames::from_flat(rotations, rotated_joints.len()),
            bone_offsets,
            translated_joints,
            translations,
        }
    }

    /// Whether this holds `frame_count` poses of `skeleton`.
    pub fn is_valid_for(&self, skeleton: &Skeleton, frame_count: usize) -> bool {
        [self.rotations.len(), self.translations.len()] == [frame_count; 2]
            && self.rotations.width() == iter_rotated_joints(skeleton).count()
            && self.translations.width() == self.translated_joints.len()
            && self.bone_offsets.len() == skeleton.joint_count()
            && self.translated_joints.iter().all(|&joint| joint < skeleton.joint_count())
    }
}

/// The layout of a stored pose: a translation for each of `translated_joints`, then a rotation for each joint
/// that is not an End Site.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PoseLayout {
    #[serde(rename = "moving")]
    translated_joints: Vec<usize>,
    /// The default translation of every joint, used where the pose stores none.
    #[serde(rename = "bones")]
    bone_offsets: Vec<[f32; 3]>,
}

impl PoseLayout {
    /// The union of the layouts of `clips`, with the bone offsets of the first.
    pub fn from_clips<'a>(clips: impl Iterator<Item = &'a PackedClip> + Clone) -> Self {
        let mut translated_joints: Vec<usize> =
            clips.clone().flat_map(|clip| clip.translated_joints.iter().copied()).collect();
        translated_joints.sort_unstable();
        translated_joints.dedup();
        Self {
            translated_joints,
            bone_offsets: clips
                .take(1)
                .flat_map(|clip| &clip.bone_offsets)
                .map(|&offset| offset.into())
                .collect(),
        }
    }

    pub fn is_valid_for(&self, skeleton: &Skeleton) -> bool {
        self.bone_offsets.len() == skeleton.joint_count()
            && self.translated_joints.iter().all(|&joint| joint < skeleton.joint_count())
    }

    pub fn bytes_per_pose(&self, skeleton: &Skeleton) -> usize {
        size_of::<Vec3>() * self.translated_joints.len()
            + size_of::<PackedRotation>() * iter_rotated_joints(skeleton).count()
    }

    /// Writes all poses of a clip.
    pub fn write_clip(&self, clip: &PackedClip, bytes: &mut [u8]) {
        let columns: Vec<Result<usize, usize>> = self
            .translated_joints
            .iter()
            .map(|&joint| clip.translated_joints.binary_search(&joint).map_err(|_| joint))
            .collect();
        for (frame, pose) in bytes.chunks_exact_mut(bytes.len() / clip.rotations.len()).enumerate() {
            let (translations, rotations) = pose.split_at_mut(size_of::<Vec3>() * columns.len());
            for (slot, column) in translations.as_chunks_mut().0.iter_mut().zip(&columns) {
                let translation = column
                    .map_or_else(|joint| clip.bone_offsets[joint], |index| clip.translations[frame][index]);
                *slot = bytemuck::cast::<Vec3, [u8; size_of::<Vec3>()]>(translation);
            }
            rotations.copy_from_slice(bytemuck::cast_slice(&clip.rotations[frame]));
        }
    }

    /// Reads one pose.
    pub fn read_pose(&self, skeleton: &Skeleton, bytes: &[u8], pose: &mut PoseMut<'_>) {
        let (translations, rotations) = bytes.split_at(size_of::<Vec3>() * self.translated_joints.len());
        pose.translations.copy_from_slice(bytemuck::cast_slice(&self.bone_offsets));
        for (&joint, stored) in
            self.translated_joints.iter().zip(translations.as_chunks::<{ size_of::<Vec3>() }>().0)
        {
            pose.translations[joint] = bytemuck::pod_read_unaligned(stored);
        }
        pose.rotations.copy_from_slice(skeleton.rest_pose().rotations);
        for (joint, stored) in
            iter_rotated_joints(skeleton).zip(rotations.as_chunks::<{ size_of::<PackedRotation>() }>().0)
        {
            let packed: PackedRotation = bytemuck::pod_read_unaligned(stored);
            pose.rotations[joint] = Quat::new_normalize(Quaternion::from(packed.map(f32::from)));
        }
    }
}

fn iter_rotated_joints(skeleton: &Skeleton) -> impl Iterator<Item = usize> {
    (0..skeleton.joint_count()).filter(|&joint| !skeleton.is_end(joint))
}
