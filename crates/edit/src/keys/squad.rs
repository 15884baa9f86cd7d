//! Cubic interpolation of rotations with given tangents.

use gambol_motion::math::{align_hemisphere, to_rotation_vector};
use gambol_motion::{Quat, Vec3};

/// Shoemake's spherical quadrangle interpolation (squad), along the shortest path. Tangents are body-frame
/// angular velocities per unit of `t`.
pub(super) fn interpolate_squad(
    [from, to]: [Quat; 2],
    [start_tangent, end_tangent]: [Vec3; 2],
    t: f32,
) -> Quat {
    let to = align_hemisphere(to, from);
    let chord = compute_rotation_delta(from, to);
    let controls = [
        from * Quat::from_scaled_axis((start_tangent - chord) / 2.0),
        to * Quat::from_scaled_axis((chord - end_tangent) / 2.0),
    ];
    slerp_no_invert(
        slerp_no_invert(from, to, t),
        slerp_no_invert(controls[0], controls[1], t),
        2.0 * t * (1.0 - t),
    )
}

/// The shortest rotation between `from` and `to`, as a rotation vector in the local frame of either.
pub(super) fn compute_rotation_delta(from: Quat, to: Quat) -> Vec3 {
    to_rotation_vector(from.inverse() * to)
}

/// Slerp without the shortest-path sign flip, which would make squad discontinuous.
fn slerp_no_invert(from: Quat, to: Quat, t: f32) -> Quat {
    let delta = from.inverse() * to;
    let sin = delta.imag().norm().max(1e-20);
    from * Quat::from_scaled_axis(delta.imag() * (2.0 * t * sin.atan2(delta.w) / sin))
}

#[cfg(test)]
mod tests {
    use gambol_motion::math::angle_between;

    use super::*;

    #[test]
    fn squad_matches_endpoints_and_tangents() {
        let endpoints = [Vec3::new(0.3, -1.0, 0.5), Vec3::new(-0.8, 0.4, 1.2)].map(Quat::from_scaled_axis);
        let tangents = [Vec3::new(1.0, 0.5, -2.0), Vec3::new(0.0, -1.5, 0.7)];
        for (index, t) in [0.0, 1.0].into_iter().enumerate() {
            assert!(angle_between(interpolate_squad(endpoints, tangents, t), endpoints[index]) < 1e-5);
            let [before, after] =
                [-0.002, 0.002].map(|step| interpolate_squad(endpoints, tangents, t + step));
            assert!((compute_rotation_delta(before, after) / 0.004 - tangents[index]).norm() < 0.005);
        }
    }

    #[test]
    fn squad_is_continuous_with_large_tangents() {
        let (endpoints, tangents) =
            ([Quat::identity(), Quat::from_scaled_axis(Vec3::x() * 3.0)], [Vec3::y() * 4.0; 2]);
        let evaluate = |step: u8| interpolate_squad(endpoints, tangents, f32::from(step) / 200.0);
        assert!((0..200).all(|step| angle_between(evaluate(step), evaluate(step + 1)) < 0.06));
    }
}
