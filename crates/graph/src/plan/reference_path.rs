//! The reference path of a request: the polyline on the ground that the walk tracks.

use std::ops::Range;

use gambol_motion::Vec2;

use super::beam::{YawRotation, compute_signed_angle};
use super::obstacle::{compute_clearance, find_shortest_path};
use super::{PlanError, Request};

/// Half the body's width. All lengths here are in metres on the 1.7 m reference body.
pub(super) const BODY_RADIUS: f32 = 0.3;
/// The clearance that a detour keeps from obstacles where there is space.
const PREFERRED_CLEARANCE: f32 = 0.6;
/// The lengths of the straight segments after a requested start heading and before a requested end heading.
const START_STRAIGHT_LENGTH: f32 = 1.0;
const END_STRAIGHT_LENGTH: f32 = 1.6;
/// The arc length between the samples of the path.
const SAMPLE_SPACING: f32 = 0.1;
const MAX_PATH_LENGTH: f32 = 5000.0;

/// The shape of a reference path at constrained start and end headings, and the steering limit for tracking
/// it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Approach {
    /// The scale factor of the straight segments at the ends.
    pub straight_scale: f32,
    /// The radius of the arc between such a segment and the rest of the path; zero for a corner.
    pub turn_radius: f32,
    /// The maximum curvature that steering adds, in radians per metre.
    pub max_curvature: f32,
}

impl Approach {
    /// Returns the points of a straight segment from `from` along `heading`, then of an arc that ends facing
    /// `target`.
    fn generate_points(
        self,
        from: Vec2,
        heading: f32,
        straight_length: f32,
        target: Vec2,
        scale: f32,
    ) -> Vec<Vec2> {
        const ANGLE_STEP: f32 = std::f32::consts::TAU / 24.0;
        let mut direction = YawRotation::new(heading).apply(Vec2::y());
        let mut points = vec![from + direction * straight_length * self.straight_scale * scale];
        let rotation =
            YawRotation::new(ANGLE_STEP.copysign(compute_signed_angle(direction, target - points[0])));
        while self.turn_radius > 0.0
            && points.len() < 20
            && compute_signed_angle(direction, target - points[points.len() - 1]).abs() > ANGLE_STEP
        {
            direction = rotation.apply(direction);
            points.push(points[points.len() - 1] + direction * self.turn_radius * scale * ANGLE_STEP);
        }
        points
    }
}

/// A position on the reference path that the walk must reach: a waypoint or the end.
#[derive(Clone, Debug)]
pub(super) struct PathTarget {
    pub name: String,
    pub position: Vec2,
    /// The distance along the reference path.
    pub arc_length: f32,
    pub seconds: Option<f32>,
}

/// A uniformly sampled polyline through the user's path, the waypoints and the end, which avoids the
/// obstacles.
#[derive(Clone, Debug)]
pub(super) struct ReferencePath {
    points: Vec<Vec2>,
    spacing: f32,
    pub length: f32,
    /// The arc length range of `Request::path`, which is tracked with a tighter tolerance.
    pub user_path_range: Range<f32>,
    /// The waypoints, then the end.
    pub targets: Vec<PathTarget>,
    /// The `max_curvature` of the approach.
    pub max_curvature: f32,
}

impl ReferencePath {
    /// Returns `None` if `request` has no path, waypoint or end position.
    pub fn from_request(
        request: &Request,
        scale: f32,
        approach: Approach,
    ) -> Result<Option<Self>, PlanError> {
        let start = request.start.or(request.path.first().copied()).unwrap_or_default();
        let mut builder = PolylineBuilder { request, scale, vertices: vec![start], length: 0.0 };
        builder.check_clearance(start, "the start")?;
        if request.path.is_empty() && request.waypoints.is_empty() && request.end.is_none() {
            return Ok(None);
        }

        if let Some(heading) = request.start_heading.filter(|_| request.path.first() != Some(&start)) {
            let waypoints = request.waypoints.iter().map(|waypoint| &waypoint.position);
            let first =
                request.path.iter().chain(waypoints).chain(&request.end).next().copied().unwrap_or(start);
            approach
                .generate_points(start, heading, START_STRAIGHT_LENGTH, first, scale)
                .into_iter()
                .for_each(|point| builder.extend_to_if_reachable(point));
        }
        let mut user_path_range = 0.0..0.0;
        for (index, &point) in request.path.iter().enumerate() {
            // Interior path points within `PREFERRED_CLEARANCE` of an obstacle are replaced by a detour.
            if index + 1 == request.path.len()
                || compute_clearance(&request.obstacles, point) >= PREFERRED_CLEARANCE * scale
                || index == 0
            {
                builder.extend_to(point, "the path's end")?;
            }
            user_path_range = if index == 0 { builder.length } else { user_path_range.start }..builder.length;
        }
        let mut targets = Vec::new();
        for (index, waypoint) in request.waypoints.iter().enumerate() {
            let name = format!("waypoint {}", index + 1);
            builder.extend_to(waypoint.position, &name)?;
            targets.push(PathTarget {
                name,
                position: waypoint.position,
                arc_length: builder.length,
                seconds: waypoint.seconds,
            });
        }
        if let Some(end) = request.end {
            if let Some(heading) = request.end_heading {
                let reversed_points = approach.generate_points(
                    end,
                    heading + std::f32::consts::PI,
                    END_STRAIGHT_LENGTH,
                    builder.last_vertex(),
                    scale,
                );
                reversed_points.into_iter().rev().for_each(|point| builder.extend_to_if_reachable(point));
            }
            builder.extend_to(end, "the end")?;
        }
        match targets.last_mut().filter(|_| request.end.is_none()) {
            Some(last) => last.seconds = last.seconds.or(request.seconds),
            None => targets.push(PathTarget {
                name: "the end".into(),
                position: builder.last_vertex(),
                arc_length: builder.length,
                seconds: request.seconds,
            }),
        }
        if builder.length > MAX_PATH_LENGTH {
            return Err(PlanError::TooLarge);
        }
        let segment_count = ((builder.length / (SAMPLE_SPACING * scale)).ceil() as usize).clamp(1, 1 << 20);
        let spacing = (builder.length / segment_count as f32).max(1e-6);
        Ok(Some(Self {
            points: resample_polyline(&builder.vertices, spacing, segment_count),
            spacing,
            length: builder.length,
            user_path_range,
            targets,
            max_curvature: approach.max_curvature,
        }))
    }

