//! Procedural locomotion: a humanoid that stands, starts, walks, turns, runs and stops.
//!
//! Clips are in centimetres with Y up and the floor at y = 0. The character is 176 cm tall, and starts at the
//! origin facing +Z.
//!
//! ```
//! use gambol_edit::gait::{Gait, Sample, Stage};
//!
//! let walk = Sample::Walk.clip();
//! let jog_in_circles = Gait::new([Stage::moving(2.8, 5.0).turning(40.0)]).clip()?;
//! let walk_then_stop = Gait::new([Stage::moving(1.3, 3.0), Stage::standing(2.0)]).clip()?;
//! # Ok::<(), gambol_edit::gait::GaitError>(())
//! ```
//!
//! The stages define a smooth root trajectory, footsteps are planned along it, and the footsteps drive the
//! body. Every oscillation is a sum of one pulse per step, so its amplitude follows the steps.

mod arms;
mod body;
mod curve;
mod error;
mod legs;
mod samples;
mod stage;
mod steps;
mod style;
#[cfg(test)]
mod tests;
mod trajectory;
mod trunk;

use gambol_motion::{Axis, Clip, CoordinateSystem, Unit};

use crate::parallel;
pub use error::GaitError;
use error::validate_range;
use legs::SwingBoundary;
pub use samples::Sample;
pub use stage::Stage;
use steps::FootstepPlan;
pub use style::Style;
use trajectory::Trajectory;

/// The unit and up axis of generated clips.
pub const COORDINATE_SYSTEM: CoordinateSystem = CoordinateSystem { unit: Unit::Centimetre, up: Axis::Y };

/// The specification of a generated clip.
#[derive(Clone, Debug, PartialEq)]
pub struct Gait {
    /// The stages, in order. The clip starts in the steady state of the first stage, and each later stage
    /// starts with a ramp from the previous one.
    pub stages: Vec<Stage>,
    /// Posture and amplitude parameters.
    pub style: Style,
    /// Frames per second.
    pub frame_rate: f64,
}

impl Gait {
    /// The maximum clip duration: one hour.
    pub const MAX_SECONDS: f32 = stage::MAX_SECONDS;

    /// Creates a gait from `stages`, in the normal style at 30 frames per second.
    pub fn new(stages: impl Into<Vec<Stage>>) -> Self {
        Self { stages: stages.into(), style: Style::NORMAL, frame_rate: 30.0 }
    }

    /// Generates the clip, with a frame at both the start time and the end time.
    pub fn clip(&self) -> Result<Clip, GaitError> {
        validate_range("the number of stages", self.stages.len() as f32, 1.0..=1000.0)?;
        self.stages.iter().try_for_each(Stage::validate)?;
        self.style.validate()?;
        let seconds: f32 = self.stages.iter().map(|stage| stage.seconds).sum();
        validate_range("the total duration in seconds", seconds, 0.0..=Self::MAX_SECONDS)?;
        let frame_count =
            (f64::from(seconds) * Clip::check_frame_rate(self.frame_rate)?).round() as usize + 1;
        let mut clip = Clip::from_rest_pose(body::build_skeleton(), self.frame_rate, frame_count)?;

        let trajectory = Trajectory::new(&self.stages);
        let mut generator = GaitGenerator {
            steps: FootstepPlan::new(&trajectory, &self.style),
            trajectory,
            style: self.style,
        };
        generator.lower_pelvis_into_reach();
        parallel::for_each_pose_with(&mut clip, |swing_cache, frame, pose| {
            generator
                .compute_pose((frame as f64 / self.frame_rate) as f32, swing_cache)
                .write_local_pose(pose);
        });
        clip.convert_coordinate_system(CoordinateSystem::STANDARD, COORDINATE_SYSTEM);
        Ok(clip)
    }
}

/// A planned gait that evaluates any body part at any time, in seconds. Lengths are in metres.
struct GaitGenerator {
    trajectory: Trajectory,
    steps: FootstepPlan,
    style: Style,
}

impl GaitGenerator {
    /// `swing_cache` holds the boundary conditions of each leg's current swing across frames.
    fn compute_pose(&self, time: f32, swing_cache: &mut [Option<SwingBoundary>; 2]) -> body::WorldPose {
        let pelvis = self.compute_pelvis_transform(time);
        let spine = self.compute_spine_rotations(time, pelvis.rotation);
        let [_, _, chest, ..] = spine;
        body::WorldPose {
            pelvis,
            spine,
            arms: body::SIDES.map(|side| self.compute_arm_rotations(side, time, chest)),
            legs: body::SIDES
                .map(|side| self.compute_leg_rotations(side, time, pelvis, &mut swing_cache[side as usize])),
        }
    }
}
