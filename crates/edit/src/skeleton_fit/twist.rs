//! The twist of a bone about its own axis, which the position of its end point does not determine.
//!
//! The twist of a thigh or upper arm is observable from the limb's bend plane. A straight limb has no such
//! plane, and a slightly hyperextended one gives the opposite normal. So each frame's observation is weighted
//! by the bend angle, and a smooth curve is fitted to the observations over time.

use gambol_motion::math::{
    BandedLeastSquares, align_hemisphere, any_orthonormal_vector, rotation_between, wrap_angle,
};
use gambol_motion::{Limb, LimbKind, Quat, Vec2, Vec3};
use nalgebra::{SVector, Vector1};

use super::model::FitModel;
use super::tracks::JointTracks;
use super::wahba::compute_angle_vector;

/// Sine of the bend angle at which the bend plane has confidence 0.5: 15 degrees.
const HALF_CONFIDENCE_BEND_SINE: f32 = 0.26;
/// Sine of the maximum hyperextension of a knee or elbow: 20 degrees.
const MAX_HYPEREXTENSION_SINE: f32 = 0.34;
/// Smoothing time constant for a twist observed with full confidence.
const TWIST_SMOOTHING_SECONDS: f64 = 0.01;
/// Smoothing time constant for a rotation that is only observed indirectly.
const INDIRECT_SMOOTHING_SECONDS: f64 = 0.1;
/// Weight of the zero-twist prior, relative to 1 for a full-confidence bend.
const NEUTRAL_WEIGHT: f32 = 1e-3;
/// Weight of the prior that a knee points in the direction of its foot.
const FOOT_WEIGHT: f32 = 0.03;

/// A bone whose swing already aims it at its end point.
#[derive(Clone, Copy)]
pub(super) struct AimedBone<'a> {
    pub model: &'a FitModel,
    /// The limb whose upper bone this is, if any.
    pub limb: Option<&'a Limb>,
    /// The bone's unit direction in the neutral pose.
    pub direction: Vec3,
    /// The parent's delta rotation in every frame.
    pub parent_rotations: &'a [Quat],
}

/// One frame's observation of the twist. Each vector's direction encodes an angle, and its length a weight.
struct TwistObservation {
    bend_plane: Vec2,
    /// Whether the bend angle is too large to be a hyperextension.
    is_unambiguous: bool,
    prior: Vec2,
}

/// Returns the hinge axis of `limb` in the neutral pose, in world space.
pub(super) fn compute_hinge_axis(model: &FitModel, limb: &Limb) -> Vec3 {
    model.world_transforms[limb.middle].rotation * Vec3::from(limb.hinge_axis)
}

/// Adds twist to `rotations`, which already aim the bone, so that the twist is continuous and a limb bends
/// about its hinge axis.
pub(super) fn resolve_twist(
    bone: &AimedBone<'_>,
    tracks: &JointTracks,
    frame_rate: f64,
    rotations: &mut [Quat],
) {
    let is_near_neutral = |(rotation, parent_rotation): (&Quat, &Quat)| {
        compute_alignment(bone.direction, *parent_rotation, *rotation) > 0.4
    };
    if bone.limb.is_none() && rotations.iter().zip(bone.parent_rotations).all(is_near_neutral) {
        return;
    }
    // Angles are measured from a parallel-transported frame, which has no twist of its own. The aimed frame
    // is singular where the bone points opposite to its neutral direction.
    let mut transported = Quat::identity();
    let mut observations = Vec::with_capacity(rotations.len());
    for (frame, (rotation, parent_rotation)) in rotations.iter_mut().zip(bone.parent_rotations).enumerate() {
        let aimed = *rotation;
        transported = rotation_between(
            transported * bone.direction,
            parent_rotation.inverse() * aimed * bone.direction,
        ) * transported;
        transported.renormalize_fast();
        *rotation = parent_rotation * transported;
        observations.push(observe_twist(bone, tracks, frame, *rotation, aimed));
    }

    let stiffness = (TWIST_SMOOTHING_SECONDS * frame_rate).powi(2);
    let initial_curve = fit_smooth_curve(stiffness, observations.len(), |frame| {
        let TwistObservation { bend_plane, is_unambiguous, prior } = observations[frame];
        [if is_unambiguous { bend_plane } else { Vec2::zeros() }, prior]
            .map(|vector| (vector.norm(), vector.try_normalize(0.0).unwrap_or_default()))
    });
    // The initial curve resolves the sign of a shallow bend, and the branch for unwrapping each angle.
    let mut unwrapped = 0.0;
    let angles = fit_smooth_curve(stiffness, observations.len(), |frame| {
        let TwistObservation { bend_plane, is_unambiguous, prior } = observations[frame];
        let initial: Vec2 = initial_curve[frame].cast();
        let angle_from = |reference: f32, vector: Vec2| wrap_angle(vector.y.atan2(vector.x) - reference);
        unwrapped += angle_from(unwrapped, initial);
        let deviation = angle_from(unwrapped, bend_plane);
        // A shallow bend fits two opposite twists. This favours the nearer one, and is continuous between
        // them.
        let deviation = if is_unambiguous { deviation } else { (2.0 * deviation).sin() / 2.0 };
        [(bend_plane.norm(), deviation), (prior.norm(), angle_from(unwrapped, prior))]
            .map(|(weight, deviation)| (weight, Vector1::new(unwrapped + deviation)))
    });
    for (rotation, angle) in rotations.iter_mut().zip(angles) {
        *rotation *= Quat::from_scaled_axis(bone.direction * angle.x as f32);
    }
}

