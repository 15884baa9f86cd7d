//! Iteration over lane masks.

use std::ops::Range;

/// Iterates over the indices of the set bits, in ascending order.
#[inline(always)]
pub fn iter_set_bits(mask: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut mask: u64 = mask.into();
    std::iter::from_fn(move || {
        let index = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}

/// Iterates over the runs of consecutive set bits, in ascending order.
#[inline(always)]
pub fn iter_bit_runs(mask: u64) -> impl Iterator<Item = Range<usize>> {
    let (run_starts, run_ends) = (mask & !(mask << 1), mask & !(mask >> 1));
    iter_set_bits(run_starts).zip(iter_set_bits(run_ends)).map(|(first, last)| first..last + 1)
}
