//! Selection of a limb's upper, middle and end joints from a chain that may also contain clavicles, twist
//! joints and digits.

use super::LimbKind;
use super::names::{self, has_keyword};
use super::statistics::SkeletonStatistics;

/// The number of joints from the trunk that are searched for a limb's joints.
const MAX_CHAIN_JOINT_COUNT: usize = 16;
/// The number of poses on which straightness is measured.
const POSE_SAMPLE_COUNT: usize = 8;

/// Returns the upper, middle and end joints of two mirror branches, if they have the proportions of limbs.
pub(super) fn select_limb_joints(
    statistics: &SkeletonStatistics<'_>,
    base_joints: [usize; 2],
    kind: LimbKind,
) -> Option<[[usize; 3]; 2]> {
    let [a, b] = base_joints.map(|base| Chain::new(statistics, base));
    let (cost_a, cost_b) =
        (|indices| a.compute_limb_cost(indices, &b, kind), |indices| b.compute_limb_cost(indices, &a, kind));
    let indices = if statistics.subtree_sizes[base_joints[0]] == statistics.subtree_sizes[base_joints[1]] {
        [find_min_cost_triple(a.joints.len().min(b.joints.len()), |indices| {
            Some(cost_a(indices)? + cost_b(indices)?)
        })?; 2]
    } else {
        [find_min_cost_triple(a.joints.len(), cost_a)?, find_min_cost_triple(b.joints.len(), cost_b)?]
    };
    Some([indices[0].map(|index| a.joints[index]), indices[1].map(|index| b.joints[index])])
}

/// Returns the ascending triple of indices below `joint_count` that minimises `cost`.
fn find_min_cost_triple(joint_count: usize, cost: impl Fn([usize; 3]) -> Option<f32>) -> Option<[usize; 3]> {
    let pairs =
        (0..joint_count).flat_map(|upper| (upper + 1..joint_count).map(move |middle| (upper, middle)));
    let triples =
        pairs.flat_map(|(upper, middle)| (middle + 1..joint_count).map(move |end| [upper, middle, end]));
    let candidates = triples.filter_map(|indices| Some((cost(indices)?, indices)));
    candidates.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, indices)| indices)
}

/// The longest chain of a branch. Indices in its methods refer to `joints`.
struct Chain<'a> {
    statistics: &'a SkeletonStatistics<'a>,
    joints: Vec<usize>,
    /// Each joint's cumulative bone length from the first.
    arc_lengths: Vec<f32>,
    /// The indices of the first joints whose names match an upper, a middle and an end joint.
    keyword_indices: [Option<usize>; 3],
}

impl<'a> Chain<'a> {
    fn new(statistics: &'a SkeletonStatistics<'a>, base: usize) -> Self {
        let mut joints = statistics.find_longest_chain(base);
        joints.truncate(MAX_CHAIN_JOINT_COUNT);
        let arc_lengths = joints.iter().map(|&joint| statistics.compute_chain_length(base, joint)).collect();
        let keyword_indices =
            [names::UPPER_JOINT_KEYWORDS, names::MIDDLE_JOINT_KEYWORDS, names::END_JOINT_KEYWORDS].map(
                |keywords| {
                    // Some exporters insert a dummy parent whose name contains the joint's name.
                    let mut matches = (0..joints.len())
                        .filter(|&index| has_keyword(statistics.skeleton.name(joints[index]), keywords));
                    let (first, get_name) =
                        (matches.next()?, |index: usize| statistics.skeleton.name(joints[index]));
                    Some(
                        matches
                            .next()
                            .filter(|&next| get_name(first).contains(get_name(next)))
                            .unwrap_or(first),
                    )
                },
            );
        Self { statistics, joints, arc_lengths, keyword_indices }
    }

    /// Computes the cost of using `indices` as the upper, middle and end joints; `None` if they are
    /// infeasible.
    fn compute_limb_cost(&self, indices: [usize; 3], counterpart: &Self, kind: LimbKind) -> Option<f32> {
        let (statistics, [upper, middle, end]) = (self.statistics, indices);
        let (upper_length, lower_length) = (
            self.arc_lengths[middle] - self.arc_lengths[upper],
            self.arc_lengths[end] - self.arc_lengths[middle],
        );
        let limb_length = upper_length + lower_length;
        if upper_length.min(lower_length) <= 0.15 * limb_length
            || statistics.is_free_floating(self.joints[middle])
        {
            return None;
        }
        // Human reference values, as fractions of the limb length: the distance to the opposite limb, and the
        // length of the hand or foot.
        let (reference_width, reference_extremity_length) =
            if kind == LimbKind::Leg { (0.22, 0.22) } else { (0.65, 0.28) };
        let width = self.compute_mean_distance(
            self.joints[upper],
            counterpart.joints[upper.min(counterpart.joints.len() - 1)],
        );
        let extremity_length =
            statistics.chain_lengths[self.joints[end]] - statistics.bone_lengths[self.joints[end]];
        let proportion_cost = 3.0 * ((upper_length - lower_length) / limb_length - 0.04).powi(2)
            + 0.5 * (width / limb_length - reference_width).powi(2)
            + (extremity_length / limb_length - reference_extremity_length).powi(2);

        // A joint inside a long bone must be a twist joint: collinear with the bone, and without branches.
        let curvature_cost =
            2.0 * self.compute_curvature(upper, middle) + self.compute_curvature(middle, end);
        let branch_points =
            (middle + 1..end).filter(|&index| statistics.skeleton.children(self.joints[index]).len() > 1);
        let extra_joint_cost = 0.04 * (end - upper - 2) as f32 + 0.1 * branch_points.count() as f32;

        let is_end_site = statistics.skeleton.is_end(self.joints[end]);
        let name_match_count = indices
            .iter()
            .zip(self.keyword_indices)
            .filter(|&(&index, keyword_index)| keyword_index == Some(index))
            .count();
        let name_weight = if statistics.has_motion { 0.2 } else { 1.0 };
        Some(
            proportion_cost + curvature_cost + extra_joint_cost + 0.05 * f32::from(is_end_site)
                - name_weight * name_match_count as f32,
        )
    }

    /// Computes 1 - chord length / arc length between two joints; zero for a straight chain.
    fn compute_curvature(&self, start_index: usize, end_index: usize) -> f32 {
        if end_index == start_index + 1 {
            return 0.0;
        }
        1.0 - self.compute_mean_distance(self.joints[start_index], self.joints[end_index])
            / (self.arc_lengths[end_index] - self.arc_lengths[start_index])
    }

    fn compute_mean_distance(&self, a: usize, b: usize) -> f32 {
        let poses = self
            .statistics
            .pose_indices()
            .step_by(self.statistics.pose_indices().len().div_ceil(POSE_SAMPLE_COUNT));
        let compute_distance =
            |pose: usize| (self.statistics.position(pose, a) - self.statistics.position(pose, b)).norm();
        poses.clone().map(compute_distance).sum::<f32>() / poses.len() as f32
    }
}
