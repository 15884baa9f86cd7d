//! A clip with its precomputed analysis for the viewer.

use std::path::Path;

use gambol::edit::check::{CheckReport, Ground, check_take};
use gambol::edit::clean::{CleanOptions, GapOptions, clean_take, fill_gaps};
use gambol::files::{LoadedTake, OpenOptions, Warning, open_take};
use gambol::motion::math::to_rotation_vector;
use gambol::motion::{Placement, Take, Vec3};
use gambol::picture::{Actor, Follow};

use super::notice::ViewerResult;

pub struct AnalysedClip {
    pub actor: Actor,
    pub report: CheckReport,
    pub follow: Follow,
    /// The root's ground position and heading at the start of the motion.
    pub start_placement: Placement,
    pub warnings: Vec<Warning>,
}

impl AnalysedClip {
    pub fn open(path: &Path, options: OpenOptions) -> ViewerResult<Self> {
        let LoadedTake { take, warnings } = open_take(path, &OpenOptions { keep_gaps: true, ..options })?;
        Ok(Self { warnings, ..Self::new(take) })
    }

    fn new(mut take: Take) -> Self {
        if take.clip.is_empty() {
            let skeleton = take.clip.skeleton().clone();
            take.clip.push(skeleton.rest_pose());
        }
        let report = check_take(&take, Ground::default());
        // The report marks missing values on the timeline. Fill them so that those frames can be drawn.
        if !take.clip.poses().all(|pose| pose.is_finite()) {
            fill_gaps(&mut take.clip, &take.rig, &GapOptions::default());
        }
        let (start, end) = (Self::get_start_time(&take), take.clip.duration());
        let start_placement =
            take.rig.compute_root_transform(take.clip.skeleton(), take.clip.sample(start).view());
        let actor = Actor::new(take);
        Self {
            follow: Follow::new(&actor, start..=end),
            actor,
            report,
            start_placement,
            warnings: Vec::new(),
        }
    }

    /// Creates the version that `gambol clean` produces, with the same frame indices.
    pub fn create_cleaned(&self) -> ViewerResult<Self> {
        let options = CleanOptions { keeps_rest_frame: true, ..CleanOptions::default() };
        Ok(Self::new(clean_take(self.take().clone(), &options)?.take))
    }

    pub fn take(&self) -> &Take {
        self.actor.take()
    }

    /// Returns the time in seconds at which the motion starts, after any synthetic rest frame.
    pub fn get_start_time(take: &Take) -> f64 {
        (f64::from(take.has_rest_frame) / take.clip.frame_rate()).min(take.clip.duration())
    }
}

/// The curves of one joint over a whole clip, in the file's axes.
#[derive(Clone, Debug, PartialEq)]
pub struct JointCurves {
    pub joint: usize,
    /// The local rotation as a rotation vector in degrees, which unlike Euler angles has no gimbal lock.
    pub rotation: Vec<Vec3>,
    /// The world position in metres.
    pub position: Vec<Vec3>,
}

impl JointCurves {
    pub fn from_take(take: &Take, joint: usize) -> Self {
        let to_file_axes =
            |v: Vec3| gambol::motion::CoordinateSystem::STANDARD.convert_direction(take.space, v);
        let to_degrees = |rotation| to_file_axes(to_rotation_vector(rotation)).map(f32::to_degrees);
        Self {
            joint,
            rotation: take.clip.rotations().column(joint).map(to_degrees).collect(),
            position: take.clip.compute_joint_positions(&[joint]).column(0).map(to_file_axes).collect(),
        }
    }
}
