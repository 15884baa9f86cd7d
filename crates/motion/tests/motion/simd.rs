//! The SIMD types against scalar arithmetic. `kinematics` covers SoA quaternions and transforms.

use fearless_simd::{Level, dispatch, prelude::*};
use gambol_motion::Vec3;
use gambol_motion::simd::{LANES, SimdFloat16, SoaFloat3, add_scaled, dot, iter_bit_runs, iter_set_bits};

#[test]
fn both_lane_types_match_scalar_vectors() {
    let create_vector = |lane: usize| Vec3::new(lane as f32, 3.0 - lane as f32, 0.5);
    let (mut vectors, axis) = (SoaFloat3::default(), Vec3::new(1.0, -2.0, 4.0));
    (0..LANES).for_each(|lane| vectors.set(lane, create_vector(lane)));
    let cross_products = vectors.cross(SoaFloat3::splat(axis));
    let dot_products = dispatch!(Level::new(), simd => {
        let SoaFloat3 { x, y, z } = vectors;
        SoaFloat3 { x: x.load(simd), y: y.load(simd), z: z.load(simd) }.dot_splat(axis).to_array()
    });
    for (lane, dot_product) in dot_products.into_iter().enumerate() {
        assert_eq!(cross_products.get(lane), create_vector(lane).cross(&axis));
        assert_eq!(dot_product, create_vector(lane).dot(&axis));
        assert_eq!(vectors.rotate_lanes_left().get(lane), create_vector((lane + 1) % LANES));
    }
}

#[test]
fn slice_operations_include_blocks_past_a_multiple_of_four() {
    let one_to_eighty =
        Vec::from_fn(5, |block| SimdFloat16(std::array::from_fn(|lane| (block * LANES + lane + 1) as f32)));
    let mut odd_numbers = vec![SimdFloat16::splat(-1.0); 5];
    let sum = dispatch!(Level::new(), simd => {
        add_scaled(simd, &mut odd_numbers, 2.0, &one_to_eighty);
        dot(simd, &odd_numbers, &[SimdFloat16::splat(1.0); 5])
    });
    assert_eq!(sum, 80.0 * 80.0);
}

#[test]
fn masks_iterate_in_ascending_order() {
    let mask = 1_u64 << 63 | 0b1101;
    assert_eq!(Vec::from_iter(iter_set_bits(mask)), [0, 2, 3, 63]);
    assert_eq!(Vec::from_iter(iter_bit_runs(mask)), [0..1, 2..4, 63..64]);
}
