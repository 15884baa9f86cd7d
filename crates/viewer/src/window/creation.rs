//! Window creation and its errors.

use std::panic;

use gambol::picture::Size;
use kiss3d::color::Color;
use kiss3d::post_processing::Tonemap;
use kiss3d::window::{CanvasSetup, NumSamples, Window};
use pollster::block_on;

/// An error in creating the window or writing a screenshot.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum WindowError {
    #[error(
        "there is no display to open a window on; `gambol render` draws clips without one, and so does \
         `gambol view --screenshot`"
    )]
    NoDisplay,
    #[error(
        "there is no graphics adapter; install a Vulkan driver (Debian's mesa-vulkan-drivers needs no \
         graphics card), or use `gambol render`, which needs none"
    )]
    NoAdapter,
    #[error("cannot open a window on this display ({0}); `gambol render` draws clips without one")]
    CreationFailed(String),
    #[error("cannot write the screenshot: {0}")]
    Write(std::io::Error),
}

/// Whether a display appears to be available. On Windows and macOS, one is assumed.
pub fn has_display() -> bool {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(any(windows, target_os = "macos")) || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(is_set)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    Onscreen,
    Offscreen,
}

pub fn create_window(surface: Surface, size: Size) -> Result<Window, WindowError> {
    if surface == Surface::Onscreen && !has_display() {
        return Err(WindowError::NoDisplay);
    }
    let adapter = query_adapter().ok_or(WindowError::NoAdapter)?;
    // With multisampling, OpenGL renders black, and software rendering is too slow for interactive use.
    let is_slow = surface == Surface::Onscreen && adapter.device_type == wgpu::DeviceType::Cpu;
    let samples =
        if adapter.backend == wgpu::Backend::Gl || is_slow { NumSamples::One } else { NumSamples::Four };
    let (setup, width, height) =
        (CanvasSetup { samples, ..CanvasSetup::default() }, size.width as u32, size.height as u32);
    let mut window = catch_creation_panic(move || match surface {
        Surface::Onscreen => block_on(Window::new_with_setup("gambol", width, height, setup)),
        Surface::Offscreen => block_on(Window::new_headless_with_setup(width, height, setup)),
    })?;
    let [red, green, blue] = [246.0_f32, 247.0, 250.0].map(|sky| (sky / 255.0).powf(2.2));
    window.set_background_color(Color::new(red, green, blue, 1.0));
    window.set_tonemap(Tonemap::None);
    Ok(window)
}

fn query_adapter() -> Option<wgpu::AdapterInfo> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    block_on(instance.request_adapter(&Default::default())).ok().map(|adapter| adapter.get_info())
}

/// kiss3d panics if it cannot connect to the display, and a process may only try once, so the display cannot
/// be probed first.
fn catch_creation_panic(create: impl FnOnce() -> Window + panic::UnwindSafe) -> Result<Window, WindowError> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let result = panic::catch_unwind(create);
    panic::set_hook(hook);
    result.map_err(|payload| {
        let text =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        // The text after the colon is a debug dump of the library's internal types.
        WindowError::CreationFailed(
            text.and_then(|text| text.split(": ").next()).unwrap_or("unknown cause").to_owned(),
        )
    })
}
