//! `gambol graph report`

use std::path::PathBuf;

use gambol::Context;

use crate::console::Console;

/// Write a single-file HTML report on a graph, with animations of its worst transitions
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gambol graph report samples.gambol -o samples.html")]
pub struct Args {
    /// Graph file
    #[arg(value_name = "GRAPH")]
    graph: PathBuf,
    /// Output HTML file [default: the graph's path with the extension .html]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let (path, byte_count) = context.write_graph_report(&self.graph, self.output.as_deref())?;
        let json = serde_json::json!({ "output": path.to_string_lossy(), "bytes": byte_count });
        console.print_result(&json, || format!("{}: {:.1} MB", path.display(), byte_count as f64 / 1e6));
        Ok(())
    }
}
