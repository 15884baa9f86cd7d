use gambol_motion::math::{angle_between, project_to_ground, to_rotation_vector};
use gambol_motion::{Axis, CoordinateSystem, Frames, Hints, Quat, Unit, Vec3};

use super::*;
use crate::gait::{self, Sample};
use crate::ik::MassDistribution;
use crate::ik::tests::{create_take, find_joint};
use crate::two_bone::TwoBone;

fn try_adjust(take: &Take, edits: &str) -> Result<AdjustResult, SettingError> {
    adjust(take, &Contacts::detect(&take.clip, &take.rig), &toml::from_str(edits).unwrap())
}

/// A source take and its adjusted result.
struct AdjustCase {
    source: Take,
    result: AdjustResult,
    before: Frames<Vec3>,
    after: Frames<Vec3>,
}

impl AdjustCase {
    fn new(source: Take, edits: &str) -> Self {
        let result = try_adjust(&source, edits).unwrap();
        Self { before: source.clip.positions(), after: result.take.clip.positions(), source, result }
    }

    /// Adjusts `source` and asserts that every constraint is satisfied.
    #[track_caller]
    fn assert_satisfied(source: Sample, edits: &str) -> Self {
        let case = Self::new(create_take(source), edits);
        assert!(
            case.result.constraints.iter().all(|constraint| constraint.is_satisfied),
            "{:?}",
            case.result.constraints
        );
        case
    }

    fn compute_offset(&self, name: &str, frame: usize) -> Vec3 {
        let joint = find_joint(&self.source, name);
        self.after[frame][joint] - self.before[frame][joint]
    }

    fn compute_max_offset(&self, names: &[&str]) -> f32 {
        let offsets = names
            .iter()
            .flat_map(|name| (0..self.before.len()).map(|frame| self.compute_offset(name, frame).norm()));
        offsets.fold(0.0, f32::max)
    }

    fn compute_world_rotation(&self, name: &str, frame: usize) -> Quat {
        let clip = &self.result.take.clip;
        clip.skeleton().compute_world_transform(clip.pose(frame), find_joint(&self.source, name)).rotation
    }

    #[track_caller]
    fn assert_hinges_valid(&self) {
        let (source, result) = (&self.source.clip, &self.result.take.clip);
        for limb in &self.source.rig.limbs {
            for (before, after) in source.poses().zip(result.poses()) {
                let delta = to_rotation_vector(
                    before.rotations[limb.middle].inverse() * after.rotations[limb.middle],
                );
                assert!(delta.cross(&Vec3::from(limb.hinge_axis)).norm() < 1e-4);
                assert!((0.0..2.7).contains(&TwoBone::from_pose(source.skeleton(), limb, after).bend));
            }
        }
    }
}

const FOOT_JOINTS: [&str; 4] = ["LeftFoot", "LeftToeBase_End", "RightFoot", "RightToeBase_End"];
const HAND_PIN_TOML: &str = "pin = [{ joint = 'RightHand', at = '60f', move = [10, 25, 10] }]";

#[test]
fn hand_pin_displaces_arm_more_than_spine() {
    let case = AdjustCase::assert_satisfied(Sample::Walk, HAND_PIN_TOML);
    assert!((case.compute_offset("RightHand", 60) - Vec3::new(0.1, 0.25, 0.1)).norm() < 5e-5);
    assert!(
        (0.003..0.04).contains(&case.compute_offset("Neck", 60).norm()),
        "{}",
        case.compute_offset("Neck", 60)
    );
    assert!(case.compute_max_offset(&["Hips"]) < 0.02 && case.compute_max_offset(&FOOT_JOINTS) < 0.001);
    case.assert_hinges_valid();
}

#[test]
fn displacement_is_smooth_and_zero_outside_radius() {
    let case = AdjustCase::assert_satisfied(Sample::Walk, HAND_PIN_TOML);
    let (source, result) = (&case.source.clip, &case.result.take.clip);
    assert!((0..=42).chain(78..source.frame_count()).all(|frame| source.pose(frame) == result.pose(frame)));
    let offset = |frame| case.compute_offset("RightHand", frame);
    let acceleration = |frame| (offset(frame - 1) - 2.0 * offset(frame) + offset(frame + 1)).norm() * 900.0;
    assert!((40..80).all(|frame| acceleration(frame) < 15.0) && offset(43).norm() < 0.003);
}

