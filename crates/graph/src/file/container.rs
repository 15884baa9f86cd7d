//! Access to the records of a graph file. Each block is loaded and verified on first access.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::Pod;
use gambol_motion::huge_pages::allocate_populated;
use rayon::prelude::*;

use super::error::FileError;
use super::layout::{BLOCK_BYTES, Layout, MAX_FIXED_HEADER_BYTES, Section};
use super::source::{ByteSource, allocate_zeroed, read_prefix};

/// Files up to this size are verified completely on opening, which takes about a millisecond.
const MAX_EAGER_BYTES: usize = 8 << 20;

enum Storage {
    /// The whole file is in memory.
    Resident { bytes: Box<dyn AsRef<[u8]> + Send + Sync>, is_verified: Vec<AtomicBool> },
    /// Verified copies of the parts of `source` that were accessed. They are immutable, whatever happens to
    /// `source`.
    Lazy { source: Box<dyn ByteSource>, blocks: Vec<OnceLock<Box<[u8]>>>, whole_file: OnceLock<Vec<u8>> },
}

/// An open graph file.
pub(crate) struct Container {
    layout: Layout,
    /// The bytes before the body, including the table of block checksums.
    header: Vec<u8>,
    storage: Storage,
}

impl Container {
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, FileError> {
        let file = bytes.as_ref();
        let layout = Layout::parse(file, file.len())?;
        let header = file[..layout.body.start].to_vec();
        layout.verify_header(&header)?;
        let is_verified = Vec::from_fn(layout.block_count(), |_| AtomicBool::new(false));
        let storage = Storage::Resident { bytes: Box::new(bytes), is_verified };
        Self::new(layout, header, storage)
    }

    pub fn from_source(source: Box<dyn ByteSource>) -> Result<Self, FileError> {
        let file_size =
            usize::try_from(source.read_size()?).map_err(|_| FileError::Read(io::ErrorKind::FileTooLarge))?;
        let layout =
            Layout::parse(&read_prefix(&*source, MAX_FIXED_HEADER_BYTES.min(file_size))?, file_size)?;
        let header = read_prefix(&*source, layout.body.start)?;
        layout.verify_header(&header)?;
        let blocks = vec![OnceLock::new(); layout.block_count()];
        Self::new(layout, header, Storage::Lazy { source, blocks, whole_file: OnceLock::new() })
    }

    fn new(layout: Layout, header: Vec<u8>, storage: Storage) -> Result<Self, FileError> {
        let container = Self { layout, header, storage };
        if container.layout.body.end <= MAX_EAGER_BYTES {
            container.verify_blocks(0..container.layout.block_count())?;
        }
        Ok(container)
    }

    /// Returns the whole file. A source is read and verified on the first call.
    pub fn read_file(&self) -> Result<&[u8], FileError> {
        match &self.storage {
            Storage::Resident { bytes, .. } => Ok((**bytes).as_ref()),
            Storage::Lazy { whole_file, .. } => get_or_try_init(whole_file, || {
                let mut file = allocate_zeroed(self.layout.body.end)?;
                let (header, body) = file.split_at_mut(self.header.len());
                header.copy_from_slice(&self.header);
                self.copy_body_bytes(0, body).map(|()| file)
            })
            .map(Vec::as_slice),
        }
    }

    /// The number of complete records of type `T` in `section`.
    #[inline]
    pub fn record_count<T: Pod>(&self, section: Section) -> usize {
        self.layout.section_range(section).len() / size_of::<T>()
    }

