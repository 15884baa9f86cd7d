//! Spike and flip removal.
//!
//! Every artifact here starts with a [`Discontinuity`]. One that is cancelled within a few frames is a spike,
//! and is interpolated. One that is cancelled later is a flip, whose offset is subtracted. One that persists
//! is smoothed, unless it is too large or affects the whole body.

use std::ops::Range;

use gambol_motion::{Clip, Quat, Rig, Vec3};

use super::artifact::{Artifact, ArtifactKind, Magnitude, RepairReport};
use super::discontinuity::{Discontinuity, DiscontinuityDetector};
use super::interpolation::interpolate_pose_gaps;
use super::patch::Patch;
use super::track::{TrackValue, expand_range, merge_ranges, read_track};
use crate::parallel;

/// Minimum [`Discontinuity::strength`] when no other discontinuity follows closely. Fast limbs produce weaker
/// ones.
const MIN_ISOLATED_STRENGTH: f32 = 2.5;
/// Maximum number of passes over one track. Clustered spikes mask each other in a single pass.
const MAX_PASSES: usize = 4;
/// Maximum duration of a flip that is removed.
const MAX_FLIP_SECONDS: f32 = 2.0;
/// The same limit for 180° flips, which are unambiguous.
const MAX_HALF_TURN_FLIP_SECONDS: f32 = 10.0;
/// Duration on each side over which a persistent discontinuity is smoothed.
const SMOOTHING_RADIUS_SECONDS: f32 = 0.15;
/// The largest discontinuities that are smoothed. The distance applies at the reference body height.
const MAX_SMOOTHED_DEGREES: f32 = 100.0;
const MAX_SMOOTHED_METRES: f32 = 0.15;

/// Options for [`remove_spikes`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpikeOptions {
    /// Above 1 lowers the detection threshold, below 1 raises it.
    pub sensitivity: f32,
    /// Maximum duration of a spike; up to three frames qualify at any frame rate.
    pub max_seconds: f32,
}

impl Default for SpikeOptions {
    fn default() -> Self {
        Self { sensitivity: 1.0, max_seconds: 0.1 }
    }
}

/// Removes the spikes and flips from every joint's rotation and translation. `clip` must have no gaps.
pub fn remove_spikes(clip: &mut Clip, rig: &Rig, options: &SpikeOptions) -> RepairReport {
    let detector = DiscontinuityDetector::new(clip, rig, options.sensitivity);
    let prefilters = [
        DiscontinuityDetector::find_candidate_joints::<Quat>,
        DiscontinuityDetector::find_candidate_joints::<Vec3>,
    ];
    let candidates = parallel::map(clip.frame_count(), prefilters, |prefilter| prefilter(&detector, clip));
    let (is_rotation_candidate, is_translation_candidate) = (&candidates[0], &candidates[1]);
    let max_spike_frames = clip.seconds_to_frames(options.max_seconds).max(3);
    let mut remover =
        SpikeRemover { clip, rig, detector, max_spike_frames, repaired: Vec::new(), persistent: Vec::new() };
    // Parents are repaired first, since that may also repair their children.
    for joint in 0..is_rotation_candidate.len() {
        if is_translation_candidate[joint] {
            remover.repair_track::<Vec3>(joint);
        }
        if is_rotation_candidate[joint] {
            remover.repair_track::<Quat>(joint);
        }
    }
    remover.interpolate_whole_body_spikes();
    let unrepaired = remover.smooth_persistent_discontinuities();
    RepairReport { repaired: remover.repaired, unrepaired }
}

struct SpikeRemover<'a> {
    clip: &'a mut Clip,
    rig: &'a Rig,
    detector: DiscontinuityDetector,
    /// Maximum length of a spike.
    max_spike_frames: usize,
    repaired: Vec<Artifact>,
    /// Discontinuities that are never cancelled, each recorded as a flip over its two adjacent frames.
    persistent: Vec<Artifact>,
}

