//! Motion graphs: building, opening, exporting and walking.

mod build;
mod export;
mod io;
mod transitions;
mod walk;

pub use build::GraphOptions;
pub use io::is_graph_path;
pub use transitions::TransitionsReport;
pub use walk::{Walk, WalkOptions, WalkReport, Waypoint};
