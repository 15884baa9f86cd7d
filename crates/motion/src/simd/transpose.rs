//! Transposition between per-frame storage (array of structures) and SIMD vectors that hold one scalar of
//! [`LANES`] frames (structure of arrays).

use bytemuck::Pod;
use fearless_simd::{f32x4, f32x16, prelude::*};
use prefetch_index::prefetch_index;

use super::float::LANES;
use crate::{Frames, huge_pages};

/// Scalars of one frame that are transposed together. They fill 128 bits, within which shuffles are cheap on
/// every processor.
const TILE_WIDTH: usize = 4;
const CACHE_LINE_BYTES: usize = 64;

/// Loads selected columns into SIMD vectors, in tiles of [`TILE_WIDTH`] scalars per frame.
pub struct SoaReader<'a> {
    scalars: &'a [f32],
    /// Scalars per frame.
    width: usize,
    /// The offset of each tile within a frame.
    tile_starts: Vec<usize>,
    /// The offset of one scalar in each cache line that the tiles occupy in [`LANES`] frames.
    prefetch_offsets: Vec<usize>,
}

impl<'a> SoaReader<'a> {
    /// Creates a reader whose tiles cover `columns`, which must be in ascending order.
    pub fn new<T: Pod>(frames: &'a Frames<T>, columns: &[usize]) -> Self {
        let scalars_per_value = size_of::<T>() / size_of::<f32>();
        let scalar_indices =
            columns.iter().flat_map(|column| column * scalars_per_value..(column + 1) * scalars_per_value);
        let mut tile_starts: Vec<usize> = scalar_indices.map(|index| index - index % TILE_WIDTH).collect();
        tile_starts.dedup();
        let (scalars, width): (&[f32], _) =
            (bytemuck::cast_slice(frames.as_flat()), scalars_per_value * frames.width());
        let mut prefetch_offsets: Vec<usize> =
            (0..LANES).flat_map(|frame| tile_starts.iter().map(move |start| frame * width + start)).collect();
        prefetch_offsets
            .dedup_by_key(|index| (scalars.as_ptr().addr() + *index * size_of::<f32>()) / CACHE_LINE_BYTES);
        Self { scalars, width, tile_starts, prefetch_offsets }
    }

    /// Sets `vectors[n]` to scalar `n` of the frames from `first_frame` on. Lanes past the last frame are
    /// zero.
    #[inline(always)]
    pub fn load_block<S: Simd>(&self, simd: S, first_frame: usize, vectors: &mut [f32x16<S>]) {
        // A frame's last tile can extend into the next frame.
        let (remaining, block_length) = (&self.scalars[first_frame * self.width..], LANES * (self.width + 1));
        let padded;
        let block = match remaining.get(..block_length) {
            Some(block) => block,
            None => {
                padded = [remaining, &vec![0.0; block_length - remaining.len()]].concat();
                &padded
            }
        };
        let mut prefetch_offsets =
            self.prefetch_offsets.chunks(self.prefetch_offsets.len() / self.tile_starts.len().max(1) + 1);
        for &start in &self.tile_starts {
            // The hardware prefetcher cannot predict this order, so each tile prefetches part of the next
            // block.
            for &offset in prefetch_offsets.next().unwrap_or_default() {
                prefetch_index(block, LANES * self.width + offset);
            }
            let mut tile = [f32x16::splat(simd, 0.0); TILE_WIDTH];
            for (row, vector) in tile.iter_mut().enumerate() {
                let mut parts = [f32x4::splat(simd, 0.0); TILE_WIDTH];
                for (quarter, part) in parts.iter_mut().enumerate() {
                    let frame = quarter * TILE_WIDTH + row;
                    *part = f32x4::from_slice(simd, &block[start + frame * self.width..][..TILE_WIDTH]);
                }
                *vector = parts[0].combine(parts[1]).combine(parts[2].combine(parts[3]));
            }
            vectors.as_chunks_mut().0[start / TILE_WIDTH] = transpose_tile(tile);
        }
    }
}

/// Builds per-frame storage from selected SIMD vectors.
pub struct SoaWriter {
    /// The source vector's index for each scalar of a frame, padded to whole tiles.
    source_indices: Vec<usize>,
    /// Scalars per frame.
    width: usize,
    frame_count: usize,
    scalars: Vec<f32>,
    /// Scratch buffer for the current block of frames.
    block: Vec<f32>,
}

