//! Long format: one row per joint and frame.

use std::collections::HashMap;

use gambol_motion::{Frames, MarkerSequence, Skeleton, Vec3};

use super::cells::{parse_position, parse_value, unescape_formula};
use super::timestamps::{TimeColumns, Timestamp};
use crate::arrays::{ArrayContent, DEFAULT_FRAME_RATE, build_clip, build_joints, create_quaternion};
use crate::table::{Row, Table};
use crate::{Diagnostic, text};

pub(super) struct Columns {
    time_columns: TimeColumns,
    name: usize,
    position: [usize; 3],
    /// Parent and rotation columns, present in tables written by gambol.
    pose: Option<(usize, [usize; 4])>,
    /// Joint number column, which disambiguates joints with the same name.
    joint_number: Option<usize>,
}

impl Columns {
    pub fn from_table(table: &Table<'_>) -> Option<Self> {
        let time_columns = TimeColumns::from_table(table);
        time_columns.columns().next()?;
        let find_axis_column = |find_axis_column: &str| {
            table.find_column(
                &["#", "pos_#", "position_#", "p#", "#_pos"].join("|").replace('#', find_axis_column),
            )
        };
        let find_pose_columns = || {
            Some((
                table.find_column("parent")?,
                [
                    table.find_column("qx")?,
                    table.find_column("qy")?,
                    table.find_column("qz")?,
                    table.find_column("qw")?,
                ],
            ))
        };
        Some(Self {
            time_columns,
            name: table.find_column(
                "name|joint_name|joint|bone|marker|keypoint|landmark|joint_id|joint_index|joint_idx",
            )?,
            position: [find_axis_column("x")?, find_axis_column("y")?, find_axis_column("z")?],
            pose: find_pose_columns(),
            joint_number: table.find_column("name").and(table.find_column("joint")),
        })
    }
}

/// The rows read so far.
#[derive(Default)]
struct RowAccumulator {
    timestamps: Vec<Timestamp>,
    timestamp_indices: HashMap<u64, usize>,
    /// Name and number of each joint as written, and its parent index.
    joints: Vec<(String, String, f64)>,
    joint_indices: HashMap<String, usize>,
    /// Timestamp index and joint index of each row.
    row_indices: Vec<(usize, usize)>,
    positions: Vec<Vec3>,
    rotations: Vec<[f32; 4]>,
}

