//! A character's meshes and its animation of morph targets, props and scales survive every command.

use gltf::animation::Property;
use nalgebra::Point3;

use crate::character_fixture::{MESH_NODES, set_up_character};
use crate::gltf_oracle::Player;
use crate::support::ScratchDirectory;

/// Frame times, on both sides of the keys at 0.71 s.
const FRAME_SECONDS: [f32; 4] = [0.0, 0.5, 0.9, 1.4];

#[track_caller]
fn run_to_glb(scratch: &ScratchDirectory, command: &str) -> Player {
    scratch.run_ok(&format!("{command} -o out.glb"));
    let player = Player::open(&scratch.path("out.glb"));
    assert_has_character(&player, command);
    player
}

#[track_caller]
fn assert_has_character(player: &Player, label: &str) {
    assert_eq!(player.list_names("meshes")[..2], ["Body", "Prop"], "{label}");
    assert_eq!(player.json["meshes"][0]["extras"]["targetNames"][0], "Smile", "{label}");
    assert_eq!(player.json["images"][0]["mimeType"], "image/png", "{label}");
    assert_eq!(
        player.json["materials"][0]["extensions"]["KHR_materials_sheen"]["sheenRoughnessFactor"],
        0.25
    );
}

/// Asserts that the first animation of `actual` shows the vertices of `source` at `map_time`, moved by `map_point`.
#[track_caller]
fn assert_same_vertices(
    actual: &Player,
    source: &Player,
    label: &str,
    map_time: fn(f32) -> f32,
    map_point: fn(Point3<f32>) -> Point3<f32>,
) {
    for (node, seconds) in
        MESH_NODES.into_iter().flat_map(|node| FRAME_SECONDS.map(|seconds| (node, seconds)))
    {
        let (actual, expected) =
            (actual.compute_vertices(0, node, seconds), source.compute_vertices(0, node, map_time(seconds)));
        assert_eq!(actual.len(), expected.len());
        let error = actual
            .iter()
            .zip(expected)
            .map(|(actual, expected)| (actual - map_point(expected)).norm())
            .fold(0.0, f32::max);
        assert!(error < 2e-4, "{label}: {node} is {error} m off at {seconds} s");
    }
}

#[test]
fn conversion_keeps_every_animation_with_its_keys() {
    let scratch = set_up_character();
    let player = run_to_glb(&scratch, "convert hero.glb");
    assert_eq!(player.list_names("animations"), ["Stroll", "Blink"]);
    assert_eq!(player.json["animations"][0]["extras"]["author"], "studio");
    let sample =
        |animation, node, property, seconds| player.sample(animation, node, property, seconds).unwrap()[0];
    assert_eq!(
        [0.705, 0.715].map(|seconds| sample(0, "Body", Property::MorphTargetWeights, seconds)),
        [0.0, 1.0]
    );
    assert_eq!(sample(0, "Head", Property::Scale, 0.71), 1.5);
    assert!((sample(1, "Body", Property::MorphTargetWeights, 0.355) - 0.5).abs() < 1e-6);
    // The Hermite midpoint of the values 0.2 and 0.8, with the tangents 0.4 and 0.6, over 0.71 s.
    assert!((sample(0, "Ball", Property::Translation, 0.355) - (0.5 - 0.71 * 0.2 / 8.0)).abs() < 1e-6);
    assert_eq!(player.sample(1, "Hips", Property::Rotation, 0.0), None);
    assert_eq!(
        std::fs::read(scratch.path("out.glb")).unwrap(),
        std::fs::read(scratch.path("hero.glb")).unwrap()
    );
}

#[test]
fn changes_of_the_skeleton_move_no_vertex() {
    let scratch = set_up_character();
    let source = Player::open(&scratch.path("hero.glb"));
    for option in [
        "--root-motion extract",
        "--rename Hips=pelvis,Left*=L*",
        "--rest-pose t-pose",
        "--rest-pose 20f",
        "--fps 60",
        "--to-units cm",
        "--channels full",
    ] {
        assert_same_vertices(
            &run_to_glb(&scratch, &format!("convert hero.glb {option}")),
            &source,
            option,
            |time| time,
            |point| point,
        );
    }
    let with_strands = run_to_glb(&scratch, "simulate hero.glb --preset ponytail");
    assert!(with_strands.list_names("nodes").iter().any(|name| name.starts_with("ponytail")));
    assert_same_vertices(&with_strands, &source, "ponytail", |time| time, |point| point);
}

