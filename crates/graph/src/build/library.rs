//! Clip preprocessing: normalizes clips to one skeleton, frame rate and floor height.

use std::ops::Range;
use std::sync::Arc;

use gambol_edit::check::Ground;
use gambol_edit::clean::{align_to_ground, repair_artifacts};
use gambol_edit::convert::mirror_take;
use gambol_edit::retarget::{RetargetError, Retargeter};
use gambol_motion::{Clip, Contacts, Floor, Take, Vec2, Vec3, find_runs};
use serde::{Deserialize, Serialize};

use super::clip::{MotionSegment, PreprocessedClip};
use super::error::{BuildError, MAX_FRAMES, PreprocessError};
use super::features::Features;
use super::ground::{find_off_floor_ranges, is_tilted};
use super::options::BuildOptions;
use super::rules::{ResolvedRule, Rule};
use super::take_serde::SerializableTake;
use crate::file::PackedClip;
use crate::search::Metric;
use crate::walk::compute_body_centre;
use crate::{ClipEntry, Frame, Status};

/// A reference character and build options. Preprocesses clips, on any number of threads, and builds their
/// graph. It is serialized as its options and a [`SerializableTake`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "LibraryFields", try_from = "LibraryFields")]
pub struct Library {
    /// The reference clip, which defines the skeleton and the units.
    pub(super) character: Take,
    pub(super) options: BuildOptions,
    pub(super) features: Features,
    /// The height in metres to which the planted feet of every clip are aligned.
    pub(super) sole_height: f32,
    retargeter: Result<Retargeter, RetargetError>,
}

/// The serialized form of a [`Library`]. Everything else is derived from it.
#[derive(Serialize, Deserialize)]
struct LibraryFields {
    character: SerializableTake,
    options: BuildOptions,
}

impl From<Library> for LibraryFields {
    fn from(library: Library) -> Self {
        Self { character: SerializableTake(library.character), options: library.options }
    }
}

impl TryFrom<LibraryFields> for Library {
    type Error = BuildError;

    fn try_from(fields: LibraryFields) -> Result<Self, BuildError> {
        Self::new(fields.character.0, fields.options)
    }
}

impl Library {
    /// Creates a library with the skeleton and units of `character`. The take itself is not added.
    pub fn new(character: Take, options: BuildOptions) -> Result<Self, BuildError> {
        if !(5.0..=240.0).contains(&options.frame_rate)
            || !(0.0..=2.0).contains(&options.window_seconds)
            || options.window_seconds == 0.0
        {
            return Err(BuildError::InvalidTiming);
        }
        if [options.distance_threshold, options.fallback_threshold]
            .into_iter()
            .flatten()
            .any(|distance| !(distance > 0.0 && distance.is_finite()))
        {
            return Err(BuildError::InvalidThreshold);
        }
        let character = character.without_rest_frame();
        let floor = Floor::detect(
            &character.clip,
            &character.rig,
            &Contacts::detect(&character.clip, &character.rig),
        );
        // A tilted floor raises the typical sole height, but barely affects the low estimate.
        let sole_height = floor.sole_height.min(floor.low_sole_height + 0.01 * character.rig.scale())
            + floor.compute_height_correction(&character.rig);
        let (features, retargeter) =
            (Features::new(&character, &options)?, Retargeter::from_reference(&character));
        Ok(Self { character, options, features, sole_height, retargeter })
    }

    /// The length of a comparison window, in frames.
    pub fn window_frames(&self) -> usize {
        ((f64::from(self.options.window_seconds) * self.options.frame_rate).round() as usize).max(2)
    }

    /// The maximum pose distance of a regular transition, in metres.
    pub fn distance_threshold(&self) -> f32 {
        self.options.distance_threshold.unwrap_or(0.05 * self.character.rig.scale())
    }

    pub(super) fn create_metric(&self) -> Metric {
        Metric { window_frames: self.window_frames(), weights: self.features.weights.clone() }
    }

