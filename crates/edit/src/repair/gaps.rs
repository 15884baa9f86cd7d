//! Gap filling: missing values, and values that a tracker repeated during a dropout.

use std::ops::Range;

use gambol_motion::{Clip, Quat, Rig, Vec3, find_runs};

use super::artifact::{Artifact, ArtifactKind, Magnitude, RepairReport};
use super::interpolation::{interpolate_joint_gaps, interpolate_pose_gaps};
use super::track::{TrackValue, merge_ranges};

/// Mean joint speed in rad/s above which an instantaneous stop indicates a dropout.
const MIN_DROPOUT_SPEED: f32 = 0.1;
/// Minimum step in radians with which a single joint recovers from a dropout.
const MIN_RECOVERY_ANGLE: f32 = 0.1;

/// Options for [`fill_gaps`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GapOptions {
    /// Maximum duration of a gap that counts as repaired. Longer runs of missing values are filled too but
    /// reported as unrepaired; longer frozen ranges are not changed.
    pub max_seconds: f32,
}

impl Default for GapOptions {
    fn default() -> Self {
        Self { max_seconds: 1.0 }
    }
}

/// Fills every non-finite value, and the frozen frame ranges that are dropouts.
///
/// A dropout starts with an instantaneous stop during a movement and ends with a discontinuity to the current
/// pose. Real stillness has a gradual start or end, and is not changed.
pub fn fill_gaps(clip: &mut Clip, rig: &Rig, options: &GapOptions) -> RepairReport {
    let mut filler = GapFiller {
        frame_rate: clip.frame_rate(),
        max_seconds: options.max_seconds,
        report: RepairReport::default(),
    };
    filler.fill_missing_values(clip);
    filler.fill_body_dropouts(clip, rig);
    filler.fill_joint_dropouts(clip);
    filler.report
}

struct GapFiller {
    frame_rate: f64,
    max_seconds: f32,
    report: RepairReport,
}

impl GapFiller {
    fn create_artifact(&self, kind: ArtifactKind, joint: Option<usize>, frames: Range<usize>) -> Artifact {
        Artifact {
            kind,
            joint,
            magnitude: Magnitude::Seconds((frames.len() as f64 / self.frame_rate) as f32),
            frames,
        }
    }

    /// Records a gap, and returns whether it is short enough to count as repaired.
    fn record_gap(&mut self, kind: ArtifactKind, joint: Option<usize>, frames: &Range<usize>) -> bool {
        let is_short = frames.len() as f64 <= f64::from(self.max_seconds) * self.frame_rate;
        let artifact = self.create_artifact(kind, joint, frames.clone());
        if is_short { &mut self.report.repaired } else { &mut self.report.unrepaired }.push(artifact);
        is_short
    }

    fn fill_missing_values(&mut self, clip: &mut Clip) {
        if clip.poses().all(|pose| pose.is_finite()) {
            return;
        }
        let mut missing_ranges: Vec<(Range<usize>, usize)> = Vec::new();
        for joint in 0..clip.skeleton().joint_count() {
            let gaps = [fill_track_gaps::<Quat>(clip, joint), fill_track_gaps::<Vec3>(clip, joint)].concat();
            missing_ranges.extend(merge_ranges(gaps, 1).into_iter().map(|gap| (gap, joint)));
        }
        missing_ranges.sort_by_key(|(gap, _)| (gap.start, gap.end));
        for group in missing_ranges.chunk_by(|a, b| a.0 == b.0) {
            if group.len() > 1 && 2 * group.len() >= clip.skeleton().joint_count() {
                self.record_gap(ArtifactKind::Missing, None, &group[0].0);
            } else {
                for (gap, joint) in group {
                    self.record_gap(ArtifactKind::Missing, Some(*joint), gap);
                }
            }
        }
    }

