//! `adjust` and `keys`, and their example files.

use gambol::edit::ik::MassDistribution;
use gambol::motion::{Clip, Hints, Take, Transform, Vec3};

use crate::support::{ScratchDirectory, measure_max_distance, resolve_data_path};

fn compute_joint_track(clip: &Clip, name: &str) -> Vec<Transform> {
    clip.compute_joint_transforms(&[clip.skeleton().find(name).unwrap()]).as_flat().to_vec()
}

fn measure_max_displacement(track: &[Transform]) -> f32 {
    track.iter().map(|transform| (transform.position - track[0].position).norm()).fold(0.0, f32::max)
}

fn load_sample(scratch: &ScratchDirectory, name: &str) -> Clip {
    scratch.load_clip(resolve_data_path(name).to_str().unwrap())
}

#[test]
fn racket_example_satisfies_pin_foot_and_balance_constraints() {
    let scratch = ScratchDirectory::new();
    let report = scratch.run_json("adjust data/stand.bvh --edits data/examples/racket.toml -o out.bvh");
    assert!((0..4).all(|index| report["constraints"][index]["met"] == true), "{report}");

    let clip = scratch.load_clip("out.bvh");
    let racket = compute_joint_track(&clip, "RightHand")[60].transform_point(Vec3::new(-55.0, 0.0, 0.0));
    assert!((racket - Vec3::new(-104.0, 122.0, 58.0)).norm() < 0.01);
    for fixed_joint in ["RightFoot", "RightToeBase", "LeftToeBase", "LeftToeBase_End"] {
        assert!(measure_max_displacement(&compute_joint_track(&clip, fixed_joint)) < 0.2, "{fixed_joint}");
    }
    let [left, right] = ["LeftToeBase_End", "RightToeBase_End"]
        .map(|toe| compute_joint_track(&clip, toe)[60].position / 100.0);
    let take = Take::new("racket", clip, &Hints::default()).unwrap();
    let centre_of_mass = MassDistribution::from_body_model(&take.body_model())
        .compute_centre_of_mass(take.clip.skeleton(), take.clip.pose(60));
    assert!(
        (right.x - 0.01..left.x).contains(&centre_of_mass.x) && centre_of_mass.z < right.z + 0.01,
        "{centre_of_mass}"
    );
}

#[test]
fn arguments_and_edits_file_give_same_result() {
    let scratch = ScratchDirectory::new();
    let edits_toml = "[[pin]]\njoint = 'LeftHand'\nat = '1.5s'\nposition = [30, 130, 220]\nturn = [0, 0, 20]\n\
                [[hold]]\njoint = 'RightHand'\nat = '100f..105f'";
    scratch.write("edits.toml", edits_toml);
    scratch.run_ok("adjust data/walk.bvh --edits edits.toml --radius 20f -o a.bvh");
    let constraints = "--pin LeftHand@45f=30,1.3m,220 --turn lefthand@45f=0,0,20 --hold RightHand@100f..105f";
    scratch.run_ok(&format!("adjust data/walk.bvh {constraints} --radius 20f -o b.bvh"));
    assert!(measure_max_distance(&scratch.load_clip("a.bvh"), &scratch.load_clip("b.bvh")) < 0.01);
    assert!(
        (compute_joint_track(&scratch.load_clip("b.bvh"), "LeftHand")[45].position
            - Vec3::new(30.0, 130.0, 220.0))
        .norm()
            < 0.01
    );
}

#[test]
fn unsatisfied_constraint_warns_and_writes_clip() {
    let scratch = ScratchDirectory::new();
    let output = scratch.run("adjust data/walk.bvh --move Head@45f=0,100,0 -o out.bvh");
    assert!(output.exit_code == 0 && output.stderr.contains("move Head@45f: residual 9"), "{output:?}");
    assert!(output.stdout.contains("0 of 1 constraints met") && scratch.path("out.bvh").exists());
}

