//! Search for the best cycle in a clip.

use std::ops::RangeInclusive;

use gambol_motion::Rig;
use rayon::prelude::*;

use crate::join::seam::compute_contact_cost;
use crate::transition::MotionSegment;
use crate::warp::PoseTrack;

/// A mismatch that any transition hides, in metres for a body of reference height. Without this offset, the
/// most static interval of a clip would be its best cycle.
const IMPERCEPTIBLE_MISMATCH: f32 = 0.01;
/// A mismatch of this many metres counts double, and a larger one more, because no amount of motion hides it.
const SEVERE_MISMATCH: f32 = 0.06;
/// Relative cost increase per second of period, so that one stride is preferred to two that close equally
/// well.
const COST_PER_SECOND: f32 = 0.1;
/// Start frames per distance matrix. Only a band along the diagonal is needed, which keeps the time linear.
const STARTS_PER_BLOCK: usize = 128;

/// Returns the first and the closing frame of the cycle that minimizes the mismatch of its ends relative to
/// the amount of motion between them. `period_range` is in frames.
pub(super) fn find_best_cycle(
    motion: &MotionSegment,
    rig: &Rig,
    period_range: RangeInclusive<usize>,
) -> Option<[usize; 2]> {
    let track = PoseTrack::from_clip(&motion.clip, rig);
    let (min_period, max_period) = (*period_range.start(), (*period_range.end()).min(track.len() - 1));
    let stride = track.search_stride().min(max_period.checked_sub(min_period)? + 1);
    let frames: Vec<usize> = (0..track.len()).step_by(stride).collect();
    let contact_bits: Vec<u8> = frames.iter().map(|&frame| motion.contacts.bitmask(frame)).collect();

    let search_block = |first_index: usize| {
        let starts = &frames[first_index..frames.len().min(first_index + STARTS_PER_BLOCK)];
        let ends =
            &frames[first_index..frames.len().min(first_index + STARTS_PER_BLOCK + max_period / stride)];
        let mut best = (f32::INFINITY, [0, 0]);
        for (row, distances) in track.compute_distance_matrix(starts, &track, ends).iter().enumerate() {
            let mut distance_sum = 0.0;
            for (step_count, distance) in distances[row..].iter().enumerate().take(max_period / stride + 1) {
                distance_sum += distance;
                let mismatch = distance
                    + compute_contact_cost(
                        contact_bits[first_index + row],
                        contact_bits[first_index + row + step_count],
                        rig,
                    );
                // Motion that never returns has a mean distance from its start of half the final distance.
                let cyclic_motion = (distance_sum / (step_count + 1) as f32 - distance / 2.0).max(0.0);
                let motion_amount = cyclic_motion + 0.1 * IMPERCEPTIBLE_MISMATCH * rig.scale();
                let seconds = (step_count * stride) as f32 / track.frame_rate() as f32;
                let perceived_mismatch = IMPERCEPTIBLE_MISMATCH * rig.scale()
                    + mismatch * (1.0 + mismatch / (SEVERE_MISMATCH * rig.scale()));
                let cost = perceived_mismatch / motion_amount * (1.0 + COST_PER_SECOND * seconds);
                if cost < best.0 && step_count * stride >= min_period {
                    best = (cost, [starts[row], ends[row + step_count]]);
                }
            }
        }
        best
    };
    let blocks: Vec<_> =
        (0..frames.len()).into_par_iter().step_by(STARTS_PER_BLOCK).map(search_block).collect();
    let (_, [start, end]) = blocks.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))?;

    // Refine the closing frame, which subsampling may have skipped.
    let neighbourhood =
        (end + 1).saturating_sub(stride).max(start + min_period)..(end + stride).min(track.len());
    let distance = |&end: &usize| track.align(start, &track, end).distance;
    let end = neighbourhood
        .filter(|end| end - start <= max_period)
        .min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
    Some([start, end])
}