/// Adds jitter about the local `axis` of the right upper arm in a walk. Returns the wrist's mean acceleration
/// in m/s², before and after adjustment.
fn measure_wrist_jitter(axis: Vec3) -> [f32; 2] {
    let mut noisy_take = create_take(Sample::Walk);
    let [arm, elbow, hand] =
        ["RightArm", "RightForeArm", "RightHand"].map(|name| find_joint(&noisy_take, name));
    for (frame, pose) in noisy_take.clip.poses_mut().enumerate() {
        pose.rotations[arm] *= Quat::from_scaled_axis(axis * [0.0, 1.0, 0.0, -1.0][frame % 4]);
        pose.rotations[elbow] = gambol_motion::math::rotation_from_yaw(0.1);
    }
    let case = AdjustCase::new(noisy_take, HAND_PIN_TOML);
    assert!(case.result.constraints[0].distance.unwrap() < 5e-5);
    [case.before, case.after].map(|positions| {
        let second_difference = |frame: usize| {
            (positions[frame - 1][hand] - 2.0 * positions[frame][hand] + positions[frame + 1][hand]).norm()
        };
        (52..68).map(second_difference).sum::<f32>() * 900.0 / 16.0
    })
}

#[test]
fn captured_detail_is_preserved() {
    let [captured, adjusted] = measure_wrist_jitter(Vec3::y() * 0.06);
    assert!(captured > 25.0 && (adjusted / captured - 1.0).abs() < 0.2, "{captured} {adjusted}");
}

#[test]
fn bending_arm_does_not_expose_twist_noise() {
    // With the elbow bent, this twist noise would accelerate the wrist by 45 m/s².
    let [captured, adjusted] = measure_wrist_jitter(Vec3::x() * 0.2);
    assert!(adjusted < captured + 10.0, "{captured} {adjusted}");
}

#[test]
fn low_pin_bends_knees_without_moving_feet() {
    let case = AdjustCase::assert_satisfied(
        Sample::Stand,
        "radius = '1s'\npin = [{ joint = 'RightHand', at = '3s', position = [-15, 25, 35] }]",
    );
    assert!(case.compute_offset("Hips", 90).y < -0.1 && case.compute_max_offset(&FOOT_JOINTS) < 0.002);
    case.assert_hinges_valid();
}

#[test]
fn unreachable_pin_reports_residual_without_moving_feet() {
    let case = AdjustCase::new(
        create_take(Sample::Walk),
        "pin = [{ joint = 'LeftHand', at = '60f', move = [0, 300, 0] }]",
    );
    let (constraint, offset) = (case.result.constraints[0], case.compute_offset("LeftHand", 60));
    assert!(!constraint.is_satisfied && constraint.frame == 60 && offset.y > 1.0);
    assert!((constraint.distance.unwrap() - (offset - Vec3::y() * 3.0).norm()).abs() < 1e-4);
    assert!(case.compute_max_offset(&FOOT_JOINTS) < 0.005, "{}", case.compute_max_offset(&FOOT_JOINTS));
    case.assert_hinges_valid();
}

#[test]
fn local_point_reaches_position_and_rotation_over_interval() {
    let pin = "joint = 'RightHand', point = [-50, 0, 0], at = '2s..3s', position = [-40, 140, 90], rotation = [0, 90, 0]";
    let case = AdjustCase::assert_satisfied(Sample::Stand, &format!("pin = [{{ {pin} }}]"));
    for frame in 60..=90 {
        let hand = case.after[frame][find_joint(&case.source, "RightHand")];
        assert!((hand - Vec3::new(-0.4, 1.4, 0.4)).norm() < 0.002);
        assert!(
            angle_between(
                case.compute_world_rotation("RightHand", frame),
                gambol_motion::math::rotation_from_yaw(90f32.to_radians())
            ) < 0.005
        );
    }
}

#[test]
fn held_hand_is_stationary_during_walk() {
    let hold = "hold = [{ joint = 'RightHand', at = '54f..64f', keep = 'position' }]";
    for (edits, anchor) in [(hold.to_owned(), 54), (format!("{hold}\n{HAND_PIN_TOML}"), 60)] {
        let case = AdjustCase::assert_satisfied(Sample::Walk, &edits);
        let hand = find_joint(&case.source, "RightHand");
        let expected =
            case.before[anchor][hand] + if anchor == 60 { Vec3::new(0.1, 0.25, 0.1) } else { Vec3::zeros() };
        assert!((54..=64).all(|frame| (case.after[frame][hand] - expected).norm() < 0.002));
        assert!(case.compute_max_offset(&FOOT_JOINTS) < 0.002);
    }
}