/// Returns 1 for a bone in its neutral direction, decreasing to 0 for the opposite direction.
fn compute_alignment(direction: Vec3, parent_rotation: Quat, aimed: Quat) -> f32 {
    (1.0 + (parent_rotation * direction).dot(&(aimed * direction))) / 2.0
}

fn observe_twist(
    bone: &AimedBone<'_>,
    tracks: &JointTracks,
    frame: usize,
    untwisted: Quat,
    aimed: Quat,
) -> TwistObservation {
    let (AimedBone { model, limb, direction: axis, parent_rotations }, inverse_rotation) =
        (*bone, untwisted.inverse());
    let (normal_axis, alignment) =
        (any_orthonormal_vector(axis), compute_alignment(axis, parent_rotations[frame], aimed));
    let mut prior = compute_angle_vector(axis, normal_axis, inverse_rotation * aimed * normal_axis)
        * (NEUTRAL_WEIGHT * (alignment * alignment + 1e-3));
    let Some(limb) = limb else {
        return TwistObservation { bend_plane: Vec2::zeros(), is_unambiguous: false, prior };
    };

    let observe_direction = |from: usize, to: usize| {
        (inverse_rotation * tracks.offset_between(from, to, frame)?).try_normalize(1e-9)
    };
    let directions = observe_direction(limb.upper, limb.middle).zip(observe_direction(limb.middle, limb.end));
    let normal = directions.map_or(Vec3::zeros(), |(upper, lower)| upper.cross(&lower));
    let confidence =
        normal.norm_squared().powi(2) / (normal.norm_squared().powi(2) + HALF_CONFIDENCE_BEND_SINE.powi(4));
    let bend_plane = compute_angle_vector(axis, compute_hinge_axis(model, limb), normal)
        .try_normalize(1e-9)
        .unwrap_or_default()
        * confidence;
    let is_unambiguous = normal.norm() > MAX_HYPEREXTENSION_SINE
        || directions.is_some_and(|(upper, lower)| upper.dot(&lower) < 0.0);
    if let (LimbKind::Leg, Some(ball), Some((upper, lower))) = (limb.kind, limb.ball, directions)
        && let Some(foot) = observe_direction(limb.end, ball)
        && let Some(neutral) = model.neutral_offset(limb.end, ball).try_normalize(1e-6)
    {
        // The neutral and the observed foot direction are both compared with the knee straightened.
        let neutral = rotation_between(model.neutral_offset(limb.middle, limb.end), axis) * neutral;
        prior += compute_angle_vector(axis, neutral, rotation_between(lower, upper) * foot)
            * (FOOT_WEIGHT * (1.0 - confidence) * upper.dot(&lower).max(0.0));
    }
    TwistObservation { bend_plane, is_unambiguous, prior }
}

/// Smooths the rotations of a joint that moves no point directly. Its descendants absorb the high
/// frequencies.
pub(super) fn smooth_local_rotations(parent_rotations: &[Quat], frame_rate: f64, rotations: &mut [Quat]) {
    let mut previous = Quat::identity();
    let local_rotations =
        fit_smooth_curve((INDIRECT_SMOOTHING_SECONDS * frame_rate).powi(2), rotations.len(), |frame| {
            previous = align_hemisphere(parent_rotations[frame].inverse() * rotations[frame], previous);
            [(1.0, previous.coords)]
        });
    for ((rotation, parent_rotation), local) in
        rotations.iter_mut().zip(parent_rotations).zip(local_rotations)
    {
        *rotation =
            Quat::try_new(local.cast().into(), 1e-6).map_or(*rotation, |local| parent_rotation * local);
    }
}

/// Returns the least-squares curve through each frame's weighted targets, with a first-difference penalty of
/// weight `stiffness`.
fn fit_smooth_curve<const N: usize, const TARGET_COUNT: usize>(
    stiffness: f64,
    frame_count: usize,
    mut targets_at: impl FnMut(usize) -> [(f32, SVector<f32, N>); TARGET_COUNT],
) -> Vec<SVector<f64, N>> {
    let mut system = BandedLeastSquares::new(frame_count, 2);
    for frame in 0..frame_count {
        for (weight, value) in targets_at(frame) {
            system.add_term(f64::from(weight).max(1e-12), frame, &[1.0], value.cast());
        }
        if frame > 0 {
            system.add_term(stiffness, frame - 1, &[-1.0, 1.0], SVector::zeros());
        }
    }
    system.solve()
}
