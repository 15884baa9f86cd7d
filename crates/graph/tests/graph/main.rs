//! Tests of graph construction, serialization and walks through the public API, on the procedural samples.

mod build_stages;
mod building;
mod lazy_reading;
mod planning;
mod random_walks;
mod serialization;

use std::sync::LazyLock;

use gambol_edit::gait::Sample;
use gambol_graph::{BuildOptions, Graph, SynthesizedMotion, compute_body_centre};
use gambol_motion::math::project_to_ground;
use gambol_motion::{Clip, Hints, Take, Vec2};

fn create_take(sample: Sample) -> Take {
    Take::new(format!("{}.bvh", sample.name()), sample.clip(), &Hints::default()).unwrap()
}

fn create_all_takes() -> Vec<Take> {
    Sample::ALL.into_iter().map(create_take).collect()
}

static GRAPH: LazyLock<Graph> =
    LazyLock::new(|| Graph::build(create_all_takes(), BuildOptions::default()).unwrap());

fn compute_centres(motion: &SynthesizedMotion) -> Vec<Vec2> {
    motion
        .clip
        .positions()
        .iter()
        .map(|joint_positions| compute_body_centre(&GRAPH.character().rig, joint_positions))
        .collect()
}

/// The largest acceleration of any joint, in m/s².
fn compute_max_acceleration(clip: &Clip) -> f32 {
    let points = clip.positions();
    let second_difference = |frame: usize, joint: usize| {
        points[frame - 1][joint] - 2.0 * points[frame][joint] + points[frame + 1][joint]
    };
    let accelerations = (1..clip.frame_count() - 1)
        .flat_map(|frame| (0..points.width()).map(move |joint| second_difference(frame, joint).norm()));
    accelerations.fold(0.0, f32::max) * clip.frame_rate().powi(2) as f32
}

/// Asserts that `motion` has no accelerations beyond those of the samples, no footskate and no ground
/// penetration.
#[track_caller]
fn assert_no_artifacts(motion: &SynthesizedMotion) {
    static MAX_SOURCE_ACCELERATION: LazyLock<f32> = LazyLock::new(|| {
        create_all_takes().iter().map(|take| compute_max_acceleration(&take.clip)).fold(0.0, f32::max)
    });
    assert!(
        compute_max_acceleration(&motion.clip) < 1.25 * *MAX_SOURCE_ACCELERATION,
        "maximum acceleration is {} m/s², and {} m/s² in the samples",
        compute_max_acceleration(&motion.clip),
        *MAX_SOURCE_ACCELERATION
    );
    for (foot, leg) in GRAPH.character().rig.legs().enumerate() {
        let points = motion.clip.compute_joint_positions(&leg.extremity);
        let compute_footskate = |frame: usize| {
            points[frame]
                .iter()
                .zip(&points[frame + 1])
                .map(|(a, b)| project_to_ground(b - a).norm())
                .fold(f32::INFINITY, f32::min)
        };
        let footskate: Vec<f32> = motion
            .contacts
            .stances(foot)
            .into_iter()
            .flat_map(|stance| stance.start..stance.end - 1)
            .map(compute_footskate)
            .collect();
        let mean_speed = footskate.iter().sum::<f32>() / footskate.len() as f32 * 30.0;
        assert!(mean_speed < 0.005, "mean footskate is {mean_speed} m/s");
        assert!(points.as_flat().iter().all(|point| point.y > -0.002));
    }
}
