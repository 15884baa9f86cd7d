//! The character as a kinematic body: it moves the simulated systems, and they do not move it.

mod collider;
mod interval;
mod kinematic_body;

pub use self::collider::Colliders;
pub use self::interval::{PoseInterval, compute_basis};
pub use self::kinematic_body::KinematicBody;
