//! Parsing of the cells that long and wide tables share.

use gambol_motion::Vec3;

use crate::Diagnostic;
use crate::table::Row;

/// Parses three cells as a position. An empty cell or a gap marker yields NaN.
#[inline]
pub(super) fn parse_position(row: &Row<'_>, columns: [usize; 3]) -> Result<Vec3, Diagnostic> {
    Ok(Vec3::new(parse_value(row, columns[0])?, parse_value(row, columns[1])?, parse_value(row, columns[2])?))
}

#[inline]
pub(super) fn parse_value(row: &Row<'_>, column: usize) -> Result<f32, Diagnostic> {
    let is_gap_marker = || {
        ["na", "n/a", "#n/a", "null", "none"]
            .iter()
            .any(|marker| row.text(column).eq_ignore_ascii_case(marker))
    };
    row.parse_number_or_nan(column)
        .map(|number| number as f32)
        .or_else(|error| if is_gap_marker() { Ok(f32::NAN) } else { Err(error) })
}

/// Strips the apostrophe that `escape_formula` adds.
pub(super) fn unescape_formula(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|name| crate::table::escape_formula(name) == cell).unwrap_or(cell)
}
