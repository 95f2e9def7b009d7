//! `held lock`: has micromamba choose conda-forge's packages for a toolchain.

use std::path::PathBuf;
use std::process::ExitCode;

use super::lock_file::{Archive, Cpu, FORMAT, LockFile, PACKAGES};
use super::solver;
use crate::base::diag::Result;
use crate::base::sys::{self, Mode};
use crate::commands::{edit, is_standard_output, peek, write_text};

const HOST: Cpu = if cfg!(target_arch = "aarch64") { Cpu::Aarch64 } else { Cpu::X86_64 };

/// The C library that the compiler itself runs with, whichever one it compiles for. Before 2.20, a loader
/// that is run as a program calls a PIE's constructors twice.
const HOST_GLIBC: &str = "2.28";
const HOST_FOLDER: &str = "host";

/// Every file that is unpacked is an input of every compile.
const EXCLUDED: &[&str] = &[
    // It only adds an -rpath to the folder in which the package was built.
    "lib/gcc/*/specs",
    // Clang would read it, and it names that folder too.
    "bin/*.cfg",
    "bin/llvm-exegesis*",
    "host/*/sysroot/usr/*",
    "host/*.a",
    "include/unicode/*",
    "lib/gcc/*/plugin/*",
    "libexec/gcc/*/cc1obj*",
    "share/*",
    "*/ldscripts/*",
    "*/sysroot/etc/*",
    "*/sysroot/*/gconv/*",
    "*/sysroot/*/locale/*",
    "*/sysroot/usr/share/*",
];

#[derive(Clone, Copy, clap::ValueEnum)]
enum Compiler {
    Gcc,
    Clang,
}

/// Pin a compiler, binutils and a sysroot from conda-forge in a lock file; needs micromamba
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum, default_value = "gcc")]
    compiler: Compiler,
    /// The compiler's version, such as 14 or 19.1 (default: the newest)
    #[arg(long, value_name = "VERSION")]
    compiler_version: Option<String>,
    /// The processor that the programs are for (default: this machine's)
    #[arg(long, value_enum)]
    target: Option<Cpu>,
    /// The oldest glibc that the programs must run with
    #[arg(long, value_name = "VERSION", default_value = "2.28")]
    glibc: String,
    /// A further package, as micromamba takes it (repeatable)
    #[arg(long, value_name = "SPEC")]
    package: Vec<String>,
    /// The lock file to write
    #[arg(short, long, value_name = "FILE", default_value = "held.lock.json")]
    output: PathBuf,
}

/// conda-forge's names for a processor.
struct Platform {
    name: &'static str,
    processor: &'static str,
    triple: &'static str,
    loader: &'static str,
}

impl Platform {
    fn of(cpu: Cpu) -> Self {
        match cpu {
            Cpu::X86_64 => Self {
                name: "linux-64",
                processor: "x86_64",
                triple: "x86_64-conda-linux-gnu",
                loader: "ld-linux-x86-64.so.2",
            },
            Cpu::Aarch64 => Self {
                name: "linux-aarch64",
                processor: "aarch64",
                triple: "aarch64-conda-linux-gnu",
                loader: "ld-linux-aarch64.so.1",
            },
        }
    }
}

pub fn run(args: &Arguments) -> Result<ExitCode> {
    let target = args.target.unwrap_or(HOST);
    let mut packages = solve(&specs(args, target))?;
    packages.sort_by(|a, b| a.name.cmp(&b.name));
    let summary: String =
        packages.iter().map(|package| format!("{} {}\n", package.name, package.version)).collect();
    let mut archives = Vec::from_iter(packages.into_iter().map(|package| package.into_archive("")));
    archives.extend(host_glibc()?);
    let lock = lock_file(args.compiler, target, archives);
    if is_standard_output(&args.output) {
        sys::print(lock.to_json())?;
        sys::eprint(&summary);
        return Ok(ExitCode::SUCCESS);
    }
    let old = peek(&args.output)?;
    let text = edit::in_manner_of(old.as_deref().unwrap_or_default(), &lock.to_json());
    write_text(&args.output, &text, Mode::Settings)?;
    sys::print(format!("{summary}wrote {}\n", args.output.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn specs(args: &Arguments, target: Cpu) -> Vec<String> {
    let platform = Platform::of(target).name;
    let versioned = |name: &str| match &args.compiler_version {
        Some(version) => format!("{name}={version}"),
        None => name.into(),
    };
    let mut specs = match args.compiler {
        Compiler::Gcc => vec![versioned(&format!("gxx_impl_{platform}"))],
        Compiler::Clang => vec![
            versioned("clang"),
            versioned("llvm-tools"),
            format!("libgcc-devel_{platform}"),
            format!("libstdcxx-devel_{platform}"),
        ],
    };
    specs.push(format!("sysroot_{platform}={}", args.glibc));
    specs.extend(args.package.iter().cloned());
    specs
}

fn host_glibc() -> Result<Option<Archive>> {
    let name = format!("sysroot_{}", Platform::of(HOST).name);
    let packages = solve(&[format!("{name}={HOST_GLIBC}")])?;
    Ok(packages
        .into_iter()
        .find(|package| package.name == name)
        .map(|package| package.into_archive(HOST_FOLDER)))
}

fn lock_file(compiler: Compiler, target: Cpu, archives: Vec<Archive>) -> LockFile {
    let triple = Platform::of(target).triple;
    let host = Platform::of(HOST);
    let host_libraries = format!("{HOST_FOLDER}/{}/sysroot/lib64", host.triple);
    let mut flags = vec![format!("--sysroot={PACKAGES}/{triple}/sysroot")];
    let compiler = match compiler {
        Compiler::Gcc => format!("bin/{triple}-gcc"),
        Compiler::Clang => {
            flags.extend([format!("--target={triple}"), format!("--gcc-toolchain={PACKAGES}")]);
            "bin/clang".into()
        }
    };
    LockFile {
        format: FORMAT,
        host: HOST,
        target,
        compiler,
        flags,
        loader: Some(format!("{host_libraries}/{}", host.loader)),
        library_path: vec![host_libraries, "lib".into()],
        exclude: EXCLUDED.iter().map(|&pattern| pattern.into()).collect(),
        archives,
    }
}

/// Packages for this kind of processor that run with [`HOST_GLIBC`], whatever this machine has.
fn solve(specs: &[String]) -> Result<Vec<solver::Package>> {
    let host = Platform::of(HOST);
    solver::solve(
        specs,
        &solver::Machine { platform: host.name, processor: host.processor, glibc: HOST_GLIBC },
    )
}
