//! Streaming foot lock for motion of unbounded length.

use std::sync::Arc;

use gambol_motion::{Contacts, PoseRef, Rig};

use super::{FootCorrection, FootLockOptions, lock_feet_with_history};
use crate::transition::MotionSegment;

/// Duration of finished motion that is solved again; longer than the support of any foot lock filter.
const HISTORY_SECONDS: f32 = 0.5;

/// Locks feet block by block in constant memory, with no discontinuity between blocks.
#[derive(Clone, Debug)]
pub struct FootLockStream {
    rig: Arc<Rig>,
    options: FootLockOptions,
    /// The unmodified input: the most recent finished frames, then the pending ones.
    buffer: MotionSegment,
    /// The corrections applied to the finished frames of `buffer`, one per foot.
    fixed_corrections: Vec<FootCorrection>,
    finished_count: usize,
}

impl FootLockStream {
    /// Creates a stream for motion with the skeleton and frame rate of `template`.
    pub fn new(template: &gambol_motion::Clip, rig: Arc<Rig>, options: FootLockOptions) -> Self {
        let buffer = MotionSegment {
            clip: template.to_empty(),
            contacts: Contacts::new_unplanted(0, rig.legs().count()),
        };
        Self { rig, options, buffer, fixed_corrections: Vec::new(), finished_count: 0 }
    }

    /// Appends a frame and its contact state per foot.
    pub fn push_frame(&mut self, pose: PoseRef<'_>, is_planted: &[bool]) {
        self.buffer.clip.push(pose);
        self.buffer.contacts.0.push(is_planted);
    }

    /// The number of frames pushed and not yet popped.
    pub fn pending_count(&self) -> usize {
        self.buffer.clip.frame_count() - self.finished_count
    }

    /// Discards the pending frames. A real-time caller pushes predicted frames as lookahead, then discards
    /// them.
    pub fn discard_pending(&mut self) {
        self.buffer = self.buffer.slice(0..self.finished_count);
    }

    /// Translates all buffered frames horizontally, so that a caller can rebase distant motion to the origin.
    pub fn translate_buffer(&mut self, offset: gambol_motion::Vec2) {
        self.buffer.apply_placement(&self.rig, gambol_motion::Placement::new(offset, 0.0));
    }

    /// Locks and returns up to `max_count` pending frames. The frames that stay pending are the lookahead:
    /// half a second is sufficient, and a whole stance is best.
    pub fn pop_frames(&mut self, max_count: usize) -> MotionSegment {
        let end = self.finished_count + max_count.min(self.pending_count());
        let mut locked = self.buffer.clone();
        self.fixed_corrections = lock_feet_with_history(
            &mut locked.clip,
            &self.rig,
            &locked.contacts,
            &self.options,
            &self.fixed_corrections,
        );
        let output = locked.slice(self.finished_count..end);

        let expired_count = end.saturating_sub(self.buffer.clip.seconds_to_frames(HISTORY_SECONDS).max(2));
        self.buffer.clip.drop_front(expired_count);
        self.buffer.contacts.0.drop_front(expired_count);
        for FootCorrection { offsets, twists } in &mut self.fixed_corrections {
            (*offsets, *twists) = (offsets[expired_count..end].to_vec(), twists[expired_count..end].to_vec());
        }
        self.finished_count = end - expired_count;
        output
    }
}
