//! Wide format: one row per frame, with three columns per joint.

use std::collections::HashMap;

use gambol_motion::{Frames, MarkerSequence};

use super::cells::{parse_position, unescape_formula};
use super::timestamps::TimeColumns;
use crate::table::Table;
use crate::{Diagnostic, text};

/// A table with fewer points is a path or a log rather than a body.
const MIN_POINT_COUNT: usize = 3;
/// The corresponding minimum for a table with unnamed columns.
const MIN_UNNAMED_POINT_COUNT: usize = 15;

/// A joint's name and its X, Y and Z column indices.
type PointColumns = (String, [usize; 3]);
/// A joint's name and the axis columns found so far.
type ColumnGroup = (String, [Option<usize>; 3]);

pub(super) fn is_wide(table: &Table<'_>) -> bool {
    !find_point_columns(table).is_empty()
}

pub(super) fn read(table: &Table<'_>) -> Result<MarkerSequence, Diagnostic> {
    let (points, time_columns) = (find_point_columns(table), TimeColumns::from_table(table));
    if let Some(name) =
        find_two_axis_joint(table.header()).filter(|_| points.iter().all(|point| !point.0.is_empty()))
    {
        let error =
            Diagnostic::new(format!("the joint {} has columns for only two axes", text::quote_token(&name)));
        return Err(error.with_help("add the third column, or remove the other two"));
    }
    let (mut timestamps, mut row_positions) = (Vec::new(), Vec::new());
    table.for_each_row(|row| {
        timestamps.push(time_columns.parse_timestamp(row)?);
        points.iter().try_for_each(|(_, columns)| {
            parse_position(row, *columns).map(|position| row_positions.push(position))
        })?;
        gambol_motion::Clip::check_size(timestamps.len(), points.len()).map_err(Diagnostic::new)
    })?;
    let assignment = time_columns.assign_frames(&timestamps, points.len())?;
    let mut positions = Frames::from_element(assignment.frame_count, points.len(), MarkerSequence::GAP);
    for (row, &frame) in row_positions.chunks_exact(points.len()).zip(&assignment.frame_indices) {
        positions[frame].copy_from_slice(row);
    }
    let names = points.into_iter().map(|(name, _)| name).filter(|name| !name.is_empty()).collect();
    Ok(MarkerSequence { names, frame_rate: assignment.frame_rate, positions })
}

fn find_point_columns(table: &Table<'_>) -> Vec<PointColumns> {
    let to_complete = |(name, [x, y, z]): ColumnGroup| Some((name, [x?, y?, z?]));
    let named: Vec<PointColumns> =
        group_columns(table.header()).into_iter().filter_map(to_complete).collect();
    if named.len() >= MIN_POINT_COUNT {
        return named;
    }
    // NumPy writes no header, and pandas numbers the columns from 0 after an unnamed index.
    let header = table.header();
    let is_headerless = header.iter().all(String::is_empty);
    let time_columns: Vec<usize> = TimeColumns::from_table(table).columns().collect();
    let is_value =
        |column: &usize| is_headerless || !(header[*column].is_empty() || time_columns.contains(column));
    let columns: Vec<usize> = (0..header.len()).filter(is_value).collect();
    let is_sequential = |(index, &column): (usize, &usize)| {
        is_headerless
            || text::parse_number(&header[column]) == Some(index as f64)
                && !header[column].contains(['.', ','])
    };
    match columns.as_chunks() {
        (points, [])
            if points.len() >= MIN_UNNAMED_POINT_COUNT && columns.iter().enumerate().all(is_sequential) =>
        {
            points.iter().map(|&columns| (String::new(), columns)).collect()
        }
        _ => Vec::new(),
    }
}

fn find_two_axis_joint(header: &[String]) -> Option<String> {
    group_columns(header)
        .into_iter()
        .find(|(_, columns)| columns.iter().flatten().count() == 2)
        .map(|group| group.0)
}

/// Groups columns by joint name. The axis letter is either a suffix in all columns or a prefix in all.
fn group_columns(header: &[String]) -> Vec<ColumnGroup> {
    let group_by = |split: fn(&str) -> Option<(&str, usize)>| -> Vec<ColumnGroup> {
        let (mut groups, mut indices) = (Vec::<(&str, [Option<usize>; 3])>::new(), HashMap::new());
        for (column, cell) in header.iter().enumerate() {
            let Some((name, axis)) = split(strip_unit(cell)) else { continue };
            let index = *indices.entry(name.to_lowercase()).or_insert(groups.len());
            groups.resize(groups.len().max(index + 1), (name, [None; 3]));
            groups[index].1[axis].get_or_insert(column);
        }
        groups.into_iter().filter_map(|(name, columns)| Some((parse_joint_name(name)?, columns))).collect()
    };
    let by_suffix = group_by(|cell| {
        cell.split_at_checked(cell.len().checked_sub(1)?)
            .and_then(|(name, letter)| Some((name, parse_axis(letter)?)))
    });
    let by_prefix = group_by(|cell| {
        cell.split_at_checked(1).and_then(|(letter, name)| Some((name, parse_axis(letter)?)))
    });
    let count_complete =
        |groups: &[ColumnGroup]| groups.iter().filter(|(_, columns)| !columns.contains(&None)).count();
    if count_complete(&by_prefix) > count_complete(&by_suffix) { by_prefix } else { by_suffix }
}

fn parse_axis(letter: &str) -> Option<usize> {
    ["x", "y", "z"].iter().position(|axis| letter.eq_ignore_ascii_case(axis))
}

/// Maps `Hips_x (mm)` to `Hips_x`, and PyMO's `Hips_Xposition` to `Hips_X`.
fn strip_unit(cell: &str) -> &str {
    let cell = cell.split(['(', '[']).next().unwrap_or(cell).trim_end();
    strip_suffix_ignore_case(cell, "position").unwrap_or(cell)
}

const NAME_SEPARATORS: [char; 6] = ['_', '.', ' ', ':', '-', '/'];

/// Extracts the joint name from `stem`, a column name without its axis. Returns `None` for a column that is
/// not a position.
fn parse_joint_name(stem: &str) -> Option<String> {
    let stem = stem.trim_matches(NAME_SEPARATORS);
    let strip_keyword = |suffix: &&str| {
        strip_suffix_ignore_case(stem, suffix)
            .filter(|name| name.ends_with(NAME_SEPARATORS) || suffix.len() > 3)
    };
    if ["rotation", "rot", "quat", "euler", "velocity", "vel", "acc", "scale"]
        .iter()
        .any(|suffix| strip_keyword(suffix).is_some())
    {
        return None;
    }
    let name = ["position", "pos", "location", "loc"].iter().find_map(strip_keyword).unwrap_or(stem);
    Some(unescape_formula(name.trim_matches(NAME_SEPARATORS)).to_owned()).filter(|name| !name.is_empty())
}

/// Strips `suffix` from `text`, ignoring ASCII case.
fn strip_suffix_ignore_case<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (start, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(start)
}
