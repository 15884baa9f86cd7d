//! Errors of reading and writing glTF.

use std::io;

use gambol_motion::GeometryError;

use crate::SceneError;

/// Error reading or writing glTF.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum GltfError {
    #[error("invalid or truncated glTF 2.0 file: {0}")]
    InvalidGltf(String),
    #[error("the glTF is corrupt: {0}; export it again")]
    Corrupt(String),
    #[error("this operation needs a mesh that is compressed with Draco; export it without compression")]
    Draco,
    #[error("cannot read the character's meshes: {0}")]
    Geometry(#[source] GeometryError),
    #[error("cannot read the external resource {path:?} of the glTF: {cause}")]
    ExternalResource {
        path: String,
        #[source]
        cause: io::Error,
    },
    #[error(transparent)]
    Scene(#[from] SceneError),
    #[error("there are no clips to write")]
    NoClips,
    #[error("the skeleton of {0:?} is not its character's; change skeletons with Take::replace_skeleton")]
    SkeletonMismatch(String),
    #[error("{clip:?} has a gap in frame {frame}, which glTF cannot represent; `gambol clean` fills gaps")]
    Gap { clip: String, frame: usize },
    #[error("{0:?} has more frames than glTF's 32-bit timestamps can distinguish; split it")]
    TooLong(String),
}

pub(super) fn create_corruption_error(message: impl Into<String>) -> GltfError {
    GltfError::Corrupt(message.into())
}

/// Bounds-checked access to a top-level glTF array, with an `index` read from the file.
pub(super) fn get_item<'a, T>(list: &'a [T], index: usize, kind: &str) -> Result<&'a T, GltfError> {
    list.get(index)
        .ok_or_else(|| create_corruption_error(format!("it refers to {kind} {index}, which does not exist")))
}

impl From<serde_json::Error> for GltfError {
    fn from(error: serde_json::Error) -> Self {
        Self::InvalidGltf(error.to_string())
    }
}
