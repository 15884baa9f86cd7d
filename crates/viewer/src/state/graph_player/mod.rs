//! Graph playback: a lead walker, either random or steered, and a crowd around it.

pub mod chord_diagram;
mod walker;

use std::path::{Path, PathBuf};

use gambol::TakeExt;
use gambol::files::{Error, FileAccess};
use gambol::graph::{
    FrameSource, Graph, LabelTarget, Network, Query, Steering, SynthesizedMotion, Transition, Wanted,
};
use gambol::motion::math::unproject_from_ground;
use gambol::motion::{Placement, Vec2};
use gambol::picture::{Actor, Follow, ViewAngle};

use self::chord_diagram::ChordDiagram;
use self::walker::{BLOCK_SECONDS, Walker, sample_pelvis_position};
use super::file_stamp::FileStamp;
use super::notice::ViewerResult;
use super::orbit::Subject;

/// The maximum number of walkers.
pub const MAX_WALKER_COUNT: usize = 500;
/// The duration of the lead's history that can be saved or rewound.
pub const HISTORY_SECONDS: f32 = 60.0;
/// The maximum duration that one call advances.
const MAX_SKIP_SECONDS: f64 = 3600.0;
/// In m/s and metres on a body of the reference height: the speed at a stick length of 1, the distances from
/// a goal at which stop prediction starts and at which the goal is reached, and the radius of the floor area
/// per walker.
const WALK_SPEED: f32 = 1.3;
const BRAKING_DISTANCE: f32 = 3.0;
const ARRIVAL_RADIUS: f32 = 0.45;
const WALKER_SPACING_RADIUS: f32 = 1.1;
/// The duration of each clip that is shown around a previewed transition.
const PREVIEW_MARGIN_SECONDS: f32 = 1.2;
/// Time constant of the camera's exponential smoothing, which filters out the sway of the lead's gait.
const CAMERA_LAG_SECONDS: f64 = 0.3;

/// The result of the slow part of opening a graph, which runs on a background thread.
pub struct LoadedGraph {
    pub stamp: FileStamp,
    steering: Steering,
    network: Network,
    actor: Actor,
}

impl LoadedGraph {
    pub fn open(path: &Path) -> ViewerResult<Self> {
        // Read completely, because another program may overwrite the file during playback.
        let (stamp, bytes) = (FileStamp::from_path(path), FileAccess::default().read_bytes(path)?);
        let graph = Graph::from_bytes(bytes).map_err(|error| Error::invalid_content(path, error))?;
        let (steering, network) = (Steering::new(&graph)?, graph.network()?);
        let sample_clip = Walker::new(&graph, &network, 0, Placement::default(), 30.0)?.motion.clip;
        Ok(Self { stamp, steering, network, actor: Actor::new(graph.character().with_clip(sample_clip)) })
    }
}

/// A walker other than the lead.
pub struct CrowdMember {
    pub walker: Walker,
    /// The translation from the walker's own position to its displayed position.
    pub offset: Vec2,
}

/// A transition that plays in a loop instead of the walk.
pub struct Preview {
    pub transition: Transition,
    motion: SynthesizedMotion,
    frame: f64,
}

pub struct GraphPlayer {
    pub name: String,
    pub stamp: FileStamp,
    steering: Steering,
    network: Network,
    actor: Actor,
    /// The most frequent words in the labels.
    pub label_words: Vec<String>,
    pub diagram: ChordDiagram,
    pub seed: u64,
    pub label: String,
    label_target: Option<LabelTarget>,
    pub lead: Walker,
    crowd: Vec<CrowdMember>,
    pub active_preview: Option<Preview>,
    /// The target direction on the floor. Length 1 is walking speed.
    stick: Vec2,
    goal: Option<Vec2>,
    /// The bounds of one figure at the camera's smoothed target.
    focus: Subject,
}

impl GraphPlayer {
    pub fn new(
        LoadedGraph { stamp, steering, network, actor }: LoadedGraph,
        seed: u64,
    ) -> ViewerResult<Self> {
        let follow = Follow::new(&actor, 0.0..=actor.take().clip.duration());
        let label_words = steering.graph().count_label_words(&network);
        Ok(Self {
            name: stamp.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            label_words: label_words.into_iter().take(14).map(|(word, _)| word).collect(),
            diagram: ChordDiagram::new(&network),
            lead: create_lead_walker(steering.graph(), &network, seed, Placement::default())?,
            focus: Subject { centre: Default::default(), height: follow.height, radius: follow.radius },
            stamp,
            steering,
            network,
            actor,
            seed,
            label: String::new(),
            label_target: None,
            crowd: Vec::new(),
            active_preview: None,
            stick: Vec2::zeros(),
            goal: None,
        })
    }

    pub fn graph(&self) -> &Graph {
        self.steering.graph()
    }

    /// The body geometry and floor of every walker.
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn walker_count(&self) -> usize {
        1 + self.crowd.len()
    }

