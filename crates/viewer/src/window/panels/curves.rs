//! The plot of the selected joint's curves, under the timeline's lanes.

use gambol::motion::Vec3;
use kiss3d::egui::{Align2, Button, Pos2, Rect, Stroke, Ui, pos2, remap, vec2};

use super::lanes::Lanes;
use super::{Panels, style};
use crate::state::analysis::JointCurves;
use crate::state::stage::AXIS_COLOURS;

/// In logical points.
pub const HEIGHT: f32 = 108.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlotKind {
    Rotation,
    Position,
}

impl Panels {
    pub(super) fn show_curves(
        &mut self,
        ui: &mut Ui,
        lanes: &Lanes,
        joint_curves: &JointCurves,
        frame: usize,
    ) {
        let corner = pos2(ui.max_rect().left(), lanes.top + 6.0);
        for (row, (plot, name)) in
            [(PlotKind::Rotation, "rotation"), (PlotKind::Position, "position")].into_iter().enumerate()
        {
            let button_rect = Rect::from_min_size(corner + vec2(0.0, 22.0 * row as f32), vec2(76.0, 19.0));
            if ui.put(button_rect, Button::new(name).selected(self.plot == plot)).clicked() {
                self.plot = plot;
            }
        }
        let (values, unit, digits) = match self.plot {
            PlotKind::Rotation => (&joint_curves.rotation, "°", 1),
            PlotKind::Position => (&joint_curves.position, " m", 3),
        };
        let (min, max) =
            values.iter().fold((f32::MAX, f32::MIN), |(a, b), v| (a.min(v.min()), b.max(v.max())));
        let value_to_y =
            |value: f32| remap(value, min - 1e-3..=max + 1e-3, lanes.area.bottom() - 6.0..=lanes.top + 6.0);
        lanes.painter.hline(lanes.area.x_range(), lanes.top, (1.0, style::SEPARATOR));
        let current_value = values.get(frame).or(values.last()).copied().unwrap_or_default();
        for (axis, colour) in AXIS_COLOURS.map(style::to_color32).into_iter().enumerate() {
            let points = decimate_min_max(values, axis, lanes.area.width() as usize);
            let points: Vec<Pos2> = points
                .map(|(frame, value)| pos2(lanes.frame_to_x(frame as f32), value_to_y(value)))
                .collect();
            lanes.painter.line(points, Stroke::new(1.4, colour));
            let text = format!("{}  {:.digits$}{unit}", ["X", "Y", "Z"][axis], current_value[axis]);
            let text_position = corner + vec2(2.0, 50.0 + 15.0 * axis as f32);
            lanes.painter.text(text_position, Align2::LEFT_TOP, text, style::small_font(), colour);
        }
    }
}

/// Min-max decimation: returns each column's extrema in frame order, which preserves spikes in a long clip.
fn decimate_min_max(values: &[Vec3], axis: usize, column_count: usize) -> impl Iterator<Item = (usize, f32)> {
    let chunk_size = values.len().div_ceil(column_count.max(1)).max(1);
    values.chunks(chunk_size).enumerate().flat_map(move |(column, chunk)| {
        let compare_values = |a: &usize, b: &usize| chunk[*a][axis].total_cmp(&chunk[*b][axis]);
        let [low, high] = [(0..chunk.len()).min_by(compare_values), (0..chunk.len()).max_by(compare_values)]
            .map(|index| index.unwrap_or(0));
        let indices = [low.min(high), low.max(high)].into_iter().take(1 + usize::from(low != high));
        indices.map(move |index| (column * chunk_size + index, chunk[index][axis]))
    })
}
