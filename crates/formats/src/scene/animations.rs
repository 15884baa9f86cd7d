//! The animations of a scene file, and their selection by name.

use std::sync::Arc;

use gambol_motion::{Clip, Curve, Event, Skeleton, SourceAnimation};

use super::SceneError;
use super::timeline::Timeline;

/// One animation that a scene file lists.
#[derive(Clone, Debug, PartialEq)]
pub struct AnimationEntry {
    /// A name that is unique in the file.
    pub name: String,
    /// Whether it moves the skeleton, rather than only props or morph targets.
    pub is_skeletal: bool,
}

/// One decoded animation, in the coordinate system of its file.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct SceneAnimation {
    /// The skeleton's motion, with scales baked in. A file with no animation yields one frame of its rest
    /// pose.
    pub clip: Clip,
    /// These and the other fields are those of a [`Take`](gambol_motion::Take).
    pub curves: Vec<Curve>,
    pub events: Vec<Event>,
    pub is_cyclic: bool,
    pub name: Option<String>,
    pub source: Option<SourceAnimation>,
}

impl SceneAnimation {
    /// One frame of the rest pose. It counts as an animation without channels, so it is not written back.
    pub(crate) fn from_rest_pose(skeleton: Arc<Skeleton>) -> Result<Self, SceneError> {
        let clip = Clip::from_rest_pose(skeleton, Timeline::SINGLE_FRAME.compute_frame_rate(), 1)?;
        Ok(Self { source: Some(SourceAnimation::default()), ..clip.into() })
    }
}

impl From<Clip> for SceneAnimation {
    fn from(clip: Clip) -> Self {
        Self { clip, curves: Vec::new(), events: Vec::new(), is_cyclic: false, name: None, source: None }
    }
}

/// Creates entries from names and skeletal flags. Of equal names, a skeletal animation's gets no suffix.
pub(crate) fn create_entries(animations: impl IntoIterator<Item = (String, bool)>) -> Vec<AnimationEntry> {
    let mut entries: Vec<AnimationEntry> =
        animations.into_iter().map(|(name, is_skeletal)| AnimationEntry { name, is_skeletal }).collect();
    let mut sorted: Vec<&mut AnimationEntry> = entries.iter_mut().collect();
    sorted.sort_by_key(|entry| !entry.is_skeletal);
    let names = make_names_unique(sorted.iter().map(|entry| entry.name.clone()));
    sorted.into_iter().zip(names).for_each(|(entry, name)| entry.name = name);
    entries
}

/// Returns the index of the animation `requested`. Tries an exact match, a case-insensitive match, then a
/// match that ignores a prefix such as Blender's `Armature|`; skeletal animations come first. `None` selects
/// the first animation, if any.
pub fn select_animation(
    entries: &[AnimationEntry],
    requested: Option<&str>,
) -> Result<Option<usize>, SceneError> {
    let find = |is_match: &dyn Fn(&str) -> bool| {
        let matches = (0..entries.len()).filter(|&index| is_match(&entries[index].name));
        matches.min_by_key(|&index| !entries[index].is_skeletal)
    };
    let Some(requested) = requested else { return Ok(find(&|_| true)) };
    let lowercase = requested.to_lowercase();
    find(&|name| name == requested)
        .or_else(|| find(&|name| name.to_lowercase() == lowercase))
        .or_else(|| find(&|name| name.to_lowercase().rsplit('|').next() == Some(&lowercase)))
        .map(Some)
        .ok_or_else(|| SceneError::UnknownAnimation {
            requested: requested.to_owned(),
            available: entries.iter().map(|entry| entry.name.clone()).collect(),
        })
}

/// Appends a numeric suffix to each duplicate name, so that every name is selectable.
pub(crate) fn make_names_unique(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut name_counts = std::collections::HashMap::<String, usize>::new();
    let mut rename = |name: String| {
        let mut unique_name = name.clone();
        while name_counts.contains_key(&unique_name) {
            let count = name_counts.entry(name.clone()).or_default();
            *count += 1;
            unique_name = format!("{name}_{count}");
        }
        name_counts.insert(unique_name.clone(), 1);
        unique_name
    };
    names.into_iter().map(&mut rename).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn select_animation_matches_leniently_and_lists_names_on_failure() {
        let names = create_entries(["Armature|Idle", "walk", "Walk"].map(|name| (name.to_owned(), true)));
        assert_eq!(select_animation(&names, None), Ok(Some(0)));
        assert_eq!(select_animation(&names, Some("Walk")), Ok(Some(2)));
        assert_eq!(select_animation(&names, Some("idle")), Ok(Some(0)));
        let message = select_animation(&names, Some("run")).unwrap_err().to_string();
        assert!(message.ends_with(r#"has "Armature|Idle", "walk", "Walk""#), "{message}");
        assert_eq!(select_animation(&[], None), Ok(None));
    }

    #[test]
    fn duplicate_names_get_numeric_suffixes() {
        assert_eq!(make_names_unique(["a", "a_2", "a", "a"].map(String::from)), ["a", "a_2", "a_3", "a_4"]);
    }
}
