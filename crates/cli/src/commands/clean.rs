//! `gambol clean`

use gambol::{CheckOptions, CleanOptions, CleanReport, CleanStage, Context, Length, QualitySummary, Time};

use crate::console::Console;
use crate::input::{BatchArgs, ContactsArgs, InputArgs};
use crate::quality_report::{GroundArgs, format_metrics, format_table};

/// Fill gaps, repair spikes and flips, remove jitter, align clips to the floor and remove footskate
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gambol clean data/walk.bvh -o walk.bvh\n  \
                        gambol clean data/ -o cleaned/ --skip floor --smoothing 2")]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    contacts: ContactsArgs,
    #[command(flatten)]
    ground: GroundArgs,
    #[command(flatten)]
    stages: StageArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Stages", about = None, long_about = None)]
struct StageArgs {
    /// Skip these stages
    #[arg(
        long,
        value_name = "STAGE,...",
        value_delimiter = ',',
        ignore_case = true,
        conflicts_with = "only"
    )]
    skip: Vec<Stage>,
    /// Run only these stages
    #[arg(long, value_name = "STAGE,...", value_delimiter = ',', ignore_case = true)]
    only: Vec<Stage>,
    /// Maximum duration of a frozen range that is filled; longer runs of missing values cause a warning
    /// [default: 1s]
    #[arg(long, value_name = "TIME")]
    max_gap: Option<Time>,
    /// Maximum duration of a spike, and never fewer than three frames [default: 0.1s]
    #[arg(long, value_name = "TIME")]
    max_spike: Option<Time>,
    /// Spike sensitivity: above 1 also repairs smaller spikes, below 1 only larger ones
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    sensitivity: f32,
    /// Multiplier on the smoothing strength that is derived from the measured noise
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    smoothing: f32,
    /// A planted foot that slides further counts as intentional and is not locked [default: 25cm for a body
    /// of 1.7m]
    #[arg(long, value_name = "LENGTH")]
    max_slide: Option<Length>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Stage {
    /// Drop a synthetic rest frame
    RestFrame,
    /// Fill missing values and dropouts
    Gaps,
    /// Repair spikes and flips
    Spikes,
    /// Remove jitter
    Jitter,
    /// Align the clip to the floor, and remove foot penetration
    Floor,
    /// Lock planted feet
    Feet,
}

impl Stage {
    fn to_clean_stage(self) -> CleanStage {
        match self {
            Self::RestFrame => CleanStage::RestFrame,
            Self::Gaps => CleanStage::Gaps,
            Self::Spikes => CleanStage::Spikes,
            Self::Jitter => CleanStage::Jitter,
            Self::Floor => CleanStage::Floor,
            Self::Feet => CleanStage::Feet,
        }
    }
}

impl StageArgs {
    fn into_options(self, ground: CheckOptions) -> CleanOptions {
        let Self { skip, only, max_gap, max_spike, sensitivity, smoothing, max_slide } = self;
        let [skip, only] = [skip, only].map(|stages| stages.into_iter().map(Stage::to_clean_stage).collect());
        CleanOptions { skip, only, max_gap, max_spike, sensitivity, smoothing, max_slide, ground }
    }
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let batch = self.batch.into_options(self.input.build_open_options_with(context, &self.contacts)?);
        let report =
            context.clean_files(&batch, &self.stages.into_options(self.ground.build_check_options()))?;
        console.print_result(&report.items, || format_reports(&report.items, report.input_count()));
        Ok(())
    }
}

fn format_reports(reports: &[CleanReport], file_count: usize) -> String {
    let title = match reports {
        [] => return format!("cleaned 0 of {file_count} files"),
        [only] if file_count == 1 => {
            let dropped = if only.dropped_rest_frame { ", without its rest frame" } else { "" };
            format!("{} -> {}{dropped}", only.file, only.output.as_deref().unwrap_or_default())
        }
        _ => format!("cleaned {} of {file_count} files; metrics are means, faults are totals", reports.len()),
    };
    let before = QualitySummary::aggregate(reports.iter().map(|report| &report.before));
    let after = QualitySummary::aggregate(reports.iter().map(|report| &report.after));
    let mut rows = vec![["", "before", "after"].map(String::from).to_vec()];
    rows.extend(
        format_metrics(&before)
            .into_iter()
            .zip(format_metrics(&after))
            .map(|((name, a), (_, b))| vec![name.into(), a, b]),
    );
    let kinds: std::collections::BTreeSet<_> = before.counts.keys().chain(after.counts.keys()).collect();
    for kind in kinds {
        let format_count = |summary: &QualitySummary| summary.counts.get(kind).unwrap_or(&0).to_string();
        rows.push(vec![format!("faults: {}", kind.name()), format_count(&before), format_count(&after)]);
    }
    let compute_mean_cm = |field: fn(&CleanReport) -> f32| {
        100.0 * reports.iter().map(field).sum::<f32>() / reports.len() as f32
    };
    let (raised, moved) =
        (compute_mean_cm(|report| report.height_offset), compute_mean_cm(|report| report.mean_displacement));
    let direction = if raised < 0.0 { "lowered" } else { "raised" };
    format!(
        "{title}\n{}{direction} by {:.1} cm; joints moved {moved:.1} cm more on average",
        format_table(rows),
        raised.abs()
    )
}
