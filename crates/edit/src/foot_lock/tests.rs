//! Tests of contact detection, floor detection and the foot lock, on generated motion with exact contacts.

use gambol_motion::math::{angle_between, project_to_ground, rotation_from_yaw};
use gambol_motion::{Floor, Quat, Take};

use super::*;
use crate::clean::fixtures::*;
use crate::gait::Sample;

fn generate_skating_take(sample: Sample, frame_rate: f64) -> (Take, Contacts) {
    let mut take = generate_take(sample, frame_rate);
    add_footskate(&mut take, 0.1);
    let contacts = Contacts::detect(&take.clip, &take.rig);
    (take, contacts)
}

fn lock_take(take: &Take, contacts: &Contacts, options: &FootLockOptions) -> Take {
    let mut locked = take.clone();
    lock_feet(&mut locked.clip, &take.rig, contacts, options);
    locked
}

fn compute_max_acceleration(take: &Take) -> f32 {
    compute_peak_accelerations(&take.clip).into_iter().fold(0.0, f32::max)
}

#[test]
fn contacts_match_stationary_foot_points_despite_footskate() {
    for (sample, frame_rate) in [(Sample::Walk, 30.0), (Sample::TurnLeft, 120.0), (Sample::Run, 60.0)] {
        let (original, (_, detected)) =
            (generate_take(sample, frame_rate), generate_skating_take(sample, frame_rate));
        for (foot, leg) in original.rig.legs().enumerate() {
            let points = original.clip.compute_joint_positions(&leg.extremity);
            let steps_at = |frame: usize| {
                points[frame].iter().zip(&points[frame - 1]).map(|(to, from)| (to - from).norm())
            };
            let min_speed_at =
                |frame: usize| steps_at(frame).fold(f32::INFINITY, f32::min) * frame_rate as f32;
            let margin = original.clip.seconds_to_frames(0.05);
            for frame in 1 + margin..points.len() - margin {
                let is_planted = detected.is_planted(frame - 1, foot) && detected.is_planted(frame, foot);
                let is_still =
                    (frame - margin..=frame + margin).all(|neighbour| min_speed_at(neighbour) < 0.005);
                assert!(
                    if is_planted { min_speed_at(frame) < 1.5 } else { !is_still },
                    "{sample:?} at frame {frame}"
                );
            }
        }
        let has_flight_phase = (0..detected.frame_count()).any(|frame| detected.bitmask(frame) == 0);
        assert_eq!(has_flight_phase, sample == Sample::Run);
    }
}

#[test]
fn jump_apex_is_not_a_contact() {
    let mut jump = generate_take(Sample::Stand, 60.0);
    translate_root(&mut jump, |frame, _| {
        Vec3::y() * (0.4 - 4.9 * ((frame as f32 - 200.0) / 60.0).powi(2)).max(0.0)
    });
    let contacts = Contacts::detect(&jump.clip, &jump.rig);
    assert!((186..215).all(|frame| contacts.bitmask(frame) == 0));
    assert!((0..180).chain(220..480).all(|frame| contacts.bitmask(frame) == 3));
}

#[test]
fn floor_is_lowest_level_regardless_of_contact_duration() {
    let detect_floor =
        |take: &Take| Floor::detect(&take.clip, &take.rig, &Contacts::detect(&take.clip, &take.rig));
    let mut stand = generate_take(Sample::Stand, 30.0);
    let initial_floor = detect_floor(&stand);
    assert_eq!(initial_floor.compute_height_correction(&stand.rig), 0.0);
    translate_root(&mut stand, |frame, _| Vec3::y() * if frame < 230 { 1.0 } else { 0.8 });
    assert!((detect_floor(&stand).sole_height - initial_floor.sole_height - 0.8).abs() < 0.002);
    assert!((detect_floor(&stand).compute_height_correction(&stand.rig) + 0.8).abs() < 0.03);
}

#[test]
fn floor_of_lying_body_is_detected_from_torso() {
    let mut lying = generate_take(Sample::Stand, 30.0);
    for pose in lying.clip.poses_mut() {
        pose.rotations[0] = Quat::from_scaled_axis(Vec3::x() * -1.8);
        pose.translations[0].y = 0.17;
    }
    assert!(compute_sole_heights(&lying)[0] > 0.2);
    let floor = Floor::detect(&lying.clip, &lying.rig, &Contacts::detect(&lying.clip, &lying.rig));
    assert_eq!(floor.compute_height_correction(&lying.rig), 0.0);
}

#[test]
fn floor_is_observed_only_under_a_body_that_stands_or_steps() {
    let is_floor_observed = |take: &Take| {
        Floor::detect(&take.clip, &take.rig, &Contacts::detect(&take.clip, &take.rig)).is_observed
    };
    for sample in Sample::ALL {
        assert!(is_floor_observed(&generate_take(sample, 30.0)), "{sample:?}");
    }
    for take in generate_unsupported_takes() {
        assert!(!is_floor_observed(&take), "{}", take.name);
    }
}

