//! `gambol adjust`

use std::path::PathBuf;

use gambol::edit::adjust::{Balance, Edits, FootMode, Hold, Pin};
use gambol::edit::ik::settings::SettingError;
use gambol::{AdjustReport, ConstraintReport, Context, Time, TimeRange, format_constraint_labels};

use crate::console::Console;
use crate::input::{ContactsArgs, InputArgs};

/// Edit a clip to satisfy spacetime constraints, smoothly and without footskate
#[derive(clap::Args)]
#[command(after_help = "\
A TIME is 45f, 1.5s or an interval such as 1s..2s. X,Y,Z are in the clip's own units and axes.
JOINT[X,Y,Z] is a point in the joint's local frame, such as a racket's head.

Examples:
  gambol adjust data/walk.bvh --move RightHand@45f=0,40,20 --radius 0.6s -o reach.bvh
  gambol adjust data/stand.bvh --edits data/examples/racket.toml -o racket.bvh")]
pub struct Args {
    /// Input clip
    clip: PathBuf,
    /// Output file; its extension selects the format
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Constrain a joint to a world position
    #[arg(long, value_name = "JOINT@TIME=X,Y,Z", value_parser = Pin::parse_position)]
    pin: Vec<Pin>,
    /// Offset a joint from its current position
    #[arg(long = "move", value_name = "JOINT@TIME=X,Y,Z", value_parser = Pin::parse_move)]
    shift: Vec<Pin>,
    /// Constrain a joint to a world rotation, in degrees
    #[arg(long, value_name = "JOINT@TIME=X,Y,Z", value_parser = Pin::parse_rotation)]
    orient: Vec<Pin>,
    /// Rotate a joint from its current orientation, in degrees about the world axes
    #[arg(long, value_name = "JOINT@TIME=X,Y,Z", value_parser = Pin::parse_turn)]
    turn: Vec<Pin>,
    /// Keep a joint stationary over an interval
    #[arg(long, value_name = "JOINT@FROM..TO")]
    hold: Vec<Hold>,
    /// Keep the centre of mass over the planted feet; `..` is the whole clip
    #[arg(long, value_name = "FROM..TO")]
    balance: Vec<TimeRange>,
    /// TOML file of constraints; those on the command line are added to it
    #[arg(long, value_name = "FILE.toml")]
    edits: Option<PathBuf>,
    /// Time before and after a constraint within which the motion may change [default: 0.6s]
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    radius: Option<Time>,
    /// Behaviour of unconstrained feet [default: paths]
    #[arg(long, value_name = "RULE", ignore_case = true)]
    feet: Option<FootModeArg>,
    #[command(flatten)]
    contacts: ContactsArgs,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FootModeArg {
    /// Preserve their trajectories, in stance and in swing
    Paths,
    /// Lock them in stance, and let them follow the body in swing
    Planted,
    /// Let them follow the body
    Free,
}

impl Args {
    pub fn run(self, context: &Context, console: &Console) -> anyhow::Result<()> {
        let file_edits: Edits =
            self.edits.as_ref().map(|path| context.files().read_toml(path)).transpose()?.unwrap_or_default();
        let edits = self.merge_into(file_edits.clone());
        let take =
            context.load_take(&self.clip, &self.input.build_open_options_with(context, &self.contacts)?)?;
        let output = context.files().create_clip_output(&self.output)?;
        let (take, report) = context.adjust(&take, &edits).map_err(|error| match error {
            gambol::Error::Setting(error) => self.locate_error(error, &file_edits, &edits),
            error => error.into(),
        })?;
        context.save_take(take, &output)?;
        console.print_output_result(&self.output, &report, || self.format_report(&report));
        Ok(())
    }

    /// Lists the constraints that were met. The others have had a warning.
    fn format_report(&self, AdjustReport { frame_count, constraints, .. }: &AdjustReport) -> String {
        let format_constraint =
            |ConstraintReport { constraint, distance, degrees, .. }: &ConstraintReport| match distance
                .or(*degrees)
            {
                Some(_) => format!("{constraint}: met\n"),
                None => format!("{constraint}: no foot is planted, so the constraint is inactive\n"),
            };
        let lines: Vec<String> =
            constraints.iter().filter(|report| report.is_met).map(format_constraint).collect();
        let (met_count, count) = (lines.len(), constraints.len());
        format!(
            "{}{}: {frame_count} frames, {met_count} of {count} constraints met",
            lines.concat(),
            self.output.display()
        )
    }

    fn merge_into(&self, mut edits: Edits) -> Edits {
        edits.pins.extend([&self.pin, &self.shift, &self.orient, &self.turn].into_iter().flatten().cloned());
        edits.holds.extend(self.hold.iter().cloned());
        edits.balances.extend(self.balance.iter().map(|&at| Balance { at, ..Balance::default() }));
        edits.radius = self.radius.unwrap_or(edits.radius);
        edits.feet = self
            .feet
            .map_or(edits.feet, |mode| [FootMode::Paths, FootMode::Planted, FootMode::Free][mode as usize]);
        edits
    }

    /// Attributes an error to the argument, or the location in the edits file, that caused it.
    fn locate_error(&self, error: SettingError, file_edits: &Edits, edits: &Edits) -> anyhow::Error {
        let argument = match &error.key[..] {
            [key] if key == "radius" => self.radius.map(|_| "--radius".to_owned()),
            [table, index, ..] => {
                ["pin", "hold", "balance"].iter().position(|name| name == table).and_then(|table| {
                    let index = index
                        .parse()
                        .ok()
                        .filter(|index| *index >= format_constraint_labels(file_edits)[table].len())?;
                    format_constraint_labels(edits)[table]
                        .get::<usize>(index)
                        .map(|label| format!("--{label}"))
                })
            }
            _ => None,
        };
        match (argument, &self.edits) {
            (Some(argument), _) => anyhow::anyhow!("{argument}: {error}"),
            (None, Some(path)) => gambol::files::make_error_at_key(path, &error.key, &error).into(),
            (None, None) => error.into(),
        }
    }
}
