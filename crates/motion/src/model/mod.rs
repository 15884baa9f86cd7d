//! A character's scene: the node hierarchy with its meshes and skins, and its mapping to the skeleton.

mod animation;
mod binding;
mod edit;
mod merge;
mod scene;
mod trs;

pub use binding::{Binding, NodeSampler};
pub use edit::SkeletonEdit;
pub use merge::NodeMatcher;
pub(crate) use merge::merge_models;
pub use scene::{DocumentHandle, GeometryError, MeshId, Model, Node, Skin, SourceDocument, sort_depth_first};
pub use trs::Trs;
