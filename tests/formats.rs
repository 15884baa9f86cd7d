//! All file formats, tested through the commands.

use gambol::motion::{CoordinateSystem, Unit};

use crate::support::{ScratchDirectory, TINY_BVH, measure_max_distance};

/// Creates a directory with a walk in centimetres.
fn set_up_walk() -> ScratchDirectory {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("gait --seconds 1 -o walk.bvh");
    scratch
}

/// Writes the walk's joint positions in millimetres with Z up, as a wide table with one frame missing.
fn write_positions(scratch: &ScratchDirectory, name: &str) {
    let (clip, positions) = (scratch.load_clip("walk.bvh"), scratch.load_clip("walk.bvh").positions());
    let header: String =
        clip.skeleton().names().iter().map(|name| format!(",{name}_x,{name}_y,{name}_z")).collect();
    let mut table = format!("time{header}\n");
    for (frame, points) in positions.iter().enumerate().filter(|(frame, _)| *frame != 9) {
        let cells: String = points
            .iter()
            .map(|point| format!(",{},{},{}", point.x * 10.0, -point.z * 10.0, point.y * 10.0))
            .collect();
        table += &format!("{:.3}{cells}\n", frame as f64 / clip.frame_rate());
    }
    scratch.write(name, table);
}

#[test]
fn every_output_format_round_trips_to_bvh() {
    let scratch = set_up_walk();
    let walk = scratch.load_clip("walk.bvh");
    for (extension, unit) in
        [("glb", Unit::Metre), ("gltf", Unit::Metre), ("csv", Unit::Centimetre), ("npz", Unit::Centimetre)]
    {
        scratch.run_ok(&format!("convert walk.bvh -o walk.{extension}"));
        scratch.run_ok(&format!("convert walk.{extension} -o back.bvh"));
        let mut round_tripped = scratch.load_clip("back.bvh");
        round_tripped.convert_coordinate_system(
            CoordinateSystem { unit, ..CoordinateSystem::STANDARD },
            CoordinateSystem { unit: Unit::Centimetre, ..CoordinateSystem::STANDARD },
        );
        assert!(
            measure_max_distance(&round_tripped, &walk) < 0.01
                && round_tripped.frame_rate() == walk.frame_rate(),
            "{extension}"
        );
        let list_joints = |clip: &gambol::motion::Clip| -> Vec<_> {
            clip.skeleton().joints().map(|joint| (joint.name, joint.is_end)).collect()
        };
        assert_eq!(list_joints(&round_tripped), list_joints(&walk), "{extension}");
    }
}

#[test]
fn multiple_clips_become_selectable_named_animations() {
    let scratch = set_up_walk();
    scratch.run_ok("gait --speed 3 --seconds 2 -o run.bvh");
    scratch.run_ok("convert walk.bvh run.bvh -o pack.glb");
    scratch.run_ok("convert pack.glb#run -o picked.bvh");
    assert_eq!(scratch.load_clip("picked.bvh").frame_count(), scratch.load_clip("run.bvh").frame_count());
    assert!(scratch.run_err("convert pack.glb#jog -o x.bvh").contains(r#"has "walk", "run""#));
    assert!(scratch.run_err("convert pack.glb#run -o pack.glb").contains("is an input"));

    scratch.run_ok("convert pack.glb -o copy.glb");
    scratch.run_ok("convert copy.glb --format bvh -o all");
    assert_eq!(
        scratch.load_clip("all/copy/walk.bvh").frame_count(),
        scratch.load_clip("walk.bvh").frame_count()
    );
    assert!(scratch.path("all/copy/run.bvh").exists());
}

#[test]
fn positions_are_fitted_to_a_given_skeleton() {
    let scratch = set_up_walk();
    write_positions(&scratch, "points.csv");
    let output = scratch.run("convert points.csv --skeleton walk.bvh -o fitted.bvh");
    assert!(
        output.exit_code == 0 && output.stderr.contains("missing positions are interpolated"),
        "{}",
        output.stderr
    );
    let (fitted, walk) = (scratch.load_clip("fitted.bvh"), scratch.load_clip("walk.bvh"));
    assert!(
        measure_max_distance(&fitted.slice(10..30), &walk.slice(10..30)) < 0.05
            && fitted.frame_rate() == walk.frame_rate()
    );
    assert!(scratch.run_err("convert points.csv -o x.bvh").contains("--skeleton"));
    assert!(scratch.run_err("convert points.csv --skeleton walk.bvh -o walk.bvh").contains("is an input"));
}

#[test]
fn directory_search_skips_non_motion_tables() {
    let scratch = ScratchDirectory::new();
    scratch.write("in/a.bvh", TINY_BVH);
    scratch.write("in/labels.csv", "clip,label\na,walk\n");
    scratch.run_ok("convert in/a.bvh -o in/b.csv");
    scratch.run_ok("convert in --format bvh -o out");
    assert_eq!(std::fs::read_dir(scratch.path("out")).unwrap().count(), 2);
    assert!(scratch.run_err("convert in/labels.csv -o x.bvh").contains("no header"));
}

#[test]
fn amc_resolves_asf_by_name_or_skeleton_option() {
    let build_asf = |length: u32| {
        format!(
            ":root\norder tx ty tz\n:bonedata\nbegin\nname a\ndirection 0 1 0\nlength {length}\nend\n:hierarchy\nroot a\n"
        )
    };
    let scratch = ScratchDirectory::new();
    for (name, text) in [
        ("1.asf", build_asf(1)),
        ("12.ASF", build_asf(12)),
        ("12_01.amc", "1\nroot 0 0 0\n".into()),
        ("123.amc", "1\nroot 0 0 0\n".into()),
    ] {
        scratch.write(name, text);
    }
    assert_eq!(scratch.load_clip("12_01.amc").positions()[0][2].y, 12.0);
    assert!(scratch.run_err("convert 123.amc -o x.bvh").contains("--skeleton"));
    scratch.run_ok("convert 123.amc --skeleton 1.asf -o x.bvh");
    assert_eq!(scratch.load_clip("x.bvh").positions()[0][2].y, 1.0);
}

#[test]
fn supplied_contacts_are_exported() {
    let scratch = ScratchDirectory::new();
    scratch.write("contacts.csv", "foot,start,end\nleft,3f,9f\n");
    for command in ["convert", "clean"] {
        scratch.run_ok(&format!("{command} data/walk.bvh --contacts contacts.csv -o out.csv"));
        let mut table = csv::Reader::from_path(scratch.path("out.csv")).unwrap();
        let headers = table.headers().unwrap().clone();
        let [frame, joint, contact] = ["frame", "name", "contact"]
            .map(|name| headers.iter().position(|header| header == name).unwrap());
        let rows = table.records().map(Result::unwrap).filter(|row| &row[contact] == "1");
        let planted: Vec<String> = rows.map(|row| format!("{} {}", &row[joint], &row[frame])).collect();
        assert_eq!(planted, Vec::from_fn(7, |index| format!("LeftFoot {}", index + 3)), "{command}");
    }
}
