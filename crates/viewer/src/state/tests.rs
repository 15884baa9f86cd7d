use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gambol::edit::check::ArtifactKind;
use gambol::files::{FileAccess, OpenOptions, open_take};
use gambol::graph::{BuildOptions, Graph};
use gambol::motion::math::{rotation_from_yaw, unproject_from_ground};
use gambol::motion::{Take, Vec2};
use gambol::picture::Scene;
use tempfile::TempDir;

use super::graph_player::GraphPlayer;
use super::*;
use crate::Batches;

fn get_data_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data").join(name)
}

fn load_take(path: &Path) -> Take {
    open_take(path, &OpenOptions::default()).unwrap().take
}

fn save_take(take: Take, path: &Path) {
    FileAccess::default().create_clip_output(path).unwrap().save_take(take).unwrap();
}

fn open_viewer(paths: &[PathBuf]) -> Viewer {
    let mut viewer = Viewer::new(ViewerOptions { paths: paths.to_vec(), ..ViewerOptions::default() });
    viewer.wait_until_loaded();
    viewer
}

fn open_graph() -> (Viewer, TempDir) {
    static GRAPH: OnceLock<Graph> = OnceLock::new();
    let graph = GRAPH.get_or_init(|| {
        let files = gambol::files::find_clips(&[get_data_path("")]).unwrap();
        let load_named_take = |file: &gambol::files::DiscoveredFile| Take {
            name: file.relative_path.display().to_string(),
            ..load_take(&file.path)
        };
        Graph::build(files.iter().map(load_named_take).collect(), BuildOptions::default()).unwrap()
    });
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("all.gambol"), graph.bytes()).unwrap();
    (open_viewer(&[directory.path().join("all.gambol")]), directory)
}

impl Viewer {
    fn apply_all<const N: usize>(&mut self, actions: [Action; N]) {
        for action in actions {
            self.apply(action);
            self.wait_until_loaded();
        }
    }

    fn compose_scene(&self) -> Scene {
        let mut scene = Scene::default();
        self.compose(&mut scene);
        scene
    }

    fn expect_graph_player(&self) -> &GraphPlayer {
        self.active_graph().unwrap()
    }

    fn lead_position(&self) -> Vec2 {
        self.expect_graph_player().lead.position(self.expect_graph_player().graph())
    }
}

#[test]
fn playback_respects_speed_steps_and_loop_range() {
    let mut viewer = open_viewer(&[get_data_path("walk.bvh")]);
    viewer.apply_all([Action::ScaleSpeed(0.5)]);
    viewer.advance(1.0);
    viewer.apply_all([Action::Step(1)]);
    viewer.advance(1.0);
    assert_eq!(viewer.clips.frame() as f64, viewer.clips.frame_rate().round() / 2.0 + 1.0);

    viewer.apply_all([
        Action::Seek(1.0),
        Action::SetLoopStart,
        Action::Seek(2.0),
        Action::SetLoopEnd,
        Action::TogglePlay,
    ]);
    viewer.advance(4.5);
    assert_eq!(viewer.clips.seconds, 1.25);
    viewer.apply_all([Action::Seek(f64::MAX), Action::Step(5)]);
    assert_eq!(viewer.clips.frame(), load_take(&get_data_path("walk.bvh")).clip.frame_count() - 1);
}

#[test]
fn composed_scene_matches_render_scene() {
    let mut viewer = open_viewer(&[get_data_path("run.bvh")]);
    viewer.apply_all([Action::Seek(1.0)]);
    let (composed, rendered) = (
        viewer.compose_scene(),
        gambol::picture::Actor::new(load_take(&get_data_path("run.bvh"))).scene(1.0),
    );
    assert_eq!(
        (composed.capsules.len(), composed.decals.len()),
        (rendered.capsules.len(), rendered.decals.len())
    );
    for (actual, expected) in composed.capsules.iter().zip(&rendered.capsules) {
        assert!(
            (actual.ends[0] + unproject_from_ground(Vec2::zeros(), rendered.floor.height) - expected.ends[0])
                .norm()
                < 1e-4
        );
    }
}

#[test]
fn each_overlay_changes_the_scene() {
    let mut viewer = open_viewer(&[get_data_path("walk.bvh")]);
    viewer.apply_all([Action::Seek(2.0)]);
    let baseline = viewer.compose_scene();
    for overlay in Overlay::ALL.into_iter().filter(|&overlay| overlay != Overlay::Names) {
        viewer.apply_all([Action::ToggleOverlay(overlay)]);
        assert_ne!(viewer.compose_scene(), baseline, "{overlay:?}");
        viewer.apply_all([Action::ToggleOverlay(overlay)]);
        assert_eq!(viewer.compose_scene(), baseline, "{overlay:?}");
    }
}

