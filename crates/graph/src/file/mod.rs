//! The graph file: sections behind a header, with a checksum per block.
//!
//! The layout is documented in `docs/graph-file.md`. Blocks are read and verified on first access, so the
//! time to open a file hardly depends on its size.

mod container;
mod description;
mod error;
mod layout;
mod poses;
mod records;
mod skeleton;
mod source;

pub(crate) use container::{Container, get_or_try_init};
pub use description::{ClipEntry, UnusedFile};
pub(crate) use description::{Description, ModelDescription};
pub use error::{FORMAT_VERSION, FileError};
pub(crate) use layout::{Section, encode_file};
pub(crate) use poses::{PackedClip, PoseLayout};
pub(crate) use records::{
    DEFAULT_WINDOW_SECONDS, FRAMES_PER_DISTANCE_UNIT, LANDMARK_COUNT, LandmarkDistances,
};
pub use records::{Frame, Status, Transition};
pub(crate) use skeleton::StoredSkeleton;
pub use source::ByteSource;

const _: () = assert!(cfg!(target_endian = "little"), "records are read as little-endian arrays");
