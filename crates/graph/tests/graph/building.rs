use gambol_edit::gait::Sample;
use gambol_graph::{
    BuildError, BuildOptions, Graph, MetricKind, PreprocessError, Request, Rule, Rules, Status,
};
use gambol_motion::{Axis, CoordinateSystem, Hints, Take, Unit, Vec3};
use petgraph::algo::kosaraju_scc;

use crate::{GRAPH, assert_no_artifacts, create_all_takes, create_take};

fn parse_rule(from: &str, to: &str) -> Rule {
    let parse_time_range = |text: &str| (!text.is_empty()).then(|| text.parse().unwrap());
    Rule { from: parse_time_range(from), to: parse_time_range(to) }
}

#[test]
fn samples_form_one_scc_with_high_coverage() {
    let summary = GRAPH.compute_summary().unwrap();
    assert_eq!(summary.used_clip_count, Sample::ALL.len());
    assert!(summary.used_frame_count * 100 > summary.frame_count * 97);
    assert_eq!(kosaraju_scc(&GRAPH.network().unwrap()).len(), 1);
}

#[test]
fn output_is_independent_of_thread_count() {
    for thread_count in [1, 5] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        assert!(
            pool.install(|| Graph::build(create_all_takes(), BuildOptions::default())).unwrap().bytes()
                == GRAPH.bytes()
        );
    }
}

#[test]
fn normalizes_units_axes_frame_rates_floors_and_scales() {
    let mut clip = create_take(Sample::Run).clip.resample(120.0).unwrap();
    clip.scale(1.15);
    clip.poses_mut().for_each(|pose| pose.translations[0].y -= 0.4);
    clip.convert_coordinate_system(
        CoordinateSystem::STANDARD,
        CoordinateSystem { unit: Unit::Metre, up: Axis::Z },
    );
    let tall_take = Take::new("tall.bvh", clip, &Hints::default()).unwrap();
    let mixed_takes = || vec![create_take(Sample::Walk), create_take(Sample::Dash), tall_take.clone()];

    let graph = Graph::build(mixed_takes(), BuildOptions::default()).unwrap();
    let tall_summary = &graph.compute_summary().unwrap().clips[2];
    assert!(
        tall_summary.is_retargeted && tall_summary.used_frame_count * 10 > tall_summary.frame_count * 9,
        "{tall_summary:?}"
    );
    assert_no_artifacts(&graph.walk(&Request::default()).unwrap().motion);
    let result = Graph::build(mixed_takes(), BuildOptions { retarget: false, ..BuildOptions::default() });
    assert!(matches!(result, Err(BuildError::Preprocess(name, PreprocessError::SkeletonMismatch(_)))
            if name == "tall.bvh"));
}

#[test]
fn stairs_and_teleports_are_excluded_with_status() {
    let (mut stairs, mut teleport) = (create_take(Sample::Walk), create_take(Sample::Walk));
    let middle_frame = stairs.clip.frame_count() / 2;
    for frame in middle_frame..stairs.clip.frame_count() {
        stairs.clip.pose_mut(frame).translations[0].y += 0.008 * (frame - middle_frame) as f32;
        teleport.clip.pose_mut(frame).translations[0] += Vec3::x() * 3.0;
    }
    let graph =
        Graph::build(vec![create_take(Sample::Walk), stairs, teleport], BuildOptions::default()).unwrap();
    let status_at =
        |clip: usize, frame: usize| graph.frame(graph.clips()[clip].frames.start + frame).unwrap().status();
    assert_eq!(
        [status_at(1, 10), status_at(1, 2 * middle_frame - 5), status_at(2, middle_frame)],
        [Status::Playable, Status::OffFloor, Status::Artifact]
    );
    assert_no_artifacts(&graph.walk(&Request { seconds: Some(90.0), ..Request::default() }).unwrap().motion);
}

#[test]
fn acyclic_clip_is_rejected() {
    let walk = create_take(Sample::Walk);
    let single_step = walk.with_clip(walk.clip.slice(0..16));
    assert_eq!(Graph::build(vec![single_step], BuildOptions::default()).unwrap_err(), BuildError::NoCycle);
}

