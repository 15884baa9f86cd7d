//! A self-contained HTML report on a motion graph, with no scripts or external resources.

mod charts;
mod error;
mod html;
mod images;
mod tables;

use gambol_graph::Graph;

pub use self::error::ReportError;
use self::html::{Escaped, format_cm, format_section};

/// The maximum number of labels in the table of label-to-label times.
const MAX_LABEL_COUNT: usize = 12;

/// Generates the HTML report of `graph` with the heading `title`, such as its file name.
pub fn generate_graph_report(graph: &Graph, title: &str) -> Result<String, ReportError> {
    let (network, summary, times) =
        (graph.network()?, graph.compute_summary()?, graph.compute_label_times(&[], MAX_LABEL_COUNT)?);
    let mut body = tables::format_statistics(&summary);
    let introduction = format!(
        "The pose distance between the two blended motions. Transitions up to {} are near (blue). Far ones \
         (orange) connect otherwise unreachable motion; they are blended longer and taken rarely.",
        format_cm(graph.distance_threshold())
    );
    body +=
        &format_section("Transition costs", &introduction, &charts::draw_cost_histogram(&network, &summary));
    let introduction = "The highest-cost transitions, at most one per pair of clips. To remove one, \
         forbid it in a rules file, or lower --reach.";
    body += &format_section(
        "The worst transitions",
        introduction,
        &images::render_worst_transitions(graph, &network)?,
    );
    let introduction =
        "Dark cells have a low pose distance. Yellow dots are near transitions, orange dots far ones.";
    body += &format_section("Distances", introduction, &images::render_distance_maps(graph, &network)?);

    let (chord_diagram, is_grouped) = charts::draw_chord_diagram(graph, &network);
    let introduction = format!(
        "The strongest links of each {}. An orange curve has only far transitions.",
        if is_grouped { "group of clips with similar names" } else { "clip" }
    );
    body += &format_section("From clip to clip", &introduction, &chord_diagram);
    if times.labels.len() > 1 {
        let introduction =
            "The mean duration in seconds of the shortest path from one label (row) to another (column).";
        body += &format_section("From label to label", introduction, &tables::format_label_times(&times));
    }
    let introduction =
        "Each clip from start to end, in ascending order of use, with its transitions in and out.";
    body += &format_section("Coverage", introduction, &tables::format_coverage(graph, &network, &summary));
    if !summary.unused_files.is_empty() {
        body += &format_section(
            "Files left out",
            "No frame of these files is used.",
            &tables::format_unused_files(&summary),
        );
    }
    let (title, style) = (Escaped(title), include_str!("style.css"));
    Ok(format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>{title}</title><style>{style}</style>\n<h1>{title}</h1>{body}</html>\n"
    ))
}
