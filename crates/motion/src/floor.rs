//! Floor height estimation.

use crate::math::{median, quantile};
use crate::{Clip, Contacts, Frames, Rig, Vec3, is_weight_bearing};

// Lengths are in metres on a body of the reference height.

/// The maximum height of a foot joint above the surface of the sole.
const MAX_SOLE_THICKNESS: f32 = 0.05;
/// The sole height to which a clip that penetrates the floor is raised.
const SOLE_CLEARANCE: f32 = 0.002;
/// The minimum height of the trunk joints above the floor in a lying pose.
const MIN_TRUNK_HEIGHT: f32 = 0.06;
/// Footholds within this height of the lowest belong to the same level.
const LEVEL_HEIGHT_TOLERANCE: f32 = 0.06;
/// An outlier foothold less than this below the others is a capture error; a deeper one is a step down.
const MIN_STEP_HEIGHT: f32 = 0.12;
/// Stance duration per foothold sample, so that footholds are weighted by their duration.
const FOOTHOLD_SECONDS: f32 = 0.5;

/// The height of the planted feet on a clip's lowest level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Floor {
    /// The median height of a planted foot's lowest joint, in metres.
    pub sole_height: f32,
    /// The 15th percentile of that height, in metres. Capture floors are uneven by a few centimetres.
    pub low_sole_height: f32,
    /// Whether the body stands or steps at any time. If not, as when it sits, lies, hangs or flies throughout
    /// or has no legs, the clip has no evidence of a floor: the heights are only an upper bound for one, and
    /// must not be used to lower the body.
    pub is_observed: bool,
}

impl Floor {
    /// Estimates the lowest support level of a Y-up `clip`, ignoring steps and ladders above it. Without
    /// contacts, it falls back to a low quantile of the height of the body's lowest joint.
    pub fn detect(clip: &Clip, rig: &Rig, contacts: &Contacts) -> Self {
        Self::detect_from_foot_positions(clip, rig, contacts, &rig.compute_foot_positions(clip))
    }

    /// As [`Self::detect`], with `foot_positions` precomputed by [`Rig::compute_foot_positions`].
    pub fn detect_from_foot_positions(
        clip: &Clip,
        rig: &Rig,
        contacts: &Contacts,
        foot_positions: &[Frames<Vec3>],
    ) -> Self {
        let mut heights = compute_foothold_heights(clip, contacts, foot_positions);
        if heights.is_empty() {
            heights.extend(quantile(sample_min_heights(clip, &rig.body_joints, 256), 0.1));
        }
        heights.retain(|height| height.is_finite());
        let [min_height, low_quantile] =
            [0.0, 0.04].map(|fraction| quantile(heights.iter().copied(), fraction).unwrap_or(0.0));
        let base_height =
            if low_quantile - min_height < MIN_STEP_HEIGHT * rig.scale() { low_quantile } else { min_height };
        let level_heights = heights
            .into_iter()
            .filter(|height| *height <= base_height + LEVEL_HEIGHT_TOLERANCE * rig.scale());
        let [sole_height, low_sole_height] =
            [0.5, 0.15].map(|fraction| quantile(level_heights.clone(), fraction).unwrap_or(0.0));

        // A lying body is supported by its trunk, and its feet may be at any height above that.
        let trunk_height = quantile(sample_min_heights(clip, &[rig.pelvis, rig.chest()], 8), 0.2)
            .filter(|_| contacts.foot_count() > 0);
        let trunk_penetration = trunk_height.map_or(0.0, |trunk_height| {
            (low_sole_height - trunk_height + MIN_TRUNK_HEIGHT * rig.scale()).max(0.0)
        });
        let is_observed = rig.legs().take(contacts.foot_count()).enumerate().any(|(foot, leg)| {
            contacts.stances(foot).iter().any(|stance| is_weight_bearing(clip, rig, leg, stance))
        });
        Self { sole_height, low_sole_height, is_observed }.relative_to(trunk_penetration)
    }

    /// Returns the height of the lowest planted foot joint in each frame; `None` while no foot is planted.
    pub fn compute_support_heights(clip: &Clip, rig: &Rig, contacts: &Contacts) -> Vec<Option<f32>> {
        let mut support_heights: Vec<Option<f32>> = vec![None; clip.frame_count()];
        for (foot, points) in rig.compute_foot_positions(clip).iter().enumerate() {
            for frame in contacts.stances(foot).into_iter().flatten() {
                support_heights[frame] =
                    points[frame].iter().map(|point| point.y).chain(support_heights[frame]).reduce(f32::min);
            }
        }
        support_heights
    }

    /// Returns the same floor with its heights measured from `height`.
    pub fn relative_to(self, height: f32) -> Self {
        Self {
            sole_height: self.sole_height - height,
            low_sole_height: self.low_sole_height - height,
            ..self
        }
    }

    /// Returns the vertical offset in metres that puts the clip on y = 0. Joints lie inside the foot, so the
    /// offset is zero for soles up to a few centimetres above it. Just beyond that range the offset grows
    /// gradually, so that similar clips get similar offsets.
    pub fn compute_height_correction(&self, rig: &Rig) -> f32 {
        let height = self.low_sole_height / rig.scale();
        if (-SOLE_CLEARANCE..MAX_SOLE_THICKNESS).contains(&height) {
            return 0.0;
        }
        let target_height = if height < 0.0 {
            SOLE_CLEARANCE
        } else {
            (2.0 * MAX_SOLE_THICKNESS - height).max(SOLE_CLEARANCE)
        };
        (target_height - height) * rig.scale()
    }
}

/// Returns the median height of the foot's lowest joint in each segment of each stance. The median is robust
/// to toe penetration at push-off.
fn compute_foothold_heights(clip: &Clip, contacts: &Contacts, foot_positions: &[Frames<Vec3>]) -> Vec<f32> {
    let mut heights = Vec::new();
    for (foot, points) in foot_positions.iter().enumerate() {
        let get_min_height =
            |frame: usize| points[frame].iter().map(|point| point.y).fold(f32::INFINITY, f32::min);
        for stance in contacts.stances(foot) {
            let segment_count = (stance.len() / clip.seconds_to_frames(FOOTHOLD_SECONDS)).max(1);
            let get_segment_start = |segment: usize| stance.start + segment * stance.len() / segment_count;
            heights.extend((0..segment_count).filter_map(|segment| {
                median((get_segment_start(segment)..get_segment_start(segment + 1)).map(get_min_height))
            }));
        }
    }
    heights
}

/// Returns the minimum height of `joints` in up to `max_sample_count` frames.
fn sample_min_heights(clip: &Clip, joints: &[usize], max_sample_count: usize) -> impl Iterator<Item = f32> {
    clip.sample_frame_indices(max_sample_count).map(move |frame| {
        let world = clip.skeleton().compute_world_transforms(clip.pose(frame));
        joints.iter().map(|&joint| world[joint].position.y).fold(f32::INFINITY, f32::min)
    })
}
