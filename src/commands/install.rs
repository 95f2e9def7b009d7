//! `held install`: makes a pinned toolchain from its lock file.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::base::diag::Result;
use crate::toolchain::pinned::install::install;

/// Unpack the archives of a lock file into a toolchain that runs in any folder, as the Bazel toolchain does
#[derive(clap::Args)]
pub struct Arguments {
    /// What `held lock` wrote
    #[arg(long, value_name = "FILE")]
    lock: PathBuf,
    /// The folder that has each archive, with its SHA-256 for a name
    #[arg(long, value_name = "DIR")]
    archives: PathBuf,
    /// The folder to make; it must be new or empty
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { lock, archives, folder }: &Arguments) -> Result<ExitCode> {
    install(lock, archives, folder)?;
    Ok(ExitCode::SUCCESS)
}
