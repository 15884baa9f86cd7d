//! `gambol loop`

use gambol::edit::looping::{Period, RootMotionMode};
use gambol::{Context, LoopOptions, LoopReport, Time, TimeRange};

use crate::blending::{BlendingArgs, format_frame_time};
use crate::console::Console;
use crate::input::BatchArgs;

/// Make a clip loop seamlessly
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gambol loop data/walk.bvh --repeat 4 -o walk-loop.bvh
  gambol loop data/run.bvh --in-place -o run-cycle.glb")]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    /// Number of periods; the closing frame follows the last one
    #[arg(long, value_name = "N", default_value_t = LoopOptions::default().repeat_count)]
    repeat: usize,
    /// First frame of the cycle, instead of searching [default with --to: the clip's first frame]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    from: Option<Time>,
    /// Closing frame of the cycle, instead of searching [default with --from: the clip's last frame]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    to: Option<Time>,
    /// Minimum period to search for
    #[arg(long, value_name = "TIME", default_value_t = LoopOptions::default().min_period)]
    #[arg(conflicts_with_all = ["from", "to"])]
    shortest: Time,
    /// Maximum period to search for
    #[arg(long, value_name = "TIME", default_value_t = LoopOptions::default().max_period)]
    #[arg(conflicts_with_all = ["from", "to"])]
    longest: Time,
    /// Duration of the blend across the seam
    #[arg(long, value_name = "TIME", default_value_t = LoopOptions::default().transition_duration)]
    transition: Time,
    /// Remove any turn from the root path
    #[arg(long)]
    straighten: bool,
    /// Preserve the slight curvature of a straight walk and the slight drift of an idle
    #[arg(long, conflicts_with = "straighten")]
    keep_drift: bool,
    /// Remove the root motion (displacement and yaw)
    #[arg(long)]
    in_place: bool,
    #[command(flatten)]
    blending: BlendingArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let options = self.build_loop_options();
        let batch = self.batch.into_options(self.blending.build_open_options(context)?);
        let reports = context.loop_files(&batch, &options)?.items;
        if !reports.is_empty() || console.is_json() {
            console.print_result(&reports, || reports.iter().map(format_report).collect::<String>());
        }
        Ok(())
    }

    fn build_loop_options(&self) -> LoopOptions {
        LoopOptions {
            range: TimeRange { start: self.from, end: self.to },
            min_period: self.shortest,
            max_period: self.longest,
            transition_duration: self.transition,
            root_motion: match (self.straighten, self.keep_drift) {
                (true, _) => RootMotionMode::Straighten,
                (_, true) => RootMotionMode::Preserve,
                _ => RootMotionMode::RemoveDrift,
            },
            in_place: self.in_place,
            repeat_count: self.repeat,
            foot_lock: self.blending.foot_lock_mode(),
        }
    }
}

fn format_report(LoopReport { clip, output, frame_count, period }: &LoopReport) -> String {
    let output = output.as_deref().unwrap_or_default();
    let Period { start, end, distance, travel: displacement, turn: turn_degrees } = *period;
    format!(
        "wrote {output}: {frame_count} frames\n  {clip} from {} to {}, ends {:.1} cm apart\n  \
         a period takes {:.2}s, travels {displacement:.2} m and turns {} degrees\n",
        format_frame_time(start),
        format_frame_time(end),
        distance * 100.0,
        end.seconds - start.seconds,
        turn_degrees.round() as i32,
    )
}
