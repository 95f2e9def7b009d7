//! `held lock`: has micromamba choose conda-forge's packages for a toolchain.

use std::path::PathBuf;
use std::process::ExitCode;

use serde::Deserialize;

use super::lock_file::{Archive, Cpu, FORMAT, LockFile, PACKAGES};
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Mode};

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
    triple: &'static str,
    loader: &'static str,
}

impl Platform {
    fn of(cpu: Cpu) -> Self {
        match cpu {
            Cpu::X86_64 => {
                Self { name: "linux-64", triple: "x86_64-conda-linux-gnu", loader: "ld-linux-x86-64.so.2" }
            }
            Cpu::Aarch64 => Self {
                name: "linux-aarch64",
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
    sys::write_whole(&args.output, lock.to_json().as_bytes(), Mode::Data)?;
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

/// What `micromamba create --dry-run --json` prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Solution {
    actions: Option<Actions>,
    solver_problems: Vec<String>,
}

#[derive(Deserialize)]
struct Actions {
    #[serde(rename = "LINK")]
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    url: String,
    sha256: String,
}

impl Package {
    fn into_archive(self, folder: &str) -> Archive {
        Archive { url: self.url, sha256: self.sha256, folder: folder.into() }
    }
}

fn solve(specs: &[String]) -> Result<Vec<Package>> {
    let scratch = sys::scratch_folder().map_err(Error::io("create", "a temporary folder"))?;
    let mut command = vec![format!("--prefix={}", scratch.path().join("unused").display())];
    command.push(format!("--platform={}", Platform::of(HOST).name));
    command.extend(specs.iter().cloned());
    let fixed = ["create", "--dry-run", "--json", "--yes", "--override-channels", "--channel=conda-forge"];
    let args: Vec<&str> = fixed.into_iter().chain(command.iter().map(String::as_str)).collect();
    let answer =
        sys::ask("micromamba", &args).map_err(Error::io("run", "micromamba, which `held lock` needs"))?;
    let solution: Solution = serde_json::from_str(&answer.stdout).unwrap_or_default();
    match solution.actions {
        Some(actions) if answer.succeeded => Ok(actions.packages),
        _ => Err(Error::Usage(format!(
            "micromamba cannot provide {}: {}\n>>> `micromamba search -c conda-forge NAME` lists a package's versions",
            specs.join(" "),
            [solution.solver_problems.join("; "), answer.stderr].join("\n").trim(),
        ))),
    }
}