    /// Returns a range of the records of `section`. They are copied only if they span blocks or are
    /// misaligned in memory.
    #[inline]
    pub fn read_records<T: Pod>(
        &self,
        section: Section,
        records: Range<usize>,
    ) -> Result<Cow<'_, [T]>, FileError> {
        if records.start > records.end || records.end > self.record_count::<T>(section) {
            return Err(FileError::Damaged("a record index is out of bounds"));
        }
        if records.is_empty() {
            return Ok(Cow::Borrowed(&[]));
        }
        let start = self.layout.section_range(section).start + records.start * size_of::<T>();
        let block_range = start % BLOCK_BYTES..start % BLOCK_BYTES + records.len() * size_of::<T>();
        match self.read_block(start / BLOCK_BYTES)?.get(block_range).map(bytemuck::try_cast_slice) {
            Some(Ok(records)) => Ok(Cow::Borrowed(records)),
            _ => self.copy_records(start, records.len()).map(Cow::Owned),
        }
    }

    /// Returns a copy of all records of `section`.
    pub fn read_section<T: Pod>(&self, section: Section) -> Result<Vec<T>, FileError> {
        self.copy_records(self.layout.section_range(section).start, self.record_count::<T>(section))
    }

    /// Verifies every block, unless opening the file did.
    pub fn verify_all(&self) -> Result<(), FileError> {
        const CHUNK_BLOCK_COUNT: usize = MAX_EAGER_BYTES / BLOCK_BYTES;
        if self.layout.body.end <= MAX_EAGER_BYTES {
            return Ok(());
        }
        let block_count = self.layout.block_count();
        let starts = (0..block_count).into_par_iter().step_by(CHUNK_BLOCK_COUNT);
        starts.try_for_each(|start| self.verify_blocks(start..block_count.min(start + CHUNK_BLOCK_COUNT)))
    }

    /// The blocks of a source are not retained, so memory use is constant.
    fn verify_blocks(&self, mut blocks: Range<usize>) -> Result<(), FileError> {
        let mut buffer = allocate_populated(BLOCK_BYTES);
        blocks.try_for_each(|block| match &self.storage {
            Storage::Resident { .. } => self.read_block(block).map(drop),
            Storage::Lazy { source, .. } => {
                self.load_block(&**source, block, &mut buffer[..self.layout.block_range(block).len()])
            }
        })
    }

    #[cold]
    fn copy_records<T: Pod>(&self, body_offset: usize, record_count: usize) -> Result<Vec<T>, FileError> {
        let mut records = allocate_zeroed(record_count)?;
        self.copy_body_bytes(body_offset, bytemuck::cast_slice_mut(&mut records)).map(|()| records)
    }

    /// Fills `buffer` from `body_offset`. Complete blocks of a source bypass the block cache, so that a
    /// section is not held twice.
    fn copy_body_bytes(&self, mut body_offset: usize, buffer: &mut [u8]) -> Result<(), FileError> {
        let (head, tail) = buffer.split_at_mut(buffer.len().min(BLOCK_BYTES - body_offset % BLOCK_BYTES));
        for part in head.chunks_mut(BLOCK_BYTES).chain(tail.chunks_mut(BLOCK_BYTES)) {
            let block = body_offset / BLOCK_BYTES;
            match &self.storage {
                Storage::Lazy { source, .. } if part.len() == BLOCK_BYTES => {
                    self.load_block(&**source, block, part)?;
                }
                _ => {
                    part.copy_from_slice(&self.read_block(block)?[body_offset % BLOCK_BYTES..][..part.len()])
                }
            }
            body_offset += part.len();
        }
        Ok(())
    }

    #[inline]
    fn read_block(&self, block: usize) -> Result<&[u8], FileError> {
        match &self.storage {
            Storage::Resident { bytes, is_verified } => {
                let bytes = &(**bytes).as_ref()[self.layout.block_range(block)];
                if !is_verified[block].load(Ordering::Relaxed) {
                    self.layout.verify_block(&self.header, block, bytes)?;
                    is_verified[block].store(true, Ordering::Relaxed);
                }
                Ok(bytes)
            }
            Storage::Lazy { source, blocks, .. } => Ok(get_or_try_init(&blocks[block], || {
                let mut bytes = allocate_populated(self.layout.block_range(block).len());
                self.load_block(&**source, block, &mut bytes).map(|()| bytes.into())
            })?),
        }
    }

    /// Reads `block` into `buffer`, which has its size, and verifies it.
    #[cold]
    fn load_block(&self, source: &dyn ByteSource, block: usize, buffer: &mut [u8]) -> Result<(), FileError> {
        source.read_exact_at(buffer, self.layout.block_range(block).start as u64)?;
        self.layout.verify_block(&self.header, block, buffer).or_else(|mismatch| {
            let is_same_file = read_prefix(source, self.header.len())? == self.header;
            Err(if is_same_file { mismatch } else { FileError::Modified })
        })
    }
}

/// Returns the value of `cell`, which `initialize` provides if it has none. An error is not cached, and
/// concurrent callers do not block each other.
#[inline]
pub(crate) fn get_or_try_init<T, E>(
    cell: &OnceLock<T>,
    initialize: impl FnOnce() -> Result<T, E>,
) -> Result<&T, E> {
    cell.get().map_or_else(|| initialize().map(|value| cell.get_or_init(|| value)), Ok)
}
