//! Benchmarks dynamic time warping of a clip's first 1,000 frames to its last 1,000, and saves their points
//! as input for a baseline implementation.
//!
//! Usage: `time_warp CLIP POINTS`. Prints the median in seconds. The points are little-endian `f32`, indexed
//! by segment, frame, point and axis.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use gambol_edit::transition::compute_landmark_positions;
use gambol_edit::warp::{PoseTrack, warp};
use gambol_files::{OpenOptions, open_take};
use gambol_motion::Frames;

const FRAME_COUNT: usize = 1000;
const REPETITION_COUNT: usize = 41;
/// At this frame rate the warp does not subsample, regardless of the clip's frame rate.
const FRAME_RATE: f64 = 30.0;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [clip_path, points_path] = &arguments[..] else { return Err("usage: time_warp CLIP POINTS".into()) };
    let take = open_take(Path::new(clip_path), &OpenOptions::default())?.take.without_rest_frame();
    let points = compute_landmark_positions(&take.clip, &take.rig);
    // A shorter clip is repeated.
    let tracks = [0, points.len().abs_diff(FRAME_COUNT)].map(|first_frame| {
        let frames = points.iter().cycle().skip(first_frame).take(FRAME_COUNT);
        PoseTrack::new(Frames::from_flat(frames.flatten().copied().collect(), points.width()), FRAME_RATE)
    });
    let values = tracks.iter().flat_map(|track| track.points().as_flat()).flatten();
    std::fs::write(points_path, values.flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>())?;

    let mut durations = Vec::new();
    for _ in 0..REPETITION_COUNT {
        let start = Instant::now();
        warp(&tracks[0], 0..tracks[0].len(), &tracks[1]).ok_or("the clip has no frames")?;
        durations.push(start.elapsed().as_secs_f64());
    }
    durations.sort_by(f64::total_cmp);
    println!("{}", durations[REPETITION_COUNT / 2]);
    Ok(())
}
