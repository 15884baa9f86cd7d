//! Calls into ufbx, and conversion of its value types.

use gambol_motion::{Quat, Trs, Vec3};
use nalgebra::Matrix4;

use crate::SceneError;

/// Error reading an FBX file.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum FbxError {
    #[error("invalid or truncated FBX file ({0}); export it again")]
    InvalidFbx(String),
    #[error(transparent)]
    Scene(#[from] SceneError),
}

/// Parses a file, converted to Y up. Without `has_geometry`, vertices and embedded images are skipped.
pub(super) fn load_scene(bytes: &[u8], has_geometry: bool) -> Result<ufbx::SceneRoot, FbxError> {
    let options = ufbx::LoadOpts {
        file_format: ufbx::FileFormat::Fbx,
        ignore_geometry: !has_geometry,
        ignore_embedded: !has_geometry,
        ignore_animation: has_geometry,
        use_blender_pbr_material: true,
        target_axes: ufbx::CoordinateAxes::right_handed_y_up(),
        handedness_conversion_axis: ufbx::MirrorAxis::X,
        inherit_mode_handling: ufbx::InheritModeHandling::HelperNodes,
        // The allocator limits make ufbx reject a small file that declares huge arrays.
        temp_allocator: create_allocator_options(bytes),
        result_allocator: create_allocator_options(bytes),
        ..Default::default()
    };
    ufbx::load_memory(bytes, options).map_err(|error| FbxError::InvalidFbx(error.description.to_lowercase()))
}

/// Returns whether a byte search shows that the file has bones and exactly one animation stack. `false` is
/// inconclusive: the file must then be parsed.
pub fn has_single_animation(bytes: &[u8]) -> bool {
    let count_matches = |pattern: &[u8]| memchr::memmem::find_iter(bytes, pattern).take(2).count();
    count_matches(b"\0\x01AnimStack") == 1 && count_matches(b"LimbNode") > 0
}

/// Limits memory to 1000 times the file size, about the maximum compression ratio of Deflate.
fn create_allocator_options(file: &[u8]) -> ufbx::AllocatorOpts {
    ufbx::AllocatorOpts { memory_limit: file.len().saturating_mul(1000).max(64 << 20), ..Default::default() }
}

pub(super) fn convert_vector(vector: ufbx::Vec3) -> Vec3 {
    Vec3::new(vector.x as f32, vector.y as f32, vector.z as f32)
}

/// Converts `transform`, with its translation multiplied by `unit_scale`.
pub(super) fn convert_transform(transform: ufbx::Transform, unit_scale: f32) -> Trs {
    let ufbx::Quat { x, y, z, w } = transform.rotation;
    Trs {
        translation: convert_vector(transform.translation) * unit_scale,
        rotation: Quat::new_normalize(nalgebra::Quaternion::new(w, x, y, z).cast()),
        scale: convert_vector(transform.scale),
    }
}

/// Converts `matrix`, with its translation multiplied by `unit_scale`.
pub(super) fn convert_matrix(matrix: &ufbx::Matrix, unit_scale: f32) -> Matrix4<f32> {
    let &ufbx::Matrix { m00, m10, m20, m01, m11, m21, m02, m12, m22, m03, m13, m23 } = matrix;
    let translation = convert_vector(ufbx::Vec3 { x: m03, y: m13, z: m23 }) * unit_scale;
    let linear = nalgebra::Matrix3::new(m00, m01, m02, m10, m11, m12, m20, m21, m22).cast::<f32>();
    linear.to_homogeneous().append_translation(&translation)
}
