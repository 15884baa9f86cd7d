//! Comparison of joint and point names.

/// Returns `name` in lower case, without punctuation or a namespace prefix such as `mixamorig:`.
pub(super) fn normalize_name(name: &str) -> String {
    let name = name.rsplit([':', '|']).next().unwrap_or(name);
    name.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "")
}
