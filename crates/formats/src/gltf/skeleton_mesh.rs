//! Export of clips with a generated bone mesh.
//!
//! Blender and Godot create an armature only from a skin, and web viewers display nothing without a mesh.

use gambol_motion::math::any_orthonormal_vector;
use gambol_motion::{
    Clip, CoordinateSystem, Influences, Mesh, Pose, Primitive, Quat, Skeleton, Transform, Vec3,
};
use serde_json::json;

use super::document::{AccessorUsage, Document};

/// The name of the generated mesh, by which the reader recognises it.
pub(super) const BONE_MESH_NAME: &str = "Bones";

/// Builds a document with a skin and a bone mesh for the skeleton of `clip`, which is in `coordinate_system`.
/// Joint `j` is node `j`. Also returns the nodes' rest pose, in `coordinate_system`.
pub(super) fn build_skeleton_document(clip: &Clip, coordinate_system: CoordinateSystem) -> (Document, Pose) {
    let skeleton = clip.skeleton();
    let mut document = Document::default();
    let (source_bind_pose, is_bone) = compute_bind_pose(clip);
    let bind_pose = Pose {
        rotations: source_bind_pose
            .rotations
            .iter()
            .map(|rotation| coordinate_system.convert_rotation(CoordinateSystem::STANDARD, *rotation))
            .collect(),
        translations: source_bind_pose
            .translations
            .iter()
            .map(|translation| coordinate_system.convert_point(CoordinateSystem::STANDARD, *translation))
            .collect(),
    };
    let nodes: Vec<usize> = (0..skeleton.joint_count()).collect();
    for &joint in &nodes {
        let mut node =
            json!({"name": skeleton.name(joint), "translation": bind_pose.translations[joint].as_slice()});
        if bind_pose.rotations[joint] != Quat::identity() {
            node["rotation"] = json!(bind_pose.rotations[joint].coords.as_slice());
        }
        if !skeleton.children(joint).is_empty() {
            node["children"] = json!(skeleton.children(joint));
        }
        document.add_item("nodes", node);
    }
    let roots: Vec<usize> = nodes.iter().copied().filter(|&joint| skeleton.parent(joint).is_none()).collect();
    document.add_to_scene(json!({"name": "Armature", "children": roots}));

    let world_transforms = skeleton.compute_world_transforms(bind_pose.view());
    let inverse_bind_matrices = document.add_accessor(
        AccessorUsage::Matrices,
        world_transforms.iter().map(|joint| to_column_major_matrix(joint.inverse())),
    );
    let skin = document.add_item(
        "skins",
        json!({"name": "Armature", "joints": nodes, "inverseBindMatrices": inverse_bind_matrices}),
    );
    let pbr_parameters =
        json!({"baseColorFactor": [0.8, 0.45, 0.2, 1.0], "metallicFactor": 0.0, "roughnessFactor": 0.7});
    let material =
        document.add_item("materials", json!({"name": "Bone", "pbrMetallicRoughness": pbr_parameters}));
    let primitives = vec![Primitive {
        material: Some(material),
        ..build_bone_mesh(skeleton, &world_transforms, &is_bone)
    }];
    let mesh = document.add_mesh(
        &Mesh { name: BONE_MESH_NAME.into(), primitives, ..Mesh::default() },
        1.0,
        |_, index| index,
    );
    document.add_to_scene(json!({"name": BONE_MESH_NAME, "mesh": mesh, "skin": skin}));
    (document, source_bind_pose)
}

/// Returns the bind pose and, for each joint, whether it ends a rigid bone rather than translating freely.
///
/// A rest offset that the motion overrides does not describe the body, so bone offsets come from the motion.
fn compute_bind_pose(clip: &Clip) -> (Pose, Vec<bool>) {
    let skeleton = clip.skeleton();
    let mut bind_pose = skeleton.rest_pose().to_pose();
    let mut is_bone: Vec<bool> = skeleton.parents().iter().map(Option::is_some).collect();
    for (joint, is_bone) in is_bone.iter_mut().enumerate().filter(|(_, is_bone)| **is_bone) {
        let mut samples = clip.sample_frame_indices(16).map(|frame| clip.translations()[frame][joint]);
        let Some(first) = samples.next() else { continue };
        // Stationary hips under a root at the origin do not form a bone either.
        let is_hips_under_root = skeleton
            .parent(joint)
            .is_some_and(|parent| skeleton.parent(parent).is_none() && skeleton.children(parent).len() == 1)
            && skeleton.children(joint).len() > 2;
        *is_bone = !is_hips_under_root && samples.all(|other| (other - first).norm() <= 0.2 * first.norm());
        if *is_bone {
            bind_pose.translations[joint] = first;
        }
    }
    (bind_pose, is_bone)
}

/// Builds an octahedron along every bone, rigidly skinned to the parent joint. It has no normals, so
/// viewers use flat shading.
fn build_bone_mesh(skeleton: &Skeleton, world_transforms: &[Transform], is_bone: &[bool]) -> Primitive {
    let mut bones: Vec<(usize, Vec3)> = (0..skeleton.joint_count())
        .filter(|&joint| is_bone[joint])
        .filter_map(|joint| {
            skeleton
                .parent(joint)
                .map(|parent| (parent, world_transforms[joint].position - world_transforms[parent].position))
        })
        .filter(|(_, bone)| bone.norm() > 1e-5)
        .collect();
    if bones.is_empty() {
        bones.push((0, Vec3::y() * 0.1));
    }
    let max_bone_length = bones.iter().map(|(_, bone)| bone.norm()).fold(0.0, f32::max);
    let mut mesh = Primitive { influence_sets: vec![Vec::new()], ..Primitive::default() };
    for (joint, bone) in bones {
        let (start, length, direction) = (world_transforms[joint].position, bone.norm(), bone.normalize());
        let radius = (0.1 * (length * max_bone_length).sqrt()).min(0.25 * length);
        let (tangent, ring_centre) = (any_orthonormal_vector(direction) * radius, start + bone * 0.2);
        let bitangent = direction.cross(&tangent);
        let corners = [
            ring_centre + tangent,
            ring_centre + bitangent,
            ring_centre - tangent,
            ring_centre - bitangent,
            start,
            start + bone,
        ];
        let base_index = mesh.positions.len() as u32;
        mesh.positions.extend(corners);
        mesh.influence_sets[0].extend(corners.map(|_| Influences::new_rigid(joint as u16)));
        for side in 0..4 {
            let (current, next) = (base_index + side, base_index + (side + 1) % 4);
            mesh.triangles.extend([[next, current, base_index + 4], [current, next, base_index + 5]]);
        }
    }
    mesh
}

fn to_column_major_matrix(transform: Transform) -> [[f32; 4]; 4] {
    transform.rotation.to_homogeneous().append_translation(&transform.position).into()
}
