//! What released versions stored and printed. The files in `released/VERSION/` were written by that version,
//! and are never regenerated.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::support::{ScratchDirectory, measure_max_distance};

fn copy_fixtures() -> ScratchDirectory {
    let scratch = ScratchDirectory::new();
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released/0.1.0");
    for entry in directory.read_dir().unwrap().map(Result::unwrap) {
        scratch.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    scratch.write("copy.bvh", scratch.read("walk.bvh"));
    scratch
}

/// Returns the path and type of every leaf of `value`, such as `.clips[].name string`.
fn collect_key_paths(value: &Value, path: &str) -> BTreeSet<String> {
    let type_name = match value {
        Value::Object(fields) => {
            return fields
                .iter()
                .flat_map(|(key, field)| collect_key_paths(field, &format!("{path}.{key}")))
                .collect();
        }
        Value::Array(items) => {
            return items.iter().flat_map(|item| collect_key_paths(item, &format!("{path}[]"))).collect();
        }
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
    };
    [format!("{path} {type_name}")].into()
}

#[track_caller]
fn assert_has_keys<'a>(value: &Value, expected: impl Iterator<Item = &'a str>, context: &str) {
    let actual = collect_key_paths(value, "");
    let missing: Vec<&str> = expected.filter(|key| !actual.contains(*key)).collect();
    assert!(missing.is_empty(), "{context} lacks {missing:?}");
}

#[test]
fn json_output_and_the_graph_export_keep_their_keys() {
    let scratch = copy_fixtures();
    for section in scratch.read("json-keys.txt").split("\n\n") {
        let mut lines = section.lines();
        let command = lines.next().unwrap();
        let output = scratch.run(&format!("{command} --json"));
        assert!(output.exit_code < 2, "{command}: {}", output.stderr);
        assert_has_keys(&serde_json::from_str(&output.stdout).unwrap(), lines, command);
    }
    let export = serde_json::from_str(&scratch.read("export.json")).unwrap();
    assert_has_keys(&export, scratch.read("export-keys.txt").lines(), "the export");
}

#[test]
fn the_graph_description_keeps_its_keys() {
    let scratch = copy_fixtures();
    scratch.run_ok("retarget walk.bvh --to data/../docs/examples/dwarf.bvh -o dwarf.bvh");
    scratch.write("damaged.bvh", "nonsense");
    scratch.run_err("graph build walk.bvh dwarf.bvh damaged.bvh --mirror -o new.gambol");
    let file = std::fs::read(scratch.path("new.gambol")).unwrap();
    assert_eq!(file[8], 1, "a graph without a mesh has format version 1");
    let read_length =
        |section: usize| u64::from_le_bytes(file[16 + 8 * section..][..8].try_into().unwrap()) as usize;
    let start = file.len() - (0..5).map(|section| read_length(section).next_multiple_of(8)).sum::<usize>();
    let description = serde_json::from_slice(&file[start..][..read_length(0)]).unwrap();
    assert_has_keys(&description, scratch.read("graph-keys.txt").lines(), "the description");
}

#[test]
fn a_version_1_graph_opens_whole() {
    let scratch = copy_fixtures();
    let summary = scratch.run_json("graph info mirrored.gambol");
    assert_eq!(
        [&summary["frames"], &summary["used_frames"], &summary["transitions"]["count"]],
        [180, 176, 24]
    );
    assert_eq!(summary["clips"][3]["name"], "dwarf-walk.bvh (mirrored)");
    assert_eq!(scratch.run_json("walk mirrored.gambol --seconds 5 -o out.bvh")["frames"], 151);
}

#[test]
fn a_version_2_graph_opens_with_its_mesh() {
    let scratch = ScratchDirectory::new();
    scratch.write("mesh.gambol", include_bytes!("released/graph-version-2/mesh.gambol"));
    assert_eq!(scratch.run_json("graph info mesh.gambol")["used_frames"], 43);
    scratch.run_ok("walk mesh.gambol --seconds 5 -o out.glb");
    assert_eq!(crate::gltf_oracle::Player::open(&scratch.path("out.glb")).list_names("meshes"), ["Body"]);
}

#[test]
fn stored_clips_and_tables_open_whole() {
    let scratch = copy_fixtures();
    let expected = scratch.load_clip("walk.bvh").slice(0..4);
    for name in ["walk.npz", "walk.csv", "walk.glb"] {
        scratch.run_ok(&format!("convert {name} --to-units cm -o out.bvh"));
        assert!(measure_max_distance(&scratch.load_clip("out.bvh"), &expected) < 0.01, "{name}");
    }
    scratch.run_ok("check walk.bvh --contacts contacts.csv --contacts-out again.csv");
    assert_eq!(scratch.read("again.csv"), scratch.read("contacts.csv"));
    scratch.run_ok("retarget walk.bvh --to data/../docs/examples/dwarf.bvh --map map.toml --map-out again.toml -o out.bvh");
    assert_eq!(scratch.read("again.toml"), scratch.read("map.toml"));
}
