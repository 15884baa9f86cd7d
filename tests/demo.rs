use crate::support::ScratchDirectory;

#[test]
fn demo_runs_without_inputs_and_suggests_a_valid_command() {
    let scratch = ScratchDirectory::new();
    let report = scratch.run_ok("demo");
    let walk = scratch.load_clip("gambol-demo/walk.bvh");
    let displacement = walk.pose(walk.frame_count() - 1).translations[0] - walk.pose(0).translations[0];
    assert!(walk.duration() > 15.0 && displacement.norm() > 500.0);
    assert!(std::fs::read(scratch.path("gambol-demo/walk.gif")).unwrap().starts_with(b"GIF89a"));

    let suggested_args = report.lines().find_map(|line| line.trim().strip_prefix("gambol walk")).unwrap();
    scratch.run_ok(&format!("walk {suggested_args}"));
    assert_eq!(
        scratch.run_json("render gambol-demo/demo.gambol --to 1s --size 64x48 -o a.gif")["frames"],
        26
    );
}

#[test]
fn demo_rejects_directory_with_other_files() {
    let scratch = ScratchDirectory::new();
    scratch.write("walk.bvh", "mine");
    assert!(scratch.run_err("demo -o .").contains("specify a new one"));
    assert_eq!(scratch.read("walk.bvh"), "mine");
}
