//! The rig analysis pipeline.

use super::limbs::{self, LimbPair};
use super::names::has_keyword;
use super::statistics::SkeletonStatistics;
use super::symmetry::Symmetry;
use super::trunk::Trunk;
use super::{Hints, Limb, LimbKind, Rig, RigError, coordinate_detection};
use crate::{Axis, Channel, Clip, CoordinateSystem, Unit, Vec3};

/// Detects the coordinate system of a `clip` without scales, and its rig in metres with Y up.
pub(crate) fn analyse_rig(clip: &Clip, hints: &Hints) -> Result<(CoordinateSystem, Rig), RigError> {
    let statistics = &SkeletonStatistics::from_clip(clip);
    let skeleton = statistics.skeleton;
    let find_optional_joint =
        |name: &Option<String>| name.as_deref().map(|name| skeleton.find(name)).transpose();

    let mut symmetry = Symmetry::detect(statistics);
    let (detected_legs, detected_arms) = limbs::detect_limbs(statistics, &symmetry);
    let override_legs = hints.rig.resolve_limb_pair(statistics, LimbKind::Leg)?;
    let has_leg_override = override_legs.is_some();
    let mut legs = override_legs.unwrap_or(detected_legs);
    let override_arms =
        match [LimbKind::Arm, LimbKind::FrontLeg].map(|kind| hints.rig.resolve_limb_pair(statistics, kind)) {
            [Ok(Some(Some(_))), Ok(Some(Some(_)))] => return Err(RigError::ArmsAndFrontLegs),
            [arms, front_legs] => arms?.into_iter().chain(front_legs?).reduce(Option::or),
        };
    let has_arm_override = override_arms.is_some();
    let mut arms = override_arms.unwrap_or(detected_arms);

    let limbs: Vec<Limb> = legs.iter().chain(&arms).flatten().cloned().collect();
    let base_joints: Vec<usize> = limbs.iter().map(|limb| limb.base).collect();
    let pelvis = find_optional_joint(&hints.rig.pelvis)?
        .or(statistics.find_common_ancestor(&base_joints))
        .unwrap_or(0);
    let chest =
        arms.as_ref().and_then(|[left, right]| statistics.find_common_ancestor(&[left.base, right.base]));
    let trunk = Trunk::detect(statistics, &limbs, pelvis, chest, find_optional_joint(&hints.rig.head)?);
    let height = estimate_height(statistics, &limbs, pelvis, &trunk);

    let ignored_joints =
        hints.rig.ignore.iter().map(|name| skeleton.find(name)).collect::<Result<Vec<_>, _>>()?;
    let mut body_joints =
        collect_body_joints(statistics, &limbs, pelvis, trunk.head, &ignored_joints, height);
    let has_overrides = hints.rig != Default::default();
    if has_overrides
        && !limbs.iter().map(|limb| limb.end).chain(trunk.head).all(|joint| body_joints.contains(&joint))
    {
        return Err(RigError::Disconnected);
    }
    let coordinate_system = CoordinateSystem {
        unit: hints.unit.unwrap_or_else(|| {
            if legs.is_some() { coordinate_detection::detect_unit(height) } else { Unit::Centimetre }
        }),
        up: hints
            .up
            .or(legs
                .as_ref()
                .map(|legs| coordinate_detection::detect_up_axis(statistics, legs, &body_joints, height)))
            .unwrap_or(Axis::Y),
    };
    if let (Some(legs), Some(arms), false) = (&mut legs, &mut arms, has_arm_override)
        && has_quadruped_posture(statistics, legs, arms, &trunk, coordinate_system.up)
    {
        arms.iter_mut().for_each(|limb| limb.kind = LimbKind::FrontLeg);
        let detected_limbs = arms.iter_mut().chain(legs.iter_mut().filter(|_| !has_leg_override));
        detected_limbs.for_each(|leg| limbs::move_end_to_paw(statistics, leg));
    }

    let is_quadruped = arms.as_ref().is_some_and(|arms| arms[0].kind == LimbKind::FrontLeg);
    let mut limbs = Vec::new();
    for pair in legs.iter().chain(&arms) {
        if symmetry.mirror_joints[pair[0].base] != pair[1].base {
            symmetry.pair_subtrees(statistics, [pair[0].base, pair[1].base]);
        }
        for mut limb in pair.clone() {
            if limb.kind != LimbKind::Arm {
                remove_toe_helpers(statistics, &mut limb, is_quadruped, &mut body_joints);
            }
            limb.extremity = body_joints
                .iter()
                .copied()
                .filter(|&joint| skeleton.is_descendant_of(joint, limb.end))
                .collect();
            limb.hinge_axis = coordinate_system
                .convert_direction(
                    CoordinateSystem::STANDARD,
                    limbs::estimate_hinge_axis(statistics, &limb, pair, pelvis),
                )
                .into();
            limb.length = coordinate_system.convert_length(CoordinateSystem::STANDARD, limb.length);
            limbs.push(limb);
        }
    }

    let (root_motion_joints, pelvis_height_joint) = find_root_motion_joints(statistics, pelvis, height);
    let Trunk { spine, neck, head, tail } = trunk;
    let height = if height > 0.0 {
        coordinate_system.convert_length(CoordinateSystem::STANDARD, height)
    } else {
        Rig::REFERENCE_HEIGHT
    };
    Ok((
        coordinate_system,
        Rig {
            pelvis,
            spine,
            neck,
            head,
            tail,
            limbs,
            mirror_joints: symmetry.mirror_joints,
            body_joints,
            root_motion_joints,
            pelvis_height_joint,
            height,
        },
    ))
}

