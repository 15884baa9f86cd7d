//! Load, clean, edit and save motion capture, and build motion graphs.
//!
//! ```no_run
//! use gambol::prelude::*;
//!
//! let walk = gambol::load_take("walk.glb")?.clean(&Default::default())?;
//! let run = gambol::load_take("run.bvh")?;
//! let jog = gambol::blend_takes(&[walk, run], &BlendOptions::from_weights([0.5, 0.5]))?;
//! jog.save("jog.glb")?; // on walk.glb's mesh
//! # Ok::<(), gambol::Error>(())
//! ```
//!
//! The free functions and [`TakeExt`] return only their result. A [`Context`] runs the same workflows with
//! reports, warnings, progress and cancellation, and on whole directories. The crates below are re-exported for
//! their algorithms and types.

mod batch;
mod context;
mod error;
mod shortcuts;
mod workflows;

pub use batch::{BatchOptions, BatchReport, WrittenClip};
pub use context::{Context, Observer};
pub use error::{Error, Result};
pub use gambol_edit::adjust::Edits;
pub use gambol_edit::blend::BlendOptions;
pub use gambol_edit::convert::ConvertOptions;
pub use gambol_edit::join::JoinOptions;
pub use gambol_edit::looping::LoopOptions;
pub use gambol_files::{Asset, Format, OpenOptions, Output, Warning};
pub use gambol_graph::Graph;
pub use gambol_motion::{Character, Length, Take, Time, TimeRange};
pub use shortcuts::{
    TakeExt, blend_takes, build_graph, join_takes, load_asset, load_take, open_graph, save_takes, walk_graph,
};
pub use workflows::*;
pub use {
    gambol_dynamics as dynamics, gambol_edit as edit, gambol_files as files, gambol_formats as formats,
    gambol_graph as graph, gambol_motion as motion, gambol_picture as picture,
};

/// The methods of [`Take`], and the types that they take.
pub mod prelude {
    pub use crate::{
        Asset, BatchOptions, BlendOptions, Character, CheckOptions, CleanOptions, Context, ConvertOptions,
        Edits, Graph, GraphOptions, JoinOptions, Length, LoopOptions, Observer, OpenOptions, PictureOptions,
        Take, TakeExt, Time, TimeRange, WalkOptions,
    };
}
