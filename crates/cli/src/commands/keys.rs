//! `gambol keys`

use std::path::PathBuf;

use gambol::edit::keys::VelocityCurve;
use gambol::{Context, KeysOptions, Time};

use crate::console::Console;
use crate::input::{InputArgs, parse_frame_rate};

/// Create a clip from keyframes, or retime one with a speed curve
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gambol keys data/examples/pick-up.toml -o pick-up.bvh
  gambol keys data/run.bvh --ease 1,0.25,1 -o slow.bvh")]
pub struct Args {
    /// TOML keyframe file, or a clip to retime
    file: PathBuf,
    /// Output file; its extension selects the format
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Playback speed curve over the whole result: in, out, in-out, or speeds such as 1,0.25,1
    #[arg(long, value_name = "CURVE", allow_hyphen_values = true)]
    ease: Option<VelocityCurve>,
    /// Duration of the result; the speeds are scaled to match it
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    duration: Option<Time>,
    /// Frame rate of the result [default: that of the keyframe file or the clip]
    #[arg(long, value_name = "FPS", value_parser = parse_frame_rate)]
    rate: Option<f64>,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let output = context.files().create_clip_output(&self.output)?;
        let options = KeysOptions { ease: self.ease, duration: self.duration, frame_rate: self.rate };
        let (take, report) =
            context.animate_file(&self.file, &self.input.build_open_options(context)?, &options)?;
        context.save_take(take, &output)?;
        console.print_output_result(&self.output, &report, || {
            format!("{}: {} frames, {:.2} s", self.output.display(), report.frame_count, report.seconds)
        });
        Ok(())
    }
}
