//! Which of conda-forge's packages make a toolchain.

use std::collections::BTreeSet;

use super::host::{Cpu, Host};
use super::lock_request::{Compiler, CxxLibrary, Request};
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

/// The packages for each of the request's hosts.
pub fn choose(request: &Request, reporter: &Reporter) -> Result<Vec<Packages>> {
    check(request)?;
    let target = Platform::of(request.target);
    let (mut specs, mut libraries): (Vec<_>, Vec<_>) =
        request.packages.iter().cloned().partition(|spec| belongs_to_the_compiler(spec));
    specs.insert(0, format!("sysroot_{}={}", target.name, request.glibc));
    let mut clang = None;
    if request.compiler == Compiler::Clang {
        let parts = parts_of_clang(request.hosts, &target);
        let version = choose_clang_version(request, &parts)?;
        if request.stdlib == CxxLibrary::Llvm {
            // A libc++ may need a Clang that is as new as itself.
            libraries.push(format!("libcxx-devel<={version}"));
        }
        clang = Some((version, parts));
    }
    let mut chosen: Vec<Packages> = Vec::new();
    for &host in request.hosts {
        let mut specs = specs.clone();
        specs.extend(chosen.first().map(|first| same_versions_as(first, &target)).unwrap_or_default());
        chosen.push(match &clang {
            Some((version, parts)) => {
                specs.extend(clang_and_its_parts(version, host, parts, reporter));
                choose_clang(request, host, &target, specs)?
            }
            None => choose_gcc(request, host, &target, specs)?,
        });
    }
    let libraries = choose_libraries(&libraries, &target.machine(request.glibc))?;
    for (packages, &host) in chosen.iter_mut().zip(request.hosts) {
        packages.libraries = libraries.clone();
        if host.is_linux() {
            let glibc = format!("sysroot_{}={HOST_GLIBC}", Platform::of(host.cpu()).name);
            packages.host.push(solve_one(&glibc, &machine_of(host))?);
        }
    }
    Ok(chosen)
}

fn check(request: &Request) -> Result<()> {
    if request.compiler == Compiler::Gcc && request.stdlib == CxxLibrary::Llvm {
        return Err(Error::Usage("--stdlib libc++ needs --compiler clang".into()));
    }
    for host in request.hosts {
        host.check_runs_compilers().map_err(Error::Usage)?;
        if request.compiler == Compiler::Gcc && !host.is_linux() {
            return Err(Error::Usage(format!("--host {host} needs --compiler clang")));
        }
    }
    Ok(())
}

/// Every host compiles with the same GCC, or with the libraries of the same, and against the same headers of Linux.
fn same_versions_as(first: &Packages, target: &Platform) -> Vec<String> {
    let names =
        ["kernel-headers", "libgcc-devel", "libstdcxx-devel"].map(|name| format!("{name}_{}", target.name));
    let mut specs = Vec::new();
    for package in &first.compiler {
        if names.contains(&package.name) {
            specs.push(format!("{}=={}", package.name, package.version));
        }
    }
    specs
}

fn choose_libraries(specs: &[String], machine: &Machine) -> Result<Vec<Package>> {
    let mut libraries = if specs.is_empty() { Vec::new() } else { solver::solve(specs, machine)? };
    if !libraries.iter().any(|package| package.name == LIBCRYPT) {
        // It needs only libc, so the newer libgcc_s that its package asks for stays out.
        libraries.push(solve_one(LIBCRYPT, machine)?);
    }
    Ok(libraries)
}

/// `specs` ask for the sysroot and the user's tools.
fn choose_gcc(request: &Request, host: Host, target: &Platform, mut specs: Vec<String>) -> Result<Packages> {
    specs.insert(0, compiler_spec(&target.gxx_package(), request));
    Ok(Packages { compiler: solver::solve(&specs, &machine_of(host))?, ..Packages::default() })
}

