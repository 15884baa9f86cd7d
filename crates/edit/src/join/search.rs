//! Search for the cuts between consecutive clips, by dynamic programming (Viterbi).

use gambol_motion::{Frames, Rig};
use rayon::prelude::*;

use super::seam::compute_contact_cost;
use crate::transition::MotionSegment;
use crate::warp::PoseTrack;

/// Maximum duration that a join trims from either end of a clip.
const MAX_TRIM_SECONDS: f32 = 8.0;
/// Maximum number of candidate frames at one end of a clip.
const MAX_CANDIDATES: usize = 1000;
/// Cost of trimming, in metres of pose distance for a body of reference height: per trimmed second, and times
/// the cube of the trimmed fraction of the clip.
const TRIM_COST_PER_SECOND: f32 = 0.01;
const TRIM_FRACTION_COST: f32 = 0.4;

/// Returns the `[exit, entry]` frames of each cut, searching for those that `fixed_frames` does not specify.
///
/// The cuts are optimized jointly, because the best entry of a clip may be later than its best exit. Each cut
/// has `margin` frames of its own on both sides. The error is the index of a clip that is too short for that.
pub(super) fn find_best_cuts(
    motions: &[MotionSegment],
    rig: &Rig,
    fixed_frames: &[[Option<usize>; 2]],
    margin: usize,
) -> Result<Vec<[usize; 2]>, usize> {
    let tracks: Vec<PoseTrack> =
        motions.par_iter().map(|motion| PoseTrack::from_clip(&motion.clip, rig)).collect();
    // The search states of each clip, by increasing entry frame. The first clip is entered at frame 0.
    let mut states = vec![vec![SearchState { cost: 0.0, exit: 0, entry: 0, predecessor: 0 }]];
    for (index, &[exit, entry]) in fixed_frames.iter().enumerate() {
        let pair = [&motions[index], &motions[index + 1]];
        let [last_exit, last_entry] = pair.map(|motion| motion.clip.frame_count() - 1);
        let exits = exit.map_or_else(
            || list_trim_counts(pair[0]).rev().map(|trim_count| last_exit - trim_count).collect(),
            |frame| vec![frame],
        );
        let mut entries = entry.map_or_else(|| list_trim_counts(pair[1]).collect(), |frame| vec![frame]);
        entries.retain(|entry| entry + margin <= last_entry);
        if entries.is_empty() {
            return Err(index + 1);
        }
        let distances = tracks[index].compute_distance_matrix(&exits, &tracks[index + 1], &entries);
        let min_gap = if index == 0 { margin } else { 2 * margin + 1 };
        let candidates = CutCandidates { pair, exits, entries, distances };
        states.push(candidates.compute_states(&states[index], min_gap, rig).ok_or(index)?);
    }

    let final_states = &states[fixed_frames.len()];
    let mut best_index = (0..final_states.len())
        .min_by(|&a, &b| final_states[a].cost.total_cmp(&final_states[b].cost))
        .unwrap_or(0);
    let mut cuts = vec![[0, 0]; fixed_frames.len()];
    for (cut, states) in cuts.iter_mut().zip(&states[1..]).rev() {
        (*cut, best_index) =
            ([states[best_index].exit, states[best_index].entry], states[best_index].predecessor);
    }
    Ok(cuts)
}

/// The minimum-cost sequence of cuts that ends at `entry`.
#[derive(Clone, Copy)]
struct SearchState {
    cost: f32,
    exit: usize,
    entry: usize,
    /// Backpointer: the index of the state in the previous clip.
    predecessor: usize,
}

/// Lists the candidate numbers of frames to trim from one end of a clip.
fn list_trim_counts(motion: &MotionSegment) -> impl DoubleEndedIterator<Item = usize> + use<> {
    let max_trim_count = motion.clip.frame_count().min(motion.clip.seconds_to_frames(MAX_TRIM_SECONDS));
    (0..max_trim_count).step_by(max_trim_count.div_ceil(MAX_CANDIDATES))
}

fn compute_trim_cost(trim_count: usize, motion: &MotionSegment, rig: &Rig) -> f32 {
    let (seconds, fraction) = (
        trim_count as f32 / motion.clip.frame_rate() as f32,
        trim_count as f32 / motion.clip.frame_count() as f32,
    );
    (TRIM_COST_PER_SECOND * seconds + TRIM_FRACTION_COST * fraction.powi(3)) * rig.scale()
}

/// The candidate exit and entry frames of one cut, both in increasing order.
struct CutCandidates<'a> {
    pair: [&'a MotionSegment; 2],
    exits: Vec<usize>,
    entries: Vec<usize>,
    distances: Frames<f32>,
}

impl CutCandidates<'_> {
    /// Computes the best state for each entry. Returns `None` if no exit is at least `min_gap` frames after
    /// the entry of one of `previous_states`.
    fn compute_states(
        &self,
        previous_states: &[SearchState],
        min_gap: usize,
        rig: &Rig,
    ) -> Option<Vec<SearchState>> {
        let [outgoing, incoming] = self.pair;
        let create_unreached =
            |&entry: &usize| SearchState { cost: f32::INFINITY, exit: 0, entry, predecessor: 0 };
        let mut states: Vec<SearchState> = self.entries.iter().map(create_unreached).collect();
        let entry_contacts: Vec<u8> =
            self.entries.iter().map(|&entry| incoming.contacts.bitmask(entry)).collect();
        for (&exit, distances) in self.exits.iter().zip(self.distances.iter()) {
            let feasible =
                previous_states.iter().take_while(|state| state.entry + min_gap <= exit).enumerate();
            let Some((index, predecessor)) = feasible.min_by(|a, b| a.1.cost.total_cmp(&b.1.cost)) else {
                continue;
            };
            let exit_cost =
                predecessor.cost + compute_trim_cost(outgoing.clip.frame_count() - 1 - exit, outgoing, rig);
            let exit_contacts = outgoing.contacts.bitmask(exit);
            for ((state, distance), &contacts) in states.iter_mut().zip(distances).zip(&entry_contacts) {
                let cost = exit_cost + distance + compute_contact_cost(exit_contacts, contacts, rig);
                if cost < state.cost {
                    *state = SearchState { cost, exit, predecessor: index, ..*state };
                }
            }
        }
        states.iter_mut().for_each(|state| state.cost += compute_trim_cost(state.entry, incoming, rig));
        states[0].cost.is_finite().then_some(states)
    }
}
