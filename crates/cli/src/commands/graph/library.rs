//! The arguments that `graph build` and `graph transitions` share.

use std::path::PathBuf;

use gambol::graph::MetricKind;
use gambol::{Context, GraphOptions, Length, Time};

use crate::input::{ContactsArgs, InputArgs};

/// Options for preprocessing and comparing clips.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Transition search", about = None, long_about = None)]
pub struct LibraryArgs {
    /// Length of the comparison and blend window, such as 10f or 0.5s [default: 1/3 s]
    #[arg(long, value_name = "TIME")]
    window: Option<Time>,
    /// Maximum distance between similar windows, such as 3cm [default: 5cm on a body 1.7m tall]
    #[arg(long, value_name = "LENGTH")]
    threshold: Option<Length>,
    /// Distance metric: joint positions, or joint angles and their velocities
    #[arg(long, value_name = "KIND", default_value = "points", ignore_case = true)]
    metric: MetricArg,
    /// Weight of a joint in the metric, such as RightHand=3; the default joints have weight 1. May be
    /// repeated
    #[arg(long = "weight", value_name = "JOINT=W", value_parser = parse_joint_weight)]
    weights: Vec<(String, f32)>,
    /// Frame rate that clips are resampled to
    #[arg(long, value_name = "FPS", default_value = "30", value_parser = crate::input::parse_frame_rate)]
    rate: f64,
    /// The character that all clips are retargeted to; walks keep its meshes [default: the first clip's]
    #[arg(long, value_name = "CLIP", conflicts_with = "no_retarget")]
    to: Option<PathBuf>,
    /// Exclude clips with other skeletons instead of retargeting them
    #[arg(long)]
    no_retarget: bool,
    /// Keep motion on ladders, stairs and slopes
    #[arg(long)]
    keep_off_floor: bool,
    #[command(flatten)]
    contacts: ContactsArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum MetricArg {
    Points,
    Angles,
}

fn parse_joint_weight(text: &str) -> Result<(String, f32), String> {
    let parsed = text
        .rsplit_once('=')
        .and_then(|(joint, weight)| Some((joint, gambol::formats::text::parse_number(weight.trim())?)));
    parsed
        .map(|(joint, weight)| (joint.to_owned(), weight as f32))
        .ok_or("expected JOINT=WEIGHT, such as RightHand=3".into())
}

impl LibraryArgs {
    pub fn into_options(self, context: &Context, input: &InputArgs) -> anyhow::Result<GraphOptions> {
        Ok(GraphOptions {
            open: input.build_open_options_with(context, &self.contacts)?,
            character: self.to,
            frame_rate: self.rate,
            window: self.window,
            threshold: self.threshold,
            metric: match self.metric {
                MetricArg::Points => MetricKind::Points,
                MetricArg::Angles => MetricKind::Angles,
            },
            joint_weights: self.weights,
            retarget: !self.no_retarget,
            keep_off_floor: self.keep_off_floor,
            ..GraphOptions::default()
        })
    }
}
