//! CPU rendering of motion to PNG and GIF.
//!
//! A [`Scene`] is a list of primitives, independent of the renderer. A [`Figure`] converts a pose to
//! primitives, and an [`Actor`] adds a take's floor and footprints. [`Scene::draw`] returns an [`Image`];
//! [`Film`] and [`strip`] render whole clips.

mod actor;
mod animation;
mod camera;
mod effects;
mod error;
mod figure;
mod film;
mod heat_map;
mod image;
mod lzw;
mod options;
mod raster;
mod report;
mod scene;
mod strip;
#[cfg(test)]
mod tests;
mod warp_chart;

pub use actor::Actor;
pub use animation::{GifTiming, write_gif};
pub use camera::{Camera, Follow};
pub use error::PictureError;
pub use figure::{ColourScheme, Figure};
pub use film::Film;
pub use heat_map::HeatMap;
pub use image::{Image, Size};
pub use options::{RenderOptions, ViewAngle};
pub use raster::Quality;
pub use report::{ReportError, generate_graph_report};
pub use scene::{Capsule, Colour, Decal, Flattening, Floor, Line, Mesh, Point, Scene, Sphere};
pub use strip::strip;
pub use warp_chart::warp_chart;
