//! The theme's colours, and widgets common to the panels.

use gambol::edit::check::ArtifactKind;
use gambol::picture::Colour;
use kiss3d::egui::{Color32, Context, FontId, RichText, Stroke, Theme, Ui, vec2};

pub const PANEL: Color32 = Color32::from_rgb(0x22, 0x26, 0x2f);
pub const INSET: Color32 = Color32::from_rgb(0x17, 0x1a, 0x21);
pub const SEPARATOR: Color32 = Color32::from_rgb(0x35, 0x3b, 0x48);
pub const TEXT: Color32 = Color32::from_rgb(0xdd, 0xe1, 0xe9);
pub const WEAK_TEXT: Color32 = Color32::from_rgb(0x93, 0x9c, 0xad);
pub const BLUE: Color32 = Color32::from_rgb(0x3b, 0x97, 0xd9);
pub const ORANGE: Color32 = Color32::from_rgb(0xf5, 0x8f, 0x3c);
pub const RED: Color32 = Color32::from_rgb(0xf0, 0x52, 0x5c);

pub fn apply_theme(context: &Context) {
    context.set_theme(Theme::Dark);
    context.global_style_mut(|style| {
        style.animation_time = 0.0;
        style.interaction.selectable_labels = false;
        style.spacing.item_spacing = vec2(6.0, 5.0);
        style.spacing.button_padding = vec2(7.0, 2.0);
        let visuals = &mut style.visuals;
        (visuals.extreme_bg_color, visuals.window_fill, visuals.weak_text_color) =
            (INSET, PANEL, Some(WEAK_TEXT));
        visuals.selection.bg_fill = Color32::from_rgb(0x2b, 0x66, 0x96);
        visuals.selection.stroke.color = Color32::WHITE;
        let widgets = &mut visuals.widgets;
        widgets.noninteractive.bg_stroke = Stroke::new(1.0, SEPARATOR);
        (widgets.noninteractive.fg_stroke.color, widgets.inactive.fg_stroke.color) = (TEXT, TEXT);
        (widgets.inactive.bg_fill, widgets.inactive.weak_bg_fill) = (SEPARATOR, SEPARATOR);
    });
}

pub fn to_color32(Colour { rgb: [red, green, blue], .. }: Colour) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

/// Returns red for glitches, and yellow for foot artifacts and all others.
pub fn get_artifact_colour(kind: ArtifactKind) -> Color32 {
    if kind <= ArtifactKind::Cut { RED } else { Color32::from_rgb(0xe3, 0xbf, 0x45) }
}

pub fn small_font() -> FontId {
    FontId::proportional(11.0)
}

pub fn show_heading(ui: &mut Ui, text: &str) {
    ui.label(
        RichText::new(text.to_uppercase()).font(small_font()).color(WEAK_TEXT).extra_letter_spacing(1.0),
    );
}

/// Shows a heading with space above it.
pub fn start_section(ui: &mut Ui, text: &str) {
    ui.add_space(10.0);
    show_heading(ui, text);
}
