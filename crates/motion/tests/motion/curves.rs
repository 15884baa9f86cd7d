//! Keyed curves: evaluation and slicing.

use gambol_motion::{Curve, CurveTarget, Interpolation, NodeProperty};
use proptest::prelude::*;

const WEIGHTS: CurveTarget = CurveTarget::Node(0, NodeProperty::MorphWeights);

#[test]
fn each_interpolation_has_its_known_value_and_holds_outside_its_keys() {
    let sample = |interpolation, values: &[f32]| {
        let curve = Curve::new(WEIGHTS, interpolation, [1.0, 3.0], values).unwrap();
        [0.0, 1.5, 9.0].map(|seconds| curve.sample(seconds)[0])
    };
    assert_eq!(sample(Interpolation::Step, &[2.0, 10.0]), [2.0, 2.0, 10.0]);
    assert_eq!(sample(Interpolation::Linear, &[2.0, 10.0]), [2.0, 4.0, 10.0]);
    // x = t³ + t from t = 0 to 2.
    assert_eq!(sample(Interpolation::CubicSpline, &[99.0, 0.0, 1.0, 13.0, 10.0, 99.0]), [0.0, 0.625, 10.0]);
}

#[test]
fn malformed_keys_are_rejected() {
    assert!(Curve::new(WEIGHTS, Interpolation::Linear, [1.0, 0.0], [0.0, 1.0]).is_err());
    assert!(Curve::new(WEIGHTS, Interpolation::CubicSpline, [0.0, 1.0], [0.0, 1.0]).is_err());
    assert!(Curve::from_constant(CurveTarget::Node(0, NodeProperty::Rotation), &[0.0; 3]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn slice_has_the_values_of_the_whole(
        interpolation in prop::sample::select(&[Interpolation::Step, Interpolation::Linear, Interpolation::CubicSpline][..]),
        values in prop::collection::vec(-2.0_f32..2.0, 24),
        (start, duration, fraction) in (0.0..3.0, 0.01..3.0, 0.0..1.0),
    ) {
        let curve = Curve::new(WEIGHTS, interpolation, [0.5, 0.8, 2.0, 2.5], values).unwrap();
        let slice = curve.slice(start, start + duration, 0.0);
        prop_assert!(slice.end_seconds() <= duration + 1e-9);
        for (actual, expected) in slice.sample(fraction * duration).into_iter().zip(curve.sample(start + fraction * duration)) {
            prop_assert!((actual - expected).abs() < 1e-4, "{actual} {expected}");
        }
    }
}
