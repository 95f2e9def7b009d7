//! Which of conda-forge's packages make a toolchain.

use std::collections::BTreeSet;

use super::lock_file::Cpu;
use super::lock_request::{Compiler, CxxLibrary, HOST, Request};
use super::solver::{self, Machine, Package, name_in};
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;

/// The C library that the compiler itself runs with, whichever one it compiles for. Before 2.20, a loader
/// that is run as a program calls a PIE's constructors twice.
const HOST_GLIBC: &str = "2.28";

/// A `--package` whose name starts so belongs to the compiler. Any other is a library for the target.
const TOOL_PACKAGES: &[&str] = &["binutils", "clang-", "compiler-rt", "llvm-tools"];

/// clang-tools needs it only for a program that is not unpacked, and it would bring a second LLVM.
const LIBCLANG: &str = "libclang13";

/// A machine with a compiler has libcrypt, which was a part of glibc. conda-forge's sysroots leave it to this package.
const LIBCRYPT: &str = "libxcrypt";

/// conda-forge's names for a processor.
pub struct Platform {
    name: &'static str,
    processor: &'static str,
    pub triple: &'static str,
    pub loader: &'static str,
}

impl Platform {
    pub fn of(cpu: Cpu) -> Self {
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

    fn gxx_package(&self) -> String {
        format!("gxx_impl_{}", self.name)
    }

    fn machine<'a>(&self, glibc: &'a str) -> Machine<'a> {
        Machine { platform: self.name, processor: self.processor, glibc }
    }
}

/// The packages of a lock, by the folder into which they go.
#[derive(Default)]
pub struct Packages {
    /// The compiler, its tools and the sysroot.
    pub compiler: Vec<Package>,
    /// The glibc that the compiler runs with.
    pub host: Vec<Package>,
    /// Libraries for the target, with all that they need.
    pub libraries: Vec<Package>,
    /// For Clang, the package of GCC that has gdb's printers for libstdc++.
    pub printers: Vec<Package>,
}

pub fn choose(request: &Request, reporter: &Reporter) -> Result<Packages> {
    let target = Platform::of(request.target);
    let (mut specs, mut libraries): (Vec<_>, Vec<_>) =
        request.packages.iter().cloned().partition(|spec| belongs_to_the_compiler(spec));
    specs.insert(0, format!("sysroot_{}={}", target.name, request.glibc));
    let mut packages = match request.compiler {
        Compiler::Gcc => choose_gcc(request, &target, specs)?,
        Compiler::Clang => {
            let spec = compiler_spec("clang", request);
            let (version, parts) = clang_and_its_parts(&spec, &target, reporter)?;
            // The parts' own dependencies do not ask for Clang's exact version.
            specs.extend(parts.iter().map(|name| format!("{name}=={version}")));
            if request.stdlib == CxxLibrary::Llvm {
                // A libc++ may need a Clang that is as new as itself.
                libraries.push(format!("libcxx-devel<={version}"));
            }
            choose_clang(request, &target, specs)?
        }
    };
    let machine = target.machine(request.glibc);
    if !libraries.is_empty() {
        packages.libraries = solver::solve(&libraries, &machine)?;
    }
    if !packages.libraries.iter().any(|package| package.name == LIBCRYPT) {
        // It needs only libc, so the newer libgcc_s that its package asks for stays out.
        packages.libraries.push(solve_one(LIBCRYPT, &machine)?);
    }
    packages.host.push(solve_one(&format!("sysroot_{}={HOST_GLIBC}", Platform::of(HOST).name), &host())?);
    Ok(packages)
}

/// `specs` ask for the sysroot and the user's tools.
fn choose_gcc(request: &Request, target: &Platform, mut specs: Vec<String>) -> Result<Packages> {
    if request.stdlib == CxxLibrary::Llvm {
        return Err(Error::Usage("--stdlib libc++ needs --compiler clang".into()));
    }
    specs.insert(0, compiler_spec(&target.gxx_package(), request));
    Ok(Packages { compiler: solve_for_host(&specs)?, ..Packages::default() })
}

