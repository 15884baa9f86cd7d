use std::sync::Arc;

use gambol_motion::math::{angle_between, rotation_from_yaw};
use gambol_motion::{Axis, Clip, CoordinateSystem, NativeTake, Unit, Vec3};
use serde_json::{Value, json};

use super::*;
use crate::testing::{
    assert_same_motion, create_gltf_model, create_image_loader, create_native_take, create_test_clip,
    encode_glb,
};

fn create_take(clip: &Clip) -> NativeTake {
    create_native_take(clip.clone(), CoordinateSystem::STANDARD, None)
}

fn parse_gltf(bytes: &[u8]) -> Gltf {
    Gltf::parse(bytes.to_vec(), create_image_loader()).unwrap()
}

fn read_clip(bytes: &[u8], name: Option<&str>) -> Clip {
    let file = parse_gltf(bytes);
    file.read_animation(crate::select_animation(file.animations(), name).unwrap()).unwrap().clip
}

fn read_model_clip(model: &Value) -> Clip {
    read_clip(model.to_string().as_bytes(), None)
}

#[test]
fn round_trip_preserves_motion_frame_rate_and_end_sites() {
    for (frame_count, frame_rate) in [(1, 120.0), (2, 0.5), (50, 30000.0 / 1001.0)] {
        let clip = create_test_clip(frame_count, frame_rate);
        let takes = [create_take(&clip)];
        let mut text = Vec::new();
        encode_takes(&takes, "wave").unwrap().0.write_gltf(&mut text).unwrap();
        for bytes in [encode_glb(&takes).unwrap(), text] {
            gltf::Gltf::from_slice(&bytes).unwrap();
            assert_same_motion(&read_clip(&bytes, None), &clip);
        }
    }
}

#[test]
fn export_is_in_metres_with_y_up() {
    let (mut clip, coordinate_system) =
        (create_test_clip(9, 30.0), CoordinateSystem { unit: Unit::Inch, up: Axis::Z });
    clip.convert_coordinate_system(CoordinateSystem::STANDARD, coordinate_system);
    let bytes = encode_glb(&[create_native_take(clip, coordinate_system, None)]).unwrap();
    assert_same_motion(&read_clip(&bytes, None), &create_test_clip(9, 30.0));
    assert_eq!(read_animation_entries(&bytes[..]).unwrap()[0].name, "take");
}

#[test]
fn clips_become_named_animations_with_the_same_channels() {
    let (first, mut second) = (create_test_clip(5, 30.0), create_test_clip(9, 60.0));
    second.pose_mut(3).translations[1].x += 0.1;
    let bytes = encode_glb(&[&first, &second].map(create_take)).unwrap();
    assert!(parse_gltf(&bytes).animations().iter().map(|entry| &entry.name).eq(["take", "take_2"]));
    assert_same_motion(&read_clip(&bytes, Some("take_2")), &second);
    let parsed = gltf::Gltf::from_slice(&bytes).unwrap();
    let channel_counts: Vec<usize> =
        parsed.animations().map(|animation| animation.channels().count()).collect();
    assert_eq!(channel_counts[0], channel_counts[1]);
}

#[test]
fn written_quaternions_stay_in_one_hemisphere_between_frames() {
    let mut clip = create_test_clip(20, 30.0);
    clip.poses_mut()
        .enumerate()
        .for_each(|(frame, pose)| pose.rotations[0] = rotation_from_yaw((frame as f32).rem_euclid(6.0)));
    let decoded = read_clip(&encode_glb(&[create_take(&clip)]).unwrap(), None);
    assert!((1..20).all(|frame| decoded.rotations()[frame][0].dot(&decoded.rotations()[frame - 1][0]) > 0.0));
}

#[test]
fn gaps_and_mixed_skeletons_are_rejected() {
    let (mut with_gap, other) =
        (create_test_clip(5, 30.0), read_model_clip(&create_gltf_model("scale", "STEP", &[0.0], &[1.0; 3])));
    let mixed = encode_glb(&[&with_gap, &other].map(create_take));
    std::assert_matches!(mixed, Err(GltfError::SkeletonMismatch { .. }));
    with_gap.pose_mut(3).translations[0].y = f32::NAN;
    std::assert_matches!(encode_glb(&[create_take(&with_gap)]), Err(GltfError::Gap { frame: 3, .. }));
}

#[test]
fn ancestors_and_scales_are_baked_into_joints() {
    let mut rest_model = create_gltf_model("scale", "STEP", &[0.0], &[1.0; 3]);
    rest_model.as_object_mut().unwrap().remove("animations");
    let clip = read_model_clip(&rest_model);
    assert_eq!((clip.frame_count(), clip.skeleton().names()), (1, &["Root", "Tip"].map(String::from)[..]));
    assert!((clip.positions()[0][1] - Vec3::new(7.0, 3.0, 0.0)).norm() < 1e-6);
}

