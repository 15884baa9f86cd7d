//! Removal of half-written files when the process is terminated.
//!
//! If a handler cannot be installed, a signal can at worst leave a hidden temporary file.

use gambol::files::FileAccess;

/// Handles SIGINT, SIGTERM and SIGHUP. The process still dies of the signal, because a shell stops a loop only
/// then.
#[cfg(unix)]
pub fn discard_temporary_files_on_termination(files: FileAccess) {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    // `nohup` and background jobs rely on their signals staying ignored.
    let handled = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let Ok(mut signals) = signal_hook::iterator::Signals::new(handled) else { return };
    _ = std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            files.discard_temporary_files(|| _ = signal_hook::low_level::emulate_default_handler(signal));
        }
    });
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only writes to `current`.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Handles Ctrl-C and the closing of the console.
#[cfg(not(unix))]
pub fn discard_temporary_files_on_termination(files: FileAccess) {
    /// The conventional exit code after SIGINT (128 + 2).
    const EXIT_INTERRUPTED: i32 = 130;
    _ = ctrlc::set_handler(move || files.discard_temporary_files(|| std::process::exit(EXIT_INTERRUPTED)));
}
