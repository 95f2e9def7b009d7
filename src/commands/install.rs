//! `held install`: makes a pinned toolchain from its lock file.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::output::write_text;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::base::sys::{self, Mode, ScratchFolder};
use crate::toolchain::pinned::description::{Description, describe};
use crate::toolchain::pinned::host::Host;
use crate::toolchain::pinned::install::{Installed, Request, install};
use crate::toolchain::sysroot;

/// Unpack the archives of a lock file into a toolchain that runs in any folder, as the Bazel toolchain does
#[derive(clap::Args)]
pub struct Arguments {
    /// What `held lock` wrote
    #[arg(long, value_name = "FILE")]
    lock: PathBuf,
    /// The folder that has each archive, with its SHA-256 for a name
    #[arg(long, value_name = "DIR")]
    archives: PathBuf,
    /// Which of the lock's hosts to install for (default: this machine, or else the first)
    #[arg(long, value_enum)]
    host: Option<Host>,
    /// A held of this version for that host, which will start the programs (default: this one)
    #[arg(long, value_name = "FILE")]
    launcher: Option<PathBuf>,
    /// Run no program, and take the answers that --record wrote
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Write down what the lock's programs answer; without DIR, write nothing else
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Also make this folder as `held sysroot` does, and print the compiler's target and header folders as JSON
    #[arg(long, value_name = "DIR", requires = "folder")]
    sysroot: Option<PathBuf>,
    /// For --sysroot, a flag for every run of the compiler (repeatable)
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    cc_flag: Vec<String>,
    /// For --sysroot, a flag for C compiles (repeatable)
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    c_flag: Vec<String>,
    /// For --sysroot, a flag for C++ compiles (repeatable)
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    cxx_flag: Vec<String>,
    /// For --sysroot, a further library to copy, named as for -l (repeatable)
    #[arg(short, long, value_name = "NAME", requires = "sysroot")]
    library: Vec<String>,
    /// The folder to make; it must be new or empty
    #[arg(value_name = "DIR", required_unless_present = "record")]
    folder: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let Some(folder) = &arguments.folder else {
        let scratch = ScratchFolder::new()?;
        let installed = install_in(&scratch.path().join("installation"), arguments)?;
        survey(&installed, &scratch.path().join("sysroot"), arguments)?;
        record(&installed, arguments)?;
        return Ok(ExitCode::SUCCESS);
    };
    let installed = install_in(folder, arguments)?;
    if let Some(sysroot) = &arguments.sysroot {
        let description = survey(&installed, sysroot, arguments)?;
        sys::print(serde_json::to_string(&description).expect("the keys are strings") + "\n")?;
    }
    record(&installed, arguments)?;
    installed.publish()?;
    Ok(ExitCode::SUCCESS)
}

fn record(installed: &Installed, arguments: &Arguments) -> Result<()> {
    match &arguments.record {
        Some(file) => write_text(file, &installed.answers.to_json(), Mode::Data),
        None => Ok(()),
    }
}

fn install_in(destination: &Path, arguments: &Arguments) -> Result<Installed> {
    install(&Request {
        lock_file: &arguments.lock,
        downloads: &arguments.archives,
        host: arguments.host,
        launcher: arguments.launcher.as_deref(),
        answers: arguments.answers.as_deref(),
        destination,
    })
}

fn survey(installed: &Installed, folder: &Path, arguments: &Arguments) -> Result<Description> {
    let description = describe(installed, &arguments.cc_flag, &arguments.c_flag, &arguments.cxx_flag)?;
    // A link for macOS takes all its libraries from the user's SDK.
    if description.is_for_macos() {
        return Ok(description);
    }
    let request = sysroot::Request {
        compiler: &installed.compiler(),
        compiler_flags: &arguments.cc_flag,
        libraries: &arguments.library,
        wants_runtime: true,
        folder,
        answers: &installed.answers,
    };
    sysroot::create(&request, &Reporter::default())?;
    Ok(description)
}