#[test]
fn figure_stays_in_view_and_floor_raycast_inverts_projection() {
    let mut viewer = open_viewer(&[get_data_path("dash.bvh")]);
    viewer.apply_all([Action::Orbit(Vec2::new(1.0, 0.2))]);
    for _ in 0..20 {
        viewer.advance(0.3);
        let projection = viewer.orbit.compute_projection(1.0);
        let ends = viewer.compose_scene().capsules.into_iter().flat_map(|capsule| capsule.ends);
        assert!(ends.map(|end| projection.project(end).unwrap().abs().max()).fold(0.0, f32::max) < 0.5);
        let floor = projection.raycast_floor(Vec2::new(0.2, 0.3)).unwrap();
        assert!(
            (projection.project(unproject_from_ground(floor, 0.0)).unwrap() - Vec2::new(0.2, 0.3)).norm()
                < 1e-3
        );
    }
}

#[test]
fn searches_browses_and_compares_a_directory() {
    let mut viewer = open_viewer(&[get_data_path("")]);
    viewer.apply_all([Action::Search("LEFT".into()), Action::Browse(1), Action::Browse(-1)]);
    assert_eq!(viewer.format_title(), "curve-left.bvh (playing) - gambol");
    viewer.apply_all([Action::ToggleComparison(viewer.clips.matches[1])]);
    let get_root_distance = |viewer: &Viewer| {
        let roots: Vec<_> = viewer
            .collect_figures()
            .iter()
            .map(|figure| figure.compute_world_transforms(0.0)[0].position.xz())
            .collect();
        (roots[0] - roots[1]).norm()
    };
    assert!(get_root_distance(&viewer) > 0.7);
    viewer.apply_all([Action::SetLayout(Layout::Overlaid)]);
    assert!(get_root_distance(&viewer) < 0.1);
}

#[test]
fn changed_file_is_reloaded_and_its_spike_is_reported_and_cleaned() {
    let (directory, mut walk) = (tempfile::tempdir().unwrap(), load_take(&get_data_path("walk.bvh")));
    let (path, elbow) = (directory.path().join("take.bvh"), walk.rig.limbs[0].upper);
    std::fs::write(&path, "HIERARCHY nonsense").unwrap();
    let mut viewer = open_viewer(std::slice::from_ref(&path));
    assert!(viewer.errors().any(|error| error.contains("take.bvh")));

    let original_rotation = walk.clip.pose(40).rotations[elbow];
    walk.clip.pose_mut(40).rotations[elbow] = original_rotation * rotation_from_yaw(1.5);
    save_take(walk, &path);
    viewer.advance(1.0);
    viewer.wait_until_loaded();
    assert_eq!(viewer.errors().count(), 0);
    let has_spike = |viewer: &Viewer| {
        let artifacts = &viewer.clips.first().unwrap().report.artifacts;
        artifacts.iter().any(|artifact| artifact.kind == ArtifactKind::Spike && artifact.frames.contains(&40))
    };
    let get_rotation_step = |viewer: &Viewer| {
        viewer.clips.curves.as_ref().map(|curves| (curves.rotation[40] - curves.rotation[39]).norm())
    };
    viewer.apply_all([Action::SelectJoint(Some(elbow))]);
    assert!(has_spike(&viewer) && get_rotation_step(&viewer).unwrap() > 60.0);
    viewer.apply_all([Action::ToggleCleaned]);
    assert!(!has_spike(&viewer) && get_rotation_step(&viewer).unwrap() < 15.0);
}

#[test]
fn missing_file_and_empty_clip_are_handled() {
    let (directory, walk) = (tempfile::tempdir().unwrap(), load_take(&get_data_path("walk.bvh")));
    let path = directory.path().join("rig.bvh");
    save_take(walk.with_clip(walk.clip.to_empty()), &path);
    let mut viewer = open_viewer(&[get_data_path("absent.bvh"), path]);
    assert!(viewer.errors().any(|error| error.contains("absent.bvh")));
    viewer.apply_all(Overlay::ALL.map(Action::ToggleOverlay));
    viewer.apply_all([
        Action::ToggleCleaned,
        Action::SelectJoint(Some(0)),
        Action::Step(-1),
        Action::TogglePlay,
    ]);
    viewer.advance(1.0);
    assert!(!viewer.compose_scene().capsules.is_empty());
}

#[test]
fn seed_determines_walk_and_label_filter_restricts_it() {
    let (mut viewer, _directory) = open_graph();
    let mut other = open_graph().0;
    (0..8).for_each(|_| viewer.advance(1.0));
    other.advance(8.0);
    assert_eq!(
        viewer.expect_graph_player().lead.motion.trace[..100],
        other.expect_graph_player().lead.motion.trace[..100]
    );
    other.apply_all([Action::Reseed, Action::Skip(8.0)]);
    assert_ne!(
        viewer.expect_graph_player().lead.motion.trace[..100],
        other.expect_graph_player().lead.motion.trace[..100]
    );

    viewer.apply_all([Action::SetLabelFilter("run".into()), Action::Skip(20.0)]);
    let graph = viewer.expect_graph_player().graph();
    let get_label = |frame| &graph.labels()[graph.frame(frame).unwrap().label as usize];
    assert!(
        viewer
            .expect_graph_player()
            .lead
            .motion
            .trace
            .iter()
            .all(|source| get_label(source.frame).contains("run"))
    );
    viewer.apply_all([Action::SetLabelFilter("juggle".into())]);
    assert!(
        viewer.errors().any(|error| error.contains("juggle")) && viewer.expect_graph_player().label == "run"
    );
}

