//! Joint masks: the joints that a clip affects.

use gambol_motion::{LimbKind, Rig, Skeleton};

use crate::normalize::SynthesisError;

/// The default mask of an additive layer.
pub(super) const UPPER_BODY: &str = "upper_body";
const LOWER_BODY: &str = "lower_body";
const WHOLE_BODY: &str = "whole_body";

/// Returns, per joint, whether it is in a named body part or in the subtree of a named joint. `clip_name` is
/// used in the error.
pub(super) fn build_joint_mask(
    names: &[impl AsRef<str>],
    skeleton: &Skeleton,
    rig: &Rig,
    clip_name: &str,
) -> Result<Vec<bool>, SynthesisError> {
    let is_upper = |joint: usize| {
        let is_leg = rig.legs().any(|leg| skeleton.is_descendant_of(joint, leg.base));
        let is_leg_ancestor =
            rig.legs().any(|leg| leg.kind == LimbKind::Leg && skeleton.is_descendant_of(leg.base, joint));
        rig.body_joints[1..].binary_search(&joint).is_ok() && !is_leg && !is_leg_ancestor
    };
    let mut mask = vec![false; skeleton.joint_count()];
    for name in names.iter().map(AsRef::as_ref) {
        let body_part = name.trim().to_lowercase().replace([' ', '-'], "_");
        let includes_joint: Box<dyn Fn(usize) -> bool> = match body_part.as_str() {
            UPPER_BODY => Box::new(is_upper),
            LOWER_BODY => Box::new(|joint| !is_upper(joint)),
            WHOLE_BODY => Box::new(|_| true),
            _ => match find_subtree_root(name, &body_part, skeleton, rig, clip_name)? {
                // A mask that includes the pelvis also includes its ancestors and the props.
                root if skeleton.is_descendant_of(rig.pelvis, root) => Box::new(|_| true),
                root => Box::new(move |joint| skeleton.is_descendant_of(joint, root)),
            },
        };
        mask.iter_mut().enumerate().for_each(|(joint, is_masked)| *is_masked |= includes_joint(joint));
    }
    Ok(mask)
}

/// Returns the base joint of the limb labelled `body_part`, or else the joint called `name`.
fn find_subtree_root(
    name: &str,
    body_part: &str,
    skeleton: &Skeleton,
    rig: &Rig,
    clip_name: &str,
) -> Result<usize, SynthesisError> {
    let limb = rig.limbs.iter().find(|limb| limb.label() == body_part);
    limb.map_or_else(|| skeleton.find(name), |limb| Ok(limb.base)).map_err(|joint| {
        let body_parts = [UPPER_BODY, LOWER_BODY, WHOLE_BODY].map(String::from);
        let body_parts: Vec<String> =
            body_parts.into_iter().chain(rig.limbs.iter().map(|limb| limb.label())).collect();
        SynthesisError::UnknownMaskName {
            clip: clip_name.to_owned(),
            joint,
            body_parts: body_parts.join(", "),
        }
    })
}
