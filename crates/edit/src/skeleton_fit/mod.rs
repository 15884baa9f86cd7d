//! Skeleton fitting: joint rotations from joint positions.
//!
//! Unlike the rest of this crate it accepts any unit and up axis, because they can only be detected from the
//! fitted body. Joints are solved from the root down, each over the whole clip: a joint is rotated to align
//! its descendants with their points, and the twist about a bone, which positions do not determine, comes
//! from the bend plane of the knee or elbow.

mod error;
mod matching;
mod model;
mod names;
mod smpl;
mod solve;
#[cfg(test)]
mod tests;
mod tracks;
mod twist;
mod wahba;

use std::fmt;

use gambol_motion::{Axis, Clip, CoordinateSystem, Hints, Limb, MarkerSequence, Rig, Take, Unit, Vec3};

pub use error::FitError;
use model::FitModel;
use tracks::JointTracks;

/// Options for [`fit_skeleton`].
#[derive(Clone, Copy, Debug, Default)]
pub struct FitOptions<'a> {
    /// The skeleton to pose. If `None`, the points must be the joints of a SMPL body.
    pub rig: Option<&'a Take>,
    /// The points' up axis, if it is known.
    pub up: Option<Axis>,
}

/// The result of [`fit_skeleton`].
#[derive(Clone, Debug)]
pub struct FitResult {
    /// The motion, in the coordinate system of the rig if one was given, else in that of the points.
    pub clip: Clip,
    /// The clip's up axis.
    pub up: Axis,
    /// Warnings for the user.
    pub warnings: Vec<FitWarning>,
}

/// An assumption made by the fit, or a problem with its result.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum FitWarning {
    AssumedFrameRate(f64),
    UnusedPoints {
        point_count: usize,
    },
    Gaps {
        position_count: usize,
    },
    LeftHanded,
    UpsideDown,
    /// The mean distance from joints to their points, scaled to the reference body height.
    HighResidual {
        metres: f32,
    },
}

/// Poses a skeleton so that its joints follow `points`. Gaps are interpolated.
pub fn fit_skeleton(points: &MarkerSequence, options: &FitOptions<'_>) -> Result<FitResult, FitError> {
    let (mut model, correspondence) = match options.rig {
        Some(rig) => matching::match_to_rig(points, rig)?,
        None => matching::match_to_smpl(points)?,
    };
    Clip::check_size(points.positions.len(), model.skeleton.joint_count())?;
    let mut warnings = Vec::new();
    // HumanML3D, and so most text-to-motion models, has 22 joints at 20 fps.
    let default_frame_rate =
        if options.rig.is_none() && points.positions.width() == 22 { 20.0 } else { 30.0 };
    let frame_rate = Clip::check_frame_rate(points.frame_rate.unwrap_or(default_frame_rate))?;
    warnings.extend(points.frame_rate.is_none().then_some(FitWarning::AssumedFrameRate(frame_rate)));

    let mut tracks = JointTracks::new(points, &correspondence.point_indices, correspondence.scale);
    if !tracks.has_joint(model.rig.pelvis) {
        return Err(FitError::MissingPelvis(model.skeleton.name(model.rig.pelvis).to_owned()));
    }
    let unused_count = points.positions.width()
        - (0..model.skeleton.joint_count()).filter(|&joint| tracks.has_joint(joint)).count();
    warnings.extend((unused_count > 0).then_some(FitWarning::UnusedPoints { point_count: unused_count }));
    warnings.extend(
        Some(tracks.count_missing_positions())
            .filter(|&missing_count| missing_count > 0)
            .map(|position_count| FitWarning::Gaps { position_count }),
    );
    if is_left_handed(&model.rig, &tracks.sample_frames()) {
        let axis = usize::from(options.up == Some(Axis::X));
        tracks.transform_positions(|point| point - Vec3::ith(axis, 2.0 * point[axis]));
        warnings.push(FitWarning::LeftHanded);
    }
    if options.rig.is_none() {
        model = smpl::fit_proportions(model, &tracks.sample_frames());
    }
    let (up, is_upside_down) = match options.up {
        Some(up) => (up, false),
        None => detect_up_axis(&model, &tracks.sample_frames())?,
    };
    warnings.extend(is_upside_down.then_some(FitWarning::UpsideDown));
    let source_system = CoordinateSystem { unit: Unit::Metre, up };
    tracks.transform_positions(|point| match is_upside_down {
        true => Vec3::new(point.x, -point.y, -point.z),
        false => source_system.convert_direction(CoordinateSystem::STANDARD, point),
    });

    let (mut clip, mean_residual) = solve::solve_clip(&model, &tracks, frame_rate)?;
    let metres = mean_residual / model.rig.scale();
    warnings.extend((metres > 0.01).then_some(FitWarning::HighResidual { metres }));
    let output_system = options.rig.map_or(source_system, |rig| rig.space);
    clip.convert_coordinate_system(CoordinateSystem::STANDARD, output_system);
    if options.rig.is_none() {
        clip.scale(correspondence.scale.recip());
    }
    Ok(FitResult { clip, up: output_system.up, warnings })
}

