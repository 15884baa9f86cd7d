//! One foot's trajectory through a clip, which the foot lock modifies.

use gambol_motion::{Clip, Frames, Limb, Rig, Transform, Vec3};

use crate::parallel;
use crate::two_bone::TwoBone;

pub(super) struct FootTrajectory<'a> {
    pub leg: &'a Limb,
    /// Frames per second.
    pub frame_rate: f32,
    /// The body scale, from [`Rig::scale`].
    pub scale: f32,
    pub is_planted: Vec<bool>,
    /// The leg's input pose in each frame.
    pub leg_poses: Vec<TwoBone>,
    /// The ankle's IK target in each frame, in world space.
    pub targets: Vec<Transform>,
    /// World positions of the `leg.extremity` joints with the ankle at its target.
    pub points: Frames<Vec3>,
}

impl<'a> FootTrajectory<'a> {
    pub fn new(
        clip: &Clip,
        rig: &Rig,
        leg: &'a Limb,
        points: Frames<Vec3>,
        is_planted: impl Iterator<Item = bool>,
    ) -> Self {
        let leg_poses = parallel::map(clip.frame_count(), 0..clip.frame_count(), |frame| {
            TwoBone::from_pose(clip.skeleton(), leg, clip.pose(frame))
        });
        Self {
            leg,
            frame_rate: clip.frame_rate() as f32,
            scale: rig.scale(),
            is_planted: is_planted.chain(std::iter::repeat(false)).take(clip.frame_count()).collect(),
            targets: leg_poses.iter().map(|leg_pose| leg_pose.end).collect(),
            points,
            leg_poses,
        }
    }

    pub fn len(&self) -> usize {
        self.targets.len()
    }

    /// Returns the column of `points` for `joint`.
    pub fn find_column(&self, joint: usize) -> Option<usize> {
        self.leg.extremity.iter().position(|&candidate| candidate == joint)
    }

    /// Returns the height of the lowest foot point in `frame`.
    pub fn find_min_height(&self, frame: usize) -> f32 {
        self.points[frame].iter().map(|point| point.y).fold(f32::INFINITY, f32::min)
    }

    /// Translates the whole foot by one offset per frame.
    pub fn apply_offsets(&mut self, offsets: impl Iterator<Item = Vec3>) {
        for ((target, points), offset) in self.targets.iter_mut().zip(self.points.iter_mut()).zip(offsets) {
            target.position += offset;
            points.iter_mut().for_each(|point| *point += offset);
        }
    }
}
