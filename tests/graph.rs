//! `graph build`, `info`, `report` and `export`, and `walk`.

use gambol::motion::math::{rotation_from_yaw, smoothstep};
use gambol::motion::{Transform, Vec3, align_points};

use crate::support::{ScratchDirectory, TINY_BVH, resolve_data_path};

fn set_up_graph() -> ScratchDirectory {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("graph build data/ -o g.gambol");
    scratch
}

fn copy_sample(scratch: &ScratchDirectory, sample: &str, name: &str) {
    scratch.write(name, std::fs::read(resolve_data_path(sample)).unwrap());
}

#[test]
fn walk_has_source_units_requested_duration_and_trace() {
    let scratch = set_up_graph();
    scratch.run_ok("walk g.gambol --seconds 12 --seed 4 --trace t.csv -o w.bvh");
    let walk = scratch.load_clip("w.bvh");
    assert_eq!((walk.frame_count(), walk.frame_rate()), (361, 30.0));
    assert!(walk.translations().column(0).all(|hips| (70.0..110.0).contains(&hips.y)));
    let trace = scratch.read("t.csv");
    assert!(trace.starts_with("clip,seconds,blend\n") && trace.lines().count() == 362);
}

#[cfg(unix)]
#[test]
fn graph_truncated_during_walk_is_reported() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let scratch = set_up_graph();
    scratch.run_ok("walk g.gambol --seconds 1500 -o long.bvh");
    scratch.run_ok("graph build long.bvh -o large.gambol");
    assert!(std::fs::metadata(scratch.path("large.gambol")).unwrap().len() > 8 << 20);
    assert!(Command::new("mkfifo").arg(scratch.path("path.csv")).status().unwrap().success());
    let mut command = scratch.build_command("walk large.gambol --path path.csv -o w.bvh");
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    // Opening the FIFO blocks until the command reads its path, which it does after opening the graph.
    let mut fifo = std::fs::File::create(scratch.path("path.csv")).unwrap();
    scratch.write("large.gambol", "");
    fifo.write_all(b"x,z\n0,0\n0,500\n").unwrap();
    drop(fifo);
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{stderr}");
    assert!(stderr.contains("large.gambol") && stderr.contains("truncated or overwritten"), "{stderr}");
    assert!(!scratch.path("w.bvh").exists());
}

#[test]
fn build_reports_invalid_files_and_uses_the_others() {
    let scratch = ScratchDirectory::new();
    copy_sample(&scratch, "walk.bvh", "clips/walk.bvh");
    copy_sample(&scratch, "turn-left.bvh", "clips/turn.bvh");
    scratch.write("clips/a-worm.bvh", TINY_BVH);
    scratch.write("clips/broken.bvh", TINY_BVH.replace("1 90 2", "1 x 2"));
    scratch.write("clips/empty.bvh", "");
    let stderr = scratch.run_err("graph build clips -o g.gambol");
    let info = scratch.run_json("graph info g.gambol");
    for (index, name) in ["a-worm.bvh", "broken.bvh", "empty.bvh"].into_iter().enumerate() {
        assert!(stderr.contains(name), "{stderr}");
        assert_eq!(info["unused_files"][index]["name"], name);
    }
    assert_eq!(info["used_clips"], 2);
}

#[test]
fn acyclic_graph_fails_with_help_and_no_output() {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("gait --seconds 0.5 -o step.bvh");
    let stderr = scratch.run_err("graph build step.bvh -o g.gambol");
    assert!(stderr.contains("add a clip that repeats") && stderr.contains("raise --threshold"), "{stderr}");
    assert!(!scratch.path("g.gambol").exists());
}

#[test]
fn corrupt_graph_is_rejected_with_its_path() {
    let scratch = set_up_graph();
    let mut bytes = std::fs::read(scratch.path("g.gambol")).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    scratch.write("bad.gambol", bytes);
    scratch.write("empty.gambol", "");
    assert!(scratch.run_err("walk bad.gambol -o w.bvh").contains("bad.gambol: the graph is damaged"));
    assert!(scratch.run_err("graph info empty.gambol").contains("not a gambol graph"));
}

#[test]
fn walk_follows_spreadsheet_csv_path_in_z_up_axes() {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("convert data/ --to-up z --to-units m -o z/");
    scratch.run_ok("graph build z -o g.gambol");
    scratch.write("line.csv", "\u{feff}My route\r\n\r\nX;Y\r\n1,0;2,0\r\n1,0;7,5\r\n");
    scratch.run_ok("walk g.gambol --path line.csv -o w.bvh");
    let hips: Vec<Vec3> = scratch.load_clip("w.bvh").translations().column(0).collect();
    assert!((hips[0] - Vec3::new(1.0, 2.0, 0.95)).norm() < 0.12, "{}", hips[0]);
    assert!((hips[hips.len() - 1] - Vec3::new(1.0, 7.5, 0.95)).norm() < 0.12);
}

