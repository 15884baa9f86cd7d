//! Assigns a label to every frame, from a label table or from the file name.

use std::collections::HashMap;
use std::path::Path;

use gambol_motion::{Time, TimeRange};
use serde::{Deserialize, Serialize};

use super::words::{is_content_word, mirror_label, tokenize};
use crate::{ClipEntry, Frame};

/// One row of a table of labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LabelRow {
    /// The clip's file name, with or without its extension.
    pub clip: String,
    /// Any text.
    pub label: String,
    /// The labelled times in the source file.
    #[serde(default)]
    pub range: TimeRange,
}

/// Sets each frame's label index, and returns the label table.
///
/// A clip that appears in `rows` gets their labels; any other gets the words of its name.
pub(crate) fn assign_labels(
    clips: &[ClipEntry],
    frames: &mut [Frame],
    pelvis_heights: &[f32],
    rows: &[LabelRow],
    frame_rate: f64,
) -> Vec<String> {
    let mut rows_by_clip: HashMap<String, Vec<&LabelRow>> = HashMap::new();
    rows.iter()
        .for_each(|row| rows_by_clip.entry(ClipEntry::normalize_name(&row.clip)).or_default().push(row));
    let names: Vec<Vec<String>> = clips.iter().map(|clip| tokenize_name(&clip.name)).collect();
    let mut common_words = names.first().cloned().unwrap_or_default();
    common_words.retain(|word| names.len() > 1 && names.iter().all(|name| name.contains(word)));

    let mut label_table: Vec<String> = Vec::new();
    let mut label_indices: HashMap<String, u32> = HashMap::new();
    for (clip, name) in clips.iter().zip(&names) {
        let clip_frames = &mut frames[clip.frames.clone()];
        let mut spans: Vec<(std::ops::Range<usize>, String)> = Vec::new();
        let rows = rows_by_clip
            .get(&ClipEntry::normalize_name(&clip.name))
            .into_iter()
            .flatten()
            .filter(|row| clip.matches_name(&row.clip));
        if rows.clone().next().is_some() {
            let to_frame = |time: Time| {
                ((time.to_seconds(clip.source_frame_rate) - clip.start_seconds) * frame_rate).round().max(0.0)
                    as usize
            };
            for row in rows {
                let end = row.range.end.map_or(usize::MAX, |end| to_frame(end).saturating_add(1));
                spans.push((row.range.start.map_or(0, to_frame)..end, row.label.clone()));
            }
        } else {
            // `WalkToRun` is labelled `walk` before its change point and `run` after it.
            let parts: Vec<&[String]> = name.split(|word| word == "to").collect();
            let change_points =
                find_change_points(clip_frames, &pelvis_heights[clip.frames.clone()], parts.len());
            for (part, bounds) in parts.iter().zip(change_points.windows(2)) {
                let mut text: Vec<&str> =
                    common_words.iter().filter(|word| !part.contains(word)).map(String::as_str).collect();
                text.extend(part.iter().map(String::as_str));
                text.retain(|word| is_content_word(word));
                spans.push((bounds[0]..bounds[1], text.join(" ")));
            }
        }
        let mut boundaries: Vec<usize> =
            spans.iter().flat_map(|(span, _)| [span.start, span.end]).chain([0, clip_frames.len()]).collect();
        boundaries.retain(|&boundary| boundary <= clip_frames.len());
        boundaries.sort_unstable();
        boundaries.dedup();
        for bounds in boundaries.windows(2) {
            let covering_spans = spans.iter().filter(|(span, _)| span.contains(&bounds[0]));
            let text = covering_spans.map(|(_, text)| text.as_str()).collect::<Vec<_>>().join(", ");
            let text = if clip.is_mirrored { mirror_label(&text) } else { text };
            let index = *label_indices.entry(text).or_insert_with_key(|text| {
                label_table.push(text.clone());
                label_table.len() as u32 - 1
            });
            clip_frames[bounds[0]..bounds[1]].iter_mut().for_each(|frame| frame.label = index);
        }
    }
    label_table
}

