//! `held lock`: works out a lock file of conda-forge's packages.

use super::host::Host;
use super::libraries::never_unused;
use super::lock_file::{Archive, FORMAT, LockFile, PACKAGES, Pin};
use super::lock_request::{Compiler, CxxLibrary, Request};
use super::packages::{self, Platform};
use crate::base::diag::Result;
use crate::base::reporter::Reporter;

const HOST_FOLDER: &str = "host";
const LIBRARIES_FOLDER: &str = "libraries";
const PRINTERS_FOLDER: &str = "printers";

/// Nearly every file that is unpacked is an input of every compile.
const EXCLUDED: &[&str] = &[
    // It only adds an -rpath to the folder in which the package was built.
    "lib/gcc/*/specs",
    // Clang would read it, and it names that folder too.
    "bin/*.cfg",
    "bin/c-index-test*",
    "bin/llvm-exegesis*",
    "host/*/sysroot/usr/*",
    "host/*.a",
    "include/unicode/*",
    "lib/gcc/*/plugin/*",
    "lib/libear/*",
    "lib/libscanbuild/*",
    "libexec/gcc/*/cc1obj*",
    "libraries/*",
    "printers/*",
    "share/*",
    "*/ldscripts/*",
    "*/sysroot/etc/*",
    "*/sysroot/*/gconv/*",
    "*/sysroot/*/locale/*",
    "*/sysroot/usr/share/*",
];

const INCLUDED: &[&str] = &[
    "libraries/include/*",
    "libraries/lib/*.h",
    "libraries/lib/lib*.a",
    "libraries/lib/lib*.so",
    "libraries/lib/lib*.so.*",
    // These are gdb's printers for libstdc++.
    "*share/gcc-*/python/*.py",
];

pub struct Lock {
    pub file: LockFile,
    /// A line for each package, with its version.
    pub summary: String,
}

pub fn resolve(request: &Request, reporter: &Reporter) -> Result<Lock> {
    let mut summary = String::new();
    let mut hosts = Vec::new();
    for (&host, packages) in request.hosts.iter().zip(packages::choose(request, reporter)?) {
        if request.hosts.len() > 1 || Some(host) != Host::own() {
            summary += &format!("for {host}:\n");
        }
        let mut archives = Vec::new();
        for (folder, mut packages) in [
            ("", packages.compiler),
            (HOST_FOLDER, packages.host),
            (LIBRARIES_FOLDER, packages.libraries),
            (PRINTERS_FOLDER, packages.printers),
        ] {
            packages.sort_by(|a, b| a.name.cmp(&b.name));
            for package in packages {
                let separator = if folder.is_empty() { "" } else { "/" };
                summary += &format!("{folder}{separator}{} {}\n", package.name, package.version);
                archives.push(package.into_archive(folder));
            }
        }
        hosts.push(pin(request, host, archives));
    }
    Ok(Lock { file: LockFile { format: FORMAT, target: request.target, hosts }, summary })
}

fn pin(request: &Request, host: Host, archives: Vec<Archive>) -> Pin {
    let triple = Platform::of(request.target).triple;
    let mut flags = vec![format!("--sysroot={PACKAGES}/{triple}/sysroot")];
    let compiler = match request.compiler {
        Compiler::Gcc => format!("bin/{triple}-gcc"),
        Compiler::Clang => {
            flags.extend([format!("--target={triple}"), format!("--gcc-toolchain={PACKAGES}")]);
            "bin/clang".into()
        }
    };
    if request.stdlib == CxxLibrary::Llvm {
        let headers = format!("-stdlib++-isystem{PACKAGES}/{LIBRARIES_FOLDER}/include/c++/v1");
        flags.extend(never_unused(vec!["-stdlib=libc++".into(), headers]));
    }
    let mut loader = None;
    let mut library_path = vec!["lib".into()];
    // On macOS, every program runs with the system's own loader and C library.
    if host.is_linux() {
        let platform = Platform::of(host.cpu());
        let glibc = format!("{HOST_FOLDER}/{}/sysroot/lib64", platform.triple);
        loader = Some(format!("{glibc}/{}", platform.loader));
        library_path.insert(0, glibc);
    }
    Pin {
        host,
        compiler,
        flags,
        loader,
        library_path,
        libraries: Some(LIBRARIES_FOLDER.into()),
        exclude: EXCLUDED.iter().map(|&pattern| pattern.into()).collect(),
        include: INCLUDED.iter().map(|&pattern| pattern.into()).collect(),
        archives,
    }
}
