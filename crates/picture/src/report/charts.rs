//! The report's SVG charts: transition costs and clip connectivity.

use std::collections::HashMap;
use std::f32::consts::TAU;

use gambol_graph::{Graph, Network, Summary};

use super::html::{Escaped, concat_map, format_cm};

/// Draws a histogram of the transition distances. Far transitions are rare, so bar heights use a square-root
/// scale.
pub(super) fn draw_cost_histogram(network: &Network, summary: &Summary) -> String {
    const BIN_COUNT: usize = 60;
    let max_distance = summary.transitions.max.max(summary.transitions.distance_threshold);
    let mut counts = [0usize; BIN_COUNT];
    network.transitions().iter().for_each(|transition| {
        counts[((transition.distance / max_distance * BIN_COUNT as f32) as usize).min(BIN_COUNT - 1)] += 1
    });
    let max_count = counts.iter().copied().fold(1, usize::max) as f32;
    let bars = concat_map(counts.iter().enumerate(), |(bin, &count)| {
        let (distance, height) =
            (bin as f32 * max_distance / BIN_COUNT as f32, 130.0 * (count as f32 / max_count).sqrt());
        let kind = if distance < summary.transitions.distance_threshold { "near" } else { "far" };
        let (x, y) = (40 + 17 * bin, 135.0 - height);
        format!(
            r#"<rect x="{x}" y="{y:.1}" width="15" height="{height:.1}" fill="var(--{kind})"><title>{count} from {}</title></rect>"#,
            format_cm(distance)
        )
    });
    let ticks = concat_map(0..=6, |tick| {
        format!(
            r#"<text x="{}" y="153" text-anchor="middle">{}</text>"#,
            40 + 170 * tick,
            format_cm(max_distance * tick as f32 / 6.0)
        )
    });
    format!(r#"<svg viewBox="0 0 1100 160" role="img">{bars}{ticks}</svg>"#)
}

/// The maximum number of labels that are legible around the circle.
const MAX_NODE_COUNT: usize = 96;
/// The maximum number of curves. Those with the largest weights are kept.
const MAX_CURVE_COUNT: usize = 700;
const RADIUS: f32 = 300.0;

/// Draws the clips on a circle, with a curve for each connected pair. Also returns whether clips were
/// grouped.
pub(super) fn draw_chord_diagram(graph: &Graph, network: &Network) -> (String, bool) {
    let (names, group_indices) = group_clips(graph);
    let is_grouped = names.len() < graph.clips().len();
    let overview = Graph::build_overview(network, names, |clip| group_indices[clip]);
    let node_count = overview.node_count();
    let get_angle = |node: usize| TAU * node as f32 / node_count as f32 - TAU / 4.0;
    let format_point = |node: usize, radius: f32| {
        format!("{:.0} {:.0}", radius * get_angle(node).cos(), radius * get_angle(node).sin())
    };

    // Weights are normalised per node, so that the only link of a small clip is not dropped.
    let mut links: HashMap<[usize; 2], (usize, f32)> = HashMap::new();
    for edge in overview.raw_edges().iter().filter(|edge| edge.source() != edge.target()) {
        let (a, b) = (edge.source().index(), edge.target().index());
        let link = links.entry([a.min(b), a.max(b)]).or_insert((0, f32::INFINITY));
        *link = (link.0 + edge.weight.count, link.1.min(edge.weight.min_distance));
    }
    let mut max_link_counts = vec![1; node_count];
    links.iter().for_each(|(ends, link)| {
        ends.iter().for_each(|&end| max_link_counts[end] = link.0.max(max_link_counts[end]))
    });
    let compute_weight = |ends: &[usize; 2], count: usize| {
        count as f32 / max_link_counts[ends[0]].min(max_link_counts[ends[1]]) as f32
    };
    let mut links: Vec<_> = links
        .into_iter()
        .map(|(ends, (count, min_distance))| (compute_weight(&ends, count), ends, min_distance))
        .collect();
    links.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let curves = concat_map(links.iter().take(MAX_CURVE_COUNT).rev(), |&(weight, [a, b], min_distance)| {
        let kind = if min_distance > graph.distance_threshold() { "far" } else { "near" };
        let (width, opacity) = (0.5 + 1.5 * weight, 0.1 + 0.45 * weight);
        let control_radius =
            RADIUS * (1.0 - 2.0 * (b - a).min(node_count + a - b) as f32 / node_count as f32).powi(2) * 0.75;
        let path = format!(
            "M{}C{} {} {}",
            format_point(a, RADIUS),
            format_point(a, control_radius),
            format_point(b, control_radius),
            format_point(b, RADIUS)
        );
        format!(
            r#"<path d="{path}" stroke="var(--{kind})" stroke-width="{width:.1}" opacity="{opacity:.2}"/>"#
        )
    });
    let labels = concat_map(overview.node_weights().enumerate(), |(node, name)| {
        let (flip, side, anchor) =
            if get_angle(node).cos() < -1e-3 { (180.0, -1.0, "end") } else { (0.0, 1.0, "start") };
        let truncated_name: String = name.chars().take(32).collect();
        format!(
            r#"<g transform="rotate({:.1})"><circle cx="{}" r="3"/><text x="{}" y="4" text-anchor="{anchor}">{}<title>{}</title></text></g>"#,
            get_angle(node).to_degrees() + flip,
            side * RADIUS,
            side * (RADIUS + 8.0),
            Escaped(&truncated_name),
            Escaped(name)
        )
    });
    (
        format!(r#"<svg viewBox="-560 -520 1120 1040" role="img"><g fill="none">{curves}</g>{labels}</svg>"#),
        is_grouped,
    )
}

/// Returns the node names and each clip's node index. Above `MAX_NODE_COUNT` clips, they are grouped by name
/// without any trailing number; if there are still too many groups, adjacent ones are merged.
fn group_clips(graph: &Graph) -> (Vec<String>, Vec<usize>) {
    let clips = graph.clips();
    let get_stem = |name: &str| name.rsplit_once('.').map_or(name, |(base, _)| base).to_owned();
    let mut names: Vec<String> = clips
        .iter()
        .map(|clip| get_stem(&clip.name) + if clip.is_mirrored { " (mirrored)" } else { "" })
        .collect();
    if clips.len() > MAX_NODE_COUNT {
        let strip_number = |name: String| {
            name.trim_end_matches(char::is_numeric).trim_end_matches(['_', '-', ' ']).to_owned()
        };
        names = clips.iter().map(|clip| strip_number(get_stem(&clip.name))).collect();
    }
    let mut distinct: Vec<String> = Vec::new();
    let mut name_indices: HashMap<String, usize> = HashMap::new();
    let mut get_or_insert_index = |name: String| {
        *name_indices.entry(name).or_insert_with_key(|name| {
            distinct.push(name.clone());
            distinct.len() - 1
        })
    };
    let group_indices: Vec<usize> = names.into_iter().map(&mut get_or_insert_index).collect();

    // Strip the prefix that is common to all names.
    let is_common_prefix = |&(offset, _): &(usize, &str)| {
        distinct.len() > 1
            && distinct
                .iter()
                .all(|name| name.len() > offset + 1 && name.starts_with(&distinct[0][..=offset]))
    };
    let prefix_length = distinct[0]
        .match_indices(['_', '/'])
        .take_while(is_common_prefix)
        .last()
        .map_or(0, |(offset, _)| offset + 1);
    let groups_per_node = distinct.len().div_ceil(MAX_NODE_COUNT);
    let format_title = |names: &[String]| {
        format!("{}{}", &names[0][prefix_length..], if names.len() > 1 { " …" } else { "" })
    };
    (
        distinct.chunks(groups_per_node).map(format_title).collect(),
        group_indices.into_iter().map(|group| group / groups_per_node).collect(),
    )
}
