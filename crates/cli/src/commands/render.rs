//! `gambol render`

use std::path::PathBuf;

use gambol::picture::{Film, RenderOptions, Size, ViewAngle};
use gambol::{Context, PictureOptions, RenderReport, Time, TimeRange};

use crate::console::Console;
use crate::effects::EffectsArgs;
use crate::input::{self, InputArgs};

/// Render clips as an animated GIF, or as a PNG strip of poses
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gambol render data/walk.bvh -o walk.gif
  gambol render data/run.bvh --to 21f --poses 8 --view side -o stride.png
  gambol render data/dash.bvh --preset cape -o cape.gif
  gambol render data/walk.bvh data/run.bvh -o both.gif")]
pub struct Args {
    /// Clips, directories, or graphs to sample a random walk from; several are shown side by side
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Output .gif or .png file
    #[arg(short, long)]
    output: PathBuf,
    /// Start time, such as 1.5s or 45f
    #[arg(long, alias = "start", value_name = "TIME")]
    from: Option<Time>,
    /// End time
    #[arg(long, alias = "end", value_name = "TIME")]
    to: Option<Time>,
    /// Camera: three-quarter, front, side, left, right, back, top, or azimuth,elevation in degrees such as
    /// 30,20
    #[arg(long, default_value = ViewAngle::PRESETS[0].0, allow_hyphen_values = true)]
    view: ViewAngle,
    /// Size in pixels of one clip's panel or row [default: 400x320 in a GIF, 300 high in a PNG]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// Number of poses in a PNG
    #[arg(long, default_value_t = PictureOptions::default().pose_count)]
    poses: usize,
    /// Frame rate of a GIF, up to 50; playback is in real time at any rate
    #[arg(long, default_value_t = Film::DEFAULT_FRAME_RATE, value_parser = input::parse_frame_rate)]
    fps: f64,
    /// Seed of the random walk in a graph
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    effects: EffectsArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let (output, scene) =
            (context.create_picture_output(&self.output)?, self.effects.load_scene(context)?);
        let view = RenderOptions {
            range: TimeRange { start: self.from, end: self.to },
            view: self.view,
            size: self.size,
        };
        let options = PictureOptions { view, pose_count: self.poses, frame_rate: self.fps };
        let takes = context.load_picture_takes(
            &self.paths,
            &self.input.build_open_options(context)?,
            &options,
            self.seed,
        )?;
        let report = context.render(takes, scene.as_ref(), &options, &output)?;
        console.print_output_result(&self.output, &report, || {
            let RenderReport { size: Size { width, height }, frame_count } = report;
            let suffix = if frame_count > 1 { format!(", {frame_count} frames") } else { String::new() };
            format!("{}: {width}x{height}{suffix}", self.output.display())
        });
        Ok(())
    }
}
