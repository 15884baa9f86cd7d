//! The transformation options of `convert`.

use std::path::PathBuf;

use gambol::Context;
use gambol::edit::convert::{ChannelSet, ConvertOptions, Rename, RestPose, RootMotion, RotationOrder};
use gambol::motion::{Axis, Time, Unit};

use crate::input::{InputArgs, parse_frame_rate};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct TransformArgs {
    /// First frame to keep, such as 1.5s or 45f
    #[arg(long, value_name = "TIME", help_heading = "Time")]
    pub start: Option<Time>,
    /// Last frame to keep
    #[arg(long, value_name = "TIME", help_heading = "Time")]
    pub end: Option<Time>,
    /// Split one take into clips, using a table with the columns name,start,end
    #[arg(long, value_name = "FILE", conflicts_with_all = ["start", "end"], help_heading = "Time")]
    pub split: Option<PathBuf>,
    /// Drop frame 0 if it is a synthetic rest pose
    #[arg(long, help_heading = "Time")]
    drop_rest_frame: bool,
    /// Resample to this frame rate, preserving the duration (to correct a wrong rate, use --source-rate)
    #[arg(long, value_parser = parse_frame_rate, help_heading = "Time")]
    fps: Option<f64>,

    /// Output length unit: mm, cm, in, cmu, dm or m
    #[arg(long, value_name = "UNIT", help_heading = "Space")]
    to_units: Option<Unit>,
    /// Output up axis: x, y or z
    #[arg(long, value_name = "AXIS", help_heading = "Space")]
    to_up: Option<Axis>,
    /// Scale the skeleton and its root motion by this factor
    #[arg(long, value_name = "FACTOR", value_parser = parse_scale_factor, help_heading = "Space")]
    scale: Option<f32>,
    /// Swap left and right
    #[arg(long, help_heading = "Space")]
    mirror: bool,
    /// Start at the origin, facing forward
    #[arg(long, help_heading = "Space")]
    origin: bool,
    /// Extract or strip the root motion (horizontal displacement and yaw)
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = "Space")]
    root_motion: Option<RootMotionArg>,
    /// Cutoff period of the root motion; faster sway stays in the body [default: 1.25s]
    #[arg(long, value_name = "TIME", requires = "root_motion", help_heading = "Space")]
    root_smoothing: Option<Time>,

    /// Remove joints and their descendants; * is a wildcard
    #[arg(long, value_name = "JOINTS", value_delimiter = ',', help_heading = "Skeleton")]
    drop: Vec<String>,
    /// Remove joints, preserving the world motion of their descendants
    #[arg(long, value_name = "JOINTS", value_delimiter = ',', help_heading = "Skeleton")]
    dissolve: Vec<String>,
    /// Rename joints, as in Hips=pelvis or 'mixamorig:*=*'
    #[arg(long, value_name = "OLD=NEW", value_delimiter = ',', value_parser = parse_rename)]
    #[arg(help_heading = "Skeleton")]
    rename: Vec<Rename>,
    /// Rename joints using a table with the columns old,new
    #[arg(long, value_name = "FILE", help_heading = "Skeleton")]
    rename_table: Option<PathBuf>,
    /// New rest pose (zero rotations): t-pose, a frame such as 0f, or the first frame of a file
    #[arg(long, value_name = "POSE", help_heading = "Skeleton")]
    rest_pose: Option<String>,
    /// Channel set of each joint
    #[arg(long, value_name = "SET", ignore_case = true, help_heading = "Skeleton")]
    channels: Option<ChannelsArg>,
    /// Euler order of the rotation channels, such as ZXY
    #[arg(long, value_name = "AXES", help_heading = "Skeleton")]
    rotation_order: Option<RotationOrder>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum RootMotionArg {
    /// Transfer it to a root joint on the ground
    Extract,
    /// Remove it, so that the body moves in place
    Strip,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ChannelsArg {
    /// Only the channels that the motion uses
    Minimal,
    /// Three rotations per joint, and positions on roots and translating joints
    #[value(name = "usual")]
    Standard,
    /// Three positions and three rotations per joint
    Full,
}

fn parse_scale_factor(text: &str) -> Result<f32, &'static str> {
    let number = gambol::formats::text::parse_number(text).filter(|number| (1e-6..=1e6).contains(number));
    number.map(|number| number as f32).ok_or("expected a number between 0.000001 and 1000000")
}

fn parse_rename(text: &str) -> Result<Rename, &'static str> {
    let names = text.split_once('=').map(|(from, to)| (from.trim(), to.trim()));
    let (from, to) = names
        .filter(|(from, to)| !from.is_empty() && !to.is_empty())
        .ok_or("expected OLD=NEW; for a table, use --rename-table")?;
    Ok(Rename { from: from.into(), to: to.into(), is_optional: false })
}

impl TransformArgs {
    pub fn build_convert_options(
        &self,
        context: &Context,
        input: &InputArgs,
    ) -> anyhow::Result<ConvertOptions> {
        let mut renames = self.rename.clone();
        if let Some(table) = &self.rename_table {
            renames.extend(gambol::files::read_renames(context.files(), table)?);
        }
        let defaults = ConvertOptions::default();
        Ok(ConvertOptions {
            mirror: self.mirror,
            rest_pose: self
                .rest_pose
                .as_deref()
                .map(|text| parse_rest_pose(context, text, input))
                .transpose()?,
            drop_rest_frame: self.drop_rest_frame,
            frame_rate: self.fps,
            origin: self.origin,
            root_motion: self.root_motion.map(|mode| match mode {
                RootMotionArg::Extract => RootMotion::Extract,
                RootMotionArg::Strip => RootMotion::Strip,
            }),
            root_smoothing: self.root_smoothing.unwrap_or(defaults.root_smoothing),
            drop: self.drop.clone(),
            dissolve: self.dissolve.clone(),
            renames,
            channels: self.channels.map(|set| match set {
                ChannelsArg::Minimal => ChannelSet::Minimal,
                ChannelsArg::Standard => ChannelSet::Standard,
                ChannelsArg::Full => ChannelSet::Full,
            }),
            rotation_order: self.rotation_order,
            scale: self.scale,
            unit: self.to_units,
            up: self.to_up,
        })
    }
}

fn parse_rest_pose(context: &Context, text: &str, input: &InputArgs) -> anyhow::Result<RestPose> {
    Ok(match text.parse() {
        Ok(time) => RestPose::AtTime(time),
        Err(_) if text.replace('-', "").eq_ignore_ascii_case("tpose") => RestPose::TPose,
        Err(_) if text.contains('.') => {
            RestPose::FromTake(Box::new(context.load_take(text, &input.build_open_options(context)?)?))
        }
        Err(_) => {
            anyhow::bail!("invalid --rest-pose {text:?}: expected t-pose, a frame such as 0f, or a file")
        }
    })
}
