//! Conversion and detection of units and up axes.

use gambol_motion::math::angle_between;
use gambol_motion::{Axis, Clip, CoordinateSystem, Unit};

use crate::fixtures::{HUMANOIDS, SUIT, build_take, with_arbitrary_joint_axes};

const FIXTURE_SYSTEM: CoordinateSystem = CoordinateSystem { unit: Unit::Centimetre, up: Axis::Y };

fn iter_coordinate_systems() -> impl Iterator<Item = CoordinateSystem> {
    Unit::ALL.into_iter().flat_map(|unit| Axis::ALL.map(|up| CoordinateSystem { unit, up }))
}

fn convert_clip(mut clip: Clip, from: CoordinateSystem, to: CoordinateSystem) -> Clip {
    clip.convert_coordinate_system(from, to);
    clip
}

#[test]
fn conversion_transforms_all_points_and_round_trips() {
    let clip = with_arbitrary_joint_axes(SUIT.build_walk_clip());
    for system in iter_coordinate_systems() {
        let converted = convert_clip(clip.clone(), FIXTURE_SYSTEM, system);
        for (before, after) in clip.positions().as_flat().iter().zip(converted.positions().as_flat()) {
            assert!((system.convert_point(FIXTURE_SYSTEM, *after) - before).norm() < 1e-3, "{system:?}");
        }
        let round_tripped = convert_clip(converted, system, FIXTURE_SYSTEM);
        let rotation_pairs = round_tripped.rotations().as_flat().iter().zip(clip.rotations().as_flat());
        assert!(rotation_pairs.into_iter().all(|(a, b)| angle_between(*a, *b) < 1e-6), "{system:?}");
        let translation_pairs =
            round_tripped.translations().as_flat().iter().zip(clip.translations().as_flat());
        assert!(translation_pairs.into_iter().all(|(a, b)| (a - b).norm() < 1e-4), "{system:?}");
    }
}

#[test]
fn coordinate_system_is_detected_and_does_not_affect_rig() {
    for fixture in &HUMANOIDS {
        let reference = build_take(fixture.build_walk_clip());
        for system in iter_coordinate_systems().filter(|system| system.up != Axis::X) {
            let converted = build_take(convert_clip(fixture.build_walk_clip(), FIXTURE_SYSTEM, system));
            assert_eq!(converted.space, system, "{}", fixture.description);
            assert!(
                converted.has_compatible_skeleton(&reference)
                    && (converted.rig.height - reference.rig.height).abs() < 1e-4
            );
        }
    }
}
