//! Scene validation: rejects invalid or numerically unstable settings before the simulation starts.

use std::f32::consts::TAU;

use super::{BurstTrigger, Curve, Force, ForceKind, Material, ParticleSettings, Scene};
use crate::Error;
use crate::error::SceneTable;

const SIGNED_RANGE: [f32; 2] = [-1e6, 1e6];
const NON_NEGATIVE_RANGE: [f32; 2] = [0.0, 1e6];
const POSITIVE_RANGE: [f32; 2] = [1e-4, 1e6];
const LENGTH_RANGE: [f32; 2] = [1e-3, 100.0];
const UNIT_RANGE: [f32; 2] = [0.0, 1.0];

impl SceneTable {
    fn check_curve(&self, key: &str, curve: &Curve, bounds: [f32; 2]) -> Result<(), Error> {
        self.require(curve.has_sorted_keys(), key, "expected at least one key, in ascending order")?;
        self.check_range(key, curve.to_values(), bounds)
    }

    fn check_settings(&self, settings: &[(&str, f32)], bounds: [f32; 2]) -> Result<(), Error> {
        settings.iter().try_for_each(|&(key, value)| self.check_range(key, [value], bounds))
    }

    fn check_material(&self, material: &Material) -> Result<(), Error> {
        let Material { stretch_stiffness, bend_stiffness, ref hold, damping, margin, friction, .. } =
            *material;
        self.check_range("stretch_stiffness", [stretch_stiffness], [1.0, f32::INFINITY])?;
        self.check_settings(
            &[("bend_stiffness", bend_stiffness), ("damping", damping), ("friction", friction)],
            NON_NEGATIVE_RANGE,
        )?;
        self.check_range("margin", [margin], UNIT_RANGE)?;
        self.check_curve("hold", hold, [0.0, 1e4 / TAU])
    }

    fn check_grid_size(&self, [columns, rows]: [(&str, usize, f32); 2]) -> Result<(), Error> {
        for (key, count, min) in [columns, rows] {
            self.check_range(key, [count as f32], [min, Scene::MAX_SOFT_POINTS as f32])?;
        }
        self.check_range(rows.0, [rows.1 as f32], [rows.2, 256.0])?;
        let message = format!(
            "{} x {} `{}` exceeds the limit of {} points",
            columns.1,
            rows.1,
            rows.0,
            Scene::MAX_SOFT_POINTS
        );
        self.require(columns.1 * rows.1 <= Scene::MAX_SOFT_POINTS, columns.0, message)
    }
}

impl Scene {
    /// Validates all settings that do not depend on the character.
    pub fn validate(&self) -> Result<(), Error> {
        let root_table = SceneTable("the scene".into());
        root_table.require(self.version == 1, "version", "only version 1 is supported; update gambol")?;
        let names: Vec<&str> = self.system_names().collect();
        let empty_message =
            "the scene has no systems; add [[particles]], [[strands]], [[cloth]] or [[chains]]";
        root_table.require(!names.is_empty(), "particles", empty_message)?;
        for (index, name) in names.iter().enumerate() {
            let is_unique = !names[..index].contains(name);
            SceneTable::with_name("system", name).require(
                is_unique,
                "name",
                "system names must be unique",
            )?;
        }
        let solver = SceneTable("[solver]".into());
        solver.check_range("particle_steps", [self.solver.particle_steps], [1.0, 1e5])?;
        solver.check_range("soft_steps", [self.solver.soft_steps], [120.0, 1e5])?;
        solver.check_range("settle", [self.solver.settle], [0.0, 60.0])?;
        self.validate_particles()?;
        self.validate_soft_bodies()?;
        self.forces
            .iter()
            .enumerate()
            .try_for_each(|(index, force)| self.validate_force(force, &Force::build_table(index)))
    }

    fn validate_particles(&self) -> Result<(), Error> {
        // Per system so far: maximum spawn rate, maximum burst size and maximum live particle count.
        let mut loads: Vec<[f32; 3]> = Vec::new();
        for (index, system) in self.particles.iter().enumerate() {
            let table = SceneTable::with_name("particles", &system.name);
            system.validate(&table)?;
            let [rate, burst, lifetime] =
                [system.rate, system.burst, system.lifetime].map(|value| value.bounds()[1]);
            let parent = system.parent.as_ref().map(|name| {
                let parent = self.particles[..index].iter().position(|earlier| earlier.name == *name);
                parent.ok_or_else(|| {
                    table.build_error("parent", format!("no earlier particle system is named {name:?}"))
                })
            });
            let parent = parent.transpose()?.map(|parent| loads[parent]);
            let continuous_rate =
                rate * system.flow.compute_max_magnitude() * parent.map_or(1.0, |load| load[2]);
            let [spawn_rate, burst_size] = match (system.trigger, parent) {
                (BurstTrigger::Death, Some(load)) => [continuous_rate + burst * load[0], burst * load[1]],
                _ => [continuous_rate, burst],
            };
            // Particles with an infinite lifetime are checked against the limit at run time.
            let live_count = burst_size + spawn_rate * if lifetime.is_finite() { lifetime } else { 1.0 };
            loads.push([spawn_rate, burst_size, live_count]);
            if loads.iter().map(|load| load[2]).sum::<f32>() > Self::MAX_PARTICLES as f32 {
                return Err(build_particle_limit_error(
                    &table,
                    if 2.0 * burst_size > live_count { "burst" } else { "rate" },
                ));
            }
        }
        Ok(())
    }

