//! Time warping with a velocity curve.

use gambol_motion::{Clip, PoseMut};

use super::RetimeOptions;
use crate::ik::settings::{KeyContext, SettingError, reject_setting};
use crate::parallel;

/// Resamples `clip` along a velocity curve, at `frame_rate`. The first and last frames are preserved.
pub fn retime(clip: &Clip, options: &RetimeOptions, frame_rate: f64) -> Result<Clip, SettingError> {
    if clip.is_empty() {
        return reject_setting("the clip has no frames");
    }
    sample_retimed(clip, clip.duration(), options, frame_rate, |seconds, pose| {
        clip.sample_catmull_rom(seconds * clip.frame_rate(), pose)
    })
}

/// Builds a clip on the skeleton of `template` from `sample`, a continuous motion of duration `seconds`.
pub(super) fn sample_retimed(
    template: &Clip,
    seconds: f64,
    options: &RetimeOptions,
    frame_rate: f64,
    sample: impl Fn(f64, &mut PoseMut<'_>) + Sync,
) -> Result<Clip, SettingError> {
    let duration_frames = match options.duration {
        Some(duration) if duration.to_frames(frame_rate) > 0.0 => duration.to_frames(frame_rate),
        Some(duration) => {
            return reject_setting(format!("invalid duration: {duration}; it must be positive"))
                .with_key("duration");
        }
        None => seconds / options.ease.mean_speed() * frame_rate,
    };
    let interval_count = (duration_frames.round() as usize).max(usize::from(duration_frames > 0.0));
    let mut clip =
        Clip::from_rest_pose(template.skeleton().clone(), frame_rate, interval_count.saturating_add(1))?;
    parallel::for_each_pose(&mut clip, |frame, pose| {
        sample(seconds * options.ease.compute_progress(frame as f64 / interval_count.max(1) as f64), pose);
    });
    Ok(clip)
}
