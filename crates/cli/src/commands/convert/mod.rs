//! `gambol convert`

mod options;

use gambol::{Context, Ranges, TimeRange};

use self::options::TransformArgs;
use super::info::round_frame_rate;
use crate::console::Console;
use crate::input::{BatchArgs, ContactsArgs, InputArgs};

/// Change the format, length, frame rate, units, joints or root motion of clips
///
/// Without options, the motion is unchanged and no frame is dropped.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gambol convert data/walk.bvh -o walk.glb
  gambol convert data/walk.bvh --start 1s --end 3s --fps 60 --mirror -o part.bvh
  gambol convert data/ --origin -o library.glb
  gambol convert data/ --to-units m --to-up z --root-motion extract -o converted/")]
pub struct Args {
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    contacts: ContactsArgs,
    #[command(flatten)]
    transforms: TransformArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let options = self.transforms.build_convert_options(context, &self.input)?;
        let TransformArgs { start, end, split, .. } = self.transforms;
        let ranges = split.map_or(Ranges::Trim(TimeRange { start, end }), Ranges::Split);
        let batch = self.batch.into_options(self.input.build_open_options_with(context, &self.contacts)?);
        let report = context.convert_files(&batch, &ranges, &options)?;
        if report.items.is_empty() && !console.is_json() {
            return Ok(());
        }
        let json = serde_json::json!({ "written": report.items, "failed": report.errors.len() });
        console.print_result(&json, || match (&report.items[..], report.input_count()) {
            ([clip], 1) => format!(
                "{}: {} frames at {} fps",
                clip.output,
                clip.frame_count,
                round_frame_rate(clip.frame_rate)
            ),
            (clips, input_count) => {
                format!("{}: {} of {input_count} clips written", batch.output.display(), clips.len())
            }
        });
        Ok(())
    }
}
