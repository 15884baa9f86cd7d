//! glTF and FBX files, whose animations share one character.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use gambol_formats::fbx::Fbx;
use gambol_formats::gltf::Gltf;
use gambol_formats::{AnimationEntry, SceneAnimation, UriLoader};
use gambol_motion::{Character, Clip, CoordinateSystem, Hints, Model, NativeTake, RigError, Take};

use crate::{Error, ErrorKind, FileAccess, Format};

/// The maximum number of animations, and of frames in each, from which a file's rig is analysed.
const RIG_SAMPLE_COUNT: usize = 8;
/// Body heights in metres that confirm a declared unit. Converters often write centimetres into a file that
/// declares metres.
const PLAUSIBLE_HEIGHTS: std::ops::Range<f32> = 0.1..12.0;

enum Reader {
    Gltf(Gltf),
    Fbx(Fbx),
}

/// A parsed file, from which any number of takes can be read.
pub(crate) struct SceneFile {
    reader: Reader,
    analysis: OnceLock<Result<Analysis, RigError>>,
}

#[derive(Clone)]
struct Analysis {
    character: Arc<Character>,
    space: CoordinateSystem,
    is_space_declared: bool,
}

impl SceneFile {
    /// Parses `file`. Errors name `path`, which may have a selector.
    pub fn parse(access: &FileAccess, file: &Path, path: &Path) -> Result<Self, Error> {
        let (bytes, uri_loader) = (access.read_bytes(file)?, create_uri_loader(access, file));
        let reader = match Format::from_path(file) {
            Some(Format::Fbx) => {
                Reader::Fbx(Fbx::parse(bytes, uri_loader).map_err(|error| Error::from_cause(path, error))?)
            }
            _ => {
                Reader::Gltf(Gltf::parse(bytes, uri_loader).map_err(|error| Error::from_cause(path, error))?)
            }
        };
        Ok(Self { reader, analysis: OnceLock::new() })
    }

    pub fn animations(&self) -> &[AnimationEntry] {
        match &self.reader {
            Reader::Gltf(gltf) => gltf.animations(),
            Reader::Fbx(fbx) => fbx.animations(),
        }
    }

    fn model(&self) -> &Model {
        match &self.reader {
            Reader::Gltf(gltf) => gltf.model(),
            Reader::Fbx(fbx) => fbx.model(),
        }
    }

    fn read_animation(&self, path: &Path, index: Option<usize>) -> Result<SceneAnimation, Error> {
        match &self.reader {
            Reader::Gltf(gltf) => gltf.read_animation(index).map_err(|error| Error::from_cause(path, error)),
            Reader::Fbx(fbx) => fbx.read_animation(index).map_err(|error| Error::from_cause(path, error)),
        }
    }

    /// Reads animation `index`, or else the rest pose, as a take named `path`. `prepare` is applied to a clip
    /// before its rig is analysed. Also returns whether the unit and up axis are the declared ones.
    pub fn read_take(
        &self,
        path: &Path,
        index: Option<usize>,
        hints: &Hints,
        prepare: impl Fn(Clip) -> Clip,
    ) -> Result<(NativeTake, bool), Error> {
        let SceneAnimation { clip, curves, events, is_cyclic, name, source } =
            self.read_animation(path, index)?;
        let clip = prepare(clip);
        // Without a mesh there is no one body: the bones of packed clips may differ in length.
        let analysis = if self.model().is_placeholder || self.animations().len() < 2 {
            self.analyse(&clip, hints)
        } else {
            self.analysis.get_or_init(|| self.analyse(&prepare(self.sample_animations(&clip)), hints)).clone()
        };
        let Analysis { character, space, is_space_declared } =
            analysis.map_err(|error| Error::from_cause(path, error))?;
        let NativeTake(take) = NativeTake::from_character(path.to_string_lossy(), character, clip, space);
        let take = Take { curves, events, is_cyclic, animation_name: name, source_animation: source, ..take };
        Ok((NativeTake(take), is_space_declared))
    }

    /// Returns frames from across the skeletal animations, on the skeleton of `template`; its rest pose if none
    /// can be read.
    fn sample_animations(&self, template: &Clip) -> Clip {
        let indices: Vec<usize> =
            (0..self.animations().len()).filter(|&index| self.animations()[index].is_skeletal).collect();
        let sampled_indices = indices.iter().step_by(indices.len().div_ceil(RIG_SAMPLE_COUNT).max(1));
        let mut sample = template.to_empty();
        for SceneAnimation { clip, .. } in
            sampled_indices.flat_map(|&index| self.read_animation(Path::new(""), Some(index)))
        {
            clip.sample_frame_indices(RIG_SAMPLE_COUNT).for_each(|frame| sample.push(clip.pose(frame)));
        }
        if sample.is_empty() {
            sample.push(template.skeleton().rest_pose());
        }
        sample
    }

    fn analyse(&self, clip: &Clip, hints: &Hints) -> Result<Analysis, RigError> {
        let analyse = |hints: &Hints| NativeTake::analyse_character(clip, Some(self.model().clone()), hints);
        let declared = self.model().coordinate_system;
        let (character, space) = analyse(&Hints {
            unit: hints.unit.or(Some(declared.unit)),
            up: hints.up.or(Some(declared.up)),
            ..hints.clone()
        })?;
        let is_space_declared = character.rig.limbs.is_empty()
            || hints.unit.is_some()
            || PLAUSIBLE_HEIGHTS.contains(&character.rig.height);
        let (character, space) = if is_space_declared { (character, space) } else { analyse(hints)? };
        Ok(Analysis { character, space, is_space_declared })
    }
}

/// Creates a loader for the external resources of `file`, resolved relative to its directory.
fn create_uri_loader(access: &FileAccess, file: &Path) -> UriLoader {
    let (access, file) = (access.clone(), std::path::absolute(file).unwrap_or_else(|_| file.into()));
    Arc::new(move |name| {
        let path = file.with_file_name("").join(name);
        if !path.metadata()?.is_file() {
            return Err(std::io::Error::other("not a regular file"));
        }
        access.read_bytes(&path).map_err(|error| match error.kind {
            ErrorKind::Read(cause) => cause,
            kind => std::io::Error::other(kind),
        })
    })
}
