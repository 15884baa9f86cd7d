//! Errors that glTF and FBX share.

use gambol_motion::{ClipError, CurveError, SkeletonError};

/// Error extracting a clip from a scene.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum SceneError {
    #[error("no skeleton found: the file has no skin, no bones and no animated nodes")]
    NoSkeleton,
    #[error("there is no animation named {requested:?}; the file has {}", format_names(available))]
    UnknownAnimation { requested: String, available: Vec<String> },
    #[error("keyframes are too sparse for {frame_count} frames; remove outlier keys, or bake the animation")]
    TooSparse { frame_count: usize },
    #[error(transparent)]
    Curve(#[from] CurveError),
    #[error(transparent)]
    Skeleton(#[from] SkeletonError),
    #[error(transparent)]
    Clip(#[from] ClipError),
}

fn format_names(names: &[String]) -> String {
    let quoted: Vec<String> = names.iter().map(|name| format!("{name:?}")).collect();
    if quoted.is_empty() { "none".to_owned() } else { quoted.join(", ") }
}
