//! `blend`, `join` and `loop`

use crate::support::{ScratchDirectory, TINY_BVH, measure_max_distance, resolve_data_path};

#[test]
fn manual_examples_succeed() {
    let scratch = ScratchDirectory::new();
    for page in ["blend", "join", "loop"] {
        let text = std::fs::read_to_string(resolve_data_path(&format!("../docs/{page}.md"))).unwrap();
        let examples: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("gambol ")).collect();
        assert!(examples.len() > 2, "{page}");
        for example in examples {
            let output = scratch.run(example);
            assert_eq!((output.exit_code, output.stderr.as_str()), (0, ""), "{example}");
        }
    }
    assert!(std::fs::read(scratch.path("warp.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn results_preserve_joints_and_channels_of_first_clip() {
    let scratch = ScratchDirectory::new();
    let source = crate::support::load_file_clip(&resolve_data_path("walk.bvh"));
    for command in
        ["blend data/walk.bvh data/run.bvh", "join data/walk.bvh data/stop.bvh", "loop data/walk.bvh"]
    {
        scratch.run_ok(&format!("{command} -o out.bvh"));
        let list_channels = |clip: &gambol::motion::Clip| -> Vec<_> {
            clip.skeleton().joints().map(|joint| (joint.name, joint.channels)).collect()
        };
        assert_eq!(list_channels(&scratch.load_clip("out.bvh")), list_channels(&source), "{command}");
    }
}

#[test]
fn in_place_loop_repeats_exactly_in_gltf() {
    let scratch = ScratchDirectory::new();
    let report = &scratch.run_json("loop data/run.bvh --in-place --repeat 2 -o run.glb")[0];
    let period =
        (report["end"]["frame"].as_u64().unwrap() - report["start"]["frame"].as_u64().unwrap()) as usize;
    let clip = scratch.load_clip("run.glb");
    assert_eq!(clip.frame_count(), 2 * period + 1);
    assert!(measure_max_distance(&clip.slice(0..period + 1), &clip.slice(period..clip.frame_count())) < 1e-5);
}

#[test]
fn frame_times_index_source_frames_with_rest_frame_and_mixed_rates() {
    let scratch = ScratchDirectory::new();
    let walk = std::fs::read_to_string(resolve_data_path("walk.bvh")).unwrap();
    let (header, rows) = walk.split_at(walk.find("Frame Time").unwrap());
    let rows = rows.split_once('\n').unwrap().1;
    let rest_row = "0 ".repeat(rows.lines().next().unwrap().split_whitespace().count());
    scratch.write("posed.bvh", format!("{header}Frame Time: 0.025\n{rest_row}\n{rows}"));

    let cut = &scratch.run_json("join posed.bvh data/walk.bvh --at 41f,30f -o out.bvh")["transitions"][0];
    assert_eq!([&cut["exit"]["frame"], &cut["entry"]["frame"], &cut["at"]["frame"]], [41, 30, 40]);
    // The remaining 5 s of the second clip are 200 frames at the first clip's frame rate.
    assert_eq!(scratch.load_clip("out.bvh").frame_count(), 40 + 201);
}

#[test]
fn contact_table_overrides_detection() {
    let scratch = ScratchDirectory::new();
    scratch.write("c.csv", "clip,foot,first,last\nwalk,left,0,180\nstop,left,0,170\n");
    for command in
        ["blend data/walk.bvh data/stop.bvh", "join data/walk.bvh data/stop.bvh", "loop data/walk.bvh"]
    {
        scratch.run_ok(&format!("{command} -o detected.bvh"));
        scratch.run_ok(&format!("{command} --contacts c.csv -o given.bvh"));
        assert_ne!(scratch.read("detected.bvh"), scratch.read("given.bvh"), "{command}");
    }
}

#[test]
fn invalid_arguments_are_reported_and_write_no_output() {
    let scratch = ScratchDirectory::new();
    scratch.write("tiny.bvh", TINY_BVH);
    for (command_line, expected_message) in [
        ("blend data/walk.bvh", "at least two clips"),
        ("blend data/walk.bvh data/run.bvh --weights 1,x", "\"x\" is not a number"),
        ("blend data/walk.bvh data/run.bvh --weights -1,2", "walk.bvh is -1"),
        ("blend data/walk.bvh data/run.bvh --mask 3=Head", "--mask 3=Head: \"3\" does not identify"),
        ("blend data/walk.bvh data/run.bvh --mask run=Haed", "nearest names are Head"),
        ("blend data/walk.bvh data/run.bvh --layer 1", "cannot be a layer"),
        ("blend data/walk.bvh data/run.bvh --picture warp.gif", "must end in .png"),
        ("join data/walk.bvh data/run.bvh --at 2s,9s", "the entry of cut 1 is at 9s, outside"),
        ("loop data/walk.bvh --from -1s", "the start of the loop is at -1s"),
        ("loop tiny.bvh", "3 frame(s)"),
    ] {
        let stderr = scratch.run_err(&format!("{command_line} -o out.bvh"));
        assert!(stderr.contains(expected_message), "{command_line}: {stderr}");
        assert!(!scratch.path("out.bvh").exists());
    }
}
