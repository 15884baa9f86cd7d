use gambol_motion::{CurveTarget, NodeProperty, Unit, Vec3};
use nalgebra::Matrix4;

use super::Fbx;
use crate::gltf::Gltf;
use crate::testing::{FBX, create_image_loader, create_scene_take, encode_glb};

fn parse_fbx(text: &str) -> Fbx {
    Fbx::parse(text.into(), create_image_loader()).unwrap()
}

#[test]
fn reads_skeletal_animation_at_declared_frame_rate_with_y_up() {
    let file = parse_fbx(FBX);
    assert_eq!(
        (&*file.animations()[0].name, file.model().coordinate_system.unit),
        ("Armature|Bow", Unit::Inch)
    );
    let clip = file.read_animation(Some(0)).unwrap().clip;
    assert_eq!((clip.frame_count(), clip.frame_rate()), (25, 24.0));
    for (frame, expected) in [(0, Vec3::new(0.0, 16.0, 0.0)), (24, Vec3::new(0.0, 10.0, 6.0))] {
        assert!((clip.positions()[frame][1] - expected).norm() < 1e-4);
    }
}

#[test]
fn unsupported_unit_is_converted_to_metres() {
    let file = parse_fbx(&FBX.replace("2.54", "50"));
    assert_eq!(file.model().coordinate_system.unit, Unit::Metre);
    assert!((file.read_animation(Some(0)).unwrap().clip.positions()[0][1].y - 8.0).abs() < 1e-5);
}

/// A textured quad at the tip that is skinned to it, with a blend shape whose weight rises from 0 to 90%.
const MESH_OBJECTS: &str = r#"
    Model: 20, "Model::Flag", "Mesh" { }
    Geometry: 21, "Geometry::Flag", "Mesh" {
        Vertices: *12 { a: 0,0,16, 1,0,16, 1,0,17, 0,0,17 }
        PolygonVertexIndex: *4 { a: 0,1,2,-4 }
    }
    Deformer: 22, "Deformer::Skin", "Skin" { }
    Deformer: 23, "SubDeformer::Tip", "Cluster" {
        Indexes: *4 { a: 0,1,2,3 }
        Weights: *4 { a: 1,1,1,1 }
        Transform: *16 { a: 0.5,0,0,0, 0,0.5,0,0, 0,0,0.5,0, 0,0,-8,1 }
        TransformLink: *16 { a: 2,0,0,0, 0,2,0,0, 0,0,2,0, 0,0,16,1 }
    }
    Deformer: 24, "Deformer::Shapes", "BlendShape" { }
    Deformer: 25, "SubDeformer::Wave", "BlendShapeChannel" {
        DeformPercent: 0
        FullWeights: *1 { a: 100 }
    }
    Geometry: 26, "Geometry::Wave", "Shape" {
        Indexes: *1 { a: 2 }
        Vertices: *3 { a: 4,0,0 }
    }
    AnimationCurveNode: 27, "AnimCurveNode::DeformPercent", "" { }
    Material: 28, "Material::Cloth", "" { Properties70: {
        P: "DiffuseColor", "Color", "", "A", 1, 0.5, 0
    } }
    Texture: 29, "Texture::Skin", "" { RelativeFilename: "my skin.png" }
}
Connections: {
    C: "OO", 20, 0
    C: "OO", 21, 20
    C: "OO", 22, 21
    C: "OO", 23, 22
    C: "OO", 2, 23
    C: "OO", 24, 21
    C: "OO", 25, 24
    C: "OO", 26, 25
    C: "OO", 27, 7
    C: "OP", 27, 25, "DeformPercent"
    C: "OP", 9, 27, "d|DeformPercent"
    C: "OO", 28, 20
    C: "OP", 29, 28, "DiffuseColor"
"#;

#[test]
fn mesh_skin_blend_shape_and_material_reach_gltf() {
    let file = parse_fbx(&FBX.replace("}\nConnections: {\n", MESH_OBJECTS));
    let bytes =
        encode_glb(&[create_scene_take(file.read_animation(Some(0)).unwrap(), file.model())]).unwrap();
    let gltf = gltf::Gltf::from_slice(&bytes).unwrap();
    let primitive = gltf.meshes().next().unwrap().primitives().next().unwrap();
    assert_eq!((primitive.material().name(), primitive.indices().unwrap().count()), (Some("Cloth"), 6));
    assert!(primitive.material().pbr_metallic_roughness().base_color_texture().is_some());

    // The corner (1, 0, 17) is (0.5, 0, 0.5) in the frame of the tip, which is scaled by 2; its shape adds 4 to x.
    let reader = primitive.reader(|_| gltf.blob.as_deref());
    let displacements = reader.read_morph_targets().next().unwrap().0.unwrap();
    let (corner, displacement) =
        reader.read_positions().unwrap().zip(displacements).find(|(_, delta)| *delta != [0.0; 3]).unwrap();
    let skin = gltf.skins().next().unwrap();
    let slot = reader.read_joints(0).unwrap().into_u16().next().unwrap()[0] as usize;
    assert_eq!(skin.joints().nth(slot).unwrap().name(), Some("Tip"));
    let inverse_bind = Matrix4::from(
        skin.reader(|_| gltf.blob.as_deref()).read_inverse_bind_matrices().unwrap().nth(slot).unwrap(),
    );
    let to_tip_inches = |point: Vec3| inverse_bind.transform_point(&point.into()).coords / 0.0254;
    assert!((to_tip_inches(corner.into()).norm() - 0.5_f32.hypot(0.5)).abs() < 1e-4);
    assert!((to_tip_inches(Vec3::from(corner) + Vec3::from(displacement)).x - 2.5).abs() < 1e-4);

    let curves = Gltf::parse(bytes, create_image_loader()).unwrap().read_animation(Some(0)).unwrap().curves;
    let weights = curves
        .iter()
        .find(|curve| matches!(curve.target, CurveTarget::Node(_, NodeProperty::MorphWeights)))
        .unwrap();
    assert!((weights.sample(0.5)[0] - 0.45).abs() < 1e-5);
}
