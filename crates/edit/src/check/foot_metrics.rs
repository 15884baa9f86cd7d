//! Foot contact metrics: footskate, floating and ground penetration.

use std::ops::Range;

use gambol_motion::math::{project_to_ground, quantile};
use gambol_motion::{Clip, Contacts, Floor, Frames, Rig, Vec2, Vec3, find_runs};

use crate::repair::{Artifact, ArtifactKind, Magnitude, merge_ranges};

// Artifact thresholds, in metres at the reference body height.
const MAX_SLIDE_DISTANCE: f32 = 0.03;
const MAX_PENETRATION_DEPTH: f32 = 0.01;
const MAX_HOVER_HEIGHT: f32 = 0.03;
/// Additional slide allowed per second of a stance, in m/s.
const MAX_DRIFT_SPEED: f32 = 0.005;

/// The target ground of a clip.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ground {
    /// The height of its lowest level, in metres.
    pub height: f32,
    /// Whether it has a single level. The motion alone cannot distinguish a ramp from height drift in the
    /// capture.
    pub is_flat: bool,
}

/// One contact interval of one foot.
#[derive(Clone, Debug)]
pub(crate) struct Stance {
    pub foot: usize,
    pub frames: Range<usize>,
    /// Maximum distance from the touchdown position, accumulated from the slowest foot point of each step.
    pub slide_distance: f32,
    /// Length of the accumulated slide path.
    path_length: f32,
    /// A low quantile over `frames` of the height of the lowest foot point.
    height: f32,
}

/// Foot measurements of a clip in metres with Y up. Heights are relative to the target ground height.
pub(crate) struct FootContactMetrics<'a> {
    clip: &'a Clip,
    rig: &'a Rig,
    /// World positions of each leg's `extremity` joints.
    points: Vec<Frames<Vec3>>,
    pub stances: Vec<Stance>,
    pub floor: Floor,
    is_flat: bool,
}

impl<'a> FootContactMetrics<'a> {
    pub fn new(clip: &'a Clip, rig: &'a Rig, contacts: &Contacts, ground: Ground) -> Self {
        let mut points = rig.compute_foot_positions(clip);
        let floor =
            Floor::detect_from_foot_positions(clip, rig, contacts, &points).relative_to(ground.height);
        points.iter_mut().flat_map(Frames::as_flat_mut).for_each(|point| point.y -= ground.height);
        let stride = clip.seconds_to_frames(1.0 / 30.0);
        let stances = (points.iter().enumerate())
            .flat_map(|(foot, points)| {
                contacts
                    .stances(foot)
                    .into_iter()
                    .map(move |frames| Stance::measure(foot, frames, points, stride))
            })
            .collect();
        Self { clip, rig, points, stances, floor, is_flat: ground.is_flat }
    }

    /// Returns the resting height of the foot in a window around `frame`, since it may drift in a long
    /// stance.
    pub fn compute_local_height(&self, stance: &Stance, frame: usize) -> f32 {
        let radius = self.clip.seconds_to_frames(0.5);
        if stance.frames.len() <= 2 * radius {
            return stance.height;
        }
        let first_frame =
            frame.saturating_sub(radius).clamp(stance.frames.start, stance.frames.end - 2 * radius);
        compute_resting_height(
            &self.points[stance.foot],
            (first_frame..first_frame + 2 * radius).step_by(radius.div_ceil(4)),
        )
    }

    /// Returns the mean horizontal speed of planted feet, in m/s.
    pub fn compute_slide_speed(&self) -> f32 {
        let step_count: usize = self.stances.iter().map(|stance| stance.frames.len() - 1).sum();
        let path_length = self.stances.iter().fold(0.0, |sum, stance| sum + stance.path_length);
        path_length * self.clip.frame_rate() as f32 / step_count.max(1) as f32
    }

    /// Returns the maximum depth of a foot point below the floor, in metres.
    pub fn compute_max_penetration(&self) -> f32 {
        self.points.iter().map(|points| -find_min_height(points.as_flat())).fold(0.0, f32::max)
    }

