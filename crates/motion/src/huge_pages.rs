//! Allocations with fewer page faults on Linux. Other systems get ordinary allocations.
//!
//! Without huge pages, a job on an hour of motion spends half its time in page faults. Small allocations get
//! none, as zeroing a huge page can take longer than a whole job on a short clip.

use bytemuck::Zeroable;

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Creates an empty vector with capacity for `len` values.
pub fn with_capacity<T>(len: usize) -> Vec<T> {
    advise_vec(Vec::with_capacity(len))
}

/// Allocates `len` zeros. The kernel commits the pages on first write.
pub fn allocate_zeroed<T: Zeroable>(len: usize) -> Vec<T> {
    advise_vec(bytemuck::zeroed_vec(len))
}

/// Allocates `len` zeros for a buffer that is filled at once. One system call commits its pages, which is
/// several times faster than a fault for each.
pub fn allocate_populated(len: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(len);
    #[cfg(target_os = "linux")]
    advise(bytes.as_ptr(), len, libc::MADV_POPULATE_WRITE);
    bytes.resize(len, 0);
    bytes
}

/// Copies `values` into a new vector.
pub fn copy_to_vec<T: Clone>(values: &[T]) -> Vec<T> {
    let mut copy = with_capacity(values.len());
    copy.extend_from_slice(values);
    copy
}

fn advise_vec<T>(values: Vec<T>) -> Vec<T> {
    advise_huge_pages(values.as_ptr().cast(), values.capacity() * size_of::<T>());
    values
}

/// Requests huge pages, with `madvise`, for the part of `block` that has not been written yet.
pub fn advise_huge_pages(block: *const u8, byte_count: usize) {
    if byte_count >= 2 * HUGE_PAGE_BYTES && !block.is_null() {
        #[cfg(target_os = "linux")]
        advise(block, byte_count, libc::MADV_HUGEPAGE);
    }
}

/// Calls `madvise`. It may fail, harmlessly, on an old kernel or with pages over 4096 bytes.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise(block: *const u8, byte_count: usize, advice: libc::c_int) {
    let page_offset = block.addr() % 4096;
    let start = block.wrapping_sub(page_offset).cast_mut().cast();
    // SAFETY: this module's advice changes how memory is mapped, and neither its content nor its protection.
    unsafe { libc::madvise(start, page_offset + byte_count, advice) };
}