impl SpikeRemover<'_> {
    fn repair_track<V: TrackValue>(&mut self, joint: usize) {
        let mut track = read_track::<V>(self.clip, joint, 0..self.clip.frame_count());
        let mut persistent = Vec::new();
        for _ in 0..MAX_PASSES {
            let previous_count = self.repaired.len();
            persistent = self.run_repair_pass(&mut track, joint);
            if self.repaired.len() == previous_count {
                break;
            }
        }
        self.persistent.extend(persistent);
    }

    /// Runs one repair pass over `track`, and returns the persistent discontinuities.
    fn run_repair_pass<V: TrackValue>(&mut self, track: &mut [V], joint: usize) -> Vec<Artifact> {
        let discontinuities = self.detector.find_discontinuities(track, joint);
        let (mut processed_end, mut persistent) = (0, Vec::new());
        for (index, discontinuity) in discontinuities.iter().enumerate() {
            if discontinuity.frame <= processed_end {
                continue;
            }
            let create_artifact = |kind, frames| Artifact {
                kind,
                joint: Some(joint),
                frames,
                magnitude: V::to_magnitude(discontinuity.magnitude),
            };
            let subsequent = &discontinuities[index + 1..];
            let spike_patch = self
                .find_spike_patch(track, discontinuity, subsequent)
                .map(|patch| (ArtifactKind::Spike, patch));
            match spike_patch.or_else(|| {
                Some((ArtifactKind::Flip, self.find_flip_patch(track, discontinuity, subsequent)?))
            }) {
                Some((kind, patch)) => {
                    processed_end = patch.frames.end;
                    if patch.try_apply_to_clip(self.clip, joint) {
                        patch.apply_to_track(track);
                        self.repaired.push(create_artifact(kind, patch.frames));
                    }
                }
                None if discontinuity.strength >= MIN_ISOLATED_STRENGTH => {
                    persistent.push(create_artifact(
                        ArtifactKind::Flip,
                        discontinuity.frame - 1..discontinuity.frame + 1,
                    ));
                }
                None => {}
            }
        }
        persistent
    }

    /// Returns the shortest interpolation that smooths `track`, from `onset` to a later discontinuity or to a
    /// clip boundary.
    fn find_spike_patch<V: TrackValue>(
        &self,
        track: &[V],
        onset: &Discontinuity,
        subsequent: &[Discontinuity],
    ) -> Option<Patch<V>> {
        let nearby =
            subsequent.iter().take_while(|recovery| recovery.frame - onset.frame <= self.max_spike_frames);
        // A smaller discontinuity just before a spike must not pair with the spike's onset, or valid frames
        // would be interpolated.
        let has_better_partner = |index: usize, recovery: &Discontinuity| {
            let next =
                subsequent.get(index + 1).filter(|next| next.frame - recovery.frame <= self.max_spike_frames);
            onset.magnitude < 0.7 * recovery.magnitude
                && next.is_some_and(|next| recovery.magnitude_ratio(next) > recovery.magnitude_ratio(onset))
        };
        let recoveries = nearby.enumerate().filter(|&(index, recovery)| {
            onset.can_pair_with(recovery, 1.0) && !has_better_partner(index, recovery)
        });
        let interior_ranges = recoveries.map(|(_, recovery)| onset.frame..recovery.frame);
        // A range at a clip boundary has no context on one side, so a longer one requires a higher strength.
        let boundary_ranges = [0..onset.frame, onset.frame..track.len()].into_iter().filter(|frames| {
            let min_strength =
                if frames.len() == 1 { (1.0 + MIN_ISOLATED_STRENGTH) / 2.0 } else { MIN_ISOLATED_STRENGTH };
            frames.len() <= self.max_spike_frames.min(track.len() / 4) && onset.strength >= min_strength
        });
        let patches = interior_ranges
            .chain(boundary_ranges)
            .map(|frames| Patch::interpolate_frames(track, frames, self.clip.frame_rate()));
        patches.into_iter().find(|patch| patch.reduces_roughness(track))
    }

    fn find_flip_patch<V: TrackValue>(
        &self,
        track: &[V],
        onset: &Discontinuity,
        subsequent: &[Discontinuity],
    ) -> Option<Patch<V>> {
        let is_half_turn = V::IS_ROTATION && onset.magnitude > 150f32.to_radians();
        let max_flip_frames = self.clip.seconds_to_frames(if is_half_turn {
            MAX_HALF_TURN_FLIP_SECONDS
        } else {
            MAX_FLIP_SECONDS
        });
        let recovery =
            (subsequent.iter().take_while(|recovery| recovery.frame - onset.frame <= max_flip_frames))
                .find(|recovery| recovery.magnitude > 0.5 * onset.magnitude)
                .filter(|recovery| onset.can_pair_with(recovery, MIN_ISOLATED_STRENGTH))?;
        Patch::remove_flip(track, onset, recovery).filter(|patch| patch.reduces_roughness(track))
    }

    /// Whether enough joints have simultaneous artifacts to classify the whole frame as corrupt.
    fn is_whole_body(&self, artifacts: &[Artifact]) -> bool {
        artifacts.len() >= (self.rig.body_joints.len() / 4).clamp(4, 12)
    }

    /// Interpolates every joint where many have the same spike, since the others have sub-threshold errors
    /// too.
    fn interpolate_whole_body_spikes(&mut self) {
        let mut artifacts = std::mem::take(&mut self.repaired);
        artifacts.sort_by_key(|artifact| (artifact.frames.start, artifact.frames.end));
        let mut whole_body_ranges: Vec<Range<usize>> = Vec::new();
        for group in artifacts.chunk_by(|a, b| a.frames == b.frames) {
            if group[0].kind == ArtifactKind::Spike && self.is_whole_body(group) {
                whole_body_ranges.push(group[0].frames.clone());
                self.repaired.push(Artifact { joint: None, ..self.find_largest_artifact(group).clone() });
            } else {
                self.repaired.extend_from_slice(group);
            }
        }
        interpolate_pose_gaps(self.clip, &merge_ranges(whole_body_ranges, 1));
    }

    /// Smooths the persistent discontinuities, all or none per frame, and returns the unrepaired ones.
    fn smooth_persistent_discontinuities(&mut self) -> Vec<Artifact> {
        let mut artifacts = std::mem::take(&mut self.persistent);
        artifacts.sort_by_key(|artifact| artifact.frames.start);
        let mut unrepaired = Vec::new();
        for group in artifacts.chunk_by(|a, b| a.frames == b.frames) {
            let largest = self.find_largest_artifact(group);
            let moves_pelvis = largest
                .joint
                .is_some_and(|joint| self.clip.skeleton().is_descendant_of(self.rig.pelvis, joint));
            if self.is_whole_body(group) || (moves_pelvis && self.compute_relative_magnitude(largest) > 1.0) {
                unrepaired.push(Artifact { kind: ArtifactKind::Cut, joint: None, ..largest.clone() });
            } else if self.compute_relative_magnitude(largest) > 1.0 {
                unrepaired.extend_from_slice(group);
            } else {
                for artifact in group {
                    match artifact.magnitude {
                        Magnitude::Metres(_) => self.smooth_discontinuity::<Vec3>(artifact),
                        _ => self.smooth_discontinuity::<Quat>(artifact),
                    }
                }
            }
        }
        unrepaired
    }

    fn smooth_discontinuity<V: TrackValue>(&mut self, artifact: &Artifact) {
        let Some(joint) = artifact.joint else { return };
        // Smoothing an ancestor may have removed this discontinuity, so it is detected again.
        let radius = self.clip.seconds_to_frames(SMOOTHING_RADIUS_SECONDS).max(2);
        let window =
            expand_range(&artifact.frames, radius + self.detector.context_radius, self.clip.frame_count());
        let track = read_track::<V>(self.clip, joint, window.clone());
        let discontinuities = self.detector.find_discontinuities(&track, joint);
        let Some(discontinuity) = discontinuities
            .iter()
            .find(|discontinuity| window.start + discontinuity.frame + 1 == artifact.frames.end)
        else {
            return;
        };
        let patch = Patch::smooth_discontinuity(&track, discontinuity, radius);
        if patch.reduces_roughness(&track)
            && patch.offset_frames(window.start).try_apply_to_clip(self.clip, joint)
        {
            self.repaired.push(artifact.clone());
        }
    }

    /// Returns the magnitude of `artifact` as a multiple of the largest discontinuity that is smoothed.
    fn compute_relative_magnitude(&self, artifact: &Artifact) -> f32 {
        match artifact.magnitude {
            Magnitude::Metres(metres) => metres / (MAX_SMOOTHED_METRES * self.rig.scale()),
            Magnitude::Degrees(degrees) => degrees / MAX_SMOOTHED_DEGREES,
            Magnitude::Seconds(_) => 0.0,
        }
    }

    fn find_largest_artifact<'f>(&self, artifacts: &'f [Artifact]) -> &'f Artifact {
        artifacts.iter().fold(&artifacts[0], |a, b| {
            if self.compute_relative_magnitude(b) > self.compute_relative_magnitude(a) { b } else { a }
        })
    }
}