    /// The crowd. Empty during a preview.
    pub fn crowd(&self) -> &[CrowdMember] {
        if self.active_preview.is_some() { &[] } else { &self.crowd }
    }

    pub fn goal(&self) -> Option<Vec2> {
        self.goal
    }

    /// The motion of the preview or else the lead, and its current frame.
    pub fn current_motion(&self) -> (&SynthesizedMotion, f64) {
        self.active_preview
            .as_ref()
            .map_or((&self.lead.motion, self.lead.frame), |preview| (&preview.motion, preview.frame))
    }

    pub fn source(&self) -> FrameSource {
        self.active_preview
            .as_ref()
            .map_or(self.lead.source(), |preview| preview.motion.trace[preview.frame as usize])
    }

    pub fn status(&self) -> &'static str {
        match (&self.active_preview, self.goal) {
            (Some(_), _) => "preview",
            (None, Some(_)) => "going there",
            (None, None) if self.lead.is_steered() => "steered",
            (None, None) => "random walk",
        }
    }

    pub fn advance(&mut self, seconds: f64) -> ViewerResult {
        // Substeps make a long skip steer like normal playback, and bound its memory use.
        let seconds = seconds.clamp(-MAX_SKIP_SECONDS, MAX_SKIP_SECONDS);
        let step_count = (seconds.abs() / 0.1).ceil();
        (0..step_count as usize).try_for_each(|_| self.step(seconds / step_count))
    }

    fn step(&mut self, seconds: f64) -> ViewerResult {
        let frame_delta = seconds * self.graph().frame_rate();
        if let Some(preview) = &mut self.active_preview {
            preview.frame = (preview.frame + frame_delta)
                .rem_euclid((preview.motion.clip.frame_count() - 1).max(1) as f64);
        } else {
            let stick = self.steer_towards_goal()?.unwrap_or(self.stick);
            let speed = WALK_SPEED * self.actor.take().rig.scale() * stick.norm().powf(1.3);
            self.lead.advance(
                frame_delta,
                &Wanted { direction: stick, speed, label: self.label_target.as_ref() },
            )?;
            self.step_crowd(frame_delta)?;
        }
        let (motion, frame) = self.current_motion();
        let lag = unproject_from_ground(sample_pelvis_position(self.graph(), motion, frame), 0.0)
            - self.focus.centre;
        let is_cut = lag.norm() > self.focus.height;
        self.focus.centre +=
            lag * if is_cut { 1.0 } else { 1.0 - (-seconds.abs() / CAMERA_LAG_SECONDS).exp() as f32 };
        Ok(())
    }

    /// Returns the stick input towards the goal. Stopping takes a few steps, so the goal is cleared as soon
    /// as the predicted stop position is near it or slightly past it.
    fn steer_towards_goal(&mut self) -> ViewerResult<Option<Vec2>> {
        let Some(goal) = self.goal else { return Ok(None) };
        let (to_goal, scale) = (goal - self.lead.position(self.graph()), self.actor.take().rig.scale());
        if to_goal.norm() < BRAKING_DISTANCE * scale {
            let stop_error =
                goal - self.lead.predict_stop_position(self.graph(), self.label_target.as_ref())?;
            let would_overshoot =
                stop_error.dot(&to_goal) < 0.0 && stop_error.norm() < 2.0 * ARRIVAL_RADIUS * scale;
            if would_overshoot || stop_error.norm().min(to_goal.norm()) < ARRIVAL_RADIUS * scale {
                self.goal = None;
            }
        }
        Ok(self.goal.map(|_| to_goal.normalize()))
    }

    /// Advances the crowd. A walker that leaves the crowd's disc wraps around to the opposite side.
    fn step_crowd(&mut self, frame_delta: f64) -> ViewerResult {
        let graph = self.steering.graph();
        let (centre, radius) = (
            self.lead.position(graph),
            self.compute_crowd_radius(self.walker_count()) + 2.0 * self.focus.height,
        );
        for member in &mut self.crowd {
            member.walker.advance(frame_delta, &Wanted::default())?;
            let from_centre = member.walker.position(graph) + member.offset - centre;
            if from_centre.norm() > radius {
                member.offset -= from_centre + from_centre.normalize() * 0.95 * radius;
            }
        }
        Ok(())
    }

    fn compute_crowd_radius(&self, count: usize) -> f32 {
        WALKER_SPACING_RADIUS * self.actor.take().rig.scale() * (count as f32).sqrt()
    }

    pub fn resize_crowd(&mut self, count: usize) -> ViewerResult {
        const GOLDEN_ANGLE: f32 = 2.399_963;
        let (count, centre) = (count.clamp(1, MAX_WALKER_COUNT), self.lead.position(self.graph()));
        self.crowd.truncate(count - 1);
        for index in self.walker_count()..count {
            let (angle, seed) = (GOLDEN_ANGLE * index as f32, self.seed.wrapping_add((index as u64) << 32));
            // Stagger the first blocks' lengths, so that the walkers do not all synthesise in the same frame.
            let seconds = BLOCK_SECONDS * (0.618_034 * index as f32).fract();
            let walker = Walker::new(
                self.graph(),
                &self.network,
                seed,
                Placement::new(Vec2::zeros(), 2.0 * angle),
                seconds,
            )?;
            let offset = centre + Vec2::new(angle.cos(), angle.sin()) * self.compute_crowd_radius(index + 1);
            self.crowd.push(CrowdMember { walker, offset });
        }
        Ok(())
    }

    /// Starts new random walks at the lead's position.
    pub fn restart(&mut self, seed: u64) -> ViewerResult {
        self.active_preview = None;
        self.lead = create_lead_walker(
            self.graph(),
            &self.network,
            seed,
            Placement::new(self.lead.position(self.graph()), self.compute_heading()),
        )?;
        (self.seed, self.goal) = (seed, None);
        self.restart_crowd()
    }

    fn restart_crowd(&mut self) -> ViewerResult {
        let count = self.walker_count();
        self.crowd.clear();
        self.resize_crowd(count)
    }

    pub fn set_label_filter(&mut self, label: &str) -> ViewerResult {
        let label = label.trim();
        if label == self.label {
            return Ok(());
        }
        let query: Option<Query> = (!label.is_empty()).then(|| label.parse()).transpose()?;
        let target = query.as_ref().map(|query| self.steering.label(query)).transpose()?;
        let network = self.graph().restrict_to_labels(query.as_slice())?;
        self.diagram = ChordDiagram::new(&network);
        (self.network, self.label_target, self.label) = (network, target, label.to_owned());
        if self.lead.is_steered() { self.restart_crowd() } else { self.restart(self.seed) }
    }

    pub fn set_preview(&mut self, transition: Option<Transition>) -> ViewerResult {
        self.active_preview = match transition {
            Some(selected) => Some(Preview {
                transition: selected,
                motion: self.graph().preview_transition(&selected, PREVIEW_MARGIN_SECONDS)?,
                frame: 0.0,
            }),
            None => None,
        };
        Ok(())
    }

    /// A zero `stick` stops a steered lead, but does not affect a random walk or a walk to a goal.
    pub fn steer(&mut self, stick: Vec2) -> ViewerResult {
        self.stick = stick;
        if stick != Vec2::zeros() {
            (self.goal, self.active_preview) = (None, None);
            self.lead.start_steering(&self.steering)?;
        }
        Ok(())
    }

    pub fn set_goal(&mut self, position: Vec2) -> ViewerResult {
        if self.active_preview.is_none() {
            self.goal = Some(position);
            self.lead.start_steering(&self.steering)?;
        }
        Ok(())
    }

    /// Saves the preview, or the lead's history, in the coordinate system of the graph's clips. Returns a
    /// status message.
    pub fn save_recording(&self, path: &Path) -> ViewerResult<String> {
        let clip = match &self.active_preview {
            Some(preview) => preview.motion.clip.clone(),
            None => self.lead.motion.clip.slice(0..self.lead.frame as usize + 1),
        };
        let (path, seconds) = (find_unused_path(path), clip.duration());
        self.graph().character().with_clip(clip).save(&path)?;
        Ok(format!("Saved {seconds:.1} s as {}", path.display()))
    }

    pub fn compute_subject(&self) -> Subject {
        Subject {
            radius: self.focus.radius + 0.55 * self.compute_crowd_radius(self.crowd().len()),
            ..self.focus
        }
    }

    /// Computes the heading of the preview or else the lead, in radians.
    pub fn compute_heading(&self) -> f32 {
        let (motion, frame) = self.current_motion();
        self.actor
            .take()
            .rig
            .compute_root_transform(motion.clip.skeleton(), motion.clip.pose(frame as usize))
            .yaw as f32
    }

    pub fn default_view(&self) -> ViewAngle {
        ViewAngle {
            elevation_degrees: if self.crowd.is_empty() { 18.0 } else { 26.0 },
            ..ViewAngle::default()
        }
    }
}

fn create_lead_walker(graph: &Graph, network: &Network, seed: u64, start: Placement) -> ViewerResult<Walker> {
    let mut walker = Walker::new(graph, network, seed, start, BLOCK_SECONDS)?;
    (walker.history_seconds, walker.lookahead_seconds) = (HISTORY_SECONDS, 1.0);
    Ok(walker)
}

/// Returns `path` if it does not exist, otherwise the first of `name-2.ext`, `name-3.ext`, ... that does not.
fn find_unused_path(path: &Path) -> PathBuf {
    let (stem, extension) = (path.file_stem().unwrap_or_default(), path.extension().unwrap_or_default());
    let numbered = (2_u32..)
        .map(|number| path.with_file_name(format!("{}-{number}.{}", stem.display(), extension.display())));
    std::iter::once(path.to_owned()).chain(numbered).find(|path| !path.exists()).unwrap_or_default()
}
