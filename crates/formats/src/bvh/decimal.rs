//! SWAR parsing and formatting of fixed-point decimals: eight digits per `u64`, first digit in the low byte.
//!
//! The per-number arithmetic has no branch, lookup table or overflow check, and runs in a separate loop from
//! the byte copies, so that the compiler can auto-vectorise it.

use std::io::Write;

const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
/// Adding this to a smaller non-negative integer leaves that integer in the low mantissa bits of the `f64`.
const TWO_TO_52: f64 = (1u64 << 52) as f64;

/// Parses tokens, reusing its buffers between calls.
#[derive(Default)]
pub struct DecimalParser {
    /// Each token's first eight bytes, last eight bytes, and length.
    parts: [Vec<u64>; 3],
}

impl DecimalParser {
    /// Parses each token, given as start and end offsets in `text`, into `values`. Yields NaN unless it is a
    /// fixed-point decimal such as `-12.5` or `0,25`, with at most six integer digits and eight fraction
    /// digits.
    #[inline(always)]
    pub fn parse(
        &mut self,
        text: &[u8],
        tokens: impl ExactSizeIterator<Item = (usize, usize)>,
        values: &mut [f64],
    ) {
        self.parts.iter_mut().for_each(|part| part.resize(tokens.len(), 0));
        let [heads, tails, lens] = &mut self.parts;
        // NUL bytes are not digits, so a token whose load is out of bounds yields NaN.
        let load_u64 = |offset: usize| {
            text.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u64::from_le_bytes(*bytes))
        };
        for (((head, tail), len), (start, end)) in
            heads.iter_mut().zip(&mut *tails).zip(&mut *lens).zip(tokens)
        {
            (*head, *tail, *len) =
                (load_u64(start), load_u64(end.wrapping_sub(8)), end.wrapping_sub(start) as u64);
        }
        for (((value, &head), &tail), &len) in values.iter_mut().zip(&*heads).zip(&*tails).zip(&*lens) {
            *value = parse_decimal(head, tail, len);
        }
    }
}

