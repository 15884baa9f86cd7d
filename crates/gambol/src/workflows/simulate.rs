//! Secondary motion.

use std::path::Path;

use gambol_dynamics::{Bake, EndMode, Scene, Simulation, System};
use gambol_motion::Take;
use serde::Serialize;

use crate::{Context, Error, Result};

/// The size and accuracy of a simulation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct SimulationReport {
    #[serde(rename = "frames")]
    pub frame_count: usize,
    pub systems: Vec<SystemReport>,
}

/// One system of a [`SimulationReport`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct SystemReport {
    pub name: String,
    #[serde(rename = "points")]
    pub max_point_count: usize,
    /// The largest strain, as a fraction; `None` for particles.
    #[serde(rename = "stretch")]
    pub max_stretch: Option<f32>,
    /// The largest depth inside the body, in metres; `None` for particles.
    #[serde(rename = "depth_m")]
    pub max_penetration: Option<f32>,
}

impl Context {
    /// Reads a scene file and validates its settings.
    pub fn load_scene(&self, path: impl AsRef<Path>) -> Result<Scene> {
        let scene: Scene = self.files().read_toml(path.as_ref())?;
        scene.validate().map_err(|error| gambol_files::Error::from_cause(path, error))?;
        Ok(scene)
    }

    /// Simulates `scene` on `take`, and stores every frame.
    pub fn bake(&self, take: &Take, scene: &Scene, end_mode: EndMode) -> Result<Bake> {
        let progress = self.start_stage("Simulating");
        let update =
            |frame_count: usize| progress.update(frame_count as f32 / take.clip.frame_count() as f32);
        gambol_dynamics::try_bake(scene, take, end_mode, update)
            .map_err(|error| Error::from(error).in_take(&take.name))
    }

    /// Simulates `scene` on `take`. `output` gets joints as `.bvh`, joints and cloth as `.glb` or `.gltf`, or
    /// points as `.csv`, `.npz` or `.ply`. Without one, memory is constant.
    pub fn simulate(
        &self,
        take: Take,
        scene: &Scene,
        end_mode: EndMode,
        output: Option<&Path>,
    ) -> Result<SimulationReport> {
        let take = if end_mode == EndMode::Loop { take.without_rest_frame() } else { take };
        let frame_count = take.clip.frame_count();
        let systems = if let Some(path) = output {
            let output = self.create_bake_output(path, scene, frame_count)?;
            let bake = self.bake(&take, scene, end_mode)?;
            self.save_bake(&bake, &output)?;
            bake.systems
        } else {
            let progress = self.start_stage("Simulating");
            let simulation = Simulation::run_take(scene, &take, end_mode, |frame, _| {
                progress
                    .update(frame as f32 / frame_count as f32)
                    .is_continue()
                    .ok_or(gambol_dynamics::Error::Cancelled)
            });
            simulation.map_err(|error| Error::from(error).in_take(&take.name))?.systems().to_vec()
        };
        let report_system = |System { name, max_point_count, residuals, .. }: System| SystemReport {
            name,
            max_point_count,
            max_stretch: residuals.map(|residuals| residuals.max_stretch),
            max_penetration: residuals.map(|residuals| residuals.max_penetration),
        };
        Ok(SimulationReport { frame_count, systems: systems.into_iter().map(report_system).collect() })
    }
}