#[test]
fn each_interpolation_follows_its_formula() {
    // The armature halves every length; the rate falls back to 30.
    let sample_x = |model: Value, frame: usize| 2.0 * read_model_clip(&model).translations()[frame][1].x;
    let linear = [0.0, 0.0, 0.0, 8.0, 0.0, 0.0];
    assert_eq!(sample_x(create_gltf_model("translation", "STEP", &[0.0, 2.0], &linear), 59), 0.0);
    assert_eq!(sample_x(create_gltf_model("translation", "STEP", &[0.0, 2.0], &linear), 60), 8.0);
    assert!(
        (sample_x(create_gltf_model("translation", "LINEAR", &[0.0, 2.0], &linear), 15) - 2.0).abs() < 1e-5
    );
    // x = t³ + t has the derivatives 1 and 13 at its endpoints.
    let cubic: Vec<f32> =
        [99.0, 0.0, 1.0, 13.0, 10.0, 99.0].into_iter().flat_map(|x| [x, 0.0, 0.0]).collect();
    assert!(
        (sample_x(create_gltf_model("translation", "CUBICSPLINE", &[0.0, 2.0], &cubic), 15) - 0.625).abs()
            < 1e-5
    );

    let rotations =
        [rotation_from_yaw(0.0).coords.as_slice(), (-rotation_from_yaw(2.0).coords).as_slice()].concat();
    let clip = read_model_clip(&create_gltf_model("rotation", "LINEAR", &[0.0, 2.0], &rotations));
    assert!(angle_between(clip.rotations()[15][1], rotation_from_yaw(0.5)) < 1e-4);
}

#[test]
fn sparse_accessors_are_applied() {
    // The first four bytes of the times, 0.0, serve as the index 0; the second vertex is the new value.
    let mut sparse = create_gltf_model("translation", "LINEAR", &[0.0, 1.0], &[5.0; 6]);
    sparse["accessors"][1]["sparse"] = json!({
        "count": 1,
        "indices": {"bufferView": 0, "componentType": 5125},
        "values": {"bufferView": 1, "byteOffset": 12},
    });
    let clip = read_model_clip(&sparse);
    assert_eq!([0, 30].map(|frame| clip.translations()[frame][1].x), [0.5, 2.5]);
}

#[test]
fn character_export_preserves_the_model_and_replaces_animations() {
    let text = create_gltf_model("translation", "LINEAR", &[0.0, 1.0], &[5.0; 6]).to_string();
    let file = parse_gltf(text.as_bytes());
    let mut clip =
        Clip::from_rest_pose(Arc::clone(file.read_animation(None).unwrap().clip.skeleton()), 24.0, 3)
            .unwrap();
    clip.pose_mut(1).translations[0] = Vec3::new(1.0, 2.0, 3.0);
    clip.pose_mut(2).rotations[0] = rotation_from_yaw(1.0);

    let bytes =
        encode_glb(&[create_native_take(clip.clone(), CoordinateSystem::STANDARD, Some(file.model()))])
            .unwrap();
    assert_same_motion(&read_clip(&bytes, None), &clip);
    let parsed = gltf::Gltf::from_slice(&bytes).unwrap();
    let primitive = parsed.meshes().next().unwrap().primitives().next().unwrap();
    let positions: Vec<_> = primitive.reader(|_| parsed.blob.as_deref()).read_positions().unwrap().collect();
    assert_eq!(positions, [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    let json: Value = serde_json::from_slice(&gltf::Glb::from_slice(&bytes).unwrap().json).unwrap();
    assert_eq!(json["materials"][0]["extensions"]["KHR_materials_sheen"]["sheenRoughnessFactor"], 0.25);
    assert_eq!((&json["images"][0]["mimeType"], json["nodes"][1].get("matrix")), (&json!("image/png"), None));
    assert_eq!(parsed.animations().count(), 1);
}

#[test]
fn external_resources_require_relative_paths() {
    let mut model = create_gltf_model("scale", "STEP", &[0.0], &[1.0; 3]);
    let get_error =
        |model: &Value| Gltf::parse(model.to_string().into(), Arc::new(|_| Ok(vec![0; 64]))).err();
    model["buffers"][0]["uri"] = json!("data.bin");
    assert!(get_error(&model).is_none());
    for uri in ["/data.bin", "%2Fdata.bin", "C:/data.bin", "file:///data.bin"] {
        model["buffers"][0]["uri"] = json!(uri);
        std::assert_matches!(get_error(&model), Some(GltfError::ExternalResource { .. }), "{uri}");
    }
}
