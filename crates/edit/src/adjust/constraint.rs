//! Constraints validated against a clip and converted to frames and metres.

use std::ops::Range;

use gambol_motion::{Take, Time, TimeRange, Transform};

use super::{Edits, Hold, HoldMode};
use crate::ik::settings::{
    KeyContext, SettingError, Target, TargetValue, check_range, reject_setting, resolve_frame, resolve_weight,
};

/// The weight of hold and balance constraints relative to pins, since they state invariants.
pub(super) const HOLD_WEIGHT_FACTOR: f32 = 10.0;

pub(super) struct Constraint {
    /// The name of its TOML table and its index there.
    pub key: (&'static str, usize),
    /// Its index in the result's constraint list.
    pub result_index: usize,
    pub frames: Range<usize>,
    /// In frames.
    pub radius: f64,
    pub kind: ConstraintKind,
}

pub(super) enum ConstraintKind {
    Target(Target),
    Balance { weight: f32 },
}

impl Constraint {
    /// The time range, in frames, in which it may change the motion.
    pub fn influence_range(&self) -> Range<f64> {
        self.frames.start as f64 - self.radius..(self.frames.end - 1) as f64 + self.radius
    }

    pub fn target(&self) -> Option<&Target> {
        if let ConstraintKind::Target(target) = &self.kind { Some(target) } else { None }
    }
}

/// Returns the pins, then the holds, then the balance constraints.
pub(super) fn resolve_constraints(take: &Take, edits: &Edits) -> Result<Vec<Constraint>, SettingError> {
    let default_radius = resolve_radius(take, edits.radius)?;
    let resolve_timing = |at: TimeRange, radius_override: Option<Time>| -> Result<_, SettingError> {
        Ok((
            resolve_frame_range(take, at).with_key("at")?,
            radius_override
                .map_or(Ok(default_radius), |radius_override| resolve_radius(take, radius_override))?,
        ))
    };
    let mut constraints: Vec<Constraint> = Vec::new();
    let add = |constraints: &mut Vec<_>, key: (&'static str, usize), resolved: Result<_, SettingError>| {
        let ((frames, radius), kind) = resolved.with_key(key.1).with_key(key.0)?;
        constraints.push(Constraint { key, result_index: constraints.len(), frames, radius, kind });
        Ok::<(), SettingError>(())
    };
    for (index, pin) in edits.pins.iter().enumerate() {
        let resolved = pin
            .goal
            .resolve_target(take)
            .and_then(|target| Ok((resolve_timing(pin.at, pin.radius)?, ConstraintKind::Target(target))));
        add(&mut constraints, ("pin", index), resolved)?;
    }
    for (index, hold) in edits.holds.iter().enumerate() {
        let resolved = resolve_timing(hold.at, hold.radius).and_then(|timing| {
            let target = resolve_hold_target(take, hold, &timing.0, &constraints[..edits.pins.len()])?;
            Ok((timing, ConstraintKind::Target(target)))
        });
        add(&mut constraints, ("hold", index), resolved)?;
    }
    for (index, balance) in edits.balances.iter().enumerate() {
        let resolved =
            resolve_timing(balance.at, balance.radius).and_then(|timing| match take.rig.legs().count() {
                0 => reject_setting("balance requires legs, and none were detected; name them in a rig file"),
                _ => Ok((
                    timing,
                    ConstraintKind::Balance { weight: HOLD_WEIGHT_FACTOR * resolve_weight(balance.weight)? },
                )),
            });
        add(&mut constraints, ("balance", index), resolved)?;
    }
    if constraints.is_empty() {
        reject_setting("no constraints were given; add a pin, a hold or a balance")
    } else {
        Ok(constraints)
    }
}

fn resolve_radius(take: &Take, time: Time) -> Result<f64, SettingError> {
    check_range("radius in seconds", time.to_seconds(take.clip.frame_rate()) as f32, [0.001, 3600.0])
        .with_key("radius")?;
    Ok(time.to_frames(take.clip.frame_rate()).max(1.0))
}

fn resolve_frame_range(take: &Take, range: TimeRange) -> Result<Range<usize>, SettingError> {
    let to_frame = |time: Time| resolve_frame(take, time).map(|frame_time| frame_time.round() as usize);
    let first = to_frame(range.start.unwrap_or(Time::Frames(0.0)))?;
    let last = range.end.map_or(Ok(take.clip.frame_count() - 1), to_frame)?;
    if last < first {
        return reject_setting(format!("the interval {range} ends before it starts"));
    }
    if take.has_rest_frame && last == 0 {
        return reject_setting("frame 0 is a rest pose and cannot be constrained; the motion starts at 1f");
    }
    Ok(first.max(usize::from(take.has_rest_frame))..last + 1)
}

fn resolve_hold_target(
    take: &Take,
    hold: &Hold,
    frames: &Range<usize>,
    pins: &[Constraint],
) -> Result<Target, SettingError> {
    let skeleton = take.clip.skeleton();
    let joint = skeleton.find(&hold.joint).with_key("joint")?;
    let point = hold
        .point
        .map(|point| point.to_standard(take.space))
        .transpose()
        .with_key("point")?
        .unwrap_or_default();
    if hold.at.as_single_time().is_some() {
        return reject_setting("a hold requires an interval, such as 20f..60f").with_key("at");
    }
    let transform_at = |frame: usize| skeleton.compute_world_transform(take.clip.pose(frame), joint);
    let mut overlapping_pins = pins.iter().filter_map(|pin| {
        let frame = pin.frames.start.max(frames.start);
        let target =
            pin.target().filter(|target| target.joint == joint && frame < pin.frames.end.min(frames.end))?;
        Some((target, transform_at(frame)))
    });
    let held_transform = overlapping_pins
        .clone()
        .next()
        .map_or(transform_at(frames.start), |(_, reference_transform)| reference_transform);
    let rotation = overlapping_pins
        .clone()
        .find_map(|(pin, reference_transform)| pin.compute_rotation(reference_transform))
        .unwrap_or(held_transform.rotation);
    let origin = overlapping_pins.find_map(|(pin, reference_transform)| {
        Some(pin.compute_position(reference_transform)? - rotation * pin.point)
    });
    let held_transform = Transform { rotation, position: origin.unwrap_or(held_transform.position) };
    Ok(Target {
        joint,
        point,
        position: (hold.keep != HoldMode::Rotation)
            .then_some(TargetValue::Absolute(held_transform.transform_point(point))),
        rotation: (hold.keep != HoldMode::Position).then_some(TargetValue::Absolute(rotation)),
        weight: HOLD_WEIGHT_FACTOR * resolve_weight(hold.weight)?,
    })
}
