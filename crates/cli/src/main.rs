//! The `gambol` binary: argument parsing, progress and diagnostics.

mod allocator;
mod blending;
mod commands;
mod console;

mod effects;
#[cfg(test)]
mod help_tests;
mod input;
mod option_names;
mod quality_report;
mod signals;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser, Subcommand};
use gambol::Context;

use crate::console::{Console, ConsoleArgs};

/// Convert, clean and edit motion capture, and build motion graphs.
#[derive(Parser)]
#[command(name = "gambol", version, max_term_width = 110)]
#[command(after_help = "Examples:\n  gambol info data/\n  gambol convert data/walk.bvh -o walk.glb")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    console: ConsoleArgs,
}

#[derive(Subcommand)]
#[command(defer = true)]
#[allow(clippy::large_enum_variant)]
enum Command {
    Adjust(commands::adjust::Args),
    Blend(commands::blend::Args),
    Check(commands::check::Args),
    Clean(commands::clean::Args),
    Completions(commands::completions::Args),
    Convert(commands::convert::Args),
    Demo(commands::demo::Args),
    Gait(commands::gait::Args),
    Graph(commands::graph::Args),
    Info(commands::info::Args),
    Join(commands::join::Args),
    Keys(commands::keys::Args),
    Loop(commands::looping::Args),
    Man(commands::man::Args),
    Render(commands::render::Args),
    Retarget(commands::retarget::Args),
    Simulate(commands::simulate::Args),
    #[cfg(feature = "viewer")]
    View(commands::view::Args),
    Walk(commands::walk::Args),
}

impl Command {
    fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        match self {
            Self::Adjust(args) => args.run(context, console),
            Self::Blend(args) => args.run(context, console),
            Self::Check(args) => args.run(context, console),
            Self::Clean(args) => args.run(context, console),
            Self::Completions(args) => args.run(Cli::command(), console),
            Self::Convert(args) => args.run(context, console),
            Self::Demo(args) => args.run(context, console),
            Self::Gait(args) => args.run(context, console),
            Self::Graph(args) => args.run(context, console),
            Self::Info(args) => args.run(context, console),
            Self::Join(args) => args.run(context, console),
            Self::Keys(args) => args.run(context, console),
            Self::Loop(args) => args.run(context, console),
            Self::Man(args) => args.run(Cli::command(), context, console),
            Self::Render(args) => args.run(context, console),
            Self::Retarget(args) => args.run(context, console),
            Self::Simulate(args) => args.run(context, console),
            #[cfg(feature = "viewer")]
            Self::View(args) => args.run(context, console),
            Self::Walk(args) => args.run(context, console),
        }
    }
}

/// Defines only the requested command, which saves a tenth of a short run. Help and errors list the others too.
fn parse_arguments() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let mut command = Cli::command();
        command.build();
        command.try_get_matches().err().unwrap_or(error).exit()
    })
}

fn main() -> ExitCode {
    let cli = parse_arguments();
    let console = Arc::new(Console::new(cli.console));
    let context = Context::new(console.clone());
    signals::discard_temporary_files_on_termination(context.files().clone());
    if let Err(error) = cli.command.run(&context, &console) {
        console.error(error);
    }
    console.exit_code()
}
