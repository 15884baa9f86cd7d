//! Seeded mutation tests for the readers of every format except BVH. No reader may panic.

use gambol_motion::CoordinateSystem;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use crate::acclaim::{Asf, ReadOptions, read_amc};
use crate::arrays::{csv, numpy};
use crate::fbx::Fbx;
use crate::gltf::Gltf;
use crate::testing::{
    AMC, ASF, FBX, create_gltf_model, create_image_loader, create_native_take, create_scene_take,
    create_test_clip, encode_glb, export_csv_and_npz,
};

const ITERATION_COUNT: usize = 1500;
const EDGE_CASE_TOKENS: [&str; 12] =
    ["0", "1", "2", "3", "-1", "1e39", "0.5", "4294967296", "18446744073709551615", "null", "[]", "é"];

fn corrupt_bytes(valid: &[u8], rng: &mut Pcg32) -> Vec<u8> {
    let mut bytes = valid.to_vec();
    for _ in 0..rng.random_range(1..3) {
        let offset = rng.random_range(0..bytes.len());
        let end = bytes.len().min(offset + rng.random_range(1..40));
        match rng.random_range(0..8) {
            0 => bytes.truncate(offset + 1),
            1 => drop(bytes.drain(offset + 1..end)),
            2 => drop(bytes.splice(offset..offset, bytes[offset..end].to_vec())),
            3 => bytes[offset] = rng.random(),
            // Replacing a number keeps the syntax valid, and so exercises the validation after parsing.
            _ => {
                let start = offset + bytes[offset..].iter().position(u8::is_ascii_digit).unwrap_or(0);
                let length = bytes[start..].iter().take_while(|byte| b"0123456789.".contains(byte)).count();
                bytes.splice(
                    start..start + length,
                    EDGE_CASE_TOKENS[rng.random_range(0..EDGE_CASE_TOKENS.len())].bytes(),
                );
            }
        }
    }
    bytes
}

/// Asserts that `read` accepts `valid`, and accepts some but not all of its corrupted variants.
fn assert_handles_corruption(valid: &[u8], read: impl Fn(&[u8]) -> Option<()>) {
    assert!(read(valid).is_some());
    let mut rng = Pcg32::seed_from_u64(valid.len() as u64);
    let readable_count = (0..ITERATION_COUNT).filter_map(|_| read(&corrupt_bytes(valid, &mut rng))).count();
    assert!(
        (1..ITERATION_COUNT).contains(&readable_count),
        "{readable_count} corrupted variants were accepted"
    );
}

#[test]
fn corrupt_gltf_does_not_panic() {
    let rewrite = |bytes: &[u8]| {
        let file = Gltf::parse(bytes.to_vec(), create_image_loader()).ok()?;
        let mut take = create_scene_take(file.read_animation(Some(0)).ok()?, file.model());
        encode_glb(std::slice::from_ref(&take)).ok()?;
        take.scale(2.0);
        take.0.source_animation = None;
        encode_glb(&[take]).ok().map(drop)
    };
    assert_handles_corruption(
        create_gltf_model("rotation", "CUBICSPLINE", &[0.0, 1.0], &[0.5; 24]).to_string().as_bytes(),
        rewrite,
    );
    let glb = encode_glb(&[create_native_take(create_test_clip(3, 30.0), CoordinateSystem::STANDARD, None)])
        .unwrap();
    assert_handles_corruption(&glb, rewrite);
}

#[test]
fn corrupt_fbx_does_not_panic() {
    assert_handles_corruption(FBX.as_bytes(), |bytes| {
        let file = Fbx::parse(bytes.to_vec(), create_image_loader()).ok()?;
        encode_glb(&[create_scene_take(file.read_animation(Some(0)).ok()?, file.model())]).ok().map(drop)
    });
}

#[test]
fn corrupt_asf_and_amc_do_not_panic() {
    let read =
        |asf: &[u8], amc: &[u8]| read_amc(amc, &Asf::read(asf).ok()?, &ReadOptions::default()).ok().map(drop);
    assert_handles_corruption(ASF.as_bytes(), |asf| read(asf, AMC.as_bytes()));
    assert_handles_corruption(AMC.as_bytes(), |amc| read(ASF.as_bytes(), amc));
}

#[test]
fn corrupt_csv_and_numpy_do_not_panic() {
    let [table, archive] = export_csv_and_npz(&create_test_clip(3, 30.0));
    let wide_table =
        "frame,time,a_x,a_y,a_z,bx,by,bz,c.x,c.y,c.z\n0,0,1,2,3,4,5,6,7,8,9\n1,0.1,1,2,3,,,,7,8,9\n";
    assert_handles_corruption(&table, |bytes| csv::read(bytes).ok().map(drop));
    assert_handles_corruption(wide_table.as_bytes(), |bytes| csv::read(bytes).ok().map(drop));
    // The archive's checksums reject most corruption, so its first array is also tested separately.
    let array_offset = archive.windows(6).position(|magic| magic == b"\x93NUMPY").unwrap();
    for valid in [&archive, &archive[array_offset..array_offset + 400]] {
        assert_handles_corruption(valid, |bytes| numpy::read(bytes, 0).ok().map(drop));
    }
}
