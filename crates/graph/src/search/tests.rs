//! Tests of the search against a brute-force reference, on seeded synthetic motion.

use std::collections::BTreeMap;

use fearless_simd::Level;
use gambol_motion::{Frames, Placement, Vec2, Vec3, align_weighted_points};
use petgraph::graph::DiGraph;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::*;

/// Squared distances that differ by less than this, in m², are ties whose order depends on rounding.
const TIE_TOLERANCE: f32 = 1e-6;

/// Generates a clip whose points oscillate about a fixed shape that moves along an arc, far from the origin.
/// `style_offset` raises every second point by that many metres.
fn generate_clip(rng: &mut Pcg32, frame_count: usize, point_count: usize, style_offset: f32) -> Frames<Vec3> {
    let mut sample_range = |low: f32, high: f32| rng.random_range(low..high);
    let (mut phase, phase_step, amplitude) =
        (sample_range(0.0, 6.0), sample_range(0.25, 0.35), sample_range(0.2, 0.3));
    let step = Placement::new(Vec2::new(0.0, sample_range(0.03, 0.04)), sample_range(-0.02, 0.02));
    let mut placement = Placement::new(
        Vec2::new(sample_range(-20.0, 20.0), sample_range(-20.0, 20.0)),
        sample_range(-3.0, 3.0),
    );
    let mut clip = Frames::new(point_count);
    for _ in 0..frame_count {
        (phase, placement) = (phase + phase_step * sample_range(0.8, 1.2), placement * step);
        let generate_point = |index: usize| {
            let (position, height_offset) = (index as f32, style_offset * (index % 2) as f32);
            let local = Vec3::new(
                0.3 * position.cos(),
                0.1 * position + height_offset + 0.05 * (2.0 * phase + position).sin(),
                amplitude * (phase + position).sin(),
            );
            placement.to_transform().transform_point(local + Vec3::from_fn(|_, _| sample_range(-0.01, 0.01)))
        };
        clip.push(&(0..point_count).map(generate_point).collect::<Vec<_>>());
    }
    clip
}

fn generate_library(seed: u64, lengths: &[usize], point_count: usize) -> Vec<Frames<Vec3>> {
    let mut rng = Pcg32::seed_from_u64(seed);
    lengths.iter().map(|&frame_count| generate_clip(&mut rng, frame_count, point_count, 0.0)).collect()
}

fn to_sources(clips: &[Frames<Vec3>]) -> Vec<Source<'_>> {
    clips.iter().map(Source::from).collect()
}

fn build_search(clips: &[Frames<Vec3>]) -> Search {
    Search::new(&to_sources(clips), &Metric::default()).unwrap()
}

fn collect_minima(search: &Search, threshold: f32) -> Vec<Link> {
    search.minima(threshold, |_| ()).flatten().collect()
}

