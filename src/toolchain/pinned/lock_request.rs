//! What a user can ask of `held lock`.

use super::host::{Cpu, Host};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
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
    /// Where the compiler has to run. There is at least one, and those of Linux come first.
    pub hosts: &'a [Host],
    pub target: Cpu,
    /// The oldest glibc that the programs must run with.
    pub glibc: &'a str,
    /// Further libraries and tools, as micromamba takes them.
    pub packages: &'a [String],
}
