//! The header of a graph file, and the byte ranges of its sections and blocks.

use std::ops::Range;

use rayon::prelude::*;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::error::{FORMAT_VERSION, FileError};

/// The sections, in file order. A new format version appends its sections here and their count to
/// `SECTION_COUNTS`. A section that an older file lacks reads as empty.
#[derive(Clone, Copy)]
pub(crate) enum Section {
    Description,
    Frames,
    Transitions,
    LandmarkDistances,
    Poses,
    /// A GLB file with the character's meshes; since version 2.
    Model,
}

/// The number of sections in each format version, from version 1.
const SECTION_COUNTS: [usize; FORMAT_VERSION as usize] = [5, 6];
const MAX_SECTION_COUNT: usize = SECTION_COUNTS[SECTION_COUNTS.len() - 1];

const MAGIC: [u8; 8] = *b"GAMBOLG\n";
/// The offset of the section lengths, after the magic number, the version and four reserved bytes.
const LENGTHS_OFFSET: usize = 16;
/// The size of the header up to the table of block checksums, in the current version.
pub(super) const MAX_FIXED_HEADER_BYTES: usize = LENGTHS_OFFSET + 8 * MAX_SECTION_COUNT + 8;
/// Bytes per checksum.
pub(super) const BLOCK_BYTES: usize = 1 << 16;

/// The byte ranges of a file.
pub(super) struct Layout {
    /// The offset of the header checksum. The table of block checksums follows it.
    checksum_offset: usize,
    /// The concatenation of all sections, each padded to a multiple of 8 bytes. The header precedes it.
    pub body: Range<usize>,
    /// Offsets from the start of the body, excluding the padding.
    sections: [Range<usize>; MAX_SECTION_COUNT],
}

impl Layout {
    fn new(section_lengths: &[usize]) -> Self {
        let mut body_size = 0;
        let sections = std::array::from_fn(|index| {
            let section = body_size..body_size + section_lengths.get(index).unwrap_or(&0);
            body_size = section.end.next_multiple_of(8);
            section
        });
        let checksum_offset = LENGTHS_OFFSET + 8 * section_lengths.len();
        let body_start = checksum_offset + 8 + 8 * body_size.div_ceil(BLOCK_BYTES);
        Self { checksum_offset, body: body_start..body_start + body_size, sections }
    }

    /// Parses `prefix`, which holds at least the first `MAX_FIXED_HEADER_BYTES` of a file of `file_size`
    /// bytes, or all of a shorter one.
    pub fn parse(prefix: &[u8], file_size: usize) -> Result<Self, FileError> {
        const SIZE_MISMATCH: FileError = FileError::Damaged("the file size does not match the header");
        let fields = prefix.strip_prefix(&MAGIC).ok_or(FileError::NotAGraph)?;
        let version = u32::from_le_bytes(*fields.first_chunk().ok_or(SIZE_MISMATCH)?);
        let section_count = SECTION_COUNTS
            .get((version as usize).saturating_sub(1))
            .ok_or(FileError::UnsupportedVersion(version))?;
        let lengths = prefix.get(LENGTHS_OFFSET..LENGTHS_OFFSET + 8 * section_count).ok_or(SIZE_MISMATCH)?;
        let lengths = lengths.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
        if lengths.clone().fold(0, u64::saturating_add) > file_size as u64 {
            return Err(SIZE_MISMATCH);
        }
        let layout = Self::new(&lengths.map(|length| length as usize).collect::<Vec<_>>());
        if layout.body.end == file_size { Ok(layout) } else { Err(SIZE_MISMATCH) }
    }

    /// The range of `section`, as offsets from the start of the body.
    #[inline]
    pub fn section_range(&self, section: Section) -> Range<usize> {
        self.sections[section as usize].clone()
    }

    /// The range of `block`, as offsets from the start of the file.
    #[inline]
    pub fn block_range(&self, block: usize) -> Range<usize> {
        let start = self.body.start + block * BLOCK_BYTES;
        start..self.body.end.min(start + BLOCK_BYTES)
    }

    pub fn block_count(&self) -> usize {
        self.body.len().div_ceil(BLOCK_BYTES)
    }

    /// Verifies `header`, the bytes before the body.
    pub fn verify_header(&self, header: &[u8]) -> Result<(), FileError> {
        (self.compute_header_checksum(header) == header[self.checksum_offset..][..8])
            .ok_or(FileError::Damaged("header checksum mismatch"))
    }

    /// Verifies the `bytes` of `block` against the table in `header`.
    pub fn verify_block(&self, header: &[u8], block: usize, bytes: &[u8]) -> Result<(), FileError> {
        (xxh3_64(bytes).to_le_bytes() == header[self.checksum_offset + 8 * (1 + block)..][..8])
            .ok_or(FileError::Damaged("block checksum mismatch"))
    }

    fn compute_header_checksum(&self, header: &[u8]) -> [u8; 8] {
        let mut hasher = Xxh3::new();
        hasher.update(&header[..self.checksum_offset]);
        hasher.update(&header[self.checksum_offset + 8..self.body.start]);
        hasher.digest().to_le_bytes()
    }
}

/// Returns a file of the oldest version that has all non-empty `sections`. `write_poses` fills the largest section in place.
pub(crate) fn encode_file(
    sections: &[(Section, &[u8])],
    pose_byte_count: usize,
    write_poses: impl FnOnce(&mut [u8]),
) -> Vec<u8> {
    let mut section_lengths = [0; MAX_SECTION_COUNT];
    section_lengths[Section::Poses as usize] = pose_byte_count;
    sections.iter().for_each(|&(section, content)| section_lengths[section as usize] = content.len());
    let used_count = section_lengths.iter().rposition(|&length| length > 0).map_or(0, |last| last + 1);
    let version_index = SECTION_COUNTS.partition_point(|&section_count| section_count < used_count);
    let section_lengths = &section_lengths[..SECTION_COUNTS[version_index]];
    let layout = Layout::new(section_lengths);

    let mut file = vec![0; layout.body.end];
    let (header, body) = file.split_at_mut(layout.body.start);
    for &(section, content) in sections {
        body[layout.section_range(section)].copy_from_slice(content);
    }
    write_poses(&mut body[layout.section_range(Section::Poses)]);

    let block_checksums: Vec<u64> = body.par_chunks(BLOCK_BYTES).map(xxh3_64).collect();
    let fields: [&[u8]; _] = [
        &MAGIC,
        &(version_index as u32 + 1).to_le_bytes(),
        &[0; 4],
        &section_lengths.iter().flat_map(|&length| (length as u64).to_le_bytes()).collect::<Vec<u8>>(),
        &[0; 8],
        bytemuck::cast_slice(&block_checksums),
    ];
    header.copy_from_slice(&fields.concat());
    let header_checksum = layout.compute_header_checksum(header);
    header[layout.checksum_offset..][..8].copy_from_slice(&header_checksum);
    file
}
