//! No bytes make the BVH reader or the rig analysis panic, and what is read can be written and read again.

#![no_main]

use gambol_formats::bvh;
use gambol_motion::{Hints, Take};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lenient =
        bvh::ReadOptions { positions: bvh::PositionMode::Add, keep_gaps: true, frame_rate: Some(30.0) };
    _ = bvh::read(bytes, &lenient);
    let Ok(bvh::ParseResult { clip, .. }) = bvh::read(bytes, &bvh::ReadOptions::default()) else { return };
    let written = bvh::to_bytes(&clip).expect("a clip that was read can be written");
    let again = bvh::read(&written, &bvh::ReadOptions::default()).expect("a written file can be read").clip;
    assert_eq!(
        (again.frame_count(), again.skeleton().parents()),
        (clip.frame_count(), clip.skeleton().parents())
    );
    _ = Take::new("fuzz", clip, &Hints::default());
});
