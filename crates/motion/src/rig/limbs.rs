//! Detection of the legs and arms, their joints and their sides.

use super::names::{self, are_left_and_right, has_keyword};
use super::statistics::SkeletonStatistics;
use super::symmetry::Symmetry;
use super::{Limb, LimbKind, Side, proportions};
use crate::Vec3;

/// A left and a right limb.
pub(super) type LimbPair = [Limb; 2];

/// The number of best-ranked mirror branches that are considered as limbs.
const MAX_CANDIDATE_PAIR_COUNT: usize = 16;

/// Returns the legs and the arms. At this stage, front legs are classified as arms.
pub(super) fn detect_limbs(
    statistics: &SkeletonStatistics<'_>,
    symmetry: &Symmetry,
) -> (Option<LimbPair>, Option<LimbPair>) {
    let mut candidates: Vec<[usize; 2]> = symmetry.branch_pairs.clone();
    candidates.retain(|&pair| {
        !statistics.is_collapsed && proportions::select_limb_joints(statistics, pair, LimbKind::Leg).is_some()
    });
    let get_chain_length = |pair: &[usize; 2]| statistics.chain_lengths[pair[0]];
    // Wings, braids and skirts also form pairs, so a limb name takes precedence over length.
    let mut leg_scores = vec![0; statistics.skeleton.joint_count()];
    candidates.iter().for_each(|pair| leg_scores[pair[0]] = compute_leg_name_score(statistics, pair[0]));
    let has_limb_name = |pair: &[usize; 2]| leg_scores[pair[0]] != 0;
    candidates.sort_by(|a, b| {
        has_limb_name(b).cmp(&has_limb_name(a)).then(get_chain_length(b).total_cmp(&get_chain_length(a)))
    });
    candidates.truncate(MAX_CANDIDATE_PAIR_COUNT);
    let max_chain_length = candidates.first().map_or(0.0, get_chain_length);
    candidates.retain(|pair| get_chain_length(pair) > 0.3 * max_chain_length);
    let get_depth = |pair: [usize; 2]| statistics.skeleton.ancestors(pair[0]).count();
    let all_candidates = candidates.clone();
    // Reject braids: they are deeper in the hierarchy than both limb pairs and have no neck as a sibling.
    candidates.retain(|pair| {
        let siblings = statistics
            .skeleton
            .parent(pair[0])
            .map_or(&[][..], |parent| statistics.skeleton.children(parent));
        let is_neck = |joint: &usize| {
            !pair.contains(joint) && statistics.chain_lengths[*joint] > 0.25 * get_chain_length(pair)
        };
        let shallower_count =
            all_candidates.iter().filter(|&&other| get_depth(other) < get_depth(*pair)).count();
        has_limb_name(pair) || shallower_count < 2 || siblings.iter().any(is_neck)
    });

    let (legs, arms) = match candidates[..] {
        [] => (None, None),
        [only] if leg_scores[only[0]] < 0 => (None, Some(only)),
        [only] => (Some(only), None),
        [a, b, ..] => {
            // The legs are identified by name, then by lower depth, then by greater length.
            let get_rank = |pair: [usize; 2]| (-leg_scores[pair[0]].signum(), get_depth(pair));
            if get_rank(a) <= get_rank(b) { (Some(a), Some(b)) } else { (Some(b), Some(a)) }
        }
    };
    let build_pair = |base_joints: Option<[usize; 2]>, kind| {
        let (base_joints, joints) =
            (base_joints?, proportions::select_limb_joints(statistics, base_joints?, kind)?);
        Some([0, 1].map(|side| build_limb(statistics, kind, base_joints[side], joints[side])))
    };
    // A mirrored file has its names on the wrong sides, but a rest pose may not be an anatomical pose.
    let name_weight = if statistics.has_motion { 0.1 } else { 100.0 };
    let legs = build_pair(legs, LimbKind::Leg).map(|pair| {
        let left_score = compute_left_score_from_geometry(statistics, &pair)
            + name_weight * compute_left_score_from_names(statistics, &pair);
        assign_sides(pair, left_score)
    });
    let arms = build_pair(arms, LimbKind::Arm).map(|pair| {
        let name_score = compute_left_score_from_names(statistics, &pair);
        let compute_score_from_legs = |legs| {
            compute_left_score_from_legs(statistics, &pair, legs)
                + 2.0 * name_score * compute_left_score_from_names(statistics, legs)
        };
        let left_score = legs.as_ref().map_or(0.0, compute_score_from_legs) + 0.1 * name_score;
        assign_sides(pair, left_score)
    });
    (legs, arms)
}

