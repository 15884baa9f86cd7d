//! The distance matrices of a blend, overlaid with its time warps.

use gambol_edit::blend::ClipTiming;
use gambol_motion::Frames;
use gambol_motion::math::quantile;

use crate::{HeatMap, Image, PictureError, Size};

/// The axis length of the longest clip, and the minimum for any clip.
const MAX_AXIS_PIXELS: usize = 440;
const MIN_AXIS_PIXELS: usize = 80;
/// Margins in pixels: left of each matrix for times, above it for a name and times, and below for the legend.
const LEFT_MARGIN: usize = 64;
const TOP_MARGIN: usize = 56;
const BOTTOM_MARGIN: usize = 72;
const LEGEND_SIZE: Size = Size { width: 160, height: 16 };
const MATRICES_PER_ROW: usize = 3;

/// Draws the pose distance matrix between `first` (rows) and each of `others` (columns). A line marks the
/// warping path: the frames that were blended with each other.
pub fn warp_chart(first: &ClipTiming, others: &[ClipTiming]) -> Result<Image, PictureError> {
    // All axes have the same scale, so that clips of equal speed give a path at 45 degrees.
    let max_frame_count = others.iter().map(|other| other.track.len()).fold(first.track.len(), usize::max);
    let row_axis = Axis::new(first, max_frame_count);
    let column_axes: Vec<Axis<'_>> = others.iter().map(|other| Axis::new(other, max_frame_count)).collect();
    let compute_distances = |axis: &Axis<'_>| {
        first.track.compute_distance_matrix(&row_axis.frames, &axis.timing.track, &axis.frames)
    };
    let matrices: Vec<Frames<f32>> = column_axes.iter().map(compute_distances).collect();
    let cells = matrices.iter().flat_map(|matrix| matrix.as_flat().iter().copied());
    let max_distance = (quantile(cells, 0.98).unwrap_or(0.0) * 100.0).ceil().max(1.0) / 100.0;

    let titles: Vec<String> =
        others.iter().map(|other| format!("across: {}", get_file_name(other))).collect();
    let widths = column_axes
        .iter()
        .zip(&titles)
        .map(|(axis, title)| axis.pixel_count.max(Image::measure_text_width(title)));
    let panel =
        Size { width: LEFT_MARGIN + widths.max().unwrap_or(0), height: TOP_MARGIN + row_axis.pixel_count };
    let width = (panel.width * others.len().min(MATRICES_PER_ROW) + LEFT_MARGIN / 2)
        .max(LEFT_MARGIN + MAX_AXIS_PIXELS + LEFT_MARGIN / 2);
    let legend_top = panel.height * others.len().div_ceil(MATRICES_PER_ROW);
    let mut image = Image::blank(Size { width, height: legend_top + BOTTOM_MARGIN }.validate()?);

    for (index, (column_axis, matrix)) in column_axes.iter().zip(&matrices).enumerate() {
        let left = LEFT_MARGIN + panel.width * (index % MATRICES_PER_ROW);
        let top = TOP_MARGIN + panel.height * (index / MATRICES_PER_ROW);
        let mut map = HeatMap::new(
            matrix,
            max_distance,
            Size { width: column_axis.pixel_count, height: row_axis.pixel_count },
        )?;
        let pairs = first.source_frames.iter().zip(&column_axis.timing.source_frames);
        map.draw_polyline(
            pairs.map(|(&row, &column)| [row_axis.frame_to_cell(row), column_axis.frame_to_cell(column)]),
            HeatMap::HIGHLIGHT_COLOUR,
        );
        image.blit(&map.to_image(), left, top);
        image.draw_text(&titles[index], left, top - 44);
        for (cell, label) in column_axis.compute_ticks() {
            image.draw_text(
                &label,
                left + map.to_pixel([0.0, cell]).0 as usize - Image::measure_text_width(&label) / 2,
                top - 20,
            );
        }
        for (cell, label) in row_axis.compute_ticks() {
            let start = left.saturating_sub(Image::measure_text_width(&label) + 6);
            image.draw_text(&label, start, top + map.to_pixel([cell, 0.0]).1 as usize - 8);
        }
    }

    image.draw_text(&format!("down: {}", get_file_name(first)), LEFT_MARGIN, legend_top + 12);
    let ramp = Frames::from_flat((0..LEGEND_SIZE.width).map(|step| step as f32).collect(), LEGEND_SIZE.width);
    let legend_left = LEFT_MARGIN + Image::measure_text_width("pose distance: 0 ");
    image.draw_text("pose distance: 0", LEFT_MARGIN, legend_top + 40);
    image.blit(
        &HeatMap::new(&ramp, LEGEND_SIZE.width as f32, LEGEND_SIZE)?.to_image(),
        legend_left,
        legend_top + 40,
    );
    image.draw_text(
        &format!(" {:.0} cm", max_distance * 100.0),
        legend_left + LEGEND_SIZE.width,
        legend_top + 40,
    );
    Ok(image)
}

/// Returns a clip's name without its directories.
fn get_file_name(timing: &ClipTiming) -> &str {
    timing.name().rsplit(['/', '\\']).next().unwrap_or_default()
}

/// The axis of one clip in a matrix.
struct Axis<'a> {
    timing: &'a ClipTiming,
    pixel_count: usize,
    /// The frame index of each cell, subsampled to at most one cell per pixel.
    frames: Vec<usize>,
}

impl<'a> Axis<'a> {
    fn new(timing: &'a ClipTiming, max_frame_count: usize) -> Self {
        let frame_count = timing.track.len();
        let pixel_count = (MAX_AXIS_PIXELS * frame_count / max_frame_count).max(MIN_AXIS_PIXELS);
        let cell_count = frame_count.min(pixel_count);
        Self {
            timing,
            pixel_count,
            frames: (0..cell_count).map(|cell| cell * (frame_count - 1) / (cell_count - 1)).collect(),
        }
    }

    fn frame_to_cell(&self, frame: f64) -> f32 {
        (frame * (self.frames.len() - 1) as f64 / (self.timing.track.len() - 1) as f64) as f32
    }

    /// Returns the cell and label of each tick: round times in the source file, spaced for legibility.
    fn compute_ticks(&self) -> impl Iterator<Item = (f32, String)> {
        let (track, start) = (&self.timing.track, self.timing.to_file_time(0.0).seconds);
        let seconds = track.len() as f64 / track.frame_rate();
        let min_step = seconds * 56.0 / self.pixel_count as f64;
        let decade = 10f64.powf(min_step.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= min_step).unwrap_or(10.0) * decade;
        let times = (0..=(seconds / step) as usize).map(move |tick| (tick as f64 * step * 1e6).round() / 1e6);
        times.map(move |time| {
            (self.frame_to_cell((time - start).max(0.0) * track.frame_rate()), format!("{time}s"))
        })
    }
}
