//! The graph panel: chord diagram, playback status and walk controls.

use gambol::graph::{Graph, Transition};
use gambol::motion::Vec2;
use kiss3d::egui::{
    Button, Color32, Label, Pos2, ProgressBar, RichText, ScrollArea, Sense, Slider, Stroke, TextEdit, Ui,
    vec2,
};

use super::{Panels, style};
use crate::state::graph_player::GraphPlayer;
use crate::{Action, MAX_WALKER_COUNT};

impl Panels {
    pub(super) fn show_graph_panel(&mut self, ui: &mut Ui, graph_player: &GraphPlayer) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let graph = graph_player.graph();
            let minutes = graph.frame_count() as f64 / graph.frame_rate() / 60.0;
            style::show_heading(ui, &format!("{} clips, {minutes:.1} minutes", graph.clips().len()));
            self.show_diagram(ui, graph_player);
            show_playback_status(ui, graph_player);
            self.show_label_filter(ui, graph_player);

            style::start_section(ui, "Walk");
            ui.horizontal(|ui| {
                self.push_action_if(ui.button("Reseed").clicked(), Action::Reseed);
                ui.weak(format!("seed {}", graph_player.seed));
                if graph_player.active_preview.is_some() {
                    self.push_action_if(ui.button("End preview").clicked(), Action::Preview(None));
                }
            });
            let mut walker_count = graph_player.walker_count();
            let slider = ui
                .add(Slider::new(&mut walker_count, 1..=MAX_WALKER_COUNT).logarithmic(true).text("walkers"));
            self.push_action_if(slider.changed(), Action::SetCrowdSize(walker_count));
            ui.horizontal(|ui| {
                let save = ui.button("Save").on_hover_text("The last minute of the walk, or the preview");
                self.push_action_if(save.clicked(), Action::Save(self.save_path.trim().into()));
                ui.add(TextEdit::singleline(&mut self.save_path).desired_width(f32::INFINITY));
            });
        });
    }

    fn show_diagram(&mut self, ui: &mut Ui, graph_player: &GraphPlayer) {
        let (diagram, graph, source) = (&graph_player.diagram, graph_player.graph(), graph_player.source());
        let (response, painter) = ui.allocate_painter(vec2(1.0, 1.0) * ui.available_width(), Sense::click());
        let (centre, radius) = (response.rect.center(), response.rect.width() / 2.0 - 8.0);
        let to_screen = |position: Vec2| centre + vec2(position.x, position.y) * radius;
        let to_screen_path =
            |positions: &[Vec2]| -> Vec<Pos2> { positions.iter().copied().map(to_screen).collect() };
        let draw_chord = |candidate: &Transition, width: f32, colour| {
            painter.line(to_screen_path(&diagram.sample_curve(candidate)), Stroke::new(width, colour))
        };

        painter.circle(centre, radius, style::INSET, (4.0, style::SEPARATOR));
        for transition in &diagram.chords {
            draw_chord(transition, 1.0, style::BLUE.gamma_multiply(0.34));
        }
        for arc in &diagram.arcs {
            painter.line(to_screen_path(arc), Stroke::new(4.0, style::BLUE));
        }
        for clip in graph.clips().iter().filter(|_| graph.clips().len() <= 60) {
            let edge = diagram.frame_to_position(clip.frames.start);
            painter.line_segment([to_screen(edge * 0.97), to_screen(edge * 1.03)], (2.0, style::PANEL));
        }
        if let Some((transition, _)) = find_latest_transition(graph_player) {
            draw_chord(&transition, 2.0, style::ORANGE);
        }
        painter.circle(
            to_screen(diagram.frame_to_position(source.frame)),
            5.5,
            style::ORANGE,
            (1.5, Color32::WHITE),
        );

        let pointer = response.hover_pos().map(|pointer| (pointer - centre) / radius);
        if let Some(picked) =
            pointer.and_then(|position| diagram.pick_chord(Vec2::new(position.x, position.y)))
        {
            draw_chord(&picked, 2.0, Color32::WHITE);
            self.push_action_if(response.clicked(), Action::Preview(Some(picked)));
            let (from, to) =
                (graph.format_frame_time(picked.from as usize), graph.format_frame_time(picked.to as usize));
            response.on_hover_text(format!(
                "from {from}\nto {to}\n{}; click to preview",
                format_cost(graph, &picked)
            ));
        }
    }

    fn show_label_filter(&mut self, ui: &mut Ui, graph_player: &GraphPlayer) {
        style::start_section(ui, "Keep to a label");
        let field = ui.add(
            TextEdit::singleline(&mut self.label_input)
                .hint_text("walk not back")
                .desired_width(f32::INFINITY),
        );
        self.push_action_if(field.lost_focus(), Action::SetLabelFilter(self.label_input.clone()));
        if !field.has_focus() {
            self.label_input.clone_from(&graph_player.label);
        }
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = vec2(4.0, 4.0);
            for word in &graph_player.label_words {
                let is_selected = *word == graph_player.label;
                let chip = ui.add(Button::new(RichText::new(word).size(12.0)).selected(is_selected));
                self.push_action_if(
                    chip.clicked(),
                    Action::SetLabelFilter(if is_selected { String::new() } else { word.clone() }),
                );
            }
        });
    }
}