    fn validate_soft_bodies(&self) -> Result<(), Error> {
        for strands in &self.strands {
            let table = SceneTable::with_name("strands", &strands.name);
            table.check_grid_size([("count", strands.count, 1.0), ("points", strands.points, 2.0)])?;
            table.check_range("length", strands.length.bounds(), LENGTH_RANGE)?;
            table.check_range("radius", [strands.radius], [0.0, 1e3])?;
            table.check_range("direction", strands.direction, SIGNED_RANGE)?;
            table.check_range("angle", [strands.angle], [0.0, 180.0])?;
            table.check_curve("width", &strands.width, UNIT_RANGE)?;
            table.check_material(&strands.material)?;
        }
        for cloth in &self.cloth {
            let table = SceneTable::with_name("cloth", &cloth.name);
            table.check_grid_size([("columns", cloth.columns, 3.0), ("rows", cloth.rows, 2.0)])?;
            table.check_range("arc", [cloth.arc], [1.0, 360.0])?;
            table.check_range("drop", [cloth.drop], LENGTH_RANGE)?;
            for (key, [width, depth]) in [("top", cloth.top), ("hem", cloth.hem)] {
                table.check_range(key, [width], LENGTH_RANGE)?;
                table.check_range(key, [depth], [0.0, LENGTH_RANGE[1]])?;
            }
            table.check_material(&cloth.material)?;
        }
        self.chains.iter().try_for_each(|chain| {
            SceneTable::with_name("chains", &chain.name).check_material(&chain.to_material())
        })
    }

    fn validate_force(&self, force: &Force, table: &SceneTable) -> Result<(), Error> {
        let is_particle_system = |name: &str| self.particles.iter().any(|system| system.name == name);
        for name in force.systems.iter().flatten() {
            table.require(
                self.system_names().any(|system_name| system_name == name),
                "systems",
                format!("no system is named {name:?}"),
            )?;
            let message = format!("this force acts only on particle systems, and {name:?} is not one");
            table.require(!force.is_mutual() || is_particle_system(name), "systems", message)?;
        }
        table.check_curve("factor", &force.factor, SIGNED_RANGE)?;
        // An explicit step is stable while the damping rate, or sqrt(stiffness / mass), is below the step
        // rate.
        let check_stability = |key: &str, value: f32, power: i32| {
            let particles = self.particles.iter().map(|system| {
                (&*system.name, system.mass.bounds()[0], "particle_steps", self.solver.particle_steps)
            });
            let soft_bodies = self
                .system_names()
                .skip(self.particles.len())
                .map(|name| (name, 1.0, "soft_steps", self.solver.soft_steps));
            particles.chain(soft_bodies).filter(|system| force.acts_on(system.0)).try_for_each(
                |(name, mass, steps_key, steps)| {
                    let required_steps =
                        (value * force.factor.compute_max_magnitude() / mass).powf(1.0 / power as f32).ceil();
                    let message = format!(
                        "{name:?} would diverge; reduce `{key}`, \
                         or increase `{steps_key}` of [solver] to {required_steps}"
                    );
                    table.require(required_steps <= steps, key, message)
                },
            )
        };
        match force.kind {
            ForceKind::Gravity { acceleration } => {
                table.check_range("acceleration", acceleration, [-1e3, 1e3])
            }
            ForceKind::Damping { drag } => table
                .check_range("drag", [drag], NON_NEGATIVE_RANGE)
                .and_then(|()| check_stability("drag", drag, 1)),
            ForceKind::Wind { drag, velocity, gusts, gust_size, gust_time } => {
                table.check_settings(&[("drag", drag), ("gusts", gusts)], NON_NEGATIVE_RANGE)?;
                table
                    .check_settings(&[("gust_size", gust_size), ("gust_time", gust_time)], POSITIVE_RANGE)?;
                table.check_range("velocity", velocity, [-1e3, 1e3])?;
                check_stability("drag", drag, 1)
            }
            ForceKind::Attractor { strength, radius, .. } | ForceKind::NBody { strength, radius } => table
                .check_range("strength", [strength], SIGNED_RANGE)
                .and(table.check_range("radius", [radius], POSITIVE_RANGE)),
            ForceKind::Vortex { axis, strength, radius, .. } => {
                table.check_range("axis", axis, SIGNED_RANGE)?;
                table.check_range("strength", [strength], SIGNED_RANGE).and(table.check_range(
                    "radius",
                    [radius],
                    POSITIVE_RANGE,
                ))
            }
            ForceKind::Spring { stiffness, length, .. } => {
                table.check_settings(&[("stiffness", stiffness), ("length", length)], [0.0, 1e9])?;
                check_stability("stiffness", stiffness, 2)
            }
            ForceKind::LennardJones { depth, distance } => {
                table.check_range("depth", [depth], NON_NEGATIVE_RANGE).and(table.check_range(
                    "distance",
                    [distance],
                    POSITIVE_RANGE,
                ))?;
                // The potential's curvature at its minimum is 72 * depth / distance², doubled as both
                // particles move.
                check_stability("depth", 144.0 * depth / (distance * distance), 2)
            }
            ForceKind::Flock(ref flock) => {
                table.check_settings(
                    &[("radius", flock.radius), ("spacing", flock.spacing), ("clearance", flock.clearance)],
                    POSITIVE_RANGE,
                )?;
                table.check_settings(
                    &[
                        ("separation", flock.separation),
                        ("alignment", flock.alignment),
                        ("cohesion", flock.cohesion),
                    ],
                    NON_NEGATIVE_RANGE,
                )?;
                table.check_settings(
                    &[("speed", flock.speed), ("attraction", flock.attraction), ("agility", flock.agility)],
                    NON_NEGATIVE_RANGE,
                )?;
                table.require(
                    flock.leader.is_none() || flock.follow.is_none(),
                    "leader",
                    "`leader` and `follow` are mutually exclusive",
                )?;
                table.require(
                    flock.leader.as_deref().is_none_or(is_particle_system),
                    "leader",
                    "no particle system has this name",
                )
            }
        }
    }
}