    /// Fills the frame ranges over which the whole pose repeats.
    fn fill_body_dropouts(&mut self, clip: &mut Clip, rig: &Rig) {
        let repeated_ranges = find_runs(
            (0..clip.frame_count()).map(|frame| frame > 0 && clip.pose(frame) == clip.pose(frame - 1)),
        );
        // Mean rotation angle of the body joints from the previous frame. Root translation, divided by the
        // body height, counts as a rotation of every joint.
        let step_into = |frame: usize| {
            if frame == 0 || frame >= clip.frame_count() {
                return 0.0;
            }
            let (from, to) = (clip.pose(frame - 1), clip.pose(frame));
            let rotation_step = |&joint: &usize| from.rotations[joint].delta_to(to.rotations[joint]).norm();
            let translation_step =
                |&joint: &usize| (to.translations[joint] - from.translations[joint]).norm();
            rig.body_joints.iter().map(rotation_step).sum::<f32>() / rig.body_joints.len() as f32
                + rig.root_motion_joints.iter().map(translation_step).sum::<f32>() / rig.height
        };
        let min_step = MIN_DROPOUT_SPEED / self.frame_rate as f32;
        let mut dropouts = Vec::new();
        for mut frames in repeated_ranges {
            let [step_before_entry, entry_step] =
                [2, 1].map(|offset| step_into(frames.start.saturating_sub(offset)));
            let [exit_step, step_after_exit] = [0, 1].map(|offset| step_into(frames.end + offset));
            // A tracker that has lost or not yet acquired the body may output a placeholder pose, such as
            // zeros.
            let is_placeholder = match frames.start {
                1 => step_after_exit > 0.0 && exit_step > (4.0 * step_after_exit).max(MIN_RECOVERY_ANGLE),
                _ => step_before_entry > 0.0 && entry_step > 4.0 * step_before_entry.max(step_after_exit),
            };
            if (!is_placeholder && entry_step < min_step.max(0.6 * step_before_entry))
                || exit_step < min_step.max(0.6 * step_after_exit)
            {
                continue;
            }
            frames.start -= usize::from(is_placeholder);
            if exit_step < 1.4 * step_after_exit {
                // The motion resumes from the same pose: frames were inserted, so none are missing.
                self.report.unrepaired.push(self.create_artifact(ArtifactKind::Frozen, None, frames));
            } else if self.record_gap(ArtifactKind::Frozen, None, &frames) {
                dropouts.push(frames);
            }
        }
        interpolate_pose_gaps(clip, &dropouts);
    }

    /// Fills the frame ranges over which one joint's rotation repeats. A joint at its limit also repeats, but
    /// resumes without a discontinuity.
    fn fill_joint_dropouts(&mut self, clip: &mut Clip) {
        let rotations = clip.rotations();
        let mut last_change_frames = vec![0; rotations.width()];
        let mut dropouts: Vec<(usize, Range<usize>)> = Vec::new();
        for frame in 1..rotations.len().saturating_sub(2) {
            let changes =
                rotations[frame].iter().zip(&rotations[frame - 1]).zip(&mut last_change_frames).enumerate();
            for (joint, (_, last_change_frame)) in
                changes.filter(|(_, ((current, previous), _))| current.coords != previous.coords)
            {
                let mut frames = std::mem::replace(last_change_frame, frame) + 1..frame;
                if frames.len() < 2 || clip.pose(frame - 1) == clip.pose(frame - 2) {
                    continue;
                }
                let step_into = |to_frame: usize| {
                    rotations[to_frame - 1][joint].delta_to(rotations[to_frame][joint]).norm()
                };
                let step_after_exit = step_into(frame + 1).max(step_into(frame + 2));
                if step_after_exit > 0.0 && step_into(frame) > MIN_RECOVERY_ANGLE.max(3.0 * step_after_exit) {
                    let is_placeholder = frames.start == 1
                        || step_into(frames.start - 1) > MIN_RECOVERY_ANGLE.max(3.0 * step_after_exit);
                    frames.start -= usize::from(is_placeholder);
                    dropouts.push((joint, frames));
                }
            }
        }
        for (joint, frames) in dropouts {
            if self.record_gap(ArtifactKind::Frozen, Some(joint), &frames) {
                interpolate_joint_gaps::<Quat>(clip, joint, &[frames]);
            }
        }
    }
}

fn fill_track_gaps<V: TrackValue>(clip: &mut Clip, joint: usize) -> Vec<Range<usize>> {
    let gaps = find_runs(V::select_channel(clip).column(joint).map(|value| !value.is_finite()));
    interpolate_joint_gaps::<V>(clip, joint, &gaps);
    gaps
}
