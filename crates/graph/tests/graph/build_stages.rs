use std::ops::ControlFlow;

use gambol_edit::gait::Sample;
use gambol_graph::search::{PartitionResult, SearchPass, SearchWorker};
use gambol_graph::{
    BuildError, BuildOptions, Graph, Library, MetricKind, PreprocessError, PreprocessedClip,
    SerializableTake, select_reference_animation,
};
use gambol_motion::{Contacts, Hints, Take};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{GRAPH, create_all_takes, create_take};

/// Encodes and decodes `value`, as sending it to another process does.
fn round_trip<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    ciborium::from_reader(&bytes[..]).unwrap()
}

/// Assigns the partitions of `pass` to random workers, which search them in a random order.
fn execute_shuffled(
    workers: &mut [SearchWorker],
    pass: &SearchPass,
    rng: &mut Pcg64,
) -> Vec<PartitionResult> {
    let prepared: Vec<_> =
        workers.iter_mut().map(|worker| worker.prepare_pass(&round_trip(pass)).unwrap()).collect();
    let mut partitions: Vec<usize> = (0..pass.partition_count()).collect();
    partitions.shuffle(rng);
    let search_partition =
        |index| round_trip(&prepared[rng.random_range(0..prepared.len())].search_partition(index).unwrap());
    partitions.into_iter().map(search_partition).collect()
}

/// Builds a graph with every intermediate value serialized. Also returns the partition count of each pass.
fn build_distributed(takes: &[Take], options: &BuildOptions, worker_count: usize) -> (Graph, Vec<usize>) {
    let character = select_reference_animation(takes, Some, options).unwrap();
    let library = round_trip(&Library::new(character.clone(), options.clone()).unwrap());
    let preprocess = |take: &Take| {
        round_trip(&library.preprocess_clip(round_trip(&SerializableTake(take.clone())).0).unwrap())
    };
    let clips: Vec<PreprocessedClip> = takes.iter().flat_map(preprocess).collect();
    let input = round_trip(&library.create_search_input(&clips).unwrap());
    let mut workers = Vec::from_fn(worker_count, |_| input.create_worker().unwrap());
    let (mut rng, mut partition_counts) = (Pcg64::seed_from_u64(worker_count as u64), Vec::new());
    let links = input.select_links(|_, pass| {
        partition_counts.push(pass.partition_count());
        Ok(execute_shuffled(&mut workers, pass, &mut rng))
    });
    let result =
        library.assemble(clips, round_trip(&links.unwrap()), Vec::new(), |_| ControlFlow::Continue(()));
    (result.unwrap().graph, partition_counts)
}

fn create_scaled_take(name: &str, sample: Sample, factor: f32) -> Take {
    let mut clip = create_take(sample).into_file_clip().resample(119.88).unwrap();
    clip.scale(factor);
    Take::new(name, clip, &Hints::default()).unwrap()
}

fn preprocess_takes(takes: Vec<Take>, options: BuildOptions) -> (Library, Vec<PreprocessedClip>) {
    let library = Library::new(takes[0].clone(), options).unwrap();
    let clips = takes.into_iter().flat_map(|take| library.preprocess_clip(take).unwrap()).collect();
    (library, clips)
}

#[test]
fn serialized_and_shuffled_stages_give_identical_bytes() {
    let mut mixed_takes = create_all_takes();
    mixed_takes.push(create_scaled_take("tall.bvh", Sample::Run, 1.15));
    mixed_takes[0].contacts = Some(Contacts::new_unplanted(mixed_takes[0].clip.frame_count(), 2));
    let custom_options: BuildOptions = serde_json::from_value(serde_json::json!({
        "metric": "angles",
        "mirror": true,
        "joint_weights": [["RightArm", 2.5]],
        "labels": [{ "clip": "wave", "label": "greeting", "range": "0.1s..40f" }],
        "rules": { "force": [{ "from": "walk@60f", "to": "run@20f..45f" }], "forbid": [{ "to": "stop" }] },
    }))
    .unwrap();
    assert_eq!((custom_options.metric, custom_options.frame_rate), (MetricKind::Angles, 30.0));
    assert_eq!(round_trip(&custom_options), custom_options);
    // A long walk has too many minima for the exhaustive search, so it runs the probes.
    let request = gambol_graph::Request { seconds: Some(300.0), ..Default::default() };
    let long_walk = GRAPH.character().with_clip(GRAPH.walk(&request).unwrap().motion.clip);
    // A stand and a walk connect only in the relaxed passes.
    let stand_and_walk = vec![create_take(Sample::Stand), create_take(Sample::Walk)];
    for (takes, options) in [
        (mixed_takes, custom_options),
        (vec![long_walk], BuildOptions::default()),
        (stand_and_walk, BuildOptions::default()),
    ] {
        let expected = Graph::build(takes.clone(), options.clone()).unwrap();
        let [(one_worker, one_counts), (three_workers, three_counts)] =
            [1, 3].map(|worker_count| build_distributed(&takes, &options, worker_count));
        assert!(one_worker.bytes() == expected.bytes() && three_workers.bytes() == expected.bytes());
        assert_eq!(one_counts, three_counts);
        assert!(one_counts.len() > 1 && one_counts.iter().any(|&count| count > 1), "{one_counts:?}");
    }
}

