//! The key bindings that the sidebar lists.

use kiss3d::event::Key;

use crate::Overlay;

pub type KeyHelp = &'static [(&'static str, &'static str)];

pub const CAMERA_HELP: KeyHelp = &[
    ("Drag", "orbit"),
    ("Shift drag", "pan"),
    ("Wheel", "zoom"),
    ("1  3  7", "front, side, top"),
    ("0", "frame the figure"),
];
pub const PLAYBACK_HELP: KeyHelp = &[
    ("Space  K", "play, pause"),
    ("Left  Right", "step a frame"),
    ("J  L", "skip a second"),
    ("[  ]", "slower, faster"),
];
pub const CLIP_HELP: KeyHelp = &[
    ("Home  End", "first, last frame"),
    ("I  O  U", "loop in, out, undo"),
    ("Up  Down", "other clips"),
    ("Ctrl click", "add a clip"),
    ("V", "abreast, overlaid"),
    ("C", "cleaned version"),
    ("Click", "select a joint"),
];
pub const GRAPH_HELP: KeyHelp = &[
    ("W A S D", "steer; Shift runs"),
    ("Click", "go there"),
    ("R", "new random walk"),
    ("+  -", "crowd"),
    ("Ctrl S", "save what played"),
    ("Esc", "end a preview"),
];

/// Each overlay's key and its label in the panel.
pub const OVERLAY_BINDINGS: [(Key, Overlay, &str); 6] = [
    (Key::N, Overlay::Names, "Joint names"),
    (Key::X, Overlay::Axes, "Joint axes"),
    (Key::T, Overlay::Trails, "Trails"),
    (Key::G, Overlay::Ghosts, "Ghost poses"),
    (Key::B, Overlay::Contacts, "Contacts"),
    (Key::P, Overlay::Footprints, "Footprints"),
];
