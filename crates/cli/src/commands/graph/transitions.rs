//! `gambol graph transitions`

use std::path::PathBuf;

use gambol::{Context, TransitionsReport};

use super::library::LibraryArgs;
use crate::console::Console;
use crate::input::InputArgs;

/// List all pairs of similar frame windows (transition candidates)
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gambol graph transitions data/ --threshold 3cm -o pairs.csv")]
pub struct Args {
    /// Clip files, and directories to search recursively
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Output CSV file
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Compare files of one skeleton without preprocessing, with equal weights on all joints and End Sites
    #[arg(long, conflicts_with_all = ["metric", "weights", "rate", "to", "no_retarget", "keep_off_floor", "contacts"])]
    as_is: bool,
    #[command(flatten)]
    library: LibraryArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let options = self.library.into_options(context, &self.input)?;
        let report = context.find_transitions(&self.paths, &options, self.as_is, &self.output)?;
        console.print_output_result(&self.output, &report, || {
            let TransitionsReport { pair_count, window_count, threshold, unit } = report;
            let (path, centimetres) = (self.output.display(), 100.0 * threshold * unit.metres());
            format!("{path}: {pair_count} pairs within {centimetres:.1} cm, among {window_count} windows")
        });
        Ok(())
    }
}
