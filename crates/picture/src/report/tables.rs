//! The report's summary statistics and tables.

use gambol_graph::{ClipSummary, Graph, LabelTimes, Network, Status, Summary};

use super::html::{Escaped, concat_map, format_cm};

/// The number of clips listed before the rest is collapsed, and the maximum in total.
const EXPANDED_ROW_COUNT: usize = 40;
const MAX_ROW_COUNT: usize = 5000;
/// The maximum number of segments in one clip's bar, and of excluded ranges listed beside it.
const MAX_BAR_SEGMENTS: usize = 40;
const MAX_LISTED_RANGES: usize = 4;

pub(super) fn format_statistics(summary: &Summary) -> String {
    let statistics = [
        (
            format!("{:.1}%", 100.0 * summary.used_frame_count as f64 / summary.frame_count as f64),
            format!("of {} frames are used", summary.frame_count),
        ),
        (summary.used_clip_count.to_string(), format!("of {} clips are used", summary.clips.len())),
        (
            summary.transitions.count.to_string(),
            format!("transitions, {} of them far", summary.transitions.fallback_count),
        ),
        (
            format_cm(summary.transitions.median),
            format!("median distance, worst {}", format_cm(summary.transitions.max)),
        ),
        (
            format!("{:.2}&nbsp;s", summary.connectivity.mean_seconds_to_transition),
            format!("to the next exit, at most {:.1}&nbsp;s", summary.connectivity.max_seconds_to_transition),
        ),
    ];
    format!(
        r#"<div class="figures">{}</div>"#,
        concat_map(statistics, |(value, description)| format!("<div><b>{value}</b>{description}</div>"))
    )
}

pub(super) fn format_label_times(times: &LabelTimes) -> String {
    let max_seconds = times.seconds.iter().flatten().copied().fold(1.0, f64::max);
    let format_cell = |seconds: &f64| {
        format!(
            r#"<td style="background:rgb(240 120 24/{:.2})">{seconds:.1}</td>"#,
            0.55 * seconds / max_seconds
        )
    };
    let rows = concat_map(times.labels.iter().zip(&times.seconds), |(label, row)| {
        format!("<tr><th>{}</th>{}</tr>", Escaped(label), concat_map(row, format_cell))
    });
    format!(
        "<table><tr><th></th>{}</tr>{rows}</table>",
        concat_map(&times.labels, |label| format!("<th>{}</th>", Escaped(label)))
    )
}

fn get_css_class(status: Status) -> &'static str {
    match status {
        Status::Playable | Status::Blended => "used",
        Status::Unreachable | Status::DeadEnd | Status::Disconnected => "unconnected",
        Status::Artifact => "broken",
        Status::OffFloor => "raised",
    }
}

/// Formats a coverage bar for each clip, in ascending order of the fraction used.
pub(super) fn format_coverage(graph: &Graph, network: &Network, summary: &Summary) -> String {
    let get_used_fraction = |clip: &ClipSummary| clip.used_frame_count as f64 / clip.frame_count as f64;
    let mut clips: Vec<_> = summary.clips.iter().zip(graph.clips()).collect();
    clips.sort_by(|a, b| get_used_fraction(a.0).total_cmp(&get_used_fraction(b.0)));
    let format_row = |&(clip, entry): &(&ClipSummary, &gambol_graph::ClipEntry)| {
        let frames = &network.frames()[entry.frames.clone()];
        let stride = if clip.unused_ranges.len() > MAX_BAR_SEGMENTS / 2 {
            frames.len().div_ceil(MAX_BAR_SEGMENTS)
        } else {
            1
        };
        let classes: Vec<&str> =
            frames.iter().step_by(stride).map(|frame| get_css_class(frame.status())).collect();
        let bar = concat_map(classes.chunk_by(|a, b| a == b), |run| {
            format!(r#"<i class="{}" style="flex:{}"></i>"#, run[0], run.len())
        });
        let ranges = clip
            .unused_ranges
            .iter()
            .take(MAX_LISTED_RANGES)
            .map(|range| format!("{:.1}–{:.1}&nbsp;s {}", range.start, range.end, range.reason));
        let ranges: Vec<String> =
            ranges.chain((clip.unused_ranges.len() > MAX_LISTED_RANGES).then(|| "…".into())).collect();
        format!(
            r#"<tr><td>{}<td><div class="bar">{bar}</div><td>{:.0}%<td>{}<td>{}<td class="words">{}"#,
            Escaped(&clip.name),
            100.0 * get_used_fraction(clip),
            clip.incoming_count,
            clip.outgoing_count,
            ranges.join("; ")
        )
    };
    let format_table = |rows: &[_]| {
        format!(
            r#"<table class="coverage"><tr><th>Clip<th><th>Used<th>In<th>Out<th class="words">Left out{}</table>"#,
            concat_map(rows, format_row)
        )
    };
    let (expanded, collapsed) =
        clips[..clips.len().min(MAX_ROW_COUNT)].split_at(clips.len().min(EXPANDED_ROW_COUNT));
    let kinds = [
        ("used", "used"),
        ("unconnected", "not connected"),
        ("broken", "broken capture"),
        ("raised", "off the floor"),
    ];
    let legend = concat_map(kinds, |(class, description)| format!(r#"<i class="{class}"></i>{description}"#));
    let details = (!collapsed.is_empty()).then(|| {
        format!(
            "<details><summary>{} more clips</summary>{}</details>",
            collapsed.len(),
            format_table(collapsed)
        )
    });
    format!(r#"<p class="key">{legend}</p>{}{}"#, format_table(expanded), details.unwrap_or_default())
}

pub(super) fn format_unused_files(summary: &Summary) -> String {
    let format_row = |file: &gambol_graph::UnusedFile| {
        format!(r#"<tr><td>{}<td class="words">{}"#, Escaped(&file.name), Escaped(&file.reason))
    };
    format!("<table>{}</table>", concat_map(summary.unused_files.iter().take(MAX_ROW_COUNT), format_row))
}
