//! The report's rendered images: distance matrices, and animations of the worst transitions.

use std::collections::HashSet;
use std::ops::Range;

use gambol_graph::{Graph, Network, Transition};

use super::ReportError;
use super::html::{Escaped, format_cm, format_figure};
use crate::{Actor, Colour, Film, HeatMap, RenderOptions, Size};

const HEAT_MAP_SIZE: Size = Size { width: 800, height: 800 };
/// The maximum number of cells along a side of a heat map, and of windows sampled per cell.
const MAX_CELLS_PER_SIDE: usize = 400;
const WINDOWS_PER_CELL: usize = 4;
/// The maximum number of near transitions drawn on a heat map. More are subsampled evenly.
const MAX_POINT_COUNT: usize = 5000;
const NEAR_COLOUR: Colour = Colour::hex(0xffe14d);

const PREVIEW_COUNT: usize = 6;
const PREVIEW_SIZE: Size = Size { width: 330, height: 260 };
/// The seconds shown before and after a transition.
const PREVIEW_MARGIN_SECONDS: f32 = 0.8;

/// Renders the distance matrix of the whole library, and that of two clips around a typical transition.
pub(super) fn render_distance_maps(graph: &Graph, network: &Network) -> Result<String, ReportError> {
    let all_frames = 0..graph.frame_count();
    let mut maps = format_figure(
        "png",
        &render_distance_map(graph, network, all_frames.clone(), all_frames)?,
        "distances between all frames",
        "All frames against all frames, clip after clip.",
    );
    let get_clip = |frame: u32| &graph.clips()[graph.find_clip_index(frame as usize)];
    let inter_clip = network
        .transitions()
        .iter()
        .filter(|transition| get_clip(transition.from) != get_clip(transition.to));
    let mut by_speed: Vec<&Transition> =
        inter_clip.filter(|transition| transition.distance <= graph.distance_threshold()).collect();
    by_speed.sort_by(|a, b| {
        network.frames()[a.from as usize].speed.total_cmp(&network.frames()[b.from as usize].speed)
    });
    if let Some(typical) = by_speed.get(by_speed.len() * 3 / 4) {
        let [rows, columns] = [typical.from, typical.to].map(|frame| {
            let (clip, frame) = (&get_clip(frame).frames, frame as usize);
            frame.saturating_sub(MAX_CELLS_PER_SIDE / 2).max(clip.start)
                ..(frame + MAX_CELLS_PER_SIDE / 2).min(clip.end)
        });
        let caption = format!(
            "Close up: from <b>{}</b> (down) to <b>{}</b> (across).",
            Escaped(&get_clip(typical.from).display_name()),
            Escaped(&get_clip(typical.to).display_name())
        );
        maps += &format_figure(
            "png",
            &render_distance_map(graph, network, rows, columns)?,
            "distances between two clips",
            &caption,
        );
    }
    Ok(format!(r#"<div class="pictures">{maps}</div>"#))
}

fn render_distance_map(
    graph: &Graph,
    network: &Network,
    rows: Range<usize>,
    columns: Range<usize>,
) -> Result<Vec<u8>, ReportError> {
    let get_cell_size = |frames: &Range<usize>| frames.len().div_ceil(MAX_CELLS_PER_SIDE);
    // A cell's windows span at most one gait cycle, so that its minimum distance is found at any phase.
    let sample_windows = |frames: &Range<usize>| -> Vec<Vec<usize>> {
        let (cell_size, end) = (get_cell_size(frames), frames.end);
        let step =
            cell_size.div_ceil(WINDOWS_PER_CELL).min(graph.frame_rate() as usize / WINDOWS_PER_CELL).max(1);
        frames
            .clone()
            .step_by(cell_size)
            .map(|first| (first..end.min(first + cell_size)).step_by(step).take(WINDOWS_PER_CELL).collect())
            .collect()
    };
    let mut map = HeatMap::new(
        &graph.compute_distance_matrix(&sample_windows(&rows), &sample_windows(&columns))?,
        7.0 * graph.distance_threshold(),
        HEAT_MAP_SIZE,
    )?;
    let visible = network.transitions().iter().filter(|transition| {
        rows.contains(&(transition.from as usize)) && columns.contains(&(transition.to as usize))
    });
    let (near, far): (Vec<&Transition>, Vec<&Transition>) =
        visible.partition(|transition| transition.distance <= graph.distance_threshold());
    let diameter = if near.len() < 200 { 9.0 } else { 2.2 };
    for (transitions, diameter, colour) in
        [(near, diameter, NEAR_COLOUR), (far, diameter + 2.0, HeatMap::HIGHLIGHT_COLOUR)]
    {
        for transition in transitions.iter().step_by(transitions.len() / MAX_POINT_COUNT + 1) {
            let frame_to_cell = |frame: u32, frames: &Range<usize>| {
                (frame as usize - frames.start) as f32 / get_cell_size(frames) as f32
            };
            map.draw_point(
                [frame_to_cell(transition.from, &rows), frame_to_cell(transition.to, &columns)],
                diameter,
                colour,
            );
        }
    }
    let mut png = Vec::new();
    map.to_image().write_png(&mut png)?;
    Ok(png)
}

/// Renders the transitions with the largest distances, at most one per pair of clips.
pub(super) fn render_worst_transitions(graph: &Graph, network: &Network) -> Result<String, ReportError> {
    let mut worst: Vec<&Transition> = network.transitions().iter().collect();
    worst.sort_by(|a, b| b.distance.total_cmp(&a.distance));
    let mut pairs = HashSet::new();
    let is_new_pair = |transition: &&Transition| {
        let [a, b] = [transition.from, transition.to].map(|frame| graph.find_clip_index(frame as usize));
        pairs.insert([a.min(b), a.max(b)])
    };
    let previews = worst.into_iter().filter(is_new_pair).take(PREVIEW_COUNT).map(|transition| {
        let actor = Actor::new(
            graph.character().with_clip(graph.preview_transition(transition, PREVIEW_MARGIN_SECONDS)?.clip),
        );
        let mut gif = Vec::new();
        Film::new(
            &[actor],
            &RenderOptions { size: Some(PREVIEW_SIZE), ..RenderOptions::default() },
            Film::DEFAULT_FRAME_RATE,
        )?
        .write_gif(&mut gif, |_| ())?;
        let [from, to] = [transition.from, transition.to]
            .map(|first| graph.format_frame_time((first + transition.frame_count / 2) as usize));
        let caption = format!(
            "<b>{}</b> over {} frames<br>from {}<br>to {}",
            format_cm(transition.distance),
            transition.frame_count,
            Escaped(&from),
            Escaped(&to)
        );
        Ok(format_figure("gif", &gif, "the transition in motion", &caption))
    });
    Ok(format!(r#"<div class="pictures">{}</div>"#, previews.collect::<Result<String, ReportError>>()?))
}
