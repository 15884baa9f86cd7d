//! Export of a graph for Graphviz or a game engine, and its HTML report.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use gambol_files::Output;
use gambol_formats::gltf::read_animation_entries;
use gambol_graph::Graph;
use gambol_motion::{CoordinateSystem, NativeTake, Take};
use serde::Deserialize;

use crate::error::match_extension;
use crate::{Context, Result};

/// The part of an exported JSON file that identifies it and its GLB file.
#[derive(Deserialize)]
struct ExportHeader {
    format: String,
    clips: Vec<ExportedClip>,
}

#[derive(Deserialize)]
struct ExportedClip {
    animation: String,
}

/// Returns the animation names of the graph export at `json_path`; `None` for any other file.
fn read_exported_names(json_path: &Path) -> Option<Vec<String>> {
    let header: ExportHeader = serde_json::from_reader(BufReader::new(File::open(json_path).ok()?)).ok()?;
    (header.format == "gambol-graph").then(|| header.clips.into_iter().map(|clip| clip.animation).collect())
}

/// Whether the GLB file at `glb_path` has exactly the animations of the export at `json_path`.
fn is_exported_glb(glb_path: &Path, json_path: &Path) -> bool {
    let entries = File::open(glb_path).ok().and_then(|file| read_animation_entries(file).ok());
    entries
        .zip(read_exported_names(json_path))
        .is_some_and(|(entries, names)| entries.into_iter().map(|entry| entry.name).eq(names))
}

impl Context {
    /// Exports the graph file at `path`, and returns the files written.
    ///
    /// `output` is a `.dot` file, or a `.json` or `.glb` file whose sibling with the other extension is written
    /// too; by default they are named after the graph. A file that `output` does not name is replaced only if
    /// it is an earlier export.
    pub fn export_graph(&self, path: &Path, output: Option<&Path>) -> Result<Vec<PathBuf>> {
        let extension =
            output.map(|output| match_extension(output, &["dot", "gv", "json", "glb"])).transpose()?;
        let (graph, base_path) = (self.open_verified_graph(path)?, output.unwrap_or(path));
        if let Some("dot" | "gv") = extension {
            self.files().create_output(base_path)?.save_bytes(graph.to_dot()?)?;
            return Ok(vec![base_path.into()]);
        }
        let [json_path, glb_path] = ["json", "glb"].map(|extension| base_path.with_extension(extension));
        let is_named = |path: &Path| Some(path) == output;
        let json = self.files().create_derived_output(&json_path, |target| {
            is_named(&json_path) || read_exported_names(target).is_some()
        })?;
        let glb = self.files().create_derived_output(&glb_path, |target| {
            is_named(&glb_path) || is_exported_glb(target, &json_path)
        })?;
        self.save_runtime_graph(&graph, &json, &glb)?;
        Ok(vec![json_path, glb_path])
    }

    fn save_runtime_graph(&self, graph: &Graph, json: &Output, glb: &Output) -> Result<()> {
        let runtime_graph = graph
            .to_runtime_graph(glb.path().file_name().unwrap_or_default().to_string_lossy().into_owned())?;
        let read_take = |(name, clip): (&str, &gambol_graph::ClipEntry)| -> Result<NativeTake> {
            let take = graph.character().with_clip(graph.read_clip(clip.frames.clone())?);
            Ok(NativeTake(Take {
                space: CoordinateSystem::STANDARD,
                animation_name: Some(name.to_owned()),
                ..take
            }))
        };
        let takes: Vec<NativeTake> =
            runtime_graph.animation_names().zip(graph.clips()).map(read_take).collect::<Result<_>>()?;
        self.check_cancelled()?;
        self.warn_all(&glb.save_native_takes(&takes)?);
        Ok(json.save_stream(|sink| Ok(serde_json::to_writer(sink, &runtime_graph)?))?)
    }

    /// Writes a single-file HTML report on the graph file at `path`, and returns its path and its size in bytes.
    /// By default it is named after the graph, and replaces only an earlier report.
    pub fn write_graph_report(&self, path: &Path, output: Option<&Path>) -> Result<(PathBuf, usize)> {
        let output_path = output.map_or_else(|| path.with_extension("html"), Path::to_owned);
        match_extension(&output_path, &["html", "htm", ""])?;
        let graph = self.open_verified_graph(path)?;
        let is_report = |target: &Path| {
            let mut head = Vec::new();
            _ = File::open(target).and_then(|file| file.take(4096).read_to_end(&mut head));
            String::from_utf8_lossy(&head).to_lowercase().contains(".gambol</title><style>")
        };
        let file = self
            .files()
            .create_derived_output(&output_path, |target| output.is_some() || is_report(target))?;
        let page = gambol_picture::generate_graph_report(
            &graph,
            &path.file_name().unwrap_or_default().to_string_lossy(),
        )?;
        file.save_bytes(&page)?;
        Ok((output_path, page.len()))
    }
}
