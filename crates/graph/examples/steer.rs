//! Drives a controller and a crowd of random walkers as a game would, and prints how long each frame took.
//!
//! `cargo run --release -p gambol-graph --example steer -- samples.gambol`

use std::error::Error;
use std::time::Instant;

use gambol_graph::{Graph, RandomWalk, Steering, WalkOptions, Wanted};
use gambol_motion::math::{median, quantile, wrap_angle};
use gambol_motion::{Placement, Vec2};

/// Target headings in degrees and speeds in m/s, simulating gamepad input.
const INPUTS: [(f32, f32); 8] = [
    (0.0, 1.3),
    (90.0, 1.3),
    (60.0, 1.3),
    (-100.0, 1.3),
    (-100.0, 0.0),
    (20.0, 1.3),
    (20.0, 3.2),
    (110.0, 3.2),
];
const SECONDS_PER_INPUT: f64 = 5.0;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("expected the path of a graph file as the first argument")?;
    let graph = Graph::from_bytes(std::fs::read(path)?)?;
    let (skeleton, rig) = (graph.character().clip.skeleton(), &graph.character().rig);
    let frame_count = (SECONDS_PER_INPUT * graph.frame_rate()) as usize;

    let steering = Steering::new(&graph)?;
    let mut controller = steering.controller(Placement::default())?;
    let (mut step_micros, mut results) = (Vec::new(), Vec::new());
    for (degrees, speed) in INPUTS {
        let direction = Vec2::new(degrees.to_radians().sin(), degrees.to_radians().cos());
        let mut root_transforms = Vec::new();
        for _ in 0..frame_count {
            let start = Instant::now();
            let frame = controller.step(&Wanted { direction, speed, label: None })?;
            step_micros.push(start.elapsed().as_secs_f32() * 1e6);
            root_transforms.push(rig.compute_root_transform(skeleton, frame.pose));
        }
        let heading_error_degrees = |root_transform: &Placement| {
            wrap_angle(root_transform.yaw as f32 - degrees.to_radians()).abs().to_degrees()
        };
        let displacement = root_transforms[frame_count - 1].position()
            - root_transforms[frame_count - 1 - graph.frame_rate() as usize].position();
        results.push(serde_json::json!({
            "wanted": [degrees, speed],
            "reached": [displacement.x.atan2(displacement.y).to_degrees(), displacement.norm()],
            "seconds_to_face": root_transforms.iter()
                .position(|root_transform| heading_error_degrees(root_transform) < 20.0)
                .map(|frame| frame as f64 / graph.frame_rate()),
        }));
    }

    let mut walk = RandomWalk::new(&graph, &WalkOptions::default())?;
    let start = Instant::now();
    for _ in 0..100 {
        walk.take(frame_count)?;
    }
    let report = serde_json::json!({
        "step_mean_us": step_micros.iter().sum::<f32>() / step_micros.len() as f32,
        "step_median_us": median(step_micros.iter().copied()),
        "step_p99_us": quantile(step_micros.iter().copied(), 0.99),
        "frame_us": 1e6 / graph.frame_rate(),
        "random_walk_us_per_frame": start.elapsed().as_secs_f64() * 1e6 / (100 * frame_count) as f64,
        "wishes": results,
    });
    println!("{report}");
    Ok(())
}
