//! `gambol retarget`

use gambol::motion::Clip;

use crate::support::{ScratchDirectory, TINY_BVH, measure_max_distance};

/// Creates a directory with `dwarf.bvh`, a short-legged character in metres.
fn set_up_dwarf() -> ScratchDirectory {
    let scratch = ScratchDirectory::new();
    scratch.write("dwarf.bvh", include_str!("../docs/examples/dwarf.bvh"));
    scratch
}

fn measure_displacement(clip: &Clip) -> f32 {
    (clip.translations()[clip.frame_count() - 1][0] - clip.translations()[0][0]).norm()
}

#[test]
fn result_has_target_skeleton_and_units_and_source_frames() {
    let scratch = set_up_dwarf();
    scratch.run_ok("convert data/walk.bvh --fps 50 -o walk.bvh");
    scratch.run_ok("retarget walk.bvh --to dwarf.bvh -o out.bvh");
    let (source, result) = (scratch.load_clip("walk.bvh"), scratch.load_clip("out.bvh"));
    assert_eq!(result.skeleton(), scratch.load_clip("dwarf.bvh").skeleton());
    assert_eq!((result.frame_count(), result.frame_rate()), (source.frame_count(), 50.0));
    assert!(
        (measure_displacement(&result) / measure_displacement(&source) - 0.005).abs() < 0.0003,
        "expected half the displacement, converted to metres"
    );
}

#[test]
fn gltf_target_preserves_its_model() {
    let scratch = set_up_dwarf();
    scratch.run_ok("convert dwarf.bvh -o dwarf.gltf");
    let mut model: serde_json::Value = serde_json::from_str(&scratch.read("dwarf.gltf")).unwrap();
    model["materials"][0]["name"] = "chain mail".into();
    scratch.write("dwarf.gltf", model.to_string());
    scratch.run_ok("retarget data/walk.bvh --to dwarf.gltf -o out.gltf");
    let result: serde_json::Value = serde_json::from_str(&scratch.read("out.gltf")).unwrap();
    assert_eq!(
        (&result["materials"][0]["name"], &result["skins"][0]["joints"]),
        (&model["materials"][0]["name"], &model["skins"][0]["joints"])
    );
    scratch.run_ok("retarget data/walk.bvh --to dwarf.bvh -o out.bvh");
    assert!(measure_max_distance(&scratch.load_clip("out.gltf"), &scratch.load_clip("out.bvh")) < 0.001);
}

#[test]
fn exported_joint_map_can_be_edited_and_imported() {
    let scratch = set_up_dwarf();
    scratch.run_ok("retarget data/wave.bvh --to dwarf.bvh --map-out map.toml -o found.bvh");
    let map = scratch.read("map.toml");
    scratch.write("map.toml", map.replace("hand_l = \"LeftHand\"", "hand_l = \"\""));
    scratch.run_ok("retarget data/wave.bvh --to dwarf.bvh --map map.toml -o held.bvh");
    let [automatic, edited] = ["found.bvh", "held.bvh"].map(|name| scratch.load_clip(name));
    let differs = |&joint: &usize| automatic.rotations().column(joint).ne(edited.rotations().column(joint));
    let changed: Vec<usize> = (0..automatic.skeleton().joint_count()).filter(differs).collect();
    assert_eq!(changed, [automatic.skeleton().find("hand_l").unwrap()]);
}

#[test]
fn joint_map_errors_report_line() {
    let scratch = set_up_dwarf();
    for (map, expected_fragments) in [
        ("[joints]\nhead = 'Head'\nhnad_l = 'LeftHand'", ["map.toml:3", "hand_l"]),
        ("[joints]\nhand_l = 'LeftHnad'", ["map.toml:2", "LeftHand"]),
        ("\n[bones]", ["map.toml:2", "joints"]),
    ] {
        scratch.write("map.toml", map);
        let message = scratch.run_err("retarget data/walk.bvh --to dwarf.bvh --map map.toml -o out.bvh");
        assert!(expected_fragments.iter().all(|fragment| message.contains(fragment)), "{message}");
    }
}

#[test]
fn contact_table_overrides_detection() {
    let scratch = set_up_dwarf();
    scratch.write("contacts.csv", "foot,first,last\nleft_leg,0,1\n");
    scratch.run_ok("retarget data/walk.bvh --to dwarf.bvh --contacts contacts.csv -o free.bvh");
    scratch.run_ok("retarget data/walk.bvh --to dwarf.bvh -o locked.bvh");
    assert!(measure_max_distance(&scratch.load_clip("free.bvh"), &scratch.load_clip("locked.bvh")) > 0.005);
}

#[test]
fn non_humanoid_is_reported_and_batch_continues() {
    let scratch = set_up_dwarf();
    scratch.write("in/stick.bvh", TINY_BVH);
    assert!(
        scratch
            .run_err("retarget data/walk.bvh --to in/stick.bvh -o out.bvh")
            .contains("stick.bvh is not a humanoid")
    );
    assert!(
        scratch
            .run_err("retarget in data/walk.bvh --to dwarf.bvh -o out")
            .contains("stick.bvh is not a humanoid")
    );
    assert!(scratch.path("out/walk.bvh").exists());
}

#[test]
fn target_file_is_never_overwritten() {
    let scratch = set_up_dwarf();
    let before = scratch.read("dwarf.bvh");
    scratch.run_err("retarget data/walk.bvh --to dwarf.bvh -o dwarf.bvh");
    scratch.run_err("retarget data/walk.bvh --to dwarf.bvh --map-out dwarf.bvh -o out.bvh");
    assert_eq!(scratch.read("dwarf.bvh"), before);
}
