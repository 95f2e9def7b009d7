//! Pinned toolchains: a compiler, binutils and a sysroot that come from archives with known digests.
//!
//! `held lock` writes the archives' URLs and digests into a lock file. A build system downloads them, and
//! `held install` unpacks them and puts a launcher before each program. The launcher is held under that
//! program's name. It is static, and runs the program with a dynamic loader from the archives, so the
//! toolchain works in any folder and on a machine that has no C library.

pub mod answers;
mod clang_jobs;
mod clang_tools;
pub mod description;
mod distribution;
mod environment;
pub mod host;
pub mod install;
pub mod launcher;
pub mod libraries;
pub mod lock;
pub mod lock_file;
pub mod lock_request;
pub mod own_link;
mod packages;
mod programs;
mod solver;
