//! File I/O: loading takes of any format, atomic saves that destroy nothing, batch plans, and user tables and
//! settings. All state is in a [`FileAccess`].

mod access;
mod batch;
mod contacts;
mod convert_tables;
mod discovery;
mod error;
mod format;
mod load;
mod options;
mod output;
mod parallel;
mod probe;
mod read;
mod save;
mod scene_file;
mod settings;
mod toml_key;

pub use access::FileAccess;
pub use batch::{Job, is_directory_path};
pub use contacts::{ContactRows, ContactsFile};
pub use convert_tables::{NamedSpan, read_renames, read_spans};
pub use discovery::{DiscoveredFile, find_animations, find_clips};
pub use error::{Error, ErrorKind, Warning};
pub use format::{Format, get_clip_name, split_animation_selector};
pub use load::{Asset, LoadedClip, LoadedTake, Loader, open_take};
pub use options::OpenOptions;
pub use output::Output;
pub use parallel::map_parallel;
pub use toml_key::make_error_at_key;
