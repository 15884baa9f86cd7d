//! Inverse kinematics on any joint chain or the whole body, by damped least squares (Levenberg-Marquardt).
//!
//! A [`Body`] defines each joint's degrees of freedom, stiffness and limit. Each [`Term`] is a weighted
//! [`Cost`] on the pose. The solver finds the smallest displacement from the reference pose (the input pose)
//! that satisfies the terms. [`solve_pose`] solves one pose; [`adjust`](crate::adjust) passes the same terms
//! to the same solver, with a spline's control points as the variables.
//!
//! ```
//! use gambol_edit::gait::Sample;
//! use gambol_edit::ik::{Body, IkOptions, Position, Term, solve_pose};
//! use gambol_motion::{Hints, Take, Vec3};
//!
//! let take = Take::new("stand", Sample::Stand.clip(), &Hints::default())?;
//! let skeleton = take.clip.skeleton();
//! let (shoulder, hand) = (skeleton.find("RightArm")?, skeleton.find("RightHand")?);
//! let arm = Body::of(&take).only_chain(shoulder, hand);
//! let goal = Term::goal(Position::new(hand, Vec3::new(-0.2, 1.3, 0.35)));
//!
//! let mut pose = take.clip.pose(0).to_pose();
//! let fit = solve_pose(&arm, &mut pose.view_mut(), &[goal], &IkOptions::default())?;
//! assert!(fit.is_satisfied);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod balance;
mod body;
mod cost;
mod error;
mod goals;
mod jacobian;
mod limits;
mod normal_equations;
mod poise;
mod pose;
pub mod settings;
mod skeleton_state;
pub(crate) mod solver;
#[cfg(test)]
pub(crate) mod tests;

pub use balance::{Balance, CentreOver, MassDistribution};
pub use body::{Body, JointDofs};
pub use cost::{Cost, Dimension, Rank, Term};
pub use error::IkError;
pub use gambol_motion::{JointLimit, JointType};
pub use goals::{Above, Orientation, Position};
pub use jacobian::JacobianBlock;
pub use poise::Poise;
pub use pose::{IkOptions, IkResult, solve_clip, solve_pose};
pub(crate) use skeleton_state::ActiveDofs;
pub use skeleton_state::SkeletonState;

/// The solver works in double precision: its weights span eight orders of magnitude.
pub type Vector = nalgebra::Vector3<f64>;
type Matrix = nalgebra::Matrix3<f64>;
type Rotation = nalgebra::UnitQuaternion<f64>;