/// Returns the fraction of frames in which `predicate` holds for the legs, among those where it is `Some`.
fn compute_frame_fraction(
    rig: &Rig,
    sample: &JointTracks,
    predicate: impl Fn([&Limb; 2], usize) -> Option<bool>,
) -> f32 {
    let [left, right, ..] = rig.legs().collect::<Vec<_>>()[..] else { return 0.0 };
    let results: Vec<bool> =
        (0..sample.frame_count()).filter_map(|frame| predicate([left, right], frame)).collect();
    results.iter().filter(|&&is_true| is_true).count() as f32 / results.len().max(1) as f32
}

/// In left-handed coordinates, such as those of Unity or Unreal, the toes point backward relative to the
/// hips.
fn is_left_handed(rig: &Rig, sample: &JointTracks) -> bool {
    let toes_point_backward = |[left, right]: [&Limb; 2], frame: usize| {
        let lateral = sample.offset_between(right.upper, left.upper, frame)?;
        let forward_projection = |leg: &Limb| {
            let shin = sample.offset_between(leg.middle, leg.end, frame)?;
            Some(shin.cross(&lateral).dot(&sample.offset_between(leg.end, leg.ball?, frame)?))
        };
        Some(forward_projection(left)? + forward_projection(right)? < 0.0)
    };
    !rig.is_quadruped() && compute_frame_fraction(rig, sample, toes_point_backward) > 0.8
}

/// Returns the up axis, and whether Y points down instead, as in camera coordinates.
fn detect_up_axis(model: &FitModel, sample: &JointTracks) -> Result<(Axis, bool), FitError> {
    let hints = Hints { unit: Some(Unit::Metre), ..Hints::default() };
    let up =
        Take::new("", solve::solve_clip(model, sample, 1.0)?.0, &hints).map_or(Axis::Y, |take| take.space.up);
    let legs_point_up = |[left, right]: [&Limb; 2], frame: usize| {
        let leg_direction = sample.offset_between(left.upper, left.end, frame)?
            + sample.offset_between(right.upper, right.end, frame)?;
        let is_lying_with_z_up = up == Axis::Z && sample.get(model.rig.pelvis, frame)?.z > 0.02;
        Some(leg_direction.y > 0.7 * leg_direction.norm() && !is_lying_with_z_up)
    };
    Ok(if compute_frame_fraction(&model.rig, sample, legs_point_up) > 0.8 {
        (Axis::Y, true)
    } else {
        (up, false)
    })
}

impl fmt::Display for FitWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AssumedFrameRate(frame_rate) => {
                write!(f, "the file specifies no frame rate; assuming {frame_rate} fps")
            }
            Self::UnusedPoints { point_count } => {
                write!(
                    f,
                    "{point_count} of its points match no joint or have no valid position, and are ignored"
                )
            }
            Self::Gaps { position_count } => write!(f, "{position_count} missing positions are interpolated"),
            Self::LeftHanded => f.write_str("its axes are left-handed, so one of them is negated"),
            Self::UpsideDown => f.write_str("its Y axis points down, so Y and Z are negated"),
            Self::HighResidual { metres } => write!(
                f,
                "the mean residual between joints and points is {:.1} cm, because the distances between \
                 the points differ from the bone lengths",
                metres * 100.0
            ),
        }
    }
}
