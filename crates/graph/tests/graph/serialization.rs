use gambol_edit::gait::Sample;
use gambol_graph::{BuildOptions, FileError, Graph, Request, Steering, Wanted};
use gambol_motion::Placement;
use rand::{RngExt, SeedableRng};
use xxhash_rust::xxh3::xxh3_64;

use crate::{GRAPH, create_take};

#[test]
fn stored_poses_are_within_a_tenth_of_a_millimetre() {
    let walk = create_take(Sample::Walk);
    let graph = Graph::from_bytes(
        Graph::build(vec![walk.clone()], BuildOptions::default()).unwrap().bytes().to_vec(),
    )
    .unwrap();
    let (stored, source) =
        (graph.read_clip(0..graph.frame_count()).unwrap().positions(), walk.clip.positions());
    let floor_offset = stored[0][0] - source[0][0];
    assert!(stored.as_flat().iter().zip(source.as_flat()).all(|(a, b)| (a - b - floor_offset).norm() < 1e-4));
}

#[test]
fn detects_corrupted_and_truncated_files() {
    let bytes = GRAPH.bytes();
    for offset in (0..200).chain((200..bytes.len()).step_by(4099)) {
        let mut damaged = bytes.to_vec();
        damaged[offset] ^= 0x10;
        assert!(Graph::from_bytes(damaged).is_err(), "byte {offset}");
        assert!(Graph::from_bytes(bytes[..offset].to_vec()).is_err(), "truncated at byte {offset}");
    }
}

#[test]
fn reports_unsupported_version_and_wrong_magic() {
    let mut newer = GRAPH.bytes().to_vec();
    newer[8] = 3;
    assert_eq!(Graph::from_bytes(newer).unwrap_err(), FileError::UnsupportedVersion(3));
    assert_eq!(Graph::from_bytes(b"HIERARCHY".to_vec()).unwrap_err(), FileError::NotAGraph);
}

/// Returns `file` with its checksums recomputed as `docs/graph-file.md` specifies.
fn recompute_checksums(mut file: Vec<u8>) -> Vec<u8> {
    let section_length =
        |section: usize| u64::from_le_bytes(file[16 + 8 * section..][..8].try_into().unwrap()) as usize;
    let body_start =
        file.len() - (0..5).map(|section| section_length(section).next_multiple_of(8)).sum::<usize>();
    let table: Vec<u8> =
        file[body_start..].chunks(1 << 16).flat_map(|block| xxh3_64(block).to_le_bytes()).collect();
    file[64..body_start].copy_from_slice(&table);
    let checksum = xxh3_64(&[&file[..56], &table].concat());
    file[56..64].copy_from_slice(&checksum.to_le_bytes());
    file
}

#[test]
fn fuzzed_file_with_valid_checksums_does_not_panic() {
    let small_graph =
        Graph::build(vec![create_take(Sample::Walk), create_take(Sample::Stop)], BuildOptions::default())
            .unwrap();
    assert!(recompute_checksums(small_graph.bytes().to_vec()) == small_graph.bytes());
    let structure_end = small_graph.bytes().len() - small_graph.frame_count() * 188;
    let mut rng = rand_pcg::Pcg64::seed_from_u64(1);
    let mut rejected_count = 0;
    for _ in 0..300 {
        let mut file = small_graph.bytes().to_vec();
        let offset = rng.random_range(96..structure_end);
        file[offset] =
            if file[offset].is_ascii_digit() { rng.random_range(b'0'..=b'9') } else { rng.random() };
        let result = Graph::from_bytes(recompute_checksums(file)).ok().and_then(|graph| {
            graph.walk(&Request { seconds: Some(4.0), ..Request::default() }).ok()?;
            graph.compute_summary().ok()?;
            Steering::new(&graph)
                .ok()?
                .controller(Placement::default())
                .ok()?
                .step(&Wanted::default())
                .ok()
                .map(drop)
        });
        rejected_count += usize::from(result.is_none());
    }
    assert!((30..300).contains(&rejected_count), "{rejected_count}");
}

#[test]
fn rejects_values_that_would_overflow_in_planning() {
    let (bytes, network) = (GRAPH.bytes(), GRAPH.network().unwrap());
    let frame_records: &[u8] = bytemuck::cast_slice(network.frames());
    let frame_offset = bytes.windows(frame_records.len()).position(|window| window == frame_records).unwrap();
    let transition_offset = frame_offset + frame_records.len().next_multiple_of(8);
    // A frame's centre and facing, and a transition's yaw and translation.
    for (offset, value) in [
        (frame_offset, 3e38f32),
        (frame_offset + 8, 1e9),
        (transition_offset + 16, 1e9),
        (transition_offset + 24, -3e38),
    ] {
        let mut file = bytes.to_vec();
        file[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
        let request = Request { end: Some([0.5, 1.0].into()), ..Request::default() };
        let result = Graph::from_bytes(recompute_checksums(file)).unwrap().walk(&request);
        assert!(result.unwrap_err().to_string().contains("damaged"), "byte {offset}");
    }
}

/// This file was written by the first release. Every later one must open it.
#[test]
fn reads_format_version_1() {
    let graph = Graph::from_bytes(include_bytes!("version-1.gambol").to_vec()).unwrap();
    let summary = graph.compute_summary().unwrap();
    assert_eq!(
        (summary.clips[0].name.as_str(), summary.frame_count, summary.labels[0].word.as_str()),
        ("walk.bvh", 61, "walk")
    );
    let motion = graph.walk(&Request { seconds: Some(10.0), ..Request::default() }).unwrap().motion;
    let pelvis = motion.clip.compute_joint_positions(&[graph.character().rig.pelvis]);
    assert!(((pelvis[300][0] - pelvis[0][0]).norm() - 13.0).abs() < 1.0);
}
