//! The overlay toggles and the key help.

use kiss3d::egui::{Align, Align2, Layout, ScrollArea, Sense, Ui, vec2};

use super::{Panels, style};
use crate::window::key_help;
use crate::{Action, Viewer};

impl Panels {
    pub(super) fn show_sidebar(&mut self, ui: &mut Ui, viewer: &Viewer) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            style::show_heading(ui, "Show");
            for (key, overlay, name) in key_help::OVERLAY_BINDINGS {
                let is_enabled = viewer.overlays.contains(&overlay);
                self.push_action_if(
                    show_checkbox(ui, name, &format!("{key:?}"), is_enabled),
                    Action::ToggleOverlay(overlay),
                );
            }
            self.push_action_if(
                show_checkbox(ui, "Follow the figure", "F", viewer.orbit.is_following),
                Action::ToggleFollow,
            );

            let mode_help = if viewer.active_graph().is_some() {
                ("Graph", key_help::GRAPH_HELP)
            } else {
                ("Clips", key_help::CLIP_HELP)
            };
            let window_help: key_help::KeyHelp = &[("H", "hide the panels"), ("Ctrl Q", "quit")];
            for (name, help) in [
                ("Play", key_help::PLAYBACK_HELP),
                mode_help,
                ("Camera", key_help::CAMERA_HELP),
                ("Window", window_help),
            ] {
                style::start_section(ui, name);
                for (key, description) in help {
                    let (row, _) = ui.allocate_exact_size(vec2(ui.available_width(), 14.0), Sense::hover());
                    let font = kiss3d::egui::FontId::proportional(12.0);
                    ui.painter().text(row.left_center(), Align2::LEFT_CENTER, key, font.clone(), style::TEXT);
                    ui.painter().text(
                        row.right_center(),
                        Align2::RIGHT_CENTER,
                        description,
                        font,
                        style::WEAK_TEXT,
                    );
                }
            }
        });
    }
}

/// Shows a checkbox with its shortcut key. Returns whether it was clicked.
fn show_checkbox(ui: &mut Ui, name: &str, key: &str, mut is_enabled: bool) -> bool {
    let row = ui.horizontal(|ui| {
        let is_clicked = ui.checkbox(&mut is_enabled, name).clicked();
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.weak(key));
        is_clicked
    });
    row.inner
}
