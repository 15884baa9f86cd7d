//! `gambol blend`

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use gambol::edit::blend::{BlendLayer, KeyTime, WeightKey};
use gambol::files::get_clip_name;
use gambol::formats::text::parse_number;
use gambol::{BlendOptions, Context, SourceRange, Take, Time};

use crate::blending::{BlendingArgs, format_frame_time};
use crate::console::Console;

/// Blend clips with time alignment and foot locking
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gambol blend data/turn-left.bvh data/turn-right.bvh --weights 0.5,0.5 -o straight.bvh
  gambol blend data/walk.bvh data/run.bvh --weights 20%=1,0 --weights 80%=0,1 -o speed-up.bvh
  gambol blend data/walk.bvh data/wave.bvh --layer wave@0.5s -o greet.bvh")]
pub struct Args {
    /// Two or more clips. The result has the skeleton, frame rate, units and floor of the first
    #[arg(required = true, value_name = "CLIP")]
    clips: Vec<PathBuf>,
    /// Output file; its extension selects the format
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Weight of each clip [default: equal]. To animate the weights, repeat this option with a time or a
    /// percentage of the result as a prefix: 1.5s=1,0 or 50%=1,0
    #[arg(long, value_name = "[WHEN=]W,W", value_parser = parse_weight_key, allow_hyphen_values = true)]
    weights: Vec<WeightKey>,
    /// Corresponding times, one per clip, which replace the automatic time warp; may be repeated
    #[arg(long = "match", value_name = "TIME,TIME", value_parser = parse_time_list)]
    #[arg(allow_hyphen_values = true)]
    matches: Vec<TimeList>,
    /// Restrict a clip, given by number or name, to joints and their descendants, or to upper_body,
    /// lower_body, left_arm, right_leg and so on: 2=right_arm,Neck
    #[arg(long, value_name = "CLIP=PARTS")]
    mask: Vec<String>,
    /// Apply a clip as an additive layer, starting at a time in the result: 2, or wave@1.5s
    #[arg(long, value_name = "CLIP[@TIME]")]
    layer: Vec<String>,
    /// Plot the frame distance matrix with the warp path
    #[arg(long, value_name = "FILE.png")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    blending: BlendingArgs,
}

#[derive(Clone)]
struct TimeList(Vec<Time>);

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let sources = context.load_takes(&self.clips, &self.blending.build_open_options(context)?)?;
        let output = context.files().create_clip_output(&self.output)?;
        let picture = self.picture.as_ref().map(|path| context.files().create_output(path)).transpose()?;
        let options = BlendOptions {
            layers: self.parse_layers(&sources)?,
            weights: self.weights,
            match_times: self.matches.into_iter().map(|times| times.0).collect(),
            foot_lock: self.blending.foot_lock_mode(),
        };
        let (take, report) = context.blend(&sources, &options, picture.as_ref())?;
        context.save_take(take, &output)?;
        console.print_result(&report, || {
            let format_range = |SourceRange { clip, start, end }: &SourceRange| {
                format!("\n  {clip} from {} to {}", format_frame_time(*start), format_frame_time(*end))
            };
            let ranges: String = report.clips.iter().map(format_range).collect();
            format!(
                "wrote {}: {} frames, {:.2}s{ranges}",
                self.output.display(),
                report.frame_count,
                report.seconds
            )
        });
        Ok(())
    }

    fn parse_layers(&self, sources: &[Take]) -> anyhow::Result<Vec<BlendLayer>> {
        let mut layers = vec![BlendLayer::default(); sources.len()];
        for text in &self.mask {
            let error_context = || format!("--mask {text}");
            let (clip, parts) = text
                .split_once('=')
                .context("expected CLIP=PARTS, such as 2=right_arm")
                .with_context(error_context)?;
            layers[find_clip_index(clip, sources).with_context(error_context)?]
                .joint_mask
                .extend(parts.split(',').map(String::from));
        }
        for text in &self.layer {
            let error_context = || format!("--layer {text}");
            let (clip, start) = text
                .rsplit_once('@')
                .filter(|_| find_clip_index(text, sources).is_err())
                .unwrap_or((text, "0"));
            let layer = &mut layers[find_clip_index(clip, sources).with_context(error_context)?];
            ensure!(
                layer.additive_start.is_none(),
                "{}: the clip is already a layer; to apply it twice, list it twice",
                error_context()
            );
            layer.additive_start = Some(start.parse::<Time>().with_context(error_context)?);
        }
        Ok(layers)
    }
}

/// Returns the index of the clip with this 1-based number, path, or file name with or without its extension.
fn find_clip_index(clip: &str, sources: &[Take]) -> anyhow::Result<usize> {
    let clip = clip.trim();
    if let Some(number) = clip.parse::<usize>().ok().filter(|number| (1..=sources.len()).contains(number)) {
        return Ok(number - 1);
    }
    let matches_name = |&index: &usize| {
        let path = Path::new(&sources[index].name);
        path.ends_with(clip) || get_clip_name(path).eq_ignore_ascii_case(clip)
    };
    match (0..sources.len()).filter(matches_name).collect::<Vec<_>>()[..] {
        [index] => Ok(index),
        _ => {
            let choices =
                sources.iter().zip(1..).map(|(source, number)| format!("{number} for {}", source.name));
            bail!(
                "{clip:?} does not identify exactly one clip; use {}",
                choices.collect::<Vec<_>>().join(", ")
            )
        }
    }
}

fn parse_weight_key(text: &str) -> Result<WeightKey, String> {
    let (time, weights) = text.split_once('=').unwrap_or(("0%", text));
    let parse_number =
        |text: &str| parse_number(text.trim()).ok_or_else(|| format!("{text:?} is not a number"));
    let time = match time.trim().strip_suffix('%') {
        Some(percent) => KeyTime::Percent(parse_number(percent)?),
        None => KeyTime::Time(time.parse::<Time>().map_err(|error| format!("{error}, or a percentage"))?),
    };
    let weights = weights.split(',').map(|weight| parse_number(weight).map(|weight| weight as f32));
    Ok(WeightKey { time, weights: weights.collect::<Result<_, _>>()? })
}

fn parse_time_list(text: &str) -> Result<TimeList, gambol::motion::QuantityError> {
    text.split(',').map(str::parse).collect::<Result<_, _>>().map(TimeList)
}
