//! HTML formatting helpers for the report.

use std::fmt;

use base64::Engine;

/// Escapes user text for HTML and SVG element content and attribute values.
pub(super) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            _ => write!(f, "{character}"),
        })
    }
}

/// Formats an image as a figure with a data URI. `caption` is markup and is not escaped.
pub(super) fn format_figure(format: &str, bytes: &[u8], description: &str, caption: &str) -> String {
    let data = base64::engine::general_purpose::STANDARD.encode(bytes);
    format!(
        r#"<figure><img alt="{}" src="data:image/{format};base64,{data}"><figcaption>{caption}</figcaption></figure>"#,
        Escaped(description)
    )
}

/// Formats a section with a heading, an introductory paragraph and `content`.
pub(super) fn format_section(title: &str, introduction: &str, content: &str) -> String {
    format!("<section><h2>{title}</h2><p>{introduction}</p>{content}</section>\n")
}

/// Formats a length in metres as centimetres.
pub(super) fn format_cm(metres: f32) -> String {
    format!("{:.1}&nbsp;cm", 100.0 * metres)
}

/// Concatenates the markup of all `items`.
pub(super) fn concat_map<T>(
    items: impl IntoIterator<Item = T>,
    format_item: impl FnMut(T) -> String,
) -> String {
    items.into_iter().map(format_item).collect()
}
