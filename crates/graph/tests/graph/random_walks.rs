use std::collections::HashSet;

use gambol_graph::{LabelError, PlanError, RandomWalk, Request, SynthesizedMotion, WalkOptions};
use gambol_motion::{Contacts, Placement, Vec2, align_points};

use crate::{GRAPH, assert_no_artifacts, compute_centres, compute_max_acceleration};

fn synthesize_walk(request: Request) -> SynthesizedMotion {
    GRAPH.walk(&request).unwrap().motion
}

#[test]
fn long_walk_has_no_artifacts_high_coverage_and_few_transitions() {
    let motion = synthesize_walk(Request { seconds: Some(600.0), ..Request::default() });
    assert_eq!(motion.clip.frame_count(), 18_001);
    assert_no_artifacts(&motion);
    let visited_frames: HashSet<usize> = motion.trace.iter().map(|source| source.frame).collect();
    assert!(visited_frames.len() * 10 > GRAPH.frame_count() * 8, "{}", visited_frames.len());
    assert!(
        motion.trace.iter().filter(|source| source.blend_weight == 0.0).count() * 10 > motion.trace.len() * 7
    );
}

#[test]
fn seed_determines_walk() {
    let walk_with_seed = |seed| synthesize_walk(Request { seed, seconds: Some(10.0), ..Request::default() });
    assert!(walk_with_seed(1) == walk_with_seed(1) && walk_with_seed(1) != walk_with_seed(2));
}

#[test]
fn trace_identifies_source_pose() {
    let motion = synthesize_walk(Request::default());
    let output_positions = motion.clip.positions();
    for (frame, source) in motion.trace.iter().enumerate().filter(|(_, source)| source.blend_weight == 0.0) {
        let source_positions = GRAPH.read_clip(source.frame..source.frame + 1).unwrap().positions();
        assert!(align_points(&output_positions[frame], &source_positions[0]).distance < 0.03);
    }
}

#[test]
fn short_blocks_far_from_origin_are_continuous() {
    let start = Placement::new(Vec2::new(300.0, -20.0), 1.0);
    let walk_in_blocks = |block_frames: usize| {
        let mut walk = RandomWalk::new(&GRAPH, &WalkOptions { start, ..WalkOptions::default() }).unwrap();
        let mut motion = SynthesizedMotion::empty(&GRAPH);
        (0..1800 / block_frames).for_each(|_| motion.extend(&walk.take(block_frames).unwrap()));
        motion
    };
    let (single_block, short_blocks) = (walk_in_blocks(1800), walk_in_blocks(9));
    assert_eq!(single_block.trace, short_blocks.trace);
    assert!((compute_centres(&short_blocks)[0] - start.position()).norm() < 0.02);
    assert!(
        compute_max_acceleration(&short_blocks.clip) < 1.1 * compute_max_acceleration(&single_block.clip)
    );
    assert_no_artifacts(&short_blocks);
}

#[test]
fn walk_can_be_restricted_to_labels() {
    let walk_with_label =
        |label: &str| GRAPH.walk(&Request { labels: vec![label.parse().unwrap()], ..Request::default() });
    let frame_label = |frame: usize| GRAPH.labels()[GRAPH.frame(frame).unwrap().label as usize].as_str();
    assert!(
        walk_with_label("turn")
            .unwrap()
            .motion
            .trace
            .iter()
            .all(|source| frame_label(source.frame).starts_with("turn"))
    );
    std::assert_matches!(walk_with_label("fly"), Err(PlanError::Label(LabelError::Unknown { .. })));
}

#[test]
fn request_contacts_override_graph_contacts() {
    let contacts = Contacts::new_unplanted(31, 2);
    assert_eq!(
        synthesize_walk(Request {
            seconds: Some(1.0),
            contacts: Some(contacts.clone()),
            ..Request::default()
        })
        .contacts,
        contacts
    );
}
