//! BVH: a hierarchy of joints, then a row of numbers per frame.
//!
//! A position channel replaces its axis of the joint's OFFSET, rotations compose in the order listed, and the
//! row count takes precedence over the `Frames` field.

#[cfg(any(feature = "bvh_anim", test))]
mod anim;
mod decimal;
mod euler;
mod header;
mod layout;
mod options;
mod parallel;
mod poses;
mod read;
mod row_parser;
mod trig;
mod write;

#[cfg(any(feature = "bvh_anim", test))]
pub use anim::BvhClip;
pub use options::{PositionMode, ReadOptions};
pub use read::{ParseResult, read};
pub use write::{WriteError, Writer, to_bytes, write};

/// Values per vector operation: one AVX-512 register of `f32`.
const LANES: usize = 16;

/// Values of larger magnitude are corrupt, or a device's sentinel for a missing value.
const MAX_MAGNITUDE: f64 = 1e10;

#[cfg(test)]
mod tests;
