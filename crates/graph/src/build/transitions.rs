//! Converts the links of the search and the user's rules to transitions.

use gambol_motion::{Placement, Vec3, align_weighted_points};
use rayon::prelude::*;

use super::clip::{MotionSegment, SegmentList};
use super::error::BuildError;
use super::library::Library;
use super::link_search::SelectedLinks;
use crate::search::{Link, Window};
use crate::{ClipEntry, Transition};

/// The candidate transitions before pruning.
pub(super) struct TransitionCandidates {
    /// The regular transitions, the fallback transitions with extended blends, and the forced transitions.
    pub primary: Vec<Transition>,
    /// The fallback transitions again, with blends of one window.
    pub short_fallbacks: Vec<Transition>,
    pub forced: Vec<Transition>,
}

/// Returns the transitions of the searched links that the rules allow, and those that the rules force.
pub(super) fn build_candidates(
    library: &Library,
    segments: &SegmentList,
    clips: &[ClipEntry],
    SelectedLinks { searched: links, forced }: SelectedLinks,
) -> Result<TransitionCandidates, BuildError> {
    let (window_frames, half_window) = (library.window_frames(), library.window_frames() / 2);
    // A forced transition is not filtered, so the frame after its incoming window must exist.
    let contains_link = |link: &Link, trailing_frames: usize| {
        segments.contains_frames(link.a, window_frames)
            && segments.contains_frames(link.b, window_frames + trailing_frames)
    };
    if !links.iter().all(|link| contains_link(link, 0)) || !forced.iter().all(|link| contains_link(link, 1)) {
        return Err(BuildError::LinkMismatch);
    }
    let forbidden = library.resolve_rules(&library.options.rules.forbid, clips)?;
    let forced: Vec<Transition> =
        forced.iter().map(|link| build_transition_pair(library, segments, link, 0)[0]).collect();
    let ends_within_segment = |transition: &Transition| {
        segments.find_segment_index(transition.to as usize)
            == segments.find_segment_index(transition.target_node())
    };
    let is_allowed = |transition: &Transition| {
        let [from, to] =
            [transition.from, transition.to].map(|first| (first + transition.frame_count / 2) as usize);
        !forbidden.iter().any(|resolved_rule| resolved_rule.matches(from, to, half_window))
    };
    let build_allowed_transitions = |link: &Link, extension_frames: usize| {
        build_transition_pair(library, segments, link, extension_frames)
            .into_iter()
            .filter(|transition| ends_within_segment(transition) && is_allowed(transition))
    };
    // A fallback transition is blended over up to twice the duration, which quarters the added
    // acceleration.
    let compute_extension = |link: &Link| {
        (half_window as f32 * (link.distance / library.distance_threshold() - 1.0).clamp(0.0, 2.0) / 2.0)
            .round() as usize
    };
    let mut primary: Vec<Transition> = links
        .par_iter()
        .flat_map_iter(|link| build_allowed_transitions(link, compute_extension(link)))
        .collect();
    primary.extend(&forced);
    let short_fallbacks = links
        .iter()
        .filter(|link| compute_extension(link) > 0)
        .flat_map(|link| build_allowed_transitions(link, 0))
        .collect();
    Ok(TransitionCandidates { primary, short_fallbacks, forced })
}

/// Builds the transitions from `link.a` to `link.b` and back, extended by up to `max_extension` frames at
/// each end.
fn build_transition_pair(
    library: &Library,
    segments: &SegmentList,
    link: &Link,
    max_extension: usize,
) -> [Transition; 2] {
    let window_frames = library.window_frames();
    let [(a, start_a), (b, start_b)] = [link.a, link.b]
        .map(|link_window| (&*segments.0[link_window.clip as usize].1, link_window.frame as usize));
    let placement = {
        // The first and last frames determine the yaw and translation as well as the whole window does.
        let boundary_points = |segment: &MotionSegment, start: usize| -> Vec<Vec3> {
            [&segment.points[start], &segment.points[start + window_frames - 1]].concat()
        };
        align_weighted_points(
            &boundary_points(a, start_a),
            &boundary_points(b, start_b),
            &library.features.weights,
        )
        .placement
    };
    // The extension stops at a segment boundary, and where the foot contacts of the two clips disagree.
    let contacts_agree = |offset: isize| {
        let contacts_at = |segment: &MotionSegment, start: usize| {
            segment.contacts.get(start.checked_add_signed(offset)?).copied()
        };
        contacts_at(a, start_a).zip(contacts_at(b, start_b)).is_some_and(|(a, b)| a == b || a & b != 0)
    };
    let frames_before = (1..=max_extension).take_while(|&offset| contacts_agree(-(offset as isize))).count();
    let frames_after = (0..max_extension)
        .take_while(|&offset| contacts_agree((window_frames + offset + 1) as isize))
        .count();
    let build_transition = |from: Window, to: Window, placement: Placement| Transition {
        from: (segments.to_graph_frame(from) - frames_before) as u32,
        to: (segments.to_graph_frame(to) - frames_before) as u32,
        frame_count: (frames_before + window_frames + frames_after) as u32,
        distance: link.distance,
        yaw_cos_sin: [placement.yaw.cos() as f32, placement.yaw.sin() as f32],
        translation: placement.position().into(),
    };
    [build_transition(link.a, link.b, placement), build_transition(link.b, link.a, placement.inverse())]
}
