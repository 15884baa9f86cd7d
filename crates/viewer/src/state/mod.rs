//! The viewer's state and its transitions, independent of the window.

mod action;
pub mod analysis;
pub mod clips;
mod effects;
mod file_stamp;
pub mod graph_player;
mod loading;
pub mod notice;
pub mod orbit;
pub mod stage;
#[cfg(test)]
mod tests;

use gambol::picture::ViewAngle;

pub use self::action::{Action, Layout, Overlay, ViewerOptions};
use self::clips::ClipPlayer;
use self::effects::{Playback, SecondaryMotion};
use self::graph_player::GraphPlayer;
pub use self::graph_player::MAX_WALKER_COUNT;
use self::loading::Loader;
use self::notice::{Notice, ViewerResult};
use self::orbit::OrbitCamera;

/// How long a notice that is not an error is shown.
const NOTICE_SECONDS: f64 = 6.0;
const MAX_NOTICE_COUNT: usize = 4;

/// The open clips and graph, with the playback, camera and overlay state.
pub struct Viewer {
    pub(crate) clips: ClipPlayer,
    pub(crate) graph_player: Option<GraphPlayer>,
    /// Whether the graph is shown instead of the clips.
    is_graph_active: bool,
    pub(crate) is_playing: bool,
    pub(crate) speed: f64,
    pub(crate) orbit: OrbitCamera,
    pub(crate) overlays: Vec<Overlay>,
    pub(crate) notices: Vec<Notice>,
    effects: SecondaryMotion,
    loader: Loader,
    /// The startup options. One-shot options are consumed when the first file has loaded.
    options: ViewerOptions,
}

impl Viewer {
    /// Creates a viewer and starts loading `options.paths` in the background.
    pub fn new(options: ViewerOptions) -> Self {
        let mut viewer = Self {
            clips: ClipPlayer::new(options.layout),
            graph_player: None,
            is_graph_active: false,
            is_playing: options.start_time.is_none(),
            speed: 1.0,
            orbit: OrbitCamera::default(),
            overlays: options.overlays.clone(),
            notices: Vec::new(),
            effects: SecondaryMotion::new(options.scene.clone()),
            loader: Loader::default(),
            options,
        };
        viewer.open_paths(viewer.options.paths.clone());
        viewer
    }

    /// The graph player, if the graph is shown.
    pub(crate) fn active_graph(&self) -> Option<&GraphPlayer> {
        self.graph_player.as_ref().filter(|_| self.is_graph_active)
    }

    /// The errors that the window shows.
    pub fn errors(&self) -> impl Iterator<Item = &str> {
        self.notices.iter().filter(|notice| notice.is_error).map(|notice| notice.text.as_str())
    }

    /// Applies `action`. An error becomes a notice.
    pub fn apply(&mut self, action: Action) {
        if matches!(action, Action::SetLabelFilter(_) | Action::Save(_)) {
            self.notices.clear();
        }
        let result = self.try_apply(action);
        self.report_error(result);
        self.update_camera();
        self.update_simulation(0.0);
    }

    fn try_apply(&mut self, action: Action) -> ViewerResult {
        match action {
            Action::Open(paths) => self.open_paths(paths),
            Action::SwitchMode if self.graph_player.is_some() && !self.clips.files.is_empty() => {
                self.is_graph_active = !self.is_graph_active;
                self.reset_camera(None);
            }
            Action::TogglePlay => self.is_playing = !self.is_playing,
            Action::ScaleSpeed(factor) => self.speed = (self.speed * factor).clamp(1.0 / 16.0, 8.0),
            Action::ToggleOverlay(overlay) if self.overlays.contains(&overlay) => {
                self.overlays.retain(|&enabled| enabled != overlay);
            }
            Action::ToggleOverlay(overlay) => self.overlays.push(overlay),
            Action::Orbit(delta) => self.orbit.rotate(delta),
            Action::Pan(delta) => self.orbit.pan(delta),
            Action::Zoom(factor) => self.orbit.zoom(factor),
            Action::SetView(view) => self.reset_camera(Some(view)),
            Action::ToggleFollow => self.orbit.is_following = !self.orbit.is_following,
            _ => {
                self.is_playing &= !matches!(action, Action::Step(_));
                return if self.is_graph_active {
                    self.apply_to_graph(action)
                } else {
                    self.apply_to_clips(action)
                };
            }
        }
        Ok(())
    }

    fn apply_to_clips(&mut self, action: Action) -> ViewerResult {
        let clips = &mut self.clips;
        match action {
            Action::Step(frame_count) => {
                clips.seek((clips.frame() as f64 + f64::from(frame_count)) / clips.frame_rate())
            }
            Action::Skip(seconds) => clips.seek(clips.seconds + seconds),
            Action::Seek(seconds) => clips.seek(seconds),
            Action::Search(query) => clips.search(query),
            Action::ShowClip(index) => self.show_clip(index),
            Action::ToggleComparison(index) => self.toggle_comparison(index)?,
            Action::Browse(offset) => {
                if let Some(index) = clips.find_neighbour(offset) {
                    self.show_clip(index);
                }
            }
            Action::SetLayout(layout) => clips.layout = layout,
            Action::ToggleCleaned => {
                clips.is_showing_cleaned = !clips.is_showing_cleaned;
                clips.refresh();
                self.clean_visible_clips();
            }
            Action::SelectJoint(joint) => clips.select_joint(joint),
            Action::SetLoopStart => clips.set_loop_start(),
            Action::SetLoopEnd => clips.set_loop_end(),
            Action::ResetLoop => clips.reset_loop(),
            _ => {}
        }
        Ok(())
    }

