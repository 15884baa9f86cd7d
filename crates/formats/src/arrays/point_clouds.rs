//! CSV, NPZ and PLY export of point clouds whose point count varies per frame, such as particles.

use core::fmt::NumBuffer;
use std::io::{self, Write};

use gambol_motion::{CoordinateSystem, Vec3};

use super::numpy::NpzWriter;
use crate::table::escape_formula;

/// One system's points in one frame, in metres with Y up.
#[derive(Clone, Copy, Debug)]
pub struct PointCloud<'a> {
    /// World-space positions.
    pub positions: &'a [Vec3],
    /// Persistent ID of each point. If empty, the point indices are used.
    pub ids: &'a [u32],
    /// sRGB colour and alpha of each point. If empty, opaque white is used.
    pub colours: &'a [[u8; 4]],
    /// Diameter of each point. If empty, 0 is used.
    pub sizes: &'a [f32],
}

/// The point clouds of several systems over time.
#[derive(Clone, Debug)]
pub struct PointCloudSequence<'a> {
    /// Each system's name.
    pub names: Vec<String>,
    /// For each frame, one point cloud per system.
    pub frames: Vec<Vec<PointCloud<'a>>>,
    /// Frames per second.
    pub frame_rate: f64,
    /// Coordinate system of the output.
    pub coordinate_system: CoordinateSystem,
}

struct Point {
    system_index: u32,
    id: u32,
    position: Vec3,
    colour: [u8; 4],
    size: f32,
}

impl PointCloudSequence<'_> {
    fn iter_points(&self, frame: usize) -> impl Iterator<Item = Point> {
        (0..).zip(&self.frames[frame]).flat_map(move |(system_index, cloud)| {
            cloud.positions.iter().enumerate().map(move |(index, &position)| Point {
                system_index,
                id: cloud.ids.get(index).copied().unwrap_or(index as u32),
                position: CoordinateSystem::STANDARD.convert_point(self.coordinate_system, position),
                colour: cloud.colours.get(index).copied().unwrap_or([255; 4]),
                size: CoordinateSystem::STANDARD
                    .convert_length(self.coordinate_system, cloud.sizes.get(index).copied().unwrap_or(0.0)),
            })
        })
    }

    /// Writes the table `frame,system,point,x,y,z`.
    pub fn write_csv(&self, output: impl Write) -> io::Result<()> {
        let mut writer =
            csv::WriterBuilder::new().terminator(csv::Terminator::Any(b'\n')).from_writer(output);
        writer.write_record(["frame", "system", "point", "x", "y", "z"])?;
        let names: Vec<_> = self.names.iter().map(|name| escape_formula(name)).collect();
        let (mut frame_buffer, mut id_buffer, mut float_buffer) =
            (NumBuffer::new(), NumBuffer::new(), zmij::Buffer::new());
        for frame in 0..self.frames.len() {
            for point in self.iter_points(frame) {
                writer.write_field(frame.format_into(&mut frame_buffer))?;
                writer.write_field(&*names[point.system_index as usize])?;
                writer.write_field(point.id.format_into(&mut id_buffer))?;
                point
                    .position
                    .iter()
                    .try_for_each(|&value| writer.write_field(float_buffer.format(value)))?;
                writer.write_record(None::<&[u8]>)?;
            }
        }
        writer.flush()
    }

    /// Writes an array for each column of that table, and for colours and sizes.
    pub fn write_npz(&self, output: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let iter_all_points = || {
            (0..self.frames.len()).flat_map(|frame| self.iter_points(frame).map(move |point| (frame, point)))
        };
        let (point_count, mut writer) = (iter_all_points().count(), NpzWriter::with_capacity(0));
        let mut add_array =
            |name: &str, dtype: &str, shape: &[usize], encode: fn(usize, &Point, &mut Vec<u8>)| {
                let mut bytes = Vec::new();
                iter_all_points().for_each(|(frame, point)| encode(frame, &point, &mut bytes));
                writer.add_array(name, dtype, shape, &bytes)
            };
        add_array("frame", "<u4", &[point_count], |frame, _, output| {
            output.extend((frame as u32).to_le_bytes())
        })?;
        add_array("system", "<u4", &[point_count], |_, point, output| {
            output.extend(point.system_index.to_le_bytes())
        })?;
        add_array("point", "<u4", &[point_count], |_, point, output| output.extend(point.id.to_le_bytes()))?;
        add_array("position", "<f4", &[point_count, 3], |_, point, output| {
            output.extend(bytemuck::bytes_of(&point.position))
        })?;
        add_array("colour", "|u1", &[point_count, 4], |_, point, output| output.extend(point.colour))?;
        add_array("size", "<f4", &[point_count], |_, point, output| output.extend(point.size.to_le_bytes()))?;
        writer.finish(("systems", &self.names), self.frame_rate, self.coordinate_system, output)
    }

    /// Writes one frame as a binary PLY point cloud.
    pub fn write_ply(&self, frame: usize, output: &mut (impl Write + ?Sized)) -> io::Result<()> {
        let point_count: usize = self.frames[frame].iter().map(|cloud| cloud.positions.len()).sum();
        writeln!(output, "ply\nformat binary_little_endian 1.0\nelement vertex {point_count}")?;
        for (property_type, names) in
            [("float", "x y z size"), ("uchar", "red green blue alpha"), ("uint", "system point")]
        {
            names.split(' ').try_for_each(|name| writeln!(output, "property {property_type} {name}"))?;
        }
        writeln!(output, "end_header")?;
        self.iter_points(frame).try_for_each(|Point { system_index, id, position, colour, size }| {
            let [x, y, z, size] = [position.x, position.y, position.z, size].map(f32::to_le_bytes);
            output.write_all(
                [x, y, z, size, colour, system_index.to_le_bytes(), id.to_le_bytes()].as_flattened(),
            )
        })
    }
}
