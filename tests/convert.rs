//! `gambol convert` on one file.

use crate::support::{ScratchDirectory, TINY_BVH, measure_max_distance};

#[test]
fn convert_without_options_preserves_all_values() {
    let scratch = ScratchDirectory::new();
    scratch.write("in.bvh", TINY_BVH);
    scratch.run_ok("convert in.bvh -o out.bvh");
    assert!(scratch.read("out.bvh").lines().skip(18).eq(TINY_BVH.lines().skip(18)));
}

#[test]
fn parse_error_reports_file_line_and_excerpt() {
    let scratch = ScratchDirectory::new();
    scratch.write("in.bvh", TINY_BVH.replace("1 90 2", "1 oops 2"));
    let message = scratch.run_err("convert in.bvh -o out.bvh");
    assert!(message.contains("in.bvh:20") && message.contains("1 oops 2 10"), "{message}");
    assert!(!scratch.path("out.bvh").exists());
}

#[test]
fn input_is_never_overwritten() {
    let scratch = ScratchDirectory::new();
    scratch.write("in.bvh", TINY_BVH);
    assert!(scratch.run_err("convert in.bvh -o ./in.bvh").contains("is an input"));
    assert_eq!(scratch.read("in.bvh"), TINY_BVH);
}

#[test]
fn source_rate_applies_before_time_arguments() {
    let scratch = ScratchDirectory::new();
    scratch.write("in.bvh", TINY_BVH);
    scratch.run_ok("convert in.bvh --source-rate 10 --start 0.1s --fps 20 -o out.bvh");
    let clip = scratch.load_clip("out.bvh");
    assert_eq!((clip.frame_count(), clip.frame_rate(), clip.translations()[1][0].x), (3, 20.0, 1.5));
}

#[test]
fn split_table_splits_take_and_continues_after_invalid_range() {
    let scratch = ScratchDirectory::new();
    scratch.write("in.bvh", TINY_BVH);
    scratch.write(
        "ranges.csv",
        "Shot list\r\nName;Start;End\r\nfirst v1.2;0f;1f\r\nlate;9s;\r\nrest;0,04s;\r\n",
    );
    assert!(scratch.run_err("convert in.bvh --split ranges.csv -o parts").contains("late: 9s is outside"));
    assert_eq!(scratch.load_clip("parts/first v1.2.bvh").frame_count(), 2);
    assert_eq!(scratch.load_clip("parts/rest.bvh").translations()[0][0].x, 1.0);
}

#[test]
fn skeleton_options_apply_to_output() {
    let scratch = ScratchDirectory::new();
    scratch.write("in.bvh", TINY_BVH);
    scratch.write("names.csv", "old,new\nchest,torso\nTail,tail\n");
    let output = scratch
        .run("convert in.bvh --rename Hips=pelvis --rename-table names.csv --rotation-order xyz -o out.bvh");
    assert!(output.exit_code == 0 && output.stderr.contains("Tail"), "{output:?}");
    assert_eq!(scratch.load_clip("out.bvh").skeleton().names(), ["pelvis", "torso", "torso_End"]);
    assert!(scratch.read("out.bvh").contains("CHANNELS 3 Xrotation Yrotation Zrotation"));
    assert!(measure_max_distance(&scratch.load_clip("in.bvh"), &scratch.load_clip("out.bvh")) < 1e-3);
}

#[test]
fn missing_values_error_suggests_clean() {
    let scratch = ScratchDirectory::new();
    scratch.write("in.bvh", TINY_BVH.replace("1 90 2", "nan nan nan"));
    assert!(scratch.run_err("convert in.bvh -o out.bvh").contains("gambol clean"));
}

#[test]
fn multiple_clips_or_ranges_become_animations_of_one_file() {
    let scratch = ScratchDirectory::new();
    ["in/a.bvh", "in/more/b.bvh"].iter().for_each(|name| scratch.write(name, TINY_BVH));
    scratch.write("ranges.csv", "name,start,end\nfirst,0f,1f\nall,0,\n");
    scratch.run_ok("convert in -o files.glb");
    scratch.run_ok("convert in/a.bvh --split ranges.csv -o ranges.glb");
    assert_eq!(
        ["files.glb#more/b", "ranges.glb#first", "ranges.glb#all"]
            .map(|name| scratch.load_clip(name).frame_count()),
        [3, 2, 3]
    );
}
