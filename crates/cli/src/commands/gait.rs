//! `gambol gait`

use std::path::PathBuf;

use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use gambol::Context;
use gambol::edit::gait::{Gait, Sample, Stage, Style};

use crate::console::Console;
use crate::input;

/// Procedurally animate a humanoid that stands, walks, turns and runs
///
/// Pass several values to --speed, --turn or --seconds for a sequence of stages. A single value applies to
/// all stages.
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  gambol gait -o walk.bvh
  gambol gait --speed 3.5 --turn -30 --seconds 12 -o circle.bvh
  gambol gait --speed 0 1.3 3 0 --seconds 1 3 4 4 --style proud -o dash.bvh"
)]
pub struct Args {
    /// Speed in m/s, up to 6: 0 stands, and about 2.2 or more runs
    #[arg(long, num_args = 1.., default_values_t = [Stage::WALK_SPEED])]
    speed: Vec<f32>,
    /// Turn rate in degrees per second; positive turns left
    #[arg(long, num_args = 1.., default_values_t = [0.0])]
    turn: Vec<f32>,
    /// Duration of each stage
    #[arg(long, num_args = 1.., default_values_t = [5.0])]
    seconds: Vec<f32>,
    /// Wave the right hand
    #[arg(long)]
    wave: bool,
    /// Use the stages of one of the sample clips
    #[arg(long, ignore_case = true, conflicts_with_all = ["speed", "turn", "seconds", "wave"])]
    #[arg(value_parser = build_choice_parser(Sample::ALL.map(|sample| (sample.name(), sample))))]
    sample: Option<Sample>,
    /// Posture and movement style
    #[arg(long, ignore_case = true, default_value = Style::PRESETS[0].0)]
    #[arg(value_parser = build_choice_parser(Style::PRESETS))]
    style: Style,
    /// Frames per second
    #[arg(long, default_value_t = 30.0, value_parser = input::parse_frame_rate)]
    fps: f64,
    /// Output file; its extension selects the format
    #[arg(short, long)]
    output: PathBuf,
}

fn build_choice_parser<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(|(name, _)| name)).try_map(move |chosen| {
        let choice = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&chosen));
        choice.map(|&(_, value)| value).ok_or("unknown name")
    })
}

impl Args {
    fn build_stages(&self) -> anyhow::Result<Vec<Stage>> {
        if let Some(sample) = self.sample {
            return Ok(sample.gait().stages);
        }
        let counts = [self.speed.len(), self.turn.len(), self.seconds.len()];
        let stage_count = counts.into_iter().fold(1, usize::max);
        ensure!(
            counts.iter().all(|&count| count == 1 || count == stage_count),
            "--speed, --turn and --seconds have {counts:?} values; each needs one value, or one per stage"
        );
        let build_stage = |index: usize| {
            let [speed, turn, seconds] =
                [&self.speed, &self.turn, &self.seconds].map(|values| values[index % values.len()]);
            Stage { seconds, speed, turn_rate: turn, is_waving: self.wave }
        };
        Ok((0..stage_count).map(build_stage).collect())
    }

    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let gait = Gait { stages: self.build_stages()?, style: self.style, frame_rate: self.fps };
        let (frame_count, seconds) =
            context.save_gait(&gait, &context.files().create_clip_output(&self.output)?)?;
        let path = self.output.to_string_lossy();
        let json = serde_json::json!({ "output": path, "frames": frame_count, "seconds": seconds });
        console.print_result(&json, || format!("{path}: {frame_count} frames, {seconds:.1} s"));
        Ok(())
    }
}
