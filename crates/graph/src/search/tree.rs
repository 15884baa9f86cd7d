//! A ball tree over sketches, with a branching factor of 16.
//!
//! The sketch distance is a metric. By the triangle inequality, a ball can be pruned if the query is further
//! from its centre than the sum of the ball's radius and the query radius.

use std::sync::Arc;

use fearless_simd::{dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use gambol_motion::simd::{LANES, SimdFloat16, iter_set_bits};
use rayon::prelude::*;

use super::ball_node::BallNode;
use super::clustering::sort_into_clusters;
use super::sketch::{Sketches, compute_conservative_radius};

pub struct BallTree {
    sketches: Arc<Sketches>,
    /// The table rows of the windows, in the order of the leaves.
    members: Vec<u32>,
    /// The leaves first, the root last. Lane `l` of node `n` is node `16 n + l` of the level below; in a leaf
    /// it is that member, as a ball of zero radius.
    levels: Vec<Vec<BallNode>>,
}

/// The limits of the approximate search in [`BallTree::visit_nearest`].
#[derive(Clone, Copy)]
pub struct NearestSearchOptions {
    /// The maximum number of nodes to visit.
    pub max_node_count: usize,
    /// The factor applied to each ball's radius. Below 1, windows near a ball's boundary may be missed.
    pub radius_scale: f32,
}

/// A visited node that has unvisited children.
pub struct Branch {
    level: usize,
    index: usize,
    /// The distance to each child ball; infinite once it has been visited.
    ball_distances: SimdFloat16,
    min_distance: f32,
}

impl BallTree {
    pub fn new(sketches: &Arc<Sketches>, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut members: Vec<u32> = rows.into_iter().map(|row| row as u32).collect();
        sort_into_clusters(&mut members, &sketches.rows, LANES);
        let leaves = members.par_chunks(LANES).map(|rows| BallNode::from_rows(sketches, rows));
        let mut levels: Vec<Vec<BallNode>> = vec![leaves.collect()];
        while levels[levels.len() - 1].len() > 1 {
            let leaves_per_ball = LANES.pow(levels.len() as u32 - 1);
            let Sketches { simd_level, complex_slot_count, .. } = **sketches;
            let build_node = |leaves| {
                dispatch!(simd_level, simd => {
                    BallNode::from_leaves(simd, leaves, leaves_per_ball, complex_slot_count)
                })
            };
            let nodes = levels[0].par_chunks(leaves_per_ball * LANES).map(build_node).collect();
            levels.push(nodes);
        }
        Self { sketches: sketches.clone(), members, levels }
    }

    /// The level of the root; `None` if the tree is empty.
    fn root_level(&self) -> Option<usize> {
        (!self.members.is_empty()).then_some(self.levels.len() - 1)
    }

    #[inline(always)]
    fn compute_squared_distances<S: Simd>(&self, simd: S, node: &BallNode, row: usize) -> f32x16<S> {
        let Sketches { rows, energies, complex_slot_count, .. } = &*self.sketches;
        node.compute_squared_distances(simd, (&rows[row], energies[row]), *complex_slot_count)
    }

    /// A batched range query for the window at row `base_row + i` for each set bit `i` of `query_mask`. Calls
    /// `visit` once for each member whose exact distance to some query may be within `squared_radius`, with
    /// the member's row and the mask of those queries.
    #[simd]
    pub fn visit_within<S: Simd>(
        &self,
        simd: S,
        (base_row, query_mask): (usize, u64),
        squared_radius: f32,
        mut visit: impl FnMut(usize, u64),
    ) {
        let mut query_radii = [0.0; 64];
        iter_set_bits(query_mask).for_each(|i| {
            query_radii[i] = compute_conservative_radius(self.sketches.energies[base_row + i], squared_radius)
        });
        let mut stack = Vec::with_capacity(LANES * self.levels.len());
        stack.extend(self.root_level().map(|level| (level, 0, query_mask)));
        while let Some((level, index, query_mask)) = stack.pop() {
            let node = &self.levels[level][index];
            // For each ball, the mask of the queries that overlap it: the low 32 bits, then the high 32 bits.
            let mut overlap_masks = [u32x16::splat(simd, 0); 2];
            for (half, overlap_mask) in overlap_masks.iter_mut().enumerate() {
                for bit in iter_set_bits(query_mask >> (32 * half) & 0xFFFF_FFFF) {
                    let i = 32 * half + bit;
                    let radius_sum = node.radii.load(simd) + query_radii[i];
                    let overlaps = self
                        .compute_squared_distances(simd, node, base_row + i)
                        .simd_lt(radius_sum * radius_sum);
                    *overlap_mask = overlaps.select(*overlap_mask | (1_u32 << bit), *overlap_mask);
                }
            }
            for lane in iter_set_bits((overlap_masks[0] | overlap_masks[1]).simd_ne(0).to_bitmask()) {
                let query_mask = u64::from(overlap_masks[0][lane]) | u64::from(overlap_masks[1][lane]) << 32;
                match level {
                    0 => visit(self.members[LANES * index + lane] as usize, query_mask),
                    _ => stack.push((level - 1, LANES * index + lane, query_mask)),
                }
            }
        }
    }

    /// A best-first nearest-neighbour search for the window at `row`. Calls `visit` with the row and squared
    /// sketch distance of each member within `squared_limit`; `visit` returns the new limit.
    #[simd]
    pub fn visit_nearest<S: Simd>(
        &self,
        simd: S,
        (row, mut squared_limit): (usize, f32),
        options: NearestSearchOptions,
        branches: &mut Vec<Branch>,
        mut visit: impl FnMut(usize, f32) -> f32,
    ) {
        let Some(mut level) = self.root_level() else { return };
        let mut index = 0;
        branches.clear();
        for _ in 0..options.max_node_count {
            let node = &self.levels[level][index];
            let squared_distances = self.compute_squared_distances(simd, node, row).max(0.0);
            if level == 0 {
                for lane in iter_set_bits(squared_distances.simd_lt(squared_limit).to_bitmask()) {
                    if squared_distances[lane] < squared_limit {
                        squared_limit =
                            visit(self.members[LANES * index + lane] as usize, squared_distances[lane]);
                    }
                }
            } else {
                let ball_distances = squared_distances.sqrt() - node.radii.load(simd) * options.radius_scale;
                branches.push(Branch {
                    level,
                    index,
                    ball_distances: SimdFloat16(ball_distances.to_array()),
                    min_distance: ball_distances.reduce_min(),
                });
            }
            let nearest =
                branches.iter_mut().reduce(|a, b| if b.min_distance < a.min_distance { b } else { a });
            let Some(branch) = nearest.filter(|branch| branch.min_distance < squared_limit.sqrt()) else {
                return;
            };
            let ball_distances = branch.ball_distances.load(simd);
            let lane = ball_distances.simd_eq(branch.min_distance).to_bitmask().trailing_zeros();
            let ball_distances = u32x16::from_fn(simd, |lane| lane as u32)
                .simd_eq(lane)
                .select(f32x16::splat(simd, f32::INFINITY), ball_distances);
            (branch.ball_distances.0, branch.min_distance) =
                (ball_distances.to_array(), ball_distances.reduce_min());
            (level, index) = (branch.level - 1, LANES * branch.index + lane as usize);
        }
    }
}
