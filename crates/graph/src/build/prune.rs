//! Dead-end pruning: only the largest strongly connected component (SCC) is kept.

use petgraph::Direction;
use rayon::prelude::*;

use super::transitions::TransitionCandidates;
use crate::{Frame, Network, Status, Transition};

/// The fraction of usable frames whose loss justifies adding the short fallback transitions.
const COVERAGE_LOSS_THRESHOLD: f32 = 0.01;

/// Sets the range of outgoing transitions of each frame. `transitions` must be sorted by source frame.
fn index_transitions(frames: &mut [Frame], transitions: &mut Vec<Transition>) {
    frames.iter_mut().for_each(|frame| frame.transition_count = 0);
    transitions.retain(|transition| {
        let transition_count = &mut frames[transition.from as usize].transition_count;
        transition_count.checked_add(1).map(|incremented| *transition_count = incremented).is_some()
    });
    let mut offset = 0;
    for frame in frames {
        frame.first_transition_index = offset;
        offset += u32::from(frame.transition_count);
    }
}

/// The frames and transitions of the connected graph; `None` if there is no cycle. On entry, every usable
/// frame is marked playable.
///
/// An extended blend can skip the only node that connects a cluster of motion. If that loses more than
/// `COVERAGE_LOSS_THRESHOLD` of the frames, the short fallback transitions are kept as well.
pub(super) fn build_connected_graph(
    frames: Vec<Frame>,
    candidates: &TransitionCandidates,
) -> Option<(Vec<Frame>, Vec<Transition>)> {
    let prune_with = |extra_transitions: &[Transition]| {
        let (mut frames, mut transitions) =
            (frames.clone(), [&candidates.primary, extra_transitions].concat());
        transitions.par_sort_unstable_by_key(|transition| {
            (transition.from, transition.to, transition.frame_count, transition.distance.to_bits())
        });
        transitions.dedup_by_key(|transition| (transition.from, transition.to, transition.frame_count));
        prune_to_largest_scc(&mut frames, &mut transitions).then_some((frames, transitions))
    };
    let count_used_frames =
        |frames: &[Frame]| frames.iter().filter(|frame| frame.status().is_used()).count() as f32;
    let compute_coverage = |graph: &Option<(Vec<Frame>, _)>| {
        graph.as_ref().map_or(0.0, |graph| count_used_frames(&graph.0) / count_used_frames(&frames))
    };
    let primary_graph = prune_with(&[]);
    if compute_coverage(&primary_graph) > 1.0 - COVERAGE_LOSS_THRESHOLD {
        return primary_graph;
    }
    let extended_graph = prune_with(&candidates.short_fallbacks);
    if compute_coverage(&extended_graph) > compute_coverage(&primary_graph) + COVERAGE_LOSS_THRESHOLD {
        extended_graph
    } else {
        primary_graph
    }
}

/// Reduces the graph to its largest SCC and sets the `Status` of every other frame. Returns `false` if the
/// graph is acyclic.
fn prune_to_largest_scc(frames: &mut Vec<Frame>, transitions: &mut Vec<Transition>) -> bool {
    index_transitions(frames, transitions);
    let network = Network::new(std::mem::take(frames), std::mem::take(transitions));
    let Some(scc_node) = network.find_largest_scc().and_then(|scc| scc.nodes().next()) else { return false };
    let (is_reachable, reaches_scc) = rayon::join(
        || network.find_reachable(scc_node, Direction::Outgoing),
        || network.find_reachable(scc_node, Direction::Incoming),
    );
    (*frames, *transitions) = network.into_records();

    let is_in_scc = |frame: usize| is_reachable.get(frame) == Some(&true) && reaches_scc[frame];
    for (index, frame) in
        frames.iter_mut().enumerate().filter(|(_, frame)| frame.status() == Status::Playable)
    {
        frame.set_playback_edge(frame.has_playback_edge() && is_in_scc(index) && is_in_scc(index + 1));
        frame.set_status(match (is_reachable[index], reaches_scc[index]) {
            (true, true) => Status::Playable,
            (true, false) => Status::DeadEnd,
            (false, true) => Status::Unreachable,
            (false, false) => Status::Disconnected,
        });
    }
    transitions
        .retain(|transition| is_in_scc(transition.from as usize) && is_in_scc(transition.target_node()));
    for transition in transitions.iter() {
        for first in [transition.from, transition.to] {
            // If a blend starts and ends on nodes of its clip, all frames between them are nodes too.
            let blended = first as usize..(first + transition.frame_count) as usize;
            if !is_in_scc(blended.start) || !is_in_scc(blended.end - 1) {
                blended
                    .filter(|&frame| !is_in_scc(frame))
                    .for_each(|frame| frames[frame].set_status(Status::Blended));
            }
        }
    }
    index_transitions(frames, transitions);
    true
}
