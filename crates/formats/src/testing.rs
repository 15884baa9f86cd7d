//! Fixtures and assertions shared by the tests of all formats.

use std::sync::Arc;

use base64::Engine;
use gambol_motion::math::angle_between;
use gambol_motion::{
    Axis, Clip, Contacts, CoordinateSystem, Hints, Joint, Model, NativeTake, Quat, Skeleton, Take, Vec3,
};

use crate::gltf::{GltfError, encode_takes};
use crate::{SceneAnimation, UriLoader};
use serde_json::{Value, json};

use crate::arrays::{ClipExport, csv, numpy};

/// Creates a clip of a small branching skeleton with names that need escaping, in which every joint rotates
/// and the root translates.
pub fn create_test_clip(frame_count: usize, frame_rate: f64) -> Clip {
    let joints = [
        Joint::new("Hips", None, Vec3::zeros()),
        Joint::new("=Arm, \"left\"", Some(0), Vec3::new(0.2, 0.3, 0.0)),
        Joint::end_site(1, "=Arm, \"left\"", Vec3::new(0.25, 0.0, 0.0)),
        Joint::new("脚", Some(0), Vec3::new(0.0, -0.4, 0.1)),
        Joint::end_site(3, "脚", Vec3::new(0.0, -0.4, 0.0)),
    ];
    let mut clip =
        Clip::from_rest_pose(Arc::new(Skeleton::new(joints).unwrap()), frame_rate, frame_count).unwrap();
    for (frame, pose) in clip.poses_mut().enumerate() {
        let time = frame as f32 * 0.1;
        pose.translations[0] = Vec3::new(time, 0.9, time.sin());
        for joint in [0, 1, 3] {
            pose.rotations[joint] = Quat::from_euler_angles(time, joint as f32 - time, 0.3);
        }
    }
    clip
}

/// Asserts that joints, End Sites, frame rate and every local transform match.
pub fn assert_same_motion(actual: &Clip, expected: &Clip) {
    let describe_topology = |clip: &Clip| -> Vec<_> {
        clip.skeleton().joints().map(|joint| (joint.name, joint.parent, joint.is_end)).collect()
    };
    assert_eq!(
        (describe_topology(actual), actual.frame_count()),
        (describe_topology(expected), expected.frame_count())
    );
    assert!((actual.frame_rate() / expected.frame_rate() - 1.0).abs() < 1e-9, "{} fps", actual.frame_rate());
    for (a, b) in actual.translations().as_flat().iter().zip(expected.translations().as_flat()) {
        assert!((a - b).norm() < 1e-5, "{a:?} != {b:?}");
    }
    for (a, b) in actual.rotations().as_flat().iter().zip(expected.rotations().as_flat()) {
        assert!(angle_between(*a, *b) < 1e-5, "{a:?} != {b:?}");
    }
}

/// A two-bone leg whose shin has rotated local axes.
pub const ASF: &str = ":version 1.10
:units
  length 0.45
  angle deg
:root
  order TX TY TZ RX RY RZ
  axis XYZ
  position 0 0 0
  orientation 0 0 0
:bonedata
  begin
    name shin
    direction 0 -1 0
    length 3.0
    axis 0 90 0 XYZ
    dof rx
    limits (-10.0 170.0)
  end
  begin
    name thigh
    direction 0 -1 0
    length 4
    axis 0 0 0 XYZ
    dof rx ry
  end
:hierarchy
  begin
    root thigh
    thigh shin
  end
";

/// Three frames for [`ASF`]: the rest pose, the knee bent, and the straight leg raised and rotated.
pub const AMC: &str = "# a comment
:FULLY-SPECIFIED
:DEGREES
1
root 1.0 10 3 0 0 0
thigh 0 0
shin 0
2
root 1.0 10 3 0 0 0
thigh 0 0
shin 90
3
root 1.0 10 3 0 0 0
thigh 90 90
shin 0
";

/// Exports `clip` as CSV and as NPZ, in metres with Z up. Joint 3 is a foot that is planted in frame 0 only.
pub fn export_csv_and_npz(clip: &Clip) -> [Vec<u8>; 2] {
    let mut contacts = Contacts::new_unplanted(clip.frame_count(), 1);
    contacts.set_planted(0, 0..1, true);
    let export = ClipExport {
        clip,
        coordinate_system: CoordinateSystem { up: Axis::Z, ..CoordinateSystem::STANDARD },
        contacts: &contacts,
        contact_joints: &[3],
    };
    let (mut table, mut archive) = (Vec::new(), Vec::new());
    csv::write(&export, &mut table).unwrap();
    numpy::write_npz(&export, &mut archive).unwrap();
    [table, archive]
}

