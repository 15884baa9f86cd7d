//! Animated GIF output with one global palette. Frames are rendered and compressed in parallel.

use std::borrow::Cow;
use std::io::Write;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use rayon::prelude::*;

use crate::image::compute_background_colour;
use crate::{Image, PictureError, Size, lzw};

/// GIF frame delays are in hundredths of a second.
const TICKS_PER_SECOND: f64 = 100.0;
/// Palette entries for the background, one for every four shades.
const BACKGROUND_ENTRY_COUNT: usize = 64;
/// Palette entries for primitives. More entries compress worse with no visible gain.
const FOREGROUND_ENTRY_COUNT: usize = 128;
/// Pixels sampled for colour quantisation, which is single-threaded.
const PALETTE_SAMPLE_COUNT: usize = 8000;
/// The palette index that keeps the pixel of the previous frame.
const TRANSPARENT_INDEX: u8 = 255;
/// Limits on the batch that is rendered before it is compressed and written.
const MAX_FRAMES_PER_THREAD: usize = 16;
const MAX_PIXELS_PER_THREAD: usize = 16_000_000;

/// The frame rate and frame count of a GIF.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GifTiming {
    frame_rate: f64,
    frame_count: usize,
}

impl GifTiming {
    /// The valid frames per second. Browsers slow down faster GIFs.
    pub const FRAME_RATE_RANGE: std::ops::RangeInclusive<f64> = 1.0..=50.0;

    /// The maximum duration: four hours, which produces gigabytes.
    pub const MAX_SECONDS: f64 = 14_400.0;

    /// Creates the timing for frames from time 0 to the last frame within `seconds`.
    pub fn new(seconds: f64, frame_rate: f64) -> Result<Self, PictureError> {
        if !Self::FRAME_RATE_RANGE.contains(&frame_rate) {
            return Err(PictureError::InvalidFrameRate { frame_rate, range: Self::FRAME_RATE_RANGE });
        }
        if seconds > Self::MAX_SECONDS {
            return Err(PictureError::DurationTooLong { seconds, max_seconds: Self::MAX_SECONDS });
        }
        Ok(Self { frame_rate, frame_count: (seconds * frame_rate + 1e-6) as usize + 1 })
    }

    /// The number of frames.
    pub fn frame_count(&self) -> usize {
        self.frame_count
    }

    fn compute_tick(&self, frame: usize) -> f64 {
        (frame as f64 * TICKS_PER_SECOND / self.frame_rate).round()
    }

    /// Computes the display time of `frame` in seconds, rounded to a tick. Rendering at this time keeps the
    /// playback speed uniform and correct when the frame rate does not divide 100.
    pub fn compute_frame_time(&self, frame: usize) -> f64 {
        self.compute_tick(frame) / TICKS_PER_SECOND
    }
}

/// Streams a looping GIF of the images that `draw` returns for each time in seconds, buffering only one batch
/// of frames. Every image must have the given `size`. `on_progress` receives the number of frames written so
/// far.
pub fn write_gif(
    writer: impl Write,
    size: Size,
    timing: GifTiming,
    draw: impl Fn(f64) -> Image + Sync,
    mut on_progress: impl FnMut(usize),
) -> Result<(), PictureError> {
    let Size { width, height } = size.validate()?;
    let draw = |frame| draw(timing.compute_frame_time(frame));
    let sample_frames = (0..timing.frame_count).step_by(timing.frame_count.div_ceil(12)).collect::<Vec<_>>();
    let palette = Palette::from_foreground(
        &sample_frames.into_par_iter().flat_map_iter(|frame| draw(frame).foreground).collect::<Vec<_>>(),
    );
    let mut encoder = gif::Encoder::new(writer, width as u16, height as u16, palette.colours.as_flattened())?;
    encoder.set_repeat(gif::Repeat::Infinite)?;

    let batch_size = rayon::current_num_threads()
        * (MAX_PIXELS_PER_THREAD / (width * height)).clamp(1, MAX_FRAMES_PER_THREAD);
    let mut previous: Option<Vec<u8>> = None;
    for first in (0..timing.frame_count).step_by(batch_size) {
        let end = (first + batch_size).min(timing.frame_count);
        let mut indexed_frames: Vec<_> = (first..end)
            .into_par_iter()
            .with_max_len(1)
            .map(|index| palette.quantize_image(draw(index)))
            .collect();
        let encode_frame = |(index, pixels): (usize, &Vec<u8>)| {
            let mut frame = compute_delta_frame(
                pixels,
                indexed_frames[..index].last().or(previous.as_ref()).map(Vec::as_slice),
                size,
            );
            frame.delay =
                (timing.compute_tick(first + index + 1) - timing.compute_tick(first + index)) as u16;
            frame.buffer = lzw::compress(&frame.buffer).into();
            frame
        };
        for frame in indexed_frames.par_iter().enumerate().map(encode_frame).collect::<Vec<_>>() {
            encoder.write_lzw_pre_encoded_frame(&frame)?;
        }
        previous = indexed_frames.pop();
        on_progress(end);
    }
    encoder.into_inner()?;
    Ok(())
}

