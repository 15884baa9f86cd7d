//! Arguments shared by the commands that read clips.

use std::path::{Path, PathBuf};

use gambol::formats::bvh::PositionMode;
use gambol::motion::{Axis, Clip, Hints, Unit};
use gambol::{BatchOptions, Context, Format, OpenOptions};

/// Options for reading clips.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Input", about = None, long_about = None)]
pub struct InputArgs {
    /// Length unit of the input: mm, cm, in, cmu, dm or m [default: inferred from the skeleton]
    #[arg(long, value_name = "UNIT")]
    units: Option<Unit>,
    /// Up axis of the input: x, y or z [default: inferred from the skeleton]
    #[arg(long, value_name = "AXIS")]
    up: Option<Axis>,
    /// TOML file that overrides the pelvis, head and limbs detected by the rig analysis
    #[arg(long, value_name = "FILE")]
    rig: Option<PathBuf>,
    /// ASF file for AMC motion, or the clip or rig to fit joint positions to [default: the ASF file in the
    /// motion's directory; a SMPL-style hierarchy]
    #[arg(long, value_name = "FILE")]
    skeleton: Option<PathBuf>,
    /// Override the frame rate stored in the input
    #[arg(long, value_name = "FPS", value_parser = parse_frame_rate)]
    source_rate: Option<f64>,
    /// Whether a BVH position channel replaces its joint's OFFSET or is added to it
    #[arg(long, value_name = "RULE", default_value = "replace", ignore_case = true)]
    positions: PositionModeArg,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum PositionModeArg {
    Replace,
    Add,
}

/// Parses a frame rate, as an argument's `value_parser`.
pub fn parse_frame_rate(text: &str) -> Result<f64, String> {
    let number = gambol::formats::text::parse_number(text.to_lowercase().trim_end_matches("fps").trim());
    Clip::check_frame_rate(number.ok_or("expected a frame rate, such as 30")?)
        .map_err(|error| error.to_string())
}

impl InputArgs {
    /// Builds the file-opening options, and reads the rig file.
    pub fn build_open_options(&self, context: &Context) -> anyhow::Result<OpenOptions> {
        let positions = match self.positions {
            PositionModeArg::Replace => PositionMode::Replace,
            PositionModeArg::Add => PositionMode::Add,
        };
        let hints = build_hints(context, self.units, self.up, self.rig.as_deref())?;
        let skeleton = self.skeleton.clone();
        Ok(OpenOptions { positions, frame_rate: self.source_rate, skeleton, hints, ..OpenOptions::default() })
    }

    /// As [`Self::build_open_options`], with the table of `contacts`.
    pub fn build_open_options_with(
        &self,
        context: &Context,
        contacts: &ContactsArgs,
    ) -> anyhow::Result<OpenOptions> {
        Ok(OpenOptions { contacts: contacts.contacts.clone(), ..self.build_open_options(context)? })
    }
}

/// Builds the overrides of a rig analysis, and reads the `rig` file.
pub fn build_hints(
    context: &Context,
    unit: Option<Unit>,
    up: Option<Axis>,
    rig: Option<&Path>,
) -> anyhow::Result<Hints> {
    Ok(Hints {
        unit,
        up,
        rig: rig.map(|path| context.files().read_toml(path)).transpose()?.unwrap_or_default(),
    })
}

/// The source of foot contacts.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ContactsArgs {
    /// Foot contact table that replaces contact detection; `check --contacts-out` writes one
    #[arg(long, value_name = "FILE.csv")]
    pub contacts: Option<PathBuf>,
}

/// The inputs and output of a command that writes one clip per input clip.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct BatchArgs {
    /// Clip files, and directories to search recursively
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Output file, whose extension selects the format, or output directory, which mirrors the input tree. A
    /// glTF file holds any number of clips
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Format of the files in an output directory, as an extension [default: the format of each input]
    #[arg(long, value_name = "EXT", value_parser = parse_format)]
    format: Option<Format>,
}

fn parse_format(text: &str) -> Result<Format, String> {
    let format = Format::from_path(&Path::new("clip").with_extension(text.trim_start_matches('.')));
    format.filter(|format| format.can_write()).ok_or_else(|| {
        format!("the supported output formats are {}", Format::list_extensions(Format::can_write))
    })
}

impl BatchArgs {
    /// Builds the options of a batch whose inputs are read with `open`.
    pub fn into_options(self, open: OpenOptions) -> BatchOptions {
        BatchOptions { inputs: self.paths, output: self.output, format: self.format, open }
    }
}
