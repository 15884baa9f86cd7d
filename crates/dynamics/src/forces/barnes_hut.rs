//! N-body gravity by the Barnes-Hut method on a k-d tree.

use std::ops::Range;

use gambol_motion::Vec3;

const MAX_LEAF_SIZE: usize = 8;
/// A node is approximated by a point mass beyond this multiple of its bounding radius.
const OPENING_RATIO: f32 = 2.5;

struct Node {
    centre: Vec3,
    mass: f32,
    /// Squared distance beyond which the node is approximated by a point mass.
    opening_distance_squared: f32,
    bodies: Range<usize>,
    /// Index of the first node after this node's subtree.
    skip_index: usize,
}

/// A k-d tree of positions and masses. Nodes are in depth-first order.
pub struct BarnesHutTree {
    bodies: Vec<(Vec3, f32)>,
    nodes: Vec<Node>,
}

impl BarnesHutTree {
    pub fn new(bodies: Vec<(Vec3, f32)>) -> Self {
        let mut tree = Self { bodies, nodes: Vec::new() };
        if !tree.bodies.is_empty() {
            tree.build_subtree(0..tree.bodies.len());
        }
        tree
    }

    fn build_subtree(&mut self, range: Range<usize>) {
        let bodies = &mut self.bodies[range.clone()];
        let mass: f32 = bodies.iter().map(|body| body.1).sum();
        let centre = bodies.iter().map(|body| body.0 * body.1).sum::<Vec3>() / mass;
        let (extent, radius_squared) =
            bodies.iter().fold((Vec3::zeros(), 0.0), |(extent, radius_squared), body| {
                (extent.sup(&(body.0 - centre).abs()), (body.0 - centre).norm_squared().max(radius_squared))
            });
        let index = self.nodes.len();
        self.nodes.push(Node {
            centre,
            mass,
            opening_distance_squared: OPENING_RATIO * OPENING_RATIO * radius_squared,
            bodies: range.clone(),
            skip_index: 0,
        });
        if bodies.len() > MAX_LEAF_SIZE {
            let (axis, half) = (extent.imax(), bodies.len() / 2);
            bodies.select_nth_unstable_by(half, |a, b| a.0[axis].total_cmp(&b.0[axis]));
            self.build_subtree(range.start..range.start + half);
            self.build_subtree(range.start + half..range.end);
        }
        self.nodes[index].skip_index = self.nodes.len();
    }

    /// Returns the acceleration at `query` for a gravitational constant of 1 and the softening length
    /// `radius`.
    pub fn compute_acceleration(&self, query: Vec3, radius: f32) -> Vec3 {
        let point_acceleration = |&(position, mass): &(Vec3, f32)| {
            let distance_squared = (position - query).norm_squared() + radius * radius;
            (position - query) * (mass / (distance_squared * distance_squared.sqrt()))
        };
        let (mut sum, mut index) = (Vec3::zeros(), 0);
        while let Some(node) = self.nodes.get(index) {
            if (node.centre - query).norm_squared() > node.opening_distance_squared {
                sum += point_acceleration(&(node.centre, node.mass));
                index = node.skip_index;
                continue;
            }
            if node.bodies.len() <= MAX_LEAF_SIZE {
                sum += self.bodies[node.bodies.clone()].iter().map(point_acceleration).sum::<Vec3>();
            }
            index += 1;
        }
        sum
    }
}
