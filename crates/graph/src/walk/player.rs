//! Motion synthesis from a sequence of cursors: blending, placement and footskate cleanup.

use std::collections::VecDeque;

use gambol_edit::foot_lock::{FootLockOptions, FootLockStream};
use gambol_edit::transition::Crossfade;
use gambol_motion::{Clip, Contacts, Placement, Pose, Vec2};

use super::{Cursor, FrameSource};
use crate::{FileError, Graph, Transition};

/// The distance in metres at which the foot lock's floating origin is moved, to preserve `f32` precision.
const ORIGIN_REBASE_DISTANCE: f32 = 32.0;

/// The maximum twist that the foot lock cancels while blends and steering rotate the body over a planted
/// foot.
const MAX_FOOT_TWIST_RADIANS: f32 = 0.15;

/// The output frames of a walk, in metres with Y up and with the feet locked.
#[derive(Clone, Debug, PartialEq)]
pub struct SynthesizedMotion {
    /// The motion.
    pub clip: Clip,
    /// The planted feet of each frame.
    pub contacts: Contacts,
    /// The source of each frame.
    pub trace: Vec<FrameSource>,
}

impl SynthesizedMotion {
    /// Creates a motion with no frames.
    pub fn empty(graph: &Graph) -> Self {
        let character = graph.character();
        Self {
            clip: character.clip.clone(),
            contacts: Contacts::new_unplanted(0, character.rig.legs().count()),
            trace: Vec::new(),
        }
    }

    /// Appends the frames of `other`.
    pub fn extend(&mut self, other: &Self) {
        other.clip.poses().for_each(|pose| self.clip.push(pose));
        other.contacts.0.iter().for_each(|planted| self.contacts.0.push(planted));
        self.trace.extend(&other.trace);
    }
}

/// Reads, blends and transforms the pose at each cursor, and locks the feet.
#[derive(Clone, Debug)]
pub(crate) struct Player {
    graph: Graph,
    foot_lock: FootLockStream,
    /// Foot contacts indexed by output frame, which override those stored in the graph.
    contact_override: Option<Contacts>,
    output_frame_count: usize,
    sources: VecDeque<FrameSource>,
    /// The floating origin of the foot lock, in world space.
    origin: Vec2,
    pose_buffers: [Pose; 2],
    crossfade: (Option<Transition>, Crossfade),
}

impl Player {
    pub fn new(graph: &Graph, contact_override: Option<Contacts>) -> Self {
        let character = graph.character();
        let options = FootLockOptions {
            sole_height: Some(graph.sole_height()),
            max_twist: MAX_FOOT_TWIST_RADIANS,
            ..FootLockOptions::default()
        };
        let rest_pose = character.clip.skeleton().rest_pose().to_pose();
        Self {
            graph: graph.clone(),
            foot_lock: FootLockStream::new(&character.clip, character.rig.clone(), options),
            contact_override,
            output_frame_count: 0,
            sources: VecDeque::new(),
            origin: Vec2::zeros(),
            pose_buffers: [rest_pose.clone(), rest_pose],
            crossfade: Default::default(),
        }
    }

    /// The number of frames pushed and not yet taken.
    pub fn pending_count(&self) -> usize {
        self.sources.len()
    }

    pub fn push(&mut self, cursor: &Cursor) -> Result<(), FileError> {
        let source = cursor.source();
        let position = cursor.compute_root_transform(&self.graph)?.position();
        if (position - self.origin).norm() > ORIGIN_REBASE_DISTANCE {
            // Whole metres, so that the change of origin is exact.
            let origin = position.map(f32::round);
            self.foot_lock.translate_buffer(self.origin - origin);
            self.origin = origin;
        }
        self.read_pose(cursor)?;
        let frame = self.output_frame_count + self.pending_count();
        let override_bits = self
            .contact_override
            .as_ref()
            .filter(|override_bits| frame < override_bits.frame_count())
            .map(|override_bits| override_bits.bitmask(frame));
        let contact_bits = override_bits.unwrap_or(self.graph.frame(source.frame)?.contacts);
        let planted: [bool; 8] = std::array::from_fn(|foot| contact_bits >> foot & 1 == 1);
        self.foot_lock
            .push_frame(self.pose_buffers[0].view(), &planted[..self.graph.character().rig.legs().count()]);
        self.sources.push_back(source);
        Ok(())
    }

    /// Reads the pose at `cursor` into `pose_buffers[0]`, relative to `origin`.
    fn read_pose(&mut self, cursor: &Cursor) -> Result<(), FileError> {
        let (skeleton, rig) = (self.graph.character().clip.skeleton(), &self.graph.character().rig);
        let [pose, incoming_pose] = &mut self.pose_buffers;
        self.graph.read_pose(cursor.frame, &mut pose.view_mut())?;
        if cursor.transition != self.crossfade.0 {
            self.crossfade = (cursor.transition, Crossfade::default());
        }
        if let Some((transition, frame, weight)) = cursor.incoming_sample() {
            self.graph.read_pose(frame, &mut incoming_pose.view_mut())?;
            rig.apply_root_transform(
                skeleton,
                &mut incoming_pose.view_mut(),
                transition.placement().to_transform(),
            );
            self.crossfade.1.blend(&mut pose.view_mut(), incoming_pose.view(), weight);
        }
        rig.apply_root_transform(
            skeleton,
            &mut pose.view_mut(),
            (Placement::new(-self.origin, 0.0) * cursor.placement).to_transform(),
        );
        Ok(())
    }

    /// Outputs up to `frame_count` pending frames. The remaining ones are the foot lock's lookahead.
    pub fn take_frames(&mut self, frame_count: usize) -> SynthesizedMotion {
        let mut locked = self.foot_lock.pop_frames(frame_count);
        locked.apply_placement(&self.graph.character().rig, Placement::new(self.origin, 0.0));
        self.output_frame_count += locked.clip.frame_count();
        let trace = self.sources.drain(..locked.clip.frame_count()).collect();
        SynthesizedMotion { clip: locked.clip, contacts: locked.contacts, trace }
    }

    /// Discards the pending frames, which were only a prediction.
    pub fn discard_pending(&mut self) {
        self.foot_lock.discard_pending();
        self.sources.clear();
    }
}
