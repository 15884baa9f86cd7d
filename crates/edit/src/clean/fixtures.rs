//! Test fixtures for checking and cleaning: ground-truth clips, artifact injection and error metrics.

use gambol_motion::math::project_to_ground;
use gambol_motion::{Clip, Hints, Quat, Take, Vec3};
use rand::{RngExt, SeedableRng};

use crate::gait::{Gait, Sample};

/// Generates `sample` at `frame_rate`, in metres, with no footskate.
pub fn generate_take(sample: Sample, frame_rate: f64) -> Take {
    Take::new(sample.name(), Gait { frame_rate, ..sample.gait() }.clip().unwrap(), &Hints::default()).unwrap()
}

/// Generates bodies that never stand, all well above y = 0: seated, lying, inverted, hovering and flying.
pub fn generate_unsupported_takes() -> [Take; 5] {
    let generate = |name: &str, pitch_degrees: f32, offset_at: fn(f32) -> Vec3| {
        let mut take = Take { name: name.into(), ..generate_take(Sample::Stand, 30.0) };
        let frames = 0..take.clip.frame_count();
        rotate_joint(&mut take, "Hips", frames, Vec3::x() * pitch_degrees);
        translate_root(&mut take, |frame, _| offset_at(frame as f32 / 30.0));
        take
    };
    let mut seated = generate("seated", 0.0, |_| Vec3::y() * -0.15);
    for (name, degrees) in
        [("LeftUpLeg", -80.0), ("RightUpLeg", -80.0), ("LeftLeg", 80.0), ("RightLeg", 80.0)]
    {
        let frames = 0..seated.clip.frame_count();
        rotate_joint(&mut seated, name, frames, Vec3::x() * degrees);
    }
    [
        seated,
        generate("lying", -90.0, |_| Vec3::y() * -0.3),
        generate("inverted", 180.0, |_| Vec3::y() * 0.5),
        generate("hovering", 0.0, |seconds| Vec3::y() * (1.0 + 0.05 * (3.0 * seconds).sin())),
        generate("flying", 70.0, |seconds| Vec3::new(0.0, 2.0, 3.0 * seconds)),
    ]
}

pub fn find_joint(take: &Take, name: &str) -> usize {
    take.clip.skeleton().find(name).unwrap()
}

/// Post-multiplies one joint's rotation over `frames` by the rotation vector `degrees`.
pub fn rotate_joint(take: &mut Take, name: &str, frames: std::ops::Range<usize>, degrees: Vec3) {
    let (joint, rotation) = (find_joint(take, name), Quat::from_scaled_axis(degrees.map(f32::to_radians)));
    frames.for_each(|frame| take.clip.pose_mut(frame).rotations[joint] *= rotation);
}

/// Translates the root by `offset_at(frame, root_position)`.
pub fn translate_root(take: &mut Take, offset_at: impl Fn(usize, Vec3) -> Vec3) {
    for (frame, pose) in take.clip.poses_mut().enumerate() {
        pose.translations[0] += offset_at(frame, pose.translations[0]);
    }
}

/// Scales the horizontal root motion by `1 + fraction`, so that planted feet slide.
pub fn add_footskate(take: &mut Take, fraction: f32) {
    translate_root(take, |_, position| Vec3::new(position.x, 0.0, position.z) * fraction);
}

/// Adds white noise with a per-axis standard deviation of `degrees` to every rotation.
pub fn add_rotation_noise(take: &mut Take, degrees: f32) {
    let mut rng = rand_pcg::Pcg64::seed_from_u64(7);
    let (skeleton, half_range) = (take.clip.skeleton().clone(), degrees.to_radians());
    for pose in take.clip.poses_mut() {
        for joint in (0..skeleton.joint_count()).filter(|&joint| !skeleton.is_end(joint)) {
            let noise = Vec3::from_fn(|_, _| (0..3).map(|_| rng.random_range(-half_range..half_range)).sum());
            pose.rotations[joint] *= Quat::from_scaled_axis(noise);
        }
    }
}

fn compute_joint_distances(a: &Clip, b: &Clip) -> Vec<f32> {
    assert_eq!(a.frame_count(), b.frame_count());
    a.positions().as_flat().iter().zip(b.positions().as_flat()).map(|(a, b)| (a - b).norm()).collect()
}

/// Returns the maximum distance between corresponding joints of two clips; NaN if either has a gap.
pub fn compute_max_distance(a: &Clip, b: &Clip) -> f32 {
    compute_joint_distances(a, b).into_iter().map(f32::abs).max_by(f32::total_cmp).unwrap()
}

pub fn compute_mean_distance(a: &Clip, b: &Clip) -> f32 {
    compute_joint_distances(a, b).iter().sum::<f32>() / (a.frame_count() * a.skeleton().joint_count()) as f32
}

/// Returns the mean horizontal speed of the slowest foot point, in m/s. It is zero for an ideal walk, and
/// independent of contact detection.
pub fn measure_slide_speed(take: &Take) -> f32 {
    let foot_joints: Vec<usize> = take.rig.legs().flat_map(|leg| leg.extremity.clone()).collect();
    let points = take.clip.compute_joint_positions(&foot_joints);
    let min_step_at = |frame: usize| {
        let steps = points[frame]
            .iter()
            .zip(&points[frame - 1])
            .map(|(to, from)| project_to_ground(to - from).norm());
        steps.fold(f32::INFINITY, f32::min)
    };
    (1..points.len()).map(min_step_at).sum::<f32>() / take.clip.duration() as f32
}

/// Returns the maximum joint acceleration in each frame, in m/s².
pub fn compute_peak_accelerations(clip: &Clip) -> Vec<f32> {
    let points = clip.positions();
    let second_difference = |frame: usize, joint: usize| {
        (points[frame][joint] - points[frame - 1][joint] * 2.0 + points[frame - 2][joint]).norm()
    };
    let peak_at =
        |frame: usize| (0..points.width()).map(|joint| second_difference(frame, joint)).fold(0.0, f32::max);
    (2..points.len()).map(|frame| peak_at(frame) * clip.frame_rate().powi(2) as f32).collect()
}

/// Returns the height of the lowest foot point in each frame.
pub fn compute_sole_heights(take: &Take) -> Vec<f32> {
    let foot_joints: Vec<usize> = take.rig.legs().flat_map(|leg| leg.extremity.clone()).collect();
    let find_min_height = |points: &[Vec3]| points.iter().map(|point| point.y).fold(f32::INFINITY, f32::min);
    take.clip.compute_joint_positions(&foot_joints).iter().map(find_min_height).collect()
}
