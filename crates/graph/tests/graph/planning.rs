use gambol_graph::{Obstacle, PlanError, Request, Steering, SynthesizedMotion, Wanted, Waypoint};
use gambol_motion::math::wrap_angle;
use gambol_motion::{Placement, Vec2};
use rand::{RngExt, SeedableRng};

use crate::{GRAPH, assert_no_artifacts, compute_centres};

#[track_caller]
fn plan_and_assert_met(request: &Request) -> SynthesizedMotion {
    let plan = GRAPH.walk(request).unwrap();
    assert_eq!(plan.unmet_constraints().collect::<Vec<_>>(), [&plan.constraint_results[0]; 0]);
    assert_no_artifacts(&plan.motion);
    plan.motion
}

fn compute_heading(motion: &SynthesizedMotion, frame: usize) -> f32 {
    GRAPH.character().rig.compute_root_transform(motion.clip.skeleton(), motion.clip.pose(frame)).yaw as f32
}

fn find_clip_name(frame: usize) -> &'static str {
    &GRAPH.clips()[GRAPH.find_clip_index(frame)].name
}

#[test]
fn random_goals_are_reached_in_position_and_heading() {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(3);
    for _ in 0..8 {
        let (end, end_heading) =
            (Vec2::from_fn(|_, _| rng.random_range(-7.0..7.0)), rng.random_range(-3.0..3.0));
        let motion = plan_and_assert_met(&Request {
            start_heading: Some(0.0),
            end: Some(end),
            end_heading: Some(end_heading),
            ..Request::default()
        });
        let centres = compute_centres(&motion);
        assert!(centres[0].norm() < 0.02 && compute_heading(&motion, 0).abs() < 0.05);
        assert!((centres[centres.len() - 1] - end).norm() < 0.02);
        assert!(
            wrap_angle(compute_heading(&motion, centres.len() - 1) - end_heading).abs() < 5f32.to_radians()
        );
    }
}

#[test]
fn follows_circle_and_starts_and_ends_at_rest() {
    let path = (0..=100)
        .map(|step| (step as f32 * 0.06).sin_cos())
        .map(|(sin, cos)| Vec2::new(sin, cos) * 3.0)
        .collect();
    let centres = compute_centres(&plan_and_assert_met(&Request { path, ..Request::default() }));
    let errors: Vec<f32> = centres.iter().map(|centre| (centre.norm() - 3.0).abs()).collect();
    assert!(
        errors.iter().all(|&error| error < 0.2) && errors.iter().sum::<f32>() < 0.05 * errors.len() as f32,
        "{errors:?}"
    );
    assert!(centres.iter().any(|centre| centre.y < -2.9));
    let speed_at = |frame: usize| (centres[frame + 1] - centres[frame]).norm() * 30.0;
    let endpoint_speeds = [speed_at(0), speed_at(centres.len() - 2)];
    assert!(endpoint_speeds.iter().all(|&speed| speed < 0.3), "{endpoint_speeds:?}");
}

#[test]
fn corner_uses_captured_turn() {
    let path = vec![Vec2::zeros(), Vec2::new(0.0, 5.0), Vec2::new(5.0, 5.0)];
    let motion = plan_and_assert_met(&Request { path, ..Request::default() });
    assert!(motion.trace.iter().any(|source| find_clip_name(source.frame) == "turn-left.bvh"));
}

#[test]
fn passes_waypoints_on_time_and_avoids_obstacles() {
    let obstacles = vec![
        Obstacle::Circle { centre: Vec2::new(0.0, 4.0), radius: 1.0 },
        Obstacle::Box { corners: [Vec2::new(3.0, 7.5), Vec2::new(4.0, 11.0)] },
    ];
    let waypoints = vec![Waypoint { position: Vec2::new(0.0, 8.0), seconds: Some(7.0) }];
    let centres = compute_centres(&plan_and_assert_met(&Request {
        waypoints,
        obstacles: obstacles.clone(),
        end: Some(Vec2::new(8.0, 8.0)),
        ..Request::default()
    }));
    assert!(centres[195..=225].iter().any(|centre| (centre - Vec2::new(0.0, 8.0)).norm() < 0.02));
    assert!(
        centres.iter().all(|&centre| obstacles
            .iter()
            .all(|obstacle| obstacle.compute_signed_distance(centre).0 > 0.25))
    );
}

