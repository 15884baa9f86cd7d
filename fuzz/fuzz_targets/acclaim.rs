//! No pair of ASF and AMC files makes their readers panic, and what is read can be written as BVH or is
//! refused with an error. A form feed separates the two files.

#![no_main]

use gambol_formats::acclaim::{Asf, ReadOptions, read_amc};
use gambol_formats::bvh;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut files = bytes.splitn(2, |&byte| byte == b'\x0c');
    let Ok(skeleton) = Asf::read(files.next().unwrap_or_default()) else { return };
    let Ok(parsed) = read_amc(files.next().unwrap_or_default(), &skeleton, &ReadOptions::default()) else {
        return;
    };
    assert!(parsed.clip.poses().all(|pose| pose.is_finite()), "gaps were not requested");
    let Ok(written) = bvh::to_bytes(&parsed.clip) else { return };
    let again = bvh::read(&written, &bvh::ReadOptions::default()).expect("a written file can be read").clip;
    assert_eq!(again.frame_count(), parsed.clip.frame_count());
});
