//! The joint hierarchy and its rest pose.

use std::sync::Arc;

use crate::{Channel, Channels, PoseRef, Quat, Vec3};

/// The description of one joint, as passed to [`Skeleton::new`].
#[derive(Clone, Debug, PartialEq)]
pub struct Joint {
    /// An arbitrary string; it need not be unique.
    pub name: String,
    /// The parent's index, which must be lower than this joint's; `None` for a root.
    pub parent: Option<usize>,
    /// The rest translation, in parent space.
    pub offset: Vec3,
    /// The rest rotation, in parent space; always the identity in BVH.
    pub rotation: Quat,
    /// The channels that the source file stores for this joint.
    pub channels: Channels,
    /// Whether this is a BVH End Site, which only marks the tip of its parent's bone.
    pub is_end: bool,
}

impl Joint {
    /// Creates a joint with the default channels: position and rotation for a root, rotation only otherwise.
    pub fn new(name: impl Into<String>, parent: Option<usize>, offset: Vec3) -> Self {
        let channels = if parent.is_none() { Channel::root_channels() } else { Channel::rotation_channels() };
        Self { name: name.into(), parent, offset, rotation: Quat::identity(), channels, is_end: false }
    }

    /// Creates the End Site of `parent`, named `{parent_name}_End`.
    pub fn end_site(parent: usize, parent_name: &str, offset: Vec3) -> Self {
        let joint = Self::new(format!("{parent_name}_End"), Some(parent), offset);
        Self { channels: Channels::new(), is_end: true, ..joint }
    }
}

/// A joint hierarchy as a structure of arrays, parents before children. End Sites count as joints.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Skeleton {
    /// Shared, like `children`, by the copies that a change of coordinate system makes.
    names: Arc<Vec<String>>,
    parents: Vec<Option<usize>>,
    children: Arc<Vec<Vec<usize>>>,
    offsets: Vec<Vec3>,
    rotations: Vec<Quat>,
    channels: Vec<Channels>,
    is_end: Vec<bool>,
}

/// An error from validating a list of joints.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum SkeletonError {
    #[error("the skeleton has no joints")]
    Empty,
    #[error("the skeleton has more than the maximum of {} joints", Skeleton::MAX_JOINTS)]
    TooManyJoints,
    #[error("joint {0:?} is nested deeper than the maximum hierarchy depth of {max}", max = Skeleton::MAX_DEPTH)]
    TooDeep(String),
    #[error("joint {0:?} must come after its parent, which cannot be an End Site")]
    InvalidParent(String),
    #[error("the rest transform of joint {0:?} is not finite")]
    NotFinite(String),
}

/// A name that matches no joint.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("there is no joint named {name:?}; the nearest names are {}", suggestions.join(", "))]
pub struct UnknownJointError {
    /// The requested name.
    pub name: String,
    /// The most similar joint names, in descending order of similarity.
    pub suggestions: Vec<String>,
}

impl Skeleton {
    /// The maximum joint count, End Sites included.
    pub const MAX_JOINTS: usize = 10_000;
    /// The maximum hierarchy depth, in joints from a root.
    pub const MAX_DEPTH: usize = 500;

    /// Validates `joints` and builds the skeleton.
    pub fn new(joints: impl IntoIterator<Item = Joint>) -> Result<Self, SkeletonError> {
        let mut skeleton = Self::default();
        let mut depths: Vec<usize> = Vec::new();
        for (index, joint) in joints.into_iter().enumerate() {
            if index == Self::MAX_JOINTS {
                return Err(SkeletonError::TooManyJoints);
            }
            if joint.parent.map_or(joint.is_end, |parent| parent >= index || skeleton.is_end[parent]) {
                return Err(SkeletonError::InvalidParent(joint.name));
            }
            if !joint.offset.iter().chain(&joint.rotation.coords).all(|value| value.is_finite()) {
                return Err(SkeletonError::NotFinite(joint.name));
            }
            depths.push(joint.parent.map_or(1, |parent| depths[parent] + 1));
            if depths[index] > Self::MAX_DEPTH {
                return Err(SkeletonError::TooDeep(joint.name));
            }
            if let Some(parent) = joint.parent {
                Arc::make_mut(&mut skeleton.children)[parent].push(index);
            }
            Arc::make_mut(&mut skeleton.names).push(joint.name);
            skeleton.parents.push(joint.parent);
            Arc::make_mut(&mut skeleton.children).push(Vec::new());
            skeleton.offsets.push(joint.offset);
            skeleton.rotations.push(joint.rotation);
            skeleton.channels.push(joint.channels);
            skeleton.is_end.push(joint.is_end);
        }
        if skeleton.names.is_empty() { Err(SkeletonError::Empty) } else { Ok(skeleton) }
    }

    /// The number of joints, End Sites included; never zero.
    #[inline]
    pub fn joint_count(&self) -> usize {
        self.names.len()
    }

    /// Iterates over owned copies of the joints, for building a modified skeleton.
    pub fn joints(&self) -> impl ExactSizeIterator<Item = Joint> {
        (0..self.joint_count()).map(|joint| Joint {
            name: self.names[joint].clone(),
            parent: self.parents[joint],
            offset: self.offsets[joint],
            rotation: self.rotations[joint],
            channels: self.channels[joint].clone(),
            is_end: self.is_end[joint],
        })
    }

