//! An interactive viewer for clips and motion graphs.
//!
//! A [`Viewer`] holds all state and needs no window: an [`Action`] modifies it, [`Viewer::advance`] advances
//! its clock, and [`Viewer::compose`] fills a [`gambol::picture::Scene`]. [`run`] shows it in a window, and
//! [`save_screenshot`] renders one frame of that window offscreen.

mod batches;
mod state;
mod window;

pub use batches::Batches;
pub use state::{Action, Layout, MAX_WALKER_COUNT, Overlay, Viewer, ViewerOptions};
pub use window::{WindowError, has_display, measure_frame_time, run, save_screenshot};
