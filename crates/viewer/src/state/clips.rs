//! The clip list, the visible clips and their playhead.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use gambol::files::DiscoveredFile;
use gambol::motion::math::{project_to_ground, unproject_from_ground};
use gambol::motion::{Transform, Vec3};
use gambol::picture::ViewAngle;

use super::Layout;
use super::analysis::{AnalysedClip, JointCurves};
use super::file_stamp::FileStamp;
use super::orbit::Subject;

/// The maximum number of clips shown at once.
pub const MAX_VISIBLE_CLIPS: usize = 8;

/// A loaded clip that is being shown.
pub struct VisibleClip {
    pub path: PathBuf,
    pub name: String,
    pub original: Arc<AnalysedClip>,
    pub cleaned: Option<Arc<AnalysedClip>>,
    pub is_cleaning_started: bool,
}

impl VisibleClip {
    pub fn new(path: PathBuf, original: Arc<AnalysedClip>) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { path, name, original, cleaned: None, is_cleaning_started: false }
    }
}

#[derive(Default)]
pub struct ClipPlayer {
    pub files: Vec<DiscoveredFile>,
    pub query: String,
    /// The indices of the `files` that match `query`.
    pub matches: Vec<usize>,
    /// The files to show, in order. Some may still be loading, or have failed to load.
    pub requested_paths: Vec<PathBuf>,
    pub stamps: Vec<FileStamp>,
    pub visible: Vec<VisibleClip>,
    pub layout: Layout,
    pub is_showing_cleaned: bool,
    /// The curves of the first clip's selected joint.
    pub curves: Option<JointCurves>,
    /// Stored by name, so that the selection persists when the clip changes.
    selected_joint_name: Option<String>,
    pub seconds: f64,
    loop_start: Option<f64>,
    loop_end: Option<f64>,
}

impl ClipPlayer {
    pub fn new(layout: Layout) -> Self {
        Self { layout, ..Self::default() }
    }

    pub fn add_files(&mut self, files: Vec<DiscoveredFile>) {
        let known_paths: HashSet<PathBuf> = self.files.iter().map(|file| file.path.clone()).collect();
        self.files.extend(files.into_iter().filter(|file| !known_paths.contains(&file.path)));
        self.search(self.query.clone());
    }

    pub fn search(&mut self, query: String) {
        let lowercase_query = query.to_lowercase();
        let is_match = |&index: &usize| {
            let name = self.files[index].relative_path.to_string_lossy().to_lowercase();
            lowercase_query.split_whitespace().all(|word| name.contains(word))
        };
        self.matches = (0..self.files.len()).filter(is_match).collect();
        self.query = query;
    }

    /// Returns the file index of the match at `offset` from the first requested clip, wrapping around.
    pub fn find_neighbour(&self, offset: isize) -> Option<usize> {
        let current = self
            .matches
            .iter()
            .position(|&index| Some(&self.files[index].path) == self.requested_paths.first());
        let match_index =
            current.map_or(0, |current| (current as isize + offset).rem_euclid(self.matches.len() as isize));
        self.matches.get(match_index as usize).copied()
    }

    /// Adds `clip` to the visible clips, replacing any older version. Returns whether it is newly visible.
    pub fn insert_clip(&mut self, clip: VisibleClip) -> bool {
        let is_new = self.visible.iter().all(|visible_clip| visible_clip.path != clip.path);
        let replaces_all =
            !self.visible.iter().any(|visible_clip| self.requested_paths.contains(&visible_clip.path));
        self.visible.retain(|visible_clip| visible_clip.path != clip.path);
        self.visible.push(clip);
        self.refresh();
        if replaces_all {
            self.reset_loop();
            self.seconds = *self.loop_range().start();
        }
        is_new
    }

    /// Updates the derived state after the requested or visible clips change.
    pub fn refresh(&mut self) {
        let requested_paths = &self.requested_paths;
        self.stamps.retain(|stamp| requested_paths.contains(&stamp.path));
        self.visible.retain(|visible_clip| requested_paths.contains(&visible_clip.path));
        self.visible
            .sort_by_key(|visible_clip| requested_paths.iter().position(|path| *path == visible_clip.path));
        self.curves = self.first().zip(self.selected_joint_name.as_ref()).and_then(|(first, name)| {
            let joint =
                first.take().clip.skeleton().names().iter().position(|candidate| candidate == name)?;
            Some(JointCurves::from_take(first.take(), joint))
        });
        self.seek(self.seconds);
    }

    pub fn select_joint(&mut self, joint: Option<usize>) {
        let names = self.first().map(|first| first.take().clip.skeleton().names());
        self.selected_joint_name = names.zip(joint).and_then(|(names, joint)| names.get(joint).cloned());
        self.refresh();
    }

