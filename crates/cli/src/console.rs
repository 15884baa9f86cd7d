//! All console output, and the exit code that results from it.
//!
//! Results go to stdout, everything else to stderr. Use this instead of `println!`, which panics on a closed
//! pipe and corrupts the progress bar.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Mutex, PoisonError};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use gambol::files::{self, ErrorKind};
use gambol::formats::Diagnostic;
use gambol::{Observer, Warning};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::option_names::replace_option_names;

const EXIT_ARTIFACTS_FOUND: u8 = 1;
const EXIT_ERROR: u8 = 2;
const PROGRESS_STEP_COUNT: u64 = 1000;

/// Console output options.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "Console output", about = None, long_about = None)]
pub struct ConsoleArgs {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Suppress progress, notes and warnings
    #[arg(short, long, global = true)]
    quiet: bool,
}

/// A report, and the path of the file that it describes.
#[derive(Serialize)]
pub struct ReportWithOutput<'a, T> {
    pub output: Option<String>,
    #[serde(flatten)]
    pub report: &'a T,
}

/// Thread-safe access to stdout, stderr and the progress bars.
pub struct Console {
    args: ConsoleArgs,
    progress_bars: MultiProgress,
    /// The bar of each running stage.
    stages: Mutex<HashMap<String, ProgressBar>>,
    exit_code: AtomicU8,
}

impl Console {
    pub fn new(args: ConsoleArgs) -> Self {
        let target = if args.quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self {
            args,
            progress_bars: MultiProgress::with_draw_target(target),
            stages: Mutex::default(),
            exit_code: AtomicU8::new(0),
        }
    }

    /// Whether `--json` was given.
    pub fn is_json(&self) -> bool {
        self.args.json
    }

    /// Prints a command's result: `json` with `--json`, and `text` otherwise.
    pub fn print_result<T: Display>(&self, json: &impl Serialize, text: impl FnOnce() -> T) {
        if !self.args.json {
            return self.print(text());
        }
        match serde_json::to_string_pretty(json) {
            Ok(json) => self.print(json),
            Err(error) => self.error(error),
        }
    }

    /// As [`Self::print_result`], with `output` added to the keys of `report`.
    pub fn print_output_result<T: Display>(
        &self,
        output: &Path,
        report: &impl Serialize,
        text: impl FnOnce() -> T,
    ) {
        self.print_result(&ReportWithOutput { output: Some(output.display().to_string()), report }, text);
    }

    /// Prints lines on stdout. A broken pipe is ignored.
    pub fn print(&self, text: impl Display) {
        let text = format!("{}\n", text.to_string().trim_end_matches('\n'));
        let write_result = self.progress_bars.suspend(|| io::stdout().write_all(text.as_bytes()));
        if let Some(error) = write_result.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.error(anyhow::anyhow!("cannot print the result: {error}"));
        }
    }

    /// Prints an informational message on stderr.
    pub fn note(&self, text: impl Display) {
        if !self.args.quiet {
            self.print_to_stderr(text);
        }
    }

    /// Prints an error and sets the exit code to 2. The command may continue.
    pub fn error(&self, error: impl Into<anyhow::Error>) {
        self.print_error(error.into().as_ref());
    }

    /// Sets the exit code to 1, unless an error sets it to 2.
    pub fn set_artifacts_found(&self) {
        self.exit_code.fetch_max(EXIT_ARTIFACTS_FOUND, Ordering::Relaxed);
    }

    pub fn exit_code(&self) -> ExitCode {
        self.exit_code.load(Ordering::Relaxed).into()
    }

    fn print_error(&self, error: &(dyn std::error::Error + 'static)) {
        self.exit_code.fetch_max(EXIT_ERROR, Ordering::Relaxed);
        let file_error = match error.downcast_ref() {
            Some(gambol::Error::File(error)) => Some(error),
            _ => error.downcast_ref(),
        };
        self.print_to_stderr(match file_error {
            Some(files::Error { path, kind: ErrorKind::Content(diagnostic) }) => {
                render_diagnostic(Level::ERROR, path, diagnostic)
            }
            _ => render_diagnostic(Level::ERROR, Path::new(""), &Diagnostic::new(format_error_chain(error))),
        });
    }

    /// Creates a progress bar that is cleared when dropped.
    fn create_progress_bar(&self, label: &str) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} [{bar:30}] {percent}%, {eta} left");
        let bar = ProgressBar::with_draw_target(Some(PROGRESS_STEP_COUNT), ProgressDrawTarget::hidden())
            .with_style(style.expect("the template is valid").progress_chars("=> "))
            .with_message(label.to_owned())
            .with_finish(ProgressFinish::AndClear);
        self.progress_bars.add(bar)
    }

    fn print_to_stderr(&self, text: impl Display) {
        // A failed write to stderr cannot be reported.
        _ = self.progress_bars.suspend(|| io::stderr().write_all(format!("{text}\n").as_bytes()));
    }
}

impl Observer for Console {
    fn on_progress(&self, stage: &str, fraction: f32) {
        if self.progress_bars.is_hidden() {
            return;
        }
        let mut stages = self.stages.lock().unwrap_or_else(PoisonError::into_inner);
        if fraction < 1.0 {
            let bar = stages.entry(stage.to_owned()).or_insert_with(|| self.create_progress_bar(stage));
            bar.set_position((fraction * PROGRESS_STEP_COUNT as f32) as u64);
        } else {
            stages.remove(stage);
        }
    }

    fn on_warning(&self, warning: &Warning) {
        self.note(render_diagnostic(Level::WARNING, &warning.path, &warning.diagnostic));
    }

    fn on_input_error(&self, error: &gambol::Error) {
        self.print_error(error);
    }
}

/// Formats an error with its causes, omitting those that the message already contains.
fn format_error_chain(error: &(dyn std::error::Error + 'static)) -> String {
    let append_cause = |message: String, cause: String| {
        if message.contains(&cause) { message } else { format!("{message}: {cause}") }
    };
    anyhow::Chain::new(error).map(ToString::to_string).reduce(append_cause).unwrap_or_default()
}

/// Renders `file:line: message`, followed by the source excerpt and the help text. `path` may be empty.
fn render_diagnostic(level: Level<'_>, path: &Path, diagnostic: &Diagnostic) -> String {
    let line = diagnostic.line().map_or_default(|line| format!(":{line}"));
    let origin = if path.is_empty() { String::new() } else { format!("{}{line}: ", path.display()) };
    let mut group = Group::with_title(
        level.primary_title(format!("{origin}{}", replace_option_names(&diagnostic.message))),
    );
    if let Some(location) = &diagnostic.location {
        let snippet = Snippet::source(&location.excerpt).line_start(location.line);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(location.span.clone())));
    }
    if let Some(help) = &diagnostic.help {
        group = group.element(Level::HELP.message(replace_option_names(help)));
    }
    let has_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    if has_colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}
