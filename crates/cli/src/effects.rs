//! Arguments shared by the commands that simulate secondary motion.

use std::path::PathBuf;

use gambol::Context;
use gambol::dynamics::Scene;

/// The scene to simulate.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct EffectsArgs {
    /// Built-in secondary motion scene: ponytail, cape, skirt, dust, sparks or flock
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// TOML scene file for secondary motion
    #[arg(long, value_name = "FILE.toml", conflicts_with = "preset")]
    scene: Option<PathBuf>,
}

impl EffectsArgs {
    /// Loads the requested preset or scene file, if any.
    pub fn load_scene(&self, context: &Context) -> anyhow::Result<Option<Scene>> {
        let preset = self.preset.as_deref().map(Scene::from_preset).transpose()?;
        Ok(preset.or(self.scene.as_ref().map(|path| context.load_scene(path)).transpose()?))
    }
}