fn compute_reference_squared_distance(sources: &[Source<'_>], metric: &Metric, a: Window, b: Window) -> f32 {
    let frames = |window: Window| window.frame as usize..window.frame as usize + metric.window_frames;
    let points = |window: Window| sources[window.clip as usize].points.as_flat_range(frames(window));
    let values = |window: Window| {
        sources[window.clip as usize]
            .values
            .map_or(&[][..], |clip_values| clip_values.as_flat_range(frames(window)))
    };
    let weights = if metric.weights.is_empty() { &[1.0][..] } else { &metric.weights };
    let value_term: f32 = values(a).iter().zip(values(b)).map(|(a, b)| (a - b).powi(2)).sum();
    align_weighted_points(points(a), points(b), weights).distance.powi(2)
        + value_term / metric.window_frames as f32
}

/// Compares the search with brute force over all pairs, and returns the number of minima that are not ties.
fn assert_matches_brute_force(sources: &[Source<'_>], metric: &Metric, threshold: f32) -> usize {
    let clip_windows = |(clip, source): (u32, &Source<'_>)| {
        (0..(source.points.len() + 1).saturating_sub(metric.window_frames) as u32)
            .map(move |frame| Window { clip, frame })
    };
    let windows: Vec<Window> = (0..).zip(sources).flat_map(clip_windows).collect();
    let actual = collect_minima(&Search::new(sources, metric).unwrap(), threshold);
    assert!(actual.is_sorted_by(|x, y| (x.a, x.b) < (y.a, y.b)));
    let mut actual: BTreeMap<_, _> = actual.iter().map(|link| ((link.a, link.b), link.distance)).collect();
    let mut unambiguous_count = 0;
    for (i, &a) in windows.iter().enumerate() {
        for &b in windows[i..]
            .iter()
            .filter(|b| b.clip != a.clip || (b.frame - a.frame) as usize >= metric.window_frames)
        {
            let squared_distance = compute_reference_squared_distance(sources, metric, a, b);
            if squared_distance > threshold * threshold + TIE_TOLERANCE {
                continue;
            }
            let offset_window = |window: Window, offset: isize| {
                let neighbour = Window { frame: window.frame.checked_add_signed(offset as i32)?, ..window };
                windows.binary_search(&neighbour).is_ok().then_some(neighbour)
            };
            let neighbour_offsets = (-1..=1)
                .flat_map(|row_offset| (-1..=1).map(move |column_offset| (row_offset, column_offset)))
                .filter(|&offset| offset != (0, 0));
            let neighbour_distances = neighbour_offsets.filter_map(|(row_offset, column_offset)| {
                Some(compute_reference_squared_distance(
                    sources,
                    metric,
                    offset_window(a, row_offset)?,
                    offset_window(b, column_offset)?,
                ))
            });
            let margin = neighbour_distances.fold(threshold * threshold, f32::min) - squared_distance;
            match actual.remove(&(a, b)) {
                Some(distance) => {
                    assert!(
                        margin > -TIE_TOLERANCE
                            && (distance * distance - squared_distance).abs() < TIE_TOLERANCE,
                        "{a:?} {b:?}"
                    )
                }
                None => assert!(margin < TIE_TOLERANCE, "missing minimum at {a:?} {b:?}"),
            }
            unambiguous_count += usize::from(margin >= TIE_TOLERANCE);
        }
    }
    assert!(actual.is_empty(), "unexpected minima {actual:?}");
    unambiguous_count
}

#[test]
fn minima_match_brute_force_across_tile_boundaries() {
    let clips = generate_library(1, &[300, 9, 0, 450, 10, 11, 350], 4);
    assert!(assert_matches_brute_force(&to_sources(&clips), &Metric::default(), 0.04) > 500);
}

#[test]
fn minima_are_exact_for_any_window_weights_and_threshold() {
    for (seed, (window_frames, point_count, threshold)) in
        (0..).zip([(1, 5, 0.03), (2, 17, 0.05), (7, 33, 9.0), (70, 3, 0.2)])
    {
        let clips = generate_library(seed, &[100 + window_frames, 80 + window_frames], point_count);
        let weights = (0..point_count).map(|point| ((point + 1) % 3) as f32).collect();
        assert!(
            assert_matches_brute_force(&to_sources(&clips), &Metric { window_frames, weights }, threshold)
                > 5,
            "window {window_frames}"
        );
    }
}

#[test]
fn extra_values_contribute_with_and_without_points() {
    let clips = generate_library(2, &[120, 100], 20);
    let extract_heights =
        |clip: &Frames<Vec3>| Frames::from_flat(clip.as_flat().iter().map(|point| point.y).collect(), 20);
    let values: Vec<_> = clips.iter().map(extract_heights).collect();
    for point_indices in [&[][..], &[0, 1, 2]] {
        let points: Vec<_> = clips.iter().map(|clip| clip.select_columns(point_indices)).collect();
        let sources: Vec<_> = points
            .iter()
            .zip(&values)
            .map(|(points, values)| Source { points, values: Some(values) })
            .collect();
        assert!(assert_matches_brute_force(&sources, &Metric::default(), 0.1) > 20);
    }
}

#[test]
fn static_pose_has_no_strict_minima() {
    let static_clip = Frames::from_repeated_frame(150, &generate_library(3, &[1], 6)[0][0]);
    assert_eq!(collect_minima(&build_search(&[static_clip.clone(), static_clip]), 0.05), []);
}

#[test]
fn fewer_than_two_windows_give_no_links() {
    for lengths in [&[][..], &[0], &[3, 9], &[10]] {
        let clips = generate_library(4, lengths, 3);
        assert_eq!(collect_minima(&build_search(&clips), 1.0), []);
        assert_eq!(find_links(&clips, &LinkOptions::default()), []);
    }
}

#[test]
fn invalid_input_returns_specific_error() {
    let mut clips = generate_library(5, &[20, 20], 3);
    let search_error = |clips: &[_], window_frames, weights: &[f32]| {
        Search::new(&to_sources(clips), &Metric { window_frames, weights: weights.to_vec() }).err()
    };
    for window_frames in [0, MAX_WINDOW_FRAMES + 1] {
        assert_eq!(search_error(&clips, window_frames, &[]), Some(SearchError::InvalidWindow));
    }
    for weights in [&[1.0][..], &[0.0; 3], &[1.0, -1.0, 1.0], &[1.0, f32::NAN, 1.0]] {
        assert_eq!(search_error(&clips, 5, weights), Some(SearchError::InvalidWeights { point_count: 3 }));
    }
    let result = build_search(&clips).links(&[&[0; 20], &[0; 19]], &LinkOptions::default(), |_| ());
    assert_eq!(result, Err(SearchError::ContactCountMismatch { clip: 1 }));
    clips[1][7][2].z = f32::NAN;
    assert_eq!(search_error(&clips, 5, &[]), Some(SearchError::InvalidValue { clip: 1, frame: 7 }));
    clips[1] = clips[0].select_columns(&[0, 1]);
    assert_eq!(search_error(&clips, 5, &[]), Some(SearchError::ShapeMismatch { clip: 1 }));
}

#[test]
fn single_distance_matches_reference() {
    let (clips, metric) = (generate_library(6, &[30, 30], 19), Metric::default());
    let (a, b) = (Window { clip: 0, frame: 3 }, Window { clip: 1, frame: 20 });
    let distance = build_search(&clips).distance(a, b).unwrap();
    assert!(
        (distance * distance - compute_reference_squared_distance(&to_sources(&clips), &metric, a, b)).abs()
            < TIE_TOLERANCE
    );
    assert_eq!(build_search(&clips).distance(a, Window { frame: 21, ..b }), None);
}

fn find_links_with_contacts(search: &Search, contacts: &[Vec<u8>], options: &LinkOptions) -> Vec<Link> {
    search.links(&contacts.iter().map(Vec::as_slice).collect::<Vec<_>>(), options, |_| ()).unwrap()
}

fn create_double_support(clips: &[Frames<Vec3>]) -> Vec<Vec<u8>> {
    clips.iter().map(|clip| vec![3; clip.len()]).collect()
}

fn find_links(clips: &[Frames<Vec3>], options: &LinkOptions) -> Vec<Link> {
    find_links_with_contacts(&build_search(clips), &create_double_support(clips), options)
}

/// How many frames of each clip lie in the largest strongly connected component.
fn count_scc_frames(clips: &[Frames<Vec3>], links: &[Link]) -> Vec<usize> {
    let stride = clips.iter().map(Frames::len).max().unwrap() as u32 + 1;
    let node = |window: Window| window.clip * stride + window.frame;
    let playback_targets = (0..)
        .zip(clips)
        .flat_map(|(clip, frames)| (1..frames.len() as u32).map(move |frame| clip * stride + frame));
    let transition_edges =
        links.iter().flat_map(|link| [(node(link.a), node(link.b) + 10), (node(link.b), node(link.a) + 10)]);
    let graph =
        DiGraph::<(), ()>::from_edges(playback_targets.map(|node| (node - 1, node)).chain(transition_edges));
    let largest = petgraph::algo::kosaraju_scc(&graph).into_iter().max_by_key(Vec::len).unwrap();
    (0..clips.len())
        .map(|clip| largest.iter().filter(|node| node.index() / stride as usize == clip).count())
        .collect()
}

/// Generates `clips_per_style` clips of 100 frames in each style.
fn generate_styled_clips(styles: &[f32], clips_per_style: usize) -> Vec<Frames<Vec3>> {
    let mut rng = Pcg32::seed_from_u64(7);
    styles
        .iter()
        .flat_map(|&style_offset| vec![style_offset; clips_per_style])
        .map(|style_offset| generate_clip(&mut rng, 100, 6, style_offset))
        .collect()
}

#[test]
fn small_library_keeps_all_minima_within_threshold() {
    let clips = generate_styled_clips(&[0.0], 4);
    let (regular_links, links) =
        (collect_minima(&build_search(&clips), 0.05), find_links(&clips, &LinkOptions::default()));
    assert!(regular_links.len() > 100 && regular_links.iter().all(|minimum| links.contains(minimum)));
}

#[test]
fn dense_library_gets_sparse_links_that_connect_all_styles() {
    // Neighbouring styles are 4.2 cm apart, and every window has many nearer ones of its own style.
    let clips = generate_styled_clips(&[0.0, 0.06, 0.12], 20);
    let search = build_search(&clips);
    let links = find_links_with_contacts(
        &search,
        &create_double_support(&clips),
        &LinkOptions { fallback_threshold: 0.05, ..LinkOptions::default() },
    );
    let all_minima = collect_minima(&search, 0.05);
    assert!(3 * links.len() < all_minima.len() && links.iter().all(|link| link.distance <= 0.05));
    let count_frames = |links| count_scc_frames(&clips, links).iter().sum::<usize>();
    assert!(
        count_frames(&links) * 100 >= count_frames(&all_minima) * 95,
        "{} of {}",
        count_frames(&links),
        count_frames(&all_minima)
    );
    assert!(links.iter().filter(|link| link.a.clip / 20 != link.b.clip / 20).count() > 50);
    let is_minimum =
        |link: &&Link| all_minima.binary_search_by_key(&(link.a, link.b), |other| (other.a, other.b)).is_ok();
    assert!(links.iter().filter(is_minimum).count() * 10 > links.len() * 9);
}

#[test]
fn respects_max_links_per_window() {
    let clips = generate_styled_clips(&[0.0], 6);
    let options = LinkOptions { max_links_per_window: 1, ..LinkOptions::default() };
    let mut linked_windows: Vec<Window> =
        find_links(&clips, &options).iter().flat_map(|link| [link.a, link.b]).collect();
    linked_windows.sort();
    assert!(linked_windows.len() > 100 && linked_windows.is_sorted_by(|a, b| a < b));
}

#[test]
fn fallback_links_require_fallback_threshold_and_matching_contacts() {
    let mut clips = generate_styled_clips(&[0.0], 4);
    clips.extend(generate_styled_clips(&[0.15, 0.6], 1));
    let (search, mut contacts) = (build_search(&clips), create_double_support(&clips));
    let links = find_links_with_contacts(&search, &contacts, &LinkOptions::default());
    let frame_counts = count_scc_frames(&clips, &links);
    assert!(
        frame_counts[..5].iter().all(|&frame_count| frame_count >= 75) && frame_counts[5] == 0,
        "{frame_counts:?}"
    );
    assert!(links.iter().filter(|link| link.distance > 0.05).count() <= 6);
    contacts[4].fill(1);
    assert_eq!(
        count_scc_frames(&clips, &find_links_with_contacts(&search, &contacts, &LinkOptions::default()))[4],
        0
    );
}

#[test]
fn clips_without_regular_links_are_connected() {
    let clips = generate_styled_clips(&[0.0], 3);
    let frame_counts = count_scc_frames(
        &clips,
        &find_links(&clips, &LinkOptions { distance_threshold: 0.001, ..LinkOptions::default() }),
    );
    assert!(frame_counts.iter().all(|&frame_count| frame_count >= 75), "{frame_counts:?}");
}

#[test]
fn results_are_independent_of_thread_count_and_simd_level() {
    let clips = generate_styled_clips(&[0.0, 0.05, 0.2], 4);
    let run_search = |level, thread_count| {
        rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(|| {
            let search = Search::with_simd_level(level, &to_sources(&clips), &Metric::default()).unwrap();
            let approximate_options =
                LinkOptions { max_mean_minima_per_window: 0.0, ..LinkOptions::default() };
            (
                collect_minima(&search, 0.05),
                find_links_with_contacts(&search, &create_double_support(&clips), &approximate_options),
            )
        })
    };
    let expected = run_search(Level::new(), 1);
    assert!(expected.0.len() > 100 && expected.1.len() > 100);
    for (name, level) in simd_level::list_fallback_levels() {
        assert!(run_search(level, 3) == expected, "{name}");
    }
}

#[test]
fn minima_stop_when_the_iterator_is_dropped() {
    let search = build_search(&generate_styled_clips(&[0.0], 30));
    let mut fractions = Vec::new();
    assert!(search.minima(0.05, |fraction| fractions.push(fraction)).next().is_some());
    assert!(matches!(fractions[..], [fraction] if fraction < 0.9), "{fractions:?}");
}

fn create_worker(clips: &[Frames<Vec3>]) -> SearchWorker {
    let contacts = create_double_support(clips);
    SearchWorker::new(build_search(clips), &contacts.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap()
}

#[test]
fn each_pass_can_run_on_a_new_worker_in_reverse_order() {
    let clips = generate_styled_clips(&[0.0, 0.1, 0.2], 6);
    // Exhaustive minima, probes, and no regular link at all.
    for (distance_threshold, max_mean_minima_per_window) in [(0.05, 99.0), (0.05, 0.0), (0.001, 2.0)] {
        let options =
            LinkOptions { distance_threshold, max_mean_minima_per_window, ..LinkOptions::default() };
        let links = create_worker(&clips).select_links(&options, |_, pass| {
            let prepared = create_worker(&clips).prepare_pass(pass)?;
            (0..pass.partition_count()).rev().map(|index| prepared.search_partition(index)).collect()
        });
        assert!(links.as_ref().is_ok_and(|links| links.len() > 20 && *links == find_links(&clips, &options)));
    }
}

#[test]
fn mismatched_passes_and_results_are_rejected() {
    let clips = generate_styled_clips(&[0.0], 12);
    let select_links = |modify_results: &mut dyn FnMut(&mut Vec<PartitionResult>)| {
        let options = LinkOptions { max_mean_minima_per_window: 99.0, ..LinkOptions::default() };
        create_worker(&clips).select_links(&options, |worker, pass| {
            assert_eq!(create_worker(&clips[..2]).prepare_pass(pass).err(), Some(SearchError::PassMismatch));
            let past_end = worker.prepare_pass(pass)?.search_partition(pass.partition_count());
            assert!(matches!(past_end, Err(SearchError::InvalidPartition { .. })));
            let mut results = worker.execute_pass(pass, |_| std::ops::ControlFlow::Continue(()))?;
            modify_results(&mut results);
            Ok(results)
        })
    };
    let missing = select_links(&mut |results| drop(results.pop()));
    assert!(matches!(missing, Err(SearchError::ResultMismatch { pass_index: 0, .. })));
    let duplicated = select_links(&mut |results| results[1] = results[0].clone());
    assert!(matches!(duplicated, Err(SearchError::ResultMismatch { pass_index: 0, .. })));
    let mut first_result = None;
    let stale =
        select_links(&mut |results| results[0] = first_result.get_or_insert(results[0].clone()).clone());
    assert!(matches!(stale, Err(SearchError::ResultMismatch { pass_index: 1, .. })));
}