/// Creates glTF JSON with two joints under a scaled and rotated armature, a textured mesh, and one channel
/// with the keyframes `times` and `values`.
pub fn create_gltf_model(path: &str, interpolation: &str, times: &[f32], values: &[f32]) -> Value {
    let data: Vec<f32> = [times, values, &[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]].concat();
    let uri =
        format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(bytemuck::cast_slice(&data)));
    let (accessor_type, component_count) = if path == "rotation" { ("VEC4", 4) } else { ("VEC3", 3) };
    let key_byte_count = 4 * (times.len() + values.len());
    json!({
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0, 3]}],
        "nodes": [
            {"children": [1], "matrix": [0.5, 0, 0, 0, 0, 0, -0.5, 0, 0, 0.5, 0, 0, 7, 0, 0, 1]},
            {"name": "Root", "children": [2], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 2, 1]},
            {"name": "Tip", "translation": [0, 0, 4]},
            {"mesh": 0, "skin": 0},
        ],
        "skins": [{"joints": [1, 2]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 2}, "material": 0}]}],
        "materials": [{"extensions": {"KHR_materials_sheen": {"sheenRoughnessFactor": 0.25}}}],
        "images": [{"uri": "my%20skin.png"}],
        "animations": [{
            "channels": [{"sampler": 0, "target": {"node": 2, "path": path}}],
            "samplers": [{"input": 0, "output": 1, "interpolation": interpolation}],
        }],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": times.len(), "type": "SCALAR"},
            {"bufferView": 0, "byteOffset": 4 * times.len(), "componentType": 5126,
             "count": values.len() / component_count, "type": accessor_type},
            {"bufferView": 1, "componentType": 5126, "count": 3, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 0]},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": key_byte_count},
            {"buffer": 0, "byteOffset": key_byte_count, "byteLength": 36},
        ],
        "buffers": [{"byteLength": key_byte_count + 36, "uri": uri}],
    })
}

/// Two bones in inches with Z up, at 24 fps. The lower one rotates 90° about X in one second.
pub const FBX: &str = r#"; FBX 7.4.0 project file
FBXHeaderExtension: { FBXVersion: 7400 }
GlobalSettings: { Properties70: {
    P: "UpAxis", "int", "Integer", "", 2
    P: "UpAxisSign", "int", "Integer", "", 1
    P: "FrontAxis", "int", "Integer", "", 1
    P: "FrontAxisSign", "int", "Integer", "", -1
    P: "CoordAxis", "int", "Integer", "", 0
    P: "CoordAxisSign", "int", "Integer", "", 1
    P: "UnitScaleFactor", "double", "Number", "", 2.54
    P: "TimeMode", "enum", "", "", 11
} }
Objects: {
    Model: 1, "Model::Root", "LimbNode" { Properties70: {
        P: "Lcl Translation", "Lcl Translation", "", "A", 0, 0, 10
        P: "Lcl Scaling", "Lcl Scaling", "", "A", 2, 2, 2
        P: "InheritType", "enum", "", "", 1
    } }
    Model: 2, "Model::Tip", "LimbNode" { Properties70: {
        P: "Lcl Translation", "Lcl Translation", "", "A", 0, 0, 3
        P: "InheritType", "enum", "", "", 1
    } }
    NodeAttribute: 3, "NodeAttribute::", "LimbNode" { }
    NodeAttribute: 4, "NodeAttribute::", "LimbNode" { }
    AnimationStack: 5, "AnimStack::Take 001", "" { }
    AnimationStack: 6, "AnimStack::Armature|Bow", "" { }
    AnimationLayer: 7, "AnimLayer::", "" { }
    AnimationCurveNode: 8, "AnimCurveNode::R", "" { }
    AnimationCurve: 9, "AnimCurve::", "" {
        KeyTime: *2 { a: 0, 46186158000 }
        KeyValueFloat: *2 { a: 0, 90 }
        KeyAttrFlags: *1 { a: 4 }
        KeyAttrDataFloat: *4 { a: 0, 0, 0, 0 }
        KeyAttrRefCount: *1 { a: 2 }
    }
}
Connections: {
    C: "OO", 1, 0
    C: "OO", 2, 1
    C: "OO", 3, 1
    C: "OO", 4, 2
    C: "OO", 7, 6
    C: "OO", 8, 7
    C: "OP", 8, 1, "Lcl Rotation"
    C: "OP", 9, 8, "d|X"
}
"#;

/// Returns a loader that finds only the image of [`create_gltf_model`].
pub fn create_image_loader() -> UriLoader {
    Arc::new(|path| match path {
        "my skin.png" => Ok(b"\x89PNG.".to_vec()),
        _ => Err(std::io::ErrorKind::NotFound.into()),
    })
}

/// Creates a take of `clip`, which is in `space`, and plays on `model`.
pub fn create_native_take(clip: Clip, space: CoordinateSystem, model: Option<&Model>) -> NativeTake {
    let hints = Hints { unit: Some(space.unit), up: Some(space.up), ..Default::default() };
    NativeTake::new("take", clip, model.cloned(), &hints).unwrap()
}

/// Creates the take of a decoded `animation` of `model`.
pub fn create_scene_take(animation: SceneAnimation, model: &Model) -> NativeTake {
    let SceneAnimation { clip, curves, events, is_cyclic, name, source } = animation;
    let take = create_native_take(clip, model.coordinate_system, Some(model)).0;
    NativeTake(Take { curves, events, is_cyclic, animation_name: name, source_animation: source, ..take })
}

/// Encodes `takes` as a GLB file.
pub fn encode_glb(takes: &[NativeTake]) -> Result<Vec<u8>, GltfError> {
    let mut bytes = Vec::new();
    encode_takes(takes, "take")?.0.write_glb(&mut bytes).unwrap();
    Ok(bytes)
}
