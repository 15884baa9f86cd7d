//! Blends the poses, root motion and contacts of time-aligned clips.

use gambol_motion::math::{BandedLeastSquares, align_hemisphere, wrap_angle};
use gambol_motion::{Clip, Contacts, Frames, Pose, Rig, Vec2, find_runs};
use nalgebra::{Vector1, Vector2};

use super::input::BlendInput;
use super::weights::WeightSchedule;
use crate::normalize::pose_math::{
    align_hemispheres, blend_poses, compute_ground_position, compute_pivot_placement, rotate_displacement,
};
use crate::warp::PoseTrack;

/// Time scale for smoothing the alignment yaw between two clips.
const YAW_SMOOTHING_SECONDS: f64 = 0.1;
/// Limits of the signed contact time in stance and in swing. The stance limit is lower, so that a foot that
/// swings in one clip and is planted in another may move.
const STANCE_SATURATION_SECONDS: f32 = 0.06;
const SWING_SATURATION_SECONDS: f32 = 0.3;

/// Dot product of two quaternions that are 240 degrees apart along the long arc.
const HEMISPHERE_FLIP_DOT: f32 = -0.5;

/// The non-additive clips, with the source frame of each for every frame of the result.
pub(super) struct Blender<'a> {
    pub inputs: &'a [&'a BlendInput<'a>],
    pub tracks: &'a [PoseTrack],
    pub source_frames: &'a Frames<f64>,
    pub schedule: &'a WeightSchedule,
    pub rig: &'a Rig,
}

impl Blender<'_> {
    /// Integrates the blended per-frame root displacements and heading changes into a path, then aligns every
    /// clip's pose to that path and blends the poses. The path starts at the first clip's position.
    pub fn blend_motion(&self) -> Clip {
        let first_clip = &self.inputs[0].motion.clip;
        let (skeleton, clip_count) = (first_clip.skeleton(), self.inputs.len());
        let yaws = Vec::from_fn(clip_count, |clip| self.compute_alignment_yaws(clip));
        let mut poses: Vec<Pose> = vec![first_clip.pose(0).to_pose(); clip_count];
        let mut previous_poses = Vec::new();
        let (mut result, mut blended) = (first_clip.to_empty(), poses[0].clone());
        result.reserve(self.source_frames.len());
        // Ground positions of each clip on the current and the previous frame, the ground position of the
        // result, and the yaw applied to the first clip.
        let (mut positions, mut previous_positions) =
            (vec![Vec2::zeros(); clip_count], vec![Vec2::zeros(); clip_count]);
        let (mut position, mut heading) = (Vector2::<f64>::zeros(), 0.0);
        for (frame, clip_frames) in self.source_frames.iter().enumerate() {
            std::mem::swap(&mut positions, &mut previous_positions);
            for clip in 0..clip_count {
                self.inputs[clip]
                    .motion
                    .clip
                    .sample_catmull_rom(clip_frames[clip], &mut poses[clip].view_mut());
                positions[clip] = compute_ground_position(skeleton, self.rig, poses[clip].view());
            }
            if frame == 0 {
                position = positions[0].cast();
            } else {
                let midpoint_weights = self.schedule.evaluate(frame as f64 - 0.5);
                let root_weight =
                    |clip: usize| f64::from(midpoint_weights(self.inputs[clip].index, self.rig.pelvis));
                let heading_change: f64 = (0..clip_count)
                    .map(|clip| root_weight(clip) * (yaws[clip][frame - 1] - yaws[clip][frame]))
                    .sum();
                for clip in 0..clip_count {
                    let yaw = heading + (heading_change + yaws[clip][frame - 1] + yaws[clip][frame]) / 2.0;
                    position += rotate_displacement(positions[clip] - previous_positions[clip], yaw)
                        * root_weight(clip);
                }
                heading += heading_change;
            }
            for (clip, pose) in poses.iter_mut().enumerate() {
                let path_placement =
                    compute_pivot_placement(positions[clip], heading + yaws[clip][frame], position);
                self.rig.apply_root_transform(skeleton, &mut pose.view_mut(), path_placement.to_transform());
            }
            if frame == 0 {
                previous_poses = vec![poses[0].clone(); clip_count];
            }
            select_hemispheres(&mut poses, &mut previous_poses);
            let (weights, views) = (self.schedule.evaluate(frame as f64), poses.iter().map(Pose::view));
            let weight = |clip: usize, joint: usize| weights(self.inputs[clip].index, joint);
            blend_poses(&mut blended.view_mut(), &views.collect::<Vec<_>>(), weight);
            result.push(blended.view());
        }
        result
    }

    /// Computes the smoothed yaw that aligns `clip` to the first clip, for each frame of the result.
    fn compute_alignment_yaws(&self, clip: usize) -> Vec<f64> {
        if clip == 0 {
            return vec![0.0; self.source_frames.len()];
        }
        let mut system = BandedLeastSquares::<1>::new(self.source_frames.len(), 3);
        system.add_second_difference_penalty((YAW_SMOOTHING_SECONDS * self.tracks[0].frame_rate()).powi(4));
        let mut yaw = 0.0;
        for (frame, clip_frames) in self.source_frames.iter().enumerate() {
            let [reference_frame, clip_frame] = [0, clip].map(|clip| clip_frames[clip].round() as usize);
            let measured_yaw =
                self.tracks[0].align(reference_frame, &self.tracks[clip], clip_frame).placement.yaw;
            yaw += f64::from(wrap_angle(((measured_yaw - yaw) % std::f64::consts::TAU) as f32));
            system.add_term(1.0, frame, &[1.0], Vector1::new(yaw));
        }
        system.solve().iter().map(|yaw| yaw.x).collect()
    }

    /// Blends the signed contact times of each foot, so that touchdown and lift-off occur at the weighted
    /// mean of the clips' times.
    pub fn blend_contacts(&self) -> Contacts {
        let mut contacts = Contacts::new_unplanted(self.source_frames.len(), self.rig.legs().count());
        for (foot, leg) in self.rig.legs().enumerate() {
            let signed_times = self.inputs.iter().map(|input| {
                compute_signed_contact_times(&input.motion.contacts, foot, self.tracks[0].frame_rate())
            });
            let signed_times: Vec<Vec<f32>> = signed_times.collect();
            for (frame, clip_frames) in self.source_frames.iter().enumerate() {
                let weights = self.schedule.evaluate(frame as f64);
                let weighted_times = self.inputs.iter().zip(&signed_times).zip(clip_frames).map(
                    |((input, signed_times), source_frame)| {
                        let index = (*source_frame as usize).min(signed_times.len() - 2);
                        let signed_time = signed_times[index]
                            + (signed_times[index + 1] - signed_times[index])
                                * (source_frame - index as f64) as f32;
                        weights(input.index, leg.middle) * signed_time
                    },
                );
                contacts.0[frame][foot] = weighted_times.sum::<f32>() >= 0.0;
            }
        }
        contacts
    }
}