    /// Validates `clips`, and returns their entries with consecutive ranges of global frame indices.
    pub(super) fn list_clip_entries(&self, clips: &[PreprocessedClip]) -> Result<Vec<ClipEntry>, BuildError> {
        let (mut entries, mut frame_count) = (Vec::new(), 0);
        for clip in clips {
            if !clip.is_valid_for(self.character.clip.skeleton(), self.features.point_joints.len()) {
                return Err(BuildError::ClipMismatch(clip.entry.name.clone()));
            }
            entries.push(ClipEntry {
                frames: frame_count..frame_count + clip.frames.len(),
                ..clip.entry.clone()
            });
            frame_count += clip.frames.len();
        }
        match frame_count {
            0 => Err(BuildError::NoClips),
            1..=MAX_FRAMES => Ok(entries),
            _ => Err(BuildError::TooManyFrames),
        }
    }

    pub(super) fn resolve_rules(
        &self,
        rules: &[Rule],
        clips: &[ClipEntry],
    ) -> Result<Vec<ResolvedRule>, BuildError> {
        rules.iter().map(|rule| Ok(ResolvedRule::new(rule, clips, self.options.frame_rate)?)).collect()
    }

    /// Estimates the number of frames that `take` adds to the graph.
    pub fn estimate_frame_count(&self, take: &Take) -> usize {
        (take.clip.duration() * self.options.frame_rate) as usize * (1 + usize::from(self.options.mirror))
    }

    /// Drops a rest frame, repairs artifacts, resamples, retargets and aligns `take` to the floor. Returns
    /// two clips if `BuildOptions::mirror` is set. `take.contacts` replace contact detection, unless
    /// retargeting changes the number of feet.
    pub fn preprocess_clip(&self, mut take: Take) -> Result<Vec<PreprocessedClip>, PreprocessError> {
        take.check_contacts()?;
        // They stay indexed by source frame, including a rest frame.
        let contacts = take.contacts.take();
        let (source_frame_rate, skipped_frame_count) =
            (take.clip.frame_rate(), usize::from(take.has_rest_frame));
        let mut take = take.without_rest_frame();
        if take.clip.frame_count() < 2 {
            return Err(PreprocessError::Empty);
        }
        if !take.clip.poses().all(|pose| pose.is_finite()) {
            return Err(PreprocessError::Gaps);
        }
        let is_retargeted = !self.character.has_compatible_skeleton(&take);
        if is_retargeted && !self.options.retarget {
            return Err(PreprocessError::SkeletonMismatch(self.character.name.clone()));
        }
        let artifacts = repair_artifacts(&mut take.clip, &take.rig);
        if source_frame_rate != self.options.frame_rate {
            take.clip = take.clip.resample(self.options.frame_rate)?;
        }
        let name = take.name.clone();
        let clip = if is_retargeted {
            let result =
                self.retargeter.as_ref().map_err(Clone::clone).and_then(|retargeter| retargeter.apply(&take));
            result.map_err(|error| PreprocessError::NotRetargetable(self.character.name.clone(), error))?.clip
        } else {
            take.clip.with_skeleton(self.character.clip.skeleton().clone())?
        };
        let take = self.character.with_clip(clip);

        let frame_step = source_frame_rate / self.options.frame_rate;
        let resample_range = |frames: &Range<usize>| {
            let (start, end) =
                (frames.start as f64 / frame_step - 1.0, (frames.end as f64 / frame_step).ceil() + 1.0);
            start as usize..take.clip.frame_count().min(end as usize)
        };
        let artifacts: Vec<Range<usize>> = artifacts.iter().map(resample_range).collect();
        let contacts = match contacts.filter(|contact_override| {
            contact_override.foot_count() == take.rig.legs().count() && !contact_override.is_empty()
        }) {
            None => Contacts::detect(&take.clip, &take.rig),
            Some(contact_override) => {
                let mut resampled = Contacts::new_unplanted(0, contact_override.foot_count());
                let to_source_frame = |frame: usize| {
                    (skipped_frame_count + (frame as f64 * frame_step).round() as usize)
                        .min(contact_override.frame_count() - 1)
                };
                (0..take.clip.frame_count())
                    .for_each(|frame| resampled.0.push(&contact_override.0[to_source_frame(frame)]));
                resampled
            }
        };
        let entry = ClipEntry {
            name,
            frames: 0..0,
            start_seconds: skipped_frame_count as f64 / source_frame_rate,
            source_frame_rate,
            is_mirrored: false,
            is_retargeted,
        };
        let mirrored_clip = self.options.mirror.then(|| {
            // Legs are listed in pairs, left before right.
            let mirror_feet = Vec::from_fn(contacts.foot_count(), |foot| foot ^ 1);
            let entry = ClipEntry { is_mirrored: true, ..entry.clone() };
            self.extract_clip_data(
                entry,
                mirror_take(&take).clip,
                &Contacts(contacts.0.select_columns(&mirror_feet)),
                &artifacts,
            )
        });
        Ok([self.extract_clip_data(entry, take.clip, &contacts, &artifacts)]
            .into_iter()
            .chain(mirrored_clip)
            .collect())
    }

