//! `held lock`: writes a lock file of conda-forge's packages.

use std::path::PathBuf;
use std::process::ExitCode;

use super::output::{is_standard_output, write_text};
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode};
use crate::toolchain::edit;
use crate::toolchain::files::peek;
use crate::toolchain::pinned::host::{Cpu, Host};
use crate::toolchain::pinned::lock::{self, Lock};
use crate::toolchain::pinned::lock_request::{Compiler, CxxLibrary, Request};

/// Pin a compiler, binutils and a sysroot from conda-forge in a lock file; needs micromamba
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum, default_value = "gcc")]
    compiler: Compiler,
    /// The compiler's version, such as 14 or 19.1 (default: the newest)
    #[arg(long, value_name = "VERSION")]
    compiler_version: Option<String>,
    /// The C++ library; libc++ needs Clang
    #[arg(long, value_enum, default_value = "libstdc++")]
    stdlib: CxxLibrary,
    /// Where the compiler has to run (repeatable; default: this machine if it has Linux, and else x86_64-linux)
    #[arg(long, value_enum)]
    host: Vec<Host>,
    /// The processor that the programs are for (default: the first host's)
    #[arg(long, value_enum)]
    target: Option<Cpu>,
    /// The oldest glibc that the programs must run with
    #[arg(long, value_name = "VERSION", default_value = "2.28")]
    glibc: String,
    /// A library for the programs or a further tool, as micromamba takes it (repeatable)
    #[arg(long, value_name = "SPEC")]
    package: Vec<String>,
    /// The lock file to write
    #[arg(short, long, value_name = "FILE", default_value = "held.lock.json")]
    output: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    // A Mac or a Windows machine sends its actions to Linux workers, and most of those have this processor.
    let default = Host::own().filter(|host| host.is_linux()).unwrap_or(Host::X86_64Linux);
    let first = arguments.host.first().copied().unwrap_or(default);
    let mut hosts = arguments.host.clone();
    hosts.push(first);
    hosts.sort();
    hosts.dedup();
    let request = Request {
        compiler: arguments.compiler,
        compiler_version: arguments.compiler_version.as_deref(),
        stdlib: arguments.stdlib,
        hosts: &hosts,
        target: arguments.target.unwrap_or(first.cpu()),
        glibc: &arguments.glibc,
        packages: &arguments.package,
    };
    let Lock { file, summary } = lock::resolve(&request, &Reporter::default())?;
    let output = &arguments.output;
    if is_standard_output(output) {
        sys::print(file.to_json())?;
        sys::eprint(&summary);
        return Ok(ExitCode::SUCCESS);
    }
    let old = peek(output)?;
    let text = edit::in_manner_of(old.as_deref().unwrap_or_default(), &file.to_json());
    write_text(output, &text, Mode::Settings)?;
    sys::print(format!("{summary}wrote {}\n", output.shown()))?;
    Ok(ExitCode::SUCCESS)
}
