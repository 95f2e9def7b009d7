//! The operating system: all of held's I/O, and all `unsafe` code but that which talks to an LTO plugin.
//!
//! What is one host's own lies in that host's folder, which the rest of this module knows only as `host`.
#![allow(unsafe_code, clippy::disallowed_types, clippy::disallowed_methods)]

mod allocator;
mod confined;
mod console;
mod contents;
mod folder;
mod launch;
#[cfg(target_os = "linux")]
mod linux;
mod new_file;
pub mod paths;
mod process;
mod processor;
mod read;
mod release;
mod signals;
mod target;
mod transaction;
mod tree;
mod truncation;

use linux as host;

pub use allocator::Allocator;
pub use confined::ConfinedFolder;
pub use console::{eprint, print, stderr_is_terminal};
pub use contents::Contents;
pub use folder::{
    NewFolder, OwnedPath, ScratchFolder, cargo_home, home_folder, list_folder, microsoft_library_folders,
};
#[cfg(not(target_feature = "crt-static"))]
pub use host::process::load_function;
pub use host::process::{
    TEMPORARY_FOLDER_VARIABLE, at_exit, fail_at_once, own_build_id, path_of_invocation, random_bytes,
};
pub use launch::{ClockShift, Ending, Launch, core_count, environment, run_to_end, seconds_since_1970};
pub use new_file::NewFile;
pub use process::{
    Answer, ask, ask_in, ask_with, become_program, exit_successfully, is_set, own_executable, run_isolated,
    variable,
};
pub use processor::{find_either, prefetch, prefetch_start, prefetching, zero_bytes};
pub use read::{
    Bytes, OpenFile, Stamp, is_file, is_folder, is_same_file, is_same_folder, link_chain, link_target, open,
    peek, protect, read, read_stamped, real_path, size_of_regular_file, symlink_targets, temporary_folder,
    unprotect, working_directory,
};
pub use release::{Mappings, Trail};
pub use signals::{end_if_signalled, remove_temporaries};
pub use target::{Mode, is_captured_standard_output};
pub use transaction::Transaction;
pub use tree::{Entry, EntryKind, copy_entry, is_public, is_readable, set_time_of_last_change, walk};
