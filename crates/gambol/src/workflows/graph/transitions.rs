//! The table of all transition candidates.

use std::io::{self, Write};
use std::path::Path;

use gambol_files::{DiscoveredFile, ErrorKind, Output};
use gambol_formats::table::escape_formula;
use gambol_graph::search::{Link, LinkOptions, Metric, Search, SearchError, Source};
use gambol_graph::{BuildOptions, FileSearch, SegmentOrigin};
use gambol_motion::{CoordinateSystem, Unit};
use serde::Serialize;

use super::build::{GraphOptions, LoadedLibrary, build_file_namer};
use crate::error::match_extension;
use crate::{Context, Error, Result};

/// The size of a table of transition candidates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct TransitionsReport {
    #[serde(rename = "pairs")]
    pub pair_count: usize,
    #[serde(rename = "windows")]
    pub window_count: usize,
    /// The maximum distance of a pair, in `unit`.
    pub threshold: f64,
    /// The unit of the table's distances.
    pub unit: Unit,
}

impl Context {
    /// Writes every pair of similar frame windows among the clips in `paths` to the CSV file `output`.
    ///
    /// With `as_is`, files of one skeleton are compared as they are, with equal weights on all joints;
    /// of `options`, only the window, the threshold and the reading options apply.
    pub fn find_transitions(
        &self,
        paths: &[impl AsRef<Path>],
        options: &GraphOptions,
        as_is: bool,
        output: &Path,
    ) -> Result<TransitionsReport> {
        match_extension(output, &["csv", ""])?;
        let files = self.find_graph_inputs(paths, options)?;
        let output: Output = self.files().create_output(output)?;
        let FileSearch { search, origins, threshold, unit } = if as_is {
            self.build_raw_search(&files, options)?
        } else {
            let LoadedLibrary { library, clips, .. } = self.load_library(&files, options)?;
            library.build_search(clips)?
        };
        let window_count = search.window_count();
        if window_count == 0 {
            self.warn("", "every clip is shorter than the window");
        }
        let progress = self.start_stage("Searching");
        let batches = search.minima(threshold, |fraction| _ = progress.update(fraction));
        let batches = batches.take_while(|_| self.check_cancelled().is_ok());
        let pair_count = self.save_cancellably(&output, |sink| {
            Ok(write_pairs(sink, batches, &origins, unit)
                .map_err(|error| output.make_error(ErrorKind::Write(error)))?)
        })?;
        Ok(TransitionsReport {
            pair_count,
            window_count,
            threshold: f64::from(threshold) / unit.metres(),
            unit,
        })
    }

    /// Builds a search over all joints and frames, in the unit and axes of the first file. A file that is
    /// incompatible with the first is reported and skipped.
    fn build_raw_search(&self, files: &[DiscoveredFile], options: &GraphOptions) -> Result<FileSearch> {
        options
            .threshold
            .is_none_or(|length| length.value > 0.0)
            .ok_or(Error::invalid_option("threshold", "must be positive"))?;
        let (loader, name_file) = (self.create_loader(&options.open)?, build_file_namer(files));
        let load_animated = |file: &DiscoveredFile| {
            loader.load_clip(&file.path).ok().filter(|loaded| loaded.take.0.clip.frame_count() > 1)
        };
        let first =
            files.iter().find_map(load_animated).map_or_else(|| loader.load_clip(&files[0].path), Ok)?.take.0;
        let read_positions = |file: &DiscoveredFile| {
            let loaded = loader.load_clip(&file.path)?;
            self.warn_all(&loaded.warnings);
            let (clip, space) = (
                &loaded.take.0.clip,
                if loaded.is_space_declared { loaded.take.0.space } else { first.space },
            );
            if clip.skeleton().parents() != first.clip.skeleton().parents() {
                let message = format!(
                    "skipped: its hierarchy differs from that of {}; omit the `as_is` option",
                    first.name
                );
                return Err(gambol_files::Error::invalid_content(&file.path, message).into());
            }
            if clip.frame_rate() != first.clip.frame_rate() {
                self.warn(
                    "",
                    format!("{} has a different frame rate from {}", file.path.display(), first.name),
                );
            }
            let mut points = clip.positions();
            points
                .as_flat_mut()
                .iter_mut()
                .for_each(|point| *point = space.convert_point(CoordinateSystem::STANDARD, *point));
            Ok((SegmentOrigin { name: name_file(file), first_frame: 0.0, frame_step: 1.0 }, points))
        };
        let (origins, points): (Vec<_>, Vec<_>) =
            self.process_files("Reading", files, read_positions)?.into_iter().flatten().unzip();

        let (frame_rate, unit) = (first.clip.frame_rate(), first.space.unit);
        let default_window = f64::from(BuildOptions::default().window_seconds) * frame_rate;
        let window_frames =
            options.window.map_or(default_window.max(1.0), |window| window.to_frames(frame_rate)).round()
                as usize;
        let sources: Vec<_> = points.iter().map(Source::from).collect();
        let search = Search::new(&sources, &Metric { window_frames, ..Metric::default() }).map_err(
            |error| match error {
                SearchError::InvalidValue { clip, frame } => {
                    let message =
                        format!("in frame {frame}, a joint position is missing or 1,000 km from the origin");
                    gambol_files::Error::invalid_content(&origins[clip].name, message).into()
                }
                error => Error::from(error),
            },
        )?;
        let default_threshold = LinkOptions::default().distance_threshold * first.rig.scale();
        let threshold = options.threshold.map_or(default_threshold, |length| length.to_metres(unit));
        Ok(FileSearch { search, origins, threshold, unit })
    }
}

/// Encodes a name as a CSV cell, so that it is quoted once instead of once per row.
fn encode_cell(name: &str) -> io::Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record([escape_formula(name).as_bytes()])?;
    writer.flush()?;
    Ok(String::from_utf8_lossy(writer.get_ref()).trim_end_matches('\n').to_owned())
}

/// Writes each batch concurrently with the search for the next, and returns the pair count.
fn write_pairs(
    sink: &mut (dyn Write + Send),
    mut batches: impl Iterator<Item = Vec<Link>> + Send,
    origins: &[SegmentOrigin],
    unit: Unit,
) -> io::Result<usize> {
    writeln!(sink, "clip_a,frame_a,clip_b,frame_b,distance")?;
    let names = origins.iter().map(|origin| encode_cell(&origin.name)).collect::<io::Result<Vec<_>>>()?;
    let mut write_batch = |links: &[Link]| {
        links.iter().try_for_each(|link| {
            let [(name_a, frame_a), (name_b, frame_b)] = [link.a, link.b].map(|window| {
                (&names[window.clip as usize], origins[window.clip as usize].to_source_frame(window.frame))
            });
            writeln!(sink, "{name_a},{frame_a},{name_b},{frame_b},{}", link.distance / unit.metres() as f32)
        })
    };
    let (mut pair_count, mut next_batch) = (0, batches.next());
    while let Some(links) = next_batch {
        let write_result;
        (next_batch, write_result) = rayon::join(|| batches.next(), || write_batch(&links));
        write_result?;
        pair_count += links.len();
    }
    Ok(pair_count)
}
