//! Correspondence between points and joints.

use gambol_motion::math::median;
use gambol_motion::{MarkerSequence, Skeleton, Take, Unit};

use super::model::FitModel;
use super::names::normalize_name;
use super::tracks::JointTracks;
use super::{FitError, smpl};

/// An assignment of points to joints.
pub(super) struct Correspondence {
    pub point_indices: Vec<Option<usize>>,
    /// The factor that scales the points to the model's size.
    pub scale: f32,
    /// RMS difference between the point distances and the bone lengths, relative to the RMS bone length.
    mismatch: f32,
}

/// The mismatch between two different people is below this; that of permuted points is far above it.
const MAX_MISMATCH: f32 = 0.55;

/// Matches `points` to the skeleton of `rig`: by name, else in joint order with or without End Sites, or in
/// SMPL order if the skeleton has SMPL's joint names.
pub(super) fn match_to_rig(
    points: &MarkerSequence,
    rig: &Take,
) -> Result<(FitModel, Correspondence), FitError> {
    let (skeleton, point_count) = (rig.clip.skeleton(), points.positions.width());
    let model = FitModel::from_take(rig);
    let named = match_by_name(&points.names, skeleton);
    let mut candidates = Vec::new();
    if named[model.rig.pelvis].is_some() && named.iter().flatten().count() >= point_count.min(3) {
        candidates.push(named);
    } else {
        let all_joints: Vec<usize> = (0..skeleton.joint_count()).collect();
        let non_end_joints: Vec<usize> =
            all_joints.iter().copied().filter(|&joint| !skeleton.is_end(joint)).collect();
        let smpl_joints = smpl::infer_joint_count(point_count)
            .and_then(|joint_count| smpl::find_joint_indices(skeleton.names(), joint_count));
        let complete_orders =
            [all_joints, non_end_joints].into_iter().filter(|joints| joints.len() == point_count);
        candidates.extend(
            complete_orders.chain(smpl_joints).map(|joints| invert_mapping(&joints, skeleton.joint_count())),
        );
    }
    if candidates.is_empty() {
        let joint_count = (0..skeleton.joint_count()).filter(|&joint| !skeleton.is_end(joint)).count();
        return Err(FitError::NoCorrespondence { point_count, joint_count });
    }
    let mut correspondence = select_best_correspondence(points, &model, candidates)?;
    // Snap the scale to a unit, so that the same body in another unit keeps its exact root motion despite
    // noisy bone lengths.
    let matches_unit = |unit: &Unit| (unit.metres() as f32 / correspondence.scale - 1.0).abs() < 0.005;
    correspondence.scale =
        Unit::ALL.into_iter().find(matches_unit).map_or(correspondence.scale, |unit| unit.metres() as f32);
    Ok((model, correspondence))
}

/// Matches `points` to the built-in SMPL skeleton, by name or else in SMPL order.
pub(super) fn match_to_smpl(points: &MarkerSequence) -> Result<(FitModel, Correspondence), FitError> {
    let point_count = points.positions.width();
    let named =
        [24, 22].into_iter().find_map(|joint_count| smpl::find_joint_indices(&points.names, joint_count));
    let index_in_order =
        || smpl::infer_joint_count(point_count).map(|joint_count| (0..joint_count).collect());
    let used_points: Vec<usize> = named.or_else(index_in_order).ok_or(FitError::NotSmpl(point_count))?;
    let model = smpl::build_template(used_points.len());
    let point_indices =
        (0..model.skeleton.joint_count()).map(|joint| used_points.get(joint).copied()).collect();
    select_best_correspondence(points, &model, vec![point_indices])
        .map(|correspondence| (model, correspondence))
}

fn match_by_name(names: &[String], skeleton: &Skeleton) -> Vec<Option<usize>> {
    // Duplicate names are paired in order of occurrence.
    let mut points_by_name = std::collections::HashMap::<String, Vec<usize>>::new();
    names
        .iter()
        .enumerate()
        .rev()
        .for_each(|(point, name)| points_by_name.entry(normalize_name(name)).or_default().push(point));
    skeleton.names().iter().map(|name| points_by_name.get_mut(&normalize_name(name))?.pop()).collect()
}

/// Converts a joint index per point to a point index per joint.
fn invert_mapping(joint_indices: &[usize], joint_count: usize) -> Vec<Option<usize>> {
    let mut point_indices = vec![None; joint_count];
    joint_indices.iter().enumerate().for_each(|(point, &joint)| point_indices[joint] = Some(point));
    point_indices
}

fn select_best_correspondence(
    points: &MarkerSequence,
    model: &FitModel,
    candidates: Vec<Vec<Option<usize>>>,
) -> Result<Correspondence, FitError> {
    let correspondences = candidates
        .into_iter()
        .filter_map(|point_indices| evaluate_correspondence(points, model, point_indices));
    let correspondence =
        correspondences.min_by(|a, b| a.mismatch.total_cmp(&b.mismatch)).ok_or(FitError::NoPositions)?;
    if correspondence.mismatch <= MAX_MISMATCH {
        Ok(correspondence)
    } else {
        Err(FitError::BoneLengthMismatch)
    }
}

/// Computes the scale and mismatch of `point_indices`. Returns `None` if no frame has both ends of a bone.
fn evaluate_correspondence(
    points: &MarkerSequence,
    model: &FitModel,
    point_indices: Vec<Option<usize>>,
) -> Option<Correspondence> {
    let sample = JointTracks::from_sampled_frames(points, &point_indices);
    let mut lengths: Vec<(f32, f32)> = Vec::new();
    for joint in (0..model.skeleton.joint_count()).filter(|&joint| !model.has_free_translation(joint)) {
        if let Some(ancestor) =
            model.skeleton.ancestors(joint).skip(1).find(|&ancestor| sample.has_joint(ancestor))
        {
            let bone_length = model.neutral_offset(ancestor, joint).norm();
            lengths.extend(sample.iter_distances(ancestor, joint).map(|distance| (bone_length, distance)));
        }
    }
    let max_length = lengths.iter().map(|(bone_length, _)| *bone_length).fold(0.0, f32::max);
    let long_bones = lengths.iter().filter(|(bone_length, _)| *bone_length > 0.5 * max_length);
    let scale = median(long_bones.map(|(bone_length, distance)| bone_length / distance))?;
    let sum_squares =
        |term: &dyn Fn(f32, f32) -> f32| lengths.iter().map(|&(a, b)| term(a, b).powi(2)).sum::<f32>();
    let mismatch = (sum_squares(&|bone_length, distance| bone_length - distance * scale)
        / sum_squares(&|bone_length, _| bone_length))
    .sqrt();
    Some(Correspondence {
        point_indices,
        scale,
        mismatch: if mismatch.is_nan() { f32::INFINITY } else { mismatch },
    })
}
