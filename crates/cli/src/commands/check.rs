//! `gambol check`

use std::path::PathBuf;

use gambol::{CheckReport, Context, NamedArtifact, QualitySummary};

use crate::console::Console;
use crate::input::{ContactsArgs, InputArgs};
use crate::quality_report::{GroundArgs, format_metrics, format_table};

/// Detect footskate, floor penetration and floating, jitter, spikes, gaps, bone stretch and duplicate clips
///
/// For one clip it lists the faults with their joints and frames; for several it ranks the worst clips. The
/// exit code is 1 if there are faults.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gambol check data/\n  gambol check data/walk.bvh --contacts-out walk.csv"
)]
pub struct Args {
    /// Clip files, and directories to search recursively
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Number of worst faults or clips to list; the JSON output has all of them
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    #[command(flatten)]
    ground: GroundArgs,
    #[command(flatten)]
    contacts: ContactsArgs,
    /// Write the foot contacts as a table, to edit and pass to --contacts
    #[arg(long, value_name = "FILE.csv")]
    contacts_out: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let (open, options) =
            (self.input.build_open_options_with(context, &self.contacts)?, self.ground.build_check_options());
        let report = context.check_files(&self.paths, &open, &options, self.contacts_out.as_deref())?;
        if report.items.iter().any(CheckReport::has_artifacts) {
            console.set_artifacts_found();
        }
        console.print_result(&report.items, || match &report.items[..] {
            [clip] if report.input_count() == 1 => format_details(clip, self.top),
            clips => format_ranking(clips, self.top),
        });
        Ok(())
    }
}

/// Formats the metrics, and the `max_rows` most severe artifacts in frame order.
fn format_details(clip: &CheckReport, max_rows: usize) -> String {
    let metrics = format_metrics(&clip.summary).map(|(name, value)| vec![name.into(), value]);
    let counts = vec!["faults".into(), format_counts(&clip.summary)];
    let mut text = format!("{}\n{}", clip.file, format_table(metrics.into_iter().chain([counts])));
    let mut worst: Vec<&NamedArtifact> = clip.artifacts.iter().collect();
    worst.sort_by(|a, b| b.severity.total_cmp(&a.severity));
    worst.truncate(max_rows);
    worst.sort_by_key(|artifact| artifact.first_frame);
    if !worst.is_empty() {
        let header = ["frames", "fault", "joint", "size"].map(String::from);
        let rows = [header].into_iter().chain(worst.iter().map(|artifact| artifact.format_fields()));
        text += &format!("\n{}", format_table(rows.map(Vec::from)));
    }
    text + &format_truncation_note(clip.artifacts.len(), max_rows)
}

/// Formats the counts, such as `3 spike, 1 sliding`.
fn format_counts(summary: &QualitySummary) -> String {
    let counts: Vec<String> =
        summary.counts.iter().map(|(kind, count)| format!("{count} {}", kind.name())).collect();
    if counts.is_empty() { "none".into() } else { counts.join(", ") }
}

/// Formats the worst clips, then the duplicates and a total. `clips` must be sorted by descending score.
fn format_ranking(clips: &[CheckReport], max_rows: usize) -> String {
    let affected: Vec<&CheckReport> = clips.iter().filter(|clip| !clip.artifacts.is_empty()).collect();
    let format_row = |clip: &&CheckReport| {
        let worst = clip.artifacts.iter().max_by(|a, b| a.severity.total_cmp(&b.severity));
        let worst = worst.map_or_default(NamedArtifact::to_string);
        vec![format!("{:.0}", clip.summary.score), clip.file.clone(), worst, format_counts(&clip.summary)]
    };
    let mut text = String::new();
    if !affected.is_empty() {
        let header = ["score", "clip", "worst fault", "faults"].map(String::from).into();
        text += &(format_table([header].into_iter().chain(affected.iter().take(max_rows).map(format_row)))
            + &format_truncation_note(affected.len(), max_rows));
    }
    let format_duplicate =
        |clip: &CheckReport| Some(format!("  {} duplicates {}\n", clip.file, clip.duplicate_of.as_ref()?));
    let duplicates: Vec<String> = clips.iter().filter_map(format_duplicate).collect();
    text += &(duplicates[..duplicates.len().min(max_rows)].concat()
        + &format_truncation_note(duplicates.len(), max_rows));
    text + &format!(
        "{} of {} clips have faults",
        clips.iter().filter(|clip| clip.has_artifacts()).count(),
        clips.len()
    )
}

fn format_truncation_note(count: usize, max_rows: usize) -> String {
    if count > max_rows {
        format!("  and {} more, which --top {count} lists\n", count - max_rows)
    } else {
        String::new()
    }
}