/// `specs` ask for the sysroot, the user's tools and Clang's own parts. Clang takes its libraries from GCC.
fn choose_clang(request: &Request, target: &Platform, mut specs: Vec<String>) -> Result<Packages> {
    let gxx = target.gxx_package();
    specs.push(format!("libgcc-devel_{}", target.name));
    if request.stdlib == CxxLibrary::Gnu {
        specs.extend([format!("libstdcxx-devel_{}", target.name), gxx.clone()]);
    }
    let (compiler, others) = split_off(solve_for_host(&specs)?, &specs, &[LIBCLANG, &gxx]);
    let printers = others.into_iter().filter(|package| package.name == gxx).collect();
    Ok(Packages { compiler, printers, ..Packages::default() })
}

fn compiler_spec(package: &str, request: &Request) -> String {
    match request.compiler_version {
        Some(version) => format!("{package}={version}"),
        None => package.into(),
    }
}

/// conda-forge ends the names of a compiler's parts with their target, as in `libgcc-devel_linux-64`.
fn belongs_to_the_compiler(spec: &str) -> bool {
    let name = name_in(spec).rsplit('/').next().unwrap_or_default();
    name.contains("_linux-") || TOOL_PACKAGES.iter().any(|start| name.starts_with(start))
}

/// A version that matches `spec`, and the names of its packages. conda-forge builds the parts of a release one after
/// another, so this takes the newest version that lacks the fewest.
fn clang_and_its_parts(spec: &str, target: &Platform, reporter: &Reporter) -> Result<(String, Vec<String>)> {
    let runtimes = format!("compiler-rt_{}", target.name);
    let parts = [
        ("clang-tools", "clangd, clang-format, clang-scan-deps and clang-tidy"),
        ("compiler-rt", "the sanitizers' headers"),
        ("llvm-tools", "ar, nm and LLVM's other tools"),
        (&runtimes, "the runtimes of sanitizers and profiles"),
    ];
    let versions_of_parts = parts.map(|(name, _)| solver::versions(name, &host()));
    // If micromamba does not list a part's versions, the solver decides.
    let has = |versions: &Option<Vec<String>>, version: &String| {
        versions.as_ref().is_none_or(|versions| versions.contains(version))
    };
    let count_parts =
        |version: &String| versions_of_parts.iter().filter(|versions| has(versions, version)).count();
    let candidates = solver::versions(spec, &host()).unwrap_or_default();
    let version = match candidates.into_iter().max_by_key(count_parts) {
        Some(version) => version,
        None => solve_one(spec, &host())?.version,
    };
    let mut names = vec!["clang".into()];
    for ((name, contents), versions) in parts.into_iter().zip(&versions_of_parts) {
        if has(versions, &version) {
            names.push(name.into());
        } else {
            reporter.warn(format_args!("conda-forge has no {name} {version}, so the lock lacks {contents}"));
        }
    }
    Ok((version, names))
}

/// Parts the needed packages from those of `unneeded` and those that are there only for their sake.
fn split_off(packages: Vec<Package>, specs: &[String], unneeded: &[&str]) -> (Vec<Package>, Vec<Package>) {
    let doubtful = reachable(&packages, unneeded.to_vec(), &[]);
    let mut roots = Vec::from_iter(specs.iter().map(|spec| name_in(spec)));
    roots.extend(
        packages.iter().map(|package| package.name.as_str()).filter(|&name| !doubtful.contains(name)),
    );
    let needed = reachable(&packages, roots, unneeded);
    packages.into_iter().partition(|package| needed.contains(&package.name))
}

/// The names of `roots` and of all that they depend on, without passing through `barred`.
fn reachable<'a>(packages: &'a [Package], mut roots: Vec<&'a str>, barred: &[&str]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    while let Some(name) = roots.pop() {
        if barred.contains(&name) || !found.insert(name.into()) {
            continue;
        }
        if let Some(package) = packages.iter().find(|package| package.name == name) {
            roots.extend(package.depends.iter().map(|spec| name_in(spec)));
        }
    }
    found
}

/// This kind of processor with [`HOST_GLIBC`], whatever this machine has.
fn host() -> Machine<'static> {
    Platform::of(HOST).machine(HOST_GLIBC)
}

fn solve_for_host(specs: &[String]) -> Result<Vec<Package>> {
    solver::solve(specs, &host())
}

/// The package that `spec` names, without its dependencies.
fn solve_one(spec: &str, machine: &Machine) -> Result<Package> {
    let found =
        solver::solve(&[spec.into()], machine)?.into_iter().find(|package| package.name == name_in(spec));
    found.ok_or_else(|| Error::Usage(format!("micromamba's answer for {spec} lacks that package")))
}