#[test]
fn lowering_pelvis_preserves_foot_trajectories_unless_feet_are_free() {
    let crouch = "pin = [{ joint = 'Hips', at = '2s..4s', move = [0, -15, 0] }]";
    let case = AdjustCase::assert_satisfied(Sample::Walk, crouch);
    assert!(case.compute_max_offset(&FOOT_JOINTS) < 0.002, "{}", case.compute_max_offset(&FOOT_JOINTS));
    case.assert_hinges_valid();
    assert!(
        (AdjustCase::assert_satisfied(Sample::Walk, &format!("feet = 'free'\n{crouch}"))
            .compute_offset("LeftFoot", 90)
            .y
            + 0.15)
            .abs()
            < 0.002
    );

    let planted = AdjustCase::assert_satisfied(Sample::Walk, &format!("feet = 'planted'\n{crouch}"));
    let stances = Contacts::detect(&planted.source.clip, &planted.source.rig).stances(0);
    assert!(
        stances.into_iter().flatten().all(|frame| planted.compute_offset("LeftFoot", frame).norm() < 0.002)
    );
    assert!(planted.compute_max_offset(&["LeftFoot"]) > 0.005);
}

#[test]
fn stiff_joint_reaches_rotation_at_interval_bounds() {
    for radius in ["0.4s", "1.5s"] {
        let edits =
            format!("radius = '{radius}'\npin = [{{ joint = 'Hips', at = '2s..3s', turn = [0, 30, 0] }}]");
        assert!(AdjustCase::assert_satisfied(Sample::Walk, &edits).compute_max_offset(&FOOT_JOINTS) < 0.002);
    }
}

#[test]
fn pinning_planted_foot_moves_whole_footprint() {
    let walk = create_take(Sample::Walk);
    let stances = Contacts::detect(&walk.clip, &walk.rig).stances(0);
    let middle = stances[2].start.midpoint(stances[2].end);
    let case = AdjustCase::assert_satisfied(
        Sample::Walk,
        &format!("radius = '1s'\npin = [{{ joint = 'LeftFoot', at = '{middle}f', move = [12, 0, 0] }}]"),
    );
    for (index, stance) in stances.into_iter().enumerate() {
        let expected = Vec3::x() * if index == 2 { 0.12 } else { 0.0 };
        for (frame, name) in stance.flat_map(|frame| [(frame, "LeftFoot"), (frame, "LeftToeBase")]) {
            assert!(
                (case.compute_offset(name, frame) - expected).norm() < 0.003,
                "{name} at {frame}: {}",
                case.compute_offset(name, frame)
            );
        }
    }
    assert!(case.compute_max_offset(&FOOT_JOINTS[2..]) < 0.002 && case.result.feet[0].slide == 0.0);
}

#[test]
fn moving_foot_without_step_reports_slide() {
    let case = AdjustCase::assert_satisfied(
        Sample::Stand,
        "pin = [{ joint = 'LeftFoot', at = '3s', move = [12, 0, 0] }]",
    );
    assert!((case.result.feet[0].slide - 0.12).abs() < 1e-4);
}

#[test]
fn balance_shifts_centre_of_mass_to_support_foot() {
    let lift = "pin = [{ joint = 'LeftFoot', at = '3s..4s', move = [0, 30, 20] }]";
    let lateral_error = |edits: &str| {
        let AdjustCase { result: AdjustResult { take, .. }, after, .. } =
            AdjustCase::assert_satisfied(Sample::Stand, edits);
        let centre = MassDistribution::from_body_model(&take.body_model())
            .compute_centre_of_mass(take.clip.skeleton(), take.clip.pose(105));
        let [ankle, toe] =
            ["RightFoot", "RightToeBase"].map(|name| project_to_ground(after[105][find_joint(&take, name)]));
        (project_to_ground(centre) - ankle).perp(&(toe - ankle).normalize()).abs()
    };
    assert!(
        lateral_error(lift) > 0.05
            && lateral_error(&format!("{lift}\nbalance = [{{ at = '3s..4s' }}]")) < 0.012
    );
}

#[test]
fn pin_radius_applies_inside_longer_constraint() {
    let case = AdjustCase::assert_satisfied(
        Sample::Stand,
        &format!("{HAND_PIN_TOML}\nhold = [{{ joint = 'LeftFoot' }}]"),
    );
    let arm = find_joint(&case.source, "RightArm");
    let delta = |frame: usize| {
        angle_between(case.source.clip.rotations()[frame][arm], case.result.take.clip.rotations()[frame][arm])
    };
    assert!(delta(60) > 0.1 && (0..36).chain(84..200).all(|frame| delta(frame) < 0.002));
}

