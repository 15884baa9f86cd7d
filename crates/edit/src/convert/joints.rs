//! Removing and renaming joints.

use std::collections::HashMap;
use std::sync::Arc;

use gambol_motion::{
    Channel, Clip, Frames, Joint, NativeTake, PoseRef, Skeleton, SkeletonEdit, Transform, Vec3,
};

use super::{ConvertError, ConvertWarning};

/// A new name for a joint.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Rename {
    /// The current name. `*` is a wildcard.
    pub from: String,
    /// The new name. `*` is replaced by the text that the wildcard in `from` matched.
    pub to: String,
    /// Whether a clip may lack the joint, as with a rename table for many skeletons.
    pub is_optional: bool,
}

/// Returns the text that the first `*` captures, if `name` matches `pattern` case-insensitively.
fn match_wildcard<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    let is_equal =
        |part: Option<&str>, expected: &str| part.is_some_and(|part| part.eq_ignore_ascii_case(expected));
    let parts: Vec<&str> = pattern.split('*').collect();
    let [prefix, middle @ .., suffix] = &parts[..] else { return None };
    let end = name.len().checked_sub(suffix.len())?;
    let inner = name
        .get(prefix.len()..end)
        .filter(|_| is_equal(name.get(..prefix.len()), prefix) && is_equal(name.get(end..), suffix))?;
    let (lowercase, mut search_start, mut capture_end) = (inner.to_ascii_lowercase(), 0, inner.len());
    for part in middle {
        let match_start = search_start + lowercase[search_start..].find(&part.to_ascii_lowercase())?;
        (capture_end, search_start) = (capture_end.min(match_start), match_start + part.len());
    }
    Some(&inner[..capture_end])
}

/// Returns the joints that a name or wildcard pattern matches; no match is an error.
fn find_matching_joints(skeleton: &Skeleton, pattern: &str) -> Result<Vec<usize>, ConvertError> {
    if !pattern.contains('*') {
        return Ok(vec![skeleton.find(pattern)?]);
    }
    let is_match =
        |&joint: &usize| !skeleton.is_end(joint) && match_wildcard(pattern, skeleton.name(joint)).is_some();
    let joints: Vec<usize> = (0..skeleton.joint_count()).filter(is_match).collect();
    if joints.is_empty() { Err(ConvertError::NoMatchingJoint(pattern.into())) } else { Ok(joints) }
}

/// Applies `edit` to each joint definition, leaving the motion unchanged.
pub(super) fn map_joints(clip: Clip, mut edit: impl FnMut(usize, &mut Joint)) -> Result<Clip, ConvertError> {
    let mut joints: Vec<Joint> = clip.skeleton().joints().collect();
    joints.iter_mut().enumerate().for_each(|(index, joint)| edit(index, joint));
    Ok(clip.with_skeleton(Arc::new(Skeleton::new(joints)?))?)
}

/// Renames joints. The first entry of `renames` that matches a joint takes precedence.
pub(super) fn rename_joints(
    clip: Clip,
    renames: &[Rename],
    warnings: &mut Vec<ConvertWarning>,
) -> Result<Clip, ConvertError> {
    let skeleton = clip.skeleton().clone();
    let (mut names, mut unmatched) = (skeleton.names().to_vec(), Vec::new());
    for rename in renames.iter().rev() {
        match find_matching_joints(&skeleton, &rename.from) {
            Ok(joints) => joints.into_iter().for_each(|joint| {
                names[joint] = rename.to.replace(
                    '*',
                    match_wildcard(&rename.from, skeleton.name(joint)).unwrap_or(skeleton.name(joint)),
                );
            }),
            Err(_) if rename.is_optional && unmatched.len() + 1 < renames.len() => {
                unmatched.insert(0, rename.from.clone())
            }
            Err(error) => return Err(error),
        }
    }
    warnings.extend((!unmatched.is_empty()).then_some(ConvertWarning::UnmatchedRenames(unmatched)));
    let mut original_names = HashMap::new();
    for joint in (0..skeleton.joint_count()).filter(|&joint| !skeleton.is_end(joint)) {
        // Duplicate names that the input already has are allowed.
        if original_names
            .insert(&names[joint], skeleton.name(joint))
            .is_some_and(|other| other != skeleton.name(joint))
        {
            return Err(ConvertError::DuplicateName(names[joint].clone()));
        }
    }
    map_joints(clip, |index, joint| {
        joint.name = match joint.parent.filter(|_| joint.is_end && names[index] == joint.name) {
            Some(parent) => Joint::end_site(parent, &names[parent], joint.offset).name,
            None => names[index].clone(),
        };
    })
}

