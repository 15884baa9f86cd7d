//! Scene primitives for particles, strands and cloth.

use gambol_dynamics::scene::DrawMode;
use gambol_dynamics::{Bake, Simulation, Snapshot, SystemKind};
use gambol_motion::{Transform, Vec3};

use crate::{Capsule, Colour, Flattening, Line, Mesh, Point, Scene};

/// Converts a particle's size to pixels, at the scale of a human figure in a film of the default size.
const PIXELS_PER_METRE: f32 = 150.0;
/// The exposure time of a streak's motion blur.
const SHUTTER_SECONDS: f32 = 1.0 / 40.0;
/// The glow's diameter and opacity, relative to those of its point.
const GLOW_FACTORS: [f32; 2] = [2.2, 0.22];
/// Ratio of a dart's length to its width.
const DART_ASPECT_RATIO: f32 = 2.4;

fn transform_snapshot(mut snapshot: Snapshot, transform: Transform) -> Snapshot {
    snapshot
        .positions
        .iter_mut()
        .chain(snapshot.trails.iter_mut().flatten())
        .for_each(|point| *point = transform.transform_point(*point));
    snapshot.velocities.iter_mut().for_each(|velocity| *velocity = transform.rotation * *velocity);
    snapshot
}

impl Scene {
    /// Adds the current state of `simulation`, transformed by `transform`.
    pub fn add_simulation(&mut self, simulation: &Simulation, transform: Transform) {
        for (index, system) in simulation.systems().iter().enumerate() {
            self.add_system(&system.kind, transform_snapshot(simulation.snapshot(index), transform));
        }
    }

    /// Adds the state of `bake` at `seconds`, transformed by `transform`.
    pub fn add_bake(&mut self, bake: &Bake, seconds: f64, transform: Transform) {
        let frame_rate = bake.take.clip.frame_rate();
        let Some(last_frame) = bake.frames.len().checked_sub(1) else { return };
        let frame = (seconds * frame_rate + 1e-6).clamp(0.0, last_frame as f64);
        let (frames, t) = (&bake.frames[frame as usize..], frame.fract() as f32);
        for (index, system) in bake.systems.iter().enumerate() {
            let mut snapshot = frames[0][index].clone();
            let next = frames.get(1).map(|next| &next[index]).filter(|next| next.ids == snapshot.ids);
            for (point, position) in snapshot.positions.iter_mut().enumerate() {
                let extrapolate = || {
                    snapshot
                        .velocities
                        .get(point)
                        .map_or(Vec3::zeros(), |velocity| velocity / frame_rate as f32)
                };
                let displacement = next.map_or_else(extrapolate, |next| next.positions[point] - *position);
                *position += displacement * t;
            }
            self.add_system(&system.kind, transform_snapshot(snapshot, transform));
        }
    }

    fn add_system(&mut self, form: &SystemKind, snapshot: Snapshot) {
        let to_opaque = |rgb: [u8; 3]| Colour { rgb, opacity: 1.0 };
        match form {
            SystemKind::Particles(draw) => {
                (0..snapshot.positions.len()).for_each(|index| self.add_particle(*draw, &snapshot, index))
            }
            SystemKind::Strands { widths, colour } => {
                for strand in snapshot.positions.chunks(widths.len()) {
                    self.capsules.extend(strand.windows(2).zip(widths.windows(2)).map(|(ends, widths)| {
                        Capsule {
                            ends: [ends[0], ends[1]],
                            radii: [widths[0], widths[1]].map(|width| (width / 2.0).max(1e-4)),
                            flattening: Flattening::NONE,
                            colour: to_opaque(colour.0),
                        }
                    }));
                }
            }
            SystemKind::Cloth { triangles, colour } if !snapshot.positions.is_empty() => {
                self.meshes.push(Mesh {
                    vertices: snapshot.positions,
                    triangles: triangles.clone(),
                    colour: to_opaque(colour.0),
                });
            }
            // A chain's joints are drawn as part of the figure.
            SystemKind::Cloth { .. } | SystemKind::Chain(_) => {}
        }
    }

