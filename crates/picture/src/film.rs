//! Animated rendering of clips in a grid of panels.

use std::io::Write;
use std::ops::RangeInclusive;

use gambol_motion::Vec3;

use crate::options::{create_captions, unify_scales};
use crate::{Actor, Camera, Follow, GifTiming, Image, PictureError, Quality, RenderOptions, Size, write_gif};

const FIELD_OF_VIEW: f32 = 0.48;
/// Ratio of the view height to the figure's height.
const VIEW_HEIGHT_FACTOR: f32 = 1.3;

/// One actor, and the camera that follows it.
struct Panel<'a> {
    actor: &'a Actor,
    time_range: RangeInclusive<f64>,
    follow: Follow,
    /// The target is relative to the `follow` path.
    camera: Camera,
}

/// A grid of synchronised panels. A clip that ends early holds its last pose.
pub struct Film<'a> {
    panels: Vec<Panel<'a>>,
    captions: Vec<&'a str>,
    panel_size: Size,
    column_count: usize,
    timing: GifTiming,
}

impl<'a> Film<'a> {
    /// The default frames per second. It divides GIF's 100 Hz time base and keeps files small.
    pub const DEFAULT_FRAME_RATE: f64 = 25.0;

    /// Sets up a camera for each actor, to play at `frame_rate` frames per second.
    pub fn new(actors: &'a [Actor], options: &RenderOptions, frame_rate: f64) -> Result<Self, PictureError> {
        let time_ranges = options.compute_time_ranges(actors)?;
        let duration =
            time_ranges.iter().map(|time_range| time_range.end() - time_range.start()).fold(0.0, f64::max);
        let timing = GifTiming::new(duration, frame_rate)?;
        let default_size = Size { width: if actors.len() == 1 { 400 } else { 300 }, height: 320 };
        let panel_size = options.size.unwrap_or(default_size).validate()?;
        let aspect = panel_size.width as f32 / panel_size.height as f32;

        let follows: Vec<_> = actors
            .iter()
            .zip(&time_ranges)
            .map(|(actor, time_range)| Follow::new(actor, time_range.clone()))
            .collect();
        let get_view_height = |follow: &Follow| {
            options.compute_projected_height(follow.height, follow.radius).max(2.0 * follow.radius / aspect)
        };
        let mut view_heights: Vec<f32> = follows.iter().map(get_view_height).collect();
        unify_scales(&mut view_heights);
        let panels = actors.iter().zip(time_ranges).zip(follows).zip(view_heights).map(
            |(((actor, time_range), follow), height)| {
                // Figures of equal scale get the same floor line, unless they are viewed from above.
                let top_view_weight = options.view.elevation_degrees.to_radians().sin().powi(2);
                let camera = Camera {
                    target: Vec3::y() * 0.49 * (height + (follow.height - height) * top_view_weight),
                    distance: VIEW_HEIGHT_FACTOR * height / 2.0 / (FIELD_OF_VIEW / 2.0).tan(),
                    azimuth: options.compute_azimuth(actor, &time_range),
                    elevation: options.view.elevation_degrees.to_radians(),
                    field_of_view: FIELD_OF_VIEW,
                };
                Panel { actor, time_range, follow, camera }
            },
        );
        let column_count = actors.len().div_ceil((actors.len() / 2).max(1).isqrt());
        let film = Self {
            panels: panels.collect(),
            captions: create_captions(actors),
            panel_size,
            column_count,
            timing,
        };
        film.size().validate().map(|_| film)
    }

    /// The size of the whole grid.
    pub fn size(&self) -> Size {
        let row_count = self.panels.len().div_ceil(self.column_count);
        Size { width: self.panel_size.width * self.column_count, height: self.panel_size.height * row_count }
    }

    /// The number of frames, determined by the longest clip.
    pub fn frame_count(&self) -> usize {
        self.timing.frame_count()
    }

    /// Renders the frame at `seconds` from the start of the film.
    pub fn render_frame(&self, seconds: f64, quality: Quality) -> Image {
        let draw_panel = |panel: &Panel<'_>| {
            let seconds = (panel.time_range.start() + seconds).min(*panel.time_range.end());
            let camera = Camera {
                target: panel.camera.target + panel.follow.sample_position(seconds),
                ..panel.camera
            };
            panel.actor.scene(seconds).draw(&camera, self.panel_size, quality)
        };
        if let [panel] = &self.panels[..] {
            return draw_panel(panel);
        }
        let mut image = Image::blank(self.size());
        for (index, panel) in self.panels.iter().enumerate() {
            let mut panel_image = draw_panel(panel);
            panel_image.draw_text(self.captions[index], 8, 6);
            panel_image.draw_left_separator();
            let Size { width, height } = self.panel_size;
            image.blit(&panel_image, index % self.column_count * width, index / self.column_count * height);
        }
        image
    }

    /// Writes the film as a looping GIF. `on_progress` receives the number of frames written so far.
    pub fn write_gif(&self, writer: impl Write, on_progress: impl FnMut(usize)) -> Result<(), PictureError> {
        write_gif(
            writer,
            self.size(),
            self.timing,
            |seconds| self.render_frame(seconds, Quality::Animation),
            on_progress,
        )
    }
}
