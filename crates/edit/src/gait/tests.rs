use std::ops::RangeInclusive;

use gambol_motion::math::{angle_between, project_to_ground, wrap_angle};
use gambol_motion::{Contacts, Hints, Take, Vec3};
use rand::{RngExt, SeedableRng};

use super::body::HEEL_OFFSET;
use super::*;

const FRAME_RATE: f64 = 120.0;

fn generate_take(gait: &Gait) -> Take {
    Take::new("gait", Gait { frame_rate: FRAME_RATE, ..gait.clone() }.clip().unwrap(), &Hints::default())
        .unwrap()
}

fn generate_steady_take(speed: f32) -> Take {
    generate_take(&Gait::new([Stage::moving(speed, 6.0)]))
}

/// Computes the world position on every frame of `point`, given in the local space of `joint`.
fn compute_point_track(take: &Take, joint: &str, point: Vec3) -> Vec<Vec3> {
    let joint = take.clip.skeleton().find(joint).unwrap();
    take.clip.compute_joint_transforms(&[joint]).column(0).map(|joint| joint.transform_point(point)).collect()
}

/// Computes the tracks of the heel and the toe tip.
fn compute_sole_tracks(take: &Take, side: &str) -> [Vec<Vec3>; 2] {
    [
        compute_point_track(take, &format!("{side}Foot"), HEEL_OFFSET),
        compute_point_track(take, &format!("{side}ToeBase_End"), Vec3::zeros()),
    ]
}

fn detect_ground_contact(take: &Take, side: &str) -> Vec<bool> {
    let [heel, tip] = compute_sole_tracks(take, side);
    heel.iter().zip(tip).map(|(heel, tip)| heel.y.min(tip.y) < 2e-4).collect()
}

fn compute_true_fraction(flags: impl ExactSizeIterator<Item = bool>) -> f32 {
    let count = flags.len() as f32;
    flags.filter(|&flag| flag).count() as f32 / count
}

fn find_min_max(values: impl Iterator<Item = f32>) -> (f32, f32) {
    values.fold((f32::MAX, f32::MIN), |(min, max), value| (min.min(value), max.max(value)))
}

fn measure_knee_range(take: &Take) -> (f32, f32) {
    let knee = take.clip.skeleton().find("LeftLeg").unwrap();
    find_min_max(take.clip.rotations().column(knee).map(|rotation| rotation.angle().to_degrees()))
}

fn measure_steps_per_minute(take: &Take) -> f64 {
    let contact = detect_ground_contact(take, "Left");
    let strikes: Vec<usize> =
        (1..contact.len()).filter(|&frame| contact[frame] && !contact[frame - 1]).collect();
    120.0 * FRAME_RATE * (strikes.len() - 1) as f64 / (strikes[strikes.len() - 1] - strikes[0]) as f64
}

#[track_caller]
fn assert_within<T: PartialOrd + std::fmt::Debug>(value: T, range: RangeInclusive<T>) {
    assert!(range.contains(&value), "{value:?} is not in {range:?}");
}

#[test]
fn walk_parameters_are_in_adult_range() {
    let walk = generate_steady_take(1.3);
    assert_within(measure_steps_per_minute(&walk), 105.0..=118.0);
    assert_within(compute_true_fraction(detect_ground_contact(&walk, "Left").into_iter()), 0.58..=0.64);
    let (min_flexion, max_flexion) = measure_knee_range(&walk);
    assert_within(min_flexion, 1.0..=8.0);
    assert_within(max_flexion, 58.0..=70.0);
    let hips = compute_point_track(&walk, "Hips", Vec3::zeros());
    for axis in [0, 1] {
        let (min, max) = find_min_max(hips.iter().map(|hips| hips[axis]));
        assert_within(max - min, 0.025..=0.055);
    }
}

#[test]
fn only_run_has_flight_phase() {
    let flight_fraction = |take: &Take| {
        compute_true_fraction(
            detect_ground_contact(take, "Left")
                .into_iter()
                .zip(detect_ground_contact(take, "Right"))
                .map(|(a, b)| !a && !b),
        )
    };
    let run = generate_steady_take(3.0);
    assert_within(flight_fraction(&run), 0.2..=0.4);
    assert_within(measure_steps_per_minute(&run), 155.0..=175.0);
    assert_within(measure_knee_range(&run).1, 90.0..=115.0);
    assert_eq!(flight_fraction(&generate_steady_take(1.8)), 0.0);
}

#[test]
fn arms_swing_in_antiphase_to_legs() {
    for take in [generate_steady_take(1.3), generate_steady_take(3.0)] {
        let forward_offsets =
            |left, right| {
                let pairs = compute_point_track(&take, left, Vec3::zeros())
                    .into_iter()
                    .zip(compute_point_track(&take, right, Vec3::zeros()));
                nalgebra::DVector::from_vec(pairs.map(|(left, right)| left.z - right.z).collect()).normalize()
            };
        assert_within(
            forward_offsets("LeftLeg", "RightLeg").dot(&forward_offsets("LeftForeArm", "RightForeArm")),
            -1.0..=-0.8,
        );
    }
}

