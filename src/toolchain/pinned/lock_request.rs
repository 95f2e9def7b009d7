//! What a user can ask of `held lock`.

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

pub struct Request<'a> {
    pub compiler: Compiler,
    /// Without a version, the newest is taken.
    pub compiler_version: Option<&'a str>,
    pub stdlib: CxxLibrary,
    pub target: Cpu,
    /// The oldest glibc that the programs must run with.
    pub glibc: &'a str,
    /// Further libraries and tools, as micromamba takes them.
    pub packages: &'a [String],
}
