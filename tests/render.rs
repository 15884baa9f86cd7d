use crate::support::ScratchDirectory;

#[test]
fn gif_has_one_panel_per_clip_and_covers_time_range() {
    let scratch = ScratchDirectory::new();
    let result =
        scratch.run_json("render data/walk.bvh data/run.bvh --from 1s --to 60f --size 80x60 -o a.GIF");
    assert_eq!(result["frames"], 26);
    let bytes = std::fs::read(scratch.path("a.GIF")).unwrap();
    assert_eq!(bytes[..10], *b"GIF89a\xa0\0\x3c\0");
}

#[test]
fn strip_wraps_to_second_row() {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("render data/walk.bvh --poses 16 --size 200x50 --view -30,20 -o a.png");
    let bytes = std::fs::read(scratch.path("a.png")).unwrap();
    assert_eq!(bytes[12..24], *b"IHDR\0\0\0\xc8\0\0\0\x64");
}

#[test]
fn invalid_options_report_valid_values_and_write_no_output() {
    let scratch = ScratchDirectory::new();
    for (options, expected_message) in [
        ("-o a.jpg", ".gif or .png"),
        ("-o a.gif --fps 60", "between 1 and 50"),
        ("-o a.gif --from 9s", "181 frames"),
        ("-o a.gif --size 99999x10", "between 16 and 8192"),
        ("-o a.png --poses 0", "from 1 to 288"),
        ("-o a.png --view below", "three-quarter"),
    ] {
        let message = scratch.run_err(&format!("render data/walk.bvh {options}"));
        assert!(message.contains(expected_message), "{message}");
    }
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0);
}