/// Computes the frame that updates `previous` to `pixels`: the changed rows, with unchanged pixels
/// transparent.
fn compute_delta_frame(
    pixels: &[u8],
    previous: Option<&[u8]>,
    Size { width, height }: Size,
) -> gif::Frame<'static> {
    let is_changed = |row: &usize| {
        previous.is_none_or(|previous| previous[row * width..][..width] != pixels[row * width..][..width])
    };
    let top = (0..height).find(is_changed).unwrap_or(0);
    let bottom = (top..height).rfind(is_changed).unwrap_or(top) + 1;
    let mut buffer = pixels[top * width..bottom * width].to_vec();
    if let Some(previous) = previous {
        for (pixel, &previous_pixel) in buffer.iter_mut().zip(&previous[top * width..]) {
            *pixel = if *pixel == previous_pixel { TRANSPARENT_INDEX } else { *pixel };
        }
    }
    gif::Frame {
        top: top as u16,
        width: width as u16,
        height: (bottom - top) as u16,
        transparent: Some(TRANSPARENT_INDEX),
        dispose: gif::DisposalMethod::Keep,
        buffer: Cow::Owned(buffer),
        ..gif::Frame::default()
    }
}

/// A global palette without dithering. A colour maps to the same entry in every frame, which prevents
/// flicker.
struct Palette {
    colours: Vec<[u8; 3]>,
    /// The nearest entry for each colour at 6 bits per channel, computed lazily.
    nearest_cache: Vec<AtomicU8>,
}

impl Palette {
    fn from_foreground(foreground: &[(u32, [u8; 3])]) -> Self {
        let mut colours =
            Vec::from_fn(BACKGROUND_ENTRY_COUNT, |entry| compute_background_colour(entry as u8 * 4 + 1));
        let samples = foreground.iter().step_by(foreground.len() / PALETTE_SAMPLE_COUNT + 1);
        let samples: Vec<u8> = samples.flat_map(|&(_, [red, green, blue])| [red, green, blue, 255]).collect();
        let quantizer = color_quant::NeuQuant::new(1, FOREGROUND_ENTRY_COUNT, &samples);
        colours.extend(quantizer.color_map_rgb().as_chunks().0);
        Self { colours, nearest_cache: (0..1 << 18).map(|_| AtomicU8::new(TRANSPARENT_INDEX)).collect() }
    }

    fn find_nearest_entry(&self, colour: [u8; 3]) -> u8 {
        let cached = &self.nearest_cache
            [colour.iter().fold(0, |cell, &channel| cell << 6 | usize::from(channel >> 2))];
        if cached.load(Relaxed) == TRANSPARENT_INDEX {
            let distance = |entry: &usize| -> i32 {
                let channels = self.colours[*entry].iter().zip(colour);
                channels
                    .map(|(&palette_value, value)| {
                        (i32::from(palette_value) - i32::from(value & !3 | 2)).pow(2)
                    })
                    .sum()
            };
            cached.store((0..self.colours.len()).min_by_key(distance).unwrap_or(0) as u8, Relaxed);
        }
        cached.load(Relaxed)
    }

    fn quantize_image(&self, Image { mut shades, foreground, .. }: Image) -> Vec<u8> {
        shades.iter_mut().for_each(|shade| *shade /= 4);
        foreground
            .into_iter()
            .for_each(|(index, colour)| shades[index as usize] = self.find_nearest_entry(colour));
        shades
    }
}

#[cfg(test)]
mod tests {
    use gambol_motion::Vec3;

    use super::*;
    use crate::{Camera, Colour, Quality, Scene, Sphere};

    const SIZE: Size = Size { width: 64, height: 48 };

    /// Draws a sphere that moves along X and stops at 1.5 s.
    fn draw_test_frame(seconds: f64) -> Image {
        let centre = Vec3::new(seconds.min(1.5) as f32, 0.3, 0.0);
        let scene = Scene {
            spheres: vec![Sphere { centre, radius: 0.3, colour: Colour::hex(0xf58f3c) }],
            ..Scene::default()
        };
        let camera =
            Camera { target: centre * 0.7, distance: 4.0, azimuth: 0.3, elevation: 0.2, field_of_view: 0.5 };
        scene.draw(&camera, SIZE, Quality::Animation)
    }

    fn encode_with_threads(thread_count: usize, timing: GifTiming) -> Vec<u8> {
        let mut bytes = Vec::new();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        pool.install(|| write_gif(&mut bytes, SIZE, timing, draw_test_frame, |_| ())).unwrap();
        bytes
    }

    #[test]
    fn decoded_frames_match_rendered_frames_at_their_timestamps() {
        let bytes = encode_with_threads(2, GifTiming::new(2.0, 30.0).unwrap());
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let (mut screen, mut ticks) = (vec![[0; 3]; SIZE.width * SIZE.height], 0);
        for frame in options.read_info(&bytes[..]).unwrap() {
            let frame = frame.unwrap();
            for (screen_pixel, pixel) in
                screen[usize::from(frame.top) * SIZE.width..].iter_mut().zip(frame.buffer.chunks(4))
            {
                if pixel[3] > 0 {
                    screen_pixel.copy_from_slice(&pixel[..3]);
                }
            }
            let expected = draw_test_frame(f64::from(ticks) / 100.0).to_rgb();
            let errors =
                screen.as_flattened().iter().zip(expected.as_flattened()).map(|(a, b)| a.abs_diff(*b));
            let (max_error, total_error) = errors.fold((0, 0), |(max_error, total_error), error| {
                (error.max(max_error), total_error + usize::from(error))
            });
            assert!(
                max_error < 32 && total_error < 3 * screen.len(),
                "max error {max_error}, total error {total_error} at tick {ticks}"
            );
            ticks += frame.delay;
        }
        assert_eq!(ticks, 203, "61 frames at 30 fps");
    }

    #[test]
    fn output_is_independent_of_thread_count() {
        let timing = GifTiming::new(5.0, 25.0).unwrap();
        assert_eq!(encode_with_threads(1, timing), encode_with_threads(3, timing));
    }
}
