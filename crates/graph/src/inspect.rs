//! Graph inspection: transition previews and pose distance matrices.

use gambol_edit::transition::compute_landmark_positions;
use gambol_edit::warp::PoseTrack;
use gambol_motion::{Frames, Placement};

use crate::file::DEFAULT_WINDOW_SECONDS;
use crate::walk::{Cursor, Player};
use crate::{FileError, Graph, SynthesizedMotion, Transition};

impl Graph {
    /// Synthesizes `transition` with up to `seconds` of its clips before and after it.
    pub fn preview_transition(
        &self,
        transition: &Transition,
        seconds: f32,
    ) -> Result<SynthesizedMotion, FileError> {
        let margin_frames = self.character().clip.seconds_to_frames(seconds);
        let clip_frames = |frame: usize| &self.clips()[self.find_clip_index(frame)].frames;
        let (from, target_node) = (transition.from as usize, transition.target_node());
        let (first, last) = (
            from.saturating_sub(margin_frames).max(clip_frames(from).start),
            (target_node + margin_frames).min(clip_frames(target_node).end - 1),
        );
        let frame_count = from - first + transition.frame_count as usize + last + 1 - target_node;
        let (mut cursor, mut player) =
            (Cursor::new(self, first, Placement::default())?, Player::new(self, None));
        for frame in 0..frame_count {
            if first + frame == from {
                cursor.transition = Some(*transition);
            }
            player.push(&cursor)?;
            cursor.advance();
        }
        Ok(player.take_frames(frame_count))
    }

    /// Computes point-cloud distances in metres between the windows that start at the given frames. Each row
    /// and each column is a group of frames, and a cell holds the minimum distance between its two groups.
    pub fn compute_distance_matrix(
        &self,
        rows: &[Vec<usize>],
        columns: &[Vec<usize>],
    ) -> Result<Frames<f32>, FileError> {
        let window_frames = self.character().clip.seconds_to_frames(DEFAULT_WINDOW_SECONDS);
        // Three samples per window are accurate enough for a heat map. At 10 frames per second, a `PoseTrack`
        // compares each frame together with its two neighbours.
        let build_track = |groups: &[Vec<usize>]| {
            let mut clip = self.character().clip.clone();
            for &first in groups.iter().flatten() {
                let last = self.clips()[self.find_clip_index(first)].frames.end - 1;
                for frame in
                    [0, window_frames / 2, window_frames - 1].map(|offset| (first + offset).min(last))
                {
                    clip.push(self.read_clip(frame..frame + 1)?.pose(0));
                }
            }
            let middle_frames: Vec<usize> = (1..clip.frame_count()).step_by(3).collect();
            Ok::<_, FileError>((
                PoseTrack::new(compute_landmark_positions(&clip, &self.character().rig), 10.0),
                middle_frames,
            ))
        };
        let ((row_track, row_frames), (column_track, column_frames)) =
            (build_track(rows)?, build_track(columns)?);
        let window_distances = row_track.compute_distance_matrix(&row_frames, &column_track, &column_frames);
        let group_indices = |groups: &[Vec<usize>]| -> Vec<usize> {
            groups
                .iter()
                .enumerate()
                .flat_map(|(index, group)| std::iter::repeat_n(index, group.len()))
                .collect()
        };
        let (mut cells, column_indices) =
            (Frames::from_element(rows.len(), columns.len(), f32::INFINITY), group_indices(columns));
        for (row, distances) in group_indices(rows).into_iter().zip(window_distances.iter()) {
            column_indices
                .iter()
                .zip(distances)
                .for_each(|(&column, distance)| cells[row][column] = distance.min(cells[row][column]));
        }
        Ok(cells)
    }
}
