//! Interpolation of the body between two poses.

use gambol_motion::math::slerp;
use gambol_motion::{AttachmentFrame, Quat, Transform, Vec3};

use super::kinematic_body::KinematicBody;

/// The body's motion between two consecutive poses.
#[derive(Clone, Copy)]
pub struct PoseInterval<'a> {
    pub body: &'a KinematicBody,
    /// World transforms of all joints at the start and the end.
    pub world_transforms: [&'a [Transform]; 2],
    /// Seconds since the first frame.
    pub start: f64,
    /// Duration in seconds; positive.
    pub seconds: f64,
}

impl PoseInterval<'_> {
    pub fn end(&self) -> f64 {
        self.start + self.seconds
    }

    /// Returns the interpolation parameter at `time`: 0 at the start and 1 at the end.
    pub fn compute_fraction(&self, time: f64) -> f32 {
        ((time - self.start) / self.seconds) as f32
    }

    pub fn sample_transform(&self, attachment: &AttachmentFrame, time: f64) -> Transform {
        let ([from, to], t) = (
            self.world_transforms.map(|world| attachment.compute_world_transform(world)),
            self.compute_fraction(time),
        );
        Transform {
            rotation: slerp(from.rotation, to.rotation, t.clamp(0.0, 1.0)),
            position: from.position + (to.position - from.position) * t,
        }
    }

    pub fn compute_velocity(&self, attachment: &AttachmentFrame) -> Vec3 {
        let [from, to] =
            self.world_transforms.map(|world| attachment.compute_world_transform(world).position);
        (to - from) / self.seconds as f32
    }
}

/// Returns the columns of the rotation's matrix.
pub fn compute_basis(rotation: Quat) -> [Vec3; 3] {
    [Vec3::x(), Vec3::y(), Vec3::z()].map(|axis| rotation * axis)
}
