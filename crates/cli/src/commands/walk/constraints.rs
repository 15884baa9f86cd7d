//! The spatial and label constraints of `gambol walk`.

use std::path::PathBuf;
use std::str::FromStr;

use gambol::graph::ClipTimeRange;
use gambol::{Length, WalkOptions, Waypoint};

/// Spatial and label constraints. Positions are on the ground plane: x,z, or x,y for Z-up clips.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Constraints", about = None, long_about = None)]
pub struct ConstraintArgs {
    /// Use only motion whose label matches these words, such as walk or "run not back". Repeat to allow more
    /// labels
    #[arg(long = "label", value_name = "WORDS")]
    labels: Vec<String>,
    /// Sequence of labels with optional durations, such as "walk 5s, run 3s, crouch, then stand"
    #[arg(long, value_name = "STAGES")]
    timeline: Option<String>,
    /// Start position of the body's centre: x,z, or x,y for Z-up clips [default: the path's start, or 0,0]
    #[arg(long, value_name = "X,Z", allow_hyphen_values = true)]
    start: Option<Lengths<2>>,
    /// Initial heading, in degrees to the left of +Z (of -Y for Z-up clips)
    #[arg(long, value_name = "DEGREES", allow_hyphen_values = true)]
    heading: Option<f32>,
    /// Table of x,z points that the body's centre follows in order
    #[arg(long, value_name = "FILE.csv")]
    path: Option<PathBuf>,
    /// Waypoint, with an optional arrival time: 2m,5m or 2m,5m@4s. May be repeated
    #[arg(long = "via", value_name = "X,Z[@TIME]", allow_hyphen_values = true, value_parser = parse_waypoint)]
    waypoints: Vec<Waypoint>,
    /// End position
    #[arg(long, value_name = "X,Z", allow_hyphen_values = true)]
    end: Option<Lengths<2>>,
    /// Final heading
    #[arg(long, value_name = "DEGREES", allow_hyphen_values = true)]
    end_heading: Option<f32>,
    /// Final pose, as a time in one of the graph's clips: stand@1s
    #[arg(long, value_name = "CLIP@TIME")]
    end_pose: Option<ClipTimeRange>,
    /// Circular obstacle. May be repeated
    #[arg(long = "avoid-circle", value_name = "X,Z,RADIUS", allow_hyphen_values = true)]
    circles: Vec<Lengths<3>>,
    /// Box obstacle, given by two opposite corners. May be repeated
    #[arg(long = "avoid-box", value_name = "X,Z,X,Z", allow_hyphen_values = true)]
    boxes: Vec<Lengths<4>>,
    /// Target speed as a distance per second, such as 1.4m [default: the graph's typical walking speed]
    #[arg(long, value_name = "LENGTH", value_parser = parse_speed)]
    speed: Option<Length>,
}

/// A comma-separated list of `N` lengths.
#[derive(Clone, Copy, Debug)]
struct Lengths<const N: usize>([Length; N]);

impl<const N: usize> FromStr for Lengths<N> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lengths = text
            .split(',')
            .map(str::parse)
            .collect::<Result<Vec<Length>, _>>()
            .map_err(|error| error.to_string())?;
        lengths.try_into().map(Self).map_err(|_| format!("expected {N} comma-separated lengths"))
    }
}

fn parse_waypoint(text: &str) -> anyhow::Result<Waypoint> {
    let (position, time) =
        text.split_once('@').map_or((text, None), |(position, time)| (position, Some(time)));
    let Lengths(position) = position.parse().map_err(anyhow::Error::msg)?;
    Ok(Waypoint { position, time: time.map(str::parse).transpose()? })
}

fn parse_speed(text: &str) -> anyhow::Result<Length> {
    Ok(text.trim_end_matches("/s").parse()?)
}

impl ConstraintArgs {
    /// Builds the options of a walk. Those that are not constraints keep their defaults.
    pub fn into_options(self) -> WalkOptions {
        WalkOptions {
            labels: self.labels,
            timeline: self.timeline,
            start: self.start.map(|start| start.0),
            start_heading: self.heading,
            path: self.path,
            waypoints: self.waypoints,
            end: self.end.map(|end| end.0),
            end_heading: self.end_heading,
            end_pose: self.end_pose,
            circles: self.circles.into_iter().map(|circle| circle.0).collect(),
            boxes: self.boxes.into_iter().map(|corners| corners.0).collect(),
            speed: self.speed,
            ..WalkOptions::default()
        }
    }
}
