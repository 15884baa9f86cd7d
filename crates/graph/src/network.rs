//! A petgraph view of the stored frame and transition arrays, with one node per playable frame.

use std::sync::{Arc, OnceLock};

use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::visit::{
    Dfs, GraphBase, IntoNeighbors, IntoNeighborsDirected, IntoNodeIdentifiers, Reversed, VisitMap, Visitable,
};

use crate::file::{Frame, Status, Transition};

/// A directed edge: a playback edge to the next frame, or a transition.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The adjacent node: the target of an outgoing edge, or the source of an incoming one.
    pub node: u32,
    /// The duration of the edge in frames.
    pub frame_count: u32,
}

/// Frames and transitions as a directed graph, with petgraph's traversal traits. Clones and subgraphs share
/// the records.
#[derive(Clone, Debug)]
pub struct Network {
    records: Arc<Records>,
    is_node: Arc<[bool]>,
}

#[derive(Debug)]
struct Records {
    frames: Vec<Frame>,
    transitions: Vec<Transition>,
    incoming_edges: OnceLock<IncomingEdges>,
}

/// The transitions indexed by target node, in compressed sparse row form.
#[derive(Debug)]
struct IncomingEdges {
    offsets: Vec<u32>,
    edges: Vec<Edge>,
}

impl Network {
    /// The playable frames and the edges between them. The records must be consistent.
    pub(crate) fn new(frames: Vec<Frame>, transitions: Vec<Transition>) -> Self {
        let is_node = frames.iter().map(|frame| frame.status() == Status::Playable).collect();
        Self { records: Arc::new(Records { frames, transitions, incoming_edges: OnceLock::new() }), is_node }
    }

    /// Returns the frames and transitions. They are copied only if a clone or subgraph still exists.
    pub(crate) fn into_records(self) -> (Vec<Frame>, Vec<Transition>) {
        match Arc::try_unwrap(self.records) {
            Ok(records) => (records.frames, records.transitions),
            Err(shared) => (shared.frames.clone(), shared.transitions.clone()),
        }
    }

    /// Every frame, node or not.
    #[inline]
    pub fn frames(&self) -> &[Frame] {
        &self.records.frames
    }

    /// Every transition, sorted by source frame.
    pub fn transitions(&self) -> &[Transition] {
        &self.records.transitions
    }

    /// Whether a frame is a node.
    #[inline]
    pub fn contains(&self, frame: usize) -> bool {
        self.is_node[frame]
    }

