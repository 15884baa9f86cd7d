//! `gambol walk`

mod constraints;

use std::path::PathBuf;

use anyhow::anyhow;
use gambol::graph::{ConstraintResult, ErrorUnit};
use gambol::{Context, WalkOptions, WalkReport};

use self::constraints::ConstraintArgs;
use crate::console::Console;
use crate::input::ContactsArgs;

/// Synthesize motion from a graph: a random walk, or one planned to satisfy constraints
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gambol walk samples.gambol --seconds 60 --seed 1 -o walk.bvh\n  \
    gambol walk samples.gambol --via 3m,4m --end 0,8m --end-heading 90 -o walk.glb")]
pub struct Args {
    /// Graph file from `gambol graph build`
    #[arg(value_name = "GRAPH")]
    graph: PathBuf,
    /// Output file; its extension selects the format
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Duration [default: 30, or the duration of the route or the timeline]
    #[arg(long, value_name = "N", value_parser = parse_seconds)]
    seconds: Option<f32>,
    /// Random seed; equal seeds give identical walks
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Also write a table with the source clip and time of every frame
    #[arg(long, value_name = "FILE.csv")]
    trace: Option<PathBuf>,
    /// Write the best walk found even if it violates a requirement
    #[arg(long)]
    best_effort: bool,
    #[command(flatten)]
    contacts: ContactsArgs,
    #[command(flatten)]
    constraints: ConstraintArgs,
}

pub fn parse_seconds(text: &str) -> Result<f32, String> {
    let seconds = gambol::formats::text::parse_number(text.trim().trim_end_matches('s'))
        .filter(|&value| value > 0.0 && value < 1e9);
    seconds.map(|seconds| seconds as f32).ok_or("expected a positive number of seconds".into())
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let options = WalkOptions {
            seed: self.seed,
            seconds: self.seconds,
            contacts: self.contacts.contacts,
            best_effort: self.best_effort,
            ..self.constraints.into_options()
        };
        let result = context.walk_file(&self.graph, &options, &self.output, self.trace.as_deref());
        let report = result.map_err(|error| match &error {
            gambol::Error::UnmetConstraints(unmet) => anyhow!("{error}{}", format_constraint_results(unmet)),
            _ => error.into(),
        })?;
        console.print_output_result(&self.output, &report, || {
            let WalkReport { seconds, transition_count, clip_count, constraints, .. } = &report;
            let (path, results) = (self.output.display(), format_constraint_results(constraints));
            format!(
                "{path}: {seconds:.1} s from {clip_count} clips, with {transition_count} transitions{results}"
            )
        });
        Ok(())
    }
}

fn format_constraint_results(results: &[ConstraintResult]) -> String {
    results.iter().map(|result| format!("\n{}", format_constraint_result(result))).collect()
}

fn format_constraint_result(result: &ConstraintResult) -> String {
    let format_quantity = |value: f32| match result.unit {
        ErrorUnit::Metres => format!("{:.1} cm", 100.0 * value),
        ErrorUnit::Degrees => format!("{value:.1} degrees"),
        ErrorUnit::Seconds => format!("{value:.2} s"),
        ErrorUnit::Fraction => format!("{:.0}%", 100.0 * value),
    };
    let line = format!("{}: error {}", result.constraint, format_quantity(result.error));
    if result.is_met {
        format!("  met     {line}")
    } else {
        format!("  missed  {line}, tolerance {}", format_quantity(result.tolerance))
    }
}
