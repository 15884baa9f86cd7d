//! `gambol info`

use std::fmt::Write;
use std::path::PathBuf;

use gambol::{ClipSummary, Context, JointSummary, UnitSource};

use crate::console::Console;
use crate::input::InputArgs;

/// Show the skeleton, frame rate, duration, units, up axis and rig of clips
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gambol info data/walk.bvh --joints
  gambol info data/ --json")]
pub struct Args {
    /// Clip files, and directories to search recursively
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// List every joint with its bone length and channels
    #[arg(long)]
    joints: bool,
    #[command(flatten)]
    input: InputArgs,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let report =
            context.summarise_files(&self.paths, &self.input.build_open_options(context)?, self.joints)?;
        let clips = &report.items;
        if !clips.is_empty() || console.is_json() {
            console.print_result(clips, || match report.input_count() == 1 || self.joints {
                true => clips.iter().map(format_details).collect::<Vec<_>>().join("\n"),
                false => format_clip_table(clips),
            });
        }
        Ok(())
    }
}

/// Rounds a frame rate to three decimals, enough to distinguish 29.97 from 30.
pub fn round_frame_rate(frame_rate: f64) -> f64 {
    (frame_rate * 1000.0).round() / 1000.0
}

fn format_details(clip: &ClipSummary) -> String {
    let mut text = format!("{}\n", clip.path);
    let mut write_line =
        |key: &str, value: String| _ = writeln!(text, "  {key:<16} {}", sanitize_text(&value));
    let rest_frame_note = if clip.has_rest_frame { "; frame 0 is a synthetic rest pose" } else { "" };
    write_line(
        "frames",
        format!(
            "{} at {} fps, {:.2} s{rest_frame_note}",
            clip.frame_count,
            round_frame_rate(clip.frame_rate),
            clip.seconds
        ),
    );
    write_line(
        "skeleton",
        format!(
            "{} joints, {} End Sites, {} channels",
            clip.joint_count, clip.end_site_count, clip.channel_count
        ),
    );
    let source = match clip.unit_source {
        UnitSource::Body => " (inferred from the skeleton)",
        UnitSource::Assumed => " (assumed, as the rig has no legs; see --units and --up)",
        UnitSource::Given | UnitSource::Format => "",
    };
    write_line("space", format!("{}, {} up{source}", clip.unit, clip.up));
    if let Some(height) = clip.height_metres {
        write_line("body", format!("{}, about {height:.2} m when upright", clip.body));
    }
    clip.rig.iter().for_each(|(part, joints)| write_line(part, joints.join(", ")));
    let format_label =
        |joint: &JointSummary| format!("{}{}", " ".repeat(joint.depth), sanitize_text(&joint.name));
    let width = clip.skeleton.iter().map(|joint| format_label(joint).chars().count()).max().unwrap_or(0);
    for (index, joint) in clip.skeleton.iter().enumerate() {
        let row = format!(
            "  {:width$} {:9.3} {}  {}",
            format_label(joint),
            joint.length,
            clip.unit,
            joint.channels.join(" ")
        );
        _ = writeln!(text, "{}{}", if index == 0 { "\n" } else { "" }, row.trim_end());
    }
    text
}

/// Replaces control characters in text from a file, to prevent terminal escape sequences.
fn sanitize_text(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

fn format_clip_table(clips: &[ClipSummary]) -> String {
    let mut text = String::from(" frames      fps   seconds  joints  unit  up  body       height  clip\n");
    for clip in clips {
        let ClipSummary { frame_count, seconds, joint_count, body, .. } = clip;
        let (frame_rate, unit, up) =
            (round_frame_rate(clip.frame_rate), clip.unit.to_string(), clip.up.to_string());
        let height = clip.height_metres.map_or_default(|height| format!("{height:.2} m"));
        let path = sanitize_text(&clip.path);
        _ = writeln!(
            text,
            "{frame_count:7} {frame_rate:8} {seconds:9.2} {joint_count:7}  {unit:4}  {up:2}  \
             {body:9} {height:>7}  {path}"
        );
    }
    let (frame_count, seconds) =
        clips.iter().fold((0, 0.0), |sums, clip| (sums.0 + clip.frame_count, sums.1 + clip.seconds));
    text + &format!("{frame_count:7} {:8} {seconds:9.2}  in {} clips", "", clips.len())
}