    /// The nodes in order.
    pub fn nodes(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.records.frames.len()).filter(|&frame| self.is_node[frame])
    }

    /// Whether `node` has an edge to the next frame.
    #[inline]
    pub fn has_playback_edge(&self, node: usize) -> bool {
        self.records.frames[node].has_playback_edge() && self.is_node[node + 1]
    }

    /// The transitions from `node` whose target is also a node.
    #[inline]
    pub fn outgoing_transitions(&self, node: usize) -> impl Iterator<Item = &Transition> {
        self.records.transitions[self.records.frames[node].transition_range()]
            .iter()
            .filter(|transition| self.is_node[transition.target_node()])
    }

    /// The outgoing edges of `node`.
    pub fn outgoing_edges(&self, node: usize) -> impl Iterator<Item = Edge> {
        let playback_edge =
            self.has_playback_edge(node).then_some(Edge { node: node as u32 + 1, frame_count: 1 });
        playback_edge.into_iter().chain(self.outgoing_transitions(node).map(|transition| Edge {
            node: transition.target_node() as u32,
            frame_count: transition.frame_count,
        }))
    }

    /// The incoming edges of `node`.
    pub fn incoming_edges(&self, node: usize) -> impl Iterator<Item = Edge> {
        let IncomingEdges { offsets, edges } =
            self.records.incoming_edges.get_or_init(|| self.index_incoming_edges());
        let previous =
            node.checked_sub(1).filter(|&previous| self.records.frames[previous].has_playback_edge());
        let transition_edges = edges[offsets[node] as usize..offsets[node + 1] as usize].iter().copied();
        let all_edges = previous
            .map(|previous| Edge { node: previous as u32, frame_count: 1 })
            .into_iter()
            .chain(transition_edges);
        all_edges.filter(|edge| self.is_node[edge.node as usize])
    }

    fn index_incoming_edges(&self) -> IncomingEdges {
        let mut offsets = vec![0u32; self.records.frames.len() + 1];
        self.records.transitions.iter().for_each(|transition| offsets[transition.target_node()] += 1);
        (1..offsets.len()).for_each(|frame| offsets[frame] += offsets[frame - 1]);
        let mut edges = vec![Edge { node: 0, frame_count: 0 }; self.records.transitions.len()];
        for transition in self.records.transitions.iter().rev() {
            offsets[transition.target_node()] -= 1;
            edges[offsets[transition.target_node()] as usize] =
                Edge { node: transition.from, frame_count: transition.frame_count };
        }
        IncomingEdges { offsets, edges }
    }

    /// Returns the subgraph induced by the nodes that satisfy `predicate`.
    pub fn filter_nodes(&self, predicate: impl Fn(usize) -> bool) -> Self {
        let is_node =
            self.is_node.iter().enumerate().map(|(frame, &is_node)| is_node && predicate(frame)).collect();
        Self { records: self.records.clone(), is_node }
    }

    /// Returns the largest strongly connected component; `None` if the graph is acyclic.
    pub fn find_largest_scc(&self) -> Option<Self> {
        let largest = kosaraju_scc(self).into_iter().max_by_key(Vec::len).filter(|nodes| nodes.len() > 1)?;
        let mut is_node = vec![false; self.records.frames.len()];
        largest.into_iter().for_each(|node| is_node[node as usize] = true);
        Some(Self { records: self.records.clone(), is_node: is_node.into() })
    }

    /// Returns for each frame whether it is reachable from `node` (`Outgoing`) or can reach `node`
    /// (`Incoming`).
    pub fn find_reachable(&self, node: usize, direction: Direction) -> Vec<bool> {
        let mut dfs = Dfs::new(self, node as u32);
        match direction {
            Direction::Outgoing => while dfs.next(self).is_some() {},
            Direction::Incoming => while dfs.next(Reversed(self)).is_some() {},
        }
        dfs.discovered.0
    }

    /// Returns for each frame the shortest-path length in frames to any target; `u32::MAX` if none is
    /// reachable.
    pub fn compute_frame_distances(&self, is_target: impl Fn(usize) -> bool) -> Vec<u32> {
        self.compute_path_costs(0, is_target)
    }

    /// As [`Self::compute_frame_distances`], with `transition_penalty` frames added to the cost of each
    /// transition.
    pub fn compute_path_costs(&self, transition_penalty: u32, is_target: impl Fn(usize) -> bool) -> Vec<u32> {
        // Dial's algorithm: edge costs are small integers, so a bucket queue replaces Dijkstra's heap and
        // hash map.
        let mut costs = vec![u32::MAX; self.records.frames.len()];
        let targets: Vec<u32> =
            self.nodes().filter(|&node| is_target(node)).map(|node| node as u32).collect();
        targets.iter().for_each(|&node| costs[node as usize] = 0);
        let mut buckets = vec![targets];
        let mut cost = 0;
        while let Some(bucket) = buckets.get_mut(cost as usize).map(std::mem::take) {
            for node in bucket {
                if costs[node as usize] < cost {
                    continue;
                }
                for edge in self.incoming_edges(node as usize) {
                    let new_cost =
                        cost + edge.frame_count + if edge.frame_count > 1 { transition_penalty } else { 0 };
                    if new_cost < costs[edge.node as usize] {
                        costs[edge.node as usize] = new_cost;
                        buckets.resize_with(buckets.len().max(new_cost as usize + 1), Vec::new);
                        buckets[new_cost as usize].push(edge.node);
                    }
                }
            }
            cost += 1;
        }
        costs
    }
}

/// The visited set of a traversal, indexed by frame.
#[derive(Clone, Debug)]
pub struct NodeVisitMap(Vec<bool>);

impl VisitMap<u32> for NodeVisitMap {
    fn visit(&mut self, node: u32) -> bool {
        !std::mem::replace(&mut self.0[node as usize], true)
    }

    fn is_visited(&self, node: &u32) -> bool {
        self.0[*node as usize]
    }

    fn unvisit(&mut self, node: u32) -> bool {
        std::mem::replace(&mut self.0[node as usize], false)
    }
}

impl GraphBase for Network {
    type NodeId = u32;
    type EdgeId = (u32, u32);
}

impl Visitable for Network {
    type Map = NodeVisitMap;

    fn visit_map(&self) -> NodeVisitMap {
        NodeVisitMap(vec![false; self.records.frames.len()])
    }

    fn reset_map(&self, map: &mut NodeVisitMap) {
        *map = self.visit_map();
    }
}

type NodeIter<'a> = Box<dyn Iterator<Item = u32> + 'a>;

impl<'a> IntoNodeIdentifiers for &'a Network {
    type NodeIdentifiers = NodeIter<'a>;

    fn node_identifiers(self) -> NodeIter<'a> {
        Box::new(self.nodes().map(|node| node as u32))
    }
}

impl<'a> IntoNeighbors for &'a Network {
    type Neighbors = NodeIter<'a>;

    fn neighbors(self, node: u32) -> NodeIter<'a> {
        Box::new(self.outgoing_edges(node as usize).map(|edge| edge.node))
    }
}

impl<'a> IntoNeighborsDirected for &'a Network {
    type NeighborsDirected = NodeIter<'a>;

    fn neighbors_directed(self, node: u32, direction: Direction) -> NodeIter<'a> {
        match direction {
            Direction::Outgoing => self.neighbors(node),
            Direction::Incoming => Box::new(self.incoming_edges(node as usize).map(|edge| edge.node)),
        }
    }
}
