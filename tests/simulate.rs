//! `gambol simulate`, and `render` with a scene.

use crate::support::{ScratchDirectory, resolve_data_path};

fn set_up_clips() -> ScratchDirectory {
    let scratch = ScratchDirectory::new();
    for name in ["dash.bvh", "run.bvh"] {
        scratch.write(name, std::fs::read(resolve_data_path(name)).unwrap());
    }
    scratch
}

#[test]
fn cape_has_bounded_stretch_and_penetration_in_a_run() {
    let cape = &set_up_clips().run_json("simulate dash.bvh --preset cape")["systems"][0];
    assert_eq!(cape["points"], 32 * 32);
    assert!(cape["stretch"].as_f64().unwrap() < 0.03 && cape["depth_m"].as_f64().unwrap() < 0.01, "{cape}");
}

#[test]
fn every_preset_and_sample_scene_produces_points() {
    let scratch = set_up_clips();
    let presets = ["ponytail", "skirt", "dust", "sparks", "flock"].map(|name| format!("--preset {name}"));
    let scenes = ["fountain", "fireworks", "grass"].map(|name| {
        scratch.write(
            &format!("{name}.toml"),
            std::fs::read(resolve_data_path(&format!("scenes/{name}.toml"))).unwrap(),
        );
        format!("--scene {name}.toml")
    });
    for scene_option in presets.iter().chain(&scenes) {
        let report = scratch.run_json(&format!("simulate run.bvh {scene_option}"));
        assert!(
            report["systems"].as_array().unwrap().iter().all(|system| system["points"].as_u64() > Some(0)),
            "{report}"
        );
    }
}

#[test]
fn printed_preset_gives_identical_output() {
    let scratch = set_up_clips();
    scratch.write("own.toml", scratch.run_ok("simulate --preset sparks --print"));
    scratch.run_ok("simulate run.bvh --scene own.toml -o own.csv");
    scratch.run_ok("simulate run.bvh --preset sparks -o preset.csv");
    assert!(scratch.read("own.csv").starts_with("frame,system,point,x,y,z\n0,sparks,"));
    assert!(scratch.read("own.csv") == scratch.read("preset.csv"));
}

#[test]
fn strands_export_as_joints_and_unsupported_formats_are_rejected() {
    let scratch = set_up_clips();
    scratch.run_ok("simulate run.bvh --preset ponytail -o hair.bvh");
    assert_eq!(
        scratch.load_clip("hair.bvh").skeleton().joint_count(),
        scratch.load_clip("run.bvh").skeleton().joint_count() + 12
    );
    assert!(scratch.run_err("simulate run.bvh --preset cape -o cape.bvh").contains(".glb"));
    assert!(scratch.run_err("simulate run.bvh --preset cloak").contains("ponytail, cape"));
}

#[test]
fn render_draws_simulated_systems() {
    let scratch = set_up_clips();
    scratch.run_ok("render run.bvh --poses 1 --size 120x120 -o plain.png");
    scratch.run_ok("render run.bvh --poses 1 --size 120x120 --preset cape -o cape.png");
    assert!(
        std::fs::read(scratch.path("plain.png")).unwrap() != std::fs::read(scratch.path("cape.png")).unwrap()
    );
}

/// Simulates a scene on the standing sample, and returns a system's positions at `frame` in centimetres.
fn simulate_positions(scene: &str, system: &str, frame: usize) -> Vec<gambol::motion::Vec3> {
    let scratch = ScratchDirectory::new();
    scratch.write("scene.toml", format!("version = 1\n{scene}"));
    scratch.run_ok("simulate data/stand.bvh --scene scene.toml -o points.csv");
    let row_prefix = format!("{frame},{system},");
    let parse_point = |row: &str| {
        gambol::motion::Vec3::from_iterator(row.split(',').skip(3).map(|cell| cell.parse().unwrap()))
    };
    scratch.read("points.csv").lines().filter(|row| row.starts_with(&row_prefix)).map(parse_point).collect()
}

#[test]
fn particles_stick_to_body_colliders() {
    let build_scene = |on_body: &str| {
        format!(
            "[[particles]]\nname = 'snow'\nat = {{ part = 'head', offset = [0, 0.6, 0] }}\nshape = 'sphere'\nburst = 200\n\
             speed = 0\nlifetime = 9\ncollides = ['body', 'floor']\non_floor = 'die'\non_body = '{on_body}'\n\
             [[forces]]\nkind = 'gravity'"
        )
    };
    let stuck = simulate_positions(&build_scene("stick"), "snow", 90);
    assert!(stuck.iter().filter(|point| point.y > 130.0).count() > 100, "{stuck:?}");
    assert!(simulate_positions(&build_scene("die"), "snow", 90).is_empty());
}

#[test]
fn flock_follows_leader() {
    let scene = "[[particles]]\nname = 'leader'\nat = { offset = [2, 2, 0] }\nshape = 'cone'\ndirection = [1, 0, 0]\n\
                 angle = 0\nburst = 1\nlifetime = inf\n\
                 [[particles]]\nname = 'birds'\nat = { offset = [2, 2, 0] }\nshape = 'sphere'\nradius = 0.5\nburst = 30\n\
                 lifetime = inf\n[[forces]]\nkind = 'flock'\nsystems = ['birds']\nleader = 'leader'";
    let (leader, birds) =
        (simulate_positions(scene, "leader", 150)[0], simulate_positions(scene, "birds", 150));
    assert!((leader.x - 700.0).abs() < 10.0 && birds.len() == 30);
    assert!(birds.iter().all(|bird| (bird - leader).norm() < 200.0), "{birds:?}");
}

#[test]
fn attractor_accelerates_radially_and_vortex_tangentially() {
    let measure_displacement = |kind: &str| {
        let scene = format!(
            "[[particles]]\nname = 'mote'\nat = {{ offset = [1, 1, 0] }}\nburst = 1\nspeed = 0\nlifetime = 9\n\
             [[forces]]\nkind = '{kind}'\nat = {{ offset = [0, 1, 0] }}\nstrength = 2"
        );
        simulate_positions(&scene, "mote", 6)[0] - gambol::motion::Vec3::new(100.0, 100.0, 0.0)
    };
    let (radial, tangential) = (measure_displacement("attractor"), measure_displacement("vortex"));
    assert!(radial.x < -1.0 && radial.z.abs() < 0.01, "{radial}");
    // At its radius, a vortex's acceleration equals its strength: 2 m/s² for 0.2 s.
    assert!((tangential.z + 4.0).abs() < 0.5 && tangential.x.abs() < 0.3, "{tangential}");
}
