//! The observed points, indexed by joint.

use gambol_motion::{MarkerSequence, Vec3};

/// Number of frames sampled to measure bone lengths and to detect the axes.
pub(super) const SAMPLE_COUNT: usize = 64;

/// Each joint's measured positions over time.
pub(super) struct JointTracks {
    /// Empty for a joint that is never observed; [`MarkerSequence::GAP`] in the frames where it is missing.
    positions: Vec<Vec<Vec3>>,
    frame_count: usize,
}

/// Larger coordinates are a device's sentinel for a lost point.
const MAX_COORDINATE: f32 = 1e9;

impl JointTracks {
    /// Copies each joint's point, if it has one, multiplied by `scale`.
    pub fn new(points: &MarkerSequence, point_indices: &[Option<usize>], scale: f32) -> Self {
        Self::from_frames(points, point_indices, scale, &(0..points.positions.len()).collect::<Vec<_>>())
    }

    /// Like [`Self::new`], unscaled, for an evenly spaced sample of the frames that have a valid point.
    pub fn from_sampled_frames(points: &MarkerSequence, point_indices: &[Option<usize>]) -> Self {
        let valid_frames =
            (0..points.positions.len()).filter(|&frame| has_valid_point(&points.positions[frame]));
        Self::from_frames(points, point_indices, 1.0, &sample_evenly(valid_frames.collect()))
    }

    fn from_frames(
        points: &MarkerSequence,
        point_indices: &[Option<usize>],
        scale: f32,
        frames: &[usize],
    ) -> Self {
        let allocate_track =
            |point: &Option<usize>| point.map_or_default(|_| Vec::with_capacity(frames.len()));
        let mut positions: Vec<Vec<Vec3>> = point_indices.iter().map(allocate_track).collect();
        for &frame in frames {
            let is_valid = has_valid_point(&points.positions[frame]);
            for (track, point) in positions.iter_mut().zip(point_indices) {
                let Some(point) = *point else { continue };
                let observed =
                    points.get(frame, point).filter(|position| is_valid && position.amax() < MAX_COORDINATE);
                track.push(observed.map_or(MarkerSequence::GAP, |position| position * scale));
            }
        }
        positions.iter_mut().filter(|track| track.iter().all(|point| point.x.is_nan())).for_each(Vec::clear);
        Self { positions, frame_count: frames.len() }
    }

    /// Returns an evenly spaced sample of the frames that have a valid point.
    pub fn sample_frames(&self) -> Self {
        let is_valid =
            |&frame: &usize| (0..self.positions.len()).any(|joint| self.get(joint, frame).is_some());
        let frames = sample_evenly((0..self.frame_count).filter(is_valid).collect());
        let select_frames =
            |track: &Vec<Vec3>| frames.iter().filter_map(|&frame| track.get(frame).copied()).collect();
        Self { positions: self.positions.iter().map(select_frames).collect(), frame_count: frames.len() }
    }

    pub fn frame_count(&self) -> usize {
        self.frame_count
    }

    /// Whether `joint` is observed in any frame.
    pub fn has_joint(&self, joint: usize) -> bool {
        !self.positions[joint].is_empty()
    }

    #[inline]
    pub fn get(&self, joint: usize, frame: usize) -> Option<Vec3> {
        self.positions[joint].get(frame).copied().filter(|position| !position.x.is_nan())
    }

    /// Returns the vector from joint `from` to joint `to`, if both are observed in `frame`.
    #[inline]
    pub fn offset_between(&self, from: usize, to: usize, frame: usize) -> Option<Vec3> {
        Some(self.get(to, frame)? - self.get(from, frame)?)
    }

    /// Iterates over the distance between two joints in every frame in which both are observed.
    pub fn iter_distances(&self, from: usize, to: usize) -> impl Iterator<Item = f32> + Clone {
        (0..self.frame_count).filter_map(move |frame| Some(self.offset_between(from, to, frame)?.norm()))
    }

    /// Returns the number of missing positions of joints that are observed in other frames.
    pub fn count_missing_positions(&self) -> usize {
        self.positions.iter().flatten().filter(|position| position.x.is_nan()).count()
    }

    pub fn transform_positions(&mut self, transform: impl Fn(Vec3) -> Vec3) {
        let observed = self.positions.iter_mut().flatten().filter(|position| !position.x.is_nan());
        observed.for_each(|position| *position = transform(*position));
    }
}

/// Trackers and padded batches mark a lost frame by setting every point to zero.
fn has_valid_point(frame: &[Vec3]) -> bool {
    frame.iter().flatten().any(|value| *value != 0.0 && value.is_finite())
}

fn sample_evenly(frames: Vec<usize>) -> Vec<usize> {
    let sample_count = frames.len().min(SAMPLE_COUNT);
    (0..sample_count).map(|index| frames[(2 * index + 1) * frames.len() / (2 * sample_count)]).collect()
}

/// Fills each gap by interpolating between its boundary values, and holds the first and the last value.
/// Returns `None` if every value is missing.
pub(super) fn interpolate_gaps<T: Copy>(
    values: &[Option<T>],
    interpolate: impl Fn(T, T, f32) -> T,
) -> Option<Vec<T>> {
    let mut filled: Vec<T> = Vec::with_capacity(values.len());
    for (frame, value) in values.iter().enumerate() {
        let Some(value) = *value else { continue };
        let (from, step_count) = (filled.last().copied().unwrap_or(value), frame + 1 - filled.len());
        filled.extend((1..step_count).map(|step| interpolate(from, value, step as f32 / step_count as f32)));
        filled.push(value);
    }
    filled.resize(values.len(), *filled.last()?);
    Some(filled)
}
