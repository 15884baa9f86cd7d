//! Detection of a hand's thumb and fingers, in the rest pose, where they are straight.

use gambol_motion::{Limb, Skeleton, Transform, Vec3};

use super::t_pose_builder::normalize_or_zero;

/// The flexing joints of a thumb or finger, at most three, starting at the knuckle.
pub(in crate::retarget) type Digit = Vec<Phalanx>;

#[derive(Clone, Copy, Debug)]
pub(in crate::retarget) struct Phalanx {
    pub joint: usize,
    /// The joint at the end of its bone. Many rigs have none after the distal phalanx.
    pub tip: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(in crate::retarget) struct Digits {
    pub thumb: Option<Digit>,
    /// Ordered from the thumb side.
    pub fingers: Vec<Digit>,
}

impl Digits {
    pub(super) fn detect(skeleton: &Skeleton, arm: &Limb, rest: &[Transform]) -> Self {
        let position = |joint: usize| rest[joint].position - rest[arm.end].position;
        let hand_length = arm.tip.or(arm.ball).map_or(0.0, |tip| position(tip).norm());
        let mut chains = find_digit_chains(skeleton, arm, &position, hand_length);
        let tip_position = |chain: &[usize]| position(chain[chain.len() - 1]);

        let has_thumb_name = |chain: &Vec<usize>| {
            let mut names = chain.iter().map(|&joint| skeleton.name(joint).to_lowercase());
            names.any(|name| name.contains("thumb") || name.contains("親指"))
        };
        let hand_axis: Vec3 = chains.iter().map(|chain| tip_position(chain)).sum();
        let extent = |index: usize| tip_position(&chains[index]).dot(&hand_axis);
        let shortest =
            (0..chains.len()).min_by(|&a, &b| extent(a).total_cmp(&extent(b))).filter(|_| chains.len() > 1);
        let thumb = chains.iter().position(has_thumb_name).or(shortest).map(|index| chains.remove(index));

        // Finger joints in the proximal third of the hand are metacarpals, which barely move.
        let collect_phalanges = |chain: &[usize], min_fraction: f32| -> Digit {
            let tip_offset = tip_position(chain);
            let points_distally =
                |phalanx: &Phalanx| match phalanx.tip.map(|tip| position(tip) - position(phalanx.joint)) {
                    Some(bone) => {
                        bone.norm() > 0.03 * hand_length
                            && normalize_or_zero(bone).dot(&normalize_or_zero(tip_offset)) > 0.5
                    }
                    None => !skeleton.is_end(phalanx.joint),
                };
            let candidates = chain
                .iter()
                .enumerate()
                .map(|(index, &joint)| Phalanx { joint, tip: chain.get(index + 1).copied() });
            let digit = candidates
                .filter(|phalanx| position(phalanx.joint).norm() >= min_fraction * tip_offset.norm())
                .filter(points_distally);
            digit.take(3).collect()
        };
        let has_bone = |digit: &Digit| digit.first().is_some_and(|first| first.tip.is_some());
        let mut fingers: Vec<Digit> =
            chains.iter().map(|chain| collect_phalanges(chain, 0.35)).filter(has_bone).collect();
        let thumb = thumb.map(|chain| collect_phalanges(&chain, 0.0)).filter(has_bone);

        if let Some(thumb) = &thumb {
            let toward_thumb = thumb.iter().filter_map(|phalanx| phalanx.tip).map(position).sum::<Vec3>();
            let hand_axis = normalize_or_zero(fingers.iter().map(|finger| position(finger[0].joint)).sum());
            let thumb_axis = toward_thumb - hand_axis * toward_thumb.dot(&hand_axis);
            fingers.sort_by(|a, b| {
                position(b[0].joint).dot(&thumb_axis).total_cmp(&position(a[0].joint).dot(&thumb_axis))
            });
        } else {
            fingers.sort_by_key(|finger| finger[0].joint);
        }
        Self { thumb, fingers }
    }
}

/// Finds up to five long chains from the wrist to a leaf, each without the joints common to another chain.
fn find_digit_chains(
    skeleton: &Skeleton,
    arm: &Limb,
    position: &impl Fn(usize) -> Vec3,
    hand_length: f32,
) -> Vec<Vec<usize>> {
    let is_leaf =
        |&joint: &usize| skeleton.children(joint).is_empty() && position(joint).norm() < 1.2 * hand_length;
    let mut leaves: Vec<usize> = arm.extremity.iter().copied().filter(is_leaf).collect();
    leaves.sort_by(|&a, &b| position(b).norm().total_cmp(&position(a).norm()));
    let unshared_chain = |leaf: usize, others: &[usize]| {
        let is_shared = |joint: usize| {
            others.iter().any(|&other| other != leaf && skeleton.is_descendant_of(other, joint))
        };
        let mut chain: Vec<usize> =
            skeleton.ancestors(leaf).take_while(|&joint| joint > arm.end && !is_shared(joint)).collect();
        chain.reverse();
        chain
    };
    let mut tips: Vec<usize> = Vec::new();
    for leaf in leaves {
        let length: f32 = unshared_chain(leaf, &tips)
            .windows(2)
            .map(|bone| (position(bone[1]) - position(bone[0])).norm())
            .sum();
        if tips.len() < 5 && length > 0.15 * hand_length {
            tips.push(leaf);
        }
    }
    tips.iter().map(|&tip| unshared_chain(tip, &tips)).collect()
}