/// Returns the number of leg names minus the number of arm names along the chain from `base`.
fn compute_leg_name_score(statistics: &SkeletonStatistics<'_>, base: usize) -> i32 {
    let score_name = |name: &str| {
        i32::from(has_keyword(name, names::LEG_KEYWORDS)) - i32::from(has_keyword(name, names::ARM_KEYWORDS))
    };
    statistics
        .find_longest_chain(base)
        .into_iter()
        .map(|joint| score_name(statistics.skeleton.name(joint)))
        .sum()
}

/// Builds a limb from three joints. Its `side`, `extremity` and `hinge_axis` are set later.
pub(super) fn build_limb(
    statistics: &SkeletonStatistics<'_>,
    kind: LimbKind,
    base: usize,
    [upper, middle, end]: [usize; 3],
) -> Limb {
    let length = statistics.compute_chain_length(upper, end);
    let (ball, tip) = if kind == LimbKind::Arm {
        find_hand_joints(statistics, middle, end, length)
    } else {
        find_foot_joints(statistics, end, length)
    };
    let (extremity, hinge_axis) = (Vec::new(), [1.0, 0.0, 0.0]);
    Limb { kind, side: Side::Left, base, upper, middle, end, ball, tip, extremity, length, hinge_axis }
}

/// Returns the ball of the foot and the tip of the toes.
fn find_foot_joints(
    statistics: &SkeletonStatistics<'_>,
    ankle: usize,
    leg_length: f32,
) -> (Option<usize>, Option<usize>) {
    let chain = statistics.find_longest_chain(ankle);
    let ball = chain
        .iter()
        .copied()
        .find(|&joint| statistics.compute_chain_length(ankle, joint) > 0.05 * leg_length);
    let tip = ball.and_then(|ball| {
        let toe_length = statistics.compute_chain_length(ball, *chain.last()?);
        // A toe much longer than its foot is a direction helper, not a part of the body.
        let is_plausible =
            toe_length > 0.01 * leg_length && toe_length < 1.5 * statistics.compute_chain_length(ankle, ball);
        chain
            .iter()
            .copied()
            .find(|&joint| is_plausible && statistics.compute_chain_length(ball, joint) >= toe_length)
    });
    (ball, tip)
}

/// Moves the `end` of a quadruped's leg to its paw, which has at most two bones. A hock then lies inside the
/// second long bone.
pub(super) fn move_end_to_paw(statistics: &SkeletonStatistics<'_>, leg: &mut Limb) {
    let mut joints = statistics.find_longest_chain(leg.end);
    joints.retain(|&joint| joint == leg.end || statistics.bone_lengths[joint] > 0.05 * leg.length);
    leg.end = joints[joints.len().saturating_sub(3)];
    leg.length = statistics.compute_chain_length(leg.upper, leg.end);
    (leg.ball, leg.tip) = find_foot_joints(statistics, leg.end, leg.length);
}

/// Returns the knuckle and the tip of the finger that extends furthest in the rest pose, where fingers are
/// straight.
fn find_hand_joints(
    statistics: &SkeletonStatistics<'_>,
    elbow: usize,
    wrist: usize,
    arm_length: f32,
) -> (Option<usize>, Option<usize>) {
    let skeleton = statistics.skeleton;
    let get_wrist_offset = |joint: usize| {
        statistics.rest_transforms[joint].position - statistics.rest_transforms[wrist].position
    };
    let get_wrist_distance = |joint: usize| get_wrist_offset(joint).norm();
    let forearm_direction = -get_wrist_offset(elbow).try_normalize(0.0).unwrap_or_default();
    let compute_extent =
        |joint: usize| get_wrist_distance(joint) + 0.1 * get_wrist_offset(joint).dot(&forearm_direction);
    // A joint beyond this range is a held prop.
    let is_hand_joint =
        |&joint: &usize| (0.03 * arm_length..0.8 * arm_length).contains(&get_wrist_distance(joint));
    let hand_joints = (wrist..skeleton.joint_count())
        .filter(|&joint| skeleton.is_descendant_of(joint, wrist))
        .filter(is_hand_joint);
    let Some(tip) = hand_joints.min_by(|&a, &b| compute_extent(b).total_cmp(&compute_extent(a))) else {
        return (None, None);
    };
    let compute_midpoint_error =
        |joint: usize| (get_wrist_distance(joint) - get_wrist_distance(tip) / 2.0).abs();
    let finger_joints = skeleton.find_chain(wrist, tip).into_iter().flatten().filter(is_hand_joint);
    let ball = finger_joints.min_by(|&a, &b| compute_midpoint_error(a).total_cmp(&compute_midpoint_error(b)));
    (ball, (ball != Some(tip)).then_some(tip))
}