/// Estimates the standing height. End Sites are unreliable for the sole and the crown, so those are derived
/// from human proportions.
fn estimate_height(statistics: &SkeletonStatistics<'_>, limbs: &[Limb], pelvis: usize, trunk: &Trunk) -> f32 {
    let [left @ Limb { kind: LimbKind::Leg, .. }, right, ..] = limbs else {
        return statistics.chain_lengths[pelvis] - statistics.bone_lengths[pelvis];
    };
    let leg_length = (left.length + right.length) / 2.0;
    let hip_centre = (statistics.position(0, left.upper) + statistics.position(0, right.upper)) / 2.0;
    let compute_distance_to_head = |head: usize| {
        (statistics.position(0, pelvis) - hip_centre).norm() + statistics.compute_chain_length(pelvis, head)
    };
    1.23 * leg_length + trunk.head.map_or(0.75 * leg_length, compute_distance_to_head)
}

/// Returns the subtree of `pelvis`, without free-floating props and `ignored_joints`.
fn collect_body_joints(
    statistics: &SkeletonStatistics<'_>,
    limbs: &[Limb],
    pelvis: usize,
    head: Option<usize>,
    ignored_joints: &[usize],
    height: f32,
) -> Vec<usize> {
    let skeleton = statistics.skeleton;
    let is_prop = |joint: usize| {
        let is_ancestor_of = |descendant: usize| skeleton.is_descendant_of(descendant, joint);
        let is_required =
            || limbs.is_empty() || limbs.iter().map(|limb| limb.end).chain(head).any(is_ancestor_of);
        statistics.is_free_floating(joint)
            && statistics.translation_ranges[joint] > 0.1 * height
            && !is_required()
    };
    let mut is_in_body = vec![false; skeleton.joint_count()];
    for joint in pelvis..skeleton.joint_count() {
        let is_parent_in_body = skeleton.parent(joint).is_some_and(|parent| is_in_body[parent]);
        is_in_body[joint] =
            joint == pelvis || (is_parent_in_body && !is_prop(joint) && !ignored_joints.contains(&joint));
    }
    (0..skeleton.joint_count()).filter(|&joint| is_in_body[joint]).collect()
}

