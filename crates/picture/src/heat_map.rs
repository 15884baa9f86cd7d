//! A heat map of a matrix, with overlaid lines and points.

use gambol_motion::Frames;
use tiny_skia::{ColorU8, FillRule, LineCap, Paint, PathBuilder, Pixmap, Stroke, Transform};

use crate::{Colour, Image, PictureError, Size};

/// Colour stops from zero to the maximum value. Lightness is monotonic, so the map is legible in greyscale.
const COLOUR_RAMP: [[f32; 3]; 5] = [
    [16.0, 22.0, 58.0],
    [30.0, 70.0, 140.0],
    [52.0, 138.0, 176.0],
    [150.0, 204.0, 204.0],
    [236.0, 242.0, 232.0],
];
/// The ramp is quantised to contour bands, which shows local minima and keeps the PNG small.
const BAND_COUNT: f32 = 24.0;

/// An image of a matrix: dark at low values, with row 0 at the top. Positions are `[row, column]`, and may be
/// fractional.
#[derive(Clone, Debug)]
pub struct HeatMap {
    pixmap: Pixmap,
    /// The height and width of a cell in pixels.
    cell_size: [f32; 2],
}

impl HeatMap {
    /// An overlay colour that contrasts with the whole ramp.
    pub const HIGHLIGHT_COLOUR: Colour = Colour::hex(0xff7a1a);

    /// Scales `values` to `size` with nearest-neighbour sampling. NaN and values of at least `max_value` get
    /// the lightest colour.
    pub fn new(values: &Frames<f32>, max_value: f32, size: Size) -> Result<Self, PictureError> {
        let Size { width, height } = size.validate()?;
        let mut pixmap = Pixmap::new(width as u32, height as u32).ok_or_else(|| size.build_range_error())?;
        for (index, pixel) in pixmap.pixels_mut().iter_mut().enumerate() {
            let row = (2 * (index / width) + 1) * values.len() / (2 * height);
            let column = (2 * (index % width) + 1) * values.width() / (2 * width);
            let value = values.as_flat().get(row * values.width() + column).copied().unwrap_or(max_value);
            let [red, green, blue] =
                sample_ramp(if value < max_value { (value / max_value).max(0.0) } else { 1.0 });
            *pixel = ColorU8::from_rgba(red, green, blue, 255).premultiply();
        }
        let cell_size =
            [height as f32 / values.len().max(1) as f32, width as f32 / values.width().max(1) as f32];
        Ok(Self { pixmap, cell_size })
    }

    /// Draws a polyline through `positions`.
    pub fn draw_polyline(&mut self, positions: impl IntoIterator<Item = [f32; 2]>, colour: Colour) {
        let mut path = PathBuilder::new();
        for (index, (x, y)) in positions.into_iter().map(|position| self.to_pixel(position)).enumerate() {
            if index == 0 { path.move_to(x, y) } else { path.line_to(x, y) }
        }
        if let Some(path) = path.finish() {
            let stroke = Stroke { width: 3.0, line_cap: LineCap::Round, ..Stroke::default() };
            self.pixmap.stroke_path(&path, &create_paint(colour), &stroke, Transform::identity(), None);
        }
    }

    /// Draws a disc at `position`. `diameter` is in pixels.
    pub fn draw_point(&mut self, position: [f32; 2], diameter: f32, colour: Colour) {
        let (x, y) = self.to_pixel(position);
        if let Some(disc) = PathBuilder::from_circle(x, y, diameter / 2.0) {
            self.pixmap.fill_path(
                &disc,
                &create_paint(colour),
                FillRule::Winding,
                Transform::identity(),
                None,
            );
        }
    }

    /// Converts the heat map to an image.
    pub fn to_image(&self) -> Image {
        let size = Size { width: self.pixmap.width() as usize, height: self.pixmap.height() as usize };
        let colours = self.pixmap.pixels().iter().map(|pixel| [pixel.red(), pixel.green(), pixel.blue()]);
        Image { foreground: (0..).zip(colours).collect(), ..Image::blank(size) }
    }

    /// Converts a position to `(x, y)` in pixels from the top left.
    pub(crate) fn to_pixel(&self, [row, column]: [f32; 2]) -> (f32, f32) {
        ((column + 0.5) * self.cell_size[1], (row + 0.5) * self.cell_size[0])
    }
}

fn sample_ramp(fraction: f32) -> [u8; 3] {
    let ramp_position = (fraction * BAND_COUNT).round() / BAND_COUNT * (COLOUR_RAMP.len() - 1) as f32;
    let stop = (ramp_position as usize).min(COLOUR_RAMP.len() - 2);
    let (from, to) = (COLOUR_RAMP[stop], COLOUR_RAMP[stop + 1]);
    std::array::from_fn(|channel| {
        (from[channel] + (to[channel] - from[channel]) * (ramp_position - stop as f32)) as u8
    })
}

fn create_paint(Colour { rgb: [red, green, blue], opacity }: Colour) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, (opacity * 255.0) as u8);
    paint
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_and_points_are_drawn_at_their_row_and_column() {
        let values = Frames::from_flat(vec![9.0, 9.0, 0.0, f32::NAN, 9.0, 9.0], 3);
        let mut map = HeatMap::new(&values, 1.0, Size { width: 60, height: 40 }).unwrap();
        map.draw_point([1.0, 1.0], 6.0, HeatMap::HIGHLIGHT_COLOUR);
        let pixels = map.to_image().to_rgb();
        let get_pixel = |row: usize, column: usize| pixels[(20 * row + 10) * 60 + 20 * column + 10];
        assert_eq!(
            [get_pixel(0, 2), get_pixel(0, 0), get_pixel(1, 0)],
            [sample_ramp(0.0), sample_ramp(1.0), sample_ramp(1.0)]
        );
        assert_eq!(get_pixel(1, 1), HeatMap::HIGHLIGHT_COLOUR.rgb);
    }
}
