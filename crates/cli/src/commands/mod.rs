//! One module per command. Each has an `Args` with a `run` method, and an example in its help.

pub mod adjust;
pub mod blend;
pub mod check;
pub mod clean;
pub mod completions;
pub mod convert;
pub mod demo;
pub mod gait;
pub mod graph;
pub mod info;
pub mod join;
pub mod keys;
pub mod looping;
pub mod man;
pub mod render;
pub mod retarget;
pub mod simulate;
#[cfg(feature = "viewer")]
pub mod view;
pub mod walk;
