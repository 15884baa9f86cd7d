//! The timeline's lanes: rows of bars over a common frame axis, with a ruler and a playhead.

use std::ops::Range;

use gambol::motion::{Contacts, Rig};
use gambol::picture::ColourScheme;
use kiss3d::egui::{Align2, Color32, Painter, Rect, Ui, pos2};

use super::style;

/// Sizes in logical points.
pub const RULER_HEIGHT: f32 = 20.0;
pub const LANE_HEIGHT: f32 = 15.0;
const NAME_COLUMN_WIDTH: f32 = 88.0;

/// Lanes with a common frame axis.
pub struct Lanes {
    pub painter: Painter,
    pub area: Rect,
    /// The frames at the left and right edges.
    frame_range: [f32; 2],
    /// The top of the next lane.
    pub top: f32,
}

impl Lanes {
    pub fn new(ui: &Ui, frame_range: [f32; 2]) -> Self {
        let mut area = ui.available_rect_before_wrap();
        area.min.x += NAME_COLUMN_WIDTH;
        ui.painter().rect_filled(area, 3, style::INSET);
        Self { painter: ui.painter().clone(), area, frame_range, top: area.top() + RULER_HEIGHT }
    }

    pub fn frame_to_x(&self, frame: f32) -> f32 {
        let fraction = (frame - self.frame_range[0]) / (self.frame_range[1] - self.frame_range[0]).max(1.0);
        self.area.left() + self.area.width() * fraction.clamp(0.0, 1.0)
    }

    pub fn x_to_frame(&self, x: f32) -> f32 {
        self.frame_range[0]
            + (x - self.area.left()) / self.area.width() * (self.frame_range[1] - self.frame_range[0])
    }

    pub fn draw_ruler(&self) {
        let min_step = (self.frame_range[1] * 60.0 / self.area.width().max(60.0)).max(1.0);
        let power = 10_f32.powf(min_step.log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|candidate| candidate * power)
            .into_iter()
            .find(|&candidate| candidate >= min_step)
            .unwrap_or(min_step);
        for frame in (0..self.frame_range[1] as usize).step_by(step.round() as usize) {
            let x = self.frame_to_x(frame as f32);
            self.painter.vline(x, self.area.y_range(), (1.0, style::PANEL));
            let painter = self.painter.with_clip_rect(self.area);
            painter.text(
                pos2(x + 4.0, self.area.top() + 3.0),
                Align2::LEFT_TOP,
                frame,
                style::small_font(),
                style::WEAK_TEXT,
            );
        }
    }

    pub fn draw_lane(&mut self, name: &str, bars: impl IntoIterator<Item = (Range<usize>, Color32)>) {
        let (left, centre_y) = (self.area.left() - NAME_COLUMN_WIDTH, self.top + LANE_HEIGHT / 2.0 - 2.0);
        self.painter.text(
            pos2(left, centre_y),
            Align2::LEFT_CENTER,
            name,
            style::small_font(),
            style::WEAK_TEXT,
        );
        for (frames, colour) in bars {
            let [from, to] = [frames.start, frames.end].map(|frame| self.frame_to_x(frame as f32 - 0.5));
            if to > self.area.left() && from < self.area.right() {
                let bar = Rect::from_x_y_ranges(from..=to.max(from + 2.0), centre_y - 5.0..=centre_y + 5.0);
                self.painter.rect_filled(bar, 2, colour);
            }
        }
        self.top += LANE_HEIGHT;
    }

    pub fn draw_contact_lanes(&mut self, rig: &Rig, contacts: &Contacts) {
        for (foot, leg) in rig.legs().enumerate() {
            let colour = style::to_color32(ColourScheme::default().limb_colour(leg.side));
            self.draw_lane(
                &leg.label().replace('_', " "),
                contacts.stances(foot).into_iter().map(|stance| (stance, colour)),
            );
        }
    }

    pub fn draw_playhead(&self, frame: f32) {
        self.painter.vline(self.frame_to_x(frame), self.area.y_range(), (2.0, Color32::WHITE));
        self.painter.circle_filled(pos2(self.frame_to_x(frame), self.area.top() + 1.0), 4.0, Color32::WHITE);
    }
}
