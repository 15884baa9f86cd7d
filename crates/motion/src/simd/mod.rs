//! 16-lane scalars and structure-of-arrays (SoA) vectors, quaternions and transforms.
//!
//! The SoA types are generic over the lane type. [`SimdFloat16`] is plain memory, so it can be stored in any
//! struct. `fearless_simd::f32x16<S>` is tied to an instruction set, and adds masks and shuffles.
//!
//! Every function is `#[inline(always)]`, so that it is compiled for the instruction set that the caller's
//! `fearless_simd::dispatch!` selects at run time. Results are bit-identical on all instruction sets: the lane
//! count is fixed, and a multiply-add is fused on either all or none of them.

mod float;
mod mask;
mod slices;
mod soa;
pub(crate) mod transpose;

pub use float::{LANES, SimdFloat16, saturate};
pub use mask::{iter_bit_runs, iter_set_bits};
pub use slices::{add_scaled, dot};
pub use soa::{LaneArithmetic, SoaFloat3, SoaQuaternion, SoaTransform};
