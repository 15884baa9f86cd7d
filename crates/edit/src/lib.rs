//! Motion capture cleanup and editing. All functions work in metres with Y up.

pub mod adjust;
pub mod blend;
pub mod check;
pub mod clean;
pub mod convert;
pub mod foot_lock;
pub mod gait;
pub mod ik;
pub mod join;
pub mod keys;
pub mod looping;
pub mod normalize;
mod parallel;
mod repair;
pub mod retarget;
pub mod skeleton_fit;
pub mod spline;
pub mod transition;
pub mod two_bone;
pub mod warp;
