//! Lenient parser for delimited tables. It accepts comma, semicolon or tab delimiters, decimal commas, title
//! rows above the header, empty rows, and case-insensitive column names.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;

use csv::StringRecord;

use crate::{Diagnostic, text};

/// The comma is tried last, because it may be a decimal comma in a table that uses another delimiter.
const DELIMITERS: [u8; 3] = *b"\t;,";
/// Maximum number of rows searched for the header.
const MAX_TITLE_ROWS: usize = 100;

/// A table with a detected header and delimiter.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    header: Vec<String>,
    normalized_names: Vec<String>,
    rows_start: usize,
}

/// One row, with its cells trimmed.
pub struct Row<'a> {
    table: &'a Table<'a>,
    cells: &'a StringRecord,
    span: Range<usize>,
}

/// A column selector: an index or a name. A name may list aliases, as in `"start|from"`.
pub trait Column: Copy {
    /// Returns the index of the column, if `table` has it.
    fn find_index(self, table: &Table<'_>) -> Option<usize>;
}

impl Column for usize {
    fn find_index(self, _: &Table<'_>) -> Option<usize> {
        Some(self)
    }
}

impl Column for &str {
    fn find_index(self, table: &Table<'_>) -> Option<usize> {
        self.split('|')
            .map(normalize_name)
            .find_map(|name| table.normalized_names.iter().position(|candidate| *candidate == name))
    }
}

/// Lowercases `name`, and strips punctuation and any bracketed suffix.
fn normalize_name(name: &str) -> String {
    let name = name.split(['(', '[']).next().unwrap_or(name);
    name.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "")
}

impl<'a> Table<'a> {
    /// Finds the header that contains all of `columns`, in any order. The header is optional for a numeric
    /// table with exactly that many columns.
    pub fn new(text: &'a str, columns: &[&str]) -> Result<Self, Diagnostic> {
        let names: Vec<String> =
            columns.iter().map(|name| name.split('|').next().unwrap_or(name).into()).collect();
        let with_header =
            Self::find(text, |table| columns.iter().all(|column| column.find_index(table).is_some()));
        let table = with_header.or_else(|| {
            Self::find_headerless(text).filter(|table| table.header.len() == names.len()).map(|table| Self {
                normalized_names: names.iter().map(|name| normalize_name(name)).collect(),
                header: names.clone(),
                ..table
            })
        });
        let Some(table) = table else {
            let start = text.len() - text.trim_start().len();
            let error = Diagnostic::new(format!("no header row with the columns {}", names.join(", ")));
            return Err(error
                .with_location(text, start..text.len())
                .with_help(format!("start the table with `{}`", names.join(","))));
        };
        let count_occurrences = |index: usize| {
            table.normalized_names.iter().filter(|name| **name == table.normalized_names[index]).count()
        };
        match columns
            .iter()
            .filter_map(|column| column.find_index(&table))
            .find(|&index| count_occurrences(index) > 1)
        {
            Some(duplicate) => {
                Err(Diagnostic::new(format!("duplicate column {:?}", table.header[duplicate]))
                    .with_help("remove or rename one of them"))
            }
            None => Ok(table),
        }
    }

    /// Returns the first candidate table, in order of header line, that satisfies `predicate`.
    pub fn find(text: &'a str, predicate: impl Fn(&Self) -> bool) -> Option<Self> {
        Self::iter_candidates(text).map(|(_, table)| table).find(predicate)
    }

    /// Finds a numeric table with no header. Its column names are empty.
    pub fn find_headerless(text: &'a str) -> Option<Self> {
        let is_numeric = |table: &Self| {
            table.header.len() > 1 && table.header.iter().all(|cell| text::parse_number(cell).is_some())
        };
        let (start, table) = Self::iter_candidates(text).find(|(_, table)| is_numeric(table))?;
        // A preceding non-numeric row with at least as many cells is a header, which must not be ignored.
        let has_header = Self::iter_candidates(&text[..start])
            .any(|(_, preceding)| preceding.header.len() >= table.header.len());
        let header = vec![String::new(); table.header.len()];
        (!has_header).then(|| Self { normalized_names: header.clone(), header, rows_start: start, ..table })
    }

