//! Prints the median duration of the transition search in seconds, excluding file I/O.
//!
//! Usage: `time_search DIRECTORY WINDOW_IN_FRAMES THRESHOLD_IN_METRES`

use std::error::Error;
use std::time::Instant;

use gambol_files::{OpenOptions, find_clips, open_take};
use gambol_graph::search::{Metric, Search, Source};

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [directory, window, threshold] = &args[..] else {
        return Err("usage: time_search DIRECTORY WINDOW_IN_FRAMES THRESHOLD_IN_METRES".into());
    };
    let (metric, threshold) =
        (Metric { window_frames: window.parse()?, ..Metric::default() }, threshold.parse()?);
    let mut clips = Vec::new();
    for file in find_clips(&[directory])? {
        clips.push(open_take(&file.path, &OpenOptions::default())?.take.clip.positions());
    }
    let sources: Vec<_> = clips.iter().map(Source::from).collect();

    let mut durations = Vec::new();
    for _ in 0..3 {
        let start = Instant::now();
        Search::new(&sources, &metric)?.minima(threshold, |_| ()).for_each(drop);
        durations.push(start.elapsed());
    }
    durations.sort();
    println!("{}", durations[1].as_secs_f64());
    Ok(())
}
