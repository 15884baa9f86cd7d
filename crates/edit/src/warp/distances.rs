//! Pose distance matrices between the frames of two motions.

use fearless_simd::{Level, dispatch};
use gambol_motion::simd::LANES;
use gambol_motion::{Alignment, Clip, Frames, Rig, Vec3, align_points};
use rayon::prelude::*;

use super::kernel::{self, Panel};
use crate::transition::compute_landmark_positions;

/// A frame is represented by the poses this long before and after it, so that the distance includes velocity.
const WINDOW_RADIUS_SECONDS: f64 = 0.07;
/// Approximate frame rate to which searches subsample.
const SEARCH_FRAME_RATE: f64 = 30.0;
/// Smaller tasks cost more to schedule on another thread than to compute.
const MIN_PANELS_PER_TASK: usize = 8;

/// The per-frame point cloud that the pose distance compares.
#[derive(Clone, Debug, PartialEq)]
pub struct PoseTrack {
    points: Frames<Vec3>,
    frame_rate: f64,
}

impl PoseTrack {
    /// Creates a track from Y-up points in metres, at `frame_rate` frames per second.
    pub fn new(points: Frames<Vec3>, frame_rate: f64) -> Self {
        Self { points, frame_rate }
    }

    /// Creates the track of a clip's landmark joints.
    pub fn from_clip(clip: &Clip, rig: &Rig) -> Self {
        Self::new(compute_landmark_positions(clip, rig), clip.frame_rate())
    }

    /// The points of each frame.
    pub fn points(&self) -> &Frames<Vec3> {
        &self.points
    }

    /// The number of frames.
    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// Whether there are no frames.
    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// Frames per second.
    pub fn frame_rate(&self) -> f64 {
        self.frame_rate
    }

    /// Subsampling step of a search, in frames.
    pub(crate) fn search_stride(&self) -> usize {
        ((self.frame_rate / SEARCH_FRAME_RATE).round() as usize).min(self.len() / 8).max(1)
    }

    /// Aligns `other_frame` of `other` to `frame` of this track.
    pub fn align(&self, frame: usize, other: &Self, other_frame: usize) -> Alignment {
        let (mut fixed, mut moving) = (Vec::new(), Vec::new());
        self.fill_window(frame, &mut fixed);
        other.fill_window(other_frame, &mut moving);
        align_points(&fixed, &moving)
    }

    /// Computes the distance of [`Self::align`] for every pair of a frame in `rows` of this track and a frame
    /// in `columns` of `other`. Both tracks must have the same point count.
    pub fn compute_distance_matrix(&self, rows: &[usize], other: &Self, columns: &[usize]) -> Frames<f32> {
        let mut matrix = Frames::from_element(rows.len(), columns.len(), 0.0);
        let (Some(&first_frame), false) = (rows.first(), columns.is_empty()) else { return matrix };
        // Measuring heights from the mean point height keeps their squares small in f32.
        let reference_height =
            self.points[first_frame].iter().map(|point| point.y).sum::<f32>() / self.points.width() as f32;
        let column_panels: Vec<Panel> =
            columns.chunks(LANES).map(|frames| other.pack_panel(frames, reference_height)).collect();
        let blocks = matrix.as_flat_mut().par_chunks_mut(LANES * columns.len()).zip(rows.par_chunks(LANES));
        blocks.with_min_len(MIN_PANELS_PER_TASK).for_each(|(block, frames)| {
            let row_panel = self.pack_panel(frames, reference_height);
            dispatch!(Level::new(), simd => {
                kernel::fill_distance_block(simd, block, columns.len(), &row_panel, &column_panels)
            });
        });
        matrix
    }

    fn pack_panel(&self, frames: &[usize], reference_height: f32) -> Panel {
        let (mut panel, mut window) = (Panel::new(2 * self.points.width()), Vec::new());
        for (lane, &frame) in frames.iter().enumerate() {
            self.fill_window(frame, &mut window);
            panel.set_lane(lane, &window, reference_height);
        }
        panel
    }

    /// Fills `window` with the points shortly before and after `frame`. Beyond an end, the motion is extended
    /// by point reflection about the end frame.
    fn fill_window(&self, frame: usize, window: &mut Vec<Vec3>) {
        let (radius, last_frame) =
            ((WINDOW_RADIUS_SECONDS * self.frame_rate).round().max(1.0) as isize, self.len() as isize - 1);
        window.clear();
        for sample_frame in [frame as isize - radius, frame as isize + radius] {
            let clamped_frame = sample_frame.clamp(0, last_frame);
            let mirrored = &self.points[(2 * clamped_frame - sample_frame).clamp(0, last_frame) as usize];
            window.extend(
                self.points[clamped_frame as usize]
                    .iter()
                    .zip(mirrored)
                    .map(|(pivot, reflected)| pivot * 2.0 - reflected),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn distance_matrix_matches_pairwise_alignment() {
        let mut rng = rand_pcg::Pcg64::seed_from_u64(4);
        let mut create_track = |frame_count: usize| {
            let point = |_| Vec3::from_fn(|_, _| rng.random_range(-1.0..1.0)) + Vec3::new(40.0, 1.0, -9.0);
            PoseTrack::new(Frames::from_flat((0..frame_count * 7).map(point).collect(), 7), 30.0)
        };
        // Sizes that are not multiples of the panel width.
        for (row_count, column_count) in [(131, 19), (2, 3), (1, 40)] {
            let (a, b) = (create_track(row_count), create_track(column_count));
            let matrix = a.compute_distance_matrix(
                &Vec::from_iter(0..row_count),
                &b,
                &Vec::from_iter(0..column_count),
            );
            for (row, column) in
                (0..row_count * column_count).map(|cell| (cell / column_count, cell % column_count))
            {
                assert!((matrix[row][column] - a.align(row, &b, column).distance).abs() < 1e-4);
            }
        }
    }
}
