use gambol_motion::Vec3;

use super::*;
use crate::testing::{AMC, ASF};

fn read_asf_and_amc(asf: &str, amc: &str) -> Result<ParseResult, Diagnostic> {
    read_amc(amc.as_bytes(), &Asf::read(asf.as_bytes())?, &ReadOptions::default())
}

#[test]
fn rotations_use_local_axes_and_apply_in_listed_order() {
    let ParseResult { clip, warnings } = read_asf_and_amc(ASF, AMC).unwrap();
    assert_eq!(clip.skeleton().names(), ["root", "thigh", "shin", "shin_End"]);
    assert_eq!((clip.frame_count(), clip.frame_rate(), warnings), (3, 120.0, vec![]));
    // The shin's X axis is world -Z, so 90 degrees rotate it from -Y to -X. In the last frame the thigh first
    // rotates from -Y to -Z about X, and then to -X about Y.
    let tip_positions = [Vec3::new(1.0, 3.0, 3.0), Vec3::new(-2.0, 6.0, 3.0), Vec3::new(-6.0, 10.0, 3.0)];
    for (actual, expected) in clip.positions().column(3).zip(tip_positions) {
        assert!((actual - expected).norm() < 1e-5, "{actual} != {expected}");
    }
}

#[test]
fn case_line_endings_and_decimal_commas_do_not_affect_the_clip() {
    let reformat =
        |text: &str| text.to_uppercase().replace('\n', "\r\n\r\n").replace(' ', " \t").replace('.', ",");
    let clip = read_asf_and_amc(&reformat(ASF), &reformat(AMC)).unwrap().clip;
    assert_eq!(clip.positions(), read_asf_and_amc(ASF, AMC).unwrap().clip.positions());
}

#[test]
fn declared_frame_rate_is_used_and_truncated_frame_is_dropped() {
    let amc = format!(":SAMPLES-PER-SECOND 60\n{AMC}");
    for removed_bytes in [3, 7, 11] {
        let ParseResult { clip, warnings } =
            read_asf_and_amc(ASF, &amc[..amc.len() - removed_bytes]).unwrap();
        assert_eq!((clip.frame_count(), clip.frame_rate(), warnings.len()), (2, 60.0, 1), "{removed_bytes}");
    }
}

#[test]
fn errors_report_line_and_cause() {
    for (from, to, expected_line, expected_text) in [
        ("shin 90", "shin 9o", 11, "found \"9o\""),
        ("shin 90", "shin nan", 11, "missing"),
        ("shin 90", "shin 90 1", 11, "1 values"),
        ("shin 90", "calf 90", 11, "no bone named"),
        ("shin 90\n", "", 8, "no line for the bone \"shin\""),
        ("\n2\n", "\n", 8, "twice"),
    ] {
        let error = read_asf_and_amc(ASF, &AMC.replace(from, to)).unwrap_err();
        assert!(error.line() == Some(expected_line) && error.message.contains(expected_text), "{error}");
    }
    for (from, to, expected_text) in [
        ("thigh shin", "thigh calf", "no bone is named"),
        ("thigh shin", "shin shin", "does not connect"),
        ("dof rx\n", "dof l\n", "expected tx"),
        ("length 4", "length", "expected 1 finite"),
    ] {
        let error = read_asf_and_amc(&ASF.replace(from, to), AMC).unwrap_err();
        assert!(error.message.contains(expected_text), "{error}");
    }
}
