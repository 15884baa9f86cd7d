//! Listing the animations of a file without decoding them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use gambol_formats::arrays::{csv, numpy};
use gambol_formats::fbx::{self, Fbx, FbxError};
use gambol_formats::gltf::{self, GltfError};
use gambol_formats::{AnimationEntry, SceneError};

use crate::format::supports_selector;
use crate::{FileAccess, Format};

/// A CSV header must start within this many bytes for discovery to recognise the file.
const CSV_PROBE_BYTES: u64 = 1 << 16;

/// Whether listing the clips of `file` requires reading its content.
pub(crate) fn needs_probe(file: &Path) -> bool {
    supports_selector(file) || Format::from_extension(file) == Some(Format::Csv)
}

/// Lists the animations in a file that may have several; `None` for a valid file without motion, such as
/// labels or a prop. A corrupt file lists none, so that the error is reported when it is opened.
pub(crate) fn probe_animations(file: &Path) -> Option<Vec<AnimationEntry>> {
    let format = Format::from_path(file)?;
    if format == Format::Csv {
        let mut prefix = Vec::new();
        let read_result =
            File::open(file).and_then(|file| file.take(CSV_PROBE_BYTES).read_to_end(&mut prefix));
        return (read_result.is_err() || csv::is_motion(&prefix)).then(Vec::new);
    }
    if format.is_gltf() {
        return match File::open(file).map(gltf::read_animation_entries) {
            Ok(Err(GltfError::Scene(SceneError::NoSkeleton))) => None,
            Ok(Ok(entries)) => Some(entries),
            _ => Some(Vec::new()),
        };
    }
    let bytes = FileAccess::default().read_bytes(file).unwrap_or_default();
    match format {
        Format::Fbx if fbx::has_single_animation(&bytes) => Some(Vec::new()),
        Format::Fbx => match Fbx::parse(bytes, Arc::new(|_| Ok(Vec::new()))) {
            Err(FbxError::Scene(SceneError::NoSkeleton)) => None,
            parsed => Some(parsed.map_or_default(|fbx| fbx.animations().to_vec())),
        },
        _ => match numpy::count_motions(&bytes) {
            Err(numpy::NumpyError::NoMotion(_)) => None,
            count => Some(Vec::from_fn(count.unwrap_or(0), |index| AnimationEntry {
                name: index.to_string(),
                is_skeletal: true,
            })),
        },
    }
}