/// Returns the current or else the most recent transition, and the fraction of it that has been played.
fn find_latest_transition(graph_player: &GraphPlayer) -> Option<(Transition, f32)> {
    let (motion, frame) = graph_player.current_motion();
    let played = motion.trace[..=frame as usize].iter().rev().map(|source| source.transition);
    let latest = played.clone().flatten().next();
    let transition = graph_player.active_preview.as_ref().map(|preview| preview.transition).or(latest)?;
    let progress = match played.take_while(|&candidate| candidate == Some(transition)).count() {
        0 => f32::from(latest.is_some()),
        frame_count => frame_count as f32 / transition.frame_count as f32,
    };
    Some((transition, progress.min(1.0)))
}

fn format_cost(graph: &Graph, transition: &Transition) -> String {
    format!(
        "cost {:.1} cm, {:.2} s",
        100.0 * transition.distance,
        f64::from(transition.frame_count) / graph.frame_rate()
    )
}

fn show_playback_status(ui: &mut Ui, graph_player: &GraphPlayer) {
    let (graph, source) = (graph_player.graph(), graph_player.source());
    let show_frame_name = |ui: &mut Ui, prefix: &str, frame: usize, colour| {
        // Truncate the start of a long name, because clip names differ at the end.
        let name: Vec<char> = graph.format_frame_time(frame).chars().collect();
        let cut = name.len().saturating_sub((ui.available_width() / 7.0) as usize - prefix.len());
        let text = format!("{prefix}{}{}", if cut > 0 { "…" } else { "" }, String::from_iter(&name[cut..]));
        ui.add(Label::new(RichText::new(text).size(12.0).color(colour)).truncate());
    };
    style::start_section(ui, "Playing");
    show_frame_name(ui, "", source.frame, style::TEXT);
    let label = graph.frame(source.frame).ok().and_then(|frame| graph.labels().get(frame.label as usize));
    ui.add(Label::new(RichText::new(label.map_or_default(String::as_str)).size(12.0).weak()).truncate());

    let is_blending = source.transition.is_some();
    style::start_section(
        ui,
        if is_blending || graph_player.active_preview.is_some() { "Transition" } else { "Last transition" },
    );
    // Reserve the height even with no transition, so that the controls below do not move.
    ui.vertical(|ui| {
        ui.set_min_height(68.0);
        let Some((transition, progress)) = find_latest_transition(graph_player) else { return };
        let colour = if is_blending { style::TEXT } else { style::WEAK_TEXT };
        show_frame_name(ui, "from ", transition.from as usize, colour);
        show_frame_name(ui, "to ", transition.to as usize, colour);
        ui.label(RichText::new(format_cost(graph, &transition)).size(12.0).color(colour));
        ui.add(ProgressBar::new(progress).desired_height(5.0).fill(if is_blending {
            style::ORANGE
        } else {
            style::SEPARATOR
        }));
    });
}