#[test]
fn build_is_cancellable_at_every_progress_report() {
    let takes = vec![create_take(Sample::Walk), create_take(Sample::Stop)];
    let (library, clips) = preprocess_takes(takes, BuildOptions::default());
    let build_until = |max_report_count: usize| {
        let mut fractions = Vec::new();
        let result = library.build(clips.clone(), Vec::new(), |fraction| {
            fractions.push(fraction);
            if fractions.len() < max_report_count {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        (result.err(), fractions)
    };
    let (error, fractions) = build_until(usize::MAX);
    assert!(error.is_none() && fractions.is_sorted() && fractions.last() == Some(&1.0), "{fractions:?}");
    for report_count in 1..=fractions.len() {
        assert_eq!(
            build_until(report_count),
            (Some(BuildError::Cancelled), fractions[..report_count].to_vec())
        );
    }
}

#[test]
fn clips_and_links_of_another_build_are_rejected() {
    let (library, clips) = preprocess_takes(create_all_takes(), BuildOptions::default());
    let input = library.create_search_input(&clips).unwrap();
    let links =
        input.select_links(|worker, pass| worker.execute_pass(pass, |_| ControlFlow::Continue(()))).unwrap();
    let result = library.assemble(clips[..2].to_vec(), links, Vec::new(), |_| ControlFlow::Continue(()));
    assert_eq!(result.err(), Some(BuildError::LinkMismatch));
    let angle_options = BuildOptions { metric: MetricKind::Angles, ..BuildOptions::default() };
    let (_, other_clips) = preprocess_takes(vec![create_take(Sample::Walk)], angle_options);
    assert_eq!(
        library.create_search_input(&other_clips).err(),
        Some(BuildError::ClipMismatch("walk.bvh".into()))
    );
}

#[test]
fn supplied_contacts_replace_detection() {
    let mut walk = create_take(Sample::Walk);
    let mut contacts = Contacts::new_unplanted(walk.clip.frame_count(), 2);
    (0..contacts.frame_count()).for_each(|frame| contacts.0[frame][1] = true);
    walk.contacts = Some(contacts.clone());
    let graph = Graph::build(vec![walk.clone()], BuildOptions::default()).unwrap();
    assert!(graph.network().unwrap().frames().iter().all(|frame| frame.contacts == 0b10));
    walk.contacts = Some(contacts.slice(0..5));
    let result = Graph::build(vec![walk], BuildOptions::default());
    assert!(matches!(result, Err(BuildError::Preprocess(_, PreprocessError::Clip(_)))));
}

#[test]
fn majority_selects_the_reference_character() {
    let takes = vec![
        create_scaled_take("tall.bvh", Sample::Walk, 1.15),
        create_take(Sample::Walk),
        create_take(Sample::Run),
    ];
    let error = Graph::build(takes, BuildOptions { retarget: false, ..BuildOptions::default() }).unwrap_err();
    assert_eq!(
        error,
        BuildError::Preprocess("tall.bvh".into(), PreprocessError::SkeletonMismatch("walk.bvh".into()))
    );
}

#[test]
fn reference_vote_loads_the_first_animated_take_of_nine_groups() {
    let (walk, loaded_indices) = (create_take(Sample::Walk), std::sync::Mutex::new(Vec::new()));
    let load_take = |&index: &usize| {
        loaded_indices.lock().unwrap().push(index);
        let clip = if index == 1 { walk.clip.slice(0..1) } else { walk.clip.clone() };
        (index > 0).then(|| Take { name: index.to_string(), ..walk.with_clip(clip) })
    };
    let inputs: Vec<usize> = (0..90).collect();
    assert_eq!(select_reference_animation(&inputs, load_take, &BuildOptions::default()).unwrap().name, "2");
    let mut loaded_indices = loaded_indices.into_inner().unwrap();
    loaded_indices.sort_unstable();
    assert_eq!(loaded_indices, [0, 1, 2, 10, 20, 30, 40, 50, 60, 70, 80]);
}
