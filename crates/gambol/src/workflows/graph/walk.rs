//! Random and planned walks, requested in the units and axes of the graph's clips.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gambol_files::{OpenOptions, Output};
use gambol_graph::{ClipTimeRange, ConstraintResult, FrameSource, Graph, Obstacle, Plan, Request};
use gambol_motion::math::project_to_ground;
use gambol_motion::{Axis, CoordinateSystem, Length, Take, Time, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::io::{read_ground_points, write_trace};
use crate::{Context, Error, Result};

/// The constraints on a walk, all optional. Positions are those of the body's centre on the ground: x and z,
/// or x and y for Z-up clips. Headings are degrees to the left of +Z, or of -Y for Z-up clips.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WalkOptions {
    /// Equal seeds give identical walks.
    pub seed: u64,
    /// The duration; by default 30 s, or that of the route or the timeline.
    pub seconds: Option<f32>,
    /// If not empty, only motion whose label matches one of these, such as `run not back`, is used.
    pub labels: Vec<String>,
    /// A sequence of labels with optional durations, such as `walk 5s, run 3s, then stand`.
    pub timeline: Option<String>,
    /// By default the path's start, or the origin.
    pub start: Option<[Length; 2]>,
    /// By default the initial direction of travel.
    pub start_heading: Option<f32>,
    /// A table of points to follow in order.
    pub path: Option<PathBuf>,
    /// Positions to pass through, in order.
    pub waypoints: Vec<Waypoint>,
    /// The final position.
    pub end: Option<[Length; 2]>,
    /// The final heading.
    pub end_heading: Option<f32>,
    /// The final pose, as a time in one of the graph's clips.
    pub end_pose: Option<ClipTimeRange>,
    /// Circular obstacles, each a centre and a radius.
    pub circles: Vec<[Length; 3]>,
    /// Box obstacles, each two opposite corners.
    pub boxes: Vec<[Length; 4]>,
    /// The distance per second; by default the graph's typical walking speed.
    pub speed: Option<Length>,
    /// A table of the foot contacts of the walk's own frames, which replaces those in the graph.
    pub contacts: Option<PathBuf>,
    /// Whether the best walk found is returned even if it violates a constraint.
    pub best_effort: bool,
}

/// A position to pass through.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waypoint {
    /// On the ground, as in [`WalkOptions`].
    pub position: [Length; 2],
    /// The arrival time.
    pub time: Option<Time>,
}

/// A walk, on the graph's character.
#[derive(Clone, Debug)]
pub struct Walk {
    /// The motion.
    pub take: Take,
    /// The source of each frame.
    pub trace: Vec<FrameSource>,
    /// Its length, and how well it meets its constraints.
    pub report: WalkReport,
}

/// The length of a walk, and how well it meets its constraints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct WalkReport {
    #[serde(rename = "frames")]
    pub frame_count: usize,
    pub seconds: f64,
    #[serde(rename = "transitions")]
    pub transition_count: usize,
    /// The number of distinct clips that it uses.
    #[serde(rename = "clips")]
    pub clip_count: usize,
    #[serde(rename = "requirements")]
    pub constraints: Vec<ConstraintResult>,
}

impl Context {
    /// Synthesizes a walk on `graph`. `name` names the take, and selects its rows in a contact table.
    pub fn walk(&self, graph: &Graph, name: &str, options: &WalkOptions) -> Result<Walk> {
        let request = self.build_request(graph, options)?;
        let loader = self
            .create_loader(&OpenOptions { contacts: options.contacts.clone(), ..OpenOptions::default() })?;
        let mut plan = graph.walk(&request)?;
        let mut take = Take { name: name.to_owned(), ..graph.character().with_clip(plan.motion.clip) };
        // The table indexes the walk's own frames, so it can be read only after a first pass.
        self.warn_all(loader.supply_contacts(&mut take)?.as_slice());
        let Plan { motion, constraint_results: constraints } = match &take.contacts {
            Some(contacts) => graph.walk(&Request { contacts: Some(contacts.clone()), ..request })?,
            None => {
                plan.motion.clip = std::mem::replace(&mut take.clip, graph.character().clip.clone());
                plan
            }
        };
        take.clip = motion.clip;
        let unmet: Vec<ConstraintResult> =
            constraints.iter().filter(|constraint| !constraint.is_met).cloned().collect();
        (unmet.is_empty() || options.best_effort).ok_or(Error::UnmetConstraints(unmet))?;

        let segments = motion.trace.chunk_by(|a, b| a.transition == b.transition);
        let report = WalkReport {
            frame_count: take.clip.frame_count(),
            seconds: take.clip.duration(),
            transition_count: segments.clone().filter(|segment| segment[0].transition.is_some()).count(),
            clip_count: segments
                .map(|segment| graph.find_clip_index(segment[0].frame))
                .collect::<HashSet<_>>()
                .len(),
            constraints,
        };
        Ok(Walk { take, trace: motion.trace, report })
    }

