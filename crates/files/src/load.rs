//! Loading of takes in any supported format.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use gambol_formats::{Diagnostic, select_animation};
use gambol_motion::{Character, Clip, Hints, MarkerSequence, NativeTake, Take};

use crate::read::{FileContents, SourceFile};
use crate::scene_file::SceneFile;
use crate::{
    ContactsFile, Error, ErrorKind, FileAccess, Format, OpenOptions, Warning, find_animations,
    split_animation_selector,
};

/// The number of recently opened files among which a loader keeps those with several animations.
const CACHED_FILE_COUNT: usize = 16;

/// Everything that one file holds.
#[derive(Clone, Debug, Default)]
pub struct Asset {
    /// The distinct characters of `takes`.
    pub characters: Vec<Arc<Character>>,
    /// One take per animation, including those that move only props or morph targets. A file without
    /// animations has one take, of its rest pose.
    pub takes: Vec<Take>,
    /// The joint positions that takes were fitted to, in the file's units and axes.
    pub marker_sequences: Vec<MarkerSequence>,
    /// Non-fatal diagnostics.
    pub warnings: Vec<Warning>,
}

/// A take in its file's coordinate system.
#[derive(Clone, Debug)]
pub struct LoadedClip {
    /// The take, named by its path.
    pub take: NativeTake,
    /// Whether the file's format declares the unit and up axis.
    pub is_space_declared: bool,
    /// The joint positions that the clip was fitted to.
    pub markers: Option<MarkerSequence>,
    /// Non-fatal diagnostics.
    pub warnings: Vec<Warning>,
}

/// A take in metres with Y up.
#[derive(Clone, Debug)]
pub struct LoadedTake {
    /// The take, named by its path.
    pub take: Take,
    /// Non-fatal diagnostics.
    pub warnings: Vec<Warning>,
}

impl From<LoadedClip> for LoadedTake {
    fn from(loaded: LoadedClip) -> Self {
        Self { take: loaded.take.into_take(), warnings: loaded.warnings }
    }
}

/// Loads one take, selecting the format by the extension of `path`.
pub fn open_take(path: &Path, options: &OpenOptions) -> Result<LoadedTake, Error> {
    Ok(Loader::new(FileAccess::default(), options.clone())?.load_clip(path)?.into())
}

/// A parsed file, or its reservation while another thread parses it.
type CacheSlot = Arc<Mutex<Option<Arc<SceneFile>>>>;

/// Loads takes with one set of options, on any number of threads. A file with several animations is parsed
/// once.
pub struct Loader {
    access: FileAccess,
    options: OpenOptions,
    contacts: Option<ContactsFile>,
    cache: Mutex<Vec<(PathBuf, CacheSlot)>>,
}

impl Loader {
    /// Creates a loader that reads through `access`, and reads the contact table of `options`.
    pub fn new(access: FileAccess, options: OpenOptions) -> Result<Self, Error> {
        options.skeleton.iter().for_each(|path| access.protect_input(split_animation_selector(path).0));
        let contacts = options.contacts.as_ref().map(|path| ContactsFile::read(&access, path)).transpose()?;
        Ok(Self { access, options, contacts, cache: Mutex::default() })
    }

    /// The options that it was created with.
    pub fn options(&self) -> &OpenOptions {
        &self.options
    }

    /// Checks that the contact table can tell `clip_count` distinct clips apart.
    pub fn check_clip_count(&self, clip_count: usize) -> Result<(), Error> {
        match self.contacts.as_ref().zip(self.options.contacts.as_ref()) {
            Some((contacts, path)) if clip_count > 1 && !contacts.has_clip_names() => {
                let message =
                    format!("there are {clip_count} clips, so the contact table requires a `clip` column");
                Err(Error::invalid_content(path, message))
            }
            _ => Ok(()),
        }
    }

    /// Loads the animation that `path` selects, or else the file's first.
    pub fn load_clip(&self, path: &Path) -> Result<LoadedClip, Error> {
        let mut loaded = self.read_clip(path, false)?;
        loaded.warnings.extend(self.supply_contacts(&mut loaded.take.0)?);
        Ok(loaded)
    }

    /// Loads a file for its character rather than its motion: bone offsets that its position channels corrupt
    /// are restored before the rig is analysed.
    pub fn load_character(&self, path: &Path) -> Result<LoadedTake, Error> {
        Ok(self.read_clip(path, true)?.into())
    }

