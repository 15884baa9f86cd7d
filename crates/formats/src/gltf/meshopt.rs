//! Buffer views that are compressed with `EXT_meshopt_compression` or `KHR_meshopt_compression`.

use optimesh::{indexcodec, vertexcodec, vertexfilter};
use serde::Deserialize;

/// An upper bound of the codecs' compression ratio, which limits what a small file can allocate.
const MAX_RATIO: usize = 4096;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compression {
    pub buffer: usize,
    #[serde(default)]
    pub byte_offset: usize,
    pub byte_length: usize,
    byte_stride: usize,
    count: usize,
    mode: String,
    filter: Option<String>,
}

impl Compression {
    /// Returns `None` if `compressed` or the parameters are invalid.
    pub fn decompress(&self, compressed: &[u8]) -> Option<Vec<u8>> {
        let (count, stride) = (self.count, self.byte_stride);
        let length = count.checked_mul(stride).filter(|&length| length / MAX_RATIO <= compressed.len())?;
        // Words give the alignment that the index and filter decoders need.
        let mut words = vec![0_u32; length.div_ceil(4)];
        let bytes = &mut bytemuck::cast_slice_mut::<u32, u8>(&mut words)[..length];
        match (self.mode.as_str(), stride) {
            ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => {
                vertexcodec::decode_vertex_buffer(bytes, count, stride, compressed).ok()?;
            }
            ("TRIANGLES", 2) if count % 3 == 0 => {
                indexcodec::decode_index_buffer::<u16>(bytemuck::cast_slice_mut(bytes), compressed).ok()?;
            }
            ("TRIANGLES", 4) if count % 3 == 0 => {
                indexcodec::decode_index_buffer::<u32>(bytemuck::cast_slice_mut(bytes), compressed).ok()?;
            }
            ("INDICES", 2) => {
                indexcodec::decode_index_sequence::<u16>(bytemuck::cast_slice_mut(bytes), compressed).ok()?
            }
            ("INDICES", 4) => {
                indexcodec::decode_index_sequence::<u32>(bytemuck::cast_slice_mut(bytes), compressed).ok()?
            }
            _ => return None,
        }
        match (self.filter.as_deref().unwrap_or("NONE"), stride) {
            ("NONE", _) => {}
            ("OCTAHEDRAL", 4) => vertexfilter::decode_filter_oct8(bytemuck::cast_slice_mut(bytes)),
            ("OCTAHEDRAL", 8) => vertexfilter::decode_filter_oct16(bytemuck::cast_slice_mut(bytes)),
            ("QUATERNION", 8) => vertexfilter::decode_filter_quat(bytemuck::cast_slice_mut(bytes)),
            ("EXPONENTIAL", _) if stride % 4 == 0 => {
                vertexfilter::decode_filter_exp(bytemuck::cast_slice_mut(bytes))
            }
            ("COLOR", 4) => vertexfilter::decode_filter_color8(bytes),
            ("COLOR", 8) => vertexfilter::decode_filter_color16(bytemuck::cast_slice_mut(bytes)),
            _ => return None,
        }
        Some(bytes.to_vec())
    }
}