#[test]
fn joint_settings_lock_and_limit_joints() {
    let joints = "joint = [{ name = 'Spine', locked = true }, { name = 'RightArm', hinge = 'y', range = [-180, 180] }]";
    let case = AdjustCase::new(create_take(Sample::Walk), &format!("{HAND_PIN_TOML}\n{joints}"));
    let delta = |name| {
        let [before, after] =
            [&case.source, &case.result.take].map(|take| take.clip.rotations()[60][find_joint(take, name)]);
        to_rotation_vector(before.inverse() * after)
    };
    assert!(
        delta("Spine").norm() < 1e-6
            && delta("RightArm").xz().norm() < 1e-5
            && delta("RightArm").y.abs() > 0.01
    );
}

#[test]
fn targets_use_file_coordinate_system() {
    let mut clip = Sample::Walk.clip();
    clip.convert_coordinate_system(
        gait::COORDINATE_SYSTEM,
        CoordinateSystem { unit: Unit::Metre, up: Axis::Z },
    );
    let z_up = Take::new("z-up", clip, &Hints::default()).unwrap();
    let z_up_case = AdjustCase::new(
        z_up,
        "pin = [{ joint = 'RightHand', at = '2s', move = [0.1, -0.1, '25cm'], turn = [0, 0, 30] }]",
    );
    let y_up_case =
        AdjustCase::assert_satisfied(Sample::Walk, &HAND_PIN_TOML.replace(" }", ", turn = [0, 30, 0] }"));
    assert!(
        z_up_case.after.as_flat().iter().zip(y_up_case.after.as_flat()).all(|(a, b)| (a - b).norm() < 1e-3)
    );
}

#[test]
fn rest_frame_is_counted_and_unchanged() {
    let mut clip = Sample::Walk.clip();
    let rest = clip.skeleton().rest_pose().to_pose();
    clip.pose_mut(0).copy_from(rest.view());
    let take = Take::new("rest", clip, &Hints::default()).unwrap();
    assert!(try_adjust(&take, &HAND_PIN_TOML.replace("60f", "0f")).is_err());
    let case = AdjustCase::new(take, &HAND_PIN_TOML.replace("60f", "3f"));
    assert_eq!(case.result.take.clip.pose(0), case.source.clip.pose(0));
    assert!((case.compute_offset("RightHand", 3).y - 0.25).abs() < 1e-4);
}

#[test]
fn supports_extreme_radii_and_short_clips() {
    for (frame_count, radius) in [(1, "0.6s"), (2, "1ms"), (40, "1f"), (40, "2.5f"), (40, "60min")] {
        let walk = create_take(Sample::Walk);
        let edits = format!(
            "radius = '{radius}'\n{}",
            HAND_PIN_TOML.replace("60f", &format!("{}f", frame_count - 1))
        );
        let case = AdjustCase::new(walk.with_clip(walk.clip.slice(0..frame_count)), &edits);
        assert!(
            (case.compute_offset("RightHand", frame_count - 1).y - 0.25).abs() < 1e-4,
            "{frame_count} frames, {radius}"
        );
        assert!(case.compute_max_offset(&FOOT_JOINTS) < 0.002, "{frame_count} frames, {radius}");
    }
}

#[test]
fn errors_report_key_path() {
    let take = create_take(Sample::Walk);
    for (edits, key, expected_text) in [
        (HAND_PIN_TOML.replace("Right", "Rihgt"), "pin.0.joint", "nearest names are RightHand"),
        (HAND_PIN_TOML.replace("60f", "7s"), "pin.0.at", "outside the clip"),
        (HAND_PIN_TOML.replace("60f", "9f..3f"), "pin.0.at", "ends before"),
        (HAND_PIN_TOML.replace(" }", ", weight = -1 }"), "pin.0.weight", "invalid weight"),
        (HAND_PIN_TOML.replace(" }", ", weight = nan }"), "pin.0.weight", "invalid weight"),
        (HAND_PIN_TOML.replace(" }", ", position = [0, 0, 0] }"), "pin.0.move", "mutually exclusive"),
        (HAND_PIN_TOML.replace("25", "1e30"), "pin.0.move", "invalid distance"),
        (HAND_PIN_TOML.replace("move", "point"), "pin.0", "has no target"),
        (format!("radius = 0\n{HAND_PIN_TOML}"), "radius", "invalid radius"),
        (format!("{HAND_PIN_TOML}\njoint = [{{ name = 'Head', range = [0, 1] }}]"), "joint.0.range", "hinge"),
        ("hold = [{ joint = 'Head' }, { joint = 'Head', at = '3f' }]".into(), "hold.1.at", "interval"),
        (String::new(), "", "no constraints"),
    ] {
        let error = try_adjust(&take, &edits).unwrap_err();
        assert!(
            error.key.join(".") == key && error.to_string().contains(expected_text),
            "{edits}: {error:?}"
        );
    }
}
