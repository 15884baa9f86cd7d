//! The playback buttons, and the timeline's lanes: ruler, foot contacts, and artifacts or transitions.

use gambol::motion::find_runs;
use kiss3d::egui::{Align, Align2, Button, Layout, Rect, Sense, Ui, pos2, vec2};

use super::clips::{describe_artifact, is_persistent};
use super::lanes::{LANE_HEIGHT, Lanes, RULER_HEIGHT};
use super::{Panels, curves, style};
use crate::state::analysis::AnalysedClip;
use crate::state::clips::ClipPlayer;
use crate::state::graph_player::GraphPlayer;
use crate::{Action, Viewer};

/// In logical points.
const BUTTON_ROW_HEIGHT: f32 = 28.0;
/// The duration of a walk that the lanes show.
const WALK_WINDOW_SECONDS: f32 = 12.0;

/// Computes the timeline's height in logical points.
pub fn compute_height(viewer: &Viewer) -> f32 {
    let actor =
        viewer.active_graph().map(GraphPlayer::actor).or(viewer.clips.first().map(|first| &first.actor));
    let lane_count = actor.map_or(0, |actor| actor.take().rig.legs().count()) + 1;
    let has_curves = viewer.active_graph().is_none() && viewer.clips.curves.is_some();
    BUTTON_ROW_HEIGHT
        + RULER_HEIGHT
        + LANE_HEIGHT * lane_count as f32
        + if has_curves { curves::HEIGHT } else { 0.0 }
}

impl Panels {
    pub(super) fn show_timeline(&mut self, ui: &mut Ui, viewer: &Viewer) {
        ui.horizontal(|ui| self.show_buttons(ui, viewer));
        ui.add_space(3.0);
        match (viewer.active_graph(), viewer.clips.first()) {
            (Some(graph_player), _) => draw_walk_lanes(ui, graph_player),
            (None, Some(first)) => self.show_clip_lanes(ui, &viewer.clips, first),
            (None, None) => {}
        }
    }

