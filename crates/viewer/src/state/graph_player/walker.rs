//! One character on a graph, with a buffer of past and upcoming frames.

use gambol::graph::{
    Controller, FileError, FrameSource, Graph, LabelTarget, Network, RandomWalk, Steering, SynthesizedMotion,
    WalkOptions, Wanted, compute_body_centre,
};
use gambol::motion::{Placement, Vec2, Vec3, align_points};

/// The duration of a random walk that is synthesised at a time. Longer blocks cost less per frame.
pub const BLOCK_SECONDS: f32 = 2.0;

enum MotionSource {
    Random(RandomWalk),
    Steered(Controller),
}

pub struct Walker {
    motion_source: MotionSource,
    /// The buffered past and upcoming frames.
    pub motion: SynthesizedMotion,
    /// The current fractional index into `motion`.
    pub frame: f64,
    /// The duration of the past that is kept, and of the future that a random walk buffers.
    pub history_seconds: f32,
    pub lookahead_seconds: f32,
}

impl Walker {
    /// Starts a random walk and synthesises its first `seconds`.
    pub fn new(
        graph: &Graph,
        subgraph: &Network,
        seed: u64,
        start: Placement,
        seconds: f32,
    ) -> Result<Self, FileError> {
        let options = WalkOptions { seed, start, subgraph: Some(subgraph.clone()), contacts: None };
        let mut random_walk = RandomWalk::new(graph, &options)?;
        let motion = random_walk.take(graph.character().clip.seconds_to_frames(seconds).max(2))?;
        Ok(Self {
            motion_source: MotionSource::Random(random_walk),
            motion,
            frame: 0.0,
            history_seconds: 0.0,
            lookahead_seconds: 0.0,
        })
    }

    pub fn is_steered(&self) -> bool {
        matches!(self.motion_source, MotionSource::Steered(_))
    }

    /// Advances by `frame_delta`. A negative value rewinds, at most to the start of the history.
    pub fn advance(&mut self, frame_delta: f64, input: &Wanted<'_>) -> Result<(), FileError> {
        let (frame, motion) = ((self.frame + frame_delta).max(0.0), &mut self.motion);
        let required_frames = frame as usize + 2;
        match &mut self.motion_source {
            MotionSource::Random(random_walk) => {
                while motion.clip.frame_count()
                    < required_frames + motion.clip.seconds_to_frames(self.lookahead_seconds)
                {
                    let block_frames = motion.clip.seconds_to_frames(BLOCK_SECONDS).max(1);
                    motion.extend(&random_walk.take(block_frames)?);
                }
            }
            MotionSource::Steered(controller) => {
                while motion.clip.frame_count() < required_frames {
                    let next = controller.step(input)?;
                    motion.clip.push(next.pose);
                    motion.contacts.0.push(next.planted);
                    motion.trace.push(next.source);
                }
            }
        }
        self.frame = frame;
        self.trim_history();
        Ok(())
    }

    /// Drops old frames in batches, because each removal shifts the remaining ones.
    fn trim_history(&mut self) {
        let motion = &mut self.motion;
        let expired_frames =
            (self.frame as usize).saturating_sub(motion.clip.seconds_to_frames(self.history_seconds));
        if expired_frames >= motion.clip.seconds_to_frames(BLOCK_SECONDS / 2.0).max(1) {
            motion.clip.drop_front(expired_frames);
            motion.contacts.0.drop_front(expired_frames);
            motion.trace.drain(..expired_frames);
            self.frame -= expired_frames as f64;
        }
    }

    /// Switches to a controller at the next frame that is outside a transition.
    pub fn start_steering(&mut self, steering: &Steering) -> Result<(), FileError> {
        if self.is_steered() {
            return Ok(());
        }
        let (graph, motion) = (steering.graph(), &mut self.motion);
        let last = motion.trace.len() - 1;
        let cut = (self.frame as usize + 1..last).find(|&index| motion.trace[index].transition.is_none());
        let cut = cut.unwrap_or(last);
        let (node, placement) = (motion.trace[cut].frame, compute_placement(graph, motion, cut)?);
        let controller = steering.create_controller_at(node, placement)?;
        (motion.clip, motion.contacts) = (motion.clip.slice(0..cut), motion.contacts.slice(0..cut));
        motion.trace.truncate(cut);
        self.motion_source = MotionSource::Steered(controller);
        self.advance(0.0, &Wanted::default())
    }

    /// Predicts a steered walker's position after three seconds of stop input.
    pub fn predict_stop_position(
        &self,
        graph: &Graph,
        label: Option<&LabelTarget>,
    ) -> Result<Vec2, FileError> {
        let MotionSource::Steered(controller) = &self.motion_source else {
            return Ok(self.position(graph));
        };
        let (mut controller, character) = (controller.clone(), graph.character());
        let stop = Wanted { label, ..Wanted::default() };
        for _ in 0..character.clip.seconds_to_frames(3.0) {
            controller.step(&stop)?;
        }
        Ok(character
            .clip
            .skeleton()
            .compute_world_transform(controller.step(&stop)?.pose, character.rig.pelvis)
            .position
            .xz())
    }

    /// The source in the graph of the current frame.
    pub fn source(&self) -> FrameSource {
        self.motion.trace[self.frame as usize]
    }

    /// The current ground position of the pelvis.
    pub fn position(&self, graph: &Graph) -> Vec2 {
        sample_pelvis_position(graph, &self.motion, self.frame)
    }
}

/// Interpolates the ground position of the pelvis at the fractional `frame`.
pub fn sample_pelvis_position(graph: &Graph, motion: &SynthesizedMotion, frame: f64) -> Vec2 {
    let get_position = |frame: usize| {
        let pose = motion.clip.pose(frame.min(motion.clip.frame_count() - 1));
        motion.clip.skeleton().compute_world_transform(pose, graph.character().rig.pelvis).position.xz()
    };
    get_position(frame as usize).lerp(&get_position(frame as usize + 1), frame.fract() as f32)
}

/// Computes the centre and heading that align the source frame in the graph with `frame` of `motion`.
fn compute_placement(
    graph: &Graph,
    motion: &SynthesizedMotion,
    frame: usize,
) -> Result<Placement, FileError> {
    let (node, rig) = (motion.trace[frame].frame, &graph.character().rig);
    let (source_positions, walk_positions) =
        (graph.read_clip(node..node + 1)?.positions(), motion.clip.slice(frame..frame + 1).positions());
    // The foot lock has modified the legs, so only the trunk is used for the alignment.
    let select_trunk = |joints: &[Vec3]| -> Vec<Vec3> {
        let roots = rig.limbs.iter().map(|limb| limb.upper);
        rig.spine.iter().copied().chain(roots).chain([rig.pelvis]).map(|joint| joints[joint]).collect()
    };
    let [x, z] = graph.frame(node)?.facing;
    Ok(align_points(&select_trunk(&walk_positions[0]), &select_trunk(&source_positions[0])).placement
        * Placement::new(compute_body_centre(rig, &source_positions[0]), x.atan2(z)))
}