    /// Yields a candidate table for each leading line as the header and each delimiter, with the byte offset
    /// of that line.
    fn iter_candidates(text: &'a str) -> impl Iterator<Item = (usize, Self)> {
        let lines = text.split_inclusive(['\n', '\r']).scan(0, |end, line| {
            *end += line.len();
            Some((*end - line.len(), line))
        });
        let lines = lines.filter(|(_, line)| line.contains(char::is_alphanumeric)).take(MAX_TITLE_ROWS);
        lines.flat_map(move |(start, line)| {
            DELIMITERS.into_iter().filter_map(move |delimiter| {
                let cells = create_reader(line, delimiter).into_records().next()?.ok()?;
                let header: Vec<String> =
                    cells.iter().take(count_cells(&cells)).map(|cell| trim_cell(cell).into()).collect();
                let normalized_names = header.iter().map(|name| normalize_name(name)).collect();
                Some((
                    start,
                    Self { text, delimiter, header, normalized_names, rows_start: start + line.len() },
                ))
            })
        })
    }

    /// The column names as written in the file.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// Returns the index of the column `name`, if present.
    pub fn find_column(&self, name: &str) -> Option<usize> {
        name.find_index(self)
    }

    /// Calls `visit` on each row, buffering one row at a time. Skips empty rows, `#` comments and repeated
    /// headers.
    pub fn for_each_row(
        &self,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let mut reader = create_reader(&self.text[self.rows_start..], self.delimiter);
        let (mut cells, mut end) = (StringRecord::new(), self.rows_start);
        while reader.read_record(&mut cells).map_err(Diagnostic::new)? {
            let start = std::mem::replace(&mut end, self.rows_start + reader.position().byte() as usize);
            let start = end - self.text[start..end].trim_start_matches(['\n', '\r']).len();
            let (row, cell_count) =
                (Row { table: self, cells: &cells, span: start..end }, count_cells(&cells));
            let is_comment = cell_count == 1 && row.text(0).starts_with(['#', '`']);
            if cell_count == 0 || is_comment || cells.iter().take(cell_count).map(trim_cell).eq(&self.header)
            {
                continue;
            }
            if cell_count > self.header.len() {
                let message = format!(
                    "this row has {cell_count} cells, but the table has {} columns",
                    self.header.len()
                );
                return Err(row
                    .create_diagnostic(message)
                    .with_help("with decimal commas, use semicolons as delimiters"));
            }
            visit(&row)?;
        }
        Ok(())
    }

    /// Maps each row through `convert`, and collects the results.
    pub fn map_rows<T>(
        &self,
        mut convert: impl FnMut(&Row<'_>) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        let mut values = Vec::new();
        self.for_each_row(|row| convert(row).map(|value| values.push(value)))?;
        Ok(values)
    }
}

fn create_reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}

/// Strips padding, and the quotes that the CSV reader leaves when padding precedes them.
fn trim_cell(cell: &str) -> &str {
    let trimmed = cell.trim();
    let unquoted = trimmed.strip_circumfix('"', '"');
    unquoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
}

/// Returns the number of cells, excluding trailing empty ones.
fn count_cells(cells: &StringRecord) -> usize {
    (0..cells.len()).rfind(|&index| !trim_cell(&cells[index]).is_empty()).map_or(0, |last| last + 1)
}

