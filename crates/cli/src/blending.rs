//! The arguments that `blend`, `join` and `loop` share.

use gambol::edit::normalize::{FootLockMode, FrameTime};
use gambol::{Context, OpenOptions};

use crate::input::{ContactsArgs, InputArgs};

/// Input and foot-lock options.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct BlendingArgs {
    /// Disable the foot lock (footskate cleanup) after blending the joint rotations
    #[arg(long)]
    no_lock: bool,
    #[command(flatten)]
    contacts: ContactsArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl BlendingArgs {
    pub fn foot_lock_mode(&self) -> FootLockMode {
        if self.no_lock { FootLockMode::Free } else { FootLockMode::Locked }
    }

    pub fn build_open_options(&self, context: &Context) -> anyhow::Result<OpenOptions> {
        self.input.build_open_options_with(context, &self.contacts)
    }
}

/// Formats a time as `1.50s (45f)`.
pub fn format_frame_time(FrameTime { frame, seconds }: FrameTime) -> String {
    format!("{seconds:.2}s ({frame}f)")
}
