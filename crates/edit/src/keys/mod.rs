//! Keyframe animation, and retiming of a clip with a velocity curve.
//!
//! ```
//! use gambol_edit::gait::Sample;
//! use gambol_edit::keys::{KeyframeSequence, animate};
//! use gambol_motion::{Hints, Take};
//!
//! let take = Take::new("stand", Sample::Stand.clip(), &Hints::default())?;
//! let sequence: KeyframeSequence = toml::from_str(
//!     r#"
//!     clip = "stand.bvh"
//!     key = [{ at = "0s", frame = "0f" }, { at = "1s", angles.RightArm = [0, 0, -60] }]
//!     "#,
//! )?;
//! let result = animate(&sequence, &[(sequence.clip.clone(), take)].into())?;
//! assert_eq!(result.take.clip.poses().count(), 31);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ease;
mod key_pose;
mod planted;
mod retime;
mod sequence;
mod squad;
#[cfg(test)]
mod tests;
mod timeline;

use std::collections::BTreeMap;
use std::path::PathBuf;

use gambol_motion::{Clip, SourceSample, Take};

pub use self::ease::{VelocityCurve, VelocityCurveError};
pub use self::key_pose::PinResidual;
pub use self::retime::retime;
pub use self::sequence::{
    FootMode, Interpolation, Key, KeyframeSequence, RetimeOptions, RotationInterpolation,
};
use self::timeline::Timeline;
use crate::ik::settings::{KeyContext, SettingError, reject_setting};

/// A clip generated from a [`KeyframeSequence`].
#[derive(Clone, Debug, PartialEq)]
pub struct AnimateResult {
    /// The motion, on the skeleton of the sequence's clip.
    pub take: Take,
    /// The residuals of the IK goals that were unreachable.
    pub residuals: Vec<PinResidual>,
}

/// Generates the clip that `sequence` describes. `takes` must contain each path of
/// [`KeyframeSequence::clip_paths`].
pub fn animate(
    sequence: &KeyframeSequence,
    takes: &BTreeMap<PathBuf, Take>,
) -> Result<AnimateResult, SettingError> {
    let Some(base) = takes.get(&sequence.clip) else {
        return reject_setting(format!("the clip {} is not loaded", sequence.clip.display()))
            .with_key("clip");
    };
    let frame_rate =
        sequence.rate.map_or(Ok(base.clip.frame_rate()), Clip::check_frame_rate).with_key("rate")?;
    if sequence.keys.is_empty() {
        let Some(timing) = &sequence.retime else {
            return reject_setting(
                "no keys or retiming were given; add `[[key]]` tables or a `[retime]` table",
            );
        };
        let source = base.clone().without_rest_frame();
        let mut take = source.with_clip(retime(&source.clip, timing, frame_rate).with_key("retime")?);
        let interval_count = (take.clip.frame_count() - 1).max(1) as f64;
        take.resample_tracks(&[&source], |frame| {
            let seconds =
                source.clip.duration() * timing.ease.compute_progress(frame as f64 / interval_count);
            vec![SourceSample { source: 0, seconds, weight: 1.0 }]
        });
        return Ok(AnimateResult {
            take: Take { is_cyclic: source.is_cyclic, ..take },
            residuals: Vec::new(),
        });
    }
    let (keys, residuals) = key_pose::build_key_poses(sequence, base, takes, frame_rate)?;
    let timeline = Timeline::new(sequence, keys, base)?;
    let timing = sequence.retime.clone().unwrap_or_default();
    // The last pose is held to the next whole frame, so that every key keeps its time.
    let duration = (timeline.duration() * frame_rate - 1e-6).ceil().max(0.0) / frame_rate;
    let clip = retime::sample_retimed(&base.clip, duration, &timing, frame_rate, |seconds, pose| {
        timeline.sample(seconds, pose)
    });
    let clip = if sequence.retime.is_some() {
        clip.with_key("retime")
    } else {
        clip.with_key(sequence.keys.len() - 1).with_key("key")
    };
    Ok(AnimateResult { take: base.with_clip(clip?), residuals })
}