/// Splits a file name into words, and reads the `2` of `Walk2Run` as `to`.
fn tokenize_name(name: &str) -> Vec<String> {
    let stem: Vec<char> = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().chars().collect();
    let is_to_abbreviation = |index: usize| {
        let is_letter = |index: usize| stem.get(index).is_some_and(|character| character.is_alphabetic());
        stem[index] == '2'
            && index > 1
            && is_letter(index - 2)
            && is_letter(index - 1)
            && is_letter(index + 1)
    };
    tokenize(
        &(0..stem.len())
            .map(|index| if is_to_abbreviation(index) { " to ".to_owned() } else { stem[index].to_string() })
            .collect::<String>(),
    )
}

/// Change-point detection by dynamic programming. Returns the boundaries, from 0 to `frames.len()`, of the
/// `segment_count` segments that minimize the within-segment variance of speed and pelvis height.
fn find_change_points(frames: &[Frame], pelvis_heights: &[f32], segment_count: usize) -> Vec<usize> {
    if segment_count == 1 {
        return vec![0, frames.len()];
    }
    // Height is weighted by 4: a crouch changes height about a quarter as much as a run changes speed.
    let mut prefix_sums = vec![nalgebra::Vector2::<f64>::zeros()];
    for (frame, height) in frames.iter().zip(pelvis_heights) {
        prefix_sums.push(
            prefix_sums[prefix_sums.len() - 1] + nalgebra::Vector2::new(frame.speed, 4.0 * height).cast(),
        );
    }
    let candidates: Vec<usize> = (0..=100).map(|step| step * frames.len() / 100).collect();
    let score_segment = |from: usize, to: usize| {
        (prefix_sums[to] - prefix_sums[from]).norm_squared() / (to - from).max(1) as f64
    };
    // For each candidate boundary, the score and boundaries of the best segmentation that ends there.
    let mut best: Vec<(f64, Vec<usize>)> =
        candidates.iter().map(|&to| (score_segment(0, to), vec![0, to])).collect();
    for _ in 1..segment_count {
        let extend_segmentation = |end: usize| {
            let score = |&split: &usize| best[split].0 + score_segment(candidates[split], candidates[end]);
            let split = (0..=end).max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(0);
            (score(&split), best[split].1.iter().copied().chain([candidates[end]]).collect())
        };
        best = (0..candidates.len()).map(extend_segmentation).collect();
    }
    best.pop().map_or_default(|(_, bounds)| bounds)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assign_test_labels(names: &[&str], rows: &[LabelRow]) -> Vec<String> {
        let make_clip = |(index, name): (usize, &&str)| ClipEntry {
            name: name.to_string(),
            frames: 100 * index..100 * index + 100,
            start_seconds: 0.0,
            source_frame_rate: 120.0,
            is_mirrored: false,
            is_retargeted: false,
        };
        let clips: Vec<ClipEntry> = names.iter().enumerate().map(make_clip).collect();
        let speeds = (0..100 * names.len()).map(|frame| if frame % 100 < 30 { 1.0 } else { 3.0 });
        let mut frames: Vec<Frame> = speeds.map(|speed| Frame { speed, ..Frame::default() }).collect();
        let label_table = assign_labels(&clips, &mut frames, &vec![1.0; 100 * names.len()], rows, 30.0);
        frames.iter().map(|frame| label_table[frame.label as usize].clone()).collect()
    }

    #[test]
    fn name_with_to_is_split_at_change_point() {
        let labels = assign_test_labels(&["Actor1_Walk2Run.bvh", "Actor1_Stand_02.bvh"], &[]);
        assert_eq!([&labels[29], &labels[30], &labels[150]], ["actor walk", "actor run", "actor stand"]);
    }

    #[test]
    fn rows_override_name_and_use_source_frames() {
        let make_row = |label: &str, start| LabelRow {
            clip: "A".into(),
            label: label.into(),
            range: TimeRange { start, end: None },
        };
        let labels = assign_test_labels(
            &["a.bvh"],
            &[make_row("dance", None), make_row("spin", Some(Time::Frames(240.0)))],
        );
        assert_eq!([&labels[59], &labels[60]], ["dance", "dance, spin"]);
    }
}
