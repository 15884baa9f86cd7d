//! Distinguishes motion on the floor from motion on ladders, stairs and slopes.

use std::ops::Range;

use gambol_motion::math::project_to_ground;
use gambol_motion::{Clip, Contacts, Floor, Frames, Rig, Vec2, Vec3, find_runs};

/// A body whose lowest joint stays more than this many metres above the floor is supported by something else.
const MAX_GROUND_CLEARANCE: f32 = 0.08;
/// The maximum duration of the flight phase of a jump.
const MAX_FLIGHT_SECONDS: f32 = 1.0;
/// An elevated foot contact of this duration is not a false positive of the detector.
const MIN_CONTACT_SECONDS: f32 = 0.2;
/// An interval that contains at least one flat-foot frame.
const STEP_SECONDS: f32 = 0.6;
/// The duration excluded on each side of an elevated range, which covers the ascent and descent.
const MARGIN_SECONDS: f32 = 0.3;

/// Returns the frame ranges in which the body is supported by something above the floor.
pub(super) fn find_off_floor_ranges(
    clip: &Clip,
    points: &Frames<Vec3>,
    rig: &Rig,
    contacts: &Contacts,
    floor: &Floor,
) -> Vec<Range<usize>> {
    let height_threshold = floor.sole_height + MAX_GROUND_CLEARANCE * rig.scale();
    let is_raised =
        points.iter().map(|frame| rig.body_joints.iter().all(|&joint| frame[joint].y > height_threshold));
    let mut raised_ranges = find_runs(is_raised);
    raised_ranges.retain(|frames| {
        let contact_frame_count = frames.clone().filter(|&frame| contacts.bitmask(frame) != 0).count();
        contact_frame_count >= clip.seconds_to_frames(MIN_CONTACT_SECONDS)
            || frames.len() > clip.seconds_to_frames(MAX_FLIGHT_SECONDS)
    });
    let margin_frames = clip.seconds_to_frames(MARGIN_SECONDS);
    raised_ranges
        .into_iter()
        .map(|frames| {
            frames.start.saturating_sub(margin_frames)..clip.frame_count().min(frames.end + margin_frames)
        })
        .collect()
}

/// Whether the ground height under `clip` varies, but by no more than a floor calibration error: 3 cm plus 3
/// cm per metre, up to 15 cm. Stairs and ramps are steeper.
pub(super) fn is_tilted(clip: &Clip, rig: &Rig, contacts: &Contacts) -> bool {
    let (support, pelvis) =
        (Floor::compute_support_heights(clip, rig, contacts), clip.compute_joint_positions(&[rig.pelvis]));
    let step_frames = clip.seconds_to_frames(STEP_SECONDS);
    let find_foothold = |(index, heights): (usize, &[Option<f32>])| {
        Some((
            heights.iter().flatten().copied().reduce(f32::min)?,
            project_to_ground(pelvis[index * step_frames][0]),
        ))
    };
    let footholds: Vec<(f32, Vec2)> =
        support.chunks_exact(step_frames).enumerate().filter_map(find_foothold).collect();
    let Some(&(min_height, lowest_position)) = footholds.iter().min_by(|a, b| a.0.total_cmp(&b.0)) else {
        return false;
    };
    let slopes = footholds.iter().map(|(height, position)| {
        ((height - min_height) / rig.scale(), (position - lowest_position).norm() / rig.scale())
    });
    slopes.clone().any(|(rise, _)| rise > 0.02)
        && slopes.into_iter().all(|(rise, run)| rise < (0.03 + 0.03 * run).min(0.15))
}