impl Force {
    pub(crate) fn build_table(index: usize) -> SceneTable {
        SceneTable(format!("force {}", index + 1))
    }
}

impl ParticleSettings {
    fn validate(&self, table: &SceneTable) -> Result<(), Error> {
        table.check_range("rate", self.rate.bounds(), [0.0, f32::MAX])?;
        table.check_range("burst", self.burst.bounds(), [0.0, f32::MAX])?;
        let has_emission = self.rate.bounds()[1] > 0.0 || self.burst.bounds()[1] > 0.0;
        table.require(has_emission, "rate", "no particles would be emitted; set `rate` or `burst`")?;
        let has_trigger_source = self.trigger != BurstTrigger::Death || self.parent.is_some();
        table.require(has_trigger_source, "trigger", "\"death\" requires a `parent`")?;
        let has_burst_source =
            self.parent.is_none() || self.trigger == BurstTrigger::Death || self.burst.bounds()[1] == 0.0;
        table.require(has_burst_source, "trigger", "a burst with a `parent` requires \"death\"")?;
        table.check_range("times", self.times.iter().copied(), NON_NEGATIVE_RANGE)?;
        table.check_range("direction", self.direction, SIGNED_RANGE)?;
        table.check_range("angle", [self.angle], [0.0, 180.0])?;
        table.check_range("speed", self.speed.bounds(), [-1e3, 1e3])?;
        table.check_range("inherit", [self.inherit], [-10.0, 10.0])?;
        table.check_range("mass", self.mass.bounds(), POSITIVE_RANGE)?;
        table.check_range("lifetime", self.lifetime.bounds(), [1e-3, f32::INFINITY])?;
        table.check_settings(&[("radius", self.radius), ("friction", self.friction)], NON_NEGATIVE_RANGE)?;
        table.check_range("bounce", [self.bounce], UNIT_RANGE)?;
        table.require(
            self.colour.has_sorted_keys(),
            "colour",
            "expected at least one key, in ascending order",
        )?;
        table.check_curve("flow", &self.flow, NON_NEGATIVE_RANGE)?;
        table.check_curve("size", &self.size, [0.0, 10.0])?;
        table.check_curve("opacity", &self.opacity, UNIT_RANGE)
    }
}

pub(crate) fn build_particle_limit_error(table: &SceneTable, key: &str) -> Error {
    let max_millions = Scene::MAX_PARTICLES / 1_000_000;
    table.build_error(
        key,
        format!(
            "more than {max_millions} million particles would be alive at once; reduce `{key}` or `lifetime`"
        ),
    )
}
