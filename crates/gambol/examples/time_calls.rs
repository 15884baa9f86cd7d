//! Benchmarks the main library calls on the BVH files of a directory, in memory.
//!
//! Usage: `time_calls DIRECTORY`. Prints JSON: for each call, its minimum time in seconds and the bytes of
//! its input and output, both summed over the files.

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::io;
use std::time::Instant;

use gambol_edit::clean::{CleanOptions, clean_take};
use gambol_edit::convert::mirror_take;
use gambol_edit::foot_lock::{FootLockOptions, lock_feet};
use gambol_edit::gait::Sample;
use gambol_edit::retarget::Retargeter;
use gambol_formats::bvh;
use gambol_motion::{Contacts, Hints, NativeTake, Take};

const REPETITION_COUNT: usize = 5;

#[derive(Default, serde::Serialize)]
struct Measurement {
    seconds: f64,
    bytes: usize,
}

#[derive(Default)]
struct Measurements(BTreeMap<&'static str, Measurement>);

impl Measurements {
    fn measure<T>(&mut self, name: &'static str, byte_count: usize, function: impl Fn() -> T) {
        let time_once = |_| {
            let start = Instant::now();
            black_box(function());
            start.elapsed().as_secs_f64()
        };
        let measurement = self.0.entry(name).or_default();
        measurement.seconds += (0..REPETITION_COUNT).map(time_once).fold(f64::INFINITY, f64::min);
        measurement.bytes += byte_count;
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args().nth(1).ok_or("usage: time_calls DIRECTORY")?;
    let (options, hints) = (bvh::ReadOptions::default(), Hints::default());
    let retargeter = Retargeter::new(&Take::new("character", Sample::Stand.clip(), &hints)?)?;
    let mut measurements = Measurements::default();
    for file in gambol_files::find_clips(&[directory])? {
        let text = std::fs::read(file.path)?;
        let clip = bvh::read(&text, &options)?.clip;
        let take = Take::new("clip", clip.clone(), &hints)?;
        let contacts = Contacts::detect(&take.clip, &take.rig);
        let position_bytes = size_of_val(clip.translations().as_flat());
        let pose_bytes = size_of_val(clip.rotations().as_flat()) + position_bytes;

        measurements.measure("parse", text.len() + pose_bytes, || bvh::read(&text, &options));
        measurements.measure("write", pose_bytes + text.len(), || bvh::write(&clip, io::sink()));
        measurements.measure("positions", pose_bytes + position_bytes, || clip.positions());
        measurements.measure("contacts", pose_bytes, || Contacts::detect(&take.clip, &take.rig));
        measurements.measure(
            "resample",
            (pose_bytes as f64 * (1.0 + 50.0 / clip.frame_rate())) as usize,
            || clip.resample(50.0),
        );
        measurements.measure("mirror", 2 * pose_bytes, || mirror_take(&take));
        // The analysis only samples some frames, so it has no byte count.
        measurements.measure("analysis", 0, || NativeTake::analyse_character(&clip, None, &hints));
        measurements.measure("lock", 2 * pose_bytes, || {
            let mut locked = take.clip.clone();
            lock_feet(&mut locked, &take.rig, &contacts, &FootLockOptions::default());
            locked
        });
        measurements.measure("clean", 2 * pose_bytes, || clean_take(take.clone(), &CleanOptions::default()));
        retargeter.apply(&take)?;
        measurements.measure("retarget", 2 * pose_bytes, || retargeter.apply(&take));
    }
    println!("{}", serde_json::to_string(&measurements.0)?);
    Ok(())
}
