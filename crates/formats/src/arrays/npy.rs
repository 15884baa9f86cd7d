//! A single NumPy array of any non-structured dtype, in C or Fortran order.

use std::io::{self, Write};

use npyz::{DType, Endianness, NpyHeader, TypeChar, TypeStr};

use crate::Diagnostic;

pub(super) struct Array<'a> {
    pub shape: Vec<usize>,
    /// Stride of each axis, in elements.
    pub strides: Vec<usize>,
    dtype: TypeStr,
    /// The element bytes, with no trailing data.
    data: &'a [u8],
}

impl<'a> Array<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Diagnostic> {
        // The header parser allocates the length that the file declares, and recurses on brackets.
        let is_header_safe =
            matches!(bytes.get(6..12), Some([1, _, _, 0..=3, ..] | [2 | 3, _, _, 0..=3, 0, 0]))
                && bytes
                    .iter()
                    .take_while(|&&byte| byte != b'}')
                    .take(1024)
                    .filter(|byte| b"([{".contains(byte))
                    .count()
                    < 4;
        let mut data = bytes;
        let header = is_header_safe.then(|| NpyHeader::from_reader(&mut data).ok()).flatten();
        let Some((DType::Plain(dtype), header)) = header.map(|header| (header.dtype(), header)) else {
            return Err(Diagnostic::new("not a NumPy array with a plain numeric dtype"));
        };
        if dtype.uses_pickled_array() {
            return Ok(Self { shape: Vec::new(), strides: Vec::new(), dtype, data: &[] });
        }
        let convert_sizes = |values: &[u64]| values.iter().map(|&size| size as usize).collect::<Vec<_>>();
        let (shape, strides) = (convert_sizes(header.shape()), convert_sizes(header.strides()));
        let size = dtype.num_bytes().filter(|&element_size| element_size > 0).and_then(|element_size| {
            shape.iter().try_fold(element_size, |size, axis| size.checked_mul(*axis))
        });
        let data = size
            .and_then(|size| data.get(..size))
            .ok_or_else(|| Diagnostic::new("the array is truncated"))?;
        Ok(Self { shape, strides, dtype, data })
    }

    /// Whether the array holds pickled Python objects, which cannot be decoded without executing code. It
    /// then has no elements.
    pub fn is_pickled(&self) -> bool {
        self.dtype.uses_pickled_array()
    }

    /// Returns the elements in storage order, or `None` if the dtype is not numeric.
    pub fn decode_numbers<T>(&self, convert: impl Fn(f64) -> T) -> Option<Vec<T>> {
        Some(match (self.dtype.type_char(), self.dtype.size_field()) {
            (TypeChar::Float, 2) => self.map_elements(|bytes| convert(decode_f16(u16::from_le_bytes(bytes)))),
            (TypeChar::Float, 4) => self.map_elements(|bytes| convert(f32::from_le_bytes(bytes).into())),
            (TypeChar::Float, 8) => self.map_elements(|bytes| convert(f64::from_le_bytes(bytes))),
            (TypeChar::Int | TypeChar::Uint, 1) => {
                self.map_elements(|bytes| convert(i8::from_le_bytes(bytes).into()))
            }
            (TypeChar::Int | TypeChar::Uint, 2) => {
                self.map_elements(|bytes| convert(i16::from_le_bytes(bytes).into()))
            }
            (TypeChar::Int | TypeChar::Uint, 4) => {
                self.map_elements(|bytes| convert(i32::from_le_bytes(bytes).into()))
            }
            (TypeChar::Int | TypeChar::Uint, 8) => {
                self.map_elements(|bytes| convert(i64::from_le_bytes(bytes) as f64))
            }
            _ => return None,
        })
    }

    /// Returns the elements in C (row-major) order regardless of storage order, or `None` if the dtype is not
    /// numeric.
    pub fn decode_floats(&self) -> Option<Vec<f32>> {
        let stored = self.decode_numbers(|number| number as f32)?;
        if self.strides.is_sorted_by(|a, b| a >= b) {
            return Some(stored);
        }
        let compute_storage_index = |index: usize| {
            let axes = self.shape.iter().zip(&self.strides).rev();
            axes.fold((index, 0), |(quotient, offset), (size, stride)| {
                (quotient / size, offset + quotient % size * stride)
            })
            .1
        };
        Some((0..stored.len()).map(|index| stored[compute_storage_index(index)]).collect())
    }

    /// Returns the elements, or `None` if the dtype is not a string type.
    pub fn decode_strings(&self) -> Option<Vec<String>> {
        let width = Some(self.dtype.size_field() as usize).filter(|&width| width > 0)?;
        let strings: Vec<String> = match self.dtype.type_char() {
            TypeChar::ByteStr => {
                self.data.chunks(width).map(|bytes| String::from_utf8_lossy(bytes).into()).collect()
            }
            TypeChar::UnicodeStr => {
                let characters = self
                    .map_elements(|bytes| char::from_u32(u32::from_le_bytes(bytes)).unwrap_or('\u{fffd}'));
                characters.chunks(width).map(String::from_iter).collect()
            }
            _ => return None,
        };
        Some(strings.into_iter().map(|text| text.trim_end_matches('\0').to_owned()).collect())
    }

    /// Maps the little-endian bytes of each element through `decode`.
    fn map_elements<const N: usize, T>(&self, decode: impl Fn([u8; N]) -> T) -> Vec<T> {
        let elements = self.data.as_chunks::<N>().0.iter().copied();
        match self.dtype.endianness() {
            Endianness::Big => {
                elements.map(|bytes| decode(std::array::from_fn(|index| bytes[N - 1 - index]))).collect()
            }
            _ => elements.map(decode).collect(),
        }
    }
}

/// Decodes a half-precision float.
fn decode_f16(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023) / 1024.0);
    let magnitude = match exponent {
        0 => fraction * 2_f64.powi(-14),
        31 => f64::NAN,
        _ => (1.0 + fraction) * 2_f64.powi(exponent - 15),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

/// Writes an array in C order. `dtype` is a NumPy type string, such as `<f4`.
pub(super) fn write_array(
    output: &mut impl Write,
    dtype: &str,
    shape: &[usize],
    data: &[u8],
) -> io::Result<()> {
    let shape: String = shape.iter().map(|size| format!("{size},")).collect();
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape})}}");
    let header_length = (header.len() + 11).next_multiple_of(64) - 10;
    output.write_all(b"\x93NUMPY\x01\x00")?;
    output.write_all(&(header_length as u16).to_le_bytes())?;
    writeln!(output, "{header:0$}", header_length - 1)?;
    output.write_all(data)
}
