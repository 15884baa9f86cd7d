//! Data parallelism over independent frames, with a serial fallback for short clips.

use gambol_motion::{Clip, PoseMut};
use rayon::prelude::*;

/// Below this frame count, waking a worker thread costs more than it saves.
const MIN_PARALLEL_FRAMES: usize = 512;

/// Applies `operation` to each item, preserving order. `frame_count` estimates the total workload in frames.
pub(crate) fn map<I: Send, T: Send>(
    frame_count: usize,
    items: impl IntoIterator<Item = I>,
    operation: impl Fn(I) -> T + Sync + Send,
) -> Vec<T> {
    if frame_count < MIN_PARALLEL_FRAMES {
        items.into_iter().map(operation).collect()
    } else {
        items.into_iter().collect::<Vec<_>>().into_par_iter().map(operation).collect()
    }
}

/// Calls `operation` with the index and the mutable pose of each frame.
pub(crate) fn for_each_pose(clip: &mut Clip, operation: impl Fn(usize, &mut PoseMut<'_>) + Sync) {
    for_each_pose_with(clip, |(), frame, pose| operation(frame, pose));
}

/// Like [`for_each_pose`], with scratch buffers that are reused across consecutive frames.
pub(crate) fn for_each_pose_with<B: Default>(
    clip: &mut Clip,
    operation: impl Fn(&mut B, usize, &mut PoseMut<'_>) + Sync,
) {
    let frame_count = clip.frame_count();
    let mut poses: Vec<_> = clip.poses_mut().enumerate().collect();
    map(frame_count, poses.chunks_mut(MIN_PARALLEL_FRAMES / 4), |poses| {
        let mut buffers = B::default();
        poses.iter_mut().for_each(|(frame, pose)| operation(&mut buffers, *frame, pose));
    });
}
