//! The command-line syntax of constraints: `RightHand[0,0,40]@45f=10,120,35`.

use std::str::FromStr;

use gambol_motion::{Length, QuantityError};

use super::{Hold, Pin};
use crate::ik::settings::{Angles, Coordinates, Goal};

/// A syntax error in a constraint; the message shows the expected form.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct ShorthandError(String);

impl From<QuantityError> for ShorthandError {
    fn from(error: QuantityError) -> Self {
        Self(error.to_string())
    }
}

impl FromStr for Hold {
    type Err = ShorthandError;

    /// Parses `JOINT@FROM..TO`, or `JOINT` for the whole clip.
    fn from_str(text: &str) -> Result<Self, ShorthandError> {
        let (end_effector, at) = text.rsplit_once('@').unwrap_or((text, ".."));
        let (joint, point) = parse_end_effector(end_effector)?;
        Ok(Self { joint, point, at: at.parse()?, ..Self::default() })
    }
}

impl Pin {
    /// Parses `JOINT@TIME=X,Y,Z` as a world position.
    pub fn parse_position(text: &str) -> Result<Self, ShorthandError> {
        Self::parse_with(text, |values| {
            Ok(Goal { position: Some(parse_coordinates(values)?), ..Goal::default() })
        })
    }

    /// Parses `JOINT@TIME=X,Y,Z` as an offset from the joint's current position.
    pub fn parse_move(text: &str) -> Result<Self, ShorthandError> {
        Self::parse_with(text, |values| {
            Ok(Goal { shift: Some(parse_coordinates(values)?), ..Goal::default() })
        })
    }

    /// Parses `JOINT@TIME=X,Y,Z` as a world rotation in degrees.
    pub fn parse_rotation(text: &str) -> Result<Self, ShorthandError> {
        Self::parse_with(text, |values| Ok(Goal { rotation: Some(parse_angles(values)?), ..Goal::default() }))
    }

    /// Parses `JOINT@TIME=X,Y,Z` as a rotation in degrees relative to the joint's current one.
    pub fn parse_turn(text: &str) -> Result<Self, ShorthandError> {
        Self::parse_with(text, |values| Ok(Goal { turn: Some(parse_angles(values)?), ..Goal::default() }))
    }

    fn parse_with(
        text: &str,
        parse_goal: fn(&str) -> Result<Goal, ShorthandError>,
    ) -> Result<Self, ShorthandError> {
        let parts = text
            .rsplit_once('@')
            .and_then(|(end_effector, rest)| Some((end_effector, rest.split_once('=')?)));
        let (end_effector, (at, values)) = parts
            .ok_or(ShorthandError("expected JOINT@TIME=X,Y,Z, such as RightHand@45f=10,120,35".into()))?;
        let (joint, point) = parse_end_effector(end_effector)?;
        Ok(Self { at: at.parse()?, goal: Goal { joint, point, ..parse_goal(values)? }, radius: None })
    }
}

/// Brackets without a comma, as in `Bone[2]`, are part of the name.
fn parse_end_effector(text: &str) -> Result<(String, Option<Coordinates>), ShorthandError> {
    match text.trim().strip_suffix(']').and_then(|text| text.rsplit_once('[')) {
        Some((joint, point)) if point.contains(',') => {
            Ok((joint.to_owned(), Some(parse_coordinates(point)?)))
        }
        _ => Ok((text.to_owned(), None)),
    }
}

/// Splits `1,2,3` at commas, ignoring enclosing brackets.
fn split_items(text: &str) -> impl Iterator<Item = &str> {
    text.trim().trim_matches(['(', ')', '[', ']']).split(',').map(str::trim)
}

fn parse_coordinates(text: &str) -> Result<Coordinates, ShorthandError> {
    split_items(text).map(str::parse).collect::<Result<Vec<Length>, _>>()?.try_into().map_err(ShorthandError)
}

fn parse_angles(text: &str) -> Result<Angles, ShorthandError> {
    let numbers: Vec<f32> = split_items(text).map(|item| item.parse().unwrap_or(f32::NAN)).collect();
    numbers.try_into().map_err(|message: &str| ShorthandError(message.into()))
}

#[cfg(test)]
mod tests {
    use gambol_motion::{Time, TimeRange, Vec3};

    use super::*;

    #[test]
    fn parses_local_point_and_interval() {
        let pin = Pin::parse_position("rig:Hand[0, 0,40]@1.5s..60f=(1,-2,3)").unwrap();
        assert_eq!(pin.goal.joint, "rig:Hand");
        assert_eq!(pin.goal.point, Some(Vec3::new(0.0, 0.0, 40.0).into()));
        assert_eq!(pin.goal.position, Some(Vec3::new(1.0, -2.0, 3.0).into()));
        assert_eq!(pin.at, TimeRange::new(Time::Seconds(1.5), Time::Frames(60.0)));
    }

    #[test]
    fn joint_names_may_contain_delimiters() {
        assert_eq!(Pin::parse_move("a@b=c[2]@1f=1,2,3").unwrap().goal.joint, "a@b=c[2]");
    }

    #[test]
    fn rejects_incomplete_input() {
        for text in
            ["Hand", "Hand@4f", "Hand@4=1,2,3", "Hand@4f=1,2", "Hand@4f=1,2,nan", "Hand[1,2]@4f=1,2,3"]
        {
            assert!(Pin::parse_position(text).is_err() && Pin::parse_turn(text).is_err(), "{text}");
        }
    }
}
