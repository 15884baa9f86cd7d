use super::*;
use crate::gait::{Sample, Stage};
use crate::normalize::fixtures::*;

fn create_cut(exit: usize, entry: usize) -> Cut {
    Cut { exit: Some(Time::Frames(exit as f64)), entry: Some(Time::Frames(entry as f64)) }
}

/// Returns `frame_range` of a long curved walk as a separate clip.
fn slice_walk(frame_range: std::ops::Range<usize>) -> Take {
    let original = create_source(Sample::CurveLeft.clip());
    original.with_clip(original.clip.slice(frame_range))
}

#[test]
fn joining_split_clip_restores_original() {
    let original = slice_walk(0..200).clip;
    let unlocked = JoinOptions { foot_lock: FootLockMode::Free, ..JoinOptions::default() };
    let searched = join(&[slice_walk(0..110), displace_source(slice_walk(80..200), 0)], &unlocked).unwrap();
    assert_eq!(searched.transitions[0].exit.frame, searched.transitions[0].entry.frame + 80);
    assert!(
        searched.take.clip.frame_count() == 200
            && measure_max_distance(&searched.take.clip, &original) < 1e-3
    );

    // With no frames beyond the cut on either side, the transition must extrapolate both.
    let abutting = JoinOptions { cuts: vec![create_cut(100, 0)], ..unlocked };
    let abutting =
        join(&[slice_walk(0..101), displace_source(slice_walk(100..200), 0)], &abutting).unwrap().take.clip;
    assert!(
        abutting.frame_count() == 200 && measure_max_distance(&abutting, &original) < 0.015,
        "{}",
        measure_max_distance(&abutting, &original)
    );
}

#[test]
fn sequence_preserves_each_action_without_discontinuities() {
    let samples = [Sample::Start, Sample::TurnLeft, Sample::TurnLeft, Sample::Stop];
    let sources = samples.map(|sample| displace_source(create_source(sample.clip()), 3));
    let joined = join(&sources, &JoinOptions::default()).unwrap();
    let path = extract_root_path(&joined.take);
    assert!((measure_total_turn(&joined.take) - 180.0).abs() < 8.0, "{}", measure_total_turn(&joined.take));
    assert!(measure_speed(&path[..20]) < 0.1 && measure_speed(&path[path.len() - 20..]) < 0.1);
    assert!(joined.transitions.iter().all(|transition| transition.distance < 0.02));
    let max_acceleration = sources.iter().map(measure_max_acceleration).fold(0.0, f32::max);
    let unlocked = join(&sources, &JoinOptions { foot_lock: FootLockMode::Free, ..JoinOptions::default() })
        .unwrap()
        .take;
    assert!(
        measure_max_acceleration(&unlocked) < 1.05 * max_acceleration,
        "{} {max_acceleration}",
        measure_max_acceleration(&unlocked)
    );
    assert!(measure_footskate(&joined.take) < 0.01);
}

#[test]
fn specified_cut_times_are_used_and_others_are_searched() {
    let sources = [
        generate_source([Stage::moving(1.0, 4.0)]),
        displace_source(generate_source([Stage::moving(1.6, 4.0)]), 0),
    ];
    let create_options = |cut| JoinOptions {
        cuts: vec![cut],
        transition_duration: Some(Time::Frames(12.0)),
        foot_lock: FootLockMode::Locked,
    };
    let fixed = join(&sources, &create_options(create_cut(50, 44))).unwrap();
    let Transition { exit, entry, at, seconds, distance } = fixed.transitions[0];
    assert_eq!((exit.frame, entry.frame, at.frame, seconds), (50, 44, 50, 0.4));
    assert_eq!(fixed.take.clip.frame_count(), 50 + 121 - 44);

    let partly_fixed =
        join(&sources, &create_options(Cut { entry: None, ..create_cut(50, 0) })).unwrap().transitions[0];
    assert!(
        partly_fixed.exit.frame == 50 && partly_fixed.distance < 0.7 * distance,
        "{partly_fixed:?} {distance}"
    );
}

#[test]
fn minimum_length_clips_join_and_invalid_cuts_are_rejected() {
    let result = join(&[slice_walk(0..4), slice_walk(50..54), slice_walk(9..13)], &JoinOptions::default())
        .unwrap()
        .take
        .clip;
    assert!(result.frame_count() >= 6 && result.poses().all(|pose| pose.is_finite()));

    let sources = [slice_walk(0..60), slice_walk(0..60), slice_walk(0..60)];
    for (cuts, message) in [
        (vec![create_cut(30, 30)], "needs 2 values"),
        (vec![create_cut(30, 30), create_cut(60, 5)], "the exit of cut 2 is at 60f, outside clip"),
        (vec![create_cut(30, 30), create_cut(20, 5)], "too few frames between"),
    ] {
        let error = join(&sources, &JoinOptions { cuts, ..JoinOptions::default() }).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