    /// Synthesizes a walk on the graph file at `path`, and saves it to `output`. `trace_output` gets a table with
    /// the source clip and time of every frame.
    pub fn walk_file(
        &self,
        path: &Path,
        options: &WalkOptions,
        output: &Path,
        trace_output: Option<&Path>,
    ) -> Result<WalkReport> {
        let graph = self.open_graph(path)?;
        [&options.path, &options.contacts]
            .into_iter()
            .flatten()
            .for_each(|path| self.files().protect_input(path));
        let output = self.files().create_clip_output(output)?;
        let trace_output: Option<Output> =
            trace_output.map(|path| self.files().create_output(path)).transpose()?;
        let Walk { take, trace, report } =
            self.walk(&graph, &output.path().to_string_lossy(), options).map_err(|error| match error {
                Error::Plan(_) => error.in_take(path.display()),
                _ => error,
            })?;
        self.save_take(take, &output)?;
        if let Some(trace_output) = trace_output {
            trace_output.save_stream(|sink| write_trace(&graph, trace.into_iter(), sink))?;
        }
        Ok(report)
    }

    /// Samples a random walk on `graph`, as a take that is named after the graph's `path`.
    pub fn sample_walk(&self, graph: &Graph, path: &Path, seed: u64, seconds: Option<f32>) -> Result<Take> {
        let (name, options) =
            (path.to_string_lossy(), WalkOptions { seed, seconds, ..WalkOptions::default() });
        Ok(self.walk(graph, &name, &options).map_err(|error| error.in_take(&name))?.take)
    }

    /// Converts `options` to metres and radians with Y up.
    fn build_request(&self, graph: &Graph, options: &WalkOptions) -> Result<Request> {
        let space = graph.character().space;
        let axes: Vec<Axis> = Axis::ALL.into_iter().filter(|&axis| axis != space.up).collect();
        let to_ground_plane = |[a, b]: [f64; 2]| -> Vec2 {
            let point: Vec3 = axes[0].unit_vector() * a as f32 + axes[1].unit_vector() * b as f32;
            project_to_ground(space.convert_point(CoordinateSystem::STANDARD, point))
        };
        let to_position =
            |lengths: [Length; 2]| to_ground_plane(lengths.map(|length| length.to_unit(space.unit)));
        let mut path = Vec::new();
        if let Some(file) = &options.path {
            let names = [0, 1].map(|index| axes[index].to_string().to_lowercase());
            path.extend(
                read_ground_points(self.files(), file, [&names[0], &names[1]])?
                    .into_iter()
                    .map(to_ground_plane),
            );
            (path.len() > 1)
                .ok_or(gambol_files::Error::invalid_content(file, "a path needs at least two points"))?;
        }
        let circles = options.circles.iter().map(|&[x, z, radius]| Obstacle::Circle {
            centre: to_position([x, z]),
            radius: radius.to_metres(space.unit),
        });
        let boxes = options
            .boxes
            .iter()
            .map(|&[a, b, c, d]| Obstacle::Box { corners: [to_position([a, b]), to_position([c, d])] });
        let build_waypoint = |waypoint: &Waypoint| gambol_graph::Waypoint {
            position: to_position(waypoint.position),
            seconds: waypoint.time.map(|time| time.to_seconds(graph.frame_rate()) as f32),
        };
        Ok(Request {
            seed: options.seed,
            seconds: options.seconds,
            start: options.start.map(to_position),
            start_heading: options.start_heading.map(f32::to_radians),
            path,
            waypoints: options.waypoints.iter().map(build_waypoint).collect(),
            end: options.end.map(to_position),
            end_heading: options.end_heading.map(f32::to_radians),
            end_pose: options.end_pose.clone(),
            obstacles: circles.chain(boxes).collect(),
            labels: options.labels.iter().map(|label| label.parse()).collect::<Result<_, _>>()?,
            timeline: options.timeline.as_deref().map(str::parse).transpose()?.unwrap_or_default(),
            speed: options.speed.map(|speed| speed.to_metres(space.unit)),
            contacts: None,
        })
    }
}
