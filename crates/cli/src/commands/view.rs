//! `gambol view`

use std::io::{IsTerminal, stdin, stdout};
use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use clap::builder::RangedU64ValueParser;
use gambol::picture::{Size, ViewAngle};
use gambol::{Context, Time};
use gambol_viewer::{Layout, MAX_WALKER_COUNT, Overlay, Viewer, ViewerOptions};

use crate::console::Console;
use crate::effects::EffectsArgs;
use crate::input::InputArgs;

const DEFAULT_WINDOW_SIZE: Size = Size { width: 1280, height: 800 };

/// Inspect clips and motion graphs in an interactive viewer
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gambol view data/
  gambol view data/walk.bvh data/run.bvh --show trails,ghosts
  gambol view samples.gambol --crowd 200
  gambol view samples.gambol --preset cape
  gambol view data/dash.bvh --at 2s --screenshot dash.png")]
pub struct Args {
    /// Clips, directories of clips, or a graph; more can be dropped on the window
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Render one frame to this .png file instead of opening a window; needs no display
    #[arg(long, value_name = "OUT.png")]
    screenshot: Option<PathBuf>,
    /// Window size [default: 1280x800]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// Start paused at this time, such as 1.5s or 45f
    #[arg(long, value_name = "TIME")]
    at: Option<Time>,
    /// Camera: three-quarter, front, side, left, right, back, top, or azimuth,elevation in degrees such as
    /// 30,20
    #[arg(long, allow_hyphen_values = true)]
    view: Option<ViewAngle>,
    /// Overlays to draw: names, axes, trails, ghosts, contacts, footprints
    #[arg(long, value_name = "OVERLAYS", value_delimiter = ',', default_value = "footprints")]
    show: Vec<Overlay>,
    /// Select this joint, and show its curves
    #[arg(long, value_name = "NAME")]
    joint: Option<String>,
    /// Superimpose several clips instead of showing them side by side
    #[arg(long)]
    overlay: bool,
    /// Seed of the random walk in a graph
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Restrict the walk in a graph to motion with this label
    #[arg(long, value_name = "WORDS")]
    label: Option<String>,
    /// Number of characters walking in a graph, up to 500
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_WALKER_COUNT as u64))]
    crowd: usize,
    #[command(flatten)]
    effects: EffectsArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        self.paths.iter().for_each(|path| context.files().protect_input(path));
        let output = self.screenshot.as_ref().map(|path| context.files().create_output(path)).transpose()?;
        let size = self.size.unwrap_or(DEFAULT_WINDOW_SIZE);
        let start = ViewerOptions {
            paths: self.paths,
            open_options: self.input.build_open_options(context)?,
            start_time: self.at,
            view: self.view,
            overlays: self.show,
            layout: if self.overlay { Layout::Overlaid } else { Layout::SideBySide },
            joint: self.joint,
            seed: self.seed,
            label: self.label.unwrap_or_default(),
            walker_count: self.crowd,
            scene: self.effects.load_scene(context)?,
        };
        let Some(output) = output else { return Ok(gambol_viewer::run(&mut Viewer::new(start), size)?) };

        let path = output.path().to_string_lossy();
        ensure!(path.to_lowercase().ends_with(".png"), "{path}: the --screenshot path must end in .png");
        let mut viewer = Viewer::new(start);
        output.save_with(|sink| anyhow::Ok(gambol_viewer::save_screenshot(&mut viewer, size, sink)?))?;
        viewer.errors().for_each(|error| console.error(anyhow!("{error}")));
        let json = serde_json::json!({ "output": path, "width": size.width, "height": size.height });
        console.print_result(&json, || format!("{path}: {}x{}", size.width, size.height));
        Ok(())
    }
}

/// Opens the viewer after another command if it runs in a terminal. A script would block indefinitely.
pub fn open_viewer_if_interactive(paths: Vec<PathBuf>, console: &Console) {
    let is_interactive = stdin().is_terminal() && stdout().is_terminal() && !console.is_json();
    if is_interactive && gambol_viewer::has_display() {
        console.note("Opening the viewer: steer with W, A, S and D, and close the window to finish.");
        let mut viewer = Viewer::new(ViewerOptions { paths, ..ViewerOptions::default() });
        gambol_viewer::run(&mut viewer, DEFAULT_WINDOW_SIZE)
            .unwrap_or_else(|error| console.note(format!("warning: {error}")));
    }
}
