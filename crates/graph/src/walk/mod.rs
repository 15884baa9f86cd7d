//! Graph playback: unbounded random walks, and the cursor and player that planned and controlled walks also
//! use.

mod cursor;
mod player;
mod policy;

use gambol_motion::{Contacts, Placement};

pub(crate) use self::cursor::{Cursor, compute_heading};
pub use self::cursor::{FrameSource, compute_body_centre};
pub(crate) use self::player::Player;
pub use self::player::SynthesizedMotion;
use self::policy::RandomWalkPolicy;
use crate::{FileError, Graph, Network, Transition};

/// The lookahead of the foot lock beyond the frames that it outputs: the duration of a slow stance phase.
const LOOKAHEAD_SECONDS: f32 = 1.0;

/// The initial state and constraints of a random walk.
#[derive(Clone, Debug, Default)]
pub struct WalkOptions {
    /// The same seed gives the same walk.
    pub seed: u64,
    /// The first frame's centre, in metres, and heading.
    pub start: Placement,
    /// The subgraph that the walk is restricted to, from [`Graph::restrict_to_labels`].
    pub subgraph: Option<Network>,
    /// Foot contacts for the first frames of the walk, which override those stored in the graph.
    pub contacts: Option<Contacts>,
}

/// An unbounded random walk in constant memory, biased towards the least visited motion.
#[derive(Clone, Debug)]
pub struct RandomWalk {
    /// The number of frames that the foot lock sees beyond those that it outputs.
    lookahead_frames: usize,
    policy: RandomWalkPolicy,
    cursor: Cursor,
    /// The transition to take when the cursor reaches its source frame; `None` to continue playback.
    next_transition: Option<Transition>,
    /// The frame at which to sample again if `next_transition` is `None`.
    next_decision_frame: usize,
    player: Player,
}

impl RandomWalk {
    /// Starts at a random frame.
    pub fn new(graph: &Graph, options: &WalkOptions) -> Result<Self, FileError> {
        let mut policy = RandomWalkPolicy::new(graph, options.subgraph.clone(), options.seed);
        let node = policy.sample_start_node()?;
        let cursor = Cursor::new(graph, node, options.start)?;
        Ok(Self {
            lookahead_frames: graph.character().clip.seconds_to_frames(LOOKAHEAD_SECONDS),
            policy,
            cursor,
            next_transition: None,
            next_decision_frame: node,
            player: Player::new(graph, options.contacts.clone()),
        })
    }

    /// Returns the next `frame_count` frames. Blocks of a second or more have the lowest cost per frame.
    pub fn take(&mut self, frame_count: usize) -> Result<SynthesizedMotion, FileError> {
        while self.player.pending_count() < frame_count + self.lookahead_frames {
            if self.cursor.transition.is_none() {
                if self.next_transition.is_none() && self.cursor.frame == self.next_decision_frame {
                    (self.next_transition, self.next_decision_frame) =
                        self.policy.sample_transition(self.cursor.frame)?;
                }
                self.cursor.transition =
                    self.next_transition.take_if(|transition| transition.from as usize == self.cursor.frame);
            }
            self.player.push(&self.cursor)?;
            self.policy.record_visit(self.cursor.source().frame);
            self.cursor.advance();
        }
        Ok(self.player.take_frames(frame_count))
    }
}
