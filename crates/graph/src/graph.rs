//! The motion graph and its accessors.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gambol_motion::{Clip, PoseMut, Take};

use crate::file::{
    ByteSource, ClipEntry, Container, Description, FRAMES_PER_DISTANCE_UNIT, FileError, Frame,
    LandmarkDistances, Section, Transition, UnusedFile, get_or_try_init,
};
use crate::network::Network;

/// Clips on one skeleton, and the transitions between them.
///
/// A graph is a shared handle to its file's content, so cloning it is cheap. Its nodes are the playable
/// frames. Each node has a playback edge to the next frame, outgoing transitions, or both.
#[derive(Clone)]
pub struct Graph(Arc<GraphData>);

struct GraphData {
    container: Container,
    description: Description,
    character: Take,
    bytes_per_pose: usize,
    network: OnceLock<Network>,
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Graph({} clips, {} frames)", self.clips().len(), self.frame_count())
    }
}

impl Graph {
    /// Opens the bytes of a graph file, such as a `Vec<u8>`.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, FileError> {
        Self::new(Container::from_bytes(bytes)?)
    }

    /// Opens a graph file whose blocks are read from `source` on first access, and then kept in memory.
    pub fn from_source(source: impl ByteSource + 'static) -> Result<Self, FileError> {
        Self::new(Container::from_source(Box::new(source))?)
    }

    fn new(container: Container) -> Result<Self, FileError> {
        // Validating the UTF-8 once is faster than validating each string.
        let text = String::from_utf8(container.read_section(Section::Description)?).ok();
        let description: Description = text
            .and_then(|text| serde_json::from_str(&text).ok())
            .ok_or(FileError::Damaged("cannot parse the description section"))?;
        let character = description.build_character(
            container.record_count::<Frame>(Section::Frames),
            container.read_section(Section::Model)?,
        )?;
        let bytes_per_pose = description.pose_layout.bytes_per_pose(character.clip.skeleton());
        let network = OnceLock::new();
        Ok(Self(Arc::new(GraphData { container, description, character, bytes_per_pose, network })))
    }

    /// The content of the graph's file. For a graph from [`Self::from_source`], use [`Self::read_bytes`]:
    /// where that fails, this is empty.
    pub fn bytes(&self) -> &[u8] {
        self.read_bytes().unwrap_or_default()
    }

    /// Returns the content of the graph's file. It fails only if a source cannot be read or verified.
    pub fn read_bytes(&self) -> Result<&[u8], FileError> {
        self.0.container.read_file()
    }

    /// Verifies the checksum of every block now instead of on first access.
    pub fn verify(&self) -> Result<(), FileError> {
        self.0.container.verify_all()
    }

    /// The character, frame rate and output coordinate system of every walk, as a take with no frames.
    pub fn character(&self) -> &Take {
        &self.0.character
    }

    /// Frames per second.
    pub fn frame_rate(&self) -> f64 {
        self.0.character.clip.frame_rate()
    }

    /// The maximum pose distance of a regular (non-fallback) transition, in metres.
    pub fn distance_threshold(&self) -> f32 {
        self.0.description.distance_threshold
    }

    pub(crate) fn sole_height(&self) -> f32 {
        self.0.description.sole_height
    }

    /// The clips, in the order of their frames.
    pub fn clips(&self) -> &[ClipEntry] {
        &self.0.description.clips
    }

    /// The label table, which [`Frame::label`] indexes.
    pub fn labels(&self) -> &[String] {
        &self.0.description.labels
    }

    /// The inputs that could not be used.
    pub fn unused_files(&self) -> &[UnusedFile] {
        &self.0.description.unused_files
    }

    /// The number of frames in all clips, used or not.
    pub fn frame_count(&self) -> usize {
        self.0.container.record_count::<Frame>(Section::Frames)
    }

    /// Returns the index of the clip that contains `frame`.
    pub fn find_clip_index(&self, frame: usize) -> usize {
        self.clips().partition_point(|clip| clip.frames.end <= frame).min(self.clips().len() - 1)
    }

    /// Returns the time of `frame` in its source file, in seconds.
    pub fn compute_source_time(&self, frame: usize) -> f64 {
        self.clips()[self.find_clip_index(frame)].compute_source_time(frame, self.frame_rate())
    }

    /// Formats `frame` in the syntax of [`crate::ClipTimeRange`]: `walk.bvh@1.20s`.
    pub fn format_frame_time(&self, frame: usize) -> String {
        format!(
            "{}@{:.2}s",
            self.clips()[self.find_clip_index(frame)].display_name(),
            self.compute_source_time(frame)
        )
    }

    /// The record of `frame`.
    #[inline]
    pub fn frame(&self, frame: usize) -> Result<Frame, FileError> {
        Ok(self.0.container.read_records(Section::Frames, frame..frame + 1)?[0])
    }

    /// The transitions that start at `frame`.
    pub fn outgoing_transitions(&self, frame: usize) -> Result<Cow<'_, [Transition]>, FileError> {
        let transitions =
            self.0.container.read_records(Section::Transitions, self.frame(frame)?.transition_range())?;
        self.validate_transitions(frame, &transitions)?;
        Ok(transitions)
    }

    fn validate_transitions(&self, frame: usize, transitions: &[Transition]) -> Result<(), FileError> {
        let frame_count = self.frame_count();
        let is_valid =
            |transition: &Transition| transition.from as usize == frame && transition.is_valid(frame_count);
        transitions.iter().all(is_valid).ok_or(FileError::Damaged("a transition record is out of range"))
    }

    pub(crate) fn landmarks(&self) -> &[usize] {
        &self.0.description.landmarks
    }

    /// Returns the shortest-path cost from `node` to a landmark node, in seconds.
    pub(crate) fn read_landmark_distance(
        &self,
        node: usize,
        landmark_index: usize,
    ) -> Result<f32, FileError> {
        let distances: Cow<'_, [LandmarkDistances]> =
            self.0.container.read_records(Section::LandmarkDistances, node..node + 1)?;
        Ok(f32::from(distances[0][landmark_index]) * FRAMES_PER_DISTANCE_UNIT as f32
            / self.frame_rate() as f32)
    }

    /// Returns all frame and transition records, for whole-graph algorithms. The first call reads and
    /// validates them.
    pub fn network(&self) -> Result<Network, FileError> {
        get_or_try_init(&self.0.network, || self.read_network()).cloned()
    }

    fn read_network(&self) -> Result<Network, FileError> {
        let frames: Vec<Frame> = self.0.container.read_section(Section::Frames)?;
        let mut transitions: Vec<Transition> = self.0.container.read_section(Section::Transitions)?;
        let mut transition_count = 0;
        for (index, frame) in frames.iter().enumerate() {
            let is_valid = (frame.label as usize) < self.labels().len()
                && self.clips().get(frame.clip as usize).is_some_and(|clip| clip.frames.contains(&index))
                && frame.is_in_range()
                && (index + 1 < frames.len() || !frame.has_playback_edge())
                && frame.first_transition_index as usize == transition_count;
            let outgoing = transitions.get(frame.transition_range()).filter(|_| is_valid);
            self.validate_transitions(
                index,
                outgoing.ok_or(FileError::Damaged("a frame record is invalid"))?,
            )?;
            transition_count = frame.transition_range().end;
        }
        transitions.truncate(transition_count);
        Ok(Network::new(frames, transitions))
    }

    /// Reads the pose of `frame` in clip space, in metres with Y up.
    pub fn read_pose(&self, frame: usize, pose: &mut PoseMut<'_>) -> Result<(), FileError> {
        let bytes = self.0.container.read_records(
            Section::Poses,
            frame * self.0.bytes_per_pose..(frame + 1) * self.0.bytes_per_pose,
        )?;
        self.0.description.pose_layout.read_pose(self.0.character.clip.skeleton(), &bytes, pose);
        pose.view().is_finite().ok_or(FileError::Damaged("a pose is not finite"))
    }

    /// Reads a frame range as a clip.
    pub fn read_clip(&self, frames: Range<usize>) -> Result<Clip, FileError> {
        let mut clip = self.0.character.clip.clone();
        let mut pose = clip.skeleton().rest_pose().to_pose();
        for frame in frames {
            self.read_pose(frame, &mut pose.view_mut())?;
            clip.push(pose.view());
        }
        Ok(clip)
    }
}
