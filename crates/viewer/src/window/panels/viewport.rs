//! Mouse input in the viewport, and the text overlaid on it.

use gambol::motion::{Vec2, Vec3};
use kiss3d::egui::{Align2, Color32, Event, FontId, Painter, PointerButton, Pos2, Rect, Sense, Ui, vec2};
use kiss3d::event::Modifiers;

use super::{Panels, style};
use crate::state::stage::{HIGHLIGHT_COLOUR, get_clip_colour};
use crate::{Action, Overlay, Viewer};

/// Radians of orbit per viewport height of drag.
const ORBIT_SENSITIVITY: f32 = 4.0;
/// The maximum distance from a click to the joint that it selects, in logical points.
const PICK_RADIUS: f32 = 28.0;

fn project_to_screen(viewer: &Viewer, rect: Rect, point: Vec3) -> Option<Pos2> {
    let position = viewer.orbit.compute_projection(rect.aspect_ratio()).project(point)?;
    Some(rect.center() + vec2(position.x, position.y) * rect.height())
}

/// Returns the index and screen position of each joint of the first figure that is in front of the eye.
fn project_joints(viewer: &Viewer, rect: Rect) -> Vec<(usize, Pos2)> {
    let Some(first) = viewer.collect_figures().into_iter().next() else { return Vec::new() };
    let joints = first
        .compute_world_transforms(0.0)
        .into_iter()
        .enumerate()
        .filter(|&(joint, _)| !first.clip.skeleton().is_end(joint));
    joints
        .filter_map(|(joint, world)| Some((joint, project_to_screen(viewer, rect, world.position)?)))
        .collect()
}

impl Panels {
    pub(super) fn show_viewport(&mut self, ui: &mut Ui, viewer: &Viewer) -> Rect {
        let (rect, response) =
            ui.allocate_exact_size(ui.available_size().max(vec2(1.0, 1.0)), Sense::click_and_drag());
        let to_viewport_units = |points: kiss3d::egui::Vec2| Vec2::new(points.x, points.y) / rect.height();
        let drag = to_viewport_units(response.drag_delta());
        if response.dragged() {
            self.actions.push(match self.modifiers {
                _ if response.dragged_by(PointerButton::Secondary) => Action::Pan(drag),
                Modifiers::Shift => Action::Pan(drag),
                Modifiers::Control => Action::Zoom((3.0 * drag.y).exp()),
                _ => Action::Orbit(Vec2::new(-drag.x, drag.y) * ORBIT_SENSITIVITY),
            });
        }
        let get_wheel_delta =
            |event: &Event| if let Event::MouseWheel { delta, .. } = event { delta.y } else { 0.0 };
        let wheel: f32 = ui.input(|input| input.events.iter().map(get_wheel_delta).sum());
        self.push_action_if(response.hovered() && wheel != 0.0, Action::Zoom((-0.012 * wheel).exp()));

        match response.interact_pointer_pos().filter(|_| response.clicked()) {
            Some(pointer) if viewer.active_graph().is_some() => {
                let floor = viewer
                    .orbit
                    .compute_projection(rect.aspect_ratio())
                    .raycast_floor(to_viewport_units(pointer - rect.center()));
                self.actions.extend(floor.map(Action::SetGoal));
            }
            Some(pointer) => {
                let distances = project_joints(viewer, rect)
                    .into_iter()
                    .map(|(joint, position)| (joint, position.distance(pointer)));
                let nearest = distances
                    .filter(|&(_, distance)| distance < PICK_RADIUS)
                    .min_by(|a, b| a.1.total_cmp(&b.1));
                self.actions.push(Action::SelectJoint(nearest.map(|(joint, _)| joint)));
            }
            None => {}
        }
        rect
    }
}

/// Draws `text` on a rounded rectangle, and returns the rectangle.
fn draw_label(
    painter: &Painter,
    position: Pos2,
    anchor: Align2,
    text: String,
    (text_colour, background): (Color32, Color32),
) -> Rect {
    let text =
        painter.layout(text, FontId::proportional(13.0), text_colour, painter.clip_rect().width() - 48.0);
    let label_rect = anchor.anchor_size(position, text.size() + vec2(18.0, 10.0));
    painter.rect_filled(label_rect, 5, background);
    painter.galley(label_rect.min + vec2(9.0, 5.0), text, text_colour);
    label_rect
}

