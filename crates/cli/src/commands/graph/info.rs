//! `gambol graph info`

use std::path::PathBuf;

use gambol::Context;
use gambol::graph::Query;

use super::text::{self, Detail};
use crate::console::Console;

/// Number of labels in the transition-time table when `--label` is not given.
const DEFAULT_LABEL_COUNT: usize = 8;

/// Show a graph's coverage, connectivity and excluded motion
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gambol graph info samples.gambol --label walk --label run")]
pub struct Args {
    /// Graph file
    #[arg(value_name = "GRAPH")]
    graph: PathBuf,
    /// Label for the table of mean times between labels. May be repeated [default: the most frequent labels]
    #[arg(long = "label", value_name = "WORDS")]
    labels: Vec<Query>,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let graph = context.open_verified_graph(&self.graph)?;
        let (summary, times) =
            (graph.compute_summary()?, graph.compute_label_times(&self.labels, DEFAULT_LABEL_COUNT)?);
        let mut json = serde_json::to_value(&summary)?;
        json["label_times"] = serde_json::to_value(&times)?;
        console.print_result(&json, || {
            text::format_summary(&self.graph, &summary, Detail::Full) + &text::format_label_times(&times)
        });
        Ok(())
    }
}
