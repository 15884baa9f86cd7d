//! The Rust examples of the 0.1.0 manual, verbatim. They must compile and run in every release.

#![allow(clippy::useless_conversion, reason = "the examples are fixed")]

use gambol_edit::retarget::JointMap;
use gambol_graph::{BuildOptions, Graph, Steering, Wanted};
use gambol_motion::{Placement, PoseRef, Vec2, Vec3};
use gambol_picture::{Actor, Camera, Colour, Quality, Size, Sphere};

use crate::support::{ExampleResult, enter_example_directory, load_sample};

#[test]
#[rustfmt::skip]
fn blend_example_runs() -> ExampleResult {
    let (walk, run) = (load_sample("walk"), load_sample("run"));

    use gambol_edit::blend::{BlendOptions, WeightKey, blend};

    let options = BlendOptions { weights: vec![WeightKey::fixed([0.7, 0.3])], ..BlendOptions::default() };
    let blended = blend(&[walk.into(), run.into()], &options)?; // from two gambol_motion::Take
    let chart = gambol_picture::warp_chart(&blended.timings[0], &blended.timings[1..])?;

    assert!(blended.take.clip.frame_count() > 60 && chart.size().width > 100);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn bvh_example_runs() -> ExampleResult {
    enter_example_directory();

    use gambol_formats::bvh;

    let parsed = bvh::read(&std::fs::read("data/walk.bvh")?, &bvh::ReadOptions::default())?;
    let bytes = bvh::to_bytes(&parsed.clip)?;

    assert_eq!(bvh::read(&bytes, &bvh::ReadOptions::default())?.clip.frame_count(), 181);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn gait_example_runs() -> ExampleResult {
    use gambol_edit::gait::{Gait, Sample, Stage, Style};

    let walk = Sample::Walk.clip();
    let stages = [Stage::standing(1.0), Stage::moving(1.3, 4.0).turning(30.0), Stage::standing(3.0).waving()];
    let clip = Gait { style: Style { arms: 1.8, ..Style::NORMAL }, ..Gait::new(stages) }.clip()?;

    assert_eq!((walk.frame_count(), clip.frame_count()), (181, 241));
    Ok(())
}

#[test]
#[rustfmt::skip]
fn graph_example_runs() -> ExampleResult {
    enter_example_directory();
    let takes = vec![load_sample("walk")];

    let graph = gambol_graph::Graph::build(takes, BuildOptions::default())?;
    std::fs::write("samples.gambol", graph.bytes())?;

    assert_eq!(gambol::open_graph("samples.gambol")?.clips(), graph.clips());
    Ok(())
}

#[test]
#[rustfmt::skip]
fn ik_example_runs() -> ExampleResult {
    enter_example_directory();

    use gambol_edit::ik::{Body, IkOptions, Position, Term, solve_pose};

    let take = gambol_files::open_take("data/stand.bvh".as_ref(), &Default::default())?.take;
    let skeleton = take.clip.skeleton();
    let (shoulder, hand) = (skeleton.find("RightArm")?, skeleton.find("RightHand")?);
    let arm = Body::of(&take).only_chain(shoulder, hand);
    let goal = Term::goal(Position::new(hand, [-0.2, 1.3, 0.35].into()));

    let mut pose = take.clip.pose(0).to_pose();
    let fit = solve_pose(&arm, &mut pose.view_mut(), &[goal], &IkOptions::default())?;
    println!("missed by {} m", fit.misses[0]);

    assert!(fit.misses[0] < 1e-3);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn join_example_runs() -> ExampleResult {
    let (start, stop) = (load_sample("start"), load_sample("stop"));

    use gambol_edit::join::{JoinOptions, join};

    let joined = join(&[start.into(), stop.into()], &JoinOptions::default())?; // from two gambol_motion::Take
    println!("cut at {:.2} s", joined.transitions[0].at.seconds);

    assert_eq!(joined.transitions.len(), 1);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn loop_example_runs() -> ExampleResult {
    let walk = load_sample("walk");

    use gambol_edit::looping::{LoopOptions, make_loop};

    let options = LoopOptions { in_place: true, ..LoopOptions::default() };
    let looped = make_loop(&walk.into(), &options)?; // from a gambol_motion::Take
    println!("{:.2} m in each period", looped.period.travel);

    assert!(looped.period.travel > 1.0);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn render_example_runs() -> ExampleResult {
    let (take, mut png) = (load_sample("walk"), Vec::new());
    let file = &mut png;

    let actor = Actor::new(take);
    let mut scene = actor.scene(1.5);
    scene.spheres.push(Sphere { centre: Vec3::new(0.5, 0.1, 2.5), radius: 0.1, colour: Colour::hex(0xd9473b) });
    let target = Vec3::new(0.0, 0.9, 2.0);
    let camera = Camera { target, distance: 5.0, azimuth: -1.0, elevation: 0.2, field_of_view: 0.5 };
    scene.draw(&camera, Size { width: 800, height: 600 }, Quality::Still).write_png(file)?;

    assert!(png.starts_with(b"\x89PNG"));
    Ok(())
}

#[test]
#[rustfmt::skip]
#[allow(unused_variables)]
fn retarget_example_runs() -> ExampleResult {
    let (source, character, map) = (load_sample("walk"), load_sample("stand"), JointMap::default());

    use gambol_edit::retarget::{Retargeter, retarget};

    let result = retarget(&source, &character)?;

    // For many clips, of any skeletons and on any number of threads:
    let retargeter = Retargeter::new(&character)?.with_map(&map)?;
    let result = retargeter.apply(&source)?;

    assert_eq!(result.clip.frame_count(), 181);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn search_example_runs() -> ExampleResult {
    let takes = [load_sample("wave").slice(0..40)];

    use gambol_graph::search::{Metric, Search, Source};

    let points: Vec<_> = takes.iter().map(|take| take.clip.positions()).collect();
    let sources: Vec<_> = points.iter().map(Source::from).collect();
    let search = Search::new(&sources, &Metric::default())?;
    for link in search.minima(0.03, |_share| ()).flatten() {
        println!("{:?} {:?} {} m", link.a, link.b, link.distance);
    }

    assert_eq!(search.window_count(), 31);
    Ok(())
}

#[rustfmt::skip]
fn run_controller_example(graph: Graph, stick: Vec2, mut draw: impl FnMut(PoseRef<'_>)) -> ExampleResult {
    let steering = Steering::new(&graph)?;            // once per graph, while loading
    let crouch = steering.label(&"crouch".parse()?)?; // once per label
    let mut controller = steering.controller(Placement::default())?;
    loop {
        let frame = controller.step(&Wanted { direction: stick, speed: 1.4, label: Some(&crouch) })?;
        draw(frame.pose);
    }
}

#[test]
fn controller_example_runs() {
    let take = gambol::Take { name: "crouch.bvh".into(), ..load_sample("walk") };
    let (graph, mut frame_count) = (Graph::build(vec![take], BuildOptions::default()).unwrap(), 0);
    // The example's loop has no exit.
    let draw = |_: PoseRef<'_>| {
        frame_count += 1;
        if frame_count == 100 {
            std::panic::resume_unwind(Box::new(()));
        }
    };
    _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        run_controller_example(graph, Vec2::y(), draw)
    }));
    assert_eq!(frame_count, 100);
}