#[test]
fn steering_starts_without_discontinuity_and_is_saved() {
    let (mut viewer, directory) = open_graph();
    viewer.apply_all([
        Action::SetLabelFilter("walk".into()),
        Action::Skip(3.0),
        Action::Steer(Vec2::x()),
        Action::SetLabelFilter(String::new()),
    ]);
    viewer.advance(6.0);
    let before = viewer.lead_position();
    viewer.advance(3.0);
    let displacement = viewer.lead_position() - before;
    assert!(
        displacement.norm() > 2.0
            && displacement.normalize().dot(&viewer.orbit.stick_to_world(Vec2::x())) > 0.9,
        "{displacement}"
    );

    let path = directory.path().join("played.bvh");
    viewer.apply_all([Action::Save(path.clone()), Action::Save(path.clone())]);
    let saved = load_take(&path);
    assert!((saved.clip.duration() - 12.0).abs() < 0.1 && directory.path().join("played-2.bvh").exists());
    let artifacts = gambol::edit::check::check_take(&saved, Default::default()).artifacts;
    assert!(artifacts.iter().all(|artifact| artifact.kind > ArtifactKind::Cut), "{artifacts:?}");
}

#[test]
fn character_stops_at_goal() {
    let (mut viewer, _directory) = open_graph();
    for displacement in [Vec2::new(6.0, 2.0), Vec2::new(-3.0, -4.0), Vec2::new(0.0, 2.5)] {
        let goal = viewer.lead_position() + displacement;
        viewer.apply_all([Action::SetGoal(goal), Action::Skip(25.0)]);
        let error = (viewer.lead_position() - goal).norm();
        assert!(error < 0.6 && viewer.expect_graph_player().goal().is_none(), "{error} m");
    }
}

#[test]
fn picking_a_chord_previews_it() {
    let (mut viewer, _directory) = open_graph();
    let map = &viewer.expect_graph_player().diagram;
    let chord = map.chords[map.chords.len() / 2];
    assert_eq!(
        (map.pick_chord(map.sample_curve(&chord)[4]), map.pick_chord(Vec2::repeat(1.0))),
        (Some(chord), None)
    );
    viewer.apply_all([Action::Preview(Some(chord))]);
    let is_in_transition = |_: &i32| {
        viewer.advance(0.05);
        viewer.expect_graph_player().source().transition == Some(chord)
    };
    assert!((0..100).filter(is_in_transition).count() > 2);
    viewer.apply_all([Action::Preview(None)]);
    assert_eq!(viewer.format_title(), "all.gambol (random walk) - gambol");
}

#[test]
fn draw_call_count_and_frame_history_are_bounded() {
    let (mut viewer, _directory) = open_graph();
    viewer.apply_all([Action::Skip(200.0)]);
    assert!(
        viewer.expect_graph_player().lead.motion.clip.duration()
            < f64::from(graph_player::HISTORY_SECONDS) + 5.0
    );
    let count_primitives = |viewer: &Viewer| {
        let (scene, mut batches) = (viewer.compose_scene(), Batches::default());
        batches.fill(&scene);
        (scene.capsules.len(), batches.draw_call_count())
    };
    let (capsule_count, draw_call_count) = count_primitives(&viewer);
    viewer.apply_all([Action::SetCrowdSize(9999), Action::Skip(4.0)]);
    assert_eq!(count_primitives(&viewer), (MAX_WALKER_COUNT * capsule_count, draw_call_count));
    assert!(
        viewer.expect_graph_player().crowd().iter().all(|member| member.walker.motion.clip.duration() < 3.5)
    );
}

#[test]
fn cape_stays_attached_during_playback_seeks_and_graph_walks() {
    let (_, directory) = open_graph();
    for path in [get_data_path("run.bvh"), directory.path().join("all.gambol")] {
        let scene = Some(gambol::dynamics::Scene::from_preset("cape").unwrap());
        let mut viewer = Viewer::new(ViewerOptions { paths: vec![path], scene, ..ViewerOptions::default() });
        viewer.wait_until_loaded();
        let assert_attached = |viewer: &Viewer| {
            let (scene, hips) = (
                viewer.compose_scene(),
                viewer.collect_figures()[0].compute_world_transforms(0.0)[0].position,
            );
            assert!(scene.meshes[0].vertices.iter().all(|point| (point - hips).norm() < 1.5));
            scene.meshes[0].vertices.clone()
        };
        let first = assert_attached(&viewer);
        for _ in 0..300 {
            viewer.advance(1.0 / 60.0);
        }
        assert_ne!(assert_attached(&viewer), first);
        viewer.apply_all([Action::TogglePlay, Action::Skip(-1.0)]);
        let paused = assert_attached(&viewer);
        viewer.advance(1.0);
        assert_eq!((assert_attached(&viewer), viewer.errors().count()), (paused, 0));
    }
}