#[test]
fn scaling_and_trimming_apply_to_meshes_and_curves() {
    let scratch = set_up_character();
    let source = Player::open(&scratch.path("hero.glb"));
    assert_same_vertices(
        &run_to_glb(&scratch, "convert hero.glb --scale 2"),
        &source,
        "scale",
        |time| time,
        |point| point * 2.0,
    );
    assert_same_vertices(
        &run_to_glb(&scratch, "convert hero.glb#Stroll --start 0.4s"),
        &source,
        "trim",
        |time| time + 0.4,
        |point| point,
    );
}

#[test]
fn edits_keep_the_name_and_the_other_channels() {
    let scratch = set_up_character();
    for command in [
        "clean hero.glb",
        "loop hero.glb#Stroll",
        "adjust hero.glb#Stroll --move RightHand@30f=0,0.1,0",
        "keys hero.glb#Stroll --duration 3s",
        "blend hero.glb#Stroll data/run.bvh --weights 0.8,0.2",
        "join hero.glb#Stroll data/walk.bvh",
        "convert hero.glb#Stroll --origin --mirror",
        "retarget hero.glb#Stroll --to hero.gltf",
    ] {
        let player = run_to_glb(&scratch, command);
        // A mix of differently named clips is named after its file.
        let expected_name = if command.contains("data/") { "out" } else { "Stroll" };
        assert_eq!(player.list_names("animations")[0], expected_name, "{command}");
        for (node, property) in [
            ("Body", Property::MorphTargetWeights),
            ("Ball", Property::Translation),
            ("Head", Property::Scale),
        ] {
            let values =
                Vec::from_fn(20, |step| player.sample(0, node, property, step as f32 * 0.1).unwrap());
            assert!(values.iter().any(|value| *value != values[0]), "{command}: {node} is still");
        }
    }
}

#[test]
fn directories_and_packs_keep_the_character() {
    let scratch = set_up_character();
    scratch.run_ok("retarget data/run.bvh data/stop.bvh --to hero.glb --format glb -o clips/");
    scratch.run_ok("convert clips -o copies/");
    assert_has_character(&Player::open(&scratch.path("copies/stop.glb")), "directory");
    assert_eq!(run_to_glb(&scratch, "convert clips").list_names("animations"), ["run", "stop"]);

    for name in ["run", "stop"] {
        scratch.run_ok(&format!("simulate clips/{name}.glb --preset cape -o caped/{name}.glb"));
    }
    let pack = run_to_glb(&scratch, "convert caped");
    let cape_nodes: Vec<&str> =
        pack.list_names("nodes").into_iter().filter(|name| name.starts_with("cape")).collect();
    for (animation, name) in ["run", "stop"].into_iter().enumerate() {
        let expected =
            Player::open(&scratch.path(&format!("caped/{name}.glb"))).compute_vertices(0, "cape", 1.0);
        assert!(
            cape_nodes.iter().any(|node| pack.compute_vertices(animation, node, 1.0) == expected),
            "{name}"
        );
    }
}

#[test]
fn graph_delivers_walks_and_exports_on_its_character() {
    let scratch = set_up_character();
    scratch.run_ok("graph build data/walk.bvh data/curve-left.bvh --to hero.gltf -o g.gambol");
    ["hero.gltf", "extra.bin", "skin.png"]
        .iter()
        .for_each(|name| std::fs::remove_file(scratch.path(name)).unwrap());
    let walk = run_to_glb(&scratch, "walk g.gambol --seconds 3");
    // The skin follows the joints: the same motion, retargeted onto the same character, has the same vertices.
    scratch.run_ok("retarget out.glb --to hero.glb -o again.glb");
    let (actual, expected) = (
        walk.compute_vertices(0, "Body", 2.0),
        Player::open(&scratch.path("again.glb")).compute_vertices(0, "Body", 2.0),
    );
    assert!(actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).norm() < 0.01));
    let top = actual.iter().map(|vertex| vertex.y).fold(0.0, f32::max);
    assert!((1.4..1.7).contains(&top), "{top}");

    scratch.run_ok("graph export g.gambol -o g.json");
    assert_has_character(&Player::open(&scratch.path("g.glb")), "export");
}

#[test]
fn vrm_files_open_as_glb_and_a_still_character_gains_no_animation() {
    let scratch = set_up_character();
    let mut json: serde_json::Value = serde_json::from_str(&scratch.read("hero.gltf")).unwrap();
    json.as_object_mut().unwrap().remove("animations");
    scratch.write("still.gltf", json.to_string());
    assert!(run_to_glb(&scratch, "convert still.gltf").list_names("animations").is_empty());
    std::fs::rename(scratch.path("out.glb"), scratch.path("avatar.VRM")).unwrap();
    std::fs::copy(scratch.path("hero.glb"), scratch.path("motion.vrma")).unwrap();
    assert_eq!(
        run_to_glb(&scratch, "retarget motion.vrma#Stroll --to avatar.VRM").list_names("animations"),
        ["Stroll"]
    );
}
