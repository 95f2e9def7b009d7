//! What Linux and macOS have in common. Each module passes on the rest from that system's own folder.

pub mod descendants;
pub mod files;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
pub mod memory;
pub mod paths;
pub mod process;
pub mod signals;

#[cfg(target_os = "linux")]
use linux as system;
#[cfg(target_os = "macos")]
use macos as system;
pub(super) use system::{NAME, can, clock};