/// `specs` ask for the sysroot, the user's tools and Clang's own parts. Clang takes its libraries from GCC.
fn choose_clang(
    request: &Request,
    host: Host,
    target: &Platform,
    mut specs: Vec<String>,
) -> Result<Packages> {
    let gxx = target.gxx_package();
    specs.push(format!("libgcc-devel_{}", target.name));
    if request.stdlib == CxxLibrary::Gnu {
        specs.push(format!("libstdcxx-devel_{}", target.name));
        // It is there for gdb's printers, and no gdb on macOS runs a program for Linux.
        if host.is_linux() {
            specs.push(gxx.clone());
        }
    }
    let (compiler, others) = split_off(solver::solve(&specs, &machine_of(host))?, &specs, &[LIBCLANG, &gxx]);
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

/// A package that goes with Clang on one host.
struct Part {
    host: Host,
    name: String,
    contents: &'static str,
    versions: Option<Vec<String>>,
}

fn parts_of_clang(hosts: &[Host], target: &Platform) -> Vec<Part> {
    let runtimes = format!("compiler-rt_{}", target.name);
    let mut parts = Vec::new();
    for &host in hosts {
        for (name, contents) in [
            ("clang-tools", "clangd, clang-format, clang-scan-deps and clang-tidy"),
            ("compiler-rt", "the sanitizers' headers"),
            ("llvm-tools", "ar, nm and LLVM's other tools"),
            (&runtimes, "the runtimes of sanitizers and profiles"),
        ] {
            let versions = solver::versions(name, &machine_of(host));
            parts.push(Part { host, name: name.into(), contents, versions });
        }
    }
    parts
}

/// If micromamba does not list a package's versions, the solver decides.
fn is_among(version: &str, versions: &Option<Vec<String>>) -> bool {
    versions.as_ref().is_none_or(|versions| versions.iter().any(|listed| listed == version))
}

/// A version that every host has. conda-forge builds the parts of a release one after another, so this takes the newest
/// that lacks the fewest.
fn choose_clang_version(request: &Request, parts: &[Part]) -> Result<String> {
    let spec = compiler_spec("clang", request);
    let first = machine_of(request.hosts[0]);
    let mut candidates = solver::versions(&spec, &first).unwrap_or_default();
    for &host in &request.hosts[1..] {
        let versions = solver::versions(&spec, &machine_of(host));
        let offered = candidates.join(", ");
        candidates.retain(|version| is_among(version, &versions));
        if candidates.is_empty() && !offered.is_empty() {
            let cause =
                format!("conda-forge has none of {offered} for {host}; choose another --compiler-version");
            return Err(Error::Usage(format!(
                "every host needs the very same version of Clang, and {cause}"
            )));
        }
    }
    let count_parts =
        |version: &String| parts.iter().filter(|part| is_among(version, &part.versions)).count();
    match candidates.into_iter().max_by_key(count_parts) {
        Some(version) => Ok(version),
        None => Ok(solve_one(&spec, &first)?.version),
    }
}

/// Their specs. The parts' own dependencies do not ask for Clang's exact version.
fn clang_and_its_parts(version: &str, host: Host, parts: &[Part], reporter: &Reporter) -> Vec<String> {
    let mut specs = vec![format!("clang=={version}")];
    for Part { name, contents, versions, .. } in parts.iter().filter(|part| part.host == host) {
        if is_among(version, versions) {
            specs.push(format!("{name}=={version}"));
        } else {
            reporter.warn(format_args!(
                "conda-forge has no {name} {version}, so the lock lacks {contents} for {host}"
            ));
        }
    }
    specs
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

/// Any machine of that kind, whatever this one has.
fn machine_of(host: Host) -> Machine<'static> {
    match host {
        Host::X86_64Macos => Machine { platform: "osx-64", processor: "x86_64", glibc: "" },
        Host::Aarch64Macos => Machine { platform: "osx-arm64", processor: "arm64", glibc: "" },
        _ => Platform::of(host.cpu()).machine(HOST_GLIBC),
    }
}

/// The package that `spec` names, without its dependencies.
fn solve_one(spec: &str, machine: &Machine) -> Result<Package> {
    let found =
        solver::solve(&[spec.into()], machine)?.into_iter().find(|package| package.name == name_in(spec));
    found.ok_or_else(|| Error::Usage(format!("micromamba's answer for {spec} lacks that package")))
}
