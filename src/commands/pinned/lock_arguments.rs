//! What a user can ask of `held lock`.

use std::path::PathBuf;

use super::lock_file::Cpu;

pub const HOST: Cpu = if cfg!(target_arch = "aarch64") { Cpu::Aarch64 } else { Cpu::X86_64 };

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Compiler {
    Gcc,
    Clang,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum CxxLibrary {
    #[value(name = "libstdc++")]
    Gnu,
    #[value(name = "libc++")]
    Llvm,
}

/// Pin a compiler, binutils and a sysroot from conda-forge in a lock file; needs micromamba
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum, default_value = "gcc")]
    pub(super) compiler: Compiler,
    /// The compiler's version, such as 14 or 19.1 (default: the newest)
    #[arg(long, value_name = "VERSION")]
    pub(super) compiler_version: Option<String>,
    /// The C++ library; libc++ needs Clang
    #[arg(long, value_enum, default_value = "libstdc++")]
    pub(super) stdlib: CxxLibrary,
    /// The processor that the programs are for (default: this machine's)
    #[arg(long, value_enum)]
    target: Option<Cpu>,
    /// The oldest glibc that the programs must run with
    #[arg(long, value_name = "VERSION", default_value = "2.28")]
    pub(super) glibc: String,
    /// A library for the programs or a further tool, as micromamba takes it (repeatable)
    #[arg(long, value_name = "SPEC")]
    pub(super) package: Vec<String>,
    /// The lock file to write
    #[arg(short, long, value_name = "FILE", default_value = "held.lock.json")]
    pub(super) output: PathBuf,
}

impl Arguments {
    pub(super) fn target(&self) -> Cpu {
        self.target.unwrap_or(HOST)
    }
}