/// Selects the quaternion signs of `poses` and stores them in `previous_poses` for the next frame. The
/// shortest arc is discontinuous where two clips pass through a 180 degree difference, so each joint keeps
/// its previous arc until that exceeds 240 degrees.
fn select_hemispheres(poses: &mut [Pose], previous_poses: &mut [Pose]) {
    for clip in 0..poses.len() {
        align_hemispheres(&mut poses[clip], &previous_poses[clip]);
        for joint in 0..poses[clip].rotations.len() {
            let (rotation, reference) = (poses[clip].rotations[joint], poses[0].rotations[joint]);
            if rotation.dot(&reference) < HEMISPHERE_FLIP_DOT {
                poses[clip].rotations[joint] = align_hemisphere(rotation, reference);
            }
        }
        previous_poses[clip].rotations.copy_from_slice(&poses[clip].rotations);
    }
}

/// Computes the seconds from each frame to the foot's nearest touchdown or lift-off, up to the saturation
/// limits: positive in stance, negative in swing.
fn compute_signed_contact_times(contacts: &Contacts, foot: usize, frame_rate: f64) -> Vec<f32> {
    let mut signed_times = vec![0.0; contacts.frame_count()];
    for (is_planted, saturation) in [(true, STANCE_SATURATION_SECONDS), (false, -SWING_SATURATION_SECONDS)] {
        for run in find_runs(contacts.0.column(foot).map(|state| state == is_planted)) {
            for frame in run.clone() {
                let frames_since = (run.start > 0).then(|| frame - run.start);
                let frames_until = (run.end < contacts.frame_count()).then(|| run.end - 1 - frame);
                let nearest = frames_since.into_iter().chain(frames_until).min();
                let seconds =
                    nearest.map_or(f32::INFINITY, |frames| (frames as f32 + 0.5) / frame_rate as f32);
                signed_times[frame] = seconds.min(saturation.abs()).copysign(saturation);
            }
        }
    }
    signed_times
}
