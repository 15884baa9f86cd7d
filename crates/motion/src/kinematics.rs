//! Forward kinematics: conversion of local transforms to world (model) space.

use bytemuck::Pod;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::simd::transpose::{SoaReader, SoaWriter};
use crate::simd::{LANES, SoaTransform};
use crate::{Clip, Frames, PoseMut, PoseRef, Quat, Skeleton, Transform, Vec3};

impl Skeleton {
    /// Computes every joint's world transform in `pose`, replacing the contents of `world`.
    pub fn compute_world_transforms_into(&self, pose: PoseRef<'_>, world: &mut Vec<Transform>) {
        world.clear();
        for (joint, parent) in self.parents().iter().enumerate() {
            let local = pose.local(joint);
            world.push(parent.map_or(local, |parent| world[parent] * local));
        }
    }

    /// Computes every joint's world transform in `pose`.
    pub fn compute_world_transforms(&self, pose: PoseRef<'_>) -> Vec<Transform> {
        let mut world = Vec::with_capacity(self.joint_count());
        self.compute_world_transforms_into(pose, &mut world);
        world
    }

    /// Computes the world transform of `joint`.
    pub fn compute_world_transform(&self, pose: PoseRef<'_>, joint: usize) -> Transform {
        self.ancestors(joint)
            .skip(1)
            .fold(pose.local(joint), |transform, ancestor| pose.local(ancestor) * transform)
    }

    /// Computes the world transform of the parent of `joint`; the identity for a root.
    pub fn compute_parent_world_transform(&self, pose: PoseRef<'_>, joint: usize) -> Transform {
        self.parent(joint).map_or_default(|parent| self.compute_world_transform(pose, parent))
    }

    /// Sets the world transform of `joint`. Its descendants keep their local transforms.
    pub fn set_world_transform(&self, pose: &mut PoseMut<'_>, joint: usize, world: Transform) {
        let local = self.compute_parent_world_transform(pose.view(), joint).inverse() * world;
        pose.set_local(joint, local);
    }
}

impl Clip {
    /// Computes every joint's world position in every frame.
    pub fn positions(&self) -> Frames<Vec3> {
        self.compute_joint_positions(&(0..self.skeleton().joint_count()).collect::<Vec<_>>())
    }

    /// Computes the world positions of `joints`, in that order. Only they and their ancestors are evaluated.
    pub fn compute_joint_positions(&self, joints: &[usize]) -> Frames<Vec3> {
        compute_forward_kinematics(self, &[joints], TransformPart::Position).remove(0)
    }

    /// Computes the world positions of each of `joint_sets` in one pass over the clip.
    pub fn compute_joint_set_positions<J: AsRef<[usize]>>(
        &self,
        joint_sets: impl IntoIterator<Item = J>,
    ) -> Vec<Frames<Vec3>> {
        let joint_sets: Vec<J> = joint_sets.into_iter().collect();
        compute_forward_kinematics(
            self,
            &joint_sets.iter().map(J::as_ref).collect::<Vec<_>>(),
            TransformPart::Position,
        )
    }

    /// Computes every joint's world rotation in every frame.
    pub fn compute_world_rotations(&self) -> Frames<Quat> {
        compute_forward_kinematics(
            self,
            &[&(0..self.skeleton().joint_count()).collect::<Vec<_>>()],
            TransformPart::Rotation,
        )
        .remove(0)
    }

    /// Computes every joint's world transform in every frame.
    pub fn compute_world_transforms(&self) -> Frames<Transform> {
        self.compute_joint_transforms(&(0..self.skeleton().joint_count()).collect::<Vec<_>>())
    }

    /// Computes the world transforms of `joints`, in that order.
    pub fn compute_joint_transforms(&self, joints: &[usize]) -> Frames<Transform> {
        compute_forward_kinematics(self, &[joints], TransformPart::Full).remove(0)
    }
}

/// The part of each world transform to output.
#[derive(Clone, Copy, PartialEq)]
enum TransformPart {
    Position,
    Rotation,
    Full,
}

/// Returns one table per joint set. Processes [`LANES`] frames at a time in structure-of-arrays layout, with
/// one SIMD vector per component of each joint.
fn compute_forward_kinematics<T: Pod>(
    clip: &Clip,
    joint_sets: &[&[usize]],
    part: TransformPart,
) -> Vec<Frames<T>> {
    let clip = clip.without_scales();
    let skeleton = clip.skeleton();
    let required_joints = collect_ancestors(skeleton, &joint_sets.concat());
    // `vectors` holds all rotations, then all translations from `translation_base`.
    let translation_base = (4 * skeleton.joint_count()).next_multiple_of(LANES);
    let rotation_range = |joint: usize| 4 * joint..4 * joint + 4;
    let position_range = |joint: usize| translation_base + 3 * joint..translation_base + 3 * joint + 3;
    let rotations = SoaReader::new(clip.rotations(), &required_joints);
    let translations = SoaReader::new(clip.translations(), &required_joints);
    let get_output_indices = |&joint: &usize| {
        let rotation_indices = rotation_range(joint).filter(|_| part != TransformPart::Position);
        rotation_indices.chain(position_range(joint).filter(|_| part != TransformPart::Rotation))
    };
    let create_writer =
        |joints: &&[usize]| SoaWriter::new(joints.iter().flat_map(get_output_indices), clip.frame_count());
    let mut writers: Vec<SoaWriter> = joint_sets.iter().map(create_writer).collect();
    dispatch!(Level::new(), simd => {
        let mut vectors = vec![f32x16::splat(simd, 0.0); 2 * translation_base];
        for first_frame in (0..clip.frame_count()).step_by(LANES) {
            rotations.load_block(simd, first_frame, &mut vectors[..translation_base]);
            translations.load_block(simd, first_frame, &mut vectors[translation_base..]);
            for &joint in &required_joints {
                let Some(parent) = skeleton.parent(joint) else { continue };
                let parent_world = SoaTransform::from_slices(
                    &vectors[rotation_range(parent)],
                    &vectors[position_range(parent)],
                );
                let local = SoaTransform::from_slices(
                    &vectors[rotation_range(joint)],
                    &vectors[position_range(joint)],
                );
                let SoaTransform { rotation, position } = parent_world * local;
                vectors[rotation_range(joint)]
                    .copy_from_slice(&[rotation.x, rotation.y, rotation.z, rotation.w]);
                vectors[position_range(joint)].copy_from_slice(&[position.x, position.y, position.z]);
            }
            for writer in &mut writers {
                writer.store_block(&vectors);
            }
        }
    });
    writers.into_iter().map(SoaWriter::into_frames).collect()
}

/// Returns `joints` and all their ancestors, parents first.
fn collect_ancestors(skeleton: &Skeleton, joints: &[usize]) -> Vec<usize> {
    let mut is_required = vec![false; skeleton.joint_count()];
    for &joint in joints {
        for ancestor in skeleton.ancestors(joint) {
            if std::mem::replace(&mut is_required[ancestor], true) {
                break;
            }
        }
    }
    (0..skeleton.joint_count()).filter(|&joint| is_required[joint]).collect()
}
