//! The window's event loop: maps input to actions, and draws the scene and the panels.

mod creation;
mod key_help;
mod keys;
mod panels;
mod renderer;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use gambol::motion::Vec2;
use gambol::picture::{Scene, Size};
use kiss3d::event::{Action as Press, Key, Modifiers, WindowEvent};
use kiss3d::window::Window;

use self::creation::Surface;
pub use self::creation::{WindowError, has_display};
use self::panels::Panels;
use self::renderer::Renderer;
use crate::{Action, Viewer};

/// The maximum time step. A longer frame is a stall, and playback does not catch up with it.
const MAX_FRAME_SECONDS: f64 = 0.5;
/// The number of frames that the panel layout takes to converge after input.
const LAYOUT_FRAME_COUNT: u32 = 4;
/// While idle: the intervals at which input is polled and the window is redrawn.
const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(5);
const IDLE_REDRAW_INTERVAL: Duration = Duration::from_millis(400);

/// Shows `viewer` until its window is closed. Call it once, on the main thread.
pub fn run(viewer: &mut Viewer, size: Size) -> Result<(), WindowError> {
    let mut app = App::new(creation::create_window(Surface::Onscreen, size)?);
    let (mut last_frame_time, mut idle_frames, mut title) = (Instant::now(), 0, String::new());
    while !app.window.should_close() {
        if app.process_input(viewer) || viewer.is_animating() {
            idle_frames = 0;
        }
        if idle_frames >= LAYOUT_FRAME_COUNT && last_frame_time.elapsed() < IDLE_REDRAW_INTERVAL {
            std::thread::sleep(IDLE_POLL_INTERVAL);
            continue;
        }
        let seconds = std::mem::replace(&mut last_frame_time, Instant::now()).elapsed().as_secs_f64();
        // Idle time does not count as playback time.
        viewer.advance(if app.was_animating || !viewer.is_animating() {
            seconds.min(MAX_FRAME_SECONDS)
        } else {
            0.0
        });
        app.draw(viewer);
        idle_frames = idle_frames.saturating_add(1);
        if title != viewer.format_title() {
            title = viewer.format_title();
            app.window.set_title(&title);
        }
    }
    Ok(())
}

/// Renders one frame of the window offscreen, panels included, and writes it as a PNG.
pub fn save_screenshot(viewer: &mut Viewer, size: Size, png: impl Write) -> Result<(), WindowError> {
    let mut app = App::new(creation::create_window(Surface::Offscreen, size)?);
    viewer.wait_until_loaded();
    // The panels compute their sizes in the first frame.
    (0..2).for_each(|_| app.draw(viewer));
    let mut encoder = png::Encoder::new(png, size.width as u32, size.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let result = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(app.window.snap_image().as_raw())?;
        writer.finish()
    });
    result.map_err(|error| WindowError::Write(io::Error::from(error)))
}

/// Measures the mean time of a playback frame over about `time_budget`. It renders offscreen, so there is no
/// vsync.
pub fn measure_frame_time(
    viewer: &mut Viewer,
    size: Size,
    time_budget: Duration,
) -> Result<Duration, WindowError> {
    let mut app = App::new(creation::create_window(Surface::Offscreen, size)?);
    viewer.wait_until_loaded();
    let mut time_frames = |frame_count: u32| {
        let start = Instant::now();
        for _ in 0..frame_count {
            viewer.advance(1.0 / 60.0);
            app.draw(viewer);
        }
        // The readback blocks until the GPU has finished.
        app.window.snap_image();
        start.elapsed() / frame_count
    };
    // The first frames compile shaders.
    time_frames(LAYOUT_FRAME_COUNT);
    let frame_count = time_budget.div_duration_f32(time_frames(LAYOUT_FRAME_COUNT)).ceil();
    Ok(time_frames(frame_count.max(1.0) as u32))
}

struct App {
    /// Declared before `window`, so that it is dropped before the graphics device.
    renderer: Renderer,
    window: Window,
    panels: Panels,
    scene: Scene,
    stick: Vec2,
    was_animating: bool,
    /// The last key pressed, while it is held, and its modifiers at the time of the press.
    held_key: Option<(Key, Modifiers)>,
}

impl App {
    fn new(window: Window) -> Self {
        let (renderer, panels) = (Renderer::new(window.samples()), Panels::new(window.egui_context()));
        Self {
            renderer,
            window,
            panels,
            scene: Scene::default(),
            stick: Vec2::zeros(),
            was_animating: false,
            held_key: None,
        }
    }

    /// Handles keys and dropped files; the panels handle the mouse. Returns whether there was any input.
    fn process_input(&mut self, viewer: &mut Viewer) -> bool {
        self.window.canvas_mut().poll_events();
        let is_typing = self.window.egui_context().egui_wants_keyboard_input();
        let dropped_files = self.window.dropped_files();
        let mut has_input = !dropped_files.is_empty();
        if has_input {
            viewer.apply(Action::Open(dropped_files));
        }
        for mut event in self.window.events().iter() {
            has_input = true;
            match event.value {
                WindowEvent::Key(Key::Q, Press::Press, Modifiers::Control) => self.window.close(),
                WindowEvent::Key(key, Press::Press, modifiers) if !is_typing => {
                    // Otherwise Tab would also move the keyboard focus in the panels.
                    event.inhibited = true;
                    if self.held_key.is_none_or(|(held_key, _)| held_key != key) {
                        self.held_key = Some((key, modifiers));
                    } else if !keys::is_repeatable(key) {
                        continue;
                    }
                    if let Some(action) = keys::map_key_to_action(key, modifiers, viewer, &mut self.panels) {
                        viewer.apply(action);
                    }
                }
                WindowEvent::Key(key, Press::Release, _) => {
                    _ = self.held_key.take_if(|(held_key, _)| *held_key == key)
                }
                _ => {}
            }
        }
        // The S of Ctrl+S must not steer, even if Ctrl is released first.
        let shortcut = self
            .held_key
            .filter(|(_, modifiers)| modifiers.intersects(Modifiers::Control | Modifiers::Super));
        let stick = if is_typing {
            Vec2::zeros()
        } else {
            keys::read_stick(&self.window, shortcut.map(|(key, _)| key))
        };
        // Non-zero stick input is sent every frame, because its direction is relative to the camera.
        if std::mem::replace(&mut self.stick, stick) != stick || stick != Vec2::zeros() {
            viewer.apply(Action::Steer(stick));
        }
        has_input
    }

    fn draw(&mut self, viewer: &mut Viewer) {
        self.panels.modifiers = keys::read_modifiers(&self.window);
        let mut viewport = kiss3d::egui::Rect::ZERO;
        self.window.draw_ui(|context| viewport = self.panels.show(context, viewer));
        viewer.compose(&mut self.scene);
        self.renderer.batches.fill(&self.scene);
        let projection = viewer.orbit.compute_projection(viewport.aspect_ratio());
        self.renderer.upload(&projection, self.scene.floor, viewport, self.window.scale_factor() as f32);
        pollster::block_on(self.window.render(None, None, None, None, Some(&mut self.renderer), None));
        self.was_animating = viewer.is_animating();
    }
}
