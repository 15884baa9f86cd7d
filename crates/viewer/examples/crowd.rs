//! Benchmarks a viewer frame with a crowd: first the CPU update alone, then with rendering and panels.
//!
//! `crowd GRAPH [WALKERS] [MINUTES]` times 20 seconds at 60 fps, simulates `MINUTES` more to sample memory
//! use, and prints JSON. With no graphics adapter, `drawn_ms` is null.

use std::error::Error;
use std::time::{Duration, Instant};

use gambol::motion::math::quantile;
use gambol::picture::{Scene, Size};
use gambol_viewer::{Batches, MAX_WALKER_COUNT, Viewer, ViewerOptions, measure_frame_time};

const FRAME_SECONDS: f64 = 1.0 / 60.0;
const FULL_HD: Size = Size { width: 1920, height: 1080 };

/// Reads the process's resident anonymous memory. Returns `None` except on Linux.
fn read_resident_kb() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?.split_whitespace().next()?.parse().ok()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let graph = args.next().ok_or("usage: crowd GRAPH [WALKERS] [MINUTES]")?;
    let walker_count = args.next().map_or(Ok(MAX_WALKER_COUNT), |walkers| walkers.parse())?;
    let minutes: u32 = args.next().map_or(Ok(0), |minutes| minutes.parse())?;
    let mut viewer =
        Viewer::new(ViewerOptions { paths: vec![graph.into()], walker_count, ..ViewerOptions::default() });
    viewer.wait_until_loaded();

    let (mut scene, mut batches) = (Scene::default(), Batches::default());
    let mut time_frame = |seconds: f64| {
        let start = Instant::now();
        viewer.advance(seconds);
        viewer.compose(&mut scene);
        batches.fill(&scene);
        start.elapsed().as_secs_f32() * 1e3
    };
    let frame_times_ms: Vec<f32> = (0..1200).map(|_| time_frame(FRAME_SECONDS)).collect();
    let memory_samples = (0..minutes).filter_map(|_| {
        (0..60).for_each(|_| _ = time_frame(1.0));
        read_resident_kb()
    });
    let memory_kb: Vec<u64> = memory_samples.collect();
    if let Some(error) = viewer.errors().next() {
        return Err(error.into());
    }

    let mean = frame_times_ms.iter().sum::<f32>() / frame_times_ms.len() as f32;
    let (p99, draw_call_count) = (quantile(frame_times_ms, 0.99).unwrap_or(mean), batches.draw_call_count());
    let drawn_ms = measure_frame_time(&mut viewer, FULL_HD, Duration::from_secs(3));
    let drawn_ms = drawn_ms.map_or("null".into(), |time| (time.as_secs_f32() * 1e3).to_string());
    println!(
        r#"{{"mean_ms": {mean}, "p99_ms": {p99}, "draw_calls": {draw_call_count}, "drawn_ms": {drawn_ms}, "resident_kb": {memory_kb:?}}}"#
    );
    Ok(())
}