fn assign_sides([a, b]: LimbPair, left_score: f32) -> LimbPair {
    let [left, right] = if left_score >= 0.0 { [a, b] } else { [b, a] };
    [Limb { side: Side::Left, ..left }, Limb { side: Side::Right, ..right }]
}

/// Computes the unit vector from the second limb to the first in `pose`.
pub(super) fn compute_lateral_axis(
    statistics: &SkeletonStatistics<'_>,
    pose: usize,
    [a, b]: &LimbPair,
) -> Vec3 {
    // The middle joints only matter on a rig whose hips or shoulders coincide.
    let compute_offset = |a: usize, b: usize| statistics.position(pose, a) - statistics.position(pose, b);
    (compute_offset(a.upper, b.upper) + 0.01 * compute_offset(a.middle, b.middle))
        .try_normalize(0.0)
        .unwrap_or_default()
}

/// Positive if the first leg is the left one, given that knees and toes point forwards.
fn compute_left_score_from_geometry(statistics: &SkeletonStatistics<'_>, legs: &LimbPair) -> f32 {
    let compute_score = |pose: usize, leg: &Limb| {
        let [hip, knee, ankle] =
            [leg.upper, leg.middle, leg.end].map(|joint| statistics.position(pose, joint));
        let toes = leg.ball.map_or(Vec3::zeros(), |ball| statistics.position(pose, ball) - ankle);
        let forward = toes + knee - (hip + ankle) / 2.0;
        (hip - ankle).cross(&forward).dot(&compute_lateral_axis(statistics, pose, legs))
            / (0.1 * leg.length * leg.length)
    };
    let sum: f32 =
        statistics.pose_indices().flat_map(|pose| legs.iter().map(move |leg| compute_score(pose, leg))).sum();
    sum / (2 * statistics.pose_indices().len()) as f32
}

fn compute_left_score_from_legs(
    statistics: &SkeletonStatistics<'_>,
    arms: &LimbPair,
    legs: &LimbPair,
) -> f32 {
    let compute_agreement = |pose| {
        compute_lateral_axis(statistics, pose, arms).dot(&compute_lateral_axis(statistics, pose, legs))
    };
    statistics.pose_indices().map(compute_agreement).sum::<f32>() / statistics.pose_indices().len() as f32
}

fn compute_left_score_from_names(statistics: &SkeletonStatistics<'_>, [a, b]: &LimbPair) -> f32 {
    let [a, b] = [a, b].map(|limb| statistics.skeleton.name(limb.middle));
    f32::from(are_left_and_right(a, b)) - f32::from(are_left_and_right(b, a))
}

/// Estimates the flexion axis of the middle joint, in its local space, from the sampled poses. For a limb
/// that never bends it is the anatomical axis: knees flex backwards and elbows forwards.
pub(super) fn estimate_hinge_axis(
    statistics: &SkeletonStatistics<'_>,
    limb: &Limb,
    pair: &LimbPair,
    pelvis: usize,
) -> Vec3 {
    let mut sum = Vec3::zeros();
    for pose in statistics.pose_indices() {
        let [upper, middle, end] =
            [limb.upper, limb.middle, limb.end].map(|joint| statistics.position(pose, joint));
        let normalize = |vector: Vec3| vector.try_normalize(0.0).unwrap_or_default();
        let (upper_direction, lower_direction) = (normalize(middle - upper), normalize(end - middle));
        let left = compute_lateral_axis(statistics, pose, pair);
        let anatomical_axis = match limb.kind {
            LimbKind::Leg => left,
            LimbKind::FrontLeg => -left,
            LimbKind::Arm => {
                upper_direction.cross(&normalize(left.cross(&(upper - statistics.position(pose, pelvis)))))
            }
        };
        // Weighting by the flexion suppresses nearly straight poses, whose bend plane is ill-conditioned.
        let observed_axis = upper_direction.cross(&lower_direction);
        sum += statistics.world_transforms[pose][limb.middle].rotation.inverse()
            * (observed_axis * observed_axis.norm_squared()
                + anatomical_axis * limb.kind.hinge_prior_weight());
    }
    sum.try_normalize(0.0).unwrap_or_else(Vec3::x)
}