impl SoaWriter {
    /// Creates a writer for `frame_count` frames.
    pub fn new(source_indices: impl Iterator<Item = usize>, frame_count: usize) -> Self {
        let mut source_indices: Vec<usize> = source_indices.collect();
        let width = source_indices.len();
        source_indices.resize(width.next_multiple_of(TILE_WIDTH), 0);
        Self {
            source_indices,
            width,
            frame_count,
            scalars: huge_pages::with_capacity(frame_count * width),
            block: vec![0.0; LANES * (width + 1)],
        }
    }

    pub fn into_frames<T: Pod>(self) -> Frames<T> {
        match self.width * size_of::<f32>() / size_of::<T>() {
            0 => Frames::from_repeated_frame(self.frame_count, &[]),
            width => Frames::from_flat(bytemuck::cast_vec(self.scalars), width),
        }
    }

    /// Appends one frame per lane, up to a total of `frame_count`.
    #[inline(always)]
    pub fn store_block<S: Simd>(&mut self, vectors: &[f32x16<S>]) {
        // The last tile's padding overlaps the next frame, so that tile is stored first, in frame order, and
        // its padding is overwritten.
        for (index, source_indices) in
            self.source_indices.as_chunks::<TILE_WIDTH>().0.iter().enumerate().rev()
        {
            let mut tile = [vectors[0]; TILE_WIDTH];
            for (vector, &source_index) in tile.iter_mut().zip(source_indices) {
                *vector = vectors[source_index];
            }
            let [a, b, c, d] = transpose_tile(tile);
            let rows = [split_quarters(a), split_quarters(b), split_quarters(c), split_quarters(d)];
            for frame in 0..LANES {
                let offset = frame * self.width + index * TILE_WIDTH;
                rows[frame % TILE_WIDTH][frame / TILE_WIDTH]
                    .store_slice(&mut self.block[offset..][..TILE_WIDTH]);
            }
        }
        let remaining_count = self.frame_count * self.width - self.scalars.len();
        self.scalars.extend_from_slice(&self.block[..remaining_count.min(LANES * self.width)]);
    }
}

#[inline(always)]
fn split_quarters<S: Simd>(vector: f32x16<S>) -> [f32x4<S>; 4] {
    let (low, high) = vector.split();
    let ((a, b), (c, d)) = (low.split(), high.split());
    [a, b, c, d]
}

/// Transposes the 4 × 4 matrix in each 128-bit quarter of four vectors: first 2 × 2 blocks, then scalars.
#[inline(always)]
fn transpose_tile<S: Simd>([a, b, c, d]: [f32x16<S>; TILE_WIDTH]) -> [f32x16<S>; TILE_WIDTH] {
    let is_low_pair = f32x16::from_fn(a.simd, |lane| (lane & 2) as f32).simd_eq(0.0);
    let is_even = f32x16::from_fn(a.simd, |lane| (lane & 1) as f32).simd_eq(0.0);
    let (ac, bd) = (a.slide_within_blocks::<2>(c), b.slide_within_blocks::<2>(d));
    let (a, c) = (is_low_pair.select(a, ac), is_low_pair.select(ac, c));
    let (b, d) = (is_low_pair.select(b, bd), is_low_pair.select(bd, d));
    [
        is_even.select(a, b.slide_within_blocks::<3>(b)),
        is_even.select(a.slide_within_blocks::<1>(a), b),
        is_even.select(c, d.slide_within_blocks::<3>(d)),
        is_even.select(c.slide_within_blocks::<1>(c), d),
    ]
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn transpose_round_trips_any_width_and_frame_count() {
        for (width, frame_count) in
            (1..=18).flat_map(|width| [1, 15, 16, 17, 50].map(|frame_count| (width, frame_count)))
        {
            let frames = Frames::from_flat(Vec::from_fn(width * frame_count, |index| index as f32), width);
            let (reader, mut writer) =
                (SoaReader::new(&frames, &Vec::from_iter(0..width)), SoaWriter::new(0..width, frame_count));
            dispatch!(Level::new(), simd => {
                let mut vectors = vec![f32x16::splat(simd, 0.0); width.next_multiple_of(TILE_WIDTH)];
                for first_frame in (0..frame_count).step_by(LANES) {
                    reader.load_block(simd, first_frame, &mut vectors);
                    assert_eq!(vectors[width - 1].to_array()[0], frames[first_frame][width - 1]);
                    writer.store_block(&vectors);
                }
            });
            assert_eq!(
                writer.into_frames::<f32>().as_flat(),
                frames.as_flat(),
                "{frame_count} frames of {width}"
            );
        }
    }
}
