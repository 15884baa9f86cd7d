//! Logic shared by glTF and FBX: extracting a skeleton from a hierarchy of scaled nodes, inferring a frame
//! rate from arbitrary keyframe times, and selecting animations.

mod animations;
mod error;
mod joints;
mod timeline;

use std::sync::Arc;

pub use animations::{AnimationEntry, SceneAnimation, select_animation};
pub(crate) use animations::{create_entries, make_names_unique};
pub use error::SceneError;
pub(crate) use joints::{NodeKind, NodeRole, extract_skeleton};
pub(crate) use timeline::Timeline;

/// Loads an external resource, given its path relative to the directory of the file that refers to it.
/// Images are loaded only when a mesh is written, so documents keep the loader.
pub type UriLoader = Arc<dyn Fn(&str) -> std::io::Result<Vec<u8>> + Send + Sync>;
