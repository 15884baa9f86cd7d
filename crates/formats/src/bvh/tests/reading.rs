use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::Diagnostic;

#[track_caller]
fn get_parse_error(text: &str) -> Diagnostic {
    read(text.as_bytes(), &ReadOptions::default()).unwrap_err()
}

#[test]
fn position_channels_replace_the_offset_unless_mode_is_add() {
    let text = create_bvh("Zposition Xposition", "Yposition", &["7 8 9"]);
    assert_eq!(parse_clip(&text).translations()[0][..2], [Vec3::new(8.0, 2.0, 7.0), Vec3::y() * 9.0]);
    let added =
        read(text.as_bytes(), &ReadOptions { positions: PositionMode::Add, ..ReadOptions::default() });
    assert_eq!(added.unwrap().clip.translations()[0][..2], [Vec3::new(9.0, 2.0, 10.0), Vec3::y() * 19.0]);
}

#[test]
fn collapsed_bones_produce_a_position_mode_warning() {
    let get_warnings =
        |row| read(create_bvh("", "Yposition", &[row]).as_bytes(), &ReadOptions::default()).unwrap().warnings;
    assert!(
        get_warnings("0.01")[0].to_string().contains("`positions` option to add")
            && get_warnings("9").is_empty()
    );
}

#[test]
fn names_extend_to_end_of_line_and_leaves_get_an_end_site() {
    let text = create_sample_bvh()
        .replace("Chest\n{", "rig:Brust ö 1 {")
        .replace("End Site\n{\nOFFSET 0 5 0\n}\n", "");
    let clip = parse_clip(&text);
    assert_eq!(clip.skeleton().names(), ["Hips", "rig:Brust ö 1", "rig:Brust ö 1_End"]);
    assert_eq!(clip.translations()[0][2], Vec3::zeros());
}

