//! Renders a [`Scene`] on the CPU by ray casting.
//!
//! Primitives are not tessellated. Each is binned into the 4 x 4 pixel tiles that it may overlap, and a tile
//! intersects its 16 rays with its primitives as one SIMD packet, so silhouettes are exact at any size.

mod background;
mod intersection;
mod primitives;
mod projection;
#[cfg(test)]
mod tests;
mod tiles;

use fearless_simd::{Level, dispatch};

use crate::{Camera, Image, Scene, Size};
use projection::Projection;
pub use tiles::Quality;

impl Scene {
    /// Renders the scene from `camera`. Primitives with non-finite coordinates are skipped.
    pub fn draw(&self, camera: &Camera, size: Size, quality: Quality) -> Image {
        let projection = Projection::new(camera, size);
        let mut image = Image::blank(size);
        if !image.shades.is_empty() {
            let primitives = primitives::collect_primitives(self, &projection);
            dispatch!(Level::new(), simd => {
                background::draw_background(simd, self, &projection, &mut image);
                tiles::draw_primitives(simd, &primitives, &projection, self.floor, quality, &mut image);
            });
        }
        image
    }
}