#[test]
fn mirroring_adds_right_turn_for_left_turn() {
    let options = BuildOptions { mirror: true, ..BuildOptions::default() };
    let graph =
        Graph::build(vec![create_take(Sample::Walk), create_take(Sample::TurnLeft)], options).unwrap();
    let last_frame = |clip: usize| graph.frame(graph.clips()[clip].frames.end - 1).unwrap();
    assert!(last_frame(2).facing[0] > 0.9 && last_frame(3).facing[0] < -0.9);
    assert_eq!(graph.labels()[last_frame(3).label as usize], "turn right");
    assert_eq!(graph.compute_summary().unwrap().used_clip_count, 4);
}

#[test]
fn arm_weight_increases_wave_to_stand_distance_in_both_metrics() {
    for metric in [MetricKind::Points, MetricKind::Angles] {
        let compute_distance = |weight: f32| {
            let joint_weights =
                ["RightArm", "RightForeArm", "RightHand"].map(|joint| (joint.to_owned(), weight)).to_vec();
            let rules = Rules {
                only_forced: true,
                force: vec![parse_rule("wave@2s", "stand@1s"), parse_rule("stand@2s", "wave@1s")],
                forbid: vec![],
            };
            let options = BuildOptions { metric, joint_weights, rules, ..BuildOptions::default() };
            Graph::build(vec![create_take(Sample::Wave), create_take(Sample::Stand)], options)
                .unwrap()
                .network()
                .unwrap()
                .transitions()[0]
                .distance
        };
        assert!(
            compute_distance(0.0) < compute_distance(1.0) / 2.0
                && compute_distance(1.0) < compute_distance(5.0) / 1.3,
            "{metric:?}"
        );
    }
}

#[test]
fn rules_force_and_forbid_transitions() {
    let rules = Rules { forbid: vec![parse_rule("walk", ""), parse_rule("", "wave")], ..Rules::default() };
    let graph = Graph::build(create_all_takes(), BuildOptions { rules, ..BuildOptions::default() }).unwrap();
    let unused_clips: Vec<_> = graph
        .compute_summary()
        .unwrap()
        .clips
        .into_iter()
        .filter(|clip| clip.used_frame_count == 0)
        .map(|clip| clip.name)
        .collect();
    assert_eq!(unused_clips, ["wave.bvh", "walk.bvh"]);

    let force = vec![parse_rule("walk@60f", "run@20f..45f"), parse_rule("run@70f", "walk@5f..40f")];
    let build_forced = |force| {
        Graph::build(
            create_all_takes(),
            BuildOptions {
                rules: Rules { only_forced: true, force, forbid: vec![] },
                ..BuildOptions::default()
            },
        )
    };
    let graph = build_forced(force.clone()).unwrap();
    let midpoints: Vec<_> = graph
        .network()
        .unwrap()
        .transitions()
        .iter()
        .map(|transition| graph.format_frame_time(transition.from as usize + 5))
        .collect();
    assert_eq!(midpoints, ["walk.bvh@2.00s", "run.bvh@2.33s"]);
    assert_eq!(build_forced(force[..1].to_vec()).unwrap_err(), BuildError::NoForcedCycle);
    assert!(
        build_forced(vec![parse_rule("wlak@1s", "run@1s")]).unwrap_err().to_string().contains("walk.bvh")
    );
}

#[test]
fn relaxed_pass_connects_stand_and_walk_unless_fallback_threshold_is_set() {
    let count_used_clips = |fallback_threshold: Option<f32>| {
        let graph = Graph::build(
            vec![create_take(Sample::Stand), create_take(Sample::Walk)],
            BuildOptions { fallback_threshold, ..BuildOptions::default() },
        );
        graph.unwrap().compute_summary().unwrap().used_clip_count
    };
    assert_eq!([count_used_clips(None), count_used_clips(Some(0.18))], [2, 1]);
}