    /// Aligns `clip` to the floor and extracts its frame records, features and packed poses. `clip` must have
    /// the library's skeleton and frame rate.
    fn extract_clip_data(
        &self,
        entry: ClipEntry,
        mut clip: Clip,
        contacts: &Contacts,
        artifacts: &[Range<usize>],
    ) -> PreprocessedClip {
        let (rig, skeleton) = (&*self.character.rig, self.character.clip.skeleton());
        if is_tilted(&clip, rig, contacts) {
            align_to_ground(&mut clip, rig, contacts, Ground { height: 0.0, is_flat: true });
        }
        let floor = Floor::detect(&clip, rig, contacts);
        let mut points = clip.positions();
        let off_floor_ranges = if self.options.keep_off_floor || rig.limbs.is_empty() {
            Vec::new()
        } else {
            find_off_floor_ranges(&clip, &points, rig, contacts, &floor)
        };
        let floor_offset = Vec3::y() * (self.sole_height - floor.sole_height);
        clip.poses_mut().for_each(|mut pose| rig.translate_pelvis(skeleton, &mut pose, floor_offset));
        points.as_flat_mut().iter_mut().for_each(|point| *point += floor_offset);

        let centres: Vec<Vec2> = points.iter().map(|frame| compute_body_centre(rig, frame)).collect();
        let half_window = clip.seconds_to_frames(0.25);
        let build_frame = |index: usize| {
            let (previous, next) =
                (index.saturating_sub(half_window), (index + half_window).min(clip.frame_count() - 1));
            let heading = rig.compute_root_transform(skeleton, clip.pose(index)).yaw as f32;
            Frame {
                centre: centres[index].into(),
                facing: heading.sin_cos().into(),
                speed: (centres[next] - centres[previous]).norm() * clip.frame_rate() as f32
                    / (next - previous).max(1) as f32,
                contacts: contacts.bitmask(index),
                ..Frame::default()
            }
        };
        let mut frames = Vec::from_fn(clip.frame_count(), build_frame);
        for (ranges, status) in [(artifacts, Status::Artifact), (&off_floor_ranges[..], Status::OffFloor)] {
            ranges.iter().cloned().flatten().for_each(|index| frames[index].set_status(status));
        }

        let (compared_points, values) =
            (points.select_columns(&self.features.point_joints), self.features.compute_angle_features(&clip));
        let build_segment = |range: Range<usize>| MotionSegment {
            points: compared_points.slice(range.clone()),
            values: values.as_ref().map(|values| values.slice(range.clone())),
            contacts: frames[range.clone()].iter().map(|frame| frame.contacts).collect(),
            frames: range,
        };
        let segments = find_runs(frames.iter().map(|frame| frame.status() == Status::Playable))
            .into_iter()
            .map(build_segment)
            .map(Arc::new)
            .collect();
        let find_hand = |limb: usize| rig.limbs.get(limb).map(|arm| arm.end);
        let posture_joints =
            [None, rig.head, find_hand(2), find_hand(3)].map(|joint| joint.unwrap_or(rig.pelvis));
        let heights = points.iter().map(|frame| posture_joints.map(|joint| frame[joint].y)).collect();
        PreprocessedClip { entry, poses: PackedClip::new(&clip, rig), frames, heights, segments }
    }
}
