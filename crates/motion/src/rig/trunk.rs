//! Detection of the spine, neck, head and tail, given the limbs.

use super::Limb;
use super::names::has_keyword;
use super::statistics::SkeletonStatistics;

/// The joint chains on the body's midline.
pub(super) struct Trunk {
    pub spine: Vec<usize>,
    pub neck: Vec<usize>,
    pub head: Option<usize>,
    pub tail: Vec<usize>,
}

impl Trunk {
    /// `chest` is the common ancestor of the arms, and `head` is the user's override.
    pub fn detect(
        statistics: &SkeletonStatistics<'_>,
        limbs: &[Limb],
        pelvis: usize,
        chest: Option<usize>,
        head: Option<usize>,
    ) -> Self {
        let skeleton = statistics.skeleton;
        let iter_non_limb_children = |joint: usize| {
            let is_non_limb =
                |&child: &usize| !limbs.iter().any(|limb| skeleton.is_descendant_of(limb.upper, child));
            skeleton
                .children(joint)
                .iter()
                .copied()
                .filter(is_non_limb)
                .filter(|&child| !skeleton.is_end(child))
        };
        let get_chain_below = |start_joint: usize, end_joint: usize| {
            skeleton.find_chain(start_joint, end_joint).map_or_default(|chain| chain[1..].to_vec())
        };

        let neck_base = chest.unwrap_or(pelvis);
        let is_named_head = |&joint: &usize| {
            !skeleton.is_end(joint)
                && skeleton.is_descendant_of(joint, neck_base)
                && has_keyword(skeleton.name(joint), &["head", "頭"])
                && !has_keyword(skeleton.name(joint), &["dummy", "forehead"])
        };
        let head = head.or_else(|| (0..skeleton.joint_count()).find(is_named_head)).or_else(|| {
            let branch_root = statistics
                .find_longest_branch(iter_non_limb_children(neck_base))
                .filter(|_| !limbs.is_empty())?;
            let mut chain = statistics.find_longest_chain(branch_root);
            chain.retain(|&joint| !skeleton.is_end(joint));
            // Formats without End Sites mark the crown with a leaf joint, whose bone is longer than the
            // head's.
            if let [.., head, crown] = chain[..]
                && statistics.subtree_sizes[crown] == 1
                && (f32::MIN_POSITIVE..statistics.bone_lengths[crown] / 1.4)
                    .contains(&statistics.bone_lengths[head])
            {
                chain.pop();
            }
            // The eyes, jaw and hair branch from the head.
            chain.iter().find(|&&joint| skeleton.children(joint).len() > 1).or(chain.last()).copied()
        });

        let head_chain = head.map_or_default(|head| get_chain_below(neck_base, head));
        let intermediate_joints = head_chain.split_last().map_or_default(|(_, joints)| joints.to_vec());
        let (spine, neck) = chest.map_or((intermediate_joints.clone(), Vec::new()), |chest| {
            (get_chain_below(pelvis, chest), intermediate_joints)
        });

        let min_tail_length = 0.3 * limbs.first().map_or(f32::INFINITY, |limb| limb.length);
        let is_tail_candidate = |&branch_root: &usize| {
            statistics.subtree_sizes[branch_root] > 2
                && statistics.chain_lengths[branch_root] > min_tail_length
                && !head.is_some_and(|head| skeleton.is_descendant_of(head, branch_root))
        };
        let tail = iter_non_limb_children(pelvis)
            .find(is_tail_candidate)
            .map_or_default(|branch_root| statistics.find_longest_chain(branch_root));
        Self { spine, neck, head, tail }
    }
}
