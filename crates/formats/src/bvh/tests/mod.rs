//! Tests of the reader and the writer against known values, reference implementations and `bvh_anim`.

mod reading;
mod writing;

use gambol_motion::math::angle_between;
use gambol_motion::{Clip, Quat, Vec3};
use proptest::test_runner::{Config, RngSeed};

use super::*;

const ROOT_CHANNELS: &str = "Xposition Yposition Zposition Zrotation Xrotation Yrotation";

/// Fixes the proptest seed, so that every run uses the same cases.
pub(super) fn create_seeded_config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Creates BVH text for a root and one child with the given channels. The first row is on line 19.
fn create_bvh(root_channels: &str, child_channels: &str, rows: &[&str]) -> String {
    let format_channels = |names: &str| format!("CHANNELS {} {names}", names.split_whitespace().count());
    format!(
        "HIERARCHY\nROOT Hips\n{{\nOFFSET 1 2 3\n{}\nJOINT Chest\n{{\nOFFSET 0 10 0\n{}\nEnd Site\n{{\nOFFSET 0 5 0\n\
         }}\n}}\n}}\nMOTION\nFrames: {}\nFrame Time: 0.04\n{}\n",
        format_channels(root_channels),
        format_channels(child_channels),
        rows.len(),
        rows.join("\n")
    )
}

fn create_sample_bvh() -> String {
    let rows = ["0 90.5 0 1 2 3 4 5 6", "1.25 90 -2 10 20 30 40 50 60", "2 90 4 -170 80 40 50 -60 70.125"];
    create_bvh(ROOT_CHANNELS, "Yrotation Zrotation Xrotation", &rows)
}

#[track_caller]
fn parse_clip(text: &str) -> Clip {
    read(text.as_bytes(), &ReadOptions::default()).unwrap().clip
}

fn format_clip(clip: &Clip) -> String {
    String::from_utf8(to_bytes(clip).unwrap()).unwrap()
}

/// Reference implementation on nalgebra: composes rotations about `axes` in the order listed.
fn compose_euler_rotation(axes: &str, degrees: &[f32]) -> Quat {
    let create_axis_rotation = |(axis, angle): (u8, &f32)| {
        Quat::from_scaled_axis(Vec3::ith((axis - b'X').into(), angle.to_radians()))
    };
    axes.bytes().zip(degrees).map(create_axis_rotation).fold(Quat::identity(), |product, next| product * next)
}

fn format_rotation_channels(axes: &str) -> String {
    axes.chars().map(|axis| format!("{axis}rotation ")).collect()
}

#[track_caller]
fn assert_same_motion(a: &Clip, b: &Clip) {
    assert_eq!((a.frame_count(), a.skeleton().names()), (b.frame_count(), b.skeleton().names()));
    for (a, b) in a.compute_world_transforms().as_flat().iter().zip(b.compute_world_transforms().as_flat()) {
        assert!(
            (a.position - b.position).norm() < 1e-3 && angle_between(a.rotation, b.rotation) < 5e-5,
            "{a:?} {b:?}"
        );
    }
}

#[test]
fn converts_to_and_from_bvh_anim() {
    let reference = bvh_anim::from_str(&create_sample_bvh()).unwrap();
    assert_eq!(BvhClip::try_from(&reference).unwrap().0, parse_clip(&create_sample_bvh()));
    let round_tripped = bvh_anim::Bvh::try_from(&BvhClip(parse_clip(&create_sample_bvh()))).unwrap();
    assert_eq!(
        round_tripped.frames().nth(1).unwrap().as_slice(),
        reference.frames().nth(1).unwrap().as_slice()
    );
    assert!(
        bvh_anim::Bvh::try_from(&BvhClip(parse_clip(&create_sample_bvh().replace("Chest", "rig:Chest"))))
            .is_err()
    );
}
