//! Loads, cleans and reloads files on background threads, so that the window stays responsive.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use gambol::files::{DiscoveredFile, find_clips, split_animation_selector};
use gambol::is_graph_path;

use super::Viewer;
use super::analysis::AnalysedClip;
use super::clips::{MAX_VISIBLE_CLIPS, VisibleClip};
use super::file_stamp::FileStamp;
use super::graph_player::{GraphPlayer, LoadedGraph};
use super::notice::{Notice, ViewerResult};

/// The interval at which open files are polled for changes.
const POLL_INTERVAL_SECONDS: f64 = 0.4;

enum LoadResult {
    /// Files for the clip list, and the number of them to show.
    FileList(Vec<DiscoveredFile>, usize),
    Clip(FileStamp, ViewerResult<Arc<AnalysedClip>>),
    /// A clip, and its cleaned version.
    Cleaned(Arc<AnalysedClip>, Arc<AnalysedClip>),
    Graph(Box<LoadedGraph>),
}

#[derive(Default)]
pub struct Loader {
    /// Results are applied in submission order.
    jobs: VecDeque<JoinHandle<ViewerResult<LoadResult>>>,
    seconds_since_poll: f64,
}

impl Loader {
    fn spawn_job(&mut self, job: impl FnOnce() -> ViewerResult<LoadResult> + Send + 'static) {
        self.jobs.push_back(std::thread::spawn(job));
    }
}

