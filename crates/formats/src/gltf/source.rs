//! A glTF file's JSON and buffers.

use std::ops::Range;
use std::sync::OnceLock;

use super::container::{find_chunks, load_uri};
use super::error::{GltfError, create_corruption_error, get_item};
use super::schema::{Buffer, Root};
use crate::UriLoader;

pub(super) struct Source {
    pub root: Root,
    pub uri_loader: UriLoader,
    bytes: Vec<u8>,
    json_range: Range<usize>,
    buffers: Vec<BufferData>,
    /// Per buffer view, its bytes if it is compressed and has been read.
    decompressed_views: Vec<OnceLock<Option<Vec<u8>>>>,
}

enum BufferData {
    /// A range of the file.
    Chunk(Range<usize>),
    Loaded(Vec<u8>),
}

impl Source {
    pub fn parse(bytes: Vec<u8>, uri_loader: UriLoader) -> Result<Self, GltfError> {
        let (json_range, mut binary_chunk) = find_chunks(&bytes)?;
        let root = Root::parse(&bytes[json_range.clone()])?;
        let load_buffer = |buffer: &Buffer| match &buffer.uri {
            // It is only the fallback for readers without meshopt.
            _ if buffer.extensions.meshopt.is_some() => Ok(BufferData::Loaded(Vec::new())),
            Some(uri) => load_uri(uri, &uri_loader).map(BufferData::Loaded),
            None => Ok(binary_chunk.take().map_or(BufferData::Loaded(Vec::new()), BufferData::Chunk)),
        };
        let buffers = root.buffers.iter().map(load_buffer).collect::<Result<_, _>>()?;
        let decompressed_views = vec![OnceLock::new(); root.buffer_views.len()];
        Ok(Self { root, uri_loader, bytes, json_range, buffers, decompressed_views })
    }

    /// The text of the JSON.
    pub fn json_text(&self) -> &[u8] {
        &self.bytes[self.json_range.clone()]
    }

    /// Returns the bytes of buffer view `index`, decompressed.
    pub fn get_buffer_view(&self, index: usize) -> Result<&[u8], GltfError> {
        let view = get_item(&self.root.buffer_views, index, "buffer view")?;
        let get_range = |buffer: usize, offset: usize, length: usize| {
            (self.get_buffer(get_item(&self.buffers, buffer, "buffer")?).get(offset..))
                .and_then(|bytes| bytes.get(..length))
                .ok_or_else(|| {
                    create_corruption_error(format!("buffer view {index} runs past the end of its buffer"))
                })
        };
        let Some(compression) = &view.extensions.meshopt else {
            return get_range(view.buffer, view.byte_offset, view.byte_length);
        };
        let compressed = get_range(compression.buffer, compression.byte_offset, compression.byte_length)?;
        (self.decompressed_views[index].get_or_init(|| compression.decompress(compressed)).as_deref())
            .ok_or_else(|| create_corruption_error(format!("buffer view {index} is not valid meshopt data")))
    }

    /// Total size of all buffers in bytes.
    pub fn total_buffer_size(&self) -> usize {
        self.buffers.iter().map(|buffer| self.get_buffer(buffer).len()).sum()
    }

    fn get_buffer<'a>(&'a self, buffer: &'a BufferData) -> &'a [u8] {
        match buffer {
            BufferData::Chunk(range) => &self.bytes[range.clone()],
            BufferData::Loaded(bytes) => bytes,
        }
    }
}
