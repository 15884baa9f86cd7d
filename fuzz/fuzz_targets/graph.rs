//! No graph file makes opening, explaining or walking it panic or hang.
//!
//! Checksums would stop nearly every change at the door, so the input is also read as five sections with
//! a mark between them, and given a sound header.

#![no_main]

use gambol_graph::{Graph, RandomWalk, Request, Steering, WalkOptions, Wanted};
use gambol_motion::{Placement, Vec2};
use xxhash_rust::xxh3::xxh3_64;

const MARK: &[u8] = b"<section>";

fn sealed(mut rest: &[u8]) -> Vec<u8> {
    let (mut header, mut body) = (b"GAMBOLG\n\x01\0\0\0\0\0\0\0".to_vec(), Vec::new());
    for _ in 0..5 {
        let length = rest.windows(MARK.len()).position(|bytes| bytes == MARK).unwrap_or(rest.len());
        header.extend((length as u64).to_le_bytes());
        body.extend(&rest[..length]);
        body.resize(body.len().next_multiple_of(8), 0);
        rest = rest.get(length + MARK.len()..).unwrap_or_default();
    }
    let table: Vec<u8> = body.chunks(1 << 16).flat_map(|block| xxh3_64(block).to_le_bytes()).collect();
    let checksum = xxh3_64(&[&header[..], &table].concat());
    [&header[..], &checksum.to_le_bytes(), &table, &body].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = Graph::from_bytes(bytes.to_vec());
    let Ok(graph) = Graph::from_bytes(sealed(bytes)) else { return };
    _ = (graph.compute_summary(), graph.to_dot(), graph.to_runtime_graph(String::new()));
    _ = RandomWalk::new(&graph, &WalkOptions::default()).and_then(|mut walk| walk.take(40));
    if let Some(transition) = graph.network().ok().and_then(|network| network.transitions().first().copied())
    {
        _ = graph.preview_transition(&transition, 0.2);
    }
    if let Ok(steering) = Steering::new(&graph) {
        _ = steering
            .controller(Placement::default())
            .map(|mut walker| walker.step(&Wanted::default()).is_ok());
    }
    // Planning takes a hundred times as long as the rest.
    if xxh3_64(bytes).is_multiple_of(16) {
        _ = graph.walk(&Request { end: Some(Vec2::new(0.5, 1.0)), ..Request::default() });
    }
});