#[test]
fn footskate_is_removed_smoothly_changing_only_legs_and_root_height() {
    for (sample, frame_rate) in [(Sample::Walk, 30.0), (Sample::TurnRight, 60.0), (Sample::Stop, 120.0)] {
        let (take, contacts) = generate_skating_take(sample, frame_rate);
        let result = lock_take(&take, &contacts, &FootLockOptions::default());
        assert!(
            measure_slide_speed(&result) < 0.03 * measure_slide_speed(&take),
            "{sample:?}: {} of {}",
            measure_slide_speed(&result),
            measure_slide_speed(&take)
        );
        assert!(compute_max_distance(&result.clip, &take.clip) < 0.1);
        let [after, before] = [&result, &take]
            .map(|take| compute_max_acceleration(&take.with_clip(take.clip.resample(30.0).unwrap())));
        assert!(after < 1.3 * before, "{sample:?}: {after} after locking, {before} before");

        let is_leg =
            |joint: usize| take.rig.legs().any(|leg| take.clip.skeleton().is_descendant_of(joint, leg.upper));
        for (after, before) in result.clip.poses().zip(take.clip.poses()) {
            assert_eq!(after.translations[1..], before.translations[1..], "a non-root translation changed");
            assert_eq!(project_to_ground(after.translations[0]), project_to_ground(before.translations[0]));
            assert!(
                (0..after.rotations.len())
                    .all(|joint| is_leg(joint) || after.rotations[joint] == before.rotations[joint])
            );
        }
    }
}

#[test]
fn penetration_is_removed_without_raising_root() {
    let (walk, contacts) = generate_skating_take(Sample::Walk, 30.0);
    let result =
        lock_take(&walk, &contacts, &FootLockOptions { floor_height: Some(0.06), ..Default::default() });
    assert!(compute_sole_heights(&result).iter().all(|&sole_height| sole_height > 0.06 - 1e-4));
    assert!(
        result.clip.translations().column(0).zip(walk.clip.translations().column(0)).all(|(a, b)| a.y <= b.y)
    );
}

#[test]
fn correction_is_clamped() {
    let mut sliding = generate_take(Sample::Stand, 30.0);
    translate_root(&mut sliding, |frame, _| Vec3::z() * 0.005 * frame as f32);
    let planted = Contacts(gambol_motion::Frames::from_element(sliding.clip.frame_count(), 2, true));
    let result = lock_take(&sliding, &planted, &FootLockOptions::default());
    assert!((0.08..0.13).contains(&compute_max_distance(&result.clip, &sliding.clip)));
}

#[test]
fn heading_correction_is_limited_by_max_twist() {
    let mut turning = generate_take(Sample::Stand, 30.0);
    turning.clip = turning.clip.slice(0..30);
    for (frame, pose) in turning.clip.poses_mut().enumerate() {
        pose.rotations[0] = rotation_from_yaw(0.006 * frame as f32) * pose.rotations[0];
    }
    let contacts = Contacts::detect(&turning.clip, &turning.rig);
    let measure_yaw_change = |max_twist: f32| {
        let result = lock_take(&turning, &contacts, &FootLockOptions { max_twist, ..Default::default() });
        let ankle = result.clip.compute_joint_transforms(&[turning.rig.limbs[0].end]);
        angle_between(ankle[0][0].rotation, ankle[29][0].rotation)
    };
    assert!(
        (measure_yaw_change(0.0) - 0.174).abs() < 0.01
            && (measure_yaw_change(0.04) - 0.094).abs() < 0.015
            && measure_yaw_change(0.2) < 0.01
    );
}

#[test]
fn stream_matches_batch_result_without_discontinuities() {
    let (walk, contacts) = generate_skating_take(Sample::CurveLeft, 30.0);
    let options = FootLockOptions { max_twist: 0.15, sole_height: Some(0.02), ..Default::default() };
    let batch = lock_take(&walk, &contacts, &options);
    for block_size in [1, 17, 64] {
        let mut stream = FootLockStream::new(&walk.clip, walk.rig.clone(), options);
        let mut streamed = walk.clip.to_empty();
        for frame in 0..walk.clip.frame_count() {
            stream.push_frame(walk.clip.pose(frame), &contacts.0[frame]);
            if stream.pending_count() == block_size + 45 {
                stream.pop_frames(block_size).clip.poses().for_each(|pose| streamed.push(pose));
            }
        }
        stream.pop_frames(usize::MAX).clip.poses().for_each(|pose| streamed.push(pose));
        assert!(
            compute_max_distance(&streamed, &batch.clip) < 0.005,
            "{}",
            compute_max_distance(&streamed, &batch.clip)
        );
        assert!(
            compute_max_acceleration(&walk.with_clip(streamed)) < 1.02 * compute_max_acceleration(&batch)
        );
    }
}