pub(super) fn read(table: &Table<'_>, columns: &Columns) -> Result<ArrayContent, Diagnostic> {
    let mut rows = RowAccumulator::default();
    table.for_each_row(|row| rows.add_row(row, columns))?;
    if rows.row_indices.is_empty() {
        return Err(Diagnostic::new("the table has no rows"));
    }
    let assignment = columns.time_columns.assign_frames(&rows.timestamps, rows.joints.len())?;

    // Sort joints by number if all have one; otherwise keep the order of first occurrence.
    let parse_joint_number = |joint: usize| {
        text::parse_number(&rows.joints[joint].1).or_else(|| text::parse_number(&rows.joints[joint].0))
    };
    let mut order: Vec<usize> = (0..rows.joints.len()).collect();
    if order.iter().all(|&joint| parse_joint_number(joint).is_some()) {
        order.sort_by(|&a, &b| {
            parse_joint_number(a).unwrap_or(0.0).total_cmp(&parse_joint_number(b).unwrap_or(0.0))
        });
    }
    let mut joint_columns = vec![0; order.len()];
    order.iter().enumerate().for_each(|(column, &joint)| joint_columns[joint] = column);

    if assignment.frame_count * order.len() / 100 > rows.row_indices.len() {
        return Err(Diagnostic::new("the table is too sparse: under 1% of joint-frame pairs have a row"));
    }
    let mut row_grid = Frames::from_element(assignment.frame_count, order.len(), None);
    for (row, &(timestamp_index, joint)) in rows.row_indices.iter().enumerate() {
        if row_grid[assignment.frame_indices[timestamp_index]][joint_columns[joint]].replace(row).is_some() {
            let (name, frame) =
                (text::quote_token(&rows.joints[joint].0), assignment.frame_indices[timestamp_index]);
            let error = Diagnostic::new(format!("the joint {name} occurs twice in frame {frame}"));
            return Err(error.with_help("store one motion of one subject per table"));
        }
    }
    let positions =
        row_grid.as_flat().iter().map(|row| row.map_or(MarkerSequence::GAP, |row| rows.positions[row]));
    let positions = Frames::from_flat(positions.collect(), order.len());
    let names: Vec<String> =
        order.iter().map(|&joint| unescape_formula(&rows.joints[joint].0).to_owned()).collect();
    if columns.pose.is_none() {
        return Ok(ArrayContent::Points(MarkerSequence {
            names,
            frame_rate: assignment.frame_rate,
            positions,
        }));
    }
    let rotations = row_grid
        .as_flat()
        .iter()
        .map(|row| create_quaternion(row.map_or([f32::NAN; 4], |row| rows.rotations[row])));
    let rotations = Frames::from_flat(rotations.collect(), order.len());
    let parents: Vec<f64> = order.iter().map(|&joint| rows.joints[joint].2).collect();
    let clip = build_clip(
        build_joints(&names, &parents),
        assignment.frame_rate.unwrap_or(DEFAULT_FRAME_RATE),
        &positions,
        rotations,
    )?;
    Ok(ArrayContent::Clip(clip, None))
}

impl RowAccumulator {
    fn add_row(&mut self, row: &Row<'_>, columns: &Columns) -> Result<(), Diagnostic> {
        let indices = (self.intern_timestamp(row, &columns.time_columns)?, self.intern_joint(row, columns)?);
        self.row_indices.push(indices);
        self.positions.push(parse_position(row, columns.position)?);
        if let Some((_, [x, y, z, w])) = columns.pose {
            self.rotations.push([
                parse_value(row, x)?,
                parse_value(row, y)?,
                parse_value(row, z)?,
                parse_value(row, w)?,
            ]);
        }
        Ok(())
    }

    fn intern_timestamp(&mut self, row: &Row<'_>, time_columns: &TimeColumns) -> Result<usize, Diagnostic> {
        let timestamp = time_columns.parse_timestamp(row)?;
        if let Some(&(last, _)) =
            self.row_indices.last().filter(|(last, _)| self.timestamps[*last] == timestamp)
        {
            return Ok(last);
        }
        Ok(*self.timestamp_indices.entry(time_columns.sort_key(&timestamp).to_bits()).or_insert_with(|| {
            self.timestamps.push(timestamp);
            self.timestamps.len() - 1
        }))
    }

    fn intern_joint(&mut self, row: &Row<'_>, columns: &Columns) -> Result<usize, Diagnostic> {
        let (name, number) =
            (row.text(columns.name), columns.joint_number.map_or_default(|index| row.text(index)));
        let predicted_joint = self.row_indices.last().map_or(0, |(_, last)| (last + 1) % self.joints.len());
        if self.joints.get(predicted_joint).is_some_and(|joint| joint.0 == name && joint.1 == number) {
            return Ok(predicted_joint);
        }
        let key = if number.is_empty() { name } else { number }.to_lowercase();
        let joint = *self.joint_indices.entry(key).or_insert(self.joints.len());
        if joint == Skeleton::MAX_JOINTS {
            return Err(row.create_diagnostic(gambol_motion::SkeletonError::TooManyJoints));
        } else if joint == self.joints.len() {
            let parent = columns.pose.map_or(Ok(-1.0), |(parent, _)| row.parse_number_or_nan(parent))?;
            self.joints.push((name.to_owned(), number.to_owned(), parent));
        }
        Ok(joint)
    }
}
