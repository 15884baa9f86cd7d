//! `gambol completions`

use crate::console::Console;

/// Print a shell completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  gambol completions bash > ~/.local/share/bash-completion/completions/gambol"
)]
pub struct Args {
    /// Target shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self, mut root: clap::Command, console: &Console) -> anyhow::Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "gambol", &mut script);
        console.print(String::from_utf8(script)?);
        Ok(())
    }
}
