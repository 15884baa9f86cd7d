//! `gambol graph transitions`

use gambol::motion::align_points;

use crate::support::{ScratchDirectory, TINY_BVH};

/// Creates two walks at similar speeds, in centimetres. One file name needs CSV quoting.
fn set_up_walks() -> ScratchDirectory {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("gait --speed 1.3 --seconds 4 -o in/a,b.bvh");
    scratch.run_ok("gait --speed 1.4 --seconds 4 -o in/c.bvh");
    scratch
}

type Row = (String, usize, String, usize, f32);

fn read_rows(scratch: &ScratchDirectory) -> Vec<Row> {
    let text = scratch.read("pairs.csv");
    assert!(text.starts_with("clip_a,frame_a,clip_b,frame_b,distance\n"));
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn rows_list_window_pairs_with_distance_in_file_unit() {
    let scratch = set_up_walks();
    let result = scratch.run_json("graph transitions in --as-is --window 8f --threshold 0.04m -o pairs.csv");
    let rows = read_rows(&scratch);
    assert_eq!(result["pairs"], rows.len());
    assert!(rows.iter().any(|(a, _, b, _, distance)| a == "a,b.bvh" && b == "c.bvh" && *distance > 0.2));
    let load_window =
        |name: &str, frame| scratch.load_clip(&format!("in/{name}")).positions().slice(frame..frame + 8);
    for (a, frame_a, b, frame_b, distance) in rows {
        let expected =
            align_points(load_window(&a, frame_a).as_flat(), load_window(&b, frame_b).as_flat()).distance;
        assert!(
            distance <= 4.0 && (distance - expected).abs() < 0.02,
            "distance {distance}, expected {expected}"
        );
    }
}

#[test]
fn incompatible_files_are_reported_and_skipped() {
    let scratch = set_up_walks();
    scratch.run_ok("graph transitions in --as-is -o pairs.csv");
    let expected = read_rows(&scratch);
    scratch.write("in/0-empty.bvh", "");
    scratch.write("in/other.bvh", TINY_BVH);
    std::fs::remove_file(scratch.path("pairs.csv")).unwrap();
    let stderr = scratch.run_err("graph transitions in --as-is -o pairs.csv");
    assert!(stderr.contains("0-empty.bvh") && stderr.contains("other.bvh"), "{stderr}");
    assert_eq!(read_rows(&scratch), expected);
}

#[test]
fn invalid_options_are_rejected() {
    let scratch = set_up_walks();
    for (options, expected_message) in [
        ("--window 0f -o pairs.csv", "1 to 600 frames"),
        ("--threshold=-1cm -o pairs.csv", "must be positive"),
        ("-o pairs.bvh", ".csv"),
    ] {
        assert!(
            scratch.run_err(&format!("graph transitions in --as-is {options}")).contains(expected_message),
            "{options}"
        );
    }
    assert!(!scratch.path("pairs.csv").exists());
}

#[test]
fn resampled_clips_are_reported_in_source_frame_indices() {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("gait --speed 1.3 --seconds 4 --fps 120 -o in/fine.bvh");
    scratch.run_ok("gait --speed 1.4 --seconds 4 -o in/plain.bvh");
    scratch.run_ok("graph transitions in -o pairs.csv");
    let (resampled, native) =
        (scratch.load_clip("in/fine.bvh").resample(30.0).unwrap(), scratch.load_clip("in/plain.bvh"));
    let cross_clip_rows: Vec<Row> =
        read_rows(&scratch).into_iter().filter(|(a, _, b, _, _)| a != b).collect();
    assert!(
        cross_clip_rows.len() > 3 && cross_clip_rows.iter().any(|row| row.1 > 200),
        "{cross_clip_rows:?}"
    );
    for (_, frame_a, _, frame_b, _) in cross_clip_rows {
        let (a, b) = (resampled.slice(frame_a / 4..frame_a / 4 + 10), native.slice(frame_b..frame_b + 10));
        assert!(
            align_points(a.positions().as_flat(), b.positions().as_flat()).distance < 2.5,
            "{frame_a} and {frame_b}"
        );
    }
}
