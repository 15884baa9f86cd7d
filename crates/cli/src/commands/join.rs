//! `gambol join`

use std::path::PathBuf;

use gambol::edit::join::{Cut, Transition};
use gambol::{Context, JoinOptions, Take, Time};

use crate::blending::{BlendingArgs, format_frame_time};
use crate::console::Console;

/// Concatenate clips, with a transition at the best-matching frames of each pair
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gambol join data/start.bvh data/turn-left.bvh data/stop.bvh -o errand.bvh
  gambol join data/walk.bvh data/run.bvh --at 2s,auto -o hurry.bvh")]
pub struct Args {
    /// Two or more clips, in order. The result has the skeleton, frame rate, units and floor of the first
    #[arg(required = true, value_name = "CLIP")]
    clips: Vec<PathBuf>,
    /// Output file; its extension selects the format
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Exit time in one clip and entry time in the next, once per cut. `auto` searches for either or both,
    /// and `end` is a clip's last frame
    #[arg(long, value_name = "EXIT,ENTRY", value_parser = parse_cut_points, allow_hyphen_values = true)]
    at: Vec<[CutPoint; 2]>,
    /// Duration of each transition [default: 0.3s to 0.7s, increasing with the pose distance]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    transition: Option<Time>,
    #[command(flatten)]
    blending: BlendingArgs,
}

#[derive(Clone, Copy)]
enum CutPoint {
    Auto,
    End,
    At(Time),
}

impl CutPoint {
    fn resolve_time(self, source: Option<&Take>) -> Option<Time> {
        match self {
            Self::Auto => None,
            Self::End => {
                source.map(|source| Time::Frames(source.clip.frame_count().saturating_sub(1) as f64))
            }
            Self::At(time) => Some(time),
        }
    }
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let sources = context.load_takes(&self.clips, &self.blending.build_open_options(context)?)?;
        let output = context.files().create_clip_output(&self.output)?;
        let cuts = self.at.iter().enumerate().map(|(index, [exit, entry])| Cut {
            exit: exit.resolve_time(sources.get(index)),
            entry: entry.resolve_time(sources.get(index + 1)),
        });
        let options = JoinOptions {
            cuts: cuts.collect(),
            transition_duration: self.transition,
            foot_lock: self.blending.foot_lock_mode(),
        };
        let (take, report) = context.join(&sources, &options)?;
        context.save_take(take, &output)?;

        let mut text =
            format!("wrote {}: {} frames, {:.2}s", self.output.display(), report.frame_count, report.seconds);
        for (&Transition { exit, entry, at, distance, .. }, [from, to]) in
            report.transitions.iter().zip(sources.array_windows())
        {
            let (from, to, distance_cm) = (&from.name, &to.name, distance * 100.0);
            let [exit, entry, at] = [exit, entry, at].map(format_frame_time);
            text += &format!("\n  at {at}: {from} {exit} to {to} {entry}, {distance_cm:.1} cm apart");
        }
        console.print_result(&report, || text);
        Ok(())
    }
}

fn parse_cut_points(text: &str) -> Result<[CutPoint; 2], String> {
    let parse_cut_point = |text: &str| match text.trim().to_lowercase().as_str() {
        "auto" => Ok(CutPoint::Auto),
        "end" => Ok(CutPoint::End),
        _ => text.parse().map(CutPoint::At).map_err(|error| format!("{error}, or auto or end")),
    };
    match text.split(',').collect::<Vec<_>>()[..] {
        [exit, entry] => Ok([parse_cut_point(exit)?, parse_cut_point(entry)?]),
        [both] if matches!(parse_cut_point(both), Ok(CutPoint::Auto)) => Ok([CutPoint::Auto; 2]),
        _ => Err("expected an exit and an entry time, such as 2s,15f or 2s,auto".to_owned()),
    }
}
