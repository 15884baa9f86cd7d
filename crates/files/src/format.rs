//! The clip file formats, and the paths that name them. An animation selector follows `#` in a path:
//! `pack.glb#Walk` selects an animation by name, and `batch.npy#2` a motion by index.

use std::path::Path;

/// A clip file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Format {
    Bvh,
    Glb,
    Gltf,
    /// A GLB file with the VRM extension.
    Vrm,
    /// A GLB file with the VRM animation extension.
    Vrma,
    Fbx,
    Amc,
    /// The skeleton of AMC files. On its own it loads as one frame of the rest pose.
    Asf,
    Csv,
    Npz,
    Npy,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 11] = [
        Self::Bvh,
        Self::Glb,
        Self::Gltf,
        Self::Vrm,
        Self::Vrma,
        Self::Fbx,
        Self::Amc,
        Self::Asf,
        Self::Csv,
        Self::Npz,
        Self::Npy,
    ];

    /// The format that matches the extension of `path`, case-insensitively. `pack.glb#Walk` is a GLB file.
    pub fn from_path(path: &Path) -> Option<Self> {
        Self::from_extension(split_animation_selector(path).0)
    }

    pub(crate) fn from_extension(file: &Path) -> Option<Self> {
        let extension = file.extension()?;
        Self::ALL.into_iter().find(|format| extension.eq_ignore_ascii_case(format.extension()))
    }

    /// The extension, without its dot.
    pub fn extension(self) -> &'static str {
        ["bvh", "glb", "gltf", "vrm", "vrma", "fbx", "amc", "asf", "csv", "npz", "npy"][self as usize]
    }

    /// Whether it is glTF, under any extension.
    pub fn is_gltf(self) -> bool {
        matches!(self, Self::Glb | Self::Gltf | Self::Vrm | Self::Vrma)
    }

    /// Whether a file holds a scene with any number of animations.
    pub fn is_scene(self) -> bool {
        self.is_gltf() || self == Self::Fbx
    }

    /// Whether a written file has foot contacts.
    pub fn stores_contacts(self) -> bool {
        matches!(self, Self::Csv | Self::Npz)
    }

    /// The format of a batch's result for an input of this format, if none is specified.
    pub fn to_default_output(self) -> Self {
        match self {
            Self::Vrm | Self::Vrma => Self::Glb,
            _ if self.can_write() => self,
            _ => Self::Bvh,
        }
    }

    /// Whether clips can be written to it.
    pub fn can_write(self) -> bool {
        matches!(self, Self::Bvh | Self::Glb | Self::Gltf | Self::Csv | Self::Npz)
    }

    /// Whether several clips can be written to one file.
    pub fn supports_multiple_clips(self) -> bool {
        matches!(self, Self::Glb | Self::Gltf)
    }

    /// Whether directory searches include files of this format.
    pub fn is_discoverable(self) -> bool {
        self != Self::Asf
    }

    /// Lists the extensions of the formats that satisfy `predicate`, for a message.
    pub fn list_extensions(predicate: fn(Self) -> bool) -> String {
        let formats = Self::ALL.into_iter().filter(|&format| predicate(format));
        formats.map(|format| format!(".{}", format.extension())).collect::<Vec<_>>().join(", ")
    }
}

/// Splits `path` into the file path and the animation selector after `#`, if any.
pub fn split_animation_selector(path: &Path) -> (&Path, Option<&str>) {
    let text = path.to_str().unwrap_or_default();
    let mut splits =
        text.match_indices('#').map(|(index, _)| (Path::new(&text[..index]), Some(&text[index + 1..])));
    splits
        .find(|(file, _)| supports_selector(file) && !path.exists() && !file.is_dir())
        .unwrap_or((path, None))
}

pub(crate) fn supports_selector(file: &Path) -> bool {
    Format::from_extension(file)
        .is_some_and(|format| format.is_scene() || matches!(format, Format::Npy | Format::Npz))
}

/// Returns the animation selector of `path`, or else its file stem.
pub fn get_clip_name(path: &Path) -> String {
    let (file, selector) = split_animation_selector(path);
    selector.map_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_selector_only_for_multi_animation_formats() {
        assert_eq!(
            split_animation_selector(Path::new("take #1/a.GLB#Run #2.5")),
            (Path::new("take #1/a.GLB"), Some("Run #2.5"))
        );
        assert_eq!(split_animation_selector(Path::new("a.bvh#1")).1, None);
        assert_eq!([Path::new("x/a.fbx#Run"), Path::new("x/a.b.bvh")].map(get_clip_name), ["Run", "a.b"]);
    }
}
