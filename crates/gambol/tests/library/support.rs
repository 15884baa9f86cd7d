//! The samples, and a working directory for the manual's examples.

use std::path::{Path, PathBuf};
use std::sync::Once;

use gambol::Take;

/// The result of an example.
pub type ExampleResult = Result<(), Box<dyn std::error::Error>>;

pub fn resolve_repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn resolve_sample_path(name: &str) -> PathBuf {
    resolve_repository_path(&format!("data/{name}.bvh"))
}

pub fn load_sample(name: &str) -> Take {
    gambol::load_take(resolve_sample_path(name)).unwrap()
}

/// Changes to a directory that has a copy of the sample clips in `data/`.
pub fn enter_example_directory() {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("manual-examples");
        _ = std::fs::remove_dir_all(&directory);
        std::fs::create_dir_all(directory.join("data")).unwrap();
        for name in ["walk", "run", "stand"] {
            std::fs::copy(resolve_sample_path(name), directory.join(format!("data/{name}.bvh"))).unwrap();
        }
        std::env::set_current_dir(directory).unwrap();
    });
}
