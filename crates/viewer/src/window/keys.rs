//! Maps keyboard input to actions.

use gambol::motion::Vec2;
use gambol::picture::ViewAngle;
use kiss3d::event::{Action as Press, Key, Modifiers};
use kiss3d::window::Window;

use super::key_help::OVERLAY_BINDINGS;
use super::panels::Panels;
use crate::{Action, Layout, Viewer};

/// Returns the action that is bound to `key`, if any.
pub fn map_key_to_action(
    key: Key,
    modifiers: Modifiers,
    viewer: &Viewer,
    panels: &mut Panels,
) -> Option<Action> {
    let is_shifted = modifiers.contains(Modifiers::Shift);
    let is_command = modifiers.intersects(Modifiers::Control | Modifiers::Super);
    let set_view = |azimuth: f32, elevation| {
        Action::SetView(ViewAngle {
            azimuth_degrees: if is_command { azimuth - 180.0 } else { azimuth },
            elevation_degrees: elevation,
        })
    };
    let walker_count = viewer.active_graph().map_or(1, |graph_player| graph_player.walker_count());
    Some(match key {
        Key::Key1 | Key::Numpad1 => set_view(0.0, 4.0),
        Key::Key3 | Key::Numpad3 => set_view(90.0, 4.0),
        Key::Key7 | Key::Numpad7 => set_view(180.0, 90.0),
        Key::S if is_command => Action::Save(panels.save_path.trim().into()),
        _ if is_command => return None,
        Key::Key0 | Key::Numpad0 | Key::Decimal => Action::SetView(ViewAngle::default()),
        Key::Space | Key::K => Action::TogglePlay,
        Key::Left if is_shifted => Action::Seek(0.0),
        Key::Right if is_shifted => Action::Seek(f64::MAX),
        Key::Home => Action::Seek(0.0),
        Key::End => Action::Seek(f64::MAX),
        Key::Left | Key::Comma => Action::Step(-1),
        Key::Right | Key::Period => Action::Step(1),
        Key::J => Action::Skip(-1.0),
        Key::L => Action::Skip(1.0),
        Key::LBracket => Action::ScaleSpeed(0.5),
        Key::RBracket => Action::ScaleSpeed(2.0),
        Key::I => Action::SetLoopStart,
        Key::O => Action::SetLoopEnd,
        Key::U => Action::ResetLoop,
        Key::Up | Key::PageUp => Action::Browse(-1),
        Key::Down | Key::PageDown => Action::Browse(1),
        Key::V if viewer.clips.layout == Layout::Overlaid => Action::SetLayout(Layout::SideBySide),
        Key::V => Action::SetLayout(Layout::Overlaid),
        Key::C => Action::ToggleCleaned,
        Key::F => Action::ToggleFollow,
        Key::R => Action::Reseed,
        Key::Equals | Key::Add => Action::SetCrowdSize(walker_count * 2),
        Key::Minus | Key::Subtract => Action::SetCrowdSize(walker_count / 2),
        Key::Escape if viewer.active_graph().is_some() => Action::Preview(None),
        Key::Escape => Action::SelectJoint(None),
        Key::Tab => Action::SwitchMode,
        Key::H => {
            panels.are_hidden = !panels.are_hidden;
            return None;
        }
        _ => Action::ToggleOverlay(OVERLAY_BINDINGS.iter().find(|(bound_key, ..)| *bound_key == key)?.1),
    })
}

/// Whether `key` auto-repeats while it is held.
pub fn is_repeatable(key: Key) -> bool {
    matches!(key, Key::Left | Key::Right | Key::Comma | Key::Period | Key::J | Key::L | Key::Up | Key::Down)
}

/// Reads the modifiers that are pressed.
pub fn read_modifiers(window: &Window) -> Modifiers {
    let is_any_down = |keys: &[Key]| keys.iter().any(|&key| window.get_key(key) == Press::Press);
    let mut modifiers = Modifiers::empty();
    modifiers.set(Modifiers::Shift, is_any_down(&[Key::LShift, Key::RShift]));
    modifiers.set(Modifiers::Control, is_any_down(&[Key::LControl, Key::RControl, Key::LWin, Key::RWin]));
    modifiers
}

/// Reads W, A, S and D as the stick input of [`Action::Steer`].
pub fn read_stick(window: &Window, ignored: Option<Key>) -> Vec2 {
    let get_key_value = |key| f32::from(window.get_key(key) == Press::Press && Some(key) != ignored);
    let direction = Vec2::new(
        get_key_value(Key::D) - get_key_value(Key::A),
        get_key_value(Key::W) - get_key_value(Key::S),
    );
    let direction = direction.try_normalize(0.1).unwrap_or_default();
    if read_modifiers(window).contains(Modifiers::Shift) { 2.0 * direction } else { direction }
}