/// A crawling human also has both hands on the ground, but has no tail, and has either arms shorter than the
/// legs or a low trunk.
fn has_quadruped_posture(
    statistics: &SkeletonStatistics<'_>,
    legs: &LimbPair,
    arms: &LimbPair,
    trunk: &Trunk,
    up: Axis,
) -> bool {
    let get_min_end_height = |pose: usize, pair: &LimbPair| {
        pair.iter().map(|limb| statistics.position(pose, limb.end)[up as usize]).fold(f32::INFINITY, f32::min)
    };
    let are_hands_grounded =
        |pose: usize| get_min_end_height(pose, arms) - get_min_end_height(pose, legs) < 0.25 * legs[0].length;
    let is_supporting = |pose: usize, limb: &Limb| {
        (statistics.position(pose, limb.upper) - statistics.position(pose, limb.end))[up as usize]
            > 0.6 * limb.length
    };
    let standing_fraction = statistics.compute_pose_fraction(|pose| {
        are_hands_grounded(pose) && is_supporting(pose, &legs[0]) && is_supporting(pose, &arms[0])
    });
    let (has_tail, arm_to_leg_ratio) = (!trunk.tail.is_empty(), arms[0].length / legs[0].length);
    if has_tail {
        statistics.compute_pose_fraction(are_hands_grounded) > 0.5
            || (!statistics.has_motion && arm_to_leg_ratio > 0.75)
    } else {
        standing_fraction > 0.3 && arm_to_leg_ratio > 0.85
    }
}

/// Removes the helper joints after a foot's last anatomical joint from `body_joints`. On paws that includes
/// 3ds Max's "nubs", which mark a bone's direction and penetrate the floor.
fn remove_toe_helpers(
    statistics: &SkeletonStatistics<'_>,
    leg: &mut Limb,
    is_quadruped: bool,
    body_joints: &mut Vec<usize>,
) {
    let skeleton = statistics.skeleton;
    leg.tip = leg.tip.filter(|&tip| !(is_quadruped && has_keyword(skeleton.name(tip), &["nub"])));
    if let (Some(ball), None) = (leg.ball, leg.tip) {
        body_joints.retain(|&joint| {
            !skeleton.is_descendant_of(joint, ball)
                || statistics.compute_chain_length(ball, joint) <= 0.01 * leg.length
        });
    }
}

/// Returns the joints that store the root motion, and the joint that stores the pelvis's height.
fn find_root_motion_joints(
    statistics: &SkeletonStatistics<'_>,
    pelvis: usize,
    height: f32,
) -> (Vec<usize>, usize) {
    let skeleton = statistics.skeleton;
    let ancestors = skeleton.ancestors(pelvis);
    let translating_joints: Vec<usize> =
        ancestors.clone().filter(|&joint| statistics.translation_ranges[joint] > 1e-4 * height).collect();
    let has_position = |&joint: &usize| {
        skeleton.channels(joint).iter().any(|channel| matches!(channel, Channel::Position(_)))
    };
    // Without root motion, fall back to the topmost joint near the pelvis that has position channels.
    let hip_level_joints =
        ancestors.clone().take_while(|&joint| statistics.compute_chain_length(joint, pelvis) < 0.1 * height);
    let fallback_joint =
        hip_level_joints.filter(has_position).last().or(ancestors.clone().find(has_position));
    let fallback_joint = fallback_joint.or(ancestors.last()).unwrap_or(pelvis);
    let (pelvis_height_joint, root_motion_joint) = (
        translating_joints.first().copied().unwrap_or(fallback_joint),
        translating_joints.last().copied().unwrap_or(fallback_joint),
    );

    let is_static_root =
        |joint: usize| joint != root_motion_joint && skeleton.is_descendant_of(root_motion_joint, joint);
    let is_prop = |&joint: &usize| {
        let is_fixed = skeleton.is_end(joint) || skeleton.rest_pose().translations[joint] == Vec3::zeros();
        joint != root_motion_joint
            && !is_static_root(joint)
            && skeleton.parent(joint).is_none_or(is_static_root)
            && (statistics.translation_ranges[joint] > 0.0 || !is_fixed && has_position(&joint))
    };
    (
        [root_motion_joint].into_iter().chain((0..skeleton.joint_count()).filter(is_prop)).collect(),
        pelvis_height_joint,
    )
}
