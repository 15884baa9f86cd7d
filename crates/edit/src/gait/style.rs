//! Posture and amplitude parameters of a gait.

use super::error::{GaitError, validate_range};

/// A locomotion style. In the normal gait, scale factors are 1 and offsets are 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    /// Scale factor of the step length, from 0.7 to 1.15. The cadence compensates.
    pub stride: f32,
    /// Scale factor of the arm swing, from 0 to 2.5.
    pub arms: f32,
    /// Scale factor of the lateral sway, rotation and obliquity of the pelvis, from 0 to 2.
    pub sway: f32,
    /// Scale factor of the knee lift, from 0.8 to 1.6.
    pub knees: f32,
    /// Metres by which the pelvis is lowered, up to 0.2.
    pub crouch: f32,
    /// Degrees by which the chest leans forwards, from -10 to 35.
    pub stoop: f32,
    /// Degrees of added elbow flexion, from -10 to 80.
    pub elbows: f32,
}

impl Style {
    /// A typical adult gait.
    pub const NORMAL: Self =
        Self { stride: 1.0, arms: 1.0, sway: 1.0, knees: 1.0, crouch: 0.0, stoop: 0.0, elbows: 0.0 };

    /// The named styles.
    pub const PRESETS: [(&'static str, Self); 5] = [
        ("normal", Self::NORMAL),
        ("proud", Self { stride: 1.06, arms: 1.6, sway: 1.5, stoop: -5.0, ..Self::NORMAL }),
        ("tired", Self { stride: 0.9, arms: 0.45, knees: 0.88, crouch: 0.015, stoop: 15.0, ..Self::NORMAL }),
        ("march", Self { arms: 2.3, sway: 0.6, knees: 1.5, stoop: -3.0, elbows: 10.0, ..Self::NORMAL }),
        ("sneak", Self { arms: 0.4, knees: 1.35, crouch: 0.13, stoop: 27.0, elbows: 60.0, ..Self::NORMAL }),
    ];

    pub(super) fn validate(&self) -> Result<(), GaitError> {
        validate_range("the style's stride", self.stride, 0.7..=1.15)?;
        validate_range("the style's arms", self.arms, 0.0..=2.5)?;
        validate_range("the style's sway", self.sway, 0.0..=2.0)?;
        validate_range("the style's knees", self.knees, 0.8..=1.6)?;
        validate_range("the style's crouch", self.crouch, 0.0..=0.2)?;
        validate_range("the style's stoop", self.stoop, -10.0..=35.0)?;
        validate_range("the style's elbows", self.elbows, -10.0..=80.0)
    }
}

impl Default for Style {
    fn default() -> Self {
        Self::NORMAL
    }
}