    /// Every joint's name.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A joint's name.
    pub fn name(&self, joint: usize) -> &str {
        &self.names[joint]
    }

    /// Every joint's parent.
    pub fn parents(&self) -> &[Option<usize>] {
        &self.parents
    }

    /// A joint's parent; `None` for a root.
    #[inline]
    pub fn parent(&self, joint: usize) -> Option<usize> {
        self.parents[joint]
    }

    /// A joint's children, in order.
    pub fn children(&self, joint: usize) -> &[usize] {
        &self.children[joint]
    }

    /// The channels that the source file stores for `joint`.
    pub fn channels(&self, joint: usize) -> &[Channel] {
        &self.channels[joint]
    }

    /// Whether a joint is an End Site.
    #[inline]
    pub fn is_end(&self, joint: usize) -> bool {
        self.is_end[joint]
    }

    /// The rest pose. Its translations are the file's offsets, which position channels may override, so
    /// measure bone lengths on a clip.
    pub fn rest_pose(&self) -> PoseRef<'_> {
        PoseRef { rotations: &self.rotations, translations: &self.offsets }
    }

    /// Iterates from `joint` (inclusive) up to its root.
    pub fn ancestors(&self, joint: usize) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(Some(joint), |&joint| self.parents[joint])
    }

    /// Whether `joint` is in the subtree of `ancestor`, including `ancestor` itself.
    pub fn is_descendant_of(&self, joint: usize, ancestor: usize) -> bool {
        self.ancestors(joint).take_while(|&index| index >= ancestor).any(|index| index == ancestor)
    }

    /// Returns the joints from `start_joint` to `end_joint`, inclusive; `None` if `end_joint` is not a
    /// descendant of `start_joint`.
    pub fn find_chain(&self, start_joint: usize, end_joint: usize) -> Option<Vec<usize>> {
        let mut chain: Vec<usize> =
            self.ancestors(end_joint).take_while(|&joint| joint >= start_joint).collect();
        chain.reverse();
        (chain.first() == Some(&start_joint)).then_some(chain)
    }

    /// Returns the index of the first joint that matches `name`: exactly, else case-insensitively, else
    /// without a namespace prefix such as `mixamorig:`.
    pub fn find(&self, name: &str) -> Result<usize, UnknownJointError> {
        let normalize_name =
            |name: &str| name.rsplit([':', '|']).next().unwrap_or(name).trim().to_lowercase();
        let (lowercase_name, normalized_name) = (name.trim().to_lowercase(), normalize_name(name));
        (self.names.iter().position(|candidate| candidate == name))
            .or_else(|| self.names.iter().position(|candidate| candidate.to_lowercase() == lowercase_name))
            .or_else(|| self.names.iter().position(|candidate| normalize_name(candidate) == lowercase_name))
            .ok_or_else(|| {
                let compute_similarity = |candidate: &String| {
                    strsim::normalized_damerau_levenshtein(&normalize_name(candidate), &normalized_name)
                };
                let mut scored_names: Vec<_> =
                    self.names.iter().map(|candidate| (compute_similarity(candidate), candidate)).collect();
                scored_names.sort_by(|a, b| b.0.total_cmp(&a.0));
                let suggestions =
                    scored_names.into_iter().take(3).map(|(_, candidate)| candidate.clone()).collect();
                UnknownJointError { name: name.to_owned(), suggestions }
            })
    }

    /// Returns the same hierarchy with every rest offset and rest rotation mapped.
    pub(crate) fn map_rest_pose(
        &self,
        map_offset: impl Fn(Vec3) -> Vec3,
        map_rotation: impl Fn(Quat) -> Quat,
    ) -> Self {
        let mut mapped = self.clone();
        mapped.offsets.iter_mut().for_each(|value| *value = map_offset(*value));
        mapped.rotations.iter_mut().for_each(|value| *value = map_rotation(*value));
        mapped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_chain(names: &[&str]) -> Result<Skeleton, SkeletonError> {
        Skeleton::new(
            names.iter().enumerate().map(|(i, name)| Joint::new(*name, i.checked_sub(1), Vec3::y())),
        )
    }

    #[test]
    fn rejects_invalid_parent_and_excessive_depth() {
        let self_parented = Skeleton::new([Joint::new("a", Some(0), Vec3::y())]);
        assert_eq!(self_parented, Err(SkeletonError::InvalidParent("a".into())));
        assert_eq!(build_chain(&["a"; 501]), Err(SkeletonError::TooDeep("a".into())));
    }

    #[test]
    fn find_ignores_case_and_prefix_and_suggests_similar_names() {
        let skeleton = build_chain(&["Hips", "rig:LeftHand", "rig:RightHand", "Head"]).unwrap();
        assert_eq!(skeleton.find("hips"), Ok(0));
        assert_eq!(skeleton.find("RightHand"), Ok(2));
        assert_eq!(skeleton.find("RigthHand").unwrap_err().suggestions[0], "rig:RightHand");
    }

    #[test]
    fn chain_runs_from_ancestor_to_descendant_only() {
        let skeleton = build_chain(&["a", "b", "c"]).unwrap();
        assert_eq!(skeleton.find_chain(1, 2), Some(vec![1, 2]));
        assert_eq!(skeleton.find_chain(2, 1), None);
        assert!(skeleton.is_descendant_of(2, 0) && !skeleton.is_descendant_of(0, 2));
    }
}
