//! End-to-end tests that run the `gambol` binary, with one module per topic.

mod batches;
mod blending;
mod character_fixture;
mod characters;
mod clean;
mod convert;
mod demo;
mod file_safety;
mod formats;
mod gait;
mod gltf_oracle;
mod graph;
mod info;
mod posing;
mod released;
mod render;
mod retarget;
mod simulate;
mod support;
mod transitions;
