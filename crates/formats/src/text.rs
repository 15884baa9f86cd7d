//! Helpers shared by the text formats.

use std::borrow::Cow;

/// Decodes UTF-8, or UTF-16 if there is a byte order mark.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Returns the 1-based line number of the byte at `offset`. Line terminators are LF, CRLF and CR.
pub fn compute_line_number(text: &str, offset: usize) -> usize {
    let bytes = text.as_bytes();
    let line_breaks = memchr::memchr2_iter(b'\n', b'\r', &bytes[..offset.min(bytes.len())]);
    1 + line_breaks.filter(|&index| !bytes[index..].starts_with(b"\r\n")).count()
}

/// Parses a number with a decimal point or comma. Also accepts `nan`, `inf` and their Windows spellings.
pub fn parse_number(token: &str) -> Option<f64> {
    fast_float2::parse(token).or_else(|_| fast_float2::parse(token.replace(',', "."))).ok().or_else(|| {
        let token = token.trim_start_matches(['-', '+']).to_lowercase();
        let is_nan =
            ["nan(", "1.#ind", "1.#qnan", "1.#snan", "1.#inf"].iter().any(|prefix| token.starts_with(prefix));
        is_nan.then_some(f64::NAN)
    })
}

/// Truncates `token` to 40 bytes, then quotes and escapes it for display.
pub fn quote_token(token: &str) -> String {
    format!("{:?}", &token[..token.floor_char_boundary(40)])
}

/// Converts a printed frame time in seconds to frames per second. Snaps to an integer or NTSC rate if that is
/// consistent with the printed digits and changes the speed by less than 0.1%.
pub fn parse_frame_rate(frame_time: &str) -> Option<f64> {
    let seconds = parse_number(frame_time)?;
    let (digits, exponent) = frame_time.split_once(['e', 'E']).unwrap_or((frame_time, "0"));
    let decimal_count = digits.split_once(['.', ',']).map_or(0, |(_, fraction)| fraction.len());
    let last_digit_value = 10f64.powf(exponent.parse::<f64>().unwrap_or(0.0) - decimal_count as f64);
    // Exporters round or truncate the last digit, and some print the rounding error of an f32.
    let tolerance = last_digit_value.max(1e-7 * seconds).min(9e-4 * seconds);
    let frame_time_error = |rate: &f64| (1.0 / rate - seconds).abs();
    let ntsc_rates = [24.0, 30.0, 48.0, 60.0, 120.0, 240.0].map(|rate| rate / 1.001);
    let nearest = ntsc_rates
        .into_iter()
        .chain([seconds.recip().round()])
        .min_by(|a, b| frame_time_error(a).total_cmp(&frame_time_error(b)));
    Some(nearest.filter(|rate| frame_time_error(rate) < tolerance).unwrap_or(seconds.recip()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frame_rate_snaps_only_within_printed_precision() {
        for (frame_time, rate) in [
            ("0.00833", 120.0),
            (".0083333", 120.0),
            ("0,0166666", 60.0),
            ("0.033333335", 30.0),
            ("3.3333E-2", 30.0),
            ("0.033367", 30.0 / 1.001),
            ("0.033300", 1.0 / 0.0333),
            ("0.03", 1.0 / 0.03),
            ("2", 0.5),
        ] {
            assert_eq!(parse_frame_rate(frame_time), Some(rate), "{frame_time}");
        }
    }

    #[test]
    fn parse_number_accepts_decimal_commas_and_nan_spellings() {
        assert_eq!(parse_number("-1,5e1"), Some(-15.0));
        assert!(["NaN", "-nan(ind)", "-1.#IND00"].iter().all(|token| parse_number(token).unwrap().is_nan()));
        assert_eq!(["1,234.5", "", "1.0x"].map(parse_number), [None; 3]);
    }
}
