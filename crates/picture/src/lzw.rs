//! GIF's LZW compression, optimised for frames that are mostly long runs of one value.
//!
//! The output equals that of any greedy LZW encoder. Instead of one dictionary lookup per pixel, this encoder
//! measures a string's leading run and indexes its code directly, which is several times faster.

const CLEAR_CODE: u16 = 256;
const END_CODE: u16 = 257;
const MAX_CODE_COUNT: u16 = 4096;
/// Twice the number of codes, to keep the hash table's load factor below 0.5.
const SLOT_COUNT: usize = 8192;

/// The LZW string table.
struct Dictionary {
    /// For each pixel value, the codes of its runs, indexed by length - 1.
    runs: [Vec<u16>; 256],
    /// Hash table of the other strings, with linear probing. A slot packs the prefix code, the last value and
    /// the string's code.
    slots: Box<[u32; SLOT_COUNT]>,
    next_code: u16,
}

impl Dictionary {
    fn new() -> Self {
        Self {
            runs: std::array::from_fn(|value| vec![value as u16]),
            slots: Box::new([0; SLOT_COUNT]),
            next_code: END_CODE + 1,
        }
    }

    fn clear(&mut self) {
        self.runs.iter_mut().for_each(|runs| runs.truncate(1));
        self.slots.fill(0);
        self.next_code = END_CODE + 1;
    }

    /// Returns the code and length of the longest prefix of `pixels` in the dictionary, and assigns the next
    /// code to that prefix extended by one pixel.
    fn match_and_insert(&mut self, pixels: &[u8]) -> (u16, usize) {
        let runs = &mut self.runs[usize::from(pixels[0])];
        let mut length = measure_run_length(pixels, runs.len() + 1);
        let new_code = self.next_code;
        self.next_code += 1;
        if length > runs.len() {
            runs.push(new_code);
            return (runs[length - 2], length - 1);
        }
        let mut code = runs[length - 1];
        for &pixel in &pixels[length..] {
            let key = u32::from(code) << 8 | u32::from(pixel);
            let mut slot = (key.wrapping_mul(0x9e37_79b1) >> (32 - SLOT_COUNT.ilog2())) as usize;
            while self.slots[slot] != 0 && self.slots[slot] >> 12 != key {
                slot = (slot + 1) % SLOT_COUNT;
            }
            if self.slots[slot] == 0 {
                self.slots[slot] = key << 12 | u32::from(new_code);
                break;
            }
            (code, length) = (self.slots[slot] as u16 % MAX_CODE_COUNT, length + 1);
        }
        (code, length)
    }
}

/// Returns the length of the leading run of `pixels`, capped at `max_length`.
fn measure_run_length(pixels: &[u8], max_length: usize) -> usize {
    let (pattern, mut length) = (u128::from_le_bytes([pixels[0]; 16]), 0);
    while let Some(chunk) = pixels[length..].first_chunk() {
        let match_count = (u128::from_le_bytes(*chunk) ^ pattern).trailing_zeros() as usize / 8;
        length += match_count;
        if match_count < 16 || length >= max_length {
            return length.min(max_length);
        }
    }
    max_length.min(length + pixels[length..].iter().take_while(|&&pixel| pixel == pixels[0]).count())
}

/// Packs codes, least significant bit first.
struct BitWriter {
    bytes: Vec<u8>,
    buffer: u64,
    bit_count: u32,
}

impl BitWriter {
    /// Writes `code` with the bit width of `max_code`, the largest code that the decoder can expect.
    fn write_code(&mut self, code: u16, max_code: u16) {
        self.buffer |= u64::from(code) << self.bit_count;
        self.bit_count += max_code.bit_width();
        if self.bit_count >= 32 {
            self.bytes.extend((self.buffer as u32).to_le_bytes());
            (self.buffer, self.bit_count) = (self.buffer >> 32, self.bit_count - 32);
        }
    }
}

/// Returns the GIF image data of a frame: the minimum code size, then the codes.
pub fn compress(mut pixels: &[u8]) -> Vec<u8> {
    let (mut dictionary, mut writer) =
        (Dictionary::new(), BitWriter { bytes: vec![8], buffer: 0, bit_count: 0 });
    writer.write_code(CLEAR_CODE, END_CODE);
    while !pixels.is_empty() {
        if dictionary.next_code == MAX_CODE_COUNT - 1 {
            writer.write_code(CLEAR_CODE, dictionary.next_code - 1);
            dictionary.clear();
        }
        let max_code = dictionary.next_code - 1;
        let (code, length) = dictionary.match_and_insert(pixels);
        writer.write_code(code, max_code);
        pixels = &pixels[length..];
    }
    writer.write_code(END_CODE, dictionary.next_code - 1);
    writer.bytes.extend(&writer.buffer.to_le_bytes()[..writer.bit_count.div_ceil(8) as usize]);
    writer.bytes
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn runs_and_noise_of_any_length_round_trip_through_weezl() {
        let mut rng = rand_pcg::Pcg32::seed_from_u64(1);
        // These lengths end the noise at each code width, and around a full dictionary.
        for length in (0..600).chain(3800..3900).chain([100_000]) {
            for (value_count, max_run_length) in [(256, 1), (2, 1), (3, 40), (200, 900)] {
                let mut pixels = Vec::new();
                while pixels.len() < length {
                    let run_length = rng.random_range(1..=max_run_length).min(length - pixels.len());
                    pixels.resize(pixels.len() + run_length, rng.random_range(0..value_count) as u8);
                }
                let decoded =
                    weezl::decode::Decoder::new(weezl::BitOrder::Lsb, 8).decode(&compress(&pixels)[1..]);
                assert!(decoded.unwrap() == pixels, "{length} of {value_count} values");
            }
        }
    }
}
