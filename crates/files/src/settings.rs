//! Reading of user-written tables and TOML files.

use std::path::Path;

use gambol_formats::table::{Row, Table};
use gambol_formats::{Diagnostic, text};
use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, FileAccess};

impl FileAccess {
    /// Decodes a text file and applies `parse`. A parse error is annotated with `path`.
    pub fn read_text<T>(
        &self,
        path: &Path,
        parse: impl FnOnce(&str) -> Result<T, Diagnostic>,
    ) -> Result<T, Error> {
        parse(&text::decode(&self.read_bytes(path)?))
            .map_err(|diagnostic| Error::new(path, ErrorKind::Content(diagnostic)))
    }

    /// Applies `convert` to each row of a table that must have `columns`. See [`Table`].
    pub fn read_table<T>(
        &self,
        path: &Path,
        columns: &[&str],
        convert: impl FnMut(&Row<'_>) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Error> {
        self.read_text(path, |text| Table::new(text, columns)?.map_rows(convert))
    }

    /// Deserializes a TOML file. An error includes its source location.
    pub fn read_toml<T: DeserializeOwned>(&self, path: &Path) -> Result<T, Error> {
        self.read_text(path, |text| {
            toml::from_str(text).map_err(|error: toml::de::Error| {
                let diagnostic = Diagnostic::new(error.message().trim().replace('\n', "; "));
                match error.span().filter(|span| *span != (0..0)) {
                    Some(span) => diagnostic.with_location(text, span),
                    None => diagnostic,
                }
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use gambol_motion::RigOverrides;

    use super::*;

    #[test]
    fn toml_error_has_source_location() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{feff}head = \"Head\"\r\npelvs = \"Hips\"\r\n").unwrap();
        let ErrorKind::Content(diagnostic) =
            FileAccess::default().read_toml::<RigOverrides>(file.path()).unwrap_err().kind
        else {
            panic!()
        };
        let location = diagnostic.location.unwrap();
        assert_eq!((location.line, &location.excerpt[location.span]), (2, "pelvs"));
    }
}
