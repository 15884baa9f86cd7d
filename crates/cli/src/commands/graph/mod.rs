//! `gambol graph`

mod build;
mod export;
mod info;
mod library;

mod report;
mod text;
mod transitions;

use gambol::Context;

use crate::console::Console;

/// Build and inspect motion graphs
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gambol graph build data/ -o samples.gambol")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
#[allow(clippy::large_enum_variant)]
enum Command {
    Build(build::Args),
    Info(info::Args),
    Report(report::Args),
    Export(export::Args),
    Transitions(transitions::Args),
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        match self.command {
            Command::Build(args) => args.run(context, console),
            Command::Info(args) => args.run(context, console),
            Command::Report(args) => args.run(context, console),
            Command::Export(args) => args.run(context, console),
            Command::Transitions(args) => args.run(context, console),
        }
    }
}
