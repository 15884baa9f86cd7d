//! Graph export: DOT for visualization, and JSON for playback in a game engine.

use std::collections::BTreeMap;
use std::ops::Range;

use gambol_motion::find_runs;
use petgraph::dot::Dot;
use petgraph::graph::{DiGraph, NodeIndex};
use serde::Serialize;

use crate::{FileError, Graph, Network, Status};

/// The transitions from one clip, or group of clips, to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TransitionGroup {
    /// The number of transitions.
    pub count: usize,
    /// Their minimum pose distance, in metres.
    pub min_distance: f32,
}

impl std::fmt::Display for TransitionGroup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} from {:.1} cm", self.count, 100.0 * self.min_distance)
    }
}

/// The runtime data of a graph, in metres with Y up. `docs/graph-export.md` describes playback.
#[derive(Clone, Debug, Serialize)]
pub struct RuntimeGraph {
    format: &'static str,
    version: u32,
    /// The GLB file that holds a named animation for each clip.
    model: String,
    #[serde(rename = "rate")]
    frame_rate: f64,
    #[serde(rename = "carriers")]
    root_motion_joints: Vec<String>,
    feet: Vec<String>,
    clips: Vec<RuntimeClip>,
    transition_columns: [&'static str; 9],
    transitions: Vec<TransitionRow>,
}

type TransitionRow = (usize, usize, usize, usize, u32, f32, f32, f32, f32);

#[derive(Clone, Debug, Serialize)]
struct RuntimeClip {
    animation: String,
    #[serde(rename = "frames")]
    frame_count: usize,
    /// Inclusive frame ranges.
    #[serde(rename = "playable")]
    playable_ranges: Vec<[usize; 2]>,
    #[serde(rename = "planted")]
    contact_ranges: Vec<Vec<[usize; 2]>>,
    labels: Vec<(usize, usize, String)>,
}

impl RuntimeGraph {
    /// The unique animation name of each clip, in clip order.
    pub fn animation_names(&self) -> impl Iterator<Item = &str> {
        self.clips.iter().map(|clip| clip.animation.as_str())
    }
}

impl Graph {
    /// Builds the quotient graph with one node per element of `names` and one edge per group of transitions
    /// between two nodes. `group_of_clip` maps a clip index to an index into `names`.
    pub fn build_overview(
        network: &Network,
        names: Vec<String>,
        group_of_clip: impl Fn(usize) -> usize,
    ) -> DiGraph<String, TransitionGroup> {
        let mut groups: BTreeMap<[usize; 2], TransitionGroup> = BTreeMap::new();
        for transition in network.transitions() {
            let endpoints = [transition.from, transition.to]
                .map(|frame| group_of_clip(network.frames()[frame as usize].clip as usize));
            let group =
                groups.entry(endpoints).or_insert(TransitionGroup { count: 0, min_distance: f32::INFINITY });
            *group = TransitionGroup {
                count: group.count + 1,
                min_distance: group.min_distance.min(transition.distance),
            };
        }
        let mut overview = DiGraph::new();
        names.into_iter().for_each(|name| _ = overview.add_node(name));
        overview.extend_with_edges(
            groups.into_iter().map(|([from, to], group)| (NodeIndex::new(from), NodeIndex::new(to), group)),
        );
        overview
    }

    /// The clips and the transitions between them, in Graphviz's DOT language.
    pub fn to_dot(&self) -> Result<String, FileError> {
        // Graphviz decodes HTML entities such as `&amp;` even in quoted strings.
        let names = self.clips().iter().map(|clip| clip.display_name().replace('&', "&amp;")).collect();
        Ok(Dot::new(&Self::build_overview(&self.network()?, names, |clip| clip)).to_string())
    }

    /// Exports everything except the poses, which the caller saves as animations in the GLB file `model`.
    pub fn to_runtime_graph(&self, model: String) -> Result<RuntimeGraph, FileError> {
        let (network, character) = (self.network()?, self.character());
        let to_inclusive = |ranges: Vec<Range<usize>>| {
            ranges.into_iter().map(|range| [range.start, range.end - 1]).collect()
        };
        let clips = self.clips().iter().enumerate().map(|(index, clip)| {
            let frames = &network.frames()[clip.frames.clone()];
            let find_contact_ranges = |foot: usize| {
                to_inclusive(find_runs(frames.iter().map(|frame| frame.contacts >> foot & 1 == 1)))
            };
            let labels = frames.chunk_by(|a, b| a.label == b.label).scan(0, |first, run| {
                *first += run.len();
                Some((*first - run.len(), *first - 1, self.labels()[run[0].label as usize].clone()))
            });
            // Engines restrict the character set of animation names; the index prefix keeps each name unique.
            let stem = std::path::Path::new(&clip.name).with_extension("").to_string_lossy().into_owned();
            let sanitized_stem =
                stem.replace(|character: char| !character.is_alphanumeric() && character != '-', "_");
            RuntimeClip {
                animation: format!(
                    "{index}_{sanitized_stem}{}",
                    if clip.is_mirrored { "_mirrored" } else { "" }
                ),
                frame_count: frames.len(),
                playable_ranges: to_inclusive(find_runs(
                    frames.iter().map(|frame| frame.status() == Status::Playable),
                )),
                contact_ranges: (0..character.rig.legs().count()).map(find_contact_ranges).collect(),
                labels: labels.collect(),
            }
        });
        let transitions = network.transitions().iter().map(|transition| {
            let [(from_clip, from), (to_clip, to)] = [transition.from, transition.to].map(|frame| {
                let clip = network.frames()[frame as usize].clip as usize;
                (clip, frame as usize - self.clips()[clip].frames.start)
            });
            let [x, z] = transition.translation;
            (
                from_clip,
                from,
                to_clip,
                to,
                transition.frame_count,
                transition.placement().yaw as f32,
                x,
                z,
                transition.distance,
            )
        });
        Ok(RuntimeGraph {
            format: "gambol-graph",
            version: 1,
            model,
            frame_rate: self.frame_rate(),
            root_motion_joints: character
                .rig
                .root_motion_joints
                .iter()
                .map(|&joint| character.clip.skeleton().name(joint).to_owned())
                .collect(),
            feet: character
                .rig
                .legs()
                .map(|leg| character.clip.skeleton().name(leg.end).to_owned())
                .collect(),
            clips: clips.collect(),
            transition_columns: [
                "from_clip",
                "from_frame",
                "to_clip",
                "to_frame",
                "frames",
                "turn",
                "x",
                "z",
                "distance",
            ],
            transitions: transitions.collect(),
        })
    }
}
