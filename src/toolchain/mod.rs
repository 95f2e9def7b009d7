//! Makes and runs the toolchains that build systems use.

pub mod cc;
pub mod edit;
pub mod files;
pub mod pinned;
pub mod setup;
mod split_glibc;
pub mod symbol_check;
pub mod sysroot;
mod unpack;
