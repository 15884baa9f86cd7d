//! Text formatting of graph statistics.

use std::path::Path;

use gambol::graph::{ClipSummary, LabelTimes, Status, Summary};

/// Maximum number of clips that a brief summary lists.
const BRIEF_CLIP_COUNT: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// List only the clips that are excluded entirely.
    Brief,
    /// List every excluded range.
    Full,
}

pub fn format_summary(path: &Path, summary: &Summary, detail: Detail) -> String {
    let Summary {
        frame_count: frames,
        used_frame_count: used_frames,
        used_clip_count: used_clips,
        transitions: costs,
        connectivity,
        ..
    } = summary;
    let [threshold, median, p95, worst] =
        [costs.distance_threshold, costs.median, costs.p95, costs.max].map(|metres| 100.0 * metres);
    let mut lines = vec![
        format!(
            "{}: {:.1} s of motion at {} fps",
            path.display(),
            *frames as f64 / summary.frame_rate,
            summary.frame_rate
        ),
        format!(
            "  uses         {used_frames} of {frames} frames ({:.1}%), from {used_clips} of {} clips",
            100.0 * *used_frames as f64 / *frames as f64,
            summary.clips.len()
        ),
        format!(
            "  transitions  {}, of which {} exceed {threshold:.1} cm; \
             median {median:.1} cm, 95% under {p95:.1}, worst {worst:.1}",
            costs.count, costs.fallback_count
        ),
        format!(
            "  next exit    in {:.2} s on average, {:.1} s at most",
            connectivity.mean_seconds_to_transition, connectivity.max_seconds_to_transition
        ),
    ];
    let retargeted_count = summary.clips.iter().filter(|clip| clip.is_retargeted).count();
    lines.extend(
        (retargeted_count > 0).then(|| format!("  retargeted   {retargeted_count} clips of other skeletons")),
    );
    let max_label_count = if detail == Detail::Full { 40 } else { 12 };
    let labels: Vec<&str> =
        summary.labels.iter().take(max_label_count).map(|label| label.word.as_str()).collect();
    lines.extend((!labels.is_empty()).then(|| format!("  labels       {}", labels.join(", "))));

    for reason in Status::ALL {
        let ranges =
            summary.clips.iter().flat_map(|clip| &clip.unused_ranges).filter(|range| range.reason == reason);
        let (range_count, frames) =
            (ranges.clone().count(), ranges.map(|range| range.frame_count).sum::<usize>());
        lines.extend(
            (range_count > 0)
                .then(|| format!("  excluded     {frames} frames in {range_count} ranges: {reason}")),
        );
    }
    lines.extend(
        summary.unused_files.iter().map(|file| format!("  excluded     {}: {}", file.name, file.reason)),
    );
    let is_listed = |clip: &&ClipSummary| {
        clip.used_frame_count == 0 || (detail == Detail::Full && !clip.unused_ranges.is_empty())
    };
    let listed: Vec<&ClipSummary> = summary.clips.iter().filter(is_listed).collect();
    let shown_count = if detail == Detail::Full { listed.len() } else { BRIEF_CLIP_COUNT.min(listed.len()) };
    for clip in &listed[..shown_count] {
        let ranges = clip
            .unused_ranges
            .iter()
            .map(|range| format!("{:.2}s..{:.2}s {}", range.start, range.end, range.reason));
        lines.push(format!("  excluded     {}: {}", clip.name, ranges.collect::<Vec<_>>().join("; ")));
    }
    lines.extend((shown_count < listed.len()).then(|| {
        format!("  excluded     {} more clips; see `gambol graph info`", listed.len() - shown_count)
    }));
    lines.join("\n")
}

pub fn format_label_times(times: &LabelTimes) -> String {
    if times.labels.len() < 2 {
        return String::new();
    }
    let width = times.labels.iter().map(|label| label.chars().count()).fold(5, usize::max);
    let format_row = |title: &str, cells: Vec<String>| {
        format!(
            "\n  {title:width$}{}",
            cells.iter().map(|cell| format!("  {cell:>width$}")).collect::<String>()
        )
    };
    let rows = times.labels.iter().zip(&times.seconds);
    let rows = rows.map(|(label, seconds)| {
        format_row(label, seconds.iter().map(|seconds| format!("{seconds:.1}")).collect())
    });
    format!(
        "\n\nMean seconds from one label (row) to another (column):{}{}",
        format_row("", times.labels.clone()),
        rows.collect::<String>()
    )
}