    fn add_particle(&mut self, draw: DrawMode, snapshot: &Snapshot, index: usize) {
        let (position, velocity, size) =
            (snapshot.positions[index], snapshot.velocities[index], snapshot.sizes[index]);
        let [rgb @ .., opacity] = snapshot.colours[index];
        let fade_colour =
            |opacity_factor: f32| Colour { rgb, opacity: opacity_factor * f32::from(opacity) / 255.0 };
        let width = (size * PIXELS_PER_METRE).max(1.0);
        match draw {
            DrawMode::Points => {
                self.points.push(Point {
                    position,
                    size: width * GLOW_FACTORS[0],
                    colour: fade_colour(GLOW_FACTORS[1]),
                });
                self.points.push(Point { position, size: width, colour: fade_colour(1.0) });
            }
            DrawMode::Streaks => {
                let [middle, tail] = [0.5, 1.0].map(|t| position - velocity * SHUTTER_SECONDS * t);
                self.lines.push(Line { ends: [tail, middle], width, colour: fade_colour(0.4) });
                self.lines.push(Line { ends: [middle, position], width, colour: fade_colour(1.0) });
            }
            DrawMode::Trails => {
                let trail = &snapshot.trails[index];
                for (segment, (&from, &to)) in
                    trail.iter().zip(trail.iter().skip(1).chain([&position])).enumerate()
                {
                    self.lines.push(Line {
                        ends: [from, to],
                        width,
                        colour: fade_colour((segment + 1) as f32 / trail.len() as f32),
                    });
                }
            }
            DrawMode::Darts => {
                let tail = position
                    - velocity.try_normalize(1e-6).unwrap_or_else(Vec3::z) * DART_ASPECT_RATIO * size;
                let radii = [0.5, 0.08].map(|factor| (factor * size).max(1e-4));
                self.capsules.push(Capsule {
                    ends: [position, tail],
                    radii,
                    flattening: Flattening::NONE,
                    colour: fade_colour(1.0),
                });
            }
        }
    }

    /// Adds the meshes, lines and points of `other`, translated by `offset`.
    pub(crate) fn add_translated(&mut self, other: &Self, offset: Vec3) {
        let translate_mesh = |mesh: &Mesh| Mesh {
            vertices: mesh.vertices.iter().map(|vertex| vertex + offset).collect(),
            ..mesh.clone()
        };
        self.meshes.extend(other.meshes.iter().map(translate_mesh));
        self.lines
            .extend(other.lines.iter().map(|line| Line { ends: line.ends.map(|end| end + offset), ..*line }));
        self.points
            .extend(other.points.iter().map(|point| Point { position: point.position + offset, ..*point }));
    }
}

/// Computes the box from the 5th to the 95th percentile of the points of `bake` at `seconds`, and returns it
/// as the capsule along its diagonal.
pub(crate) fn compute_bake_bounds(bake: &Bake, seconds: f64, transform: Transform) -> Option<Capsule> {
    let frame = bake.frames.get((seconds * bake.take.clip.frame_rate()).round() as usize)?;
    let sample_points = || {
        frame
            .iter()
            .flat_map(|snapshot| snapshot.positions.iter().step_by(snapshot.positions.len() / 200 + 1))
    };
    let compute_corner = |fraction: f32| {
        let compute_coordinate = |axis: usize| {
            gambol_motion::math::quantile(
                sample_points().map(|&point| transform.transform_point(point)[axis]),
                fraction,
            )
        };
        Some(Vec3::new(compute_coordinate(0)?, compute_coordinate(1)?, compute_coordinate(2)?))
    };
    Some(Capsule {
        ends: [compute_corner(0.05)?, compute_corner(0.95)?],
        radii: [0.0; 2],
        flattening: Flattening::NONE,
        colour: Colour::hex(0),
    })
}
