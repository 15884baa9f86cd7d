//! `gambol info`

use crate::support::{ScratchDirectory, TINY_BVH};

#[test]
fn info_detects_coordinate_system_and_rig_of_converted_clip() {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("gait -o walk.bvh");
    scratch.run_ok("convert walk.bvh --to-units m --to-up z -o z-up.bvh");
    let clip = &scratch.run_json("info z-up.bvh")[0];
    assert_eq!(
        [&clip["unit"], &clip["up"], &clip["body"], &clip["rig"]["left_leg"][1]],
        ["m", "z", "biped", "LeftLeg"]
    );
    assert!(scratch.run_ok("info z-up.bvh --units dm").contains("dm, Z up"));
}

#[test]
fn directory_prints_table_and_invalid_file_exits_with_2() {
    let scratch = ScratchDirectory::new();
    ["in/a.bvh", "in/b.bvh"].iter().for_each(|name| scratch.write(name, TINY_BVH));
    scratch.write("in/c.bvh", "HIERARCHY");
    let output = scratch.run("info in");
    assert!(output.exit_code == 2 && output.stderr.contains("c.bvh:1"), "{output:?}");
    assert!(
        output.stdout.lines().last().unwrap().split_whitespace().eq(["6", "0.16", "in", "2", "clips"]),
        "{output:?}"
    );
}

#[test]
fn rig_file_error_reports_line() {
    let scratch = ScratchDirectory::new();
    scratch.write("a.bvh", TINY_BVH);
    scratch.write("rig.toml", "pelvis = \"Hips\"\nleft_leg = 3\n");
    assert!(scratch.run_err("info a.bvh --rig rig.toml").contains("rig.toml:2"));
}