    /// The version of a clip that is drawn: original or cleaned.
    pub fn active_version<'a>(&self, visible_clip: &'a VisibleClip) -> &'a AnalysedClip {
        visible_clip.cleaned.as_ref().filter(|_| self.is_showing_cleaned).unwrap_or(&visible_clip.original)
    }

    /// The first visible clip, which defines the timeline's frames.
    pub fn first(&self) -> Option<&AnalysedClip> {
        self.visible.first().map(|visible_clip| self.active_version(visible_clip))
    }

    pub fn frame_rate(&self) -> f64 {
        self.first().map_or(30.0, |first| first.take().clip.frame_rate())
    }

    pub fn frame(&self) -> usize {
        (self.seconds * self.frame_rate()).round() as usize
    }

    pub fn duration(&self) -> f64 {
        self.visible
            .iter()
            .map(|visible_clip| visible_clip.original.take().clip.duration())
            .fold(0.0, f64::max)
    }

    pub fn seek(&mut self, seconds: f64) {
        self.seconds = seconds.max(0.0).min(self.duration());
    }

    /// The loop's time range in seconds.
    pub fn loop_range(&self) -> RangeInclusive<f64> {
        let end = self.loop_end.unwrap_or(f64::MAX).min(self.duration());
        let start = self.first().map_or(0.0, |first| AnalysedClip::get_start_time(first.take()));
        self.loop_start.unwrap_or(start).min(end)..=end
    }

    pub fn set_loop_start(&mut self) {
        (self.loop_start, self.loop_end) =
            (Some(self.seconds), self.loop_end.filter(|&to| to > self.seconds));
    }

    pub fn set_loop_end(&mut self) {
        (self.loop_start, self.loop_end) =
            (self.loop_start.filter(|&from| from < self.seconds), Some(self.seconds));
    }

    pub fn reset_loop(&mut self) {
        (self.loop_start, self.loop_end) = (None, None);
    }

    pub fn advance(&mut self, seconds: f64) {
        let range = self.loop_range();
        let (start, length) = (*range.start(), range.end() - range.start());
        let is_in_loop = range.contains(&self.seconds) && length > 0.0;
        self.seconds = if is_in_loop { start + (self.seconds + seconds - start) % length } else { start };
    }

    /// Computes the transform that puts a clip's floor at Y = 0 and aligns its start with the first clip's.
    /// Side by side, the clip also tracks the first one's root motion, so that clips of different speeds stay
    /// in view.
    pub fn compute_transform(&self, index: usize) -> Transform {
        let (first, current) = (&self.visible[0].original, &self.visible[index].original);
        let mut transform = (first.start_placement * current.start_placement.inverse()).to_transform();
        if self.layout == Layout::SideBySide {
            let max_radius = self
                .visible
                .iter()
                .map(|visible_clip| visible_clip.original.follow.radius)
                .fold(0.0, f32::max);
            let lane_offset =
                first.start_placement.to_transform().rotation * Vec3::x() * 1.8 * max_radius * index as f32;
            let correction = first.follow.sample_position(self.seconds) + lane_offset
                - transform.transform_point(current.follow.sample_position(self.seconds));
            transform.position += unproject_from_ground(project_to_ground(correction), 0.0);
        }
        transform.position.y -= self.active_version(&self.visible[index]).actor.floor().height;
        transform
    }

    /// Computes the bounds of all visible clips. It uses the originals, so that toggling the cleaned versions
    /// does not move the camera.
    pub fn compute_subject(&self) -> Option<Subject> {
        let get_base_position = |index: usize| {
            let original = &self.visible[index].original;
            let base_position = original.follow.sample_position(self.seconds);
            let position = self.compute_transform(index).transform_point(base_position);
            Vec3::new(position.x, base_position.y - original.actor.floor().height, position.z)
        };
        let positions = Vec::from_fn(self.visible.len(), get_base_position);
        let centre = positions.iter().sum::<Vec3>() / positions.len() as f32;
        let subjects = self.visible.iter().zip(&positions).map(|(visible_clip, base_position)| Subject {
            centre,
            height: visible_clip.original.follow.height,
            radius: visible_clip.original.follow.radius + project_to_ground(base_position - centre).norm(),
        });
        subjects.reduce(|a, b| Subject {
            centre,
            height: a.height.max(b.height),
            radius: a.radius.max(b.radius),
        })
    }

    /// Computes the heading in radians: at the playhead for one clip, or at the loop start for several.
    pub fn compute_heading(&self) -> f32 {
        let seconds = if self.visible.len() > 1 { *self.loop_range().start() } else { self.seconds };
        self.first().map(AnalysedClip::take).map_or(0.0, |take| {
            take.rig.compute_root_transform(take.clip.skeleton(), take.clip.sample(seconds).view()).yaw as f32
        })
    }

    pub fn default_view(&self) -> ViewAngle {
        let is_side_by_side = self.visible.len() > 1 && self.layout == Layout::SideBySide;
        if is_side_by_side {
            ViewAngle { azimuth_degrees: 25.0, elevation_degrees: 16.0 }
        } else {
            ViewAngle::default()
        }
    }
}
