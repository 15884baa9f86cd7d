//! Writer for long-format tables.

use std::io::{self, Write};

use crate::arrays::ClipExport;
use crate::table::escape_formula;

/// Writes a row for each joint in each frame. docs/formats.md describes the columns.
pub fn write(export: &ClipExport<'_>, output: &mut (impl Write + ?Sized)) -> io::Result<()> {
    let ClipExport { clip, contacts, contact_joints, .. } = *export;
    let skeleton = clip.skeleton();
    // Only names can need quoting, so each joint's constant cells are encoded by the CSV writer once.
    let encode_joint_cells = |joint: usize| {
        let mut writer =
            csv::WriterBuilder::new().terminator(csv::Terminator::Any(b'\n')).from_writer(Vec::new());
        let parent = skeleton.parent(joint).map_or(-1, |parent| parent as isize);
        writer.write_record([
            &joint.to_string(),
            &*escape_formula(skeleton.name(joint)),
            &parent.to_string(),
        ])?;
        let mut cells = writer.into_inner().map_err(csv::IntoInnerError::into_error)?;
        cells.pop();
        Ok((cells, contact_joints.iter().position(|&ankle| ankle == joint)))
    };
    let joints = (0..skeleton.joint_count()).map(encode_joint_cells).collect::<io::Result<Vec<_>>>()?;

    output.write_all(b"frame,seconds,joint,name,parent,x,y,z,qx,qy,qz,qw,contact\n")?;
    let (mut rows, mut float_buffer) = (Vec::new(), zmij::Buffer::new());
    for (frame, positions) in clip.positions().iter().enumerate() {
        let time_cells = format!("{frame},{:.6},", frame as f64 / clip.frame_rate());
        rows.clear();
        for ((cells, foot), (position, rotation)) in
            joints.iter().zip(positions.iter().zip(&clip.rotations()[frame]))
        {
            rows.extend_from_slice(time_cells.as_bytes());
            rows.extend_from_slice(cells);
            for value in position.as_slice().iter().chain(rotation.coords.as_slice()) {
                rows.push(b',');
                rows.extend_from_slice(float_buffer.format(*value).as_bytes());
            }
            let is_planted = foot.is_some_and(|foot| contacts.is_planted(frame, foot));
            rows.extend_from_slice(if is_planted { b",1\n" } else { b",0\n" });
        }
        output.write_all(&rows)?;
    }
    Ok(())
}
