//! `gambol demo`

use std::path::PathBuf;

use gambol::edit::gait::Sample;
use gambol::{Context, DemoReport};

use crate::console::Console;

/// Generate clips, build a motion graph from them, render a walk through it, and open the viewer
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gambol demo")]
pub struct Args {
    /// Output directory: new, empty, or from an earlier demo
    #[arg(short, long, value_name = "DIR", default_value = "gambol-demo")]
    output: PathBuf,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let report = context.run_demo(&self.output)?;
        let DemoReport { clips, graph, walk, film, transition_count, seconds } = &report;
        let [clips, graph, walk, film] = [clips, graph, walk, film].map(|path| path.display().to_string());
        let width = graph.chars().count();
        let lines = [
            "Wrote".to_owned(),
            format!(
                "  {clips:width$}  {} generated clips that stand, wave, walk, turn and run",
                Sample::ALL.len()
            ),
            format!("  {graph:width$}  their motion graph, with {transition_count} transitions"),
            format!("  {walk:width$}  {seconds:.0} s of new motion from that graph"),
            format!("  {film:width$}  that motion as an animated GIF: open it in a browser"),
            "Try next".to_owned(),
            format!("  gambol walk {} --seconds 60 --seed 7 -o wander.bvh", quote_for_shell(&graph)),
            "  gambol render wander.bvh -o wander.gif".to_owned(),
            "  gambol graph build YOUR_CLIPS/ -o mine.gambol".to_owned(),
        ];
        console.print_result(&report, || lines.join("\n"));
        #[cfg(feature = "viewer")]
        super::view::open_viewer_if_interactive(vec![report.clips, report.graph], console);
        Ok(())
    }
}

/// Quotes a path as one shell word.
fn quote_for_shell(path: &str) -> String {
    let is_plain = path.chars().all(|character| character.is_alphanumeric() || "-_./\\:".contains(character));
    if is_plain { path.to_owned() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
