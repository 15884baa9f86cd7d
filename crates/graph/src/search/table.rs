//! The features of all clips in one table, one row per frame, laid out for SIMD.
//!
//! Point weights and the mean over a window are premultiplied into the values, so a squared distance is a
//! plain sum. Each frame is stored relative to its own centre, which preserves `f32` precision far from the
//! origin.

use std::ops::Range;

use gambol_motion::Vec3;
use gambol_motion::simd::{LANES, SimdFloat16};
use nalgebra::Complex;
use rayon::prelude::*;

use super::error::SearchError;
use super::window::{MAX_WINDOW_FRAMES, Metric, Source, Window};

/// Far beyond any capture, and small enough that no product overflows.
const MAX_ABS_VALUE: f32 = 1e6;

pub struct Table {
    /// The length of a window, in frames.
    pub window_frames: usize,
    /// The rows of each clip. A padding row separates clips, so no window has a neighbour in another clip.
    clip_rows: Vec<Range<usize>>,
    clip_indices: Vec<u32>,
    /// The yaw-invariant features: heights and extra values.
    invariant: RowBuffer<SimdFloat16>,
    /// The X and Z of each point, relative to the frame's centre.
    ground: RowBuffer<[SimdFloat16; 2]>,
    /// Each frame's centre, as `x + iz`.
    pub centres: Vec<Complex<f64>>,
    /// The statistics of the window that starts at each row.
    pub window_statistics: Vec<WindowStatistics>,
}

/// The centroid and variance of a window's points in the ground plane.
#[derive(Clone, Copy, Default)]
pub struct WindowStatistics {
    /// The sum of the window's `centres`, divided by the square root of its length.
    pub centre: Complex<f64>,
    /// The mean square distance of its points from their centre.
    pub energy: f64,
}

struct RowBuffer<T> {
    values: Vec<T>,
    width: usize,
}

impl<T: Clone + Default + Send> RowBuffer<T> {
    fn zeros(row_count: usize, lane_count: usize) -> Self {
        let width = lane_count.div_ceil(LANES).max(1);
        Self { values: rayon::iter::repeat_n(T::default(), row_count * width).collect(), width }
    }

    #[inline(always)]
    fn get(&self, first_row: usize, row_count: usize) -> &[T] {
        &self.values[first_row * self.width..(first_row + row_count) * self.width]
    }
}

impl Table {
    /// Creates a table whose `window_statistics` are still empty.
    pub fn new(sources: &[Source<'_>], metric: &Metric) -> Result<Self, SearchError> {
        if !(1..=MAX_WINDOW_FRAMES).contains(&metric.window_frames) {
            return Err(SearchError::InvalidWindow);
        }
        let (point_count, value_count) = sources.first().map_or((metric.weights.len(), 0), feature_counts);
        let layout = RowLayout::new(metric, point_count)?;
        let find_error = |(clip, source)| validate_source(clip, source, (point_count, value_count)).err();
        if let Some(error) = sources.par_iter().enumerate().find_map_first(find_error) {
            return Err(error);
        }

        let (mut clip_rows, mut clip_indices) = (Vec::new(), vec![0]);
        for (clip, source) in sources.iter().enumerate() {
            let rows = clip_indices.len()..clip_indices.len() + source.points.len();
            u32::try_from(rows.end + 1).map_err(|_| SearchError::TooManyFrames)?;
            clip_indices.resize(rows.end + 1, clip as u32);
            clip_rows.push(rows);
        }
        let mut invariant = RowBuffer::zeros(clip_indices.len(), layout.points.len() + value_count);
        let mut ground = RowBuffer::zeros(clip_indices.len(), layout.points.len());
        let rows = (
            invariant.values.par_chunks_mut(invariant.width),
            ground.values.par_chunks_mut(ground.width),
            &clip_indices,
        );
        let fill_row =
            |(row, (invariant, ground, &clip)): (usize, (_, _, &u32))| match clip_rows.get(clip as usize) {
                Some(rows) if rows.contains(&row) => {
                    layout.write_row(&sources[clip as usize], row - rows.start, invariant, ground)
                }
                _ => Complex::default(),
            };
        let centres = rows.into_par_iter().enumerate().map(fill_row).collect();

        Ok(Self {
            window_frames: metric.window_frames,
            clip_rows,
            clip_indices,
            invariant,
            ground,
            centres,
            window_statistics: Vec::new(),
        })
    }

    pub fn row_count(&self) -> usize {
        self.clip_indices.len()
    }

    pub fn clip_count(&self) -> usize {
        self.clip_rows.len()
    }

    pub fn clip_index(&self, row: usize) -> usize {
        self.clip_indices[row] as usize
    }

    pub fn clip_row_range(&self, clip: usize) -> Range<usize> {
        self.clip_rows[clip].clone()
    }

    /// The rows at which the windows of a clip start.
    pub fn clip_window_rows(&self, clip: usize) -> Range<usize> {
        let rows = &self.clip_rows[clip];
        rows.start..rows.start + (rows.len() + 1).saturating_sub(self.window_frames)
    }

    /// The rows at which windows start.
    pub fn window_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.clip_count()).flat_map(|clip| self.clip_window_rows(clip))
    }

    /// Whether a window starts at this row, which may lie outside the table.
    #[inline]
    pub fn is_window(&self, row: usize) -> bool {
        let rows = self.clip_indices.get(row).and_then(|&clip| self.clip_rows.get(clip as usize));
        rows.is_some_and(|rows| rows.contains(&row) && rows.end - row >= self.window_frames)
    }

    /// Whether two windows are trivial matches: similar only because they are close in the same clip.
    #[inline]
    pub fn are_adjacent(&self, a: usize, b: usize) -> bool {
        a.abs_diff(b) < 2 * self.window_frames && self.clip_index(a) == self.clip_index(b)
    }

    pub fn window_at(&self, row: usize) -> Window {
        Window {
            clip: self.clip_indices[row],
            frame: (row - self.clip_rows[self.clip_index(row)].start) as u32,
        }
    }

    pub fn find_row(&self, window: Window) -> Option<usize> {
        let row = self.clip_rows.get(window.clip as usize)?.start + window.frame as usize;
        self.clip_window_rows(window.clip as usize).contains(&row).then_some(row)
    }

    #[inline(always)]
    pub fn invariant(&self, first_row: usize, row_count: usize) -> &[SimdFloat16] {
        self.invariant.get(first_row, row_count)
    }

    #[inline(always)]
    pub fn ground(&self, first_row: usize, row_count: usize) -> &[[SimdFloat16; 2]] {
        self.ground.get(first_row, row_count)
    }

    /// Writes a window's ground positions as one vector of alternating X and Z lanes: each frame relative to
    /// its own centre, then those centres relative to the window's. Inner products equal those of the centred
    /// window.
    #[inline(always)]
    pub fn gather_ground_vector(&self, row: usize, vector: &mut Vec<SimdFloat16>) {
        vector.clear();
        vector.extend_from_slice(self.ground(row, self.window_frames).as_flattened());
        let centre = self.window_statistics[row].centre / (self.window_frames as f64).sqrt();
        for frame_centres in self.centres[row..row + self.window_frames].chunks(LANES) {
            let [mut x, mut z] = [SimdFloat16::default(); 2];
            for (lane, frame_centre) in frame_centres.iter().enumerate() {
                (x.0[lane], z.0[lane]) =
                    ((frame_centre.re - centre.re) as f32, (frame_centre.im - centre.im) as f32);
            }
            vector.extend([x, z]);
        }
    }
}