#[test]
fn errors_report_argument_or_line() {
    let scratch = ScratchDirectory::new();
    let valid_pin = "[[pin]]\njoint = 'Head'\nat = '1s'\nmove = [0, -1, 0]\n";
    scratch.write("good.toml", valid_pin);
    let error = scratch.run_err("adjust data/walk.bvh --edits good.toml --pin RihgtHand@1s=0,0,0 -o out.bvh");
    assert!(error.contains("--pin RihgtHand@1s: ") && error.contains("names are RightHand"), "{error}");
    for (invalid_pin, expected_location, expected_message) in [
        (valid_pin.replace("Head", "Haed"), "bad.toml:6", "names are Head"),
        (valid_pin.replace("1s", "9s"), "bad.toml:7", "outside the clip"),
        (valid_pin.replace("move", "mvoe"), "bad.toml:8", "unknown field `mvoe`"),
        (valid_pin.replace("-1, ", ""), "bad.toml:8", "three lengths"),
        (format!("{valid_pin}weight = 0"), "bad.toml:9", "invalid weight"),
    ] {
        scratch.write("bad.toml", format!("{valid_pin}{invalid_pin}"));
        let error = scratch.run_err("adjust data/walk.bvh --edits bad.toml -o out.bvh");
        assert!(error.contains(expected_location) && error.contains(expected_message), "{error}");
    }
    scratch.write(
        "keys.toml",
        format!("clip = {:?}\n[[key]]\nat = 0\nangles.Nek = [0, 0, 0]", resolve_data_path("stand.bvh")),
    );
    let error = scratch.run_err("keys keys.toml -o out.bvh");
    assert!(error.contains("keys.toml:4") && error.contains("names are Neck"), "{error}");
    assert!(!scratch.path("out.bvh").exists());
}

#[test]
fn keys_example_interpolates_keyframes_without_footskate() {
    let scratch = ScratchDirectory::new();
    assert_eq!(
        scratch.run_json("keys data/examples/pick-up.toml -o out.bvh")["misses"],
        serde_json::json!([])
    );
    let clip = scratch.load_clip("out.bvh");
    assert_eq!(clip.frame_count(), 136);
    assert!(
        (compute_joint_track(&clip, "RightHand")[33].position - Vec3::new(-22.0, 24.0, 42.0)).norm() < 0.01
    );
    assert!(
        measure_max_distance(&clip.slice(105..106), &load_sample(&scratch, "wave.bvh").slice(60..61)) < 0.01
    );
    assert!(
        ["LeftToeBase", "RightFoot"]
            .iter()
            .all(|foot| measure_max_displacement(&compute_joint_track(&clip, foot)) < 0.2)
    );
}

#[test]
fn slow_motion_example_plays_middle_at_quarter_speed() {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("keys data/examples/slow-motion.toml -o out.bvh");
    let (slowed, source) = (
        compute_joint_track(&scratch.load_clip("out.bvh"), "Hips"),
        compute_joint_track(&load_sample(&scratch, "run.bvh"), "Hips"),
    );
    let mean_speed = |track: &[Transform]| measure_max_displacement(track) / (track.len() - 1) as f32;
    let middle = &slowed[slowed.len() / 3..slowed.len() * 2 / 3];
    assert!(
        (mean_speed(middle) / mean_speed(&source) - 0.25).abs() < 0.01
            && (measure_max_displacement(&slowed) - measure_max_displacement(&source)).abs() < 0.01
    );
}

#[test]
fn keys_retimes_clip_directly_and_never_overwrites_input() {
    let scratch = ScratchDirectory::new();
    assert_eq!(scratch.run_json("keys data/walk.bvh --ease in-out --duration 2s -o a.bvh")["frames"], 61);
    scratch.write("again.toml", "clip = 'a.bvh'\nretime.ease = 2");
    assert!(scratch.run_err("keys again.toml -o a.bvh").contains("never writes over"));
}