    /// Returns the height of the whole clip above the floor, in metres.
    pub fn compute_hover_height(&self) -> f32 {
        let correction = self.floor.compute_height_correction(self.rig);
        if correction < 0.0 && !self.stances.is_empty() { -correction } else { 0.0 }
    }

    /// Whether the slide distance of `stance` exceeds the artifact threshold.
    pub fn is_sliding(&self, stance: &Stance) -> bool {
        let seconds = stance.frames.len() as f32 / self.clip.frame_rate() as f32;
        stance.slide_distance > (MAX_SLIDE_DISTANCE + MAX_DRIFT_SPEED * seconds) * self.rig.scale()
    }

    pub fn find_artifacts(&self) -> Vec<Artifact> {
        let (scale, legs) = (self.rig.scale(), self.rig.legs().collect::<Vec<_>>());
        let mut artifacts = Vec::new();
        let mut push_artifact = |kind, joint, frames, metres| {
            artifacts.push(Artifact { kind, joint, frames, magnitude: Magnitude::Metres(metres) });
        };
        if self.compute_hover_height() > MAX_HOVER_HEIGHT * scale {
            push_artifact(
                ArtifactKind::Floating,
                None,
                0..self.clip.frame_count(),
                self.compute_hover_height(),
            );
        }
        for stance in &self.stances {
            let (joint, seconds) =
                (legs[stance.foot].end, stance.frames.len() as f32 / self.clip.frame_rate() as f32);
            if self.is_sliding(stance) {
                push_artifact(
                    ArtifactKind::Sliding,
                    Some(joint),
                    stance.frames.clone(),
                    stance.slide_distance,
                );
            }
            // A short stance may be heel contact only, and the heel has no joint.
            let hover_height = stance.height - self.floor.sole_height;
            if self.is_flat && seconds > 0.25 && hover_height > MAX_HOVER_HEIGHT * scale {
                push_artifact(ArtifactKind::Floating, Some(joint), stance.frames.clone(), hover_height);
            }
        }
        for (leg, points) in legs.iter().zip(&self.points) {
            let penetration_ranges = find_runs(
                points.iter().map(|points| find_min_height(points) < -MAX_PENETRATION_DEPTH * scale),
            );
            for frames in merge_ranges(penetration_ranges, self.clip.seconds_to_frames(0.1)) {
                let points = points.as_flat_range(frames.clone()).iter().zip(leg.extremity.iter().cycle());
                if let Some((point, &joint)) = points.min_by(|a, b| a.0.y.total_cmp(&b.0.y)) {
                    push_artifact(ArtifactKind::Penetration, Some(joint), frames, -point.y);
                }
            }
        }
        artifacts
    }
}

impl Stance {
    /// Measures a stance in steps of `stride` frames, so that noise contributes equally at every frame rate.
    fn measure(foot: usize, frames: Range<usize>, points: &Frames<Vec3>, stride: usize) -> Self {
        let (mut drift, mut slide_distance, mut path_length) = (Vec2::zeros(), 0.0f32, 0.0);
        for frame in (frames.start..frames.end - 1).step_by(stride) {
            let pairs = points[frame].iter().zip(&points[(frame + stride).min(frames.end - 1)]);
            let steps = pairs.map(|(from, to)| project_to_ground(to - from));
            let step = steps.min_by(|a, b| a.norm_squared().total_cmp(&b.norm_squared())).unwrap_or_default();
            drift += step;
            path_length += step.norm();
            slide_distance = slide_distance.max(drift.norm());
        }
        let height = compute_resting_height(points, frames.clone());
        Self { foot, frames, slide_distance, path_length, height }
    }
}

/// Uses a low quantile, because the joints are raised during heel contact and the heel has no joint.
fn compute_resting_height(points: &Frames<Vec3>, frames: impl Iterator<Item = usize>) -> f32 {
    quantile(frames.map(|frame| find_min_height(&points[frame])), 0.3).unwrap_or(0.0)
}

fn find_min_height(points: &[Vec3]) -> f32 {
    points.iter().map(|point| point.y).fold(f32::INFINITY, f32::min)
}