    fn show_buttons(&mut self, ui: &mut Ui, viewer: &Viewer) {
        let play_icon = if viewer.is_playing { "⏸" } else { "▶" };
        self.push_action_if(ui.button("⏴").on_hover_text("Previous frame").clicked(), Action::Step(-1));
        self.push_action_if(
            ui.add(Button::new(play_icon).min_size(vec2(44.0, 0.0))).clicked(),
            Action::TogglePlay,
        );
        self.push_action_if(ui.button("⏵").on_hover_text("Next frame").clicked(), Action::Step(1));
        ui.add_space(10.0);
        self.push_action_if(ui.button("-").on_hover_text("Slower").clicked(), Action::ScaleSpeed(0.5));
        ui.label(if viewer.speed < 1.0 {
            format!("1/{}×", 1.0 / viewer.speed)
        } else {
            format!("{}×", viewer.speed)
        });
        self.push_action_if(ui.button("+").on_hover_text("Faster").clicked(), Action::ScaleSpeed(2.0));
        if viewer.active_graph().is_some() {
            return;
        }
        ui.add_space(10.0);
        ui.weak("Loop");
        for (name, action) in
            [("In", Action::SetLoopStart), ("Out", Action::SetLoopEnd), ("All", Action::ResetLoop)]
        {
            self.push_action_if(ui.button(name).clicked(), action);
        }
        let clips = &viewer.clips;
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            if ui.available_width() > 190.0 {
                ui.weak(format!("{:.2} of {:.2} s", clips.seconds, clips.duration()));
            }
            ui.label(format!("frame {}", clips.frame()));
        });
    }

    fn show_clip_lanes(&mut self, ui: &mut Ui, clips: &ClipPlayer, first: &AnalysedClip) {
        let seconds_to_frame = |seconds: f64| (seconds * clips.frame_rate()) as f32;
        let (mut lanes, artifacts) =
            (Lanes::new(ui, [0.0, seconds_to_frame(clips.duration())]), &first.report.artifacts);
        lanes.draw_ruler();
        lanes.draw_contact_lanes(&first.take().rig, &first.report.contacts);
        let artifact_lane = lanes.top - 2.0..lanes.top + LANE_HEIGHT;
        // Short artifacts are drawn on top.
        let mut bars: Vec<_> = artifacts
            .iter()
            .map(|artifact| {
                let opacity =
                    if is_persistent(artifact, first.take().clip.frame_count()) { 0.25 } else { 1.0 };
                (
                    artifact.frames.clone(),
                    style::INSET.lerp_to_gamma(style::get_artifact_colour(artifact.kind), opacity),
                )
            })
            .collect();
        bars.sort_by_key(|(frames, _)| std::cmp::Reverse(frames.len()));
        lanes.draw_lane("faults", bars);
        if let Some(curves) = &clips.curves {
            self.show_curves(ui, &lanes, curves, clips.frame());
        }
        let [from, to] = [clips.loop_range().start(), clips.loop_range().end()]
            .map(|&seconds| lanes.frame_to_x(seconds_to_frame(seconds)));
        for outside in [lanes.area.left()..=from, to..=lanes.area.right()] {
            let shade = Rect::from_x_y_ranges(outside, lanes.area.y_range());
            lanes.painter.rect_filled(shade, 0, style::PANEL.gamma_multiply(0.75));
        }
        lanes.draw_playhead(seconds_to_frame(clips.seconds));

        let response = ui.allocate_rect(lanes.area, Sense::click_and_drag());
        if let Some(pointer) = response.interact_pointer_pos() {
            let seconds = f64::from(lanes.x_to_frame(pointer.x).round()) / clips.frame_rate();
            self.actions.extend([Action::Seek(seconds), Action::Step(0)]);
        } else if let Some(pointer) =
            response.hover_pos().filter(|position| artifact_lane.contains(&position.y))
        {
            let [from, to] = [-3.0, 3.0].map(|offset| lanes.x_to_frame(pointer.x + offset).round() as usize);
            let hovered =
                artifacts.iter().filter(|artifact| artifact.frames.start <= to && from < artifact.frames.end);
            let lines: Vec<String> = hovered
                .take(8)
                .map(|artifact| describe_artifact(artifact, first.take().clip.skeleton()))
                .collect();
            if !lines.is_empty() {
                response.on_hover_text_at_pointer(lines.join("\n"));
            }
        }
    }
}

/// A walk scrolls past a fixed playhead; a preview has a fixed frame range.
fn draw_walk_lanes(ui: &Ui, graph_player: &GraphPlayer) {
    let ((motion, frame), graph) = (graph_player.current_motion(), graph_player.graph());
    let (frame, window_frames) = (frame as f32, motion.clip.seconds_to_frames(WALK_WINDOW_SECONDS) as f32);
    let frame_range = if graph_player.active_preview.is_some() {
        [0.0, motion.clip.frame_count() as f32 - 1.0]
    } else {
        [frame - window_frames, frame]
    };
    let mut lanes = Lanes::new(ui, frame_range);
    let mut start = 0;
    for segment in motion.trace.chunk_by(|a, b| a.frame.abs_diff(b.frame) <= 1) {
        let [from, to] = [start, start + segment.len()].map(|frame| lanes.frame_to_x(frame as f32 - 0.5));
        start += segment.len();
        if to > from {
            let title = graph.clips()[graph.find_clip_index(segment[0].frame)].display_name();
            let painter =
                lanes.painter.with_clip_rect(Rect::from_x_y_ranges(from..=to - 2.0, lanes.area.y_range()));
            painter.vline(from + 1.0, lanes.area.y_range(), (1.0, style::SEPARATOR));
            let name = title.rsplit(['/', '\\']).next().unwrap_or_default();
            painter.text(
                pos2(from + 5.0, lanes.area.top() + 3.0),
                Align2::LEFT_TOP,
                name,
                style::small_font(),
                style::TEXT,
            );
        }
    }
    lanes.draw_contact_lanes(&graph.character().rig, &motion.contacts);
    let blends = find_runs(motion.trace.iter().map(|source| source.transition.is_some()));
    lanes.draw_lane("transitions", blends.into_iter().map(|frames| (frames, style::WEAK_TEXT)));
    lanes.draw_playhead(frame);
}
