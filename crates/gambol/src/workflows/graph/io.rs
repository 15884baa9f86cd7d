//! Motion graph files: the graph itself, labels, paths and traces.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use gambol_files::{Error, FileAccess};
use gambol_formats::table::escape_formula;
use gambol_graph::{ByteSource, FrameSource, Graph, LabelRow};
use gambol_motion::{Time, TimeRange};

use crate::{Context, Result};

/// Whether `path` has the `.gambol` extension.
pub fn is_graph_path(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gambol"))
}

/// An open graph file. It is not memory-mapped, because accessing the map of a truncated file raises SIGBUS.
struct GraphFile(File);

impl ByteSource for GraphFile {
    fn read_size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    #[cfg(unix)]
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.0, buffer, offset)
    }

    #[cfg(windows)]
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        // A read from a regular file is short only at its end.
        let byte_count = std::os::windows::fs::FileExt::seek_read(&self.0, buffer, offset)?;
        (byte_count == buffer.len()).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Context {
    /// Opens a graph file. Only the blocks that are used are read.
    pub fn open_graph(&self, path: impl AsRef<Path>) -> Result<Graph> {
        let (file, _) = self.files().open_input(path.as_ref())?;
        Ok(Graph::from_source(GraphFile(file)).map_err(|error| Error::from_cause(path, error))?)
    }

    /// Opens a graph file and verifies all of it, for work that reads the whole graph.
    pub fn open_verified_graph(&self, path: impl AsRef<Path>) -> Result<Graph> {
        let graph = self.open_graph(&path)?;
        graph.verify().map_err(|error| Error::from_cause(path, error))?;
        Ok(graph)
    }
}

/// Reads a table of labels: a clip, its label, and optionally a start and an end.
pub(super) fn read_labels(access: &FileAccess, path: &Path) -> Result<Vec<LabelRow>, Error> {
    const CLIP_COLUMN: &str = "clip|trial|file|filename|take|name";
    const LABEL_COLUMN: &str = "label|labels|description|action|tag|tags";
    access.read_table(path, &[CLIP_COLUMN, LABEL_COLUMN], |row| {
        let parse_time_cell =
            |column: &str| (!row.text(column).is_empty()).then(|| row.parse::<Time>(column)).transpose();
        let range = TimeRange { start: parse_time_cell("start|from")?, end: parse_time_cell("end|to")? };
        Ok(LabelRow {
            clip: row.text(CLIP_COLUMN).to_owned(),
            label: row.text(LABEL_COLUMN).to_owned(),
            range,
        })
    })
}

/// Reads the points of a polyline in the ground plane from the columns `axis_names`.
pub(super) fn read_ground_points(
    access: &FileAccess,
    path: &Path,
    axis_names: [&str; 2],
) -> Result<Vec<[f64; 2]>, Error> {
    access.read_table(path, &axis_names, |row| {
        Ok([row.parse_number(axis_names[0])?, row.parse_number(axis_names[1])?])
    })
}

/// Writes one row per frame of a walk: its clip, the time in that clip's file, and the other clip's blend
/// weight. A graph with mirrored clips adds a fourth column.
pub(super) fn write_trace(
    graph: &Graph,
    trace: impl Iterator<Item = FrameSource>,
    sink: impl Write,
) -> io::Result<()> {
    let column_count = if graph.clips().iter().any(|clip| clip.is_mirrored) { 4 } else { 3 };
    let mut table = csv::Writer::from_writer(sink);
    table.write_record(&["clip", "seconds", "blend", "mirrored"][..column_count])?;
    for source in trace {
        let clip = &graph.clips()[graph.find_clip_index(source.frame)];
        let seconds = format!("{:.4}", graph.compute_source_time(source.frame));
        let blend =
            if source.blend_weight == 0.0 { "0".to_owned() } else { format!("{:.4}", source.blend_weight) };
        let cells = [
            &*escape_formula(&clip.name),
            seconds.as_str(),
            blend.as_str(),
            if clip.is_mirrored { "1" } else { "0" },
        ];
        table.write_record(&cells[..column_count])?;
    }
    table.flush()
}
