//! A chord diagram of a graph: frames lie in order around a circle, and transitions are chords.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use gambol::graph::{Network, Transition};
use gambol::motion::{Vec2, find_runs};

/// For each ordered pair of sectors, only the transition with the smallest distance is drawn.
const SECTOR_COUNT: usize = 48;
const MAX_CHORD_COUNT: usize = 240;
/// The angular resolution of the playable arcs.
const ARC_STEP_COUNT: usize = 360;

/// Positions are on or inside the unit circle, with Y down.
pub struct ChordDiagram {
    frame_count: usize,
    pub chords: Vec<Transition>,
    /// Polylines of the frame ranges that a walk can reach.
    pub arcs: Vec<Vec<Vec2>>,
}

impl ChordDiagram {
    pub fn new(network: &Network) -> Self {
        let frame_count = network.frames().len().max(1);
        let mut best_transitions: BTreeMap<[usize; 2], Transition> = BTreeMap::new();
        let mut is_playable = [false; ARC_STEP_COUNT];
        for node in network.nodes() {
            is_playable
                [node * ARC_STEP_COUNT / frame_count..((node + 1) * ARC_STEP_COUNT).div_ceil(frame_count)]
                .fill(true);
            for exit in network.outgoing_transitions(node) {
                let best = best_transitions
                    .entry([node, exit.to as usize].map(|frame| frame * SECTOR_COUNT / frame_count))
                    .or_insert(*exit);
                *best = if exit.distance < best.distance { *exit } else { *best };
            }
        }
        let stride = best_transitions.len().div_ceil(MAX_CHORD_COUNT).max(1);
        let create_arc = |run: std::ops::Range<usize>| {
            (run.start..=run.end)
                .map(|step| fraction_to_position(step as f32 / ARC_STEP_COUNT as f32))
                .collect()
        };
        let arcs = find_runs(is_playable).into_iter().map(create_arc).collect();
        Self { frame_count, chords: best_transitions.into_values().step_by(stride).collect(), arcs }
    }

    pub fn frame_to_position(&self, frame: usize) -> Vec2 {
        fraction_to_position(frame as f32 / self.frame_count as f32)
    }

    /// Samples a chord's quadratic Bézier curve. Longer chords bend further towards the centre.
    pub fn sample_curve(&self, transition: &Transition) -> [Vec2; 13] {
        let (from, to) = (
            self.frame_to_position(transition.from as usize),
            self.frame_to_position(transition.to as usize),
        );
        let control_point = (from + to) / 2.0 * (0.8 - 0.4 * (to - from).norm());
        std::array::from_fn(|step| {
            let t = step as f32 / 12.0;
            from.lerp(&control_point, t).lerp(&control_point.lerp(&to, t), t)
        })
    }

    /// Returns the chord nearest to `position`, if one is within the pick radius.
    pub fn pick_chord(&self, position: Vec2) -> Option<Transition> {
        let get_segment_distance = |segment: &[Vec2]| {
            let (span, offset) = (segment[1] - segment[0], position - segment[0]);
            (offset - span * (offset.dot(&span) / span.norm_squared().max(1e-9)).clamp(0.0, 1.0)).norm()
        };
        let get_chord_distance =
            |chord| self.sample_curve(chord).windows(2).map(get_segment_distance).fold(f32::MAX, f32::min);
        let candidates = self
            .chords
            .iter()
            .map(|chord| (get_chord_distance(chord), *chord))
            .filter(|&(distance, _)| distance < 0.08);
        candidates.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, chord)| chord)
    }
}

fn fraction_to_position(fraction: f32) -> Vec2 {
    Vec2::new((TAU * fraction).sin(), -(TAU * fraction).cos())
}
