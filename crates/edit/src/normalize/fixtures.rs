//! Generated clips and motion metrics for the blend, join and loop tests.

use gambol_motion::math::{project_to_ground, wrap_angle};
use gambol_motion::{Clip, Hints, Placement, Take, Vec2, Vec3};

use crate::gait::{Gait, Stage};

pub fn create_source(clip: Clip) -> Take {
    Take::new("clip", clip, &Hints::default()).unwrap()
}

pub fn generate_source(stages: impl Into<Vec<Stage>>) -> Take {
    create_source(Gait::new(stages).clip().unwrap())
}

/// Drops the first `skipped_frames` frames, then rotates and translates the clip, so that neither its phase
/// nor its root transform is aligned by chance.
pub fn displace_source(mut source: Take, skipped_frames: usize) -> Take {
    let Take { clip, rig, .. } = &mut source;
    let (skeleton, transform) =
        (clip.skeleton().clone(), Placement { yaw: 2.4, x: -7.0, z: 3.0 }.to_transform());
    clip.drop_front(skipped_frames);
    clip.poses_mut().for_each(|mut pose| rig.apply_root_transform(&skeleton, &mut pose, transform));
    source
}

/// Mean ground speed of the slowest foot point, in m/s. A walk always has one planted point.
pub fn measure_footskate(take: &Take) -> f32 {
    let foot_positions = take
        .clip
        .compute_joint_positions(&take.rig.legs().flat_map(|leg| leg.contact_joints()).collect::<Vec<_>>());
    let min_displacement = |frame: usize| {
        foot_positions[frame]
            .iter()
            .zip(&foot_positions[frame - 1])
            .map(|(to, from)| project_to_ground(to - from).norm())
            .fold(f32::MAX, f32::min)
    };
    (1..foot_positions.len()).map(min_displacement).sum::<f32>() / take.clip.duration() as f32
}

/// Maximum acceleration of any joint, in m/s².
pub fn measure_max_acceleration(take: &Take) -> f32 {
    let (points, joint_count) = (take.clip.positions(), take.clip.skeleton().joint_count());
    let points = points.as_flat();
    let second_difference = |index: usize| {
        (points[index] - points[index - joint_count] * 2.0 + points[index - 2 * joint_count]).norm()
    };
    (2 * joint_count..points.len()).map(second_difference).fold(0.0, f32::max)
        * take.clip.frame_rate().powi(2) as f32
}

/// Ground-plane position of the pelvis on each frame.
pub fn extract_root_path(take: &Take) -> Vec<Vec2> {
    take.clip.compute_joint_positions(&[take.rig.pelvis]).column(0).map(project_to_ground).collect()
}

/// Mean speed along `path`, in m/s, assuming 30 frames per second.
pub fn measure_speed(path: &[Vec2]) -> f32 {
    path.windows(2).map(|pair| (pair[1] - pair[0]).norm()).sum::<f32>() * 30.0 / (path.len() - 1) as f32
}

/// Accumulated heading change over the clip, in degrees; positive is left.
pub fn measure_total_turn(take: &Take) -> f32 {
    let headings: Vec<f64> = take
        .clip
        .poses()
        .map(|pose| take.rig.compute_root_transform(take.clip.skeleton(), pose).yaw)
        .collect();
    headings.windows(2).map(|pair| wrap_angle((pair[1] - pair[0]) as f32)).sum::<f32>().to_degrees()
}

/// Maximum distance between corresponding joints of `a` and `b`, over the frames that both have.
pub fn measure_max_distance(a: &Clip, b: &Clip) -> f32 {
    let (a, b) = (a.positions(), b.positions());
    a.as_flat().iter().zip(b.as_flat()).map(|(a, b): (&Vec3, _)| (a - b).norm()).fold(0.0, f32::max)
}
