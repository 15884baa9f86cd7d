//! Wahba's problem: the rotation that best aligns neutral-pose vectors with observed ones.

use gambol_motion::math::rotation_between;
use gambol_motion::{Quat, Vec3};
use nalgebra::{Matrix3, Rotation3, UnitQuaternion};

/// The vector from a joint to a descendant's point, in the neutral pose and as observed.
#[derive(Clone, Copy, Debug)]
pub(super) struct VectorObservation {
    pub neutral: Vec3,
    pub observed: Vec3,
    pub weight: f32,
}

/// Vectors within this sine of one line constrain the rotation about that line too weakly.
const COLLINEARITY_SINE: f32 = 0.2;

/// Whether `others` are so nearly collinear with `primary` that the twist about it is undetermined.
pub(super) fn are_collinear(primary: Vec3, mut others: impl Iterator<Item = Vec3>) -> bool {
    others.all(|other| {
        primary.cross(&other).norm_squared()
            <= COLLINEARITY_SINE.powi(2) * primary.norm_squared() * other.norm_squared()
    })
}

/// Returns the rotation that best maps the neutral vectors to the observed ones. Undetermined degrees of
/// freedom are taken from `prior`.
#[inline]
pub(super) fn solve_wahba(prior: Quat, observations: &[VectorObservation]) -> Quat {
    let influence =
        |observation: &&VectorObservation| observation.weight * observation.neutral.norm_squared();
    let Some(primary) = observations.iter().max_by(|a, b| influence(a).total_cmp(&influence(b))) else {
        return prior;
    };
    let align_primary = || rotation_between(prior * primary.neutral, primary.observed) * prior;
    if observations.len() == 1
        || are_collinear(primary.neutral, observations.iter().map(|observation| observation.neutral))
    {
        align_primary()
    } else {
        solve_kabsch(observations).unwrap_or_else(align_primary)
    }
}

/// Kabsch's solution of Wahba's problem.
fn solve_kabsch(observations: &[VectorObservation]) -> Option<Quat> {
    let outer_product = |observation: &VectorObservation| {
        (observation.observed * observation.weight).cast::<f64>()
            * observation.neutral.cast::<f64>().transpose()
    };
    let svd = observations.iter().map(outer_product).sum::<Matrix3<f64>>().try_svd(
        true,
        true,
        f64::EPSILON * 5.0,
        100,
    )?;
    let (mut u, v_t) = (svd.u?, svd.v_t?);
    if (u * v_t).determinant() < 0.0 {
        u.column_mut(2).neg_mut();
    }
    let rotation = UnitQuaternion::from_rotation_matrix(&Rotation3::from_matrix_unchecked(u * v_t));
    (svd.singular_values[1] > 1e-9 * svd.singular_values[0])
        .then(|| Quat::new_normalize(rotation.into_inner().cast()))
}

/// Returns the cosine and sine of the angle from `from` to `to` about the unit vector `axis`, scaled by the
/// lengths of their components perpendicular to it.
#[inline]
pub(super) fn compute_angle_vector(axis: Vec3, from: Vec3, to: Vec3) -> nalgebra::Vector2<f32> {
    nalgebra::Vector2::new(from.dot(&to) - from.dot(&axis) * to.dot(&axis), axis.dot(&from.cross(&to)))
}
