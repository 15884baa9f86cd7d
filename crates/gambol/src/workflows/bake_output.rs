//! Export of baked simulations.

use std::io::Read;
use std::path::{Path, PathBuf};

use gambol_dynamics::{Bake, Scene, Snapshot, SystemKind};
use gambol_files::{Error, ErrorKind, Format, Output};
use gambol_formats::arrays::point_clouds::{PointCloud, PointCloudSequence};
use gambol_formats::gltf::VertexAnimation;

use crate::{Context, Result};

/// A destination for a bake, checked before the simulation runs.
pub(super) enum BakeOutput {
    File(Output),
    /// One PLY file per frame.
    PlySequence(Vec<Output>),
}

impl Context {
    /// Creates the output for `frame_count` frames of `scene`, and warns of each system that its format cannot
    /// store. `x.ply` expands to `x_0000.ply`, `x_0001.ply` and so on.
    pub(super) fn create_bake_output(
        &self,
        path: &Path,
        scene: &Scene,
        frame_count: usize,
    ) -> Result<BakeOutput> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ply")) {
            let create_output = |frame| {
                self.files().create_derived_output(get_ply_path(path, frame, frame_count), is_point_cloud)
            };
            return Ok(BakeOutput::PlySequence(
                (0..frame_count).map(create_output).collect::<Result<_, _>>()?,
            ));
        }
        let particles = scene.particles.iter().map(|system| system.name.as_str());
        let unsupported: Vec<&str> = match Format::from_path(path) {
            Some(Format::Bvh) => {
                particles.chain(scene.cloth.iter().map(|cloth| cloth.name.as_str())).collect()
            }
            Some(Format::Glb | Format::Gltf) => particles.collect(),
            Some(Format::Csv | Format::Npz) => Vec::new(),
            _ => scene.system_names().collect(),
        };
        if unsupported.len() == scene.system_names().count() {
            let message = "this format supports no system of the scene; write strands and chains to .bvh or \
                .glb, cloth to .glb, and the points of any system to .csv, .npz or .ply";
            return Err(Error::invalid_content(path, message).into());
        }
        let output = self.files().create_clip_output(path)?;
        if !scene.cloth.is_empty() && output.format()?.is_gltf() {
            VertexAnimation::check_frame_count(frame_count)
                .map_err(|error| output.make_error(ErrorKind::Write(error)))?;
        }
        for name in unsupported {
            self.warn(
                "",
                format!("this format cannot store {name:?}; .csv, .npz and .ply store every system"),
            );
        }
        Ok(BakeOutput::File(output))
    }

    /// Saves the parts of `bake` that the format supports.
    pub(super) fn save_bake(&self, bake: &Bake, output: &BakeOutput) -> Result<()> {
        let output = match output {
            BakeOutput::File(output) => output,
            BakeOutput::PlySequence(outputs) => {
                let clouds = collect_point_clouds(bake);
                let save_frame = |(frame, output): (usize, &Output)| {
                    output.save_stream(|sink| clouds.write_ply(frame, sink))
                };
                return Ok(outputs.iter().enumerate().try_for_each(save_frame)?);
            }
        };
        match output.format()? {
            Format::Csv => Ok(output.save_stream(|sink| collect_point_clouds(bake).write_csv(sink))?),
            Format::Npz => Ok(output.save_stream(|sink| collect_point_clouds(bake).write_npz(sink))?),
            Format::Glb | Format::Gltf => {
                let mut take = bake.build_take_with_strands()?;
                // The cloth's keys start at time 0.
                take.source_animation.iter_mut().for_each(|source| source.start_seconds = 0.0);
                let (mut document, warnings) = output.build_document(&[take.into()])?;
                for cloth in iter_vertex_animations(bake) {
                    document
                        .add_vertex_animation(&cloth)
                        .map_err(|error| output.make_error(ErrorKind::Write(error)))?;
                }
                self.warn_all(&warnings);
                Ok(output.save_document(&document)?)
            }
            _ => self.save_take(bake.build_take_with_strands()?, output),
        }
    }
}

fn get_ply_path(path: &Path, frame: usize, frame_count: usize) -> PathBuf {
    let (mut name, digit_count) =
        (path.file_stem().unwrap_or_default().to_owned(), frame_count.to_string().len().max(4));
    name.push(format!("_{frame:0digit_count$}.ply"));
    path.with_file_name(name)
}

/// Whether the header of the PLY file at `path` ends with the properties that gambol writes.
fn is_point_cloud(path: &Path) -> bool {
    let mut header = Vec::new();
    _ = std::fs::File::open(path).and_then(|file| file.take(512).read_to_end(&mut header));
    String::from_utf8_lossy(&header).contains("property uint system\nproperty uint point\nend_header\n")
}

fn collect_point_clouds(bake: &Bake) -> PointCloudSequence<'_> {
    fn to_point_cloud(Snapshot { positions, ids, colours, sizes, .. }: &Snapshot) -> PointCloud<'_> {
        PointCloud { positions, ids, colours, sizes }
    }
    PointCloudSequence {
        names: bake.systems.iter().map(|system| system.name.clone()).collect(),
        frames: bake.frames.iter().map(|frame| frame.iter().map(to_point_cloud).collect()).collect(),
        frame_rate: bake.take.clip.frame_rate(),
        coordinate_system: bake.take.space,
    }
}

fn iter_vertex_animations(bake: &Bake) -> impl Iterator<Item = VertexAnimation<'_>> {
    bake.systems.iter().enumerate().filter_map(|(index, system)| {
        let SystemKind::Cloth { triangles, colour } = &system.kind else { return None };
        let frames = bake.frames.iter().map(|frame| &frame[index].positions[..]).collect();
        Some(VertexAnimation {
            name: &system.name,
            triangles,
            frames,
            frame_rate: bake.take.clip.frame_rate(),
            colour: colour.0,
        })
    })
}