    /// The point at `arc_length`, extrapolated linearly beyond the ends.
    #[inline]
    pub fn point_at(&self, arc_length: f32) -> Vec2 {
        let index = self.find_segment_index(arc_length);
        self.points[index].lerp(&self.points[index + 1], arc_length / self.spacing - index as f32)
    }

    /// The unit tangent at `arc_length`; +Z if the path has zero length.
    #[inline]
    pub fn tangent_at(&self, arc_length: f32) -> Vec2 {
        let index = self.find_segment_index(arc_length);
        (self.points[index + 1] - self.points[index]).try_normalize(1e-9).unwrap_or(Vec2::y())
    }

    /// Returns 1 minus the ratio of chord to arc length within `half_window` of `arc_length`: 0 on a straight
    /// segment, 0.3 at a right angle, 1 at a reversal.
    #[inline]
    pub fn compute_sharpness(&self, arc_length: f32, half_window: f32) -> f32 {
        (1.0 - (self.point_at(arc_length + half_window) - self.point_at(arc_length - half_window)).norm()
            / (2.0 * half_window))
            .max(0.0)
    }

    #[inline]
    fn find_segment_index(&self, arc_length: f32) -> usize {
        ((arc_length / self.spacing) as usize).min(self.points.len() - 2)
    }

    /// Returns the arc length in `arc_range` of the path point nearest to `point`.
    #[inline]
    pub fn project_point(&self, point: Vec2, arc_range: Range<f32>) -> f32 {
        let (first, last) = (
            self.find_segment_index(arc_range.start),
            self.find_segment_index(arc_range.end.max(arc_range.start)) + 1,
        );
        let mut best = (f32::INFINITY, first);
        for (index, sample) in (first..).zip(&self.points[first..=last]) {
            let squared_distance = (sample - point).norm_squared();
            best = if squared_distance < best.0 { (squared_distance, index) } else { best };
        }
        let arc_length = best.1 as f32 * self.spacing;
        let tangent_offset = (point - self.points[best.1])
            .dot(&self.tangent_at(arc_length))
            .clamp(-self.spacing, self.spacing);
        (arc_length + tangent_offset).min(self.length).max(arc_range.start)
    }
}

/// Builds the vertices of a reference path.
struct PolylineBuilder<'a> {
    request: &'a Request,
    scale: f32,
    vertices: Vec<Vec2>,
    length: f32,
}

impl PolylineBuilder<'_> {
    fn last_vertex(&self) -> Vec2 {
        self.vertices[self.vertices.len() - 1]
    }

    fn check_clearance(&self, point: Vec2, name: &str) -> Result<(), PlanError> {
        let is_clear = compute_clearance(&self.request.obstacles, point) >= BODY_RADIUS * self.scale;
        is_clear.ok_or_else(|| PlanError::Blocked(name.to_owned()))
    }

    fn extend_to(&mut self, to: Vec2, name: &str) -> Result<(), PlanError> {
        self.check_clearance(to, name)?;
        let detour = find_shortest_path(
            &self.request.obstacles,
            self.last_vertex(),
            to,
            BODY_RADIUS * self.scale,
            PREFERRED_CLEARANCE * self.scale,
        );
        for vertex in detour.ok_or_else(|| PlanError::NoPath(name.to_owned()))? {
            self.length += (vertex - self.last_vertex()).norm();
            self.vertices.push(vertex);
        }
        Ok(())
    }

    /// Extends the polyline to an optional point, which is skipped if it is blocked or unreachable.
    fn extend_to_if_reachable(&mut self, to: Vec2) {
        _ = self.extend_to(to, "");
    }
}

/// Returns `segment_count + 1` uniformly spaced points along a polyline, from its first vertex to its last.
fn resample_polyline(vertices: &[Vec2], spacing: f32, segment_count: usize) -> Vec<Vec2> {
    let mut points = vec![vertices[0]];
    let mut covered_length = 0.0;
    for segment in vertices.windows(2) {
        let length = (segment[1] - segment[0]).norm();
        while points.len() < segment_count && points.len() as f32 * spacing < covered_length + length {
            points.push(
                segment[0].lerp(&segment[1], (points.len() as f32 * spacing - covered_length) / length),
            );
        }
        covered_length += length;
    }
    points.resize(segment_count + 1, vertices[vertices.len() - 1]);
    points
}