    /// Loads everything in a file.
    pub fn load_asset(&self, path: &Path) -> Result<Asset, Error> {
        if path.is_dir() {
            return Err(Error::new(path, ErrorKind::IsDirectory));
        }
        let (mut asset, files) = (Asset::default(), find_animations(&[path])?);
        self.check_clip_count(files.iter().filter(|file| file.is_skeletal).count())?;
        for file in files {
            let loaded =
                if file.is_skeletal { self.load_clip(&file.path) } else { self.read_clip(&file.path, false) };
            let LoadedClip { take, markers, warnings, .. } = loaded?;
            let mut take = take.into_take();
            match asset.characters.iter().find(|&character| *character == take.character) {
                Some(character) => take.character = character.clone(),
                None => asset.characters.push(take.character.clone()),
            }
            asset.takes.push(take);
            asset.marker_sequences.extend(markers);
            asset.warnings.extend(warnings);
        }
        Ok(asset)
    }

    /// Sets the contacts of `take` from the contact table, if there is one. Returns a warning if it has no row
    /// for the take.
    pub fn supply_contacts(&self, take: &mut Take) -> Result<Option<Warning>, Error> {
        let Some(table) = &self.contacts else { return Ok(None) };
        take.contacts = table.find_contacts(take)?;
        let diagnostic = Diagnostic::new("the contact table has no row for this clip; detecting contacts");
        Ok(take.contacts.is_none().then(|| Warning::new(&take.name, diagnostic)))
    }

    fn read_clip(&self, path: &Path, is_character: bool) -> Result<LoadedClip, Error> {
        let Some(format) = Format::from_path(path) else {
            let get_error_kind = |metadata: std::fs::Metadata| {
                if metadata.is_dir() { ErrorKind::IsDirectory } else { ErrorKind::UnsupportedInputFormat }
            };
            return Err(Error::new(path, path.metadata().map_or_else(ErrorKind::Read, get_error_kind)));
        };
        let ((file, selector), hints) = (split_animation_selector(path), &self.options.hints);
        let source = SourceFile { access: &self.access, path, file, selector, options: &self.options };
        let prepare = |clip: Clip| if is_character { clip.restore_bone_offsets() } else { clip };
        let (mut take, is_space_declared, markers, warnings);
        if format.is_scene() {
            let scene = self.open_scene(file, path)?;
            let index = select_animation(scene.animations(), selector)
                .map_err(|error| Error::from_cause(path, error))?;
            (take, is_space_declared) = scene.read_take(path, index, hints, prepare)?;
            let names: Vec<&str> = scene
                .animations()
                .iter()
                .filter(|entry| entry.is_skeletal)
                .map(|entry| entry.name.as_str())
                .collect();
            let ends = names.first().zip(names.last()).filter(|_| !is_character);
            (markers, warnings) = (
                None,
                Vec::from_iter(
                    ends.and_then(|(first, last)| source.warn_if_multiple_clips(names.len(), first, last)),
                ),
            );
        } else {
            let contents = source.read(format, &|path| self.load_fit_skeleton(path))?;
            let FileContents { clip, coordinate_system: declared, .. } = contents;
            let (unit, up) = (
                hints.unit.or(declared.map(|space| space.unit)),
                hints.up.or(declared.map(|space| space.up)),
            );
            take = NativeTake::new(
                path.to_string_lossy(),
                prepare(clip),
                contents.model,
                &Hints { unit, up, rig: hints.rig.clone() },
            )
            .map_err(|error| Error::from_cause(path, error))?;
            (is_space_declared, markers, warnings) =
                (declared.is_some(), contents.markers, contents.warnings);
        }
        if let Some(frame_rate) = self.options.frame_rate {
            take.0 = take.0.with_frame_rate(frame_rate).map_err(|error| Error::from_cause(path, error))?;
        }
        let warnings = warnings.into_iter().map(|diagnostic| Warning::new(path, diagnostic)).collect();
        Ok(LoadedClip { take, is_space_declared, markers, warnings })
    }

    fn load_fit_skeleton(&self, path: &Path) -> Result<Take, Error> {
        let hints = Hints { rig: self.options.hints.rig.clone(), ..Hints::default() };
        let loader = Self::new(self.access.clone(), OpenOptions { hints, ..OpenOptions::default() })?;
        Ok(loader.load_clip(path)?.take.into_take())
    }

    fn open_scene(&self, file: &Path, path: &Path) -> Result<Arc<SceneFile>, Error> {
        let slot = {
            let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
            let entry = cache.extract_if(.., |(other, _)| other == file).next();
            let entry = entry.unwrap_or_else(|| (file.into(), CacheSlot::default()));
            cache.truncate(CACHED_FILE_COUNT - 1);
            cache.insert_mut(0, entry).1.clone()
        };
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match &*slot {
            Some(scene) => Ok(scene.clone()),
            None => {
                let scene = Arc::new(SceneFile::parse(&self.access, file, path)?);
                *slot = (scene.animations().len() > 1).then(|| scene.clone());
                Ok(scene)
            }
        }
    }
}