#[test]
fn speed_and_turn_rate_match_stages() {
    let hips = compute_point_track(&generate_steady_take(2.5), "Hips", Vec3::zeros());
    assert_within(hips[hips.len() - 1].z, 14.95..=15.05);

    let quarter_turn = generate_take(&Gait::new([
        Stage::standing(1.0),
        Stage::moving(1.0, 3.0).turning(30.0),
        Stage::standing(4.0),
    ]));
    let final_root = quarter_turn.rig.compute_root_transform(
        quarter_turn.clip.skeleton(),
        quarter_turn.clip.pose(quarter_turn.clip.frame_count() - 1),
    );
    assert_within(wrap_angle(final_root.yaw as f32).to_degrees(), 87.0..=93.0);
    assert!(final_root.x > 1.0, "a left turn must end at positive X");
}

#[test]
fn stop_ends_in_standing_pose() {
    let (stop, stand) = (Sample::Stop.clip(), Sample::Stand.clip());
    let last_frame = stop.frame_count() - 1;
    for (joint, (&a, &b)) in
        stop.pose(last_frame).rotations.iter().zip(stand.pose(last_frame).rotations).enumerate()
    {
        assert!(angle_between(a, b) < 0.02, "{}", stop.skeleton().name(joint));
    }
}

#[test]
fn rig_analysis_detects_grounded_biped_in_every_sample() {
    for sample in Sample::ALL {
        let take = Take::new(sample.name(), sample.clip(), &Hints::default()).unwrap();
        assert_eq!((take.space, take.rig.limbs.len(), take.has_rest_frame), (COORDINATE_SYSTEM, 4, false));
        let contacts = Contacts::detect(&take.clip, &take.rig);
        assert!(
            compute_true_fraction((0..contacts.frame_count()).map(|frame| contacts.bitmask(frame) != 0))
                > 0.5,
            "{sample:?}"
        );
    }
}

/// Asserts that there is no footskate, floor penetration or discontinuity.
fn assert_no_artifacts(gait: &Gait) {
    let take = generate_take(gait);
    for point in ["Left", "Right"].into_iter().flat_map(|side| compute_sole_tracks(&take, side)) {
        for (frame, pair) in point.windows(2).enumerate() {
            assert!(pair[0].y > -1e-3, "{} m of floor penetration at frame {frame} of {gait:?}", -pair[0].y);
            let footskate = project_to_ground(pair[1] - pair[0]).norm();
            let is_planted = pair[0].y.max(pair[1].y) < 2e-5;
            assert!(
                !is_planted || footskate < 1e-3,
                "{footskate} m of footskate at frame {frame} of {gait:?}"
            );
        }
    }
    let points = take.clip.positions();
    for frame in 1..points.len() - 1 {
        for joint in 0..points.width() {
            let second_difference =
                (points[frame - 1][joint] + points[frame + 1][joint] - 2.0 * points[frame][joint]).norm();
            assert!(
                second_difference < 0.04,
                "{} has a second difference of {second_difference} m at frame {frame} of {gait:?}",
                take.clip.skeleton().name(joint)
            );
        }
    }
}

#[test]
fn samples_and_styles_have_no_artifacts() {
    Sample::ALL.into_iter().for_each(|sample| assert_no_artifacts(&sample.gait()));
    let stages = [0.0, 0.7, 1.7, 6.0, 0.0].map(|speed| Stage::moving(speed, 4.0));
    Style::PRESETS
        .into_iter()
        .for_each(|(_, style)| assert_no_artifacts(&Gait { style, ..Gait::new(stages) }));
}

#[test]
fn random_stage_sequences_have_no_artifacts() {
    let mut rng = rand_pcg::Pcg32::seed_from_u64(1);
    for _ in 0..40 {
        let stages = [(); 4].map(|()| {
            let speed = rng.random_range(-2.0..5.0_f32).max(0.0);
            let turn_rate = rng.random_range(-1.0..1.0) * (220.0 / speed).min(120.0);
            Stage::moving(speed, rng.random_range(0.0..3.0)).turning(if rng.random() {
                turn_rate
            } else {
                0.0
            })
        });
        assert_no_artifacts(&Gait::new(stages));
    }
}

#[test]
fn out_of_range_stages_are_rejected() {
    let error_message = |stages: &[Stage]| Gait::new(stages).clip().unwrap_err().to_string();
    assert!(error_message(&[]).contains("number of stages"));
    assert!(error_message(&[Stage::moving(f32::NAN, 1.0)]).contains("speed"));
    assert!(error_message(&[Stage::standing(3000.0); 2]).contains("total duration"));
    assert!(error_message(&[Stage::moving(5.0, 1.0).turning(-90.0)]).ends_with("limit the turn rate to 45"));
    assert_eq!(Gait::new([Stage::standing(0.0)]).clip().unwrap().frame_count(), 1);
}