#[test]
fn common_dialects_parse_to_the_same_clip() {
    let text = create_sample_bvh();
    let (header, rows) = text.split_at(text.find("0 90.5").unwrap());
    for variant in [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', " \n\n").replace(' ', "\t"),
        text.replace('.', ","),
        text.replace("\n{", "{").replace("Frame Time: ", "frames time :"),
        text.replace("Frames: 3\nFrame Time: 0.04", "Frame Time: 0.04\nFrames: 3"),
        text.replace("Frames: 3", "Frames: 4000000000"),
        text.replace("1.25", "+125E-2")
            .replace("JOINT", "# a comment\njoint")
            .replace("\n2 90", "\n// cut\n2 90"),
        format!("\u{feff}Take 3, exported today\n{text}\0\0\0"),
        text.replace("HIERARCHY\n", ""),
        format!("{header}{}", rows.replace('\n', " ")),
        format!("{header}{}", rows.replace(' ', "\n")),
    ] {
        assert_eq!(parse_clip(&variant), parse_clip(&text), "{variant}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(read(&utf16, &ReadOptions::default()).unwrap().clip, parse_clip(&text));
}

#[test]
fn truncated_last_row_is_dropped_at_any_offset() {
    let text = create_sample_bvh().replace("70.125", "-7e1");
    for end in text.find("\n2 90").unwrap() + 2..=text.find("-7e1").unwrap() + 1 {
        let parsed = read(&text.as_bytes()[..end], &ReadOptions::default()).unwrap();
        assert_eq!(parsed.clip, parse_clip(&text).slice(0..2));
        assert!(parsed.warnings[0].message.contains("truncated") && parsed.warnings[0].line() == Some(21));
    }
}

#[test]
fn corrupt_input_is_rejected_with_its_line_number() {
    for (valid, corrupt, expected_line, expected_text) in [
        ("1.25", "1.2.5", 20, "found \"1.2.5\""),
        ("1.25 ", "", 20, "8 values"),
        ("1.25", "1 25", 20, "10 values"),
        ("70.125", "70 125", 21, "10 values"),
        ("1.25", "-nan(ind)", 20, "gap"),
        ("1.25", "1e30", 20, "gap"),
        ("3 Yrotation Zrotation Xrotation", "0", 19, "6 channels"),
        ("Zrotation Xrotation\n", "Zrotation Wrotation\n", 9, "Wrotation"),
        ("OFFSET 0 10 0", "OFFSET 0 10", 9, "three numbers"),
        ("OFFSET 0 10 0\n", "", 13, "no OFFSET"),
        ("}\nMOTION", "MOTION", 15, "still open"),
        ("MOTION", "}\nMOTION", 16, "ROOT or MOTION"),
        ("0.04", "0", 18, "Frame Time"),
    ] {
        let error = get_parse_error(&create_sample_bvh().replace(valid, corrupt));
        assert!(
            error.line() == Some(expected_line) && error.message.contains(expected_text),
            "{corrupt}: {error}"
        );
    }
    assert_eq!(get_parse_error(" \n").message, "the file is empty");
}

#[test]
fn rows_of_two_frames_each_are_rejected() {
    assert_eq!(
        get_parse_error(&create_bvh("Xposition", "Xrotation", &["1 2 3 4", "5 6 7 8"])).line(),
        Some(19)
    );
}

#[test]
fn gaps_can_be_kept() {
    let options = ReadOptions { keep_gaps: true, ..ReadOptions::default() };
    let clip = read(
        create_sample_bvh().replace("1.25", "NaN").replace("40 50 60", "40 inf 60").as_bytes(),
        &options,
    )
    .unwrap()
    .clip;
    assert!(clip.translations()[1][0].x.is_nan() && clip.rotations()[1][1].w.is_nan());
    assert!(clip.rotations()[1][0].w.is_finite() && clip.rotations()[2][1].w.is_finite());
}

#[test]
fn size_limits_are_checked_before_allocation() {
    let joint_opening = "JOINT a\n{\nOFFSET 0 0 0\n";
    let root_opening = "ROOT r\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n";
    assert!(
        get_parse_error(&format!("{root_opening}{}", joint_opening.repeat(600))).message.contains("nested")
    );
    let create_header = |leaf_count| {
        format!(
            "{root_opening}{}}}\nMOTION\nFrame Time: 1\n",
            format!("{joint_opening}}}\n").repeat(leaf_count)
        )
    };
    assert!(get_parse_error(&create_header(6000)).message.contains("joints"));
    assert!(
        get_parse_error(&(create_header(4000) + &"0\n".repeat(30_000)))
            .message
            .contains("more than one clip can hold")
    );
}

#[test]
fn very_long_line_is_parsed_in_chunks() {
    let row: String = (0..9000).map(|value| format!("{value}.5 ")).collect();
    let clip = parse_clip(&create_bvh("Xposition", "", &[&row]).replace("Frames: 1", "Frames: 9000"));
    assert!(
        clip.translations()
            .column(0)
            .map(|position| position.x)
            .eq((0..9000).map(|value| value as f32 + 0.5))
    );
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn rotations_compose_in_the_order_listed(axes in "[XYZ]{1,4}", degrees in prop::collection::vec(-720.0..720.0f32, 4)) {
        let row: String = degrees[..axes.len()].iter().map(|angle| format!("{angle} ")).collect();
        let clip = parse_clip(&create_bvh("", &format_rotation_channels(&axes), &[&row]));
        prop_assert!(angle_between(clip.rotations()[0][1], compose_euler_rotation(&axes, &degrees)) < 5e-6);
    }

    #[test]
    fn corrupt_input_that_parses_also_round_trips(
        changes in prop::collection::vec((any::<Index>(), 0..6usize, select(&["", "\n", "{", "}", " ", "9", "-", "é", "e9", ":", "#"][..])), 1..4),
    ) {
        let mut bytes = create_sample_bvh().into_bytes();
        for (position, len, word) in changes {
            let position = position.index(bytes.len());
            bytes.splice(position..bytes.len().min(position + len), word.bytes());
        }
        if let Ok(parsed) = read(&bytes, &ReadOptions::default()) {
            prop_assert_eq!(parse_clip(&format_clip(&parsed.clip)).frame_count(), parsed.clip.frame_count());
        }
    }
}

#[test]
fn parallel_and_sequential_parsing_agree() {
    let create_row =
        |frame: usize| format!("{frame}.5 90 -2 {} 20.25 30 40 50 {} 1 2 0.5", frame % 170, frame % 83);
    let rows = Vec::from_fn(20_000, create_row);
    let child = "Yrotation Zrotation Xrotation Xscale Yscale Zscale";
    let text = create_bvh(ROOT_CHANNELS, child, &rows.iter().map(String::as_str).collect::<Vec<_>>());
    assert!(text.len() > 3 * parallel::CHUNK_BYTES);
    // A comment between the rows forces the sequential path.
    let sequential = parse_clip(&text.replace(&rows[15_000], &format!("# half time\n{}", rows[15_000])));
    assert_eq!((sequential.frame_count(), sequential.translations()[19_999][0].x), (20_000, 19_999.5));
    for ending in ["\n", "\r\n", "\r", " \n\t\n"] {
        assert!(parse_clip(&text.replace('\n', ending)) == sequential, "{ending:?}");
    }
    let corrupt = text.replace(&rows[15_000], "1 2 3");
    assert_eq!(read(corrupt.as_bytes(), &ReadOptions::default()).unwrap_err().line(), Some(15_019));
}
