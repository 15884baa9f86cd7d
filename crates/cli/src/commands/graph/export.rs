//! `gambol graph export`

use std::path::PathBuf;

use gambol::Context;

use crate::console::Console;

/// Export a graph as DOT for Graphviz, or as JSON plus a GLB of its clips for a game engine
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gambol graph export samples.gambol -o samples.dot\n  \
    gambol graph export samples.gambol -o samples.json")]
pub struct Args {
    /// Graph file
    #[arg(value_name = "GRAPH")]
    graph: PathBuf,
    /// Output .dot file, or .json file with a .glb of the same stem [default: the graph's path with the
    /// extension .json]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let outputs = context.export_graph(&self.graph, self.output.as_deref())?;
        let paths: Vec<String> = outputs.iter().map(|output| output.display().to_string()).collect();
        console.print_result(&serde_json::json!({ "outputs": paths }), || {
            format!("wrote {}", paths.join(" and "))
        });
        Ok(())
    }
}
