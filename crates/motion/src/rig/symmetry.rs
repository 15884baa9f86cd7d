//! Detection of mirror-symmetric subtrees.

use super::names::are_mirror_names;
use super::statistics::SkeletonStatistics;

/// The maximum relative difference in bone lengths between the two sides. Captured actors reach 0.1.
const MAX_DISSIMILARITY: f32 = 0.22;
/// Matching is quadratic in a joint's child count, so only this many of the largest subtrees are matched.
const MAX_SIBLING_COUNT: usize = 512;

/// The left-right correspondence of a skeleton's joints.
pub(super) struct Symmetry {
    /// Each joint's counterpart on the other side, or the joint itself.
    pub mirror_joints: Vec<usize>,
    /// The mirror pairs whose parent lies on the midline.
    pub branch_pairs: Vec<[usize; 2]>,
}

impl Symmetry {
    pub fn detect(statistics: &SkeletonStatistics<'_>) -> Self {
        let skeleton = statistics.skeleton;
        let mut symmetry =
            Self { mirror_joints: (0..skeleton.joint_count()).collect(), branch_pairs: Vec::new() };
        let has_mirror_names = |a: usize, b: usize| are_mirror_names(skeleton.name(a), skeleton.name(b));
        for joint in 0..skeleton.joint_count() {
            let children = skeleton.children(joint);
            if symmetry.mirror_joints[joint] != joint || children.len() < 2 {
                continue;
            }
            let is_candidate = |a: usize, b: usize| {
                // Two isolated bones of equal length are insufficient evidence.
                a < b
                    && (has_mirror_names(a, b)
                        || (statistics.subtree_sizes[a] > 2
                            && compute_dissimilarity(statistics, a, b) < MAX_DISSIMILARITY))
            };
            for pair in match_greedily(statistics, children, children, is_candidate) {
                symmetry.branch_pairs.push(pair);
                symmetry.pair_subtrees(statistics, pair);
            }
        }
        symmetry
    }

    /// Marks the joints of `pair` as counterparts, and matches their descendants recursively.
    pub fn pair_subtrees(&mut self, statistics: &SkeletonStatistics<'_>, pair: [usize; 2]) {
        let mut pending = vec![pair];
        while let Some([a, b]) = pending.pop() {
            for previous_counterpart in [self.mirror_joints[a], self.mirror_joints[b]] {
                self.mirror_joints[previous_counterpart] = previous_counterpart;
            }
            (self.mirror_joints[a], self.mirror_joints[b]) = (b, a);
            let is_same_kind =
                |a: usize, b: usize| statistics.skeleton.is_end(a) == statistics.skeleton.is_end(b);
            match [a, b].map(|joint| statistics.skeleton.children(joint)) {
                [&[a], &[b]] if is_same_kind(a, b) => pending.push([a, b]),
                [left, right] => pending.extend(match_greedily(statistics, left, right, is_same_kind)),
            }
        }
    }
}

/// Greedily matches `joints_a` to `joints_b` in ascending order of dissimilarity, using each joint once.
fn match_greedily(
    statistics: &SkeletonStatistics<'_>,
    joints_a: &[usize],
    joints_b: &[usize],
    is_candidate: impl Fn(usize, usize) -> bool,
) -> Vec<[usize; 2]> {
    let [joints_a, joints_b] = [joints_a, joints_b].map(|joints| {
        let mut joints = joints.to_vec();
        if joints.len() > MAX_SIBLING_COUNT {
            joints.sort_by_key(|&joint| std::cmp::Reverse(statistics.subtree_sizes[joint]));
            joints.truncate(MAX_SIBLING_COUNT);
        }
        joints
    });
    let mut candidates = Vec::new();
    for &a in &joints_a {
        for &b in &joints_b {
            if is_candidate(a, b) {
                let dissimilarity = compute_dissimilarity(statistics, a, b);
                let has_mirror_names =
                    are_mirror_names(statistics.skeleton.name(a), statistics.skeleton.name(b));
                candidates
                    .push((if has_mirror_names { dissimilarity - 10.0 } else { dissimilarity }, [a, b]));
            }
        }
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut matches, mut is_used) = (Vec::new(), vec![false; statistics.skeleton.joint_count()]);
    for (_, pair @ [a, b]) in candidates {
        if !is_used[a] && !is_used[b] {
            (is_used[a], is_used[b]) = (true, true);
            matches.push(pair);
        }
    }
    matches
}

/// Returns zero for subtrees with equal bone lengths, and about one for unrelated subtrees.
fn compute_dissimilarity(statistics: &SkeletonStatistics<'_>, a: usize, b: usize) -> f32 {
    let [chain_a, chain_b] = [a, b].map(|start_joint| statistics.find_longest_chain(start_joint));
    let get_bone_length =
        |chain: &[usize], index: usize| chain.get(index).map_or(0.0, |&joint| statistics.bone_lengths[joint]);
    let indices = 0..chain_a.len().max(chain_b.len());
    let length_difference: f32 = indices
        .map(|index| (get_bone_length(&chain_a, index) - get_bone_length(&chain_b, index)).abs())
        .sum();
    let (size_a, size_b) = (statistics.subtree_sizes[a], statistics.subtree_sizes[b]);
    length_difference / statistics.chain_lengths[a].max(statistics.chain_lengths[b]).max(f32::MIN_POSITIVE)
        + 0.3 * size_a.abs_diff(size_b) as f32 / size_a.max(size_b) as f32
}
