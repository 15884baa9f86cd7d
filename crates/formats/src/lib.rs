//! Motion capture file formats: decoding and encoding between bytes and clips. This crate does no file I/O.

pub mod acclaim;
pub mod arrays;
pub mod bvh;
#[cfg(test)]
mod corruption_tests;
mod diagnostic;
pub mod fbx;
pub mod gltf;
mod scene;
pub mod table;
#[cfg(test)]
mod testing;
pub mod text;

pub use diagnostic::{Diagnostic, SourceLocation};
pub use scene::{AnimationEntry, SceneAnimation, SceneError, UriLoader, select_animation};
