//! Motion as numeric arrays for data analysis and machine learning: CSV tables and NumPy files.
//!
//! Files that gambol writes contain a complete clip and round-trip. Other files are read as joint positions.

pub mod csv;
mod npy;
pub mod numpy;
pub mod point_clouds;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use gambol_motion::{Clip, Contacts, CoordinateSystem, Frames, Joint, MarkerSequence, Quat, Skeleton, Vec3};

use crate::Diagnostic;

/// A clip and the metadata that is exported with it.
#[derive(Clone, Copy, Debug)]
pub struct ClipExport<'a> {
    /// The motion.
    pub clip: &'a Clip,
    /// Coordinate system of `clip`.
    pub coordinate_system: CoordinateSystem,
    /// Per-frame contact state of each foot.
    pub contacts: &'a Contacts,
    /// Ankle joint index of each foot in `contacts`.
    pub contact_joints: &'a [usize],
}

/// The decoded content of a CSV or NumPy file.
#[derive(Clone, Debug, PartialEq)]
pub enum ArrayContent {
    /// A complete clip, in which NaN marks gaps, and its coordinate system if the file declares one.
    Clip(Clip, Option<CoordinateSystem>),
    /// Positions only.
    Points(MarkerSequence),
}

/// Frame rate used when the file does not determine one, because it has a single frame.
const DEFAULT_FRAME_RATE: f64 = 30.0;

/// Builds a clip from world-space `positions` and local `rotations`.
///
/// A joint's translation snaps to its rest offset if it stays within the rounding error of `positions`.
fn build_clip(
    joints: Vec<Joint>,
    frame_rate: f64,
    positions: &Frames<Vec3>,
    mut rotations: Frames<Quat>,
) -> Result<Clip, Diagnostic> {
    let skeleton = Skeleton::new(joints).map_err(Diagnostic::new)?;
    let normalize = |rotation: &mut Quat| *rotation = Quat::new_normalize(rotation.into_inner());
    rotations.as_flat_mut().iter_mut().for_each(normalize);
    let mut translations = positions.clone();
    let mut world_rotations = vec![Quat::identity(); skeleton.joint_count()];
    for (frame, translations) in translations.iter_mut().enumerate() {
        for (joint, parent) in skeleton.parents().iter().enumerate() {
            world_rotations[joint] = rotations[frame][joint];
            if let Some(parent) = *parent {
                translations[joint] =
                    world_rotations[parent].inverse() * (positions[frame][joint] - positions[frame][parent]);
                world_rotations[joint] = world_rotations[parent] * world_rotations[joint];
            }
        }
    }

    let mut joints: Vec<Joint> = skeleton.joints().collect();
    let max_coordinate = positions
        .as_flat()
        .iter()
        .map(|position| position.amax())
        .filter(|value| value.is_finite())
        .fold(0.0, f32::max);
    let tolerance = 4e-6 * max_coordinate;
    for (index, joint) in joints.iter_mut().enumerate().filter(|(_, joint)| joint.parent.is_some()) {
        let iter_finite_translations =
            || translations.column(index).filter(|translation| translation.sum().is_finite());
        // Offsets are zero if the file does not store them.
        if joint.offset == Vec3::zeros() {
            joint.offset = iter_finite_translations()
                .next()
                .filter(|first| first.amax() > tolerance)
                .unwrap_or_default();
        }
        if iter_finite_translations().all(|translation| (translation - joint.offset).amax() <= tolerance) {
            translations.iter_mut().for_each(|translations| translations[index] = joint.offset);
        }
    }
    let skeleton = Arc::new(Skeleton::new(joints).map_err(Diagnostic::new)?);
    Clip::new(skeleton, frame_rate, rotations, translations).map_err(Diagnostic::new)
}

/// Builds joints from names and parent indices, which are negative for roots. A leaf with an End Site name
/// becomes an End Site.
fn build_joints(names: &[String], parents: &[f64]) -> Vec<Joint> {
    let parent_of =
        |joint: usize| parents.get(joint).filter(|parent| **parent >= 0.0).map(|parent| *parent as usize);
    let mut is_leaf = vec![true; names.len()];
    (0..names.len())
        .filter_map(parent_of)
        .filter(|&parent| parent < names.len())
        .for_each(|parent| is_leaf[parent] = false);
    let build_joint = |(index, name): (usize, &String)| {
        let end_site = parent_of(index)
            .and_then(|parent| Some(Joint::end_site(parent, names.get(parent)?, Vec3::zeros())));
        let end_site = end_site.filter(|end_site| is_leaf[index] && end_site.name == *name);
        end_site.unwrap_or_else(|| Joint::new(name, parent_of(index), Vec3::zeros()))
    };
    names.iter().enumerate().map(build_joint).collect()
}

fn create_quaternion(xyzw: [f32; 4]) -> Quat {
    Quat::new_unchecked(xyzw.into())
}
