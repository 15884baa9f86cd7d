//! Detection of a file's unit and up axis from the body's size and posture.

use super::statistics::SkeletonStatistics;
use super::{Limb, Rig};
use crate::{Axis, Unit, Vec3};

/// Returns the most probable unit for a body that is `height` file units tall.
pub(super) fn detect_unit(height: f32) -> Unit {
    let compute_cost = |unit: &Unit| {
        // A child in centimetres is more probable than a giant in inches.
        let prior_cost = match unit {
            Unit::Centimetre | Unit::Metre => 0.0,
            Unit::Millimetre => 0.5,
            Unit::Inch | Unit::Cmu | Unit::Decimetre => 1.5,
        };
        let z_score = (height * unit.metres() as f32 / Rig::REFERENCE_HEIGHT).ln() / 0.2;
        z_score * z_score / 2.0 + prior_cost
    };
    Unit::ALL
        .into_iter()
        .min_by(|a, b| compute_cost(a).total_cmp(&compute_cost(b)))
        .unwrap_or(Unit::Centimetre)
}

/// Returns the axis along which the legs are upright and the body's minimum is near zero.
///
/// Either cue can mislead: a lying person has horizontal legs, and many rest poses are centred on the pelvis.
/// When they disagree, the prior favours Y, the most common.
pub(super) fn detect_up_axis(
    statistics: &SkeletonStatistics<'_>,
    legs: &[Limb; 2],
    body_joints: &[usize],
    height: f32,
) -> Axis {
    let compute_min_corner = |pose: usize| {
        let component_min = |a: Vec3, b: Vec3| a.zip_map(&b, |a, b| if b < a { b } else { a });
        body_joints
            .iter()
            .map(|&joint| statistics.position(pose, joint))
            .fold(Vec3::repeat(f32::INFINITY), component_min)
    };
    let min_corners: Vec<Vec3> = statistics.pose_indices().map(compute_min_corner).collect();
    let compute_score = |axis: &Axis| {
        let upright_fraction = statistics.compute_pose_fraction(|pose| {
            let leg_direction = legs
                .iter()
                .map(|leg| statistics.position(pose, leg.upper) - statistics.position(pose, leg.end))
                .sum::<Vec3>();
            leg_direction[*axis as usize] > 0.7 * leg_direction.norm()
        });
        let grounded_fraction =
            statistics.compute_pose_fraction(|pose| min_corners[pose][*axis as usize].abs() < 0.06 * height);
        // Squaring suppresses the occasional zero crossings that occur along any axis.
        upright_fraction + 0.95 * grounded_fraction * grounded_fraction + [-0.95, 0.1, 0.0][*axis as usize]
    };
    Axis::ALL.into_iter().max_by(|a, b| compute_score(a).total_cmp(&compute_score(b))).unwrap_or(Axis::Y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_unit_from_body_height() {
        let heights = [1750.0, 180.0, 110.0, 68.0, 27.0, 17.0, 1.6, 0.9];
        assert_eq!(
            heights.map(|height| detect_unit(height).to_string()),
            ["mm", "cm", "cm", "in", "cmu", "dm", "m", "m"]
        );
    }
}
