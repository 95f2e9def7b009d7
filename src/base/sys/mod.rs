//! The operating system: all of held's I/O, and all `unsafe` code but that which talks to an LTO plugin.
#![allow(unsafe_code, clippy::disallowed_types, clippy::disallowed_methods)]

mod allocator;
mod console;
mod contents;
mod descendants;
mod folder;
mod memory;
mod process;
mod read;
mod release;
mod sha256;
mod signals;
mod truncation;
mod unpack;
mod write;

pub use allocator::Allocator;
pub use console::{eprint, print, stderr_is_terminal};
pub use contents::Contents;
pub use folder::{
    NewFolder, create_folder, home_folder, list_folder, microsoft_library_folders, scratch_folder,
    scratch_folder_for_plugin, symlink_as, write_folder, write_with_folders,
};
pub use memory::{find_either, prefetch, prefetch_start, prefetching, random_bytes, zero_bytes};
pub use process::{
    Answer, ask, become_program, exit_successfully, own_build_id, own_executable, path_of_invocation,
    run_isolated,
};
pub use read::{
    Bytes, Stamp, is_file, is_folder, is_same_file, read, read_stamped, size_of_regular_file,
    symlink_targets, temporary_folder, working_directory,
};
pub use release::{Mappings, Trail};
pub use sha256::sha256_of_each;
pub use signals::{Temporary, end_if_signalled, remove_temporaries};
pub use unpack::unpack;
pub use write::{Mode, NewFile, write_whole};
