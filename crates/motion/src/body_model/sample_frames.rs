//! The excerpt of a clip that a body model is fitted to.

use std::sync::Arc;

use crate::{Clip, CoordinateSystem, Frames, Pose, Skeleton};

/// Samples are uniform in time, so that the fit is independent of the frame rate.
const POSE_SAMPLE_COUNT: usize = 48;

/// The frames on both sides of each sample time. They are only copied here; conversion and interpolation are
/// deferred, because most loaded clips never need a body model.
#[derive(Clone, Debug)]
pub(crate) struct SampleFrames {
    excerpt: Clip,
    coordinate_system: CoordinateSystem,
    /// The fractional frame index of each sample in `excerpt`.
    sample_indices: Vec<f64>,
}

impl SampleFrames {
    /// Samples a `clip` that is in `coordinate_system`.
    pub fn from_clip(clip: &Clip, coordinate_system: CoordinateSystem, has_rest_frame: bool) -> Self {
        let sample_count = if clip.frame_count() > 1 { POSE_SAMPLE_COUNT } else { clip.frame_count() };
        let (start_time, mut frames) = (f64::from(has_rest_frame) / clip.frame_rate(), Vec::new());
        let sample_indices = Vec::from_fn(sample_count, |sample| {
            let time =
                start_time + (clip.duration() - start_time) * (sample as f64 + 0.5) / sample_count as f64;
            let position = (time * clip.frame_rate()).min((clip.frame_count() - 1) as f64);
            let first_new_frame = frames.last().map_or(0, |last| last + 1).max(position as usize);
            frames.extend(first_new_frame..=position.ceil() as usize);
            frames.partition_point(|&frame| frame < position as usize) as f64 + position.fract()
        });
        Self { excerpt: copy_frames(clip, &frames), coordinate_system, sample_indices }
    }

    /// Returns the skeleton and the sampled poses, in metres with Y up.
    pub fn interpolate_poses(&self) -> (Arc<Skeleton>, Vec<Pose>) {
        let mut excerpt = self.excerpt.without_scales().into_owned();
        excerpt.convert_coordinate_system(self.coordinate_system, CoordinateSystem::STANDARD);
        let interpolate_pose = |&index: &f64| {
            let mut pose = excerpt.skeleton().rest_pose().to_pose();
            excerpt.sample_into(index, &mut pose.view_mut());
            pose
        };
        (excerpt.skeleton().clone(), self.sample_indices.iter().map(interpolate_pose).collect())
    }
}

fn copy_frames(clip: &Clip, frames: &[usize]) -> Clip {
    let mut excerpt = clip.to_empty();
    excerpt.reserve(frames.len());
    frames.iter().for_each(|&frame| excerpt.push(clip.pose(frame)));
    let Some(scales) = clip.scales() else { return excerpt };
    let mut excerpt_scales = Frames::new(scales.width());
    frames.iter().for_each(|&frame| excerpt_scales.push(&scales[frame]));
    excerpt.with_scales(excerpt_scales).expect("the scales have the excerpt's shape")
}