/// Removes the subtrees that match `drop_patterns` and the single joints that match `dissolve_patterns`. The
/// remaining joints keep their world trajectories, and a joint that loses all its children gets an End Site
/// at the position of the first.
pub(super) fn remove_joints(
    take: &mut NativeTake,
    drop_patterns: &[String],
    dissolve_patterns: &[String],
) -> Result<(), ConvertError> {
    let (clip, skeleton) = (take.0.clip.without_scales(), take.0.clip.skeleton());
    let (mut is_dropped, mut is_dissolved) =
        (vec![false; skeleton.joint_count()], vec![false; skeleton.joint_count()]);
    for (patterns, flags) in [(drop_patterns, &mut is_dropped), (dissolve_patterns, &mut is_dissolved)] {
        for pattern in patterns {
            find_matching_joints(skeleton, pattern)?.into_iter().for_each(|joint| flags[joint] = true);
        }
    }
    for (joint, parent) in skeleton.parents().iter().enumerate() {
        is_dropped[joint] |=
            parent.is_some_and(|parent| is_dropped[parent] || is_dissolved[parent] && skeleton.is_end(joint));
    }
    let is_kept = |joint: usize| !is_dropped[joint] && !is_dissolved[joint];
    let mut has_kept_descendant = vec![false; skeleton.joint_count()];
    for (joint, parent) in skeleton.parents().iter().enumerate().rev() {
        parent.inspect(|&parent| has_kept_descendant[parent] |= is_kept(joint) || has_kept_descendant[joint]);
    }

    // For each new joint, the old joints whose transforms compose its local transform, from child to
    // ancestor.
    let (mut joints, mut chains): (Vec<Joint>, Vec<Vec<usize>>) = (Vec::new(), Vec::new());
    let mut new_indices: Vec<Option<usize>> = vec![None; skeleton.joint_count()];
    let reference_pose = super::reference_pose::compute_reference_pose(&clip);
    for (old_index, joint) in skeleton.joints().enumerate().filter(|&(old_index, _)| is_kept(old_index)) {
        let removed_ancestors =
            skeleton.ancestors(old_index).skip(1).take_while(|&ancestor| !is_kept(ancestor));
        let chain: Vec<usize> = [old_index].into_iter().chain(removed_ancestors).collect();
        let parent =
            skeleton.ancestors(old_index).nth(chain.len()).and_then(|ancestor| new_indices[ancestor]);
        let Transform { rotation, position: offset } = compose_chain(skeleton.rest_pose(), &chain);
        let is_new_root =
            parent.is_none() && chain.len() > 1 && joint.channels.len() < Channel::root_channels().len();
        let channels = if is_new_root { Channel::root_channels() } else { joint.channels };
        let tip = skeleton.children(old_index).first().filter(|_| !has_kept_descendant[old_index]);
        let end_site =
            tip.map(|&tip| Joint::end_site(joints.len(), &joint.name, reference_pose.translations[tip]));
        new_indices[old_index] = Some(joints.len());
        joints.extend([Joint { parent, offset, rotation, channels, ..joint }].into_iter().chain(end_site));
        chains.push(chain);
        chains.resize(joints.len(), Vec::new());
    }
    let mut result =
        Clip::from_rest_pose(Arc::new(Skeleton::new(joints)?), clip.frame_rate(), clip.frame_count())?;
    for (mut pose, source) in result.poses_mut().zip(clip.poses()) {
        for (joint, chain) in chains.iter().enumerate().filter(|(_, chain)| !chain.is_empty()) {
            pose.set_local(joint, compose_chain(source, chain));
        }
    }
    let source_joints: Vec<Option<usize>> = chains.iter().map(|chain| chain.first().copied()).collect();
    if let Some(scales) = take.0.clip.scales() {
        let get_scale =
            |row: &[Vec3], joint: &Option<usize>| joint.map_or(Vec3::repeat(1.0), |joint| row[joint]);
        let kept_scales =
            scales.iter().flat_map(|row| source_joints.iter().map(move |joint| get_scale(row, joint)));
        result = result.with_unbaked_scales(Frames::from_flat(kept_scales.collect(), source_joints.len()))?;
    }
    take.replace_skeleton(result, &SkeletonEdit { source_joints, axis_rotations: Vec::new() });
    Ok(())
}

fn compose_chain(pose: PoseRef<'_>, chain: &[usize]) -> Transform {
    chain.iter().map(|&joint| pose.local(joint)).reduce(|child, parent| parent * child).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::match_wildcard;

    #[test]
    fn wildcard_matches_any_text() {
        assert_eq!(match_wildcard("rig:*", "Rig:Hips"), Some("Hips"));
        assert_eq!(match_wildcard("*hand*1", "LeftHandThumb1"), Some("Left"));
        assert_eq!(
            [match_wildcard("a*a", "a"), match_wildcard("*x*", "abc"), match_wildcard("é*", "è")],
            [None; 3]
        );
    }
}
