//! `gambol retarget`

use std::path::PathBuf;

use gambol::motion::{Axis, Unit};
use gambol::{Context, RetargetOptions};

use crate::console::Console;
use crate::input::{BatchArgs, ContactsArgs, InputArgs, build_hints};

/// Retarget clips to another character's skeleton
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gambol retarget data/walk.bvh --to docs/examples/dwarf.bvh -o walk.bvh\n  \
                        gambol retarget capture/ --to hero.glb -o hero/ --format glb"
)]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    contacts: ContactsArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Target character", about = None, long_about = None)]
struct TargetArgs {
    /// Any file with the target skeleton; a glTF result keeps its meshes
    #[arg(long, value_name = "RIG")]
    to: PathBuf,
    /// Joint map from the source to the target, which overrides the automatic mapping
    #[arg(long, value_name = "FILE.toml")]
    map: Option<PathBuf>,
    /// Write the joint map of the first clip, to inspect or edit
    #[arg(long, value_name = "FILE.toml")]
    map_out: Option<PathBuf>,
    /// As --rig, for the target
    #[arg(long, value_name = "FILE")]
    to_rig: Option<PathBuf>,
    /// As --units, for the target
    #[arg(long, value_name = "UNIT")]
    to_units: Option<Unit>,
    /// As --up, for the target
    #[arg(long, value_name = "AXIS")]
    to_up: Option<Axis>,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let TargetArgs { to, map, map_out, to_rig, to_units, to_up } = self.target;
        let target_hints = build_hints(context, to_units, to_up, to_rig.as_deref())?;
        let options = RetargetOptions { target: to, target_hints, map, map_output: map_out };
        let batch = self.batch.into_options(self.input.build_open_options_with(context, &self.contacts)?);
        let report = context.retarget_files(&batch, &options)?;
        let target = options.target.display();
        console.print_result(&report.items, || match (&report.items[..], report.input_count()) {
            ([clip], 1) => format!("{}: {} frames on {target}", clip.output, clip.frame_count),
            (clips, input_count) => {
                format!("retargeted {} of {input_count} clips onto {target}", clips.len())
            }
        });
        Ok(())
    }
}
