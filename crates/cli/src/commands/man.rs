//! `gambol man`

use std::path::{Path, PathBuf};

use clap_mangen::Man;
use gambol::Context;

use crate::console::Console;

/// Print the man page, or write one for every command
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gambol man | man -l -\n  gambol man -o ~/.local/share/man/man1")]
pub struct Args {
    /// Output directory for all pages
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, root: clap::Command, context: &Context, console: &Console) -> anyhow::Result<()> {
        let mut root = root.disable_help_subcommand(true);
        root.build();
        let Some(directory) = self.output else {
            console.print(render_page(&root)?);
            return Ok(());
        };
        let page_count = save_pages(context, &root, &directory)?;
        console.print_result(&serde_json::json!({ "pages": page_count }), || {
            format!("{}: {page_count} pages", directory.display())
        });
        Ok(())
    }
}

fn render_page(command: &clap::Command) -> anyhow::Result<String> {
    let mut roff = Vec::new();
    Man::new(command.clone()).render(&mut roff)?;
    Ok(String::from_utf8(roff)?)
}

fn save_pages(context: &Context, command: &clap::Command, directory: &Path) -> anyhow::Result<usize> {
    context
        .files()
        .create_output(directory.join(Man::new(command.clone()).get_filename()))?
        .save_bytes(render_page(command)?)?;
    command
        .get_subcommands()
        .try_fold(1, |page_count, subcommand| Ok(page_count + save_pages(context, subcommand, directory)?))
}