impl Row<'_> {
    /// The table that contains this row.
    pub fn table(&self) -> &Table<'_> {
        self.table
    }

    /// A cell's text; empty if the table or the row has no such cell.
    pub fn text(&self, column: impl Column) -> &str {
        column.find_index(self.table).and_then(|index| self.cells.get(index)).map_or_default(trim_cell)
    }

    /// Parses a cell as a finite number.
    pub fn parse_number(&self, column: impl Column) -> Result<f64, Diagnostic> {
        let number = self.parse_number_or_nan(column)?;
        if (number as f32).is_finite() { Ok(number) } else { Err(self.create_number_error(column)) }
    }

    /// Parses a cell as a number. An empty cell yields NaN.
    pub fn parse_number_or_nan(&self, column: impl Column) -> Result<f64, Diagnostic> {
        let cell = self.text(column);
        if self.table.delimiter == b',' && has_ambiguous_comma(cell) {
            let error = self.create_cell_diagnostic(
                column,
                format!("the comma in {cell:?} could be a thousands or a decimal separator"),
            );
            return Err(error.with_help("write the number with a decimal point and no thousands separator"));
        }
        if cell.is_empty() {
            Ok(f64::NAN)
        } else {
            text::parse_number(cell).ok_or_else(|| self.create_number_error(column))
        }
    }

    /// Parses a cell with `FromStr`, for example as a time or a length.
    pub fn parse<T: FromStr<Err: Display>>(&self, column: impl Column) -> Result<T, Diagnostic> {
        self.text(column).parse().map_err(|error| self.create_cell_diagnostic(column, error))
    }

    /// Creates an error or a warning located at this row.
    pub fn create_diagnostic(&self, message: impl Display) -> Diagnostic {
        Diagnostic::new(message).with_location(self.table.text, self.span.clone())
    }

    /// Creates an error or a warning located at one cell.
    pub fn create_cell_diagnostic(&self, column: impl Column, message: impl Display) -> Diagnostic {
        let Some(index) = column.find_index(self.table) else { return self.create_diagnostic(message) };
        let message = match self.table.header.get(index).filter(|name| !name.is_empty()) {
            Some(name) => format!("in column {name:?}, {message}"),
            None => format!("in column {}, {message}", index + 1),
        };
        let cell_offset: usize = self.cells.iter().take(index).map(|cell| cell.len() + 1).sum();
        let (cell, search_start) = (self.text(index), self.span.start + cell_offset);
        match self.table.text.get(search_start..self.span.end).and_then(|rest| rest.find(cell)) {
            Some(offset) if !cell.is_empty() => Diagnostic::new(message)
                .with_location(self.table.text, search_start + offset..search_start + offset + cell.len()),
            _ => self.create_diagnostic(message),
        }
    }

    fn create_number_error(&self, column: impl Column) -> Diagnostic {
        self.create_cell_diagnostic(
            column,
            format!("expected a number, found {}", text::quote_token(self.text(column))),
        )
    }
}

fn has_ambiguous_comma(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['-', '+']).as_bytes();
    matches!(digits, [integer_part @ .., b',', _, _, _] if (1..=3).contains(&integer_part.len()) && integer_part != b"0")
}

/// Prefixes `name` with an apostrophe if a spreadsheet would evaluate it as a formula (CSV injection).
/// Quoting is left to the CSV writer.
pub fn escape_formula(name: &str) -> Cow<'_, str> {
    if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{name}").into() } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_points(text: &str) -> Result<Vec<[f64; 2]>, Diagnostic> {
        Table::new(text, &["x", "z|y"])?
            .map_rows(|row| Ok([row.parse_number("x")?, row.parse_number("z|y")?]))
    }

    #[test]
    fn common_dialects_parse_to_the_same_rows() {
        for text in [
            "x,z\n1.5,2\n-3,4\n",
            "My \"path, v2\r\n\r\nZ;X;\r\n2;1,5;\r\n;;\r\n4;-3;\r\n",
            "note\tX (cm)\ty\rfirst\t1,5\t2\r# later\rnote\tX (cm)\ty\r\t-3\t4",
            "\"x\", \"z\"\n\"1,5\", \"2\"\n\n -3 , 4",
            "A path\n1,5;2\n-3;4\n",
        ] {
            assert_eq!(parse_points(text), Ok(vec![[1.5, 2.0], [-3.0, 4.0]]), "{text:?}");
        }
    }

    #[test]
    fn errors_report_line_and_cause() {
        for (text, expected_line, expected_text) in [
            ("x,z\r\n1,2\r\n\r\n3,far\r\n", 4, "found \"far\""),
            ("x,z\n1,5,2,5\n", 2, "has 4 cells"),
            ("x,z\n1\n", 2, "column \"z\""),
            ("x,z\n\"1,234\",2\n", 2, "thousands"),
            ("\nlat,long\n1,2\n", 2, "no header row with the columns x, z"),
        ] {
            let error = parse_points(text).unwrap_err();
            assert!(error.line() == Some(expected_line) && error.message.contains(expected_text), "{error}");
        }
    }
}
