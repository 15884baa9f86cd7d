//! The last stage of a build: converts links to transitions, prunes dead ends and encodes the file.

use std::collections::HashSet;
use std::ops::ControlFlow;

use gambol_formats::Diagnostic;
use gambol_formats::gltf::{EncodedModel, encode_model};
use gambol_motion::math::median;
use nalgebra::Vector4;
use rayon::prelude::*;

use super::clip::{PreprocessedClip, SegmentList};
use super::error::BuildError;
use super::library::Library;
use super::link_search::SelectedLinks;
use super::{landmarks, prune, transitions};
use crate::file::{Description, ModelDescription, PoseLayout, Section, encode_file};
use crate::{ClipEntry, FileError, Frame, Graph, Network, Transition, UnusedFile, labels};

/// A built graph and the diagnostics of its construction.
#[derive(Debug)]
pub struct BuildResult {
    /// The graph.
    pub graph: Graph,
    /// Forced transitions that were pruned because they lie on no cycle.
    pub pruned_forced_transitions: Vec<Transition>,
    /// The distinct clip names in the label table that match no clip.
    pub unknown_clips: Vec<String>,
    /// The parts of the character that the file lacks, such as a texture that was not found.
    pub warnings: Vec<Diagnostic>,
}

impl Library {
    /// Builds the graph of `clips` from the `links` of their search. The other parameters are as for
    /// [`Self::build`].
    pub fn assemble(
        &self,
        mut clips: Vec<PreprocessedClip>,
        links: SelectedLinks,
        unused_files: Vec<UnusedFile>,
        mut on_progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<BuildResult, BuildError> {
        let mut report_progress =
            |fraction: f32| on_progress(fraction).is_continue().ok_or(BuildError::Cancelled);
        let entries = self.list_clip_entries(&clips)?;
        let candidates =
            transitions::build_candidates(self, &SegmentList::new(&clips, &entries), &entries, links)?;
        report_progress(0.2)?;
        let mut frames: Vec<Frame> = Vec::new();
        let mut heights = Vec::new();
        for (index, clip) in clips.iter_mut().enumerate() {
            for segment in std::mem::take(&mut clip.segments) {
                clip.frames[segment.frames.start..segment.frames.end - 1]
                    .iter_mut()
                    .for_each(|frame| frame.set_playback_edge(true));
            }
            frames.extend(
                std::mem::take(&mut clip.frames)
                    .into_iter()
                    .map(|frame| Frame { clip: index as u32, ..frame }),
            );
            heights.append(&mut clip.heights);
        }
        compute_pose_deviations(&mut frames, &heights);
        let no_cycle_error =
            if self.options.rules.only_forced { BuildError::NoForcedCycle } else { BuildError::NoCycle };
        let (mut frames, transitions) =
            prune::build_connected_graph(frames, &candidates).ok_or(no_cycle_error)?;
        report_progress(0.5)?;
        let mut pruned_forced_transitions = candidates.forced;
        pruned_forced_transitions.retain(|forced| {
            !transitions[frames[forced.from as usize].transition_range()]
                .iter()
                .any(|transition| transition.to == forced.to)
        });

        let mut seen_names: HashSet<String> =
            entries.iter().map(|clip| ClipEntry::normalize_name(&clip.name)).collect();
        let unknown_rows =
            self.options.labels.iter().filter(|row| seen_names.insert(ClipEntry::normalize_name(&row.clip)));
        let unknown_clips = unknown_rows.map(|row| row.clip.clone()).collect();

        let layout = PoseLayout::from_clips(clips.iter().map(|clip| &clip.poses));
        let character = self.character.with_clip(
            self.character
                .clip
                .to_empty()
                .with_frame_rate(self.options.frame_rate)
                .map_err(|_| BuildError::InvalidTiming)?,
        );
        let bytes_per_pose = layout.bytes_per_pose(character.clip.skeleton());
        let mut description =
            Description::new(&character, layout, self.sole_height, self.distance_threshold());
        let pelvis_heights: Vec<f32> = heights.iter().map(|heights| heights[0]).collect();
        description.labels = labels::assign_labels(
            &entries,
            &mut frames,
            &pelvis_heights,
            &self.options.labels,
            self.options.frame_rate,
        );
        let network = Network::new(frames, transitions);
        let (landmarks, landmark_distances) = landmarks::select_landmarks(&network);
        let (frames, transitions) = network.into_records();
        report_progress(0.8)?;
        (description.clips, description.unused_files, description.landmarks) =
            (entries, unused_files, landmarks);
        let (mut glb, mut warnings) = (Vec::new(), Vec::new());
        if let Some(model) = character.character.model.as_ref().filter(|model| !model.is_placeholder) {
            let (encoded, model_warnings) = encode_model(&model.with_constant_curves(&character.curves))
                .map_err(|error| BuildError::Model(error.to_string()))?;
            let EncodedModel { joint_nodes, coordinate_system, .. } = encoded;
            description.model = Some(ModelDescription { joint_nodes, coordinate_system });
            (glb, warnings) = (encoded.glb, model_warnings);
        }
        let json = serde_json::to_vec(&description)
            .map_err(|_| FileError::Damaged("cannot serialize the description section"))?;

        let sections = [
            (Section::Description, &json[..]),
            (Section::Frames, bytemuck::cast_slice(&frames)),
            (Section::Transitions, bytemuck::cast_slice(&transitions)),
            (Section::LandmarkDistances, landmark_distances.as_flattened()),
            (Section::Model, &glb),
        ];
        let file = encode_file(&sections, frames.len() * bytes_per_pose, |mut bytes| {
            let mut split_clip_buffer =
                |entry: &ClipEntry| bytes.split_off_mut(..entry.frames.len() * bytes_per_pose);
            let buffers: Vec<&mut [u8]> =
                description.clips.iter().filter_map(&mut split_clip_buffer).collect();
            clips
                .into_par_iter()
                .zip(buffers)
                .for_each(|(clip, buffer)| description.pose_layout.write_clip(&clip.poses, buffer));
        });
        report_progress(1.0)?;
        Ok(BuildResult {
            graph: Graph::from_bytes(file)?,
            pruned_forced_transitions,
            unknown_clips,
            warnings,
        })
    }
}

/// Sets each frame's `pose_deviation`. Planning penalizes it, so that a walk does not stop in a crouch or a
/// wave.
fn compute_pose_deviations(frames: &mut [Frame], heights: &[[f32; 4]]) {
    let median_heights = Vector4::from_fn(|joint, _| {
        median(heights.iter().step_by(7).map(|frame_heights| frame_heights[joint])).unwrap_or(0.0)
    });
    for (frame, &heights) in frames.iter_mut().zip(heights) {
        frame.pose_deviation = (Vector4::from(heights) - median_heights).norm() / 2.0;
    }
}
