//! glTF 2.0, as GLB or as JSON, including VRM and VRMA.
//!
//! [`Gltf`] reads a model and its animations. [`encode_takes`] writes takes on their character's model, or on
//! a generated bone mesh, as a [`Document`] that can be extended.

mod accessors;
mod animate;
mod container;
mod document;
mod error;
mod geometry;
mod meshes;
mod meshopt;
mod model;
mod nodes;
mod passthrough;
mod read;
mod schema;
mod skeleton_mesh;
mod source;
#[cfg(test)]
mod tests;
mod vertex_animation;
mod write;

pub use document::{AccessorElement, AccessorUsage, Document};
pub use error::GltfError;
pub use read::{Gltf, read_animation_entries};
pub use vertex_animation::VertexAnimation;
pub use write::{EncodedModel, decode_model, encode_model, encode_takes};
