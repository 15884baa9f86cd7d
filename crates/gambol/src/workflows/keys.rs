//! Keyframe files, and the retiming of a clip.

use std::collections::BTreeMap;
use std::path::Path;

use gambol_edit::keys::{AnimateResult, KeyframeSequence, VelocityCurve, animate};
use gambol_files::{ErrorKind, Format, OpenOptions, make_error_at_key};
use gambol_motion::{Take, Time, Unit};
use serde::{Deserialize, Serialize};

use super::adjust::{format_residual, to_file_unit};
use crate::{Context, Error, Result};

/// Overrides of a keyframe file's timing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KeysOptions {
    /// The playback speed over the whole result.
    pub ease: Option<VelocityCurve>,
    /// The duration of the result; the speeds are scaled to match it.
    pub duration: Option<Time>,
    /// The frame rate of the result; by default that of the keyframe file or the clip.
    pub frame_rate: Option<f64>,
}

/// The length of a keyframed take, and the goals that it misses.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct KeysReport {
    #[serde(rename = "frames")]
    pub frame_count: usize,
    pub seconds: f64,
    /// The unit of the residuals.
    pub unit: Unit,
    #[serde(rename = "misses")]
    pub residuals: Vec<PinReport>,
}

/// The residual of a pin that its key pose cannot reach.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct PinReport {
    #[serde(rename = "key")]
    pub key_index: usize,
    pub joint: String,
    pub distance: f32,
    pub degrees: f32,
}

impl Context {
    /// Generates the take that the TOML keyframe file at `path` describes or, if `path` is a clip, retimes it.
    pub fn animate_file(
        &self,
        path: &Path,
        open: &OpenOptions,
        options: &KeysOptions,
    ) -> Result<(Take, KeysReport)> {
        let is_clip = Format::from_path(path).is_some();
        let (mut sequence, directory) = if is_clip {
            (options.ease.is_some() || options.duration.is_some()).ok_or(Error::invalid_option(
                "ease",
                "or the `duration` option is required to retime a clip",
            ))?;
            (KeyframeSequence { clip: path.into(), ..KeyframeSequence::default() }, Path::new(""))
        } else {
            (self.files().read_toml(path)?, path.parent().unwrap_or(Path::new("")))
        };
        sequence.rate = options.frame_rate.or(sequence.rate);
        if let Some(ease) = &options.ease {
            sequence.retime.get_or_insert_default().ease = ease.clone();
        }
        if options.duration.is_some() {
            sequence.retime.get_or_insert_default().duration = options.duration;
        }

        let (loader, mut takes) = (self.create_loader(open)?, BTreeMap::new());
        for clip in sequence.clip_paths() {
            let take = self.load_with(&loader, &directory.join(clip)).map_err(|error| match &error {
                Error::File(gambol_files::Error { kind: ErrorKind::Read(_), .. }) if !is_clip => {
                    let key_index = sequence.keys.iter().position(|key| key.clip.as_ref() == Some(clip));
                    let table = key_index.into_iter().flat_map(|index| ["key".to_owned(), index.to_string()]);
                    let key: Vec<String> = table.chain(["clip".to_owned()]).collect();
                    make_error_at_key(
                        path,
                        &key,
                        format!("{error}; paths are relative to this file's directory"),
                    )
                    .into()
                }
                _ => error,
            });
            takes.insert(clip.clone(), take?);
        }
        let AnimateResult { take, residuals } =
            animate(&sequence, &takes).map_err(|error| match &error.key[..] {
                [_, key] if key == "duration" && options.duration.is_some() => {
                    Error::invalid_option("duration", format!("is not usable: {error}"))
                }
                _ if is_clip => Error::from(error).in_take(path.display()),
                key => make_error_at_key(path, key, &error).into(),
            })?;

        let residuals = residuals.into_iter().map(|residual| {
            let key = &sequence.keys[residual.key_index];
            let (joint, magnitude) = (
                key.pins[residual.pin_index].joint.clone(),
                format_residual(&take, residual.distance, residual.angle),
            );
            self.warn("", format!("the key at {}: the pin on {joint} has a residual of {magnitude}", key.at));
            let (distance, degrees) = (to_file_unit(&take, residual.distance), residual.angle.to_degrees());
            PinReport { key_index: residual.key_index, joint, distance, degrees }
        });
        let (frame_count, seconds) = (take.clip.frame_count(), take.clip.duration());
        let report =
            KeysReport { frame_count, seconds, unit: take.space.unit, residuals: residuals.collect() };
        Ok((take, report))
    }
}
