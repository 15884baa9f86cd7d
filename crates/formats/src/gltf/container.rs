//! The GLB container, and the URIs of a `.gltf` file.

use std::io::Read;
use std::ops::Range;

use base64::Engine;

use super::error::{GltfError, create_corruption_error};
use crate::UriLoader;

/// Returns the byte ranges of the JSON and of the binary chunk of a `.glb` or `.gltf` file. Chunks of other
/// types are skipped, as the specification requires.
pub(super) fn find_chunks(bytes: &[u8]) -> Result<(Range<usize>, Option<Range<usize>>), GltfError> {
    if !bytes.starts_with(b"glTF") {
        return Ok((bytes.len() - strip_bom(bytes).len()..bytes.len(), None));
    }
    let read_length = |offset: usize| Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize);
    let truncated = || GltfError::InvalidGltf("the file is shorter than its header declares".into());
    let total_length = read_length(8).filter(|&length| length <= bytes.len()).ok_or_else(truncated)?;
    let (mut json, mut binary, mut offset) = (None, None, 12);
    while offset + 8 <= total_length {
        let end = read_length(offset).map(|length| offset + 8 + length).filter(|&end| end <= bytes.len());
        let chunk = offset + 8..end.ok_or_else(truncated)?;
        match &bytes[offset + 4..offset + 8] {
            b"JSON" => _ = json.get_or_insert(chunk.clone()),
            b"BIN\0" => _ = binary.get_or_insert(chunk.clone()),
            _ => {}
        }
        offset = chunk.end;
    }
    Ok((json.ok_or(GltfError::InvalidGltf("there is no JSON chunk".into()))?, binary))
}

/// Reads the JSON of a `.glb` or `.gltf` file, and nothing after it.
pub(super) fn read_json_text(mut file: impl Read) -> std::io::Result<Vec<u8>> {
    let (mut text, mut json_length) = (Vec::new(), u64::MAX);
    file.by_ref().take(20).read_to_end(&mut text)?;
    if let [b'g', b'l', b'T', b'F', .., a, b, c, d, b'J', b'S', b'O', b'N'] = text[..] {
        json_length = u32::from_le_bytes([a, b, c, d]).into();
        text.clear();
    }
    file.take(json_length).read_to_end(&mut text)?;
    text.drain(..text.len() - strip_bom(&text).len());
    Ok(text)
}

fn strip_bom(text: &[u8]) -> &[u8] {
    text.trim_prefix("\u{feff}".as_bytes())
}

/// Returns the bytes of a data URI or an external resource. Only relative paths are allowed.
pub(super) fn load_uri(uri: &str, uri_loader: &UriLoader) -> Result<Vec<u8>, GltfError> {
    if let Some((media_type, data)) = uri.strip_prefix("data:").and_then(|rest| rest.split_once(',')) {
        if !media_type.ends_with(";base64") {
            return Ok(percent_encoding::percent_decode_str(data).collect());
        }
        return (base64::prelude::BASE64_STANDARD.decode(data))
            .map_err(|error| create_corruption_error(format!("embedded data is not base64 ({error})")));
    }
    let path = percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
    let bytes = if path.starts_with('/') || path.contains(':') {
        Err(std::io::Error::other("only relative paths are allowed"))
    } else {
        uri_loader(&path)
    };
    bytes.map_err(|cause| GltfError::ExternalResource { path, cause })
}

/// Returns the media type of an image that glTF or one of its extensions supports.
pub(super) fn find_media_type(image: &[u8]) -> Option<&'static str> {
    match image {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, ..] => Some("image/jpeg"),
        [b'R', b'I', b'F', b'F', ..] => Some("image/webp"),
        [0xab, b'K', b'T', b'X', ..] => Some("image/ktx2"),
        [b'D', b'D', b'S', b' ', ..] => Some("image/vnd-ms.dds"),
        [_, _, _, _, b'f', b't', b'y', b'p', b'a', b'v', b'i', b'f', ..] => Some("image/avif"),
        _ => None,
    }
}
