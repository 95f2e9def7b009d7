//! The operating system: all of held's I/O, and all `unsafe` code but that which talks to an LTO plugin.
//!
//! What is one host's own lies in `unix` or in `windows`, which have the same public items. The rest of this module
//! knows either as `host`. The comments in `unix` say what each item has to do. Where one says that a function may fail
//! or do nothing, the shared code has another way, and a host without the service need do no more.
//!
//! | Module of `host` | What it provides |
//! |---|---|
//! | `paths` | how the host spells paths and the names of programs |
//! | `files` | a file's identity and permissions, files without names, and replacing a file that is in use |
//! | `memory` | fresh pages, mapped files, and giving pages back |
//! | `signals` | requests to end the process, and faults in mapped files |
//! | `process` | what the process knows of itself, its terminal, how it ends, and loading a library |
//! | `descendants` | finding and ending the programs that held has started |
//! | `clock` | setting the clock back for those programs |
#![allow(unsafe_code, clippy::disallowed_types, clippy::disallowed_methods)]

mod ability;
mod allocator;
mod confined;
mod console;
mod contents;
#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod fixed_clock;
mod folder;
mod launch;
mod letter_case;
mod new_file;
pub mod paths;
mod process;
mod processor;
mod read;
mod release;
mod signals;
mod status;
mod target;
mod transaction;
mod tree;
mod truncation;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
use unix as host;
#[cfg(windows)]
use windows as host;

pub use ability::Ability;
pub use allocator::Allocator;
pub use confined::ConfinedFolder;
pub use console::{eprint, print};
pub use contents::Contents;
pub use folder::{
    NewFolder, OwnedPath, ScratchFolder, cargo_home, evict, home_folder, microsoft_library_folders,
};
pub use host::files::ANYONE_MAKES_SYMLINKS;
pub use host::process::{
    TEMPORARY_FOLDER_VARIABLE, at_exit, fail_at_once, load_function, own_build_id, path_of_invocation,
    stderr_is_terminal, with_main_stack,
};
pub use launch::{ClockShift, Ending, Launch, core_count, environment, run_to_end, seconds_since_1970};
pub use letter_case::{spelling_for_linux, top_folder, with_machines_case};
pub use new_file::NewFile;
pub use process::{
    Answer, ask, ask_in, ask_with, become_program, exit_successfully, host_name, is_set, own_executable,
    require, run_isolated, run_openly, variable,
};
pub use processor::{find_either, prefetch, prefetch_start, prefetching, zero_bytes};
pub use read::{
    Bytes, OpenFile, Stamp, is_file, is_folder, is_same_file, is_same_folder, link_chain, link_target,
    list_folder, open, peek, protect, read, read_stamped, real_path, size_of_regular_file, symlink_targets,
    temporary_folder, unprotect, working_directory,
};
pub use release::{Mappings, Trail};
pub use signals::{end_if_signalled, random_bytes, remove_temporaries};
pub use target::{Mode, is_captured_standard_output};
pub use transaction::Transaction;
pub use tree::{Entry, EntryKind, copy_entry, is_public, is_readable, set_time_of_last_change, walk};
