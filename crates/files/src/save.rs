//! Dispatch of takes to the writer of the output format.

use std::io::Write;

use gambol_formats::arrays::{ClipExport, csv, numpy};
use gambol_formats::gltf::{Document, encode_takes};
use gambol_formats::{Diagnostic, bvh};
use gambol_motion::{NativeTake, Take};

use crate::{Error, ErrorKind, Format, Output, Warning, get_clip_name};

/// From this many animations, a document is freed on another thread: that takes as long as serializing it.
const MIN_BACKGROUND_DROP_COUNT: usize = 32;

impl Output {
    /// Saves `take` in its `space`, in the format that matches the extension. Returns warnings about what the
    /// format cannot hold.
    pub fn save_take(&self, take: Take) -> Result<Vec<Warning>, Error> {
        self.save_native_takes(&[self.to_native_take(take)])
    }

    /// Converts `take` for [`Self::save_native_takes`], after detecting its contacts if the format stores them.
    pub fn to_native_take(&self, mut take: Take) -> NativeTake {
        if self.format().is_ok_and(Format::stores_contacts) && take.contacts.is_none() {
            take.contacts = Some(take.compute_contacts().into_owned());
        }
        take.into()
    }

    /// Saves `takes`, which share one character as those of a [`Pack`](gambol_motion::Pack) do. Only glTF
    /// holds more than one.
    pub fn save_native_takes(&self, takes: &[NativeTake]) -> Result<Vec<Warning>, Error> {
        let format = self.format()?;
        if format.supports_multiple_clips() {
            let (document, warnings) = self.build_document(takes)?;
            self.save_document(&document)?;
            if takes.len() >= MIN_BACKGROUND_DROP_COUNT {
                rayon::spawn(move || drop(document));
            }
            return Ok(warnings);
        }
        let [take] = takes else { return Err(self.make_error(ErrorKind::NotDirectory)) };
        if format.stores_contacts() {
            self.save_arrays(take, format)?;
        } else {
            self.save_with(|sink| {
                bvh::write(&take.0.clip, sink).map_err(|error| match error {
                    bvh::WriteError::Io(error) => self.make_error(ErrorKind::Write(error)),
                    other => Error::from_cause(self.path(), other),
                })
            })?;
        }
        Ok(Vec::from_iter(
            describe_losses(&take.0, format).map(|diagnostic| Warning::new(self.path(), diagnostic)),
        ))
    }

    /// Builds the glTF document of `takes`, with warnings about what it lacks.
    pub fn build_document(&self, takes: &[NativeTake]) -> Result<(Document, Vec<Warning>), Error> {
        let (document, warnings) = encode_takes(takes, &get_clip_name(self.path()))
            .map_err(|error| Error::from_cause(self.path(), error))?;
        Ok((document, warnings.into_iter().map(|diagnostic| Warning::new(self.path(), diagnostic)).collect()))
    }

    /// Saves a glTF document, as JSON if the extension is `.gltf`, and otherwise as GLB.
    pub fn save_document(&self, document: &Document) -> Result<(), Error> {
        match self.format()? {
            Format::Gltf => self.save_stream(|mut sink| document.write_gltf(&mut sink)),
            _ => self.save_stream(|mut sink| document.write_glb(&mut sink)),
        }
    }

    fn save_arrays(&self, native: &NativeTake, format: Format) -> Result<(), Error> {
        let take = &native.0;
        take.check_contacts().map_err(|error| Error::from_cause(self.path(), error))?;
        let contacts = take
            .contacts
            .clone()
            .unwrap_or_else(|| native.clone().into_take().compute_contacts().into_owned());
        let foot_joints: Vec<usize> = take.rig.legs().map(|leg| leg.end).collect();
        let export = ClipExport {
            clip: &take.clip,
            coordinate_system: take.space,
            contacts: &contacts,
            contact_joints: &foot_joints,
        };
        self.save_stream(|sink: &mut (dyn Write + Send)| {
            if format == Format::Csv { csv::write(&export, sink) } else { numpy::write_npz(&export, sink) }
        })
    }
}

/// Describes the parts of `take` that `format`, which is not glTF, cannot hold.
fn describe_losses(take: &Take, format: Format) -> Option<Diagnostic> {
    let has_unstored_scales = take.clip.scales().is_some() && format != Format::Bvh;
    let losses = [
        (take.character.has_meshes(), "the character's meshes"),
        (
            has_unstored_scales || take.iter_non_joint_curves().any(|curve| !curve.is_constant()),
            "the animation of morph targets, props and scales",
        ),
        (!take.events.is_empty(), "events"),
    ];
    let losses: Vec<&str> =
        losses.into_iter().filter_map(|(is_lost, name)| is_lost.then_some(name)).collect();
    let message = format!("{} cannot hold {}", format.extension().to_uppercase(), losses.join(", or "));
    (!losses.is_empty()).then(|| Diagnostic::new(message).with_help("a .glb or .gltf file holds everything"))
}
