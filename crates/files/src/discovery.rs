//! Discovery of clips in files and directories.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gambol_formats::select_animation;
use walkdir::{DirEntry, WalkDir};

use crate::probe::{needs_probe, probe_animations};
use crate::{Error, ErrorKind, Format, map_parallel, split_animation_selector};

/// A file that is expected to contain a clip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiscoveredFile {
    /// An input path, or a path below an input directory.
    pub path: PathBuf,
    /// The path relative to that directory, or the file name for an input file. With several input
    /// directories, it is prefixed with the directory's name.
    pub relative_path: PathBuf,
    /// Whether it moves the skeleton, rather than only props or morph targets.
    pub is_skeletal: bool,
}

impl AsRef<Path> for DiscoveredFile {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// Returns the files in `paths` and the clips in the directories in `paths`, without duplicates. Directories
/// are searched recursively in name order, skipping hidden entries. A missing path or a directory with no
/// clips is an error.
///
/// A file with several animations yields one entry each, with a path such as `pack.glb#Walk`.
pub fn find_clips(paths: &[impl AsRef<Path>]) -> Result<Vec<DiscoveredFile>, Error> {
    Ok(find_animations(paths)?.into_iter().filter(|file| file.is_skeletal).collect())
}

/// As [`find_clips`], and also returns the animations that move only props or morph targets. Those of a file
/// with one clip follow that clip, and share its relative path.
pub fn find_animations(paths: &[impl AsRef<Path>]) -> Result<Vec<DiscoveredFile>, Error> {
    let directory_count = paths.iter().filter(|path| path.as_ref().is_dir()).count();
    let mut files = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let file = split_animation_selector(path).0;
        if file.metadata().map_err(|error| Error::new(path, ErrorKind::Read(error)))?.is_dir() {
            let canonical_path = path.canonicalize().unwrap_or_default();
            let prefix =
                Path::new(canonical_path.file_name().filter(|_| directory_count > 1).unwrap_or_default());
            files.extend(
                search_directory(path)?
                    .into_iter()
                    .map(|file| DiscoveredFile { relative_path: prefix.join(file.relative_path), ..file }),
            );
        } else {
            let explicit_file = DiscoveredFile {
                path: path.into(),
                relative_path: file.file_name().unwrap_or_default().into(),
                is_skeletal: true,
            };
            files.extend(list_clips(&explicit_file).unwrap_or(vec![explicit_file]));
        }
    }
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        files.retain(|file| {
            seen.insert(std::path::absolute(&file.path).unwrap_or_else(|_| file.path.clone()))
        });
    }
    Ok(files)
}

fn search_directory(directory: &Path) -> Result<Vec<DiscoveredFile>, Error> {
    let is_visible =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let is_clip = |path: &Path| Format::from_path(path).is_some_and(Format::is_discoverable);
    let mut files = Vec::new();
    for entry in
        WalkDir::new(directory).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible)
    {
        let path = match entry {
            Ok(entry) if entry.file_type().is_file() && is_clip(entry.path()) => entry.into_path(),
            Ok(_) => continue,
            Err(error) => {
                let path = error.path().unwrap_or(directory).to_owned();
                match error.into_io_error() {
                    // Include it, so that a batch reports it like any other unreadable file and continues.
                    Some(_) if is_clip(&path) => path,
                    Some(error) if path.is_dir() => return Err(Error::new(path, ErrorKind::Read(error))),
                    // A dangling symbolic link, or a link cycle.
                    _ => continue,
                }
            }
        };
        files.push(DiscoveredFile {
            relative_path: path.strip_prefix(directory).unwrap_or(&path).into(),
            path,
            is_skeletal: true,
        });
    }
    if files.iter().any(|file| needs_probe(&file.path)) {
        files = map_parallel(&files, list_clips).into_iter().flatten().flatten().collect();
    }
    if files.is_empty() { Err(Error::new(directory, ErrorKind::NoClips)) } else { Ok(files) }
}

/// Lists the animations in a file; `None` for a valid file without motion.
fn list_clips(discovered: &DiscoveredFile) -> Option<Vec<DiscoveredFile>> {
    let (file, selector) = split_animation_selector(&discovered.path);
    // Each clip maps to a separate file, in a directory named after the source file.
    let compute_relative_path = |name: &str| {
        let stem = name
            .replace(|character: char| character.is_control() || r#"/\:*?"<>|#"#.contains(character), "_");
        let extension = Format::from_path(file).map_or_default(Format::extension);
        discovered
            .relative_path
            .with_extension("")
            .join(format!("{}.{extension}", stem.trim_start_matches('.')))
    };
    if let Some(name) = selector {
        return Some(vec![DiscoveredFile {
            relative_path: compute_relative_path(name),
            ..discovered.clone()
        }]);
    }
    let entries = if needs_probe(file) && file.is_file() { probe_animations(file)? } else { Vec::new() };
    let Some(file) = file.to_str() else { return Some(vec![discovered.clone()]) };
    let has_several_clips = entries.iter().filter(|entry| entry.is_skeletal).count() > 1;
    let default_index = select_animation(&entries, None).ok().flatten().filter(|_| !has_several_clips);
    let other_entries = entries.iter().enumerate().filter(|&(index, _)| Some(index) != default_index);
    let other_files = other_entries.map(|(_, entry)| DiscoveredFile {
        path: format!("{file}#{}", entry.name).into(),
        relative_path: if has_several_clips {
            compute_relative_path(&entry.name)
        } else {
            discovered.relative_path.clone()
        },
        is_skeletal: entry.is_skeletal,
    });
    Some((!has_several_clips).then(|| discovered.clone()).into_iter().chain(other_files).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_clips_recursively_sorted_and_deduplicated() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(directory.path().join("a")).unwrap();
        for name in ["b.BVH", "a/z.bvh", "._b.bvh", "notes.txt"] {
            std::fs::write(directory.path().join(name), "").unwrap();
        }
        let files = find_clips(&[directory.path(), &directory.path().join("a/z.bvh")]).unwrap();
        let relative_paths: Vec<_> = files.iter().map(|file| file.relative_path.as_path()).collect();
        assert_eq!(relative_paths, ["a/z.bvh", "b.BVH"].map(Path::new));
    }

    #[test]
    fn empty_directory_is_an_error() {
        let directory = tempfile::tempdir().unwrap();
        std::assert_matches!(find_clips(&[directory.path()]).unwrap_err().kind, ErrorKind::NoClips);
    }
}