pub fn draw_annotations(ui: &Ui, rect: Rect, viewer: &Viewer) {
    let (painter, clips) = (ui.painter().with_clip_rect(rect), &viewer.clips);
    draw_joint_names(&painter, rect, viewer);

    let mut corner = rect.left_top() + vec2(12.0, 12.0);
    let mut draw_caption = |text: String, text_colour: Color32| {
        corner.y =
            draw_label(&painter, corner, Align2::LEFT_TOP, text, (text_colour, style::PANEL)).bottom() + 4.0;
    };
    if let Some(graph_player) = viewer.active_graph() {
        draw_caption(format!("{}: {}", graph_player.name, graph_player.status()), style::TEXT);
    }
    for (index, visible_clip) in clips.visible.iter().enumerate().filter(|_| viewer.active_graph().is_none())
    {
        let version =
            if clips.is_showing_cleaned && visible_clip.cleaned.is_some() { ", cleaned" } else { "" };
        draw_caption(format!("{}{version}", visible_clip.name), style::to_color32(get_clip_colour(index)));
    }
    if viewer.is_loading() {
        draw_caption("Loading…".to_owned(), style::WEAK_TEXT);
    } else if viewer.active_graph().is_none() && clips.visible.is_empty() {
        let hint = "Drop clips, directories or a graph here".to_owned();
        draw_label(&painter, rect.center(), Align2::CENTER_CENTER, hint, (style::TEXT, style::PANEL));
    }

    let mut corner = rect.center_bottom() - vec2(0.0, 12.0);
    for notice in viewer.notices.iter().rev() {
        let background = if notice.is_error { Color32::from_rgb(0xb3, 0x26, 0x32) } else { style::PANEL };
        corner.y = draw_label(
            &painter,
            corner,
            Align2::CENTER_BOTTOM,
            notice.text.clone(),
            (Color32::WHITE, background),
        )
        .top()
            - 4.0;
    }
}

/// Marks the selected joint, and draws every joint name that fits without overlap. More fit when zoomed in.
fn draw_joint_names(painter: &Painter, rect: Rect, viewer: &Viewer) {
    let Some(first) = viewer.collect_figures().into_iter().next() else { return };
    let mut joints = project_joints(viewer, rect);
    joints.retain(|&(joint, _)| {
        viewer.overlays.contains(&Overlay::Names) || first.selected_joint == Some(joint)
    });
    joints.sort_by_key(|&(joint, _)| first.selected_joint != Some(joint));
    let get_style = |joint| {
        if first.selected_joint == Some(joint) {
            (5.0, style::to_color32(HIGHLIGHT_COLOUR))
        } else {
            (2.5, style::PANEL)
        }
    };
    for &(joint, position) in &joints {
        painter.circle(position, get_style(joint).0, get_style(joint).1, (1.0, Color32::WHITE));
    }
    let mut occupied: Vec<Rect> = Vec::new();
    for (joint, position) in joints {
        let text = painter.layout_no_wrap(
            first.clip.skeleton().name(joint).to_owned(),
            style::small_font(),
            Color32::WHITE,
        );
        let sides = [(Align2::LEFT_CENTER, 9.0), (Align2::RIGHT_CENTER, -9.0)];
        let mut candidates = sides
            .into_iter()
            .map(|(side, gap)| side.anchor_size(position + vec2(gap, 0.0), text.size() + vec2(8.0, 2.0)));
        if let Some(label_rect) =
            candidates.find(|label_rect| occupied.iter().all(|other| !other.intersects(*label_rect)))
        {
            painter.rect_filled(label_rect, 3, get_style(joint).1);
            painter.galley(label_rect.min + vec2(4.0, 1.0), text, Color32::WHITE);
            occupied.push(label_rect);
        }
    }
}
