//! Tables that configure a conversion: named ranges, and joint renames.

use std::collections::HashSet;
use std::path::Path;

use gambol_edit::convert::Rename;
use gambol_formats::table::{Column, Row};
use gambol_formats::{Diagnostic, text};
use gambol_motion::{Time, TimeRange};

use crate::{Error, FileAccess};

/// A time range of a long take that is extracted as a separate clip.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedSpan {
    /// The clip's name.
    pub name: String,
    /// Its first and last frame.
    pub span: TimeRange,
}

impl NamedSpan {
    /// Returns the name, sanitised into a portable file stem.
    pub fn file_stem(&self) -> String {
        let is_reserved = |character: char| character.is_control() || r#"/\:*?"<>|"#.contains(character);
        let stem = self.name.replace(is_reserved, "_");
        stem.strip_prefix('.').map_or(stem.clone(), |suffix| format!("_{suffix}"))
    }
}

const NAME_COLUMN: &str = "name|clip|label|take";
const START_COLUMN: &str = "start|from|first|start frame|first frame|start seconds|start s";
const END_COLUMN: &str = "end|to|last|stop|end frame|last frame|end seconds|end s";

/// Reads a table with the columns `name,start,end`. A time's unit comes from its cell or its column name.
pub fn read_spans(access: &FileAccess, path: &Path) -> Result<Vec<NamedSpan>, Error> {
    let mut stems = HashSet::new();
    let spans = access.read_table(path, &[NAME_COLUMN, START_COLUMN, END_COLUMN], |row| {
        let named_span = NamedSpan {
            name: row.text(NAME_COLUMN).into(),
            span: TimeRange {
                start: parse_time_cell(row, START_COLUMN)?,
                end: parse_time_cell(row, END_COLUMN)?,
            },
        };
        if named_span.span.is_unbounded() {
            return Err(row
                .create_diagnostic("this range has no start and no end")
                .with_help("for the whole take, start at 0"));
        }
        if named_span.name.is_empty() || !stems.insert(named_span.file_stem().to_lowercase()) {
            return Err(row.create_cell_diagnostic(NAME_COLUMN, "each range needs a unique, non-empty name"));
        }
        Ok(named_span)
    })?;
    if spans.is_empty() { Err(Error::invalid_content(path, "the table lists no ranges")) } else { Ok(spans) }
}

fn parse_time_cell(row: &Row<'_>, column: &str) -> Result<Option<Time>, Diagnostic> {
    if row.text(column).is_empty() {
        return Ok(None);
    }
    if text::parse_number(row.text(column)).is_none_or(|number| number == 0.0) {
        return row.parse(column).map(Some);
    }
    let column_name =
        column.find_index(row.table()).map_or("", |index| &row.table().header()[index]).to_lowercase();
    let unit = column_name
        .split(|character: char| !character.is_alphabetic())
        .skip(1)
        .filter(|word| !word.is_empty())
        .last();
    let unit = unit.or_else(|| ["frame", "seconds"].into_iter().find(|unit| column_name.ends_with(unit)));
    format!("{}{}", row.parse_number(column)?, unit.unwrap_or("")).parse().map(Some).map_err(|_| {
        row.create_cell_diagnostic(column, format!("{} could be frames or seconds", row.text(column)))
            .with_help("write 45f or 1.5s, or name the columns start_frame and end_frame, or start_seconds and end_seconds")
    })
}

/// Reads a table with the columns `old,new`. A joint whose new name is empty is not renamed.
pub fn read_renames(access: &FileAccess, path: &Path) -> Result<Vec<Rename>, Error> {
    const OLD_NAME_COLUMN: &str = "old|from|source|old name";
    const NEW_NAME_COLUMN: &str = "new|to|target|new name";
    let mut renames = access.read_table(path, &[OLD_NAME_COLUMN, NEW_NAME_COLUMN], |row| {
        Ok(Rename {
            from: row.text(OLD_NAME_COLUMN).into(),
            to: row.text(NEW_NAME_COLUMN).into(),
            is_optional: true,
        })
    })?;
    renames.retain(|rename| !rename.from.is_empty() && !rename.to.is_empty());
    if renames.is_empty() {
        Err(Error::invalid_content(path, "the table lists no new names"))
    } else {
        Ok(renames)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_spans(table: &str) -> Result<Vec<NamedSpan>, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, table).unwrap();
        read_spans(&FileAccess::default(), file.path()).map_err(|error| error.kind.to_string())
    }

    #[test]
    fn time_unit_comes_from_cell_or_column_name() {
        let span = TimeRange { start: Some(Time::Seconds(1.5)), end: Some(Time::Frames(90.0)) };
        for table in [
            "name,start,end\na,1.5s,90f",
            "Clip;Start (s);EndFrame\na;1,5;90",
            "name,start_seconds,last_frame\na,1.5,90",
        ] {
            assert_eq!(parse_spans(table), Ok(vec![NamedSpan { name: "a".into(), span }]));
        }
        assert!(
            parse_spans("name,start,end\na,0,90")
                .unwrap_err()
                .contains("line 2: in column \"end\", 90 could be")
        );
    }

    #[test]
    fn names_are_unique_and_sanitised_against_path_traversal() {
        assert_eq!(parse_spans("name,start,end\n../a:b,0,").unwrap()[0].file_stem(), "_._a_b");
        assert!(parse_spans("name,start,end\na,0,\nA,0,").unwrap_err().starts_with("line 3"));
    }
}
