//! Callbacks, cancellation, serde and the independence of contexts.

use std::sync::{Arc, Mutex};

use gambol::Error;
use gambol::dynamics::{EndMode, Scene};
use gambol::files::ErrorKind;
use gambol::motion::Event;
use gambol::prelude::*;

use crate::support::{load_sample, resolve_sample_path};

/// Records progress and failed inputs, and cancels once the stage `cancelled_stage` has started.
#[derive(Default)]
struct Recorder {
    cancelled_stage: &'static str,
    progress: Mutex<Vec<(String, f32)>>,
    input_errors: Mutex<Vec<String>>,
}

impl Observer for Recorder {
    fn on_progress(&self, stage: &str, fraction: f32) {
        self.progress.lock().unwrap().push((stage.into(), fraction));
    }

    fn on_input_error(&self, error: &Error) {
        self.input_errors.lock().unwrap().push(error.to_string());
    }

    fn is_cancelled(&self) -> bool {
        self.progress.lock().unwrap().iter().any(|(stage, _)| stage == self.cancelled_stage)
    }
}

fn create_cancelling_context(cancelled_stage: &'static str) -> Context {
    Context::new(Arc::new(Recorder { cancelled_stage, ..Recorder::default() }))
}

#[test]
fn batch_reports_progress_and_continues_after_a_failed_input() {
    let (directory, recorder) = (tempfile::tempdir().unwrap(), Arc::new(Recorder::default()));
    let empty = directory.path().join("empty.bvh");
    std::fs::write(&empty, "").unwrap();
    let inputs = vec![resolve_sample_path("walk"), empty, resolve_sample_path("run")];
    let batch = BatchOptions { inputs, output: directory.path().join("loops/"), ..BatchOptions::default() };
    let report = Context::new(recorder.clone()).loop_files(&batch, &LoopOptions::default()).unwrap();
    assert_eq!(report.items.len(), 2);
    assert_eq!(*recorder.input_errors.lock().unwrap(), [report.errors[0].to_string()]);
    let progress = recorder.progress.lock().unwrap();
    assert_eq!((progress.len(), progress.last()), (3, Some(&("Looping".into(), 1.0))));
}

#[test]
fn cancelled_work_writes_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let (paths, take) = (["walk", "run"].map(resolve_sample_path), load_sample("walk"));
    for stage in ["Reading", "Searching"] {
        let result = create_cancelling_context(stage).build_graph_file(
            &paths,
            &GraphOptions::default(),
            &directory.path().join("g.gambol"),
        );
        std::assert_matches!(result.err(), Some(Error::Cancelled), "{stage}");
    }
    let (scene, output) = (Scene::from_preset("ponytail").unwrap(), directory.path().join("hair.glb"));
    for output in [None, Some(&*output)] {
        let result =
            create_cancelling_context("Simulating").simulate(take.clone(), &scene, EndMode::Stop, output);
        std::assert_matches!(result, Err(Error::Cancelled));
    }
    let context = create_cancelling_context("Drawing");
    let output = context.create_picture_output(directory.path().join("walk.gif")).unwrap();
    std::assert_matches!(
        context.render(vec![take.slice(0..40)], None, &PictureOptions::default(), &output),
        Err(Error::Cancelled)
    );
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn only_the_context_or_take_that_read_a_file_protects_it() {
    let directory = tempfile::tempdir().unwrap();
    let (path, run) = (directory.path().join("clip.bvh"), load_sample("run"));
    load_sample("walk").save(&path).unwrap();
    let context = Context::default();
    let take = context.load_take(&path, &OpenOptions::default()).unwrap();
    std::assert_matches!(
        context.files().create_clip_output(&path).unwrap_err().kind,
        ErrorKind::OverwritesInput
    );
    std::assert_matches!(take.save(&path), Err(Error::File(_)));
    run.save(&path).unwrap();
    assert_eq!(gambol::load_take(&path).unwrap().clip.frame_count(), run.clip.frame_count());
}

#[test]
fn options_deserialize_from_partial_json_and_reject_unknown_keys() {
    let options: CleanOptions = serde_json::from_str(r#"{"skip": ["floor"], "max_gap": "20f"}"#).unwrap();
    let expected = CleanOptions {
        skip: vec![gambol::CleanStage::Floor],
        max_gap: Some(Time::Frames(20.0)),
        ..CleanOptions::default()
    };
    assert_eq!(options, expected);
    assert_eq!(
        serde_json::from_value::<CleanOptions>(serde_json::to_value(&options).unwrap()).unwrap(),
        expected
    );
    assert!(serde_json::from_str::<WalkOptions>(r#"{"second": 3}"#).is_err());
    let invalid = CleanOptions { smoothing: 0.0, ..CleanOptions::default() };
    std::assert_matches!(
        load_sample("walk").clean(&invalid),
        Err(Error::InvalidOption { parameter: "smoothing", .. })
    );
}

#[test]
fn asset_holds_every_take_with_its_events_and_loop_flag() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("pack.glb");
    let walk = Take { events: vec![Event { name: "step".into(), seconds: 1.5 }], ..load_sample("walk") };
    let trimmed = walk.convert("1s..3s".parse().unwrap(), &ConvertOptions::default()).unwrap();
    gambol::save_takes(&[trimmed, load_sample("run").make_loop(&LoopOptions::default()).unwrap()], &path)
        .unwrap();
    let takes = gambol::load_asset(&path).unwrap().takes;
    let summaries: Vec<_> = takes
        .iter()
        .map(|take| (take.animation_name.as_deref().unwrap(), take.is_cyclic, take.events.len()))
        .collect();
    assert_eq!(summaries, [("walk", false, 1), ("run", true, 0)]);
    assert!((takes[0].events[0].seconds - 0.5).abs() < 1e-6);
}
