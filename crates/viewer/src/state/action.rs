//! User actions and startup options.

use std::path::PathBuf;
use std::str::FromStr;

use gambol::graph::Transition;
use gambol::motion::{Time, Vec2};
use gambol::picture::ViewAngle;

/// A state change, triggered by a key, a click or a test.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Opens clips, directories and graphs.
    Open(Vec<PathBuf>),
    /// Switches between the clips and the graph, if both are open.
    SwitchMode,
    /// Plays or pauses.
    TogglePlay,
    /// Pauses and moves the playhead by this many frames.
    Step(i32),
    /// Moves the playhead by this many seconds.
    Skip(f64),
    /// Moves the playhead to this time in seconds.
    Seek(f64),
    /// Multiplies the playback speed.
    ScaleSpeed(f64),
    /// Shows or hides an overlay.
    ToggleOverlay(Overlay),

    /// Changes the camera's azimuth (X) and elevation (Y), in radians.
    Orbit(Vec2),
    /// Moves the scene right (X) and down (Y), in units of the viewport height.
    Pan(Vec2),
    /// Multiplies the camera's distance.
    Zoom(f32),
    /// Frames the figure from this view angle.
    SetView(ViewAngle),
    /// Toggles whether the camera follows the figure.
    ToggleFollow,

    /// Filters the clip list to the names that contain all of these words.
    Search(String),
    /// Shows only the clip at this list index.
    ShowClip(usize),
    /// Adds the clip at this list index to the visible clips, or removes it.
    ToggleComparison(usize),
    /// Shows the clip at this offset from the current one in the filtered list.
    Browse(isize),
    /// Sets the layout of the visible clips.
    SetLayout(Layout),
    /// Switches between the original clips and their cleaned versions.
    ToggleCleaned,
    /// Selects a joint of the first clip, or none.
    SelectJoint(Option<usize>),
    /// Starts the loop at the playhead.
    SetLoopStart,
    /// Ends the loop at the playhead.
    SetLoopEnd,
    /// Loops over the whole clip.
    ResetLoop,

    /// Starts a random walk with the next seed.
    Reseed,
    /// Restricts playback to motion that matches a label query. An empty query removes the restriction.
    SetLabelFilter(String),
    /// Sets the number of walkers.
    SetCrowdSize(usize),
    /// Plays one transition in a loop. `None` resumes the walk.
    Preview(Option<Transition>),
    /// Sets the stick input, relative to the camera: X right, Y forward. Length 1 walks, and 2 runs.
    Steer(Vec2),
    /// Steers the character to an `(x, z)` position on the floor.
    SetGoal(Vec2),
    /// Saves the recorded motion. If the file exists, a number is appended to the name.
    Save(PathBuf),
}

/// The arrangement of several visible clips.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// In parallel lanes, level with the first clip.
    #[default]
    SideBySide,
    /// From the same start position, each in its own colour.
    Overlaid,
}

/// A visualisation that can be drawn with the figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlay {
    /// Each joint's name.
    Names,
    /// Each joint's local axes.
    Axes,
    /// The trajectories of the hands, the feet and the selected joint.
    Trails,
    /// Earlier and later poses (onion skinning).
    Ghosts,
    /// A dot on each planted foot.
    Contacts,
    /// Decals at recent foot contacts.
    Footprints,
}

impl Overlay {
    /// Every overlay.
    pub const ALL: [Self; 6] =
        [Self::Names, Self::Axes, Self::Trails, Self::Ghosts, Self::Contacts, Self::Footprints];

    /// The overlay's name on the command line.
    pub fn name(self) -> &'static str {
        ["names", "axes", "trails", "ghosts", "contacts", "footprints"][self as usize]
    }
}

impl FromStr for Overlay {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let matched = Self::ALL.into_iter().find(|overlay| overlay.name().eq_ignore_ascii_case(text.trim()));
        matched.ok_or_else(|| format!("choose from {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// The viewer's startup options.
#[derive(Clone, Debug)]
pub struct ViewerOptions {
    /// Clips, directories and graphs to open.
    pub paths: Vec<PathBuf>,
    /// Options for loading clips.
    pub open_options: gambol::files::OpenOptions,
    /// The time at which to start, paused.
    pub start_time: Option<Time>,
    /// The view angle, or `None` for the default.
    pub view: Option<ViewAngle>,
    /// The enabled overlays.
    pub overlays: Vec<Overlay>,
    /// The arrangement of several visible clips.
    pub layout: Layout,
    /// The name of a joint to select.
    pub joint: Option<String>,
    /// The seed of a graph's walk.
    pub seed: u64,
    /// The label query that restricts the walk. Empty for no restriction.
    pub label: String,
    /// The number of walkers.
    pub walker_count: usize,
    /// Secondary motion to simulate on the first clip, or on a graph's lead walker.
    pub scene: Option<gambol::dynamics::Scene>,
}

impl Default for ViewerOptions {
    fn default() -> Self {
        Self {
            paths: Vec::new(),
            open_options: gambol::files::OpenOptions::default(),
            start_time: None,
            view: None,
            overlays: vec![Overlay::Footprints],
            layout: Layout::default(),
            joint: None,
            seed: 0,
            label: String::new(),
            walker_count: 1,
            scene: None,
        }
    }
}