/// The mapping from a frame's features to a table row.
struct RowLayout {
    /// The points with non-zero weight: index in the frame, normalized weight, and coordinate scale factor.
    points: Vec<(usize, f64, f64)>,
    /// The factor that turns a sum of squares over a window into a mean.
    frame_scale: f64,
}

impl RowLayout {
    fn new(metric: &Metric, point_count: usize) -> Result<Self, SearchError> {
        let weights = if metric.weights.is_empty() { &vec![1.0; point_count] } else { &metric.weights };
        let total_weight: f64 = weights.iter().copied().map(f64::from).sum();
        let is_valid = weights.iter().all(|weight| (0.0..f32::INFINITY).contains(weight));
        if !is_valid || weights.len() != point_count || (point_count > 0 && total_weight == 0.0) {
            return Err(SearchError::InvalidWeights { point_count });
        }
        let frame_scale = (metric.window_frames as f64).sqrt().recip();
        let normalized_weights = weights.iter().map(|&weight| f64::from(weight) / total_weight).enumerate();
        let points = normalized_weights
            .filter(|(_, weight)| *weight > 0.0)
            .map(|(index, weight)| (index, weight, weight.sqrt() * frame_scale));
        Ok(Self { points: points.collect(), frame_scale })
    }

    /// Writes one frame's row and returns its centre.
    fn write_row(
        &self,
        source: &Source<'_>,
        frame: usize,
        invariant: &mut [SimdFloat16],
        ground: &mut [[SimdFloat16; 2]],
    ) -> Complex<f64> {
        let points = &source.points[frame];
        let to_complex = |point: Vec3| Complex::new(f64::from(point.x), f64::from(point.z));
        let centre: Complex<f64> =
            self.points.iter().map(|&(index, weight, _)| to_complex(points[index]) * weight).sum();
        for (slot, &(index, _, factor)) in self.points.iter().enumerate() {
            let (offset, [x, z]) = ((to_complex(points[index]) - centre) * factor, &mut ground[slot / LANES]);
            (x.0[slot % LANES], z.0[slot % LANES]) = (offset.re as f32, offset.im as f32);
            invariant[slot / LANES].0[slot % LANES] = points[index].y * factor as f32;
        }
        let values = source.values.map_or(&[][..], |values| &values[frame]);
        for (slot, value) in (self.points.len()..).zip(values) {
            invariant[slot / LANES].0[slot % LANES] = value * self.frame_scale as f32;
        }
        centre * self.frame_scale
    }
}

/// The number of points and of extra values per frame.
fn feature_counts(source: &Source<'_>) -> (usize, usize) {
    (source.points.width(), source.values.map_or(0, |values| values.width()))
}

fn validate_source(
    clip: usize,
    source: &Source<'_>,
    expected_counts: (usize, usize),
) -> Result<(), SearchError> {
    if feature_counts(source) != expected_counts
        || source.values.is_some_and(|values| values.len() != source.points.len())
    {
        return Err(SearchError::ShapeMismatch { clip });
    }
    let are_in_range =
        |values: &[f32]| values.iter().fold(true, |all, value| all & (value.abs() <= MAX_ABS_VALUE));
    let is_frame_valid = |frame: &usize| {
        are_in_range(bytemuck::cast_slice(&source.points[*frame]))
            && source.values.is_none_or(|values| are_in_range(&values[*frame]))
    };
    match (0..source.points.len()).find(|frame| !is_frame_valid(frame)) {
        Some(frame) => Err(SearchError::InvalidValue { clip, frame }),
        None => Ok(()),
    }
}