    fn apply_to_graph(&mut self, action: Action) -> ViewerResult {
        let Some(graph_player) = &mut self.graph_player else { return Ok(()) };
        match action {
            Action::Step(frame_count) => {
                graph_player.advance(f64::from(frame_count) / graph_player.graph().frame_rate())?
            }
            Action::Skip(seconds) => graph_player.advance(seconds)?,
            Action::Reseed => graph_player.restart(graph_player.seed.wrapping_add(1))?,
            Action::SetLabelFilter(label) => graph_player.set_label_filter(&label)?,
            Action::SetCrowdSize(walker_count) => graph_player.resize_crowd(walker_count)?,
            Action::Preview(transition) => {
                graph_player.set_preview(transition)?;
                self.is_playing = true;
            }
            Action::Steer(stick) => graph_player.steer(self.orbit.stick_to_world(stick))?,
            Action::SetGoal(position) => graph_player.set_goal(position)?,
            Action::Save(path) => {
                let message = graph_player.save_recording(&path)?;
                self.push_notice(Notice { text: message, is_error: false, age_seconds: 0.0 });
            }
            _ => {}
        }
        Ok(())
    }

    /// Advances by `seconds` of wall-clock time: applies finished loads and advances playback.
    pub fn advance(&mut self, seconds: f64) {
        self.poll_files(seconds);
        self.apply_finished_jobs();
        self.notices.retain_mut(|notice| {
            notice.age_seconds += seconds;
            notice.is_error || notice.age_seconds < NOTICE_SECONDS
        });
        let played_seconds = if self.is_playing { seconds * self.speed } else { 0.0 };
        match &mut self.graph_player {
            Some(graph_player) if self.is_graph_active => {
                let result = graph_player.advance(played_seconds);
                self.is_playing &= result.is_ok();
                self.report_error(result);
            }
            _ if self.is_playing => self.clips.advance(played_seconds),
            _ => {}
        }
        self.update_camera();
        self.update_simulation(played_seconds);
    }

    /// Updates the secondary motion of the first figure, which has advanced by `played_seconds`.
    pub(super) fn update_simulation(&mut self, played_seconds: f64) {
        let playback = match (self.graph_player.as_ref().filter(|_| self.is_graph_active), self.clips.first())
        {
            (Some(graph_player), _) => {
                let (motion, frame) = graph_player.current_motion();
                Playback {
                    character: graph_player.actor().take(),
                    clip: &motion.clip,
                    contacts: &motion.contacts,
                    frame,
                }
            }
            (None, Some(first)) => {
                let (character, contacts) = (first.take(), &first.report.contacts);
                let frame = self.clips.seconds.min(character.clip.duration()) * character.clip.frame_rate();
                Playback { character, clip: &character.clip, contacts, frame }
            }
            (None, None) => return,
        };
        let result = self.effects.update(&playback, played_seconds);
        self.report_error(result.map_err(Into::into));
    }

    /// Whether the image can change without input.
    pub(crate) fn is_animating(&self) -> bool {
        self.is_loading() || self.is_playing && (self.is_graph_active || !self.clips.visible.is_empty())
    }

    fn compute_subject(&self) -> Option<orbit::Subject> {
        self.active_graph().map(GraphPlayer::compute_subject).or_else(|| self.clips.compute_subject())
    }

    fn update_camera(&mut self) {
        if let Some(subject) = self.compute_subject().filter(|_| self.orbit.is_following) {
            self.orbit.subject = subject;
        }
    }

    fn reset_camera(&mut self, view: Option<ViewAngle>) {
        let default_view =
            self.active_graph().map_or_else(|| self.clips.default_view(), GraphPlayer::default_view);
        let heading =
            self.active_graph().map_or_else(|| self.clips.compute_heading(), GraphPlayer::compute_heading);
        if let Some(subject) = self.compute_subject() {
            self.orbit.frame_subject(subject, heading, view.unwrap_or(default_view));
        }
    }

    fn report_error(&mut self, result: ViewerResult) {
        if let Err(error) = result {
            self.push_notice(Notice { text: error.to_string(), is_error: true, age_seconds: 0.0 });
        }
    }

    fn push_notice(&mut self, notice: Notice) {
        self.notices.retain(|existing| existing.text != notice.text);
        self.notices.push(notice);
        self.notices.drain(..self.notices.len().saturating_sub(MAX_NOTICE_COUNT));
    }

    /// Formats the window title: the file name and the playback state.
    pub fn format_title(&self) -> String {
        let (name, state) = match (self.active_graph(), self.clips.visible.first()) {
            (Some(graph_player), _) if self.is_playing => {
                (&graph_player.name, graph_player.status().to_owned())
            }
            (Some(graph_player), _) => (&graph_player.name, "paused".to_owned()),
            (None, Some(first)) if self.is_playing => (&first.name, "playing".to_owned()),
            (None, Some(first)) => (&first.name, format!("frame {}", self.clips.frame())),
            (None, None) => return "gambol".to_owned(),
        };
        let is_cleaned = !self.is_graph_active && self.clips.is_showing_cleaned && !self.is_loading();
        format!("{name} ({}{state}) - gambol", if is_cleaned { "cleaned, " } else { "" })
    }
}