#[test]
fn follows_timeline_within_half_a_second() {
    let motion = plan_and_assert_met(&Request {
        timeline: "walk 4s, dash 3 s, run 3s, then wave".parse().unwrap(),
        ..Request::default()
    });
    let count_other_frames = |frames: std::ops::Range<usize>, name: &str| {
        motion.trace[frames].iter().filter(|source| find_clip_name(source.frame) != name).count()
    };
    assert!(
        count_other_frames(0..120, "walk.bvh") <= 15
            && count_other_frames(120..210, "dash.bvh") <= 15
            && count_other_frames(210..300, "run.bvh") <= 15
    );
    assert_eq!(find_clip_name(motion.trace.last().unwrap().frame), "wave.bvh");
}

#[test]
fn walk_ends_in_requested_pose() {
    let motion = plan_and_assert_met(&Request {
        end: Some(Vec2::new(2.0, 6.0)),
        end_pose: Some("wave@2s".parse().unwrap()),
        ..Request::default()
    });
    assert_eq!(GRAPH.format_frame_time(motion.trace.last().unwrap().frame), "wave.bvh@2.00s");
}

#[test]
fn infeasible_request_reports_failing_constraint() {
    let end = Some(Vec2::new(0.0, 50.0));
    let plan_error = |request: Request| GRAPH.walk(&request).unwrap_err();
    let obstacles = vec![Obstacle::Circle { centre: Vec2::new(0.0, 50.0), radius: 1.0 }];
    assert_eq!(
        plan_error(Request { end, obstacles, ..Request::default() }),
        PlanError::Blocked("the end".into())
    );
    std::assert_matches!(
        plan_error(Request { end, seconds: Some(2.0), ..Request::default() }),
        PlanError::SpeedInfeasible { .. }
    );
    assert_eq!(
        plan_error(Request { end, labels: vec!["stand".parse().unwrap()], ..Request::default() }),
        PlanError::NoLocomotion
    );
    assert_eq!(
        plan_error(Request { end: Some(Vec2::new(0.0, 9e4)), ..Request::default() }),
        PlanError::TooLarge
    );
    assert_eq!(
        plan_error(Request { seconds: Some(f32::NAN), ..Request::default() }),
        PlanError::InvalidNumber("a time")
    );
}

#[test]
fn controller_tracks_target_direction_speed_and_label() {
    let steering = Steering::new(&GRAPH).unwrap();
    let wave = steering.label(&"wave".parse().unwrap()).unwrap();
    let mut controller = steering.controller(Placement::default()).unwrap();
    let mut motion = SynthesizedMotion::empty(&GRAPH);
    for (direction, speed, label) in
        [(Vec2::x(), 1.3, None), (-Vec2::y(), 3.2, None), (Vec2::zeros(), 0.0, Some(&wave))]
    {
        for _ in 0..240 {
            let frame = controller.step(&Wanted { direction, speed, label }).unwrap();
            motion.clip.push(frame.pose);
            motion.contacts.0.push(frame.planted);
            motion.trace.push(frame.source);
        }
        let centres = compute_centres(&motion);
        let velocity = centres[centres.len() - 1] - centres[centres.len() - 31];
        assert!(
            (velocity - direction * speed).norm() < 0.1 + 0.15 * speed,
            "velocity is {velocity} for target direction {direction} and speed {speed}"
        );
    }
    assert_eq!(find_clip_name(motion.trace.last().unwrap().frame), "wave.bvh");
    assert_no_artifacts(&motion);
}