#[test]
fn violated_requirement_fails_unless_best_effort() {
    let scratch = set_up_graph();
    let request = "walk g.gambol --label walk --heading 0 --seconds 1 --end-heading 180 -o w.bvh";
    assert!(scratch.run_err(request).contains("missed"));
    assert!(!scratch.path("w.bvh").exists());
    let report = scratch.run_json(&format!("{request} --best-effort"));
    assert!(report["requirements"].as_array().unwrap().iter().any(|result| result["is_met"] == false));
}

#[test]
fn label_table_overrides_file_names() {
    let scratch = ScratchDirectory::new();
    scratch.write("index.tsv", "trial\tdescription\tsubject\nwalk\tambling along\t#1 (run)\nwlak\tx\t\n");
    assert!(
        scratch
            .run("graph build data/ --labels index.tsv -o g.gambol")
            .stderr
            .contains("unknown clip \"wlak\"")
    );
    scratch.run_ok("walk g.gambol --label amble --trace t.csv -o w.bvh");
    assert!(scratch.read("t.csv").lines().skip(1).all(|row| row.starts_with("walk.bvh,")));
    assert!(scratch.run_err("walk g.gambol --label walk -o w.bvh").contains("ambling"));
}

#[cfg(unix)]
#[test]
fn special_characters_in_clip_names_are_escaped() {
    let scratch = ScratchDirectory::new();
    copy_sample(&scratch, "walk.bvh", "clips/<b>&\"x.bvh");
    copy_sample(&scratch, "walk.bvh", "clips/=1+1.bvh");
    scratch.run_ok("graph build clips -o g.gambol");
    scratch.run_ok("graph report g.gambol");
    scratch.run_ok("graph export g.gambol -o g.dot");
    scratch.run_ok("walk g.gambol --trace t.csv -o w.bvh");
    let page = scratch.read("g.html");
    assert!(
        page.contains("&#60;b&#62;&#38;&#34;x")
            && !page.contains("<b>&\"x")
            && page.contains("data:image/gif")
    );
    assert!(scratch.read("g.dot").contains(r#"label = "<b>&amp;\"x.bvh""#));
    assert!(
        scratch.read("t.csv").contains("\n\"<b>&\"\"x.bvh\",")
            && scratch.read("t.csv").contains("\n'=1+1.bvh,")
    );
}

/// A player implemented only from docs/graph-export.md reproduces the transitions of `walk`.
#[test]
fn export_plays_back_as_documented() {
    let scratch = set_up_graph();
    scratch.run_ok("graph export g.gambol -o out/g.json");
    let export: serde_json::Value = serde_json::from_str(&scratch.read("out/g.json")).unwrap();
    let graph = gambol::open_graph(scratch.path("g.gambol")).unwrap();
    let network = graph.network().unwrap();
    let load_animation = |clip: f64| {
        let name = export["clips"][clip as usize]["animation"].as_str().unwrap();
        scratch.load_clip(&format!("out/{}#{name}", export["model"].as_str().unwrap()))
    };
    let rows: Vec<[f64; 9]> = serde_json::from_value(export["transitions"].clone()).unwrap();
    for (row, stored) in rows.iter().zip(network.transitions()).step_by(rows.len() / 12) {
        let [from_clip, from, to_clip, to, frame_count, yaw_angle, x, z, _] = *row;
        let (outgoing, incoming) = (load_animation(from_clip), load_animation(to_clip));
        let alignment = Transform {
            rotation: rotation_from_yaw(yaw_angle as f32),
            position: Vec3::new(x as f32, 0.0, z as f32),
        };
        let root_motion_joint = outgoing.skeleton().find(export["carriers"][0].as_str().unwrap()).unwrap();
        let mut played = outgoing.to_empty();
        for step in 0..frame_count as usize {
            let (mut pose, mut incoming_pose) =
                (outgoing.pose(from as usize + step).to_pose(), incoming.pose(to as usize + step).to_pose());
            let aligned = alignment
                * incoming.skeleton().compute_world_transform(incoming_pose.view(), root_motion_joint);
            incoming.skeleton().set_world_transform(
                &mut incoming_pose.view_mut(),
                root_motion_joint,
                aligned,
            );
            pose.view_mut()
                .blend(incoming_pose.view(), smoothstep((step + 1) as f32 / (frame_count as f32 + 1.0)));
            played.push(pose.view());
        }
        let expected = graph.preview_transition(stored, 0.2).unwrap();
        let first_frame = expected.trace.iter().position(|source| source.transition.is_some()).unwrap();
        let compute_positions = |clip: &gambol::motion::Clip| {
            clip.compute_joint_positions(
                &["Hips", "Head", "LeftHand"].map(|name| clip.skeleton().find(name).unwrap()),
            )
        };
        assert!(
            align_points(
                compute_positions(&played).as_flat(),
                compute_positions(&expected.clip.slice(first_frame..first_frame + frame_count as usize))
                    .as_flat()
            )
            .distance
                < 0.015
        );
    }
}
