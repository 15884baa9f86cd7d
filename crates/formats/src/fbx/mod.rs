//! Binary and ASCII FBX reader, based on ufbx.

mod animation;
mod geometry;
mod loading;
mod materials;
mod nodes;
mod read;
#[cfg(test)]
mod tests;

pub use loading::{FbxError, has_single_animation};
pub use read::Fbx;
