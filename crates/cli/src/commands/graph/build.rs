//! `gambol graph build`

use std::path::PathBuf;

use gambol::{Context, GraphOptions, Length};

use super::library::LibraryArgs;
use super::text::{self, Detail};
use crate::console::Console;
use crate::input::InputArgs;

/// Build a motion graph from clips
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gambol graph build data/ -o samples.gambol")]
pub struct Args {
    /// Clip files, and directories to search recursively
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Output graph file, ending in .gambol
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Add a mirrored copy of each clip
    #[arg(long)]
    mirror: bool,
    /// Table with the columns clip, label and optionally start and end [default: the words of the file names]
    #[arg(long, value_name = "FILE.csv")]
    labels: Option<PathBuf>,
    /// Transitions to force or forbid
    #[arg(long, value_name = "FILE.toml")]
    rules: Option<PathBuf>,
    /// Fallback distance threshold, for motion with no transition within --threshold [default: 3.6 to 6 times
    /// the threshold]
    #[arg(long, value_name = "LENGTH")]
    reach: Option<Length>,
    #[command(flatten)]
    library: LibraryArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let options = GraphOptions {
            fallback_threshold: self.reach,
            mirror: self.mirror,
            labels: self.labels,
            rules: self.rules,
            ..self.library.into_options(context, &self.input)?
        };
        let summary = context.build_graph_file(&self.paths, &options, &self.output)?.compute_summary()?;
        console.print_result(&summary, || text::format_summary(&self.output, &summary, Detail::Brief));
        Ok(())
    }
}
