//! `gambol simulate`

use std::path::{Path, PathBuf};

use anyhow::Context as _;
use gambol::dynamics::{EndMode, Scene};
use gambol::{Context, SystemReport, Take};

use super::walk;
use crate::console::{Console, ReportWithOutput};
use crate::effects::EffectsArgs;
use crate::input::InputArgs;

/// Add hair, cloth, particles or a flock to a clip or to a walk in a graph
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gambol simulate data/run.bvh --preset ponytail -o ponytail.bvh
  gambol simulate data/dash.bvh --preset cape -o cape.glb
  gambol simulate data/stand.bvh --scene data/scenes/fountain.toml -o fountain/drops.ply
  gambol simulate --preset cape --print > cloak.toml")]
pub struct Args {
    /// A clip, or a graph to sample a random walk from
    #[arg(value_name = "PATH", required_unless_present = "print")]
    path: Option<PathBuf>,
    #[command(flatten)]
    effects: EffectsArgs,
    /// Output: joints as .bvh, joints and cloth as .glb or .gltf, points as .csv, .npz or .ply [default:
    /// report only]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Print the preset as an editable scene file
    #[arg(long, requires = "preset", conflicts_with_all = ["path", "output"])]
    print: bool,
    /// Treat the clip as a loop, and make the result loop
    #[arg(long = "loop")]
    looped: bool,
    /// Override the scene's seed; it also seeds the walk in a graph
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Duration of the walk in a graph [default: 30]
    #[arg(long, value_name = "N", value_parser = walk::parse_seconds)]
    seconds: Option<f32>,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let Some(path) = &self.path else {
            let text = Scene::find_preset_source(self.effects.preset.as_deref().unwrap_or_default())?;
            console.print(text.trim_end());
            return Ok(());
        };
        let mut scene = self
            .effects
            .load_scene(context)?
            .context("no scene to simulate; pass --preset NAME or --scene FILE.toml")?;
        scene.seed = self.seed.unwrap_or(scene.seed);
        let take = self.load_take(context, path, scene.seed)?;
        let end_mode = if self.looped { EndMode::Loop } else { EndMode::Stop };
        let report = context.simulate(take, &scene, end_mode, self.output.as_deref())?;
        let output = self.output.as_ref().map(|path| path.display().to_string());
        console.print_result(&ReportWithOutput { output, report: &report }, || {
            let systems: String = report.systems.iter().map(format_system).collect();
            format!(
                "{}: {} frames{systems}",
                self.output.as_ref().unwrap_or(path).display(),
                report.frame_count
            )
        });
        Ok(())
    }

    fn load_take(&self, context: &Context, path: &Path, seed: u64) -> anyhow::Result<Take> {
        if gambol::is_graph_path(path) {
            return Ok(context.sample_walk(&context.open_graph(path)?, path, seed, self.seconds)?);
        }
        anyhow::ensure!(
            self.seconds.is_none(),
            "--seconds applies only to graphs; a clip is simulated in full"
        );
        Ok(context.load_take(path, &self.input.build_open_options(context)?)?)
    }
}

fn format_system(
    SystemReport { name, max_point_count, max_stretch, max_penetration }: &SystemReport,
) -> String {
    match max_stretch.zip(*max_penetration) {
        Some((stretch, penetration)) => format!(
            "\n  {name}: {max_point_count} points, stretched by up to {:.1}%, up to {:.1} cm inside the body",
            100.0 * stretch,
            100.0 * penetration
        ),
        None => format!("\n  {name}: up to {max_point_count} particles"),
    }
}
