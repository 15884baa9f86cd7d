//! The UI panels. They read the viewer's state and emit actions, and store only widget state such as text
//! input.

mod clips;
mod curves;
mod graph;
mod lanes;
mod sidebar;
mod style;
mod timeline;
mod viewport;

use kiss3d::egui::{CentralPanel, Context, Frame, Id, LayerId, Panel, Rect, Ui, UiBuilder};
use kiss3d::event::Modifiers;

use crate::{Action, Viewer};

pub struct Panels {
    pub are_hidden: bool,
    pub modifiers: Modifiers,
    pub save_path: String,
    /// The text in the label query field.
    label_input: String,
    /// The row that the clip list last scrolled to.
    scrolled_row: Option<usize>,
    plot: curves::PlotKind,
    actions: Vec<Action>,
}

impl Panels {
    pub fn new(context: &Context) -> Self {
        style::apply_theme(context);
        Self {
            are_hidden: false,
            modifiers: Modifiers::empty(),
            save_path: "played.bvh".to_owned(),
            label_input: String::new(),
            scrolled_row: None,
            plot: curves::PlotKind::Rotation,
            actions: Vec::new(),
        }
    }

    /// Shows the panels, applies their actions, and returns the rectangle that remains for the scene.
    pub fn show(&mut self, context: &Context, viewer: &mut Viewer) -> Rect {
        let builder = UiBuilder::new().layer_id(LayerId::background()).max_rect(context.viewport_rect());
        let ui = &mut Ui::new(context.clone(), Id::new("window"), builder);
        if !self.are_hidden {
            self.show_side_panels(ui, viewer);
        }
        let central_panel = CentralPanel::default().frame(Frame::NONE).show(ui, |ui| {
            let viewport_rect = self.show_viewport(ui, viewer);
            self.actions.drain(..).for_each(|action| viewer.apply(action));
            // After the actions, so that joint names match the pose that is about to be drawn.
            viewport::draw_annotations(ui, viewport_rect, viewer);
            viewport_rect
        });
        central_panel.inner
    }

    fn show_side_panels(&mut self, ui: &mut Ui, viewer: &Viewer) {
        let frame = Frame::NONE.fill(style::PANEL).inner_margin(12);
        let left = Panel::left("browser").frame(frame).default_size(250.0).size_range(180.0..=520.0);
        left.show(ui, |ui| {
            ui.take_available_space();
            self.show_tabs(ui, viewer);
            match viewer.active_graph() {
                Some(graph_player) => self.show_graph_panel(ui, graph_player),
                None => self.show_clip_list(ui, &viewer.clips),
            }
        });
        Panel::right("sidebar")
            .frame(frame)
            .resizable(false)
            .exact_size(216.0)
            .show(ui, |ui| self.show_sidebar(ui, viewer));
        let height = timeline::compute_height(viewer) + 24.0;
        Panel::bottom("timeline")
            .frame(frame)
            .resizable(false)
            .exact_size(height)
            .show(ui, |ui| self.show_timeline(ui, viewer));
    }

    fn show_tabs(&mut self, ui: &mut Ui, viewer: &Viewer) {
        if viewer.graph_player.is_some() && !viewer.clips.files.is_empty() {
            ui.horizontal(|ui| {
                for (name, is_graph) in [("Clips", false), ("Graph", true)] {
                    let is_shown = is_graph == viewer.active_graph().is_some();
                    self.push_action_if(
                        ui.selectable_label(is_shown, name).clicked() && !is_shown,
                        Action::SwitchMode,
                    );
                }
                ui.weak("Tab");
            });
        }
    }

    fn push_action_if(&mut self, condition: bool, action: Action) {
        self.actions.extend(condition.then_some(action));
    }
}
