//! The limits and target heights of the foot lock.

/// Options for [`lock_feet`](super::lock_feet).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FootLockOptions {
    /// Maximum horizontal offset of a foot, in metres at the reference body height. A stance that drifts more
    /// than twice this, such as an intentional slide, keeps the remaining drift.
    pub max_correction: f32,
    /// Maximum yaw correction that holds a planted foot's heading, in radians. Zero preserves captured
    /// pivots.
    pub max_twist: f32,
    /// Minimum height of every foot point in the result, in metres.
    pub floor_height: Option<f32>,
    /// Height in metres to which planted feet are lowered when they hover slightly above it.
    pub sole_height: Option<f32>,
}

impl Default for FootLockOptions {
    fn default() -> Self {
        Self { max_correction: 0.1, max_twist: 0.0, floor_height: Some(0.0), sole_height: None }
    }
}
