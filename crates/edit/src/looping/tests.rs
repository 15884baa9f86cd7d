use gambol_motion::align_points;

use gambol_motion::Contacts;

use super::*;
use crate::gait::{Gait, Sample, Stage};
use crate::normalize::fixtures::*;

fn create_options() -> LoopOptions {
    LoopOptions { repeat_count: 3, ..LoopOptions::default() }
}

fn create_range_options(start: usize, end: usize) -> LoopOptions {
    LoopOptions {
        range: TimeRange::new(Time::Frames(start as f64), Time::Frames(end as f64)),
        ..create_options()
    }
}

/// Asserts that `take` has three periods, and that one rigid transform maps every frame to the frame one
/// period later.
#[track_caller]
fn assert_periodic(take: &Take) {
    let (points, period) = (take.clip.positions(), take.clip.frame_count() / 3);
    assert_eq!(take.clip.frame_count(), 3 * period + 1);
    let residual =
        align_points(points.as_flat_range(0..2 * period + 1), points.as_flat_range(period..3 * period + 1))
            .distance;
    assert!(residual < 2e-5, "{residual}");
}

#[test]
fn locomotion_loops_are_periodic_and_continuous() {
    for (stage, frame_rate) in
        [(Stage::moving(1.3, 4.0), 30.0), (Stage::moving(3.0, 3.0).turning(-40.0), 120.0)]
    {
        let source =
            displace_source(create_source(Gait { frame_rate, ..Gait::new([stage]) }.clip().unwrap()), 3);
        let LoopResult { take, period, .. } = make_loop(&source, &create_options()).unwrap();
        let seconds = (period.end.seconds - period.start.seconds) as f32;
        assert_periodic(&take);
        assert!(seconds < 1.6 && period.distance < 0.015, "{period:?}");
        assert!((period.travel / seconds / stage.speed - 1.0).abs() < 0.03, "{period:?}");
        assert!((period.turn / seconds - stage.turn_rate).abs() < 1.5, "{period:?}");
        let unlocked = make_loop(&source, &LoopOptions { foot_lock: FootLockMode::Free, ..create_options() })
            .unwrap()
            .take;
        assert!(
            measure_max_acceleration(&unlocked) < 1.05 * measure_max_acceleration(&source),
            "{} {}",
            measure_max_acceleration(&unlocked),
            measure_max_acceleration(&source)
        );
    }
}

#[test]
fn search_prefers_walk_cycle_to_adjacent_idle() {
    let period = make_loop(&create_source(Sample::Stop.clip()), &create_options()).unwrap().period;
    assert!(period.travel > 1.0, "{period:?}");
}

#[test]
fn search_prefers_idle_to_acyclic_start() {
    let source = generate_source([Stage::standing(4.0), Stage::moving(1.3, 0.7)]);
    let period = make_loop(&source, &create_options()).unwrap().period;
    assert!(period.travel < 1e-6 && period.distance < 0.02, "{period:?}");
}

#[test]
fn mismatched_ends_are_closed_without_extra_frames() {
    let mut source = generate_source([Stage::moving(1.0, 1.5), Stage::moving(1.5, 2.5)]);
    let stances = Contacts::detect(&source.clip, &source.rig).stances(0);
    source.clip = source.clip.slice(stances[1].start..stances[3].start + 2);
    let looped =
        make_loop(&source, &LoopOptions { range: "0f..".parse().unwrap(), ..create_options() }).unwrap();
    assert!(looped.period.distance > 0.02 && looped.period.end.frame + 1 == source.clip.frame_count());
    assert_periodic(&looped.take);
    assert!(
        measure_max_acceleration(&looped.take) < 1.15 * measure_max_acceleration(&source)
            && measure_footskate(&looped.take) < 0.01
    );
}

#[test]
fn looping_is_idempotent() {
    let first_loop =
        make_loop(&generate_source([Stage::moving(1.3, 4.0)]), &LoopOptions::default()).unwrap().take;
    let options = LoopOptions {
        foot_lock: FootLockMode::Free,
        ..create_range_options(0, first_loop.clip.frame_count() - 1)
    };
    let second_loop = make_loop(&first_loop, &options).unwrap().take;
    assert!(
        measure_max_distance(&first_loop.clip, &second_loop.clip) < 0.015,
        "{}",
        measure_max_distance(&first_loop.clip, &second_loop.clip)
    );
}

#[test]
fn idle_loop_has_no_root_motion() {
    let source = displace_source(create_source(Sample::Stand.clip()), 0);
    let looped = make_loop(&source, &create_range_options(20, 130)).unwrap().take;
    assert!(
        measure_max_distance(&looped.clip, &looped.clip.slice(110..331)) < 1e-6
            && measure_footskate(&looped) < 0.002
    );
}

#[test]
fn turn_can_be_straightened_or_played_in_place() {
    let source = displace_source(generate_source([Stage::moving(1.3, 7.0).turning(45.0)]), 0);
    // The second cycle turns by more than 180 degrees.
    for min_period in [0.5, 4.5].map(Time::Seconds) {
        let straight = make_loop(
            &source,
            &LoopOptions { root_motion: RootMotionMode::Straighten, min_period, ..create_options() },
        );
        let straight = straight.unwrap().take;
        let path = extract_root_path(&straight);
        assert_periodic(&straight);
        assert!(measure_total_turn(&straight).abs() < 0.01 && measure_footskate(&straight) < 0.015);
        assert!((path[path.len() - 1] - path[0]).norm() > 1.25 * straight.clip.duration() as f32);
    }
    let LoopResult { take, period, .. } =
        make_loop(&source, &LoopOptions { in_place: true, ..create_options() }).unwrap();
    let path = extract_root_path(&take);
    assert!(
        path.iter().all(|position| (position - path[0]).norm() < 0.12)
            && period.travel > 1.0
            && period.turn > 30.0
    );
    assert_eq!(take.clip.positions()[0], take.clip.positions()[take.clip.frame_count() - 1]);
}

#[test]
fn invalid_options_are_rejected() {
    let source = generate_source([Stage::moving(1.3, 2.0)]);
    for (options, message) in [
        (
            create_range_options(10, 61),
            "the end of the loop is at 61f, outside clip, which spans 0 to 2.00s (60f)",
        ),
        (create_range_options(30, 10), "must be later than its start"),
        (
            LoopOptions { min_period: Time::Seconds(3.0), ..create_options() },
            "has no cycle of 3.00s to 10.00s",
        ),
        (LoopOptions { transition_duration: Time::Seconds(-1.0), ..create_options() }, "positive duration"),
        (LoopOptions { repeat_count: 0, ..create_options() }, "must be at least 1"),
        (LoopOptions { repeat_count: usize::MAX, ..create_options() }, "more than one clip can hold"),
    ] {
        let error = make_loop(&source, &options).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    assert_periodic(&make_loop(&source, &create_range_options(57, 60)).unwrap().take);
}
