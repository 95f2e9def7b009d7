//! The operating system: all of held's I/O, and all `unsafe` code but that which talks to an LTO plugin.
#![allow(unsafe_code, clippy::disallowed_types, clippy::disallowed_methods)]

mod allocator;
mod confined;
mod console;
mod contents;
mod descendants;
mod folder;
mod memory;
mod new_file;
pub mod paths;
mod process;
mod read;
mod release;
mod signals;
mod target;
mod transaction;
mod truncation;

pub use allocator::Allocator;
pub use confined::ConfinedFolder;
pub use console::{eprint, print, stderr_is_terminal};
pub use contents::Contents;
pub use folder::{NewFolder, ScratchFolder, cargo_home, home_folder, list_folder, microsoft_library_folders};
pub use memory::{find_either, prefetch, prefetch_start, prefetching, random_bytes, zero_bytes};
pub use new_file::NewFile;
pub use process::{
    Answer, ask, ask_with, become_program, exit_successfully, is_set, own_build_id, own_executable,
    path_of_invocation, run_isolated, variable,
};
pub use read::{
    Bytes, Stamp, is_file, is_folder, is_same_file, is_same_folder, link_chain, peek, protect, read,
    read_stamped, real_path, size_of_regular_file, symlink_targets, temporary_folder, unprotect,
    working_directory,
};
pub use release::{Mappings, Trail};
pub use signals::{end_if_signalled, remove_temporaries};
pub use target::{Mode, is_captured_standard_output};
pub use transaction::Transaction;
