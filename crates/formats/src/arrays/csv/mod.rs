//! CSV tables in long format (one row per joint and frame) or wide format (one row per frame).

mod cells;
mod long;
mod timestamps;
mod wide;
mod write;

pub use write::write;

use super::ArrayContent;
use crate::table::Table;
use crate::{Diagnostic, text};

/// Whether `prefix`, the first bytes of a file, contains the header of a position table.
pub fn is_motion(prefix: &[u8]) -> bool {
    find_motion_table(&text::decode(prefix)).is_some()
}

/// Reads a table. Tables written by gambol yield a clip; other tables yield positions.
pub fn read(bytes: &[u8]) -> Result<ArrayContent, Diagnostic> {
    let text = text::decode(bytes);
    let table = find_motion_table(&text).ok_or_else(|| {
        Diagnostic::new("the table has no header with joint position columns").with_help(
            "use the columns `frame,joint,x,y,z`, or a row per frame with `Hips_x,Hips_y,Hips_z,...`",
        )
    })?;
    match long::Columns::from_table(&table) {
        Some(columns) => long::read(&table, &columns),
        None => wide::read(&table).map(ArrayContent::Points),
    }
}

fn find_motion_table(text: &str) -> Option<Table<'_>> {
    let is_motion = |table: &Table<'_>| long::Columns::from_table(table).is_some() || wide::is_wide(table);
    Table::find(text, is_motion).or_else(|| Table::find_headerless(text).filter(wide::is_wide))
}