impl Viewer {
    pub(super) fn open_paths(&mut self, paths: Vec<PathBuf>) {
        self.notices.clear();
        let (graphs, clips): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| is_graph_path(path));
        let (clips, missing): (Vec<_>, Vec<_>) =
            clips.into_iter().partition(|path| split_animation_selector(path).0.exists());
        // Each missing path gets its own job, so that its error does not prevent the others from loading.
        let groups = missing.into_iter().map(|path| vec![path]).chain([clips]);
        for paths in groups.filter(|paths| !paths.is_empty()) {
            let visible_count = if paths.iter().any(|path| path.is_dir()) { 1 } else { paths.len() };
            self.loader.spawn_job(move || {
                Ok(LoadResult::FileList(find_clips(&paths)?, visible_count.min(MAX_VISIBLE_CLIPS)))
            });
        }
        if let Some(path) = graphs.last() {
            self.load_graph(path.clone());
        }
    }

    fn load_graph(&mut self, path: PathBuf) {
        self.loader.spawn_job(move || Ok(LoadResult::Graph(Box::new(LoadedGraph::open(&path)?))));
    }

    fn load_clip(&mut self, path: PathBuf) {
        let options = self.options.open_options.clone();
        self.loader.spawn_job(move || {
            Ok(LoadResult::Clip(
                FileStamp::from_path(&path),
                AnalysedClip::open(&path, options).map(Arc::new),
            ))
        });
    }

    /// The visible clips remain until the new one has loaded.
    pub(super) fn show_clip(&mut self, index: usize) {
        if let Some(path) = self.clips.files.get(index).map(|file| file.path.clone()) {
            self.notices.clear();
            self.clips.requested_paths = vec![path.clone()];
            self.load_clip(path);
        }
    }

    pub(super) fn toggle_comparison(&mut self, index: usize) -> ViewerResult {
        let clips = &mut self.clips;
        let Some(path) = clips.files.get(index).map(|file| file.path.clone()) else { return Ok(()) };
        if clips.requested_paths.contains(&path) {
            clips.requested_paths.retain(|requested| *requested != path);
            clips.refresh();
        } else if clips.requested_paths.len() < MAX_VISIBLE_CLIPS {
            clips.requested_paths.push(path.clone());
            self.load_clip(path);
        } else {
            return Err(format!("at most {MAX_VISIBLE_CLIPS} clips can be shown at once").into());
        }
        Ok(())
    }

    pub(super) fn clean_visible_clips(&mut self) {
        let is_requested = self.clips.is_showing_cleaned;
        for visible_clip in self
            .clips
            .visible
            .iter_mut()
            .filter(|visible_clip| is_requested && !visible_clip.is_cleaning_started)
        {
            visible_clip.is_cleaning_started = true;
            let original = visible_clip.original.clone();
            self.loader.spawn_job(move || {
                original.create_cleaned().map(|clean| LoadResult::Cleaned(original, Arc::new(clean)))
            });
        }
    }

    pub(super) fn poll_files(&mut self, seconds: f64) {
        self.loader.seconds_since_poll += seconds;
        if self.loader.seconds_since_poll < POLL_INTERVAL_SECONDS || self.is_loading() {
            return;
        }
        self.loader.seconds_since_poll = 0.0;
        let get_changed_path = |stamp: &mut FileStamp| stamp.poll_change().then(|| stamp.path.clone());
        let clips: Vec<PathBuf> = self.clips.stamps.iter_mut().filter_map(get_changed_path).collect();
        clips.into_iter().for_each(|path| self.load_clip(path));
        if let Some(path) =
            self.graph_player.as_mut().and_then(|graph_player| get_changed_path(&mut graph_player.stamp))
        {
            self.load_graph(path);
        }
    }

    pub(crate) fn is_loading(&self) -> bool {
        !self.loader.jobs.is_empty()
    }

    pub(super) fn apply_finished_jobs(&mut self) {
        while self.loader.jobs.front().is_some_and(JoinHandle::is_finished) {
            self.apply_next_job();
        }
    }

    /// Blocks until every pending job has finished or failed, and applies the results.
    pub fn wait_until_loaded(&mut self) {
        while self.is_loading() {
            self.apply_next_job();
        }
        self.update_camera();
        self.update_simulation(0.0);
    }

    fn apply_next_job(&mut self) {
        let Some(job) = self.loader.jobs.pop_front() else { return };
        let loaded = job.join().unwrap_or_else(|_| Err("internal error: a loader thread panicked".into()));
        let result = loaded.and_then(|loaded| self.apply_load_result(loaded));
        self.report_error(result);
    }

    fn apply_load_result(&mut self, loaded: LoadResult) -> ViewerResult {
        match loaded {
            LoadResult::FileList(files, visible_count) => {
                self.clips.requested_paths =
                    files.iter().take(visible_count).map(|file| file.path.clone()).collect();
                self.clips.add_files(files);
                self.clips.requested_paths.clone().into_iter().for_each(|path| self.load_clip(path));
                self.is_graph_active = false;
            }
            LoadResult::Clip(stamp, _) if !self.clips.requested_paths.contains(&stamp.path) => {}
            LoadResult::Clip(stamp, analysed) => self.apply_loaded_clip(stamp, analysed)?,
            LoadResult::Cleaned(original, cleaned) => {
                let mut visible_clips = self.clips.visible.iter_mut();
                if let Some(visible_clip) =
                    visible_clips.find(|visible_clip| Arc::ptr_eq(&visible_clip.original, &original))
                {
                    visible_clip.cleaned = Some(cleaned);
                }
                self.clips.refresh();
            }
            LoadResult::Graph(loaded) => self.apply_loaded_graph(*loaded)?,
        }
        Ok(())
    }

    /// A file that fails to load is polled too, so that it appears once it is repaired. Its last valid
    /// version stays visible meanwhile.
    fn apply_loaded_clip(
        &mut self,
        stamp: FileStamp,
        analysed: ViewerResult<Arc<AnalysedClip>>,
    ) -> ViewerResult {
        let path = stamp.path.clone();
        self.clips.stamps.retain(|watched| watched.path != path);
        self.clips.stamps.push(stamp);
        let analysed = analysed.inspect_err(|_| self.clips.refresh())?;
        self.remove_file_notices(&path);
        if let Some(warning) = analysed.warnings.first() {
            self.push_notice(Notice { text: warning.to_string(), is_error: false, age_seconds: 0.0 });
        }
        if self.clips.insert_clip(VisibleClip::new(path, analysed)) && !self.is_graph_active {
            self.reset_camera(self.options.view);
        }
        self.clean_visible_clips();
        if self.is_loading() || self.is_graph_active {
            return Ok(());
        }
        if let Some(start_time) = self.options.start_time.take() {
            self.clips.seek(start_time.to_seconds(self.clips.frame_rate()));
            self.reset_camera(self.options.view);
        }
        if let (Some(name), Some(first)) = (self.options.joint.take(), self.clips.first()) {
            let joint = first.take().clip.skeleton().find(&name)?;
            self.clips.select_joint(Some(joint));
        }
        Ok(())
    }

    fn remove_file_notices(&mut self, path: &Path) {
        self.notices.retain(|notice| !notice.text.starts_with(&format!("{}: ", path.display())));
    }

    fn apply_loaded_graph(&mut self, loaded: LoadedGraph) -> ViewerResult {
        self.remove_file_notices(&loaded.stamp.path);
        let (seed, walker_count) =
            self.graph_player.as_ref().map_or((self.options.seed, self.options.walker_count), |previous| {
                (previous.seed, previous.walker_count())
            });
        let label = match &self.graph_player {
            Some(previous) if previous.stamp.path == loaded.stamp.path => previous.label.clone(),
            _ => std::mem::take(&mut self.options.label),
        };
        let mut graph_player = GraphPlayer::new(loaded, seed)?;
        let filter_result = graph_player.set_label_filter(&label);
        graph_player.resize_crowd(walker_count)?;
        if let Some(start_time) = self.options.start_time.take() {
            graph_player.advance(start_time.to_seconds(graph_player.graph().frame_rate()))?;
        }
        (self.graph_player, self.is_graph_active) = (Some(graph_player), true);
        self.reset_camera(self.options.view);
        filter_result
    }
}
