//! The rendered image, and its PNG encoding.

use std::io::Write;

use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use crate::PictureError;

/// The endpoints of the colour ramp that is used for sky, floor, shadows and captions.
const SKY_COLOUR: [f32; 3] = [246.0, 247.0, 250.0];
const DARKEST_COLOUR: [f32; 3] = [104.0, 114.0, 134.0];

/// Computes the background colour for a `shade` from 0 (sky) to 255 (darkest).
pub(crate) fn compute_background_colour(shade: u8) -> [u8; 3] {
    std::array::from_fn(|i| {
        (SKY_COLOUR[i] + (DARKEST_COLOUR[i] - SKY_COLOUR[i]) * f32::from(shade) / 255.0 + 0.5) as u8
    })
}

/// An image's width and height in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

impl Size {
    /// The valid widths and heights.
    pub const SIDE_LENGTH_RANGE: std::ops::RangeInclusive<usize> = 16..=8192;

    /// Checks that width and height are within [`Self::SIDE_LENGTH_RANGE`].
    pub fn validate(self) -> Result<Self, PictureError> {
        let is_valid =
            Self::SIDE_LENGTH_RANGE.contains(&self.width) && Self::SIDE_LENGTH_RANGE.contains(&self.height);
        if is_valid { Ok(self) } else { Err(self.build_range_error()) }
    }

    pub(crate) fn build_range_error(self) -> PictureError {
        PictureError::SizeOutOfRange {
            width: self.width,
            height: self.height,
            range: Self::SIDE_LENGTH_RANGE,
        }
    }
}

impl std::str::FromStr for Size {
    type Err = PictureError;

    /// Parses `WIDTHxHEIGHT`.
    fn from_str(text: &str) -> Result<Self, PictureError> {
        let sides = text.split_once(['x', 'X', '×', ',']);
        let sides =
            sides.and_then(|(width, height)| Some((width.trim().parse().ok()?, height.trim().parse().ok()?)));
        let (width, height) = sides.ok_or_else(|| PictureError::MalformedSize(text.to_owned()))?;
        Self { width, height }.validate()
    }
}

/// An image in row-major order from the top left.
///
/// Most pixels are background, stored as one shade each; the pixels that primitives cover are a sparse list.
/// The GIF encoder can then map the background to exact palette entries without a search.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub(crate) size: Size,
    pub(crate) shades: Vec<u8>,
    /// The index and colour of each pixel that a primitive covers.
    pub(crate) foreground: Vec<(u32, [u8; 3])>,
}

impl Image {
    /// Creates an image filled with the sky colour.
    pub fn blank(size: Size) -> Self {
        Self { size, shades: vec![0; size.width * size.height], foreground: Vec::new() }
    }

    /// The width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Returns the RGB value of every pixel.
    pub fn to_rgb(&self) -> Vec<[u8; 3]> {
        let ramp: [[u8; 3]; 256] = std::array::from_fn(|shade| compute_background_colour(shade as u8));
        let mut pixels: Vec<_> = self.shades.iter().map(|&shade| ramp[usize::from(shade)]).collect();
        self.foreground.iter().for_each(|&(index, colour)| pixels[index as usize] = colour);
        pixels
    }

    /// Encodes the image as PNG.
    pub fn write_png(&self, writer: impl Write) -> Result<(), PictureError> {
        let mut encoder = png::Encoder::new(writer, self.size.width as u32, self.size.height as u32);
        encoder.set_color(png::ColorType::Rgb);
        let mut png_writer = encoder.write_header()?;
        png_writer.write_image_data(self.to_rgb().as_flattened())?;
        Ok(png_writer.finish()?)
    }

    /// Copies the smaller image `source` to a region of this one that has no foreground.
    pub(crate) fn blit(&mut self, source: &Self, left: usize, top: usize) {
        let (width, source_width) = (self.size.width, source.size.width);
        let map_index = |index: usize| (top + index / source_width) * width + left + index % source_width;
        for (row, shades) in source.shades.chunks(source_width).enumerate() {
            self.shades[map_index(row * source_width)..][..source_width].copy_from_slice(shades);
        }
        self.foreground.extend(
            source.foreground.iter().map(|&(index, colour)| (map_index(index as usize) as u32, colour)),
        );
    }

    /// Fills the two leftmost columns with the sky colour, to separate adjacent panels.
    pub(crate) fn draw_left_separator(&mut self) {
        self.shades.chunks_mut(self.size.width).for_each(|row| row[..2].fill(0));
    }

    /// Returns the width of `text` in pixels.
    pub(crate) fn measure_text_width(text: &str) -> usize {
        text.chars().count() * get_raster_width(FontWeight::Regular, RasterHeight::Size16)
    }

    /// Draws one line of text, 16 pixels high, on the background, clipped to the image.
    pub(crate) fn draw_text(&mut self, text: &str, left: usize, top: usize) {
        let get_glyph = |character| get_raster(character, FontWeight::Regular, RasterHeight::Size16);
        let glyphs = text.chars().filter_map(|character| get_glyph(character).or_else(|| get_glyph('?')));
        for (index, glyph) in glyphs.enumerate() {
            for (row, glyph_row) in self.shades.chunks_mut(self.size.width).skip(top).zip(glyph.rows()) {
                for (shade, &coverage) in row.iter_mut().skip(left + index * glyph.width()).zip(glyph_row) {
                    *shade = shade.saturating_add(coverage);
                }
            }
        }
    }
}