#[inline(always)]
fn parse_decimal(head: u64, tail: u64, len: u64) -> f64 {
    // Sets the top bit of the first byte that is greater than 9, and possibly of later bytes.
    let non_digit_mask =
        |digits: u64| (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080;
    let sign = u64::from(head & 0xff == u64::from(b'-'));
    let (head, bits) = (head >> (sign << 3), len.wrapping_sub(sign) << 3);
    let integer_bits = u64::from((non_digit_mask(head ^ ASCII_ZEROS) | 1 << 63).trailing_zeros()) & 56;
    let has_point = (head >> integer_bits) & 0xfd == u64::from(b',');
    let fraction_bits = if has_point { bits.wrapping_sub(integer_bits).wrapping_sub(8) } else { 0 };
    let fraction =
        if fraction_bits == 0 { 0 } else { (tail ^ ASCII_ZEROS) >> (fraction_bits.wrapping_neg() & 63) };
    let integer = (head ^ ASCII_ZEROS) << (integer_bits.wrapping_neg() & 63);
    let is_valid = (has_point | (integer_bits == bits))
        & (integer_bits > 0)
        & (fraction_bits <= 64)
        & (non_digit_mask(fraction) == 0);
    let scaled = decode_digits(integer).wrapping_mul(100_000_000).wrapping_add(decode_digits(fraction));
    let magnitude = (f64::from_bits(TWO_TO_52.to_bits() | scaled) - TWO_TO_52) / 1e8;
    if is_valid { f64::from_bits(magnitude.to_bits() | sign << 63) } else { f64::NAN }
}

/// Combines eight digits into an integer by pairwise reduction: pairs, quads, then all eight.
#[inline(always)]
fn decode_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Splits an integer below 10⁸ into eight digits. Each step divides all lanes by reciprocal multiplication.
#[inline(always)]
fn encode_digits(number: u64) -> u64 {
    let high = (number & 0xffff_ffff).wrapping_mul(109_951_163) >> 40;
    let quads = high | number.wrapping_sub(high.wrapping_mul(10_000)) << 32;
    let hundreds = (quads.wrapping_mul(10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = hundreds | quads.wrapping_sub(hundreds.wrapping_mul(100)) << 16;
    let tens = (pairs.wrapping_mul(103) >> 10) & 0x000f_000f_000f_000f;
    tens | pairs.wrapping_sub(tens.wrapping_mul(10)) << 8
}

/// Formats rows of numbers below 10²⁰, without trailing zeros.
pub struct DecimalFormatter {
    decimals: Vec<u64>,
    scales: Vec<f64>,
    /// Per number: the sign and integer part, the point and fraction, and their lengths in one byte each.
    parts: [Vec<u64>; 3],
}

impl DecimalFormatter {
    /// Maximum number of bytes that formatting one number writes.
    pub const MAX_NUMBER_BYTES: usize = 32;

    /// Creates a formatter with one column per item of `decimals`, which is that column's precision from 1 to
    /// 7.
    pub fn new(decimals: impl Iterator<Item = u32>) -> Self {
        let (decimals, scales): (Vec<u64>, _) =
            decimals.map(|count| (u64::from(count), f64::from(10u32.pow(count)))).unzip();
        Self { parts: [0; 3].map(|zero| vec![zero; decimals.len()]), decimals, scales }
    }

    /// Writes each value followed by a space to the start of `text`, and returns the number of bytes written.
    #[inline(always)]
    pub fn format_row(&mut self, values: &[f64], text: &mut [u8]) -> usize {
        let [heads, tails, lens] = &mut self.parts;
        let sources = values.iter().zip(&self.scales).zip(&self.decimals);
        for (((head, tail), len), ((&value, &scale), &decimals)) in
            heads.iter_mut().zip(&mut *tails).zip(&mut *lens).zip(sources)
        {
            [*head, *tail, *len] = format_parts(value * scale, decimals);
        }
        let mut end = 0;
        for (column, ((&head, &tail), &lens)) in heads.iter().zip(&*tails).zip(&*lens).enumerate() {
            let output: &mut [u8; Self::MAX_NUMBER_BYTES] =
                text[end..].first_chunk_mut().expect("buffer has capacity for a row");
            let (point, mut len) = (lens as usize & 15, (lens >> 8) as usize & 15);
            output[..8].copy_from_slice(&head.to_le_bytes());
            output[point..point + 8].copy_from_slice(&tail.to_le_bytes());
            if len == 0 {
                len = format_large_number(values[column], self.decimals[column] as usize, output);
            }
            output[len % Self::MAX_NUMBER_BYTES] = b' ';
            end = end.wrapping_add(len + 1);
        }
        end
    }
}

/// Formats the parts of `scaled`, a value multiplied by 10^`decimals`. The length is 0 if it has more than
/// eight digits.
#[inline(always)]
fn format_parts(scaled: f64, decimals: u64) -> [u64; 3] {
    let number = (scaled.abs() + TWO_TO_52).to_bits() & 0xffff_ffff;
    let digits = encode_digits(number);
    let sign = u64::from((scaled < 0.0) & (number != 0));
    let integer_bits = (decimals << 3).wrapping_neg() & 56;
    let skipped_bits = u64::from((digits | 1 << (integer_bits.wrapping_sub(8) & 63)).trailing_zeros()) & 56;
    let head = ((digits | ASCII_ZEROS) >> skipped_bits) << (sign << 3) | sign.wrapping_mul(b'-'.into());
    let fraction = (digits >> integer_bits) << 8;
    let point = (integer_bits.wrapping_sub(skipped_bits) >> 3).wrapping_add(sign);
    let len = point.wrapping_add(8).wrapping_sub(u64::from(fraction.leading_zeros()) >> 3);
    let lens = if scaled.abs() < 99_999_999.0 { point | len << 8 } else { 0 };
    [head, fraction | ASCII_ZEROS << 8 | u64::from(b'.'), lens]
}

#[cold]
fn format_large_number(
    value: f64,
    decimals: usize,
    output: &mut [u8; DecimalFormatter::MAX_NUMBER_BYTES],
) -> usize {
    let (mut rest, scale) = (&mut output[..], 10u128.pow(decimals as u32));
    // Formatting integers is ten times as fast as formatting floats.
    let (sign, magnitude) =
        (if value < 0.0 { "-" } else { "" }, (value.abs() * scale as f64).round() as u128);
    write!(rest, "{sign}{}.{:0decimals$}", magnitude / scale, magnitude % scale)
        .expect("the number is under 10²⁰");
    DecimalFormatter::MAX_NUMBER_BYTES - rest.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse_token(token: &str) -> f64 {
        let mut value = [0.0];
        DecimalParser::default().parse(
            format!("1234567 {token} .2345678").as_bytes(),
            [(8, 8 + token.len())].into_iter(),
            &mut value,
        );
        value[0]
    }

    fn format_values(values: &[f64], decimals: u32) -> String {
        let mut text = vec![0; DecimalFormatter::MAX_NUMBER_BYTES * values.len()];
        let len = DecimalFormatter::new(values.iter().map(|_| decimals)).format_row(values, &mut text);
        String::from_utf8(text[..len - 1].to_vec()).unwrap()
    }

    #[test]
    fn formatting_omits_trailing_zeros() {
        assert_eq!(
            format_values(&[0.0, -1e-9, 90.0, -0.05, 9.99996, -9999.9998, 1e5], 4),
            "0 0 90 -0.05 10 -9999.9998 100000.0000"
        );
    }

    proptest! {
        #![proptest_config(crate::bvh::tests::create_seeded_config())]

        #[test]
        fn fixed_point_decimals_parse_exactly(token in "-?[0-9]{1,6}(\\.[0-9]{0,8})?") {
            prop_assert_eq!(Ok(parse_token(&token)), token.parse());
        }

        #[test]
        fn other_tokens_are_never_misparsed(token in "[-+.,0-9eé:/]{1,6}[0-9]{0,12}") {
            prop_assert!(parse_token(&token).is_nan() || Ok(parse_token(&token)) == token.replace(',', ".").parse());
        }

        #[test]
        fn formatting_rounds_to_nearest(value in -1.0..1.0f64, exponent in -6..10, decimals in 1..8u32) {
            let value = value * 10f64.powi(exponent);
            let error = format_values(&[value], decimals).parse::<f64>().unwrap() - value;
            prop_assert!(error.abs() <= 0.501 / 10f64.powi(decimals as i32) + value.abs() * f64::EPSILON);
        }
    }
}
