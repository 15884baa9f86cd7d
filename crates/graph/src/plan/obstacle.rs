//! Obstacles on the floor, and shortest paths around them on a visibility graph.

use std::f32::consts::TAU;

use gambol_motion::Vec2;
use petgraph::algo::astar;
use petgraph::graph::{NodeIndex, UnGraph};

/// A shape on the floor, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Obstacle {
    Circle {
        centre: Vec2,
        radius: f32,
    },
    /// An axis-aligned box.
    Box {
        corners: [Vec2; 2],
    },
}

impl Obstacle {
    /// Returns the shape as a rounded box, possibly of zero extent: minimum corner, maximum corner and
    /// radius.
    fn to_rounded_box(self) -> (Vec2, Vec2, f32) {
        match self {
            Self::Circle { centre, radius } => (centre, centre, radius),
            Self::Box { corners: [a, b] } => (a.inf(&b), a.sup(&b), 0.0),
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        let (min_corner, max_corner, rounding_radius) = self.to_rounded_box();
        rounding_radius >= 0.0
            && min_corner.iter().chain(&max_corner).chain([&rounding_radius]).all(|value| value.abs() < 1e6)
    }

    /// Returns the signed distance from the boundary to `point`, negative inside, and its gradient.
    #[inline]
    pub fn compute_signed_distance(&self, point: Vec2) -> (f32, Vec2) {
        let (min_corner, max_corner, rounding_radius) = self.to_rounded_box();
        let offset = point - point.sup(&min_corner).inf(&max_corner);
        if let Some(gradient) = offset.try_normalize(0.0) {
            return (offset.norm() - rounding_radius, gradient);
        }
        let (from_centre, half_extents) =
            (point - (min_corner + max_corner) / 2.0, (max_corner - min_corner) / 2.0);
        let (axis, depth) = (half_extents - from_centre.abs()).argmin();
        (-depth - rounding_radius, Vec2::ith(axis, from_centre[axis].signum()))
    }

    /// Whether every point of the segment is at least `clearance` from the shape.
    fn is_segment_clear(&self, from: Vec2, to: Vec2, clearance: f32) -> bool {
        // Ternary search: the distance is convex and 1-Lipschitz along the segment.
        let distance_at = |t: f32| self.compute_signed_distance(from.lerp(&to, t)).0;
        let (mut low, mut high) = (0.0, 1.0);
        for _ in 0..30 {
            let (a, b) = (low + (high - low) / 3.0, high - (high - low) / 3.0);
            let (distance_a, distance_b) = (distance_at(a), distance_at(b));
            if distance_a.min(distance_b) < clearance
                || distance_a.min(distance_b) - (b - a) * (to - from).norm() > clearance
            {
                return distance_a.min(distance_b) >= clearance;
            }
            if distance_a < distance_b { high = b } else { low = a }
        }
        true
    }

    /// Returns the vertices of a polygon that encloses the shape inflated by `clearance`.
    fn inflate_to_polygon(&self, clearance: f32) -> impl Iterator<Item = Vec2> {
        const VERTEX_COUNT: usize = 12;
        let (min_corner, max_corner, rounding_radius) = self.to_rounded_box();
        (0..VERTEX_COUNT).map(move |vertex_index| {
            let angle = (vertex_index as f32 + 0.5) * TAU / VERTEX_COUNT as f32;
            let normal = Vec2::new(angle.cos(), angle.sin());
            let box_corner =
                Vec2::from_fn(|axis, _| if normal[axis] > 0.0 { max_corner[axis] } else { min_corner[axis] });
            box_corner
                + normal * (rounding_radius + clearance) * 1.01 / (TAU / 2.0 / VERTEX_COUNT as f32).cos()
        })
    }
}

/// Returns the signed distance from `point` to the nearest obstacle; infinite if there is none.
#[inline]
pub(super) fn compute_clearance(obstacles: &[Obstacle], point: Vec2) -> f32 {
    obstacles.iter().map(|obstacle| obstacle.compute_signed_distance(point).0).fold(f32::INFINITY, f32::min)
}

/// Returns the vertices after `from` of the shortest polyline to `to` that keeps `min_clearance` from all
/// obstacles, by A* on the visibility graph. It keeps `preferred_clearance` where there is space.
pub(super) fn find_shortest_path(
    obstacles: &[Obstacle],
    from: Vec2,
    to: Vec2,
    min_clearance: f32,
    preferred_clearance: f32,
) -> Option<Vec<Vec2>> {
    let is_clear = |a: Vec2, b: Vec2, required_clearance: f32| {
        obstacles.iter().all(|obstacle| obstacle.is_segment_clear(a, b, required_clearance))
    };
    if is_clear(from, to, min_clearance) {
        return Some(vec![to]);
    }
    [preferred_clearance, min_clearance].into_iter().find_map(|target_clearance| {
        let polygon_vertices =
            obstacles.iter().flat_map(|obstacle| obstacle.inflate_to_polygon(target_clearance));
        let vertices: Vec<Vec2> = [from, to]
            .into_iter()
            .chain(
                polygon_vertices.filter(|&vertex| compute_clearance(obstacles, vertex) >= target_clearance),
            )
            .collect();
        let mut visibility_graph = UnGraph::<Vec2, f32>::default();
        let nodes: Vec<NodeIndex> =
            vertices.iter().map(|&vertex| visibility_graph.add_node(vertex)).collect();
        for (a, b) in (0..vertices.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            if is_clear(vertices[a], vertices[b], if a < 2 { min_clearance } else { target_clearance * 0.95 })
            {
                visibility_graph.add_edge(nodes[a], nodes[b], (vertices[a] - vertices[b]).norm());
            }
        }
        let (_, path) = astar(
            &visibility_graph,
            nodes[0],
            |node| node == nodes[1],
            |edge| *edge.weight(),
            |node| (visibility_graph[node] - to).norm(),
        )?;
        Some(path[1..].iter().map(|&node| visibility_graph[node]).collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const WALL: Obstacle = Obstacle::Box { corners: [Vec2::new(1.0, 3.0), Vec2::new(-1.0, 2.0)] };

    #[test]
    fn distances_are_signed() {
        assert_eq!(WALL.compute_signed_distance(Vec2::new(4.0, 7.0)).0, 5.0);
        assert_eq!(WALL.compute_signed_distance(Vec2::new(0.0, 2.25)), (-0.25, -Vec2::y()));
        assert_eq!(
            Obstacle::Circle { centre: Vec2::zeros(), radius: 2.0 }.compute_signed_distance(Vec2::x()),
            (-1.0, Vec2::x())
        );
    }

    #[test]
    fn path_passes_nearer_end_of_wall() {
        let path = find_shortest_path(&[WALL], Vec2::new(0.5, 0.0), Vec2::new(0.5, 5.0), 0.3, 0.5).unwrap();
        assert!(path.iter().all(|&vertex| vertex.x > 0.0 && compute_clearance(&[WALL], vertex) >= 0.5));
        assert!(path.iter().any(|vertex| vertex.x > 1.3));
    }

    #[test]
    fn enclosed_goal_has_no_path() {
        let create_post = |index: usize| Obstacle::Circle {
            centre: Vec2::new((index as f32).cos(), (index as f32).sin()) * 2.0,
            radius: 1.0,
        };
        assert_eq!(
            find_shortest_path(
                &(0..6).map(create_post).collect::<Vec<_>>(),
                Vec2::new(9.0, 0.0),
                Vec2::zeros(),
                0.3,
                0.5
            ),
            None
        );
    }
}
