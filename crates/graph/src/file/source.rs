//! Positioned reads, through which a graph loads its blocks without knowing where they are stored.

use std::io;

use bytemuck::Pod;

use super::error::FileError;

/// Random access to the bytes of a graph file, such as an open file or an entry of a game's archive.
///
/// The content may change while a graph is in use: the next block that is read then fails its checksum.
pub trait ByteSource: Send + Sync {
    /// Returns the size in bytes.
    fn read_size(&self) -> io::Result<u64>;

    /// Fills `buffer` with the bytes from `offset`. Fails with [`io::ErrorKind::UnexpectedEof`] if there are
    /// too few. Several threads may call it at once.
    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

/// Allocates `count` zeroed values. `count` comes from a file, so a failure must not abort the process.
pub(super) fn allocate_zeroed<T: Pod>(count: usize) -> Result<Vec<T>, FileError> {
    bytemuck::try_zeroed_vec(count).map_err(|()| FileError::Read(io::ErrorKind::OutOfMemory))
}

/// Reads the first `byte_count` bytes of `source`.
pub(super) fn read_prefix(source: &dyn ByteSource, byte_count: usize) -> Result<Vec<u8>, FileError> {
    let mut bytes = allocate_zeroed(byte_count)?;
    source.read_exact_at(&mut bytes, 0)?;
    Ok(bytes)
}
