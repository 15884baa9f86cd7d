//! The clip list, and the details of the first visible clip.

use gambol::edit::check::Artifact;
use gambol::motion::Skeleton;
use kiss3d::egui::{Button, ComboBox, Frame, Panel, RichText, ScrollArea, TextEdit, Ui, vec2};
use kiss3d::event::Modifiers;

use super::{Panels, style};
use crate::state::analysis::AnalysedClip;
use crate::state::clips::ClipPlayer;
use crate::{Action, Layout};

const ROW_HEIGHT: f32 = 19.0;

impl Panels {
    pub(super) fn show_clip_list(&mut self, ui: &mut Ui, clips: &ClipPlayer) {
        if let Some(first) = clips.first() {
            let height = (ui.available_height() * 0.42).min(330.0);
            let details_panel =
                Panel::bottom("details").frame(Frame::NONE).resizable(false).exact_size(height);
            details_panel.show(ui, |ui| self.show_details(ui, clips, first));
        }
        style::show_heading(ui, &format!("Clips  {} of {}", clips.matches.len(), clips.files.len()));
        let mut query = clips.query.clone();
        let search =
            ui.add(TextEdit::singleline(&mut query).hint_text("Search").desired_width(f32::INFINITY));
        self.push_action_if(search.changed(), Action::Search(query));

        ui.spacing_mut().item_spacing.y = 1.0;
        let mut area = ScrollArea::vertical().id_salt("list").auto_shrink(false);
        let current_row = clips
            .matches
            .iter()
            .position(|&index| clips.requested_paths.first() == Some(&clips.files[index].path));
        if let Some(row) = current_row.filter(|_| self.scrolled_row != current_row) {
            area = area.vertical_scroll_offset(
                (row as f32 * (ROW_HEIGHT + 1.0) - ui.available_height() / 2.0).max(0.0),
            );
        }
        self.scrolled_row = current_row;
        area.show_rows(ui, ROW_HEIGHT, clips.matches.len(), |ui, rows| {
            for row in rows {
                let (index, file) = (clips.matches[row], &clips.files[clips.matches[row]]);
                if show_list_row(
                    ui,
                    file.relative_path.to_string_lossy().as_ref().into(),
                    clips.requested_paths.contains(&file.path),
                ) {
                    let is_multi_select = self.modifiers.intersects(Modifiers::Control | Modifiers::Shift);
                    self.actions.push(if is_multi_select {
                        Action::ToggleComparison(index)
                    } else {
                        Action::ShowClip(index)
                    });
                    // Prevent the list from scrolling under the pointer.
                    self.scrolled_row = if is_multi_select { current_row } else { Some(row) };
                }
            }
        });
    }

    fn show_details(&mut self, ui: &mut Ui, clips: &ClipPlayer, first: &AnalysedClip) {
        let (take, skeleton) = (first.take(), first.take().clip.skeleton());
        style::start_section(ui, "Clip");
        ui.weak(format!(
            "{} frames at {} fps",
            take.clip.frame_count(),
            (take.clip.frame_rate() * 100.0).round() / 100.0
        ));
        ui.weak(format!("Unit {}, {} up, body {:.2} m", take.space.unit, take.space.up, take.rig.height));
        ui.horizontal(|ui| {
            self.push_action_if(
                ui.add(Button::new("Cleaned").selected(clips.is_showing_cleaned)).clicked(),
                Action::ToggleCleaned,
            );
            if clips.visible.len() > 1 {
                let is_overlaid = clips.layout == Layout::Overlaid;
                let other_layout = if is_overlaid { Layout::SideBySide } else { Layout::Overlaid };
                self.push_action_if(
                    ui.add(Button::new("Overlaid").selected(is_overlaid)).clicked(),
                    Action::SetLayout(other_layout),
                );
            }
        });
        let selected = clips.curves.as_ref().map(|curves| curves.joint);
        let combo_box = ComboBox::from_id_salt("joint").width(ui.available_width()).truncate();
        combo_box.selected_text(selected.map_or("Select a joint", |joint| skeleton.name(joint))).show_ui(
            ui,
            |ui| {
                self.push_action_if(
                    ui.selectable_label(selected.is_none(), "None").clicked(),
                    Action::SelectJoint(None),
                );
                for joint in (0..skeleton.joint_count()).filter(|&joint| !skeleton.is_end(joint)) {
                    let row = ui.selectable_label(selected == Some(joint), skeleton.name(joint));
                    self.push_action_if(row.clicked(), Action::SelectJoint(Some(joint)));
                }
            },
        );

        let artifacts = &first.report.artifacts;
        style::start_section(ui, &format!("Faults  {}", artifacts.len()));
        ui.spacing_mut().item_spacing.y = 1.0;
        ScrollArea::vertical().id_salt("faults").auto_shrink(false).show_rows(
            ui,
            ROW_HEIGHT,
            artifacts.len(),
            |ui, rows| {
                for artifact in &artifacts[rows] {
                    let text = RichText::new(describe_artifact(artifact, skeleton))
                        .size(12.0)
                        .color(style::get_artifact_colour(artifact.kind));
                    if show_list_row(
                        ui,
                        text,
                        !is_persistent(artifact, take.clip.frame_count())
                            && artifact.frames.contains(&clips.frame()),
                    ) {
                        let seconds = artifact.frames.start as f64 / clips.frame_rate();
                        self.actions.extend([
                            Action::Seek(seconds),
                            Action::Step(0),
                            Action::SelectJoint(artifact.joint),
                        ]);
                    }
                }
            },
        );
    }
}

/// Shows a selectable row. Returns whether it was clicked.
fn show_list_row(ui: &mut Ui, text: RichText, is_selected: bool) -> bool {
    let row = Button::selectable(is_selected, text).right_text("").truncate();
    ui.add(row.min_size(vec2(ui.available_width(), ROW_HEIGHT))).clicked()
}

/// Whether `artifact` spans more than half of its clip, as jitter does, instead of being a single event.
pub fn is_persistent(artifact: &Artifact, frame_count: usize) -> bool {
    artifact.frames.len() > frame_count / 2
}

pub fn describe_artifact(artifact: &Artifact, skeleton: &Skeleton) -> String {
    let joint = artifact.joint.map_or_default(|joint| format!(", {}", skeleton.name(joint)));
    format!("{}: {} {}{joint}", artifact.frames.start, artifact.kind.name(), artifact.magnitude)
}
